//! Numbers as exact decimals, so that a type can be asked whether it would keep one.

use serde::{Deserialize, Serialize};

/// The decimal mark and the mark between groups of digits.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct NumberStyle {
    pub decimal: char,
    pub thousands: Option<char>,
}

impl NumberStyle {
    pub const POINT: Self = Self { decimal: '.', thousands: None };
    /// No mark at all, for columns that have shown none yet.
    pub const WHOLE: Self = Self { decimal: char::MAX, thousands: None };

    /// The length of the group mark that `text` starts with. Spreadsheets write a space as a no-break one.
    fn group_mark(self, text: &[u8]) -> Option<usize> {
        let mark = self.thousands?;
        let spellings: &[char] = match mark {
            ' ' => &[' ', '\u{a0}', '\u{202f}'],
            '\'' => &['\'', '’'],
            _ => &[mark],
        };
        spellings.iter().find(|c| text.starts_with(c.encode_utf8(&mut [0; 4]).as_bytes())).map(|c| c.len_utf8())
    }
}

/// `digits` × 10^`exponent`, with no zero at the end of `digits`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Number {
    negative: bool,
    digits: u128,
    exponent: i32,
    /// It has more than 38 significant digits; those past them are dropped.
    too_long: bool,
    /// Zeros that were read and are not yet in `digits`.
    zeros: u32,
    /// It has a plus sign or a leading zero, as phone numbers and codes do.
    pub is_code: bool,
    pub has_fraction: bool,
    pub exponent_form: Option<ExponentForm>,
}

/// How far a number that is written with an exponent can be taken for an exact whole number.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExponentForm {
    /// `1e+05`, as R writes a round number. It does so only if that is exact.
    Round,
    /// `1.2345678E7` gives every digit, and `1.0E7` is too round to have been shortened.
    Complete,
    /// `5.01235E+12`, as a spreadsheet shows a long number and then saves it.
    Shortened,
}

impl Number {
    pub fn parse(text: &[u8], style: NumberStyle) -> Option<Self> {
        let mut number = Self { negative: text.first() == Some(&b'-'), ..Self::default() };
        let unsigned = text.strip_prefix(b"-").or_else(|| text.strip_prefix(b"+")).unwrap_or(text);
        if unsigned.len() > 1000 {
            return None;
        }
        let (mut whole, mut rest) = number.push_digits(unsigned);
        let first_group = whole;
        let mut last_group = None;
        while let Some(mark) = style.group_mark(rest) {
            let (group, after) = number.push_digits(&rest[mark..]);
            // Groups before the last may have two digits, as in 12,34,567.
            if !(1..=3).contains(&first_group) || !(2..=3).contains(&group) {
                return None;
            }
            (whole, rest, last_group) = (whole + group, after, Some(group));
        }
        let leading_zero = whole > 1 && unsigned[0] == b'0';
        if last_group.is_some_and(|group| group != 3 || leading_zero) {
            return None;
        }
        number.is_code = text.first() == Some(&b'+') || leading_zero;
        if rest.first().is_some_and(|&mark| char::from(mark) == style.decimal) {
            let (fraction, after) = number.push_digits(&rest[1..]);
            if fraction == 0 {
                return None;
            }
            number.exponent -= i32::try_from(fraction).ok()?;
            (number.has_fraction, rest) = (true, after);
        }
        if let [letter @ (b'e' | b'E'), power @ ..] = rest {
            number.exponent += i32::from(std::str::from_utf8(power).ok()?.parse::<i16>().ok()?);
            number.exponent_form = Some(number.form(*letter, power.starts_with(b"+")));
            rest = &[];
        }
        number.exponent = if number.digits == 0 { 0 } else { number.exponent + number.zeros.cast_signed() };
        (rest.is_empty() && (whole > 0 || number.has_fraction)).then_some(number)
    }

    pub fn negated(self) -> Self {
        Self { negative: !self.negative, ..self }
    }

    /// `exponent` is still the number of zeros that the exponent puts after the written digits.
    fn form(&self, letter: u8, has_plus: bool) -> ExponentForm {
        if self.exponent <= 0 || self.digits == 0 {
            return ExponentForm::Complete;
        }
        // Spreadsheets and printf keep six digits, and fewer only if the last are zeros or the cell is narrow.
        let whole_digits = self.length() + self.zeros + self.exponent.cast_unsigned();
        let is_round = self.length() <= 3 || (self.length() <= 5 && whole_digits <= 11);
        match (is_round, letter, has_plus) {
            (true, b'e', true) => ExponentForm::Round,
            (true, _, false) => ExponentForm::Complete,
            _ => ExponentForm::Shortened,
        }
    }

    fn push_digits<'a>(&mut self, text: &'a [u8]) -> (usize, &'a [u8]) {
        let count = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
        for digit in text[..count].iter().map(|byte| u128::from(byte - b'0')) {
            if digit == 0 {
                self.zeros += u32::from(self.digits > 0);
            } else if self.length() + self.zeros < 38 {
                self.digits = self.digits * 10_u128.pow(self.zeros + 1) + digit;
                self.zeros = 0;
            } else {
                self.too_long = true;
                self.zeros += 1;
            }
        }
        (count, &text[count..])
    }

    fn length(&self) -> u32 {
        self.digits.checked_ilog10().map_or(0, |log| log + 1)
    }

    /// The digits that a decimal type needs before and after the point, if any can hold it.
    pub fn width(&self) -> Option<(u32, u32)> {
        let whole = (self.length().cast_signed() + self.exponent).max(0).cast_unsigned();
        (!self.too_long).then_some((whole, (-self.exponent).max(0).cast_unsigned()))
    }

    /// The value times 10^`scale`, if that is a whole number.
    pub fn scaled(&self, scale: i32) -> Option<i128> {
        let factor = 10_i128.checked_pow(u32::try_from(self.exponent + scale).ok()?)?;
        let value = if self.too_long { return None } else { i128::try_from(self.digits).ok()?.checked_mul(factor)? };
        Some(if self.negative { -value } else { value })
    }

    pub fn nearest_double(&self) -> f64 {
        let value: f64 = format!("{}e{}", self.digits, self.exponent).parse().unwrap_or(f64::INFINITY);
        (if self.negative { -value } else { value }) + 0.0
    }

    /// The double whose shortest spelling is this number.
    pub fn exact_double(&self) -> Option<f64> {
        let value = self.nearest_double();
        let back = Self::parse(format!("{value:e}").as_bytes(), NumberStyle::POINT)?;
        (!self.too_long && back.digits == self.digits && back.exponent == self.exponent).then_some(value)
    }

    /// The same, or else the double that prints as this number. Programs print 17 digits, so that no double is lost.
    pub fn printed_double(&self) -> Option<f64> {
        let value = self.nearest_double();
        let prints_so = |digits: u32| {
            let printed = format!("{value:.*e}", digits as usize - 1);
            Self::parse(printed.as_bytes(), NumberStyle::POINT)
                .is_some_and(|back| back.digits == self.digits && back.exponent == self.exponent)
        };
        self.exact_double().or_else(|| (!self.too_long && prints_so(self.length().max(16))).then_some(value))
    }
}

/// Whether the text is what a spreadsheet makes of a long number, such as `5.01235E+12`.
#[inline]
pub fn is_spreadsheet_exponent(text: &[u8]) -> bool {
    let [first, fraction @ .., b'E', b'+', b'0'..=b'9', b'0'..=b'9'] = text else { return false };
    let is_fraction = match fraction {
        [b'.' | b',', digits @ ..] => digits.iter().all(u8::is_ascii_digit),
        other => other.is_empty(),
    };
    first.is_ascii_digit() && is_fraction
}

/// The usual whole number, quickly. `None` only means that [`Number::parse`] must look.
#[inline]
pub fn plain_integer(text: &[u8]) -> Option<i64> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let canonical = matches!(digits, [b'1'..=b'9', ..] | [b'0']);
    canonical.then(|| lexical_core::parse(text).ok()).flatten()
}

/// The usual decimal of up to 15 digits, which a double always keeps. One division rounds it correctly.
#[inline]
pub fn plain_double(text: &[u8], decimal: char) -> Option<f64> {
    const POWERS: [f64; 15] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    let ends_in_digit = digits.last().is_some_and(u8::is_ascii_digit);
    if digits.len() > 15 || !ends_in_digit || matches!(digits, [b'0', b'0'..=b'9', ..]) {
        return None;
    }
    let mut value = 0_i64;
    let mut scale = 0;
    for (at, &byte) in digits.iter().enumerate() {
        if byte.is_ascii_digit() {
            value = value * 10 + i64::from(byte - b'0');
        } else if char::from(byte) == decimal && scale == 0 {
            scale = digits.len() - at - 1;
        } else {
            return None;
        }
    }
    Some((if digits.len() < text.len() { -value } else { value }) as f64 / POWERS[scale])
}

pub fn special_double(text: &[u8]) -> Option<f64> {
    let is = |word: &str| text.eq_ignore_ascii_case(word.as_bytes());
    if is("nan") || is("-nan") {
        Some(f64::NAN)
    } else if is("inf") || is("infinity") {
        Some(f64::INFINITY)
    } else {
        (is("-inf") || is("-infinity")).then_some(f64::NEG_INFINITY)
    }
}
