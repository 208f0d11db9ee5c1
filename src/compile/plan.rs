//! A plan, and the script that shows it. What is printed and what is run are the same strings.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::scalar::ScalarValue;
use sha2::{Digest, Sha256};

use super::templates::FinishedSteps;
use super::{COUNTS, Measures};
use super::{Outputs, PASSED_OVER, REMOVED, ROW_ID, Step};
use crate::Result;
use crate::clock::Time;
use crate::config::RESULT;
use crate::model::{Note, OnFailure, RememberedFile, RunValues, Split, State, Transition};
use crate::syntax::comment;
use crate::types::Column;

/// What stands around the query of a `logic` table in a script. Every release has written these.
const LOGIC_START: &str = "\n-- 0. source: the table's own query.\nCREATE VIEW source AS\n";
const LOGIC_END: &str = "\n;\n";

/// How the stored rows become an input of the plan.
#[derive(Debug, Clone, Default)]
pub struct TargetShape {
    /// The columns that the plan reads them in.
    pub columns: Vec<Column>,
    /// The columns whose values must keep their spelling if their type changes.
    pub key: Vec<String>,
    /// The name of a last column that has each row's id. A plan that removes no row has none.
    pub row_id: Option<String>,
    /// No stored file can stay, as when stored values change their type.
    pub rewrites_all: bool,
    /// No file that stays may hold a row that has left, not even behind a deletion vector.
    pub keeps_no_marks: bool,
}

/// What the commit says besides its rows.
#[derive(Debug, Clone)]
pub struct NextVersion {
    pub columns: Vec<Column>,
    pub state: State,
    pub split: Split,
    /// The first and the last snapshot that the run adds, if the table has snapshots.
    pub snapshots: Option<(i64, i64)>,
}

/// Completes the next version from the rows of a step, such as how many surrogate keys were given out.
#[derive(Clone)]
pub struct Completion {
    pub step: &'static str,
    pub complete: Arc<Complete>,
}

type Complete = dyn Fn(&RecordBatch, &mut NextVersion) -> Result<()> + Send + Sync;

/// The deletes that the table's rows do not show.
#[derive(Debug, Clone)]
pub struct RememberedInput {
    /// The key and the sequence.
    pub columns: Vec<Column>,
    pub files: Vec<RememberedFile>,
}

/// Keys that come with an extract.
#[derive(Debug, Clone)]
pub struct KeysInput {
    pub name: &'static str,
    pub columns: Vec<Column>,
}

/// The steps that tell whose records a load must not remember. Each has the columns of the key.
#[derive(Clone)]
pub struct Fingerprinting {
    pub unconfirmed: Step,
    /// It can have rows only if duplicates have been dropped.
    pub repeated: Step,
}

/// All that it takes to run one load and to commit it.
#[derive(Clone)]
pub struct Plan {
    /// The comment lines at the top of the script.
    pub header: Vec<String>,
    /// What the run does to a key, in plain sentences.
    pub brief: Vec<String>,
    /// The query whose result is `source`, for a `logic` table.
    pub logic: Option<String>,
    /// The user's own expressions that another SQL engine may read differently.
    pub foreign: Vec<&'static str>,
    /// The run time, if one of those may read the clock, which then shows that time.
    pub clock: Option<Time>,
    pub steps: Vec<Step>,
    pub outputs: Outputs,
    /// What the steps' own names have at their end, where a user's column has one of them.
    pub suffix: String,

    /// The columns of the input `source`.
    pub source: Vec<Column>,
    /// `false` if `target` is empty whatever is stored, and every stored file leaves the table.
    pub builds_on_stored_rows: bool,
    pub target: TargetShape,
    /// The columns of the input `former`, which is the table before a redo. There are none if no step reads it.
    pub former: Vec<Column>,
    /// The name of its last column, which tells whether the row's values fit the types of the others.
    pub former_fits: String,
    /// The columns of the input `unreadable`, which is the rows that could not be read. There are none if no step reads it.
    pub unreadable: Vec<Column>,
    /// The rows of the input `erased`, which is the list of erased keys. `None` if no step reads it.
    pub erased: Option<RecordBatch>,
    /// The input `remembered`. `None` if no step reads it.
    pub remembered: Option<RememberedInput>,
    pub keys: Option<KeysInput>,
    pub run: RunValues,
    /// Equal rows may lie far apart in `source`, as they do in daily copies.
    pub has_distant_repeats: bool,
    /// It is set if a record that has come before need not enter the plan, nor its stored row.
    pub fingerprinting: Option<Fingerprinting>,

    pub next: NextVersion,
    pub completion: Option<Completion>,
    /// Each difference between the extract's columns and the table's.
    pub schema_changes: Vec<String>,
    /// What a reader of the table should know of this plan, whatever its rows.
    pub notes: Vec<Note>,
}

impl Plan {
    /// A plan that has nothing but its steps and its next version yet.
    pub(super) fn new(steps: FinishedSteps, columns: &[Column], state: State, split: Split) -> Self {
        let FinishedSteps { steps, outputs, suffix } = steps;
        let removes_rows = steps.iter().any(|step| step.name == REMOVED);
        let row_id = removes_rows.then(|| format!("{ROW_ID}{suffix}"));
        Self {
            header: Vec::new(),
            brief: Vec::new(),
            logic: None,
            foreign: Vec::new(),
            clock: None,
            steps,
            outputs,
            source: Vec::new(),
            builds_on_stored_rows: true,
            target: TargetShape { columns: columns.to_vec(), row_id, ..TargetShape::default() },
            former: Vec::new(),
            former_fits: format!("_fits{suffix}"),
            suffix,
            unreadable: Vec::new(),
            erased: None,
            remembered: None,
            keys: None,
            run: Vec::new(),
            has_distant_repeats: false,
            fingerprinting: None,
            next: NextVersion { columns: columns.to_vec(), state, split, snapshots: None },
            completion: None,
            schema_changes: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Ends the header with the lines that every plan has.
    pub(super) fn explain_inputs(&mut self) {
        let delivered = self.delivered_input();
        let stored = self.stored_input();
        self.header.push(format!(
            "Inputs: `{delivered}` is the extract, `{stored}` the stored table, and `run` one row of this run's own values."
        ));
        if !self.former.is_empty() {
            self.header.push(format!(
                "This run is part of a redo. `former` is the table before it, and {} says whether a key fits today's type.",
                self.former_fits
            ));
        }
        if !self.unreadable.is_empty() {
            self.header.push("`unreadable` has the key of each row that could not be read, and is quarantined.".into());
        }
        if self.erased.is_some() {
            self.header.push("`erased` has each key that has been erased, with the number of its rule.".into());
        }
        if self.remembered.is_some() {
            self.header
                .push("`remembered` has the key and the sequence of each delete that no stored row shows.".into());
        }
        self.header.extend(wrap_list("Run", self.run.iter().map(|(name, _)| name.clone())));
        if self.run.iter().any(|(name, _)| name == PASSED_OVER) {
            self.header.push(format!(
                "{PASSED_OVER} counts the records that are known to be as before. They and their stored rows are in no input."
            ));
        }

        let has_failing_check = self.outputs.checks.iter().any(|check| check.on_failure == OnFailure::Fail);
        let condition = if has_failing_check {
            "If no guard has a row, and no check that fails the run, one"
        } else if !self.outputs.guards.is_empty() {
            "A guard lists what is wrong. If none has a row, one"
        } else {
            "One"
        };
        self.header.push(format!("{condition} commit makes the table `{RESULT}`."));
    }

    /// Whether a name is that of one of its steps, or of an input that any plan may have.
    pub fn uses_name(&self, name: &str) -> bool {
        ["source", "target", "run", "former", "unmoved", "unreadable", "erased", "remembered"].contains(&name)
            || name == self.delivered_input()
            || self.keys.as_ref().is_some_and(|keys| keys.name == name)
            || self.step(name).is_some()
    }

    /// Has the next version completed from `counts`, after whatever does so already.
    pub(super) fn complete_with_counts(
        &mut self,
        complete: impl Fn(&Measures, &mut NextVersion) + Send + Sync + 'static,
    ) {
        let earlier = self.completion.take();
        self.completion = Some(Completion {
            step: COUNTS,
            complete: Arc::new(move |counts, next| {
                earlier.as_ref().map_or(Ok(()), |earlier| (earlier.complete)(counts, next))?;
                complete(&Measures::of(counts)?, next);
                Ok(())
            }),
        });
    }

    /// The name of the input that has the extract. Where that is not yet the events to merge, `source` is a step over it.
    pub fn delivered_input(&self) -> &'static str {
        if self.step("source").is_some() { "fetched" } else { "source" }
    }

    /// The name of the input that has the stored rows. Where the unknown member moves, `target` is a step over that.
    pub fn stored_input(&self) -> &'static str {
        if self.step("target").is_some() { "unmoved" } else { "target" }
    }

    /// Makes it the commit of an erasure that starts at `start`. That is the table's `version`, and puts the `list` in force.
    pub fn end_erasure(&mut self, start: Time, list: u64, version: u64) {
        let state = &mut self.next.state;
        state.apply(Transition::Started(start));
        state.apply(Transition::ErasureList(list));
        state.apply(Transition::Erased(version));
    }

    pub fn set_run_value(&mut self, name: &str, value: ScalarValue) {
        if let Some((_, own)) = self.run.iter_mut().find(|(own, _)| own == name) {
            *own = value;
        }
    }

    pub fn step(&self, name: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.name == name)
    }

    pub fn script(&self) -> String {
        let prelude = match &self.logic {
            Some(query) => format!("{LOGIC_START}{query}{LOGIC_END}"),
            None => String::new(),
        };
        script(&self.header, &prelude, &self.steps)
    }
}

/// Whether a script has the step with this name.
pub fn has_step(script: &str, name: &str) -> bool {
    script.contains(&format!("\nCREATE VIEW {name} AS\n"))
}

/// A script without the query of a `logic` table, and that query if it has one.
pub fn split_off_logic(script: &str) -> (String, Option<&str>) {
    let parts = script.split_once(LOGIC_START).and_then(|(header, rest)| {
        let end = rest.find(&format!("{LOGIC_END}\n-- 1. "))?;
        Some((format!("{header}{}", &rest[end + LOGIC_END.len()..]), Some(&rest[..end])))
    });
    parts.unwrap_or_else(|| (script.to_owned(), None))
}

/// The hash under which a script is stored.
pub fn sha256(script: &str) -> String {
    Sha256::digest(script).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A header, any statements that come first, and each step as a view.
pub fn script(header: &[String], prelude: &str, steps: &[Step]) -> String {
    let mut text: String = header.iter().map(|line| comment(line) + "\n").collect();
    text.push_str(prelude);
    for (step, number) in steps.iter().zip(1..) {
        let purpose = format!("{number}. {}: {}", step.name, step.purpose);
        let purpose: Vec<_> = purpose.lines().map(comment).collect();
        _ = write!(text, "\n{}\nCREATE VIEW {} AS\n{};\n", purpose.join("\n"), step.name, step.sql);
    }
    text
}

/// `Label: a, b, c.` over as many lines as it needs. Without items there is no line.
pub(super) fn wrap_list(label: &str, items: impl IntoIterator<Item = String>) -> Vec<String> {
    const WIDTH: usize = 112;
    let mut items = items.into_iter().peekable();
    if items.peek().is_none() {
        return Vec::new();
    }
    let mut lines = Vec::new();
    let mut line = format!("{label}:");
    while let Some(item) = items.next() {
        if line.chars().count() + item.chars().count() > WIDTH {
            lines.push(std::mem::replace(&mut line, " ".into()));
        }
        _ = write!(line, " {item}{}", if items.peek().is_some() { ',' } else { '.' });
    }
    lines.push(line);
    lines
}
