//! One past load of one table, put together again from what its run recorded.

use std::path::Path;
use std::sync::Arc;

use super::{Replayed, Script, inputs, released};
use crate::clock::{self, Time};
use crate::compile::compiler;
use crate::config::{Input, TableConfig, TableName};
use crate::dates::{FollowedParent, OpenQuery, QuerySource};
use crate::engine::{Resources, Target, stored_rows};
use crate::load::{Load, LoadSettings, Origin, RunEnvironment, session_for};
use crate::model::{ErasedKeys, TableRun};
use crate::project::looking_back::whole;
use crate::project::{LookingBack, PlannedTables, Project, runs};
use crate::source::{Delivery, GivenRows, PastFiles, check_same_files};
use crate::store::{Commit, OldVersions, Stored, Table};
use crate::types::{self, Column, TEXT, type_name};
use crate::{Error, Result};

pub struct PastLoad<'a> {
    /// It shows the other tables as they were after the run.
    project: Project,
    run: &'a TableRun,
    sql: String,
    config: TableConfig,
    settings: LoadSettings,
    /// The table as it is now.
    table: Table,
    environment: RunEnvironment,
}

/// `None` if the run made no commit.
async fn commit_of(table: &Table, run: &TableRun) -> Result<Option<Commit>> {
    let Some(version) = run.table_version else { return Ok(None) };
    if version < table.next_version()
        && let Some(commit) = table.commits_at(vec![version]).await?.pop()
        && commit.load_or_restore() == Some(run.execution_id)
    {
        return Ok(Some(commit));
    }
    Err(Error::table("its commit of that run is lost: the table has been recovered or deleted since")
        .with_help("`pipetree log --sql` still prints the run's SQL"))
}

/// A sequence that the run left as text has to be read as text again, whatever type its values would get today.
async fn pin_text_sequence(config: &mut TableConfig, table: &Table, run: &TableRun) -> Result<()> {
    let Some(version) = run.table_version else { return Ok(()) };
    let Some(after) = OldVersions::of(table.clone()).without_files(version).await? else { return Ok(()) };
    for name in &after.state.sequence_by {
        let is_text = types::find(&after.columns, name).is_some_and(|own| own.data_type == TEXT && !own.undecided);
        if is_text && !config.rules.pins(name) {
            config.rules.columns.push((name.clone(), TEXT));
        }
    }
    Ok(())
}

impl<'a> PastLoad<'a> {
    pub async fn of(project: &Project, run: &'a TableRun) -> Result<Self> {
        let name = TableName::parse(&run.table_fqn).ok_or_else(|| Error::table("that is no table's name"))?;
        let table = project.open(&name).await?;
        let commit = commit_of(&table, run).await?;
        let sql = runs::sql_of(project, run).await?.unwrap_or_default();
        let (mut config, settings) = match LoadSettings::of_run(project, run).await? {
            Some(settings) => (settings.config.config(&run.layer, &name)?, settings),
            None => released::settings(project, run, commit.as_ref(), &sql)?,
        };
        pin_text_sequence(&mut config, &table, run).await?;
        config.parents = settings.parents.iter().filter_map(|name| TableName::parse(name)).collect();
        let mut project = project.clone();
        project.looking_back = Some(Arc::new(LookingBack { run: run.execution_id, parents: config.parents.clone() }));
        let environment = RunEnvironment::new(&project.warehouse, Resources::standard()?);
        Ok(Self { project, run, sql, config, settings, table, environment })
    }

    /// `source` is where its files are now, if they have moved.
    pub async fn save(&self, source: Option<&str>, folder: &Path) -> Result<Replayed> {
        let is_released = self.run.settings_sha256.is_none();
        let resources = &self.environment.resources;
        let mut notes = Vec::from_iter(is_released.then(|| released::NOTE.to_owned()));
        let explained = |error: Error| error.with_details(is_released.then(|| released::NOTE.to_owned()));

        let (before, after) = self.versions().await?;
        let erased = self.erased_keys(&before).await?;
        let delivery = self.delivery(source).await.map_err(explained)?;
        let load = self.load(delivery.as_ref()).await?;
        let extract = load.read(&before, &erased, true).await.map_err(explained)?;
        check_same_files(&extract.files, &self.run.source_files)?;
        let mut plan = load.compile(&before, &erased, &extract).map_err(explained)?;
        let mut sql = if is_released { released::complete(&mut plan, self.run, &self.sql) } else { self.sql.clone() };
        let lacks_row_ids = released::lacks_row_ids(&sql);
        if lacks_row_ids {
            plan.target.row_id = None;
        }

        let target = Target::new(&before, &plan);
        let stored = match after {
            Some(after) => {
                check_same_columns(&plan.target.columns, &after.columns).map_err(explained)?;
                stored_rows(&self.table.location, &after, |_| true)?
            }
            None => {
                notes.push("a check refused this run, so `result` is the table as it was".into());
                target.rows()?
            }
        };
        if !erased.rules.is_empty() {
            notes.push("source.parquet is the extract as it was delivered, with any rows of erased keys".into());
        }

        let mut inputs = inputs(&plan, &extract, &target, load.former.as_deref(), resources).await?;
        if lacks_row_ids {
            sql = released::prepare_inputs(&plan, &mut inputs, &sql)?;
        }
        let planned = PlannedTables::new();
        let others = load.other_tables(&self.project, &planned);
        let session = session_for(&plan, &target, Some(&extract), resources);
        Script { plan: &plan, sql: &sql, stored: Some(stored) }.save(&session, &inputs, &others, folder).await?;
        Ok(Replayed { folder: folder.to_owned(), notes })
    }

    fn date(&self) -> Option<Time> {
        if self.settings.is_dated { self.run.run_time } else { None }
    }

    /// The table that the load began with, and the version that it left if it committed.
    async fn versions(&self) -> Result<(Table, Option<Arc<Stored>>)> {
        let table = &self.table;
        let id = self.run.execution_id;
        let ledger = table.ledger().await?;
        let (before, after) = match self.run.table_version {
            Some(version) => (version.checked_sub(1), ledger.version_after_run(id)),
            None if self.settings.is_ahead => {
                return Err(Error::table("it failed within a redo, whose earlier dates were never committed")
                    .with_help("`pipetree log --sql` still prints its SQL"));
            }
            None => (ledger.version_after_run(id - 1), None),
        };
        let after = match after {
            Some(version) => Some(whole(table, version, "the rows that this run left").await?),
            None => None,
        };

        let Some(before) = before else { return Ok((Table::absent(table.location.clone()), after)) };
        let has_read_rows =
            !self.settings.init && compiler(self.config.rules.strategy.kind()).traits().builds_on_stored_rows;
        let stored = match OldVersions::of(table.clone()).without_files(before).await? {
            Some(stored) if !has_read_rows => Arc::new(stored),
            _ => whole(table, before, "the rows that this run began with").await?,
        };
        Ok((table.as_at(stored), after))
    }

    async fn erased_keys(&self, before: &Table) -> Result<ErasedKeys> {
        let list = self.table.erasure_list().await?;
        if !self.sql.contains("\nCREATE VIEW suppressed AS\n") {
            return Ok(ErasedKeys::default());
        }
        if let Some(run) = list.last_forget.filter(|&run| run > self.run.execution_id) {
            let fault = format!("run {run} has taken a key off the list of erased keys that this run had");
            let help = "replay a later run; `pipetree log --sql` still prints this one's SQL";
            return Err(Error::table(fault).with_help(help));
        }
        Ok(list.in_force(before.applied_erasures(&list)))
    }

    async fn delivery(&self, moved_to: Option<&str>) -> Result<Arc<dyn Delivery>> {
        let project = &self.project;
        let resources = &self.environment.resources;
        let files = PastFiles {
            files: &self.run.source_files,
            grown_from: &self.settings.grown_from,
            date: self.date(),
            moved_to,
            resources,
        };
        if let Some(import) = &self.settings.import {
            return Ok(Arc::new(files.of_import(&import.path).await?));
        }
        if GivenRows::were_read(&self.run.source_files) {
            let Some(rows) = project.given.get(&self.config.name) else {
                return Err(Error::source("a program gave the rows to that run, and they were not kept")
                    .with_help("in Python, give the same rows again with `replay(run, out, sources={TABLE: frame})`"));
            };
            return Ok(Arc::new(rows.clone()));
        }
        let (path, query) = match &self.config.input {
            Input::Source { system, object } => {
                return Ok(Arc::new(files.of_system(system, object, &project.config.home).await?));
            }
            Input::Logic { path, query } => (path, query),
        };
        let source = QuerySource::new(project, &self.config, path, query, &PlannedTables::new());
        let mut followed = Vec::new();
        for name in self.settings.followed.iter().filter_map(|name| TableName::parse(name)) {
            followed.push(FollowedParent { past: project.past_of(&name, &project.open(&name).await?).await?, name });
        }
        let open = OpenQuery::new(source, followed, resources).await?;
        Ok(Arc::new(open.delivery(self.date(), self.settings.view.clone())))
    }

    async fn load<'l>(&'l self, delivery: &'l dyn Delivery) -> Result<Load<'l>> {
        let former = match self.settings.former_version {
            Some(version) => Some(whole(&self.table, version, "the rows from before this run's redo").await?),
            None => None,
        };
        let start = clock::start_of(self.run.execution_id).unwrap_or(self.run.started_at);
        Ok(Load {
            origin: Origin::of(&self.config, String::new()),
            flags: self.settings.flags(),
            as_of: self.run.run_time,
            former,
            import: self.settings.import.as_ref().map(|import| &import.format),
            ..Load::new(&self.config.rules, delivery, start, &self.environment)
        })
    }
}

/// The stored SQL fits only inputs with the columns that the run had.
fn check_same_columns(now: &[Column], then: &[Column]) -> Result<()> {
    let show = |columns: &[Column]| {
        let shown = columns.iter().map(|column| format!("{} ({})", column.name, type_name(&column.data_type)));
        shown.collect::<Vec<_>>().join(", ")
    };
    if show(now) == show(then) {
        return Ok(());
    }
    let fault = "its extract is now read to other columns than it was then";
    Err(Error::schema(fault).with_details([format!("then: {}", show(then)), format!("now: {}", show(now))]).with_help(
        "give the config of that time with --config, and keep the folders of a partitioned extract in --source",
    ))
}
