//! The query of a `logic` table with its parents as it saw them, so that DuckDB can run that too.
//!
//! It is a script of its own, since a query that DuckDB does not take must not keep the merge from being replayed.

use std::path::Path;

use super::script::{clock_macros, save_as_view, unwritable};
use crate::Result;
use crate::clock::Time;
use crate::dates::QueryDelivery;
use crate::engine::{Resources, Session};
use crate::syntax::{Query, comment, identifier};

pub const FILE: &str = "logic.sql";

const DIFFERENCES: &str = "\
-- The rows that only one of `query` and `source` has. There are none if this engine agrees with the run.
-- A table with `rename`, `columns` or `exclude_columns` has other columns in `source`, so compare those by hand.
CREATE VIEW _replay.differences AS
SELECT 'query' AS _only_in, * FROM (SELECT * FROM _replay.query EXCEPT ALL SELECT * FROM _replay.source)
UNION ALL
SELECT 'source' AS _only_in, * FROM (SELECT * FROM _replay.source EXCEPT ALL SELECT * FROM _replay.query);";

pub async fn save(
    query: &Query,
    delivery: &QueryDelivery,
    run_time: Time,
    resources: &std::sync::Arc<Resources>,
    folder: &Path,
) -> Result<()> {
    let session = Session::new(resources, usize::MAX);
    let mut lines = vec![
        comment(&format!("In this folder, run: duckdb -c \".read {FILE}\" -c \"FROM _replay.differences\"")),
        comment("The query is your own, and may not be portable: DuckDB may refuse it or read it differently."),
        "SET TimeZone = 'UTC';".to_owned(),
    ];
    lines.extend(clock_macros(run_time));
    let (_, parents) = delivery.planned(resources).await?;
    for (number, (input, (_, rows))) in (1..).zip(query.inputs().iter().zip(parents)) {
        let name: Vec<_> = input.planned_name().iter().map(|part| identifier(part)).collect();
        if let [schema, _] = &name[..] {
            lines.push(format!("CREATE SCHEMA IF NOT EXISTS {schema};"));
        }
        lines.push(save_as_view(&name.join("."), &format!("parent_{number}"), &session, rows, folder).await?);
    }

    // DuckDB has neither `new_rows` nor `all_versions`, so each call becomes the name of a view.
    let has_calls = query.inputs().iter().any(|input| input.wanted.function().is_some());
    let text = if has_calls { query.statement().to_string() } else { query.text().to_owned() };
    lines.push("CREATE SCHEMA _replay;".to_owned());
    lines.push(
        "CREATE VIEW _replay.source AS SELECT * FROM read_parquet('source.parquet', can_have_nan = true);".into(),
    );
    lines.push(format!("CREATE TABLE _replay.query AS\n{text}\n;"));
    lines.push(DIFFERENCES.to_owned());
    std::fs::write(folder.join(FILE), lines.join("\n") + "\n").map_err(|cause| unwritable(folder, &cause))
}
