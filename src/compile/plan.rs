//! A plan, and the script that shows it. What is printed and what is run are the same strings.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::RecordBatch;
use sha2::{Digest, Sha256};

use super::{Finding, Rule, UnknownMove};
use crate::clock::Time;
use crate::config::RESULT;
use crate::model::{Note, OnFailure, RunValues, Split, State};
use crate::syntax::{Query, comment};
use crate::types::Column;
use crate::{Error, Result};

/// The step whose one row is what the run reports. Its columns have the names of the run log's.
pub const COUNTS: &str = "counts";

/// What stands around the query of a `logic` table in a script. Every release has written these.
const LOGIC_START: &str = "\n-- 0. source: the table's own query.\nCREATE VIEW source AS\n";
const LOGIC_END: &str = "\n;\n";

/// Puts into words what a check has found.
pub type Wording = Arc<dyn Fn(&Finding<'_>) -> Error + Send + Sync>;

/// How the engine treats a step. But for a check and a note, it changes the cost and never the rows.
#[derive(Clone)]
pub enum Role {
    /// It runs again for each use.
    View,
    /// It runs once, and its rows are kept.
    Staged,
    /// It is staged too. It joins the stored rows, and those that it lets through are likely to be the replaced ones.
    Comparing {
        /// The view of `target` that it joins, if not `target` itself.
        through: Option<&'static str>,
    },
    /// It lists what is wrong, so any row refuses the run.
    Check(Wording),
    /// It lists the rows that fail one of the table's own checks. All such steps run before any refuses the run.
    Rule(Rule),
    /// It is staged, and has only rows that fail a check. So it is empty unless one of them has set a row aside.
    Quarantined,
    /// It differs from `whole` only in the rows of the step `without`. So it is `whole` if that step is empty.
    Rest { whole: &'static str, without: &'static str, is_staged: bool },
    /// Its one value is a count. If that is above 0, the run gets a note of the count and this text.
    Note {
        text: String,
        /// It is known to be 0 unless this column of `counts` is above 0, and is then not run.
        only_with: Option<&'static str>,
    },
    /// No other step reads it. It runs only if the load asks for it, as most loads know that it has nothing to tell.
    OnRequest,
    /// It lists the stored rows that break a rule, for `verify`.
    Invariant,
    /// It selects a few rows from `target`. The columns that decide are read first, and the others only for
    /// those rows.
    Selected {
        /// The rows of all later steps of this role, and the replaced ones, are among its rows.
        bounds_the_rest: bool,
    },
    /// It selects from `target` the rows that do not stay. They are marked, or their files are rewritten.
    Replaced {
        /// Only views read it, so it can wait until those files are read for [`Role::Kept`] anyway.
        can_wait: bool,
    },
    /// It selects from `target` the rows that stay. It runs over those files only, as it would give the others back.
    Kept,
    /// It is the rows that stay, and then those to add. Without a [`Role::Kept`], those that stay are `target`.
    Result,
}

impl Role {
    /// Whether any row of such a step refuses the run.
    pub fn refuses(&self) -> bool {
        matches!(self, Self::Check(_) | Self::Rule(Rule { on_failure: OnFailure::Fail, .. }))
    }
}

#[derive(Clone)]
pub struct Step {
    pub name: String,
    /// One or more lines of prose.
    pub purpose: String,
    /// One `SELECT` over the inputs and the steps before it.
    pub sql: String,
    pub role: Role,
}

/// How the stored rows become the input `target`.
#[derive(Debug, Clone, Default)]
pub struct TargetShape {
    /// The table's columns after the run.
    pub columns: Vec<Column>,
    /// The columns whose values must keep their spelling if their type changes.
    pub key: Vec<String>,
    pub unknown_move: Option<UnknownMove>,
    /// Stored values change their type or the unknown member its key, so no stored file can stay.
    pub rewrites_all: bool,
    /// No file that stays may hold a row that has left, not even behind a deletion vector.
    pub keeps_no_marks: bool,
}

/// What the commit says besides its rows and columns.
#[derive(Debug, Clone)]
pub struct NextVersion {
    pub state: State,
    pub split: Split,
    /// The first and the last snapshot that the run adds, if the table has snapshots.
    pub snapshots: Option<(i64, i64)>,
}

/// Completes the next version from the rows of a step, such as how many surrogate keys were given out.
#[derive(Clone)]
pub struct Sequel {
    pub step: &'static str,
    pub complete: Arc<Completion>,
}

type Completion = dyn Fn(&RecordBatch, &mut NextVersion) -> Result<()> + Send + Sync;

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

    /// The columns of the input `source`.
    pub source: Vec<Column>,
    /// `false` if `target` is empty whatever is stored, and every stored file leaves the table.
    pub builds_on_stored_rows: bool,
    pub target: TargetShape,
    /// The columns of the input `former`, which is the table before a redo. There are none if no step reads it.
    pub former: Vec<Column>,
    /// The columns of the input `unreadable`, which is the rows that could not be read. There are none if no step reads it.
    pub unreadable: Vec<Column>,
    /// The rows of the input `erased`, which is the list of erased keys. `None` if no step reads it.
    pub erased: Option<RecordBatch>,
    pub run: RunValues,
    /// Equal rows may lie far apart in `source`, as they do in daily copies.
    pub has_distant_repeats: bool,

    pub next: NextVersion,
    pub sequel: Option<Sequel>,
    /// Each difference between the extract's columns and the table's.
    pub schema_changes: Vec<String>,
    /// What a reader of the table should know of this plan, whatever its rows.
    pub notes: Vec<Note>,
}

impl Plan {
    /// A plan that has nothing but its steps and its next version yet.
    pub(super) fn new(steps: Vec<Step>, state: State, split: Split) -> Self {
        Self {
            header: Vec::new(),
            brief: Vec::new(),
            logic: None,
            foreign: Vec::new(),
            clock: None,
            steps,
            source: Vec::new(),
            builds_on_stored_rows: true,
            target: TargetShape::default(),
            former: Vec::new(),
            unreadable: Vec::new(),
            erased: None,
            run: Vec::new(),
            has_distant_repeats: false,
            next: NextVersion { state, split, snapshots: None },
            sequel: None,
            schema_changes: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Ends the header with the lines that every plan has.
    pub(super) fn explain_inputs(&mut self) {
        self.header.push(
            "Inputs: `source` is the extract, `target` the stored table, and `run` one row of this run's own values."
                .into(),
        );
        if !self.former.is_empty() {
            self.header.push(
                "This run is part of a redo. `former` is the table before it, as far as its keys fit their type."
                    .into(),
            );
        }
        if !self.unreadable.is_empty() {
            self.header.push("`unreadable` has the key of each row that could not be read, and is quarantined.".into());
        }
        if self.erased.is_some() {
            self.header.push("`erased` has each key that has been erased, with the number of its rule.".into());
        }
        self.header.extend(wrap_list("Run", self.run.iter().map(|(name, _)| name.clone())));
        let refusing = self.steps.iter().any(|step| step.role.refuses());
        let tolerant = self.steps.iter().any(|step| matches!(step.role, Role::Rule(_)) && !step.role.refuses());
        let which = if tolerant { "check that fails the run" } else { "check" };
        self.header.push(match refusing {
            true => {
                format!("A check lists what is wrong. If no {which} has a row, one commit makes the table `{RESULT}`.")
            }
            false => format!("One commit makes the table `{RESULT}`."),
        });
    }

    pub fn step(&self, name: &str) -> Option<&Step> {
        self.steps.iter().find(|step| step.name == name)
    }

    /// The table's own checks that are queries, in their order.
    pub fn query_checks(&self) -> Vec<(&Rule, &Query)> {
        let mut checks = Vec::new();
        for step in &self.steps {
            if let Role::Rule(rule @ Rule { query: Some(query), .. }) = &step.role {
                checks.push((rule, query.as_ref()));
            }
        }
        checks
    }

    pub fn script(&self) -> String {
        let prelude = match &self.logic {
            Some(query) => format!("{LOGIC_START}{query}{LOGIC_END}"),
            None => String::new(),
        };
        script(&self.header, &prelude, &self.steps)
    }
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
