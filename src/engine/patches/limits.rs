//! Refuses a `LIMIT` or `OFFSET` over rows that depend on an outer query.
//!
//! DataFusion turns such a subquery into a join, and inside `EXISTS` it simply drops the limit.

use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::logical_expr::expr::Exists;
use datafusion::logical_expr::{Expr, FetchType, Limit, LogicalPlan, SkipType};

use crate::{Error, Result};

/// How many rows it lets through, if it skips none and that is a plain number.
fn first_rows(limit: &Limit) -> Option<usize> {
    match (limit.get_skip_type(), limit.get_fetch_type()) {
        (Ok(SkipType::Literal(0)), Ok(FetchType::Literal(count))) => Some(count.unwrap_or(usize::MAX)),
        _ => None,
    }
}

/// `EXISTS (… LIMIT 1)` asks only whether there is a row, so its limit can go.
pub fn drop_from_exists(expr: Expr) -> Transformed<Expr> {
    if let Expr::Exists(Exists { subquery, negated }) = &expr
        && let LogicalPlan::Limit(limit) = subquery.subquery.as_ref()
        && first_rows(limit) > Some(0)
    {
        return Transformed::yes(Expr::Exists(Exists::new(subquery.with_plan(limit.input.clone()), *negated)));
    }
    Transformed::no(expr)
}

pub fn check_none_is_correlated(plan: &LogicalPlan) -> Result<()> {
    let search = plan.apply_with_subqueries(|node| match node {
        LogicalPlan::Limit(limit) if first_rows(limit) != Some(0) && !limit.input.all_out_ref_exprs().is_empty() => {
            Ok(TreeNodeRecursion::Stop)
        }
        _ => Ok(TreeNodeRecursion::Continue),
    })?;
    if search != TreeNodeRecursion::Stop {
        return Ok(());
    }
    let help = "join its rows, numbered with row_number() OVER (PARTITION BY … ORDER BY …); or compare its count(*) with a number";
    Err(Error::sql("a subquery that names a column of the outer query cannot have LIMIT or OFFSET").with_help(help))
}
