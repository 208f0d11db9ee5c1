//! One DataFusion session: named relations, and SQL over them.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::view::ViewTable;
use datafusion::common::runtime::JoinSet;
use datafusion::common::{DFSchema, TableReference};
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder, TaskContext};
use datafusion::logical_expr::planner::RelationPlanner;
use datafusion::logical_expr::{EmptyRelation, LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::optimizer::{Analyzer, AnalyzerRule};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties, displayable};
use datafusion::prelude::{DataFrame, SessionConfig, SessionContext};
use datafusion::scalar::ScalarValue;
use futures::TryStreamExt;

use super::executor::Executor;
use super::export::as_text::as_text;
use super::local::LocalExecutor;
use super::patches::calendar::date_functions;
use super::patches::frames::Frames;
use super::patches::join_removal::logical_rules;
use super::patches::micros::Micros;
use super::patches::using::SharedColumns;
use super::patches::wildcards::{Wildcards, plan_step};
use super::patches::zones::timezone;
use super::rules::fetch::Fetcher;
use super::rules::fold::fold_constant_joins;
use super::rules::guarded::keep_conditions_guarded;
use super::rules::run_time::at_run_time;
use super::scan::downloaded::Downloaded;
use super::scan::maps::sort_maps;
use super::stage::Order;
use super::{Resources, Stage, Staged, operators, stored_rows};
use crate::Result;
use crate::clock::Time;
use crate::model::{Shortcut, thresholds};
use crate::store::{Location, Stored};
use crate::syntax::with_json_functions;

pub struct Session {
    context: SessionContext,
    state: SessionState,
    /// What `now()` and `current_date` give in a user's condition.
    run_time: Option<Time>,
    pub(super) resources: Arc<Resources>,
    /// Where the steps that are staged run.
    pub(super) executor: Box<dyn Executor>,
    /// It is set if `target` has row ids.
    pub(super) fetcher: Option<Fetcher>,
}

/// A relation without rows, which the planner can see through.
pub fn no_rows(schema: &SchemaRef) -> Result<LogicalPlan> {
    let fields: Vec<_> = schema.fields().iter().map(|field| field.as_ref().clone().with_nullable(true)).collect();
    let schema = Arc::new(DFSchema::try_from(arrow::datatypes::Schema::new(fields))?);
    Ok(LogicalPlan::EmptyRelation(EmptyRelation { produce_one_row: false, schema }))
}

/// A relation of one row of named values.
pub fn constants(values: impl IntoIterator<Item = (String, ScalarValue)>) -> Result<LogicalPlan> {
    Ok(LogicalPlanBuilder::empty(true)
        .project(values.into_iter().map(|(name, value)| lit(value).alias(name)))?
        .build()?)
}

/// Runs all partitions side by side, and hands each batch to `take`.
pub(super) async fn drain(
    plan: &Arc<dyn ExecutionPlan>,
    context: &Arc<TaskContext>,
    take: impl Fn(Order, RecordBatch) -> Result<()> + Clone + Send + 'static,
) -> Result<()> {
    let mut tasks = JoinSet::<Result<()>>::new();
    for partition in 0..plan.output_partitioning().partition_count() {
        let mut batches = plan.execute(partition, context.clone())?;
        let take = take.clone();
        tasks.spawn(async move {
            for place in 0.. {
                let Some(batch) = batches.try_next().await? else { break };
                take((partition, place), batch)?;
            }
            Ok(())
        });
    }
    while let Some(done) = tasks.join_next().await {
        done??;
    }
    Ok(())
}

pub(super) async fn stage(
    plan: &Arc<dyn ExecutionPlan>,
    resources: &Arc<Resources>,
    context: &Arc<TaskContext>,
) -> Result<Arc<Staged>> {
    let stage = Arc::new(Stage::new(resources));
    let filling = stage.clone();
    drain(plan, context, move |order, batch| filling.push(order, &batch)).await?;
    Ok(stage.finish(&plan.schema()))
}

/// A session with DataFusion's functions and pipetree's. Of two with one name, the later one counts.
fn session_builder() -> SessionStateBuilder {
    let mut builder = SessionStateBuilder::new().with_default_features();
    let ours = date_functions().into_iter().chain([as_text(), sort_maps(), timezone()]);
    builder.scalar_functions().get_or_insert_default().extend(ours.map(Arc::new));
    builder
}

fn analyzer_rules() -> Vec<Arc<dyn AnalyzerRule + Send + Sync>> {
    let mut rules = Analyzer::new().rules;
    rules.insert(0, Arc::new(Frames));
    rules.push(Arc::new(Micros));
    rules
}

fn base_config() -> SessionConfig {
    let mut config = SessionConfig::new().with_batch_size(thresholds().batch_rows);
    let options = config.options_mut();
    options.execution.skip_physical_aggregate_schema_check = true;
    options.optimizer.enable_dynamic_filter_pushdown = false;
    options.optimizer.enable_topk_dynamic_filter_pushdown = false;
    options.optimizer.enable_join_dynamic_filter_pushdown = false;
    options.optimizer.enable_aggregate_dynamic_filter_pushdown = false;
    options.optimizer.enable_leaf_expression_pushdown = false;
    config
}

impl Session {
    /// `rows` is about how many rows its inputs have.
    pub fn new(resources: &Arc<Resources>, rows: usize) -> Self {
        Self::planning_with(Arc::new(Wildcards), resources, rows)
    }

    /// The same for a user's query, in place of the steps of a plan.
    pub(super) fn for_query(resources: &Arc<Resources>, rows: usize) -> Self {
        Self::planning_with(Arc::new(SharedColumns), resources, rows)
    }

    fn planning_with(planner: Arc<dyn RelationPlanner>, resources: &Arc<Resources>, rows: usize) -> Self {
        let partitions = if rows < thresholds().parallel_rows { 1 } else { resources.cores };
        let mut config = base_config().with_target_partitions(partitions);
        // Our own rule chooses the sides, and shares one build side between the cores.
        if Shortcut::Operators.is_on() {
            config.options_mut().optimizer.repartition_joins = false;
            config.options_mut().optimizer.join_reordering = false;
        }
        let state = session_builder()
            .with_config(config)
            .with_runtime_env(resources.runtime.clone())
            .with_relation_planners(vec![planner])
            .with_analyzer_rules(analyzer_rules())
            .with_optimizer_rules(logical_rules())
            .with_physical_optimizer_rules(operators::rules(resources));
        let context = SessionContext::new_with_state(with_json_functions(state.build()));
        Self {
            state: context.state(),
            run_time: None,
            context,
            resources: resources.clone(),
            executor: Box::new(LocalExecutor),
            fetcher: None,
        }
    }

    /// A session in which `target` is a stored table.
    pub fn over(resources: &Arc<Resources>, location: &Location, stored: &Stored) -> Result<Self> {
        let session = Self::new(resources, stored.rows());
        session.bind("target", stored_rows(location, stored, |_| true)?)?;
        Ok(session)
    }

    /// Tells the session what a row takes in memory, so that batches of wide rows get fewer of them.
    pub fn expecting_row_bytes(self, bytes: usize) -> Self {
        let rows = (self.resources.buffer_size() / bytes.max(1)).clamp(1, self.state.config().batch_size());
        self.with_batch_rows(rows)
    }

    pub(super) fn with_batch_rows(mut self, rows: usize) -> Self {
        *self.state.config_mut() = self.state.config().clone().with_batch_size(rows);
        self
    }

    /// Tells the session that equal rows lie far apart, as they do in daily copies.
    ///
    /// DataFusion would see only distinct rows at first, and give up grouping before it passes them on.
    pub fn expecting_distant_repeats(mut self) -> Self {
        self.state.config_mut().options_mut().execution.skip_partial_aggregation_probe_rows_threshold = 10_000_000;
        self
    }

    /// Tells the session that its filters leave few rows, so that a file's other columns are read only for those.
    pub fn expecting_few_rows(mut self) -> Self {
        self.state.config_mut().options_mut().execution.parquet.pushdown_filters = true;
        self
    }

    pub fn with_run_time(self, run_time: Option<Time>) -> Self {
        Self { run_time, ..self }
    }

    /// For a session that reads one table's files several times, and from far away.
    pub(super) fn keeping_downloads(mut self) -> Self {
        self.state.config_mut().set_extension(Arc::new(Downloaded::new(&self.resources)));
        self
    }

    pub(super) fn context(&self) -> &SessionContext {
        &self.context
    }

    pub(super) fn state(&self) -> &SessionState {
        &self.state
    }

    /// Gives a plan a name, in place of what had that name. Plans made before keep what they had.
    pub fn bind(&self, name: &str, plan: LogicalPlan) -> Result<()> {
        let name = TableReference::bare(name);
        self.context.deregister_table(name.clone())?;
        self.context.register_table(name, Arc::new(ViewTable::new(plan, None)))?;
        Ok(())
    }

    /// The rows that have this name.
    pub(super) async fn relation(&self, name: &str) -> Result<LogicalPlan> {
        Ok(self.context.table(TableReference::bare(name)).await?.into_unoptimized_plan())
    }

    /// The plan of one `SELECT` over the names bound so far. All SQL of a load reaches DataFusion through here.
    pub async fn plan(&self, sql: &str) -> Result<LogicalPlan> {
        tracing::trace!(?sql, "planning");
        let plan = keep_conditions_guarded(fold_constant_joins(plan_step(&self.state, sql).await?)?)?;
        match self.run_time {
            Some(time) => at_run_time(plan, time),
            None => Ok(plan),
        }
    }

    pub fn frame(&self, plan: LogicalPlan) -> DataFrame {
        DataFrame::new(self.state.clone(), plan)
    }

    pub(super) async fn stage(&self, optimized: &LogicalPlan) -> Result<Arc<Staged>> {
        let physical = self.state.query_planner().create_physical_plan(optimized, &self.state).await?;
        stage(&physical, &self.resources, &self.state.task_ctx()).await
    }

    /// The first rows of a plan, as one batch. No limit is for results that do not grow with a table's rows.
    pub async fn fetch(&self, plan: LogicalPlan, limit: Option<usize>) -> Result<RecordBatch> {
        let first = LogicalPlanBuilder::from(plan).limit(0, limit)?.build()?;
        self.fetch_here(self.executor.at_hand(self, first).await?, None).await
    }

    /// The same, with all the work done in this process.
    pub(super) async fn fetch_here(&self, plan: LogicalPlan, limit: Option<usize>) -> Result<RecordBatch> {
        let batches = self.frame(plan.clone()).limit(0, limit)?.collect().await?;
        let schema = batches.first().map_or_else(|| plan.schema().inner().clone(), RecordBatch::schema);
        Ok(arrow::compute::concat_batches(&schema, &batches)?)
    }

    /// One stream for each partition.
    pub async fn streams(&self, plan: &LogicalPlan) -> Result<Vec<SendableRecordBatchStream>> {
        let physical = self.state.create_physical_plan(plan).await?;
        Ok(datafusion::physical_plan::execute_stream_partitioned(physical, self.state.task_ctx())?)
    }

    /// The same for a plan that is optimized already.
    pub(super) async fn streams_of_optimized(&self, plan: &LogicalPlan) -> Result<Vec<SendableRecordBatchStream>> {
        let physical = self.state.query_planner().create_physical_plan(plan, &self.state).await?;
        Ok(datafusion::physical_plan::execute_stream_partitioned(physical, self.state.task_ctx())?)
    }

    /// Runs all partitions side by side, and hands each batch to `take`.
    pub(super) async fn for_each_batch(
        &self,
        plan: &LogicalPlan,
        take: impl Fn(RecordBatch) -> Result<()> + Clone + Send + 'static,
    ) -> Result<()> {
        let physical = self.state.create_physical_plan(plan).await?;
        drain(&physical, &self.state.task_ctx(), move |_, batch| take(batch)).await
    }

    /// DataFusion's logical and physical plan, as text.
    pub(super) async fn explain(&self, plan: &LogicalPlan) -> Result<String> {
        let optimized = self.state.optimize(plan)?;
        let physical = self.state.query_planner().create_physical_plan(&optimized, &self.state).await?;
        Ok(format!(
            "Logical plan:\n{}\nPhysical plan:\n{}",
            optimized.display_indent(),
            displayable(physical.as_ref()).indent(false)
        ))
    }
}
