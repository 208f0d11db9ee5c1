//! `query`: one query over the tables as they are, as they were after a run, or as of a time.
//!
//! Every table is shown exactly as it was, or the query is refused.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::DataFrame;

use super::changes::changes_of;
use super::retracted;
use crate::config::{TableConfig, VersionMarks};
use crate::engine::Resources;
use crate::lineage::Use;
use crate::project::then::{Moment, TableThen};
use crate::project::{Named, Planner, Project, runs};
use crate::syntax::{Query, QueryInput, WantedRows};
use crate::{Error, Result};

pub async fn query(project: &Project, query: &Query, moment: Moment, resources: &Arc<Resources>) -> Result<DataFrame> {
    if query.has_new_rows() {
        return Err(Error::sql("new_rows is for the query of a `logic` table, which has a last run")
            .with_help("name the table itself; `pipetree diff` shows what a run has added"));
    }
    let mut named = Vec::new();
    let mut tables = Vec::new();
    for input in query.inputs() {
        let table = Named::by(input, project)?;
        tables.push(present_rows(project, input, &table, moment, resources).await?);
        named.push(table);
    }
    let present = Planner::new(project, resources).plan(query, tables.clone()).await?;
    if query.inputs().iter().all(|input| moment_of(input, moment).is_present()) && moment.is_present() {
        return present.rows(None);
    }

    let lineage = present.lineage()?;
    let runs = match moment.after_run {
        Some(id) => runs::runs_that_include(project, id, resources).await?,
        None => Vec::new(),
    };
    let mut exceptions = Vec::new();
    for (input, name) in named.iter().enumerate().filter_map(|(input, named)| Some((input, named.configured()?))) {
        let wanted = query.inputs()[input].wanted;
        let moment = moment_of(&query.inputs()[input], moment);
        if moment.is_present() {
            continue;
        }
        let config = project.config.table(&name.to_string())?;
        let mut past = project.past_of(name, &project.open(name).await?).await.map_err(|error| error.at(name))?;
        past.only_for(&lineage.columns_read(|other| other == input));
        let named = query.named_among(&past.present.columns);
        let then = TableThen { project, config, past: &past, named: &named, moment, resources };
        let (usual, all_versions) = then.rows(&runs).await.map_err(|error| error.at(name))?;
        tables[input] = usual;
        for (number, used) in lineage.uses.iter().enumerate().filter(|(_, used)| used.input == input) {
            let wants_all =
                wanted == WantedRows::AllVersions || (wanted == WantedRows::Stored && picks_a_version(used, config));
            if wants_all && let Some(rows) = &all_versions {
                exceptions.push((number, rows.clone()));
            }
        }
    }
    let mut plan = Planner::new(project, resources).plan(query, tables).await?;
    for (number, rows) in exceptions {
        plan.replace_use(number, rows)?;
    }
    plan.rows(moment.as_of)
}

/// The time in `as_of(t, TIME)` takes the place of the whole query's.
fn moment_of(input: &QueryInput, moment: Moment) -> Moment {
    match input.wanted {
        WantedRows::AsOf(time) => Moment { as_of: Some(time), ..moment },
        _ => moment,
    }
}

/// The rows that the query is first planned over.
async fn present_rows(
    project: &Project,
    input: &QueryInput,
    table: &Named,
    moment: Moment,
    resources: &Arc<Resources>,
) -> Result<LogicalPlan> {
    let help = "load it with `pipetree apply`, or check --warehouse";
    let rows =
        table.rows(project).await.map_err(|error| if error.is_damage() { error } else { error.with_help(help) })?;
    match (input.wanted, table) {
        (WantedRows::AsOf(_) | WantedRows::Changes | WantedRows::Retracted, Named::Own(name)) => {
            Err(Error::sql(format!("{name} has no versions, as runs only add to it"))
                .with_help("name it without a function, and pick its rows by _execution_id"))
        }
        (WantedRows::Changes, _) if !moment.is_present() => {
            Err(Error::sql("changes gives a table's whole past, and does not go with --as-of or --after-run")
                .with_help("pick its rows by changed_at or _execution_id, and read other tables with as_of(t, TIME)"))
        }
        (WantedRows::Changes, Named::Configured(name)) => {
            changes_of(project, name, resources).await.map_err(|error| error.at(name))
        }
        (WantedRows::Retracted, _) if !moment.is_present() => {
            Err(Error::sql("retracted gives the rows of all corrections, and does not go with --as-of or --after-run")
                .with_help("pick its rows by _retracted_by, and read other tables with as_of(t, TIME)"))
        }
        (WantedRows::Retracted, Named::Configured(name)) => {
            let config = project.config.table(&name.to_string())?;
            retracted::rows_of(project, config, resources).await.map_err(|error| error.at(name))
        }
        _ => Ok(rows),
    }
}

/// Such a use means the version of some other time, such as a fact's, and not the one that is valid at the time asked for.
fn picks_a_version(used: &Use, config: &TableConfig) -> bool {
    let surrogate_key = VersionMarks::of(&config.rules).and_then(|marks| marks.surrogate_key);
    let tests_validity = used.tested.contains("_valid_from") || used.tested.contains("_valid_to");
    tests_validity || surrogate_key.is_some_and(|key| used.joined.contains(&key))
}
