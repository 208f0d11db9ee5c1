//! A table as it was after a date or after a run.
//!
//! After a date it has the rows of its last run up to that date, where runs that have been undone do not count. A timeline
//! has its snapshots up to that date, in whatever order they came. The rows come from that run's Delta version while its
//! files are there. After that, only a strategy that keeps its past in its rows can give them, and only where they are
//! exact: a run that gives a version new values of `ignore_columns` leaves no trace of the old ones.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use parking_lot::Mutex;

use crate::clock::{Time, show_time};
use crate::compile::reading::{EarlierRows, Moment};
use crate::compile::{StrategyCompiler, compiler_of};
use crate::engine::{Resources, Session, fit_columns, no_rows, stored_rows};
use crate::model::Seen;
use crate::store::{Ledger, LedgerEntry, OldVersions, Stored, Table};
use crate::syntax::Query;
use crate::text::{has_name, some_of};
use crate::types::{self, Column};
use crate::{Error, Result};

/// The past of a table that exists. Loads are named by their position in its [lineage](Ledger::loads).
pub struct Past {
    pub present: Arc<Stored>,
    pub ledger: Ledger,
    pub compiler: &'static dyn StrategyCompiler,
    pub versions: OldVersions,
    /// The config's `exclude_columns`. The table may have values of them from before, which no answer shows.
    pub excluded: Vec<String>,
    /// The config's `ignore_columns`.
    ignored: Vec<String>,
    /// The columns whose earlier values the present rows may have lost, as far as they matter to the caller.
    refreshed: Vec<String>,
    /// The version of the last edit by another tool that the present rows build on.
    last_edit: Option<u64>,
    last_squash: Option<u64>,
    /// The time of each load. One that is lost has the time of the load before it.
    times: Vec<Time>,
    /// Those times in ascending order, each with what a reader sees of the table then.
    seen_by_time: Vec<(Time, Seen)>,
    /// The last answer of [`Past::columns_after`], with the load that next changed the columns.
    last_columns: Mutex<Option<(usize, Vec<Column>)>>,
}

/// A table's rows at some point.
pub struct PastRows {
    /// The version that they are read from.
    pub stored: Arc<Stored>,
    pub columns: Vec<Column>,
    pub rows: LogicalPlan,
}

/// Where a table's rows after some run are to be had.
pub enum RunState {
    /// It did not exist yet.
    Absent,
    /// In this version, which has all its files.
    Version(Arc<Stored>),
    /// From its present rows. They are those of this version, which had these loads.
    OwnRows { version: u64, loads: Vec<usize> },
}

/// Whether these positions, which ascend, are all from the first on.
fn is_prefix(positions: &[usize]) -> bool {
    positions.last().is_some_and(|&last| last + 1 == positions.len())
}

impl Past {
    /// `ignored` are the config's `ignore_columns`. Tables of storage formats 1 and 2 do not remember them.
    pub async fn of(table: &Table, ignored: &[String]) -> Result<Self> {
        let present = table.loaded()?.clone();
        let ledger = table.ledger().await?;
        let mut refreshed = present.state.refreshed_columns.clone();
        if !present.state.is_feed() {
            refreshed.extend(ignored.iter().filter(|name| !has_name(&present.state.refreshed_columns, name)).cloned());
        }
        let mut times: Vec<Time> = Vec::new();
        for load in ledger.loads() {
            times.push(load.time().or(times.last().copied()).unwrap_or(Time::MIN_UTC));
        }
        let mut in_time_order: Vec<_> = times.iter().copied().zip(ledger.loads()).collect();
        in_time_order.sort_by_key(|(time, _)| *time);
        let mut seen = Seen::default();
        let mut seen_by_time = Vec::new();
        for (time, load) in in_time_order {
            seen = Seen {
                last_run: seen.last_run.max(load.execution_id.unwrap_or(0)),
                runs: seen.runs + 1,
                extracts: load.extracts_hash(),
            };
            seen_by_time.push((time, seen));
        }
        Ok(Self {
            compiler: compiler_of(present.definition()),
            versions: OldVersions::of(table.clone()),
            last_columns: Mutex::default(),
            last_edit: ledger.edits().last().map(|edit| edit.version),
            last_squash: ledger.entries().iter().rfind(|entry| entry.squashes()).map(|entry| entry.version),
            present,
            ledger,
            excluded: Vec::new(),
            ignored: ignored.to_vec(),
            refreshed,
            times,
            seen_by_time,
        })
    }

    /// From here on it is exact if these columns are.
    pub fn only_for(&mut self, columns: &[String]) {
        self.refreshed.retain(|name| has_name(columns, name));
    }

    /// The columns whose changes its history does not record. There are none if it keeps no history.
    pub fn untracked_columns(&self) -> Vec<String> {
        if !self.compiler.traits().keeps_history {
            return Vec::new();
        }
        let state = &self.present.state;
        self.ignored.iter().chain(&state.refreshed_columns).chain(&state.latest_columns.ever).cloned().collect()
    }

    /// The columns in which the present rows may have later values than they had after the load at this position.
    pub fn refreshed_after(&self, position: usize) -> &[String] {
        let mut later = self.ledger.loads().iter().skip(position + 1);
        // A squash has given each version the ignored values of the last that it was joined with.
        let is_squashed = |next: &LedgerEntry| self.last_squash > Some(next.version);
        if !self.refreshed.is_empty() && later.any(|load| load.wrote_other_rows || load.is_lost || is_squashed(load)) {
            &self.refreshed
        } else {
            &[]
        }
    }

    /// Says why its rows cannot stand in for the files that it had after these loads, if that is for `ignore_columns`.
    pub fn remark_on_refreshed(&self, loads: &[usize]) -> Option<String> {
        let columns = self.refreshed_after(*loads.last()?);
        (self.compiler.traits().tells_past_from_rows && !columns.is_empty()).then(|| {
            format!("its own rows cannot tell, as they have later values of the ignored column(s) {}", some_of(columns))
        })
    }

    pub fn table(&self) -> &Table {
        &self.versions.table
    }

    /// The dates that it has merged, in the order in which it did.
    pub fn dates(&self) -> impl Iterator<Item = Time> {
        self.ledger.loads().iter().filter_map(LedgerEntry::date)
    }

    pub fn seen_after(&self, date: Time) -> Seen {
        let counted = &self.seen_by_time[..self.seen_by_time.partition_point(|(time, _)| *time <= date)];
        match counted.last() {
            Some(&(time, seen)) if time == date => seen,
            Some(&(_, seen)) => Seen { extracts: None, ..seen },
            None => Seen::default(),
        }
    }

    /// The time from which all its loads are known. `None` unless `recover` has given some up.
    pub fn known_from(&self) -> Option<Time> {
        let last_lost = self.ledger.loads().iter().rposition(|load| load.is_lost)?;
        Some(self.times.get(last_lost + 1).copied().unwrap_or(Time::MAX_UTC))
    }

    /// The loads that count for a date.
    pub fn loads_up_to(&self, date: Time) -> Vec<usize> {
        let all = 0..self.times.len();
        if self.compiler.traits().takes_older_extracts {
            return all.filter(|&at| self.times[at] <= date).collect();
        }
        all.rev().find(|&at| self.times[at] <= date).map(|last| (0..=last).collect()).unwrap_or_default()
    }

    /// The latest version that has exactly these loads.
    pub fn version_with(&self, loads: &[usize]) -> Option<u64> {
        if is_prefix(loads) { self.ledger.version_after(loads.len() - 1) } else { None }
    }

    /// Whether the table can be had with exactly these loads, as far as the log tells.
    pub fn can_give(&self, loads: &[usize]) -> bool {
        let Some(&last) = loads.last() else { return true };
        let has_files =
            self.version_with(loads).is_some_and(|version| version >= self.present.state.lasting.oldest_version);
        !self.ledger.loads()[last].is_lost && (has_files || self.rows_tell_of(last))
    }

    /// Whether the present rows tell how the table was after a load.
    fn rows_tell_of(&self, load: usize) -> bool {
        let state = &self.present.state;
        // `--rekey` gives the unknown member a new key without a stamp.
        let since =
            if state.unknown_member { state.rows_tell_from.max(state.rekeyed_at) } else { state.rows_tell_from };
        // Neither does another tool leave one.
        let next_load = self.ledger.loads().get(load + 1);
        let is_edited_later = next_load.is_some_and(|next| self.last_edit > Some(next.version));
        self.compiler.traits().tells_past_from_rows
            && !is_edited_later
            && self.ledger.loads()[load].started_at() >= since
            && self.refreshed_after(load).is_empty()
    }

    /// Whether the date lies within imported history, of which no run has a record.
    pub fn is_within_import(&self, date: Time) -> bool {
        Some(date) < self.present.state.imported_until
    }

    /// Whether the table has nothing for a date only because it began to follow its parents later.
    pub fn started_after(&self, date: Time) -> bool {
        let since = self.present.state.dates.following.as_ref().and_then(|following| following.since);
        Some(date) < since && self.seen_after(date).runs == 0
    }

    /// What has removed the table's state after a date, as the subject of a sentence.
    pub fn remover_of(&self, date: Time) -> &'static str {
        self.present.state.remover_of(self.version_with(&self.loads_up_to(date)).unwrap_or(0))
    }

    pub fn can_give_date(&self, date: Time) -> bool {
        !self.is_within_import(date) && !self.started_after(date) && self.can_give(&self.loads_up_to(date))
    }

    /// The plan that gives the table with these loads from its present rows, if its strategy has one.
    pub fn earlier_rows(&self, loads: &[usize]) -> Result<Option<EarlierRows>> {
        let all = self.ledger.loads();
        let last = loads.last().filter(|&&last| self.rows_tell_of(last));
        let Some(started_at) = last.and_then(|&last| all[last].started_at()) else { return Ok(None) };
        let last_snapshot = loads.iter().filter_map(|&at| all[at].snapshots).map(|(_, last)| last).max();
        self.compiler.as_it_was(self.present.definition(), Moment { started_at, last_snapshot })
    }

    /// Those of its present columns that it had after these loads. They keep the types that they have now.
    pub async fn columns_after(&self, loads: &[usize]) -> Result<Vec<Column>> {
        let mut columns = self.present.columns.clone();
        let all = self.ledger.loads();
        let next_change = (loads.len()..all.len()).find(|&at| all[at].changes_columns || all[at].is_lost);
        let (Some(next_change), Some(version)) = (next_change, self.version_with(loads)) else { return Ok(columns) };
        if let Some((_, known)) = self.last_columns.lock().as_ref().filter(|(change, _)| *change == next_change) {
            return Ok(known.clone());
        }
        if let Some(then) = self.versions.without_files(version).await? {
            columns.retain(|column| types::find(&then.columns, &column.name).is_some());
        }
        *self.last_columns.lock() = Some((next_change, columns.clone()));
        Ok(columns)
    }

    pub async fn rows_of_version(&self, version: Option<u64>) -> Result<Option<PastRows>> {
        let Some(version) = version else { return Ok(None) };
        let Some(stored) = self.versions.whole(version).await? else { return Ok(None) };
        PastRows::of(self.table(), stored).map(Some)
    }

    async fn rows_from_present(&self, loads: &[usize], resources: &Arc<Resources>) -> Result<Option<PastRows>> {
        let Some(earlier) = self.earlier_rows(loads)? else { return Ok(None) };
        let columns = self.columns_after(loads).await?;
        let rows = Session::over(resources, &self.table().location, &self.present)?.read(&earlier.read).await?;
        Ok(Some(PastRows { stored: self.present.clone(), rows: fit_columns(rows, &columns)?, columns }))
    }

    fn no_rows(&self) -> Result<PastRows> {
        let columns = self.present.columns.clone();
        Ok(PastRows { stored: self.present.clone(), rows: no_rows(&types::schema_of(&columns))?, columns })
    }

    pub async fn after_date(&self, date: Time, resources: &Arc<Resources>) -> Result<PastRows> {
        let loads = self.loads_up_to(date);
        self.with_loads(&loads, resources).await?.ok_or_else(|| {
            Error::table(format!("files that it had after {} are gone, and not by `vacuum`", show_time(date)))
                .with_help("put them back from a backup, or pass over that date with --skip-extract")
        })
    }

    /// The table with exactly these loads. `None` if it cannot be had.
    pub async fn with_loads(&self, loads: &[usize], resources: &Arc<Resources>) -> Result<Option<PastRows>> {
        if loads.is_empty() {
            return self.no_rows().map(Some);
        }
        if !self.can_give(loads) {
            return Ok(None);
        }
        match self.rows_of_version(self.version_with(loads)).await? {
            Some(rows) => Ok(Some(rows)),
            None => self.rows_from_present(loads, resources).await,
        }
    }

    /// `None` if it cannot be had.
    async fn find_state(&self, id: i64) -> Result<Option<RunState>> {
        let Some(version) = self.ledger.version_after_run(id) else { return Ok(Some(RunState::Absent)) };
        // If the run still counts and no edit has come since, a later version may have the same rows, or the present rows may tell.
        let position = if self.last_edit > Some(version) { None } else { self.ledger.position_of(version) };
        let later = position.and_then(|position| self.ledger.version_after(position));
        for candidate in std::iter::once(self.ledger.last_version_like(version)).chain(later) {
            if let Some(stored) = self.versions.whole(candidate).await? {
                return Ok(Some(RunState::Version(stored)));
            }
        }
        let Some(position) =
            position.filter(|&last| self.rows_tell_of(last) && !self.compiler.traits().takes_older_extracts)
        else {
            return Ok(None);
        };
        Ok(Some(RunState::OwnRows { version, loads: (0..=position).collect() }))
    }

    /// What both `query --after-run` and `restore` go by.
    pub async fn state_after_run(&self, id: i64) -> Result<RunState> {
        if let Some(state) = self.find_state(id).await? {
            return Ok(state);
        }
        let version = self.ledger.version_after_run(id).unwrap_or(0);
        let mut oldest = "no run is left".to_owned();
        let later = self.ledger.entries().iter().filter(|entry| entry.version > version);
        for later in later.filter_map(|entry| entry.execution_id) {
            if self.find_state(later).await?.is_some() {
                oldest = format!("the oldest run left is {later}");
                break;
            }
        }
        let remover = self.present.state.remover_of(version);
        Err(Error::table(format!("{remover} has removed its state after run {id}; {oldest}"))
            .with_details(self.ledger.position_of(version).and_then(|position| self.remark_on_refreshed(&[position])))
            .with_help("name that run or a later one; `vacuum --retain` says how long old states are kept"))
    }

    pub async fn after_run(&self, id: i64, resources: &Arc<Resources>) -> Result<PastRows> {
        let rows = match self.state_after_run(id).await? {
            RunState::Absent => return self.no_rows(),
            RunState::Version(stored) => Some(PastRows::of(self.table(), stored)?),
            RunState::OwnRows { loads, .. } => self.rows_from_present(&loads, resources).await?,
        };
        rows.ok_or_else(|| Error::internal("a table's rows do not tell its past after all"))
    }

    /// The same for a redo of a table that has read this one.
    pub async fn as_seen_after_run(&self, id: i64, way_on: &str, resources: &Arc<Resources>) -> Result<PastRows> {
        let gone = |what: &str| {
            Error::table(format!("the redo needs it as it was after run {id}, and {what}")).with_help(way_on)
        };
        match self.find_state(id).await? {
            Some(RunState::Absent) => Err(gone("it did not exist then")),
            Some(_) => self.after_run(id, resources).await,
            None => {
                let remover = self.present.state.remover_of(self.ledger.version_after_run(id).unwrap_or(0));
                Err(gone(&format!("{remover} has removed that state")))
            }
        }
    }
}

impl PastRows {
    pub fn of(table: &Table, stored: Arc<Stored>) -> Result<Self> {
        let rows = stored_rows(&table.location, &stored, |_| true)?;
        Ok(Self { columns: stored.columns.clone(), stored, rows })
    }

    /// The rows for a query that was written against the `present` columns.
    ///
    /// A column that the query names and that came later is NULL. One that had had no value yet has its present type.
    pub fn for_query(self, query: &Query, present: &[Column]) -> Result<LogicalPlan> {
        self.with_columns(&query.named_among(present), present)
    }

    /// The same for a reader that has `named` these columns.
    pub fn with_columns(self, named: &[String], present: &[Column]) -> Result<LogicalPlan> {
        let mut columns = self.columns;
        for now in present {
            match columns.iter_mut().find(|then| crate::text::same_name(&then.name, &now.name)) {
                Some(then) if then.undecided || !then.undecided_parts.is_empty() => {
                    then.data_type = now.data_type.clone()
                }
                None if named.contains(&now.name) => columns.push(now.clone()),
                _ => {}
            }
        }
        fit_columns(self.rows, &columns)
    }
}
