//! What the templates of a merge know of its options.

use serde::Serialize;

use super::counts::Counting;
use super::{CarriedColumn, MergeOptions, OrderPart, Outcome};
use crate::compile::stamped::TableContext;
use crate::compile::templates::quoted;
use crate::compile::{QUARANTINED, ROW_ID};
use crate::model::audit_columns::CARRIED;
use crate::text::has_name;
use crate::types;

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
    pub(super) row_key: Vec<String>,
    /// The order in which new rows get their surrogate keys.
    numbered_by: Vec<String>,
    within_instant: Vec<String>,
    key_and_sequence: Vec<String>,
    source_columns: Vec<String>,
    /// The columns of `batch` after those and `_carried`.
    batch_helpers: Vec<&'static str>,
    carried: Vec<CarriedColumn>,
    /// The table has the column `_carried`.
    is_marked: bool,
    /// It is a feed that has it, and so keeps every event.
    is_chained: bool,
    by_sequence: bool,
    /// The plan has the input `remembered`.
    remembers: bool,
    /// The row of a deleted key stays, and takes the delete row's sequence.
    marks_rows: bool,
    /// The steps whose rows are new in the table.
    pub new_rows: Vec<&'static str>,
    /// The column that marks a delete row, if the batch has one.
    delete_flag: Vec<&'static str>,
    sequence: Vec<String>,
    /// The same columns, each with how it is ordered.
    order: Vec<OrderPart>,
    /// The column that orders the delivered rows after those, if there is one.
    pub(super) place: Vec<OrderPart>,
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
    /// Only the stored rows of the step `questioned` are compared.
    questions_some_keys: bool,
    keeps_former_keys: bool,
    former_values: Vec<String>,
    counting: Counting,
    refuses_empty: bool,
    max_missing_ratio: Option<String>,
    max_changed_ratio: Option<String>,
}

impl MergeOptions<'_> {
    /// Each name comes once.
    pub(super) fn key_and_sequence(&self) -> Vec<String> {
        let others = self.layout.sequence.iter().filter(|name| !self.layout.key.contains(name));
        self.layout.key.iter().chain(others).cloned().collect()
    }

    /// The columns that tell apart the stored events of one key and instant, in a feed that keeps them all.
    pub fn within_instant(&self) -> Vec<String> {
        let time = self.config.valid_from.as_ref().and_then(|name| types::find(&self.layout.source, name));
        let Some(time) = time.filter(|_| self.is_chained()) else { return Vec::new() };
        let mut names = self.key_and_sequence();
        names.extend((!names.contains(&time.name)).then(|| time.name.clone()));
        names.split_off(self.layout.key.len())
    }

    pub(super) fn text_key(&self) -> Vec<String> {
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
        let mut tie_breakers = quoted(&tie_breakers);
        tie_breakers.extend(self.carrying.is_marked.then(|| CARRIED.to_owned()));
        let is_feed = self.config.is_feed();
        let mut row_key = quoted(&layout.key);
        row_key.extend(is_feed.then(|| "_valid_from".to_owned()));
        let within_instant = quoted(&self.within_instant());
        let mut numbered_by = [&row_key[..], &within_instant].concat();
        numbered_by.extend((!self.carrying.latest.now.is_empty()).then(|| CARRIED.to_owned()));
        if self.is_chained() {
            row_key.extend(quoted(&self.key_and_sequence()[layout.key.len()..]));
        }
        let delete_flag = if self.has(Outcome::Delete) { vec!["_is_delete"] } else { Vec::new() };
        let mut batch_helpers = if is_feed { vec!["_is_delete"] } else { delete_flag.clone() };
        batch_helpers.extend(self.truncates().then_some("_is_swept"));
        batch_helpers.extend(is_feed.then_some("_valid_from"));
        let deletions = [Outcome::Missing, Outcome::Delete, Outcome::Truncated];
        MergeContext {
            table,
            helper_columns: [&batch_helpers[..], &[ROW_ID, "_outcome"]].concat(),
            is_feed,
            row_key,
            numbered_by,
            within_instant,
            key_and_sequence: quoted(&self.key_and_sequence()),
            source_columns: quoted(&types::names(&layout.source)),
            batch_helpers,
            carried: self.carrying.columns.clone(),
            is_marked: self.carrying.is_marked,
            is_chained: self.is_chained(),
            by_sequence: is_feed && self.config.is_by_sequence(),
            remembers: self.remembers(),
            marks_rows: self.has(Outcome::Revive) && !self.has(Outcome::Purge),
            new_rows: vec!["inserted"],
            outcomes: self.outcomes.clone(),
            deletions: deletions.into_iter().filter(|outcome| self.has(*outcome)).collect(),
            candidates: self.last_candidate_step(),
            delete_flag,
            sequence: quoted(&layout.sequence),
            order: self.order.parts(),
            not_of_truncates: quoted(&self.not_of_truncates()),
            place: Vec::from_iter(self.config.orders_by_position.then(OrderPart::position)),
            delivered_columns: quoted(&types::names(&layout.delivered())),
            text_key: quoted(&self.text_key()),
            tie_breakers,
            tracked: quoted(&self.tracked),
            ignored: quoted(&self.ignored),
            absent: quoted(&layout.absent),
            scope: quoted(&self.scope),
            scope_steps: self.scope_steps(),
            questions_some_keys: self.questions_some_keys(),
            keeps_former_keys: self.former.is_some(),
            former_values: quoted(self.former.iter().flat_map(|former| &former.values)),
            counting: self.counting(),
            refuses_empty: self.guard.is_some_and(|snapshot| !snapshot.allow_empty),
            max_missing_ratio: self.guard.map(|snapshot| format!("{:?}", snapshot.max_missing_ratio)),
            max_changed_ratio: self.config.max_changed_ratio.map(|ratio| format!("{ratio:?}")),
        }
    }
}
