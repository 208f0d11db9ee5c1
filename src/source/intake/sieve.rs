//! Passes over the records that have come before, as an extract is read, and keeps the fingerprints of the others.
//!
//! A fingerprint covers either a record's bytes or its typed values. How those are read goes into the key of the hash, so a
//! record that would now be read in another way is simply not known.

use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::{ArrayRef, BooleanArray, FixedSizeBinaryArray, RecordBatch, new_null_array};
use arrow::compute::filter;
use arrow::datatypes::{DataType, Field, Schema};
use arrow::row::{RowConverter, SortField};
use parking_lot::Mutex;
use siphasher::sip128::SipHasher13;

use super::odd_values::OddValues;
use super::outlet::Outlet;
use crate::engine::{Known, Resources, Sightings, Stage, Staged};
use crate::model::{DeliveredColumns, thresholds};
use crate::source::pieces::exclusively;
use crate::source::{Expect, Extract};
use crate::{Result, types};

const FINGERPRINT: DataType = DataType::FixedSizeBinary(16);

/// After this many batches without any known record, only one in [`SAMPLED`] is hashed until one has some.
///
/// So an extract that has its export time in each line costs no more than it would without fingerprints.
const PATIENCE: usize = 8;
const SAMPLED: usize = 16;

/// What a reader knows of the records that have come before.
#[derive(Clone)]
pub struct Sieve {
    pub known: Arc<Known>,
    /// The places of those that are to be read all the same.
    pub wanted: Arc<HashSet<u32>>,
    /// It is set if the rows are to be handed on in slices, and only the last is to be kept.
    pub outlet: Option<Outlet>,
}

/// One read of an extract through a [`Sieve`].
pub struct Sifting {
    sieve: Sieve,
    seen: Arc<Sightings>,
    passed_over: AtomicUsize,
    batches: AtomicUsize,
    fingerprints: Stage,
    slices: Mutex<Slices>,
    expect: Arc<Expect>,
    /// Those of the rows that have been handed on.
    odd_values: Mutex<OddValues>,
}

/// How far the rows have been handed on.
#[derive(Default)]
struct Slices {
    streamed: usize,
    /// The rows that have been staged since.
    staged: usize,
}

/// What a sieve has found in an extract.
#[derive(Debug, Clone)]
pub struct Sifted {
    pub passed_over: usize,
    /// How many rows have gone to the outlet, and what was odd among them.
    pub streamed: usize,
    pub(super) odd_values: OddValues,
    pub seen: Arc<Sightings>,
    /// The fingerprint of each row that was read, in the same batches. It is NULL for one that cannot be remembered.
    pub fingerprints: Arc<Staged>,
}

/// What has become of the records of one batch.
pub struct Sorted {
    /// The rows that are passed over, in ascending order.
    pub known: Vec<usize>,
    /// The fingerprints of the others.
    pub others: ArrayRef,
}

impl Sifting {
    pub fn new(sieve: &Sieve, expect: &Arc<Expect>, resources: &Arc<Resources>) -> Self {
        let mut sieve = sieve.clone();
        sieve.outlet.take_if(|outlet| outlet.has_sent());
        Self {
            seen: Arc::new(Sightings::new(&sieve.known)),
            sieve,
            passed_over: AtomicUsize::new(0),
            batches: AtomicUsize::new(0),
            slices: Mutex::default(),
            expect: expect.clone(),
            odd_values: Mutex::default(),
            fingerprints: Stage::new(resources),
        }
    }

    /// The hash for records that are read in the way that this text describes.
    pub fn hasher(&self, reading: &str) -> SipHasher13 {
        let key = blake3::keyed_hash(&self.sieve.known.secret, reading.as_bytes());
        SipHasher13::new_with_key(&key.as_bytes().as_chunks().0[0])
    }

    /// Whether the next batch is worth hashing.
    pub fn wants_batch(&self) -> bool {
        let number = self.batches.fetch_add(1, Relaxed);
        self.sieve.known.is_empty() || self.has_passed_any() || number < PATIENCE || number.is_multiple_of(SAMPLED)
    }

    pub fn has_passed_any(&self) -> bool {
        self.passed_over.load(Relaxed) > 0
    }

    /// For a batch that is not hashed.
    pub fn unsorted(rows: usize) -> Sorted {
        Sorted { known: Vec::new(), others: new_null_array(&FINGERPRINT, rows) }
    }

    pub fn sort<'a>(&self, hasher: &SipHasher13, records: impl Iterator<Item = &'a [u8]>) -> Result<Sorted> {
        // All are hashed first, so that the lookups do not wait for each other's memory.
        let hashes: Vec<_> = records.map(|record| hasher.hash(record).as_u128().to_le_bytes()).collect();
        let Sieve { known, wanted, .. } = &self.sieve;
        let mut passed = Vec::with_capacity(hashes.len());
        let mut places = Vec::with_capacity(hashes.len());
        let mut others = Vec::new();
        for (row, place) in known.places_of_records(&hashes).into_iter().enumerate() {
            match place {
                Some(place) if wanted.is_empty() || !wanted.contains(&place) => {
                    passed.push(row);
                    places.push(place);
                }
                _ => others.extend_from_slice(&hashes[row]),
            }
        }
        self.seen.add_all(&places);
        self.passed_over.fetch_add(passed.len(), Relaxed);
        Ok(Sorted { known: passed, others: Arc::new(FixedSizeBinaryArray::try_new(16, others.into(), None)?) })
    }

    /// Sorts typed rows, and gives those that are not known with their fingerprints. `names` are those of the columns.
    pub fn sift_values<'a>(
        &self,
        names: impl Iterator<Item = &'a String>,
        columns: Vec<ArrayRef>,
        rows: usize,
    ) -> Result<(Vec<ArrayRef>, ArrayRef)> {
        let fields: Vec<_> = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
        let mut sorted = Self::unsorted(rows);
        if !columns.is_empty() && RowConverter::supports_fields(&fields) && self.wants_batch() {
            let described: Vec<_> = names.zip(&columns).map(|(name, column)| (name, column.data_type())).collect();
            let encoded = RowConverter::new(fields)?.convert_columns(&columns)?;
            sorted = self.sort(&self.hasher(&format!("{described:?}")), encoded.iter().map(|row| row.data()))?;
        }
        if sorted.known.is_empty() {
            return Ok((columns, sorted.others));
        }
        let mut is_new = vec![true; rows];
        for &row in &sorted.known {
            is_new[row] = false;
        }
        let is_new = BooleanArray::from(is_new);
        let others = columns.iter().map(|column| filter(column, &is_new)).collect::<Result<_, _>>()?;
        Ok((others, sorted.others))
    }

    /// Stages a batch and its fingerprints. With an outlet, the rows before it go there once they fill a data file.
    ///
    /// `delivered` gives the extract's columns, as far as they are known.
    pub fn stage(
        &self,
        stage: &Stage,
        order: (usize, usize),
        batch: &RecordBatch,
        fingerprints: ArrayRef,
        delivered: impl FnOnce() -> DeliveredColumns,
    ) -> Result<()> {
        let push = || {
            stage.push(order, batch)?;
            self.fingerprints.push(order, &RecordBatch::try_from_iter([("", fingerprints)])?)
        };
        let Some(outlet) = &self.sieve.outlet else { return push() };
        let mut slices = self.slices.lock();
        let full = exclusively(|| {
            let mut full = None;
            if slices.staged > 0 && slices.staged + batch.num_rows() > thresholds().file_rows {
                let delivered = delivered();
                let rows = stage.finish(&types::schema_of(&delivered.columns));
                slices.streamed += std::mem::take(&mut slices.staged);
                full = Some(Extract {
                    sifted: Some(self.sifted(0, OddValues::default())),
                    ..Extract::of_rows(delivered, rows)
                });
            }
            slices.staged += batch.num_rows();
            push().map(|()| full)
        })?;
        drop(slices);
        let Some(slice) = full else { return Ok(()) };
        let mut odd_values = self.odd_values.lock().without_counts();
        odd_values.add(&slice.delivered.columns, &slice.rows, &self.expect)?;
        self.odd_values.lock().merge(odd_values);
        outlet.send(slice)
    }

    pub fn finish(&self) -> Sifted {
        self.sifted(self.slices.lock().streamed, self.odd_values.lock().clone())
    }

    /// It takes the fingerprints that are staged.
    fn sifted(&self, streamed: usize, odd_values: OddValues) -> Sifted {
        Sifted {
            passed_over: self.passed_over.load(Relaxed),
            streamed,
            odd_values,
            seen: self.seen.clone(),
            fingerprints: self.fingerprints.finish(&Schema::new(vec![Field::new("fingerprint", FINGERPRINT, true)])),
        }
    }
}
