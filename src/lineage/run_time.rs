//! What a query does with the run time.

use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};

use crate::Result;

/// Whether an expression is a call that gives the present time.
pub fn reads_clock(expr: &Expr) -> bool {
    matches!(expr, Expr::ScalarFunction(call) if matches!(call.name(), "now" | "current_date" | "current_time"))
}

/// Whether it only keeps out the rows of the future, as `day <= current_date` does.
fn is_upper_bound(expr: &Expr) -> bool {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = expr else { return false };
    let (lower, upper) = match op {
        Operator::Lt | Operator::LtEq => (left, right),
        Operator::Gt | Operator::GtEq => (right, left),
        _ => return false,
    };
    !upper.any_column_refs() && lower.exists(|part| Ok(reads_clock(part))).is_ok_and(|reads| !reads)
}

/// Whether the run time is in its rows or picks them, so that each day has other ones.
pub(super) fn tells_rows_apart(plan: &LogicalPlan) -> Result<bool> {
    let mut found = false;
    plan.apply_with_subqueries(|node| {
        let has_conditions = matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Join(_));
        node.apply_expressions(|expr| {
            expr.apply(|part| {
                found |= reads_clock(part);
                let is_passed_over = has_conditions && is_upper_bound(part);
                Ok(if is_passed_over { TreeNodeRecursion::Jump } else { TreeNodeRecursion::Continue })
            })
        })?;
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(found)
}

/// Whether all it does with the run time is to stamp rows that it copies, as with `now() AS loaded_at`.
pub(super) fn only_stamps_rows(plan: &LogicalPlan) -> Result<bool> {
    let mut does_more = false;
    plan.apply_with_subqueries(|node| {
        does_more |= matches!(node, LogicalPlan::Aggregate(_));
        node.apply_expressions(|expr| {
            let is_now = matches!(expr.clone().unalias(), Expr::ScalarFunction(call) if call.name() == "now");
            let is_stamp = is_now && matches!(node, LogicalPlan::Projection(_));
            does_more |= !is_stamp && expr.exists(|part| Ok(reads_clock(part)))?;
            Ok(TreeNodeRecursion::Continue)
        })
    })?;
    Ok(!does_more)
}
