//! From the evidence to one reading for each column.
//!
//! Columns help each other. If one column has `31/01/2025`, then `01/02/2025` in another is in February, and the table
//! remembers that for later files. So this module first finds the habits that the whole extract shows, and then lets each
//! column choose among the [readings that fit it](super::fitting).

use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};

use super::evidence::{Evidence, Witness};
use super::fitting::Fitting;
use crate::config::{CsvOptions, SchemaPolicy, Separator};
use crate::message::{Message, message};
use crate::model::{Habits, Note, Warning};
use crate::source::Reader;
use crate::source::find::file::Readable;
use crate::source::intake::expect::{ColumnSpec, Header};
use crate::types::parse::Reading;
use crate::types::parse::date::DayOrder;
use crate::types::parse::number::NumberStyle;
use crate::{Error, Result};

/// How a column is read.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum Choice {
    Typed(Reading),
    Text,
    /// Text, unless later values decide otherwise.
    TextSoFar,
    /// The values can be read in two ways. Unless a later one settles it, that is an error.
    Open,
}

impl Choice {
    /// Whether values that were read with this choice are right under the `later` one too.
    pub fn reads_like(&self, later: &Self) -> bool {
        self == later || matches!((self, later), (Self::TextSoFar, Self::Text))
    }
}

/// What a decision rests on, besides the values.
pub struct CsvContext<'a> {
    pub options: &'a CsvOptions,
    pub files: &'a [Readable],
    /// What the table remembers of earlier files.
    pub habits: Habits,
    pub policy: SchemaPolicy,
    /// The separators of the files seen so far.
    pub delimiters: Vec<Separator>,
}

#[derive(Default)]
pub struct Decision {
    pub choices: Vec<Choice>,
    /// What the table is to remember.
    pub habits: Habits,
    pub notes: Vec<Note>,
    pub guesses: Vec<String>,
}

/// With `is_final`, a column that can be read in two ways is an error. Otherwise it is [`Choice::Open`].
pub fn decide(header: &Header, evidence: &[Evidence], context: &CsvContext<'_>, is_final: bool) -> Result<Decision> {
    let mut columns = Vec::new();
    for ((_, spec), evidence) in header.specs.iter().zip(evidence) {
        columns.push(Fitting::new(spec, evidence, context));
    }
    let known = Habits { numbers: known_number_style(&columns, context), dates: known_day_order(&columns, context) };

    // What the config sets is no habit of the files, so it is not remembered.
    let mut decision = Decision { habits: context.habits, ..Decision::default() };
    if context.options.numbers.is_none() && known.numbers.is_some() {
        decision.habits.numbers = known.numbers;
    }
    if context.options.date_formats.is_empty() && known.dates.is_some() {
        decision.habits.dates = known.dates;
    }
    let mut doubts = notes_on_changed_habits(context.habits, decision.habits);

    for column in &columns {
        let choice = column.choose(known, is_final)?;
        doubts.extend(note_on_choice(column, &choice));
        decision.guesses.extend(guess(column.spec, &choice, context.options));
        decision.choices.push(choice);
    }
    decision.notes = doubts.into_iter().map(|said| Note::warning(Warning::Reading, said)).collect();
    Ok(decision)
}

/// The style for columns whose own numbers do not settle it.
///
/// What the extract shows wins over what the table remembers. An extract that contradicts itself settles nothing.
fn known_number_style(columns: &[Fitting<'_>], context: &CsvContext<'_>) -> Option<NumberStyle> {
    let remembered = context.habits.numbers.filter(|style| context.allows(*style));
    let shown: Vec<_> =
        columns.iter().filter_map(Fitting::settled_style).filter(|style| context.allows(*style)).collect();
    // A style with a thousands mark tells more than one without.
    let Some(&fullest) = shown.iter().max_by_key(|style| style.thousands.is_some()) else { return remembered };
    if shown.iter().any(|style| style.decimal != fullest.decimal) {
        return None;
    }
    match remembered {
        // An extract without large numbers does not make the table forget its thousands mark.
        Some(old) if old.decimal == fullest.decimal && fullest.thousands.is_none() => Some(old),
        _ => Some(fullest),
    }
}

/// The same for the order of day and month.
fn known_day_order(columns: &[Fitting<'_>], context: &CsvContext<'_>) -> Option<DayOrder> {
    let shown: Vec<_> = columns.iter().filter_map(Fitting::settled_order).collect();
    let Some(&first) = shown.first() else { return context.habits.dates };
    shown.iter().all(|&order| order == first).then_some(first)
}

fn notes_on_changed_habits(before: Habits, now: Habits) -> Vec<Message> {
    let mut notes = Vec::new();
    if let (Some(old), Some(new)) = (before.numbers, now.numbers)
        && old.decimal != new.decimal
    {
        notes.push("the decimal mark is not the one of earlier files; set `decimal` if it must stay the same".into());
    }
    if before.dates.is_some() && before.dates != now.dates {
        notes.push(
            "day and month are in another order than in earlier files; set `date_format` if it must stay the same"
                .into(),
        );
    }
    notes
}

/// A note for a new column whose type may not be the one that was meant.
fn note_on_choice(column: &Fitting<'_>, choice: &Choice) -> Option<Message> {
    let spec = column.spec;
    let evidence = column.evidence;
    let name = &spec.name;
    match choice {
        Choice::TextSoFar if column.settled_style().is_some() => {
            Some(format!("{name} is kept as text; if its commas are decimal marks, set `decimal: \",\"`").into())
        }
        _ if spec.settled_type().is_some() => None,
        // pandas writes whole numbers so once their column has a gap, and the next file may have them without the `.0`.
        Choice::Typed(_) if spec.is_key && !evidence.not_point_zero => Some(message![
            format!("the key {name} is read as bigint, although its values are written like "),
            Message::quote(&evidence.first.as_ref()?.value),
            format!("; if they are text, pin it and load it anew with --init: {}", spec.pin("string"))
        ]),
        // Measurements are written like this too, so it is no error.
        Choice::Typed(reading) if reading.data_type == DataType::Float64 => Some(message![
            format!("{name} is read as double, and has "),
            Message::quote(&evidence.first_shortened.as_ref()?.value),
            "; if that is a code that a spreadsheet has shortened, its digits are lost, so export the file again and load it with --init"
        ]),
        _ => None,
    }
}

/// Says what was taken from the values and could have been set in the config.
fn guess(spec: &ColumnSpec, choice: &Choice, options: &CsvOptions) -> Option<String> {
    let Choice::Typed(reading) = choice else { return None };
    let mut found = Vec::new();
    if options.numbers.is_none() {
        if reading.numbers.decimal == ',' {
            found.push("a decimal comma".to_owned());
        }
        if let Some(mark) = reading.numbers.thousands {
            found.push(format!("`{mark}` between thousands"));
        }
    }
    if options.date_formats.is_empty() {
        match reading.dates.order {
            Some(DayOrder::DayFirst) => found.push("the day before the month".to_owned()),
            Some(DayOrder::MonthFirst) => found.push("the month before the day".to_owned()),
            None => {}
        }
    }
    if found.is_empty() {
        return None;
    }
    Some(format!("{} has {}", spec.name, found.join(" and ")))
}

impl<'a> CsvContext<'a> {
    pub fn new(reader: &Reader, options: &'a CsvOptions, files: &'a [Readable], delimiters: Vec<Separator>) -> Self {
        Self { options, files, habits: reader.expect.habits, policy: reader.expect.policy, delimiters }
    }

    pub fn is_comma_separated(&self) -> bool {
        self.delimiters.iter().all(|delimiter| delimiter.sign() == Some(b','))
    }

    /// In a comma-separated file, a comma is a decimal mark only if the config says so.
    pub fn allows(&self, style: NumberStyle) -> bool {
        style.decimal != ',' || self.options.numbers.is_some() || !self.is_comma_separated()
    }

    /// An error about one value of a column. `problem` is the rest of a sentence that begins with the value.
    pub fn error(&self, spec: &ColumnSpec, witness: Option<&Witness>, problem: &str) -> Error {
        let name = &spec.name;
        Error::source(match witness {
            Some(Witness { file, line, value }) => {
                let place = format!("{}: line {line}, column {name}: ", self.files[*file].shown);
                message![place, "`", Message::value(value), "` ", problem]
            }
            None => format!("{}: column {name}: a value {problem}", self.files[0].shown).into(),
        })
    }
}
