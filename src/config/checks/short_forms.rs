//! `not_null`, `unique`, `accepted` and `references`, each as the condition or the query that it stands for.

use std::sync::Arc;

use serde_json::json;
use serde_yaml::Value;

use super::{CheckKeys, CheckTest, RESULT};
use crate::config::TableName;
use crate::config::node::{Node, scalar};
use crate::config::setting::{ByName, Entry, Setting};
use crate::model::StrategyKind;
use crate::syntax::{Condition, Query, SqlValue, identifier};
use crate::text::same_name;

/// The values of a list, each as SQL.
pub struct Constants(Vec<String>);

impl Setting for Constants {
    fn read(node: &Node<'_>) -> Option<Self> {
        let constant = |value: &Value| match value {
            Value::String(text) => Some(SqlValue::Text(text.clone()).sql()),
            other => Some(SqlValue::bare(&scalar(other)?)?.sql()),
        };
        let values = node.value.as_sequence().filter(|values| !values.is_empty());
        let constants = values.and_then(|values| values.iter().map(constant).collect());
        constants.or_else(|| node.expected("a list such as [open, paid]; NULL always passes")).map(Self)
    }

    fn schema() -> serde_json::Value {
        json!({"type": "array", "items": {"type": ["string", "number", "boolean"]}})
    }
}

/// Each column with its value. `None` if there is none, or one is wrong.
fn by_column<'k, T>(entry: &'k Entry<ByName<T>>, example: &str) -> Option<Vec<(String, &'k T)>> {
    let all = &entry.value.as_ref()?.0;
    if all.is_empty() {
        entry.forbid("this names no column", format!("write it like {example}"));
        return None;
    }
    all.iter().map(|(name, own)| Some((identifier(name.trim()), own.value.as_ref()?))).collect()
}

fn all_of(conditions: impl Iterator<Item = String>) -> String {
    conditions.collect::<Vec<_>>().join(" AND ")
}

/// The start of a query over the active rows that have a value in each of these columns.
fn active_rows(columns: &[String], strategy: StrategyKind) -> String {
    let is_active = if strategy == StrategyKind::Scd2 { "own._is_current" } else { "NOT own._is_deleted" };
    let have_values = all_of(columns.iter().map(|column| format!("own.{column} IS NOT NULL")));
    format!("SELECT {}\nFROM {RESULT} AS own\nWHERE {is_active} AND {have_values}", of_own(columns))
}

fn of_own(columns: &[String]) -> String {
    columns.iter().map(|column| format!("own.{column}")).collect::<Vec<_>>().join(", ")
}

fn references(keys: &CheckKeys, own: &TableName, strategy: StrategyKind) -> Option<String> {
    let example = "{ customer_id: bronze.customer.id }";
    let mut columns = Vec::new();
    let mut matches = Vec::new();
    let mut tables = Vec::new();
    for (column, target) in by_column(&keys.references, example)? {
        let parts: Vec<_> = target.splitn(3, '.').map(str::trim).collect();
        let Some((other, table)) = parts.split_last().filter(|(_, table)| !table.is_empty()) else {
            keys.references
                .forbid(format!("`{target}` is not a table and its column"), format!("write it like {example}"));
            return None;
        };
        matches.push(format!("other.{} = own.{column}", identifier(other)));
        columns.push(column);
        tables.push(table.to_vec());
    }
    if tables.iter().any(|table| *table != tables[0]) {
        keys.references.forbid("these columns are of several tables", "write one check for each table");
        return None;
    }
    let is_own = [own.to_string(), own.table.clone()].iter().any(|name| same_name(name, &tables[0].join(".")));
    let table = if is_own {
        RESULT.to_owned()
    } else {
        tables[0].iter().map(|part| identifier(part)).collect::<Vec<_>>().join(".")
    };
    let matches = all_of(matches.into_iter());
    Some(format!(
        "{}\n    AND NOT EXISTS (SELECT 1 FROM {table} AS other WHERE {matches})",
        active_rows(&columns, strategy)
    ))
}

/// The test of a check that has one of the short forms.
pub fn test_of(keys: &CheckKeys, own: &TableName, strategy: StrategyKind) -> Option<CheckTest> {
    let condition = |sql: String| keys.spot.check(Condition::parse(&sql)).map(|own| CheckTest::Expect(Box::new(own)));
    let query = |sql: String| keys.spot.check(Query::parse(&sql)).map(|own| CheckTest::Query(Arc::new(own)));
    if let Some(columns) = &keys.not_null.value {
        return condition(all_of(columns.0.iter().map(|name| format!("{} IS NOT NULL", identifier(name)))));
    }
    if keys.accepted.is_given {
        let lists = by_column(&keys.accepted, "{ status: [open, paid] }")?;
        return condition(all_of(
            lists.iter().map(|(column, values)| format!("{column} IN ({})", values.0.join(", "))),
        ));
    }
    if strategy == StrategyKind::Timeline {
        keys.spot.refuse("a timeline has no active rows that this could look at", "write the check with `sql`");
        return None;
    }
    if let Some(columns) = &keys.unique.value {
        let columns: Vec<_> = columns.0.iter().map(|name| identifier(name)).collect();
        return query(format!(
            "{}\nGROUP BY {}\nHAVING count(*) > 1",
            active_rows(&columns, strategy),
            of_own(&columns)
        ));
    }
    query(references(keys, own, strategy)?)
}
