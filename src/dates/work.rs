//! The list of what a table has to do next, such as a rewind and two loads. `plan` prints it, and `apply` runs it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::backlog::Backlog;
use super::left_out::LeftOut;
use super::logic::{QuerySource, next_undated};
use super::redo::{Redo, WayBack};
use super::{DateContext, DateRequests, Rewind, early_skips, extracts, follow, redo, repeats, tracked};
use crate::Result;
use crate::clock::{Time, show_time};
use crate::compile::LoadFlags;
use crate::config::{Input, TableConfig};
use crate::model::{DateMemory, Note, Transition, Warning};
use crate::source::{Delivery, Source};
use crate::store::{Stored, Table};

/// One commit that a table has to make.
pub enum Work {
    /// What it has to remember of its dates, where no load would commit that.
    Remember(DateMemory),
    Rewind(Rewind),
    Load(NextLoad),
}

pub struct NextLoad {
    pub delivery: Arc<dyn Delivery>,
    /// How the source of the delivery is shown.
    pub source: String,
    pub flags: LoadFlags,
    /// What the table is to remember of its dates, if it has any.
    pub dates: Option<DateMemory>,
    /// The table before the redo that this load is part of, if it has surrogate keys to keep.
    pub former: Option<Arc<Stored>>,
    /// The limit of the guard that once let this same delivery through. It holds when its date comes again.
    pub lifted_limit: Option<f64>,
    pub notes_on_commit: Vec<Note>,
    /// What is left to do if its rows are refused, where they cannot be corrected.
    pub last_resort: Option<String>,
}

#[derive(Default)]
pub struct WorkList {
    /// It comes first, and none of its commits lands unless all can.
    pub redo: VecDeque<Work>,
    /// Each of these is a commit of its own.
    pub rest: VecDeque<Work>,
    pub notes: Vec<Note>,
    /// What to say once the redo has taken the table back, or if there is nothing to load.
    pub closing_note: Option<String>,
    pub left_out: Vec<LeftOut>,
    pub has_dates: bool,
    /// When a delivery without a date was last written, if that is known.
    pub modified: Option<Time>,
    /// How many bytes of a database's log the table's replication slot holds back.
    pub slot_bytes: Option<i64>,
}

impl NextLoad {
    pub fn new(delivery: Arc<dyn Delivery>, task: &Task<'_>) -> Self {
        let source = task.source.shown();
        let flags = LoadFlags { init: task.requests.init, rekey: task.requests.rekey, ..LoadFlags::default() };
        Self {
            delivery,
            source,
            flags,
            dates: None,
            former: None,
            lifted_limit: None,
            notes_on_commit: Vec::new(),
            last_resort: None,
        }
    }
}

impl WorkList {
    pub fn loads(&self) -> usize {
        self.redo.iter().chain(&self.rest).filter(|work| matches!(work, Work::Load(_))).count()
    }
}

/// What is asked of one table, and what it has to go by.
pub struct Task<'a> {
    pub config: &'a TableConfig,
    pub table: &'a Table,
    pub source: &'a dyn Source,
    pub requests: &'a DateRequests,
    /// That of a load without a date.
    pub run_time: Time,
}

impl Task<'_> {
    /// Whether the next load builds on nothing.
    pub fn starts_anew(&self) -> bool {
        self.requests.init || self.table.stored.is_none()
    }
}

pub async fn next_work(context: &DateContext<'_>, task: &Task<'_>) -> Result<WorkList> {
    if !task.config.has_dates()? {
        return work_without_dates(context, task).await;
    }
    let Backlog { waiting, redo, memory, left_out, notes, idle_note, init_note } = backlog(context, task).await?;
    let mut list = WorkList { notes, left_out, has_dates: true, ..WorkList::default() };
    let mut loads = VecDeque::new();
    for delivery in waiting {
        let mut load = NextLoad { dates: Some(memory.clone()), ..NextLoad::new(delivery, task) };
        // Only the first load starts anew.
        load.flags.init &= loads.is_empty();
        loads.push_back(load);
    }
    if let Some(first) = loads.front_mut() {
        first.notes_on_commit.extend(init_note.map(|text| Note::warning(Warning::History, text)));
    }

    match &redo {
        Some(redo) => add_redo(context, task, redo, &mut loads, &memory, &mut list).await?,
        None => {
            list.rest.extend(what_to_remember(task.table, &memory, !loads.is_empty()));
            list.closing_note = loads.is_empty().then_some(idle_note);
        }
    }
    list.rest.extend(loads.into_iter().map(Work::Load));
    Ok(list)
}

/// One load of what is new in the source's delivery, or none.
pub async fn work_without_dates(context: &DateContext<'_>, task: &Task<'_>) -> Result<WorkList> {
    let Task { config, source, .. } = *task;
    if let Some(list) = tracked::work(context.project, task).await? {
        return Ok(list);
    }
    let delivery = source.deliveries().await?.pop().ok_or_else(|| source.nothing_delivered())?;
    let new_part = match &config.input {
        Input::Source { .. } => repeats::new_part(context, task, &delivery).await?,
        Input::Logic { path, query } => {
            let query = QuerySource::new(context.project, config, path, query, context.planned);
            next_undated(query, task, context.resources).await?
        }
    };
    let load = new_part.delivery.map(|delivery| Work::Load(NextLoad::new(delivery, task)));
    let modified = delivery.label().modified;
    Ok(WorkList { rest: VecDeque::from_iter(load), notes: new_part.notes, modified, ..WorkList::default() })
}

async fn backlog(context: &DateContext<'_>, task: &Task<'_>) -> Result<Backlog> {
    let Task { config, table, .. } = *task;
    let warehouse = &context.project.warehouse;
    let mut requests = task.requests.clone();
    redo::check_redo_is_after(table, requests.redo_from)?;
    if table.stored.is_none() {
        requests.early_skips = early_skips::read(warehouse, &config.name).await?;
    }
    let task = &Task { requests: &requests, ..*task };
    let backlog = match &config.input {
        Input::Source { .. } => extracts::backlog(context, task).await?,
        Input::Logic { path, query } => {
            let query = QuerySource::new(context.project, config, path, query, context.planned);
            follow::backlog(context, task, query).await?
        }
    };
    if table.stored.is_none() && backlog.memory.skips_other_than(&requests.early_skips) {
        early_skips::write(warehouse, &config.name, &backlog.memory).await?;
    }
    Ok(backlog)
}

/// Adds the way back, and moves to the redo those of the `loads` whose dates it has undone.
async fn add_redo(
    context: &DateContext<'_>,
    task: &Task<'_>,
    redo: &Redo,
    loads: &mut VecDeque<NextLoad>,
    memory: &DateMemory,
    list: &mut WorkList,
) -> Result<()> {
    let config = task.config;
    if task.requests.is_resumed || redo.from().is_none() {
        list.notes.push("this finishes a redo that was cut short".into());
    }
    if !config.follows_dates
        && let Some(from) = redo.from()
    {
        list.closing_note = Some(format!("put back to before {}, to merge again from there", show_time(from)));
    }

    // Until the last of these loads has landed, the table remembers that a redo is under way.
    let is_undone = |load: &&NextLoad| load.delivery.label().date.is_some_and(|date| date <= redo.unfinished.through);
    let mut count = loads.iter().filter(is_undone).count();
    let remembering = |loads_left: usize| DateMemory {
        unfinished_redo: (loads_left > 0).then_some(redo.unfinished),
        ..memory.clone()
    };

    let flags = LoadFlags { rekey: task.requests.rekey, ..LoadFlags::default() };
    match redo.way_back(config, flags, !loads.is_empty()).await? {
        WayBack::Needless if count == 0 => list.redo.extend(what_to_remember(task.table, memory, !loads.is_empty())),
        WayBack::Needless => {}
        WayBack::Commit(mut rewind) => {
            rewind.apply(Transition::Dates(remembering(count)));
            list.redo.push_back(Work::Rewind(rewind));
        }
        WayBack::ByFirstLoad { from, init } => {
            if let Some(first) = loads.front_mut() {
                first.flags = LoadFlags { init, undoes_from: Some(from), ..flags };
            }
            count = count.max(1);
        }
    }

    let former = redo.former().await?;
    for (mut load, loads_left) in loads.drain(..count).zip((0..count).rev()) {
        load.dates = Some(remembering(loads_left));
        load.former.clone_from(&former);
        if let Some(guard) = config.rules.strategy.guard() {
            let delivery = load.delivery.as_ref();
            load.lifted_limit = redo.lifted_limit(delivery, guard.max_missing_ratio, context.resources).await?;
        }
        list.redo.push_back(Work::Load(load));
    }
    Ok(())
}

/// Dates to skip must hold even if the next load fails. If none is to come, nothing else would commit the rest either.
fn what_to_remember(table: &Table, memory: &DateMemory, has_loads_to_come: bool) -> Option<Work> {
    let remembered = &table.state()?.dates;
    let mut memory = memory.clone();
    if has_loads_to_come {
        memory.following.clone_from(&remembered.following);
    }
    (memory != *remembered).then_some(Work::Remember(memory))
}
