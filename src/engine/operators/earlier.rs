//! Windows over all earlier rows of a partition, for a whole batch at a time: the last value, the latest time, and the row's number.
//!
//! They fill in a feed's carried values, where a partition is a key's few events. Each value is that of one earlier row, so
//! one pass over the sorted rows finds which, and a single `take` fetches them.

use std::sync::Arc;

use arrow::array::{
    Array, ArrayRef, Int64Array, RecordBatch, UInt32Array, UInt64Array, make_comparator, new_null_array,
};
use arrow::compute::{SortOptions, concat, partition, take};
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::{WindowFrameBound, WindowFrameUnits};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::window::{PlainAggregateWindowExpr, StandardWindowExpr, WindowExpr};
use datafusion::physical_plan::InputOrderMode;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowUDFExpr};
use datafusion::scalar::ScalarValue;
use futures::StreamExt;

use super::{PhysicalPlan, evaluate};
use crate::engine::pass_through::pass_through;

/// The operator for a window that fits. It comes after the rules that sort a window's input.
pub fn look_back_by_batches(original: &PhysicalPlan) -> Option<PhysicalPlan> {
    let window = original.downcast_ref::<BoundedWindowAggExec>()?;
    let key = window.window_expr().first()?.partition_by().to_vec();
    let mut functions = Vec::new();
    for call in window.window_expr() {
        if window.input_order_mode != InputOrderMode::Sorted || call.partition_by() != key || !has_earlier_rows(call) {
            return None;
        }
        functions.push(Function::of(call.as_ref())?);
    }
    tracing::debug!("neighbours: a window only looks at earlier rows");
    let schema = original.schema();
    Some(pass_through("EarlierExec", original, window.input(), move |sorted: PhysicalPlan, partition, context| {
        let mut looking =
            LookingBack { key: key.clone(), functions: functions.clone(), schema: schema.clone(), open: None };
        let batches = sorted.execute(partition, context)?.map(move |batch| looking.next(&batch?));
        Ok(Box::pin(RecordBatchStreamAdapter::new(schema.clone(), batches)) as SendableRecordBatchStream)
    }))
}

/// Whether its frame is `ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING`.
fn has_earlier_rows(call: &Arc<dyn WindowExpr>) -> bool {
    let frame = call.get_window_frame();
    frame.units == WindowFrameUnits::Rows
        && frame.start_bound.is_unbounded()
        && frame.end_bound == WindowFrameBound::Preceding(ScalarValue::UInt64(Some(1)))
}

#[derive(Debug, Clone)]
enum Function {
    RowNumber,
    /// `last_value` with `IGNORE NULLS`.
    Last(PhysicalExprRef),
    /// `max` of times.
    Latest(PhysicalExprRef),
}

impl Function {
    fn of(call: &dyn WindowExpr) -> Option<Self> {
        if let Some(plain) = call.as_any().downcast_ref::<PlainAggregateWindowExpr>() {
            let aggregate = plain.get_aggregate_expr();
            let is_of_times = matches!(aggregate.field().data_type(), DataType::Timestamp(..));
            let is_plain_max = aggregate.fun().name() == "max" && !call.name().contains(" FILTER ");
            return call.expressions().pop().filter(|_| is_plain_max && is_of_times).map(Self::Latest);
        }
        let function = call.as_any().downcast_ref::<StandardWindowExpr>()?.get_standard_func_expr();
        let named = function.as_any().downcast_ref::<WindowUDFExpr>()?;
        match (named.fun().name(), named.args()) {
            ("row_number", []) => Some(Self::RowNumber),
            // Only what it makes of some rows tells whether it has `IGNORE NULLS`.
            ("last_value", [value]) => {
                let probe: ArrayRef = Arc::new(Int64Array::from(vec![Some(1), Some(2), None]));
                let last = function.create_evaluator().ok()?.evaluate(&[probe], &(0..3)).ok()?;
                (last == ScalarValue::Int64(Some(2))).then(|| Self::Last(value.clone()))
            }
            _ => None,
        }
    }
}

/// The partition that the last batch has ended in. Each array has one value.
struct Open {
    key: Vec<ArrayRef>,
    rows: u64,
    /// What each function has found in it, with its last row too.
    found: Vec<Option<ArrayRef>>,
}

/// One stream, whose rows are sorted by the key and then in the window's order.
struct LookingBack {
    key: Vec<PhysicalExprRef>,
    functions: Vec<Function>,
    schema: SchemaRef,
    open: Option<Open>,
}

impl LookingBack {
    fn next(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let rows = batch.num_rows();
        if rows == 0 {
            return Ok(RecordBatch::new_empty(self.schema.clone()));
        }
        let key = evaluate(&self.key, batch)?;
        let partitions =
            if key.is_empty() { Vec::from_iter(std::iter::once(0..rows)) } else { partition(&key)?.ranges() };
        let mut open = self.open.take();
        for (at, own) in key.iter().enumerate() {
            let Some(last) = &open else { break };
            if make_comparator(&last.key[at], own, SortOptions::default())?(0, 0).is_ne() {
                open = None;
            }
        }

        let mut numbers = Vec::with_capacity(rows);
        for range in &partitions {
            let before = open.as_ref().filter(|_| range.start == 0).map_or(0, |open| open.rows);
            numbers.extend((before + 1..).take(range.len()));
        }
        let last_number = numbers[rows - 1];
        let numbers: ArrayRef = Arc::new(UInt64Array::from(numbers));

        let mut columns = batch.columns().to_vec();
        let mut found = Vec::new();
        for (at, function) in self.functions.iter().enumerate() {
            let (Function::Last(value) | Function::Latest(value)) = function else {
                columns.push(numbers.clone());
                found.push(None);
                continue;
            };
            // The first of these is what the open partition has found, and the batch's own values follow.
            let own = value.evaluate(batch)?.into_array(rows)?;
            let before = open.as_ref().and_then(|open| open.found[at].clone());
            let values = concat(&[&before.unwrap_or_else(|| new_null_array(own.data_type(), 1)), &own])?;
            let nulls = values.logical_nulls();
            let is_later = match function {
                Function::Latest(_) => Some(make_comparator(&values, &values, SortOptions::default())?),
                _ => None,
            };
            let mut chosen = Vec::with_capacity(rows);
            let mut best = None;
            for range in &partitions {
                best = (range.start == 0 && nulls.as_ref().is_none_or(|nulls| nulls.is_valid(0))).then_some(0);
                for place in range.start + 1..=range.end {
                    chosen.push(best.map(|best| best as u32));
                    let beats_best =
                        is_later.as_ref().zip(best).is_none_or(|(compare, best)| compare(place, best).is_gt());
                    if nulls.as_ref().is_none_or(|nulls| nulls.is_valid(place)) && beats_best {
                        best = Some(place);
                    }
                }
            }
            columns.push(take(&values, &UInt32Array::from(chosen), None)?);
            found.push(best.map(|best| one_value(&values, best)).transpose()?);
        }
        let key = key.iter().map(|part| one_value(part, rows - 1)).collect::<Result<_>>()?;
        self.open = Some(Open { key, rows: last_number, found });
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

/// A copy of one value. A view would keep the bytes of all batches that a long partition has gone through.
fn one_value(values: &ArrayRef, at: usize) -> Result<ArrayRef> {
    ScalarValue::try_from_array(values, at)?.compacted().to_array()
}
