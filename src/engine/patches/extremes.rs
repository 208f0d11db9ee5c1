//! `min` and `max` of floats by group, with NaN as the greatest value, as it is in comparisons and without groups.
//!
//! DataFusion's give NaN or a number depending on the order of the rows, and a finite number for a group of infinities.

use std::cmp::Ordering;
use std::sync::Arc;

use arrow::datatypes::{ArrowNativeTypeOp, ArrowPrimitiveType, DataType, Float32Type, Float64Type};
use datafusion::common::DFSchema;
use datafusion::common::tree_node::Transformed;
use datafusion::error::Result;
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::logical_expr::function::AccumulatorArgs;
use datafusion::logical_expr::{
    Accumulator, AggregateUDF, AggregateUDFImpl, Expr, ExprSchemable, GroupsAccumulator, Signature,
};
use datafusion_functions_aggregate_common::aggregate::groups_accumulator::prim_op::PrimitiveGroupsAccumulator;

/// `schema` is that of the rows that are grouped.
pub fn order_floats_fully(expr: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    let Expr::AggregateFunction(call) = &expr else { return Ok(Transformed::no(expr)) };
    let Some(ordered) = fully_ordered(call.func.name()) else { return Ok(Transformed::no(expr)) };
    let argument = call.params.args.first().and_then(|argument| argument.get_type(schema).ok());
    if !matches!(argument, Some(DataType::Float32 | DataType::Float64)) {
        return Ok(Transformed::no(expr));
    }
    let mut call = call.clone();
    call.func = ordered;
    Ok(Transformed::yes(Expr::AggregateFunction(call)))
}

/// What stands for the function of this name, if it is one of the two.
pub fn fully_ordered(name: &str) -> Option<Arc<AggregateUDF>> {
    let extreme = match name {
        "min" => Extreme { usual: min_udaf(), wanted: Ordering::Less },
        "max" => Extreme { usual: max_udaf(), wanted: Ordering::Greater },
        _ => return None,
    };
    Some(Arc::new(AggregateUDF::new_from_impl(extreme)))
}

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Extreme {
    usual: Arc<AggregateUDF>,
    /// How a new value compares with the one so far if it takes that one's place.
    wanted: Ordering,
}

impl Extreme {
    fn by_group<T: ArrowPrimitiveType + Send>(&self) -> Box<dyn GroupsAccumulator> {
        let wanted = self.wanted;
        let update = move |best: &mut T::Native, value: T::Native| {
            if value.compare(*best) == wanted {
                *best = value;
            }
        };
        let start = if wanted == Ordering::Less { T::Native::MAX_TOTAL_ORDER } else { T::Native::MIN_TOTAL_ORDER };
        Box::new(PrimitiveGroupsAccumulator::<T, _>::new(&T::DATA_TYPE, update).with_starting_value(start))
    }
}

impl AggregateUDFImpl for Extreme {
    fn name(&self) -> &str {
        self.usual.name()
    }

    fn signature(&self) -> &Signature {
        self.usual.signature()
    }

    fn coerce_types(&self, arguments: &[DataType]) -> Result<Vec<DataType>> {
        self.usual.coerce_types(arguments)
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.usual.return_type(arguments)
    }

    fn accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn Accumulator>> {
        self.usual.accumulator(arguments)
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs<'_>) -> bool {
        true
    }

    fn create_groups_accumulator(&self, arguments: AccumulatorArgs<'_>) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(match arguments.return_field.data_type() {
            DataType::Float32 => self.by_group::<Float32Type>(),
            _ => self.by_group::<Float64Type>(),
        })
    }
}
