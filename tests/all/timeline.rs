//! Timelines, through the commands and in a pipeline.

use crate::support::{Output, Project, SCD1};

const PIPELINE: &str = "strategy: timeline";

fn timeline(project: &Project, command: &str, flags: &[&str]) -> Output {
    let (source, table) = (["create", "add"].contains(&command).then_some("in.csv"), project.table());
    project.run(&[&["timeline", command], source.as_slice(), &[&table], flags].concat())
}

fn add(project: &Project, csv: &str, flags: &[&str]) -> Output {
    project.write("in.csv", csv);
    timeline(project, "add", flags)
}

fn shown(project: &Project, command: &str, flags: &[&str]) -> Vec<String> {
    timeline(project, command, &[flags, &["--format", "json"]].concat()).lines()
}

#[test]
fn a_row_that_leaves_or_changes_its_count_starts_a_new_stretch() {
    let project = Project::new(PIPELINE);
    project.write("in.csv", "v,w,TIMESTAMP\na,,5\nb,x,5\na,,7\na,,7\na,,90\na,,90\nb,x,90\n");
    timeline(&project, "create", &[]).ok();
    assert_eq!(
        project.rows("*"),
        ["a | NULL | 5 | 5 | 1", "a | NULL | 7 | 90 | 2", "b | x | 5 | 5 | 1", "b | x | 90 | 90 | 1"]
    );
    assert_eq!(shown(&project, "snapshots", &["--from", "6", "--to", "89"]), ["a | NULL | 7", "a | NULL | 7"]);
    assert_eq!(shown(&project, "query", &["--key", "W=", "--at", "6"]), ["a | NULL | 5"]);
    assert_eq!(shown(&project, "query", &["--at", "4"]), [""; 0]);
    assert_eq!(shown(&project, "query", &["--key", "v=b"]), ["b | x | 5 | 5 | 1", "b | x | 90 | 90 | 1"]);
    timeline(&project, "query", &["--key", "vv=b"]).fails(&["did you mean `v`?"]);
    project.unchanged_by(|| timeline(&project, "create", &[]).fails(&["--replace"]));
    project.write("in.csv", "other,TIMESTAMP\nz,2026-01-01\n");
    timeline(&project, "create", &["--replace"]).ok();
    assert_eq!(project.rows("*"), ["z | 2026-01-01 | 2026-01-01 | 1"]);
}

#[test]
fn late_repeated_and_replaced_snapshots() {
    let project = Project::new(PIPELINE);
    add(&project, "v,TIMESTAMP\na,1\nb,1\na,4\nb,4\n", &[]).ok();
    add(&project, "v\na\nc\n", &["--at", "2"]).ok();
    assert_eq!(project.rows("*"), ["a | 1 | 4 | 1", "b | 1 | 1 | 1", "b | 4 | 4 | 1", "c | 2 | 2 | 1"]);
    project.unchanged_by(|| add(&project, "v\nc\na\n", &["--at", "2"]).says(&["nothing has changed"]));
    project.unchanged_by(|| add(&project, "v\na\nc\nc\n", &["--at", "2"]).fails(&["snapshot 2", "--replace"]));
    add(&project, "v\na\nb\n", &["--at", "2", "--replace"]).ok();
    assert_eq!(project.rows("*"), ["a | 1 | 4 | 1", "b | 1 | 4 | 1"]);
}

#[test]
fn setting_the_list_joins_stretches_that_then_touch() {
    let project = Project::new(PIPELINE);
    add(&project, "v\na\n", &["--at", "1"]).ok();
    timeline(&project, "timestamps", &["--append", "2"]).ok();
    timeline(&project, "timestamps", &["--append", "2"]).fails(&["not after"]);
    add(&project, "v\na\n", &["--at", "3"]).ok();
    assert_eq!(project.rows("*"), ["a | 1 | 1 | 1", "a | 3 | 3 | 1"]);
    project.unchanged_by(|| timeline(&project, "timestamps", &["--set", "1,2"]).fails(&["start or end at 3"]));
    timeline(&project, "timestamps", &["--set", "-4,1,3"]).ok();
    assert_eq!(project.rows("*"), ["a | 1 | 3 | 1"]);
    assert_eq!(shown(&project, "timestamps", &[]), ["-4", "1", "3"]);
}

#[test]
fn bad_input_changes_nothing() {
    let project = Project::new(PIPELINE);
    add(&project, "count,at\n1,1\n", &["--timestamp-column", "at"]).fails(&["--system-prefix"]);
    add(&project, "count,at\n1,x\n", &["--timestamp-column", "at", "--system-prefix", "s_"]).fails(&["is a string"]);
    add(&project, "count,at\n1,1\n", &["--timestamp-column", "at", "--system-prefix", "s_"]).ok();
    project.unchanged_by(|| {
        add(&project, "count,at\n1,2\n2,\n", &[]).fails(&["1 row(s)", "NULL in the timestamp column at"]);
        add(&project, "count\n1\n", &[]).fails(&["no timestamp column `at`", "--at"]);
        add(&project, "count,at\n1,2\n", &["--at", "2"]).fails(&["leave out --at"]);
        add(&project, "count\n1\n", &["--at", "2026-01-01"]).fails(&["of type bigint"]);
        add(&project, "count,at\n1,2\n", &["--system-prefix", "t_"]).fails(&["created with system_prefix `s_`"]);
    });
    let other = Project::new(SCD1);
    other.load("id\n1\n").ok();
    other.unchanged_by(|| add(&other, "v,TIMESTAMP\na,1\n", &["--replace"]).fails(&["not a timeline"]));
}

#[test]
fn in_a_pipeline_each_run_is_a_snapshot_and_a_removed_column_is_null() {
    let project = Project::new(PIPELINE);
    for (day, csv) in [
        ("2025-01-01", "v,n\na,1\nb,2\n"),
        ("2025-01-02T00:00:00.25", "v,n,w\na,1,\nb,2.5,x\n"),
        ("2025-01-03", "v,n\na,1\nb,2.5\n"),
    ] {
        project.write("in.csv", csv);
        project.apply(&["--as-of", day]).ok();
    }
    assert_eq!(
        project.rows("v, n, w, substr(CAST(from_timestamp AS VARCHAR), 9, 2) AS f, substr(CAST(to_timestamp AS VARCHAR), 9, 2) AS t"),
        ["a | 1.0 | NULL | 01 | 03", "b | 2.0 | NULL | 01 | 01", "b | 2.5 | NULL | 03 | 03", "b | 2.5 | x | 02 | 02"]
    );
    let then = project.run(&["query", "SELECT * FROM bronze.t", "--as-of", "2025-01-02T12:00:00", "--format", "json"]);
    assert_eq!(then.lines(), ["a | 1.0 | NULL", "b | 2.5 | x"]);
    assert_eq!(shown(&project, "timestamps", &[])[1], "2025-01-02T00:00:00.250Z");
    project.run(&["verify"]).ok();
}

#[test]
fn a_timeline_may_start_empty_and_hold_nothing_but_timestamps() {
    let project = Project::new("strategy: timeline, timeline: { timestamp_column: day }");
    project.load("day\n").ok();
    project.load("day\n2026-01-01\n2026-01-01\n").ok();
    project.load("day\n2026-01-02 06:00:00\n2026-01-02 06:00:00\n").says(&["retyped: day (date → timestamp)"]);
    assert_eq!(project.rows("*"), ["2026-01-01T00:00:00 | 2026-01-02T06:00:00 | 2"]);
}
