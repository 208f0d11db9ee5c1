//! One read through an extract's files: rows for the columns that have a reading, evidence for the others.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema};
use parking_lot::Mutex;

use super::chunks::{Chunker, FileEnd, Piece};
use super::decide::{Choice, CsvContext};
use super::dialect::{Dialect, delimiter_name};
use super::evidence::Evidence;
use super::faults::{Chunk, Faults};
use super::fields::Fields;
use super::findings::Findings;
use super::quotes::without_padding;
use super::records::{FIRST_SHARED, Records};
use crate::config::{CsvOptions, Separator};
use crate::engine::Stage;
use crate::model::{Note, thresholds};
use crate::source::Reader;
use crate::source::find::file::Readable;
use crate::source::find::partitions::FolderColumn;
use crate::source::intake::expect::Header;
use crate::source::intake::spreadsheet::is_error_word;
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
    pub faults: Arc<Faults>,
    pub files: Vec<FileEnd>,
    pub delimiters: Vec<Separator>,
    pub notes: Vec<Note>,
    pub guesses: Vec<String>,
    pub title_lines: usize,
}

/// How one file's fields map to the extract's columns.
struct FileShape {
    dialect: Dialect,
    folders: Vec<FolderColumn>,
    places: Vec<usize>,
    /// The extract's columns, and what is known of each before the pass.
    header: Header,
    evidence: Vec<Evidence>,
    faults: Arc<Faults>,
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
}

impl<'a> Pass<'a> {
    pub fn new(reader: &'a Reader, options: &'a CsvOptions, files: &'a [Readable], scope: PassScope<'a>) -> Self {
        let (header, evidence) = match scope {
            PassScope::FirstRows { .. } => (Header::default(), Vec::new()),
            PassScope::All { header, evidence, .. } => (header.clone(), evidence.to_vec()),
        };
        let outcome = PassOutcome {
            faults: Arc::new(Faults::new(reader, &header)),
            header,
            found: Findings::default(),
            stage: Arc::new(Stage::new(&reader.resources)),
            files: Vec::new(),
            delimiters: Vec::new(),
            notes: Vec::new(),
            guesses: Vec::new(),
            title_lines: 0,
        };
        let found = Findings::new(evidence);
        Self {
            reader,
            options,
            files,
            scope,
            shared: Mutex::new(PassState { current: None, outcome, failure: None }),
            found: Mutex::new(found),
        }
    }

    pub fn run(self) -> Result<PassOutcome> {
        let is_sample = matches!(self.scope, PassScope::FirstRows { .. });
        let bytes = usize::try_from(self.files.iter().map(|file| file.size).sum::<u64>()).unwrap_or(usize::MAX);
        let chunks = bytes.div_ceil(thresholds().chunk_bytes);
        let stage = self.shared.lock().outcome.stage.clone();
        self.reader.side_by_side(if is_sample { 1 } else { chunks }, || {
            let (mut chunk, mut records) = (Vec::new(), Records::default());
            while let Some((file, piece, shape)) = self.next(&mut chunk) {
                if let Err(error) = self.parse(&chunk, &mut records, (file, piece), &shape, &stage) {
                    self.shared.lock().fail((file, piece.first_line), error);
                }
                if is_sample {
                    break;
                }
            }
            Ok(())
        })?;
        let (shared, found) = (self.shared.into_inner(), self.found.into_inner());
        match shared.failure {
            Some((_, error)) => {
                // No chunk is handed out after a failure, so the bad rows that are known come before it.
                shared.outcome.faults.bad_rows.check().and(Err(error))
            }
            None => Ok(PassOutcome { found, ..shared.outcome }),
        }
    }

    /// The next chunk, with the number of its file.
    fn next(&self, chunk: &mut Vec<u8>) -> Option<(usize, Piece, Arc<FileShape>)> {
        let mut shared = self.shared.lock();
        while shared.failure.is_none() && shared.outcome.files.len() < self.files.len() {
            let file = shared.outcome.files.len();
            match self.advance(&mut shared, chunk) {
                Ok(Some((piece, shape))) => return Some((file, piece, shape)),
                Ok(None) => {}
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
        let piece = match self.scope {
            PassScope::FirstRows { .. } => chunker.head(chunk)?,
            PassScope::All { .. } => chunker.next(chunk)?,
        };
        let Some(piece) = piece else {
            shared.outcome.files.push(chunker.finish()?);
            return Ok(None);
        };
        shared.current = Some((chunker, shape.clone()));
        Ok(Some((piece, shape)))
    }

    fn open(&self, outcome: &mut PassOutcome) -> Result<(Chunker<'a>, Arc<FileShape>)> {
        let (file, expect, is_first) =
            (&self.files[outcome.files.len()], &self.reader.expect, outcome.files.is_empty());
        let is_sample = matches!(self.scope, PassScope::FirstRows { .. });
        let chunker = Chunker::open(
            file,
            self.options,
            expect,
            if is_sample { Arc::new(|_| ()) } else { self.reader.progress.clone() },
        )?;
        let dialect = chunker.dialect.clone();
        let folders = expect.folder_columns(&file.folders, &dialect.names);
        let header = expect.header_with_folders(&dialect.names, &folders, FIRST_SHARED);
        let header = header.map_err(|error| error.at(&file.shown))?;
        if let PassScope::FirstRows { narrowed } = self.scope
            && is_first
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
        if is_first {
            outcome.title_lines = dialect.title_lines;
            outcome
                .guesses
                .extend(self.options.encoding.is_none().then(|| format!("the encoding is {}", chunker.encoding())));
            let padding = if dialect.syntax.padded { " and a space" } else { "" };
            outcome.guesses.extend(
                self.options
                    .delimiter
                    .is_none()
                    .then(|| format!("the separator is a {}{padding}", delimiter_name(dialect.syntax.delimiter))),
            );
        }
        outcome.delimiters.push(dialect.syntax.delimiter);
        let (header, evidence) = (outcome.header.clone(), self.found.lock().evidence.clone());
        Ok((
            chunker,
            Arc::new(FileShape { dialect, folders, places, header, evidence, faults: outcome.faults.clone() }),
        ))
    }

    fn parse(
        &self,
        bytes: &[u8],
        records: &mut Records,
        (file, piece): (usize, Piece),
        shape: &FileShape,
        stage: &Stage,
    ) -> Result<()> {
        let syntax = shape.dialect.syntax;
        let position = (file, piece.first_line);
        let stray = piece.has_stray_quote.then(|| shape.faults.stray_row(position, &self.files[file].shown, bytes));
        let bytes = &*without_padding(if piece.has_stray_quote { &[] } else { bytes }, syntax);
        let limit = if matches!(self.scope, PassScope::FirstRows { .. }) { SAMPLE_ROWS } else { usize::MAX };
        records.parse_values(bytes, syntax, self.options, limit);
        for folder in &shape.folders {
            records.share(folder.value.as_deref().unwrap_or_default());
        }
        let (file, first_line) = (&self.files[position.0].shown, position.1);
        let (dialect, options) = (&shape.dialect, self.options);

        // A ragged row says nothing of the columns, so it is taken out first.
        let whole = Fields { bytes, records, dialect, options, file, first_line };
        let (ragged, mut bad) = shape.faults.ragged_rows((position.0, &whole));
        bad.extend(stray);
        let last_rows = Findings::last_rows_of(&whole);
        if !ragged.is_empty() {
            whole.checked_text()?;
            records.remove(&ragged);
        }
        let chunk = Fields { bytes, records, dialect, options, file, first_line };
        let text = chunk.checked_text()?;

        let may_have_errors = memchr::memchr(b'#', bytes).is_some();
        let mut columns = Vec::with_capacity(shape.places.len());
        let mut null_words = vec![0; shape.places.len()];
        let mut misfits = BTreeMap::<usize, Vec<usize>>::new();
        for (column, null_words) in null_words.iter_mut().enumerate() {
            let (values, mut bad_rows) = self.parse_column((position.0, &chunk), text, shape, column, null_words);
            columns.extend(values);
            if may_have_errors && shape.header.specs[column].1.pinned != Some(TEXT) {
                let fields = chunk.values(shape.places[column]).into_iter();
                bad_rows.extend(fields.filter(|(_, field)| is_error_word(field.trim_ascii())).map(|(row, _)| row));
                bad_rows.sort_unstable();
                bad_rows.dedup();
            }
            for row in bad_rows {
                misfits.entry(row).or_default().push(column);
            }
        }
        let context = CsvContext::new(self.reader, options, self.files, Vec::new());
        bad.extend(shape.faults.misfit_rows((position.0, &chunk), misfits, (&shape.header, &shape.places), &context));

        let shortened = Findings::shortened_in((position.0, &chunk), (&shape.header, &shape.places), &context)?;

        let mut found = self.found.lock();
        found.add_last_rows(position, last_rows);
        found.add_shortened(shortened);
        found.null_words.iter_mut().zip(null_words).for_each(|(total, count)| *total += count);
        let has_all = matches!(self.scope, PassScope::All { .. }) && columns.len() == shape.places.len();
        let is_wanted = self.reader.keeps_rows && !found.any_misfit && has_all;
        drop(found);
        // Without a quarantine the pass ends in an error, and only goes on to find the other faults.
        if !is_wanted || !(shape.faults.bad_rows.quarantines || shape.faults.bad_rows.is_empty()) {
            return Ok(());
        }
        bad.sort_by_key(|row| row.line);
        let (columns, rows) = shape.faults.bad_rows.set_aside((position, file), bad, columns, records.len())?;
        stage.push(position, &unnamed_batch(columns, rows)?)
    }

    /// One column's values, unless its reading is open or wrong, and the rows whose value fits no reading at all.
    fn parse_column(
        &self,
        (file, chunk): Chunk<'_>,
        text: &str,
        shape: &FileShape,
        column: usize,
        null_words: &mut usize,
    ) -> (Option<ArrayRef>, Vec<usize>) {
        let (place, spec) = (shape.places[column], &shape.header.specs[column].1);
        let choice = if let PassScope::All { choices, .. } = self.scope { &choices[column] } else { &Choice::Open };
        // A column whose type is still to be guessed can become text, and so has no bad values but a formula's errors.
        let is_bad = |value: &[u8]| {
            is_error_word(value) || (spec.settled_type().is_some() && shape.evidence[column].fits_nothing(value))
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
            evidence.add(&fields, self.options, |row| (file, chunk.line(row)));
            let mut found = self.found.lock();
            found.evidence[column].merge(evidence);
            found.any_misfit |= values.is_none() && *choice != Choice::Open;
        } else if let Some(values) = values.as_ref().filter(|_| has_bad) {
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
