//! Compacts a table's small files, and removes the files that it no longer needs.

use std::time::Duration;

use arrow::buffer::BooleanBuffer;

use crate::Result;
use crate::compile::compiler_of;
use crate::config::Rules;
use crate::config::Selection;
use crate::engine::{Resources, Session, small_files_by_partition, stored_rows, write_files};
use crate::model::Split;
use crate::project::Retry;
use crate::store::{Action, Change, DataFile, Location, Provenance, Stored, Sweep, Table, Transaction};
use crate::text::has_name;
use crate::types;

/// The options of [`Pipeline::vacuum`](crate::Pipeline::vacuum).
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct VacuumOptions {
    /// The tables to tidy. The run log and the quarantine are always among them.
    pub selection: Selection,
    /// How long a file is kept after it has left its table. It is 7 days by default.
    pub retain: Duration,
    /// Say what would be done, and change nothing.
    pub dry_run: bool,
}

impl Default for VacuumOptions {
    fn default() -> Self {
        Self { selection: Selection::default(), retain: Duration::from_secs(7 * 86_400), dry_run: false }
    }
}

/// What `vacuum` did to one table, or would do.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Tidied {
    /// How many small files were joined.
    pub compacted: usize,
    /// How many deletion vectors were moved to a folder whose name every reader takes.
    pub moved_vectors: usize,
    /// The files that were removed, by their names in the table's folder.
    pub removed: Vec<String>,
    /// Their size in all.
    pub removed_bytes: u64,
}

/// Removing comes first, because it works on a full disk and makes the room that compacting needs.
pub async fn vacuum(location: &Location, retain: Duration, dry_run: bool) -> Result<Tidied> {
    let mut tidied = Tidied::default();
    remove_unused(location, retain, dry_run, &mut tidied).await?;
    let compacted = Retry::run(|| async {
        let mut table = Table::open(location.clone()).await?;
        let Some(stored) = table.stored.clone() else { return Ok(0) };
        let split = compiler_of(stored.definition()).split(stored.definition())?;
        let small = small_files(&stored, &split);
        if !dry_run && !small.is_empty() {
            compact(&mut table, &small, split).await?;
        }
        Ok(small.len())
    });
    let count = tidied.removed.len();
    let size = bytesize::ByteSize(tidied.removed_bytes);
    tidied.compacted =
        compacted.await.map_err(|error| error.at(format!("removed {count} file(s) of {size}, and cannot compact")))?;
    tidied.moved_vectors = Retry::run(|| move_vectors(location, dry_run)).await?;
    // With a short enough retention, the files that were just replaced can go at once.
    if tidied.compacted + tidied.moved_vectors > 0 && !dry_run {
        remove_unused(location, retain, dry_run, &mut tidied).await?;
    }
    Ok(tidied)
}

/// The log has each file's least and greatest values. Those of a column that the table may no longer store go with the file.
pub async fn forget_withheld_bounds(location: &Location, rules: &Rules) -> Result<()> {
    if rules.exclude_columns.is_empty() && rules.derived.is_empty() {
        return Ok(());
    }
    let mut excluded = rules.exclude_columns.clone();
    excluded.extend(
        rules.rename.iter().filter(|(from, _)| has_name(&rules.exclude_columns, from)).map(|(_, to)| to.clone()),
    );
    let derived: Vec<_> = rules.derived.iter().map(|(name, _)| name.clone()).collect();
    Retry::run(|| async {
        let mut table = Table::open(location.clone()).await?;
        let Some(stored) = table.stored.clone() else { return Ok(()) };
        // A derived column has kept its name, and has had its delivered values only before the table was loaded anew.
        let loaded_anew = table.ledger().await?.loads().first().map_or(0, |load| load.version);
        let is_withheld = |version: u64, column: &str| {
            (has_name(&excluded, column) && types::find(&stored.columns, column).is_none())
                || (has_name(&derived, column) && version < loaded_anew)
        };
        if table.has_bounds_of_gone_files(is_withheld).await? { table.purge_log(false).await } else { Ok(()) }
    })
    .await
}

/// Writes the vectors that have a misnamed folder anew, and tells how many they are.
async fn move_vectors(location: &Location, dry_run: bool) -> Result<usize> {
    let mut table = Table::open(location.clone()).await?;
    let Some(stored) = table.stored.clone() else { return Ok(0) };
    let misnamed: Vec<_> = stored.files.iter().filter(|file| file.has_misnamed_vector()).cloned().collect();
    let count = misnamed.len();
    if dry_run || count == 0 {
        return Ok(count);
    }
    let no_new_marks = misnamed.iter().map(|file| BooleanBuffer::new_unset(file.rows)).enumerate().collect();
    let transaction = Transaction::without_rows(&table, replacing(&stored, &misnamed));
    transaction.attempt(transaction.files().mark(stored.version, &misnamed, &no_new_marks)).await?;
    transaction.commit(&mut table).await?;
    Ok(count)
}

async fn remove_unused(location: &Location, retain: Duration, dry_run: bool, tidied: &mut Tidied) -> Result<()> {
    let sweep = Retry::run(|| async {
        let mut sweep = Sweep::find(location, retain).await?;
        if !dry_run {
            sweep.remove().await?;
        }
        Ok(sweep)
    });
    let sweep = sweep.await?;
    tidied.removed.extend(sweep.names());
    tidied.removed_bytes += sweep.bytes();
    Ok(())
}

/// The small files of each partition that has more of them than compacting would leave.
fn small_files(stored: &Stored, split: &Split) -> Vec<DataFile> {
    let files_left = if matches!(split, Split::ByValue { .. }) { 2 } else { 1 };
    let mut all = Vec::new();
    for small in small_files_by_partition(&stored.files) {
        if small.len() > files_left {
            all.extend(small.into_iter().map(|number| stored.files[number].clone()));
        }
    }
    all
}

async fn compact(table: &mut Table, small: &[DataFile], split: Split) -> Result<()> {
    // Copying a damaged file's rows would give them a new hash, and hide the damage for good.
    table.check_files(small).await?;
    let resources = Resources::standard()?;
    let stored = table.loaded()?.clone();
    let paths: std::collections::HashSet<_> = small.iter().map(|file| &file.path).collect();
    let rows = stored_rows(&table.location, &stored, |file| paths.contains(&file.path))?;
    let streams = Session::new(&resources, 0).streams(&rows).await?;
    let transaction = Transaction::begin(table, replacing(&stored, small), split);
    transaction.attempt(write_files(streams, 1, transaction.files())).await?;
    transaction.commit(table).await.map(drop)
}

/// A change that puts the rows of these files into others.
fn replacing(stored: &Stored, files: &[DataFile]) -> Change {
    Change { remove: files.to_vec(), ..Change::of(stored, Provenance::new(Action::Vacuum)) }
}
