//! Staged rows as a DataFusion table.

use std::fmt;
use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::expressions::Column;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr, PhysicalExprRef};
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::projection::ProjectionExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};

use super::as_wanted;
use crate::engine::operators::Index;
use crate::engine::session::{no_rows, stage};
use crate::engine::{Resources, Staged};
use crate::types::batch_of;

pub fn properties(schema: SchemaRef, partitions: usize) -> Arc<PlanProperties> {
    let partitioning = Partitioning::UnknownPartitioning(partitions);
    Arc::new(PlanProperties::new(
        EquivalenceProperties::new(schema),
        partitioning,
        EmissionType::Incremental,
        Boundedness::Bounded,
    ))
}

impl Staged {
    /// A plan that reads the rows. If there are none it says so, and the planner drops the joins with them.
    pub fn plan(self: &Arc<Self>, name: &str) -> crate::Result<LogicalPlan> {
        if self.rows() == 0 {
            return no_rows(self.schema());
        }
        Ok(LogicalPlanBuilder::scan(name, provider_as_source(Arc::new(StagedTable(self.clone()))), None)?.build()?)
    }
}

/// Some columns of staged rows, to be read a batch at a time and in any order.
#[derive(Debug, Clone)]
pub struct Projected {
    staged: Arc<Staged>,
    columns: Arc<[usize]>,
    /// That of those columns, but for names and nullability.
    schema: SchemaRef,
}

impl Projected {
    pub fn all(staged: Arc<Staged>, schema: SchemaRef) -> Self {
        Self { staged, columns: (0..schema.fields().len()).collect(), schema }
    }

    /// The rows of a plan. They are staged, unless the plan only picks columns from rows that are.
    pub async fn of(
        plan: &Arc<dyn ExecutionPlan>,
        resources: &Arc<Resources>,
        context: &Arc<TaskContext>,
    ) -> crate::Result<Self> {
        match Self::picked_by(plan) {
            Some(rows) => Ok(rows),
            None => Ok(Self::all(stage(plan, resources, context).await?, plan.schema())),
        }
    }

    fn picked_by(plan: &Arc<dyn ExecutionPlan>) -> Option<Self> {
        if let Some(passing) = plan.downcast_ref::<CooperativeExec>() {
            return Self::picked_by(passing.input());
        }
        let Some(projection) = plan.downcast_ref::<ProjectionExec>() else {
            return plan.downcast_ref::<StagedExec>().map(|scan| scan.rows.clone());
        };
        let below = Self::picked_by(projection.input())?;
        let columns =
            projection.expr().iter().map(|one| Some(below.columns[one.expr.downcast_ref::<Column>()?.index()]));
        Some(Self { columns: columns.collect::<Option<_>>()?, schema: plan.schema(), ..below })
    }

    /// Only the columns that these expressions read, and the expressions over those.
    pub fn narrowed_to(&self, exprs: &[PhysicalExprRef]) -> Result<(Self, Vec<PhysicalExprRef>)> {
        let mut read = Vec::new();
        let mut renumber = |part: PhysicalExprRef| {
            let Some(column) = part.downcast_ref::<Column>() else { return Ok(Transformed::no(part)) };
            read.push(column.index());
            Ok(Transformed::yes(Arc::new(Column::new("", read.len() - 1)) as PhysicalExprRef))
        };
        let exprs = exprs.iter().map(|expr| expr.clone().transform_up(&mut renumber).data()).collect::<Result<_>>()?;
        let columns = read.iter().map(|&at| self.columns[at]).collect();
        Ok((Self { staged: self.staged.clone(), columns, schema: Arc::new(self.schema.project(&read)?) }, exprs))
    }

    pub fn exec(self, partitions: usize) -> Arc<dyn ExecutionPlan> {
        self.exec_before(Vec::new(), partitions)
    }

    /// The same for a filter that tests these flags. It may leave out batches in which no row would pass.
    fn exec_before(self, tests: Vec<FlagTest>, partitions: usize) -> Arc<dyn ExecutionPlan> {
        Arc::new(StagedExec { properties: properties(self.schema.clone(), partitions), rows: self, tests })
    }

    pub fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    /// Their numbers among the staged columns.
    pub fn columns(&self) -> &[usize] {
        &self.columns
    }

    pub fn last_index(&self) -> &parking_lot::Mutex<Option<Arc<Index>>> {
        &self.staged.last_index
    }

    pub fn rows(&self) -> usize {
        self.staged.rows()
    }

    pub fn batches(&self) -> usize {
        self.staged.batches()
    }

    pub fn rows_in(&self, batch: usize) -> usize {
        self.staged.rows_in(batch)
    }

    /// What all batches would take in memory.
    pub fn bytes(&self) -> usize {
        (0..self.batches()).map(|batch| self.staged.bytes(batch, &self.columns)).sum()
    }

    /// The memory that reading a batch takes: none if it is there already.
    pub fn disk_bytes(&self, batch: usize) -> usize {
        if self.staged.is_on_disk(batch) { self.staged.bytes(batch, &self.columns) } else { 0 }
    }

    pub fn read(&self, batch: usize) -> crate::Result<RecordBatch> {
        batch_of_held(&self.schema, self.read_held(batch)?, self.rows_in(batch))
    }

    /// The columns as they are held, for one that wants only some rows. [`batch_of_held`] makes a batch of those.
    pub fn read_held(&self, batch: usize) -> crate::Result<Vec<ArrayRef>> {
        self.staged.read_held(batch, &self.columns)
    }
}

pub fn batch_of_held(schema: &SchemaRef, held: Vec<ArrayRef>, rows: usize) -> crate::Result<RecordBatch> {
    let columns = held.into_iter().zip(schema.fields()).map(|(column, field)| as_wanted(column, field.data_type()));
    batch_of(schema.clone(), columns.collect::<crate::Result<_>>()?, rows)
}

/// A filter that is a boolean column, or its negation.
#[derive(Debug, Clone, Copy)]
struct FlagTest {
    /// The column's number among the staged ones.
    column: usize,
    wanted: bool,
}

impl FlagTest {
    fn of(filter: &Expr, staged: &Staged) -> Option<Self> {
        let (flag, wanted) = match filter {
            Expr::Not(flag) => (flag.as_ref(), false),
            flag => (flag, true),
        };
        let (column, field) = staged.schema().column_with_name(&flag.try_as_col()?.name)?;
        (*field.data_type() == DataType::Boolean).then_some(Self { column, wanted })
    }

    fn has_passing_row(self, staged: &Staged, batch: usize) -> crate::Result<bool> {
        let columns = staged.read_held(batch, &[self.column])?;
        let flags = columns[0].as_boolean();
        Ok(if self.wanted { flags.true_count() } else { flags.false_count() } > 0)
    }
}

#[derive(Debug)]
pub struct StagedTable(pub Arc<Staged>);

#[async_trait]
impl TableProvider for StagedTable {
    fn schema(&self) -> SchemaRef {
        self.0.schema().clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(Statistics::new_unknown(self.0.schema()).with_num_rows(Precision::Exact(self.0.rows())))
    }

    /// Reading a flag from disk costs next to nothing, and can spare the rest of its batch.
    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        let is_on_disk = (0..self.0.batches()).any(|batch| self.0.is_on_disk(batch));
        let support = |filter: &&Expr| match FlagTest::of(filter, &self.0) {
            Some(_) if is_on_disk => TableProviderFilterPushDown::Inexact,
            _ => TableProviderFilterPushDown::Unsupported,
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns: Arc<[usize]> =
            projection.map_or_else(|| (0..self.0.schema().fields().len()).collect(), |some| some[..].into());
        let schema = Arc::new(self.0.schema().project(&columns)?);
        let partitions = state.config().target_partitions().min(self.0.batches()).max(1);
        let tests: Vec<_> = filters.iter().filter_map(|filter| FlagTest::of(filter, &self.0)).collect();
        if !tests.is_empty() {
            tracing::debug!("flags: a batch is read only if one of its rows passes");
        }
        Ok(Projected { staged: self.0.clone(), columns, schema }.exec_before(tests, partitions))
    }
}

#[derive(Debug)]
struct StagedExec {
    rows: Projected,
    tests: Vec<FlagTest>,
    properties: Arc<PlanProperties>,
}

/// The batch, unless one of the tests passes none of its rows.
fn read_if_wanted(rows: &Projected, batch: usize, tests: &[FlagTest]) -> Result<Option<RecordBatch>> {
    for test in tests {
        if !test.has_passing_row(&rows.staged, batch)? {
            return Ok(None);
        }
    }
    Ok(Some(rows.read(batch)?))
}

impl DisplayAs for StagedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StagedExec: rows={}, columns={}", self.rows.rows(), self.rows.columns.len())
    }
}

impl ExecutionPlan for StagedExec {
    fn name(&self) -> &'static str {
        "StagedExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let rows = if partition.is_none() { Precision::Exact(self.rows.rows()) } else { Precision::Absent };
        let rows = if self.tests.is_empty() { rows } else { rows.to_inexact() };
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }

    /// Each partition reads neighbouring batches. Extracts tend to keep their order from day to day, and a table that
    /// keeps it too makes the next join walk through memory in order.
    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let rows = self.rows.clone();
        let tests = self.tests.clone();
        let bound = |at: usize| at * rows.batches() / self.properties.partitioning.partition_count();
        let numbers = bound(partition)..bound(partition + 1);
        let batches = numbers.filter_map(move |batch| read_if_wanted(&rows, batch, &tests).transpose());
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::iter(batches))))
    }
}
