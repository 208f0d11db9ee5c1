//! Whether a dependent can be reached by the surrogate keys that the person has in its parent now.

use super::holdings::{Found, Holding, Identity};
use super::tables::KnownTable;
use crate::Result;

pub enum Surrogates {
    /// The person has never had others.
    Same,
    /// The dependent's rows have only keys that the parent still has. Its old files may have others.
    SameInRows,
    /// This says why the dependent may have others.
    Changed(String),
}

/// `found` is what the dependent has of the parent's `holding`, with an identity of surrogate keys.
pub async fn judge(
    parent: &KnownTable,
    holding: &Holding,
    dependent: &KnownTable,
    found: &Found,
) -> Result<Surrogates> {
    let name = &parent.config.name;
    let was_removed =
        |identity: &Identity| parent.list.erasures_of(&identity.keys).iter().any(|(rule, _)| rule.removes_rows());
    let is_listed = |identity: &Identity| {
        identity.is_surrogate && dependent.list.rules().any(|rule| rule.origin == identity.keys.origin)
    };
    if holding.identities.iter().any(was_removed) && !holding.identities.iter().any(is_listed) {
        return Ok(Surrogates::Changed(format!("an earlier erasure has taken the surrogate keys out of {name}")));
    }

    let own = dependent.table.ledger().await?;
    let oldest = if dependent.config.rules.strategy.replaces_rows() { own.loads().last() } else { own.loads().first() };
    let since = oldest.and_then(|load| load.execution_id);
    let parents = parent.table.ledger().await?;
    let later: Vec<_> = parents.entries().iter().filter(|entry| entry.execution_id > since).collect();
    if later.iter().any(|entry| entry.starts_anew() && !entry.undoes_loads()) {
        return Ok(Surrogates::Changed(format!("{name} has been loaded anew since, with other surrogate keys")));
    }
    if !later.iter().any(|entry| entry.undoes_loads()) {
        let first_run = own.entries().iter().find_map(|entry| entry.execution_id);
        let mut in_its_life = parents.entries().iter().filter(|entry| entry.execution_id > first_run);
        let has_gone_back = in_its_life.any(|entry| entry.undoes_loads() || entry.starts_anew());
        return Ok(if has_gone_back { Surrogates::SameInRows } else { Surrogates::Same });
    }

    // A redo or a restore drops versions. It never gives their keys to others, so the keys that are left still tell.
    let columns: Vec<_> = found.own.iter().cloned().collect();
    for identity in found.identities.iter().filter(|identity| identity.is_surrogate && !columns.is_empty()) {
        let Some(in_parent) = holding.identities.iter().find(|other| other.keys.origin == identity.keys.origin) else {
            continue;
        };
        let known = parent.search().all_keys(&in_parent.keys).await?;
        if dependent.search().has_lost_keys(&identity.keys, &columns, known).await? {
            return Ok(Surrogates::Changed(format!(
                "a redo or a restore has taken some of its surrogate keys out of {name}; if it follows dates, run `pipetree apply` first"
            )));
        }
    }
    Ok(Surrogates::SameInRows)
}
