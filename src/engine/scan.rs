//! Staged rows as a DataFusion table.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, TableType};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties};

use super::Staged;
use super::session::no_rows;

pub(super) fn properties(schema: SchemaRef, partitions: usize) -> Arc<PlanProperties> {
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

    /// All rows in one partition, under a schema that differs from their own at most in nullability.
    pub(super) fn exec(self: Arc<Self>, schema: SchemaRef) -> Arc<dyn ExecutionPlan> {
        Arc::new(StagedExec {
            columns: (0..schema.fields().len()).collect(),
            properties: properties(schema, 1),
            staged: self,
        })
    }
}

#[derive(Debug)]
struct StagedTable(Arc<Staged>);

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

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns: Arc<[usize]> =
            projection.map_or_else(|| (0..self.0.schema().fields().len()).collect(), |some| some[..].into());
        let schema = Arc::new(self.0.schema().project(&columns)?);
        let partitions = state.config().target_partitions().min(self.0.batches()).max(1);
        Ok(Arc::new(StagedExec { staged: self.0.clone(), columns, properties: properties(schema, partitions) }))
    }
}

#[derive(Debug)]
struct StagedExec {
    staged: Arc<Staged>,
    columns: Arc<[usize]>,
    properties: Arc<PlanProperties>,
}

impl DisplayAs for StagedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StagedExec: rows={}, columns={}", self.staged.rows(), self.columns.len())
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
        let rows = if partition.is_none() { Precision::Exact(self.staged.rows()) } else { Precision::Absent };
        Ok(Arc::new(Statistics::new_unknown(&self.schema()).with_num_rows(rows)))
    }

    /// Each partition reads neighbouring batches. Extracts tend to keep their order from day to day, and a table that
    /// keeps it too makes the next join walk through memory in order.
    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let bound = |at: usize| at * self.staged.batches() / self.properties.partitioning.partition_count();
        let (staged, columns, schema) = (self.staged.clone(), self.columns.clone(), self.schema());
        let batches =
            (bound(partition)..bound(partition + 1)).map(move |batch| Ok(staged.read(batch, &columns, &schema)?));
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), futures::stream::iter(batches))))
    }
}
