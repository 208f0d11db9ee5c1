//! How the columns of one Parquet file are decoded, and what is corrected afterwards.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Schema, TimeUnit, TimestampMicrosecondType, TimestampNanosecondType};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;

use super::calendar::Calendar;
use super::leaves;
use crate::message::{Message, message};
use crate::source::Expect;
use crate::source::intake::expect::ColumnSpec;
use crate::types::{self, show_value};
use crate::{Error, Result};

pub struct FileColumns {
    /// The footer, with the types to decode to.
    pub footer: ArrowReaderMetadata,
    /// The footer with the file's own types, in which INT96 times have their nanoseconds.
    pub exact_footer: ArrowReaderMetadata,
    /// For each column, which of its plain parts are INT96 times.
    int96_parts: Vec<Vec<bool>>,
    calendar: Calendar,
}

impl FileColumns {
    pub fn new(own: ArrowReaderMetadata, expect: &Expect) -> parquet::errors::Result<Self> {
        let stored = own.parquet_schema();
        let mut int96_parts = vec![Vec::new(); own.schema().fields().len()];
        for (part, column) in stored.columns().iter().enumerate() {
            if let Some(parts) = int96_parts.get_mut(stored.get_column_root_idx(part)) {
                parts.push(column.physical_type() == Type::INT96);
            }
        }
        let retyped = |retype: &dyn Fn(&arrow::datatypes::Field, &DataType, bool) -> DataType| {
            let mut fields = Vec::new();
            for (field, parts) in own.schema().fields().iter().zip(&int96_parts) {
                let mut parts = parts.iter();
                let data_type = leaves::map_type(field.data_type(), &mut |data_type| {
                    retype(field, data_type, parts.next() == Some(&true))
                });
                fields.push(field.as_ref().clone().with_data_type(data_type));
            }
            let options = ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(fields)));
            ArrowReaderMetadata::try_new(own.metadata().clone(), options)
        };
        let footer = retyped(&|field, data_type, is_int96| match is_int96 {
            true => int96_type(field, expect),
            false => as_view(data_type),
        });
        let nanoseconds = DataType::Timestamp(TimeUnit::Nanosecond, None);
        let has_int96 = int96_parts.iter().flatten().any(|&is_int96| is_int96);
        let (footer, exact_footer) = match has_int96 {
            true => (
                footer?,
                retyped(&|_, data_type, is_int96| if is_int96 { nanoseconds.clone() } else { data_type.clone() })?,
            ),
            // Views only save memory, so a file that cannot be read into them is read as it is.
            false => (footer.unwrap_or_else(|_| own.clone()), own.clone()),
        };
        Ok(Self { footer, exact_footer, calendar: Calendar::of(own.metadata().file_metadata()), int96_parts })
    }

    pub fn has_int96(&self, place: usize) -> bool {
        self.int96_parts[place].contains(&true)
    }

    /// Refuses an INT96 time that has lost digits. `exact` is the same column as the exact footer gives it.
    pub fn check_nanoseconds(
        &self,
        place: usize,
        spec: &ColumnSpec,
        values: &ArrayRef,
        exact: &ArrayRef,
    ) -> Result<()> {
        let parts = leaves::of_array(values).into_iter().zip(leaves::of_array(exact)).zip(&self.int96_parts[place]);
        for ((micros, nanos), _) in parts.filter(|(_, is_int96)| **is_int96) {
            let (Some(micros), Some(nanos)) = (
                micros.as_primitive_opt::<TimestampMicrosecondType>(),
                nanos.as_primitive_opt::<TimestampNanosecondType>(),
            ) else {
                continue;
            };
            // Nanoseconds wrap around after 2262, and so does this product.
            let is_cut =
                |&row: &usize| micros.is_valid(row) && micros.value(row).wrapping_mul(1000) != nanos.value(row);
            if let Some(row) = (0..micros.len()).find(is_cut) {
                let time = show_value(micros, row).unwrap_or_default();
                let help = match values.data_type().is_nested() {
                    true => "deliver the times in microseconds, or exclude the column".to_owned(),
                    false => format!("to drop those digits, pin it: {}", spec.pin("timestamptz")),
                };
                return Err(Error::schema(message![
                    "the time ",
                    Message::quote(&time),
                    " has more digits past the microsecond"
                ])
                .with_help(help));
            }
        }
        Ok(())
    }

    /// The column with its dates and times in today's calendar.
    pub fn rebase(&self, place: usize, spec: &ColumnSpec, values: &ArrayRef) -> Result<ArrayRef> {
        if !self.calendar.is_legacy() {
            return Ok(values.clone());
        }
        let mut parts = self.int96_parts[place].iter();
        let mut rebase =
            |part: &ArrayRef| self.calendar.rebase(part, parts.next() == Some(&true), spec.pinned.is_some());
        leaves::map_array(values, &mut rebase).map_err(|error| {
            let pin = match values.data_type().is_nested() {
                true => "exclude the column".to_owned(),
                false => format!("take the zone for UTC by pinning the column: {}", spec.pin("timestamptz")),
            };
            error.with_help(format!("have Spark write it with the rebase modes set to CORRECTED, or {pin}"))
        })
    }
}

/// Spark's INT96 times are instants, and would wrap around in nanoseconds after the year 2262.
fn int96_type(column: &arrow::datatypes::Field, expect: &Expect) -> DataType {
    // A table that holds them inside a struct or a list as times without a zone goes on so.
    let stored = expect.spec_for(column.name()).and_then(|spec| spec.stored);
    let has_no_zone = stored
        .is_some_and(|data_type| data_type.is_nested() && types::holds(&data_type, &|part| *part == types::TIMESTAMP));
    if has_no_zone { types::TIMESTAMP } else { types::timestamptz() }
}

/// A view of a value in the file's dictionary takes 16 bytes, where a copy takes the value's length for each row.
fn as_view(data_type: &DataType) -> DataType {
    match data_type {
        DataType::Utf8 | DataType::LargeUtf8 => DataType::Utf8View,
        DataType::Binary | DataType::LargeBinary => DataType::BinaryView,
        DataType::Dictionary(_, values) => as_view(values),
        other => other.clone(),
    }
}
