//! Creates an scd2 table from the history that another tool has kept. Every interval stays as it is.

mod checks;
mod columns;

use std::sync::Arc;

use arrow::array::RecordBatch;
use chrono::{NaiveDate, NaiveDateTime, TimeDelta};
use serde::Serialize;

use self::columns::FileColumns;
use super::feed::Derivation;
use super::ignored::Ignored;
use super::source_time;
use super::source_time::TimeColumn;
use crate::clock::Time;
use crate::compile::plan::{Completion, wrap_list};
use crate::compile::stamped::{self, TableContext};
use crate::compile::templates::{Steps, quoted, template};
use crate::compile::{Basis, Expectation, LoadFacts, NextVersion, Plan};
use crate::config::{Merge, Strategy};
use crate::model::row_change::StoredRow;
use crate::model::{Habits, HistoryFormat, Note, Warning, audit_columns};
use crate::syntax::{identifier, literal};
use crate::text::some_of;
use crate::types::{self, time_value};
use crate::{Error, Result};

/// What the templates in `sql/import/` know.
#[derive(Serialize)]
struct ImportContext<'a> {
    #[serde(flatten)]
    table: TableContext,
    /// The table's source columns.
    columns: Vec<String>,
    start: &'a TimeColumn,
    end: &'a TimeColumn,
    marker: Option<String>,
    /// Each column that may be the marker, as a name and as a string.
    possible_markers: Vec<(String, String)>,
    /// How exports spell a marker, as lists of strings.
    true_words: &'static str,
    false_words: &'static str,
    has_source_time: bool,
    /// The step that has one row for each version, and the one that has them with their audit columns.
    intervals: &'static str,
    versions: &'static str,
    /// The file has the surrogate keys.
    versions_are_numbered: bool,
    /// The columns of a version that `ends` does not copy.
    not_copied: Vec<String>,
    /// The steps whose rows get a new surrogate key.
    new_rows: Vec<&'static str>,
    /// The steps whose rows make up the table, besides the unknown member.
    parts: Vec<&'static str>,
    /// It is set for a change feed.
    #[serde(flatten)]
    derivation: Option<Derivation>,
}

fn options<'a>(basis: &Basis<'a>) -> Result<&'a Merge> {
    match &basis.rules.strategy {
        Strategy::Scd2 { merge, .. } => Ok(merge),
        other => {
            Err(Error::config(format!("only an scd2 table can hold versions, and this one is {}", other.kind().name()))
                .with_help("set `strategy: scd2` on it, or name another table"))
        }
    }
}

/// The columns `_valid_from` and `_valid_to` have to be read, so the plan leaves the audit columns out and not the reader.
pub fn expectation(basis: &Basis<'_>) -> Result<Expectation> {
    options(basis)?;
    Ok(Expectation { keys: basis.rules.business_key.clone(), is_history: true, ..Expectation::default() })
}

/// In every zone the year 9999 begins after this.
fn end_of_time() -> Option<Time> {
    NaiveDate::from_ymd_opt(9998, 12, 31).map(|day| NaiveDateTime::from(day).and_utc())
}

pub fn plan(basis: &Basis<'_>, facts: &LoadFacts<'_>, format: &HistoryFormat) -> Result<Plan> {
    let config = options(basis)?;
    let file = FileColumns::sort(facts.delivered, format, basis.rules, config)?;
    // How the file writes its numbers and dates says nothing of the extracts to come.
    let facts = &LoadFacts { delivered: &file.kept, habits: Habits::default(), ..facts.clone() };
    let layout = stamped::layout(basis, facts, audit_columns::stamp_and_validity())?;

    let mut table = TableContext::new(basis, &layout, None);
    table.keeps_versions = true;
    table.unknown_since = match config.first_valid_from {
        Some(_) => "run.first_valid_from",
        None => "coalesce((SELECT min(_valid_from) FROM versions), run.started_at)",
    };
    let mut new_rows = vec!["versions"];
    new_rows.extend(config.is_feed().then_some("ends"));
    let mut parts = Vec::new();
    if config.surrogate_key.is_none() {
        parts = std::mem::take(&mut new_rows);
    } else if file.has_surrogate_key {
        parts.push(new_rows.remove(0));
    }
    parts.extend((!new_rows.is_empty()).then_some("numbered"));
    let remembered = source_time::remembered(config);
    let not_copied = if file.has_surrogate_key { Vec::from_iter(table.surrogate_key.clone()) } else { Vec::new() };
    let context = ImportContext {
        table,
        not_copied,
        columns: quoted(&types::names(&layout.source)),
        start: &file.start,
        end: &file.end,
        marker: file.marker.as_deref().map(identifier),
        possible_markers: file.possible_markers.iter().map(|name| (identifier(name), literal(name))).collect(),
        true_words: "'true', 't', 'yes', 'y', '1'",
        false_words: "'false', 'f', 'no', 'n', '0'",
        has_source_time: config.valid_from.is_some(),
        intervals: if file.marker.is_some() { "unmarked" } else { "intervals" },
        versions: "versions",
        versions_are_numbered: file.has_surrogate_key,
        new_rows,
        parts,
        derivation: remembered
            .as_ref()
            .filter(|time| time.is_feed)
            .map(|time| Derivation::new(&layout.source, &layout.key, time, Ignored::default())),
    };

    let mut plan = stamped::plan(basis, facts, &layout, steps(basis, config, &context)?, "import")?;
    plan.header.extend(wrap_list("Left out", file.left_out.clone()));
    if !file.left_out.is_empty() {
        plan.notes
            .push(format!("left out as bookkeeping: {}; `rename:` keeps a column", some_of(&file.left_out)).into());
    }
    let later_zone = config.time_zone.as_deref().unwrap_or("UTC");
    if let Some((zone, column)) = format.time_zone.as_ref().zip(config.valid_from.as_ref())
        && zone != later_zone
    {
        plan.notes.push(Note::warning(Warning::Reading, format!(
            "--time-zone holds for this file alone: in later extracts, a value of {column} without a zone is in {later_zone} \
             and not in {zone}; `time_zone` on the system changes that"
        )));
    }
    plan.run.push(("end_of_time".into(), time_value(end_of_time())));
    plan.run.push(("tomorrow".into(), time_value(Some(facts.start + TimeDelta::days(1)))));
    source_time::add_latest_time(&mut plan, config, facts);
    if config.first_valid_from.is_some() {
        plan.run.push(("first_valid_from".into(), time_value(config.first_valid_from)));
    }
    if config.surrogate_key.is_some() {
        plan.run.push(("last_surrogate".into(), basis.last_surrogate().into()));
    }
    plan.next.split = super::by_currency();
    plan.next.state.valid_from = remembered;
    plan.next.state.initialized_at = Some(facts.start);
    plan.completion = Some(Completion { step: "extent", complete: Arc::new(remember_extent) });
    layout.complete(&mut plan, None);
    plan.source = file.all;
    Ok(plan)
}

fn steps(basis: &Basis<'_>, config: &Merge, context: &ImportContext<'_>) -> Result<Steps> {
    let mut steps = Steps::new(context);
    context.table.erasures.add_steps(&mut steps, false)?;
    if context.start.needs_check() || context.end.needs_check() {
        steps.guard(template!("import/not_times"), checks::not_times)?;
    }
    if !context.possible_markers.is_empty() {
        steps.guard(template!("import/unnamed_marker"), checks::unnamed_marker)?;
    }
    if context.marker.is_some() {
        steps.guard(template!("import/unclear_marker"), checks::unclear_marker)?;
    }
    steps.view(template!("import/intervals"))?;
    let takes_truncates = config.truncate_when.is_some();
    steps.guard(template!("import/incomplete"), move |finding| checks::incomplete(finding, takes_truncates))?;
    if basis.rules.unknown_member {
        steps.guard(template!("import/sentinel_rows"), checks::sentinel_rows)?;
    }
    if context.marker.is_some() {
        steps.stage(template!("import/unmarked"))?;
    }
    steps.guard(template!("import/backwards"), checks::backwards)?;
    steps.guard(template!("scd2/overlapping"), checks::overlaps)?;
    if context.versions_are_numbered {
        steps.guard(template!("import/wrong_surrogates"), checks::wrong_surrogates)?;
    }
    steps.stage(template!("import/versions"))?;
    steps.guard(template!("import/ahead"), checks::ahead)?;
    if source_time::refuses_future(config) {
        steps.guard(template!("scd2/time/begins_in_future"), checks::begins_in_future)?;
    }
    if config.is_feed() {
        steps.guard(template!("import/dormant"), checks::dormant)?;
        steps.stage(template!("feed/ends"))?;
    }
    if !context.new_rows.is_empty() {
        steps.stage(template!("import/numbered"))?;
    }
    if basis.rules.unknown_member {
        steps.stage(template!("shared/unknown_member"))?;
    }
    steps.stage(template!("import/counts"))?;
    steps.guard(template!("import/empty"), checks::empty)?;
    steps.stage(template!("import/extent"))?;
    steps.end(&context.parts, false)?;
    Ok(steps)
}

/// The table goes on from the end of the history, as if it had merged an extract of that date.
fn remember_extent(extent: &RecordBatch, next: &mut NextVersion) -> Result<()> {
    let extent = StoredRow::all(extent).next().ok_or_else(|| Error::internal("the step `extent` has no row"))?;
    let state = &mut next.state;
    state.imported_until = extent.time("last_boundary").or(state.lasting.last_start);
    state.last_run_time = state.imported_until;
    state.last_extract = state.imported_until;
    state.lasting.last_surrogate = state.lasting.last_surrogate.max(extent.number("last_surrogate").unwrap_or(0));
    Ok(())
}
