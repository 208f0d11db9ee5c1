//! CSV as people save it.
//!
//! The first rows give each column a reading. Then the whole extract is parsed with those, a chunk to a thread. A chunk
//! with a value that does not fit adds to the evidence, and the extract is read again with the readings that follow
//! from that. So the result is what deciding from all values would give, and a usual file is read once.
//!
//! A value that fits no reading of its column's type is no evidence. It is a bad value, and its row is a [bad one](faults).

mod chunks;
mod decide;
mod dialect;
mod evidence;
mod faults;
mod fields;
mod findings;
mod fitting;
mod on_cluster;
mod pass;
mod propose;
mod quotes;
mod records;
mod sifting;
mod trailer;

use self::chunks::FileEnd;
use self::decide::{Choice, CsvContext};
use self::dialect::delimiter_name;
use self::evidence::Evidence;
use self::fitting::Fitting;
use self::pass::{FileNotes, Pass, PassOutcome, PassScope};
use super::find::file::Readable;
use super::intake::expect::{Expect, Header};
use super::intake::tail::Tail;
use super::{Extract, Reader, has_row_of_sums};
use crate::config::CsvOptions;
use crate::model::Note;
use crate::text::some_of;
use crate::types::{self, Column};
use crate::{Error, ErrorKind, Result};

pub use chunks::open;
pub use dialect::{check_is_no_row, check_replaced_header};
pub use evidence::is_null_word;
pub use on_cluster::CsvJob;
pub use propose::{foreign_word, unusual_separator};

/// Each pass rules out a reading for good, so only a file that keeps changing needs this many.
const MAX_PASSES: usize = 40;

pub fn read(reader: &Reader, options: &CsvOptions, files: &[Readable]) -> Result<Extract> {
    let mut narrowed = Vec::new();
    loop {
        if let Some(extract) = read_narrowing(reader, options, files, &mut narrowed)? {
            return Ok(extract);
        }
    }
}

/// The line of the header in some CSV text, counted from 1, and the number of title lines above it.
pub fn find_header(text: &str, options: &CsvOptions, expect: &Expect) -> Result<(usize, usize)> {
    let dialect = dialect::find(text.as_bytes(), options, expect)?;
    Ok((quotes::count_lines(&text.as_bytes()[..dialect.header_end]), dialect.title_lines))
}

pub fn note_on_titles(file: &str, lines: usize) -> Note {
    format!("{file}: {lines} line(s) above the header were skipped; `skip_rows` overrides this").into()
}

/// Why the files may not have been read as they were meant, by what is known at their ends.
fn refusals(reader: &Reader, pass: &PassOutcome, options: &CsvOptions, extract: Option<&Extract>) -> Vec<Error> {
    let has_sums = || {
        // The rows are in their buckets by now, where the last one is not known.
        if let Some(executors) = reader.executors().filter(|_| extract.is_some()) {
            executors.abandon("its last row may be a total of the others");
        }
        extract.is_some_and(has_row_of_sums)
    };
    let mut refusals = Vec::new();
    for (number, read) in &pass.read {
        let rows = pass.found.last_rows(*number);
        let FileNotes { width, end: FileEnd { ref skipped, ends_abruptly, ref refusal }, .. } = pass.files[number];
        let tail = Tail { file: &read.path, width, rows: &rows, skipped, ends_abruptly };
        refusals.extend(refusal.clone());
        refusals.extend(tail.refusal(options, has_sums));
    }
    refusals
}

/// What has been found from the first file instead of the config.
fn guesses(first: &FileNotes, options: &CsvOptions) -> Vec<String> {
    let mut guesses = Vec::new();
    if options.encoding.is_none() {
        guesses.push(format!("the encoding is {}", first.encoding));
    }
    if options.delimiter.is_none() {
        let padding = if first.is_padded { " and a space" } else { "" };
        guesses.push(format!("the separator is a {}{padding}", delimiter_name(first.delimiter)));
    }
    guesses
}

/// With a quarantine, a column whose values are spelled in two ways is read in the way that the table knows.
///
/// This adds such columns to `narrowed`, and tells whether there are new ones.
fn narrow_stuck_columns(
    reader: &Reader,
    pass: &PassOutcome,
    context: &CsvContext<'_>,
    narrowed: &mut Vec<usize>,
) -> bool {
    let before = narrowed.len();
    for (column, ((_, spec), evidence)) in pass.header.specs.iter().zip(&pass.found.evidence).enumerate() {
        if reader.expect.quarantines && !narrowed.contains(&column) && Fitting::new(spec, evidence, context).is_stuck()
        {
            narrowed.push(column);
        }
    }
    narrowed.len() > before
}

/// `None` if it has to start over with more columns narrowed.
fn read_narrowing(
    reader: &Reader,
    options: &CsvOptions,
    files: &[Readable],
    narrowed: &mut Vec<usize>,
) -> Result<Option<Extract>> {
    let sample = Pass::new(reader, options, files, PassScope::FirstRows { narrowed }).run()?;
    let mut context = CsvContext::new(reader, options, files, sample.delimiters());
    if narrow_stuck_columns(reader, &sample, &context, narrowed) {
        return Ok(None);
    }
    let header = sample.header;
    let mut evidence = sample.found.evidence;
    let first_decision = decide::decide(&header, &evidence, &context, false);
    let mut choices = first_decision.or_else(|error| sample.faults.bad_rows.check().and(Err(error)))?.choices;
    for _ in 0..MAX_PASSES {
        let scope = PassScope::All { header: &header, choices: &choices, evidence: &evidence };
        let pass = Pass::new(reader, options, files, scope).run()?;
        // A total is a bad row too as a rule, and the advice for a bad row would not help.
        pass.faults
            .check()
            .map_err(|error| refusals(reader, &pass, options, None).into_iter().next().unwrap_or(error))?;
        context.delimiters = pass.delimiters();
        if narrow_stuck_columns(reader, &pass, &context, narrowed) {
            return Ok(None);
        }
        evidence.clone_from(&pass.found.evidence);
        let all_fit = !pass.found.any_misfit;
        let mut decision = decide::decide(&header, &evidence, &context, false)?;
        // An open question is an error only if every value has had its say.
        if all_fit && decision.choices == choices {
            decision = decide::decide(&header, &evidence, &context, true)?;
        }
        let read_alike = choices.iter().zip(&decision.choices).all(|(used, right)| used.reads_like(right));
        if all_fit && read_alike && decision.choices.iter().all(|choice| !matches!(choice, Choice::Open)) {
            let columns = columns(&header, &decision.choices, &evidence);
            let rows = pass.stage.finish(&types::schema_of(&columns));
            let delivered = header.delivered(columns);
            let read = pass.read.values().cloned().collect();
            let mut extract = Extract::new(delivered, rows, &pass.faults.bad_rows, read, reader)?;
            extract.sifted = pass.sifted.clone();
            extract.origins = pass.origins.clone();
            let empty = pass.read.iter().filter(|(number, _)| pass.found.last_rows(**number).is_empty());
            extract.empty_parts = empty.map(|(_, read)| read.path.clone()).collect();
            extract.refusals = refusals(reader, &pass, options, Some(&extract));
            extract.shortened = pass.found.shortened();
            for (file, own) in files.iter().zip(pass.files.values()).filter(|(_, own)| own.title_lines > 0) {
                extract.notes.push(note_on_titles(&file.shown, own.title_lines));
            }
            extract.notes.extend([decision.notes, null_notes(&header, &pass.found.null_words)].concat());
            if let Some(first) = pass.files.get(&0) {
                extract.guesses = guesses(first, options);
                extract.title_lines = first.title_lines;
            }
            extract.guesses.extend(decision.guesses);
            extract.habits = decision.habits;
            return Ok(Some(extract));
        }
        choices = decision.choices;
    }
    Err(Error::new(ErrorKind::Io, format!("{} keeps changing while it is read", files[0].shown))
        .with_help("run again when the delivery is complete"))
}

fn columns(header: &Header, choices: &[Choice], evidence: &[Evidence]) -> Vec<Column> {
    let mut columns = Vec::new();
    for (at, (_, spec)) in header.specs.iter().enumerate() {
        columns.push(match &choices[at] {
            Choice::Typed(reading) => Column::new(&spec.name, reading.data_type.clone()),
            Choice::TextSoFar if !evidence[at].has_text => Column::undecided(&spec.name),
            _ => Column::new(&spec.name, types::TEXT),
        });
    }
    columns
}

fn null_notes(header: &Header, counts: &[usize]) -> Vec<Note> {
    let columns = header.specs.iter().zip(counts).filter(|(_, count)| **count > 0);
    let names: Vec<_> = columns.map(|((_, spec), _)| spec.name.as_str()).collect();
    let note = format!(
        "{} value(s) such as NULL or N/A were read as NULL, in {}",
        counts.iter().sum::<usize>(),
        some_of(&names)
    );
    if names.is_empty() { Vec::new() } else { vec![note.into()] }
}
