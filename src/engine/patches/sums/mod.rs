//! Aggregates that add floats up, and give the same value in any order of the rows.
//!
//! Each addition of floats rounds, so DataFusion's sum of 0.1, 0.2 and 0.3 is 0.6 or 0.6000000000000001. A table that tracks
//! it would get a version whenever its parent's rows move. Here the sums are exact, and are rounded only at the end.

mod exact;
mod statistics;
mod totals;

use std::sync::Arc;

use arrow::array::ListArray;
use arrow::datatypes::{DataType, Field, FieldRef, Float64Type};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::logical_expr::{AggregateUDF, Expr, ExprSchemable, WindowFunctionDefinition};

use self::statistics::ExactStatistic;
use self::totals::ExactTotal;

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
        ("avg", Ok(data_type)) => data_type.is_floating() || data_type.is_integer(),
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
    let total = ExactTotal::named(name).map(AggregateUDF::new_from_impl);
    total.or_else(|| ExactStatistic::named(name).map(AggregateUDF::new_from_impl)).map(Arc::new)
}

#[cfg(feature = "cluster")]
pub fn is_exact_aggregate(function: &AggregateUDF) -> bool {
    function.inner().is::<ExactTotal>() || function.inner().is::<ExactStatistic>()
}

/// The columns in which one partition hands its part of an aggregate on: a count, and then the terms of each sum.
fn state_fields(aggregate: &str, sums: usize) -> Vec<FieldRef> {
    let mut fields = vec![Arc::new(Field::new(format!("{aggregate}[count]"), DataType::Int64, true))];
    for number in 0..sums {
        let terms = DataType::new_list(DataType::Float64, true);
        fields.push(Arc::new(Field::new(format!("{aggregate}[terms {number}]"), terms, true)));
    }
    fields
}

fn list_of(terms: impl Iterator<Item = f64>) -> ScalarValue {
    let terms: Vec<_> = terms.map(Some).collect();
    ScalarValue::List(Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>([Some(terms)])))
}
