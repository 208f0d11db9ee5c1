//! One table's part of an erasure.

use std::sync::Arc;

use super::rebuild;
use super::search::Searcher;
use crate::clock::Time;
use crate::compile::{Plan, compiler_of, erasure};
use crate::config::TableConfig;
use crate::load::Execution;
use crate::model::{ErasureRule, TableRun, Transition};
use crate::project::Retry;
use crate::run::{Frame, standing};
use crate::source::Extract;
use crate::store::{Action, Change, ErasureList, Intent, Provenance, Purge, Table, Transaction};
use crate::text::{same_names, some_of};
use crate::{Error, Result, types};

pub struct Part {
    pub config: Arc<TableConfig>,
    pub table: Table,
    pub list: ErasureList,
    /// What the command asks for.
    given: Intent,
    /// The other keys whose erasure is not finished.
    unfinished: Vec<ErasureRule>,
    /// Without this no file has the keys. They only go on the list, and the table keeps its past.
    pub purges: bool,
}

impl Part {
    pub fn new(config: &Arc<TableConfig>, table: Table, list: ErasureList, mut given: Intent, purges: bool) -> Self {
        let applied = table.applied_erasures(&list);
        given.rebuilds |= list.awaits_rebuild(applied) && config.rules.strategy.replaces_rows();
        let purges = purges || list.is_unfinished(applied);
        let mut part = Self { config: config.clone(), table, list, given, unfinished: Vec::new(), purges };
        part.find_unfinished();
        part
    }

    fn find_unfinished(&mut self) {
        self.unfinished = self.list.unfinished_rules(self.table.applied_erasures(&self.list));
        for rule in &mut self.unfinished {
            for given in &self.given.rules {
                if given.is_like(rule) {
                    rule.remove_keys_of(given);
                }
            }
        }
        self.unfinished.retain(|rule| !rule.keys.is_empty());
    }

    /// All that it erases by key.
    pub fn rules(&self) -> Vec<ErasureRule> {
        [&self.given.rules[..], &self.unfinished].concat()
    }

    /// The same, and the business keys of the rows that go by other columns. A remembered delete has only that key.
    pub async fn rules_with_business_keys(&self, frame: &Frame<'_>) -> Result<Vec<ErasureRule>> {
        let mut rules = self.rules();
        let stored = self.table.loaded()?;
        let names = &stored.state.business_key;
        let key: Vec<_> = names.iter().filter_map(|name| types::find(&stored.columns, name)).cloned().collect();
        if key.is_empty() || !self.table.has_remembered().await? {
            return Ok(rules);
        }
        let search = Searcher { table: &self.table, resources: &frame.environment.resources };
        for rule in self.rules().iter().filter(|rule| rule.removes_rows() && !same_names(&rule.key, names)) {
            rules.push(ErasureRule::new(&key, Vec::from_iter(search.values_in_files(rule, names).await?)));
        }
        Ok(rules)
    }

    /// Each rule, with the business keys of its rows if it goes by other columns. A retracted row may differ in those.
    pub async fn rules_for_retracted(&self, frame: &Frame<'_>) -> Result<Vec<Vec<ErasureRule>>> {
        let stored = self.table.loaded()?;
        let names = &stored.state.business_key;
        let key: Vec<_> = names.iter().filter_map(|name| types::find(&stored.columns, name)).cloned().collect();
        let search = Searcher { table: &self.table, resources: &frame.environment.resources };
        let mut all = Vec::new();
        for rule in self.rules() {
            let mut by_key = None;
            if !key.is_empty() && !same_names(&rule.key, names) {
                by_key = Some(ErasureRule::new(&key, Vec::from_iter(search.values_in_files(&rule, names).await?)));
            }
            all.push(std::iter::once(rule).chain(by_key).collect());
        }
        Ok(all)
    }

    pub fn rebuilds(&self) -> bool {
        self.given.rebuilds
    }

    /// The plan, with the rows of the table's query if it is built again.
    pub async fn plan(&self, frame: &Frame<'_>, start: Time, is_forced: bool) -> Result<(Plan, Option<Extract>)> {
        let table = self.table.loaded()?.definition();
        standing::check_can_change(frame.project, &self.config.name, &self.table).await?;
        // A redo keeps the table's former files until it ends, and takes surrogate keys from them.
        if table.state.dates.unfinished_redo.is_some() {
            let fault = "a redo of it was cut short";
            return Err(Error::table(fault).with_help("finish that first, with `pipetree apply`"));
        }
        if table.state.is_append_only() && self.purges {
            return Err(Error::table("it has the property delta.appendOnly, so no row may be removed")
                .with_help("set the property to false with the tool that set it"));
        }
        if self.rebuilds() {
            let (plan, rows) = rebuild::prepare(frame, &self.config, &self.table, start).await?;
            return Ok((plan, Some(rows)));
        }
        let is_confirmed = is_forced || self.given.rules.is_empty();
        Ok((erasure::plan(&self.config.name.to_string(), table, &self.rules(), is_confirmed)?, None))
    }

    /// Runs the steps and writes nothing. The record gets the counts, and notes on what the erasure means.
    pub async fn preview(&self, frame: &Frame<'_>, is_forced: bool, record: &mut TableRun) -> Result<()> {
        let (plan, rows) = self.plan(frame, record.started_at, is_forced).await?;
        Execution::new(&plan, &self.table, rows.as_ref(), &frame.environment).preview(record).await?;
        record.notes.extend(self.notes().await?);
        Ok(())
    }

    /// They name no key, since only the list may have those.
    async fn notes(&self) -> Result<Vec<String>> {
        let definition = self.table.loaded()?.definition();
        let mut notes = Vec::new();
        if self.rebuilds() {
            notes.push("built again from its parents, as it has the values and not their key".to_owned());
        }
        if self.given.purges {
            notes.push("erased: its old files, which an earlier query has filled".to_owned());
        }
        for rule in self.rules() {
            let what = if rule.removes_rows() { "every row".into() } else { rule.columns.join(", ") };
            let done = if self.purges { "erased" } else { "kept out of later loads" };
            notes.push(format!("{done}: {what} of {} key(s), by {}", rule.keys.len(), rule.key.join(", ")));
        }
        for given in &self.given.rules {
            let listed = given.keys.len() - self.list.new_keys_of(given).keys.len();
            if listed > 0 {
                notes.push(format!("{listed} key(s) were on the list already"));
            }
        }
        if !self.purges {
            notes.push("no data file of it has these keys, so none is removed".to_owned());
        } else if compiler_of(definition).traits().tells_past_from_rows
            && !compiler_of(definition).traits().takes_older_extracts
        {
            notes.push("its old files go, so no run so far can be replayed".to_owned());
        } else if let Some(run) = self.table.commits().await?.iter().rev().find_map(|commit| commit.load_or_restore()) {
            notes.push(format!("no run before {run} can be restored any more, and no run so far can be replayed"));
        }
        Ok(notes)
    }

    /// Puts the keys on the list. From here on `verify` fails until the erasure is finished.
    pub async fn record_intent(&mut self, run: i64) -> Result<()> {
        if self.given.rules.is_empty() && !self.given.rebuilds && !self.given.purges {
            return Ok(());
        }
        let store = || async {
            let list = self.table.erasure_list().await?.with(&self.given, run);
            self.table.store_erasure_list(&list).await.map(|()| list)
        };
        self.list = Retry::run(store).await?;
        self.find_unfinished();
        Ok(())
    }

    /// Takes the values out of the table's rows, and then out of all else in its folder.
    pub async fn erase(&mut self, frame: &Frame<'_>, record: &mut TableRun) -> Result<()> {
        if !self.purges && self.put_list_in_force().await? {
            return Ok(());
        }
        let mut retry = Retry::default();
        loop {
            // If the rows are gone after an attempt that fails, the next one finds none to count.
            let earlier = record.clone();
            let outcome = self.attempt(frame, record).await;
            if earlier.table_version.is_some() {
                record.counts = earlier.counts;
            }
            match outcome {
                Ok(()) => return Ok(()),
                Err(error) => retry.after(error).await?,
            }
            record.attempts += 1;
        }
    }

    /// It tells whether it could. If another run has committed since the table was searched, that may have brought the keys.
    async fn put_list_in_force(&mut self) -> Result<bool> {
        let change = Change::remembering(self.table.loaded()?, [Transition::ErasureList(self.list.number)]);
        match Transaction::without_rows(&self.table, change).commit(&mut self.table).await {
            Err(error) if error.kind() == crate::ErrorKind::Conflict => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Each attempt commits, because only files from before its own commit are certain to be unused.
    async fn attempt(&mut self, frame: &Frame<'_>, record: &mut TableRun) -> Result<()> {
        let (purge, table) = Purge::begin(&self.table.location).await?;
        self.table = table;
        let start = frame.start_on(&self.table, record);
        let (mut plan, rows) = self.plan(frame, start, true).await?;
        plan.end_erasure(start, self.list.number, self.table.next_version());
        record.sql_sha256 = Some(frame.environment.store_sql(&plan).await?);

        let table = &mut self.table;
        let execution = Execution::new(&plan, table, rows.as_ref(), &frame.environment);
        let transaction = execution.prepare(Provenance::new(Action::Erase), record).await?;
        transaction.commit_run(table, record, Vec::new()).await?;

        let foreign = purge.finish(table).await?;
        if !foreign.is_empty() {
            let files = some_of(&foreign);
            record.notes.push(format!("not erased: files in its folder that pipetree did not write, {files}"));
        }
        Ok(())
    }
}
