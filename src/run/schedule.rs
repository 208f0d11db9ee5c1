//! Starts each table of a run as soon as its parents are done. A failure stops only what depends on it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tokio::task::JoinSet;
use tracing::Instrument;

use super::{Job, RunContext};
use crate::Error;
use crate::clock::Time;
use crate::config::{TableConfig, TableName};
use crate::load::Event;
use crate::model::{Status, TableRun};
use crate::store::Table;

const DEFAULT_WORKERS: usize = 4;

/// Which tables of a run are waiting, running and done.
pub struct Schedule<'a> {
    context: &'a Arc<RunContext>,
    start: Time,
    selected: HashSet<TableName>,
    opened: HashMap<TableName, Table>,
    /// Parents come first.
    waiting: Vec<Arc<TableConfig>>,
    running: JoinSet<Option<Time>>,
    table_of_task: HashMap<tokio::task::Id, Arc<TableConfig>>,
    /// For each table that has ended, its last start, or `None` if it did not succeed.
    ended: HashMap<TableName, Option<Time>>,
}

impl<'a> Schedule<'a> {
    pub fn new(
        context: &'a Arc<RunContext>,
        waiting: Vec<Arc<TableConfig>>,
        opened: HashMap<TableName, Table>,
        start: Time,
    ) -> Self {
        Self {
            context,
            start,
            selected: waiting.iter().map(|table| table.name.clone()).collect(),
            opened,
            waiting,
            running: JoinSet::new(),
            table_of_task: HashMap::new(),
            ended: HashMap::new(),
        }
    }

    pub async fn run(mut self) {
        let context = self.context;
        for table in context.project.config.tables.iter().filter(|table| !self.selected.contains(&table.name)) {
            context.finish(TableRun { status: Status::Skipped, ..context.record(table, self.start) });
        }
        loop {
            while let Some(table) = self.take_ready() {
                self.begin(table);
            }
            let (task, last_start) = match self.running.join_next_with_id().await {
                None => return,
                Some(Ok((task, last_start))) => (task, Ok(last_start)),
                Some(Err(crash)) => (crash.id(), Err(Error::from(crash))),
            };
            let Some(table) = self.table_of_task.remove(&task) else { continue };
            if let Err(crash) = &last_start {
                let mut record = context.record(&table, self.start);
                record.fail(crash);
                context.finish(record);
            }
            self.end(&table.name, last_start.ok().flatten());
        }
    }

    fn end(&mut self, table: &TableName, last_start: Option<Time>) {
        self.context.environment.tell(Event::Ended { table: &table.to_string() });
        self.context.project.databases.table_has_ended(table);
        self.ended.insert(table.clone(), last_start);
    }

    /// The first waiting table whose parents have ended, if there is room for one more.
    fn take_ready(&mut self) -> Option<Arc<TableConfig>> {
        if self.running.len() >= self.context.options.max_workers.unwrap_or(DEFAULT_WORKERS) {
            return None;
        }
        let is_settled = |parent: &TableName| !self.selected.contains(parent) || self.ended.contains_key(parent);
        let ready = self.waiting.iter().position(|table| table.parents.iter().all(is_settled))?;
        Some(self.waiting.remove(ready))
    }

    fn begin(&mut self, table: Arc<TableConfig>) {
        let mut start = self.start;
        let mut notes = Vec::new();
        for parent in &table.parents {
            match self.ended.get(parent) {
                None => notes.push(format!("input not refreshed: {parent}").into()),
                // After dated parents, a table is part of the run of their last extract.
                Some(Some(last_start)) => start = start.max(*last_start),
                Some(None) => {
                    let notes = vec![format!("not run, because {parent} did not succeed")];
                    let record = self.context.record(&table, self.start);
                    self.context.finish(TableRun { status: Status::UpstreamFailed, notes, ..record });
                    return self.end(&table.name, None);
                }
            }
        }
        let job = Job::new(self.context.clone(), table.clone(), self.opened.remove(&table.name), start, notes);
        self.table_of_task.insert(self.running.spawn(job.run().in_current_span()).id(), table);
    }
}
