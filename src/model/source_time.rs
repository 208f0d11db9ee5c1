//! Validity that comes from a source, or from the history that another tool has kept.

use serde::{Deserialize, Serialize};

/// What an scd2 table remembers of `merge.valid_from`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceTime {
    pub column: String,
    /// Each source row is an event. Otherwise the source is a snapshot.
    pub is_feed: bool,
    /// A feed's `ignore_columns`, without which its validity could not be derived again from its rows.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored: Vec<String>,
    /// The zone in which times without one are read. `None` for UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub zone: Option<String>,
    /// A feed's events are in the order of their sequence, whatever their times.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub by_sequence: bool,
}

/// A tool whose history tables `import` knows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HistoryTool {
    /// A dbt snapshot
    Dbt,
    /// A table of dlt's scd2 merge strategy
    Dlt,
    /// An SCD_TYPE_2 model of SQLMesh
    Sqlmesh,
}

impl HistoryTool {
    /// The columns of a version's start and end.
    pub(crate) fn validity_columns(self) -> [&'static str; 2] {
        match self {
            Self::Dbt => ["dbt_valid_from", "dbt_valid_to"],
            Self::Dlt => ["_dlt_valid_from", "_dlt_valid_to"],
            Self::Sqlmesh => ["valid_from", "valid_to"],
        }
    }

    /// How the names of its bookkeeping columns begin.
    pub(crate) fn prefix(self) -> Option<&'static str> {
        match self {
            Self::Dbt => Some("dbt_"),
            Self::Dlt => Some("_dlt_"),
            Self::Sqlmesh => None,
        }
    }

    /// The column that is true in a row which only marks a delete.
    pub(crate) fn delete_marker(self) -> Option<&'static str> {
        (self == Self::Dbt).then_some("dbt_is_deleted")
    }
}

/// How a file to import says when each of its rows was valid.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[non_exhaustive]
pub struct HistoryFormat {
    /// The tool that kept the history.
    pub from: Option<HistoryTool>,
    /// The column of a version's start, if it is not that tool's or `_valid_from`.
    pub valid_from: Option<String>,
    /// The column of a version's end, if it is not that tool's or `_valid_to`.
    pub valid_to: Option<String>,
    /// The zone of starts and ends that have none, such as `Europe/Berlin`. By default it is UTC.
    pub time_zone: Option<String>,
    /// The column that is true in a row which only marks a delete, if it is not dbt's `dbt_is_deleted`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deleted: Option<String>,
}
