//! The places where pipetree does a library's work itself, to be faster or to need less memory.
//!
//! None of them changes a row. `PIPETREE_DISABLE` turns them off, to measure what they gain or to rule one out.

use std::sync::LazyLock;

use crate::{Error, Result};

const VARIABLE: &str = "PIPETREE_DISABLE";

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case")]
pub enum Shortcut {
    /// Passing over the records that have come before.
    Fingerprints,
    /// Writing the rows of a first load while its extract is being read.
    Streaming,
    /// All of pipetree's own joins and groupings. Without them a join must fit in memory.
    Operators,
    /// The join for a build side that has each key once.
    Lookup,
    /// Ranking only the rows whose key repeats.
    Dedup,
    /// `lead`, `lag` and the windows that carry values, for a whole batch at a time.
    Neighbours,
    /// Taking the leaving rows from the step that compared them.
    Partners,
    /// Putting a `*`, and a plain `CASE` beside it, into a `SELECT` after DataFusion has planned it.
    Wildcards,
}

static DISABLED: LazyLock<Result<Vec<Shortcut>>> = LazyLock::new(|| {
    let setting = std::env::var_os(VARIABLE).unwrap_or_default();
    let mut disabled = Vec::new();
    for word in setting.to_string_lossy().split(',').map(str::trim).filter(|word| !word.is_empty()) {
        let Ok(shortcut) = word.parse() else {
            let choices = <Shortcut as strum::VariantNames>::VARIANTS.join(", ");
            return Err(Error::config(format!("{VARIABLE} names `{word}`, which is not known"))
                .with_help(format!("list some of {choices}, or unset it")));
        };
        disabled.push(shortcut);
    }
    Ok(disabled)
});

impl Shortcut {
    /// Fails if the variable has a word that names no shortcut.
    pub fn check_setting() -> Result<()> {
        DISABLED.as_ref().map(drop).map_err(Error::clone)
    }

    pub fn is_on(self) -> bool {
        !DISABLED.as_ref().is_ok_and(|disabled| disabled.contains(&self))
    }
}
