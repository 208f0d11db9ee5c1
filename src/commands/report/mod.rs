//! One HTML page about a pipeline. It needs no network, and the template escapes every value.

mod chart;
mod graph;

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use minijinja::{Environment, Value, context};
use regex::Regex;

use super::plan;
use super::plan::PlanOptions;
use crate::clock;
use crate::config::TableConfig;
use crate::engine::Resources;
use crate::model::{Operation, Status, TableRun, Warning};
use crate::project::{Project, runs};
use crate::text::printable_lines;
use crate::{Error, Result};

const CHARTED_RUNS: usize = 60;
const LISTED_RUNS: usize = 15;

/// A comment, a string, a quoted name, or a keyword.
static SQL_PARTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(--[^\n]*)|('[^']*')|("[^"]*")|(?-u:\b)([A-Z]{2,}(?: [A-Z]{2,})*)(?-u:\b)"#)
        .expect("the pattern is valid")
});

/// The text in pieces, each with the class that colours it.
fn highlighted(sql: &str) -> Vec<(&'static str, String)> {
    let sql = printable_lines(sql);
    let mut pieces = Vec::new();
    let mut done = 0;
    for found in SQL_PARTS.captures_iter(&sql) {
        let Some((class, part)) =
            ["c", "s", "n", "k"].into_iter().zip(found.iter().skip(1)).find_map(|(class, part)| Some((class, part?)))
        else {
            continue;
        };
        pieces.extend([("", sql[done..part.start()].to_owned()), (class, part.as_str().to_owned())]);
        done = part.end();
    }
    pieces.push(("", sql[done..].to_owned()));
    pieces
}

pub async fn report(project: &Project) -> Result<String> {
    let runs = runs::runs(project, &Resources::standard()?).await?;
    let mut by_table = HashMap::<&str, Vec<&TableRun>>::new();
    runs.iter()
        .filter(|run| run.status != Status::Skipped)
        .for_each(|run| by_table.entry(&run.table_fqn).or_default().push(run));
    let configs = &project.config.tables;
    let runs_of = |config: &TableConfig| by_table.get(config.name.to_string().as_str()).map_or(&[][..], Vec::as_slice);

    // A table that has run no SQL yet shows what it would run.
    let mut options = PlanOptions::default();
    let has_no_sql = |config: &&std::sync::Arc<TableConfig>| runs_of(config).iter().all(|run| run.sql_sha256.is_none());
    options.selection.select = configs.iter().filter(has_no_sql).map(|config| config.name.to_string()).collect();
    let planned =
        if options.selection.select.is_empty() { Vec::new() } else { plan::plan(project, &options).await?.tables };

    let mut tables = Vec::new();
    for config in configs {
        let name = config.name.to_string();
        let runs = runs_of(config);
        let (sql, about) = match runs.iter().rev().find(|run| run.sql_sha256.is_some() && !run.is(Operation::Erase)) {
            Some(run) => match runs::sql_of(project, run).await {
                Ok(sql) => (
                    sql,
                    format!(
                        "As run {} executed it. SHA-256 {}.",
                        run.execution_id,
                        run.sql_sha256.as_deref().unwrap_or_default()
                    ),
                ),
                Err(error) => (None, error.message().to_owned()),
            },
            None => (
                planned.iter().find(|plan| plan.table == name).map(|plan| plan.sql.clone()),
                "No SQL has run for this table yet.".to_owned(),
            ),
        };
        let place =
            |parent: &_| configs.iter().position(|other| other.name == *parent).map(|at| (at, parent.to_string()));
        tables.push(context! {
            name,
            strategy => config.rules.strategy.kind().name(),
            key => config.rules.business_key,
            parents => config.parents.iter().filter_map(place).collect::<Vec<_>>(),
            state => runs.last().map_or("idle", |run| if run.status.is_failure() { "failed" } else { "ok" }),
            status => runs.last().map_or("not run yet", |run| run.status.name()),
            run_count => runs.len(),
            is_stale => runs.last().is_some_and(|run| run.warnings.contains(&Warning::Stale)),
            source_hours => runs.last().and_then(|run| run.source_age_ms).map(|age| age.max(0) / 3_600_000),
            checked => runs.iter().rfind(|run| !run.checks.is_empty()).map(|run| serde_json::json!(run)),
            has_quarantined => runs.iter().any(|run| run.counts.quarantined > 0),
            charts => chart::charts(&runs[runs.len().saturating_sub(CHARTED_RUNS)..]),
            runs => listed(runs),
            sql => sql.as_deref().map(highlighted),
            about_sql => about,
        });
    }
    let page = context! {
        title => project.config.path.as_deref().and_then(Path::file_name).map_or("pipeline".into(), |name| name.to_string_lossy()),
        made => clock::now().format("%Y-%m-%d %H:%M UTC").to_string(),
        graph => graph::lay_out(configs),
        style => Value::from_safe_string(include_str!("report.css").into()),
        tables,
    };
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    let rendered = environment.render_named_str("report.html", include_str!("report.html"), page);
    rendered.map_err(|cause| Error::internal(format!("the report's template cannot be filled in: {cause:#}")))
}

/// The newest runs, and the newest failures before those.
fn listed(runs: &[&TableRun]) -> Vec<Value> {
    let (older, recent) = runs.split_at(runs.len().saturating_sub(LISTED_RUNS));
    let failures = older.iter().rev().filter(|run| run.status.is_failure()).take(LISTED_RUNS);
    let row = |run: &&TableRun| {
        let files: Vec<_> = run.source_files.iter().map(|file| file.path.as_str()).collect();
        context! { when => chart::when(run), failed => run.status.is_failure(), files => crate::text::some_of(&files), ..Value::from_serialize(serde_json::json!(run)) }
    };
    recent.iter().rev().chain(failures).map(row).collect()
}
