//! Reads an extract for which there is no config yet.
//!
//! Where the reader asks for a setting, one is assumed, so that the columns and the key can still be found. It goes into the
//! config only if the file proves it. Otherwise it is left open there.

use std::sync::Arc;

use encoding_rs::{GBK, SHIFT_JIS, WINDOWS_1250, WINDOWS_1251, WINDOWS_1252};

use super::Question;
use crate::compile::{Basis, LoadFlags};
use crate::config::{CsvOptions, Rules, SourceFormat, Strategy};
use crate::engine::Resources;
use crate::source::{self, Delivery, Expect, Extract, FileDelivery, Reader};
use crate::text::{printable, yaml_scalar};
use crate::types::parse::date;
use crate::types::parse::number::NumberStyle;
use crate::{Error, Result};

/// What has come of reading one delivery.
pub struct Reading {
    pub extract: Extract,
    /// The delivered columns that have the name of an audit column, each with the name that it is to get.
    pub renames: Vec<(String, String)>,
    pub questions: Vec<Question>,
}

/// The advice of a reader is about a config, and there is none yet.
pub fn without_config(error: Error) -> Error {
    error.with_detail(
        "no config was written; to use a setting, run `new` on a part that can be read, and edit its config",
    )
}

/// Reads it for a table that does not exist yet. What would refuse a load is left for the caller to look at.
pub async fn read_once(delivery: &dyn Delivery, resources: &Arc<Resources>) -> Result<Reading> {
    read_with(Rules::of(Strategy::Replace), delivery, resources).await
}

/// The same without its rows.
pub async fn read_columns(delivery: &dyn Delivery, resources: &Arc<Resources>) -> Result<Reading> {
    read_keeping(false, Rules::of(Strategy::Replace), delivery, resources).await
}

pub async fn read_with(rules: Rules, delivery: &dyn Delivery, resources: &Arc<Resources>) -> Result<Reading> {
    read_keeping(true, rules, delivery, resources).await
}

async fn read_keeping(
    keeps_rows: bool,
    mut rules: Rules,
    delivery: &dyn Delivery,
    resources: &Arc<Resources>,
) -> Result<Reading> {
    loop {
        let mut expect = Expect::new(&rules, Basis::new(&rules, None, LoadFlags::default())?.expectation()?);
        expect.guesses_titles = true;
        let reader = Reader { keeps_rows, ..Reader::new(expect, resources) };
        let extract = delivery.read(&reader).await?;
        let namesakes = reader.expect.audit_namesakes();
        if namesakes.is_empty() {
            return Ok(Reading { extract, renames: rules.rename, questions: Vec::new() });
        }
        rules.rename.extend(namesakes);
    }
}

/// The delivery's format gets the settings that were assumed.
pub async fn read(delivery: &mut FileDelivery, resources: &Arc<Resources>) -> Result<Reading> {
    let mut questions: Vec<Question> = Vec::new();
    // The extract with its total among the rows, if it could be read so.
    let mut with_total = None;
    loop {
        let error = match read_once(delivery, resources).await {
            Ok(reading) => {
                match reading.extract.refusals.iter().find(|error| error.setting() == Some("skip_last_rows")) {
                    Some(error) => {
                        let error = error.clone();
                        with_total = Some((reading.extract, error.clone()));
                        error
                    }
                    None => {
                        if let Some((whole, error)) =
                            with_total.filter(|(whole, _)| !proves_total(whole, &reading.extract))
                        {
                            questions.push(about_total(&error, whole.rows.rows() - reading.extract.rows.rows()));
                        }
                        return Ok(Reading { questions, ..reading });
                    }
                }
            }
            Err(error) => error,
        };
        let is_asked = |setting| questions.iter().any(|question| question.setting == setting);
        let Some(setting) = error.setting().filter(|setting| !is_asked(*setting)) else {
            return Err(without_config(error));
        };
        let word = if setting == "encoding" { delivery.foreign_word(resources).await? } else { Vec::new() };
        let (SourceFormat::Csv(options) | SourceFormat::Excel { rows: options, .. }) = &mut delivery.format else {
            return Err(without_config(error));
        };
        match setting {
            "skip_last_rows" if options.skip_last_rows.unwrap_or(0) < MAX_TRAILER_LINES => {
                *options.skip_last_rows.get_or_insert(0) += 1;
            }
            "encoding" => {
                options.encoding = Some(WINDOWS_1252);
                questions.push(about_encoding(&word));
            }
            _ => questions.push(assume(setting, &error, options).ok_or_else(|| without_config(error.clone()))?),
        }
    }
}

const MAX_TRAILER_LINES: usize = 12;

/// Whether the lines that were left out of `rest` are surely no rows: they spoil a column's type, or add the others up.
fn proves_total(whole: &Extract, rest: &Extract) -> bool {
    whole.delivered.columns != rest.delivered.columns || source::has_row_of_sums(whole)
}

fn about_total(error: &Error, lines: usize) -> Question {
    let choices = vec![format!("{lines} leaves it out, and 0 says that it is a row.")];
    Question { setting: "skip_last_rows", doubt: printable(error.message()).into_owned(), choices }
}

fn about_encoding(word: &[u8]) -> Question {
    let encodings = [
        (WINDOWS_1252, "Western Europe"),
        (WINDOWS_1250, "Central Europe"),
        (WINDOWS_1251, "Cyrillic"),
        (SHIFT_JIS, "Japanese"),
        (GBK, "Chinese"),
    ];
    let mut choices = Vec::new();
    for (encoding, place) in encodings {
        if let Some(text) = encoding.decode_without_bom_handling_and_without_replacement(word) {
            choices.push(format!("{} ({place}) reads: {}", encoding.name().to_lowercase(), printable(&text)));
        }
    }
    Question { setting: "encoding", doubt: "the file is not UTF-8, and does not say what it is".into(), choices }
}

/// Gives a setting some value with which the file can be read, and asks for the right one. `None` if there is none.
fn assume(setting: &'static str, error: &Error, options: &mut CsvOptions) -> Option<Question> {
    let choices: &[&str] = match setting {
        "decimal" => {
            options.numbers = Some(NumberStyle { decimal: ',', thousands: Some('.') });
            &[r#"decimal: "," and thousands: "." read 1.234,5"#, r#"decimal: "." and thousands: "," read 1,234.5"#]
        }
        "date_format" => {
            let formats = ["%d/%m/%Y", "%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%b-%y"];
            options.date_formats = formats.into_iter().filter_map(date::DateFormat::new).collect();
            &[r#""%d/%m/%Y" has the day first, and "%m/%d/%Y" the month. %y is a two-digit year."#]
        }
        "null_values" => {
            let words = source::ERROR_WORDS.iter().chain(&["NULL", "N/A", "#N/A"]);
            options.null_values = Some(words.map(|word| (*word).to_owned()).collect());
            &[r##"["#DIV/0!"] reads that error as NULL. Or correct the formula, and remove this line."##]
        }
        _ => return None,
    };
    let choices = choices.iter().map(|choice| (*choice).to_owned()).collect();
    Some(Question { setting, doubt: printable(error.message()).into_owned(), choices })
}

/// Finds the array of rows in the envelopes of all copies. It asks if there are several, or only empty ones.
pub async fn find_records(copies: &[String], resources: &Resources) -> Result<(Option<String>, Option<Question>)> {
    let mut arrays = Vec::<(String, usize)>::new();
    for copy in copies {
        for (path, length) in FileDelivery::at(copy).await?.arrays(resources).await? {
            match arrays.iter_mut().find(|(known, _)| *known == path) {
                Some((_, longest)) => *longest = length.max(*longest),
                None => arrays.push((path, length)),
            }
        }
    }
    arrays.sort_by_key(|(_, length)| std::cmp::Reverse(*length));
    let doubt = match arrays.iter().filter(|(_, length)| *length > 0).count() {
        0 if arrays.is_empty() => return Ok((None, None)),
        0 => "the file is one object, and its arrays are empty",
        1 => return Ok((Some(arrays.remove(0).0), None)),
        _ => "the file is one object with several arrays, any of which may be the rows",
    };
    let choice = |(path, length): &(String, usize)| format!("{} has {length} object(s)", printable(&yaml_scalar(path)));
    let question = Question { setting: "records", doubt: doubt.into(), choices: arrays.iter().map(choice).collect() };
    Ok((Some(arrays.remove(0).0), Some(question)))
}
