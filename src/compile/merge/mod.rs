//! What scd1 and scd2 share: from the extract to a batch with one row for each key, and the counts and the guards.
//!
//! Between the two halves each strategy has its own steps, of which `changes` is the one that decides.

mod brief;
mod carrying;
mod checks;
mod context;
mod counts;
mod deletes;
mod events;
mod fingerprints;
mod former;
mod order;
mod portions;

use arrow::datatypes::DataType;
use minijinja::context;
use serde::Serialize;

use self::events::PassingDeletes;
use self::former::FormerColumns;
use self::order::SequenceOrder;
use super::checks::RowChecks;
use super::layout::{Layout, required};
use super::plan::wrap_list;
use super::templates::{Steps, Template, quoted, template};
use super::{Basis, LoadFacts, Plan, Staging, stamped, unknown_member};
use crate::config::{ChangeFormat, Merge, NewColumns, OnDuplicates, Snapshot};
use crate::model::{Definition, DeliveredColumns, POSITION, Portion, scope_part};
use crate::syntax::Resolved;
use crate::text::{did_you_mean, has_name, shell_word};
use crate::types::{self, Column};
use crate::{Error, Result};

pub use carrying::{CarriedColumn, Carrying};
pub use context::MergeContext;
pub use fingerprints::{PASSED_OVER, may_have_fingerprints};
pub use order::OrderPart;
pub use portions::MISSED;

/// The guard of the keys whose rows tie and differ, if that fails the run.
pub const TIES: &str = "ties";
/// The step of the rows that have lost such a tie, if it does not. Its last column is the reason.
pub const CONFLICTS: &str = "conflicts";
/// The step that a late file of a change feed is held against.
pub const CORRECTIONS: &str = "corrections";
/// The step that the guard's message asks for.
pub const LOOKALIKES: &str = "lookalikes";

/// What can happen to a key, besides nothing. They are in the order in which `changes` tests for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Missing,
    Late,
    Purge,
    Delete,
    Insert,
    Revive,
    Update,
    Refresh,
    /// A truncate has deleted it. That is no event of the batch.
    Truncated,
}

/// A merge's options, resolved against the table's columns.
pub struct MergeOptions<'a> {
    basis: &'a Basis<'a>,
    pub config: &'a Merge,
    pub layout: Layout,
    /// The snapshot options, if missing keys are deleted and so the guard runs.
    guard: Option<&'a Snapshot>,
    filter: Option<Resolved>,
    /// It is set if that lets deletes through which `source.where` itself would not.
    passing_deletes: Option<PassingDeletes>,
    /// A truncate is a delete row too.
    delete_when: Option<Resolved>,
    truncate_when: Option<Resolved>,
    checks: RowChecks,
    pub carrying: Carrying,
    order: SequenceOrder,
    tracked: Vec<String>,
    ignored: Vec<String>,
    scope: Vec<String>,
    /// Those that these options make possible. The SQL and the brief both come from this list.
    outcomes: Vec<Outcome>,
    /// `None` unless a redo has surrogate keys to keep.
    former: Option<FormerColumns>,
    portion: Portion,
}

impl<'a> MergeOptions<'a> {
    /// `own_outcomes` are those that only this strategy has.
    pub fn resolve(
        basis: &'a Basis<'a>,
        facts: &LoadFacts<'_>,
        audit_columns: Vec<Column>,
        own_outcomes: &[Outcome],
    ) -> Result<Self> {
        let rules = basis.rules;
        let config = rules.strategy.merge().ok_or_else(|| Error::internal("a merge has no options"))?;
        let mut layout = stamped::layout(basis, facts, audit_columns)?;
        let mut filter = layout.filter(rules)?;
        let delivered = DeliveredColumns { columns: layout.delivered(), ..DeliveredColumns::default() };
        let (ignored, tracked) = split_compared_columns(basis, config, &layout)?;
        let guard = rules.strategy.guard();
        let scope = required(&delivered, guard.map_or(&[], |snapshot| &snapshot.scope), "snapshot_scope")?;
        let delete_when = config.delete_when.as_ref().map(|condition| condition.resolve(&delivered.columns));
        let delete_when = delete_when.transpose().map_err(|error| error.at("merge.delete_when"))?;
        let truncate_when = config.truncate_when.as_ref().map(|condition| condition.resolve(&delivered.columns));
        let truncate_when = truncate_when.transpose().map_err(|error| error.at("merge.truncate_when"))?;
        let delete_when = delete_when.into_iter().chain(truncate_when.clone()).reduce(Resolved::or);

        let mut deciding = [&layout.key[..], &layout.sequence, &scope].concat();
        deciding.extend(config.valid_from.clone());
        deciding.extend(delete_when.iter().flat_map(|condition| condition.columns.clone()));
        deciding.extend(config.changes.iter().flat_map(|format| format.event_columns()).map(|name| (*name).to_owned()));
        let carrying = Carrying::resolve(basis, facts, &layout, &deciding)?;
        carrying.mark(&mut layout, basis.table())?;
        carrying.check_filter(filter.as_ref(), &deciding)?;
        let mut passing_deletes = None;
        // Such a delete may have nothing but its key, and defaults in the other columns.
        if config.changes.is_some_and(|format| format != ChangeFormat::Delta)
            && let Some(deletes) = &delete_when
            && let Some(own) = filter.take_if(|own| own.columns.iter().any(|name| !has_name(&deciding, name)))
        {
            let mut values = types::names(&layout.source);
            values.retain(|name| !has_name(&deciding, name));
            passing_deletes = Some(PassingDeletes { own_filter: own.sql.clone(), values: quoted(&values) });
            filter = Some(own.or(deletes.clone()));
        }

        // Its images from before an update are left out as if by a `where`.
        if config.changes == Some(ChangeFormat::Delta) {
            filter.get_or_insert_with(Resolved::always);
        }

        let has_delete_rows = delete_when.is_some() && !rules.strategy.ignores_deletes();
        let possible = [
            (Outcome::Missing, guard.is_some()),
            (Outcome::Late, !layout.sequence.is_empty() || config.is_feed()),
            (Outcome::Purge, has_delete_rows && own_outcomes.contains(&Outcome::Purge)),
            (Outcome::Delete, has_delete_rows),
            (Outcome::Insert, true),
            (Outcome::Revive, own_outcomes.contains(&Outcome::Revive)),
            (Outcome::Update, !tracked.is_empty() || config.is_feed()),
            (Outcome::Refresh, !ignored.is_empty() && !config.is_feed()),
            (Outcome::Truncated, has_delete_rows && truncate_when.is_some()),
        ];
        let outcomes =
            possible.into_iter().filter(|(_, is_possible)| *is_possible).map(|(outcome, _)| outcome).collect();
        let checks = RowChecks::resolve(&rules.checks, &layout, &carrying)?;
        let mut options = Self {
            order: SequenceOrder::of(rules, &layout, facts.delivered),
            basis,
            config,
            layout,
            guard,
            filter,
            passing_deletes,
            delete_when,
            truncate_when,
            checks,
            carrying,
            tracked,
            ignored,
            scope,
            outcomes,
            former: None,
            portion: facts.delivered.portion.clone(),
        };
        options.former = facts.former.and_then(|former| FormerColumns::of(&options, former));
        Ok(options)
    }

    pub fn has(&self, outcome: Outcome) -> bool {
        self.outcomes.contains(&outcome)
    }

    pub fn order(&self) -> Vec<OrderPart> {
        self.order.parts()
    }

    /// Whether an event can delete all keys.
    pub fn truncates(&self) -> bool {
        self.has(Outcome::Truncated)
    }

    /// Whether it is a feed whose events depend on those before them.
    pub fn is_chained(&self) -> bool {
        self.config.is_feed() && self.carrying.is_marked
    }

    /// The step of `add_candidates` that has the rows which are merged.
    fn last_candidate_step(&self) -> &'static str {
        if self.truncates() && !self.config.is_feed() {
            "with_swept"
        } else if self.carrying.is_marked {
            "partial"
        } else if self.drops_delete_rows() {
            "candidates"
        } else {
            "keyed"
        }
    }

    fn drops_delete_rows(&self) -> bool {
        self.delete_when.is_some() && !self.has(Outcome::Delete)
    }

    /// Whether a guard holds a count against the number of active keys.
    pub fn counts_active(&self) -> bool {
        self.guard.is_some() || self.config.max_changed_ratio.is_some() || self.quarantines_some_of_all()
    }

    /// Whether the quarantined rows are a share of all keys, as the few rows that have changed could all be bad.
    fn quarantines_some_of_all(&self) -> bool {
        self.checks.quarantines && self.basis.rules.tracking.is_some()
    }

    /// Adds the steps from `source` to the rows that are merged.
    pub fn add_candidates(&self, steps: &mut Steps) -> Result<()> {
        self.add_source(steps)?;
        self.add_steps_of_format(steps)?;
        self.checks.add_steps(steps, self.filter.is_some(), &self.layout.erasures)?;
        if self.basis.flags.rekey {
            steps.guard(template!("merge/guards/shared_keys"), checks::shared_keys)?;
        }
        steps.view(template!("shared/keyed"))?;
        if self.basis.rules.unknown_member {
            steps.guard(template!("shared/sentinel_rows"), unknown_member::refusal)?;
        }
        self.add_guard_on_key(steps)?;
        let mut rows = "keyed";
        if self.drops_delete_rows() {
            steps.view(template!("merge/candidates"))?;
            rows = "candidates";
        }
        self.add_guards_on_events(steps, rows)?;
        if self.carrying.is_marked {
            steps.view(template!("carry/partial").knowing(context! { unmarked => rows }))?;
            rows = "partial";
        }
        if !self.config.is_feed() && (self.truncates() || !self.carrying.columns.is_empty()) {
            self.add_active(steps)?;
        }
        if !self.config.is_feed() && self.truncates() {
            self.add_swept(steps, rows)?;
        }
        self.order.add_checks(steps)
    }

    /// Adds the step `active`, unless an earlier step has needed it.
    pub fn add_active(&self, steps: &mut Steps) -> Result<()> {
        if steps.has("active") { Ok(()) } else { steps.view(template!("merge/active")) }
    }

    /// Adds the steps from there to `batch`.
    pub fn add_batch(&self, steps: &mut Steps) -> Result<()> {
        let can_tie = !self.config.orders_by_position;
        if can_tie && self.config.on_duplicates == Some(OnDuplicates::Fail) {
            steps.guard(template!("merge/guards/ties"), checks::ties)?;
        }
        match (self.carrying.columns.is_empty(), self.config.is_feed()) {
            (false, false) => self.add_filled_batch(steps)?,
            (false, true) if !can_tie => self.add_folded_batch(steps)?,
            _ => steps.view(template!("merge/batch"))?,
        }
        if can_tie && self.config.on_duplicates != Some(OnDuplicates::Fail) {
            steps.on_request(template!("merge/conflicts"))?;
        }
        if !self.scope.is_empty() {
            if self.checks.has_unreadable {
                steps.view(template!("merge/unreadable_scopes"))?;
            }
            if self.layout.erasures.removes_rows() {
                steps.view(template!("merge/erased_scopes"))?;
            }
            steps.stage(template!("merge/scopes"))?;
        }
        Ok(())
    }

    /// Whether a quarantined row keeps its key from being deleted as missing.
    fn holds_keys(&self) -> bool {
        self.checks.quarantines && self.has(Outcome::Missing)
    }

    /// Adds the strategy's comparison, and ends with the step `changes`.
    pub fn add_changes(&self, steps: &mut Steps, comparison: Template) -> Result<()> {
        self.add_questioned(steps)?;
        if self.remembers() {
            steps.stage(template!("merge/deletes/outdated"))?;
        }
        if self.holds_keys() {
            steps.add(comparison.named("outcomes"), Staging::StagedWithMatches)?;
            steps.stage(template!("checks/held"))?;
            steps.stage(template!("checks/changes"))?;
        } else {
            steps.add(comparison, Staging::StagedWithMatches)?;
        }
        if self.remembers() && self.has(Outcome::Delete) {
            steps.stage(template!("merge/deletes/remembering"))?;
        }
        Ok(())
    }

    /// The steps that have the `new_rows` as they are stored.
    pub fn numbered(&self, new_rows: &[&'static str]) -> Vec<&'static str> {
        if self.config.surrogate_key.is_some() { vec!["numbered"] } else { new_rows.to_vec() }
    }

    /// Adds the steps that follow those of the new rows.
    pub fn add_extras(&self, steps: &mut Steps) -> Result<()> {
        if self.former.is_some() {
            let has_source_time = self.config.valid_from.is_some();
            let finding =
                if has_source_time { template!("scd2/former_versions") } else { template!("merge/former_keys") };
            steps.stage(finding.named("former_keys"))?;
            steps.stage(template!("merge/renumbered").named("numbered"))?;
        } else if self.config.surrogate_key.is_some() {
            steps.view(template!("merge/numbered"))?;
        }
        if self.basis.rules.unknown_member {
            steps.stage(template!("shared/unknown_member"))?;
        }
        Ok(())
    }

    /// Adds `counts`, and the guards that read it.
    pub fn add_counts_and_guards(&self, steps: &mut Steps) -> Result<()> {
        self.add_missed(steps)?;
        steps.stage(template!("merge/counts"))?;
        self.checks.add_guard(steps, self.quarantines_some_of_all())?;
        if self.holds_keys() {
            let text = "quarantined row(s) have no key that can be read, so this run deletes no missing key";
            steps.note(template!("checks/unknown_keys"), text, Some("quarantined"))?;
        }
        if let Some(snapshot) = self.guard {
            let allows_empty = snapshot.allow_empty;
            let is_scoped = !self.scope.is_empty();
            let is_partial = self.questions_some_keys();
            if is_scoped && !allows_empty {
                steps.guard(template!("merge/guards/empty_extract"), checks::empty_extract)?;
            }
            if !self.text_key().is_empty() {
                steps.on_request(template!("merge/guards/lookalikes"))?;
            }
            steps.guard(template!("merge/guards/guard"), move |finding| {
                checks::guard(finding, allows_empty, is_scoped, is_partial)
            })?;
        }
        if let Some(limit) = self.config.max_changed_ratio {
            let counted = if self.config.is_feed() { "updated_keys" } else { "updated" };
            steps.guard(template!("merge/guards/change_guard"), move |finding| {
                checks::change_guard(finding, limit, counted)
            })?;
        }
        Ok(())
    }

    /// The plan with these steps. `effect` says what the strategy does on each outcome, as the end of a sentence.
    pub fn plan(
        self,
        facts: &LoadFacts<'_>,
        mut steps: Steps,
        effect: impl Fn(Outcome) -> &'static str,
    ) -> Result<Plan> {
        let basis = self.basis;
        self.add_fingerprinting(&mut steps)?;
        let manner = match (&self.config.snapshot, self.config.is_feed()) {
            (Some(_), _) => "snapshot merge",
            (None, true) => "change feed",
            (None, false) => "merge",
        };
        let what = format!("{} {manner}", basis.rules.strategy.kind().name());
        let mut plan = stamped::plan(basis, facts, &self.layout, steps, &what)?;
        plan.header.extend(wrap_list("Valid from", self.config.valid_from.clone()));
        plan.header.extend(wrap_list("Sequence", self.layout.sequence.clone()));
        plan.header.extend(wrap_list("Tracked", self.tracked.clone()));
        plan.header.extend(wrap_list("Stored but not tracked", self.ignored.clone()));
        plan.brief = self.brief(effect);
        plan.next.state.marks_carried = self.carrying.is_marked;
        plan.next.state.latest_columns = self.carrying.latest.clone();
        plan.next.state.carried_columns = self.carrying.names();
        plan.next.state.log_positions = if self.is_chained() { self.order.log_positions() } else { Vec::new() };
        self.complete_fingerprinting(&mut plan);
        self.complete_deletes(&mut plan);
        self.checks.complete(&mut plan, &self.layout);
        if self.checks.has_unreadable {
            for (at, column) in self.scope.iter().filter_map(|name| types::find(&self.layout.source, name)).enumerate()
            {
                plan.unreadable.push(Column::new(scope_part(at), column.data_type.clone()));
            }
        }
        if self.holds_keys() {
            plan.brief.push("The key of a quarantined row is not missing, so its stored row stays as it is.".into());
        }

        if self.guard.is_some() {
            plan.run.push(("max_missing_ratio".into(), basis.flags.max_missing_ratio.into()));
        }
        if self.config.surrogate_key.is_some() {
            plan.run.push(("last_surrogate".into(), basis.last_surrogate().into()));
            plan.complete_with_counts(|counts, next| {
                next.state.lasting.last_surrogate += counts.count("surrogates_used")
            });
        }
        self.complete_portion(&mut plan);
        for (option, condition) in [("merge.delete_when", &self.delete_when), ("source.where", &self.filter)] {
            if condition.as_ref().is_some_and(|condition| !condition.portable) {
                plan.foreign.push(option);
            }
        }
        plan.former = self.former.map(|former| former.columns).unwrap_or_default();
        self.layout.complete(&mut plan, basis.table());
        if self.config.orders_by_position {
            plan.header.push(format!(
                "In `source`, {POSITION} numbers the rows, by their file's name and then by their line."
            ));
            plan.source.push(Column::new(POSITION, DataType::Int64));
        }
        Ok(plan)
    }
}

/// The delivered columns outside the key: those that are ignored or are being filled, and the tracked ones.
fn split_compared_columns(basis: &Basis<'_>, config: &Merge, layout: &Layout) -> Result<(Vec<String>, Vec<String>)> {
    let mut ignored = Vec::new();
    for name in &config.ignore_columns {
        match types::find(&layout.source, name) {
            Some(column) => ignored.push(&column.name),
            // Ignoring a column that is excluded anyway is harmless. Any other name is a typo that would track it.
            None if basis.rules.exclude_columns.contains(name) => {}
            None => {
                return Err(Error::schema(format!("the table has no column `{name}`, which ignore_columns names"))
                    .with_help(did_you_mean(name, layout.source.iter().map(|column| column.name.as_str()))));
            }
        }
    }
    if let Some(table) = basis.table().filter(|_| config.new_columns == NewColumns::Fill) {
        let new = layout.source.iter().filter(|column| types::find(table.columns, &column.name).is_none());
        ignored.extend(new.map(|column| &column.name));
    }
    let compared = types::names(&layout.delivered()).into_iter().filter(|name| !layout.key.contains(name));
    Ok(compared.partition(|name| ignored.contains(&name)))
}

/// Only the whole business key names one row's life.
pub fn require_business_key(table: Definition<'_>, columns: &[String]) -> Result<()> {
    let business_key = &table.state.business_key;
    if columns.len() == business_key.len() && business_key.iter().all(|name| columns.contains(name)) {
        return Ok(());
    }
    let flags: Vec<_> =
        business_key.iter().map(|name| format!("--key {}", shell_word(&format!("{name}=VALUE")))).collect();
    Err(Error::config(format!("the table's key is {}", business_key.join(", ")))
        .with_help(format!("give {}", flags.join(" "))))
}
