//! What a table has to do: the dates that are waiting, following its parents, and redoing its past.
//!
//! Start at [`work::next_work`], whose list `plan` prints and `apply` runs.

mod backlog;
pub mod early_skips;
mod extracts;
mod follow;
pub mod left_out;
mod logic;
mod redo;
mod repeats;
mod requests;
mod rewind;
pub mod tracked;
mod work;

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::Result;
use crate::config::TableName;
use crate::engine::Resources;
use crate::project::{PlannedTables, Project};
use crate::store::Table;

pub use logic::{FollowedParent, OpenQuery, QueryDelivery, QuerySource, source_of};
pub use requests::DateRequests;
pub use rewind::Rewind;
pub use work::{NextLoad, Task, Work, WorkList, next_work, work_without_dates};

/// The tables that others follow, as their jobs have left them. Opening one takes longer the more files it has.
pub type FinishedTables = Mutex<HashMap<TableName, Table>>;

/// What finding a table's work needs of its run.
pub struct DateContext<'a> {
    pub project: &'a Project,
    pub resources: &'a Arc<Resources>,
    pub finished: &'a FinishedTables,
    pub planned: &'a PlannedTables,
}

impl DateContext<'_> {
    /// The latest version of a table that another follows.
    async fn open_followed(&self, name: &TableName) -> Result<Table> {
        let handed_on = self.finished.lock().get(name).cloned();
        match handed_on {
            Some(table) if !table.has_moved_on().await? => Ok(table),
            _ => self.project.open(name).await,
        }
    }
}
