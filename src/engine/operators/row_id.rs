//! Names each staged row by one 32-bit number, and keeps a flag for each.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::BooleanArray;
use arrow::buffer::BooleanBuffer;

use crate::engine::stage::table::Projected;

/// A [`RowAddress`] in 32 bits, with the batch in the upper ones. Neighbouring rows of a batch have neighbouring ids.
pub type RowId = u32;

/// Where a staged row is.
#[derive(Clone, Copy)]
pub struct RowAddress {
    pub batch: usize,
    pub row: usize,
}

/// Packs and unpacks a [`RowId`]. The longest batch decides how many bits the row takes.
#[derive(Clone, Copy)]
pub struct RowIdCodec {
    row_bits: u32,
}

impl RowIdCodec {
    /// `None` if 32 bits are too few for these rows.
    pub fn of(rows: &Projected) -> Option<Self> {
        let longest = (0..rows.batches()).map(|batch| rows.rows_in(batch)).max().unwrap_or(0);
        let row_bits = usize::BITS - longest.leading_zeros();
        let fits = row_bits < 32 && (rows.batches() as u64) < 1 << (32 - row_bits);
        fits.then_some(Self { row_bits })
    }

    pub fn first_in(self, batch: usize) -> RowId {
        (batch << self.row_bits) as RowId
    }

    #[inline]
    pub fn address(self, row_id: RowId) -> RowAddress {
        RowAddress { batch: (row_id >> self.row_bits) as usize, row: (row_id & ((1 << self.row_bits) - 1)) as usize }
    }
}

/// A flag for each row, which several threads may set.
pub struct RowFlags(Vec<Vec<AtomicBool>>);

impl RowFlags {
    pub fn new(rows: &Projected) -> Self {
        let mut batches = Vec::new();
        for batch in 0..rows.batches() {
            batches.push((0..rows.rows_in(batch)).map(|_| AtomicBool::new(false)).collect());
        }
        Self(batches)
    }

    #[inline]
    pub fn set(&self, address: RowAddress) {
        self.0[address.batch][address.row].store(true, Relaxed);
    }

    /// Tells for each row of a batch whether its flag has this value.
    pub fn equal_to(&self, value: bool, batch: usize) -> BooleanArray {
        let flags = &self.0[batch];
        BooleanBuffer::collect_bool(flags.len(), |row| flags[row].load(Relaxed) == value).into()
    }
}
