//! Users' SQL gives the right rows or a refusal, in `query` and in `logic` alike.

use arrow::util::display::{ArrayFormatter, FormatOptions};
use pipetree::Pipeline;
use proptest::test_runner::{Config, RngSeed};

use crate::rounds::rounds;
use crate::support::{Project, python};

/// The tables of `query_shapes.py`. The WITH hides their audit columns, which DuckDB's lack.
const THREE_TABLES: &str = "
systems: { files: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    a: { source: { system: files }, strategy: replace }
    b: { source: { system: files }, strategy: replace }
    c: { source: { system: files }, strategy: replace }
";
const WITHOUT_AUDIT_COLUMNS: &str = "WITH a AS (SELECT id, k, v FROM bronze.a), b AS (SELECT id, k, w FROM bronze.b), \
     c AS (SELECT id, k, x FROM bronze.c)";

async fn rows_of(pipeline: &Pipeline, sql: &str) -> Result<Vec<String>, pipetree::Error> {
    let options = FormatOptions::new().with_null("NULL");
    let mut rows = Vec::new();
    for batch in pipeline.query(sql, None).await?.collect().await? {
        let columns: Vec<_> =
            batch.columns().iter().map(|column| ArrayFormatter::try_new(column, &options).unwrap()).collect();
        for row in 0..batch.num_rows() {
            rows.push(columns.iter().map(|column| column.value(row).to_string()).collect::<Vec<_>>().join(" | "));
        }
    }
    rows.sort();
    Ok(rows)
}

/// Which partition comes first differs from run to run, so the query is repeated.
fn fault_on_many_partitions(project: &Project, sql: &str, expected: &serde_json::Value) -> Option<String> {
    let rows = (0..3).map(|_| project.query(sql)).find(|rows| *expected != serde_json::json!(rows))?;
    Some(format!("{sql}\n  gives {rows:?} on many partitions\n  and not {expected}"))
}

/// A case is one query of each shape.
#[tokio::main(flavor = "current_thread")]
async fn random_queries_give_the_rows_that_duckdb_gives(config: Config) {
    let project =
        Project::with_config(THREE_TABLES).with_thresholds("cores=8,parallel_rows=1,batch_rows=2,file_rows=4");
    let RngSeed::Fixed(seed) = config.rng_seed else { panic!("each round has a seed") };
    let (seed, count) = (seed.to_string(), config.cases.to_string());
    let cases = python("query_shapes.py", &[project.path("").to_str().unwrap(), &seed, &count]).json();
    project.apply(&[]).ok();
    let pipeline = project.pipeline();
    let mut faults = Vec::new();
    for case in cases.as_array().unwrap() {
        let sql = case["sql"].as_str().unwrap();
        let whole = match sql.strip_prefix("WITH") {
            Some(rest) => format!("{WITHOUT_AUDIT_COLUMNS},{rest}"),
            None => format!("{WITHOUT_AUDIT_COLUMNS} {sql}"),
        };
        if sql.contains(" LIMIT ") {
            faults.extend(fault_on_many_partitions(&project, &whole, &case["rows"]));
        }
        match rows_of(&pipeline, &whole).await {
            Ok(rows) if case["rows"] == serde_json::json!(rows) => {}
            Ok(rows) => faults.push(format!("{sql}\n  gives {rows:?}\n  and not {}", case["rows"])),
            // DataFusion does not take the shared column of USING in a WHERE, and the error says what to write.
            Err(error) if sql.contains("WHERE id ") && error.help().unwrap_or_default().contains("as in a.id") => {}
            Err(error) => faults.push(format!("{sql}\n  fails: {error}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
rounds!(random_queries_give_the_rows_that_duckdb_gives, quick = 3, long = 20);

#[test]
fn the_top_rows_of_an_scd2_table_are_the_same_in_each_run() {
    let project = Project::new(crate::support::SNAPSHOT);
    project.load("id,v\n1,a\n2,a\n3,a\n").ok();
    project.load("id,v\n1,b\n2,b\n3,b\n").ok();
    let project = project.with_thresholds("cores=4,parallel_rows=1");
    for _ in 0..10 {
        let top = |order: &str| project.query(&format!("SELECT id, v FROM t ORDER BY {order} LIMIT 2"));
        assert_eq!(top("_is_current DESC, id DESC"), ["2 | b", "3 | b"]);
        assert_eq!(top("_is_current, id"), ["1 | a", "2 | a"]);
    }
}
