//! Aggregates that add floats up, and give the same value in any order of the rows.
//!
//! Each addition of floats rounds, so DataFusion's sum of 0.1, 0.2 and 0.3 is 0.6 or 0.6000000000000001. A table that tracks
//! it would get a version whenever its parent's rows move. Here the sums are exact, and are rounded only at the end.

mod accumulators;
mod exact;
mod statistics;

use std::sync::Arc;

use datafusion::common::DFSchema;
use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::{AggregateUDF, Expr, ExprSchemable, WindowFunctionDefinition};

pub use accumulators::ExactAggregate;

/// `schema` is that of the rows that are added up.
pub fn add_floats_exactly(mut expr: Expr, schema: &DFSchema) -> Transformed<Expr> {
    let (function, arguments) = match &mut expr {
        Expr::AggregateFunction(call) => (&mut call.func, &call.params.args),
        Expr::WindowFunction(call) => match &mut call.fun {
            WindowFunctionDefinition::AggregateUDF(function) => (function, &call.params.args),
            WindowFunctionDefinition::WindowUDF(_) => return Transformed::no(expr),
        },
        _ => return Transformed::no(expr),
    };
    let is_added_as_float = |argument: &Expr| match (function.name(), argument.get_type(schema)) {
        ("sum", Ok(data_type)) => data_type.is_floating(),
        ("avg", Ok(data_type)) => data_type.is_floating() || data_type.is_integer() || data_type.is_null(),
        (_, data_type) => data_type.is_ok(),
    };
    match exact_aggregate(function.name()) {
        Some(exact) if arguments.iter().all(is_added_as_float) => *function = exact,
        _ => return Transformed::no(expr),
    }
    Transformed::yes(expr)
}

/// What stands for the function of this name, if it adds up.
pub fn exact_aggregate(name: &str) -> Option<Arc<AggregateUDF>> {
    Some(Arc::new(AggregateUDF::new_from_impl(ExactAggregate::new(name.parse().ok()?))))
}
