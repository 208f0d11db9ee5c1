//! Tables in the warehouse that the config no longer has. No command tends them, and no erasure reaches them.

use crate::compile::split_off_logic;
use crate::config::{Input, TableConfig, TableName};
use crate::project::{Project, runs};
use crate::store::{Commit, Table};
use crate::text::shell_word;
use crate::{Error, Result};

/// Those of pipetree's making. A folder that cannot be listed or opened is somebody else's.
async fn find(project: &Project) -> Vec<(TableName, Table)> {
    let warehouse = &project.warehouse;
    let mut strays = Vec::new();
    for schema in warehouse.folders().await.unwrap_or_default().into_iter().filter(|schema| schema != "_meta") {
        for folder in warehouse.child(&schema).folders().await.unwrap_or_default() {
            let Some(name) = TableName::parse(&format!("{schema}.{folder}")) else { continue };
            let location = warehouse.table(&name);
            if !project.config.tables.iter().any(|config| config.name == name)
                && Table::is_at(&location).await.unwrap_or(false)
                && let Ok(table) = Table::open_to_append(location).await
            {
                strays.push((name, table));
            }
        }
    }
    strays.sort_by(|(one, _), (other, _)| one.cmp(other));
    strays
}

pub async fn names(project: &Project) -> Vec<String> {
    find(project).await.into_iter().map(|(name, _)| name.to_string()).collect()
}

/// A first load beside a table of the same source is most likely a rename. The table would start without its history, and
/// with every person that has been erased. `source` is what the plan calls the source.
pub async fn check_is_no_rename(project: &Project, config: &TableConfig, source: &str) -> Result<()> {
    for (name, table) in find(project).await {
        let Some(script) = last_script(project, &table).await else { continue };
        // Every release has ended a script's first line with the source.
        let title = script.lines().next().unwrap_or_default();
        let has_same_source = match &config.input {
            Input::Source { system, .. } if system.is_frame => {
                title.contains(&format!(" of {} (", system.name)) && name.table == config.name.table
            }
            Input::Source { .. } => title.ends_with(&format!(" ({source})")),
            Input::Logic { query, .. } => {
                title.ends_with(&format!(" of {source}")) || split_off_logic(&script).1 == Some(query.text())
            }
        };
        if has_same_source {
            return Err(Error::config(format!(
                "the warehouse has {name}, which has the same source and is no longer in the config"
            ))
            .with_help(format!(
                "if it is this table, give it its name back, or run `pipetree alter{} {} --rename-to {}`; \
                     if this is a new table, which starts without that history and its erased keys, add --init",
                project.arguments(),
                shell_word(&name.to_string()),
                shell_word(&config.name.to_string())
            )));
        }
    }
    Ok(())
}

async fn last_script(project: &Project, table: &Table) -> Option<String> {
    let version = table.ledger().await.ok()?.loads().last()?.version;
    let commits = table.commits_at(vec![version]).await.ok()?;
    runs::sql_of(project, commits.first().and_then(Commit::run)?).await.ok()?
}
