//! Finds staged rows by the hash of their key. It holds no values, so the rows may be on disk.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow::array::{BooleanArray, RecordBatch};
use arrow::buffer::BooleanBuffer;
use datafusion::common::runtime::SpawnedTask;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr_common::physical_expr::is_volatile;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

use super::hash;
use crate::Result;
use crate::engine::Resources;
use crate::engine::scan::Projected;

/// The index is many small tables, so that each is built within a core's cache. This many rows nearly fill one.
const TABLE_ROWS: usize = 27_000;
/// A row's hash, its entry in a table, and two marks.
const BYTES_PER_ROW: usize = 21;
/// An entry on its way to its table.
const BUILDING_BYTES_PER_ROW: usize = 9;
/// How many rows an extract may have gained in one place, and still count as in the same order.
const NEAR: usize = 8;
const MAX_SIEVED_ROWS: usize = 1 << 20;
const SEED: u64 = 0x0069_6e64_6578;

/// A row's batch in the upper bits, and its number there in the lower ones.
pub type Place = u32;

/// Packs and unpacks a [`Place`].
#[derive(Clone, Copy)]
pub struct Places {
    row_bits: u32,
}

impl Places {
    fn of(rows: &Projected) -> Option<Self> {
        let longest = (0..rows.batches()).map(|batch| rows.rows_in(batch)).max().unwrap_or(0);
        let row_bits = usize::BITS - longest.leading_zeros();
        (row_bits < 32 && (rows.batches() as u64) < 1 << (32 - row_bits)).then_some(Self { row_bits })
    }

    fn first_in(self, batch: usize) -> Place {
        (batch << self.row_bits) as Place
    }

    /// The batch and the row in it.
    #[inline]
    pub fn split(self, place: Place) -> (usize, usize) {
        ((place >> self.row_bits) as usize, (place & ((1 << self.row_bits) - 1)) as usize)
    }
}

/// A flag for each row, which several threads may set.
pub struct Marks(Vec<Vec<AtomicBool>>);

impl Marks {
    pub fn new(rows: &Projected) -> Self {
        let unset = |batch| (0..rows.rows_in(batch)).map(|_| AtomicBool::new(false)).collect();
        Self((0..rows.batches()).map(unset).collect())
    }

    #[inline]
    pub fn set(&self, (batch, row): (usize, usize)) {
        self.0[batch][row].store(true, Relaxed);
    }

    /// Which rows of a batch have this flag.
    pub fn equal_to(&self, flag: bool, batch: usize) -> BooleanArray {
        let marks = &self.0[batch];
        BooleanBuffer::collect_bool(marks.len(), |row| marks[row].load(Relaxed) == flag).into()
    }
}

/// A row in a table, with the lower half of its hash. The upper half has chosen the table.
#[derive(Clone, Copy)]
struct Slot {
    tag: u32,
    place: Place,
}

struct Table {
    slots: HashTable<Slot>,
    /// Then a tag alone names the one row that can have a hash, which saves a look at far-off memory.
    has_distinct_tags: bool,
}

#[inline]
fn table_of(hash: u64, tables: usize) -> usize {
    (((hash >> 32) * tables as u64) >> 32) as usize
}

/// A table looks at both ends of a hash.
#[inline]
fn spread(tag: u32) -> u64 {
    u64::from(tag) << 32 | u64::from(tag)
}

struct Hashes {
    places: Places,
    batches: Vec<Vec<u64>>,
}

impl Hashes {
    /// The hashes of a row and of those after it in its batch.
    #[inline]
    fn from(&self, place: Place) -> &[u64] {
        let (batch, row) = self.places.split(place);
        &self.batches[batch][row..]
    }
}

/// A bit for each hash that an index has. A small index is mostly asked for keys that it lacks, and this says so quickly.
struct Sieve(Vec<u64>);

impl Sieve {
    /// A large one would be as slow as the tables, so it lets everything through.
    fn of(hashes: &[Vec<u64>], rows: usize) -> Self {
        if rows > MAX_SIEVED_ROWS {
            return Self(vec![u64::MAX]);
        }
        let mut sieve = Self(vec![0; (rows / 4).next_power_of_two()]);
        for &hash in hashes.iter().flatten() {
            let (word, bits) = sieve.bits(hash);
            sieve.0[word] |= bits;
        }
        sieve
    }

    #[inline]
    fn bits(&self, hash: u64) -> (usize, u64) {
        ((hash >> 12) as usize & (self.0.len() - 1), 1 << (hash % 64) | 1 << (hash / 64 % 64))
    }

    #[inline]
    fn may_have(&self, hash: u64) -> bool {
        let (word, bits) = self.bits(hash);
        self.0[word] & bits == bits
    }
}

impl fmt::Debug for Index {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "index by {:?}", self.keys)
    }
}

pub struct Index {
    /// The staged columns that the keys are computed from.
    columns: Vec<usize>,
    keys: Vec<PhysicalExprRef>,
    hashes: Arc<Hashes>,
    tables: Vec<Table>,
    sieve: Sieve,
    /// The rows that share their hash with another. Every row of a repeated key is among them.
    pub repeated: Arc<Marks>,
    pub is_unique: bool,
    _reservation: MemoryReservation,
}

/// The rows of a batch that have a candidate, in order, and the candidates' places.
#[derive(Default)]
pub struct Candidates {
    pub rows: Vec<u32>,
    pub places: Vec<Place>,
}

/// Cuts `0..count` into a range for each worker, and gives their results in order.
async fn in_shares<T: Send + 'static>(
    count: usize,
    workers: usize,
    work: impl Fn(Range<usize>) -> Result<T> + Clone + Send + 'static,
) -> Result<Vec<T>> {
    let start = |worker: usize| {
        let work = work.clone();
        SpawnedTask::spawn(async move { work(worker * count / workers..(worker + 1) * count / workers) })
    };
    let mut results = Vec::new();
    for task in (0..workers).map(start).collect::<Vec<_>>() {
        results.push(task.join_unwind().await??);
    }
    Ok(results)
}

impl Index {
    /// `None` if it would not fit in memory, or if a key may be another when it is computed again.
    ///
    /// The rows keep their last index, since one step after another looks at a batch by its key.
    pub async fn of(rows: &Projected, keys: &[PhysicalExprRef], resources: &Resources) -> Result<Option<Arc<Self>>> {
        let (rows, keys) = rows.narrowed_to(keys)?;
        let is_wanted = |index: &Arc<Self>| index.columns == rows.columns() && index.keys == keys;
        let last = rows.last_index().lock().take().filter(is_wanted);
        let index = match last {
            Some(index) => Some(index),
            None => Self::build(&rows, keys, resources).await?.map(Arc::new),
        };
        rows.last_index().lock().clone_from(&index);
        Ok(index)
    }

    async fn build(rows: &Projected, keys: Vec<PhysicalExprRef>, resources: &Resources) -> Result<Option<Self>> {
        let Some(places) = Places::of(rows).filter(|_| !keys.iter().any(is_volatile)) else { return Ok(None) };
        let bytes = rows.rows() * (BYTES_PER_ROW + BUILDING_BYTES_PER_ROW);
        let Some(reservation) = resources.try_reserve("index", bytes) else { return Ok(None) };
        let tables = rows.rows().div_ceil(TABLE_ROWS).max(1);
        let workers = resources.cores.min(tables);

        let shared = (rows.clone(), keys.clone());
        let dealt =
            in_shares(rows.batches(), workers, move |batches| deal(&shared.0, &shared.1, batches, places, tables));
        let (batches, slots): (Vec<_>, Vec<_>) = dealt.await?.into_iter().unzip();
        let hashes = Arc::new(Hashes { places, batches: batches.into_iter().flatten().collect() });
        let repeated = Arc::new(Marks::new(rows));

        let shared = (Arc::new(slots), hashes.clone(), repeated.clone());
        let filled = in_shares(tables, workers, move |tables| {
            let (slots, hashes, repeated) = &shared;
            let table = |at: usize| fill(slots.iter().map(|worker| &worker[at][..]), hashes, repeated);
            Ok(tables.map(table).collect::<Vec<_>>())
        });
        let tables: Vec<_> = filled.await?.into_iter().flatten().collect();
        reservation.shrink(rows.rows() * BUILDING_BYTES_PER_ROW);
        let is_unique = tables.iter().map(|table| table.slots.len()).sum::<usize>() == rows.rows();
        let (columns, sieve) = (rows.columns().to_vec(), Sieve::of(&hashes.batches, rows.rows()));
        Ok(Some(Self { columns, keys, hashes, tables, sieve, repeated, is_unique, _reservation: reservation }))
    }

    pub fn places(&self) -> Places {
        self.hashes.places
    }

    /// For each row of `batch`, the one row here that can have its key. The index must be unique.
    ///
    /// Extracts tend to keep their order, so while rows are found in order the next few are tried before the tables.
    pub fn find(&self, keys: &[PhysicalExprRef], batch: &RecordBatch) -> Result<Candidates> {
        let mut found =
            Candidates { rows: Vec::with_capacity(batch.num_rows()), places: Vec::with_capacity(batch.num_rows()) };
        let (mut next, mut following): (Place, &[u64]) = (0, &[]);
        for (row, hash) in (0..).zip(hash(keys, batch, SEED)?) {
            let place = match following.iter().take(NEAR).position(|&other| other == hash) {
                Some(skipped) => {
                    following = &following[skipped + 1..];
                    next + skipped as Place
                }
                None => {
                    let Some(place) = self.place_of(hash) else { continue };
                    let is_in_order = (place.wrapping_sub(next) as usize) < NEAR;
                    following = if is_in_order { &self.hashes.from(place)[1..] } else { &[] };
                    place
                }
            };
            found.rows.push(row);
            found.places.push(place);
            next = place + 1;
        }
        Ok(found)
    }

    #[inline]
    fn place_of(&self, hash: u64) -> Option<Place> {
        let table = self.sieve.may_have(hash).then(|| &self.tables[table_of(hash, self.tables.len())])?;
        let is_it = |slot: &Slot| {
            slot.tag == hash as u32 && (table.has_distinct_tags || self.hashes.from(slot.place)[0] == hash)
        };
        table.slots.find(spread(hash as u32), is_it).map(|slot| slot.place)
    }
}

/// The hashes of each batch, and the slots for each table.
type Dealt = (Vec<Vec<u64>>, Vec<Vec<Slot>>);

fn deal(
    rows: &Projected,
    keys: &[PhysicalExprRef],
    batches: Range<usize>,
    places: Places,
    tables: usize,
) -> Result<Dealt> {
    let expected = batches.clone().map(|batch| rows.rows_in(batch)).sum::<usize>() / tables;
    let mut slots: Vec<_> = (0..tables).map(|_| Vec::with_capacity(expected + 4 * expected.isqrt())).collect();
    let mut all = Vec::new();
    for batch in batches {
        let hashes = hash(keys, &rows.read(batch)?, SEED)?;
        for (&hash, place) in hashes.iter().zip(places.first_in(batch)..) {
            slots[table_of(hash, tables)].push(Slot { tag: hash as u32, place });
        }
        all.push(hashes);
    }
    Ok((all, slots))
}

/// A table with one row of each hash.
fn fill<'a>(slots: impl Iterator<Item = &'a [Slot]> + Clone, hashes: &Hashes, repeated: &Marks) -> Table {
    let mut table = HashTable::with_capacity(slots.clone().map(<[Slot]>::len).sum::<usize>().min(2 * TABLE_ROWS));
    let mut has_distinct_tags = true;
    for &slot in slots.flatten() {
        let is_alike = |other: &Slot| {
            has_distinct_tags &= other.tag != slot.tag;
            other.tag == slot.tag && hashes.from(other.place)[0] == hashes.from(slot.place)[0]
        };
        match table.entry(spread(slot.tag), is_alike, |other| spread(other.tag)) {
            Entry::Vacant(free) => _ = free.insert(slot),
            Entry::Occupied(first) => {
                repeated.set(hashes.places.split(first.get().place));
                repeated.set(hashes.places.split(slot.place));
            }
        }
    }
    Table { slots: table, has_distinct_tags }
}
