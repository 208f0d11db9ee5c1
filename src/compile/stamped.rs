//! What the strategies with audit columns share: scd1, scd2, replace and append.

use arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;
use serde::Serialize;

use super::checks::RowChecks;
use super::erasure::Erasures;
use super::layout::{Layout, required};
use super::plan::wrap_list;
use super::reading::{ReadPlan, StandingRows};
use super::templates::{Steps, quoted, template};
use super::unknown_member::UnknownMove;
use super::{Basis, Expectation, LoadFacts, Plan, RowMeaning, compiler_of, unknown_member};
use crate::clock;
use crate::config::ChangeFormat;
use crate::model::audit_columns::{CARRIED, is_audit_column};
use crate::model::{Definition, Split};
use crate::syntax::{Resolved, identifier};
use crate::text::same_name;
use crate::types::{self, Column, time_value};
use crate::{Error, Result};

pub fn source_columns(table: Definition<'_>) -> Vec<Column> {
    let is_own = |name: &String| {
        // Storage formats 1 and 2 leave this name to the source.
        if same_name(name, CARRIED) {
            return table.state.marks_carried;
        }
        is_audit_column(name) || table.state.surrogate_key.as_ref() == Some(name)
    };
    table.columns.iter().filter(|column| !is_own(&column.name)).cloned().collect()
}

pub fn expectation(basis: &Basis<'_>) -> Expectation {
    let stored = basis.table().map(source_columns).unwrap_or_default();
    let keys = basis.rules.business_key.clone();
    let usual = match basis.present() {
        Some(table) => types::names(&source_columns(table)),
        None => {
            let own_fields = basis.rules.changes.map_or(&[][..], ChangeFormat::event_columns);
            let mut names = [&keys, basis.rules.sequence_by()].concat();
            names.retain(|name| !own_fields.contains(&name.as_str()));
            names.into_iter().chain(own_fields.iter().map(|name| (*name).to_owned())).collect()
        }
    };
    Expectation { stored, keys, usual, drops_audit_columns: true, ..Expectation::default() }
}

/// The table's columns: its surrogate key, the source's, and then these audit columns.
pub fn layout(basis: &Basis<'_>, facts: &LoadFacts<'_>, audit_columns: Vec<Column>) -> Result<Layout> {
    let rules = basis.rules;
    let table = basis.table();
    let delivered = facts.delivered;
    let key = required(delivered, &rules.business_key, "business_key")?;
    let sequence = required(delivered, rules.sequence_by(), "sequence_by")?;
    if let Some(clash) = rules.surrogate_key().and_then(|name| types::find(&delivered.columns, name)) {
        let message = format!("the extract has a column {}, which is the name of the surrogate_key", clash.name);
        let help = "give `surrogate_key` another name, or rename or exclude the column";
        return Err(Error::schema(message).with_help(help));
    }
    if delivered.columns.is_empty() {
        let fault = "the extract has no column that the table keeps";
        return Err(Error::schema(fault).with_help("check `exclude_columns`"));
    }

    let had = table.map(source_columns).unwrap_or_default();
    let mut layout = Layout { key, sequence, ..Layout::of_source(rules, table, &had, delivered)? };
    layout.erasures = Erasures::of_load(basis.erased_rules(), rules, &layout.delivered(), facts.has_rows)?;
    let surrogate_key = table.and_then(|table| table.state.surrogate_key.as_deref()).or(rules.surrogate_key());
    layout.columns.extend(surrogate_key.map(|name| Column::new(name, DataType::Int64)));
    layout.columns.extend(layout.source.iter().cloned());
    layout.columns.extend(audit_columns);
    if rules.unknown_member
        && let Some(table) = table
    {
        let to = unknown_member::key_values(&layout.source, &layout.key)?;
        let from = unknown_member::key_values(&had, &table.state.business_key)?;
        layout.unknown_move = UnknownMove::between(from, &to, &layout)?;
    }
    Ok(layout)
}

/// What the templates in `sql/shared/` know of a table with audit columns.
#[derive(Serialize)]
pub struct TableContext {
    /// The step that has the rows to load: `source`, or what `where` and the erased keys leave of it.
    rows: &'static str,
    pub erasures: Erasures,
    filter: Option<String>,
    pub delete_when: Option<String>,
    pub truncate_when: Option<String>,
    pub checks: RowChecks,
    key: Vec<String>,
    pub surrogate_key: Option<String>,
    unknown_member: bool,
    /// A key has a row for each version, and `_is_current` marks the open one.
    pub keeps_versions: bool,
    /// The start of the unknown member's validity, if it has one.
    pub unknown_since: &'static str,
}

impl TableContext {
    pub fn new(basis: &Basis<'_>, layout: &Layout, filter: Option<&Resolved>) -> Self {
        Self {
            rows: layout.erasures.loaded_rows(filter.is_some()),
            erasures: layout.erasures.clone(),
            filter: filter.map(|condition| condition.sql.clone()),
            delete_when: None,
            truncate_when: None,
            checks: RowChecks::default(),
            key: quoted(&layout.key),
            surrogate_key: surrogate_key(basis, layout).map(|name| identifier(&name)),
            unknown_member: basis.rules.unknown_member,
            keeps_versions: false,
            unknown_since: "run.run_time",
        }
    }
}

/// The steps of a load, as far as they come before the extract's. The fields of `context` are what its templates know.
pub fn first_steps(context: &impl Serialize, layout: &Layout) -> Result<Steps> {
    let mut steps = Steps::new(context);
    if let Some(unknown_move) = &layout.unknown_move {
        steps.view(unknown_move.template())?;
    }
    Ok(steps)
}

/// In the table's spelling, which may not be the config's.
fn surrogate_key(basis: &Basis<'_>, layout: &Layout) -> Option<String> {
    basis.rules.surrogate_key().and(layout.columns.first()).map(|column| column.name.clone())
}

/// A plan with these steps, and with the title, the values of `run` and the state that all these strategies have.
///
/// `what` says what the run is, such as `scd2 snapshot merge`.
pub fn plan(basis: &Basis<'_>, facts: &LoadFacts<'_>, layout: &Layout, steps: Steps, what: &str) -> Result<Plan> {
    let mut state = basis.next_state(facts);
    state.business_key.clone_from(&layout.key);
    state.sequence_by.clone_from(&layout.sequence);
    state.surrogate_key = surrogate_key(basis, layout);
    state.unknown_member = basis.rules.unknown_member;

    let mut plan = Plan::new(steps.finish(&layout.columns)?, &layout.columns, state, Split::None);
    plan.header.push(format!("{}: {what} of {}", facts.table, facts.origin));
    plan.header.extend(wrap_list("Key", layout.key.clone()));
    plan.run = vec![
        ("execution_id".into(), clock::execution_id(facts.start).into()),
        ("started_at".into(), time_value(Some(facts.start))),
        ("source_system".into(), ScalarValue::Utf8View(facts.system.map(str::to_owned))),
    ];
    if basis.rules.unknown_member {
        let values = unknown_member::run_values(&layout.source, &layout.key)?;
        plan.header.extend(unknown_member::header(&values));
        plan.run.extend(values);
    }
    if let Some(unknown_move) = &layout.unknown_move {
        plan.run.extend(unknown_move.run_values());
    }
    Ok(plan)
}

/// What the templates that read a stored table know of it.
#[derive(Serialize)]
struct StoredContext {
    key: Vec<String>,
    surrogate_key: Option<String>,
    unknown_member: bool,
    keeps_versions: bool,
    rekeyed: bool,
}

/// What a table's rows promise about its keys.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Keys {
    /// A key may come any number of times.
    Free,
    OneRowEach,
    Versioned,
}

fn stored_context(table: Definition<'_>, keys: Keys) -> StoredContext {
    StoredContext {
        key: quoted(&table.state.business_key),
        surrogate_key: table.state.surrogate_key.as_deref().map(identifier),
        unknown_member: false,
        keeps_versions: keys == Keys::Versioned,
        rekeyed: table.state.rekeyed_at.is_some(),
    }
}

pub fn invariants(table: Definition<'_>, keys: Keys) -> Result<ReadPlan> {
    let state = table.state;
    let mut steps = Steps::new(&stored_context(table, keys));
    let mut run = Vec::new();
    if keys != Keys::Free {
        steps.invariant(template!("verify/repeated_keys"))?;
    }
    if keys == Keys::Versioned {
        steps.invariant(template!("verify/overlapping_versions"))?;
        run.push(("rekeyed_at".to_owned(), time_value(state.rekeyed_at)));
    }
    if state.is_feed() {
        steps.invariant(template!("verify/unexplained_ends"))?;
    }
    steps.invariant(template!("verify/wrong_flags"))?;
    if state.surrogate_key.is_some() {
        steps.invariant(template!("verify/wrong_surrogates"))?;
        run.push(("last_surrogate".to_owned(), state.lasting.last_surrogate.into()));
    }
    if state.unknown_member {
        steps.invariant(template!("verify/wrong_unknown_member"))?;
        run.extend(unknown_member::run_values(table.columns, &state.business_key)?);
    }
    Ok(ReadPlan::new(steps.finish(table.columns)?, run))
}

/// Holds the active keys of a merged table against the input `listed`. A last column marks those that the table lacks.
pub fn unmatched_keys(table: Definition<'_>) -> Result<ReadPlan> {
    let has_versions = compiler_of(table).traits().row_meaning == RowMeaning::Version;
    let mut steps = Steps::new(&stored_context(table, if has_versions { Keys::Versioned } else { Keys::OneRowEach }));
    steps.view(template!("merge/active"))?;
    steps.stage(template!("database/unmatched"))?;
    Ok(ReadPlan::new(steps.finish(table.columns)?, Vec::new()))
}

/// The rows of the active keys, and the unknown member.
pub fn standing_rows(table: Definition<'_>, keys: Keys) -> Result<StandingRows> {
    let mut steps = Steps::new(&stored_context(table, keys));
    steps.view(template!("merge/active"))?;
    Ok(StandingRows {
        read: Some(ReadPlan::new(steps.finish(table.columns)?, Vec::new())),
        columns: source_columns(table),
        key: if keys == Keys::Free { Vec::new() } else { table.state.business_key.clone() },
    })
}
