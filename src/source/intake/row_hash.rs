//! The hash that a run records of an extract that has rows and no bytes.
//!
//! Replays and retries hold new rows against hashes that are years old, so the bytes that are hashed must never change.
//! They are spelled out here, and a test pins the hash of a row of each type.

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, IntervalUnit};
use parking_lot::Mutex;

use crate::Result;
use crate::types::show_value;

/// The order of the rows does not matter to it, as a database promises none. It is the sum of each row's own hash.
#[derive(Default)]
pub struct RowHash(Mutex<u128>);

impl RowHash {
    pub fn add(&self, columns: &[ArrayRef]) -> Result<()> {
        let encoders = columns.iter().map(encoder).collect::<Result<Vec<_>>>()?;
        let mut sum = 0_u128;
        let mut bytes = Vec::new();
        for row in 0..columns.first().map_or(0, |column| column.len()) {
            bytes.clear();
            for encode in &encoders {
                encode(row, &mut bytes);
            }
            sum = sum.wrapping_add(u128::from_le_bytes(blake3::hash(&bytes).as_bytes().as_chunks().0[0]));
        }
        let mut total = self.0.lock();
        *total = total.wrapping_add(sum);
        Ok(())
    }

    pub fn finish(self) -> String {
        blake3::hash(&self.0.into_inner().to_le_bytes()).to_string()
    }
}

/// Appends the bytes of one row's value.
type Encoder = Box<dyn Fn(usize, &mut Vec<u8>)>;

fn encoder(column: &ArrayRef) -> Result<Encoder> {
    use DataType::*;
    let column = column.clone();
    Ok(match column.data_type().clone() {
        Null => Box::new(|_, bytes| bytes.extend([2, 3])),
        Dictionary(_, values) if !values.is_nested() => encoder(&cast(&column, &values)?)?,
        Boolean => {
            let flags = column.as_boolean().clone();
            Box::new(move |row, bytes| {
                bytes.extend([flags.is_valid(row), flags.is_valid(row) && flags.value(row)].map(u8::from))
            })
        }
        Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView => {
            let values = cast(&column, &LargeBinary)?.as_binary::<i64>().clone();
            Box::new(move |row, bytes| put_blocks(values.is_valid(row).then(|| values.value(row)), bytes))
        }
        FixedSizeBinary(width) => fixed(&column, &[width.unsigned_abs() as usize], |_| ()),
        Interval(IntervalUnit::DayTime) => fixed(&column, &[4, 4], signed),
        Interval(IntervalUnit::MonthDayNano) => fixed(&column, &[4, 4, 8], signed),
        other => match other.primitive_width() {
            Some(width) if other.is_unsigned_integer() => fixed(&column, &[width], <[u8]>::reverse),
            Some(width) if other.is_floating() => fixed(&column, &[width], float),
            Some(width) => fixed(&column, &[width], signed),
            None => {
                Box::new(move |row, bytes| put_blocks(show_value(&column, row).as_ref().map(String::as_bytes), bytes))
            }
        },
    })
}

/// A 1 and then each part of the value as `arrange` leaves its little-endian bytes. NULL is all zeros.
fn fixed(column: &ArrayRef, parts: &[usize], arrange: fn(&mut [u8])) -> Encoder {
    let data = column.to_data();
    let width: usize = parts.iter().sum();
    let parts = parts.to_vec();
    Box::new(move |row, bytes| {
        if data.is_null(row) {
            return bytes.resize(bytes.len() + 1 + width, 0);
        }
        bytes.push(1);
        let mut start = bytes.len();
        bytes.extend(&data.buffers()[0][(data.offset() + row) * width..][..width]);
        for length in &parts {
            arrange(&mut bytes[start..start + length]);
            start += length;
        }
    })
}

/// Big-endian, with the sign flipped.
fn signed(number: &mut [u8]) {
    number.reverse();
    number[0] ^= 0x80;
}

/// The same, and a negative one has all its other bits flipped too.
fn float(number: &mut [u8]) {
    signed(number);
    if number[0] < 0x80 {
        number.iter_mut().for_each(|byte| *byte = !*byte);
        number[0] ^= 0x80;
    }
}

/// NULL is 0, and empty is 1. Any other value is a 2 and then blocks: four of 8 bytes, and the rest of 32. Each is filled up with
/// zeros, and followed by 255 or, if it is the last, by its length.
fn put_blocks(value: Option<&[u8]>, bytes: &mut Vec<u8>) {
    let Some(mut rest) = value else { return bytes.push(0) };
    bytes.push(if rest.is_empty() { 1 } else { 2 });
    let mut blocks = 0;
    while !rest.is_empty() {
        let size = if blocks < 4 { 8 } else { 32 };
        let block;
        (block, rest) = rest.split_at(size.min(rest.len()));
        bytes.extend(block);
        bytes.resize(bytes.len() + size - block.len(), 0);
        bytes.push(if rest.is_empty() { block.len() as u8 } else { 255 });
        blocks += 1;
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{BooleanArray, Float64Array, Int64Array, ListArray, NullArray, StringArray};
    use arrow::datatypes::{Int64Type, TimeUnit};

    use super::*;

    #[test]
    fn the_hash_is_the_one_that_stored_runs_have() {
        use DataType::*;
        let numbers: ArrayRef =
            Arc::new(Int64Array::from(vec![Some(9), Some(-7), None, Some(0), Some(100)]).slice(1, 4));
        let texts: ArrayRef =
            Arc::new(StringArray::from(vec![Some("12345678"), None, Some(""), Some(&"Łódź ".repeat(9))]));
        let mut columns: Vec<ArrayRef> = vec![
            Arc::new(Float64Array::from(vec![Some(-1.5), Some(-0.0), None, Some(2.25)])),
            Arc::new(BooleanArray::from(vec![Some(true), None, Some(false), Some(true)])),
            Arc::new(NullArray::new(4)),
            Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>([
                Some(vec![Some(1), None]),
                None,
                Some(vec![]),
                None,
            ])),
        ];
        let time = Timestamp(TimeUnit::Microsecond, None);
        for data_type in [Int64, Int16, UInt32, Float32, Decimal128(10, 2), Date32, time] {
            columns.push(cast(&numbers, &data_type).unwrap());
        }
        for data_type in [Utf8, Utf8View, Binary, Dictionary(Box::new(Int32), Box::new(Utf8))] {
            columns.push(cast(&texts, &data_type).unwrap());
        }
        let hash = RowHash::default();
        hash.add(&columns).unwrap();
        assert_eq!(hash.finish(), "9834910e78a7329ccd73dbe0fb75c153c2362ea2b2ccd5bbf3413383c2e5966a");
    }
}
