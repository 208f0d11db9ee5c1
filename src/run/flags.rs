//! The options of a run as the flags of its command, whether it was started as one or from a program.

use std::fmt::Display;

use crate::config::Selection;
use crate::text::shell_word;

#[derive(Default)]
pub struct Flags {
    /// Each flag with its value.
    pub words: Vec<String>,
}

impl Flags {
    pub fn of(selection: &Selection) -> Self {
        let mut flags = Self::default();
        flags.add_each("select", &selection.select);
        flags.add_each("tag", &selection.tags);
        flags.add_each("exclude-tag", &selection.exclude_tags);
        flags.add_if("with-ancestors", selection.with_ancestors);
        flags.add_if("with-dependents", selection.with_dependents);
        flags
    }

    pub fn add_if(&mut self, name: &str, is_set: bool) {
        self.words.extend(is_set.then(|| format!("--{name}")));
    }

    pub fn add_each(&mut self, name: &str, values: impl IntoIterator<Item: Display>) {
        self.words.extend(values.into_iter().map(|value| format!("--{name} {}", shell_word(&value.to_string()))));
    }
}
