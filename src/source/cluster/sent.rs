//! What every task that reads a part of an extract is told of it, and what each does before and after its reader.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Gathered;
use crate::Result;
use crate::engine::cluster::{Bucketing, Task, decode, encode};
use crate::model::SourceFile;
use crate::source::find::file::{FileRef, Readable};
use crate::source::intake::bad_rows::StagedRows;
use crate::source::intake::odd_values::OddValues;
use crate::source::{Expect, Reader};
use crate::text::fold;
use crate::types::Column;

#[derive(Clone, Serialize, Deserialize)]
pub struct SentExtract {
    expect: Arc<Expect>,
    /// They are decoded apart from the rest, as that fails on a machine without the settings for their store.
    files: Vec<u8>,
    buckets: usize,
}

/// What a task's reader gives: its rows, each file that it has read whole, and what else its format reports.
pub type Read<T> = (StagedRows, BTreeMap<usize, SourceFile>, T);

/// The places of the key's columns, if there is a key and the extract has all of it.
pub fn key_of(expect: &Expect, columns: &[Column]) -> Option<Vec<usize>> {
    let place = |name: &String| columns.iter().position(|column| fold(&column.name) == *name);
    expect.keys.iter().map(place).collect::<Option<Vec<_>>>().filter(|key| !key.is_empty())
}

/// Whether this machine has the files with these numbers, as the client has listed them.
async fn are_here(listed: &[FileRef], numbers: &[usize]) -> bool {
    for &number in numbers {
        if !listed[number].is_as_listed().await {
            return false;
        }
    }
    true
}

impl SentExtract {
    pub fn new(reader: &Reader, files: &[Readable], buckets: usize) -> Result<Self> {
        let files: Vec<_> = files.iter().filter_map(Readable::as_listed).collect();
        Ok(Self { expect: reader.expect.clone(), files: encode(&files)?, buckets })
    }

    pub fn reader(&self, task: &Task) -> Reader {
        Reader::sharing(self.expect.clone(), &task.resources)
    }

    /// Does work that blocks its thread with the files. `None` if those with these `numbers` are not the client's throughout.
    pub async fn with_files<T: Send + 'static>(
        &self,
        numbers: &[usize],
        task: &Task,
        work: impl FnOnce(&Reader, &[Readable]) -> Result<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let Ok(listed) = decode::<Vec<FileRef>>(&self.files) else { return Ok(None) };
        if !are_here(&listed, numbers).await {
            return Ok(None);
        }
        let files = listed.iter().map(|file| file.readable(&task.resources)).collect::<Result<Vec<_>>>()?;
        let reader = self.reader(task);
        let outcome = tokio::task::spawn_blocking(move || work(&reader, &files)).await?;
        if are_here(&listed, numbers).await { outcome.map(Some) } else { Ok(None) }
    }

    /// Runs a reader over some of the files, and puts its rows into their buckets.
    pub async fn read<T: Send + 'static>(
        &self,
        numbers: Vec<usize>,
        task: &Task,
        read: impl FnOnce(&Reader, &[Readable]) -> Result<Read<T>> + Send + 'static,
    ) -> Result<Option<(Gathered, T)>> {
        let work = move |reader: &Reader, files: &[Readable]| {
            let (staged, read, own) = read(reader, files)?;
            let with_content = |(number, file): (usize, _)| (number, file, files[number].unpacked.get().cloned());
            Ok((staged, read.into_iter().map(with_content).collect(), own))
        };
        let Some((staged, read, own)) = self.with_files(&numbers, task, work).await? else { return Ok(None) };
        Ok(Some((Gathered { read, ..self.write(staged, task).await? }, own)))
    }

    pub async fn write(&self, staged: StagedRows, task: &Task) -> Result<Gathered> {
        let StagedRows { columns, rows, unreadable, tally } = staged;
        let mut gathered = Gathered { tally, seen: self.expect.seen(), ..Gathered::default() };
        if let Some(rows) = rows {
            gathered.odd_values = OddValues::of_new_columns(&columns, &rows, &self.expect)?;
            let by_hash = |columns| Bucketing::ByHash { columns, buckets: self.buckets };
            let bucketing = key_of(&self.expect, &columns).map_or(Bucketing::None, by_hash);
            gathered.rows = task.row_writer(rows.schema(), bucketing)?.write_all(&rows).await?;
        }
        if let Some(rows) = unreadable.filter(|rows| rows.rows() > 0) {
            let written = task.row_writer(rows.schema(), Bucketing::None)?.write_all(&rows).await?;
            gathered.unreadable = Some((rows.schema().clone(), written));
        }
        Ok(gathered)
    }
}
