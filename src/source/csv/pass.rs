//! One read through an extract's files: rows for the columns that have a reading, evidence for the others.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, ArrayRef, RecordBatch};
use arrow::datatypes::{Field, Schema};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::chunks::{self, Chunker, FileEnd, Marks, Rest};
use super::decide::{Choice, CsvContext};
use super::evidence::Evidence;
use super::faults::Faults;
use super::fields::{Fields, FileShape};
use super::findings::Findings;
use super::on_cluster;
use super::quotes::without_padding;
use super::records::{FIRST_SHARED, Records};
use super::sifting::{pass_over_known, record_hasher, without_known_lines, without_noted};
use crate::config::{CsvOptions, Separator};
use crate::engine::Stage;
use crate::model::SourceFile;
use crate::source::find::file::Readable;
use crate::source::intake::expect::Header;
use crate::source::intake::sieve::{Sifted, Sifting};
use crate::source::intake::spreadsheet::is_error_word;
use crate::source::pieces::{self, Body, Format, Piece, Stretch, Take, cut_stream};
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
    pub stage: Stage,
    pub sifted: Option<Sifted>,
    pub faults: Arc<Faults>,
    pub origins: Arc<Origins>,
    /// Each file that has been opened, by its number.
    pub files: BTreeMap<usize, FileNotes>,
    /// Each that has been read to its end.
    pub read: BTreeMap<usize, SourceFile>,
}

/// What the first and the last lines of a file have shown.
#[derive(Serialize, Deserialize)]
pub struct FileNotes {
    pub encoding: String,
    pub delimiter: Separator,
    pub is_padded: bool,
    pub title_lines: usize,
    /// How many fields its rows have.
    pub width: usize,
    pub end: FileEnd,
}

impl PassOutcome {
    /// Nothing has been read yet.
    pub fn new(reader: &Reader, header: Header, evidence: Vec<Evidence>) -> Self {
        Self {
            faults: Arc::new(Faults::new(reader, &header)),
            header,
            found: Findings::new(evidence),
            stage: Stage::new(&reader.resources),
            sifted: None,
            origins: Arc::new(Origins::new(reader)),
            files: BTreeMap::new(),
            read: BTreeMap::new(),
        }
    }

    pub fn delimiters(&self) -> Vec<Separator> {
        self.files.values().map(|file| file.delimiter).collect()
    }
}

pub struct Pass<'a> {
    reader: &'a Reader,
    options: &'a CsvOptions,
    files: &'a [Readable],
    scope: PassScope<'a>,
    /// That of the first file, which a sample learns only when it opens that.
    header: OnceLock<Header>,
    faults: Arc<Faults>,
    found: Mutex<Findings>,
    notes: Mutex<BTreeMap<usize, FileNotes>>,
    stage: Stage,
    sifting: Option<Sifting>,
    origins: Arc<Origins>,
}

impl<'a> Pass<'a> {
    pub fn new(reader: &'a Reader, options: &'a CsvOptions, files: &'a [Readable], scope: PassScope<'a>) -> Self {
        let (header, evidence, sifting) = match scope {
            PassScope::FirstRows { .. } => (OnceLock::new(), Vec::new(), None),
            PassScope::All { header, evidence, .. } => (header.clone().into(), evidence.to_vec(), reader.sifting()),
        };
        let PassOutcome { faults, found, stage, origins, .. } =
            PassOutcome::new(reader, header.get().cloned().unwrap_or_default(), evidence);
        let (found, notes) = (Mutex::new(found), Mutex::default());
        Self { reader, options, files, scope, header, faults, found, notes, stage, sifting, origins }
    }

    fn is_sample(&self) -> bool {
        matches!(self.scope, PassScope::FirstRows { .. })
    }

    /// Reads what its scope says, here or on a cluster.
    pub fn run(self) -> Result<PassOutcome> {
        let PassScope::All { header, choices, evidence } = self.scope else {
            let failure = self.read_sample().err();
            return ended(self.into_outcome(BTreeMap::new()), failure);
        };
        if let Some(executors) = self.reader.executors_for(self.files) {
            return on_cluster::pass(executors, self.reader, self.options, self.files, (header, choices, evidence));
        }
        let all = Stretch::all(self.files.len());
        let (outcome, failure) = self.read(&all)?;
        ended(outcome, failure)
    }

    /// The first chunk of the first file that has one.
    fn read_sample(&self) -> Result<()> {
        for stretch in Stretch::all(self.files.len()) {
            self.reader.resources.check_not_stopped()?;
            let (chunker, file, rest) = self.open(&stretch)?;
            if let Some((text, spot, marks)) = rest.sample(&chunker)? {
                return self.parse(&file, Piece { number: 0, text: text.into(), spot, marks }, &mut Records::default());
            }
        }
        Ok(())
    }

    /// Reads some stretches in this process. It also gives the first fault that has ended that.
    pub fn read(self, stretches: &[Stretch]) -> Result<(PassOutcome, Option<Error>)> {
        let ended = pieces::read(self.reader, &self, self.files, stretches)?;
        if let Some(failure) = &ended.failure {
            self.faults.bad_rows.forget_after(failure.file);
        }
        Ok((self.into_outcome(ended.read), ended.failure.map(|failure| failure.error)))
    }

    fn into_outcome(self, read: BTreeMap<usize, SourceFile>) -> PassOutcome {
        PassOutcome {
            header: self.header.into_inner().unwrap_or_default(),
            found: self.found.into_inner(),
            stage: self.stage,
            sifted: self.sifting.as_ref().map(Sifting::finish),
            faults: self.faults,
            origins: self.origins,
            files: self.notes.into_inner(),
            read,
        }
    }

    /// A sample has no evidence before it has opened the first file.
    fn begin_evidence(&self, header: &Header) -> Header {
        let expect = &self.reader.expect;
        let mut evidence: Vec<_> =
            header.specs.iter().map(|(_, spec)| Evidence::new(spec, self.options, expect.policy)).collect();
        if let PassScope::FirstRows { narrowed } = self.scope {
            for &column in narrowed {
                evidence[column].narrow(self.options, expect.habits);
            }
        }
        self.found.lock().evidence = evidence;
        header.clone()
    }

    fn parse_chunk(
        &self,
        bytes: &[u8],
        records: &mut Records,
        marks: &Marks,
        first_line: usize,
        file: &FileShape,
    ) -> Result<()> {
        let Marks { has_stray_quote, ref quotes, .. } = *marks;
        let stage = &self.stage;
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

impl<'a> Format for Pass<'a> {
    type Cutter = Chunker;
    type File = FileShape;
    type Rest = Rest<'a>;
    type Room = Records;

    fn open(&self, stretch: &Stretch) -> Result<(Chunker, FileShape, Rest<'a>)> {
        let number = stretch.file;
        let file = &self.files[number];
        let expect = &self.reader.expect;
        let progress = if self.is_sample() { Arc::new(|_| ()) } else { self.reader.progress.clone() };
        let (chunker, rest) = chunks::open(file, self.options, expect, progress)?;
        let dialect = chunker.dialect.clone();
        let folders = expect.folder_columns(&file.folders, &dialect.names);
        let own = expect.header_with_folders(&dialect.names, &folders, FIRST_SHARED);
        let own = own.map_err(|error| error.at(&file.shown))?;
        let header = self.header.get_or_init(|| self.begin_evidence(&own)).clone();
        let places = own.places(&header, &self.files[0].shown).map_err(|error| error.at(&file.shown))?;
        let notes = FileNotes {
            encoding: rest.encoding().to_owned(),
            delimiter: dialect.syntax.delimiter,
            is_padded: dialect.syntax.padded,
            title_lines: dialect.title_lines,
            width: dialect.width,
            end: FileEnd::default(),
        };
        self.notes.lock().insert(number, notes);

        let evidence = self.found.lock().evidence.clone();
        let (shown, faults) = (file.shown.clone(), self.faults.clone());
        let mut shape = FileShape { number, shown, dialect, folders, places, header, evidence, faults, hasher: None };
        if let (Some(sifting), PassScope::All { choices, .. }) = (&self.sifting, self.scope) {
            shape.hasher = record_hasher(sifting, &shape, choices, self.options);
        }
        Ok((chunker, shape, rest))
    }

    fn body(rest: &Rest<'a>) -> Option<Body> {
        rest.body()
    }

    fn stream(
        &self,
        chunker: &Chunker,
        file: &FileShape,
        mut rest: Rest<'a>,
        take: Take<'_, Chunker>,
    ) -> Result<SourceFile> {
        cut_stream(chunker, &self.files[file.number], rest.stream(), true, take)?;
        let (read, end) = rest.finish(chunker)?;
        self.notes.lock().entry(file.number).and_modify(|notes| notes.end = end);
        Ok(read)
    }

    fn parse(&self, file: &FileShape, chunk: Piece<Chunker>, records: &mut Records) -> Result<()> {
        self.parse_chunk(chunk.marks.records(&chunk.text), records, &chunk.marks, chunk.spot.lines + 1, file)
    }
}

/// The bad rows that are known come before a failure, so they are the ones to tell of.
fn ended(outcome: PassOutcome, failure: Option<Error>) -> Result<PassOutcome> {
    match failure {
        Some(error) => outcome.faults.bad_rows.check().and(Err(error)),
        None => Ok(outcome),
    }
}

fn unnamed_batch(columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch> {
    let fields: Vec<_> = columns.iter().map(|column| Field::new("", column.data_type().clone(), true)).collect();
    crate::types::batch_of(Arc::new(Schema::new(fields)), columns, rows)
}
