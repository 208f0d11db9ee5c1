//! Real dbt and dlt keep a history, pipetree imports it, and both go on.

use crate::support::{Output, Project, python_with_other_tools};

fn side_by_side_with(tool: &str) -> Output {
    let folder = Project::empty();
    python_with_other_tools(
        "other_tools.py",
        &[tool, env!("CARGO_BIN_EXE_pipetree"), folder.path("").to_str().unwrap()],
    )
}

#[test]
fn dbt_and_pipetree_make_the_same_versions() {
    side_by_side_with("dbt").says(&["6 table(s) agree with dbt"]);
}

#[test]
fn dlt_and_pipetree_make_the_same_versions() {
    side_by_side_with("dlt").says(&["1 table(s) agree with dlt"]);
}
