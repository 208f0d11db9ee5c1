//! The columns that say when and by which run a row was written.

use arrow::datatypes::DataType;

use crate::text::same_name;
use crate::types::{Column, TEXT, timestamptz};

/// The audit columns of a table with this strategy, in their order.
pub fn columns(strategy: &str) -> Vec<Column> {
    let all = [
        Column::new("_inserted_at", timestamptz()),
        Column::new("_updated_at", timestamptz()),
        Column::new("_is_deleted", DataType::Boolean),
        Column::new("_execution_id", DataType::Int64),
        Column::new("_source_system", TEXT),
        Column::new("_valid_from", timestamptz()),
        Column::new("_valid_to", timestamptz()),
        Column::new("_is_current", DataType::Boolean),
    ];
    let count = match strategy {
        "scd2" => all.len(),
        "timeline" => 0,
        _ => 5,
    };
    all[..count].to_vec()
}

/// Whether any strategy has an audit column of this name.
pub fn is_audit_column(name: &str) -> bool {
    name.trim_start().starts_with('_') && columns("scd2").iter().any(|column| same_name(&column.name, name))
}
