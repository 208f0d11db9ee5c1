//! Spares `GROUP BY key HAVING count(*) > 1` the rows whose key comes once, which are usually all of them.
//!
//! Such a row would be a group of one, which `HAVING` drops. The rows that are left are grouped and counted as usual.

use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::compute::filter_record_batch;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::Operator;
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_expr::expressions::{BinaryExpr, Column, Literal};
use datafusion::physical_plan::aggregates::{AggregateExec, AggregateMode};
use datafusion::physical_plan::filter::FilterExec;
use datafusion::scalar::ScalarValue;
use futures::{StreamExt, stream};

use super::index::Index;
use super::row_id::RowFlags;
use super::{BatchStream, PhysicalPlan, coalesced};
use crate::Result;
use crate::engine::Resources;
use crate::engine::stage::table::Projected;

/// A grouping of which a plan keeps only the groups with several rows.
pub struct RepeatedGroups {
    pub keys: Vec<PhysicalExprRef>,
    /// The rows that are grouped.
    pub input: PhysicalPlan,
    /// The operators above that input, from the lowest up: the partial grouping, the final one, and the filter.
    pub operators: [PhysicalPlan; 3],
}

impl RepeatedGroups {
    /// `None` unless the plan is a filter `count(…) > n` over a grouping, with an `n` of at least 1.
    pub fn of(plan: &PhysicalPlan) -> Option<Self> {
        let filter = plan.downcast_ref::<FilterExec>()?;
        let test = filter.predicate().downcast_ref::<BinaryExpr>()?;
        let tested = test.left().downcast_ref::<Column>()?;
        let bound = test.right().downcast_ref::<Literal>()?;
        if *test.op() != Operator::Gt || !matches!(bound.value(), ScalarValue::Int64(Some(1..))) {
            return None;
        }

        let last = filter.input().downcast_ref::<AggregateExec>()?;
        let first = last.input().downcast_ref::<AggregateExec>()?;
        let keys = first.group_expr();
        if *first.mode() != AggregateMode::Partial || !keys.is_single() || keys.is_empty() {
            return None;
        }

        // A grouping gives its keys first, and then its aggregates.
        let aggregate = last.aggr_expr().get(tested.index().checked_sub(keys.expr().len())?)?;
        if aggregate.fun().name() != "count" {
            return None;
        }
        let operators = [last.input().clone(), filter.input().clone(), plan.clone()];
        Some(Self { keys: keys.input_exprs(), input: first.input().clone(), operators })
    }
}

/// The rows whose key may come again. Without the memory to tell, that is all of them.
pub async fn repeated_rows(
    rows: Projected,
    keys: &[PhysicalExprRef],
    outputs: usize,
    resources: &Resources,
    context: &Arc<TaskContext>,
) -> Result<Vec<BatchStream>> {
    let repeated = Index::of(&rows, keys, resources).await?.map(|index| index.repeated.clone());
    if repeated.is_some() {
        tracing::debug!(rows = rows.rows(), "repeats: the index tells which keys may repeat");
    }
    let mut streams = Vec::new();
    for partition in 0..outputs {
        let (rows, repeated, schema) = (rows.clone(), repeated.clone(), rows.schema().clone());
        let numbers = (partition..rows.batches()).step_by(outputs);
        let batches = numbers.filter_map(move |batch| read_flagged(&rows, batch, repeated.as_deref()).transpose());
        streams.push(coalesced(stream::iter(batches).map(|batch| Ok(batch?)).boxed(), schema, context));
    }
    Ok(streams)
}

/// The flagged rows of a batch, or all its rows if there are no flags. A batch without such rows is not read.
fn read_flagged(rows: &Projected, batch: usize, flags: Option<&RowFlags>) -> Result<Option<RecordBatch>> {
    let Some(flags) = flags else { return rows.read(batch).map(Some) };
    let wanted = flags.equal_to(true, batch);
    if wanted.true_count() == 0 {
        return Ok(None);
    }
    Ok(Some(filter_record_batch(&rows.read(batch)?, &wanted)?))
}
