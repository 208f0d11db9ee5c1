//! `sum` and `avg` of floats that give the same value in any order of the rows.
//!
//! Each addition of floats rounds, so DataFusion's sum of 0.1, 0.2 and 0.3 is 0.6 or 0.6000000000000001. A table that tracks
//! it would get a version whenever its parent's rows move. Here the sum is exact, and is rounded once at the end.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, ListArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type, Int64Type};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Expr, ExprSchemable, Signature, Volatility, WindowFunctionDefinition,
};

/// `schema` is that of the rows that are added up.
pub fn add_floats_exactly(mut expr: Expr, schema: &DFSchema) -> Transformed<Expr> {
    let (function, arguments) = match &mut expr {
        Expr::AggregateFunction(call) => (&mut call.func, &call.params.args),
        Expr::WindowFunction(call) => match &mut call.fun {
            WindowFunctionDefinition::AggregateUDF(function) => (function, &call.params.args),
            WindowFunctionDefinition::WindowUDF(_) => return Transformed::no(expr),
        },
        _ => return Transformed::no(expr),
    };
    let is_float = |argument: &Expr| argument.get_type(schema).is_ok_and(|data_type| data_type.is_floating());
    let Some(exact) = exact_total(function.name()).filter(|_| arguments.iter().all(is_float)) else {
        return Transformed::no(expr);
    };
    *function = exact;
    Transformed::yes(expr)
}

/// What stands for the function of this name, if it adds up.
pub fn exact_total(name: &str) -> Option<Arc<AggregateUDF>> {
    let exact = ExactTotal { is_average: name == "avg", signature: Signature::any(1, Volatility::Immutable) };
    matches!(name, "sum" | "avg").then(|| Arc::new(AggregateUDF::new_from_impl(exact)))
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ExactTotal {
    is_average: bool,
    signature: Signature,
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
        let terms = DataType::new_list(DataType::Float64, true);
        let field =
            |part: &str, data_type| Arc::new(Field::new(format!("{}[{part}]", arguments.name), data_type, true));
        Ok(vec![field("terms", terms), field("count", DataType::Int64)])
    }

    fn accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        let distinct = arguments.is_distinct.then(BTreeSet::new);
        Ok(Box::new(Total { is_average: self.is_average, sum: ExactSum::default(), count: 0, distinct }))
    }
}

/// A sum without rounding, by Shewchuk's method.
#[derive(Debug, Default)]
struct ExactSum {
    /// They share no binary digit, the smallest comes first, and together they are the sum of the finite terms.
    partials: Vec<f64>,
    /// How many terms are NaN, infinity and minus infinity. A window takes terms out again, so flags would not do.
    not_finite: [i64; 3],
}

const NOT_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

/// The rounded sum of two numbers, and what the rounding has lost.
fn two_sum(one: f64, other: f64) -> (f64, f64) {
    let (large, small) = if one.abs() < other.abs() { (other, one) } else { (one, other) };
    let rounded = large + small;
    (rounded, small - (rounded - large))
}

impl ExactSum {
    /// `times` is 1, or -1 to take the term out.
    fn add(&mut self, term: f64, times: i64) {
        if !term.is_finite() {
            self.not_finite[if term.is_nan() { 0 } else { 1 + usize::from(term < 0.0) }] += times;
            return;
        }
        let mut carried = term * times as f64;
        let mut kept = 0;
        for at in 0..self.partials.len() {
            let (rounded, lost) = two_sum(carried, self.partials[at]);
            if !rounded.is_finite() {
                self.partials.clear();
                return self.add(rounded, 1);
            }
            if lost != 0.0 {
                self.partials[kept] = lost;
                kept += 1;
            }
            carried = rounded;
        }
        self.partials.truncate(kept);
        self.partials.push(carried);
    }

    fn infinite_terms(&self) -> impl Iterator<Item = f64> {
        NOT_FINITE.into_iter().zip(self.not_finite).filter(|(_, count)| *count > 0).map(|(term, _)| term)
    }

    /// The float that is nearest to it.
    fn rounded(&self) -> f64 {
        if let Some(total) = self.infinite_terms().reduce(|total, term| total + term) {
            return if total.is_nan() { f64::NAN } else { total };
        }
        let mut total = 0.0;
        for (at, &partial) in self.partials.iter().enumerate().rev() {
            let lost;
            (total, lost) = two_sum(total, partial);
            if lost != 0.0 {
                // If it lies just between two floats so far, the next partial decides.
                let leans_further = at > 0 && (lost < 0.0) == (self.partials[at - 1] < 0.0);
                let further = total + 2.0 * lost;
                return if leans_further && further - total == 2.0 * lost { further } else { total };
            }
        }
        total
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
        let terms: Vec<_> = match &self.distinct {
            Some(seen) => seen.iter().map(|bits| Some(f64::from_bits(*bits))).collect(),
            None => self.sum.partials.iter().copied().chain(self.sum.infinite_terms()).map(Some).collect(),
        };
        let terms = ListArray::from_iter_primitive::<Float64Type, _, _>([Some(terms)]);
        Ok(vec![ScalarValue::List(Arc::new(terms)), self.count.into()])
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let count = self.count + states[1].as_primitive::<Int64Type>().iter().flatten().sum::<i64>();
        for terms in states[0].as_list::<i32>().iter().flatten() {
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
        let values = self.sum.partials.capacity() + 2 * self.distinct.as_ref().map_or(0, BTreeSet::len);
        size_of::<Self>() + values * size_of::<f64>()
    }
}

#[cfg(test)]
mod tests {
    use super::ExactSum;

    #[test]
    fn every_order_gives_the_nearest_float() {
        let cases: [(&[f64], f64); 4] = [
            (&[0.1, 0.2, 0.3], 0.6),
            (&[1e100, 1.0, -1e100, 1e-100], 1.0),
            (&[1e16, 1.0, 1e-16], 10_000_000_000_000_002.0),
            (&[f64::INFINITY, 1.0, 2.0], f64::INFINITY),
        ];
        for (terms, nearest) in cases {
            let mut terms = terms.to_vec();
            for turn in 0..2 * terms.len() {
                terms.rotate_left(1);
                if turn == terms.len() {
                    terms.reverse();
                }
                let mut sum = ExactSum::default();
                terms.iter().for_each(|term| sum.add(*term, 1));
                assert_eq!(sum.rounded(), nearest, "{terms:?}");
            }
        }
    }
}
