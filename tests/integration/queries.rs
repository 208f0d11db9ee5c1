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

/// A case is one query of each shape.
#[tokio::main(flavor = "current_thread")]
async fn random_queries_give_the_rows_that_duckdb_gives(config: Config) {
    let project = Project::with_config(THREE_TABLES);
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
