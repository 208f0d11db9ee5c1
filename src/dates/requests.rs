//! What the command line asks of the tables that have dates.

use serde::{Deserialize, Serialize};

use crate::clock::{Time, show_time};
use crate::model::DateMemory;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct DateRequests {
    #[serde(skip)]
    pub init: bool,
    #[serde(skip)]
    pub full: bool,
    pub redo_from: Option<Time>,
    pub skip: Vec<Time>,
    pub rekey: bool,
    pub current_parents: bool,
    pub max_missing_ratio: Option<f64>,
    /// It was an earlier `apply` that asked for the redo.
    #[serde(skip)]
    pub is_resumed: bool,
    /// What earlier runs have asked a table to skip that does not exist yet.
    #[serde(skip)]
    pub early_skips: DateMemory,
}

impl DateRequests {
    /// The redo that was asked for has landed, at least in part.
    pub fn end_redo(&mut self) {
        self.redo_from = None;
        self.is_resumed = false;
    }

    /// The flags that ask for the same redo again. Each has a space before it.
    pub fn flags_of_redo(&self) -> String {
        let redo = self.redo_from.map(|from| format!(" --redo-from {}", show_time(from)));
        let skips = self.skip.iter().map(|date| format!(" --skip-extract {}", show_time(*date)));
        redo.into_iter().chain(skips).collect()
    }

    pub fn add_earlier(&mut self, earlier: Self) {
        self.is_resumed = self.redo_from.is_none();
        self.redo_from = self.redo_from.into_iter().chain(earlier.redo_from).min();
        self.skip.extend(earlier.skip);
        self.rekey |= earlier.rekey;
        self.current_parents |= earlier.current_parents;
        self.max_missing_ratio = self.max_missing_ratio.or(earlier.max_missing_ratio);
    }
}
