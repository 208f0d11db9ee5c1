//! Our own joins and groupings give the rows of DataFusion's, with their inputs in memory and on disk.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::Int64Type;
use pipetree::datafusion::prelude::{DataFrame, SessionContext};

use crate::support::Project;
use crate::support::files::parquet;

/// `n` numbers the rows. `k` is the key, and `t` and `f` are the same key as text and as a float.
fn table(keys: Vec<Option<i64>>) -> RecordBatch {
    let text = keys.iter().map(|key| key.map(|key| format!("a key too long to be inlined {key}")));
    let columns: [(_, ArrayRef); 4] = [
        ("n", Arc::new(Int64Array::from_iter_values(0..keys.len() as i64))),
        ("t", Arc::new(text.collect::<StringArray>())),
        ("f", Arc::new(keys.iter().map(|key| key.map(|key| key as f64 / 4.0)).collect::<Float64Array>())),
        ("k", Arc::new(Int64Array::from(keys))),
    ];
    RecordBatch::try_from_iter(columns).unwrap()
}

/// `once` has each key once, NULL too. `often` follows its order at first, then jumps about, repeats keys and has others.
fn tables() -> [(&'static str, RecordBatch); 2] {
    let once = (0..60_000).map(|at| Some(at).filter(|at| *at != 20_000));
    let in_order = (0..25_000).filter(|at| at % 50 != 3).map(Some);
    let scattered = (0..25_000).map(|at| Some(at * at % 70_001).filter(|_| at % 5000 != 1));
    [("once", table(once.collect())), ("often", table(in_order.chain(scattered).collect()))]
}

/// Each gives two whole numbers. Of two sides of like size, an outer join builds its left and a semi join its right.
const QUERIES: [&str; 15] = [
    "SELECT a.n AS x, b.n AS y FROM once a JOIN often b ON a.k = b.k",
    "SELECT a.n AS x, b.n AS y FROM once a LEFT JOIN often b ON (a.t IS NOT DISTINCT FROM b.t)",
    "SELECT a.n AS x, b.n AS y FROM once a RIGHT JOIN often b ON a.t = b.t AND a.k = b.k",
    "SELECT a.n AS x, b.n AS y FROM once a FULL JOIN often b ON a.k = b.k AND nullif(b.n % 3, 1) < a.n % 4",
    "SELECT a.n AS x, b.n AS y FROM once a JOIN often b ON -a.f = 0 - b.f",
    "SELECT n AS x, k AS y FROM often b WHERE EXISTS (SELECT 1 FROM once a WHERE a.t = b.t AND a.n < b.n)",
    "SELECT n AS x, k AS y FROM often b WHERE NOT EXISTS (SELECT 1 FROM once a WHERE a.k = b.k)",
    "SELECT n AS x, k AS y FROM often b WHERE NOT EXISTS (SELECT 1 FROM once a WHERE (a.k IS NOT DISTINCT FROM b.k))",
    "SELECT n AS x, k AS y FROM once a WHERE EXISTS (SELECT 1 FROM (SELECT k FROM often UNION ALL SELECT k FROM often UNION ALL SELECT k FROM often) b WHERE a.k = b.k)",
    "SELECT n AS x, k AS y FROM once a WHERE NOT EXISTS (SELECT 1 FROM (SELECT t FROM often UNION ALL SELECT t FROM often UNION ALL SELECT t FROM often) b WHERE a.t = b.t)",
    "SELECT count(*) AS x, 0 AS y FROM once a LEFT JOIN often b ON a.k = b.k",
    "SELECT b.n AS x, a.n AS y FROM often b LEFT JOIN once a ON a.t = b.t",
    "SELECT min(n) AS x, count(*) AS y FROM often GROUP BY t, k HAVING count(*) > 1",
    "SELECT k AS x, sum(n) AS y FROM often GROUP BY k HAVING count(*) > 0",
    "SELECT k AS x, sum(n) AS y FROM often GROUP BY k HAVING sum(n) > 1",
];

async fn pairs(frame: DataFrame) -> Vec<(Option<i64>, Option<i64>)> {
    let mut pairs = Vec::new();
    for batch in frame.collect().await.unwrap() {
        pairs.extend(
            batch.column(0).as_primitive::<Int64Type>().iter().zip(batch.column(1).as_primitive::<Int64Type>()),
        );
    }
    pairs.sort_unstable();
    pairs
}

async fn agree_under(memory_limit: &str) {
    let logic = (0..QUERIES.len()).map(|at| format!("q{at}: {{ logic: q{at}.sql, strategy: replace }}, "));
    let project = Project::with_config(&format!(
        "systems: {{ erp: {{ type: parquet, path: \"{{object}}.parquet\" }} }}
bronze: {{ tables: {{ once: {{ source: {{ system: erp }}, strategy: replace }}, often: {{ source: {{ system: erp }}, strategy: replace }} }} }}
silver: {{ tables: {{ {} }} }}",
        logic.collect::<String>()
    ));
    let reference = SessionContext::new();
    for (name, rows) in tables() {
        let names = rows.schema_ref().fields().iter().map(|field| field.name().as_str());
        project.write(&format!("{name}.parquet"), parquet(names.zip(rows.columns().to_vec()).collect()));
        reference.register_batch(name, rows).unwrap();
    }
    QUERIES.iter().enumerate().for_each(|(at, sql)| project.write(&format!("q{at}.sql"), sql));
    project.apply(&["--memory-limit", memory_limit]).ok();
    for (at, sql) in QUERIES.iter().enumerate() {
        let ours =
            pairs(project.pipeline().query(&format!("SELECT x, y FROM silver.q{at}"), None).await.unwrap()).await;
        let theirs = pairs(reference.sql(sql).await.unwrap()).await;
        assert!(!theirs.is_empty() && ours == theirs, "{} rows instead of {}: {sql}", ours.len(), theirs.len());
    }
}

#[tokio::test]
async fn with_memory_to_spare() {
    agree_under("2GiB").await;
}

#[tokio::test]
async fn with_everything_on_disk() {
    agree_under("1MiB").await;
}
