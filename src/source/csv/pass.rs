//! One read through an extract's files: rows for the columns that have a reading, evidence for the others.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema};
use parking_lot::Mutex;

use super::chunks::{Chunker, FileEnd, Piece};
use super::decide::{Choice, CsvContext};
use super::dialect::delimiter_name;
use super::evidence::Evidence;
use super::faults::Faults;
use super::fields::{Fields, FileShape};
use super::findings::Findings;
use super::quotes::without_padding;
use super::records::{FIRST_SHARED, Records};
use super::sifting::{pass_over_known, record_hasher, without_known_lines, without_noted};
use crate::config::{CsvOptions, Separator};
use crate::engine::Stage;
use crate::model::{Note, thresholds};
use crate::source::find::file::Readable;
use crate::source::intake::expect::Header;
use crate::source::intake::sieve::{Sifted, Sifting};
use crate::source::intake::spreadsheet::is_error_word;
use crate::source::{Origins, Place, Reader};
use crate::types::TEXT;
use crate::{Error, Result};

const SAMPLE_ROWS: usize = 256;

#[derive(Clone, Copy)]
pub enum PassScope<'a> {
    /// Only gather evidence, from the start of the first file. The columns named are [narrowed](Evidence::narrow).
    FirstRows {
        narrowed: &'a [usize],
    },
    All {
        header: &'a Header,
        choices: &'a [Choice],
        evidence: &'a [Evidence],
    },
}

pub struct PassOutcome {
    pub header: Header,
    pub found: Findings,
    pub stage: Arc<Stage>,
    pub sifted: Option<Sifted>,
    pub faults: Arc<Faults>,
    pub origins: Arc<Origins>,
    pub files: Vec<FileEnd>,
    pub delimiters: Vec<Separator>,
    pub notes: Vec<Note>,
    pub guesses: Vec<String>,
    pub title_lines: usize,
}

/// A chunk's file, and its first line there.
type Position = (usize, usize);

struct PassState<'a> {
    current: Option<(Chunker<'a>, Arc<FileShape>)>,
    outcome: PassOutcome,
    /// The earliest fault so far. No chunk is handed out after one.
    failure: Option<(Position, Error)>,
}

pub struct Pass<'a> {
    reader: &'a Reader,
    options: &'a CsvOptions,
    files: &'a [Readable],
    scope: PassScope<'a>,
    /// Reading the files takes turns; parsing what was read does not.
    shared: Mutex<PassState<'a>>,
    found: Mutex<Findings>,
    sifting: Option<Sifting>,
    origins: Arc<Origins>,
}

impl<'a> Pass<'a> {
    pub fn new(reader: &'a Reader, options: &'a CsvOptions, files: &'a [Readable], scope: PassScope<'a>) -> Self {
        let (header, evidence) = match scope {
            PassScope::FirstRows { .. } => (Header::default(), Vec::new()),
            PassScope::All { header, evidence, .. } => (header.clone(), evidence.to_vec()),
        };
        let origins = Arc::new(Origins::new(reader));
        let outcome = PassOutcome {
            origins: origins.clone(),
            faults: Arc::new(Faults::new(reader, &header)),
            header,
            found: Findings::default(),
            stage: Arc::new(Stage::new(&reader.resources)),
            sifted: None,
            files: Vec::new(),
            delimiters: Vec::new(),
            notes: Vec::new(),
            guesses: Vec::new(),
            title_lines: 0,
        };
        let shared = Mutex::new(PassState { current: None, outcome, failure: None });
        let sifting = if matches!(scope, PassScope::All { .. }) { reader.sifting() } else { None };
        Self { reader, options, files, scope, shared, found: Mutex::new(Findings::new(evidence)), sifting, origins }
    }

    fn is_sample(&self) -> bool {
        matches!(self.scope, PassScope::FirstRows { .. })
    }

    pub fn run(self) -> Result<PassOutcome> {
        let bytes = usize::try_from(self.files.iter().map(|file| file.size).sum::<u64>()).unwrap_or(usize::MAX);
        let chunks = if self.is_sample() { 1 } else { bytes.div_ceil(thresholds().chunk_bytes) };
        let stage = self.shared.lock().outcome.stage.clone();
        self.reader.side_by_side(chunks, || {
            let mut chunk = Vec::new();
            let mut records = Records::default();
            while let Some((piece, file)) = self.next(&mut chunk) {
                if let Err(error) = self.parse(&chunk, &mut records, &piece, &file, &stage) {
                    self.shared.lock().fail((file.number, piece.first_line), error);
                }
                if self.is_sample() {
                    break;
                }
            }
            Ok(())
        })?;
        let PassState { outcome, failure, .. } = self.shared.into_inner();
        match failure {
            // No chunk is handed out after a failure, so the bad rows that are known come before it.
            Some((_, error)) => outcome.faults.bad_rows.check().and(Err(error)),
            None => Ok(PassOutcome {
                found: self.found.into_inner(),
                sifted: self.sifting.as_ref().map(Sifting::finish),
                ..outcome
            }),
        }
    }

    /// The next chunk of any file.
    fn next(&self, chunk: &mut Vec<u8>) -> Option<(Piece, Arc<FileShape>)> {
        let mut shared = self.shared.lock();
        while shared.failure.is_none() && shared.outcome.files.len() < self.files.len() {
            let file = shared.outcome.files.len();
            match self.advance(&mut shared, chunk) {
                Ok(None) => {}
                Ok(found) => return found,
                Err(error) => shared.fail((file, usize::MAX), error),
            }
        }
        None
    }

    /// The next chunk of the current file, or `None` if that file is finished.
    fn advance(&self, shared: &mut PassState<'a>, chunk: &mut Vec<u8>) -> Result<Option<(Piece, Arc<FileShape>)>> {
        self.reader.resources.check_not_stopped()?;
        let (mut chunker, shape) = match shared.current.take() {
            Some(current) => current,
            None => self.open(&mut shared.outcome)?,
        };
        let piece = if self.is_sample() { chunker.head(chunk)? } else { chunker.next(chunk)? };
        let Some(piece) = piece else {
            shared.outcome.files.push(chunker.finish()?);
            return Ok(None);
        };
        shared.current = Some((chunker, shape.clone()));
        Ok(Some((piece, shape)))
    }

    fn open(&self, outcome: &mut PassOutcome) -> Result<(Chunker<'a>, Arc<FileShape>)> {
        let number = outcome.files.len();
        let file = &self.files[number];
        let expect = &self.reader.expect;
        let progress = if self.is_sample() { Arc::new(|_| ()) } else { self.reader.progress.clone() };
        let chunker = Chunker::open(file, self.options, expect, progress)?;
        let dialect = chunker.dialect.clone();
        let folders = expect.folder_columns(&file.folders, &dialect.names);
        let header = expect.header_with_folders(&dialect.names, &folders, FIRST_SHARED);
        let header = header.map_err(|error| error.at(&file.shown))?;
        if let PassScope::FirstRows { narrowed } = self.scope
            && number == 0
        {
            let mut evidence: Vec<_> =
                header.specs.iter().map(|(_, spec)| Evidence::new(spec, self.options, expect.policy)).collect();
            for &column in narrowed {
                evidence[column].narrow(self.options, expect.habits);
            }
            self.found.lock().evidence = evidence;
            outcome.header = header.clone();
        }
        let places = header.places(&outcome.header, &self.files[0].shown).map_err(|error| error.at(&file.shown))?;
        if dialect.title_lines > 0 {
            outcome.notes.push(super::note_on_titles(&file.shown, dialect.title_lines));
        }
        if number == 0 {
            outcome.title_lines = dialect.title_lines;
            if self.options.encoding.is_none() {
                outcome.guesses.push(format!("the encoding is {}", chunker.encoding()));
            }
            if self.options.delimiter.is_none() {
                let padding = if dialect.syntax.padded { " and a space" } else { "" };
                outcome
                    .guesses
                    .push(format!("the separator is a {}{padding}", delimiter_name(dialect.syntax.delimiter)));
            }
        }
        outcome.delimiters.push(dialect.syntax.delimiter);
        let evidence = self.found.lock().evidence.clone();
        let shown = file.shown.clone();
        let faults = outcome.faults.clone();
        let header = outcome.header.clone();
        let mut shape = FileShape { number, shown, dialect, folders, places, header, evidence, faults, hasher: None };
        if let (Some(sifting), PassScope::All { choices, .. }) = (&self.sifting, self.scope) {
            shape.hasher = record_hasher(sifting, &shape, choices, self.options);
        }
        Ok((chunker, Arc::new(shape)))
    }

    fn parse(&self, bytes: &[u8], records: &mut Records, piece: &Piece, file: &FileShape, stage: &Stage) -> Result<()> {
        let Piece { first_line, has_stray_quote, ref quotes } = *piece;
        let FileShape { faults, places, header, .. } = file;
        let options = self.options;

        let sifting = self.sifting.as_ref().zip(file.hasher.as_ref());
        let mut unknown = Cow::Borrowed(bytes);
        if let Some((sifting, hasher)) = sifting.filter(|_| !has_stray_quote) {
            unknown = without_known_lines(sifting, hasher, bytes, quotes, file.dialect.syntax)?;
        }
        let bytes = &*unknown;

        // Split the chunk into fields. A line with a stray quote has none.
        let stray = has_stray_quote.then(|| faults.stray_row(file, first_line, bytes));
        let bytes = &*without_padding(if has_stray_quote { &[] } else { bytes }, file.dialect.syntax);
        let limit = if self.is_sample() { SAMPLE_ROWS } else { usize::MAX };
        records.parse_values(bytes, file.dialect.syntax, options, limit);
        for folder in &file.folders {
            records.share(folder.value.as_deref().unwrap_or_default());
        }

        // A ragged row says nothing of the columns, so it is taken out first.
        let whole = Fields { bytes, records, options, file, first_line };
        let (ragged, mut bad) = faults.ragged_rows(&whole);
        bad.extend(stray);
        let last_rows = Findings::last_rows_of(&whole);
        if !ragged.is_empty() {
            whole.checked_text()?;
            records.remove(&ragged);
        }
        let fingerprints =
            sifting.map(|(sifting, hasher)| pass_over_known(sifting, hasher, bytes, records)).transpose()?;
        let chunk = Fields { bytes, records, options, file, first_line };
        let text = chunk.checked_text()?;

        // Read each column, and find the values that do not fit.
        let may_have_errors = memchr::memchr(b'#', bytes).is_some();
        let mut columns = Vec::with_capacity(places.len());
        let mut null_words = vec![0; places.len()];
        let mut misfits = BTreeMap::<usize, Vec<usize>>::new();
        for (column, null_words) in null_words.iter_mut().enumerate() {
            let (values, mut bad_rows) = self.parse_column(&chunk, text, column, null_words);
            if let Some(values) = &values {
                self.reader.expect.look_for_placeholder(&header.specs[column].1.name, values);
            }
            columns.extend(values);
            if may_have_errors && header.specs[column].1.pinned != Some(TEXT) {
                let fields = chunk.values(places[column]).into_iter();
                bad_rows.extend(fields.filter(|(_, field)| is_error_word(field.trim_ascii())).map(|(row, _)| row));
                bad_rows.sort_unstable();
                bad_rows.dedup();
            }
            for row in bad_rows {
                misfits.entry(row).or_default().push(column);
            }
        }
        let context = CsvContext::new(self.reader, options, self.files, Vec::new());
        bad.extend(faults.misfit_rows(&chunk, misfits, &context));
        let shortened = Findings::shortened_in(&chunk, &context)?;
        let has_null_words = null_words.iter().any(|count| *count > 0);
        let fingerprints = fingerprints.map(|own| without_noted(own, &chunk, has_null_words)).transpose()?;

        // Share what has been found, and stage the rows if this pass may still be the last.
        let position = (file.number, first_line);
        let mut found = self.found.lock();
        found.add_last_rows(position, last_rows);
        found.add_shortened(shortened);
        found.null_words.iter_mut().zip(null_words).for_each(|(total, count)| *total += count);
        let has_all = !self.is_sample() && columns.len() == places.len();
        let is_wanted = self.reader.keeps_rows && !found.any_misfit && has_all;
        drop(found);
        // Without a quarantine the pass ends in an error, and only goes on to find the other faults.
        if !is_wanted || !(faults.bad_rows.quarantines || faults.bad_rows.is_empty()) {
            return Ok(());
        }
        bad.sort_by_key(|row| row.line);
        let lines = || chunk.lines(0..records.len()).into_iter().map(Place::Line).collect();
        self.origins.add(position, &file.shown, &bad, lines);
        // The fingerprints go along as a last column, so that those of bad rows are left out with them.
        columns.extend(fingerprints);
        let (mut columns, rows) = faults.bad_rows.set_aside(position, &file.shown, bad, columns, records.len())?;
        let (Some(sifting), PassScope::All { choices, .. }) = (&self.sifting, self.scope) else {
            return stage.push(position, &unnamed_batch(columns, rows)?);
        };
        let (columns, fingerprints) = match columns.split_off(places.len()).pop() {
            Some(fingerprints) => (columns, fingerprints),
            None => sifting.sift_values(header.specs.iter().map(|(_, spec)| &spec.name), columns, rows)?,
        };
        let batch = unnamed_batch(columns, fingerprints.len())?;
        let delivered = || header.delivered(super::columns(header, choices, &self.found.lock().evidence));
        sifting.stage(stage, position, &batch, fingerprints, delivered)
    }

    /// One column's values, unless its reading is open or wrong, and the rows whose value fits no reading at all.
    fn parse_column(
        &self,
        chunk: &Fields<'_>,
        text: &str,
        column: usize,
        null_words: &mut usize,
    ) -> (Option<ArrayRef>, Vec<usize>) {
        let place = chunk.file.places[column];
        let (_, spec) = &chunk.file.header.specs[column];
        let choice = if let PassScope::All { choices, .. } = self.scope { &choices[column] } else { &Choice::Open };
        // A column whose type is still to be guessed can become text, and so has no bad values but a formula's errors.
        let is_bad = |value: &[u8]| {
            is_error_word(value) || (spec.settled_type().is_some() && chunk.file.evidence[column].fits_nothing(value))
        };
        let mut has_bad = false;
        let values = match choice {
            Choice::Typed(reading) => chunk.typed(place, reading, null_words, |value| {
                let is_bad = is_bad(value);
                has_bad |= is_bad;
                is_bad
            }),
            Choice::Text | Choice::TextSoFar => Some(chunk.text(text, place)),
            Choice::Open => None,
        };

        let mut bad_rows = Vec::new();
        if values.is_none() || *choice == Choice::TextSoFar {
            let mut fields = chunk.values(place);
            let bad = fields.extract_if(.., |(_, field)| chunk.is_value(field) && is_bad(field.trim_ascii()));
            bad_rows.extend(bad.map(|(row, _)| row));
            let mut evidence = self.found.lock().evidence[column].clone();
            evidence.add(&fields, self.options, |row| (chunk.file.number, chunk.line(row)));
            let mut found = self.found.lock();
            found.evidence[column].merge(evidence);
            found.any_misfit |= values.is_none() && *choice != Choice::Open;
        } else if has_bad && let Some(values) = &values {
            let nulls = (0..values.len()).filter(|&row| values.is_null(row));
            bad_rows.extend(nulls.filter(|&row| chunk.is_value(chunk.records.field(row, place))));
        }
        (values, bad_rows)
    }
}

impl PassState<'_> {
    fn fail(&mut self, position: Position, error: Error) {
        if self.failure.as_ref().is_none_or(|(earlier, _)| position < *earlier) {
            self.failure = Some((position, error));
        }
    }
}

fn unnamed_batch(columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let fields: Vec<_> = columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
    crate::types::batch_of(Arc::new(Schema::new(fields)), columns, rows)
}
