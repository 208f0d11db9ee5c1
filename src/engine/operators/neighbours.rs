//! `lead` and `lag` by one row, for a whole batch at a time.
//!
//! DataFusion evaluates a window one partition after another. A key's versions are a partition of a few rows, so nearly all
//! its time would go into starting each. On sorted rows these functions are only the column, shifted by one.

use arrow::array::{RecordBatch, UInt32Array};
use arrow::compute::{concat_batches, partition, take};
use arrow::datatypes::SchemaRef;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::window::{StandardWindowExpr, WindowExpr};
use datafusion::physical_plan::InputOrderMode;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowUDFExpr};
use futures::{TryStreamExt, stream};

use super::{PhysicalPlan, evaluate};
use crate::engine::pass_through::pass_through;

/// The operator for a window that fits. It comes after the rules that sort a window's input.
pub fn shift_by_batches(original: &PhysicalPlan) -> Option<PhysicalPlan> {
    let window = original.downcast_ref::<BoundedWindowAggExec>()?;
    let key = window.window_expr().first()?.partition_by().to_vec();
    let mut shifts = Vec::new();
    for call in window.window_expr() {
        if window.input_order_mode != InputOrderMode::Sorted || call.partition_by() != key {
            return None;
        }
        shifts.push(Shift::of(call.as_ref())?);
    }
    tracing::debug!("neighbours: a window only shifts columns");
    let schema = original.schema();
    Some(pass_through("NeighboursExec", original, window.input(), move |sorted: PhysicalPlan, partition, context| {
        let input = sorted.execute(partition, context)?;
        let shifting = Shifting {
            key: key.clone(),
            shifts: shifts.clone(),
            schema: schema.clone(),
            input,
            row_before: None,
            waiting: None,
        };
        let batches = stream::try_unfold(shifting, Shifting::next_batch);
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema.clone(), batches)) as SendableRecordBatchStream)
    }))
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

/// One partition's stream. A batch waits until the first row of the next one is known.
struct Shifting {
    key: Vec<PhysicalExprRef>,
    shifts: Vec<Shift>,
    schema: SchemaRef,
    /// Its rows are sorted by the key, and then in the window's order.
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
        if !self.key.is_empty() {
            for rows in partition(&evaluate(&self.key, &around)?)?.ranges() {
                starts_partition[rows.start] = true;
            }
        }

        let first = usize::from(self.row_before.is_some());
        let mut columns = batch.columns().to_vec();
        for Shift { value, looks_back } in &self.shifts {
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
