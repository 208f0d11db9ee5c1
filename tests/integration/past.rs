//! `query --after-run`: the tables as they were.

use crate::support::dates::ANY_SNAPSHOT;
use crate::support::{Project, SNAPSHOT};

fn after(project: &Project, run: &str, sql: &str, flags: &[&str]) -> Vec<String> {
    project.run(&[&["query", sql, "--after-run", run, "--format", "json"], flags].concat()).lines()
}

#[test]
#[ignore = "slow"]
fn the_rows_alone_give_every_column_of_an_old_version_back() {
    let scd2 = format!("business_key: [id], strategy: scd2, surrogate_key: sk, unknown_member: true, {ANY_SNAPSHOT}");
    for table in [&scd2, "business_key: [id], strategy: scd2, merge: { sequence_by: [v] }", "strategy: append"] {
        let project = Project::new(table);
        let mut states = Vec::new();
        for csv in ["id,v\n1,2\n2,2\n", "id,v\n1,5\n", "id,v,new\n1,3,x\n2,2,y\n", "id,v,new\n1,6,x\n"] {
            project.load(csv).ok();
            states.push(project.run(&["query", "SELECT * FROM t", "--format", "json"]).lines());
        }
        let then = || ["r1", "r2", "r3", "r4"].map(|run| after(&project, run, "SELECT * FROM t", &[]));
        assert_eq!(then(), states[..]);
        project.run(&["vacuum", "--retain", "0s"]).ok();
        assert_eq!(then(), states[..]);
    }
}

#[test]
fn it_combines_with_as_of_and_shows_a_run_that_was_undone_while_its_files_are_there() {
    let project = Project::dated(&[("t", SNAPSHOT, None)]);
    project.deliver("t", &[(1, "1,a"), (2, "1,typo")]);
    let runs = project.apply(&[]).ok().each("_execution_id");
    project.deliver("t", &[(2, "1,b")]);
    let redone = project.apply(&["--redo-from", "2025-03-02"]).ok().each("_execution_id");
    let believed = |run: &str| after(&project, run, "SELECT v FROM t", &["--as-of", "2025-03-05"]).concat();
    assert_eq!([&runs[0], &runs[1], &redone[1]].map(|run| believed(run)), ["a", "typo", "b"]);

    project.run(&["vacuum", "--retain", "0s"]).ok();
    assert_eq!(believed(&runs[0]), "a");
    let oldest = format!("the oldest run left is {}", redone[0]);
    project.run(&["query", "SELECT v FROM t", "--after-run", &runs[1]]).fails(&["vacuum has removed", &oldest]);
    project.run(&["query", "SELECT v FROM t", "--after-run", "7"]).fails(&["there is no run 7"]);
}
