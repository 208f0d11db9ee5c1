//! Hashes business keys, which ties each fingerprint to its stored row and to the other records of its key.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanBufferBuilder, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::Int64Type;
use datafusion::common::hash_utils::{RandomState, create_hashes};
use datafusion::logical_expr::{LogicalPlanBuilder, ident};
use parking_lot::Mutex;

use super::{Known, Sightings};
use crate::engine::scan::row_ids::{RowIds, file_and_row};
use crate::engine::{Resources, Session, Staged, Target};
use crate::store::{DataFile, Secret};
use crate::types::{self, Column};
use crate::{Error, Result};

/// The hashes of some keys, grouped by their first byte. A group is small enough to be sorted within a processor's cache.
pub struct KeyGroups(Vec<Vec<u64>>);

impl KeyGroups {
    pub fn of(hashes: Vec<u64>) -> Self {
        let mut groups: Vec<Vec<u64>> = (0..256).map(|_| Vec::with_capacity(hashes.len() / 200)).collect();
        for hash in hashes {
            groups[(hash >> 56) as usize].push(hash);
        }
        Self(groups)
    }
}

/// Whether a hash comes twice among all of these. So many threads look for one.
pub async fn has_repeats(all: Vec<KeyGroups>, threads: usize) -> Result<bool> {
    let all = Arc::new(all);
    let mut searches = Vec::new();
    for first in 0..threads {
        let all = all.clone();
        let has_repeat = move |group: usize| {
            let mut hashes: Vec<_> = all.iter().flat_map(|own| &own.0[group]).copied().collect();
            hashes.sort_unstable();
            hashes.array_windows().any(|[one, next]| one == next)
        };
        searches.push(tokio::task::spawn_blocking(move || (first..256).step_by(threads).any(has_repeat)));
    }
    Ok(futures::future::try_join_all(searches).await?.contains(&true))
}

/// Two keys may share a hash. That is found when the stored rows are counted, and costs a run its fingerprints.
#[derive(Clone)]
pub struct KeyHasher {
    /// In the types that the table has.
    key: Vec<Column>,
    state: RandomState,
}

impl KeyHasher {
    pub fn new(key: Vec<Column>, secret: &Secret) -> Self {
        let seed = u64::from_le_bytes(secret.as_chunks().0[0]);
        Self { key, state: RandomState::with_seed(seed) }
    }

    /// The parts of the key are the first of the `columns`.
    pub fn hashes(&self, columns: &[ArrayRef]) -> Result<Vec<u64>> {
        let mut parts = Vec::new();
        for (values, part) in columns.iter().zip(&self.key) {
            parts.push(cast(values, &part.data_type)?);
        }
        let mut hashes = vec![0; columns.first().map_or(0, |first| first.len())];
        create_hashes(&parts, &self.state, &mut hashes)?;
        Ok(hashes)
    }

    /// Those of an extract's rows, batch by batch.
    pub fn of_staged<'a>(&'a self, rows: &'a Staged) -> Result<impl Iterator<Item = Result<Vec<u64>>> + 'a> {
        let delivered = types::columns_of(rows.schema());
        let mut places = Vec::new();
        for part in &self.key {
            let place = delivered.iter().position(|column| column.name == part.name);
            places.push(place.ok_or_else(|| Error::internal("an extract lacks a part of its key"))?);
        }
        Ok((0..rows.batches()).map(move |batch| self.hashes(&rows.read_held(batch, &places)?)))
    }

    /// The same in one list.
    pub fn of_all(&self, rows: &Staged) -> Result<Vec<u64>> {
        Ok(self.of_staged(rows)?.collect::<Result<Vec<_>>>()?.concat())
    }

    /// The stored rows without the current ones of the records that were seen, and how many of those it has left out.
    pub async fn rows_to_compare(
        &self,
        target: &Target,
        known: &Arc<Known>,
        seen: &Arc<Sightings>,
        resources: &Arc<Resources>,
    ) -> Result<(RowIds, usize)> {
        let files = target.files();
        // Only the versions that have ended are in the partition `false`.
        let mut current: Vec<_> = (0..files.len()).collect();
        current.retain(|&number| files[number].partition != Some(false));
        let row_id = target.shape.row_id.as_ref().ok_or_else(|| Error::internal("a merge has no row ids"))?;
        let names = self.key.iter().map(|part| &part.name).chain([row_id]);
        let keys = LogicalPlanBuilder::from(target.input_in(&current)?).project(names.map(ident))?.build()?;

        let none_yet = |file: &DataFile| {
            let mut bits = BooleanBufferBuilder::new(file.rows);
            bits.append_n(file.rows, false);
            bits
        };
        let passed = Arc::new(Mutex::new(files.iter().map(none_yet).collect::<Vec<_>>()));
        let session = Session::new(resources, files.iter().map(DataFile::live_rows).sum());
        let (hasher, known, seen, marked) = (self.clone(), known.clone(), seen.clone(), passed.clone());
        let mark = move |batch: RecordBatch| {
            let ids = batch.column(hasher.key.len()).as_primitive::<Int64Type>().values();
            let mut found = Vec::with_capacity(ids.len());
            for (place, id) in known.places_of_keys(&hasher.hashes(batch.columns())?).into_iter().zip(ids) {
                if place.is_some_and(|place| seen.has(place)) {
                    found.push(file_and_row(*id));
                }
            }
            let mut marked = marked.lock();
            for (file, row) in found {
                if row < marked[file].len() {
                    marked[file].set_bit(row, true);
                }
            }
            Ok(())
        };
        session.for_each_batch(&keys, mark).await?;

        let passed = RowIds::of_files(passed.lock().iter_mut().map(BooleanBufferBuilder::finish));
        Ok((passed.others_in(&Vec::from_iter(0..files.len()), files), passed.count()))
    }
}
