//! `sum` and `avg`.

use std::collections::BTreeSet;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, FieldRef, Float64Type, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, Signature, Volatility};

use super::exact::ExactSum;
use super::{list_of, state_fields};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ExactTotal {
    is_average: bool,
    signature: Signature,
}

impl ExactTotal {
    pub fn named(name: &str) -> Option<Self> {
        let signature = Signature::any(1, Volatility::Immutable);
        matches!(name, "sum" | "avg").then_some(Self { is_average: name == "avg", signature })
    }
}

impl AggregateUDFImpl for ExactTotal {
    fn name(&self) -> &str {
        if self.is_average { "avg" } else { "sum" }
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn state_fields(&self, arguments: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        Ok(state_fields(arguments.name, 1))
    }

    fn accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        let distinct = arguments.is_distinct.then(BTreeSet::new);
        Ok(Box::new(Total { is_average: self.is_average, sum: ExactSum::default(), count: 0, distinct }))
    }
}

#[derive(Debug)]
struct Total {
    is_average: bool,
    sum: ExactSum,
    count: i64,
    /// With `DISTINCT`, the bits of the values so far.
    distinct: Option<BTreeSet<u64>>,
}

impl Total {
    fn add(&mut self, values: &ArrayRef, times: i64) -> Result<()> {
        for value in cast(values, &DataType::Float64)?.as_primitive::<Float64Type>().iter().flatten() {
            if self.distinct.as_mut().is_none_or(|seen| seen.insert(value.to_bits())) {
                self.sum.add(value, times);
                self.count += times;
            }
        }
        Ok(())
    }
}

impl Accumulator for Total {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.add(&values[0], 1)
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.add(&values[0], -1)
    }

    fn supports_retract_batch(&self) -> bool {
        self.distinct.is_none()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let terms = match &self.distinct {
            Some(seen) => list_of(seen.iter().copied().map(f64::from_bits)),
            None => list_of(self.sum.terms()),
        };
        Ok(vec![self.count.into(), terms])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let count = self.count + states[0].as_primitive::<Int64Type>().iter().flatten().sum::<i64>();
        for terms in states[1].as_list::<i32>().iter().flatten() {
            self.add(&terms, 1)?;
        }
        // Partials stand for any number of values, while each distinct value has counted itself.
        if self.distinct.is_none() {
            self.count = count;
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        let divisor = if self.is_average { self.count as f64 } else { 1.0 };
        Ok(ScalarValue::Float64((self.count > 0).then(|| self.sum.rounded() / divisor)))
    }

    fn size(&self) -> usize {
        size_of::<Self>()
            + self.sum.heap_bytes()
            + 2 * size_of::<u64>() * self.distinct.as_ref().map_or(0, BTreeSet::len)
    }
}
