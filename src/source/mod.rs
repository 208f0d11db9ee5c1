//! Sources, and reading what they deliver into typed Arrow batches. It knows nothing of merges.
//!
//! A [`Source`] lists its deliveries, and a [`Delivery`] is read into an [`Extract`]. A value on the last line can widen a
//! column, so an extract is read whole before anything is planned.

mod changes;
mod cluster;
mod csv;
mod database;
mod delta;
mod derive;
mod excel;
mod files;
mod find;
mod frame;
mod given;
mod intake;
mod json;
mod origins;
mod parquet;
mod pieces;
mod recall;

use std::panic::resume_unwind;
use std::sync::Arc;

use arrow::array::ArrayRef;
use async_trait::async_trait;
use datafusion::logical_expr::LogicalPlan;
use futures::future::BoxFuture;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use parking_lot::Mutex;

use self::cluster::{Executors, RowsElsewhere};
use self::intake::{bad_rows, exclusions, sequence};
use crate::clock::Time;
use crate::config::{Config, Settings, SourceFormat, SourceObject, System};
use crate::engine::{Resources, Stage, Staged};
use crate::model::{DeliveredColumns, Habits, Note, POSITION, ParentView, SeenParents, SourceFile, Upstream};
use crate::types;
use crate::{Error, Result};

use self::intake::sieve::Sifting;
pub use changes::dms::is_full_load;
pub use cluster::{job_kinds, read_on_cluster};
pub use database::{CursorDelivery, DatabaseSource, Databases, LogLoad, LogRequest, LogSource, Slots};
pub use files::FileDelivery;
pub use find::copies::check_no_file_comes_twice;
pub use find::dates::{date_in, dated_name, looks_dated, path_of_copies, path_of_periods};
pub use find::loaded::{EarlierLoad, LoadedFiles, Rest, gone_files};
pub use frame::FrameDelivery;
pub use given::GivenRows;
pub use intake::bad_rows::{Unreadable, described};
pub use intake::expect::Expect;
pub use intake::outlet::Outlet;
pub use intake::sieve::{Sieve, Sifted};
pub use intake::spreadsheet::{ERROR_WORDS, Shortened};
pub use intake::sums::has_row_of_sums;
pub use origins::{Origins, Place};
pub use recall::{PastFiles, check_same_files};

/// The most bytes in one field.
const MAX_FIELD: usize = 64 << 20;

/// Where a table's rows come from.
#[async_trait]
pub trait Source: Send + Sync {
    /// What it is called in a plan and in messages. That never gives a secret away.
    fn shown(&self) -> String;

    /// What it has to deliver now, oldest first. A source that is not dated gives one delivery, or fails.
    async fn deliveries(&self) -> Result<Vec<Arc<dyn Delivery>>>;

    /// The error for a table that needs a delivery when there is none.
    fn nothing_delivered(&self) -> Error {
        Error::internal(format!("{} has delivered nothing", self.shown()))
    }
}

/// A source with one delivery, which has what there is whenever it is read.
pub fn single(shown: &str, delivery: impl Delivery + 'static) -> Box<dyn Source> {
    Box::new(Single { shown: shown.to_owned(), delivery: Arc::new(delivery) })
}

struct Single {
    shown: String,
    delivery: Arc<dyn Delivery>,
}

#[async_trait]
impl Source for Single {
    fn shown(&self) -> String {
        self.shown.clone()
    }

    async fn deliveries(&self) -> Result<Vec<Arc<dyn Delivery>>> {
        Ok(vec![self.delivery.clone()])
    }
}

/// One extract that can be read. It need not be a file.
///
/// `read` boxes its future by hand, which is quicker to compile, as `Executor` explains.
pub trait Delivery: Send + Sync {
    fn label(&self) -> &Label;

    fn read<'a>(&'a self, reader: &'a Reader) -> BoxFuture<'a, Result<Extract>>;

    /// Itself, if it is files or a Delta table. Only those can be held against what a run has recorded.
    fn as_stored(&self) -> Option<&FileDelivery> {
        None
    }

    /// Itself, if it is files that a table can remember one by one.
    fn as_files(&self) -> Option<&FileDelivery> {
        self.as_stored().filter(|stored| !matches!(stored.format, SourceFormat::Delta))
    }
}

/// What is known of a delivery before it is read.
#[derive(Debug, Clone, Default)]
pub struct Label {
    /// What it is called in messages.
    pub shown: String,
    pub date: Option<Time>,
    /// Its own date, if it has come late and counts for a later one.
    pub late_from: Option<Time>,
    /// When the newest of its files was last written, if it has files.
    pub modified: Option<Time>,
    /// How many bytes there are to read, if that is known.
    pub bytes: u64,
    /// For each of its files, something cheap to get that changes when the file does.
    pub marks: Vec<String>,
    /// The same for a path that may be written over each day, perhaps by a tool that always sets one modification time.
    pub strict_marks: Vec<String>,
    /// For one date of a query, the state of each parent that it reads as of that date.
    pub parents: SeenParents,
    pub view: ParentView,
    pub upstream: Upstream,
    /// It is a periodic snapshot, whose rows only the run time makes new. These of its columns are made of that.
    pub snapshot_by: Option<Vec<String>>,
    /// No row can be picked on two days, so those of another day are other ones, however alike they look.
    pub is_picked_by_day: bool,
    /// Its columns that only say when a row was picked. They do not make it another row.
    pub stamps: Vec<String>,
    /// Files that would be part of it, and are still being written.
    pub unfinished: Vec<String>,
    /// For each of its files of which only the end is read, that file as it was loaded before.
    pub grown_from: Vec<SourceFile>,
    /// Those of its files whose names had other content before, each with the load of that.
    pub overwrites: Vec<(String, EarlierLoad)>,
    /// Those of its files that may be copies of packed ones whose content is not on record, each with the loads of these.
    pub possible_copies: Vec<(String, Vec<EarlierLoad>)>,
    /// Stands for the host and the name of its database, if it is from one.
    pub database: Option<String>,
}

/// The source for one object of a system of this config, unless that is one of the [`Databases`].
pub fn of_system(system: &System, object: &SourceObject, config: &Config) -> Result<Box<dyn Source>> {
    let home = &config.home;
    match (system.settings()?, object) {
        (Settings::Files(format, place), SourceObject::Named(object)) => {
            Ok(Box::new(files::FileSource::new(format, place, object, home).among(config)))
        }
        (Settings::Frame, _) => Err(Error::source(format!("{} is of type frame, and no rows were given", system.name))
            .with_help("in Python, give them as `sources={TABLE: frame}`; or leave the table out with --select")),
        (Settings::Files(..), SourceObject::Query { .. }) => Err(Error::internal("files were given a query")),
        (Settings::Database(_), _) => Err(Error::internal("a database is read with the other tables of its run")),
    }
}

/// Reads a delivery for a table, and adds what only the whole extract can show.
pub async fn read(delivery: &dyn Delivery, reader: &Reader) -> Result<Extract> {
    let expect = &reader.expect;
    let deriving = derive::Deriving(delivery);
    let delivery = if expect.derived.is_empty() { delivery } else { &deriving };
    // A line or a field that is out of place may hold an excluded value, so nothing that the reader has seen is quoted.
    let mut extract = match sequence::read_typed(delivery, reader).await {
        Ok(extract) if expect.excludes_columns() => extract.without_values(),
        Err(error) if expect.excludes_columns() => return Err(error.without_values()),
        read => read?,
    };
    exclusions::judge(expect, &mut extract);
    extract.delivered.placeholders = expect.columns_with_placeholder();
    if expect.numbers_rows {
        if types::find(&extract.delivered.columns, POSITION).is_some() {
            let fault =
                format!("{} has a column {POSITION}, which in sequence_by means a row's place", delivery.label().shown);
            return Err(Error::schema(fault)
                .with_help(format!("give it another name, as with `rename: {{ {POSITION}: source{POSITION} }}`")));
        }
        extract.rows = extract.rows.numbered(POSITION, &reader.resources)?;
    }
    Ok(extract)
}

/// The columns of a delivery that the table takes or derives others from, without the derived ones.
pub async fn columns_of(delivery: &dyn Delivery, mut reader: Reader) -> Result<Vec<types::Column>> {
    if !reader.expect.derived.is_empty() {
        reader.expect = Arc::new(reader.expect.for_inputs());
    }
    match sequence::read_typed(delivery, &reader).await {
        Ok(extract) => Ok(extract.delivered.columns),
        Err(error) if reader.expect.excludes_columns() || !reader.expect.derived.is_empty() => {
            Err(error.without_values())
        }
        Err(error) => Err(error),
    }
}

/// An extract that has been read.
#[derive(Debug, Clone)]
pub struct Extract {
    pub delivered: DeliveredColumns,
    pub rows: Arc<Staged>,
    /// It is set if the extract has been read through a sieve. The records that were passed over are not among `rows`.
    pub sifted: Option<Sifted>,
    /// It is set if executors have read the extract. Its rows are then not among `rows`.
    pub elsewhere: Option<RowsElsewhere>,
    /// The rows that could not be read, if the table quarantines them. They are not among `rows`.
    pub unreadable: Option<Unreadable>,
    /// The keys that come with it, if its portion has any.
    pub keys: Option<LogicalPlan>,
    /// Where the `rows` stand in their files, if the reader has wanted that.
    pub origins: Arc<Origins>,
    pub files: Vec<SourceFile>,
    /// For each of the files, what it has held if it was packed. An archive has an entry for each member.
    pub unpacked: Vec<Vec<SourceFile>>,
    /// The names of the files, members of archives and sheets that the rows are from.
    pub parts: Vec<String>,
    /// Those of the files and members that have only a header.
    pub empty_parts: Vec<String>,
    /// Why the rows may not be the ones that were meant. A load fails with the first.
    pub refusals: Vec<Error>,
    /// Values that a spreadsheet may have shortened, in the order of their columns. Only the stored rows can tell.
    pub shortened: Vec<Shortened>,
    /// What the run log should say of it.
    pub notes: Vec<Note>,
    /// What was found from the files instead of the config.
    pub guesses: Vec<String>,
    pub habits: Habits,
    /// The lines above the header of the first file, if they were found to be titles.
    pub title_lines: usize,
}

/// Is told how many more bytes have been read.
pub type Progress = Arc<dyn Fn(u64) + Send + Sync>;

/// All that reading a delivery needs to know of the table and of the run.
#[derive(Clone)]
pub struct Reader {
    pub expect: Arc<Expect>,
    pub resources: Arc<Resources>,
    /// `plan` needs only the types, and drops the rows as they come.
    pub keeps_rows: bool,
    pub wants_origins: bool,
    pub progress: Progress,
    /// What the clock shows to a query.
    pub run_time: Option<Time>,
    /// It is set if the rows get fingerprints.
    pub sieve: Option<Sieve>,
    /// It is set if a cluster is to read what it can.
    pub executors: Option<Arc<Executors>>,
}

impl Reader {
    pub fn new(expect: Expect, resources: &Arc<Resources>) -> Self {
        Self::sharing(Arc::new(expect), resources)
    }

    fn sharing(expect: Arc<Expect>, resources: &Arc<Resources>) -> Self {
        Self {
            expect,
            resources: resources.clone(),
            keeps_rows: true,
            wants_origins: false,
            progress: Arc::new(|_| ()),
            run_time: None,
            sieve: None,
            executors: None,
        }
    }

    /// Begins one read through its sieve, if it has one.
    fn sifting(&self) -> Option<Sifting> {
        Some(Sifting::new(self.sieve.as_ref()?, &self.expect, &self.resources))
    }

    /// Runs `work` on as many threads as `jobs` and the cores allow, and gives the first error.
    fn side_by_side(&self, jobs: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..jobs.min(self.resources.cores)).map(|_| scope.spawn(&work)).collect();
            let own = work();
            let ended = others.into_iter().map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
            ended.fold(own, Result::and)
        })
    }

    /// Does numbered jobs in their order, on at most this many threads. None is begun after one has failed.
    fn each_side_by_side(&self, jobs: usize, threads: usize, work: impl Fn(usize) -> Result<()> + Sync) -> Result<()> {
        let waiting = Mutex::new(0..jobs);
        let next = || waiting.lock().next();
        self.side_by_side(jobs.min(threads), || {
            std::iter::from_fn(next).try_for_each(&work).inspect_err(|_| *waiting.lock() = 0..0)
        })
    }
}

impl Extract {
    /// It keeps its columns.
    pub fn drop_rows(&mut self, resources: &Arc<Resources>) {
        let emptied = |rows: &Staged| Stage::new(resources).finish(rows.schema());
        self.rows = emptied(&self.rows);
        self.elsewhere = None;
        if let Some(unreadable) = &mut self.unreadable {
            unreadable.rows = emptied(&unreadable.rows);
        }
    }

    /// Counts the rows that it holds among those that have been handed on in slices.
    pub fn hand_on_rows(&mut self, resources: &Arc<Resources>) {
        if let Some(sifted) = &mut self.sifted {
            sifted.streamed += self.rows.rows();
            sifted.fingerprints = Stage::new(resources).finish(sifted.fingerprints.schema());
        }
        self.drop_rows(resources);
    }

    /// It fails if there are bad rows, unless those are quarantined.
    fn new(
        delivered: DeliveredColumns,
        rows: Arc<Staged>,
        bad_rows: &bad_rows::BadRows,
        files: Vec<SourceFile>,
        reader: &Reader,
    ) -> Result<Self> {
        let expect = &reader.expect;
        Ok(Self {
            elsewhere: reader.executors().and_then(|executors| executors.take_rows(&delivered.columns, expect)),
            unreadable: bad_rows.finish(&delivered.columns)?,
            files,
            notes: bad_rows.note_on_erased().into_iter().map(Note::from).collect(),
            habits: expect.habits,
            ..Self::of_rows(delivered, rows)
        })
    }

    /// Nothing is known of it but its rows.
    fn of_rows(delivered: DeliveredColumns, rows: Arc<Staged>) -> Self {
        Self {
            delivered,
            rows,
            sifted: None,
            elsewhere: None,
            unreadable: None,
            keys: None,
            origins: Arc::default(),
            files: Vec::new(),
            unpacked: Vec::new(),
            empty_parts: Vec::new(),
            parts: Vec::new(),
            refusals: Vec::new(),
            shortened: Vec::new(),
            notes: Vec::new(),
            guesses: Vec::new(),
            habits: Habits::default(),
            title_lines: 0,
        }
    }

    /// The same extract, with messages that quote nothing.
    fn without_values(mut self) -> Self {
        for error in self.refusals.iter_mut().chain(self.shortened.iter_mut().map(|value| &mut value.refusal)) {
            *error = error.without_values();
        }
        let examples = self.unreadable.iter_mut().flat_map(|unreadable| &mut unreadable.examples);
        for message in self.notes.iter_mut().map(|note| &mut note.message).chain(examples) {
            *message = message.without_values();
        }
        self
    }

    /// All rows, whether they could be read or not.
    pub fn row_count(&self) -> usize {
        self.readable_rows() + self.unreadable.as_ref().map_or(0, |unreadable| unreadable.rows.rows())
    }

    /// Those that could be read, whether or not they are among `rows`.
    pub fn readable_rows(&self) -> usize {
        self.kept_rows() + self.passed_over() + self.streamed()
    }

    /// How many rows its [plan](Self::plan) has.
    pub fn kept_rows(&self) -> usize {
        self.elsewhere.as_ref().map_or(self.rows.rows(), |elsewhere| elsewhere.rows.rows())
    }

    /// What one of those takes in memory, on average.
    pub fn row_bytes(&self) -> usize {
        self.elsewhere.as_ref().map_or(self.rows.row_bytes(), |elsewhere| elsewhere.rows.row_bytes())
    }

    /// A plan that reads the rows, wherever they are kept.
    pub fn plan(&self, name: &str) -> Result<LogicalPlan> {
        self.elsewhere.as_ref().map_or_else(|| self.rows.plan(name), |elsewhere| elsewhere.rows.plan(name))
    }

    /// The values of one column of those rows.
    fn column(&self, at: usize) -> BoxStream<'_, Result<ArrayRef>> {
        match &self.elsewhere {
            Some(RowsElsewhere { rows, .. }) => {
                rows.read(0..rows.buckets(), vec![at]).map_ok(|batch| batch.column(0).clone()).boxed()
            }
            None => futures::stream::iter(self.rows.column(at)).boxed(),
        }
    }

    /// How many rows have been handed on in slices.
    pub fn streamed(&self) -> usize {
        self.sifted.as_ref().map_or(0, |sifted| sifted.streamed)
    }

    pub fn passed_over(&self) -> usize {
        self.sifted.as_ref().map_or(0, |sifted| sifted.passed_over)
    }
}
