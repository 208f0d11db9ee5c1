//! Copies rows out of a join's build side.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, new_null_array};
use arrow::compute::{concat, filter, interleave};
use arrow::datatypes::{Schema, SchemaRef};

use super::index::Candidates;
use super::row_id::{RowId, RowIdCodec};
use crate::Result;
use crate::engine::stage::table::{Projected, batch_of_held};

/// Runs of neighbouring rows are copied whole if they are this long on average. Otherwise each row is copied alone.
const LONG_RUN: usize = 32;

/// The columns of one batch, as they are held.
type Columns = Arc<[ArrayRef]>;

/// One worker's way to the build rows. It keeps the batches that it has read.
pub struct Fetcher {
    build: Projected,
    codec: RowIdCodec,
    /// The build side's schema, with NULL allowed in each column.
    padded_schema: SchemaRef,
    cache: HashMap<usize, Columns>,
}

/// A row among the batches that have a wanted one: its batch's position, and its own place there.
type Pick = (usize, usize);

impl Fetcher {
    pub fn new(build: &Projected, codec: RowIdCodec) -> Self {
        let fields: Vec<_> =
            build.schema().fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
        Self { build: build.clone(), codec, padded_schema: Arc::new(Schema::new(fields)), cache: HashMap::new() }
    }

    pub fn has_read(&self, batch: usize) -> bool {
        self.cache.contains_key(&batch)
    }

    /// Lets go of the batches whose flag is not set.
    pub fn keep_only(&mut self, is_kept: &[bool]) {
        self.cache.retain(|&batch, _| is_kept[batch]);
    }

    /// The rows with these ids, of which there is at least one.
    pub fn rows(&mut self, row_ids: &[RowId]) -> Result<RecordBatch> {
        let (sources, picks) = self.pick(row_ids)?;
        batch_of_held(self.build.schema(), copy(&sources, &picks)?, picks.len())
    }

    /// A row for each of the `length` rows of a probe batch: its candidate, or NULLs. There is at least one candidate.
    pub fn rows_beside(&mut self, found: &Candidates, length: usize) -> Result<RecordBatch> {
        let (mut sources, candidates) = self.pick(&found.row_ids)?;
        let mut picks = Vec::with_capacity(length);
        let no_row = (sources.len(), 0);
        for (&row, candidate) in found.rows.iter().zip(candidates) {
            picks.resize(row as usize, no_row);
            picks.push(candidate);
        }
        picks.resize(length, no_row);
        if found.rows.len() < length {
            sources.push(sources[0].iter().map(|column| new_null_array(column.data_type(), 1)).collect());
        }
        batch_of_held(&self.padded_schema, copy(&sources, &picks)?, length)
    }

    /// The wanted rows of a batch that is not needed again.
    pub fn last_rows_of(&mut self, batch: usize, wanted: &BooleanArray) -> Result<RecordBatch> {
        let mut columns = Vec::new();
        for column in self.read(batch)?.iter() {
            columns.push(filter(column, wanted)?);
        }
        self.cache.remove(&batch);
        batch_of_held(self.build.schema(), columns, wanted.true_count())
    }

    fn read(&mut self, batch: usize) -> Result<Columns> {
        if let Some(columns) = self.cache.get(&batch) {
            return Ok(columns.clone());
        }
        let columns: Columns = self.build.read_held(batch)?.into();
        self.cache.insert(batch, columns.clone());
        Ok(columns)
    }

    /// The batches that have a wanted row, and where each of those rows is among them.
    fn pick(&mut self, row_ids: &[RowId]) -> Result<(Vec<Columns>, Vec<Pick>)> {
        const NOT_READ: usize = usize::MAX;
        let mut sources = Vec::new();
        let mut position_of = vec![NOT_READ; self.build.batches()];
        let mut picks = Vec::with_capacity(row_ids.len());
        for &row_id in row_ids {
            let address = self.codec.address(row_id);
            if position_of[address.batch] == NOT_READ {
                position_of[address.batch] = sources.len();
                sources.push(self.read(address.batch)?);
            }
            picks.push((position_of[address.batch], address.row));
        }
        Ok((sources, picks))
    }
}

fn copy(sources: &[Columns], picks: &[Pick]) -> Result<Vec<ArrayRef>> {
    let most_runs = picks.len() / LONG_RUN;
    let runs: Vec<_> = picks.chunk_by(|one, next| *next == (one.0, one.1 + 1)).take(most_runs + 1).collect();
    let mut columns = Vec::new();
    for (at, first) in sources[0].iter().enumerate() {
        // Arrow would size a copy of nested slices by all the items of their batches.
        if runs.len() <= most_runs && !first.data_type().is_nested() {
            let slices: Vec<_> = runs.iter().map(|run| sources[run[0].0][at].slice(run[0].1, run.len())).collect();
            columns.push(concat(&slices.iter().map(AsRef::as_ref).collect::<Vec<_>>())?);
        } else {
            let arrays: Vec<&dyn Array> = sources.iter().map(|source| source[at].as_ref()).collect();
            columns.push(interleave(&arrays, picks)?);
        }
    }
    Ok(columns)
}
