//! Makes `EXCEPT ALL` and `INTERSECT ALL` count rows.
//!
//! DataFusion plans them as an anti join and a semi join, which only ask whether a row is on the right at all. Here
//! the copies of each row are numbered on both sides, and the number joins too. So three copies less one leave two.

use std::sync::Arc;

use datafusion::common::tree_node::Transformed;
use datafusion::common::{Column, JoinType, NullEquality};
use datafusion::error::Result;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{Distinct, Expr, ExprFunctionExt, Join, LogicalPlan, LogicalPlanBuilder};

/// No column of a user has these names, as names are trimmed.
const LEFT_COPY: &str = " left copy";
const RIGHT_COPY: &str = " right copy";

/// `node` is part of a plan that has not been optimized. There, only a set operation gives a join that matches NULLs.
pub fn count_copies(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Join(join) = &node else { return Ok(Transformed::no(node)) };
    let is_set_operation = join.null_equality == NullEquality::NullEqualsNull
        && matches!(join.join_type, JoinType::LeftAnti | JoinType::LeftSemi);
    // Without ALL the left rows are distinct, and the join is right as it is.
    if !is_set_operation || matches!(join.left.as_ref(), LogicalPlan::Distinct(Distinct::All(_))) {
        return Ok(Transformed::no(node));
    }
    let mut on = join.on.clone();
    on.push((Expr::Column(Column::from_name(LEFT_COPY)), Expr::Column(Column::from_name(RIGHT_COPY))));
    let left = numbered(&join.left, LEFT_COPY)?;
    let right = numbered(&join.right, RIGHT_COPY)?;
    let counted =
        Join::try_new(left, right, on, None, join.join_type, join.join_constraint, join.null_equality, false)?;
    let columns = join.schema.columns().into_iter().map(Expr::Column);
    Ok(Transformed::yes(LogicalPlanBuilder::from(LogicalPlan::Join(counted)).project(columns)?.build()?))
}

/// The rows, each with its number among the rows that equal it.
fn numbered(rows: &Arc<LogicalPlan>, name: &str) -> Result<Arc<LogicalPlan>> {
    let columns: Vec<_> = rows.schema().columns().into_iter().map(Expr::Column).collect();
    let number = row_number().partition_by(columns).build()?.alias(name);
    Ok(Arc::new(LogicalPlanBuilder::from(rows.clone()).window([number])?.build()?))
}
