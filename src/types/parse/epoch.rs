//! Times that are written as a number of seconds, milliseconds or microseconds since 1970.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::number::{self, Number, NumberStyle};

/// The years 1 to 9999. A number in a finer unit than the configured one lies far beyond them.
const CALENDAR: Range<i64> = -62_135_596_800_000_000..253_402_300_800_000_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, Serialize, Deserialize)]
pub enum EpochUnit {
    #[strum(serialize = "epoch_seconds")]
    Seconds,
    #[strum(serialize = "epoch_millis")]
    Millis,
    #[strum(serialize = "epoch_micros")]
    Micros,
}

impl EpochUnit {
    /// The microseconds since 1970. `None` if the text is no number, or none that is exactly a time.
    pub fn parse(self, text: &[u8]) -> Option<i64> {
        let digits = match self {
            Self::Seconds => 6,
            Self::Millis => 3,
            Self::Micros => 0,
        };
        let micros = match number::plain_integer(text) {
            Some(whole) => whole.checked_mul(10_i64.pow(digits))?,
            None => i64::try_from(Number::parse(text, NumberStyle::POINT)?.scaled(digits.cast_signed())?).ok()?,
        };
        CALENDAR.contains(&micros).then_some(micros)
    }
}
