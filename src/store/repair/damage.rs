//! Finds damage to a table's log and data files, and puts it into words that name the file and a way on.
//!
//! Opening a table checks what that takes anyway: the head, the last checkpoint and the commits after it. The checks
//! here go further. `verify` runs all of them, and whatever removes or rewrites a file first checks what it relies on.

use std::collections::{HashMap, HashSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};
use object_store::{GetResult, GetResultPayload};
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use crate::store::files::names::{Attempt, finished_data_file};
use crate::store::log::commits::CUT_OFF;
use crate::store::log::segment::{LOG_FOLDER, Listing, checkpoint_file, commit_file};
use crate::store::table::{Files, load};
use crate::store::{Action, Commit, DataFile, Location, Stored, Table, live_rows_of};
use crate::text::cause_of;
use crate::{Error, ErrorKind, Result};

/// One without a hash is held in memory while it is checked.
const FILES_AT_ONCE: usize = 2;

pub const HASH_DIFFERS: &str = "has changed since it was written: its hash is not the one in the log";

/// A commit is missing or damaged.
pub fn in_log(table: &Location, name: &str, fault: &str) -> Error {
    Error::damage(format!("{table}/{name} {fault}")).with_help(format!(
        "put it back from a backup; or, to go on without it, run `{}`, which --dry-run explains first",
        table.recover_command()
    ))
}

/// The log ends before a version that the table is known to have reached.
pub fn log_ends_early(table: &Location, latest: u64, reached: u64) -> Error {
    let name = commit_file(latest + 1);
    Error::damage(format!("{table}/{name} is missing: the log ends at version {latest}, and the table had reached {reached}"))
        .with_help(format!(
            "put the missing commits back from a backup; if they are lost, or the folder is an older copy on purpose, go on from version {latest} with `{}`",
            table.recover_command()
        ))
}

pub fn log_is_gone(table: &Location) -> Error {
    let first = commit_file(0);
    Error::damage(format!("{table}/{LOG_FOLDER} is missing or lacks every commit from {first} on, and the table's data files are still there"))
        .with_help(format!(
            "put {LOG_FOLDER} back from a backup; to give up the table's history and load it anew, move the folder {table} away and run with --init"
        ))
}

pub fn in_checkpoint(table: &Location, version: u64, fault: &str) -> Error {
    Error::damage(format!("{table}/{} {fault}", checkpoint_file(version))).with_help(format!(
        "`{}` sets it aside, which loses nothing while the commits are whole",
        table.recover_command()
    ))
}

pub fn in_data_file(table: &Location, path: &str, fault: &str) -> Error {
    Error::damage(format!("the data file {table}/{path} {fault}"))
        .with_help(format!("put it back from a backup; without one, {}", table.way_past_lost_file()))
}

/// The first commit that was written after another commit than the one before it.
///
/// `recover` uses the numbers of the versions that it gives up again. So a backup that is copied over such a log, and
/// not put in its place, mixes two histories.
pub fn first_stray_commit(commits: &[Commit]) -> Option<u64> {
    for [before, commit] in commits.array_windows() {
        let followed = commit.provenance.as_ref().and_then(|provenance| provenance.follows.as_deref());
        if let (Some(followed), Some(token)) = (followed, before.token())
            && commit.version == before.version + 1
            && followed != token
        {
            return Some(commit.version);
        }
    }
    None
}

pub fn check_order(table: &Location, commits: &[Commit]) -> Result<()> {
    let Some(version) = first_stray_commit(commits) else { return Ok(()) };
    let fault = "does not follow the commit before it: the log is mixed from two copies of the table";
    Err(Error::damage(format!("{table}/{} {fault}", commit_file(version))).with_help(format!(
        "remove the table's folder before you put a backup in its place; or go on from version {} with `{}`",
        version - 1,
        table.recover_command()
    )))
}

/// Checks each file's size and hash, and decodes in full one that has no hash. It does the same for vectors.
///
/// `version` is the one that the files were found in.
pub async fn check_data_files(table: &Location, version: u64, files: Vec<DataFile>) -> Result<()> {
    live_rows_of(table, version, files.clone()).await?;
    let check = |file: DataFile| async move {
        let Some(found) = table.open(&file.path).await? else {
            return Err(missing_file(table, version, &file.path).await);
        };
        if let Some(fault) = fault_of(&file, found).await? {
            return Err(in_data_file(table, &file.path, &fault));
        }
        file.mark_checked();
        Ok(())
    };
    futures::stream::iter(files).map(check).buffered(FILES_AT_ONCE).try_collect().await
}

/// On a local disk, checks the hash of each file before its rows are first used. Vectors are checked whenever they are read.
pub async fn check_hashes_once(table: &Location, version: u64, files: impl Iterator<Item = &DataFile>) -> Result<()> {
    if !table.is_local() {
        return Ok(());
    }
    let unchecked = files.filter(|file| file.awaits_check()).map(DataFile::without_vector).collect();
    check_data_files(table, version, unchecked).await
}

/// A file may be gone because `vacuum` has compacted and removed it since `version` was opened. That is a lost race.
pub async fn missing_file(table: &Location, version: u64, path: &str) -> Error {
    match table.exists(&commit_file(version + 1)).await {
        Ok(true) => Error::new(ErrorKind::Conflict, format!("{table}/{path} was removed while it was being read"))
            .with_help("run it again; `vacuum` with a longer --retain leaves running work its files"),
        Ok(false) => in_data_file(table, path, "is missing"),
        Err(error) => error,
    }
}

async fn fault_of(file: &DataFile, found: GetResult) -> Result<Option<String>> {
    if found.meta.size != file.size {
        return Ok(Some(format!("has {} bytes, and was written with {}", found.meta.size, file.size)));
    }
    if file.has_hash() {
        return Ok((!file.was_written_with(&hash_of(found).await?)).then(|| HASH_DIFFERS.to_owned()));
    }
    let file = file.clone();
    let bytes = found.bytes().await?;
    Ok(tokio::task::spawn_blocking(move || fault_in_decoding(&file, bytes)).await?)
}

/// It reads a piece at a time, since fresh memory for a whole file costs more than hashing it.
async fn hash_of(found: GetResult) -> Result<blake3::Hash> {
    let mut hasher = blake3::Hasher::new();
    match found.payload {
        GetResultPayload::File(file, path) => {
            let hashing = tokio::task::spawn_blocking(move || hasher.update_reader(file).map(|done| done.finalize()));
            hashing.await?.map_err(|cause| Error::io(format!("read {}", path.display()), &cause))
        }
        GetResultPayload::Stream(mut pieces) => {
            while let Some(piece) = pieces.try_next().await? {
                hasher.update(&piece);
            }
            Ok(hasher.finalize())
        }
    }
}

fn fault_in_decoding(file: &DataFile, bytes: Bytes) -> Option<String> {
    // The decoder panics on some damaged files.
    match catch_unwind(AssertUnwindSafe(|| count_decoded_rows(bytes))) {
        Ok(Ok(rows)) if rows == file.rows || file.stats.is_none() => None,
        Ok(Ok(rows)) => Some(format!("has {rows} rows, and was written with {}", file.rows)),
        Ok(Err(cause)) => Some(format!("cannot be decoded: {}", cause_of(&cause))),
        Err(_) => Some("cannot be decoded".to_owned()),
    }
}

fn count_decoded_rows(bytes: Bytes) -> parquet::errors::Result<usize> {
    let mut rows = 0;
    for batch in ParquetRecordBatchReaderBuilder::try_new(bytes)?.build()? {
        rows += batch?.num_rows();
    }
    Ok(rows)
}

/// The first commit without a checksum that has lost lines at its end, as the names of the table's files show.
///
/// All files of one commit share a token, and a commit lists the files that it adds last.
pub fn cut_commit(commits: &[Commit], names: &[String]) -> Option<u64> {
    let mut written = HashMap::<u64, Vec<(&str, Attempt<'_>)>>::new();
    for name in names {
        if let Some(origin) = finished_data_file(name) {
            written.entry(origin.version).or_default().push((name, origin));
        }
    }
    for commit in commits.iter().filter(|commit| commit.is_ours_without_checksum()) {
        let Some(files) = written.get(&commit.version) else { continue };
        let is_cut = match commit.added.first().and_then(|path| finished_data_file(path)) {
            Some(own) if own.version == commit.version => {
                files.iter().any(|(name, origin)| *origin == own && !commit.added.iter().any(|added| added == name))
            }
            Some(_) => false,
            // A run that only deletes writes no row of its own, and still has to keep the other rows of its files.
            None => !commit.removed.is_empty() && commit.run().is_some_and(|run| run.counts.deleted > 0),
        };
        if is_cut {
            return Some(commit.version);
        }
    }
    None
}

/// The first restore without a checksum that does not give the files of the version that it names.
pub async fn cut_restore(table: &Location, commits: &[Commit]) -> Result<Option<u64>> {
    for commit in commits.iter().filter(|commit| commit.is_ours_without_checksum()) {
        let (Some(Action::Restore), Some(restored)) = (commit.action(), commit.restored_version()) else { continue };
        let listing = Listing::of(table, None).await?;
        let at = |version| load(table, listing.checkpoint_for(version), version, Files::Listed);
        if paths(&at(commit.version).await?) != paths(&at(restored).await?) {
            return Ok(Some(commit.version));
        }
    }
    Ok(None)
}

fn paths(stored: &Stored) -> HashSet<&str> {
    stored.files.iter().map(|file| file.path.as_str()).collect()
}

/// Holds commits against the names of all files in the table's folder, which were listed before `latest` was found.
pub async fn check_against_files(table: &Location, latest: u64, commits: &[Commit], names: &[String]) -> Result<()> {
    // A run writes files only for the version after one that it has seen, or else their names say so.
    let attempts = names.iter().filter_map(|name| finished_data_file(name));
    let newest_file = attempts.filter(|attempt| !attempt.is_ahead).map(|attempt| attempt.version).max();
    if let Some(version) = newest_file.filter(|&version| version > latest + 1) {
        return Err(log_ends_early(table, latest, version - 1));
    }
    let cut = match cut_commit(commits, names) {
        Some(version) => Some(version),
        None => cut_restore(table, commits).await?,
    };
    cut.map_or(Ok(()), |version| Err(in_log(table, &commit_file(version), CUT_OFF)))
}

/// Whether two readings of one version give the same table.
pub fn agree(one: &Stored, other: &Stored) -> bool {
    let files = |stored: &Stored| -> Vec<_> {
        stored.files.iter().map(|file| DataFile { stats: None, ..file.clone() }).collect()
    };
    (&one.id, &one.columns, &one.state, &one.partition_column)
        == (&other.id, &other.columns, &other.state, &other.partition_column)
        && files(one) == files(other)
}

impl Table {
    /// Reads and checks every commit, holds the checkpoint against them, and looks for each live file.
    ///
    /// `names` are the files in the table's folder, listed before the table was opened. It gives the commits.
    pub async fn check_log(&self, names: &[String]) -> Result<Vec<Commit>> {
        let Some(stored) = &self.stored else { return Ok(Vec::new()) };
        let commits = self.commits().await?;
        let whole_from = stored.state.lasting.log_starts_at.map_or(0, |checkpoint| checkpoint + 1);
        let whole = &commits[commits.partition_point(|commit| commit.version < whole_from)..];
        check_order(&self.location, whole)?;
        check_against_files(&self.location, stored.version, whole, names).await?;
        if let Some(checkpoint) = &stored.checkpoint
            && !agree(stored, &self.replayed(stored.version).await?)
        {
            return Err(in_checkpoint(&self.location, checkpoint.version, "does not agree with the commits"));
        }
        let listed: HashSet<_> = names.iter().collect();
        for path in stored.files.iter().flat_map(DataFile::paths).filter(|path| !listed.contains(path)) {
            if !self.location.exists(path).await? {
                return Err(missing_file(&self.location, stored.version, path).await);
            }
        }
        Ok(commits)
    }

    /// Checks the content of some of the table's files.
    pub async fn check_files(&self, files: &[DataFile]) -> Result<()> {
        check_data_files(&self.location, self.next_version().saturating_sub(1), files.to_vec()).await
    }

    /// Whether a later version has been committed since the table was opened.
    pub async fn has_moved_on(&self) -> Result<bool> {
        self.location.exists(&commit_file(self.first_free_version())).await
    }
}
