//! What the tasks of any format report, and how the client puts that together.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use futures::TryStreamExt;
use serde::{Deserialize, Serialize};

use super::Executors;
use super::sent::key_of;
use crate::Result;
use crate::engine::cluster::{SharedRows, WrittenRows};
use crate::model::SourceFile;
use crate::source::find::file::Readable;
use crate::source::intake::bad_rows::{BadRows, Tally};
use crate::source::intake::expect::Seen;
use crate::source::intake::odd_values::OddValues;
use crate::source::{Expect, Reader};
use crate::types::{self, Column};

#[derive(Default, Serialize, Deserialize)]
pub struct Gathered {
    pub(super) rows: WrittenRows,
    pub(super) odd_values: OddValues,
    pub(super) unreadable: Option<(SchemaRef, WrittenRows)>,
    pub(super) tally: Tally,
    pub(super) seen: Seen,
    /// The number of each file that it has read whole, that file, and what it has held if it was packed.
    pub(super) read: Vec<(usize, SourceFile, Option<SourceFile>)>,
}

/// The rows of the tasks of one pass.
#[derive(Default)]
pub struct Parts {
    rows: Vec<WrittenRows>,
    odd_values: OddValues,
}

/// The rows of an extract that executors have read.
#[derive(Debug, Clone)]
pub struct RowsElsewhere {
    pub rows: Arc<SharedRows>,
    pub(in crate::source) odd_values: OddValues,
}

/// Takes in the reports of one pass, in the order of the extract.
pub struct Gathering<'a> {
    executors: &'a Executors,
    reader: &'a Reader,
    files: &'a [Readable],
    parts: Parts,
}

impl<'a> Gathering<'a> {
    pub fn new(executors: &'a Executors, reader: &'a Reader, files: &'a [Readable]) -> Self {
        Self { executors, reader, files, parts: Parts::default() }
    }

    /// `bad_rows` gets the faults, and the rows that are set aside. `read` gets the files.
    pub fn add(
        &mut self,
        mut gathered: Gathered,
        bad_rows: &BadRows,
        read: &mut BTreeMap<usize, SourceFile>,
    ) -> Result<()> {
        bad_rows.add_tally(std::mem::take(&mut gathered.tally));
        if let Some((schema, written)) = gathered.unreadable.take() {
            let rows = Arc::new(SharedRows::of(&self.executors.workplace, &schema, vec![written], None));
            let mut batches = rows.read(0..rows.buckets(), (0..schema.fields().len()).collect());
            let mut number = 0;
            while let Some(batch) = self.executors.wait_for(batches.try_next())? {
                bad_rows.add_set_aside((self.parts.rows.len(), number), &batch)?;
                number += 1;
            }
        }
        self.parts.rows.push(std::mem::take(&mut gathered.rows));
        self.parts.odd_values.merge(std::mem::take(&mut gathered.odd_values));
        self.add_without_rows(gathered, read);
        Ok(())
    }

    /// For a task that has only looked at its rows.
    pub fn add_without_rows(&self, gathered: Gathered, read: &mut BTreeMap<usize, SourceFile>) {
        self.reader.expect.add_seen(gathered.seen);
        for (number, file, content) in gathered.read {
            if let Some(content) = content {
                self.files[number].unpacked.get_or_init(|| content);
            }
            read.insert(number, file);
        }
    }

    /// The rows take the place of those of any earlier pass.
    pub fn finish(self) {
        (self.reader.progress)(self.files.iter().map(|file| file.size).sum());
        *self.executors.rows.lock() = Some(self.parts);
    }
}

impl Executors {
    /// The rows of their last pass, which have these columns. `None` if they have made none.
    pub(in crate::source) fn take_rows(&self, columns: &[Column], expect: &Expect) -> Option<RowsElsewhere> {
        let Parts { rows, odd_values } = self.rows.lock().take()?;
        let rows = SharedRows::of(&self.workplace, &types::schema_of(columns), rows, key_of(expect, columns));
        Some(RowsElsewhere { rows: Arc::new(rows), odd_values })
    }
}
