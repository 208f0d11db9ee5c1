//! Refuses a file that has most of the rows of an earlier load of an `append` table, where the memory of files cannot tell.
//!
//! A file that has been written over may be a correction, or an export of all rows so far whose bytes do not simply grow,
//! such as a workbook or a JSON array. And of a load whose commit is lost, only the rows are left. So it is with a packed
//! file whose content is not on record. A periodic snapshot is refused for any row that the table has, as its run time has then not made that a new one.

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use datafusion::logical_expr::{Expr, ident, lit};

use crate::engine::{Session, stored_rows};
use crate::load::Load;
use crate::model::ErasedKeys;
use crate::source::{self, EarlierLoad, Extract};
use crate::store::Table;
use crate::text::has_name;
use crate::types::{self, Column};
use crate::{Error, Result};

pub async fn check_rows_are_new(load: &Load<'_>, table: &Table, extract: &Extract) -> Result<()> {
    let mut seen = Vec::new();
    for (file, earlier) in &load.delivery.label().overwrites {
        let Some(run) = earlier.execution_id.filter(|run| !seen.contains(run)) else { continue };
        seen.push(run);
        if let Some(shared) = mostly_shared(load, table, extract, *earlier).await? {
            let message =
                format!("{file} has been written over, and has {shared} row(s) again that run {run} has appended");
            let help = "if it takes the place of that delivery, `pipetree restore` the table to the run before, or run with --init if there is none; \
                if each delivery has all rows so far, use `strategy: replace`; if its rows are new all the same, set `append_repeats: true` under `source`";
            return Err(Error::source(message).with_help(help));
        }
    }
    Ok(())
}

/// Each file in doubt is read by itself, as the rows of other new files would hide that it is a copy.
pub async fn check_none_is_a_copy(load: &Load<'_>, table: &Table, erased: &ErasedKeys) -> Result<()> {
    let Some(files) = load.delivery.as_files() else { return Ok(()) };
    for (file, originals) in &load.delivery.label().possible_copies {
        let extract = source::read(&files.only(file), &load.reader(table, erased)?).await?;
        for earlier in originals {
            let Some(run) = earlier.execution_id else { continue };
            if let Some(shared) = mostly_shared(load, table, &extract, *earlier).await? {
                let fault = format!("{file} has {shared} row(s) again that run {run} has appended from a packed file");
                let help = "if it is that file, list it under the system's `ignore_files`; \
                    if its rows are new all the same, save it anew under another name";
                return Err(Error::source(fault).with_help(help));
            }
        }
    }
    Ok(())
}

pub async fn check_is_no_lost_load(load: &Load<'_>, table: &Table, extract: &Extract) -> Result<()> {
    let Some(stored) = table.stored.as_deref().filter(|stored| stored.state.lasting.log_starts_at.is_some()) else {
        return Ok(());
    };
    let known: Vec<_> = table.ledger().await?.loads().iter().filter_map(|load| load.execution_id).collect();
    let session = Session::new(&load.environment.resources, 0);
    let runs = session.frame(stored_rows(&table.location, stored, |_| true)?).select([ident("_execution_id")])?;
    let runs = session.fetch(runs.distinct()?.into_unoptimized_plan(), None).await?;
    for run in runs.column(0).as_primitive::<Int64Type>().iter().flatten().filter(|run| !known.contains(run)) {
        let earlier = EarlierLoad { version: 0, execution_id: Some(run) };
        if let Some(shared) = mostly_shared(load, table, extract, earlier).await? {
            let files = &load.delivery.label().shown;
            let message =
                format!("{files} has {shared} row(s) again that run {run} has appended, whose commit is lost");
            let help = "list the files of that run under the system's `ignore_files`; if the rows are new all the same, load the table anew with --init";
            return Err(Error::source(message).with_help(help));
        }
    }
    Ok(())
}

pub async fn check_snapshot_is_new(load: &Load<'_>, table: &Table, extract: &Extract) -> Result<()> {
    let label = load.delivery.label();
    let (Some(stored), Some(dated_by)) = (&table.stored, &label.snapshot_by) else { return Ok(()) };
    let mut columns = extract.delivered.columns.clone();
    columns.retain(|column| !has_name(&label.stamps, &column.name));
    let is_new_day = stored.state.last_run_time.is_none_or(|last| last.date_naive() < load.run_time().date_naive());
    if label.is_picked_by_day && is_new_day {
        return Ok(());
    }
    // A new column makes new rows.
    if columns.iter().any(|column| types::find(&stored.columns, &column.name).is_none()) {
        return Ok(());
    }

    // As a rule the table has no row of this run time, and then its other columns are not read.
    let dated: Vec<_> = columns.iter().filter(|column| has_name(dated_by, &column.name)).cloned().collect();
    let session = Session::new(&load.environment.resources, extract.kept_rows());
    let mut shared = 0;
    for compared in [&dated, &columns] {
        let (delivered, kept) = comparable_columns(compared, &stored.columns);
        if delivered.is_empty() {
            continue;
        }
        let earlier = session.frame(stored_rows(&table.location, stored, |_| true)?).select(kept)?;
        let source = session.frame(extract.plan("source")?).select(delivered)?;
        shared = source.intersect_distinct(earlier)?.count().await?;
        if shared == 0 {
            break;
        }
    }
    if shared == 0 {
        return Ok(());
    }
    let fault = format!(
        "{} gives {shared} row(s) that the table has already, as the run time has not made them other ones",
        label.shown
    );
    let help = "to append only what has been delivered, read that table with new_rows; for a periodic snapshot, select current_date as a column of its own, \
        and now() too if there are several in a day; `pipetree restore` takes back an earlier snapshot of the day";
    Err(Error::source(fault).with_help(help))
}

/// The delivered columns that can be compared with stored ones, and those.
fn comparable_columns(columns: &[Column], stored: &[Column]) -> (Vec<Expr>, Vec<Expr>) {
    let mut pairs = Vec::new();
    for column in columns.iter().filter(|column| !column.data_type.is_nested()) {
        if let Some(had) = types::find(stored, &column.name).filter(|had| had.data_type == column.data_type) {
            pairs.push((ident(&column.name), ident(&had.name)));
        }
    }
    pairs.into_iter().unzip()
}

/// How many different rows the extract shares with that load, if they are most of those of either.
async fn mostly_shared(new: &Load<'_>, table: &Table, extract: &Extract, load: EarlierLoad) -> Result<Option<usize>> {
    let (Some(stored), Some(run)) = (&table.stored, load.execution_id) else { return Ok(None) };
    let (delivered, kept) = comparable_columns(&extract.delivered.columns, &stored.columns);
    if delivered.is_empty() {
        return Ok(None);
    }

    let session = Session::new(&new.environment.resources, extract.kept_rows());
    let newer_files = stored_rows(&table.location, stored, |file| file.may_have_rows_of(load.version))?;
    let earlier = session.frame(newer_files).filter(ident("_execution_id").eq(lit(run)))?.select(kept)?;
    let source = session.frame(extract.plan("source")?).select(delivered)?;
    let shared = source.intersect_distinct(earlier.clone())?.count().await?;
    Ok((shared * 2 > earlier.count().await?.min(extract.kept_rows())).then_some(shared))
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
