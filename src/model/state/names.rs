//! What a table remembers of the names that `alter` has changed. Its earlier commits and files keep the old ones.

use serde::{Deserialize, Serialize};

use super::State;
use crate::text::same_name;

/// A column has got another name, or has been dropped.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct ColumnChange {
    /// The first version that is so.
    pub version: u64,
    pub from: String,
    /// `None` if it has been dropped.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub to: Option<String>,
}

/// A table has got another name. Both are `schema.table`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Renaming {
    /// The first version, of the table that remembers this, that knows of it.
    pub version: u64,
    pub from: String,
    pub to: String,
}

impl ColumnChange {
    /// A member of a struct, such as `person.id`, goes with its column. A dropped column keeps its name.
    pub fn rename(&self, name: &mut String) {
        let Some(to) = &self.to else { return };
        if same_name(name, &self.from) {
            name.clone_from(to);
        } else if let Some((column, member)) = name.split_once('.')
            && same_name(column, &self.from)
        {
            *name = format!("{to}.{member}");
        }
    }

    fn apply(&self, names: &mut Vec<String>) {
        match &self.to {
            Some(to) => {
                names.iter_mut().filter(|name| same_name(name, &self.from)).for_each(|name| name.clone_from(to))
            }
            None => names.retain(|name| !same_name(name, &self.from)),
        }
    }
}

impl Renaming {
    pub fn rename_key<T>(&self, by_table: &mut std::collections::BTreeMap<String, T>) {
        if let Some(value) = by_table.remove(&self.from) {
            by_table.insert(self.to.clone(), value);
        }
    }
}

impl State {
    /// Changes the name wherever the state has it.
    pub fn change_column(&mut self, change: &ColumnChange) {
        let mut lists = vec![
            &mut self.business_key,
            &mut self.sequence_by,
            &mut self.refreshed_columns,
            &mut self.carried_columns,
            &mut self.latest_columns.now,
            &mut self.latest_columns.ever,
            &mut self.log_positions,
            &mut self.undecided_columns,
            &mut self.absent_columns,
        ];
        let mut single = Vec::from_iter(&mut self.surrogate_key);
        if let Some(time) = &mut self.valid_from {
            lists.push(&mut time.ignored);
            single.push(&mut time.column);
        }
        lists.into_iter().for_each(|names| change.apply(names));
        single.into_iter().for_each(|name| change.rename(name));
        let parts = self.undecided_parts.remove(&change.from);
        self.undecided_parts.extend(change.to.clone().zip(parts));
        for file in &mut self.remembered {
            file.renamed.extend(change.to.is_some().then(|| change.clone()));
        }
    }

    /// The changes that a reader of an earlier version has to make, oldest first.
    pub fn column_changes_after(&self, version: u64, with_drops: bool) -> Vec<ColumnChange> {
        let drops = self.dropped_columns.iter().filter(|_| with_drops);
        let mut changes: Vec<_> = self
            .lasting
            .renamed_columns
            .iter()
            .chain(drops)
            .filter(|change| change.version > version)
            .cloned()
            .collect();
        changes.sort_by_key(|change| change.version);
        changes
    }

    /// Each name that a column has had, with the one that it has now.
    pub fn former_column_names(&self) -> Vec<(String, String)> {
        let renames = &self.lasting.renamed_columns;
        let mut names = Vec::new();
        for (at, first) in renames.iter().enumerate().rev() {
            let mut now = first.from.clone();
            renames[at..].iter().for_each(|change| change.rename(&mut now));
            names.push((first.from.clone(), now));
        }
        names
    }
}
