//! `lead` and `lag` by one row, for a whole batch at a time.
//!
//! DataFusion evaluates a window one partition after another. A key's versions are a partition of a few rows, so nearly all
//! its time would go into starting each. On sorted rows these functions are only the column, shifted by one.

use std::fmt;
use std::sync::Arc;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, partition, take};
use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::window::{StandardWindowExpr, WindowExpr};
use datafusion::physical_expr::{PhysicalExpr, PhysicalExprRef};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowUDFExpr};
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, InputOrderMode, PlanProperties};
use futures::{TryStreamExt, stream};

use super::{PhysicalPlan, evaluate};

/// A [`NeighboursExec`] for a window that fits. It comes after the rules that sort a window's input.
pub fn shift_by_batches(window: &PhysicalPlan) -> Option<PhysicalPlan> {
    Some(Arc::new(NeighboursExec::of(window.downcast_ref()?)?))
}

/// The value of the row before or after, within the partition.
#[derive(Debug, Clone)]
struct Shift {
    value: PhysicalExprRef,
    looks_back: bool,
}

impl Shift {
    fn of(call: &dyn WindowExpr) -> Option<Self> {
        let function = call.as_any().downcast_ref::<StandardWindowExpr>()?.get_standard_func_expr();
        let named = function.as_any().downcast_ref::<WindowUDFExpr>()?;
        let ([value], "lead" | "lag") = (named.args(), named.fun().name()) else { return None };
        // The name does not tell the direction, as the optimizer may have reversed the order, nor `IGNORE NULLS`.
        // The rows that the function wants for the sixth of ten tell both.
        let wanted = function.create_evaluator().ok()?.get_range(5, 10).ok()?;
        let looks_back = wanted == (4..6);
        (looks_back || wanted == (5..6)).then(|| Self { value: value.clone(), looks_back })
    }
}

#[derive(Debug, Clone)]
struct NeighboursExec {
    /// Its rows are sorted by partition, and then in the window's order.
    input: PhysicalPlan,
    key: Vec<PhysicalExprRef>,
    shifts: Vec<Shift>,
    properties: Arc<PlanProperties>,
}

impl NeighboursExec {
    fn of(window: &BoundedWindowAggExec) -> Option<Self> {
        let first = window.window_expr().first().filter(|_| window.input_order_mode == InputOrderMode::Sorted)?;
        let mut shifts = Vec::new();
        for call in window.window_expr() {
            shifts.push(Shift::of(call.as_ref()).filter(|_| call.partition_by() == first.partition_by())?);
        }
        tracing::debug!("neighbours: a window only shifts columns");
        let input = window.input().clone();
        let key = first.partition_by().to_vec();
        Some(Self { input, key, shifts, properties: window.properties().clone() })
    }
}

/// One partition's stream. A batch waits until the first row of the next one is known.
struct Shifting {
    operator: NeighboursExec,
    schema: SchemaRef,
    input: SendableRecordBatchStream,
    row_before: Option<RecordBatch>,
    waiting: Option<RecordBatch>,
}

impl Shifting {
    async fn read(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            match self.input.try_next().await? {
                Some(batch) if batch.num_rows() == 0 => {}
                other => return Ok(other),
            }
        }
    }

    async fn next_batch(mut self) -> Result<Option<(RecordBatch, Self)>> {
        if self.row_before.is_none() {
            self.waiting = self.read().await?;
        }
        let Some(batch) = self.waiting.take() else { return Ok(None) };
        self.waiting = self.read().await?;
        let shifted = self.shift(&batch)?;
        self.row_before = Some(batch.slice(batch.num_rows() - 1, 1));
        Ok(Some((shifted, self)))
    }

    fn shift(&self, batch: &RecordBatch) -> Result<RecordBatch> {
        let row_after = self.waiting.as_ref().map(|next| next.slice(0, 1));
        let around = concat_batches(batch.schema_ref(), self.row_before.iter().chain([batch]).chain(&row_after))?;

        // The end of the last partition counts as the start of another.
        let mut starts_partition = vec![false; around.num_rows() + 1];
        (starts_partition[0], starts_partition[around.num_rows()]) = (true, true);
        if !self.operator.key.is_empty() {
            for rows in partition(&evaluate(&self.operator.key, &around)?)?.ranges() {
                starts_partition[rows.start] = true;
            }
        }

        let first = usize::from(self.row_before.is_some());
        let mut columns = batch.columns().to_vec();
        for Shift { value, looks_back } in &self.operator.shifts {
            let neighbour = |row: usize| match looks_back {
                true => (!starts_partition[row]).then(|| row as u32 - 1),
                false => (!starts_partition[row + 1]).then(|| row as u32 + 1),
            };
            let neighbours: UInt32Array = (first..first + batch.num_rows()).map(neighbour).collect();
            columns.push(take(&value.evaluate(&around)?.into_array(around.num_rows())?, &neighbours, None)?);
        }
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

impl DisplayAs for NeighboursExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "NeighboursExec: columns={}", self.shifts.len())
    }
}

impl ExecutionPlan for NeighboursExec {
    fn name(&self) -> &'static str {
        "NeighboursExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&PhysicalPlan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<PhysicalPlan>) -> Result<PhysicalPlan> {
        let input = children.pop().unwrap_or_else(|| self.input.clone());
        Ok(Arc::new(Self { input, ..Self::clone(&self) }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let input = self.input.execute(partition, context)?;
        let shifting =
            Shifting { operator: self.clone(), schema: self.schema(), input, row_before: None, waiting: None };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::try_unfold(shifting, Shifting::next_batch))))
    }
}
