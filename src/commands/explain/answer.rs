//! What `explain` gives. One structure is behind both its text and its JSON.

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;
use serde_json::Value;

use super::wording::show_key;
use crate::text::printable;

/// A `WHEN` of a wide table is cut off here in the text.
const WHEN_WIDTH: usize = 80;

/// What a run did to a key. The first five are counted under the same names in the run log.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum KeyOutcome {
    /// It became active.
    Inserted,
    /// It changed in a tracked column.
    Updated,
    /// It stopped being active.
    Deleted,
    /// The table knew something newer of it.
    Late,
    /// It stayed as it was, but for ignored columns.
    Unchanged,
    /// Its rows were set aside.
    Quarantined,
    /// `where` left its rows out.
    Filtered,
    /// It is on the list of erased keys.
    Erased,
    /// Neither the extract nor the table had it.
    Absent,
    /// The whole run was refused.
    Refused,
    /// Neither the extract nor the table's files of that time are left.
    Unknown,
}

impl KeyOutcome {
    /// The word in the output.
    pub fn name(self) -> &'static str {
        self.into()
    }
}

/// How far a delivered row has come.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Fate {
    /// It is among the rows that were merged.
    Kept,
    /// It could not be read, and was quarantined.
    Unreadable,
    /// `where` left it out.
    Filtered,
    /// A check set it aside.
    Quarantined,
    /// It lacks a part of the key, or is a delete row that the table ignores.
    Dropped,
    /// Another row of the key counts in its place.
    Duplicate,
    /// It is an event that the table had already, or of which it had a later correction.
    Known,
}

/// One row of the extract that has the key.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct DeliveredRow {
    /// The file, the member of an archive, or the query.
    pub file: String,
    /// The line on which it begins, in a file that has lines.
    pub line: Option<usize>,
    /// Otherwise its number, if the source keeps an order.
    pub row: Option<usize>,
    /// How far it has come.
    pub fate: Fate,
}

/// What one step did with the key.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct ExplainedStep {
    /// The name of a step of the plan, or else `table`, `parents`, `run` or `lacks`.
    pub step: String,
    /// What it did.
    pub text: String,
    /// The `WHEN` that has decided.
    pub when: Option<String>,
}

/// Why one run did to one key what it did. It prints as `pipetree explain` does.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// `schema.table`.
    pub table: String,
    /// The key's columns with their values.
    pub key: IndexMap<String, Value>,
    /// The run. `None` if it is pending.
    #[serde(rename = "_execution_id")]
    pub execution_id: Option<i64>,
    /// The run's date, or else its time.
    pub time: String,
    /// There are several if the key has several events or rows that count.
    pub outcomes: Vec<KeyOutcome>,
    /// They are in the order of the extract.
    pub rows: Vec<DeliveredRow>,
    /// They are in the order of the plan.
    pub steps: Vec<ExplainedStep>,
    /// For a `logic` table, the same for the parents' rows that fed the key.
    pub parents: Vec<Explanation>,
    /// The steps that were run for it, as a script. `None` if the run could not be had again.
    #[serde(skip)]
    pub sql: Option<String>,
}

impl Explanation {
    pub(super) fn say(&mut self, step: &str, text: impl Into<String>) {
        self.steps.push(ExplainedStep { step: step.to_owned(), text: text.into(), when: None });
    }

    /// Its script, and then those of its parents.
    pub fn scripts(&self) -> Vec<String> {
        self.sql.iter().cloned().chain(self.parents.iter().flat_map(Self::scripts)).collect()
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, indent: &str) -> fmt::Result {
        let mut outcomes = Vec::new();
        for outcome in &self.outcomes {
            if !outcomes.contains(&outcome.name()) {
                outcomes.push(outcome.name());
            }
        }
        let run = self.execution_id.map_or_else(|| "pending".to_owned(), |id| format!("run {id}"));
        let title = format!("{}, {}, on {}: {}", self.table, show_key(&self.key), self.time, outcomes.join(", "));
        writeln!(out, "{indent}{} ({run})", printable(&title))?;

        let width = self.steps.iter().map(|step| step.step.len()).max().unwrap_or(0);
        let mut last = "";
        for ExplainedStep { step, text, when } in &self.steps {
            let label = if step == last { "" } else { step };
            writeln!(out, "{indent}  {label:width$}  {}", printable(text))?;
            if let Some(when) = when {
                writeln!(out, "{indent}  {:width$}    {}", "", printable(&shortened(when)))?;
            }
            last = step;
        }
        for parent in &self.parents {
            writeln!(out)?;
            parent.write(out, &format!("{indent}  "))?;
        }
        Ok(())
    }
}

/// The start of a long condition, and then its outcome.
fn shortened(when: &str) -> String {
    let Some((condition, outcome)) = when.rsplit_once(" THEN ") else { return when.to_owned() };
    let Some((end, _)) = condition.char_indices().nth(WHEN_WIDTH) else { return when.to_owned() };
    let start = &condition[..end];
    format!(
        "{} … THEN {outcome}",
        start.rsplit_once(" OR ").map_or(start.to_owned(), |(first, _)| format!("{first} OR"))
    )
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(out, "")
    }
}
