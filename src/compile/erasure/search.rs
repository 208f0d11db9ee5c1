//! What an erasure has to know of a table before it changes anything.

use arrow::array::RecordBatch;
use serde::Serialize;

use super::{input_rows, path_of, typed_keys};
use crate::Result;
use crate::compile::templates::{Steps, Template, template};
use crate::compile::{ReadPlan, Role};
use crate::model::ErasureRule;
use crate::text::same_name;
use crate::types::Column;
use crate::types::members::with_members;

/// A plan over `target`, and over these `keys` as the input `erased`.
pub struct Search {
    pub read: ReadPlan,
    pub keys: RecordBatch,
}

#[derive(Serialize)]
struct SearchContext {
    key: Vec<String>,
    column: Option<String>,
}

/// `None` if the rows lack a column of the rule's key, or the one that is asked about.
fn search(template: Template, columns: &[Column], rule: &ErasureRule, column: Option<&str>) -> Result<Option<Search>> {
    let all = with_members(columns);
    let find = |name: &str| all.iter().find(|member| same_name(&member.column.name, name));
    let Some(key) = rule.key.iter().map(|name| find(name)).collect::<Option<Vec<_>>>() else { return Ok(None) };
    let asked = column.and_then(find);
    if asked.is_none() && column.is_some() {
        return Ok(None);
    }
    let mut steps =
        Steps::new(&SearchContext { key: key.iter().copied().map(path_of).collect(), column: asked.map(path_of) });
    steps.add(template, Role::View)?;

    let key_columns: Vec<_> = key.iter().map(|part| part.column.clone()).collect();
    let numbered = (0..).zip(typed_keys(rule, &key_columns)).filter_map(|(place, key)| Some((place, key?)));
    let keys = input_rows("place", numbered.collect(), &key_columns)?;
    Ok(Some(Search { read: ReadPlan::new(steps.finish(columns)?, Vec::new()), keys }))
}

/// The place in the rule of each key that a row has.
pub fn found_keys(columns: &[Column], rule: &ErasureRule) -> Result<Option<Search>> {
    search(template!("erase/found_keys"), columns, rule, None)
}

/// The stored keys that differ from one of the rule's only by letter case, spaces or leading zeros.
pub fn near_keys(columns: &[Column], rule: &ErasureRule) -> Result<Option<Search>> {
    search(template!("erase/near_keys"), columns, rule, None)
}

/// The values that the rows of the rule's keys have in a column.
pub fn values_of_keys(columns: &[Column], rule: &ErasureRule, column: &str) -> Result<Option<Search>> {
    search(template!("erase/values_of_keys"), columns, rule, Some(column))
}

/// One row, which tells whether most keys by the rule's columns have a value of their own in this one.
pub fn tells_keys_apart(columns: &[Column], rule: &ErasureRule, column: &str) -> Result<Option<Search>> {
    search(template!("erase/tells_keys_apart"), columns, rule, Some(column))
}
