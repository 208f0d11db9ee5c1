//! A sum of floats without rounding, by Shewchuk's method.

#[derive(Debug, Default)]
pub struct ExactSum {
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
    pub fn add(&mut self, term: f64, times: i64) {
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

    /// Adds the product of two numbers, and what its rounding has lost.
    pub fn add_product(&mut self, one: f64, other: f64, times: i64) {
        let rounded = one * other;
        self.add(rounded, times);
        let lost = one.mul_add(other, -rounded);
        if rounded.is_finite() && lost != 0.0 {
            self.add(lost, times);
        }
    }

    /// A few terms that have the same sum.
    pub fn terms(&self) -> impl Iterator<Item = f64> {
        self.partials.iter().copied().chain(self.infinite_terms())
    }

    pub fn heap_bytes(&self) -> usize {
        self.partials.capacity() * size_of::<f64>()
    }

    fn infinite_terms(&self) -> impl Iterator<Item = f64> {
        NOT_FINITE.into_iter().zip(self.not_finite).filter(|(_, count)| *count > 0).map(|(term, _)| term)
    }

    /// The float that is nearest to it.
    pub fn rounded(&self) -> f64 {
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
