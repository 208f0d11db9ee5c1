//! The hash tables of an index.
//!
//! An index is many small tables and not one large one, so that each is built within a core's cache. The upper half of a
//! hash chooses the table. The lower half, the tag, is stored there beside the row's id.

use hashbrown::HashTable;

use super::row_id::{RowId, RowIdCodec};
use crate::model::thresholds;

/// The whole hash of every staged row.
pub struct RowHashes {
    pub codec: RowIdCodec,
    pub batches: Vec<Vec<u64>>,
}

impl RowHashes {
    #[inline]
    fn of(&self, row_id: RowId) -> u64 {
        let address = self.codec.address(row_id);
        self.batches[address.batch][address.row]
    }

    /// The hashes of the rows that follow this one in its batch.
    #[inline]
    pub fn after(&self, row_id: RowId) -> &[u64] {
        let address = self.codec.address(row_id);
        &self.batches[address.batch][address.row + 1..]
    }
}

/// A row's entry in a table.
#[derive(Clone, Copy)]
pub struct Slot {
    tag: u32,
    row_id: RowId,
}

impl Slot {
    #[inline]
    pub fn new(hash: u64, row_id: RowId) -> Self {
        Self { tag: hash as u32, row_id }
    }
}

/// Which of so many tables holds this hash.
#[inline]
pub fn table_of(hash: u64, tables: usize) -> usize {
    (((hash >> 32) * tables as u64) >> 32) as usize
}

/// Makes a 64-bit hash of a tag. `hashbrown` uses both the lowest and the highest bits, so the tag fills both halves.
#[inline]
fn widen(tag: u32) -> u64 {
    u64::from(tag) << 32 | u64::from(tag)
}

/// Holds one row for each hash.
pub struct SlotTable {
    slots: HashTable<Slot>,
    /// If no two rows share a tag, the tag alone names the one candidate. That saves fetching its whole hash, which is
    /// seldom in the cache.
    has_distinct_tags: bool,
}

impl SlotTable {
    /// Builds a table from several lists of slots. Of the rows that share their hash it has the first.
    pub fn build(lists: &[&[Slot]], hashes: &RowHashes) -> Self {
        // Far more rows than a table's share are mostly copies of a few keys, which need no room.
        let rows: usize = lists.iter().map(|list| list.len()).sum();
        let mut slots = HashTable::with_capacity(rows.min(2 * thresholds().index_rows));
        let mut has_distinct_tags = true;
        for list in lists {
            for &slot in *list {
                let has_same_hash = |other: &Slot| {
                    has_distinct_tags &= other.tag != slot.tag;
                    other.tag == slot.tag && hashes.of(other.row_id) == hashes.of(slot.row_id)
                };
                slots.entry(widen(slot.tag), has_same_hash, |other| widen(other.tag)).or_insert(slot);
            }
        }
        Self { slots, has_distinct_tags }
    }

    pub fn distinct_hashes(&self) -> usize {
        self.slots.len()
    }

    /// The only row that can have this hash. The caller still has to compare the keys.
    #[inline]
    pub fn candidate(&self, hash: u64, hashes: &RowHashes) -> Option<RowId> {
        let tag = hash as u32;
        let matches = |slot: &Slot| slot.tag == tag && (self.has_distinct_tags || hashes.of(slot.row_id) == hash);
        self.slots.find(widen(tag), matches).map(|slot| slot.row_id)
    }
}
