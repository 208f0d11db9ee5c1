//! Date functions that reach 9999-12-31, the usual open end.
//!
//! DataFusion's work in nanoseconds inside, whatever their argument's unit, and those run only from 1677 to 2262.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, TimestampMicrosecondArray};
use arrow::compute::binary;
use arrow::datatypes::{DataType, FieldRef, TimeUnit, TimestampMicrosecondType};
use datafusion::error::Result;
use datafusion::functions::datetime;
use datafusion::logical_expr::{
    ColumnarValue, ReturnFieldArgs, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
};

use crate::Error;
use crate::types::show_value;

/// After 400 years the calendar repeats itself, weekdays included.
const CYCLE_MICROS: i64 = 146_097 * 86_400_000_000;

/// `date_trunc` and `date_bin`.
pub fn date_functions() -> [ScalarUDF; 2] {
    let functions = [
        DateFunction { usual: datetime::date_trunc(), beyond_range: BeyondRange::Shift },
        DateFunction { usual: datetime::date_bin(), beyond_range: BeyondRange::Refuse },
    ];
    functions.map(ScalarUDF::new_from_impl)
}

/// A function whose second argument is a time.
#[derive(Debug, PartialEq, Eq, Hash)]
struct DateFunction {
    usual: Arc<ScalarUDF>,
    beyond_range: BeyondRange,
}

#[derive(Debug, PartialEq, Eq, Hash)]
enum BeyondRange {
    /// The time is moved into range by whole cycles of the calendar, and the result is moved back.
    Shift,
    /// The usual function gives NULL, which becomes an error.
    Refuse,
}

impl DateFunction {
    fn shifted(&self, mut arguments: ScalarFunctionArgs, times: &TimestampMicrosecondArray) -> Result<ArrayRef> {
        // This leaves each time within 200 years of 1970.
        let shifts: TimestampMicrosecondArray = times
            .unary(|time| time.saturating_add(CYCLE_MICROS / 2).div_euclid(CYCLE_MICROS).wrapping_mul(CYCLE_MICROS));
        let with_zone = |moved: TimestampMicrosecondArray| Arc::new(moved.with_data_type(times.data_type().clone()));
        arguments.args[1] = ColumnarValue::Array(with_zone(binary(times, &shifts, i64::wrapping_sub)?));
        let results = self.usual.invoke_with_args(arguments)?.into_array(times.len())?;
        Ok(with_zone(binary(results.as_primitive::<TimestampMicrosecondType>(), &shifts, i64::wrapping_add)?))
    }

    fn checked(&self, arguments: ScalarFunctionArgs, times: &ArrayRef) -> Result<ColumnarValue> {
        let has_null_setting =
            arguments.args.iter().any(|argument| matches!(argument, ColumnarValue::Scalar(value) if value.is_null()));
        let results = self.usual.invoke_with_args(arguments)?;
        let values = results.to_array(times.len())?;
        let lost = (0..times.len()).find(|&row| values.is_null(row) && times.is_valid(row));
        match lost.and_then(|row| show_value(times, row)) {
            None => Ok(results),
            Some(_) if has_null_setting => Ok(results),
            Some(time) => Err(Error::sql(format!("{} reaches only from 1677 to 2262, and got {time}", self.name()))
                .with_help("use date_trunc, or leave such times out with CASE WHEN t < '2262-01-01' THEN … END")
                .into()),
        }
    }
}

impl ScalarUDFImpl for DateFunction {
    fn name(&self) -> &str {
        self.usual.name()
    }

    fn aliases(&self) -> &[String] {
        self.usual.aliases()
    }

    fn signature(&self) -> &Signature {
        self.usual.signature()
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.usual.return_type(arguments)
    }

    fn return_field_from_args(&self, arguments: ReturnFieldArgs<'_>) -> Result<FieldRef> {
        self.usual.return_field_from_args(arguments)
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let Some(time) = arguments.args.get(1) else { return self.usual.invoke_with_args(arguments) };
        let times = time.to_array(arguments.number_rows)?;
        // A named zone's offsets do not repeat with the calendar.
        let has_fixed_offset = |zone: &str| zone == "UTC" || zone.starts_with(['+', '-']);
        match (&self.beyond_range, times.data_type()) {
            (BeyondRange::Shift, DataType::Timestamp(TimeUnit::Microsecond, zone))
                if zone.as_deref().is_none_or(has_fixed_offset) =>
            {
                self.shifted(arguments, times.as_primitive()).map(ColumnarValue::Array)
            }
            (BeyondRange::Shift, _) => self.usual.invoke_with_args(arguments),
            (BeyondRange::Refuse, _) => self.checked(arguments, &times),
        }
    }
}
