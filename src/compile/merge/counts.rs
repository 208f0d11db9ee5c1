//! The lists from which the step `counts` of a merge is laid out. An option that is off has no entry.

use serde::Serialize;

use super::{MISSED, MergeOptions, Outcome};
use crate::model::Portion;

/// What the template knows as `counting`. Each entry begins with the name of a column of `counts`.
#[derive(Serialize)]
pub struct Counting {
    /// The number of rows of a step, or of a part of one.
    rows: Vec<(&'static str, &'static str)>,
    /// Those counts that the records which were passed over belong to.
    with_passed_over: Vec<&'static str>,
    /// The number of keys that have one of some outcomes.
    outcomes: Vec<(&'static str, Vec<Outcome>)>,
    /// What is left of one count without some others.
    differences: Vec<(&'static str, Vec<&'static str>)>,
    /// The counts that add up to `deleted`.
    deletions: Vec<&'static str>,
    /// The count that the missing keys are a share of.
    guarded: &'static str,
    /// A key may have several events that are updates, and the guard counts it once.
    counts_updated_keys: bool,
}

impl MergeOptions<'_> {
    pub(super) fn counting(&self) -> Counting {
        // Each row that was read ends up in exactly one count.
        let mut rows = vec![("keyed_rows", "keyed")];
        let mut without_key = vec!["rows_read"];
        let mut duplicates = vec!["keyed_rows"];
        if self.checks.quarantines {
            without_key.push("quarantined");
        }
        if self.drops_delete_rows() {
            rows.push(("deletes_ignored", "keyed WHERE _is_delete"));
            duplicates.push("deletes_ignored");
        }
        without_key.push("keyed_rows");
        duplicates.push("batch_keys");

        rows.push(("batch_keys", if self.truncates() { "batch WHERE NOT _is_swept" } else { "batch" }));
        if self.is_chained() {
            rows.push(("refilled", "moved WHERE _is_refilled"));
        }
        if self.counts_active() {
            rows.push(("active_keys", "active"));
        }
        if self.portion == Portion::Reconciling {
            rows.push((MISSED, MISSED));
        }
        if self.config.surrogate_key.is_some() && self.former.is_none() {
            rows.push(("surrogates_used", "numbered"));
        }

        let mut inserts = vec![Outcome::Insert];
        inserts.extend(self.has(Outcome::Revive).then_some(Outcome::Revive));
        let mut outcomes = vec![("inserted", inserts), ("updated", vec![Outcome::Update])];
        let mut unchanged = vec!["batch_keys", "inserted", "updated"];
        let mut deletions = Vec::new();
        if self.has(Outcome::Delete) {
            outcomes.push(("delete_rows", vec![Outcome::Delete]));
            unchanged.push("delete_rows");
            deletions.push("delete_rows");
        }
        if self.has(Outcome::Late) {
            outcomes.push(("late", vec![Outcome::Late]));
            unchanged.push("late");
        }
        if self.truncates() {
            outcomes.push(("truncated", vec![Outcome::Truncated]));
            deletions.push("truncated");
        }
        if self.has(Outcome::Missing) {
            outcomes.push(("snapshot_deleted", vec![Outcome::Missing]));
            deletions.push("snapshot_deleted");
        }

        Counting {
            rows,
            with_passed_over: if self.passes_over() {
                vec!["keyed_rows", "batch_keys", "active_keys"]
            } else {
                Vec::new()
            },
            outcomes,
            differences: vec![
                ("null_keys_dropped", without_key),
                ("duplicates_dropped", duplicates),
                ("unchanged", unchanged),
            ],
            deletions,
            guarded: if self.scope.is_empty() { "active_keys" } else { "keys_in_scope" },
            counts_updated_keys: self.config.is_feed() && self.config.max_changed_ratio.is_some(),
        }
    }
}
