//! Tables that follow the dates of their parents.

use crate::support::dates::date;
use crate::support::{Project, SCD1, SCD2, SNAPSHOT, python};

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

/// The days that a table has run for, by the run log.
fn days_run(project: &Project, table: &str) -> Vec<String> {
    let runs = format!("FROM _meta.pipeline_run_log WHERE table_fqn = 'bronze.{table}' AND run_time IS NOT NULL");
    project.query(&format!("SELECT date_part('day', run_time) {runs}"))
}

#[test]
fn a_backfill_gives_each_layer_its_history_and_a_correction_reaches_the_last() {
    let fact = "SELECT o.id, d.v FROM o LEFT JOIN dim AS d ON d.id = 1 AND d._valid_from <= CAST(o.v AS DATE) \
                AND (d._valid_to IS NULL OR CAST(o.v AS DATE) < d._valid_to)";
    let project = Project::dated(&[
        ("t", SNAPSHOT, None),
        ("o", "strategy: append", None),
        ("dim", DIMENSION, CURRENT),
        ("fact", "strategy: replace", Some(fact)),
    ]);
    project.deliver("t", &THREE_DAYS);
    project.deliver("o", &[(1, "10,2025-03-01"), (2, "11,2025-03-02"), (3, "12,2025-03-03")]);
    project.run(&["plan"]).says(&["bronze.dim: scd2 snapshot merge of dim.sql"]);
    project.apply(&["--dry-run"]).ok();
    project.apply(&[]).ok();
    assert_eq!(project.versions("dim", "id, v"), THEIR_VERSIONS);
    assert_eq!(project.query("SELECT id, v FROM fact"), ["10 | a", "11 | b", "12 | c"]);
    assert_eq!(days_run(&project, "fact"), ["3"]);
    project.leaves_alone("dim", || project.apply(&[]).says(&["no new date; the last is of 2025-03-03"]));

    project.deliver("t", &[(2, "1,c 2,x")]);
    project.apply(&["--select", "t", "--redo-from", &date(2)]).ok();
    project.apply(&[]).says(&["redone from 2025-03-02, because the past of bronze.t has changed"]);
    let kept = ["1 | 1 | a | 1 | 2", "2 | 2 | x | 1 | 3", "3 | 1 | c | 2 | NULL", "5 | 2 | y | 3 | NULL"];
    assert_eq!(project.versions("dim", "sk, id, v"), kept);
    assert_eq!(project.query("SELECT id, v FROM fact"), ["10 | a", "11 | c", "12 | c"]);
    project.leaves_alone("dim", || project.apply(&[]).ok());
    project.run(&["verify"]).ok();
}

#[test]
fn the_order_in_which_the_files_of_two_parents_come_does_not_matter() {
    let both = Some("SELECT t.id, concat(t.v, u.v) AS v FROM t LEFT JOIN u ON u.id = t.id WHERE t._is_current");
    let project = Project::dated(&[("t", SNAPSHOT, None), ("u", SCD1, None), ("dim", DIMENSION, both)]);
    project.deliver("t", &[(1, "1,a"), (3, "1,c")]);
    project.deliver("u", &[(1, "1,x")]);
    project.apply(&[]).ok();
    assert_eq!(project.versions("dim", "sk, v"), ["1 | ax | 1 | 3", "2 | cx | 3 | NULL"]);
    project.deliver("u", &[(2, "1,y"), (3, "1,z")]);
    project.apply(&[]).says(&["redone from 2025-03-02, because the past of bronze.u has changed"]);
    assert_eq!(project.versions("dim", "sk, v"), ["1 | ax | 1 | 2", "2 | cz | 3 | NULL", "3 | ay | 2 | 3"]);
}

#[test]
fn a_timeline_gives_its_snapshots_up_to_the_date_in_whatever_order_they_came() {
    let last = Some("SELECT id, v FROM t WHERE to_timestamp = (SELECT max(to_timestamp) FROM t)");
    let project = Project::dated(&[("t", "strategy: timeline", None), ("dim", DIMENSION, last)]);
    for day in [2, 0, 1] {
        project.deliver("t", &THREE_DAYS[day..=day]);
        project.apply(&[]).ok();
    }
    assert_eq!(project.versions("dim", "id, v"), THEIR_VERSIONS);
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
fn a_changed_query_holds_from_the_next_date_or_from_a_redo() {
    let project = with_dimension();
    project.write("dim.sql", "SELECT id, upper(v) AS v FROM t WHERE _is_current AND id = 1 OR _is_current AND v = 'x'");
    project.leaves_alone("dim", || project.apply(&[]).says(&["the changed query takes effect from the next date"]));
    project.apply(&["--select", "dim", "--redo-from", &date(3)]).says(&["the query has changed since"]);
    assert_eq!(project.versions("dim", "v"), ["C | 3 | NULL", "a | 1 | 2", "b | 2 | 3", "x | 1 | 3"]);
}

#[test]
fn a_table_that_is_added_later_starts_at_the_oldest_date_that_its_parents_can_give() {
    for (parent, query) in [(SNAPSHOT, CURRENT), (SCD1, ALL)] {
        let project = Project::dated(&[("t", parent, None)]);
        project.deliver("t", &THREE_DAYS[..2]);
        project.apply(&[]).ok();
        project.run(&["vacuum", "--retain", "0s"]).ok();
        project.deliver("t", &THREE_DAYS[2..]);
        project.configure_dated(&[("t", parent, None), ("dim", DIMENSION, query)]);
        let applied = project.apply(&[]).ok();
        if parent == SNAPSHOT {
            assert_eq!(project.versions("dim", "id, v"), THEIR_VERSIONS);
        } else {
            applied.says(&["it starts at 2025-03-02 and not at 2025-03-01, because vacuum has removed bronze.t"]);
            assert_eq!(project.versions("dim", "v"), ["b | 2 | 3", "c | 3 | NULL", "x | 2 | 3", "y | 3 | NULL"]);
        }
        project.leaves_alone("dim", || project.apply(&[]).ok());
    }
}

#[test]
fn a_column_that_came_later_is_null_before_that() {
    let tiers = Some("SELECT id, concat(v, tier + 1) AS v FROM t WHERE _is_current");
    for vacuums in [false, true] {
        let project = Project::dated(&[("t", SNAPSHOT, None)]);
        project.deliver("t", &[(1, "1,a")]);
        project.write("in/t_2025-03-02.csv", "id,v,tier\n1,a,\n");
        project.write("in/t_2025-03-03.csv", "id,v,tier\n1,a,4\n");
        project.apply(&[]).ok();
        if vacuums {
            project.run(&["vacuum", "--retain", "0s"]).ok();
        }
        project.configure_dated(&[("t", SNAPSHOT, None), ("dim", DIMENSION, tiers)]);
        project.apply(&[]).ok();
        assert_eq!(project.versions("dim", "v"), ["a | 1 | 3", "a5 | 3 | NULL"]);
    }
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
fn a_follower_whose_own_past_is_gone_fails_and_can_be_rebuilt_with_its_surrogate_keys() {
    let project = Project::dated(&[("t", SNAPSHOT, None), ("dim", &format!("{SCD1}, surrogate_key: sk"), CURRENT)]);
    project.deliver("t", &[(1, "2,a"), (2, "1,b 2,b"), (3, "1,c 2,c")]);
    project.apply(&[]).ok();
    project.run(&["vacuum", "--retain", "0s"]).ok();
    project.deliver("t", &[(2, "0,n 1,b 2,b")]);
    project.apply(&["--select", "t", "--redo-from", &date(2)]).ok();
    let texts = ["state from before 2025-03-02", "the past of bronze.t has changed", "--redo-from 2025-03-01"];
    project.leaves_alone("dim", || project.apply(&[]).fails(&texts));
    project.apply(&["--select", "dim", "--redo-from", &date(1)]).ok();
    assert_eq!(project.query("SELECT sk, id, v FROM dim"), ["1 | 2 | c", "2 | 1 | c", "3 | 0 | n"]);
}

#[test]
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
fn a_redo_of_the_first_date_is_no_init() {
    let project = with_dimension();
    project.deliver("t", &[(1, "1,a 2,w")]);
    project.apply(&["--select", "t", "--redo-from", &date(1)]).ok();
    project.apply(&[]).ok();
    assert_eq!(project.versions("dim", "sk, v")[..3], ["1 | a | 1 | 2", "2 | w | 1 | 2", "3 | b | 2 | 3"]);
}

#[test]
fn a_table_that_has_run_by_the_clock_gets_notes_and_cannot_follow_earlier_dates() {
    let by_clock = format!("{DIMENSION}, follow_dates: false");
    let project = Project::dated(&[("t", SNAPSHOT, None), ("dim", &by_clock, CURRENT)]);
    project.deliver("t", &THREE_DAYS);
    project.apply(&["--as-of", &date(2)]).says(&["bronze.t holds dates after 2025-03-02", "follow_dates"]);
    project.deliver("t", &[(4, "1,c 2,y")]);
    assert!(!project.apply(&[]).ok().stdout.contains("follow_dates"));
    project.deliver("t", &[(5, "1,c 2,y"), (6, "1,c 2,y")]);
    project.apply(&[]).says(&["bronze.t has merged 2 dates", "follow_dates"]);
    project.apply(&["--redo-from", &date(6)]).says(&["the past of bronze.t has been redone", "follow_dates"]);

    project.configure_dated(&[("t", SNAPSHOT, None), ("dim", DIMENSION, CURRENT)]);
    project.leaves_alone("dim", || project.apply(&[]).fails(&["has run by the clock", "2025-03-01", "--init"]));
    project.apply(&["--select", "dim", "--init"]).ok();
    assert_eq!(project.versions("dim", "id, v"), THEIR_VERSIONS);
}

#[test]
fn a_table_that_was_run_day_by_day_with_as_of_goes_on_to_follow() {
    let by_clock = format!("{DIMENSION}, follow_dates: false");
    let project = Project::dated(&[("t", SNAPSHOT, None), ("dim", &by_clock, CURRENT)]);
    project.deliver("t", &THREE_DAYS[..1]);
    project.apply(&["--as-of", &date(1)]).ok();
    project.configure_dated(&[("t", SNAPSHOT, None), ("dim", DIMENSION, CURRENT)]);
    project.deliver("t", &THREE_DAYS[1..]);
    project.apply(&[]).ok();
    assert_eq!(project.versions("dim", "id, v"), THEIR_VERSIONS);

    project.apply(&["--select", "t", "--redo-from", &date(1)]).ok();
    project.apply(&[]).says(&["the past of bronze.t up to 2025-03-01 has changed", "--init rebuilds it"]);
    assert!(!project.apply(&[]).ok().stdout.contains("has changed"));
}

#[test]
fn a_replace_table_goes_through_all_dates_once_another_follows_it() {
    let (t, latest) = (("t", SNAPSHOT, None), ("latest", "strategy: replace", CURRENT));
    let project = Project::dated(&[t, latest]);
    project.deliver("t", &THREE_DAYS);
    project.apply(&[]).ok();
    assert_eq!(days_run(&project, "latest"), ["3"]);
    project.configure_dated(&[t, latest, ("dim", DIMENSION, Some("SELECT id, v FROM latest"))]);
    project.apply(&[]).says(&["to have every date for the tables that follow it"]);
    assert_eq!(project.versions("dim", "id, v"), THEIR_VERSIONS);
    project.leaves_alone("latest", || project.apply(&[]).ok());
}

#[test]
fn the_guard_holds_for_each_date_and_has_the_same_ways_on() {
    let without_z = Some("SELECT id, v FROM t WHERE _is_current AND v <> 'z'");
    for flags in [["--skip-extract", "2025-03-02"], ["--max-missing-ratio", "1"]] {
        let project = Project::dated(&[("t", SNAPSHOT, None), ("dim", DIMENSION, without_z)]);
        project.deliver("t", &[(1, "1,a 2,a 3,a"), (2, "1,a 2,z 3,z"), (3, "1,b 2,a 3,a")]);
        project.apply(&[]).fails(&[
            "2 of 3",
            "dim.sql for 2025-03-02",
            "--select bronze.dim --skip-extract 2025-03-02",
        ]);
        project.apply(&[&["--select", "dim"], &flags[..]].concat()).ok();
        let rows = project.versions("dim", "id, v");
        assert_eq!(rows.len(), if flags[0] == "--skip-extract" { 4 } else { 6 });

        // What was decided for that date holds when it comes again.
        project.apply(&["--select", "t", "--redo-from", &date(1)]).ok();
        project.apply(&[]).says(&["redone from 2025-03-01"]);
        assert_eq!(project.versions("dim", "id, v"), rows);
    }
}

#[test]
fn what_was_decided_for_a_date_ends_when_its_extract_changes() {
    let without_z = Some("SELECT id, v FROM t WHERE _is_current AND v <> 'z'");
    let decided = |flags: &[&str]| {
        let project = Project::dated(&[("t", SNAPSHOT, None), ("dim", DIMENSION, without_z)]);
        project.deliver("t", &[(1, "1,a 2,a 3,a"), (2, "1,a 2,z 3,z"), (3, "1,a 2,a 3,a")]);
        project.apply(&[]).fails(&["2 of 3"]);
        project.apply(&[&["--select", "dim"], flags].concat()).ok();
        project
    };

    let skipped = decided(&["--skip-extract", "2025-03-02"]);
    skipped.apply(&["--select", "dim", "--init"]).says(&["it still skips 2025-03-02"]);
    skipped.deliver("t", &[(2, "1,b 2,a 3,a")]);
    skipped.apply(&["--select", "t", "--redo-from", &date(2)]).ok();
    skipped.apply(&[]).says(&["2025-03-02 is no longer skipped"]);
    assert_eq!(skipped.versions("dim", "id, v")[..3], ["1 | a | 1 | 2", "1 | a | 3 | NULL", "1 | b | 2 | 3"]);
    skipped.leaves_alone("dim", || skipped.apply(&[]).ok());

    let lifted = decided(&["--max-missing-ratio", "1"]);
    lifted.deliver("t", &[(2, "1,z 2,z 3,z 4,a")]);
    lifted.apply(&["--select", "t", "--redo-from", &date(2)]).ok();
    lifted.leaves_alone("dim", || lifted.apply(&[]).fails(&["3 of 3"]));
}

#[test]
fn a_date_that_was_skipped_in_all_layers_reaches_the_last_once_its_file_is_taken_in() {
    let new_orders = Some("SELECT o.id, d.v FROM o JOIN dim AS d ON d.id = 1 AND d._is_current WHERE o.v = 'new'");
    let project = Project::dated(&[
        ("t", SNAPSHOT, None),
        ("o", "strategy: replace", None),
        ("dim", DIMENSION, CURRENT),
        ("fact", "strategy: append", new_orders),
    ]);
    project.deliver("t", &[(1, "1,a 2,a 3,a"), (2, "1,b"), (3, "1,c 2,a 3,a")]);
    project.deliver("o", &[(1, "10,new"), (2, "11,new"), (3, "12,new")]);
    project.apply(&[]).fails(&["2 of 3"]);
    project.apply(&["--skip-extract", &date(2)]).says(&["fact.sql for 2025-03-02 is skipped"]);
    project.deliver("t", &[(2, "1,b 2,a 3,a")]);
    project.apply(&["--select", "t", "--redo-from", &date(2)]).ok();
    project.apply(&[]).ok();
    assert_eq!(project.query("SELECT id, v FROM fact"), ["10 | a", "11 | b", "12 | c"]);
}

#[test]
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
fn the_follower_of_a_table_that_started_late_starts_there_too() {
    let (t, u) = (("t", SCD1, None), ("u", "strategy: append", None));
    let project = Project::dated(&[t, u]);
    project.deliver("t", &THREE_DAYS);
    project.deliver("u", &[(1, "1,u")]);
    project.apply(&[]).ok();
    project.run(&["vacuum", "--retain", "0s"]).ok();
    let joined = Some("SELECT u.id, d.v FROM u LEFT JOIN dim AS d ON d.id = u.id AND d._is_current");
    project.configure_dated(&[t, u, ("dim", DIMENSION, ALL), ("last", DIMENSION, joined)]);
    project.apply(&[]).says(&["it starts at 2025-03-03 and not at 2025-03-01, because bronze.dim starts after"]);
    assert_eq!(project.versions("last", "v"), ["c | 3 | NULL"]);
}

#[test]
fn a_plan_knows_the_columns_that_later_extracts_bring() {
    let project = Project::dated(&[("t", SNAPSHOT, None), ("dim", DIMENSION, Some("SELECT id, tier AS v FROM t"))]);
    project.deliver("t", &[(1, "1,a")]);
    project.write("in/t_2025-03-02.csv", "id,v,tier\n1,a,4\n");
    project.run(&["plan"]).says(&["bronze.dim: scd2 snapshot merge of dim.sql"]);
}

#[test]
fn before_the_first_load_the_advice_repeats_the_dates_that_are_skipped() {
    let project = Project::dated(&[("t", &format!("{SCD2}, merge: {{ on_duplicates: fail }}"), None)]);
    project.deliver("t", &[(1, "1,a 1,b"), (2, "1,a 1,b"), (3, "1,a")]);
    project.apply(&["--skip-extract", &date(1)]).fails(&["--skip-extract 2025-03-01 --skip-extract 2025-03-02"]);
    project.apply(&["--skip-extract", &date(1), "--skip-extract", &date(2)]).ok();
    assert_eq!(project.versions("t", "v"), ["a | 3 | NULL"]);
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
    project.write("u.sql", "SELECT id FROM t");
    project.run(&["validate"]).fails(&[
        "line 5",
        "is for `logic` tables",
        "line 6",
        "no parent of this table has dates",
    ]);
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
