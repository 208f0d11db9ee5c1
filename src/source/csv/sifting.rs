//! Fingerprints of whole CSV records, so that one which has come before need not be parsed.

use arrow::array::{ArrayRef, BooleanArray};
use arrow::compute::nullif;
use arrow::datatypes::DataType;
use siphasher::sip128::SipHasher13;

use super::decide::Choice;
use super::evidence::is_null_word;
use super::fields::{Fields, FileShape};
use super::records::{FIRST_SHARED, Records};
use crate::Result;
use crate::config::CsvOptions;
use crate::source::intake::expect::ColumnSpec;
use crate::source::intake::sieve::Sifting;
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
