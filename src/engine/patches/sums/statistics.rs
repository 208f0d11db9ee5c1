//! Variances, covariances and regressions.
//!
//! All follow from the sums of the values, of their squares and of their products. With rounded sums that formula loses its
//! digits when the values are large and close together. With exact ones it does not.

use std::collections::BTreeSet;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, FieldRef, Float64Type, Int64Type};
use datafusion::common::ScalarValue;
use datafusion::error::Result;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDFImpl, Signature, Volatility};
use strum::{EnumString, IntoStaticStr};

use super::exact::ExactSum;
use super::{list_of, state_fields};

/// The names are DataFusion's. The first argument is `y` and the second `x`, as in a regression.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
enum Statistic {
    Var,
    VarPop,
    Stddev,
    StddevPop,
    CovarSamp,
    CovarPop,
    Corr,
    RegrSlope,
    RegrIntercept,
    #[strum(serialize = "regr_r2")]
    RegrR2,
    RegrAvgx,
    RegrAvgy,
    RegrSxx,
    RegrSyy,
    RegrSxy,
}

impl Statistic {
    fn arguments(self) -> usize {
        if matches!(self, Self::Var | Self::VarPop | Self::Stddev | Self::StddevPop) { 1 } else { 2 }
    }

    /// `None` if the rows are too few, or do not vary where they must.
    fn of(self, sums: &Sums) -> Option<f64> {
        if sums.count == 0 {
            return None;
        }
        let count = sums.count as f64;
        // Values that are tiny enough for their squares to round could leave a trace below zero.
        let xx = sums.comoment(&sums.xx, &sums.x, &sums.x).abs();
        let yy = sums.comoment(&sums.yy, &sums.y, &sums.y).abs();
        let xy = sums.comoment(&sums.xy, &sums.x, &sums.y);
        let of_sample = |comoment: f64| (sums.count > 1).then(|| comoment / (count * (count - 1.0)));
        let of_population = |comoment: f64| Some(comoment / (count * count));
        let slope = (xx != 0.0).then(|| xy / xx);
        let r2 = (xx != 0.0 && yy != 0.0).then(|| ((xy / xx) * (xy / yy)).clamp(0.0, 1.0));
        match self {
            Self::Var => of_sample(yy),
            Self::VarPop => of_population(yy),
            Self::Stddev => of_sample(yy).map(f64::sqrt),
            Self::StddevPop => of_population(yy).map(f64::sqrt),
            Self::CovarSamp => of_sample(xy),
            Self::CovarPop => of_population(xy),
            Self::Corr => r2.map(|r2| r2.sqrt().copysign(xy)),
            Self::RegrSlope => slope,
            Self::RegrIntercept => slope.map(|slope| (sums.y.rounded() - slope * sums.x.rounded()) / count),
            Self::RegrR2 => r2,
            Self::RegrAvgx => Some(sums.x.rounded() / count),
            Self::RegrAvgy => Some(sums.y.rounded() / count),
            Self::RegrSxx => Some(xx / count),
            Self::RegrSyy => Some(yy / count),
            Self::RegrSxy => Some(xy / count),
        }
    }
}

/// A statistic of one argument leaves the sums with `x` empty.
#[derive(Debug, Default)]
struct Sums {
    count: i64,
    y: ExactSum,
    x: ExactSum,
    yy: ExactSum,
    xx: ExactSum,
    xy: ExactSum,
}

impl Sums {
    const COUNT: usize = 5;

    fn each(&mut self) -> [&mut ExactSum; Self::COUNT] {
        [&mut self.y, &mut self.x, &mut self.yy, &mut self.xx, &mut self.xy]
    }

    /// `times` is 1, or -1 to take the row out.
    fn add(&mut self, y: f64, x: Option<f64>, times: i64) {
        self.count += times;
        self.y.add(y, times);
        self.yy.add_product(y, y, times);
        if let Some(x) = x {
            self.x.add(x, times);
            self.xx.add_product(x, x, times);
            self.xy.add_product(x, y, times);
        }
    }

    /// The count times the sum of the products, less the product of the sums. That is the covariance times the count squared.
    fn comoment(&self, products: &ExactSum, one: &ExactSum, other: &ExactSum) -> f64 {
        let mut difference = ExactSum::default();
        for term in products.terms() {
            difference.add_product(self.count as f64, term, 1);
        }
        for term in one.terms() {
            for other_term in other.terms() {
                difference.add_product(-term, other_term, 1);
            }
        }
        difference.rounded()
    }
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct ExactStatistic {
    statistic: Statistic,
    signature: Signature,
}

impl ExactStatistic {
    pub fn named(name: &str) -> Option<Self> {
        let statistic: Statistic = name.parse().ok()?;
        let signature = Signature::exact(vec![DataType::Float64; statistic.arguments()], Volatility::Immutable);
        Some(Self { statistic, signature })
    }
}

impl AggregateUDFImpl for ExactStatistic {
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
        Ok(state_fields(arguments.name, if arguments.is_distinct { 2 } else { Sums::COUNT }))
    }

    fn accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        let distinct = arguments.is_distinct.then(BTreeSet::new);
        Ok(Box::new(Moments { statistic: self.statistic, sums: Sums::default(), distinct }))
    }
}

#[derive(Debug)]
struct Moments {
    statistic: Statistic,
    sums: Sums,
    /// With `DISTINCT`, the bits of `y` and `x` so far.
    distinct: Option<BTreeSet<(u64, u64)>>,
}

impl Moments {
    /// A row with a NULL does not count.
    fn add(&mut self, columns: &[ArrayRef], times: i64) {
        let has_x = self.statistic.arguments() == 2;
        let all_y = columns[0].as_primitive::<Float64Type>();
        let all_x = columns[usize::from(has_x)].as_primitive::<Float64Type>();
        for row in all_y.iter().zip(all_x) {
            if let (Some(y), Some(x)) = row
                && self.distinct.as_mut().is_none_or(|seen| seen.insert((y.to_bits(), x.to_bits())))
            {
                self.sums.add(y, has_x.then_some(x), times);
            }
        }
    }
}

impl Accumulator for Moments {
    fn update_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.add(values, 1);
        Ok(())
    }

    fn retract_batch(&mut self, values: &[ArrayRef]) -> Result<()> {
        self.add(values, -1);
        Ok(())
    }

    fn supports_retract_batch(&self) -> bool {
        self.distinct.is_none()
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        let mut state = vec![self.sums.count.into()];
        if let Some(seen) = &self.distinct {
            state.push(list_of(seen.iter().map(|(y, _)| f64::from_bits(*y))));
            state.push(list_of(seen.iter().map(|(_, x)| f64::from_bits(*x))));
        } else {
            state.extend(self.sums.each().map(|sum| list_of(sum.terms())));
        }
        Ok(state)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        let lists = |at: usize| states[at].as_list::<i32>().iter().flatten();
        if self.distinct.is_some() {
            for (all_y, all_x) in lists(1).zip(lists(2)) {
                self.add(&[all_y, all_x], 1);
            }
            return Ok(());
        }
        self.sums.count += states[0].as_primitive::<Int64Type>().iter().flatten().sum::<i64>();
        for (sum, at) in self.sums.each().into_iter().zip(1..) {
            for terms in lists(at) {
                for &term in terms.as_primitive::<Float64Type>().values() {
                    sum.add(term, 1);
                }
            }
        }
        Ok(())
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        // The sign of a NaN says nothing, but would tell two of them apart.
        let value = self.statistic.of(&self.sums).map(|value| if value.is_nan() { f64::NAN } else { value });
        Ok(ScalarValue::Float64(value))
    }

    fn size(&self) -> usize {
        let Sums { y, x, yy, xx, xy, .. } = &self.sums;
        let seen_bytes = 2 * size_of::<(u64, u64)>() * self.distinct.as_ref().map_or(0, BTreeSet::len);
        size_of::<Self>() + seen_bytes + [y, x, yy, xx, xy].map(ExactSum::heap_bytes).iter().sum::<usize>()
    }
}
