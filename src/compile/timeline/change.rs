//! The plans that change a timeline: adding snapshots, and giving it another list of timestamps.

use std::sync::Arc;

use arrow::array::{AsArray, RecordBatch};
use serde::Serialize;

use super::layout::TimelineColumns;
use super::{TimelineContext, layout};
use crate::clock::Time;
use crate::compile::checks::RowChecks;
use crate::compile::erasure::Erasures;
use crate::compile::merge::Carrying;
use crate::compile::plan::Completion;
use crate::compile::templates::{Steps, fetched, template};
use crate::compile::{Basis, Finding, LoadFacts, NextVersion, Plan, REMOVED, ROW_ID};
use crate::message::message;
use crate::model::{Definition, RunValues, Split, Timestamp, timestamp};
use crate::types::type_name;
use crate::{Error, Result};

#[derive(Serialize)]
struct ChangeContext {
    #[serde(flatten)]
    timeline: TimelineContext,
    /// The step that has the rows to load: `source`, or what `where` and the erased keys leave of it.
    rows: &'static str,
    erasures: Erasures,
    filter: Option<String>,
    checks: RowChecks,
    /// A timeline has no delete rows.
    delete_when: (),
    truncate_when: (),
    /// A known snapshot may come with other rows.
    replace: bool,
    /// No snapshot is added, and only the list of timestamps changes.
    relisting: bool,
    /// The columns of a stored row that are not its values.
    not_values: Vec<String>,
}

impl ChangeContext {
    fn new(timeline: TimelineContext) -> Self {
        let mut not_values = vec![timeline.from.clone(), timeline.to.clone(), timeline.count.clone()];
        not_values.push(ROW_ID.to_owned());
        Self {
            timeline,
            rows: "source",
            erasures: Erasures::default(),
            filter: None,
            checks: RowChecks::default(),
            delete_when: (),
            truncate_when: (),
            replace: false,
            relisting: false,
            not_values,
        }
    }
}

/// Adds snapshots. Creating a timeline is adding to an empty one.
pub fn add(basis: &Basis<'_>, facts: &LoadFacts<'_>) -> Result<Plan> {
    let snapshot_time = layout::snapshot_time(basis, facts)?;
    let (mut layout, timeline) = layout::layout(basis, facts.delivered, snapshot_time)?;
    layout.erasures = Erasures::of_load(basis.erased_rules(), basis.rules, &layout.delivered(), facts.has_rows)?;
    let filter = layout.filter(basis.rules)?;
    let context = ChangeContext {
        rows: layout.erasures.loaded_rows(filter.is_some()),
        erasures: layout.erasures.clone(),
        filter: filter.as_ref().map(|condition| condition.sql.clone()),
        checks: RowChecks::resolve(&basis.rules.checks, &layout, &Carrying::default())?,
        replace: basis.flags.replace_snapshots,
        ..ChangeContext::new(TimelineContext::new(&timeline, snapshot_time.is_none()))
    };
    let steps = adding_steps(&context, &timeline)?.finish(&timeline.with_timestamp())?;

    let mut state = basis.next_state(facts);
    state.business_key.clone_from(&basis.rules.business_key);
    state.timeline = Some(timeline.names.clone());
    let mut plan = Plan::new(steps, &layout.columns, state, Split::None);
    plan.header.push(match basis.flags.is_standalone {
        true => "timeline: add snapshots".to_owned(),
        false => format!("{}: timeline of {}", facts.table, facts.origin),
    });
    plan.header.push(match snapshot_time {
        Some(_) => format!("The rows are one snapshot, at run.snapshot_time ({}).", type_name(timeline.data_type())),
        None => format!("The column {} tells the snapshots apart.", timeline.names.timestamp_column),
    });
    plan.header.extend(outline(&timeline));
    plan.brief = brief(&context, &timeline);
    plan.foreign.extend(filter.filter(|condition| !condition.portable).map(|_| "source.where"));

    let known = basis.remembered().map(|state| timeline.ticks(state)).transpose()?.unwrap_or_default();
    plan.run.push(("known_timestamps".into(), timestamp::to_list(&known, timeline.data_type())?));
    if let Some(time) = snapshot_time {
        let tick = time.exact_tick(timeline.data_type())?;
        plan.run.push(("snapshot_time".into(), timestamp::to_scalar(Some(tick), timeline.data_type())?));
    }
    plan.has_distant_repeats = snapshot_time.is_none();
    plan.completion = Some(storing_the_list(timeline));
    context.checks.complete(&mut plan, &layout);
    layout.complete(&mut plan, basis.table());
    Ok(plan)
}

fn adding_steps(context: &ChangeContext, timeline: &TimelineColumns) -> Result<Steps> {
    let mut steps = Steps::new(context);
    context.checks.add_steps(&mut steps, context.filter.is_some(), &context.erasures)?;
    steps.view(template!("timeline/snapshots"))?;
    if context.timeline.timestamp_column.is_some() {
        let column = timeline.names.timestamp_column.clone();
        steps.guard(template!("timeline/undated"), move |finding| undated(finding, &column))?;
    }
    steps.stage(template!("timeline/known"))?;
    steps.stage(template!("timeline/arrived"))?;
    steps.stage(template!("timeline/repeats"))?;
    if context.replace {
        steps.stage(template!("timeline/conflicts"))?;
    } else {
        steps.guard(template!("timeline/conflicts"), conflicts)?;
    }
    steps.stage(template!("timeline/timestamps"))?;
    steps.stage(template!("timeline/extents"))?;
    steps.guard(template!("timeline/unlisted"), unlisted)?;
    steps.stage(template!("timeline/leaving"))?;
    add_replaced(&mut steps)?;
    steps.stage(template!("timeline/remains"))?;
    steps.view(template!("timeline/stretches/pieces"))?;
    add_stretches(&mut steps)?;
    steps.stage(template!("timeline/counts"))?;
    steps.end(&["inserted"], true)?;
    Ok(steps)
}

/// Adds the steps from `leaving` to the stored rows of those stretches.
fn add_replaced(steps: &mut Steps) -> Result<()> {
    steps.stage(template!("timeline/removed"))?;
    steps.view(fetched("replaced", REMOVED, "Those rows."))
}

/// Adds the steps from `pieces` to `inserted`.
fn add_stretches(steps: &mut Steps) -> Result<()> {
    steps.stage(template!("timeline/stretches/grouped"))?;
    steps.stage(template!("timeline/stretches/broken"))?;
    steps.view(template!("timeline/stretches/stretches"))?;
    steps.view(template!("timeline/stretches/inserted"))
}

/// Adds the steps that make the longest stretches of an erasure's rows, and gives what they need in `run`.
pub fn rejoin_erased(table: Definition<'_>, steps: &mut Steps) -> Result<RunValues> {
    let timeline = TimelineColumns::of(table)?;
    steps.know(&TimelineContext::new(&timeline, true));
    steps.stage(template!("timeline/relist/relisted").named("timestamps"))?;
    steps.view(template!("erase/pieces"))?;
    add_stretches(steps)?;
    Ok(vec![("new_timestamps".into(), timestamp::to_list(&timeline.ticks(table.state)?, timeline.data_type())?)])
}

/// Gives the timeline another list of timestamps. With `append`, these come after the stored ones.
pub fn relist(table: Definition<'_>, timestamps: &[Timestamp], append: bool, start: Time) -> Result<Plan> {
    let timeline = TimelineColumns::of(table)?;
    let data_type = timeline.data_type();
    let mut ticks = timestamps.iter().map(|timestamp| timestamp.exact_tick(data_type)).collect::<Result<Vec<_>>>()?;
    ticks.sort_unstable();
    ticks.dedup();
    // Setting the list is also how a broken one is mended.
    let known = if append { timeline.ticks(table.state)? } else { timeline.ticks(table.state).unwrap_or_default() };
    if append {
        if let (Some(&last), Some(&first)) = (known.last(), ticks.first())
            && first <= last
        {
            let first = Timestamp::from_tick(first, data_type);
            let last = Timestamp::from_tick(last, data_type);
            return Err(Error::config(format!("{first} is not after the timeline's last timestamp, {last}"))
                .with_help("to put an empty snapshot earlier, add a source without rows with `timeline add --at`"));
        }
        ticks = [known.clone(), ticks].concat();
    }

    let context = ChangeContext { relisting: true, ..ChangeContext::new(TimelineContext::new(&timeline, true)) };
    let mut steps = Steps::new(&context);
    steps.stage(template!("timeline/known"))?;
    steps.stage(template!("timeline/relist/relisted").named("timestamps"))?;
    steps.stage(template!("timeline/extents"))?;
    steps.guard(template!("timeline/unlisted"), unlisted)?;
    steps.stage(template!("timeline/relist/bordering").named("leaving"))?;
    add_replaced(&mut steps)?;
    steps.view(template!("timeline/stretches/pieces"))?;
    add_stretches(&mut steps)?;
    steps.stage(template!("timeline/relist/relist_counts").named("counts"))?;
    steps.end(&["inserted"], true)?;

    let mut plan =
        Plan::new(steps.finish(&timeline.with_timestamp())?, table.columns, table.state.clone(), Split::None);
    plan.header.push("timeline: set the list of timestamps".into());
    plan.run.push(("known_timestamps".into(), timestamp::to_list(&known, data_type)?));
    plan.run.push(("new_timestamps".into(), timestamp::to_list(&ticks, data_type)?));
    plan.next.state.lasting.last_start = Some(start);
    plan.completion = Some(storing_the_list(timeline));
    plan.explain_inputs();
    Ok(plan)
}

/// The step `timestamps` is the new list. Its columns are the timestamp, its position, and whether the run adds it.
fn storing_the_list(timeline: TimelineColumns) -> Completion {
    let complete = move |list: &RecordBatch, next: &mut NextVersion| {
        let ticks = timestamp::from_array(list.column(0))?;
        if let Some(is_added) = list.columns().get(2).and_then(|flags| flags.as_boolean_opt()) {
            let added = timestamp::from_array(&arrow::compute::filter(list.column(0), is_added)?)?;
            next.snapshots = added.first().copied().zip(added.last().copied());
        }
        next.state.timestamps = Some(timestamp::to_property(&ticks, timeline.data_type()));
        next.split = timeline.split(&ticks)?;
        Ok(())
    };
    Completion { step: "timestamps", complete: Arc::new(complete) }
}

/// What the header of the script says of its steps.
fn outline(timeline: &TimelineColumns) -> [String; 4] {
    let [from, to, count] = timeline.names.system_columns();
    [
        format!("A stored row is a stretch: each snapshot from {from} to {to}, both included, had these values {count} times."),
        "In outline: the steps number the snapshots (`timestamps`) and take out the stretches that a new snapshot touches".into(),
        "(`replaced`). What is left of those and the new snapshot's rows are `pieces`. The pieces of a row that touch and".into(),
        "have the same count are joined (`stretches`), and written (`inserted`).".into(),
    ]
}

fn brief(context: &ChangeContext, timeline: &TimelineColumns) -> Vec<String> {
    let [from, to, count] = timeline.names.system_columns();
    let mut sentences = Vec::new();
    sentences.extend(context.filter.as_ref().map(|condition| format!("Only the rows where {condition} are read.")));
    sentences.push(match context.timeline.timestamp_column {
        Some(_) => format!("The column {} says which snapshot a row is in.", timeline.names.timestamp_column),
        None => "The extract is one snapshot, at the run time.".into(),
    });
    sentences.extend([
        "There is no key. Two rows are the same if all their values are.".into(),
        format!(
            "A stored row stands for a stretch of snapshots, from {from} to {to}, which each had it {count} times."
        ),
        "A new snapshot goes in at its place in time, also between two stored ones.".into(),
        "A stretch grows if the snapshot next to it has the row just as often.".into(),
        "A stretch ends before a snapshot that lacks the row or has it more or less often.".into(),
        "Any other delivered row begins a stretch.".into(),
        "A snapshot that the timeline has already changes nothing. The run fails if it comes with other rows.".into(),
    ]);
    sentences
}

fn undated(finding: &Finding<'_>, column: &str) -> Error {
    let count = finding.cell("row_count");
    let source = finding.source;
    Error::data(format!("{count} row(s) of {source} have NULL in the timestamp column {column}"))
        .with_help("give every row a timestamp, or leave such rows out with source.where")
}

fn conflicts(finding: &Finding<'_>) -> Error {
    let snapshots = finding.examples();
    let source = finding.source;
    Error::data(message!["the timeline has the snapshot ", snapshots, " already, with other rows than ", source])
        .with_help("to put the new rows in its place, use `pipetree timeline add --replace`")
}

fn unlisted(finding: &Finding<'_>) -> Error {
    let fault = message!["stored rows start or end at ", finding.examples(), ", which the list of timestamps lacks"];
    let help = "the list in adp.timestamps must have every stored FROM and TO; set it with `pipetree timeline timestamps --set`";
    Error::table(fault).with_help(help)
}
