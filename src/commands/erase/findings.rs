//! Makes rules of what one dependent holds, or says why none would reach it.

use super::holdings::{Found, Holding, Identity};
use super::listed_columns;
use super::tables::{KnownTable, Rows};
use crate::Result;
use crate::compile::erasure;
use crate::model::ErasureRule;
use crate::text::{has_name, some_of};
use crate::types;
use crate::types::members::is_within;

/// What has been found in one dependent so far.
#[derive(Default)]
pub struct Findings {
    pub rules: Vec<ErasureRule>,
    pub holdings: Vec<Holding>,
    pub obstacles: Vec<String>,
    pub has_aggregates: bool,
    /// A query whose rows it no longer has gave it the values, and the files of that time are still there.
    pub has_old_files: bool,
    pub reads_kept_values: bool,
    /// The column that `--via` names is made of the parent's values, as `'CRM-' || id` is.
    pub via_is_computed: bool,
}

/// What a table holds of the values that a rule erases in it.
pub fn holding_of(known: &KnownTable, rule: &ErasureRule, identities: Vec<Identity>) -> Result<Holding> {
    if !rule.removes_rows() {
        return Ok(Holding { columns: rule.columns.clone(), identities, row_key: Vec::new() });
    }
    let mut columns = types::names(&known.delivered_columns(Rows::Gone)?);
    columns.retain(|name| !has_name(&rule.key, name));
    Ok(Holding { columns, identities, row_key: known.table.loaded()?.state.business_key.clone() })
}

impl Findings {
    /// It has the values in these columns, and `why` says that no rule reaches them.
    pub fn add_keyless(&mut self, columns: Vec<String>, why: String) {
        self.obstacles.push(why);
        self.holdings.push(Holding { columns, identities: Vec::new(), row_key: Vec::new() });
    }

    /// With `removes_rows`, each row that the identities tell is the person's own.
    pub fn add(&mut self, found: Found, removes_rows: bool, known: &KnownTable) -> Result<()> {
        let KnownTable { config, table, list, .. } = known;
        let Found { identities, own, mixed, has_aggregates, why_keyless, .. } = found;
        self.has_aggregates |= has_aggregates;
        let mut columns = Vec::from_iter(own);
        let mixed = Vec::from_iter(mixed);
        if !mixed.is_empty() {
            let why = format!("it has them in {}, in rows that are not told by the key", some_of(&mixed));
            self.add_keyless(mixed, why);
        }
        let Some(identity) = identities.first() else {
            if !columns.is_empty() {
                let cause = why_keyless.unwrap_or_else(|| "no column with the key".to_owned());
                let why = format!("it has them in {}, and {cause}", some_of(&columns));
                self.add_keyless(columns, why);
            }
            return Ok(());
        };

        let definition = table.loaded()?.definition();
        let mut rule = identity.keys.clone();
        columns.retain(|name| !has_name(&rule.key, name));
        let checked = if removes_rows {
            erasure::check_can_remove_rows(definition, &rule.key)
        } else if columns.is_empty() {
            // It has the key alone, which a table further down may be keyed by.
            let identities = identities.into_iter().filter(|identity| !identity.is_surrogate).collect();
            self.holdings.push(Holding { columns, identities, row_key: Vec::new() });
            return Ok(());
        } else {
            let keys = [listed_columns(list), rule.key.clone()].concat();
            erasure::erasable_columns(definition, &config.rules, &keys, &columns).map(|columns| rule.columns = columns)
        };
        match checked {
            Ok(()) => {
                self.holdings.push(holding_of(known, &rule, identities)?);
                self.rules.push(rule);
            }
            // No rule works in this table, but its own dependents can still be reached by the key.
            Err(error) => {
                self.obstacles.push(error.message().to_owned());
                self.holdings.push(Holding { columns, identities, row_key: Vec::new() });
            }
        }
        Ok(())
    }

    /// Joins the rules that have the same keys, and drops what has been found twice.
    pub fn tidy(&mut self) {
        for rule in std::mem::take(&mut self.rules).into_iter().filter(|rule| !rule.keys.is_empty()) {
            let is_same =
                |other: &ErasureRule| other.key == rule.key && other.origin == rule.origin && other.keys == rule.keys;
            match self.rules.iter_mut().find(|other| is_same(other)) {
                Some(same) if same.removes_rows() || rule.removes_rows() => same.columns.clear(),
                Some(same) => {
                    let mut more = rule.columns;
                    more.retain(|name| !same.columns.iter().any(|own| is_within(name, own)));
                    same.columns.extend(more);
                }
                None => self.rules.push(rule),
            }
        }
        for holding in std::mem::take(&mut self.holdings) {
            let says_nothing = holding.columns.is_empty() && holding.identities.is_empty();
            if !says_nothing && !self.holdings.contains(&holding) {
                self.holdings.push(holding);
            }
        }
    }
}
