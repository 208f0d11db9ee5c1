//! Each table of the config with all the queries, columns and names that it has had.
//!
//! Today's config does not tell where a value has gone. A fact keeps the names that last year's query gave it.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use super::search::Searcher;
use crate::Result;
use crate::compile::{erasure, split_off_logic};
use crate::config::{Input, TableConfig, TableName};
use crate::engine::Resources;
use crate::load::LoadSettings;
use crate::model::{ColumnChange, TableRun};
use crate::project::{Named, Project, runs};
use crate::store::{Commit, ErasureList, Ledger, OldVersions, Table};
use crate::syntax::{Query, QueryInput};
use crate::text::same_name;
use crate::types::{self, Column};

/// Where the rows of a query are. An earlier variant is the stronger one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rows {
    Present,
    /// A later load has replaced them, or they have been undone.
    InOldFiles,
    /// Only its own dependents may still have them.
    Gone,
}

pub struct KnownTable {
    pub config: Arc<TableConfig>,
    pub table: Table,
    pub list: ErasureList,
    /// The columns that it has had, and no longer has.
    pub former_columns: Vec<Column>,
    pub queries: Vec<KnownQuery>,
    /// Each column that `alter` has renamed, with that run.
    renamed: Vec<(i64, ColumnChange)>,
    /// Each entry that its `rename` has had, and each column that `alter` has renamed.
    renames: Vec<(String, String)>,
    /// The names under which it has run.
    names: HashSet<String>,
    resources: Arc<Resources>,
}

pub struct KnownQuery {
    pub query: Arc<Query>,
    pub rows: Rows,
    /// The runs that have had it. The config's own has the highest id there is.
    pub runs: Vec<i64>,
}

impl KnownTable {
    /// What one of its columns was called at the time of a run.
    pub fn name_at(&self, run: i64, column: &str) -> String {
        let later = self.renamed.iter().rev().take_while(|(own, _)| *own > run).map(|(_, change)| change);
        let back = |name: String, change: &ColumnChange| {
            if change.to.as_ref() == Some(&name) { change.from.clone() } else { name }
        };
        later.fold(column.to_owned(), back)
    }

    /// `None` if it has not been loaded.
    async fn of(project: &Project, config: &Arc<TableConfig>, resources: &Arc<Resources>) -> Result<Option<Self>> {
        let table = project.open(&config.name).await?;
        if table.stored.is_none() {
            return Ok(None);
        }
        let commits = table.commits().await?;
        let ledger = Ledger::of_commits(&commits);
        let mut renamed = Vec::new();
        for change in &table.loaded()?.state.lasting.renamed_columns {
            let entry =
                ledger.entries().iter().find(|entry| entry.version >= change.version && entry.execution_id.is_some());
            renamed.push((entry.and_then(|entry| entry.execution_id).unwrap_or(0), change.clone()));
        }
        let mut known = Self {
            config: config.clone(),
            list: table.erasure_list().await?,
            former_columns: former_columns(&table, &commits).await?,
            queries: Vec::new(),
            renamed,
            renames: [config.rules.rename.clone(), table.loaded()?.state.former_column_names()].concat(),
            names: commits.iter().filter_map(Commit::run).map(|run| run.table_fqn.clone()).collect(),
            table,
            resources: resources.clone(),
        };
        if let Input::Logic { query, .. } = &config.input {
            known.queries.push(KnownQuery { query: query.clone(), rows: Rows::Present, runs: vec![i64::MAX] });
        }
        known.add_stored_queries(project, &commits, &ledger).await?;
        Ok(Some(known))
    }

    pub fn search(&self) -> Searcher<'_> {
        Searcher { table: &self.table, resources: &self.resources }
    }

    async fn add_stored_queries(&mut self, project: &Project, commits: &[Commit], ledger: &Ledger) -> Result<()> {
        let mut in_force: Vec<_> = ledger.loads().iter().map(|load| load.version).collect();
        if self.config.rules.strategy.replaces_rows() {
            in_force = Vec::from_iter(in_force.pop());
        }
        let oldest = self.table.loaded()?.state.lasting.oldest_version;
        // For each script, the place of its query if it has one.
        let mut places = HashMap::new();
        for commit in commits {
            let rows = if in_force.binary_search(&commit.version).is_ok() {
                Rows::Present
            } else if commit.version >= oldest {
                Rows::InOldFiles
            } else {
                Rows::Gone
            };
            let Some(run) = commit.run() else { continue };
            if !places.contains_key(&run.sql_sha256) {
                places.insert(&run.sql_sha256, self.add_query_of(project, run, rows).await?);
            }
            if let Some(place) = places[&run.sql_sha256] {
                let known = &mut self.queries[place];
                known.rows = known.rows.min(rows);
                known.runs.push(run.execution_id);
            }
        }
        Ok(())
    }

    /// Gives its place among the queries. `None` if the run had none.
    async fn add_query_of(&mut self, project: &Project, run: &TableRun, rows: Rows) -> Result<Option<usize>> {
        let Some(script) = runs::sql_of(project, run).await? else { return Ok(None) };
        let Some(text) = split_off_logic(&script).1 else { return Ok(None) };
        if let Some(settings) = LoadSettings::of_run(project, run).await? {
            self.renames.extend(settings.config.renames());
        }
        if let Some(place) = self.queries.iter().position(|known| known.query.text() == text) {
            return Ok(Some(place));
        }
        self.queries.push(KnownQuery { query: Arc::new(Query::parse(text)?), rows, runs: Vec::new() });
        Ok(Some(self.queries.len() - 1))
    }

    /// The columns that a query can have given to rows of this kind.
    pub fn delivered_columns(&self, rows: Rows) -> Result<Vec<Column>> {
        let mut columns = erasure::delivered_columns(self.table.loaded()?.definition());
        if rows != Rows::Present {
            columns.extend(self.former_columns.iter().cloned());
        }
        Ok(columns)
    }

    /// Those of the columns in which a column of a query's result may be stored.
    pub fn columns_for(&self, name: &str, columns: &[Column]) -> Vec<String> {
        let mut names: Vec<&str> =
            self.renames.iter().filter(|(from, _)| same_name(from, name)).map(|(_, to)| to.as_str()).collect();
        // Another column may have been given its name.
        if names.is_empty() || !self.renames.iter().any(|(_, to)| same_name(to, name)) {
            names.push(name);
        }
        let is_named = |column: &&Column| names.iter().any(|name| same_name(name, &column.name));
        columns.iter().filter(is_named).map(|column| column.name.clone()).collect()
    }
}

async fn former_columns(table: &Table, commits: &[Commit]) -> Result<Vec<Column>> {
    let present = table.loaded()?;
    let versions = OldVersions::of(table.clone());
    let mut former = Vec::new();
    let mut schemas = HashSet::new();
    for commit in commits.iter().rev().filter(|commit| commit.schema_hash.is_some_and(|hash| schemas.insert(hash))) {
        for column in versions.without_files(commit.version).await?.map(|then| then.columns).unwrap_or_default() {
            if types::find(&present.columns, &column.name).is_none() && types::find(&former, &column.name).is_none() {
                former.push(column);
            }
        }
    }
    Ok(former)
}

pub struct KnownTables<'a> {
    pub project: &'a Project,
    /// One that cannot be read matters only if it turns out to be a dependent.
    tables: HashMap<TableName, Result<Arc<KnownTable>>>,
}

impl<'a> KnownTables<'a> {
    pub async fn of(project: &'a Project, resources: &Arc<Resources>) -> Result<Self> {
        let mut tables = HashMap::new();
        for config in &project.config.tables {
            match KnownTable::of(project, config, resources).await.map_err(|error| error.at(&config.name)).transpose() {
                Some(Err(error)) if error.kind().is_passing() => return Err(error),
                Some(known) => _ = tables.insert(config.name.clone(), known.map(Arc::new)),
                None => {}
            }
        }
        Ok(Self { project, tables })
    }

    /// `None` if it has not been loaded.
    pub fn get(&self, name: &TableName) -> Result<Option<Arc<KnownTable>>> {
        self.tables.get(name).cloned().transpose()
    }

    /// One of these runs for each stretch of time in which no column of any table was renamed.
    pub fn one_run_for_each_naming(&self, runs: &[i64]) -> Vec<i64> {
        let renames = || self.tables.values().flatten().flat_map(|known| &known.renamed);
        let by_naming: BTreeMap<_, _> =
            runs.iter().map(|run| (renames().filter(|(own, _)| own > run).count(), *run)).collect();
        by_naming.into_values().collect()
    }

    /// The tables whose earlier queries cannot be looked at.
    pub fn unreadable(&self) -> impl Iterator<Item = &TableName> {
        let names = self.project.config.tables.iter().map(|config| &config.name);
        names.filter(|name| self.get(name).is_err())
    }

    /// The table that a query means, also if that has been renamed since.
    pub fn named_by(&self, input: &QueryInput) -> Result<Named> {
        Named::by(input, self.project).or_else(|unknown| {
            let written = input.table();
            let is_meant = |name: &String| {
                same_name(name, &written) || name.split_once('.').is_some_and(|(_, table)| same_name(table, &written))
            };
            let renamed = self.tables.values().flatten().find(|known| known.names.iter().any(is_meant));
            renamed.map(|known| Named::Configured(known.config.name.clone())).ok_or(unknown)
        })
    }

    fn parents_of(&self, config: &TableConfig) -> Vec<TableName> {
        let mut parents = config.parents.clone();
        let known = self.get(&config.name).unwrap_or_default();
        for KnownQuery { query, .. } in known.iter().flat_map(|known| &known.queries) {
            for input in query.inputs() {
                parents.extend(self.named_by(input).ok().and_then(|named| named.configured().cloned()));
            }
        }
        parents
    }

    /// The tables that read this one or have read it, however far down. Each comes after its parents.
    pub fn dependents_of(&self, name: &TableName) -> Vec<Arc<TableConfig>> {
        let mut others: Vec<_> =
            self.project.config.tables.iter().map(|table| (table, self.parents_of(table))).collect();
        others.retain(|(config, _)| config.name != *name);
        let mut reached = vec![name];
        let mut waiting = Vec::new();
        while let Some(at) = others.iter().position(|(_, parents)| parents.iter().any(|name| reached.contains(&name))) {
            let (config, parents) = others.remove(at);
            reached.push(&config.name);
            waiting.push((config, parents));
        }

        // Two tables may have read each other at different times. Then the one that was reached first goes first.
        let mut dependents = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |parents: &[TableName]| !waiting.iter().any(|(config, _)| parents.contains(&config.name));
            let next = waiting.iter().position(|(_, parents)| is_ready(parents)).unwrap_or(0);
            dependents.push(Arc::clone(waiting.remove(next).0));
        }
        dependents
    }
}
