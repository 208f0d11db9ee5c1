//! What a run has found of a table's checks.

use serde::{Deserialize, Serialize};

/// What a failed check does.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr, strum::VariantArray,
)]
#[strum(serialize_all = "snake_case")]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum OnFailure {
    /// The run is refused.
    #[default]
    Fail,
    /// The failing rows are set aside.
    Quarantine,
    /// The rows are loaded, and the run gets a note.
    Warn,
}

/// How one check went in one run.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckOutcome {
    /// Its name under `checks`.
    pub name: String,
    /// What a failure does.
    pub on_failure: OnFailure,
    /// How many rows failed it, or how many its query gave.
    pub failed_rows: i64,
}

impl CheckOutcome {
    /// Whether it has failed and has let the rows load.
    pub(crate) fn warns(&self) -> bool {
        self.on_failure == OnFailure::Warn && self.failed_rows > 0
    }
}
