//! A config with its warehouse.

mod cause;
mod deferral;
pub mod looking_back;
mod named;
pub mod own_tables;
mod past;
mod planning;
mod retry;
pub mod run_log;
pub mod runs;
pub mod squashed;
pub mod then;

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatchReader;
use futures::StreamExt;
use tokio::sync::OnceCell;

use crate::clock::{self, Time};
use crate::config::{Config, Input, Settings, System, TableConfig, TableName};
use crate::engine::Resources;
use crate::model::{Cause, Operation, TableRun};
use crate::source::{Databases, GivenRows, Slots};
use crate::store::{Location, Move, Table};
use crate::text::{same_name, shell_word};
use crate::{Error, Result};

pub use looking_back::LookingBack;
pub use named::{Named, PlannedTables, present_rows};
pub use past::{Past, PastRows, RunState};
pub use planning::Planner;
pub use retry::Retry;

/// The config that a command reads unless it is told another.
pub const DEFAULT_CONFIG: &str = "pipeline.yaml";

const HEADS_AT_ONCE: usize = 16;

#[derive(Debug, Clone)]
pub struct Project {
    pub config: Arc<Config>,
    pub warehouse: Location,
    /// The warehouse as it was named, if it is not the config's.
    given_warehouse: Option<String>,
    /// For each table, the version that the run log last saw it commit. It is read once, if a table has no head.
    logged_versions: Arc<OnceCell<HashMap<String, u64>>>,
    /// The rows that a program has given in place of some tables' extracts.
    pub given: HashMap<TableName, GivenRows>,
    pub databases: Arc<Databases>,
    /// Why its runs are made, in the user's words.
    pub reason: Option<String>,
    /// It is set while a past run is replayed.
    pub looking_back: Option<Arc<LookingBack>>,
    deferral: Option<Arc<deferral::Deferral>>,
}

impl Project {
    pub fn new(config: Config) -> Result<Self> {
        let warehouse =
            Location::parse(&config.warehouse, &config.home).map_err(|error| error.at("defaults.warehouse"))?;
        Ok(Self {
            config: Arc::new(config),
            warehouse,
            given_warehouse: None,
            logged_versions: Arc::default(),
            given: HashMap::new(),
            databases: Arc::default(),
            reason: None,
            looking_back: None,
            deferral: None,
        })
    }

    pub fn with_warehouse(self, location: &str) -> Result<Self> {
        let warehouse = Location::parse(location, Path::new("")).map_err(|error| error.at("--warehouse"))?;
        Ok(Self { warehouse, given_warehouse: Some(location.to_owned()), logged_versions: Arc::default(), ..self })
    }

    pub fn with_rows(mut self, table: &str, rows: impl RecordBatchReader) -> Result<Self> {
        let config = self.config.table(table)?.clone();
        let refuse = |message: &str, help: &str| Err(Error::config(message).with_help(help).at(&config.name));
        if matches!(config.input, Input::Logic { .. }) {
            return refuse(
                "its rows come from its `logic`, so none can be given",
                "give rows to a table that it reads",
            );
        }
        // A run without a date would put the table ahead of all the extracts that are still to come.
        if config.has_dates()? {
            return refuse(
                "it is loaded date by date from files, so no rows can be given",
                "write them to the file of their date; or give the table a system of type frame, and each run an `as_of`",
            );
        }
        if self.given.contains_key(&config.name) {
            return refuse("its rows are given twice", "join them into one frame");
        }
        self.given.insert(config.name.clone(), GivenRows::new(rows).map_err(|error| error.at(&config.name))?);
        Ok(self)
    }

    /// Rows that are given and never read would be lost without a word.
    pub fn check_given_are_among(&self, selected: &[Arc<TableConfig>]) -> Result<()> {
        match self.given.keys().find(|name| !selected.iter().any(|table| table.name == **name)) {
            Some(name) => Err(Error::config(format!("rows are given for {name}, which is not selected"))
                .with_help("select it, or leave its rows out")),
            None => Ok(()),
        }
    }

    /// The same project, with every write to the warehouse going to the run's temporary folder.
    pub fn overlaid(&self, resources: &Resources) -> Result<Self> {
        Ok(Self { warehouse: self.warehouse.overlaid(resources.scratch())?, ..self.clone() })
    }

    /// The replication slots that a system has for this warehouse.
    pub fn slots_of(&self, system: &System) -> Result<Slots> {
        let Settings::Database(database) = system.settings()? else {
            return Err(
                Error::config(format!("{} is no database", system.name)).with_help("name a system of type database")
            );
        };
        Ok(Slots::of(system, database, &self.config, &self.warehouse))
    }

    /// What a run with these flags records of itself.
    pub fn cause(&self, flags: Vec<String>) -> Cause {
        cause::of_this_process(
            &self.config.home,
            [self.config.recorded_flags.clone(), flags].concat(),
            self.reason.clone(),
        )
    }

    /// A dry run needs only to read it.
    pub async fn check_warehouse(&self, is_dry_run: bool) -> Result<()> {
        if is_dry_run { self.warehouse.check_reachable().await } else { self.warehouse.check_writable().await }
    }

    pub async fn open(&self, name: &TableName) -> Result<Table> {
        let mut table = Table::open(self.location_of(name)).await?;
        // A past run names its parents as they were called then.
        let mut moves = HashSet::new();
        while table.stored.is_none()
            && self.looking_back.is_some()
            && let Some(to) = Move::of(&table.location).await?.and_then(|known| TableName::parse(&known.to))
            && moves.insert(to.clone())
        {
            table = Table::open(self.location_of(&to)).await?;
        }
        if !table.has_head()
            && self.deferred(name).is_none()
            && let Some(version) = self.logged_version(name).await
        {
            table.check_has_reached(version).await?;
        }
        match &self.looking_back {
            Some(back) => looking_back::as_after_run(&table, back.run).await.map_err(|error| error.at(name)),
            None => Ok(table),
        }
    }

    /// `table` is the one of this name, and exists.
    pub async fn past_of(&self, name: &TableName, table: &Table) -> Result<Past> {
        let config = self.config.tables.iter().find(|config| config.name == *name);
        let mut past = Past::of(table, config.map_or(&[], |config| config.rules.ignore_columns())).await?;
        past.excluded = config.map(|config| config.rules.exclude_columns.clone()).unwrap_or_default();
        Ok(past)
    }

    /// The start of the last run of any table, so that ids go up across the warehouse even if the clock has stepped back.
    ///
    /// `opened` are tables that need not be read again. A start that is far ahead is that table's own fault, and does not count.
    pub async fn last_start(&self, opened: &[(&TableName, &Table)]) -> Option<Time> {
        let mut starts: Vec<_> = opened.iter().filter_map(|(_, table)| table.state()?.lasting.last_start).collect();
        let known: HashSet<_> = opened.iter().map(|(name, _)| *name).collect();
        let others = self.config.tables.iter().filter(|config| !known.contains(&config.name));
        let others: Vec<_> = others.map(|config| self.location_of(&config.name)).collect();
        let heads =
            futures::stream::iter(others).map(|location| async move { Table::last_start_at(&location).await.ok()? });
        starts.extend(heads.buffer_unordered(HEADS_AT_ONCE).collect::<Vec<_>>().await.into_iter().flatten());
        starts.into_iter().filter(|start| !clock::is_far_ahead(*start)).max()
    }

    /// The table that a query names.
    pub fn table_name(&self, name: &str) -> Result<TableName> {
        let mut parents = self.looking_back.iter().flat_map(|back| &back.parents);
        match parents.find(|parent| same_name(&parent.to_string(), name) || same_name(&parent.table, name)) {
            Some(parent) => Ok(parent.clone()),
            None => self.config.table(name).map(|table| table.name.clone()),
        }
    }

    /// How far the run log says that a table has come. A run log that cannot be read says nothing, and fails no table.
    pub async fn logged_version(&self, name: &TableName) -> Option<u64> {
        let read = || async { run_log::last_versions(&self.warehouse).await.unwrap_or_default() };
        self.logged_versions.get_or_init(read).await.get(&name.to_string()).copied()
    }

    /// The arguments that name this project in a command that a message suggests. Each has a space before it.
    pub fn arguments(&self) -> String {
        let mut arguments = String::new();
        if let Some(path) = self.config.path.as_ref().filter(|path| path.as_os_str() != DEFAULT_CONFIG) {
            arguments += &format!(" --config {}", shell_word(&path.to_string_lossy()));
        }
        for flag in &self.config.given_flags {
            arguments += &format!(" {flag}");
        }
        if let Some(warehouse) = &self.given_warehouse {
            arguments += &format!(" --warehouse {}", shell_word(warehouse));
        }
        arguments
    }

    /// The command that runs one table alone.
    pub fn apply_command(&self, table: &TableName) -> String {
        let defer = self.deferral.iter().map(|other| format!(" --defer {}", shell_word(&other.given)));
        format!(
            "pipetree apply{}{} --select {}",
            self.arguments(),
            String::from_iter(defer),
            shell_word(&table.to_string())
        )
    }

    pub fn recover_command(&self, table: &TableName) -> String {
        format!("pipetree recover{} {}", self.arguments(), shell_word(&table.to_string()))
    }

    /// The command that puts one table back as it was after the run with this start.
    pub fn restore_command(&self, table: &TableName, start: Option<Time>) -> String {
        let name = shell_word(&table.to_string());
        let run = start.map_or(0, clock::execution_id);
        format!("pipetree restore{} --select {name} --to-run {run}", self.arguments())
    }
}

/// A record of a table in which nothing is done yet, for a run with this start.
pub fn new_record(table: &TableConfig, operation: Operation, start: Time) -> TableRun {
    let record = TableRun::new(table.rules.strategy.kind(), operation, start);
    TableRun { table_fqn: table.name.to_string(), layer: table.layer.clone(), ..record }
}
