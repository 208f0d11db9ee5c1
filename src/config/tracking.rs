//! `incremental` and `replication`: the two ways to read only what has changed in a database.

use std::time::Duration;

use super::checks::{Age, CheckTest};
use super::setting::{parsed_text, section};
use super::table::{SourceKeys, TableKeys, column_name};
use super::{Rules, System};
use crate::model::OnFailure;
use crate::syntax::reads_clock;
use crate::text::has_name;

section! {
    IncrementalKeys {
        /// A column with a time or a number that goes up whenever a row is written.
        cursor: CursorName = "updated_at",
        /// How far before the highest cursor so far each run begins, such as 1h, or 1000 for a number.
        lookback: LookbackText,
        /// With snapshot: how often the keys are listed, which shows deletes. By default each run does that.
        keys_every: Age,
        /// How often all rows are read and compared, such as 7d.
        reconcile_every: Age,
    }
}

section! {
    ReplicationKeys {
        /// The publication that has the table.
        publication: String = "history",
        /// The slot's name, if it is not to be made of the warehouse's place and the system's name.
        slot: SlotName,
    }
}

parsed_text!(CursorName(String), "the name of one column", column_name);
parsed_text!(LookbackText(Lookback), "a time with its unit, such as 1h, or a whole number", |text| {
    match text.parse::<u32>() {
        Ok(number) => Some(Lookback::Number(number.into())),
        Err(_) => humantime::parse_duration(text).ok().map(Lookback::Time),
    }
});
parsed_text!(SlotName(String), "a name of up to 63 small letters, digits and _", |text| {
    let is_name = text.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || byte == b'_');
    (is_name && (1..=63).contains(&text.len())).then(|| text.to_owned())
});

#[derive(Debug, Clone)]
pub enum Tracking {
    Cursor(Incremental),
    Log(Replication),
}

#[derive(Debug, Clone)]
pub struct Incremental {
    pub cursor: String,
    pub lookback: Lookback,
    pub keys_every: Option<Duration>,
    pub reconcile_every: Option<Duration>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lookback {
    Time(Duration),
    Number(i64),
}

#[derive(Debug, Clone)]
pub struct Replication {
    pub publication: String,
    pub slot: Option<String>,
}

impl Rules {
    pub fn incremental(&self) -> Option<&Incremental> {
        match &self.tracking {
            Some(Tracking::Cursor(incremental)) => Some(incremental),
            _ => None,
        }
    }

    pub fn replication(&self) -> Option<&Replication> {
        match &self.tracking {
            Some(Tracking::Log(replication)) => Some(replication),
            _ => None,
        }
    }
}

pub fn tracking(source: &SourceKeys) -> Option<Tracking> {
    if let Some(keys) = &source.replication.value {
        let slot = keys.slot.value.as_ref().map(|name| name.0.clone());
        return Some(Tracking::Log(Replication { publication: keys.publication.value.clone()?, slot }));
    }
    let keys = source.incremental.value.as_ref()?;
    Some(Tracking::Cursor(Incremental {
        cursor: keys.cursor.value.as_ref()?.0.clone(),
        lookback: keys.lookback.value.as_ref().map_or(Lookback::Number(0), |lookback| lookback.0),
        keys_every: keys.keys_every.value.as_ref().map(|age| age.0),
        reconcile_every: keys.reconcile_every.value.as_ref().map(|age| age.0),
    }))
}

/// Records what does not fit a table that reads only changes.
pub fn check_fit(keys: &TableKeys, rules: &Rules, system: &System) {
    let Some(source) = &keys.source.value else { return };
    let refuse = |message: &str, help: &str| {
        source.incremental.forbid(message, help);
        source.replication.forbid(message, help);
    };
    if !system.is_database {
        return refuse("only a system of type database takes this", "remove it");
    }
    let Some(merge) = rules.strategy.merge() else {
        let message =
            format!("only scd1 and scd2 can merge what has changed, and not {}", rules.strategy.kind().name());
        return refuse(&message, "give the table a `business_key` and `strategy: scd1`, or remove this");
    };
    if source.replication.is_given {
        source.incremental.forbid("a source has `incremental` or `replication`, not both", "remove one");
    }

    let mut expressions: Vec<_> = rules.filter.iter().chain(&merge.delete_when).map(ToString::to_string).collect();
    expressions.extend(rules.derived.iter().map(|(_, expression)| expression.to_string()));
    for check in rules.checks.list.iter().filter(|check| check.on_failure == OnFailure::Quarantine) {
        if let CheckTest::Expect(condition) = &check.test {
            expressions.push(condition.to_string());
        }
    }
    if expressions.iter().any(|sql| reads_clock(sql).unwrap_or(false)) {
        refuse(
            "`where`, `delete_when`, `derive` or a check that quarantines reads the clock, and a row that has not changed is not read again",
            "move that to a `logic` table over this one, or remove this",
        );
    }
    if source.replication.is_given {
        check_replication_fits(keys, source, system);
    } else if let Some(incremental) = &source.incremental.value {
        check_cursor_fits(incremental, rules);
    }
}

fn check_cursor_fits(keys: &IncrementalKeys, rules: &Rules) {
    match rules.strategy.guard() {
        None => keys.keys_every.forbid(
            "the keys are listed only where missing ones are deleted",
            "add `snapshot: true` under `merge`, or remove this",
        ),
        Some(snapshot) if !snapshot.scope.is_empty() => {
            keys.spot.refuse("the changed rows do not tell which scopes there are", "remove `snapshot_scope`, or this");
        }
        Some(_) => {}
    }
    if let Some((name, _)) = rules.derived.iter().find(|(name, _)| has_name(&rules.business_key, name)) {
        let message = format!("the key `{name}` is derived, so the database cannot list it");
        keys.spot.refuse(message, "compute it in a `query`, or remove this");
    }
}

fn check_replication_fits(keys: &TableKeys, source: &SourceKeys, system: &System) {
    source.query.forbid("the log has the changes of a table, and not of a query", "name the table with `object`");
    if system.changes.is_some() {
        source.replication.forbid("the system has `changes`, so its rows are events already", "remove one of the two");
    }
    let Some(merge) = &keys.merge.value else { return };
    let set_by_log = [
        "valid_from",
        "sequence_by",
        "order_by",
        "truncate_when",
        "partial_updates",
        "delete_time",
        "snapshot",
        "unchanged_value",
    ];
    for key in merge.given.iter().filter(|key| set_by_log.contains(key)) {
        let message = "with `replication`, the log tells each change's time, its order and what it deletes";
        merge.spot.child(key).refuse(message, "remove this");
    }
}
