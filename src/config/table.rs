//! Reads one table's keys.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::node::Node;
use super::{
    Input, Merge, OnDuplicates, Rules, Scd1Deletes, Scd2Deletes, SchemaPolicy, Snapshot, Strategy, System, TableConfig,
    TableName, Timeline, keys, yaml,
};
use crate::compile::audit;
use crate::syntax::{Condition, Query};
use crate::text::{did_you_mean, fold, same_name};
use crate::types::{TYPE_NAMES, parse_type};

pub const POLICIES: &[(&str, SchemaPolicy)] =
    &[("evolve", SchemaPolicy::Evolve), ("ignore", SchemaPolicy::Ignore), ("fail", SchemaPolicy::Fail)];

/// What a table takes from the rest of the file.
pub struct Surroundings<'a> {
    pub home: &'a Path,
    /// A system that is `None` has errors of its own.
    pub systems: &'a HashMap<String, Option<Arc<System>>>,
    pub schema_policy: SchemaPolicy,
}

/// A table whose parents are still names. `table` is `None` if it has errors.
pub struct Draft {
    pub name: TableName,
    pub path: Vec<String>,
    pub depends_on: Vec<String>,
    pub reads: Vec<Vec<String>>,
    pub table: Option<TableConfig>,
}

pub fn read(layer: &str, table: &str, node: &Node<'_>, around: &Surroundings<'_>) -> Draft {
    node.check_keys(keys::TABLE);
    let schema = node.get("table_schema").and_then(|n| n.text().inspect(|schema| check_name(&n, schema, true)));
    check_name(node, table, false);
    let name = TableName { schema: schema.unwrap_or_else(|| layer.to_owned()), table: table.to_owned() };
    let input = read_input(table, node, around);
    let rules = read_rules(node, around.schema_policy);
    let tags = node.get("tags").map(|n| n.texts()).unwrap_or_default();
    let depends_on = node.get("depends_on").filter(|n| n.value.as_str() != Some("auto")).map(|n| n.texts());
    let reads = match &input {
        Some(Input::Logic { query, .. }) => query.tables().to_vec(),
        _ => Vec::new(),
    };
    let config = |(input, rules)| TableConfig {
        name: name.clone(),
        layer: layer.to_owned(),
        input,
        rules,
        parents: Vec::new(),
        tags,
    };
    let table = input.zip(rules).map(config);
    Draft { name, path: node.path.clone(), depends_on: depends_on.unwrap_or_default(), reads, table }
}

/// A name becomes a folder, so it must be one plain folder name on every system.
pub fn check_name(node: &Node<'_>, name: &str, is_schema: bool) {
    let plain = name.chars().all(|c| c.is_alphanumeric() || "_- ".contains(c)) && name.trim() == name;
    if !plain || name.is_empty() || name.len() > 200 {
        node.refuse(format!("`{name}` cannot name a folder in the warehouse"), "use letters, digits, _ and -");
    } else if name.eq_ignore_ascii_case("_delta_log") || (is_schema && name.eq_ignore_ascii_case("_meta")) {
        node.refuse(format!("`{name}` is kept for pipetree's own files"), "choose another name");
    }
}

fn read_input(table: &str, node: &Node<'_>, around: &Surroundings<'_>) -> Option<Input> {
    match (node.get("source"), node.get("logic")) {
        (Some(source), None) => {
            source.check_keys(keys::SOURCE);
            let named = source.require("system", "NAME")?;
            let name = named.text()?;
            let system = around.systems.get(&name).or_else(|| {
                let mut known: Vec<_> = around.systems.keys().map(String::as_str).collect();
                known.sort_unstable();
                named.fail(format!("`{name}` is not under `systems`"), did_you_mean(&name, known))
            })?;
            let object = source.get("object").and_then(|n| n.text()).unwrap_or_else(|| table.to_owned());
            Some(Input::Source { system: system.clone()?, object })
        }
        (None, Some(logic)) => {
            let path = logic.text()?;
            let query =
                yaml::read_text(&around.home.join(&path)).and_then(|text| Query::parse(&text).map_err(|e| e.at(&path)));
            let help = "`logic` names a file with one SELECT; its path starts at the config's folder";
            let query = query.map_or_else(|error| logic.report(error.or_help(help)), Some)?;
            Some(Input::Logic { path, query: Box::new(query) })
        }
        (Some(_), Some(logic)) => logic.fail("a table has `source` or `logic`, not both", "remove one"),
        (None, None) => {
            node.fail("`source` or `logic` is missing", "add `source: { system: NAME }` or `logic: FILE.sql`")
        }
    }
}

fn condition(section: &Node<'_>, key: &str) -> Option<Condition> {
    let node = section.get(key)?;
    let help = "write one SQL condition, such as \"op = 'D'\"";
    Condition::parse(&node.text()?).map_or_else(|error| node.report(error.or_help(help)), Some)
}

fn read_rules(node: &Node<'_>, default_policy: SchemaPolicy) -> Option<Rules> {
    let strategy = read_strategy(node);
    let source = node.get("source");
    let pin = |(name, n): (String, Node<'_>)| {
        Some((name.trim().to_owned(), n.parsed(&format!("one of {TYPE_NAMES}"), parse_type)?))
    };
    let rename = |(from, n): (String, Node<'_>)| {
        Some((
            from,
            n.parsed("the table's name for the column", |to| Some(to.trim().to_owned()).filter(|to| !to.is_empty()))?,
        ))
    };
    let rules = Rules {
        business_key: node.names("business_key"),
        unknown_member: node.get("unknown_member").and_then(|n| n.flag()).unwrap_or(false),
        columns: by_column(node, "columns").into_iter().filter_map(pin).collect(),
        rename: by_column(node, "rename").into_iter().filter_map(rename).collect(),
        schema_policy: node.get("schema_policy").and_then(|n| n.one_of(POLICIES)).unwrap_or(default_policy),
        exclude_columns: source.as_ref().map(|n| n.names("exclude_columns")).unwrap_or_default(),
        filter: source.and_then(|n| condition(&n, "where")),
        strategy: strategy?,
    };
    check_fit(node, &rules);
    Some(rules)
}

fn by_column<'a>(node: &Node<'a>, key: &str) -> Vec<(String, Node<'a>)> {
    let entries = node.get(key).map(|n| n.entries()).unwrap_or_default();
    let mut seen = std::collections::HashSet::new();
    for (name, entry) in entries.iter().filter(|(name, _)| !seen.insert(fold(name))) {
        entry.refuse(format!("`{name}` is given twice; letter case does not count"), "keep one");
    }
    entries
}

fn read_strategy(node: &Node<'_>) -> Option<Strategy> {
    let choices = ["scd1", "scd2", "replace", "append", "timeline"].map(|word| (word, word));
    let word = node.require("strategy", "scd2").and_then(|n| n.one_of(&choices));
    let (merge, deletes) = read_merge(node);
    let timeline = node.get("timeline").map(|n| {
        n.check_keys(keys::TIMELINE);
        let text = |key| n.get(key).and_then(|n| n.text());
        Timeline { timestamp_column: text("timestamp_column"), system_prefix: text("system_prefix") }
    });
    let word = word?;
    for (key, strategies) in [("merge", "scd1 and scd2"), ("surrogate_key", "scd1 and scd2"), ("timeline", "timeline")]
    {
        if let Some(misplaced) = node.get(key).filter(|_| !strategies.contains(word)) {
            misplaced.refuse(format!("`{key}` is for {strategies}, not for {word}"), "remove it, or change `strategy`");
        }
    }
    Some(match (word, deletes) {
        ("scd1", _) => Strategy::Scd1 { merge, deletes },
        ("scd2", Scd1Deletes::Soft) => Strategy::Scd2 { merge, deletes: Scd2Deletes::Soft },
        ("scd2", Scd1Deletes::Ignore) => Strategy::Scd2 { merge, deletes: Scd2Deletes::Ignore },
        ("scd2", Scd1Deletes::Hard) => {
            let mode = node.get("merge")?.get("delete_mode")?;
            mode.refuse("scd2 keeps history, so it has no hard delete", "use `soft` or `ignore`, or `strategy: scd1`");
            Strategy::Scd2 { merge, deletes: Scd2Deletes::Soft }
        }
        ("replace", _) => Strategy::Replace,
        ("append", _) => Strategy::Append,
        _ => Strategy::Timeline(timeline.unwrap_or_default()),
    })
}

fn read_merge(table: &Node<'_>) -> (Merge, Scd1Deletes) {
    let name =
        |text: &str| Some(text.trim().to_owned()).filter(|name| !name.is_empty() && name != "true" && name != "false");
    let surrogate_key = table.get("surrogate_key").and_then(|n| n.parsed("a name for the new column", name));
    let Some(node) = table.get("merge") else {
        return (Merge { surrogate_key, ..Merge::default() }, Scd1Deletes::Soft);
    };
    node.check_keys(keys::MERGE);
    let snapshot = Snapshot {
        max_missing_ratio: node.get("snapshot_max_missing_ratio").and_then(|n| n.ratio()).unwrap_or(0.5),
        allow_empty: node.get("snapshot_allow_empty").and_then(|n| n.flag()).unwrap_or(false),
        scope: node.names("snapshot_scope"),
    };
    let is_snapshot = node.get("snapshot").map_or(Some(false), |n| n.flag());
    if is_snapshot == Some(false) {
        for option in ["snapshot_max_missing_ratio", "snapshot_allow_empty", "snapshot_scope"]
            .iter()
            .filter_map(|key| node.get(key))
        {
            option.refuse("this needs `snapshot: true`", "add `snapshot: true`, or remove this");
        }
    }
    let duplicates = [("resolve", OnDuplicates::Resolve), ("fail", OnDuplicates::Fail)];
    let merge = Merge {
        sequence_by: node.names("sequence_by"),
        delete_when: condition(&node, "delete_when"),
        ignore_columns: node.names("ignore_columns"),
        snapshot: (is_snapshot == Some(true)).then_some(snapshot),
        max_changed_ratio: node.get("max_changed_ratio").and_then(|n| n.ratio()),
        on_duplicates: node.get("on_duplicates").and_then(|n| n.one_of(&duplicates)).unwrap_or_default(),
        surrogate_key,
    };
    let modes = [("soft", Scd1Deletes::Soft), ("hard", Scd1Deletes::Hard), ("ignore", Scd1Deletes::Ignore)];
    (merge, node.get("delete_mode").and_then(|n| n.one_of(&modes)).unwrap_or(Scd1Deletes::Soft))
}

/// Options that are each right and do not fit together.
fn check_fit(node: &Node<'_>, rules: &Rules) {
    let at = |path: &[&str]| path.iter().fold(node.clone(), |node, key| node.get(key).unwrap_or(node));
    let among = |names: &[String], name: &str| names.iter().any(|n| same_name(n, name));
    let is_timeline = matches!(rules.strategy, Strategy::Timeline(_));
    if node.get("business_key").is_none() && rules.strategy.merge().is_some() {
        node.refuse(
            format!("{} needs `business_key`", rules.strategy.name()),
            "add `business_key: [id]`, with the columns that identify a row",
        );
    } else if rules.unknown_member && is_timeline {
        at(&["unknown_member"]).refuse("a timeline has no unknown member", "remove it");
    } else if rules.unknown_member && rules.business_key.is_empty() {
        at(&["unknown_member"]).refuse("this needs `business_key`", "add `business_key`");
    }
    for name in rules.business_key.iter().chain(rules.sequence_by()) {
        if among(&rules.exclude_columns, name) {
            at(&["source", "exclude_columns"])
                .refuse(format!("`{name}` is a key or sequence column"), "take it off this list");
        }
        if audit::is_audit_column(name) && !is_timeline {
            node.refuse(
                format!("`{name}` is an audit column, which is dropped from the source"),
                "give it another name with `rename:`",
            );
        }
    }
    let ignored = rules.strategy.merge().map_or(&[][..], |merge| &merge.ignore_columns);
    for name in ignored.iter().filter(|name| among(&rules.business_key, name)) {
        at(&["merge", "ignore_columns"]).refuse(format!("`{name}` is part of the key"), "take it off this list");
    }
    if let Some(name) =
        rules.surrogate_key().filter(|name| audit::is_audit_column(name) || among(&rules.business_key, name))
    {
        at(&["surrogate_key"]).refuse(format!("the table already has a column `{name}`"), "choose another name");
    }
}
