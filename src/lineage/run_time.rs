//! What a query does with the run time.

use std::collections::HashSet;

use arrow::datatypes::DataType;
use datafusion::common::ScalarValue;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, LogicalPlan, Operator};

use super::nodes::Tracer;
use super::origin::RowOrigin;
use super::{Field, Lineage, Use};
use crate::Result;
use crate::syntax::Query;

/// Whether an expression is a call that gives the present time.
pub fn reads_clock(expr: &Expr) -> bool {
    matches!(expr, Expr::ScalarFunction(call) if matches!(call.name(), "now" | "current_date" | "current_time"))
}

fn has_clock(expr: &Expr) -> bool {
    expr.exists(|part| Ok(reads_clock(part))).unwrap_or(false)
}

/// Whether an expression is `current_date`, or a fixed number of days from it. No two days then give it the same value.
pub(super) fn is_day_of_run(expr: &Expr) -> bool {
    match expr {
        Expr::ScalarFunction(call) => call.name() == "current_date",
        Expr::Cast(Cast { expr, field }) if *field.data_type() == DataType::Date32 => {
            reads_clock(expr) || is_day_of_run(expr)
        }
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Plus | Operator::Minus, right }) => {
            let is_days = match right.as_literal() {
                Some(ScalarValue::IntervalMonthDayNano(Some(interval))) => interval.months == 0,
                Some(number) => number.data_type().is_integer(),
                None => false,
            };
            is_days && is_day_of_run(left)
        }
        _ => false,
    }
}

/// Whether each row of the result has a row of a table that only one day can pick, as by `day = current_date`.
fn picks_each_row_once(lineage: &Lineage) -> bool {
    if matches!(lineage.origin, RowOrigin::Total(_)) {
        return true;
    }
    let mut days = HashSet::new();
    let mut picked = Vec::new();
    for (number, used) in lineage.uses.iter().enumerate() {
        for day in used.lookups.iter().filter_map(|lookup| lookup.day.as_ref()) {
            days.insert(day);
            picked.push(number);
        }
    }
    // Today's rows in one branch of a union are yesterday's in the next.
    let has_one_day = days.len() == 1 || !lineage.origin.has_union();
    has_one_day && lineage.origin.apart_from(&picked).is_empty()
}

/// The other side of a comparison that only keeps out the rows of the future, as `day <= current_date` does.
fn bounded_from_above(expr: &Expr) -> Option<Expr> {
    let Expr::BinaryExpr(BinaryExpr { left, op, right }) = expr else { return None };
    let (lower, upper) = match op {
        Operator::Lt | Operator::LtEq => (left, right),
        Operator::Gt | Operator::GtEq => (right, left),
        _ => return None,
    };
    (has_clock(upper) && !upper.any_column_refs()).then(|| lower.as_ref().clone())
}

/// The plan with a harmless test in place of each such condition.
fn without_upper_bounds(plan: &LogicalPlan) -> Result<LogicalPlan> {
    let replace = |part: Expr| match bounded_from_above(&part) {
        Some(lower) => Ok(Transformed::yes(lower.is_not_null())),
        None => Ok(Transformed::no(part)),
    };
    let plan = plan.clone().transform_up_with_subqueries(|node| match node {
        LogicalPlan::Filter(_) | LogicalPlan::Join(_) => node.map_expressions(|expr| expr.transform_down(replace)),
        _ => Ok(Transformed::no(node)),
    })?;
    Ok(plan.data)
}

/// Finds where the run time goes. For that the query is traced again, as if the clock were one more table.
pub(super) fn trace(query: &Query, plan: &LogicalPlan, lineage: &mut Lineage) -> Result<()> {
    let plan = without_upper_bounds(plan)?;
    if only_stamps_rows(&plan, |_| true)? {
        return Ok(());
    }
    let clock = Field { of_use: lineage.uses.len(), column: "now".into() };
    let mut tracer = Tracer::new(query);
    tracer.uses.resize_with(clock.of_use + 1, Use::default);
    tracer.clock = Some(clock.clone());
    let traced = tracer.finish(&plan)?;

    let used = &traced.uses[clock.of_use];
    lineage.dated_columns = traced.columns_made_of(clock.of_use, &[clock.column]);
    // If it has an effect and is in no column, it orders the rows for a `LIMIT` or groups them.
    lineage.picks_by_run_time = !used.tested.is_empty() || (!used.read.is_empty() && lineage.dated_columns.is_empty());
    lineage.picks_each_row_once = lineage.picks_by_run_time && picks_each_row_once(lineage);
    let is_no_condition = |node: &LogicalPlan| !matches!(node, LogicalPlan::Filter(_) | LogicalPlan::Join(_));
    if lineage.picks_by_run_time && only_stamps_rows(&plan, is_no_condition)? {
        lineage.stamps = std::mem::take(&mut lineage.dated_columns);
    }
    Ok(())
}

/// Whether all that some nodes do with the run time is to stamp rows that they copy, as with `now() AS loaded_at`.
fn only_stamps_rows(plan: &LogicalPlan, counts: impl Fn(&LogicalPlan) -> bool) -> Result<bool> {
    let mut does_more = false;
    plan.apply_with_subqueries(|node| {
        does_more |= matches!(node, LogicalPlan::Aggregate(_));
        node.apply_expressions(|expr| {
            let is_now = matches!(expr.clone().unalias(), Expr::ScalarFunction(call) if call.name() == "now");
            let is_stamp = is_now && matches!(node, LogicalPlan::Projection(_));
            does_more |= counts(node) && !is_stamp && has_clock(expr);
            Ok(TreeNodeRecursion::Continue)
        })
    })?;
    Ok(!does_more)
}
