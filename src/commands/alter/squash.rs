//! `--squash`: joins neighbouring versions that differ only in ignored columns.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{carry_out, check_is_at_rest};
use crate::Result;
use crate::compile::{self, Basis, LoadFlags, Plan};
use crate::config::{Input, TableConfig};
use crate::load::Execution;
use crate::model::{Counts, Note, Operation, TableRun, Transition};
use crate::project::squashed::{self, Mapping};
use crate::run::Frame;
use crate::store::{Action, Provenance, Table};
use crate::text::some_of;

/// The table with its plan. A run of that fills in the mapping.
async fn planned(frame: &Frame<'_>, config: &TableConfig) -> Result<(Table, Plan, Arc<Mutex<Mapping>>)> {
    let table = frame.project.open(&config.name).await?;
    check_is_at_rest(frame.project, &table).await?;
    let definition = table.loaded()?.definition();
    let mapping = Arc::<Mutex<Mapping>>::default();
    let own = mapping.clone();
    let plan = compile::squash(&config.name.to_string(), &config.rules, definition, move |rows| {
        own.lock().extend(squashed::pairs_in(rows))
    })?;
    Basis::new(&config.rules, Some(definition), LoadFlags::default())?;
    Ok((table, plan, mapping))
}

fn notes(frame: &Frame<'_>, config: &TableConfig, table: &Table, counts: Counts) -> Vec<Note> {
    let mut notes =
        vec![format!("squashed: {} version(s) are joined into {}", counts.deleted + counts.updated, counts.updated)];
    if let Some(key) = config.rules.surrogate_key() {
        let names_key = |reader: &&Arc<TableConfig>| matches!(&reader.input, Input::Logic { query, .. } if query.names(&key.to_lowercase()));
        let readers: Vec<_> = frame
            .project
            .config
            .readers_of(&config.name)
            .filter(names_key)
            .map(|reader| reader.name.to_string())
            .collect();
        let which =
            if readers.is_empty() { String::new() } else { format!("; {} may still have them", some_of(&readers)) };
        notes.push(format!(
            "{} value(s) of {key} are gone, and _meta.squashed has the one that stands for each{which}",
            counts.deleted
        ));
    }
    notes.push(format!("to undo this: {}", frame.project.restore_command(&config.name, table.last_start())));
    notes.into_iter().map(Note::from).collect()
}

pub async fn squash(frame: &Frame<'_>, config: &TableConfig) -> Result<TableRun> {
    let mut record = frame.record(config, Operation::Alter);
    let preview = async {
        let (table, plan, _) = planned(frame, config).await?;
        Execution::new(&plan, &table, None, &frame.environment).preview(&mut record).await.map(|()| table)
    };
    let table = preview.await.map_err(|error| error.at(&config.name))?;
    if record.counts.deleted == 0 {
        record.notes.push(
            "no neighbouring versions are equal; list the noisy columns under `merge.ignore_columns` first".into(),
        );
    } else if frame.is_dry_run {
        record.add_notes(notes(frame, config, &table, record.counts));
    } else {
        return Ok(carry_out(frame, config, async |record| attempt(frame, config, record).await).await);
    }
    record.end();
    Ok(record)
}

async fn attempt(frame: &Frame<'_>, config: &TableConfig, record: &mut TableRun) -> Result<()> {
    let environment = &frame.environment;
    let (mut table, mut plan, mapping) = planned(frame, config).await?;
    plan.next.state.apply(Transition::Started(frame.start_on(&table, record)));
    record.sql_sha256 = Some(environment.store_sql(&plan).await?);
    let transaction =
        Execution::new(&plan, &table, None, environment).prepare(Provenance::new(Action::Squash), record).await?;

    // The mapping is stored first, so that no key is ever gone without it.
    let mapping = std::mem::take(&mut *mapping.lock());
    if !mapping.is_empty() {
        let adding = squashed::add(
            &frame.project.warehouse,
            &config.name,
            record.execution_id,
            &mapping,
            &environment.resources,
        );
        transaction.attempt(adding).await?;
    }
    let notes = notes(frame, config, &table, record.counts);
    transaction.commit_run(&mut table, record, notes).await
}
