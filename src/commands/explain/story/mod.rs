//! Puts a rerun into words. It decides nothing: each sentence tells of rows that a step of the plan has or lacks.
//!
//! Values are quoted only from the steps after `allowed`, which have nothing that is erased.

mod delivered;
mod outcome;

use serde_json::Value;

pub use self::outcome::counted_as;

use self::delivered::Delivered;
use super::rerun::{Rerun, Traced};
use super::wording::show_key;
use super::{Case, Explanation, Fate, KeyOutcome};
use crate::Result;
use crate::model::ErasureRule;
use crate::model::audit_columns::is_audit_column;
use crate::model::row_change::Row;
use crate::text::has_name;
use crate::types;

/// Of more rows or events of one key than this, only the last are told one by one.
const TOLD: usize = 12;

/// What the parts of the story share.
#[derive(Clone, Copy)]
struct Story<'a> {
    rerun: &'a Rerun<'a>,
    /// The delivered columns outside the key.
    columns: &'a [String],
    /// Some others are delivered too, whose values must not be shown.
    withholds: bool,
}

pub async fn tell(case: Case<'_>, rerun: &Rerun<'_>, answer: &mut Explanation) -> Result<()> {
    let plan = &rerun.prepared.plan;
    answer.sql = Some(rerun.script(format!(
        "{}: explain {} in run {}",
        answer.table,
        show_key(&answer.key),
        case.run.execution_id
    )));
    if is_erased(case, rerun).await? {
        answer.say("allowed", "its rows have been erased, and those of any extract are left out");
        answer.outcomes.push(KeyOutcome::Erased);
        return Ok(());
    }

    let mut columns = types::names(&plan.next.columns);
    let is_delivered = |name: &String| types::find(&plan.source, name).is_some() && !is_audit_column(name);
    columns.retain(|name| is_delivered(name) && !has_name(&case.key.columns, name));
    // The extract is read as it was then, with what has been excluded or masked since.
    let today = case.explainer.project.config.table(&answer.table)?;
    let mut withheld = today.withheld_since(Some(&rerun.prepared.load.settings.config));
    withheld.retain(|name| has_name(&columns, name));
    columns.retain(|name| !has_name(&withheld, name));
    let story = Story { rerun, columns: &columns, withholds: !withheld.is_empty() };
    let delivered = Delivered::of(story);
    delivered.tell(answer);
    if rerun.lacks_stored_rows.is_some() {
        return Ok(());
    }
    outcome::tell(story, &delivered, answer);

    if answer.outcomes.is_empty() {
        let has = |fate| answer.rows.iter().any(|row| row.fate == fate);
        answer.outcomes.push(if has(Fate::Quarantined) || has(Fate::Unreadable) {
            KeyOutcome::Quarantined
        } else if has(Fate::Filtered) {
            KeyOutcome::Filtered
        } else if answer.rows.is_empty() && story.rows_in("target").is_empty() {
            KeyOutcome::Absent
        } else {
            KeyOutcome::Unchanged
        });
    }
    Ok(())
}

/// Whether the key is on the list, or all its delivered rows are those of keys that are.
async fn is_erased(case: Case<'_>, rerun: &Rerun<'_>) -> Result<bool> {
    let load = rerun.prepared.load;
    let columns = case.key.columns.iter().filter_map(|name| types::find(&rerun.prepared.plan.next.columns, name));
    let wanted = ErasureRule::new(&Vec::from_iter(columns.cloned()), vec![case.key.texts()?]);
    if load.table.erasure_list().await?.erasures_of(&wanted).iter().any(|(rule, _)| rule.removes_rows()) {
        return Ok(true);
    }
    Ok(rerun.has_only_erased_rows())
}

impl<'a> Story<'a> {
    fn rows_in(self, step: &str) -> &'a [Traced] {
        self.rerun.rows_in(step).unwrap_or_default()
    }

    /// The row of a step that is made of this delivered one.
    fn find(self, step: &str, origin: usize) -> Option<&'a Traced> {
        let rows = self.rows_in(step);
        rows.binary_search_by_key(&Some(origin), |row| row.origin).ok().map(|at| &rows[at])
    }

    /// The value of one of the templates' own columns.
    fn own<'r>(self, row: &'r Row, name: &str) -> &'r Value {
        row.get(&self.rerun.own_name(name)).unwrap_or(&Value::Null)
    }
}

/// The last few of some items, and how many come before those.
fn last_few<T>(items: &[T]) -> (usize, &[T]) {
    let passed_over = items.len().saturating_sub(TOLD);
    (passed_over, &items[passed_over..])
}
