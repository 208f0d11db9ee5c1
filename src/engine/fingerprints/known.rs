//! Finds a fingerprint by its record or by its key, and counts how often each is seen.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use tokio::task::spawn_blocking;

use super::places::{BLOCK, PlaceTable};
use crate::Result;
use crate::engine::Resources;
use crate::engine::memory::SetAside;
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
    by_record: Option<PlaceTable>,
    by_key: Option<PlaceTable>,
    _reservation: Option<SetAside>,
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
    fn table_by(&self, hash_of: impl Fn(&Fingerprint) -> u64) -> PlaceTable {
        let holding = (0..).zip(&self.all).filter(|(place, _)| self.holds[*place as usize]);
        PlaceTable::new(self.all.len() as u32, holding.map(|(place, fingerprint)| (place, hash_of(fingerprint))))
    }

    /// The place of each of the `wanted`, if it has one.
    fn find_all<T>(
        &self,
        table: Option<&PlaceTable>,
        wanted: &[T],
        hash_of: impl Fn(&T) -> u64,
        is_it: impl Fn(&Fingerprint, &T) -> bool,
    ) -> Vec<Option<u32>> {
        let Some(table) = table else { return vec![None; wanted.len()] };
        let mut found = Vec::with_capacity(wanted.len());
        let mut next = 0;
        let mut is_in_order = true;
        for block in wanted.chunks(BLOCK) {
            if !is_in_order {
                self.read_ahead(table, block.iter().map(&hash_of));
            }
            let mut jumps = 0;
            for one in block {
                let mut near = next..self.all.len().min(next + if is_in_order { NEAR } else { 0 });
                let mut place = near.find(|&place| is_it(&self.all[place], one) && self.holds[place]);
                if place.is_none() {
                    place = table.find(hash_of(one), |place| is_it(&self.all[place], one));
                    jumps += usize::from(place != Some(next));
                }
                next = place.map_or(next, |place| place + 1);
                found.push(place.map(|place| place as u32));
            }
            is_in_order = jumps < BLOCK / 2;
        }
        found
    }

    /// Brings the slots of these hashes into the cache, and then the fingerprints that they name.
    fn read_ahead(&self, table: &PlaceTable, hashes: impl Iterator<Item = u64> + Clone) {
        table.read_ahead(hashes.clone());
        let places: Vec<_> = hashes.filter_map(|hash| table.find(hash, |_| true)).collect();
        let mut all = 0;
        for place in places {
            all |= self.all[place].key | record_hash(&self.all[place].record);
        }
        black_box(all);
    }
}

impl Known {
    /// None, under a new secret.
    pub fn none() -> Self {
        let random = [uuid::Uuid::new_v4().into_bytes(), uuid::Uuid::new_v4().into_bytes()];
        Self::none_under(blake3::hash(random.as_flattened()).into())
    }

    pub fn none_under(secret: Secret) -> Self {
        Self { secret, ..Self::default() }
    }

    /// The memory for so many, if the limit has room for it.
    pub fn reserve(count: usize, resources: &Resources) -> Option<SetAside> {
        i32::try_from(count).ok()?;
        resources.try_set_aside("fingerprints", count * BYTES_EACH)
    }

    pub async fn of(stored: StoredFingerprints, reservation: SetAside) -> Result<Self> {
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
        Ok(Self {
            secret,
            places,
            by_record: Some(by_record.await?),
            by_key: Some(by_key.await?),
            _reservation: Some(reservation),
        })
    }

    pub fn is_empty(&self) -> bool {
        self.places.all.is_empty()
    }

    pub fn places_of_records(&self, records: &[[u8; 16]]) -> Vec<Option<u32>> {
        self.places.find_all(self.by_record.as_ref(), records, record_hash, |known, record| known.record == *record)
    }

    pub fn places_of_keys(&self, keys: &[u64]) -> Vec<Option<u32>> {
        self.places.find_all(self.by_key.as_ref(), keys, |key| *key, |known, key| known.key == *key)
    }

    /// Those that were `seen` go on holding. With `are_all_written`, none of the earlier files stays.
    pub fn sorted_out(&self, seen: &Sightings, are_all_written: bool) -> Outlived {
        let mut outlived = Outlived::default();
        for (place, fingerprint) in (0..).zip(&self.places.all) {
            if seen.has(place) {
                outlived.kept.extend(are_all_written.then_some(*fingerprint));
            } else if self.places.holds[place as usize] && !are_all_written {
                outlived.dropped.push(place);
            }
        }
        outlived
    }
}

/// What the next file of fingerprints has to say of the known ones.
#[derive(Clone, Default)]
pub struct Outlived {
    /// Those that are written anew.
    pub kept: Vec<Fingerprint>,
    /// The places of those that no longer hold, in files that stay.
    pub dropped: Vec<u32>,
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

    /// Fetching them all first lets the waits for memory overlap, which an atomic swap would not.
    pub fn add_all(&self, places: &[u32]) {
        black_box(places.iter().filter(|&&place| self.has(place)).count());
        places.iter().for_each(|&place| self.add(place));
    }

    #[inline]
    fn add(&self, place: u32) {
        let sightings = &self.0[place as usize];
        if sightings.swap(ONCE, Relaxed) != 0 {
            sightings.store(AGAIN, Relaxed);
        }
    }

    #[inline]
    pub fn has(&self, place: u32) -> bool {
        self.0[place as usize].load(Relaxed) != 0
    }

    /// The places of the records that have come several times.
    pub fn repeated(&self) -> impl Iterator<Item = u32> {
        (0..).zip(&self.0).filter(|(_, sightings)| sightings.load(Relaxed) == AGAIN).map(|(place, _)| place)
    }
}
