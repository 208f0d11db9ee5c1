//! Tells aggregates from groups that are one person each.
//!
//! A sum by city says little of anyone. A sum by name has the name, and so has `max(phone)` for each order.

use super::holdings::{Found, Holding};
use super::search::Searcher;
use crate::Result;
use crate::lineage::Gathering;
use crate::types;
use crate::types::members::columns_and_members;
use std::collections::BTreeSet;

/// Sorts the grouped columns into those that have the values and those that are aggregates. `parent` has the holding.
pub async fn judge(parent: Searcher<'_>, holding: &Holding, found: &mut Found) -> Result<()> {
    let tell_persons_apart = async |columns: &[String]| {
        match holding.identities.iter().min_by_key(|identity| identity.is_surrogate) {
            _ if columns.is_empty() => Ok(false),
            // Each version has a surrogate key of its own, so only the erased person's rows are known to belong together.
            Some(identity) if identity.is_surrogate => parent.are_only_theirs(&identity.keys, columns).await,
            Some(identity) => parent.tell_keys_apart(&identity.keys, columns).await,
            None => Ok(true),
        }
    };

    let grouped = std::mem::take(&mut found.grouped);
    let mut keys = BTreeSet::new();
    let parents_columns = columns_and_members(&parent.table.loaded()?.columns);
    for column in &grouped {
        // What is computed from a number or a time is coarser as a rule, like a month. From a name it is a name.
        let is_text = types::find(&parents_columns, &column.made_of).is_none_or(|own| own.data_type == types::TEXT);
        if column.how == Gathering::GroupKey || (column.how == Gathering::ComputedKey && is_text) {
            keys.insert(column.made_of.clone());
        }
        keys.extend(column.by_own.iter().cloned());
    }
    let is_one_person_each = tell_persons_apart(&Vec::from_iter(keys)).await?;

    for column in grouped {
        let may_be_of_one_row = column.how == Gathering::Pick && column.is_by_others_too;
        if is_one_person_each
            || (may_be_of_one_row && tell_persons_apart(std::slice::from_ref(&column.made_of)).await?)
        {
            found.mixed.insert(column.name);
        } else {
            found.has_aggregates = true;
        }
    }
    Ok(())
}
