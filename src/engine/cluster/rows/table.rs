//! Shared rows as a DataFusion table.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::TryStreamExt;

use super::SharedRows;
use crate::engine::pass_through::PhysicalPlan;
use crate::engine::stage::table::properties;

#[derive(Debug, Clone)]
pub struct SharedTable {
    pub rows: Arc<SharedRows>,
    /// Those that are read.
    buckets: Vec<usize>,
}

impl SharedTable {
    pub fn all(rows: &Arc<SharedRows>) -> Self {
        Self::share(rows, 0, 1)
    }

    /// The part of one of several tasks. Buckets with one number go to the same task, whatever table they are of.
    pub fn share(rows: &Arc<SharedRows>, task: usize, tasks: usize) -> Self {
        Self { rows: rows.clone(), buckets: (task..rows.buckets()).step_by(tasks).collect() }
    }

    fn counted(&self, schema: &SchemaRef) -> Statistics {
        let rows = self.buckets.iter().map(|&bucket| self.rows.bucket_rows[bucket]).sum();
        Statistics::new_unknown(schema).with_num_rows(Precision::Exact(rows))
    }
}

#[async_trait]
impl TableProvider for SharedTable {
    fn schema(&self) -> SchemaRef {
        self.rows.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    fn statistics(&self) -> Option<Statistics> {
        Some(self.counted(&self.rows.schema))
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<PhysicalPlan> {
        let columns = projection.cloned().unwrap_or_else(|| (0..self.rows.schema.fields().len()).collect());
        let sections = self.rows.sections(self.buckets.iter().copied());
        let partitions = state.config().target_partitions().min(sections.len()).max(1);
        let properties = properties(Arc::new(self.rows.schema.project(&columns)?), partitions);
        Ok(Arc::new(SharedExec { table: self.clone(), sections, columns, properties }))
    }
}

#[derive(Debug)]
struct SharedExec {
    table: SharedTable,
    sections: Vec<(usize, usize)>,
    columns: Vec<usize>,
    properties: Arc<PlanProperties>,
}

impl DisplayAs for SharedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SharedExec: sections={}, columns={}", self.sections.len(), self.columns.len())
    }
}

impl ExecutionPlan for SharedExec {
    fn name(&self) -> &'static str {
        "SharedExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&PhysicalPlan> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<PhysicalPlan>) -> Result<PhysicalPlan> {
        Ok(self)
    }

    fn partition_statistics(&self, partition: Option<usize>) -> Result<Arc<Statistics>> {
        let schema = self.schema();
        Ok(Arc::new(if partition.is_none() { self.table.counted(&schema) } else { Statistics::new_unknown(&schema) }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let bound = |at: usize| at * self.sections.len() / self.properties.partitioning.partition_count();
        let sections = self.sections[bound(partition)..bound(partition + 1)].to_vec();
        let batch_rows = context.session_config().batch_size();
        let batches = self.table.rows.read_sections(sections, self.columns.clone(), batch_rows);
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches.err_into())))
    }
}
