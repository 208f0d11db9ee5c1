//! One HTML page about a pipeline. It needs no network, and the template escapes every value.
//!
//! It has no value of any row, unless the options ask for the changed ones.

mod chart;
mod graph;
mod highlight;
mod lives;
mod table;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use base64::Engine;
use minijinja::{Environment, Value, context};
use sha2::{Digest, Sha256};

use self::table::TableReport;
use super::plan::{self, PlanOptions};
use crate::clock;
use crate::config::TableConfig;
use crate::engine::Resources;
use crate::model::{Status, TableRun};
use crate::project::{Project, runs};
use crate::{Error, ErrorKind, Result};

/// All embedded rows together take at most this much.
const MOST_EMBEDDED_BYTES: usize = 8 << 20;

/// The columns' churn is counted over this time, unless the options give another.
const USUAL_SPAN: Duration = Duration::from_secs(30 * 86_400);

const SCRIPT: &str = include_str!("report.js");

/// The options of [`Pipeline::report_with`](crate::Pipeline::report_with).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ReportOptions {
    /// Embed the keys that have changed within this time before each table's newest date, with their values.
    pub changes: Option<Duration>,
}

pub async fn report(project: &Project, options: &ReportOptions) -> Result<String> {
    let resources = Resources::standard()?;
    let mut runs = runs::runs(project, &resources).await?;
    if options.changes.is_none() {
        runs = runs.iter().map(TableRun::without_values).collect();
    }
    let mut by_table = HashMap::<&str, Vec<&TableRun>>::new();
    for run in runs.iter().filter(|run| run.status != Status::Skipped) {
        by_table.entry(&run.table_fqn).or_default().push(run);
    }
    let configs = &project.config.tables;
    let runs_of = |config: &TableConfig| by_table.get(config.name.to_string().as_str()).map_or(&[][..], Vec::as_slice);

    // A table that has run no SQL yet shows what it would run.
    let mut unloaded = PlanOptions::default();
    let has_no_sql = |config: &&Arc<TableConfig>| runs_of(config).iter().all(|run| run.sql_sha256.is_none());
    unloaded.selection.select = configs.iter().filter(has_no_sql).map(|config| config.name.to_string()).collect();
    let planned =
        if unloaded.selection.select.is_empty() { Vec::new() } else { plan::plan(project, &unloaded).await?.tables };

    let span = options.changes.unwrap_or(USUAL_SPAN);
    let mut tables = Vec::new();
    let mut embedded = Vec::new();
    let mut room = MOST_EMBEDDED_BYTES;
    let mut with_keys = configs.iter().filter(|config| !config.rules.business_key.is_empty()).count();
    for config in configs {
        let planned = planned.iter().find(|plan| plan.table == config.name.to_string());
        let report = TableReport::open(project, config, runs_of(config), span, &resources).await;
        let mut about_lives = None;
        if options.changes.is_some() {
            // What one table does not need of its share goes to those after it.
            let lives = match lives::of(&report, room / with_keys.max(1)).await {
                Err(fault) if matches!(fault.kind(), ErrorKind::Internal | ErrorKind::Sql) => {
                    return Err(fault.at(&config.name));
                }
                lives => lives,
            };
            with_keys -= usize::from(!config.rules.business_key.is_empty());
            about_lives =
                Some(lives.as_ref().map_or_else(|why| why.without_values().message().to_owned(), lives::Lives::about));
            if let Ok(lives) = lives {
                room = room.saturating_sub(lives.bytes);
                embedded.push(lives);
            }
        }
        tables.push(context! { about_lives, ..report.context(planned).await });
    }

    let page = context! {
        title => project.config.path.as_deref().and_then(Path::file_name).map_or("pipeline".into(), |name| name.to_string_lossy()),
        made => clock::now().format("%Y-%m-%d %H:%M UTC").to_string(),
        graph => graph::of_all(configs),
        states => configs.iter().map(|config| (config.name.to_string(), table::state_of(runs_of(config)))).collect::<HashMap<_, _>>(),
        span => humantime::format_duration(Duration::from_secs(span.as_secs() % 86_400)).to_string(),
        days => span.as_secs() / 86_400,
        limit => bytesize::ByteSize(MOST_EMBEDDED_BYTES as u64).to_string(),
        lives => options.changes.map(|_| as_script_data(&serde_json::json!(embedded))),
        style => Value::from_safe_string(include_str!("report.css").into()),
        script => Value::from_safe_string(SCRIPT.into()),
        script_hash => Value::from_safe_string(base64::engine::general_purpose::STANDARD.encode(Sha256::digest(SCRIPT))),
        tables,
    };
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    let rendered = environment.render_named_str("report.html", include_str!("report.html"), page);
    rendered.map_err(|cause| Error::internal(format!("the report's template cannot be filled in: {cause:#}")))
}

/// JSON that no value can break out of. Only a `<` can end a script, and JSON has that only within strings.
fn as_script_data(data: &serde_json::Value) -> Value {
    Value::from_safe_string(data.to_string().replace('<', "\\u003c"))
}
