//! A query with its parents, each opened once. So what a load records of them is what it has read.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;
use futures::future::BoxFuture;
use tokio::sync::OnceCell;

use super::{QuerySource, gains};
use crate::clock::{self, Time, show_time};
use crate::config::TableName;
use crate::engine::{QueryPlan, Resources};
use crate::lineage::Lineage;
use crate::model::{ParentView, RunsOfParents, SeenParents, Upstream};
use crate::project::{Named, Past, PastRows, present_rows};
use crate::source::{Delivery, Extract, FrameDelivery, Label, Reader};
use crate::store::{LedgerEntry, Table};
use crate::syntax::WantedRows;
use crate::{Error, Result};

/// A parent whose dates a table follows.
pub struct FollowedParent {
    pub name: TableName,
    pub past: Past,
    /// Each of its loads counts as one for a date, which is its run time.
    pub is_by_runs: bool,
}

impl FollowedParent {
    pub fn dates(&self) -> impl Iterator<Item = Time> {
        self.past.ledger.loads().iter().filter_map(|load| self.date_of(load))
    }

    pub fn date_of(&self, load: &LedgerEntry) -> Option<Time> {
        if self.is_by_runs { load.time() } else { load.date() }
    }

    /// Whether it has a load of this very date.
    pub fn has_date(&self, date: Time) -> bool {
        self.past.seen_after(date).extracts.is_some() || (self.is_by_runs && self.dates().any(|own| own == date))
    }

    /// It is another whenever the table is loaded anew.
    pub fn initialized_at(&self) -> Option<Time> {
        let state = &self.past.present.state;
        if self.is_by_runs && state.dates.following.is_none() {
            return self.past.ledger.loads().first()?.started_at();
        }
        state.initialized_at
    }
}

/// What a run for this date sees of these parents.
pub fn seen_after(parents: &[FollowedParent], date: Time) -> SeenParents {
    parents.iter().map(|parent| (parent.name.to_string(), parent.past.seen_after(date))).collect()
}

/// Any other table that the query reads. Most loads need nothing of its past.
pub struct OtherParent {
    pub name: TableName,
    table: Table,
    past: OnceCell<Past>,
}

impl OtherParent {
    /// The id of its last run, or 0 if it has not been loaded.
    pub fn last_run(&self) -> i64 {
        self.table.last_start().map_or(0, clock::execution_id)
    }
}

pub struct OpenQuery {
    pub(super) source: QuerySource,
    /// For each input of the query, its table.
    pub(super) tables: Vec<Named>,
    pub followed: Vec<FollowedParent>,
    pub others: Vec<OtherParent>,
    pub lineage: Lineage,
}

impl OpenQuery {
    pub async fn new(
        source: QuerySource,
        mut followed: Vec<FollowedParent>,
        resources: &Arc<Resources>,
    ) -> Result<Arc<Self>> {
        let project = &source.project;
        let path = &source.label.shown;
        let mut tables = Vec::new();
        let mut others = Vec::<OtherParent>::new();
        let mut present = Vec::new();
        for input in source.query.inputs() {
            let named = Named::by(input, project).map_err(|error| error.at(path))?;
            if let Some(name) = named.configured()
                && !followed.iter().any(|parent| parent.name == *name)
                && !others.iter().any(|parent| parent.name == *name)
            {
                let table = project.open(name).await?;
                if project.looking_back.is_none() {
                    table.check_not_moving()?;
                }
                table.check_not_edited().await?;
                others.push(OtherParent { name: name.clone(), table, past: OnceCell::new() });
            }
            let opened = followed.iter().map(|parent| (&parent.name, parent.past.table()));
            let mut opened = opened.chain(others.iter().map(|parent| (&parent.name, &parent.table)));
            let rows = match opened.find(|(name, _)| Some(*name) == named.configured()) {
                Some((name, _)) if source.planned.contains_key(name) => source.planned[name].rows(),
                Some((name, table)) => present_rows(name, table),
                None => named.rows(project).await,
            };
            present.push(rows.map_err(|error| error.at(path))?);
            tables.push(named);
        }

        let planned = source.planner(resources).plan(&source.query, present).await;
        let lineage = planned.and_then(|plan| plan.lineage()).map_err(|error| error.at(path))?;
        for parent in &mut followed {
            parent.past.only_for(&lineage.columns_read(|input| tables[input].configured() == Some(&parent.name)));
        }
        Ok(Arc::new(Self { source, tables, followed, others, lineage }))
    }

    pub fn text_hash(&self) -> String {
        self.source.label.marks.concat()
    }

    /// The parents that it reads through `new_rows`.
    pub fn incremental_parents(&self) -> impl Iterator<Item = &TableName> {
        let inputs = self.source.query.inputs().iter().zip(&self.tables);
        inputs.filter(|(input, _)| input.wanted == WantedRows::New).filter_map(|(_, table)| table.configured())
    }

    pub(super) async fn past_of<'a>(&self, parent: &'a OtherParent) -> Result<&'a Past> {
        let open = || async {
            let mut past = self.source.project.past_of(&parent.name, &parent.table).await?;
            past.only_for(&self.lineage.columns_read(|input| self.tables[input].configured() == Some(&parent.name)));
            Ok(past)
        };
        parent.past.get_or_try_init(open).await
    }

    /// The past of a parent, whether it is followed or not.
    pub(super) async fn past_of_any(&self, name: &TableName) -> Result<&Past> {
        if let Some(parent) = self.followed.iter().find(|parent| parent.name == *name) {
            return Ok(&parent.past);
        }
        self.past_of(self.other_parent(name)?).await
    }

    fn other_parent(&self, name: &TableName) -> Result<&OtherParent> {
        let parent = self.others.iter().find(|parent| parent.name == *name);
        parent.ok_or_else(|| Error::internal("a parent has not been opened"))
    }

    /// The parents without dates that have had a new delivery since the table's `last` load.
    pub async fn delivered_since(&self, last: &LedgerEntry, new_since: &RunsOfParents) -> Result<Vec<&TableName>> {
        let mut names = Vec::new();
        for parent in &self.others {
            let past = self.past_of(parent).await?;
            let name = parent.name.to_string();
            let seen = last.saw(&name).or_else(|| new_since.get(&name).copied()).unwrap_or(0);
            let then = gains::load_seen_after(past, seen).map(|load| gains::delivery_of(past, load));
            let mut later = past.ledger.loads().iter().filter(|load| load.execution_id > Some(seen));
            if later.any(|load| Some(gains::delivery_of(past, load)) != then) {
                names.push(&parent.name);
            }
        }
        Ok(names)
    }

    /// Whether the query's rows are those of this parent, which is more than a lookup then.
    pub fn is_driven_by(&self, name: &TableName) -> bool {
        self.uses().any(|(used, parent, wanted)| parent.name == *name && (used.is_leading || wanted == WantedRows::New))
    }

    /// The run after which a view shows each parent that is not followed.
    pub fn seen_in(&self, view: &ParentView) -> RunsOfParents {
        let mut runs = RunsOfParents::new();
        for parent in &self.others {
            let name = parent.name.to_string();
            let run = view.after_run.get(&name).copied().unwrap_or(parent.last_run());
            runs.insert(name, run);
        }
        runs
    }

    /// The query's result, for one date if it has one.
    pub fn delivery(self: &Arc<Self>, date: Option<Time>, view: ParentView) -> QueryDelivery {
        let upstream = Upstream { saw: Some(self.seen_in(&view)), ..Upstream::default() };
        let mut label = Label { date, upstream, view, ..self.source.label.clone() };
        if let Some(date) = date {
            label.shown += &format!(" for {}", show_time(date));
            label.parents = seen_after(&self.followed, date);
        }
        QueryDelivery { query: self.clone(), label, refusal: None }
    }
}

pub struct QueryDelivery {
    query: Arc<OpenQuery>,
    pub(super) label: Label,
    /// It is set if the result must not be loaded. The dates before this one still are.
    pub(super) refusal: Option<Error>,
}

impl QueryDelivery {
    async fn rows_of(&self, name: &TableName, wanted: WantedRows, resources: &Arc<Resources>) -> Result<LogicalPlan> {
        let open = &self.query;
        let view = &self.label.view;
        let key = name.to_string();
        let planned = open.source.planned.get(name);
        let for_query = |rows: PastRows, past: &Past| {
            rows.for_query(&open.source.query, planned.map_or(&past.present.columns, |planned| &planned.shape.columns))
        };
        let since = view.new_since.get(&key).copied();

        if let Some(FollowedParent { past, .. }) = open.followed.iter().find(|parent| parent.name == *name) {
            let date = self.label.date.unwrap_or(Time::MAX_UTC);
            let mut rows = past.after_date(date, resources).await?;
            if wanted == WantedRows::New {
                rows = gains::new_rows(past, rows, &past.loads_up_to(date), since, resources).await?;
            }
            return for_query(rows, past);
        }
        if let Some(planned) = planned {
            return planned.rows();
        }
        let parent = open.other_parent(name)?;
        let earlier = view.after_run.get(&key).copied();
        if earlier.is_none() && wanted != WantedRows::New {
            return present_rows(name, &parent.table);
        }

        let past = open.past_of(parent).await?;
        let run = earlier.unwrap_or(parent.last_run());
        let way_on = match wanted {
            WantedRows::New => {
                "this table has the only copy of its new_rows of then, so redo it from a later date; for later redos, make the parent an `append` table"
            }
            _ => "add --current-parents to redo these dates with the rows that it has now",
        };
        let mut rows = past.as_seen_after_run(run, way_on, resources).await?;
        if wanted == WantedRows::New {
            rows = gains::new_rows(past, rows, &gains::loads_after_run(past, run)?, since, resources).await?;
        }
        for_query(rows, past)
    }

    /// The query as it is planned, and the rows that it gets for each of its inputs.
    pub async fn planned(&self, resources: &Arc<Resources>) -> Result<(QueryPlan<'_>, Vec<(&Named, LogicalPlan)>)> {
        let open = &self.query;
        let mut tables = Vec::new();
        for (input, table) in open.source.query.inputs().iter().zip(&open.tables) {
            tables.push(match table {
                Named::Configured(name) => {
                    self.rows_of(name, input.wanted, resources).await.map_err(|error| error.at(name))?
                }
                own => own.rows(&open.source.project).await?,
            });
        }
        let plan = open.source.planner(resources).plan(&open.source.query, tables.clone()).await?;
        Ok((plan, open.tables.iter().zip(tables).collect()))
    }

    async fn result(&self, reader: &Reader) -> Result<FrameDelivery> {
        let (plan, _) = self.planned(&reader.resources).await?;
        Ok(FrameDelivery::new(&self.label.shown, plan.rows(reader.run_time)?))
    }
}

impl Delivery for QueryDelivery {
    fn label(&self) -> &Label {
        &self.label
    }

    fn read<'a>(&'a self, reader: &'a Reader) -> BoxFuture<'a, Result<Extract>> {
        Box::pin(async move {
            let result = match &self.refusal {
                Some(refusal) => Err(refusal.clone()),
                None => self.result(reader).await,
            };
            result.map_err(|error| error.at(&self.label.shown))?.read(reader).await
        })
    }
}
