//! Cuts an optimized plan into jobs.
//!
//! A plan whose tables are [dealt out](leaves::Dealt) among tasks gives its rows a share at a time, as long as each of its
//! nodes finds in one share all the rows that it has to bring together. That is so for a join or a grouping by a key by
//! which the rows are in their buckets already. Elsewhere the plan is cut: what lies below is run as a job of its own, which
//! shuffles or gathers the rows. The SQL is not looked at, so this holds for the steps and for users' queries alike.

mod fragment;
mod groups;
mod joins;
mod leaves;
mod windows;

use std::sync::Arc;

use arrow::datatypes::{Field, Schema};
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, FetchType, LogicalPlan, LogicalPlanBuilder, Projection, SkipType, Subquery, lit};
use datafusion::prelude::DataFrame;
use futures::TryStreamExt;

use self::leaves::{Leaf, deal_out, is_only_here, leaves_of};
use super::ballista::survives_the_way;
use super::rows::SharedTable;
use super::{Bucketing, RowWriter, SharedRows, Workplace};
use crate::engine::executor::Boxed;
use crate::engine::interpreter::{does_work, rows_scanned};
use crate::engine::{Resources, Session};
use crate::model::thresholds;
use crate::{Error, Result};

pub use fragment::{FragmentShare, SentPlan, StageJob};
pub use leaves::{check_off, is_at_hand, reads_rows_held_here};

/// How the rows of a plan are spread over the tasks that run it.
#[derive(Debug, Clone, PartialEq)]
pub enum Spread {
    /// Any task that runs it gets all rows.
    Whole,
    /// Each task gets a share. If a key is given, rows are in the bucket of the hash of those columns.
    Shares { key: Option<Vec<usize>> },
}

/// What is left of a plan once the jobs below it have run.
#[derive(Debug, Clone)]
pub struct Fragment {
    pub plan: LogicalPlan,
    pub spread: Spread,
}

impl Fragment {
    fn whole(plan: LogicalPlan) -> Self {
        Self { plan, spread: Spread::Whole }
    }

    fn shares(plan: LogicalPlan, key: Option<Vec<usize>>) -> Self {
        Self { plan, spread: Spread::Shares { key } }
    }

    fn key(&self) -> Option<&[usize]> {
        if let Spread::Shares { key } = &self.spread { key.as_deref() } else { None }
    }

    /// For each part of its key, the place of the expression that is that column. `None` if one is not among them.
    fn key_among(&self, exprs: &[Expr]) -> Option<Vec<usize>> {
        let place = |&part: &usize| exprs.iter().position(|expr| place_of(expr, self.plan.schema()) == Some(part));
        self.key()?.iter().map(place).collect()
    }
}

/// The place of the column that an expression is, if it is one.
fn place_of(expr: &Expr, schema: &DFSchema) -> Option<usize> {
    match expr {
        Expr::Alias(alias) => place_of(&alias.expr, schema),
        Expr::Column(column) => schema.maybe_index_of_column(column),
        _ => None,
    }
}

/// The node over other inputs, which have the same columns.
fn with_inputs(node: &LogicalPlan, inputs: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    let mut inputs = inputs.into_iter();
    Ok(node.clone().map_children(|own| Ok(Transformed::yes(inputs.next().unwrap_or(own)))).data()?)
}

/// The plan with more columns at its end.
fn with_columns(plan: &LogicalPlan, more: &[Expr]) -> Result<LogicalPlan> {
    let mut columns: Vec<_> = plan.schema().columns().into_iter().map(Expr::Column).collect();
    columns.extend(more.iter().zip(1..).map(|(expr, number)| expr.clone().alias(format!(" part {number}"))));
    Ok(LogicalPlan::Projection(Projection::try_new(columns, Arc::new(plan.clone()))?))
}

/// The first values under the names of `schema`.
fn named_as(values: impl IntoIterator<Item = Expr>, input: LogicalPlan, schema: &DFSchema) -> Result<LogicalPlan> {
    let named =
        values.into_iter().zip(schema.columns()).map(|(value, name)| value.alias_qualified(name.relation, name.name));
    Ok(LogicalPlan::Projection(Projection::try_new(named.collect(), Arc::new(input))?))
}

/// A plan that reads the first columns of some rows under the names of `schema`.
fn read_back(rows: SharedRows, schema: &DFSchema) -> Result<LogicalPlan> {
    let table = Arc::new(SharedTable::all(&Arc::new(rows)));
    let scan = LogicalPlanBuilder::scan("shared", provider_as_source(table), None)?.build()?;
    named_as(scan.schema().columns().into_iter().map(Expr::Column), scan.clone(), schema)
}

/// The columns with a number for each name. The two sides of a join may share names, and staged rows may not.
fn numbered(schema: &DFSchema) -> Schema {
    let field = |(field, at): (&Arc<Field>, usize)| Field::new(format!(" {at}"), field.data_type().clone(), true);
    Schema::new(schema.fields().iter().zip(1..).map(field).collect::<Vec<_>>())
}

fn is_small(plan: &LogicalPlan) -> Result<bool> {
    Ok(rows_scanned(plan)? < thresholds().parallel_rows.max(2))
}

/// Has a user's query run on the cluster. `None` if it has to run in this process.
pub async fn run_query(
    workplace: &Workplace,
    query: DataFrame,
    resources: &Arc<Resources>,
) -> Result<Option<Arc<SharedRows>>> {
    let plan = query.into_optimized_plan()?;
    let session = Session::new(resources, 0);
    let distributor = Distributor::new(workplace, &session, rows_scanned(&plan)?);
    if !distributor.can_send(&plan)? {
        return Ok(None);
    }
    let rows = distributor.run(&distributor.distribute(&plan).await?).await?;
    Ok(Some(Arc::new(rows.named_like(plan.schema().as_arrow()))))
}

#[derive(Clone, Copy)]
pub struct Distributor<'a> {
    pub workplace: &'a Workplace,
    /// It runs what is too small to be sent.
    session: &'a Session,
    pub buckets: usize,
}

impl<'a> Distributor<'a> {
    /// `delivered_rows` counts only if the workplace has not been told before.
    pub fn new(workplace: &'a Workplace, session: &'a Session, delivered_rows: usize) -> Self {
        Self { workplace, session, buckets: workplace.buckets(delivered_rows) }
    }

    fn can_send(&self, plan: &LogicalPlan) -> Result<bool> {
        let has_known_tables = leaves_of(plan)?.iter().all(|leaf| !matches!(leaf, Leaf::Other));
        Ok(has_known_tables && survives_the_way(plan, self.session))
    }

    /// Runs an optimized plan, and gives one that reads its rows again.
    pub fn stage(self, name: &'a str, plan: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        Box::pin(async move {
            let fragment = self.fragment_of(plan.clone()).await?;
            if fragment.spread == Spread::Whole && is_only_here(&fragment.plan)? {
                return self.session.stage(&fragment.plan).await?.plan(name);
            }
            if !does_work(&fragment.plan)? && is_at_hand(&fragment.plan)? && fragment.spread == Spread::Whole {
                return Ok(fragment.plan);
            }
            Arc::new(self.run(&fragment).await?.named_like(plan.schema().as_arrow())).plan(name)
        })
    }

    /// Runs all jobs of an optimized plan but the last.
    pub async fn fragment_of(self, mut plan: LogicalPlan) -> Result<Fragment> {
        if is_only_here(&plan)? && is_small(&plan)? {
            return Ok(Fragment::whole(plan));
        }
        if !self.can_send(&plan)? {
            self.workplace.has_kept_a_plan.get_or_init(|| ());
            let kept = self.session.stage(&named_by_number(&plan)?).await?.plan("kept")?;
            plan = named_as(kept.schema().columns().into_iter().map(Expr::Column), kept.clone(), plan.schema())?;
        }
        self.distribute(&plan).await
    }

    fn distribute<'p>(self, plan: &'p LogicalPlan) -> Boxed<'p, Fragment>
    where
        'a: 'p,
    {
        Box::pin(async move {
            if self.buckets == 1 || is_small(plan)? {
                return Ok(Fragment::whole(plan.clone()));
            }
            let Some(node) = self.without_subqueries(plan).await? else { return Ok(Fragment::whole(plan.clone())) };
            match &node {
                LogicalPlan::TableScan(_) => deal_out(&self.with_shared_tables(node.clone()).await?),
                LogicalPlan::Join(join) => self.join(&node, join).await,
                LogicalPlan::Aggregate(grouping) => self.group(&node, grouping).await,
                LogicalPlan::Window(window) => self.window(&node, window).await,
                LogicalPlan::Union(_) => self.union(&node).await,
                LogicalPlan::Sort(_) | LogicalPlan::Limit(_) => self.first_rows(&node).await,
                LogicalPlan::Projection(_)
                | LogicalPlan::Filter(_)
                | LogicalPlan::SubqueryAlias(_)
                | LogicalPlan::Unnest(_) => self.row_by_row(&node).await,
                _ => Ok(Fragment::whole(node)),
            }
        })
    }

    /// The node with the value of each of its own subqueries. `None` if it has one that is no single value.
    async fn without_subqueries(self, node: &LogicalPlan) -> Result<Option<LogicalPlan>> {
        let mut subqueries: Vec<Subquery> = Vec::new();
        let mut has_others = false;
        node.apply_expressions(|expr| {
            expr.apply(|part| {
                match part {
                    Expr::ScalarSubquery(one) if one.outer_ref_columns.is_empty() => subqueries.push(one.clone()),
                    Expr::ScalarSubquery(_) | Expr::Exists(_) | Expr::InSubquery(_) | Expr::SetComparison(_) => {
                        has_others = true;
                    }
                    _ => {}
                }
                Ok(TreeNodeRecursion::Continue)
            })
        })?;
        if has_others || subqueries.is_empty() {
            return Ok((!has_others).then(|| node.clone()));
        }
        let mut asked = Vec::new();
        for one in &subqueries {
            asked.push(self.value_of(&one.subquery));
        }
        let values = futures::future::try_join_all(asked).await?;
        let with_value = |part: Expr| {
            let known = subqueries.iter().position(
                |one| matches!(&part, Expr::ScalarSubquery(own) if Arc::ptr_eq(&own.subquery, &one.subquery)),
            );
            Ok(known.map_or(Transformed::no(part), |at| Transformed::yes(lit(values[at].clone()))))
        };
        let names = NamePreserver::new(node);
        let replace = |expr: Expr| {
            let name = names.save(&expr);
            Ok(expr.transform_up(with_value)?.update_data(|expr| name.restore(expr)))
        };
        Ok(Some(node.clone().map_expressions(replace).data()?))
    }

    async fn value_of(self, subquery: &LogicalPlan) -> Result<ScalarValue> {
        let rows = if is_at_hand(subquery)? { subquery.clone() } else { self.stage("value", subquery.clone()).await? };
        let rows = self.session.fetch_here(rows, Some(2)).await?;
        let data_type = subquery.schema().field(0).data_type();
        match rows.num_rows() {
            0 => Ok(ScalarValue::try_from(data_type)?),
            1 => Ok(ScalarValue::try_from_array(rows.column(0), 0)?.cast_to(data_type)?),
            _ => Err(Error::sql("Scalar subquery returned more than one row")),
        }
    }

    async fn row_by_row(self, node: &LogicalPlan) -> Result<Fragment> {
        let input = self.distribute(node.inputs()[0]).await?;
        let plan = with_inputs(node, vec![input.plan.clone()])?;
        Ok(match node {
            _ if input.spread == Spread::Whole => Fragment::whole(plan),
            LogicalPlan::Projection(projection) => Fragment::shares(plan, input.key_among(&projection.expr)),
            LogicalPlan::Unnest(_) => Fragment::shares(plan, None),
            _ => Fragment { plan, ..input },
        })
    }

    async fn union(self, node: &LogicalPlan) -> Result<Fragment> {
        let mut parts = Vec::new();
        for input in node.inputs() {
            parts.push(self.distribute(input).await?);
        }
        if parts.iter().all(|part| part.spread == Spread::Whole) {
            return Ok(Fragment::whole(with_inputs(node, parts.into_iter().map(|part| part.plan).collect())?));
        }
        let mut key = parts[0].key().map(<[usize]>::to_vec);
        let mut inputs = Vec::new();
        for part in parts {
            key.take_if(|key| part.key() != Some(key));
            // Each task would give the rows of a whole input once more.
            inputs.push(if part.spread == Spread::Whole { self.in_shares(&part).await? } else { part }.plan);
        }
        Ok(Fragment::shares(with_inputs(node, inputs)?, key))
    }

    /// One task sorts or limits. If only the first rows are wanted, each share gives only its own first ones. That is not so
    /// for a random order, where it would favour the rows of small shares.
    async fn first_rows(self, node: &LogicalPlan) -> Result<Fragment> {
        let mut input = self.distribute(node.inputs()[0]).await?;
        if input.spread != Spread::Whole && !node.expressions().iter().any(Expr::is_volatile) {
            match node {
                LogicalPlan::Sort(sort) if sort.fetch.is_some() => input.plan = with_inputs(node, vec![input.plan])?,
                LogicalPlan::Limit(limit) => {
                    if let (SkipType::Literal(skip), FetchType::Literal(Some(fetch))) =
                        (limit.get_skip_type()?, limit.get_fetch_type()?)
                    {
                        let most = skip.saturating_add(fetch).min(i64::MAX as usize);
                        input.plan = LogicalPlanBuilder::from(input.plan).limit(0, Some(most))?.build()?;
                    }
                }
                _ => {}
            }
        }
        Ok(Fragment::whole(with_inputs(node, vec![self.gathered(input).await?])?))
    }

    /// The same rows, as a plan of which any task gets all.
    async fn gathered(self, input: Fragment) -> Result<LogicalPlan> {
        if input.spread == Spread::Whole {
            return Ok(input.plan);
        }
        read_back(self.run(&input).await?, input.plan.schema())
    }

    /// The same rows, dealt out.
    async fn in_shares(self, input: &Fragment) -> Result<Fragment> {
        deal_out(&read_back(self.run(input).await?, input.plan.schema())?)
    }

    /// The same rows, in the buckets of the hash of these values.
    pub async fn shuffled(self, input: &Fragment, by: &[Expr]) -> Result<Fragment> {
        let schema = input.plan.schema();
        let own_columns: Option<Vec<_>> = by.iter().map(|expr| place_of(expr, schema)).collect();
        let (plan, columns) = match own_columns {
            Some(columns) => (input.plan.clone(), columns),
            None => (with_columns(&input.plan, by)?, (schema.fields().len()..).take(by.len()).collect()),
        };
        let bucketing = Bucketing::ByHash { columns: columns.clone(), buckets: self.buckets };
        let rows = self.run_into(&Fragment { plan, ..input.clone() }, |_| bucketing.clone(), Some(columns)).await?;
        deal_out(&read_back(rows, schema)?)
    }

    /// Runs a fragment as a job. Rows that are in buckets by a key stay in them.
    async fn run(self, fragment: &Fragment) -> Result<SharedRows> {
        match fragment.key() {
            Some(key) => self.run_into(fragment, Bucketing::Only, Some(key.to_vec())).await,
            None => self.run_into(fragment, |_| Bucketing::None, None).await,
        }
    }

    /// `bucketing` is asked for each task, by its number. There is one task for each bucket, unless the fragment is whole.
    async fn run_into(
        self,
        fragment: &Fragment,
        bucketing: impl Fn(usize) -> Bucketing,
        key: Option<Vec<usize>>,
    ) -> Result<SharedRows> {
        let tasks = if fragment.spread == Spread::Whole { 1 } else { self.buckets };
        let (plan, shares) = self.prepare(&fragment.plan, tasks).await?;
        let shares: Vec<_> = shares.into_iter().zip(0..).map(|(share, task)| (share, bucketing(task))).collect();
        let mut written = Vec::new();
        for (rows, checked) in self.workplace.run(&StageJob { plan }, &shares).await? {
            written.push(rows);
            check_off(&fragment.plan, &checked)?;
        }
        Ok(SharedRows::of(self.workplace, &numbered(fragment.plan.schema()), written, key))
    }

    /// The plan as it is sent, and the share of each of so many tasks.
    pub async fn prepare(self, plan: &LogicalPlan, tasks: usize) -> Result<(SentPlan, Vec<FragmentShare>)> {
        let plan = self.with_shared_tables(plan.clone()).await?;
        SentPlan::new(&plan, tasks, self.session.state().config().batch_size())
    }

    /// The plan with a copy in the staging folder of each table that only this process has.
    async fn with_shared_tables(self, plan: LogicalPlan) -> Result<LogicalPlan> {
        let mut copies = Vec::new();
        for leaf in leaves_of(&plan)? {
            if let Leaf::Here(staged) = leaf
                && !copies.iter().any(|(copied, _)| Arc::ptr_eq(copied, &staged))
            {
                let written = self.writer(staged.schema(), Bucketing::None)?.write_all(&staged).await?;
                let rows = SharedRows::of(self.workplace, staged.schema(), vec![written], None);
                copies.push((staged, Arc::new(rows)));
            }
        }
        leaves::with_copies(plan, &copies)
    }

    fn writer(self, schema: &Schema, bucketing: Bucketing) -> Result<RowWriter> {
        RowWriter::new(&self.workplace.staging, schema, bucketing, &self.session.resources)
    }

    /// Runs a plan in this process, and puts its rows into the buckets of these columns, if it has them all.
    pub async fn upload(self, plan: &LogicalPlan, key: &[String]) -> Result<SharedRows> {
        let schema = plan.schema().as_arrow();
        let columns: Option<Vec<_>> = key.iter().map(|name| schema.index_of(name).ok()).collect();
        let columns = columns.filter(|columns| !columns.is_empty());
        let by_hash = |columns| Bucketing::ByHash { columns, buckets: self.buckets };
        let mut writer = self.writer(schema, columns.clone().map_or(Bucketing::None, by_hash))?;
        for mut batches in self.session.streams(plan).await? {
            while let Some(batch) = batches.try_next().await? {
                writer.write(&batch).await?;
            }
        }
        Ok(SharedRows::of(self.workplace, schema, vec![writer.finish().await?], columns))
    }
}

fn named_by_number(plan: &LogicalPlan) -> Result<LogicalPlan> {
    let names = DFSchema::try_from(numbered(plan.schema()))?;
    named_as(plan.schema().columns().into_iter().map(Expr::Column), plan.clone(), &names)
}
