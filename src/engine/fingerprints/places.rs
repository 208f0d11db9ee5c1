//! A hash table of the places of fingerprints, for hashes that are random already.
//!
//! It is far larger than a processor's cache, so all its time goes into waiting for memory. It is therefore filled and asked
//! a block at a time: a first loop only reads each slot that is going to be needed, and those reads overlap. With `hashbrown`,
//! which takes one hash at a time, filling it took a quarter of a whole run.

use std::hint::black_box;

/// How many reads are started together.
pub const BLOCK: usize = 64;

const EMPTY: u32 = u32::MAX;

/// Open addressing with linear probing. A slot has a place, and as many bits of the hash as there is room for above it.
#[derive(Default)]
pub struct PlaceTable {
    slots: Vec<u32>,
    place_mask: u32,
}

impl PlaceTable {
    /// A table of `hashes`, each with its place. All places are below `places`.
    pub fn new(places: u32, hashes: impl Iterator<Item = (u32, u64)>) -> Self {
        // The highest place stays free, so that no slot looks empty.
        let place_mask = u32::MAX.checked_shr(places.leading_zeros()).unwrap_or(0);
        let mut table = Self { slots: vec![EMPTY; places as usize * 7 / 4 + 1], place_mask };
        let mut hashes = hashes.peekable();
        let mut block = Vec::with_capacity(BLOCK);
        while hashes.peek().is_some() {
            block.clear();
            block.extend(hashes.by_ref().take(BLOCK));
            table.read_ahead(block.iter().map(|(_, hash)| *hash));
            for &(place, hash) in &block {
                let mut at = table.home_of(hash);
                while table.slots[at] != EMPTY {
                    at = table.after(at);
                }
                table.slots[at] = table.tag_of(hash) | place;
            }
        }
        table
    }

    #[inline]
    fn home_of(&self, hash: u64) -> usize {
        ((u128::from(hash) * self.slots.len() as u128) >> 64) as usize
    }

    #[inline]
    fn after(&self, at: usize) -> usize {
        if at + 1 == self.slots.len() { 0 } else { at + 1 }
    }

    #[inline]
    fn tag_of(&self, hash: u64) -> u32 {
        hash as u32 & !self.place_mask
    }

    /// Brings the slots of these hashes into the cache.
    #[inline]
    pub fn read_ahead(&self, hashes: impl Iterator<Item = u64>) {
        let mut all = 0;
        for hash in hashes {
            all |= self.slots[self.home_of(hash)];
        }
        black_box(all);
    }

    /// The first place that may have this hash, and that passes the test.
    #[inline]
    pub fn find(&self, hash: u64, is_it: impl Fn(usize) -> bool) -> Option<usize> {
        let mut at = self.home_of(hash);
        loop {
            let slot = self.slots[at];
            if slot == EMPTY {
                return None;
            }
            let place = (slot & self.place_mask) as usize;
            if slot & !self.place_mask == self.tag_of(hash) && is_it(place) {
                return Some(place);
            }
            at = self.after(at);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_each_place_whatever_its_hash() {
        for places in [1_u32, 2, 3, 4, 255, 256, 1000] {
            let spread = |place: u32| u64::from(place).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            for hash_of in [spread, |_| u64::MAX, |place| u64::from(place % 3)] {
                let table = PlaceTable::new(places, (0..places).map(|place| (place, hash_of(place))));
                for place in 0..places {
                    assert_eq!(table.find(hash_of(place), |found| found == place as usize), Some(place as usize));
                }
                assert_eq!(table.find(hash_of(places), |found| found == places as usize), None);
            }
        }
    }
}
