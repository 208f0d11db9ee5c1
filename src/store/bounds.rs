//! The least and the greatest value of a text column. Most values are ruled out by their first bytes, as one number.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringViewArray};

/// How many bytes a view holds itself.
const INLINE: usize = 12;

#[derive(Default)]
pub struct TextBounds {
    /// The least and the greatest, each with its rank.
    found: Option<[(u128, String); 2]>,
    pub nulls: u64,
}

/// The first bytes and then the length. Ranks are in the order of the values, but long values may share one.
#[inline]
fn rank(text: &StringViewArray, row: usize) -> u128 {
    let view = text.views()[row];
    let length = view as u32 as usize;
    if length <= INLINE {
        return (view >> 32).swap_bytes() | length as u128;
    }
    let mut start = [0; 16];
    start[..INLINE].copy_from_slice(&text.value(row).as_bytes()[..INLINE]);
    u128::from_be_bytes(start) | (INLINE + 1) as u128
}

impl TextBounds {
    pub fn add(&mut self, text: &StringViewArray) {
        self.nulls += text.null_count() as u64;
        match text.nulls() {
            Some(nulls) => self.add_rows(text, nulls.valid_indices()),
            None => self.add_rows(text, 0..text.len()),
        }
    }

    fn add_rows(&mut self, text: &StringViewArray, rows: impl Iterator<Item = usize>) {
        let mut rows = rows.peekable();
        let Some(&first) = rows.peek() else { return };
        let bound = |row| (rank(text, row), text.value(row).to_owned());
        let [low, high] = self.found.get_or_insert_with(|| [bound(first), bound(first)]);
        for row in rows {
            let rank = rank(text, row);
            let may_tie = u128::from(rank as u8 > INLINE as u8);
            if rank < low.0 + may_tie && text.value(row) < low.1.as_str() {
                *low = bound(row);
            }
            if rank + may_tie > high.0 && text.value(row) > high.1.as_str() {
                *high = bound(row);
            }
        }
    }

    /// Two values, which are NULL if all were.
    pub fn as_array(&self) -> ArrayRef {
        let value = |side: usize| self.found.as_ref().map(|found| found[side].1.as_str());
        Arc::new(StringViewArray::from(vec![value(0), value(1)]))
    }
}
