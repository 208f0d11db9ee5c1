//! Keeps the times in SQL in microseconds, as the tables have them.
//!
//! DataFusion casts to nanoseconds, which end in 2262. The usual open end, 9999-12-31, would overflow.

use arrow::datatypes::{DataType, TimeUnit};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::utils::merge_schema;
use datafusion::logical_expr::{Expr, ExprSchemable, LogicalPlan, cast, try_cast};
use datafusion::optimizer::AnalyzerRule;
use datafusion::optimizer::analyzer::type_coercion::TypeCoercion;

/// Runs after DataFusion has put in its own casts.
#[derive(Debug)]
pub struct Micros;

impl AnalyzerRule for Micros {
    fn analyze(&self, plan: LogicalPlan, config: &ConfigOptions) -> Result<LogicalPlan> {
        let mut any = false;
        let plan = plan.transform_up_with_subqueries(|node| {
            let names = NamePreserver::new(&node);
            let inputs = merge_schema(&node.inputs());
            let node = node.map_expressions(|expr| {
                let name = names.save(&expr);
                Ok(expr.transform_up(|part| in_micros(part, &inputs))?.update_data(|expr| name.restore(expr)))
            })?;
            any |= node.transformed;
            if any { node.map_data(LogicalPlan::recompute_schema) } else { Ok(node) }
        });
        // A value that really is in nanoseconds, such as now(), gets its partner cast again.
        if any { TypeCoercion::new().analyze(plan.data()?, config) } else { plan.data() }
    }

    fn name(&self) -> &'static str {
        "micros"
    }
}

fn in_micros(expr: Expr, inputs: &DFSchema) -> Result<Transformed<Expr>> {
    let (value, field, cast_to): (_, _, fn(Expr, DataType) -> Expr) = match &expr {
        Expr::Cast(outer) => (&outer.expr, &outer.field, cast),
        Expr::TryCast(outer) => (&outer.expr, &outer.field, try_cast),
        _ => return Ok(Transformed::no(expr)),
    };
    // A cast of a number would change its meaning with the unit.
    let is_number = || value.get_type(inputs).is_ok_and(|data_type| data_type.is_numeric());
    Ok(match field.data_type() {
        DataType::Timestamp(TimeUnit::Nanosecond, zone) if !is_number() => {
            Transformed::yes(cast_to(*value.clone(), DataType::Timestamp(TimeUnit::Microsecond, zone.clone())))
        }
        _ => Transformed::no(expr),
    })
}
