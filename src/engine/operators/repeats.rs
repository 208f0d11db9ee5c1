//! Spares `GROUP BY key HAVING count(*) > 1` the rows whose key comes once, which are usually all of them.
//!
//! Such a row would be a group of one, which `HAVING` drops. The rows that are left are grouped and counted as usual.

use std::sync::Arc;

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
use super::{Plan, Rows, coalesced};
use crate::Result;
use crate::engine::Resources;
use crate::engine::scan::Projected;

/// If the plan keeps only groups of several rows: the keys of its first grouping, and the way down to that.
pub fn wants_only_repeats(plan: &Plan) -> Option<(Vec<PhysicalExprRef>, Vec<Plan>)> {
    let filter = plan.downcast_ref::<FilterExec>()?;
    let test = filter.predicate().downcast_ref::<BinaryExpr>().filter(|test| *test.op() == Operator::Gt)?;
    let is_one_or_more = matches!(test.right().downcast_ref::<Literal>()?.value(), ScalarValue::Int64(Some(1..)));
    let last = filter.input().downcast_ref::<AggregateExec>()?;
    let first = last.input().downcast_ref::<AggregateExec>().filter(|first| *first.mode() == AggregateMode::Partial)?;
    let keys = first.group_expr();
    let counted = test.left().downcast_ref::<Column>()?.index().checked_sub(keys.expr().len())?;
    let is_count = last.aggr_expr().get(counted)?.fun().name() == "count";
    (is_one_or_more && is_count && keys.is_single() && !keys.is_empty())
        .then(|| (keys.input_exprs(), vec![plan.clone(), filter.input().clone(), last.input().clone()]))
}

/// The rows whose key may come again. Without the memory to tell, that is all of them.
pub async fn repeated_rows(
    rows: Projected,
    keys: &[PhysicalExprRef],
    outputs: usize,
    resources: &Resources,
    context: &Arc<TaskContext>,
) -> Result<Vec<Rows>> {
    let repeated = Index::of(&rows, keys, resources).await?.map(|index| index.repeated.clone());
    let output = |partition: usize| {
        let (rows, repeated, schema) = (rows.clone(), repeated.clone(), rows.schema().clone());
        let batches = (partition..rows.batches()).step_by(outputs).filter_map(move |batch| {
            let Some(repeated) = &repeated else { return Some(rows.read(batch)) };
            let wanted = repeated.equal_to(true, batch);
            (wanted.true_count() > 0).then(|| Ok(filter_record_batch(&rows.read(batch)?, &wanted)?))
        });
        coalesced(stream::iter(batches).map(|batch| Ok(batch?)).boxed(), schema, context)
    };
    Ok((0..outputs).map(output).collect())
}
