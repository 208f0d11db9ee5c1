//! Sums, averages, variances, covariances and regressions.
//!
//! All follow from the sums of the values, of their squares and of their products. With rounded sums the formula for a
//! variance loses its digits when the values are large and close together. With exact ones it does not.

use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr};

use super::exact::ExactSum;

/// The place of each sum. A statistic keeps only as many of the first ones as it needs.
const Y: usize = 0;
const YY: usize = 1;
const X: usize = 2;
const XX: usize = 3;
const XY: usize = 4;

/// The names are DataFusion's. The first argument is `y` and the second `x`, as in a regression.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, EnumString, IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum Statistic {
    Sum,
    Avg,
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
    pub fn sums(self) -> usize {
        match self {
            Self::Sum | Self::Avg => Y + 1,
            Self::Var | Self::VarPop | Self::Stddev | Self::StddevPop => YY + 1,
            _ => XY + 1,
        }
    }

    pub fn arguments(self) -> usize {
        if self.sums() > X { 2 } else { 1 }
    }

    /// `None` if the rows are too few, or do not vary where they must.
    pub fn of(self, sums: &Sums) -> Option<f64> {
        if sums.count == 0 {
            return None;
        }
        let count = sums.count as f64;
        let total = |at: usize| sums.each[at].rounded();
        // Values that are tiny enough for their squares to round could leave a trace below zero.
        let xx = || sums.comoment(XX, X, X).abs();
        let yy = || sums.comoment(YY, Y, Y).abs();
        let xy = || sums.comoment(XY, X, Y);
        let of_sample = |comoment: f64| (sums.count > 1).then(|| comoment / (count * (count - 1.0)));
        let of_population = |comoment: f64| Some(comoment / (count * count));
        let per = |spread: f64| (spread != 0.0).then(|| xy() / spread);
        let r2 = || Some((per(xx())? * per(yy())?).clamp(0.0, 1.0));
        let value = match self {
            Self::Sum => Some(total(Y)),
            Self::Avg | Self::RegrAvgy => Some(total(Y) / count),
            Self::Var => of_sample(yy()),
            Self::VarPop => of_population(yy()),
            Self::Stddev => of_sample(yy()).map(f64::sqrt),
            Self::StddevPop => of_population(yy()).map(f64::sqrt),
            Self::CovarSamp => of_sample(xy()),
            Self::CovarPop => of_population(xy()),
            Self::Corr => r2().map(|r2| r2.sqrt().copysign(xy())),
            Self::RegrSlope => per(xx()),
            Self::RegrIntercept => per(xx()).map(|slope| (total(Y) - slope * total(X)) / count),
            Self::RegrR2 => r2(),
            Self::RegrAvgx => Some(total(X) / count),
            Self::RegrSxx => Some(xx() / count),
            Self::RegrSyy => Some(yy() / count),
            Self::RegrSxy => Some(xy() / count),
        };
        // The sign of a NaN says nothing, but would tell two of them apart.
        value.map(|value| if value.is_nan() { f64::NAN } else { value })
    }
}

/// What is kept of the rows of one group.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Sums {
    count: i64,
    each: Vec<ExactSum>,
}

impl Sums {
    pub fn new(statistic: Statistic) -> Self {
        Self { count: 0, each: vec![ExactSum::default(); statistic.sums()] }
    }

    /// About what the sums of one group take in memory. Each has a few partials.
    pub fn bytes(statistic: Statistic) -> usize {
        size_of::<Self>() + statistic.sums() * (size_of::<ExactSum>() + 4 * size_of::<f64>())
    }

    /// `times` is 1, or -1 to take the row out. A statistic of one argument does not look at `x`.
    pub fn add(&mut self, y: f64, x: f64, times: i64) {
        self.count += times;
        self.each[Y].add(y, times);
        if self.each.len() > YY {
            self.each[YY].add_product(y, y, times);
        }
        if self.each.len() > X {
            self.each[X].add(x, times);
            self.each[XX].add_product(x, x, times);
            self.each[XY].add_product(x, y, times);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        for (own, more) in self.each.iter_mut().zip(&other.each) {
            own.merge(more);
        }
    }

    /// The count times the sum of the products, less the product of the sums. That is the covariance times the count squared.
    fn comoment(&self, products: usize, one: usize, other: usize) -> f64 {
        let mut difference = ExactSum::default();
        for term in self.each[products].terms() {
            difference.add_product(self.count as f64, term, 1);
        }
        let other_terms = self.each[other].terms();
        for term in self.each[one].terms() {
            for &other_term in &other_terms {
                difference.add_product(-term, other_term, 1);
            }
        }
        difference.rounded()
    }
}
