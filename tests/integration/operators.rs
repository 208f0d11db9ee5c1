//! Our own joins and groupings give the rows of DataFusion's, with their inputs in memory and on disk.
//!
//! The large tables here have a hundredth of the rows that they stand for, and so have the thresholds and memory limits.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::Int64Type;
use pipetree::datafusion::prelude::{DataFrame, SessionContext};

use crate::support::files::parquet;
use crate::support::ways::HUNDREDTH;
use crate::support::{Output, Project, SNAPSHOT};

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
    let once = (0..600).map(|at| Some(at).filter(|at| *at != 200));
    let in_order = (0..250).filter(|at| at % 50 != 3).map(Some);
    let scattered = (0..250).map(|at| Some(at * at % 701).filter(|_| at % 50 != 1));
    [("once", table(once.collect())), ("often", table(in_order.chain(scattered).collect()))]
}

/// Each gives two whole numbers. Of two sides of like size, an outer join builds its left and a semi join its right.
const QUERIES: [&str; 16] = [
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
    "SELECT k AS x, min(n) * count(*) + length(t) AS y FROM often GROUP BY t, k HAVING count(*) > 1",
    "SELECT k AS x, sum(n) AS y FROM often GROUP BY k HAVING count(*) > 0",
    "SELECT k AS x, sum(n) AS y FROM often GROUP BY k HAVING sum(n) > 1",
    "SELECT a.n + length(a.t) AS x, b.n AS y FROM once a FULL JOIN often b ON (a.k IS NOT DISTINCT FROM b.k)",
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

/// Runs each query as a table, and gives what `apply -vv` has printed.
async fn agree_under(memory_limit: usize, without: &str) -> Output {
    let logic = (0..QUERIES.len()).map(|at| format!("q{at}: {{ logic: q{at}.sql, strategy: replace }}, "));
    let project = Project::with_config(&format!(
        "systems: {{ erp: {{ type: parquet, path: \"{{object}}.parquet\" }} }}
bronze: {{ tables: {{ once: {{ source: {{ system: erp }}, strategy: replace }}, often: {{ source: {{ system: erp }}, strategy: replace }} }} }}
silver: {{ tables: {{ {} }} }}",
        logic.collect::<String>()
    ))
    .with_thresholds(&format!("{HUNDREDTH},memory_bytes={}", memory_limit / 100));
    let reference = SessionContext::new();
    for (name, rows) in tables() {
        let names = rows.schema_ref().fields().iter().map(|field| field.name().as_str());
        project.write(&format!("{name}.parquet"), parquet(names.zip(rows.columns().to_vec()).collect()));
        reference.register_batch(name, rows).unwrap();
    }
    QUERIES.iter().enumerate().for_each(|(at, sql)| project.write(&format!("q{at}.sql"), sql));
    // Tables that run side by side share the memory, and which way one of them takes would then depend on timing.
    let applied = project.apply_without(without, &["-vv", "--max-workers", "1"]).ok();
    for (at, sql) in QUERIES.iter().enumerate() {
        let ours =
            pairs(project.pipeline().query(&format!("SELECT x, y FROM silver.q{at}"), None).await.unwrap()).await;
        let theirs = pairs(reference.sql(sql).await.unwrap()).await;
        assert!(!theirs.is_empty() && ours == theirs, "{} rows instead of {}: {sql}", ours.len(), theirs.len());
    }
    applied
}

/// The numbers of the queries for which the engine took this way.
fn taking(way: &str, applied: &Output) -> Vec<usize> {
    (0..QUERIES.len()).filter(|at| applied.ways_of(&format!("silver.q{at}")).contains(&way)).collect()
}

#[tokio::test]
async fn with_memory_to_spare() {
    let applied = agree_under(2 << 30, "").await;
    assert_eq!(taking("lookup", &applied), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15]);
    assert!(!applied.stderr.contains("spill: "));
}

#[tokio::test]
async fn with_the_rows_on_disk_and_room_for_an_index() {
    let applied = agree_under(6 << 20, "").await;
    assert!(taking("deferred", &applied).contains(&1), "{}", applied.stderr);
}

#[tokio::test]
async fn with_everything_on_disk() {
    let applied = agree_under(1 << 20, "").await;
    assert_eq!(taking("deferred", &applied), [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 15]);
    assert_eq!(taking("spill", &applied), (0..QUERIES.len()).collect::<Vec<_>>());
}

/// The queries that are not split need only one narrow column of their build side, which fits.
#[tokio::test]
async fn with_everything_on_disk_and_no_index() {
    let applied = agree_under(1 << 20, "lookup").await;
    assert_eq!(taking("split", &applied), [0, 1, 2, 3, 4, 5, 8, 9, 11, 12, 13, 15]);
}

#[tokio::test]
async fn the_setting_turns_them_off() {
    let applied = agree_under(2 << 30, "operators").await;
    assert!(applied.stderr.contains("table{name=silver.q0}") && !applied.stderr.contains("lookup: "));
    assert!(!applied.stderr.contains("split: "));
}

/// The first four only shift a column. In the third, one of the two windows is evaluated in reverse.
const WINDOWS: [&str; 7] = [
    "SELECT n AS x, lead(n) OVER (PARTITION BY k % 10 ORDER BY n) AS y FROM t",
    "SELECT n AS x, lag(k) OVER (PARTITION BY t, f ORDER BY n DESC) - lead(length(t)) OVER (PARTITION BY t, f ORDER BY n DESC) AS y FROM t",
    "SELECT lag(n) OVER (PARTITION BY k % 7 ORDER BY n) AS x, lag(n * 2) OVER (PARTITION BY k % 7 ORDER BY n DESC) AS y FROM t",
    "SELECT lag(k) OVER (ORDER BY n) AS x, lead(k) OVER (ORDER BY n) AS y FROM t",
    "SELECT n AS x, lead(n, 2) OVER (PARTITION BY k % 7 ORDER BY n) AS y FROM t",
    "SELECT n AS x, lag(n, 1, -1) OVER (PARTITION BY k % 7 ORDER BY n) AS y FROM t",
    "SELECT n AS x, lag(k) IGNORE NULLS OVER (ORDER BY n) AS y FROM t",
];

/// Each has the window `w`. The first three only look at earlier rows.
const EARLIER: [(&str, &str); 7] = [
    (
        "last_value(nullif(k % 3, 0)) IGNORE NULLS OVER w AS x, CAST(row_number() OVER w AS BIGINT) AS y",
        "PARTITION BY t, f ORDER BY n",
    ),
    (
        "n AS x, n + length(last_value(CASE WHEN n % 500 = 7 THEN t END) IGNORE NULLS OVER w) AS y",
        "PARTITION BY k % 2 ORDER BY n",
    ),
    ("CAST(row_number() OVER w AS BIGINT) AS x, to_unixtime(max(to_timestamp(k)) OVER w) AS y", "ORDER BY n DESC"),
    ("n AS x, last_value(nullif(k % 3, 0)) OVER w AS y", "PARTITION BY k % 7 ORDER BY n"),
    ("n AS x, first_value(nullif(k % 3, 0)) IGNORE NULLS OVER w AS y", "PARTITION BY k % 7 ORDER BY n"),
    ("n AS x, to_unixtime(min(to_timestamp(k)) OVER w) AS y", "ORDER BY n"),
    ("n AS x, to_unixtime(max(to_timestamp(k)) FILTER (WHERE n % 2 = 0) OVER w) AS y", "ORDER BY n"),
];

#[tokio::test]
async fn lead_and_lag_give_the_rows_of_datafusion() {
    windows_agree(&WINDOWS.map(str::to_owned), "NeighboursExec", 4).await;
}

#[tokio::test]
async fn windows_over_earlier_rows_give_the_rows_of_datafusion() {
    let query = |(columns, window)| {
        format!("SELECT {columns} FROM t WINDOW w AS ({window} ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)")
    };
    windows_agree(&EARLIER.map(query), "EarlierExec", 3).await;
}

/// The first `fitting` queries are for the operator.
async fn windows_agree(queries: &[String], operator: &str, fitting: usize) {
    let [_, (_, rows)] = tables();
    let project =
        Project::with_system("type: parquet, path: t.parquet", "strategy: replace").with_thresholds(HUNDREDTH);
    let names = rows.schema_ref().fields().iter().map(|field| field.name().as_str());
    project.write("t.parquet", parquet(names.zip(rows.columns().to_vec()).collect()));
    project.apply(&[]).ok();
    let reference = SessionContext::new();
    reference.register_batch("t", rows).unwrap();
    for (at, sql) in queries.iter().enumerate() {
        let frame = project.pipeline().query(sql, None).await.unwrap();
        let plan = format!("{:?}", frame.clone().create_physical_plan().await.unwrap());
        assert_eq!(plan.contains(operator), at < fitting, "{sql}");
        // Only the command has the lower thresholds, with which the rows come in several batches and partitions.
        let rows = project.run(&["query", sql, "--format", "json"]).ok().json();
        let mut ours: Vec<_> =
            rows.as_array().unwrap().iter().map(|row| (row["x"].as_i64(), row["y"].as_i64())).collect();
        ours.sort_unstable();
        assert_eq!(ours, pairs(reference.sql(sql).await.unwrap()).await, "{sql}");
    }
}

#[test]
fn a_merge_gives_the_same_rows_with_any_shortcut_off() {
    let all = ["dedup", "lookup", "partners"];
    for without in ["", "dedup", "lookup", "partners", "neighbours, wildcards"] {
        let project = Project::new(SNAPSHOT).with_thresholds("batch_rows=2");
        project.load("id,v\n1,a\n2,a\n3,a\n").ok();
        project.write("in.csv", "id,v\n1,a\n2,b\n2,c\n4,a\n");
        let applied = project.apply_without(without, &["-vv"]).ok();
        let rows = ["1 | a | true", "2 | a | false", "2 | c | true", "3 | a | false", "4 | a | true"];
        assert_eq!(project.rows("id, v, _is_current"), rows);
        assert_eq!(applied.ways_of("bronze.t"), all.into_iter().filter(|way| *way != without).collect::<Vec<_>>());
    }
    Project::new(SNAPSHOT).apply_without("joins", &[]).fails(&["PIPETREE_DISABLE names `joins`", "lookup"]);
}

/// Short text is held as plain strings and long text as views. The second day has both, in and out of the stored order.
#[test]
#[ignore = "slow"]
fn text_of_any_length_is_compared_in_any_order_and_on_disk() {
    let text = |id: usize, day: usize| match id % 1000 {
        0 => String::new(),
        1 => format!("größer als zwölf, Tag {day}"),
        _ => format!("v{id}"),
    };
    let line = |id: usize, day: usize| {
        let long = if id == 29_999 { day.to_string().repeat(2000) } else { "x".repeat(60) };
        format!("{id},\"{}\",{long}\n", text(id, day))
    };
    let second = (0..20_000).filter(|id| id % 700 != 5).chain((20_000..30_010).rev());
    let days = [(0..30_000).map(|id| line(id, 1)).collect::<String>(), second.map(|id| line(id, 2)).collect()];
    for (limit, vectors) in [("2GiB", true), ("2GiB", false), ("8MiB", true)] {
        let project = Project::new(&format!("{SNAPSHOT}, deletion_vectors: {vectors}"));
        project.load(format!("id,v,long\n{}", days[0])).ok();
        project.write("in.csv", format!("id,v,long\n{}", days[1]));
        let applied = project.apply(&["--memory-limit", limit, "-vv"]);
        assert!(applied.ways_of("bronze.t").contains(&"partners"));
        applied.counts(&[("inserted", 10), ("updated", 31), ("deleted", 29), ("unchanged", 29_940)]);
        let changed = "SELECT id, v, left(long, 1), _is_current FROM t WHERE id IN (705, 21001, 29999, 30000)";
        let rows = [
            "21001 | größer als zwölf, Tag 1 | x | false",
            "21001 | größer als zwölf, Tag 2 | x | true",
            "29999 | v29999 | 1 | false",
            "29999 | v29999 | 2 | true",
            "30000 | NULL | x | true",
            "705 | v705 | x | false",
        ];
        assert_eq!(project.query(changed), rows);
    }
}

#[test]
fn a_change_in_any_column_of_a_wide_table_is_found() {
    let names: Vec<_> = (0..120).map(|column| format!("c{column}")).collect();
    let csv = |changed: &str| {
        let row = |id| (0..120).map(|column| if column == id { changed } else { "a" }).collect::<Vec<_>>().join(",");
        format!("id,{}\n{}", names.join(","), (0..=120).map(|id| format!("{id},{}\n", row(id))).collect::<String>())
    };
    let project = Project::new(SNAPSHOT);
    project.load(csv("a")).ok();
    project.load(csv("b")).counts(&[("updated", 120), ("unchanged", 1)]);
    assert_eq!(
        project.query("SELECT c118, c119, _is_current FROM t WHERE id = 119"),
        ["a | a | false", "a | b | true"]
    );
}
