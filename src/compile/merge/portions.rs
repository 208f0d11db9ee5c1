//! The steps for an extract that is not simply all of its source, as those are that a database's cursor or its log gives.

use std::collections::BTreeMap;

use datafusion::scalar::ScalarValue;
use minijinja::context;

use super::{MergeOptions, Outcome};
use crate::compile::plan::KeysInput;
use crate::compile::templates::{Steps, quoted, template};
use crate::compile::{Finding, Measures, NextVersion, Plan, Staging};
use crate::config::event_columns::{EVENT_TIME, LOG_POSITION, OP};
use crate::message::message;
use crate::model::{Bookmark, MOVED_FROM, Portion};
use crate::syntax::{identifier, literal};
use crate::text::has_name;
use crate::types::time_value;
use crate::{Error, Result};

/// The step, and the count, of the changes that a cursor has not seen.
pub const MISSED: &str = "missed";

impl MergeOptions<'_> {
    /// Whether the extract is a snapshot of only some keys.
    pub(super) fn questions_some_keys(&self) -> bool {
        self.portion == Portion::SinceMark && self.has(Outcome::Missing)
    }

    /// Adds the step `source`, if the extract is not yet the events that are merged.
    pub(super) fn add_source(&self, steps: &mut Steps) -> Result<()> {
        match &self.portion {
            Portion::Copy { .. } => {
                let own_fields = [(OP, "'d'"), (EVENT_TIME, "run.copied_at"), (LOG_POSITION, "run.copy_position")];
                let mut values = [self.tracked.clone(), self.ignored.clone()].concat();
                values.retain(|name| !own_fields.iter().any(|(own, _)| own == name));
                let own_fields = BTreeMap::from(own_fields.map(|(name, value)| (identifier(name), value)));
                let own_filter = self.layout.filter(self.basis.rules)?.map(|condition| condition.sql);
                let own = context! { values => quoted(&values), own_fields, own_filter };
                steps.guard(template!("database/twins").knowing(context! { copy => "fetched" }), twins)?;
                self.add_active(steps)?;
                steps.stage(template!("database/copy").named("source").knowing(own))
            }
            Portion::FirstCopy => {
                steps.guard(template!("database/twins").knowing(context! { copy => "source" }), twins)
            }
            Portion::WithMovedValues => {
                let own = context! {
                    lacking => self.carrying.lacking_among(&self.carrying.names()),
                    kind => identifier(OP),
                    position => identifier(LOG_POSITION),
                    moved_from => literal(MOVED_FROM),
                };
                self.add_active(steps)?;
                steps.stage(template!("database/moved_values").named("source").knowing(own))
            }
            Portion::Whole | Portion::SinceMark | Portion::Reconciling => Ok(()),
        }
    }

    /// Adds the step `questioned`, if only some stored rows are compared.
    pub(super) fn add_questioned(&self, steps: &mut Steps) -> Result<()> {
        if self.questions_some_keys() {
            self.add_active(steps)?;
            steps.stage(template!("database/in_question"))?;
            steps.add(template!("database/questioned"), Staging::ByIds)?;
        }
        Ok(())
    }

    pub(super) fn add_missed(&self, steps: &mut Steps) -> Result<()> {
        if self.portion == Portion::Reconciling { steps.view(template!("database/missed")) } else { Ok(()) }
    }

    /// Gives a plan the inputs that those steps read, and tells the reader of them.
    pub(super) fn complete_portion(&self, plan: &mut Plan) {
        if self.basis.rules.incremental().is_some() && self.guard.is_some() && self.layout.sequence.is_empty() {
            plan.complete_with_counts(drop_mark_after_duplicates);
        }
        let mut key = self.layout.source.clone();
        key.retain(|column| has_name(&self.layout.key, &column.name));
        let mut tell = |sentence: &str| {
            plan.header.push(sentence.to_owned());
            plan.brief.insert(0, sentence.to_owned());
        };
        match &self.portion {
            Portion::SinceMark if self.questions_some_keys() => {
                tell("Only the rows from the cursor's mark on are read, and those of keys that the table lacks.");
                tell(
                    "`unlisted` has the active keys that the database has not listed as unchanged. Only they can be missing.",
                );
                plan.keys = Some(KeysInput { name: "unlisted", columns: key });
            }
            Portion::SinceMark => tell("Only the rows from the cursor's mark on are read."),
            Portion::Reconciling => {
                tell("All rows are read this time. `fresh` has the keys of those from the cursor's mark on.");
                plan.keys = Some(KeysInput { name: "fresh", columns: key });
            }
            Portion::Copy { taken_at, position } => {
                tell(
                    "All rows are copied this time. Each difference from the table is an event at the time of the copy.",
                );
                plan.run.push(("copied_at".into(), time_value(Some(*taken_at))));
                plan.run.push(("copy_position".into(), ScalarValue::Utf8View(Some(position.clone()))));
            }
            Portion::Whole | Portion::FirstCopy | Portion::WithMovedValues => {}
        }
    }
}

/// No cursor shows that one of two rows with a key has gone, so the next run has to read all rows.
fn drop_mark_after_duplicates(counts: &Measures, next: &mut NextVersion) {
    if let Some(Bookmark::Cursor(mark)) = &mut next.state.bookmark
        && counts.count("duplicates_dropped") > 0
    {
        mark.value = None;
        mark.pending = None;
    }
}

fn twins(finding: &Finding<'_>) -> Error {
    Error::data(message![format!("several rows of {} have the business_key ", finding.source), finding.keys()])
        .with_help("choose a key that is unique; or remove `replication`, as a snapshot can choose among such rows")
}
