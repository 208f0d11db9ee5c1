//! A plan, and the script that shows it. What is printed and what is run are the same strings.

use std::fmt::Write;

use arrow::array::RecordBatch;
use sha2::{Digest, Sha256};

use crate::syntax::comment;
use crate::types::show_value;

/// A step that can fail the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Check {
    Guard,
    ChangeGuard,
    Ties,
    SentinelRows,
    SharedKeys,
    TooEarly,
    Undated,
    Conflicts,
    Unlisted,
    /// An invariant of `verify`.
    Invariant,
}

impl Check {
    /// A guard is one row with a verdict. Every other check lists what is wrong.
    pub fn has_verdict(self) -> bool {
        matches!(self, Self::Guard | Self::ChangeGuard)
    }

    pub fn refuses(self, rows: &RecordBatch) -> bool {
        if !self.has_verdict() {
            return rows.num_rows() > 0;
        }
        let verdict =
            rows.column_by_name("verdict").filter(|_| rows.num_rows() == 1).and_then(|column| show_value(column, 0));
        verdict.as_deref() != Some("pass")
    }
}

/// How the engine treats a step. It changes the cost, never the rows.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// Runs again for each use.
    View,
    /// Runs once, and its rows are kept.
    Staged,
    Check(Check),
    /// Selects the leaving rows. The files that hold them are the ones to rewrite.
    Replaced {
        staged: bool,
    },
    /// Runs over those files only, as it would give the others back unchanged.
    Kept,
}

#[derive(Debug, Clone)]
pub struct Step {
    pub name: &'static str,
    /// One or more lines of prose.
    pub purpose: String,
    /// One `SELECT` over the inputs and the steps before it.
    pub sql: String,
    pub role: Role,
}

/// Which stored rows are still there after the run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stays {
    Kept,
    All,
    None,
}

impl Stays {
    pub(super) fn sentence(self) -> &'static str {
        match self {
            Self::Kept => "If every check passes, one commit makes the table `kept` plus `entering`.",
            Self::All => "If every check passes, one commit adds `entering` to the table.",
            Self::None => "If every check passes, one commit makes the table `entering`.",
        }
    }
}

#[derive(Debug, Clone)]
pub struct Plan {
    pub header: Vec<String>,
    /// The query whose result is `source`, for a `logic` table.
    pub logic: Option<String>,
    pub steps: Vec<Step>,
    pub stays: Stays,
    /// The user's own expressions that another SQL engine may read differently.
    pub foreign: Vec<&'static str>,
}

impl Plan {
    pub fn script(&self) -> String {
        let logic = self
            .logic
            .as_ref()
            .map(|query| format!("\n-- 0. source: the table's own query.\nCREATE VIEW source AS\n{query}\n;\n"));
        script(&self.header, &logic.unwrap_or_default(), &self.steps)
    }
}

/// The hash under which a script is stored.
pub fn sha256(script: &str) -> String {
    Sha256::digest(script).iter().fold(String::new(), |mut hex, byte| {
        _ = write!(hex, "{byte:02x}");
        hex
    })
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

/// `Label: a, b, c.` over as many lines as it needs.
pub(super) fn wrap_list(label: &str, items: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut lines = Vec::new();
    let mut line = format!("{label}:");
    let mut items = items.into_iter().peekable();
    if items.peek().is_none() {
        line.push_str(" none.");
    }
    while let Some(item) = items.next() {
        if line.chars().count() + item.chars().count() > 112 {
            lines.push(std::mem::replace(&mut line, " ".into()));
        }
        _ = write!(line, " {item}{}", if items.peek().is_some() { ',' } else { '.' });
    }
    lines.push(line);
    lines
}
