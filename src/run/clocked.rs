//! `logic` tables that have run by the clock, and whose config does not say whether they follow dates.
//!
//! A new table follows the dates of its parents. These go on as they have run, for as long as that misses no date.

use std::collections::HashSet;
use std::sync::Arc;

use super::ApplyOptions;
use crate::clock::{self, show_time};
use crate::compile::compiler;
use crate::config::{Config, Input, TableConfig, TableName};
use crate::model::{Note, State, Warning};
use crate::project::Project;
use crate::store::{LedgerEntry, Table};
use crate::{Error, Result};

async fn state_of(project: &Project, name: &TableName) -> Option<State> {
    // A table that cannot be opened fails in its own turn.
    Table::open_to_append(project.location_of(name)).await.ok()?.state().cloned()
}

/// Whether the dates that it misses leave a gap in it, or in a table that reads it.
fn needs_each_date(config: &Config, table: &TableConfig) -> bool {
    !table.rules.strategy.replaces_rows() || config.readers_of(&table.name).next().is_some()
}

/// The project in which such tables do not follow dates, and neither do those that could follow only them.
///
/// `--init` and `--redo-from` make a selected table follow.
pub async fn settle(project: &Project, options: &ApplyOptions) -> Result<Project> {
    if !project.config.tables.iter().any(|table| table.follows_by_default) {
        return Ok(project.clone());
    }
    let selected: HashSet<_> =
        project.config.select(&options.selection)?.iter().map(|table| table.name.clone()).collect();
    let mut config = Config::clone(&project.config);
    let mut with_dates = HashSet::new();
    for table in &mut config.tables {
        if table.follows_by_default {
            let is_redone = options.redo_from.is_some() && needs_each_date(&project.config, table);
            let starts_to_follow = selected.contains(&table.name) && (options.init || is_redone);
            let can_follow = table.parents.iter().any(|parent| with_dates.contains(parent));
            let stays =
                !starts_to_follow && state_of(project, &table.name).await.is_some_and(|state| state.has_run_by_clock());
            if stays || !can_follow {
                Arc::make_mut(table).follows_dates = false;
            }
        }
        let has_dates = match table.has_dates() {
            Ok(has_dates) => has_dates,
            // Its path is a secret that is not set.
            Err(_) => state_of(project, &table.name).await.is_some_and(|state| state.last_extract.is_some()),
        };
        if has_dates {
            with_dates.insert(table.name.clone());
        }
    }
    let mut project = project.clone();
    project.config = Arc::new(config);
    Ok(project)
}

/// For a `logic` table that runs once: what its record is going to lack, because it does not follow dates.
///
/// That is an error, unless the config has said `follow_dates: false`. A table that keeps history then gets a warning.
pub async fn check_misses_no_date(
    project: &Project,
    config: &TableConfig,
    table: &Table,
    options: &ApplyOptions,
    command: &str,
) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    let refuses = config.follows_by_default && needs_each_date(&project.config, config);
    if !matches!(config.input, Input::Logic { .. })
        || !(refuses || compiler(config.rules.strategy.kind()).traits().keeps_history)
    {
        return Ok(notes);
    }
    let last_start = if options.init { None } else { table.last_start() };
    let last_run = last_start.map(clock::execution_id);
    for name in &config.parents {
        if !project.config.table(&name.to_string())?.has_dates().unwrap_or(false) {
            continue;
        }
        // A damaged parent is the query's to report, if it matters there.
        let ledger = match async { project.open(name).await?.ledger().await }.await {
            Err(error) if error.is_damage() => continue,
            ledger => ledger?,
        };
        let is_new = |entry: &&LedgerEntry| entry.execution_id > last_run;
        let new_dates: HashSet<_> = ledger.loads().iter().filter(is_new).filter_map(LedgerEntry::date).collect();
        let last_date = ledger.loads().iter().filter_map(LedgerEntry::date).max();
        let gap = if last_run.is_some() && ledger.entries().iter().filter(is_new).any(LedgerEntry::undoes_loads) {
            format!("the past of {name} has been redone, and this table's stays as it was")
        } else if let Some(time) = options.as_of.filter(|time| Some(*time) < last_date) {
            format!("{name} holds dates after {}, and this run records their rows as of that time", show_time(time))
        } else if new_dates.len() > 1 {
            format!(
                "{name} has merged {} dates that this table has not seen, and it records only the last",
                new_dates.len()
            )
        } else {
            continue;
        };
        if refuses {
            let last_time = table.state().and_then(|state| state.last_run_time).unwrap_or_else(clock::now);
            let next_day = (last_time + chrono::TimeDelta::days(1)).date_naive();
            return Err(Error::config(format!("it has run by the clock so far, and would miss a date: {gap}")).with_help(format!(
                "`{command} --init` rebuilds it date by date; `{command} --redo-from {next_day}` keeps its rows and follows from then on; \
                 `follow_dates: false` lets it go on by the clock"
            )));
        }
        let said = format!("{gap}; for a history by date, set `follow_dates: true` and load it with --init");
        notes.push(Note::warning(Warning::History, said));
    }
    Ok(notes)
}
