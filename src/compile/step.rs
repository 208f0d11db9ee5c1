//! The steps of a plan, and what is read from them.

use std::sync::Arc;

use super::Finding;
use crate::model::OnFailure;
use crate::syntax::Query;
use crate::{Error, ErrorKind};

/// The column by which a plan names a row of `target`. It holds for one run, and is never stored.
///
/// A step that changes a row's values leaves it out, so a row that has an id is that stored row.
pub const ROW_ID: &str = "_row_id";

/// The step that names the stored rows which leave the table, by their ids.
pub const REMOVED: &str = "removed";

/// The step that has the rows which enter it.
pub const ADDED: &str = "added";

/// The step whose rows join the input `remembered` with the commit.
pub const REMEMBERING: &str = "remembering";

/// The step whose one row is what the run reports. Its columns have the names of the run log's.
pub const COUNTS: &str = "counts";

#[derive(Clone)]
pub struct Step {
    pub name: String,
    /// One or more lines of prose.
    pub purpose: String,
    /// One `SELECT` over the inputs and the steps before it.
    pub sql: String,
    pub staging: Staging,
}

/// When the engine runs a step. That changes the cost, and never the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Staging {
    /// It runs again for each use.
    View,
    /// It runs once, and its rows are kept.
    Staged,
    /// The same, and the stored rows that it has joined are kept too, as later steps will fetch them by their ids.
    StagedWithMatches,
    /// Its rows are stored rows. Their ids are found once, and each use reads only those rows of the files.
    ByIds,
    /// No other step reads it, so it runs only if the load asks for it.
    OnRequest,
    /// It differs from `whole` only in the rows of the step `without`, so it need not run if that step is empty.
    Remainder { whole: &'static str, without: &'static str, is_staged: bool },
}

/// Puts into words what a guard has found.
pub type Wording = Arc<dyn Fn(&Finding<'_>) -> Error + Send + Sync>;

/// A built-in step that lists what is wrong, so that any row refuses the run.
#[derive(Clone)]
pub struct GuardStep {
    pub step: String,
    pub wording: Wording,
}

/// One of the table's own checks. Each row of its step is a failure.
#[derive(Clone)]
pub struct CheckStep {
    pub step: String,
    pub name: String,
    pub on_failure: OnFailure,
    /// The columns by which a message shows a delivered row.
    pub shown: Vec<String>,
    /// It is set if the step is the user's query. That one runs after `result`, and may read other tables.
    pub query: Option<Arc<Query>>,
}

impl CheckStep {
    /// Names the check in an error of its step. SQL that cannot be planned or run is a fault of the config.
    pub fn explain(&self, error: Error) -> Error {
        let help = "correct the check; or, if a bad value has made a column text, pin its type under `columns:`";
        match error.kind() {
            ErrorKind::Sql | ErrorKind::Config => {
                error.with_kind(ErrorKind::Config).or_help(help).at(format!("checks.{}", self.name))
            }
            _ => error,
        }
    }
}

/// A step whose one value is a count. If that is above 0, the run gets a note of the count and the text.
#[derive(Clone)]
pub struct NoteStep {
    pub step: String,
    pub text: String,
    /// The count is known to be 0 unless this column of `counts` is above 0.
    pub only_with: Option<&'static str>,
}

/// What is read from the steps, besides [`REMOVED`], [`ADDED`] and [`COUNTS`].
#[derive(Clone, Default)]
pub struct Outputs {
    pub guards: Vec<GuardStep>,
    pub checks: Vec<CheckStep>,
    pub notes: Vec<NoteStep>,
    /// The steps that list the stored rows which break a rule, for `verify`.
    pub invariants: Vec<String>,
}

impl Outputs {
    /// Whether any row of this step refuses the run.
    pub fn refuses(&self, step: &str) -> bool {
        let is_guard = self.guards.iter().any(|guard| guard.step == step);
        is_guard || self.checks.iter().any(|check| check.step == step && check.on_failure == OnFailure::Fail)
    }

    /// The checks that are queries, in their order.
    pub fn query_checks(&self) -> Vec<(&CheckStep, &Query)> {
        self.checks.iter().filter_map(|check| Some((check, check.query.as_deref()?))).collect()
    }
}
