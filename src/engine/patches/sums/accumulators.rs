//! A [`Statistic`] as a function of DataFusion's. One partition hands its sums on to another as bytes.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, Float64Array, LargeBinaryBuilder};
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion::common::ScalarValue;
use datafusion::error::{DataFusionError, Result};
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::statistics::{Statistic, Sums};

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ExactAggregate {
    statistic: Statistic,
    signature: Signature,
}

impl ExactAggregate {
    pub fn new(statistic: Statistic) -> Self {
        let signature = Signature::exact(vec![DataType::Float64; statistic.arguments()], Volatility::Immutable);
        Self { statistic, signature }
    }
}

impl AggregateUDFImpl for ExactAggregate {
    fn name(&self) -> &str {
        self.statistic.into()
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Float64)
    }

    fn state_fields(&self, arguments: StateFieldsArgs<'_>) -> Result<Vec<FieldRef>> {
        Ok(vec![Arc::new(Field::new(format!("{}[sums]", arguments.name), DataType::LargeBinary, true))])
    }

    fn accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        let distinct = arguments.is_distinct.then(BTreeSet::new);
        Ok(Box::new(OneGroup { statistic: self.statistic, sums: Sums::new(self.statistic), distinct }))
    }

    fn groups_accumulator_supported(&self, arguments: AccumulatorArgs<'_>) -> bool {
        !arguments.is_distinct
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs<'_>) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(ManyGroups { statistic: self.statistic, groups: Vec::new() }))
    }
}

/// The number, `y` and `x` of each row that has no NULL and passes the filter. One column stands for both.
fn rows_of<'a>(columns: &'a [ArrayRef], filter: Option<&'a BooleanArray>) -> impl Iterator<Item = (usize, f64, f64)> {
    let all_y = columns[0].as_primitive::<Float64Type>();
    let all_x = columns[columns.len() - 1].as_primitive::<Float64Type>();
    let passes = move |row: &usize| filter.is_none_or(|filter| filter.is_valid(*row) && filter.value(*row));
    let rows = (0..all_y.len()).filter(|&row| all_y.is_valid(row) && all_x.is_valid(row)).filter(passes);
    rows.map(|row| (row, all_y.value(row), all_x.value(row)))
}

fn encoded(state: &impl Serialize) -> Result<Vec<u8>> {
    rmp_serde::to_vec(state).map_err(|cause| DataFusionError::External(cause.into()))
}

/// Each state in a column, with the number of its row.
fn decoded<T: DeserializeOwned>(states: &ArrayRef) -> impl Iterator<Item = Result<(usize, T)>> {
    let decode = |bytes| rmp_serde::from_slice(bytes).map_err(|cause| DataFusionError::External(cause.into()));
    states
        .as_binary::<i64>()
        .iter()
        .enumerate()
        .filter_map(move |(row, bytes)| Some(decode(bytes?).map(|state| (row, state))))
}

/// It is for a window, for `DISTINCT`, and for a query without groups.
#[derive(Debug)]
struct OneGroup {
    statistic: Statistic,
    sums: Sums,
    /// With `DISTINCT`, the bits of each `y` and `x` so far. They are handed on in place of the sums.
    distinct: Option<BTreeSet<(u64, u64)>>,
}

impl OneGroup {
    fn add(&mut self, y: f64, x: f64) {
        // Adding zero takes the sign off a zero, and changes no other value.
        let bits = ((y + 0.0).to_bits(), (x + 0.0).to_bits());
        if self.distinct.as_mut().is_none_or(|seen| seen.insert(bits)) {
            self.sums.add(y, x, 1);
        }
    }
}

impl Accumulator for OneGroup {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for (_, y, x) in rows_of(values, None) {
            self.add(y, x);
        }
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        for (_, y, x) in rows_of(values, None) {
            self.sums.add(y, x, -1);
        }
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        self.distinct.is_none()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let bytes = match &self.distinct {
            Some(seen) => encoded(seen)?,
            None => encoded(&self.sums)?,
        };
        Ok(vec![ScalarValue::LargeBinary(Some(bytes))])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        if self.distinct.is_none() {
            for state in decoded(&states[0]) {
                self.sums.merge(&state?.1);
            }
            return Ok(());
        }
        for state in decoded::<Vec<(u64, u64)>>(&states[0]) {
            for (y, x) in state?.1 {
                self.add(f64::from_bits(y), f64::from_bits(x));
            }
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        Ok(ScalarValue::Float64(self.statistic.of(&self.sums)))
    }

    fn size(&self) -> usize {
        let seen_bytes = 2 * size_of::<(u64, u64)>() * self.distinct.as_ref().map_or(0, BTreeSet::len);
        size_of::<Self>() + Sums::bytes(self.statistic) + seen_bytes
    }
}

struct ManyGroups {
    statistic: Statistic,
    groups: Vec<Sums>,
}

impl ManyGroups {
    fn grow_to(&mut self, count: usize) {
        self.groups.resize_with(count, || Sums::new(self.statistic));
    }
}

impl GroupsAccumulator for ManyGroups {
    fn update_batch(
        &mut self,
        values: &[ArrayRef],
        group_of_each: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.grow_to(count);
        for (row, y, x) in rows_of(values, filter) {
            self.groups[group_of_each[row]].add(y, x, 1);
        }
        Ok(())
    }

    fn merge_batch(&mut self, states: &[ArrayRef], group_of_each: &[usize], count: usize) -> Result<()> {
        self.grow_to(count);
        for state in decoded(&states[0]) {
            let (row, sums) = state?;
            self.groups[group_of_each[row]].merge(&sums);
        }
        Ok(())
    }

    fn evaluate(&mut self, which: EmitTo) -> Result<ArrayRef> {
        let values: Float64Array =
            which.take_needed(&mut self.groups).iter().map(|sums| self.statistic.of(sums)).collect();
        Ok(Arc::new(values))
    }

    fn state(&mut self, which: EmitTo) -> Result<Vec<ArrayRef>> {
        let groups = which.take_needed(&mut self.groups);
        let mut states = LargeBinaryBuilder::with_capacity(groups.len(), 0);
        for sums in groups {
            states.append_value(encoded(&sums)?);
        }
        Ok(vec![Arc::new(states.finish())])
    }

    /// Each row is a group of its own.
    fn convert_to_state(&self, values: &[ArrayRef], filter: Option<&BooleanArray>) -> Result<Vec<ArrayRef>> {
        let rows: Vec<_> = (0..values[0].len()).collect();
        let mut apart = Self { statistic: self.statistic, groups: Vec::new() };
        apart.update_batch(values, &rows, filter, rows.len())?;
        apart.state(EmitTo::All)
    }

    fn size(&self) -> usize {
        self.groups.len() * Sums::bytes(self.statistic)
    }
}
