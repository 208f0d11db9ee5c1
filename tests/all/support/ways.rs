//! The other ways in which the same tests can run. `PIPETREE_TEST_ON` lists them, with commas between.
//!
//! - `vectors`: tables have deletion vectors.
//! - `s3`: the warehouse is in the test bucket.
//! - `cluster`: `apply` runs on the test cluster.
//! - `turns`, with `cluster`: every second `apply` runs in its own process instead. A cluster marks no rows, so only then does
//!   it meet deletion vectors.

const WAYS: [&str; 4] = ["vectors", "s3", "cluster", "turns"];

pub fn runs_on(way: &str) -> bool {
    let list = std::env::var("PIPETREE_TEST_ON").unwrap_or_default();
    let ways: Vec<_> = list.split_terminator(',').collect();
    assert!(ways.iter().all(|asked| WAYS.contains(asked)), "PIPETREE_TEST_ON is {list}, and takes only {WAYS:?}");
    ways.contains(&way)
}

/// The variable that names the service for a way, if the tests run in that way.
pub fn service_for(way: &str, variable: &str) -> Option<String> {
    let missing = |_| panic!("{variable} is not set; run the tests on {way} through .ci/services");
    runs_on(way).then(|| std::env::var(variable).unwrap_or_else(missing))
}

/// Whether a run that changes some rows of a file leaves a deletion vector, in every run or in every second.
pub fn marks_rows() -> bool {
    runs_on("vectors") && (!runs_on("cluster") || runs_on("turns"))
}

/// A config whose defaults turn deletion vectors on. Its lines keep their numbers.
pub fn with_vectors(config: &str) -> String {
    if config.contains("deletion_vectors") {
        config.to_owned()
    } else if config.contains("defaults: {") {
        config.replace("defaults: {", "defaults: { deletion_vectors: true,")
    } else {
        format!("{config}\ndefaults: {{ deletion_vectors: true }}\n")
    }
}
