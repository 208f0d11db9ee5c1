//! What a spreadsheet leaves in a CSV file that it saves: the errors of its formulas, and shortened numbers.

use serde::{Deserialize, Serialize};

use crate::Error;

/// `#N/A` is not among them, as it stands for NULL.
pub const ERROR_WORDS: [&str; 8] = ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!", "#CALC!"];

/// A spreadsheet writes all digits of a smaller number.
const LEAST_SHORTENED: f64 = 1e11;

#[inline]
pub fn is_error_word(field: &[u8]) -> bool {
    field.starts_with(b"#") && ERROR_WORDS.iter().any(|word| word.as_bytes() == field)
}

/// A delivered value such as `5.01235E+12`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Shortened {
    pub column: String,
    value: f64,
    digits: usize,
    /// The error for a table that has the whole code.
    pub refusal: Error,
}

impl Shortened {
    /// `None` if the number is too small to have been shortened.
    pub fn new(column: &str, text: &str, refusal: Error) -> Option<Self> {
        let value = text.replace(',', ".").parse().ok().filter(|value| *value >= LEAST_SHORTENED)?;
        let digits = text.split('E').next()?.bytes().filter(u8::is_ascii_digit).count();
        Some(Self { column: column.to_owned(), value, digits, refusal })
    }

    /// Whether a stored value is another whole number that rounds to this one.
    ///
    /// A spreadsheet keeps six digits, and fewer in a narrow cell. Measurements may agree in fewer by chance.
    pub fn stands_for(&self, stored: &str, is_measure: bool) -> bool {
        let code = stored.strip_suffix(".0").unwrap_or(stored);
        if code.len() < 12 || !code.bytes().all(|byte| byte.is_ascii_digit()) {
            return false;
        }
        let digits = self.digits.max(if is_measure { 6 } else { 3 });
        let last_place = 10_f64.powf(self.value.log10().floor() + 1.0 - digits as f64);
        let distance = (code.parse().unwrap_or(f64::NAN) - self.value).abs();
        distance <= last_place / 2.0 && (distance > 0.0 || !is_measure)
    }
}
