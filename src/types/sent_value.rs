//! A value of any type, as serde writes it: an Arrow stream of one row.

use arrow::array::RecordBatch;
use arrow::ipc::reader::StreamReader;
use arrow::ipc::writer::StreamWriter;
use datafusion::scalar::ScalarValue;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::{Error, Result};

pub fn serialize<S: Serializer>(value: &ScalarValue, serializer: S) -> Result<S::Ok, S::Error> {
    let encode = || -> Result<Vec<u8>> {
        let batch = RecordBatch::try_from_iter([("", value.to_array()?)])?;
        let mut writer = StreamWriter::try_new(Vec::new(), batch.schema_ref())?;
        writer.write(&batch)?;
        Ok(writer.into_inner()?)
    };
    encode().map_err(ser::Error::custom)?.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ScalarValue, D::Error> {
    let bytes = Vec::<u8>::deserialize(deserializer)?;
    let decode = || -> Result<ScalarValue> {
        let batch = StreamReader::try_new(bytes.as_slice(), None)?.next().transpose()?;
        let batch = batch.ok_or_else(|| Error::internal("a value has been sent without its row"))?;
        Ok(ScalarValue::try_from_array(batch.column(0), 0)?)
    };
    decode().map_err(de::Error::custom)
}
