//! The number or time type that some texts have, for text whose format has no settings for numbers and dates.

use arrow::datatypes::DataType;

use super::{Reading, TypeOrigin, parse_column};
use crate::types::{TIMESTAMP, timestamptz};

/// The types that all values so far fit, best first. They are those that a column of a CSV file can get.
pub struct TypeGuess(Vec<Reading>);

impl Default for TypeGuess {
    fn default() -> Self {
        use DataType::{Date32, Decimal128, Float64, Int64};
        let data_types = [Int64, Float64, Decimal128(38, 0), Decimal128(38, 18), Date32, TIMESTAMP, timestamptz()];
        Self(data_types.iter().filter_map(|data_type| Reading::plain(data_type, TypeOrigin::Guessed)).collect())
    }
}

impl TypeGuess {
    /// If these values rule out the last type, it gives the one that does so.
    pub fn add<'a>(&mut self, values: impl Iterator<Item = &'a str>) -> Option<&'a str> {
        let values: Vec<_> = values.collect();
        let mut last_misfit = None;
        self.0.retain(|reading| {
            let parsed = parse_column(reading, values.iter().map(|value| Some(value.trim().as_bytes())), |_| false);
            last_misfit = last_misfit.max(parsed.as_ref().err().copied());
            parsed.is_ok()
        });
        if self.0.is_empty() { last_misfit.map(|row| values[row]) } else { None }
    }

    pub fn best(&self) -> Option<DataType> {
        self.0.first().map(|reading| reading.data_type.clone())
    }
}

pub fn guess_type<'a>(values: impl Iterator<Item = &'a str>) -> Option<DataType> {
    let mut guess = TypeGuess::default();
    guess.add(values);
    guess.best()
}
