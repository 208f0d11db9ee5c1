//! Finds a total by its numbers, where no label gives it away.

use arrow::array::AsArray;
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type};

use crate::source::Extract;

/// The last number of a column.
struct Last {
    row: usize,
    is_sum: bool,
}

/// Whether at least half of the numbers in the last row that has any are the sums of their columns. The others may be averages.
///
/// Rows that it does not hold cannot be added up, so then it may be so. The load reads them all again before it refuses.
pub fn has_row_of_sums(extract: &Extract) -> bool {
    if extract.rows.rows() < extract.readable_rows() {
        return true;
    }
    let numeric = extract.delivered.columns.iter().enumerate().filter(|(_, column)| column.data_type.is_numeric());
    let mut lasts: Vec<_> = numeric.filter_map(|(at, _)| last_of(extract, at)).collect();
    let last_row = lasts.iter().map(|last| last.row).max();
    lasts.retain(|last| Some(last.row) == last_row);
    !lasts.is_empty() && lasts.iter().filter(|last| last.is_sum).count() * 2 >= lasts.len()
}

/// `None` if it has no number, or if the rows cannot be read, which the load then finds too.
fn last_of(extract: &Extract, column: usize) -> Option<Last> {
    let mut sum = 0.0;
    let mut last = None;
    let mut terms = 0;
    let mut row = 0;
    for values in extract.rows.column(column) {
        for value in cast(&values.ok()?, &DataType::Float64).ok()?.as_primitive::<Float64Type>() {
            row += 1;
            let Some(value) = value else { continue };
            sum += value;
            last = Some((row, value));
            terms += usize::from(value != 0.0);
        }
    }
    let (row, last) = last?;
    // A total is rounded to cents as a rule. It has at least two terms besides itself.
    Some(Last { row, is_sum: terms >= 3 && last != 0.0 && (sum - 2.0 * last).abs() <= 0.011 + last.abs() * 1e-9 })
}
