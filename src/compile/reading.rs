//! Plans that only read a stored table: for its past, `query --as-of`, `history`, `diff` and `verify`.

use arrow::array::RecordBatch;
use serde::Serialize;

use super::Step;
use super::templates::{FinishedSteps, Steps, Template, quoted, template};
use crate::Result;
use crate::clock::Time;
use crate::model::{Key, RowChange, RunValues};
use crate::types::{self, Column, time_value};

/// Steps over the inputs `target` and `run`. The last step has the rows that are asked for.
#[derive(Clone)]
pub struct ReadPlan {
    pub steps: Vec<Step>,
    /// For `verify`, the steps that list the rows which break a rule.
    pub invariants: Vec<String>,
    pub run: RunValues,
    /// If they are given, only these columns of the last step are wanted.
    pub columns: Option<Vec<String>>,
}

impl ReadPlan {
    pub(super) fn new(steps: FinishedSteps, run: RunValues) -> Self {
        Self { steps: steps.steps, invariants: steps.outputs.invariants, run, columns: None }
    }

    /// One step, whose template has no options.
    pub(super) fn of_template(template: Template, run: RunValues) -> Result<Self> {
        let mut steps = Steps::new(&());
        steps.view(template)?;
        Ok(Self::new(steps.finish(&[])?, run))
    }

    /// Every stored row of one key.
    pub fn rows_of(key: &Key) -> Result<Self> {
        #[derive(Serialize)]
        struct KeyContext {
            key: Vec<String>,
        }
        let mut steps = Steps::new(&KeyContext { key: quoted(&key.columns) });
        steps.view(template!("audit/versions"))?;
        Ok(Self::new(steps.finish(&[])?, key.values()))
    }
}

/// A point in a table's past, by the runs that count for it.
#[derive(Debug, Clone, Copy)]
pub struct Moment {
    /// The start of the last of them.
    pub started_at: Time,
    /// The tick of the latest snapshot that any of them has added.
    pub last_snapshot: Option<i64>,
}

/// Reads a table as it was from the rows that it has now.
pub struct EarlierRows {
    pub read: ReadPlan,
    /// The list of timestamps that goes with those rows, as it is stored.
    pub timestamps: Option<String>,
}

impl EarlierRows {
    /// For a table whose stamps tell. The template has no options.
    pub(super) fn by_stamps(template: Template, moment: Moment) -> Result<Self> {
        let run = vec![("started_at".into(), time_value(Some(moment.started_at)))];
        Ok(Self { read: ReadPlan::of_template(template, run)?, timestamps: None })
    }
}

/// What a table's own rows say about the run that made a change.
pub enum Cause {
    /// The change has the run's id.
    Stamp,
    /// It is the run that brought the snapshot with this tick.
    Snapshot(i64),
}

/// Reads one key's rows, and tells its life from them.
pub struct HistoryPlan {
    pub read: ReadPlan,
    pub tell: Box<Teller>,
}

type Teller = dyn Fn(&RecordBatch) -> Result<Vec<(RowChange, Cause)>> + Send + Sync;

/// What a commit says of the run that made it.
#[derive(Debug, Clone, Copy)]
pub struct RunMark {
    pub execution_id: i64,
    /// The first and the last snapshot that it added, as ticks.
    pub snapshots: Option<(i64, i64)>,
}

/// Reads what a run did from the table as it is now.
pub enum DiffPlan {
    /// The rows before and after it, which are then compared. There are no `old_rows` if there were none before.
    Sides { old_rows: Option<ReadPlan>, new_rows: ReadPlan, comparison: Comparison },
    /// Its changes, in the columns of that comparison's plan. A last column, `_valid_from`, has the time of each.
    Listed { changes: ReadPlan, comparison: Comparison },
}

/// The rows of one version of a table that count as being there.
pub struct StandingRows {
    /// `None` if all rows do.
    pub read: Option<ReadPlan>,
    pub columns: Vec<Column>,
    /// It is empty unless each key has one such row.
    pub key: Vec<String>,
}

/// How `old_rows` and `new_rows` are compared.
#[derive(Clone)]
pub struct Comparison {
    pub columns: Vec<Column>,
    /// Without a key, whole rows come and go.
    pub key: Vec<String>,
    pub has_late_rows: bool,
}

impl Comparison {
    /// The columns that both sides must have. With a key, `_inserted_at` shows whether a side has a row for it.
    pub fn input_columns(&self) -> Vec<Column> {
        let mut columns = self.columns.clone();
        if !self.key.is_empty() {
            columns.push(Column::new("_inserted_at", types::timestamptz()));
        }
        columns
    }

    /// Its rows have the kind of change, and then each column's old and new value.
    pub fn plan(&self) -> Result<ReadPlan> {
        #[derive(Serialize)]
        struct DiffContext {
            columns: Vec<String>,
            key: Vec<String>,
            has_late_rows: bool,
        }
        let columns = quoted(&types::names(&self.columns));
        let mut steps = Steps::new(&DiffContext { columns, key: quoted(&self.key), has_late_rows: self.has_late_rows });
        let template =
            if self.key.is_empty() { template!("audit/keyless_diff") } else { template!("audit/keyed_diff") };
        steps.view(template)?;
        Ok(ReadPlan::new(steps.finish(&self.columns)?, Vec::new()))
    }
}
