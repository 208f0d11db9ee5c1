//! Finds a fingerprint by its record or by its key, and counts how often each is seen.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use datafusion::execution::memory_pool::MemoryReservation;
use hashbrown::HashTable;
use tokio::task::spawn_blocking;

use crate::Result;
use crate::engine::Resources;
use crate::store::{Fingerprint, Secret, StoredFingerprints};

/// What a fingerprint costs in memory: itself, a slot in each of two tables, and two flags.
const BYTES_EACH: usize = size_of::<Fingerprint>() + 16;

/// An extract tends to keep its order from day to day, so this many places after the last match are tried first.
const NEAR: usize = 2;

/// The fingerprints that a load begins with. Each has a place, which is its number in the table's files.
#[derive(Default)]
pub struct Known {
    pub secret: Secret,
    places: Arc<Places>,
    by_record: HashTable<u32>,
    by_key: HashTable<u32>,
    _reservation: Option<MemoryReservation>,
}

#[derive(Default)]
struct Places {
    all: Vec<Fingerprint>,
    /// Whether each still holds.
    holds: Vec<bool>,
}

fn record_hash(record: &[u8; 16]) -> u64 {
    u128::from_le_bytes(*record) as u64
}

impl Places {
    fn table_by(&self, hash_of: impl Fn(&Fingerprint) -> u64) -> HashTable<u32> {
        let mut table = HashTable::with_capacity(self.holds.iter().filter(|holds| **holds).count());
        for ((place, fingerprint), holds) in (0..).zip(&self.all).zip(&self.holds) {
            if *holds {
                table.insert_unique(hash_of(fingerprint), place, |other| hash_of(&self.all[*other as usize]));
            }
        }
        table
    }

    /// `next` is the place after the last one that was found.
    #[inline]
    fn find(
        &self,
        table: &HashTable<u32>,
        hash: u64,
        next: &mut usize,
        is_it: impl Fn(&Fingerprint) -> bool,
    ) -> Option<usize> {
        let mut near = *next..self.all.len().min(*next + NEAR);
        let place = match near.find(|&place| is_it(&self.all[place]) && self.holds[place]) {
            Some(place) => place,
            None => *table.find(hash, |place| is_it(&self.all[*place as usize]))? as usize,
        };
        *next = place + 1;
        Some(place)
    }
}

impl Known {
    /// None, under a new secret.
    pub fn none() -> Self {
        let random = [uuid::Uuid::new_v4().into_bytes(), uuid::Uuid::new_v4().into_bytes()];
        Self { secret: blake3::hash(random.as_flattened()).into(), ..Self::default() }
    }

    /// The memory for so many, if the limit has room for it.
    pub fn reserve(count: usize, resources: &Resources) -> Option<MemoryReservation> {
        u32::try_from(count).ok()?;
        resources.try_reserve("fingerprints", count * BYTES_EACH)
    }

    pub async fn of(stored: StoredFingerprints, reservation: MemoryReservation) -> Result<Self> {
        let StoredFingerprints { secret, all, dropped } = stored;
        let mut holds = vec![true; all.len()];
        for place in dropped {
            if let Some(holds) = holds.get_mut(place as usize) {
                *holds = false;
            }
        }
        let places = Arc::new(Places { all, holds });
        let (for_records, for_keys) = (places.clone(), places.clone());
        let by_record = spawn_blocking(move || for_records.table_by(|fingerprint| record_hash(&fingerprint.record)));
        let by_key = spawn_blocking(move || for_keys.table_by(|fingerprint| fingerprint.key));
        Ok(Self { secret, places, by_record: by_record.await?, by_key: by_key.await?, _reservation: Some(reservation) })
    }

    pub fn is_empty(&self) -> bool {
        self.by_record.is_empty()
    }

    /// Each that holds, with its place.
    pub fn each(&self) -> impl Iterator<Item = (usize, &Fingerprint)> {
        self.places.all.iter().enumerate().filter(|(place, _)| self.places.holds[*place])
    }

    /// `next` is where to look first. The caller keeps it from one record to the next.
    #[inline]
    pub fn place_of_record(&self, record: &[u8; 16], next: &mut usize) -> Option<usize> {
        self.places.find(&self.by_record, record_hash(record), next, |known| known.record == *record)
    }

    #[inline]
    pub fn place_of_key(&self, key: u64, next: &mut usize) -> Option<usize> {
        self.places.find(&self.by_key, key, next, |known| known.key == key)
    }
}

/// How often one read of an extract has met each known record: never, once, or more often.
#[derive(Debug)]
pub struct Sightings(Vec<AtomicU8>);

const ONCE: u8 = 1;
const AGAIN: u8 = 2;

impl Sightings {
    pub fn new(known: &Known) -> Self {
        Self(known.places.all.iter().map(|_| AtomicU8::new(0)).collect())
    }

    #[inline]
    pub fn add(&self, place: usize) {
        if self.0[place].swap(ONCE, Relaxed) != 0 {
            self.0[place].store(AGAIN, Relaxed);
        }
    }

    #[inline]
    pub fn has(&self, place: usize) -> bool {
        self.0[place].load(Relaxed) != 0
    }

    /// The places of the records that have come several times.
    pub fn repeated(&self) -> impl Iterator<Item = usize> {
        (0..self.0.len()).filter(|&place| self.0[place].load(Relaxed) == AGAIN)
    }
}
