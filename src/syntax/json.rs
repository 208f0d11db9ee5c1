//! The functions and operators for text that holds JSON, such as `json_get` and `->>`.

use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::config::ConfigOptions;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::execution::{FunctionRegistry, SessionState};
use datafusion::logical_expr::expr_rewriter::FunctionRewrite;
use datafusion::logical_expr::{Cast, Expr, TryCast};
use datafusion_functions_json::udfs::json_as_text_udf;

pub fn with_json_functions(mut state: SessionState) -> SessionState {
    let registered = state.register_function_rewrite(Arc::new(CastsFromText));
    registered
        .and_then(|()| datafusion_functions_json::register_all(&mut state))
        .expect("a session takes any function");
    state
}

/// Casts a JSON value from its text. The crate would take a decimal through a double, and give NULL for a date.
#[derive(Debug)]
struct CastsFromText;

impl FunctionRewrite for CastsFromText {
    fn name(&self) -> &'static str {
        "CastsFromText"
    }

    fn rewrite(&self, mut expr: Expr, _: &DFSchema, _: &ConfigOptions) -> Result<Transformed<Expr>> {
        if let Expr::Cast(Cast { expr: value, field }) | Expr::TryCast(TryCast { expr: value, field }) = &mut expr
            && !matches!(field.data_type(), DataType::Union(..))
            && let Expr::ScalarFunction(call) = value.clone().unalias()
            && call.name() == "json_get"
        {
            **value = json_as_text_udf().call(call.args);
            return Ok(Transformed::yes(expr));
        }
        Ok(Transformed::no(expr))
    }
}
