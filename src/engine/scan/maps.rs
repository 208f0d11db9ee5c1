//! Puts the entries of stored maps in the order of their keys, as those of an extract are.
//!
//! Maps are compared entry by entry, and a table may hold some in the order in which they were delivered.

use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::logical_expr::{
    ColumnarValue, LogicalPlan, LogicalPlanBuilder, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature,
    Volatility, ident,
};

use crate::types;

#[derive(Debug, PartialEq, Eq, Hash)]
struct SortMaps(Signature);

pub fn sort_maps() -> ScalarUDF {
    ScalarUDF::new_from_impl(SortMaps(Signature::any(1, Volatility::Immutable)))
}

pub fn with_sorted_maps(rows: LogicalPlan) -> crate::Result<LogicalPlan> {
    let fields = rows.schema().fields().clone();
    let holds_map = |data_type: &DataType| types::holds(data_type, &types::is_map);
    if !fields.iter().any(|field| holds_map(field.data_type())) {
        return Ok(rows);
    }
    let columns = fields.iter().map(|field| match holds_map(field.data_type()) {
        true => sort_maps().call(vec![ident(field.name())]).alias(field.name()),
        false => ident(field.name()),
    });
    Ok(LogicalPlanBuilder::from(rows).project(columns)?.build()?)
}

impl ScalarUDFImpl for SortMaps {
    fn name(&self) -> &'static str {
        "pipetree_sort_maps"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        Ok(arguments.first().cloned().unwrap_or(DataType::Null))
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        Ok(ColumnarValue::Array(types::normalize(arguments.args[0].to_array(arguments.number_rows)?)?))
    }
}
