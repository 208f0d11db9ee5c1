//! The runs of a pipeline: the run log, and what the tables' own commits add to it.

use std::collections::HashSet;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};

use super::{Project, run_log};
use crate::clock::{Time, show_time};
use crate::config::{TableConfig, TableName};
use crate::engine::Resources;
use crate::model::{Operation, TableRun};
use crate::store::{Commit, Ledger, Location};
use crate::text::nearest;
use crate::{Error, Result};

/// How a user names a run.
#[derive(Debug, Clone, Copy, PartialEq, Eq, derive_more::Display)]
pub enum RunName {
    /// By its id.
    Id(i64),
    /// By the date or the time that it stands for. That is the last such load which has not been undone.
    #[display("{}", show_time(*_0))]
    Date(Time),
}

impl From<i64> for RunName {
    fn from(id: i64) -> Self {
        Self::Id(id)
    }
}

impl std::str::FromStr for RunName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        text.parse().map(Self::Id).or_else(|_| crate::parse_time(text).map(Self::Date)).map_err(|_| {
            Error::config(format!("`{text}` is neither a run's id nor a date"))
                .with_help("write an id that `pipetree log` shows, or a date like 2026-01-31")
        })
    }
}

/// Whether a run's load is among those that have made the table what it is.
pub fn is_in_force(run: &TableRun, ledger: &Ledger) -> bool {
    let is_its_own = |load: &crate::store::LedgerEntry| Some(load.version) == run.table_version;
    ledger.loads().iter().any(|load| is_its_own(load) && load.execution_id == Some(run.execution_id))
}

/// Those of the runs in which a table met an extract, without the ones that have been undone. A refused one is among them.
pub fn loads_of<'a>(runs: &'a [TableRun], table: &TableName, ledger: &Ledger) -> Vec<&'a TableRun> {
    let name = table.to_string();
    let in_force: HashSet<_> = ledger.loads().iter().filter_map(|load| load.execution_id).collect();
    let counts = |run: &&TableRun| !run.has_loaded() || in_force.contains(&run.execution_id);
    runs.iter().filter(|run| run.table_fqn == name && run.has_met_an_extract()).filter(counts).collect()
}

/// Those of some loads that stand for a date. Where all were refused, that is the last. With a time, it is the last up to then.
pub fn loads_on<'a>(loads: &[&'a TableRun], date: Time) -> Result<Vec<&'a TableRun>> {
    let is_whole_day = date.time() == chrono::NaiveTime::MIN;
    let mut found = loads.to_vec();
    found.retain(|run| run.time().date_naive() == date.date_naive() && (is_whole_day || run.time() <= date));
    if !is_whole_day {
        let latest = found.iter().map(|run| run.time()).max();
        found.retain(|run| Some(run.time()) == latest);
    }
    let Some(&last) = found.last() else {
        let times = || loads.iter().map(|run| run.time());
        let nearest = [times().filter(|time| *time < date).max(), times().filter(|time| *time > date).min()];
        let nearest: Vec<_> = nearest.into_iter().flatten().map(show_time).collect();
        let help = match nearest.len() {
            0 => "there has been no load yet".to_owned(),
            1 => format!("the nearest is that of {}", nearest[0]),
            _ => format!("the nearest are those of {}", nearest.join(" and ")),
        };
        return Err(Error::config(format!("no load stands for {}", show_time(date))).with_help(help));
    };
    found.retain(|run| run.has_loaded() || run.execution_id == last.execution_id);
    Ok(found)
}

/// The load of each of these tables that stands for a date, in the order of their ids. A backfill has a run for each table and date.
pub async fn ids_on(project: &Project, date: Time, tables: &[TableName]) -> Result<Vec<(i64, TableName)>> {
    let all = runs(project, &Resources::standard()?).await?;
    let mut loads = Vec::new();
    let mut ids = Vec::new();
    for table in tables {
        let own = loads_of(&all, table, &project.open(table).await?.ledger().await?);
        let on_date = loads_on(&own, date).unwrap_or_default();
        ids.extend(
            on_date
                .iter()
                .rfind(|run| run.has_loaded())
                .or(on_date.last())
                .map(|run| (run.execution_id, table.clone())),
        );
        loads.extend(own);
    }
    loads_on(&loads, date)?;
    ids.sort_by_key(|(id, _)| *id);
    Ok(ids)
}

/// The one run after which all these tables were as a name says. It fails if they never were so at once.
pub async fn id_of(project: &Project, name: RunName, tables: &[TableName]) -> Result<i64> {
    let date = match name {
        RunName::Id(id) => return Ok(id),
        RunName::Date(date) => date,
    };
    let (id, _) = ids_on(project, date, tables).await?.pop().ok_or_else(|| Error::internal("a date has no run"))?;
    if tables.len() == 1 {
        return Ok(id);
    }
    let end = if date.time() == chrono::NaiveTime::MIN {
        date + chrono::TimeDelta::days(1)
    } else {
        date + chrono::TimeDelta::microseconds(1)
    };
    for table in tables {
        let ledger = project.open(table).await?.ledger().await?;
        // At that run the table may have had loads that a redo has undone since.
        let then = ledger.version_after_run(id).map(|version| ledger.up_to(version));
        let mut loads = ledger.loads().iter().chain(then.iter().flat_map(Ledger::loads));
        if loads.any(|load| (load.time() < Some(end)) != (load.execution_id <= Some(id))) {
            let fault = format!(
                "no one run left all tables as they were on {}, as {table} was at another date",
                show_time(date)
            );
            return Err(Error::config(fault).with_help(
                "name a run's id, or choose one table where the command has --select; `query --as-of` shows all tables as of a date, and `apply --redo-from` takes them back to one",
            ));
        }
    }
    Ok(id)
}

/// Oldest first. A run that ended between its commit and the run log is among them.
pub async fn runs(project: &Project, resources: &Arc<Resources>) -> Result<Vec<TableRun>> {
    project.warehouse.check_reachable().await?;
    let mut runs = run_log::read(&project.warehouse, resources).await?;
    let logged: HashSet<_> = runs.iter().filter_map(|run| Some((run.table_fqn.clone(), run.table_version?))).collect();
    let reads = project.config.tables.iter().map(|config| unlogged_runs(project, config, &logged));
    runs.extend(futures::stream::iter(reads).buffered(8).try_concat().await?);
    runs.sort_by(|a, b| {
        (a.execution_id, a.started_at, &a.table_fqn).cmp(&(b.execution_id, b.started_at, &b.table_fqn))
    });
    Ok(runs)
}

/// The same, and it fails if no run has this id.
pub async fn runs_that_include(project: &Project, id: i64, resources: &Arc<Resources>) -> Result<Vec<TableRun>> {
    let known = runs(project, resources).await?;
    if !known.iter().any(|run| run.execution_id == id) {
        return Err(unknown_run(id, known.iter().map(|run| run.execution_id)));
    }
    Ok(known)
}

/// The runs that a table's commits tell of, but for the versions that are `logged`.
async fn unlogged_runs(
    project: &Project,
    config: &TableConfig,
    logged: &HashSet<(String, u64)>,
) -> Result<Vec<TableRun>> {
    // A folder that is not a table of ours has no runs. Those of a damaged table are in the run log, or unknown.
    let Ok(table) = project.open(&config.name).await else { return Ok(Vec::new()) };
    let name = config.name.to_string();
    let versions = (0..table.next_version()).filter(|version| !logged.contains(&(name.clone(), *version))).collect();
    let commits = match table.commits_at(versions).await {
        Err(error) if error.is_damage() => Vec::new(),
        commits => commits?,
    };
    let mut runs = Vec::new();
    for run in commits.iter().filter_map(Commit::run) {
        let mut run = TableRun { table_fqn: name.clone(), layer: config.layer.clone(), ..run.clone() };
        // A command outside any pipeline never writes to the run log.
        if !run.is(Operation::Timeline) {
            run.notes.push("this run committed and is not in the run log; it is shown from its commit".to_owned());
        }
        runs.push(run);
    }
    Ok(runs)
}

/// Fails if the table's last load up to the run `id` is in the run log, and no longer among the table's commits.
pub fn check_not_given_up(table: &TableName, commits: &[Commit], runs: &[TableRun], id: i64) -> Result<()> {
    let name = table.to_string();
    let has_committed =
        |run: &&TableRun| run.table_fqn == name && run.table_version.is_some() && !run.is(Operation::Recover);
    let logged = runs.iter().filter(has_committed).map(|run| run.execution_id).filter(|&other| other <= id).max();
    let known = commits.iter().filter_map(Commit::run).map(|run| run.execution_id).filter(|&other| other <= id).max();
    match (logged, known) {
        (Some(logged), Some(known)) if logged > known => {
            Err(Error::table(format!("its commit of run {logged} is lost, and `recover` has given it up"))
                .with_help(format!("name another run, such as {known}")))
        }
        _ => Ok(()),
    }
}

/// The error for an id that is not among `known`.
pub fn unknown_run(id: i64, known: impl Iterator<Item = i64>) -> Error {
    let mut known: Vec<_> = known.collect();
    known.sort_by_key(|other| std::cmp::Reverse(other.abs_diff(id)));
    let spelled: Vec<_> = known.iter().map(ToString::to_string).collect();
    let help = match nearest(&id.to_string(), spelled.iter().map(String::as_str)) {
        Some(other) => format!("did you mean {other}? `pipetree log` lists the runs"),
        None => "there has been no run yet".to_owned(),
    };
    Error::config(format!("there is no run {id}")).with_help(help)
}

/// The SQL that a run executed for a table, if it got as far as that.
pub async fn sql_of(project: &Project, run: &TableRun) -> Result<Option<String>> {
    let Some(hash) = &run.sql_sha256 else { return Ok(None) };
    // The `timeline` commands know no warehouse, and keep their SQL in the table's folder.
    let own = project.config.table(&run.table_fqn).ok().map(|table| project.warehouse.table(&table.name));
    let folders: Vec<_> = std::iter::once(project.warehouse.clone()).chain(own).collect();
    kept_text(&folders, ("sql", "sql"), hash, "the SQL that ran").await.map(Some)
}

/// A text that is kept under its hash, in a folder of `_meta` and with an extension. It is looked for below each of `homes`.
pub async fn kept_text(
    homes: &[Location],
    (folder, extension): (&str, &str),
    hash: &str,
    what: &str,
) -> Result<String> {
    let name = format!("_meta/{folder}/{hash}.{extension}");
    let is_hash = hash.bytes().all(|byte| byte.is_ascii_hexdigit());
    for home in homes {
        if is_hash && let Some(bytes) = home.read(&name).await? {
            let text = String::from_utf8_lossy(&bytes).into_owned();
            let altered = Error::table(format!("{home}/{name} no longer has that hash, so it is not {what}"))
                .with_help("put it back from a backup");
            return if crate::compile::sha256(&text) == hash { Ok(text) } else { Err(altered) };
        }
    }
    Err(Error::table(format!("{}/{name} is missing", homes[0])).with_help("put it back from a backup"))
}
