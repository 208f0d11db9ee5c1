//! What scd1 and scd2 share: from the extract to a batch with one row for each key, and the counts and the guards.
//!
//! Between the two halves each strategy has its own steps, of which `changes` is the one that decides.

mod brief;
mod checks;
mod counts;
mod former;
mod order;

use std::sync::Arc;

use arrow::datatypes::DataType;
use serde::Serialize;

use self::counts::Counting;
use self::former::FormerColumns;
use self::order::SequenceOrder;
use super::checks::RowChecks;
use super::layout::{Layout, required};
use super::plan::{Completion, wrap_list};
use super::stamped::TableContext;
use super::templates::{Steps, Template, quoted, template};
use super::{Basis, COUNTS, LoadFacts, Measures, Plan, QUARANTINED, ROW_ID, Staging, stamped, unknown_member};
use crate::config::{Merge, OnDuplicates, Snapshot};
use crate::model::{Definition, DeliveredColumns, POSITION, scope_part};
use crate::syntax::Resolved;
use crate::text::{did_you_mean, has_name, shell_word};
use crate::types::{self, Column};
use crate::{Error, Result};

pub use order::OrderPart;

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
    /// A truncate is a delete row too.
    delete_when: Option<Resolved>,
    truncate_when: Option<Resolved>,
    checks: RowChecks,
    order: SequenceOrder,
    tracked: Vec<String>,
    ignored: Vec<String>,
    scope: Vec<String>,
    /// Those that these options make possible. The SQL and the brief both come from this list.
    outcomes: Vec<Outcome>,
    /// `None` unless a redo has surrogate keys to keep.
    former: Option<FormerColumns>,
}

/// What the templates in `sql/merge/`, `sql/scd1/` and `sql/scd2/` know.
#[derive(Serialize)]
pub struct MergeContext {
    #[serde(flatten)]
    pub table: TableContext,
    outcomes: Vec<Outcome>,
    /// The outcomes by which an active key is deleted.
    deletions: Vec<Outcome>,
    /// The columns of `changes` that no stored row has.
    pub helper_columns: Vec<&'static str>,
    /// The step whose rows are merged.
    candidates: &'static str,
    /// Each source row is an event, and is told from the others by its key and its time.
    is_feed: bool,
    /// The columns that tell the rows of the batch apart.
    row_key: Vec<String>,
    /// The steps whose rows are new in the table.
    pub new_rows: Vec<&'static str>,
    /// The column that marks a delete row, if the batch has one.
    delete_flag: Vec<&'static str>,
    sequence: Vec<String>,
    /// The same columns, each with how it is ordered.
    order: Vec<OrderPart>,
    /// The column that orders the delivered rows after those, if there is one.
    place: Vec<OrderPart>,
    /// The columns that are NULL in a truncate.
    not_of_truncates: Vec<String>,
    delivered_columns: Vec<String>,
    /// The parts of the key that are text.
    text_key: Vec<String>,
    /// The columns that order a key's rows after the sequence and the delete flag.
    tie_breakers: Vec<String>,
    tracked: Vec<String>,
    ignored: Vec<String>,
    absent: Vec<String>,
    scope: Vec<String>,
    /// The steps whose rows show which scopes have been delivered.
    scope_steps: Vec<&'static str>,
    keeps_former_keys: bool,
    former_values: Vec<String>,
    counting: Counting,
    refuses_empty: bool,
    max_missing_ratio: Option<String>,
    max_changed_ratio: Option<String>,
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
        let layout = stamped::layout(basis, facts, audit_columns)?;
        let filter = layout.filter(rules)?;
        let delivered = DeliveredColumns { columns: layout.delivered(), ..DeliveredColumns::default() };
        let (ignored, tracked) = split_compared_columns(basis, config, &layout)?;
        let guard = rules.strategy.guard();
        let scope = required(&delivered, guard.map_or(&[], |snapshot| &snapshot.scope), "snapshot_scope")?;
        let delete_when = config.delete_when.as_ref().map(|condition| condition.resolve(&delivered.columns));
        let delete_when = delete_when.transpose().map_err(|error| error.at("merge.delete_when"))?;
        let truncate_when = config.truncate_when.as_ref().map(|condition| condition.resolve(&delivered.columns));
        let truncate_when = truncate_when.transpose().map_err(|error| error.at("merge.truncate_when"))?;
        let delete_when = delete_when.into_iter().chain(truncate_when.clone()).reduce(Resolved::or);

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
        let former = facts.former.and_then(|former| FormerColumns::of(config, &layout, &tracked, former));
        let checks = RowChecks::resolve(&rules.checks, &layout)?;
        Ok(Self {
            order: SequenceOrder::of(rules, &layout, facts.delivered),
            basis,
            config,
            layout,
            guard,
            filter,
            delete_when,
            truncate_when,
            checks,
            tracked,
            ignored,
            scope,
            outcomes,
            former,
        })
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

    fn drops_delete_rows(&self) -> bool {
        self.delete_when.is_some() && !self.has(Outcome::Delete)
    }

    /// Whether a guard holds a count against the number of active keys.
    pub fn counts_active(&self) -> bool {
        self.guard.is_some() || self.config.max_changed_ratio.is_some()
    }

    fn text_key(&self) -> Vec<String> {
        let is_text =
            |name: &String| types::find(&self.layout.source, name).is_some_and(|part| part.data_type == types::TEXT);
        self.layout.key.iter().filter(|name| is_text(name)).cloned().collect()
    }

    /// A truncate keeps only its time, its sequence, and what says that it is one.
    fn not_of_truncates(&self) -> Vec<String> {
        let Some(condition) = &self.truncate_when else { return Vec::new() };
        let kept: Vec<_> =
            condition.columns.iter().chain(&self.layout.sequence).chain(&self.config.valid_from).cloned().collect();
        let mut names = types::names(&self.layout.delivered());
        names.retain(|name| self.layout.key.contains(name) || !has_name(&kept, name));
        names
    }

    fn scope_steps(&self) -> Vec<&'static str> {
        let mut steps = vec!["batch"];
        steps.extend(self.checks.has_quarantining_checks().then_some(QUARANTINED));
        steps.extend(self.checks.has_unreadable.then_some("unreadable_scopes"));
        steps.extend(self.layout.erasures.removes_rows().then_some("erased_scopes"));
        steps
    }

    pub fn context(&self) -> MergeContext {
        let layout = &self.layout;
        let mut table = TableContext::new(self.basis, layout, self.filter.as_ref());
        table.delete_when = self.delete_when.as_ref().map(|condition| condition.sql.clone());
        table.truncate_when = self.truncate_when.as_ref().map(|condition| condition.sql.clone());
        table.checks = self.checks.clone();
        let mut tie_breakers = types::names(&layout.delivered());
        tie_breakers.retain(|name| !layout.key.contains(name) && !layout.sequence.contains(name));
        let mut row_key = quoted(&layout.key);
        row_key.extend(self.config.is_feed().then(|| "_valid_from".to_owned()));
        let delete_flag = if self.has(Outcome::Delete) { vec!["_is_delete"] } else { Vec::new() };
        MergeContext {
            table,
            helper_columns: [&delete_flag[..], &[ROW_ID, "_outcome"]].concat(),
            is_feed: self.config.is_feed(),
            row_key,
            new_rows: vec!["inserted"],
            outcomes: self.outcomes.clone(),
            deletions: [Outcome::Missing, Outcome::Delete].into_iter().filter(|outcome| self.has(*outcome)).collect(),
            candidates: if self.drops_delete_rows() { "candidates" } else { "keyed" },
            delete_flag,
            sequence: quoted(&layout.sequence),
            order: self.order.parts(),
            not_of_truncates: quoted(&self.not_of_truncates()),
            place: Vec::from_iter(self.config.orders_by_position.then(OrderPart::position)),

            delivered_columns: quoted(&types::names(&layout.delivered())),
            text_key: quoted(&self.text_key()),
            tie_breakers: quoted(&tie_breakers),
            tracked: quoted(&self.tracked),
            ignored: quoted(&self.ignored),
            absent: quoted(&layout.absent),
            scope: quoted(&self.scope),
            scope_steps: self.scope_steps(),
            keeps_former_keys: self.former.is_some(),
            former_values: quoted(self.former.iter().flat_map(|former| &former.values)),
            counting: self.counting(),
            refuses_empty: self.guard.is_some_and(|snapshot| !snapshot.allow_empty),
            max_missing_ratio: self.guard.map(|snapshot| format!("{:?}", snapshot.max_missing_ratio)),
            max_changed_ratio: self.config.max_changed_ratio.map(|ratio| format!("{ratio:?}")),
        }
    }

    /// Adds the steps from `source` to the rows that are merged.
    pub fn add_candidates(&self, steps: &mut Steps) -> Result<()> {
        self.checks.add_steps(steps, self.filter.is_some(), &self.layout.erasures)?;
        if self.basis.flags.rekey {
            steps.guard(template!("merge/guards/shared_keys"), checks::shared_keys)?;
        }
        steps.view(template!("shared/keyed"))?;
        if self.basis.rules.unknown_member {
            steps.guard(template!("shared/sentinel_rows"), unknown_member::refusal)?;
        }
        if self.drops_delete_rows() {
            steps.view(template!("merge/candidates"))?;
        }
        self.order.add_checks(steps)
    }

    /// Adds the steps from there to `batch`.
    pub fn add_batch(&self, steps: &mut Steps) -> Result<()> {
        let can_tie = !self.config.orders_by_position;
        if can_tie && self.config.on_duplicates == Some(OnDuplicates::Fail) {
            steps.guard(template!("merge/guards/ties"), checks::ties)?;
        }
        steps.view(template!("merge/batch"))?;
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
        if !self.holds_keys() {
            return steps.add(comparison, Staging::StagedWithMatches);
        }
        steps.add(comparison.named("outcomes"), Staging::StagedWithMatches)?;
        steps.stage(template!("checks/held"))?;
        steps.stage(template!("checks/changes"))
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
        steps.stage(template!("merge/counts"))?;
        self.checks.add_guard(steps)?;
        if self.holds_keys() {
            let text = "quarantined row(s) have no key that can be read, so this run deletes no missing key";
            steps.note(template!("checks/unknown_keys"), text, Some("quarantined"))?;
        }
        if let Some(snapshot) = self.guard {
            let allows_empty = snapshot.allow_empty;
            let is_scoped = !self.scope.is_empty();
            if is_scoped && !allows_empty {
                steps.guard(template!("merge/guards/empty_extract"), checks::empty_extract)?;
            }
            if !self.text_key().is_empty() {
                steps.on_request(template!("merge/guards/lookalikes"))?;
            }
            steps.guard(template!("merge/guards/guard"), move |finding| {
                checks::guard(finding, allows_empty, is_scoped)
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
    pub fn plan(self, facts: &LoadFacts<'_>, steps: Steps, effect: impl Fn(Outcome) -> &'static str) -> Result<Plan> {
        let basis = self.basis;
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
            plan.completion = Some(Completion {
                step: COUNTS,
                complete: Arc::new(|counts, next| {
                    next.state.lasting.last_surrogate += Measures::of(counts)?.count("surrogates_used");
                    Ok(())
                }),
            });
        }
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

/// The delivered columns outside the key: those that `ignore_columns` names, and the tracked ones.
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
