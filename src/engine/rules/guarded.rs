//! Keeps a check's condition from being computed for the rows that the check does not judge.
//!
//! A plan says `CASE WHEN is_delete THEN TRUE ELSE condition END IS FALSE`. DataFusion turns a `CASE` of booleans into `AND`
//! and `OR`, and then computes the condition for every row, where a cast may fail. It leaves a `CASE` of numbers alone.

use arrow::datatypes::DataType;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Case, Expr, LogicalPlan, cast, lit};

use crate::Result;

pub fn keep_conditions_guarded(plan: LogicalPlan) -> Result<LogicalPlan> {
    let plan = plan.transform_up_with_subqueries(|node| {
        let names = NamePreserver::new(&node);
        node.map_expressions(|expr| {
            let name = names.save(&expr);
            let expr = expr.transform_up(|part| {
                Ok(match &part {
                    Expr::IsFalse(tested) => compared_as_numbers(tested, 0),
                    Expr::IsNotFalse(tested) => compared_as_numbers(tested, 1),
                    _ => None,
                }
                .map_or(Transformed::no(part), Transformed::yes))
            })?;
            Ok(expr.update_data(|expr| name.restore(expr)))
        })
    });
    Ok(plan.data()?)
}

/// For a `CASE` with an `ELSE`: one that gives 0 where it is false and 1 elsewhere, compared with `wanted`.
fn compared_as_numbers(tested: &Expr, wanted: i32) -> Option<Expr> {
    let Expr::Case(Case { expr: None, when_then_expr, else_expr: Some(otherwise) }) = tested else { return None };
    let as_number = |verdict: &Expr| Box::new(cast(verdict.clone().is_not_false(), DataType::Int32));
    let branches = when_then_expr.iter().map(|(when, then)| (when.clone(), as_number(then))).collect();
    Some(Expr::Case(Case::new(None, branches, Some(as_number(otherwise)))).eq(lit(wanted)))
}
