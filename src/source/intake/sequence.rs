//! Types the columns of `sequence_by` by their values, whatever the format. As text, `"10"` would lose to `"9"`.

use std::sync::LazyLock;

use arrow::array::{ArrayRef, AsArray};
use arrow::compute::cast;
use arrow::datatypes::DataType;
use futures::TryStreamExt;
use futures::stream::BoxStream;
use regex::Regex;

use crate::message::{Message, message};
use crate::source::{Delivery, Extract, Reader};
use crate::text::yaml_scalar;
use crate::types::parse::TypeGuess;
use crate::types::parse::date::{self, DayOrder, parse_spelled};
use crate::types::{self, TEXT};
use crate::{Error, Result};

/// A position in PostgreSQL's log.
static LOG_POSITION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^[[:xdigit:]]{1,8}/[[:xdigit:]]{1,8}$").expect("the pattern is valid"));

/// What all values of a text column are.
struct Values {
    guess: TypeGuess,
    first: Option<String>,
    /// The first value with which no type fitted any more.
    first_misfit: Option<String>,
    are_log_positions: bool,
    are_digits: bool,
    /// A date that does not begin with its year, if there is one.
    spelled_date: Option<String>,
}

impl Values {
    async fn of(mut batches: BoxStream<'_, Result<ArrayRef>>) -> Result<Self> {
        let mut all = Self {
            guess: TypeGuess::default(),
            first: None,
            first_misfit: None,
            are_log_positions: true,
            are_digits: true,
            spelled_date: None,
        };
        while let Some(batch) = batches.try_next().await? {
            let batch = cast(&batch, &DataType::Utf8)?;
            let values = || batch.as_string::<i32>().iter().flatten().filter(|value| !value.is_empty());
            if let Some(misfit) = all.guess.add(values()) {
                all.first_misfit.get_or_insert_with(|| misfit.to_owned());
            }
            all.first = all.first.or_else(|| values().next().map(str::to_owned));
            all.are_log_positions = all.are_log_positions && values().all(|value| LOG_POSITION.is_match(value));
            all.are_digits = all.are_digits && values().all(|value| value.bytes().all(|byte| byte.is_ascii_digit()));
            all.spelled_date =
                all.spelled_date.or_else(|| values().find(|value| is_spelled_date(value)).map(str::to_owned));
        }
        Ok(all)
    }
}

fn is_spelled_date(text: &str) -> bool {
    let begins_with_year = text.bytes().take_while(u8::is_ascii_digit).count() == 4;
    let in_order = |order| parse_spelled(text.as_bytes(), Some(order)).is_some();
    !begins_with_year && [DayOrder::DayFirst, DayOrder::MonthFirst].into_iter().any(in_order)
}

/// The places of the sequence's columns that have come as text, and that no pin speaks for.
fn text_columns(extract: &Extract, reader: &Reader) -> Vec<usize> {
    let columns = &extract.delivered.columns;
    let is_open = |at: &usize| {
        let column = &columns[*at];
        column.data_type == TEXT && !column.undecided && reader.expect.orders_by(&column.name)
    };
    (0..columns.len()).filter(is_open).collect()
}

/// Reads a delivery. If text in a new sequence turns out to be numbers or times, it is read once more, in that type.
pub async fn read_typed(delivery: &dyn Delivery, reader: &Reader) -> Result<Extract> {
    let mut extract = delivery.read(reader).await?;
    if text_columns(&extract, reader).is_empty() {
        return Ok(extract);
    }
    let reader = &Reader { keeps_rows: true, progress: std::sync::Arc::new(|_| ()), ..reader.clone() };
    if extract.row_count() == 0 || extract.streamed() > 0 {
        // `plan` drops the rows as they come, and a first load hands them on. Now all are needed.
        extract = delivery.read(reader).await?;
    }

    let mut log_positions = Vec::new();
    let mut refusals = Vec::new();
    let mut has_new_types = false;
    for at in text_columns(&extract, reader) {
        let name = &extract.delivered.columns[at].name;
        let values = Values::of(extract.column(at)).await?;
        let refusal = |value: &str| refusal(&delivery.label().shown, name, value, &values);
        if values.are_log_positions {
            log_positions.push(name.clone());
        } else if reader.expect.stores(name) {
            // It keeps its type, and the plan checks its order. That check knows only numbers and ISO times.
            refusals.extend(values.spelled_date.as_deref().map(refusal));
        } else if let Some(data_type) = values.guess.best() {
            reader.expect.settle_sequence(name, data_type);
            has_new_types = true;
        } else {
            refusals.extend(values.first_misfit.as_deref().or(values.first.as_deref()).map(refusal));
        }
    }
    if has_new_types {
        drop(extract);
        extract = delivery.read(reader).await?;
    }
    extract.delivered.log_positions = log_positions;
    extract.refusals.extend(refusals);
    Ok(extract)
}

fn refusal(source: &str, name: &str, value: &str, values: &Values) -> Error {
    let pin = |data_type: &str| format!("`columns: {{ {}: {data_type} }}`", yaml_scalar(name));
    let way_on = match date::parse_iso(value.as_bytes()).or_else(|| parse_spelled(value.as_bytes(), None)) {
        Some(moment) if moment.zoned => format!("if its values are times, pin it: {}", pin("timestamptz")),
        Some(_) => format!("if its values are times, pin it: {}", pin("timestamp")),
        None if values.are_digits => {
            let data_type = if value.len() <= 18 { DataType::Int64 } else { DataType::Decimal128(38, 0) };
            format!("if its values are numbers, pin it: {}", pin(&types::pin_name(&data_type)))
        }
        None => "deliver numbers or ISO times in it".to_owned(),
    };
    Error::schema(message![
        format!("{source}: the sequence {name} has the text "),
        Message::quote(value),
        ", and the alphabet may not be its order"
    ])
    .with_help(format!("{way_on}; if the alphabet is the right order, say so with {}", pin("string")))
}
