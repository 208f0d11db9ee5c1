//! Keeps a table that takes each row of a parent once from going on past another tool's edit of those rows.
//!
//! No load has such a change, so `new_rows` cannot give it. Only a person can tell whether the table needs it too, and says so
//! with `recover --accept`.

use super::OpenQuery;
use super::open::QueryDelivery;
use crate::config::{TableConfig, TableName};
use crate::project::Past;
use crate::store::{Ledger, LedgerEntry};
use crate::{Error, Result};

/// An accepted edit of a parent.
struct ParentEdit<'a> {
    parent: &'a TableName,
    past: &'a Past,
    version: u64,
    /// The run that has accepted it.
    run: Option<i64>,
}

impl ParentEdit<'_> {
    /// Whether a load has taken rows that the edit may have changed, and not the change. It saw the parent after the run `seen`.
    fn is_missed_by(&self, seen: i64, is_before_edit: bool) -> bool {
        let ledger = &self.past.ledger;
        let Some(position) = ledger.version_after_run(seen).and_then(|version| ledger.position_of(version)) else {
            return false;
        };
        match Some(position).cmp(&ledger.position_of(self.version)) {
            // A `replace` table no longer had the rows of earlier loads when it was edited.
            std::cmp::Ordering::Less => self.past.compiler.traits().builds_on_stored_rows,
            std::cmp::Ordering::Equal => is_before_edit,
            std::cmp::Ordering::Greater => false,
        }
    }
}

/// The edits of its parents that a table has not been accepted with.
pub struct UnsettledEdits<'a> {
    edits: Vec<ParentEdit<'a>>,
    recover_command: String,
}

impl OpenQuery {
    /// `ledger` is that of the table `own`, which the query feeds.
    pub async fn edits_to_settle(&self, own: &TableConfig, ledger: &Ledger) -> Result<UnsettledEdits<'_>> {
        let since_init = ledger.entries().iter().rev().take_while(|entry| !entry.starts_anew());
        let last_accepted = since_init.filter(|entry| entry.accepts).find_map(|entry| entry.execution_id);
        let mut edits = Vec::new();
        for parent in self.tables.iter().filter_map(|table| table.configured()) {
            let is_appended = own.rules.takes_rows_again() && self.passes_on(parent) && !self.lineage.is_snapshot();
            let is_taken_once = is_appended || self.incremental_parents().any(|name| name == parent);
            if !is_taken_once || self.source.planned.contains_key(parent) {
                continue;
            }
            let past = self.past_of_any(parent).await?;
            for edit in past.ledger.edits() {
                let mut entries = past.ledger.entries().iter();
                let run =
                    entries.find(|entry| Some(entry.version) == edit.accepted_at).and_then(|entry| entry.execution_id);
                if run > last_accepted {
                    edits.push(ParentEdit { parent, past, version: edit.version, run });
                }
            }
        }
        Ok(UnsettledEdits { edits, recover_command: self.source.project.recover_command(&own.name) })
    }
}

impl UnsettledEdits<'_> {
    fn refusal(&self, edit: &ParentEdit<'_>) -> Error {
        let ParentEdit { parent, version, .. } = edit;
        Error::table(format!(
            "another tool has changed rows of {parent} in version {version}, and this table has taken rows of it without that change"
        ))
        .with_help(format!(
            "make the same change to the rows that this table has had, if it needs it, and then run `{} --accept`; \
             or undo the edit with `pipetree restore`",
            self.recover_command
        ))
    }

    /// `loads` are those that the table has and keeps.
    pub fn check_loads(&self, loads: &[LedgerEntry]) -> Result<()> {
        for edit in &self.edits {
            for load in loads {
                let name = edit.parent.to_string();
                let Some(seen) = load.saw(&name) else { continue };
                // Of a followed parent it has recorded only the last load, which an edit leaves the same.
                let is_followed = load.extract.as_ref().is_some_and(|extract| extract.parents.contains_key(&name));
                let looked_in_run = if is_followed { load.execution_id } else { Some(seen) };
                if edit.is_missed_by(seen, looked_in_run < edit.run) {
                    return Err(self.refusal(edit));
                }
            }
        }
        Ok(())
    }

    /// A backfill takes the parent as it was after each date. It stops at the date that has an edit of the earlier rows.
    /// So does a redo that sees an undated parent as it was before an edit.
    pub fn judge(&self, delivery: &mut QueryDelivery) {
        for edit in &self.edits {
            let name = edit.parent.to_string();
            let label = &delivery.label;
            let has_edit = label.parents.get(&name).is_some_and(|seen| !edit.is_missed_by(seen.last_run, false));
            let passes_it =
                has_edit && label.view.new_since.get(&name).is_some_and(|seen| edit.is_missed_by(*seen, false));
            let earlier = label.view.after_run.get(&name);
            if passes_it || earlier.is_some_and(|seen| edit.is_missed_by(*seen, Some(*seen) < edit.run)) {
                delivery.refusal = Some(self.refusal(edit));
            }
        }
    }
}
