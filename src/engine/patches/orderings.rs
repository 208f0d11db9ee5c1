//! Drops a repeated column from the order of a `DISTINCT ON` or an aggregate. It decides nothing, and DataFusion panics.

use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan, SortExpr};

/// Tells whether there was one.
fn drop_repeats(order: &mut Vec<SortExpr>) -> bool {
    let count = order.len();
    for sort in std::mem::take(order) {
        if !order.iter().any(|earlier| earlier.expr == sort.expr) {
            order.push(sort);
        }
    }
    order.len() < count
}

pub fn once_in_aggregate(mut expr: Expr) -> Transformed<Expr> {
    let has_changed = match &mut expr {
        Expr::AggregateFunction(call) => drop_repeats(&mut call.params.order_by),
        _ => false,
    };
    Transformed::new_transformed(expr, has_changed)
}

pub fn once_in_distinct_on(mut node: LogicalPlan) -> Transformed<LogicalPlan> {
    let has_changed = match &mut node {
        LogicalPlan::Distinct(Distinct::On(first)) => first.sort_expr.as_mut().is_some_and(drop_repeats),
        _ => false,
    };
    Transformed::new_transformed(node, has_changed)
}
