//! Refuses a short query that the optimizer would make huge.
//!
//! DataFusion copies parts of an expression: `coalesce(a, b)` becomes `CASE WHEN a IS NOT NULL THEN a ELSE b END`, and a
//! filter that moves below a `SELECT` gets a copy of each column's expression wherever it names the column. Twenty such
//! steps inside each other make a million copies. So the size after all copying is worked out first, without copying.

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, DFSchema};
use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::{Error, Result};

const MAX_EXPRESSION_PARTS: u64 = 100_000;
const MAX_PLAN_NODES: usize = 50_000;
/// Each becomes a join, and `NOT IN` takes three copies of its query, with all that is nested in that.
const MAX_SUBQUERIES: usize = 500;

/// Makes `coalesce(coalesce(a, b), c)` into `coalesce(a, b, c)`, of which nothing is copied more than once.
pub fn flatten_coalesce(expr: Expr) -> Transformed<Expr> {
    let is_coalesce = |expr: &Expr| matches!(expr, Expr::ScalarFunction(call) if call.name() == "coalesce");
    match expr {
        Expr::ScalarFunction(mut call) if call.name() == "coalesce" && call.args.iter().any(is_coalesce) => {
            for argument in std::mem::take(&mut call.args) {
                match argument {
                    Expr::ScalarFunction(inner) if inner.name() == "coalesce" => call.args.extend(inner.args),
                    other => call.args.push(other),
                }
            }
            Transformed::yes(Expr::ScalarFunction(call))
        }
        other => Transformed::no(other),
    }
}

pub fn check_plan_size(plan: &LogicalPlan) -> Result<()> {
    let mut nodes = 0;
    let mut subqueries = 0;
    let walk = plan.apply_with_subqueries(|node| {
        nodes += 1;
        subqueries += usize::from(matches!(node, LogicalPlan::Subquery(_)));
        let is_too_large = nodes > MAX_PLAN_NODES || subqueries > MAX_SUBQUERIES;
        Ok(if is_too_large { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue })
    })?;
    if walk == TreeNodeRecursion::Stop {
        return Err(Error::sql("the query is too large to plan once its subqueries are written out").with_help(
            "write NOT EXISTS in place of NOT IN; or store an inner part as a `logic` table of its own, and read that",
        ));
    }
    Ok(())
}

pub fn check_expression_sizes(plan: &LogicalPlan) -> Result<()> {
    column_sizes(plan).map(drop)
}

/// For each column of a plan, how large its expression is when it is written out over the stored tables.
fn column_sizes(plan: &LogicalPlan) -> Result<Vec<u64>> {
    plan.apply_subqueries(|subquery| Ok(column_sizes(subquery).map(|_| TreeNodeRecursion::Continue)?))?;
    let mut inputs = Vec::new();
    for input in plan.inputs() {
        inputs.push((input.schema().as_ref(), column_sizes(input)?));
    }
    let size_of_column = |column: &Column| {
        let in_input =
            |(schema, sizes): &(&DFSchema, Vec<u64>)| sizes.get(schema.maybe_index_of_column(column)?).copied();
        inputs.iter().find_map(in_input).unwrap_or(1)
    };
    // Only a condition moves down through other parts of the plan. Every other expression stays where it is.
    let moves_down = matches!(plan, LogicalPlan::Filter(_) | LogicalPlan::Join(_));
    for expr in plan.expressions() {
        let size = if moves_down { written_out(&expr, &size_of_column) } else { written_out(&expr, &|_| 1) };
        if size > MAX_EXPRESSION_PARTS {
            let help = "give one coalesce all its arguments in place of nesting, or store an inner part as a `logic` table of its own";
            return Err(Error::sql("an expression repeats its parts too often to be planned").with_help(help));
        }
    }
    Ok(match plan {
        LogicalPlan::Projection(select) => select.expr.iter().map(|expr| written_out(expr, &size_of_column)).collect(),
        // These have their inputs' columns under other names.
        LogicalPlan::SubqueryAlias(_) | LogicalPlan::Union(_) => {
            let largest = |at| inputs.iter().filter_map(|(_, sizes)| sizes.get(at).copied()).max().unwrap_or(1);
            (0..plan.schema().fields().len()).map(largest).collect()
        }
        _ if inputs.iter().all(|(_, sizes)| sizes.iter().all(|&size| size == 1)) => {
            vec![1; plan.schema().fields().len()]
        }
        _ => plan.schema().columns().iter().map(size_of_column).collect(),
    })
}

fn written_out(expr: &Expr, size_of_column: &dyn Fn(&Column) -> u64) -> u64 {
    let mut parts = Vec::new();
    _ = expr.apply_children(|part| {
        parts.push(written_out(part, size_of_column));
        Ok(TreeNodeRecursion::Continue)
    });
    let copied_parts = match expr {
        Expr::Column(column) => return size_of_column(column),
        Expr::Alias(_) => return parts.first().copied().unwrap_or(1),
        Expr::ScalarFunction(call) if matches!(call.name(), "coalesce" | "nvl") => parts.len().saturating_sub(1),
        Expr::Between(_) => 1,
        _ => 0,
    };
    parts.iter().chain(&parts[..copied_parts]).fold(1, |size, part| size.saturating_add(*part))
}
