//! A sum of floats without rounding, by Shewchuk's method.

use serde::{Deserialize, Serialize};

/// Terms of this size and more are added up apart from the others, so that no sum of partials overflows.
const LARGE: f64 = 1e280;

/// Those are divided by this. It is a power of two, so that rounds none of them.
const SCALE: f64 = (1_u128 << 64) as f64;

const NOT_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ExactSum {
    usual: Partials,
    extreme: Option<Box<Extreme>>,
}

/// The terms that few sums have.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Extreme {
    scaled_down: Partials,
    /// How many terms are NaN, infinity and minus infinity. A window takes terms out again, so flags would not do.
    not_finite: [i64; 3],
}

impl ExactSum {
    /// `times` is 1, or -1 to take the term out.
    pub fn add(&mut self, term: f64, times: i64) {
        if term.abs() < LARGE {
            return self.usual.add(term * times as f64);
        }
        let extreme = self.extreme.get_or_insert_default();
        if term.is_finite() {
            extreme.scaled_down.add(term / SCALE * times as f64);
        } else {
            extreme.not_finite[if term.is_nan() { 0 } else { 1 + usize::from(term < 0.0) }] += times;
        }
    }

    /// Adds the product of two numbers, and what its rounding has lost.
    pub fn add_product(&mut self, one: f64, other: f64, times: i64) {
        let rounded = one * other;
        self.add(rounded, times);
        let lost = one.mul_add(other, -rounded);
        if rounded.is_finite() && lost != 0.0 {
            self.add(lost, times);
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.usual.merge(&other.usual);
        if let Some(other) = &other.extreme {
            let extreme = self.extreme.get_or_insert_default();
            extreme.scaled_down.merge(&other.scaled_down);
            for (own, more) in extreme.not_finite.iter_mut().zip(other.not_finite) {
                *own += more;
            }
        }
    }

    /// A few terms that have the same sum.
    pub fn terms(&self) -> Vec<f64> {
        let mut terms = self.usual.0.clone();
        if let Some(extreme) = &self.extreme {
            terms.extend(extreme.scaled_down.0.iter().map(|partial| partial * SCALE));
            for (term, count) in NOT_FINITE.into_iter().zip(extreme.not_finite) {
                if count > 0 {
                    terms.push(term);
                }
            }
        }
        terms
    }

    /// The float that is nearest to it.
    pub fn rounded(&self) -> f64 {
        if self.extreme.is_none() {
            return self.usual.rounded();
        }
        let terms = self.terms();
        let mut all = Partials::default();
        for &term in &terms {
            all.add(term);
        }
        // With an infinity or an overflow the partials say nothing, and a plain sum tells which it is.
        let nearest = all.rounded();
        if nearest.is_finite() { nearest } else { terms.iter().sum() }
    }
}

/// Floats that share no binary digit. The smallest comes first.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
struct Partials(Vec<f64>);

/// The rounded sum of two numbers, and what the rounding has lost.
fn two_sum(one: f64, other: f64) -> (f64, f64) {
    let (large, small) = if one.abs() < other.abs() { (other, one) } else { (one, other) };
    let rounded = large + small;
    (rounded, small - (rounded - large))
}

impl Partials {
    fn add(&mut self, term: f64) {
        let mut carried = term;
        let mut kept = 0;
        for at in 0..self.0.len() {
            let (rounded, lost) = two_sum(carried, self.0[at]);
            if lost != 0.0 {
                self.0[kept] = lost;
                kept += 1;
            }
            carried = rounded;
        }
        self.0.truncate(kept);
        self.0.push(carried);
    }

    fn merge(&mut self, other: &Self) {
        for &partial in &other.0 {
            self.add(partial);
        }
    }

    fn rounded(&self) -> f64 {
        let mut total = 0.0;
        for (at, &partial) in self.0.iter().enumerate().rev() {
            let lost;
            (total, lost) = two_sum(total, partial);
            if lost != 0.0 {
                // If it lies just between two floats so far, the next partial decides.
                let leans_further = at > 0 && (lost < 0.0) == (self.0[at - 1] < 0.0);
                let further = total + 2.0 * lost;
                return if leans_further && further - total == 2.0 * lost { further } else { total };
            }
        }
        total
    }
}

#[cfg(test)]
mod tests {
    use super::ExactSum;

    #[test]
    fn every_order_gives_the_nearest_float() {
        let cases: [(&[f64], f64); 7] = [
            (&[0.1, 0.2, 0.3], 0.6),
            (&[1e100, 1.0, -1e100, 1e-100], 1.0),
            (&[1e16, 1.0, 1e-16], 10_000_000_000_000_002.0),
            (&[f64::INFINITY, 1.0, 2.0], f64::INFINITY),
            (&[1e308, 1e308, -1e308], 1e308),
            (&[1e308, 1e308, 1.0, -1e308, -1e308], 1.0),
            (&[-1e308, -1e308, 1.0], f64::NEG_INFINITY),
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
