//! Fingerprints of whole CSV records, so that one which has come before need not be parsed.

use std::borrow::Cow;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::compute::nullif;
use arrow::datatypes::DataType;
use siphasher::sip128::SipHasher13;

use super::decide::Choice;
use super::evidence::is_null_word;
use super::fields::{Fields, FileShape};
use super::quotes::{Quotes, Syntax, count_lines};
use super::records::{FIRST_SHARED, Records, is_filler};
use crate::Result;
use crate::config::CsvOptions;
use crate::source::intake::expect::ColumnSpec;
use crate::source::intake::sieve::Sifting;
use crate::source::intake::tail;
use crate::types::parse::number::NumberStyle;
use crate::types::parse::{Exponents, Reading, TypeOrigin};

/// The hash for the records of one file. `None` if they have a field that is not read, as that must leave no trace.
pub fn record_hasher(
    sifting: &Sifting,
    file: &FileShape,
    choices: &[Choice],
    options: &CsvOptions,
) -> Option<SipHasher13> {
    let FileShape { dialect, places, header, folders, .. } = file;
    if places.iter().filter(|place| **place < FIRST_SHARED).count() < dialect.names.len() {
        return None;
    }
    let mut columns = Vec::new();
    for (((_, spec), choice), place) in header.specs.iter().zip(choices).zip(places) {
        columns.push((&spec.name, place, &spec.pinned, once_stored(choice, spec)));
    }
    let shared: Vec<_> = folders.iter().map(|folder| &folder.value).collect();
    Some(sifting.hasher(&format!("{:?}", (options, dialect.syntax, dialect.width, &dialect.names, shared, columns))))
}

/// How the column is going to be read once the table has it. That takes all that a guess has taken, and gives the same values.
fn once_stored(choice: &Choice, spec: &ColumnSpec) -> Choice {
    match choice {
        Choice::Typed(guessed) if guessed.basis == TypeOrigin::Guessed => {
            let is_plain_whole = guessed.data_type == DataType::Int64 && guessed.numbers.thousands.is_none();
            Choice::Typed(Reading {
                basis: TypeOrigin::Stored,
                numbers: if is_plain_whole { NumberStyle::WHOLE } else { guessed.numbers },
                exponents: Exponents::of(&guessed.data_type, spec.is_key),
                ..guessed.clone()
            })
        }
        Choice::TextSoFar => Choice::Text,
        other => other.clone(),
    }
}

/// The chunk with blank lines in place of the known records, which need not even be split into fields then.
///
/// Its last rows stay, as they may be those of the file, which are looked at for a total.
pub fn without_known_lines<'a>(
    sifting: &Sifting,
    hasher: &SipHasher13,
    bytes: &'a [u8],
    quotes: &Quotes,
    syntax: Syntax,
) -> Result<Cow<'a, [u8]>> {
    let Some(delimiter) = syntax.plain_sign().filter(|_| !syntax.padded && sifting.has_passed_any()) else {
        return Ok(bytes.into());
    };
    let mut lines = Vec::new();
    let mut start = 0;
    for end in quotes.line_ends(bytes) {
        lines.push(&bytes[start..end]);
        start = end;
    }
    let mut last_rows = 0;
    while last_rows < tail::ROWS
        && let Some(line) = lines.pop()
    {
        start -= line.len();
        last_rows += usize::from(!line.iter().all(|&byte| is_filler(byte, delimiter)));
    }

    let records = lines.iter().map(|line| line.strip_suffix(b"\r\n").unwrap_or(&line[..line.len() - 1]));
    let mut known = sifting.sort(hasher, records)?.known.into_iter().peekable();
    // The lines keep their numbers, also after a record that has several.
    let are_single_lines = count_lines(&bytes[..start]) == lines.len();
    let mut others = Vec::new();
    for (number, line) in lines.into_iter().enumerate() {
        match known.next_if_eq(&number) {
            Some(_) if are_single_lines => others.push(b'\n'),
            Some(_) => others.extend(std::iter::repeat_n(b'\n', count_lines(line))),
            None => others.extend_from_slice(line),
        }
    }
    others.extend_from_slice(&bytes[start..]);
    Ok(others.into())
}

/// Takes the known records out, and gives the fingerprints of the others.
pub fn pass_over_known(
    sifting: &Sifting,
    hasher: &SipHasher13,
    bytes: &[u8],
    records: &mut Records,
) -> Result<ArrayRef> {
    if !sifting.wants_batch() {
        return Ok(Sifting::unsorted(records.len()).others);
    }
    let sorted = sifting.sort(hasher, (0..records.len()).map(|row| &bytes[records.span(row, bytes)]))?;
    records.remove(&sorted.known);
    Ok(sorted.others)
}

/// The fingerprints without those of records that each run has to see: a word for NULL is counted in a note, and a
/// number that a spreadsheet may have shortened is held against the stored rows.
pub fn without_noted(fingerprints: ArrayRef, chunk: &Fields<'_>, has_null_words: bool) -> Result<ArrayRef> {
    let exponent = memchr::memmem::Finder::new(b"E+");
    if !has_null_words && exponent.find(chunk.records.text()).is_none() {
        return Ok(fingerprints);
    }
    let is_noted = |row: usize| {
        let mut fields = chunk.file.places.iter().map(|&place| chunk.records.field(row, place));
        fields.any(|field| (has_null_words && is_null_word(field.trim_ascii())) || exponent.find(field).is_some())
    };
    Ok(nullif(&fingerprints, &BooleanArray::from(Vec::from_iter((0..chunk.records.len()).map(is_noted))))?)
}
