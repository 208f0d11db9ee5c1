//! The work of a table that reads only what has changed in its database.

use std::collections::VecDeque;
use std::sync::Arc;

use super::{NextLoad, Task, Work, WorkList};
use crate::Result;
use crate::config::{Input, TableConfig, Tracking};
use crate::model::Bookmark;
use crate::project::Project;
use crate::source::{CursorDelivery, Delivery, LogLoad, LogRequest, LogSource};

/// `None` if the table is to read its source's one delivery as it is.
pub async fn work(project: &Project, task: &Task<'_>) -> Result<Option<WorkList>> {
    let Task { config, table, requests, .. } = *task;
    let (Some(tracking), Input::Source { system, .. }) = (&config.rules.tracking, &config.input) else {
        return Ok(None);
    };
    if project.given.contains_key(&config.name) {
        return Ok(None);
    }
    let Some(source) = project.databases.source_of(config, &project.config.home)? else { return Ok(None) };
    let stored = table.stored.clone().filter(|_| !requests.init);
    let state = stored.as_ref().map(|stored| &stored.state);

    // The load refuses another database, in which no slot must have been made by then.
    let is_other_database = state
        .and_then(|state| state.database.as_ref())
        .is_some_and(|own| Some(own) != source.label().database.as_ref());
    if is_other_database && !requests.rekey {
        return Ok(None);
    }

    let settings = settings_of(config, source.options(), table.erasure_list().await?.last_forget);
    let replication = match tracking {
        Tracking::Log(replication) => replication,
        Tracking::Cursor(rules) => {
            let delivery = CursorDelivery {
                source,
                rules: rules.clone(),
                settings,
                zone: system.time_zone.clone(),
                is_snapshot: config.rules.strategy.guard().is_some(),
                table: stored.map(|stored| (table.location.clone(), stored)),
                is_full: requests.full,
                run_time: task.run_time,
            };
            let load = Work::Load(NextLoad::new(Arc::new(delivery), task));
            return Ok(Some(WorkList { rest: VecDeque::from([load]), ..WorkList::default() }));
        }
    };

    let command = project.apply_command(&config.name);
    let position = match state.and_then(|state| state.bookmark.clone()) {
        Some(Bookmark::Log(position)) => Some(position),
        _ => None,
    };
    let log = LogSource::new(source, &config.rules, replication, &project.slots_of(system)?, settings);
    let request = LogRequest {
        position,
        has_stored_rows: stored.is_some(),
        last_start: table.last_start(),
        is_full: requests.full,
        command,
    };
    let loads = log.loads(request).await?;
    let mut list = WorkList { slot_bytes: loads.slot_bytes, ..WorkList::default() };
    for LogLoad { delivery, notes, last_resort } in loads.loads {
        list.rest.push_back(Work::Load(NextLoad {
            notes_on_commit: notes,
            last_resort,
            ..NextLoad::new(delivery, task)
        }));
    }
    Ok(Some(list))
}

/// A key that has been taken off the list of erased keys has to be read again too.
///
/// The system's options may decide which rows a name means. Credentials do not, and no hash of them is to be stored.
fn settings_of(config: &TableConfig, options: &[(String, String)], last_forget: Option<i64>) -> String {
    let is_credential =
        |name: &str| ["pass", "secret", "token", "key"].iter().any(|word| name.to_lowercase().contains(word));
    let options: Vec<_> = options.iter().filter(|(name, _)| !is_credential(name)).collect();
    format!("{}\n{options:?}\n{last_forget:?}", config.recorded.row_settings())
}
