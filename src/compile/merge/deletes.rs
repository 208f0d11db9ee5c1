//! Deletes that outlast their rows, in a table that is no feed: remembered deletes and truncates.
//!
//! A table's rows do not show the sequence of a hard delete, of a delete for a key that it has never had, or of a truncate.
//! So those are kept beside it, and come back into each plan as the input `remembered`.

use minijinja::context;

use super::{MergeOptions, Outcome};
use crate::compile::plan::RememberedInput;
use crate::compile::templates::{Steps, template};
use crate::compile::{Finding, Plan};
use crate::model::{Note, RememberedFile};
use crate::text::same_names;
use crate::{Error, Result, types};

impl MergeOptions<'_> {
    /// The files of the deletes so far. They say nothing under another key or sequence, and a feed has no use for them.
    fn remembered_files(&self) -> &[RememberedFile] {
        let Some(state) = self.basis.remembered().filter(|_| !self.config.is_feed()) else { return &[] };
        let is_alike = same_names(&state.business_key, &self.layout.key) && state.sequence_by == self.layout.sequence;
        if is_alike { &state.remembered } else { &[] }
    }

    /// Whether the plan has the input `remembered`.
    pub(super) fn remembers(&self) -> bool {
        let can_order = !self.config.is_feed() && !self.layout.sequence.is_empty();
        can_order && (self.has(Outcome::Delete) || !self.remembered_files().is_empty())
    }

    /// Adds the guard against an extract in which no row has the key, which only truncates may lack.
    pub fn add_guard_on_key(&self, steps: &mut Steps) -> Result<()> {
        let Some(name) = self.layout.key.iter().find(|name| self.layout.implied.contains(name)).cloned() else {
            return Ok(());
        };
        steps.guard(template!("merge/guards/unkeyed"), move |finding| unkeyed(finding, &name))
    }

    /// Adds the guard against setting a truncate aside.
    pub fn add_guard_on_unreadable(&self, steps: &mut Steps) -> Result<()> {
        if self.truncates() && self.basis.rules.checks.quarantines_unreadable {
            steps.guard(template!("merge/guards/unreadable_keyless"), unreadable_keyless)?;
        }
        Ok(())
    }

    /// Adds the steps from the rows of `unswept` to `with_swept`, which also has a delete row for each key that a truncate ends.
    pub(super) fn add_swept(&self, steps: &mut Steps, unswept: &str) -> Result<()> {
        let own = context! { unswept };
        self.add_guard_on_unreadable(steps)?;
        steps.stage(template!("merge/deletes/last_truncate").knowing(own.clone()))?;
        steps.stage(template!("merge/deletes/swept").knowing(own.clone()))?;
        steps.view(template!("merge/deletes/with_swept").knowing(own))
    }

    /// Gives a plan the input `remembered`, and tells the reader of it.
    pub(super) fn complete_deletes(&self, plan: &mut Plan) {
        let files = self.remembered_files().to_vec();
        if files.is_empty() && !plan.next.state.remembered.is_empty() {
            let said =
                "--rekey: the sequences of earlier deletes are forgotten, so they no longer keep an older row out";
            plan.notes.push(Note::from(said));
        }
        plan.next.state.remembered.clone_from(&files);
        // A feed that is a snapshot for a while still has its truncates.
        if self.config.snapshot.is_none() {
            plan.next.state.takes_truncates = self.truncates() && (self.config.is_feed() || self.remembers());
        }
        if self.remembers() {
            let names = self.key_and_sequence();
            let columns = names.iter().filter_map(|name| types::find(&self.layout.source, name)).cloned().collect();
            plan.remembered = Some(RememberedInput { columns, files });
            plan.brief.push(
                "The sequence of a delete row is remembered, so an older row does not bring its key back.".into(),
            );
        }
    }
}

fn unkeyed(finding: &Finding<'_>, column: &str) -> Error {
    let fault = format!(
        "{} has no column `{column}`, which business_key names, and rows that are no truncates",
        finding.source
    );
    Error::schema(fault)
        .with_details(finding.lines())
        .with_help("if the extract calls it otherwise, map it with `rename:`")
}

fn unreadable_keyless(finding: &Finding<'_>) -> Error {
    let rows = finding.cell("_rows");
    let fault =
        format!("{} has {rows} row(s) without a key that cannot be read, and each may be a truncate", finding.source);
    Error::data(fault).with_help("correct them in the extract; a run without `on_bad_row` shows the first one")
}
