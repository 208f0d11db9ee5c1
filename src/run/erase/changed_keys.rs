//! Refuses a key that misses earlier states of its own rows.
//!
//! A person who is named by their address may have had another before. The table's business key reaches those rows too. But an
//! order may have had another buyer, so that key cannot simply stand in for the given one.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::dependents::{self, Dependent, Reach};
use super::tables::{KnownTable, KnownTables};
use super::{EraseOptions, search};
use crate::compile::erasure;
use crate::config::TableConfig;
use crate::engine::Resources;
use crate::message::message;
use crate::model::ErasureRule;
use crate::text::{has_name, some_of};
use crate::{Error, Result};

/// `traced` are those of the `dependents` that the `given` rule has led to.
pub async fn check_reaches_all(
    (tables, named): (&KnownTables<'_>, &Arc<KnownTable>),
    given: &ErasureRule,
    (dependents, traced): (&[Arc<TableConfig>], &[Dependent]),
    resources: &Arc<Resources>,
) -> Result<()> {
    let stored = named.table.loaded()?;
    let business_key = &stored.state.business_key;
    if business_key.is_empty() || given.key.iter().all(|name| has_name(business_key, name)) {
        return Ok(());
    }
    let keys = search::values_in_files(&named.table, given, business_key, resources).await?;
    let mut by_own_key =
        ErasureRule::new(&erasure::key_columns(stored.definition(), business_key)?, Vec::from_iter(keys));
    by_own_key.columns.clone_from(&given.columns);
    let refusal = |table: &KnownTable| {
        let (name, key) = (&table.config.name, some_of(&given.key));
        Error::data(message![
            format!("nothing is erased, as {name} has values of "),
            by_own_key.show_keys(),
            format!(" with another {key}")
        ])
        .with_help("to erase those too, give that business key; --force erases only the rows that match")
    };
    if !is_covered(named, &by_own_key, std::slice::from_ref(given), resources).await? {
        return Err(refusal(named));
    }

    let options = EraseOptions::default();
    for wider in dependents::trace(tables, named.clone(), &by_own_key, dependents, &options, resources).await? {
        let same = traced.iter().find(|other| other.known.config.name == wider.known.config.name && !other.is_excepted);
        let (Reach::Rules(wider_rules), Some(Reach::Rules(rules))) = (&wider.reach, same.map(|same| &same.reach))
        else {
            continue;
        };
        for rule in wider_rules {
            if !is_covered(&wider.known, rule, rules, resources).await? {
                return Err(refusal(&wider.known));
            }
        }
    }
    Ok(())
}

/// Whether one of the `rules` reaches all rows that the `wider` one does.
async fn is_covered(
    known: &KnownTable,
    wider: &ErasureRule,
    rules: &[ErasureRule],
    resources: &Arc<Resources>,
) -> Result<bool> {
    for rule in rules {
        let reached: BTreeSet<_> = rule.keys.iter().cloned().collect();
        if search::values_in_files(&known.table, wider, &rule.key, resources).await?.is_subset(&reached) {
            return Ok(true);
        }
    }
    Ok(false)
}
