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
use siphasher::sip128::SipHasher13;

use crate::Result;
use crate::engine::{Known, Resources, Sightings, Stage, Staged};

const FINGERPRINT: DataType = DataType::FixedSizeBinary(16);

/// After this many batches without a known record, only one in [`SAMPLED`] is hashed until one has some again.
///
/// So an extract that has its export time in each line costs no more than it would without fingerprints.
const PATIENCE: usize = 8;
const SAMPLED: usize = 16;

/// What a reader knows of the records that have come before.
#[derive(Clone)]
pub struct Sieve {
    pub known: Arc<Known>,
    /// The places of those that are to be read all the same.
    pub wanted: Arc<HashSet<usize>>,
}

/// One read of an extract through a [`Sieve`].
pub struct Sifting {
    sieve: Sieve,
    seen: Arc<Sightings>,
    passed_over: AtomicUsize,
    /// How many batches have come since the last one that had a known record.
    barren: AtomicUsize,
    fingerprints: Stage,
}

/// What a sieve has found in an extract.
#[derive(Debug, Clone)]
pub struct Sifted {
    pub passed_over: usize,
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
    pub fn new(sieve: &Sieve, resources: &Arc<Resources>) -> Self {
        Self {
            seen: Arc::new(Sightings::new(&sieve.known)),
            sieve: sieve.clone(),
            passed_over: AtomicUsize::new(0),
            barren: AtomicUsize::new(0),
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
        let barren = self.barren.fetch_add(1, Relaxed);
        self.sieve.known.is_empty() || barren < PATIENCE || barren.is_multiple_of(SAMPLED)
    }

    /// For a batch that is not hashed.
    pub fn unsorted(rows: usize) -> Sorted {
        Sorted { known: Vec::new(), others: new_null_array(&FINGERPRINT, rows) }
    }

    pub fn sort<'a>(&self, hasher: &SipHasher13, records: impl Iterator<Item = &'a [u8]>) -> Result<Sorted> {
        // All are hashed first, so that the lookups do not wait for each other's memory.
        let hashes: Vec<_> = records.map(|record| hasher.hash(record).as_bytes()).collect();
        let Sieve { known, wanted } = &self.sieve;
        let mut passed = Vec::new();
        let mut others = Vec::new();
        let mut next = 0;
        for (row, hash) in hashes.iter().enumerate() {
            match known.place_of_record(hash, &mut next) {
                Some(place) if wanted.is_empty() || !wanted.contains(&place) => {
                    self.seen.add(place);
                    passed.push(row);
                }
                _ => others.extend_from_slice(hash),
            }
        }
        if !passed.is_empty() {
            self.passed_over.fetch_add(passed.len(), Relaxed);
            self.barren.store(0, Relaxed);
        }
        Ok(Sorted { known: passed, others: Arc::new(FixedSizeBinaryArray::try_new(16, others.into(), None)?) })
    }

    /// Sorts typed rows, keeps the fingerprints of those that are not known, and gives those rows.
    ///
    /// `names` are those of the columns.
    pub fn sift_values<'a>(
        &self,
        order: (usize, usize),
        names: impl Iterator<Item = &'a String>,
        columns: Vec<ArrayRef>,
        rows: usize,
    ) -> Result<(Vec<ArrayRef>, usize)> {
        let fields: Vec<_> = columns.iter().map(|column| SortField::new(column.data_type().clone())).collect();
        let mut sorted = Self::unsorted(rows);
        if !columns.is_empty() && RowConverter::supports_fields(&fields) && self.wants_batch() {
            let described: Vec<_> = names.zip(&columns).map(|(name, column)| (name, column.data_type())).collect();
            let encoded = RowConverter::new(fields)?.convert_columns(&columns)?;
            sorted = self.sort(&self.hasher(&format!("{described:?}")), encoded.iter().map(|row| row.data()))?;
        }
        self.keep(order, sorted.others)?;
        if sorted.known.is_empty() {
            return Ok((columns, rows));
        }
        let mut is_new = vec![true; rows];
        for &row in &sorted.known {
            is_new[row] = false;
        }
        let is_new = BooleanArray::from(is_new);
        let others = columns.iter().map(|column| filter(column, &is_new)).collect::<Result<_, _>>()?;
        Ok((others, rows - sorted.known.len()))
    }

    /// Keeps the fingerprints of the rows that are staged with the same `order`.
    pub fn keep(&self, order: (usize, usize), fingerprints: ArrayRef) -> Result<()> {
        self.fingerprints.push(order, &RecordBatch::try_from_iter([("", fingerprints)])?)
    }

    pub fn finish(&self) -> Sifted {
        let schema = Schema::new(vec![Field::new("fingerprint", FINGERPRINT, true)]);
        let passed_over = self.passed_over.load(Relaxed);
        Sifted { passed_over, seen: self.seen.clone(), fingerprints: self.fingerprints.finish(&schema) }
    }
}
