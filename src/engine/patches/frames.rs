//! Lets a window be ordered by bytes, as those of a binary key, or by a struct, a time of day or a duration.
//!
//! A window's usual frame is `RANGE`, for which DataFusion wants a type to measure distances in, even if the frame has none.
//! Without a distance, `GROUPS` takes the same rows.

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, WindowFrameBound, WindowFrameUnits};
use datafusion::optimizer::AnalyzerRule;

/// Runs before DataFusion puts in its casts.
#[derive(Debug)]
pub struct Frames;

impl AnalyzerRule for Frames {
    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let correct = |node: LogicalPlan| {
            let LogicalPlan::Window(window) = &node else { return Ok(Transformed::no(node)) };
            let input = window.input.schema().clone();
            let names = NamePreserver::new(&node);
            node.map_expressions(|expr| {
                let name = names.save(&expr);
                Ok(expr.transform_up(|part| in_groups(part, &input))?.update_data(|expr| name.restore(expr)))
            })
        };
        plan.transform_up_with_subqueries(correct).data()
    }

    fn name(&self) -> &'static str {
        "frames"
    }
}

fn in_groups(mut expr: Expr, input: &DFSchema) -> Result<Transformed<Expr>> {
    let Expr::WindowFunction(call) = &mut expr else { return Ok(Transformed::no(expr)) };
    let Some(first) = call.params.order_by.first() else { return Ok(Transformed::no(expr)) };
    let has_no_distances = match first.expr.get_type(input)? {
        DataType::Struct(_)
        | DataType::Time32(_)
        | DataType::Time64(_)
        | DataType::Duration(_)
        | DataType::Interval(_) => true,
        DataType::Dictionary(_, values) => values.is_binary(),
        other => other.is_binary(),
    };
    let frame = &mut call.params.window_frame;
    let is_open = |bound: &WindowFrameBound| bound.is_unbounded() || *bound == WindowFrameBound::CurrentRow;
    let needs_none = frame.units == WindowFrameUnits::Range && is_open(&frame.start_bound) && is_open(&frame.end_bound);
    if !(has_no_distances && needs_none) {
        return Ok(Transformed::no(expr));
    }
    frame.units = WindowFrameUnits::Groups;
    Ok(Transformed::yes(expr))
}
