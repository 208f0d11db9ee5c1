//! Keeps an `append` table or a change feed from loading a delivery twice.
//!
//! What it has loaded is read from its lineage. So a restore, a redo or `--init` makes it forget just what they undo.

use std::sync::Arc;

use super::{DateContext, Task};
use crate::compile::{Basis, LoadFlags};
use crate::config::ChangeFormat;
use crate::config::TableConfig;
use crate::model::Note;
use crate::project::run_log;
use crate::source::{self, Delivery, EarlierLoad, FileDelivery, LoadedFiles};
use crate::store::LedgerEntry;
use crate::text::some_of;
use crate::{Error, Result};

pub async fn loaded_files(
    context: &DateContext<'_>,
    config: &TableConfig,
    loads: &[&LedgerEntry],
) -> Result<LoadedFiles> {
    // Of a commit that `recover` has given up, only the run log tells. Without that, `overlaps` goes by the rows.
    let mut logged = Vec::new();
    if loads.iter().any(|load| load.is_lost) {
        logged = run_log::read(&context.project.warehouse, context.resources).await?;
        logged.retain(|run| run.table_fqn == config.name.to_string());
        logged.sort_by_key(|run| run.execution_id);
    }
    let mut loaded = LoadedFiles::default();
    for load in loads {
        let version = load.version;
        if !load.is_lost {
            let marks = load.extract.as_ref().map_or(&load.file_marks, |extract| &extract.marks);
            loaded.add(
                EarlierLoad { version, execution_id: load.execution_id },
                &load.source_files,
                marks,
                &load.unpacked,
            );
        } else if let Some(run) = logged.iter().rfind(|run| run.table_version == Some(version)) {
            loaded.add(EarlierLoad { version, execution_id: Some(run.execution_id) }, &run.source_files, &[], &[]);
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

pub async fn new_part(context: &DateContext<'_>, task: &Task<'_>, delivery: &Arc<dyn Delivery>) -> Result<NewPart> {
    let Task { config, table, requests, .. } = *task;
    let rules = &config.rules;
    // A change feed takes an event only once anyway, and `--rekey` needs a load in which to take effect.
    let takes_all = task.starts_anew() || (requests.rekey && rules.strategy.merge().is_some());
    let files = match delivery.as_files() {
        Some(files) if rules.remembers_files() && !takes_all => files,
        _ => return Ok(NewPart { delivery: Some(delivery.clone()), notes: Vec::new() }),
    };
    Basis::new(rules, table.definition(), LoadFlags { rekey: requests.rekey, ..LoadFlags::default() })?;

    let ledger = table.ledger().await?;
    let mut loaded = loaded_files(context, config, &ledger.loads().iter().collect::<Vec<_>>()).await?;
    let resources = context.resources;
    let rest;
    if rules.takes_rows_again() {
        rest = loaded.rest_of(files, resources).await?;
        check_none_is_a_correction(&rest.changed)?;
    } else {
        loaded.treat_as_feed();
        rest = loaded.rest_of(files, resources).await?;
        if rules.changes == Some(ChangeFormat::Dms) {
            check_is_no_reload(&rest.changed)?;
        }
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

/// DMS writes over the files of its full load when it loads a table anew.
fn check_is_no_reload(changed: &[String]) -> Result<()> {
    let Some(file) = changed.iter().find(|path| source::is_full_load(path)) else { return Ok(()) };
    Err(Error::source(format!("{file} is a new full load, which does not tell the keys that are gone since the last"))
        .with_help("take the older changes away, and run with --init; or list it under the system's `ignore_files`"))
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
