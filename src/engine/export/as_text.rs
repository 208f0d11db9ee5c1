//! `pipetree_text`: a value of any type as the text that pipetree prints for it. A cast fails on bytes and on structs.

use std::sync::Arc;

use arrow::array::StringViewArray;
use arrow::datatypes::DataType;
use datafusion::error::Result;
use datafusion::logical_expr::{ColumnarValue, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl, Signature, Volatility};

use crate::types::show_value;

#[derive(Debug, PartialEq, Eq, Hash)]
struct AsText(Signature);

pub fn as_text() -> ScalarUDF {
    ScalarUDF::new_from_impl(AsText(Signature::any(1, Volatility::Immutable)))
}

impl ScalarUDFImpl for AsText {
    fn name(&self) -> &'static str {
        "pipetree_text"
    }

    fn signature(&self) -> &Signature {
        &self.0
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(DataType::Utf8View)
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> Result<ColumnarValue> {
        let values = arguments.args[0].to_array(arguments.number_rows)?;
        let texts = StringViewArray::from_iter((0..values.len()).map(|row| show_value(&values, row)));
        Ok(ColumnarValue::Array(Arc::new(texts)))
    }
}
