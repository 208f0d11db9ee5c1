//! The functions and operators for text that holds JSON, such as `json_get` and `->>`.
//!
//! The crate's own `json_get` gives a union of types, in which 150.5 is NULL beside 100 and a long number is lost. Here a JSON
//! value is its text, as in DuckDB.

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::expr_rewriter::FunctionRewrite;
use datafusion::logical_expr::planner::{ExprPlanner, PlannerResult, RawBinaryExpr};
use datafusion::logical_expr::{Cast, Expr, ScalarUDF, TryCast};
use datafusion_functions_json::udfs::{json_as_text_udf, json_get_json_udf};
use sqlparser::ast::BinaryOperator;

use crate::Error;

pub fn with_json_functions(mut state: SessionState) -> SessionState {
    register(&mut state).expect("a session takes any function");
    state
}

fn register(state: &mut SessionState) -> Result<()> {
    // Of two planners the first counts, and of two functions the last.
    state.register_expr_planner(Arc::new(JsonValues))?;
    state.register_function_rewrite(Arc::new(JsonValues))?;
    datafusion_functions_json::register_all(state)?;
    state.register_udf(Arc::new(ScalarUDF::clone(&json_get_json_udf()).with_aliases(["json_get"])))?;
    Ok(())
}

/// The text and the path, if the expression gives a JSON value.
fn arguments_of(expr: &Expr) -> Option<&[Expr]> {
    match expr {
        Expr::Alias(named) => arguments_of(&named.expr),
        Expr::ScalarFunction(call) if call.name() == "json_get_json" => Some(&call.args),
        _ => None,
    }
}

#[derive(Debug)]
struct JsonValues;

impl ExprPlanner for JsonValues {
    fn plan_binary_op(&self, expr: RawBinaryExpr, _: &DFSchema) -> Result<PlannerResult<RawBinaryExpr>> {
        match expr.op {
            BinaryOperator::Arrow => Ok(PlannerResult::Planned(json_get_json_udf().call(vec![expr.left, expr.right]))),
            // The crate takes PostgreSQL's path '{a,b}' for the name of one member, and finds nothing.
            BinaryOperator::HashArrow | BinaryOperator::HashLongArrow => {
                let help = "write each step of the path, as in doc -> 'lines' ->> 0";
                Err(Error::sql(format!("there is no operator {}", expr.op)).with_help(help).into())
            }
            _ => Ok(PlannerResult::Original(expr)),
        }
    }
}

impl FunctionRewrite for JsonValues {
    fn name(&self) -> &'static str {
        "JsonValues"
    }

    /// A JSON string has its quotes. So a cast takes the text without them, and a comparison is refused.
    fn rewrite(&self, mut expr: Expr, _: &DFSchema, _: &ConfigOptions) -> Result<Transformed<Expr>> {
        if let Expr::Cast(Cast { expr: value, .. }) | Expr::TryCast(TryCast { expr: value, .. }) = &mut expr
            && let Some(arguments) = arguments_of(value)
        {
            **value = json_as_text_udf().call(arguments.to_vec());
            return Ok(Transformed::yes(expr));
        }
        if matches!(expr, Expr::BinaryExpr(_) | Expr::Between(_) | Expr::InList(_) | Expr::Like(_)) {
            expr.apply_children(|operand| match arguments_of(operand) {
                None => Ok(TreeNodeRecursion::Continue),
                Some(_) => {
                    let help = "write ->> for its text, or cast it, as in (doc -> 'sum')::decimal(10,2)";
                    Err(Error::sql("a JSON value cannot be compared or computed with").with_help(help).into())
                }
            })?;
        }
        Ok(Transformed::no(expr))
    }
}
