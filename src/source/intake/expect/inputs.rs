//! What a table wants of the delivered columns that its expressions read, before `derive` has made its own of them.

use std::collections::HashSet;
use std::sync::Arc;

use super::Expect;
use crate::config::Rules;
use crate::syntax::Condition;
use crate::text::{fold, same_name};

impl Expect {
    /// Whether a delivered column decides whose a row is, or whether it is read.
    pub(in crate::source) fn places_rows_by(&self, name: &str) -> bool {
        self.spec_for(name).is_some_and(|spec| self.placing.contains(&fold(&spec.name)))
    }

    pub(in crate::source) fn derived_names(&self) -> Vec<String> {
        self.derived.iter().map(|(name, _)| name.clone()).collect()
    }

    /// What is wanted of the columns as they are delivered. What the table has of a derived one says nothing of those.
    pub(in crate::source) fn for_inputs(&self) -> Self {
        let inputs: HashSet<_> =
            self.derived.iter().flat_map(|(_, expression)| expression.names()).map(|name| fold(&name)).collect();
        let is_input =
            |name: &String| inputs.contains(name) || self.rename.get(name).is_some_and(|to| inputs.contains(&fold(to)));
        let mut own = Self { with_placeholder: Arc::default(), ..self.clone() };
        own.exclude.retain(|name| !is_input(name));
        let derived: Vec<_> = self.derived.iter().map(|(name, _)| fold(name)).collect();
        own.stored
            .retain(|name, _| !(derived.contains(name) || (inputs.contains(name) && self.exclude.contains(name))));
        own.pinned.retain(|name, _| !derived.contains(name));
        own.sequence.retain(|name| !derived.contains(name));
        own.usual.retain(|name| !derived.contains(&fold(name)));
        for parts in [&mut own.keys, &mut own.scope] {
            if parts.iter().any(|name| derived.contains(name)) {
                parts.clear();
            }
        }
        Self { inputs: Some(inputs), ..own }
    }

    /// Whether the table takes a column that has been read for `derive`. It has its name after `rename`.
    pub(in crate::source) fn keeps_input(&self, name: &str) -> bool {
        let name = fold(name);
        let names = self.rename.iter().filter(|(_, to)| fold(to) == name).map(|(from, _)| from).chain([&name]);
        let excluded: Vec<_> = names.filter(|name| self.exclude.contains(*name)).cloned().collect();
        let is_kept = excluded.is_empty() && !self.ignores(&name);
        self.seen.lock().excluded.extend(excluded);
        is_kept
    }
}

pub(super) fn placing_columns(rules: &Rules) -> HashSet<String> {
    let mut names = rules.business_key.clone();
    names.extend(rules.filter.iter().flat_map(Condition::names));
    let mut delivered = HashSet::new();
    for name in names {
        match rules.derived.iter().find(|(derived, _)| same_name(derived, &name)) {
            Some((_, expression)) => delivered.extend(expression.names().iter().map(|input| fold(input))),
            None => _ = delivered.insert(fold(&name)),
        }
    }
    delivered
}
