//! What the tests share.

pub mod check_model;
pub mod dates;
pub mod faults;
pub mod feed_model;
pub mod files;
pub mod model;
mod project;
mod project_files;
mod python;
pub mod server;
mod traces;
pub mod ways;

use std::sync::Arc;

use object_store::aws::{AmazonS3, AmazonS3Builder};
use proptest::test_runner::{Config, RngSeed};

pub use project::{Output, Project};
pub use project_files::copy_folder;
pub use python::{python, python_with_other_tools};

pub const SCD1: &str = "business_key: [id], strategy: scd1";
pub const SCD2: &str = "business_key: [id], strategy: scd2";
pub const SNAPSHOT: &str = "business_key: [id], strategy: scd2, merge: { snapshot: true }";

/// The same cases on every run. `PROPTEST_CASES` asks for more.
pub fn seeded(cases: u32) -> Config {
    let cases = std::env::var("PROPTEST_CASES").ok().and_then(|more| more.parse().ok()).unwrap_or(cases);
    Config {
        cases,
        rng_seed: RngSeed::Fixed(20_260_131),
        failure_persistence: None,
        max_shrink_iters: 60,
        ..Config::default()
    }
}

/// Compares with a golden file in `snapshots/`.
#[track_caller]
pub fn golden(name: &str, text: &str) {
    insta::with_settings!({ snapshot_path => "../../../snapshots", prepend_module_to_snapshot => false, omit_expression => true }, {
        insta::assert_snapshot!(name, text);
    });
}

/// A client of the bucket that `.ci/services` has started on loopback.
pub fn test_bucket() -> Arc<AmazonS3> {
    let variable = |name| std::env::var(name).unwrap();
    let client = AmazonS3Builder::new()
        .with_endpoint(variable("AWS_ENDPOINT_URL"))
        .with_allow_http(true)
        .with_bucket_name(variable("PIPETREE_TEST_BUCKET"))
        .with_access_key_id(variable("AWS_ACCESS_KEY_ID"))
        .with_secret_access_key(variable("AWS_SECRET_ACCESS_KEY"));
    Arc::new(client.build().unwrap())
}
