//! `erase --forget`: takes keys off the list. No row changes, and later extracts bring the keys in again.

use std::sync::Arc;

use super::search::Searcher;
use super::tables::KnownTables;
use super::{EraseOptions, finishing_command, keys};
use crate::clock;
use crate::config::TableConfig;
use crate::message::message;
use crate::model::{Definition, ErasureRule, Operation, TableRun};
use crate::project::{Project, Retry, own_tables};
use crate::run::Frame;
use crate::store::{ErasureList, Table};
use crate::types;
use crate::types::members::columns_and_members;
use crate::{Error, Result};

pub async fn forget(frame: &Frame<'_>, config: &Arc<TableConfig>, options: &EraseOptions) -> Result<Vec<TableRun>> {
    if !options.columns.is_empty() {
        return Err(Error::config("--forget is for all that was erased of a key").with_help("leave --columns out"));
    }
    if options.force {
        let fault = "--forget erases nothing, so there is nothing to force";
        return Err(Error::config(fault).with_help("leave --force out"));
    }
    let project = frame.project;
    let resources = &frame.environment.resources;
    let table = project.open(&config.name).await?;
    let list = table.erasure_list().await?;
    // A table that has lost a column, or its whole folder, may still have keys on its list.
    let mut columns = table.stored.as_ref().map(|stored| stored.columns.clone()).unwrap_or_default();
    for column in list.rules().flat_map(ErasureRule::key_columns).collect::<Vec<_>>().into_iter().rev() {
        if types::find(&columns_and_members(&columns), &column.name).is_none() {
            columns.push(column);
        }
    }
    if columns.is_empty() {
        table.loaded()?;
    }
    let state = table.state().cloned().unwrap_or_else(own_tables::plain_state);
    let definition = Definition { columns: &columns, state: &state };
    let rule = keys::given(config, definition, options).await?.unwrap_or_default();

    let mut listing = Vec::new();
    let mut of_parents = vec![rule.clone()];
    let dependents = KnownTables::of(project, resources).await?.dependents_of(&config.name);
    for own in std::iter::once(config.clone()).chain(dependents) {
        let table = project.open(&own.name).await?;
        // A fact may have been erased by the surrogate keys that the person has here.
        let list = table.erasure_list().await?;
        if table.stored.is_some()
            && let Some(listed) = list.rules().find(|listed| listed.origin == rule.origin)
        {
            let keys = ErasureRule { key: listed.key.clone(), ..rule.clone() };
            of_parents.extend(Searcher { table: &table, resources }.surrogate_keys(&own, &keys).await?);
        }
        if without(project, &own, &table, (&of_parents, own.name != config.name), 0).await?.1 > 0 {
            listing.push((own, table));
        }
    }
    let others = listing.extract_if(.., |(own, _)| own.name != config.name && !options.with_dependents);
    let others: Vec<_> =
        others.map(|(own, _)| format!("still erased in {}, as --with-dependents is not given", own.name)).collect();
    if listing.is_empty() {
        return Err(Error::config(message![rule.show_keys(), " is not on its list of erased keys"])
            .with_details(others)
            .with_help(format!("the list is the last file in {}/_meta/erased/{}", project.warehouse, config.name)));
    }

    let named = &config.name;
    let mut records = Vec::new();
    for (config, table) in &listing {
        let mut record = frame.record(config, Operation::Forget);
        record.notes.push(format!("no longer on the list of erased keys: {} key(s)", rule.keys.len()));
        let store = || async {
            let (list, _) =
                without(project, config, table, (&of_parents, config.name != *named), clock::execution_id(frame.start))
                    .await?;
            table.store_erasure_list(&list).await?;
            table.finish_erasure_list(&list).await
        };
        if !options.dry_run
            && let Err(error) = Retry::run(store).await
        {
            record.notes.clear();
            record.fail(&error);
        }
        record.end();
        records.push(record);
    }
    records[0].notes.extend(others);
    Ok(records)
}

/// The table's next list, and how many of the keys the present one has.
///
/// The first rule is the given one, and the others have its surrogate keys. With `by_origin`, they are those of parents.
async fn without(
    project: &Project,
    config: &TableConfig,
    table: &Table,
    (rules, by_origin): (&[ErasureRule], bool),
    run: i64,
) -> Result<(ErasureList, usize)> {
    let list = table.erasure_list().await?;
    if list.is_unfinished(table.applied_erasures(&list)) {
        return Err(Error::table(format!("an erasure of {} is not finished", config.name))
            .with_help(format!("finish it first: {}", finishing_command(project, &config.name.to_string()))));
    }
    Ok(list.without(if by_origin { rules } else { &rules[..1] }, by_origin, run))
}
