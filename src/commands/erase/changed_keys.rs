//! Refuses a key that misses earlier states of its own rows.
//!
//! A person who is named by their address may have had another before. The table's business key reaches those rows too. But an
//! order may have had another buyer, so that key cannot simply stand in for the given one.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::dependents::{Dependent, Reach};
use super::tables::{KnownTable, KnownTables};
use super::{EraseOptions, dependents};
use crate::compile::erasure;
use crate::message::message;
use crate::model::ErasureRule;
use crate::text::{has_name, some_of};
use crate::types::{self, Column};
use crate::{Error, Result};

const WAY_ON: &str = "to erase those too, give that business key; --force erases only the rows that match, so name each earlier value with it";

/// `traced` are the dependents that the `given` rule has led to.
pub async fn check_reaches_all(
    tables: &KnownTables<'_>,
    named: &Arc<KnownTable>,
    given: &ErasureRule,
    traced: &[Dependent],
) -> Result<()> {
    if named.table.loaded()?.state.business_key.is_empty() {
        // Then only a dependent can tell which rows are states of one another.
        for dependent in traced.iter().filter(|dependent| !dependent.is_excepted) {
            let Reach::Rules(rules) = &dependent.reach else { continue };
            for rule in rules {
                check_reaches_own_rows(&dependent.known, rule).await?;
            }
        }
        return Ok(());
    }
    let Some(by_own_key) = check_reaches_own_rows(named, given).await? else { return Ok(()) };

    for wider in dependents::trace(tables, named, &by_own_key, &EraseOptions::default()).await? {
        let same = traced.iter().find(|other| other.known.config.name == wider.known.config.name && !other.is_excepted);
        let (Reach::Rules(wider_rules), Some(Reach::Rules(rules))) = (&wider.reach, same.map(|same| &same.reach))
        else {
            continue;
        };
        for rule in wider_rules {
            if !is_covered(&wider.known, rule, rules).await? {
                return Err(refusal(&wider.known, given, &by_own_key));
            }
        }
    }
    Ok(())
}

/// It gives the same erasure by the table's business key, unless the rule is that already.
async fn check_reaches_own_rows(known: &KnownTable, rule: &ErasureRule) -> Result<Option<ErasureRule>> {
    if is_business_key(rule, &known.table.loaded()?.state.business_key) {
        return Ok(None);
    }
    let by_own_key = by_business_key(known, rule).await?;
    if !is_covered(known, &by_own_key, std::slice::from_ref(rule)).await? {
        return Err(refusal(known, rule, &by_own_key));
    }
    Ok(Some(by_own_key))
}

fn refusal(table: &KnownTable, given: &ErasureRule, by_own_key: &ErasureRule) -> Error {
    Error::data(message![
        format!("nothing is erased, as {} has values of ", table.config.name),
        by_own_key.show_keys(),
        format!(" with another {}", some_of(&given.key))
    ])
    .with_help(WAY_ON)
}

/// Whether one of the `rules` reaches all rows that the `wider` one does.
async fn is_covered(known: &KnownTable, wider: &ErasureRule, rules: &[ErasureRule]) -> Result<bool> {
    for rule in rules {
        let reached: BTreeSet<_> = rule.keys.iter().cloned().collect();
        if known.search().values_in_files(wider, &rule.key).await?.is_subset(&reached) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Refuses a key if its rows may have had another in states that are no longer stored.
///
/// A dependent may have copied such a state, and the extracts of a table with dates would bring it back in a redo.
pub async fn check_states_are_known(named: &KnownTable, given: &ErasureRule, traced: &[Dependent]) -> Result<()> {
    let stored = named.table.loaded()?;
    let state = &stored.state;
    let rules = &named.config.rules;
    let may_be_copied =
        traced.iter().any(|dependent| !dependent.is_excepted && matches!(dependent.reach, Reach::Rules(_)));
    let may_come_back = state.last_extract.is_some();
    if !(may_be_copied || may_come_back)
        || state.lasting.oldest_version == 0
        || is_business_key(given, &state.business_key)
    {
        return Ok(());
    }

    // A value of `ignore_columns` is written over without a stamp.
    let ignored = [state.refreshed_columns.clone(), rules.ignored_among(&stored.columns)].concat();
    let is_ignored = given.key.iter().any(|name| has_name(&ignored, column_of(name, &stored.columns)));
    let removes_rows = rules.strategy.removes_rows();
    if !is_ignored && !removes_rows && rules.strategy.keeps_versions() {
        return Ok(());
    }

    let mut by_own_key = by_business_key(named, given).await?;
    // A row that was removed and has returned looks new, and the oldest version may lack it. So all keys are in doubt.
    if !removes_rows {
        let mut asked = state.business_key.clone();
        asked.extend(["_inserted_at".to_owned(), "_updated_at".to_owned()]);
        let oldest_rows = named.search().oldest_values(&by_own_key, &asked).await?;
        by_own_key.keys.clear();
        for mut row in oldest_rows {
            let stamps = row.split_off(state.business_key.len());
            if is_ignored || stamps[0] != stamps[1] {
                by_own_key.keys.push(row);
            }
        }
    }
    if by_own_key.keys.is_empty() {
        return Ok(());
    }
    by_own_key.keys.dedup();
    Err(Error::data(message![
        "nothing is erased, as ",
        by_own_key.show_keys(),
        format!(
            " may have had another {} in states that are no longer stored, and that a dependent may keep or a redo bring back",
            some_of(&given.key)
        )
    ])
    .with_help(WAY_ON))
}

/// The column that has a member, or the column of that very name.
fn column_of<'a>(name: &'a str, columns: &[Column]) -> &'a str {
    match name.split_once('.') {
        Some((column, _)) if types::find(columns, name).is_none() => column,
        _ => name,
    }
}

/// Whether the key has only columns that a row keeps for good. So it is in a table without a business key.
fn is_business_key(given: &ErasureRule, business_key: &[String]) -> bool {
    business_key.is_empty() || given.key.iter().all(|name| has_name(business_key, name))
}

/// The same erasure, by the business keys of the rows that have ever had the given key.
async fn by_business_key(named: &KnownTable, given: &ErasureRule) -> Result<ErasureRule> {
    let stored = named.table.loaded()?;
    let business_key = &stored.state.business_key;
    let keys = named.search().values_in_files(given, business_key).await?;
    let mut rule = ErasureRule::new(&erasure::key_columns(stored.definition(), business_key)?, Vec::from_iter(keys));
    rule.columns.clone_from(&given.columns);
    Ok(rule)
}
