//! Tables that follow the dates of their parents.

use crate::support::dates::date;
use crate::support::{Project, SCD1, SNAPSHOT, python};

const DIMENSION: &str = "business_key: [id], strategy: scd2, merge: { snapshot: true }, surrogate_key: sk";
const CURRENT: Option<&str> = Some("SELECT id, v FROM t WHERE _is_current");
const ALL: Option<&str> = Some("SELECT id, v FROM t");
const THREE_DAYS: [(usize, &str); 3] = [(1, "1,a 2,x"), (2, "1,b 2,x"), (3, "1,c 2,y")];
const THEIR_VERSIONS: [&str; 5] =
    ["1 | a | 1 | 2", "1 | b | 2 | 3", "1 | c | 3 | NULL", "2 | x | 1 | 3", "2 | y | 3 | NULL"];

fn with_dimension() -> Project {
    let project = Project::dated(&[("t", SNAPSHOT, None), ("dim", DIMENSION, CURRENT)]);
    project.deliver("t", &THREE_DAYS);
    project.apply(&[]).ok();
    project
}

#[test]
fn a_restored_parent_takes_its_followers_back_with_it() {
    let project = with_dimension();
    let second = project.query(
        "SELECT _execution_id || '' FROM _meta.pipeline_run_log WHERE table_fqn = 'bronze.t' AND table_version = 1",
    );
    project.run(&["restore", "--select", "t", "--to-run", &second[0]]).ok();
    project.apply(&["--select", "dim"]).says(&["redone from 2025-03-03", "it no longer has 2025-03-03"]);
    assert_eq!(project.versions("dim", "id, v"), ["1 | a | 1 | 2", "1 | b | 2 | NULL", "2 | x | 1 | NULL"]);
    project.apply(&[]).ok();
    assert_eq!(project.versions("dim", "id, v"), THEIR_VERSIONS);
}

#[test]
fn a_parent_whose_past_is_gone_is_an_error_whose_advice_works() {
    let project = Project::dated(&[("t", SCD1, None), ("dim", DIMENSION, ALL)]);
    project.deliver("t", &THREE_DAYS[..1]);
    project.apply(&[]).ok();
    project.deliver("t", &THREE_DAYS[1..]);
    project.apply(&["--select", "t"]).ok();
    project.run(&["vacuum", "--retain", "0s"]).ok();
    let texts = ["vacuum has removed bronze.t as it was after 2025-03-02", "the oldest date left is 2025-03-03"];
    project.leaves_alone("dim", || {
        project.apply(&[]).fails(&texts).fails(&["--select bronze.dim --redo-from 2025-03-03"])
    });

    let rebuilt = project.copy();
    project.apply(&["--select", "dim", "--redo-from", &date(3)]).says(&["keeps what it has before that"]);
    assert_eq!(project.versions("dim", "v"), ["a | 1 | 3", "c | 3 | NULL", "x | 1 | 3", "y | 3 | NULL"]);
    project.leaves_alone("dim", || project.apply(&[]).ok());
    rebuilt.apply(&["--select", "t", "--redo-from", &date(1)]).ok();
    rebuilt.apply(&[]).ok();
    assert_eq!(rebuilt.versions("dim", "id, v"), THEIR_VERSIONS);
}

#[test]
#[ignore = "slow"]
fn after_the_init_of_a_parent_the_table_keeps_its_past_until_it_is_told_what_to_do() {
    for flags in [&["--init"][..], &["--redo-from", "2025-03-03"], &["--redo-from", "2025-03-04"]] {
        let project = with_dimension();
        std::fs::remove_file(project.path("in/t_2025-03-01.csv")).unwrap();
        project
            .apply(&["--select", "t", "--init"])
            .says(&["the history of 2025-03-01 is dropped, for want of its files"]);
        project.leaves_alone("dim", || {
            project.apply(&[]).fails(&["bronze.t has been loaded anew", "--init", "--redo-from"])
        });

        project.apply(&[&["--select", "dim"], flags].concat()).ok();
        project.leaves_alone("dim", || project.apply(&[]).ok());
        let anew = ["1 | b | 2 | 3", "1 | c | 3 | NULL", "2 | x | 2 | 3", "2 | y | 3 | NULL"];
        assert_eq!(project.versions("dim", "id, v"), if flags == ["--init"] { &anew[..] } else { &THEIR_VERSIONS[..] });
    }
}

#[test]
#[ignore = "slow"]
fn a_redo_does_not_drop_dates_that_a_parent_lost_by_its_init() {
    let project = with_dimension();
    std::fs::remove_file(project.path("in/t_2025-03-01.csv")).unwrap();
    project.apply(&["--select", "t", "--init"]).ok();
    let texts = ["bronze.t no longer has 2025-03-01", "--select bronze.dim --redo-from 2025-03-02"];
    for _ in ["before it has left that date behind", "and after"] {
        project.leaves_alone("dim", || project.apply(&["--redo-from", &date(1)]).fails(&texts));
        project.apply(&["--select", "dim", "--redo-from", &date(2)]).ok();
        assert_eq!(project.versions("dim", "id, v"), THEIR_VERSIONS);
    }
}

#[test]
fn follow_dates_needs_a_query_and_a_parent_with_dates() {
    let project = Project::with_config(
        "defaults: { follow_dates: true }
systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    t: { source: { system: erp }, strategy: replace, follow_dates: true }
    u: { logic: u.sql, strategy: replace, follow_dates: true }",
    );
    project.write("u.sql", "SELECT 1 AS id");
    project.run(&["validate"]).fails(&["line 5", "is for `logic` tables", "line 6", "has no parent to follow"]);
    project.write("u.sql", "SELECT id FROM t");
    project.write("pipeline.yaml", project.read("pipeline.yaml").replace(", follow_dates: true", ""));
    project.load("id\n1\n").ok();
    assert_eq!(project.query("SELECT id FROM u"), ["1"]);
}

#[test]
fn a_daily_run_reads_the_ledger_and_not_every_commit_and_can_do_without_it() {
    let project = Project::dated(&[
        ("t", "strategy: append", None),
        ("n", "strategy: replace", Some("SELECT count(*) AS n FROM t")),
    ]);
    let days: Vec<_> = (1..=24).map(|day| (day, "1,a")).collect();
    project.deliver("t", &days[..22]);
    project.apply(&[]).ok();
    let (commit, ledger) =
        ("warehouse/bronze/t/_delta_log/00000000000000000007.json", "warehouse/_meta/ledgers/bronze.t.json");
    let whole = project.read(commit);
    project.write(commit, "");
    project.deliver("t", &days[22..23]);
    project.apply(&[]).ok();

    project.write(ledger, project.read(ledger).replace("2025-03-05", "2025-03-30"));
    project.apply(&[]).fails(&["07.json is empty"]);
    project.write(commit, whole);
    project.deliver("t", &days[23..]);
    project.apply(&[]).ok();
    assert_eq!(project.query("SELECT n FROM n"), ["24"]);
}

#[test]
fn a_terminal_gets_one_line_of_totals_for_each_table_and_a_pipe_one_for_each_run() {
    let project = Project::dated(&[("t", SNAPSHOT, None), ("dim", DIMENSION, CURRENT)]);
    project.deliver("t", &[(1, "1,a 2,a 3,a 4,a"), (2, "1,a 2,a 3,a"), (3, "1,b 2,a")]);
    let piped = project.run(&["apply", "--dry-run"]).ok().stdout;
    assert_eq!(piped.matches(": succeeded, ").count(), 6, "{piped}");

    let folder = project.path("").display().to_string();
    let shown = python("in_terminal.py", &[&folder, env!("CARGO_BIN_EXE_pipetree"), "apply"]).stdout;
    assert!(shown.contains("2 of 3") && shown.contains(" left: ") && shown.contains("comparing"), "{shown}");
    assert!(!shown.contains("changes") && !shown.contains(" as of "), "{shown}");
    let totals =
        "3 dates from 2025-03-01 to 2025-03-03: succeeded, 9 read: 4 inserted, 1 updated, 2 deleted, 4 unchanged";
    assert_eq!(shown.matches(totals).count(), 2, "{shown}");
    assert_eq!(shown.matches("snapshot: 2 key(s) not in the source were deleted (in 2 runs)").count(), 2, "{shown}");
}

#[test]
fn the_page_for_analysts_gives_the_rows_that_it_shows() {
    let project = Project::copy_of("examples/layers".as_ref());
    project.apply(&[]).ok();
    python("analysts_page.py", &["docs/analysts.md", &project.path("").display().to_string()])
        .says(&["4 example(s) agree"]);
}
