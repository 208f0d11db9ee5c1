//! Sources, and reading what they deliver into typed Arrow batches. It knows nothing of merges.
//!
//! A [`Source`] lists its deliveries, and a [`Delivery`] is read into an [`Extract`]. A value on the last line can widen a
//! column, so an extract is read whole before anything is planned.

mod archive;
mod bad_rows;
mod bytes;
mod csv;
mod database;
mod delta;
mod download;
mod endless;
mod excel;
mod expect;
mod file;
mod files;
mod frame;
mod given;
mod json;
mod listing;
mod locate;
mod odd_values;
mod parquet;
mod partitions;
mod pattern;
mod recall;
mod row_hash;
mod settle;
mod typed;

use std::path::Path;
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;

pub use bad_rows::{Unreadable, described};
pub use database::{DatabaseSource, find_drivers_in};
pub use expect::Expect;
pub use files::FileDelivery;
pub use frame::FrameDelivery;
pub use given::GivenRows;
pub use locate::looks_dated;
pub use recall::{PastFiles, check_same_files};

use crate::clock::Time;
use crate::config::{Settings, SourceObject, System};
use crate::engine::{Resources, Staged};
use crate::model::{DeliveredColumns, Habits, SeenParents, SourceFile};
use crate::{Error, Result};

/// The most bytes in one field.
const MAX_FIELD: usize = 64 << 20;

/// Where a table's rows come from.
#[async_trait]
pub trait Source: Send + Sync {
    /// What it is called in a plan and in messages. That never gives a secret away.
    fn shown(&self) -> String;

    /// Whether it has a delivery for each of several dates.
    fn is_dated(&self) -> bool;

    /// What it has to deliver now, oldest first. A source that is not dated gives one delivery, or fails.
    async fn deliveries(&self) -> Result<Vec<Arc<dyn Delivery>>>;

    /// The error for a table that needs a delivery when there is none.
    fn nothing_delivered(&self) -> Error;
}

/// One extract that can be read. It need not be a file.
///
/// The methods box their futures by hand, which is quicker to compile, as `Executor` explains.
pub trait Delivery: Send + Sync {
    fn label(&self) -> &Label;

    fn read<'a>(&'a self, reader: &'a Reader) -> BoxFuture<'a, Result<Extract>>;

    /// Whether it is no longer what a run has read. `files` and `marks` are what that run recorded.
    fn has_changed<'a>(
        &'a self,
        files: &'a [SourceFile],
        marks: &'a [String],
        resources: &'a Resources,
    ) -> BoxFuture<'a, Result<bool>>;
}

/// What is known of a delivery before it is read.
#[derive(Debug, Clone, Default)]
pub struct Label {
    /// What it is called in messages.
    pub shown: String,
    pub date: Option<Time>,
    /// When the newest of its files was last written, if it has files.
    pub modified: Option<Time>,
    /// How many bytes there are to read, if that is known.
    pub bytes: u64,
    /// For each of its files, something cheap to get that changes when the file does.
    pub marks: Vec<String>,
    /// For one date of a query, the state of each parent that it reads as of that date.
    pub parents: SeenParents,
    /// A note about things beside it that look like deliveries and are not.
    pub passed_over: Option<String>,
}

/// The source for one object of a system. `home` is the folder that relative paths start from.
pub fn of_system(system: &System, object: &SourceObject, home: &Path) -> Result<Box<dyn Source>> {
    match (system.settings()?, object) {
        (Settings::Database(database), _) => Ok(Box::new(DatabaseSource::new(&system.name, database, object, home))),
        (Settings::Files(format, place), SourceObject::Named(object)) => {
            Ok(Box::new(files::FileSource::new(format, place, object, home)))
        }
        (Settings::Frame, _) => Err(Error::source(format!("{} is of type frame, and no rows were given", system.name))
            .with_help("in Python, give them as `sources={TABLE: frame}`; or leave the table out with --select")),
        (Settings::Files(..), SourceObject::Query { .. }) => Err(Error::internal("files were given a query")),
    }
}

/// An extract that has been read.
#[derive(Debug, Clone)]
pub struct Extract {
    pub delivered: DeliveredColumns,
    pub rows: Arc<Staged>,
    /// The rows that could not be read, if the table quarantines them. They are not among `rows`.
    pub unreadable: Option<Unreadable>,
    pub files: Vec<SourceFile>,
    /// What the run log should say of it.
    pub notes: Vec<String>,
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
    pub progress: Progress,
}

impl Reader {
    pub fn new(expect: Expect, resources: &Arc<Resources>) -> Self {
        Self { expect: Arc::new(expect), resources: resources.clone(), keeps_rows: true, progress: Arc::new(|_| ()) }
    }

    /// Runs `work` on as many threads as `jobs` and the cores allow, and gives the first error.
    fn side_by_side(&self, jobs: usize, work: impl Fn() -> Result<()> + Sync) -> Result<()> {
        std::thread::scope(|scope| {
            let others: Vec<_> = (1..jobs.min(self.resources.cores)).map(|_| scope.spawn(&work)).collect();
            let own = work();
            others
                .into_iter()
                .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .fold(own, Result::and)
        })
    }
}

impl Extract {
    /// It fails if there are bad rows, unless those are quarantined.
    fn new(
        delivered: DeliveredColumns,
        rows: Arc<Staged>,
        bad_rows: &bad_rows::BadRows,
        files: Vec<SourceFile>,
        expect: &Expect,
    ) -> Result<Self> {
        Ok(Self {
            unreadable: bad_rows.finish(&delivered.columns)?,
            delivered,
            rows,
            files,
            notes: expect.note_on_exclusions().into_iter().chain(bad_rows.note_on_erased()).collect(),
            guesses: Vec::new(),
            habits: expect.habits,
            title_lines: 0,
        })
    }

    /// All rows, whether they could be read or not.
    pub fn row_count(&self) -> usize {
        self.rows.rows() + self.unreadable.as_ref().map_or(0, |unreadable| unreadable.rows.rows())
    }
}
