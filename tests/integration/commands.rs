//! `query`, `new`, the examples, and what all commands have in common.

use std::process::Command;

use crate::support::files::keys;
use crate::support::{Output, Project, SCD1};

#[test]
fn query_reads_in_any_letter_case_and_cannot_write() {
    let project = Project::new(SCD1);
    project.load("Id,Unit Price\n1,2.5\n2,\n").ok();
    let sql = "SELECT a.ID, b.`unit price`, [1] AS List FROM BRONZE.T a JOIN t b USING (id) ORDER BY 1";
    assert_eq!(
        project.run(&["query", sql]).ok().stdout,
        "Id | Unit Price | List\n---+------------+-----\n 1 |        2.5 | [1]\n 2 |       NULL | [1]\n"
    );
    assert_eq!(project.run(&["query", "SELECT id FROM t WHERE false", "--format", "csv"]).ok().stdout, "Id\n");
    for file in ["out.csv", "out.json", "out.parquet"] {
        project.run(&["query", sql, "--output", file]).ok();
        project.run(&["timeline", "add", file, &format!("{file}.line"), "--at", "1"]).says(&["2 row(s) read"]);
    }
    let writing = [
        "DELETE FROM t",
        "COPY t TO 'x.csv'",
        "SELECT 1; SELECT 2",
        "SELECT * INTO x FROM t",
        "SELECT * FROM 'in.csv'",
        "CREATE TABLE x AS SELECT 1",
        "EXPLAIN ANALYZE DELETE FROM t",
    ];
    project.unchanged_by(|| writing.map(|sql| project.run(&["query", sql]).fails(&[])));
    project.run(&["query", "SELECT 1 / (id - 2) FROM t", "--output", "half.csv"]).fails(&["zero"]);
    assert!(!project.files(".").iter().any(|file| file.contains("half") || file.contains("unfinished")));
}

#[test]
fn a_closed_pipe_ends_a_command_quietly_and_wrong_usage_is_exit_2() {
    let project = Project::new(SCD1);
    project.write("in.csv", keys(1..=20_000, |id| id.to_string()));
    for command in [&["run"][..], &["query", "SELECT * FROM t"], &["diff", "t"], &["plan"]] {
        let mut child = project.command(command).spawn().unwrap();
        drop(child.stdout.take());
        assert_eq!(Output::from(child.wait_with_output().unwrap()).ok().stderr, "");
    }
    for usage in [
        &["apply", "--memory-limit", "lots"][..],
        &["apply", "--as-of", "noon"],
        &["aply"],
        &["report", "--out", "s3://bucket/r.html"],
        &["history", "t"],
    ] {
        assert_eq!(project.run(usage).code, Some(2));
    }
    project.run(&["completions", "bash"]).says(&["--max-missing-ratio"]);
}

#[test]
fn new_gets_from_files_to_a_first_load() {
    let project = Project::empty();
    project.write("My Orders.csv", b"Export\nnote;order_id;line_no\nK\xf6ln;1;1\nb;1;2\nc;2;1\n");
    project.write("in/stock_20250101.csv", "sku,n\na,1\n");
    project.write("in/stock_20250102.csv", "sku,n\na,2\nb,2\n");
    project.write("clicks.json", "{\"count\": 1}\n{\"count\": 1}\n");
    let files = ["new", "My Orders.csv", "in/stock_20250101.csv", "in/stock_20250102.csv", "clicks.json"];
    let printed = project.run(&files).fails(&["windows-1252 (Western Europe) reads: Köln"]).stdout;
    for said in [
        "my_orders: 3 row(s), 3 column(s); scd2 with the key order_id, line_no",
        "stock: 2 row(s)",
        "so it is a timeline",
    ] {
        assert!(printed.contains(said), "{printed}");
    }
    project.choose("pipeline.yaml", "windows-1252");
    project.run(&files).fails(&["exists already"]);
    assert_eq!(project.apply(&[]).ok().each("rows_read"), ["3", "1", "2", "2"]);
    assert_eq!(project.query("SELECT note FROM my_orders"), ["Köln", "b", "c"]);

    project.write("days.csv", "id,day\n1,01/02/2026\n");
    project
        .run(&["new", "days.csv", "--config", "sub/p.yaml", "--warehouse", "sub/lake"])
        .fails(&["`date_format` is left open"]);
    assert!(project.read("sub/p.yaml").contains("warehouse: lake "));
    project.choose("sub/p.yaml", "'%d/%m/%Y'");
    project.apply(&["--config", "sub/p.yaml"]).counts(&[("inserted", 1)]);
}

#[cfg(unix)]
#[test]
fn the_examples_run() {
    let run = |name: &str| {
        Output::from(
            Command::new(format!("examples/{name}/run"))
                .env("PIPETREE", env!("CARGO_BIN_EXE_pipetree"))
                .output()
                .unwrap(),
        )
    };
    run("product").says(&["snapshot: 1 key(s) not in the source were deleted", "3 of 4 active keys are missing"]);
    run("timeline").says(&["pen  |    10 | 2026-01-05     | 2026-01-06   |     1"]);
    run("layers").says(&["Oslo    |    30.0", "unknown |     5.0", "101 | Riga"]);
}

#[cfg(not(feature = "cluster"))]
#[test]
fn without_the_feature_the_cluster_flag_says_how_to_get_it() {
    let project = Project::new(SCD1);
    project.apply(&["--cluster", "df://127.0.0.1:1"]).fails(&["--features cluster"]);
    project.run(&["cluster", "scheduler"]).fails(&["--features cluster"]);
}
