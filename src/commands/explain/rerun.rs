//! Runs a past load's own steps over the rows of one key.
//!
//! Each delivered row has its number as a [tag](crate::lineage::tags), so a row of any step tells which line it is from.
//! No guard runs, since those judge the whole extract, and the run's record has their verdict.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Int64Array, RecordBatch};
use arrow::datatypes::DataType;
use datafusion::logical_expr::LogicalPlan;

use super::{Case, Explainer, trust};
use crate::commands::past_load::PastLoad;
use crate::compile::{COUNTS, Plan, Staging, Step, Traits, compiler, explain, script};
use crate::config::Input;
use crate::dates::QueryDelivery;
use crate::engine::{Session, constants, fit_columns, no_rows, staged_batch};
use crate::lineage::tags::{InGroups, tag_name, with_tags, without_tags};
use crate::load::given_inputs;
use crate::model::row_change::{Row, StoredRow};
use crate::model::{Key, Operation, key_part};
use crate::project::{Past, PastRows};
use crate::source::{Delivery, Extract, check_same_files};
use crate::store::Table;
use crate::syntax::{Branch, number_outcomes};
use crate::text::same_names;
use crate::types::{self, Column};
use crate::{Error, Result};

/// More rows than this are not one key's.
const MAX_ROWS: usize = 100_000;

/// The steps whose rows the story tells of, besides the checks.
const WATCHED: [&str; 13] = [
    "selected",
    "allowed",
    "quarantined",
    "passed",
    "keyed",
    "candidates",
    "events",
    "batch",
    "accepted",
    "changes",
    "stretch_changes",
    "inserted",
    "added",
];

/// A load's extract and plan, as they were but for the keys that have been erased since.
pub struct Prepared<'a> {
    pub load: &'a PastLoad<'a>,
    pub plan: Plan,
    pub extract: Extract,
    /// It is set for a `logic` table.
    pub query: Option<Arc<QueryDelivery>>,
    before: Table,
}

pub async fn prepare<'a>(
    explainer: &Explainer<'_>,
    load: &'a PastLoad<'a>,
    past: Option<&Past>,
) -> Result<Prepared<'a>> {
    let run = load.run;
    if run.is(Operation::Import) {
        return Err(Error::table("it was an import, which merges nothing"));
    }
    // The extract still has the values of such a key, and nothing tells any more which that is.
    if load.table.erasure_list().await?.last_forget > Some(run.execution_id) {
        return Err(Error::table("an erased key has been taken off the list since, whose values its extract may have"));
    }
    let erased = load.table.erased_keys().await?;
    let before = load.table_before().await?;

    let mut query = None;
    let delivery: Arc<dyn Delivery> = match &load.config.input {
        Input::Logic { .. } => {
            query.insert(Arc::new(load.query_however_it_can(explainer.project, past).await?)).clone()
        }
        Input::Source { .. } if run.execution_id >= explainer.pending_from => load.delivery_or_database().await?,
        Input::Source { .. } => load.delivery(None).await?,
    };
    let again = load.load(delivery.as_ref());
    let extract = again.read_with_origins(&before, &erased).await?;
    check_same_files(&extract.files, &run.source_files)?;
    let plan = again.compile(&before, &erased, &extract)?;
    Ok(Prepared { load, plan, extract, query, before })
}

/// A row of a step.
pub struct Traced {
    /// The number of the delivered row that it is made of, if there is one.
    pub origin: Option<usize>,
    pub values: Row,
}

pub struct Rerun<'a> {
    pub prepared: Prepared<'a>,
    /// The key's rows in `source`, in `unreadable`, in `target`, and in the steps that the story tells of.
    rows: HashMap<String, Vec<Traced>>,
    /// The rows of the step that names the outcomes, each with the number of its branch. It has the unchanged ones too.
    pub decided: Vec<(Traced, usize)>,
    pub branches: Vec<Branch>,
    pub unreadable_without_key: usize,
    /// Why the steps have run without the stored rows, if they have. Then only those up to `batch` tell what the run did.
    pub lacks_stored_rows: Option<Error>,
    /// The steps that have run.
    steps: Vec<Step>,
}

/// Picks a key's rows from relations, in one session.
struct Picker<'a> {
    session: &'a Session,
    key: &'a Key,
}

impl Picker<'_> {
    /// The step that picks them from `rows`, and its plan. `None` if no row can have the key.
    async fn pick(&self, name: &str, rows: LogicalPlan, with_keyless: bool) -> Result<(Option<Step>, LogicalPlan)> {
        let columns = types::columns_of(rows.schema().as_arrow());
        let Some(key) = self.key.as_stored_in(&columns) else { return Ok((None, no_rows(rows.schema().inner())?)) };
        let whole = format!("whole_{name}");
        let step = explain::of_key(name, &whole, &key.columns, with_keyless, &columns)?;
        self.session.bind(&whole, rows)?;
        self.session.bind("wanted", constants(key.values())?)?;
        let picked = self.session.plan(&step.sql).await?;
        Ok((Some(step), picked))
    }

    async fn fetch(&self, rows: LogicalPlan) -> Result<RecordBatch> {
        let batch = self.session.fetch(rows, Some(MAX_ROWS + 1)).await?;
        if batch.num_rows() > MAX_ROWS {
            return Err(Error::config("more than 100,000 rows have these values"));
        }
        Ok(batch)
    }

    async fn traced(&self, rows: LogicalPlan, with_keyless: bool) -> Result<Vec<Traced>> {
        let batch = self.fetch(self.pick("watched", rows, with_keyless).await?.1).await?;
        let columns = types::columns_of(batch.schema_ref());
        let origin = |row: StoredRow<'_>| usize::try_from(row.number(&tag_name(0))?).ok();
        let mut traced: Vec<_> =
            StoredRow::all(&batch).map(|row| Traced { origin: origin(row), values: row.values(&columns) }).collect();
        traced.sort_by_key(|row| row.origin);
        Ok(traced)
    }
}

impl<'a> Rerun<'a> {
    pub async fn of(case: Case<'_>, prepared: Prepared<'a>) -> Result<Self> {
        let plan = &prepared.plan;
        let is_merge = prepared.load.config.rules.strategy.merge().is_some();
        if is_merge && !same_names(&plan.next.state.business_key, &case.key.columns) {
            return Err(Error::table(format!("the table's key was {} then", plan.next.state.business_key.join(", "))));
        }
        let session = Session::new(case.explainer.resources, prepared.extract.rows.rows()).with_run_time(plan.clock);
        let picker = Picker { session: &session, key: case.key };
        let mut rerun = Self {
            prepared,
            rows: HashMap::new(),
            decided: Vec::new(),
            branches: Vec::new(),
            lacks_stored_rows: None,
            unreadable_without_key: 0,
            steps: Vec::new(),
        };
        rerun.bind_source(case, &picker).await?;
        rerun.bind_target(case, &picker).await?;
        rerun.run_steps(&picker).await?;
        if rerun.lacks_stored_rows.is_some() {
            rerun.rows.remove("accepted");
        }
        trust::check(case, &rerun).await?;
        Ok(rerun)
    }

    /// The key's rows in a step. `None` if the plan has no such step.
    pub fn rows_in(&self, step: &str) -> Option<&[Traced]> {
        self.rows.get(step).map(Vec::as_slice)
    }

    /// Those of the key's rows that the list of erased keys gets, and those that it lets through.
    fn around_erasures(&self) -> Option<(&[Traced], &[Traced])> {
        self.rows_in("selected").or(self.rows_in("source")).zip(self.rows_in("allowed"))
    }

    /// Whether all its delivered rows are left out as erased, and it has no stored one.
    pub fn has_only_erased_rows(&self) -> bool {
        let is_stored = self.rows_in("target").is_some_and(|rows| !rows.is_empty());
        !is_stored && self.around_erasures().is_some_and(|(all, allowed)| !all.is_empty() && allowed.is_empty())
    }

    /// Whether the list takes some of its delivered values or rows away, and not all.
    pub fn has_erased_values(&self) -> bool {
        let is_whole = |(all, allowed): (&[Traced], &[Traced])| {
            all.iter().map(|row| &row.values).eq(allowed.iter().map(|row| &row.values))
        };
        !self.has_only_erased_rows() && !self.around_erasures().is_none_or(is_whole)
    }

    /// A name of the templates, as this plan has it.
    pub fn own_name(&self, name: &str) -> String {
        format!("{name}{}", self.prepared.plan.suffix)
    }

    pub fn script(&self, title: String) -> String {
        let header = [
            title,
            "These are the steps of that run's plan, without its guards. `wanted` is one row with the parts of the key.".into(),
            "`whole_source` is the extract, `whole_target` the table before the run, and `run` as in the plan.".into(),
        ];
        script(&header, "", &self.steps)
    }

    /// Binds the extract, and all other inputs but the stored rows.
    async fn bind_source(&mut self, case: Case<'_>, picker: &Picker<'_>) -> Result<()> {
        let Prepared { plan, extract, before, .. } = &self.prepared;
        let resources = case.explainer.resources;
        let session = picker.session;
        for (name, rows) in given_inputs(plan, Some(extract), &before.location, None, resources).await? {
            session.bind(name, rows)?;
        }
        session.bind("run", constants(plan.run.clone())?)?;

        let mut columns = plan.source.clone();
        columns.push(Column::new(tag_name(0), DataType::Int64));
        let mut source = fit_columns(extract.rows.numbered(&tag_name(0), resources)?.plan("source")?, &columns)?;
        // Other keys' rows tell which scopes and which snapshots have been delivered.
        if plan.step("scopes").is_none() && !plan.has_distant_repeats {
            let (step, picked) = picker.pick("source", source, self.truncates()).await?;
            self.steps.extend(step);
            source = session.keep("source", &picked).await?;
        }
        session.bind("source", without_tags(source.clone())?)?;
        self.rows.insert("source".into(), picker.traced(source, false).await?);

        let parts: Option<Vec<_>> = case.key.columns.iter().map(|name| self.key_part_in_unreadable(name)).collect();
        if let (Some(unreadable), Some(parts)) = (&self.prepared.extract.unreadable, parts) {
            let picker = Picker { session, key: &case.key.renamed(parts) };
            let rows = unreadable.rows.plan("unreadable")?;
            let own = picker.traced(rows.clone(), false).await?;
            self.unreadable_without_key =
                session.frame(picker.pick("watched", rows, true).await?.1).count().await? - own.len();
            self.rows.insert("unreadable".into(), own);
        }
        Ok(())
    }

    fn truncates(&self) -> bool {
        self.prepared.plan.step("swept").is_some()
    }

    fn key_part_in_unreadable(&self, column: &str) -> Option<String> {
        let key = &self.prepared.load.config.rules.business_key;
        key.iter().position(|name| crate::text::same_name(name, column)).map(key_part)
    }

    async fn bind_target(&mut self, case: Case<'_>, picker: &Picker<'_>) -> Result<()> {
        let plan = &self.prepared.plan;
        let resources = case.explainer.resources;
        let is_read = plan.builds_on_stored_rows && plan.target.row_id.is_some();
        let mut columns = plan.target.columns.clone();
        let mut stored = no_rows(&types::schema_of(&columns))?;
        match self.rows_before(case).await {
            Ok(Some(before)) => {
                let (step, picked) = picker.pick("target", before.rows, self.truncates()).await?;
                self.steps.extend(step.map(|step| Step { name: plan.stored_input().to_owned(), ..step }));
                stored = staged_batch("target", &picker.fetch(picked).await?, resources)?;
            }
            Err(error) if is_read => self.lacks_stored_rows = Some(error),
            Ok(None) | Err(_) => {}
        }
        self.rows.insert("target".into(), picker.traced(stored.clone(), false).await?);

        let stored = if is_read { fit_columns(stored, &columns)? } else { no_rows(&types::schema_of(&columns))? };
        let batch = picker.fetch(stored).await?;
        let mut values = batch.columns().to_vec();
        if let Some(name) = &plan.target.row_id {
            columns.push(Column::new(name, DataType::Int64));
            values.push(Arc::new(Int64Array::from_iter_values((0..).take(batch.num_rows()))));
        }
        let target = types::batch_of(types::schema_of(&columns), values, batch.num_rows())?;
        picker.session.bind(plan.stored_input(), staged_batch("target", &target, resources)?)
    }

    /// They come from the files of that time, or else from the table's own rows. `None` if the load began anew.
    async fn rows_before(&self, case: Case<'_>) -> Result<Option<PastRows>> {
        let Prepared { load, before, .. } = &self.prepared;
        let (Some(past), Some(stored), false) = (case.past, &before.stored, load.settings.init) else {
            return Ok(None);
        };
        if let Some(rows) = past.rows_of_version(Some(stored.version)).await? {
            return Ok(Some(rows));
        }
        let position = past.ledger.position_of(stored.version);
        if let Some(position) = position.filter(|_| !past.compiler.traits().takes_older_extracts)
            && let Some(rows) = past.with_loads(&Vec::from_iter(0..=position), case.explainer.resources).await?
        {
            return Ok(Some(rows));
        }
        let remover = past.present.state.remover_of(stored.version);
        Err(Error::table(format!("{remover} has removed the rows that it began with")))
    }

    pub fn traits(&self) -> Traits {
        compiler(self.prepared.plan.next.state.strategy).traits()
    }

    async fn run_steps(&mut self, picker: &Picker<'_>) -> Result<()> {
        let plan = &self.prepared.plan;
        let session = picker.session;
        let is_row_check =
            |step: &Step| plan.outputs.checks.iter().any(|check| check.step == step.name && check.query.is_none());
        let is_guard = |step: &Step| plan.outputs.guards.iter().any(|guard| guard.step == step.name);
        let is_needed = |step: &&Step| {
            is_row_check(step) || (step.staging != Staging::OnRequest && step.name != COUNTS && !is_guard(step))
        };
        let mut steps: Vec<_> = plan.steps.iter().filter(is_needed).cloned().collect();
        if plan.next.state.timeline.is_some() {
            steps.push(explain::stretch_changes(&plan.suffix)?);
        }
        let deciding = if plan.step("outcomes").is_some() { "outcomes" } else { "changes" };
        let run = async |name: &str, sql: &str| {
            session.keep(name, &with_tags(&session.plan(sql).await?, InGroups::Dropped)?).await
        };

        for step in steps {
            let rows = run(&step.name, &step.sql).await?;
            if step.name == deciding {
                let (numbered, branches) = number_outcomes(&step.sql)?;
                let outcome = format!("_outcome{}", plan.suffix);
                for row in picker.traced(run("decided", &numbered).await?, false).await? {
                    let number = row.values.get(&outcome).and_then(|number| number.as_str()?.parse().ok());
                    self.decided.push((row, number.ok_or_else(|| Error::internal("a row has no outcome"))?));
                }
                self.branches = branches;
            }
            if WATCHED.contains(&step.name.as_str()) || is_row_check(&step) {
                // A truncate loses its key on the way.
                let with_keyless = plan.step("swept").is_some() && step.name != "added";
                self.rows.insert(step.name.clone(), picker.traced(rows.clone(), with_keyless).await?);
            }
            session.bind(&step.name, without_tags(rows)?)?;
            self.steps.push(step);
        }
        Ok(())
    }
}
