//! Reads a table's input, from files or from its query, and prepares the load.

use std::collections::HashMap;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::DataFrame;

use super::refusal::Advice;
use super::{Flags, Load, Prepared, log};
use crate::clock::{self, Time};
use crate::config::{Input, TableConfig, TableName};
use crate::engine::{Resources, Target, plan_query, stored_rows};
use crate::source::{self, Found, Progress, Reader};
use crate::store::{MergedExtract, Table};
use crate::syntax::Query;
use crate::text::shell_word;
use crate::{Pipeline, Result};

/// Plans a query, with `relation` giving the rows of each table that it names.
pub async fn plan_over<F: Future<Output = Result<LogicalPlan>>>(
    pipeline: &Pipeline,
    resources: &Arc<Resources>,
    query: &Query,
    relation: impl Fn(TableName) -> F,
) -> Result<DataFrame> {
    let mut tables = Vec::new();
    for name in query.tables().iter().map(|parts| parts.join(".")) {
        tables.push(match pipeline.config.table(&name) {
            Ok(table) => relation(table.name.clone()).await?,
            Err(_) if [TableName::run_log().to_string(), TableName::run_log().table].contains(&name) => {
                log::rows(&pipeline.warehouse).await?
            }
            Err(unknown) => return Err(unknown),
        });
    }
    let (session, plan) = plan_query(resources, query, tables).await?;
    Ok(session.frame(plan))
}

/// The extracts that a table's path names. None for a `logic` table.
pub async fn find_extracts(pipeline: &Pipeline, config: &TableConfig) -> Result<Vec<Found>> {
    let Input::Source { system, object } = &config.input else { return Ok(Vec::new()) };
    let (format, place) = system.settings()?;
    source::find(place, object, format, &pipeline.config.home).await
}

/// The path as the config spells it, or the name of its secret.
pub fn shown_path(config: &TableConfig) -> String {
    match &config.input {
        Input::Logic { path, .. } => path.clone(),
        Input::Source { system, object } => match system.settings() {
            Ok((_, place)) => place
                .secret
                .as_ref()
                .map_or_else(|| place.pattern.replace("{object}", object), |name| format!("<secret {name}>")),
            Err(_) => "a secret path".into(),
        },
    }
}

/// One load of one table.
pub struct Request<'a> {
    pub pipeline: &'a Pipeline,
    pub config: &'a TableConfig,
    pub resources: &'a Arc<Resources>,
    pub flags: Flags,
    pub start: Time,
    pub as_of: Option<Time>,
    /// The files to read. `None` for a `logic` table.
    pub found: Option<&'a Found>,
    /// Parents that `plan` has compiled and not run. A query sees them in the schema that they will have.
    pub planned: &'a HashMap<TableName, Target>,
    pub keeps_rows: bool,
    pub progress: Progress,
}

impl Request<'_> {
    pub fn run_time(&self) -> Time {
        self.found.and_then(|found| found.date).or(self.as_of).unwrap_or(self.start)
    }

    pub async fn prepare(&self, table: &Table) -> Result<Prepared> {
        let (config, date) = (self.config, self.found.and_then(|found| found.date));
        let source = self.found.map_or_else(|| shown_path(config), Found::shown);
        date.map_or(Ok(()), |date| clock::check_not_ahead(date, &format!("the date of {source}")))?;
        let load = Load::new(&config.rules, table, self.flags)?;
        let reader = Reader {
            keeps_rows: self.keeps_rows,
            progress: self.progress.clone(),
            ..Reader::new(load.expect()?, self.resources)
        };
        let (extract, logic) = match &config.input {
            Input::Source { system, .. } => {
                (reader.read(system.settings()?.0, &self.found.cloned().unwrap_or_default()).await?, None)
            }
            Input::Logic { path, query } => {
                let frame = plan_over(self.pipeline, self.resources, query, |name| self.parent(name)).await;
                (reader.read_frame(path, frame.map_err(|error| error.at(path))?).await?, Some(query.text().to_owned()))
            }
        };
        let prepared = load.prepare(title(config), config.system_name(), extract, (self.start, self.run_time()));
        let mut prepared = prepared.map_err(|error| error.at(&source))?;
        prepared.plan.logic = logic;
        prepared.advice = Advice { source, command: Some(self.command()), date: date.map(clock::show_time) };
        if let Some((date, found)) = date.zip(self.found) {
            let state = &mut prepared.change.state;
            state.last_extract = state.last_extract.max(Some(date));
            prepared.change.provenance.extract =
                Some(MergedExtract { date, marks: found.files.iter().map(|file| file.mark.clone()).collect() });
        }
        Ok(prepared)
    }

    async fn parent(&self, name: TableName) -> Result<LogicalPlan> {
        if let Some(planned) = self.planned.get(&name) {
            return planned.rows();
        }
        let table = self.pipeline.open(&name).await?;
        let stored = table
            .loaded()
            .map_err(|error| error.at(&name).with_help("load it first; --with-ancestors does so in the same run"))?;
        stored_rows(&table.location, stored, |_| true)
    }

    fn command(&self) -> String {
        let as_of = self.as_of.map(|time| format!(" --as-of {}", clock::show_time(time))).unwrap_or_default();
        let rekey = if self.flags.rekey { " --rekey" } else { "" };
        format!(
            "pipetree apply{} --select {}{as_of}{rekey}",
            self.pipeline.arguments(),
            shell_word(&self.config.name.to_string())
        )
    }
}

fn title(config: &TableConfig) -> String {
    let strategy = &config.rules.strategy;
    let kind = match strategy.merge() {
        Some(merge) if merge.snapshot.is_some() => " snapshot merge",
        Some(_) => " merge",
        None => "",
    };
    let from =
        config.system_name().map_or_else(|| shown_path(config), |system| format!("{system} ({})", shown_path(config)));
    format!("{}: {}{kind} of {from}", config.name, strategy.name())
}
