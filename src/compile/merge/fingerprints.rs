//! Says whether a merge may pass over the records that have come before, and which records may be remembered for that.
//!
//! It may if a key's outcome depends on nothing but its own record and its own stored rows. Such a record would be
//! `unchanged`, so the plan only needs to know how many there are.

use minijinja::context;

use super::MergeOptions;
use crate::Result;
use crate::compile::Plan;
use crate::compile::plan::Fingerprinting;
use crate::compile::templates::{Steps, template};
use crate::config::Rules;
use crate::syntax::reads_clock;
use crate::types::{self, TEXT};

/// The value of `run`, and the count, that has the number of those records.
pub const PASSED_OVER: &str = "passed_over";

/// Whether a table with these rules can have fingerprints at all. Its columns may still rule them out.
///
/// A feed keeps each event, a truncate reaches all keys, a scope is told by all rows, and a cursor leaves rows out by itself.
pub fn may_have_fingerprints(rules: &Rules) -> bool {
    let Some(merge) = rules.strategy.merge() else { return false };
    let is_scoped = rules.strategy.guard().is_some_and(|guard| !guard.scope.is_empty());
    !merge.is_feed()
        && merge.changes.is_none()
        && rules.tracking.is_none()
        && merge.truncate_when.is_none()
        && !is_scoped
        && rules.derived.is_empty()
}

impl MergeOptions<'_> {
    /// Whether the plan counts records that are in none of its inputs.
    pub(super) fn passes_over(&self) -> bool {
        may_have_fingerprints(self.basis.rules)
    }

    fn can_remember_records(&self) -> Result<bool> {
        let type_of = |name: &String| types::find(&self.layout.source, name).map(|column| &column.data_type);
        // Equal keys must have equal hashes. A sequence of text is checked against the values of all keys.
        let has_plain_key =
            self.layout.key.iter().filter_map(type_of).all(|part| !part.is_floating() && !part.is_nested());
        let has_text_sequence = self.layout.sequence.iter().filter_map(type_of).any(|part| *part == TEXT);
        let is_plain = has_plain_key && !has_text_sequence && !self.carrying.is_marked && self.former.is_none();
        if !self.passes_over() || !is_plain {
            return Ok(false);
        }

        let mut conditions = self.checks.conditions();
        conditions.extend(self.filter.iter().chain(&self.delete_when).map(|condition| condition.sql.as_str()));
        for condition in conditions {
            if reads_clock(condition)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Adds the two steps of a [`Fingerprinting`] as the last ones, if the load can have one.
    pub(super) fn add_fingerprinting(&self, steps: &mut Steps) -> Result<()> {
        if self.can_remember_records()? {
            let own = context! { row_checks => self.checks.steps() };
            steps.on_request(template!("merge/fingerprints/unconfirmed").knowing(own))?;
            steps.on_request(template!("merge/fingerprints/repeated"))?;
        }
        Ok(())
    }

    /// Takes those steps out of the script again, as they decide no row.
    pub(super) fn complete_fingerprinting(&self, plan: &mut Plan) {
        if self.passes_over() {
            plan.run.push((PASSED_OVER.into(), 0_i64.into()));
        }
        let repeated = plan.steps.pop_if(|step| step.name == "repeated");
        let unconfirmed = plan.steps.pop_if(|step| step.name == "unconfirmed");
        plan.fingerprinting =
            repeated.zip(unconfirmed).map(|(repeated, unconfirmed)| Fingerprinting { unconfirmed, repeated });
    }
}
