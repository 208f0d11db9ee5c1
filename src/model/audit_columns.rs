//! The columns that say when and by which run a row was written.

use arrow::datatypes::DataType;

use crate::text::same_name;
use crate::types::{Column, TEXT, timestamptz};

/// Those of every table but a timeline, in their order.
pub fn stamp() -> Vec<Column> {
    vec![
        Column::new("_inserted_at", timestamptz()),
        Column::new("_updated_at", timestamptz()),
        Column::new("_is_deleted", DataType::Boolean),
        Column::new("_execution_id", DataType::Int64),
        Column::new("_source_system", TEXT),
    ]
}

/// Those of a table that keeps versions, in their order.
pub fn stamp_and_validity() -> Vec<Column> {
    let mut columns = stamp();
    columns.push(Column::new("_valid_from", timestamptz()));
    columns.push(Column::new("_valid_to", timestamptz()));
    columns.push(Column::new("_is_current", DataType::Boolean));
    columns
}

/// Names the columns in which a row has the value of the row before it. A table gets it with the first load that can need it.
pub const CARRIED: &str = "_carried";

/// How that column spells a name, since a comma ends one there.
pub fn as_listed(name: &str) -> String {
    name.replace('%', "%25").replace(',', "%2C")
}

/// Whether any table has an audit column of this name.
pub fn is_audit_column(name: &str) -> bool {
    name.trim_start().starts_with('_')
        && (same_name(CARRIED, name) || stamp_and_validity().iter().any(|column| same_name(&column.name, name)))
}

/// What an audit column means, for `describe`.
pub fn description(name: &str) -> Option<&'static str> {
    Some(match name {
        "_inserted_at" => "The start of the run that first stored the row.",
        "_updated_at" => "The start of the run that last changed the row.",
        "_is_deleted" => "The key was deleted when the row ended.",
        "_execution_id" => "The run that last changed the row.",
        "_source_system" => "The system that the row is from.",
        "_valid_from" => "From when the version holds.",
        "_valid_to" => "From when it no longer holds. NULL while it does.",
        "_is_current" => "The version holds now.",
        _ => return None,
    })
}
