//! Turns `CROSS JOIN run` into constants.
//!
//! `run` is one row, so the result is the same. The planner can then simplify with its values, and no row is copied.

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, LogicalPlan, Projection};

pub fn fold_constant_joins(plan: LogicalPlan) -> Result<LogicalPlan> {
    let fold = |plan: LogicalPlan| {
        let LogicalPlan::Join(join) = &plan else { return Ok(Transformed::no(plan)) };
        let is_cross = join.join_type == JoinType::Inner && join.on.is_empty() && join.filter.is_none();
        let (true, Some(values)) = (is_cross, one_row(&join.right)) else { return Ok(Transformed::no(plan)) };
        let names = join.right.schema().columns();
        let values = values.iter().map(|value| value.clone().unalias());
        let constants = values.zip(names).map(|(value, name)| value.alias_qualified(name.relation, name.name));
        let columns = join.left.schema().columns().into_iter().map(Expr::Column).chain(constants).collect();
        Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new(columns, join.left.clone())?)))
    };
    plan.transform_up_with_subqueries(fold).data()
}

fn one_row(plan: &LogicalPlan) -> Option<&[Expr]> {
    match plan {
        LogicalPlan::SubqueryAlias(alias) => one_row(&alias.input),
        LogicalPlan::Projection(values) => match values.input.as_ref() {
            LogicalPlan::EmptyRelation(nothing) if nothing.produce_one_row => Some(&values.expr),
            _ => None,
        },
        _ => None,
    }
}
