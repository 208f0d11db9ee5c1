//! Keeps an `append` table or a change feed from loading a delivery twice.
//!
//! What it has loaded is read from its lineage. So a restore, a redo or `--init` makes it forget just what they undo.

use std::sync::Arc;

use super::date_requests::DateRequests;
use super::runner::RunContext;
use super::{Load, log};
use crate::compile::{Basis, LoadFlags};
use crate::config::TableConfig;
use crate::model::Note;
use crate::source::{self, Delivery, EarlierLoad, Extract, FileDelivery, LoadedFiles};
use crate::store::{LedgerEntry, Table};
use crate::text::some_of;
use crate::{Error, Result};

pub async fn loaded_files(context: &RunContext, config: &TableConfig, loads: &[&LedgerEntry]) -> Result<LoadedFiles> {
    // Of a commit that `recover` has given up, only the run log tells. Without that, `overlaps` goes by the rows.
    let mut logged = Vec::new();
    if loads.iter().any(|load| load.is_lost) {
        logged = log::read(&context.project.warehouse, &context.environment.resources).await?;
        logged.retain(|run| run.table_fqn == config.name.to_string());
        logged.sort_by_key(|run| run.execution_id);
    }
    let mut loaded = LoadedFiles::default();
    for load in loads {
        let version = load.version;
        if !load.is_lost {
            let marks = load.extract.as_ref().map_or(&[][..], |extract| &extract.marks);
            loaded.add(EarlierLoad { version, execution_id: load.execution_id }, &load.source_files, marks);
        } else if let Some(run) = logged.iter().rfind(|run| run.table_version == Some(version)) {
            loaded.add(EarlierLoad { version, execution_id: Some(run.execution_id) }, &run.source_files, &[]);
        }
    }
    Ok(loaded)
}

/// What a table without dates has to load of a delivery.
pub struct NewPart {
    /// `None` if it has all of it.
    pub delivery: Option<Arc<dyn Delivery>>,
    pub notes: Vec<Note>,
}

pub async fn new_part(
    context: &RunContext,
    config: &TableConfig,
    table: &Table,
    delivery: &Arc<dyn Delivery>,
    requests: &DateRequests,
) -> Result<NewPart> {
    let rules = &config.rules;
    // A change feed takes an event only once anyway, and `--rekey` needs a load in which to take effect.
    let takes_all = table.stored.is_none() || requests.init || (requests.rekey && rules.strategy.merge().is_some());
    let files = match delivery.as_files() {
        Some(files) if rules.remembers_files() && !takes_all => files,
        _ => return Ok(NewPart { delivery: Some(delivery.clone()), notes: Vec::new() }),
    };
    Basis::new(rules, table.definition(), LoadFlags { rekey: requests.rekey, ..LoadFlags::default() })?;

    let ledger = table.ledger().await?;
    let mut loaded = loaded_files(context, config, &ledger.loads().iter().collect::<Vec<_>>()).await?;
    let resources = &context.environment.resources;
    let rest;
    if rules.takes_rows_again() {
        rest = loaded.rest_of(files, resources).await?;
        check_none_is_a_correction(&rest.changed)?;
    } else {
        // In a change feed, an earlier file that comes once more takes a correction back.
        loaded.keep_only_last_deliveries();
        rest = loaded.rest_of(files, resources).await?;
        if rest.new.is_none() && was_merged_last_and_whole(files, ledger.loads()) {
            return Ok(NewPart { delivery: Some(delivery.clone()), notes: rest.notes });
        }
    }
    let mut notes = rest.notes;
    if rest.new.is_none() {
        notes.push(format!("no new file; {} has been loaded already", delivery.label().shown).into());
    }
    Ok(NewPart { delivery: rest.new.map(|new| Arc::new(new) as _), notes })
}

/// A change feed merges such a file again, which changes no row and counts its events as unchanged.
///
/// A file that has grown may hold an event and its correction, which would tie if they came in one load.
fn was_merged_last_and_whole(delivery: &FileDelivery, loads: &[LedgerEntry]) -> bool {
    let [earlier @ .., last] = loads else { return false };
    let [file] = &last.source_files[..] else { return false };
    let mut earlier_files = earlier.iter().flat_map(|load| &load.source_files);
    delivery.file_names() == [file.path.as_str()]
        && !earlier_files.any(|then| then.path == file.path && then.size < file.size)
}

/// A path may be written over with the next rows each day. But a file that is named after a day has the rows of that day.
fn check_none_is_a_correction(changed: &[String]) -> Result<()> {
    let has_own_date = |path: &&String| path.rsplit('/').next().and_then(source::date_in).is_some();
    let Some(path) = changed.iter().filter(has_own_date).find_map(|name| source::dated_name(name)) else {
        return Ok(());
    };
    Err(Error::source(format!("{} has changed since it was appended, so its rows would be there twice", some_of(changed)))
        .with_help(format!(
            "if it is a correction, put all earlier files back, set `path: \"{path}\"` and load the table anew from them with --init, after which --redo-from takes corrections in; \
             if all its rows are new, give it another name"
        )))
}

/// For a database, a frame or a Delta table, which have no files to remember: the note that the last load had the same rows.
pub async fn note_on_same_rows(load: &Load<'_>, table: &Table, extract: &Extract) -> Result<Option<String>> {
    let is_append = load.rules.takes_rows_again() && load.rules.remembers_files();
    let has_own_memory = load.delivery.as_files().is_some() || load.delivery.label().date.is_some();
    let builds_on_table = table.stored.is_some() && !load.flags.init;
    if !is_append || has_own_memory || !builds_on_table || extract.files.is_empty() {
        return Ok(None);
    }
    let ledger = table.ledger().await?;
    let Some(last) = ledger.loads().last() else { return Ok(None) };
    // With another `--as-of`, the caller says that this is the delivery of another day.
    let is_repeat = last.source_files == extract.files && (load.as_of.is_none() || load.as_of == last.time());
    Ok(is_repeat.then(|| {
        let run = last.execution_id.unwrap_or_default();
        format!("nothing new; run {run} has appended the same rows, and `append_repeats: true` would append them again")
    }))
}
