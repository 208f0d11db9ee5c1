//! The readings that all values of a column fit, and the choice among them.
//!
//! Where the values fit two readings that give different results, nothing is guessed. The error then names the setting
//! that decides it.

use arrow::datatypes::DataType;

use super::decide::{Choice, CsvContext};
use super::evidence::{Evidence, Witness};
use crate::config::{SchemaPolicy, Separator};
use crate::model::Habits;
use crate::source::intake::expect::ColumnSpec;
use crate::source::intake::settle::{HELP_ON_EPOCHS, has_zone};
use crate::source::intake::spreadsheet::is_error_word;
use crate::types::parse::date::DayOrder;
use crate::types::parse::number::{Number, NumberStyle};
use crate::types::parse::{Exponents, Reading, TypeOrigin};
use crate::types::{TEXT, type_name};
use crate::{Error, Result};

const POINT_BETWEEN_THOUSANDS: NumberStyle = NumberStyle { decimal: ',', thousands: Some('.') };

/// What a message says of a whole number or a code in exponent form.
pub const SHORTENED: &str = "is in exponent form, and may have lost digits";

/// The advice for such a value. `data_type` is the type that would take it as it is.
pub fn shortened_help(spec: &ColumnSpec, data_type: &str) -> String {
    format!(
        "a spreadsheet does this to long numbers; export the file again without one, or with the column formatted as text. If the value is meant, pin the column: {}",
        spec.pin(data_type)
    )
}

/// A column with the readings that no value has ruled out. Each list is in order of preference.
pub struct Fitting<'a> {
    pub spec: &'a ColumnSpec,
    pub evidence: &'a Evidence,
    context: &'a CsvContext<'a>,
    numbers: Vec<NumberFit>,
    dates: Vec<Reading>,
    boolean: Option<Reading>,
}

struct NumberFit {
    reading: Reading,
    /// Whether some value has this reading's decimal mark.
    has_fraction: bool,
}

impl NumberFit {
    fn style(&self) -> NumberStyle {
        self.reading.numbers
    }
}

/// What comes of trying to read a column as numbers, as dates or as booleans.
enum Verdict {
    Read(Reading),
    /// It fits in more than one way. The error is for the case that no later value settles it.
    Unsettled(Error),
    NoFit,
}

impl<'a> Fitting<'a> {
    pub fn new(spec: &'a ColumnSpec, evidence: &'a Evidence, context: &'a CsvContext<'a>) -> Self {
        let mut column = Self { spec, evidence, context, numbers: Vec::new(), dates: Vec::new(), boolean: None };
        for candidate in &evidence.candidates {
            let Some(reading) = candidate.viable() else { continue };
            if reading.data_type.is_numeric() {
                column.numbers.push(NumberFit { reading, has_fraction: candidate.has_fraction });
            } else if reading.data_type.is_temporal() {
                column.dates.push(reading);
            } else if reading.data_type == DataType::Boolean {
                column.boolean = Some(reading);
            }
        }
        column
    }

    /// The style that this column's values prove: they have a fraction, and fit only one decimal mark.
    pub fn settled_style(&self) -> Option<NumberStyle> {
        let with_fraction = self.numbers.iter().filter(|fit| fit.has_fraction);
        let plainest = with_fraction.map(NumberFit::style).min_by_key(|style| style.thousands.is_some())?;
        self.numbers.iter().all(|fit| fit.style().decimal == plainest.decimal).then_some(plainest)
    }

    /// The order of day and month that this column's values prove.
    pub fn settled_order(&self) -> Option<DayOrder> {
        let order = self.dates.first()?.dates.order?;
        self.dates.iter().all(|reading| reading.dates.order == Some(order)).then_some(order)
    }

    /// Whether the column has a type, and its values have ruled out each way of reading them as that.
    pub fn is_stuck(&self) -> bool {
        self.spec.settled_type().is_some() && self.choose(self.context.habits, false).is_err()
    }

    /// `known` is what the other columns and earlier files have shown.
    pub fn choose(&self, known: Habits, is_final: bool) -> Result<Choice> {
        let settled_type = self.spec.settled_type();
        if settled_type == Some(&TEXT) {
            return Ok(Choice::Text);
        }
        if settled_type.is_none() && self.evidence.first.is_none() {
            return Ok(Choice::TextSoFar);
        }

        // As text, `1.0` would be another key than the `1` of a later file. No two of these keys are the same number.
        if settled_type.is_none()
            && self.spec.is_key
            && !self.evidence.not_point_zero
            && let Some(reading) = self.as_whole_key()
        {
            return Ok(Choice::Typed(reading));
        }

        // A value in a configured date format, such as 20250131, is a date before it is a number.
        let number = self.as_number(known.numbers);
        let boolean = self.as_boolean();
        let date = self.as_date(known.dates);
        let verdicts = if self.evidence.not_formatted { [number, boolean, date] } else { [date, number, boolean] };
        for verdict in verdicts {
            match verdict {
                Verdict::Read(reading) => return Ok(Choice::Typed(reading)),
                Verdict::Unsettled(error) if is_final => return Err(error),
                Verdict::Unsettled(_) => return Ok(Choice::Open),
                Verdict::NoFit => {}
            }
        }
        match settled_type {
            Some(data_type) => Err(misfit(self.spec, data_type, self.culprit(), self.context)),
            None if self.numbers.is_empty() => Ok(Choice::Text),
            None => Ok(Choice::TextSoFar),
        }
    }

    /// The reading for a key whose values are all like `1.0`, with the decimal mark that they have.
    fn as_whole_key(&self) -> Option<Reading> {
        let decimal = self.evidence.first.as_ref()?.value.chars().rev().nth(1)?;
        let plain = Reading::plain(&DataType::Int64, TypeOrigin::Stored)?;
        Some(Reading { numbers: NumberStyle { decimal, thousands: None }, exponents: Exponents::OnlyRound, ..plain })
    }

    /// Whether the table has whole numbers in this column.
    fn holds_whole_numbers(&self) -> bool {
        self.spec.settled_type().is_some_and(DataType::is_integer)
    }

    fn as_boolean(&self) -> Verdict {
        self.boolean.clone().map_or(Verdict::NoFit, Verdict::Read)
    }

    fn as_number(&self, known: Option<NumberStyle>) -> Verdict {
        if self.numbers.is_empty() {
            return Verdict::NoFit;
        }
        if let Some(reading) = self.number_reading(known) {
            return Verdict::Read(reading);
        }
        if self.only_looks_like_numbers() {
            return Verdict::NoFit;
        }
        let problem = "could have a decimal mark or a thousands mark";
        let has_comma = self.evidence.first_marked.as_ref().is_some_and(|witness| witness.value.contains(','));
        let mark = if has_comma { ',' } else { '.' };
        let help = format!(
            "set `decimal` and `thousands` on the system, such as `thousands: \"{mark}\"` if 1{mark}234 is over a thousand, or `decimal: \"{mark}\"` if it is about one; or keep it as text with {}",
            self.spec.pin("string")
        );
        let error = self.context.error(self.spec, self.evidence.first_marked.as_ref(), problem);
        Verdict::Unsettled(error.with_help(help).needing("decimal"))
    }

    /// Decides the decimal mark: by the config, by the column's own values, or by the other columns, in that order.
    fn number_reading(&self, known: Option<NumberStyle>) -> Option<Reading> {
        if let Some(given) = self.context.options.numbers {
            return self.in_style(given).or_else(|| self.in_style(self.settled_style()?));
        }
        if let Some(settled) = self.settled_style() {
            return if self.context.allows(settled) { self.in_style(settled) } else { None };
        }
        if let Some(plain) = self.ungrouped('.')
            && self.ungrouped(',').is_some()
        {
            // No value has a mark yet. Where a point could be a thousands mark, the first one must be looked at.
            let numbers = if self.context.is_comma_separated() && !self.holds_whole_numbers() {
                plain.numbers
            } else {
                NumberStyle::WHOLE
            };
            return Some(Reading { numbers, ..plain });
        }
        match known {
            Some(known) => self.in_style(known).or_else(|| self.ungrouped(known.decimal)),
            // Semicolons come from the lands of the decimal comma, where 1.234 is over a thousand.
            None if self.context.delimiters.contains(&Separator::of_sign(b';')) => None,
            // Among whole numbers, 1.200 is likelier to be 1200 than the first fraction.
            None if self.holds_whole_numbers() && self.in_style(POINT_BETWEEN_THOUSANDS).is_some() => None,
            None => self.ungrouped('.'),
        }
    }

    /// Whether values that fit only doubtful number styles are better taken for something else than asked about.
    fn only_looks_like_numbers(&self) -> bool {
        if self.spec.settled_type().is_some() {
            // Such as `1.234.567` in a comma-separated file, which is a misfit and not an open question.
            return self.numbers.iter().all(|fit| !fit.has_fraction && !self.context.allows(fit.style()));
        }
        // `1,5` in a comma-separated file is likely a list, and `555 123` a phone number.
        let is_list = self.settled_style().is_some_and(|style| !self.context.allows(style));
        is_list || self.numbers.iter().all(|fit| matches!(fit.style().thousands, Some(' ' | '\'')))
    }

    fn in_style(&self, style: NumberStyle) -> Option<Reading> {
        self.numbers.iter().find(|fit| fit.style() == style).map(|fit| fit.reading.clone())
    }

    fn ungrouped(&self, decimal: char) -> Option<Reading> {
        self.in_style(NumberStyle { decimal, thousands: None })
    }

    fn as_date(&self, known: Option<DayOrder>) -> Verdict {
        // A reading without an order is for dates that need none, such as 2025-01-31.
        for order in [None, self.settled_order().or(known)] {
            if let Some(reading) = self.dates.iter().find(|reading| reading.dates.order == order) {
                return Verdict::Read(reading.clone());
            }
        }

        let evidence = self.evidence;
        let looks_like_dates = !evidence.not_dates && evidence.first_unclear.is_some();
        let example = if !self.dates.is_empty() {
            "\"%d/%m/%Y\" or \"%m/%d/%Y\""
        } else if looks_like_dates && self.spec.settled_type().is_none() {
            "\"%d/%m/%y\" for a two-digit year; if the order differs between rows or files, correct them"
        } else {
            return Verdict::NoFit;
        };
        let problem = "is a date whose day, month and year the column does not settle";
        let help = format!(
            "set `date_format` on the system, such as {example}; or keep it as text with {}",
            self.spec.pin("string")
        );
        let error = self.context.error(self.spec, evidence.first_unclear.as_ref(), problem);
        Verdict::Unsettled(error.with_help(help).needing("date_format"))
    }

    /// The value that ruled out the last likely reading.
    fn culprit(&self) -> Option<&Witness> {
        let mut last = None;
        for candidate in &self.evidence.candidates {
            let style = candidate.style();
            let is_configured = self.context.options.numbers == Some(style);
            if self.context.allows(style) && (style.thousands.is_none() || candidate.has_fraction || is_configured) {
                last = last.max(candidate.misfit.as_ref());
            }
        }
        last
    }
}

/// The error for a column that has a type, and a value that no reading of that type takes.
pub fn misfit(spec: &ColumnSpec, data_type: &DataType, witness: Option<&Witness>, context: &CsvContext<'_>) -> Error {
    let value = witness.map_or("", |witness| &witness.value);
    if is_error_word(value.as_bytes()) {
        let help = format!(
            "correct the formula and save the file again; if it means that there is no value, set `null_values: [\"{value}\"]` on the system; \
             if it is meant as text, pin the column: {}",
            spec.pin("string")
        );
        return context
            .error(spec, witness, "is the error of a spreadsheet's formula")
            .with_help(help)
            .needing("null_values");
    }
    if let Some(number) = Number::parse(value.replace(',', ".").as_bytes(), NumberStyle::POINT)
        && !spec.exponents().allow(&number)
    {
        let help = shortened_help(spec, if spec.is_key { "string" } else { "double" });
        return context.error(spec, witness, SHORTENED).with_help(help);
    }

    let problem = format!("does not fit the column's type, {}", type_name(data_type));
    if spec.epoch.is_some() {
        return context.error(spec, witness, &problem).with_help(HELP_ON_EPOCHS);
    }
    let lacks_zone = value.replace(' ', "T").parse::<chrono::NaiveDateTime>().is_ok();
    if lacks_zone && spec.pinned.is_none() && matches!(data_type, DataType::Timestamp(_, Some(_))) {
        let pin = spec.pin("timestamptz");
        let help = format!("if its times without a zone are in UTC, say so with {pin}; otherwise deliver their offset");
        return context.error(spec, witness, &problem).with_help(help);
    }

    if has_zone(value) && matches!(data_type, DataType::Timestamp(_, None) | DataType::Date32) {
        return context.error(spec, witness, &problem).with_help(spec.help_on_zone());
    }

    let is_fraction = value.parse::<f64>().is_ok() && value.contains(['.', 'e', 'E']);
    let otherwise = if is_fraction && spec.pinned.is_none() && context.policy != SchemaPolicy::Evolve {
        "`schema_policy: evolve` would widen the column"
    } else if is_fraction && spec.is_key {
        "a key is never widened to a fraction"
    } else if is_fraction {
        "a decimal type with enough digits also holds it, unless `decimal` names another mark"
    } else if data_type.is_numeric() {
        "for another spelling set `decimal`, `thousands` or `null_values`"
    } else if data_type.is_temporal() {
        "for another spelling set `date_format`, `timestamp_format` or `null_values`"
    } else {
        "if it means NULL, set `null_values`"
    };
    let help = format!("correct the extract, or pin the column to string with {}; {otherwise}", spec.pin("string"));
    context.error(spec, witness, &problem).with_help(help)
}
