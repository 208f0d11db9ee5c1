//! Dates and times outside the years that a table has.

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, GenericListArray, OffsetSizeTrait};
use arrow::compute::{nullif, or_kleene};
use arrow::datatypes::{DataType, Date32Type, TimeUnit, TimestampMicrosecondType};

use super::typed::Flaw;
use crate::{Error, Result};

/// The days since 1970 of the years 1 to 9999.
const DAYS: std::ops::RangeInclusive<i64> = -719_162..=2_932_896;
const MICROS_PER_DAY: i64 = 86_400_000_000;

/// Takes out the dates and times that no table has, such as `infinity`, which a database gives as some huge number.
pub fn without_endless_times(
    values: ArrayRef,
    column: usize,
    help: impl FnOnce() -> String,
    flaws: &mut Vec<Flaw>,
) -> Result<ArrayRef> {
    let Some(is_outside) = rows_outside(&values) else { return Ok(values) };
    if is_outside.true_count() == 0 {
        return Ok(values);
    }
    let error = Error::source("the value is infinite, or outside the years 1 to 9999").with_help(help());
    let rows = (0..values.len()).filter(|&row| is_outside.is_valid(row) && is_outside.value(row));
    flaws.extend(rows.map(|row| (row, column, error.clone())));
    Ok(nullif(&values, &is_outside)?)
}

/// Which rows have such a value, at whatever depth. `None` for a type that has no dates or times.
fn rows_outside(values: &ArrayRef) -> Option<BooleanArray> {
    match values.data_type() {
        DataType::Date32 => {
            Some(BooleanArray::from_unary(values.as_primitive::<Date32Type>(), |days| !DAYS.contains(&days.into())))
        }
        DataType::Timestamp(TimeUnit::Microsecond, _) => {
            let times = values.as_primitive::<TimestampMicrosecondType>();
            Some(BooleanArray::from_unary(times, |micros| !DAYS.contains(&micros.div_euclid(MICROS_PER_DAY))))
        }
        DataType::List(_) => lists_outside(values.as_list::<i32>()),
        DataType::LargeList(_) => lists_outside(values.as_list::<i64>()),
        DataType::Struct(_) => {
            let members = values.as_struct().columns().iter().filter_map(rows_outside);
            let any = members.reduce(|some, others| or_kleene(&some, &others).unwrap_or(some))?;
            Some((0..values.len()).map(|row| values.is_valid(row) && any.is_valid(row) && any.value(row)).collect())
        }
        _ => None,
    }
}

fn lists_outside<O: OffsetSizeTrait>(lists: &GenericListArray<O>) -> Option<BooleanArray> {
    let offsets = lists.value_offsets();
    let first = offsets[0].as_usize();
    let items = rows_outside(&lists.values().slice(first, offsets[lists.len()].as_usize() - first))?;
    let has_one = |row: usize| {
        let (start, end) = (offsets[row].as_usize(), offsets[row + 1].as_usize());
        lists.is_valid(row) && items.slice(start - first, end - start).true_count() > 0
    };
    Some((0..lists.len()).map(has_one).collect())
}
