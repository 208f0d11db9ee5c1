//! What an erasure has to know of a table before it changes anything.

use arrow::array::RecordBatch;
use arrow::datatypes::DataType;
use serde::Serialize;

use super::{input_rows, path_of, typed_keys};
use crate::Result;
use crate::compile::ReadPlan;
use crate::compile::templates::{Steps, Template, template};
use crate::model::ErasureRule;
use crate::text::same_name;
use crate::types::members::{Member, columns_and_members, with_members};
use crate::types::{self, Column};

/// A plan over `target`, and over these `keys` as the input `erased`.
pub struct Search {
    pub read: ReadPlan,
    pub keys: RecordBatch,
}

#[derive(Serialize)]
struct SearchContext {
    key: Vec<String>,
    /// The columns that are asked about.
    asked: Vec<String>,
}

/// `None` if the rows lack a column of the rule's key, or one that is asked about.
fn search(template: Template, columns: &[Column], rule: &ErasureRule, asked: &[String]) -> Result<Option<Search>> {
    let all = with_members(columns);
    let find = |names: &[String]| -> Option<Vec<&Member>> {
        names.iter().map(|name| all.iter().find(|member| same_name(&member.column.name, name))).collect()
    };
    let (Some(key), Some(asked)) = (find(&rule.key), find(asked)) else { return Ok(None) };
    let paths = |members: &[&Member]| members.iter().copied().map(path_of).collect();
    let mut steps = Steps::new(&SearchContext { key: paths(&key), asked: paths(&asked) });
    steps.view(template)?;

    let key_columns: Vec<_> = key.iter().map(|part| part.column.clone()).collect();
    Ok(Some(Search {
        read: ReadPlan::new(steps.finish(columns)?, Vec::new()),
        keys: numbered_keys(rule, &key_columns)?,
    }))
}

fn numbered_keys(rule: &ErasureRule, key_columns: &[Column]) -> Result<RecordBatch> {
    let numbered = (0..).zip(typed_keys(rule, key_columns)).filter_map(|(place, key)| Some((place, key?)));
    input_rows("place", numbered.collect(), key_columns)
}

/// The place in the rule of each key that a row has.
pub fn found_keys(columns: &[Column], rule: &ErasureRule) -> Result<Option<Search>> {
    search(template!("erase/found_keys"), columns, rule, &[])
}

/// The stored keys that differ from one of the rule's at most by letter case, spaces or leading zeros.
pub fn near_keys(columns: &[Column], rule: &ErasureRule) -> Result<Option<Search>> {
    // They are compared as text, so the keys need not fit the columns' types. Bytes are no text.
    let stored = columns_and_members(columns);
    if rule.key.iter().filter_map(|name| types::find(&stored, name)).any(|column| column.data_type == DataType::Binary)
    {
        return Ok(None);
    }
    let keys = numbered_keys(rule, &rule.key_columns())?;
    Ok(search(template!("erase/near_keys"), columns, rule, &[])?.map(|search| Search { keys, ..search }))
}

/// The values that the rows of the rule's keys have in some columns.
pub fn values_of_keys(columns: &[Column], rule: &ErasureRule, asked: &[String]) -> Result<Option<Search>> {
    search(template!("erase/values_of_keys"), columns, rule, asked)
}

/// Each value of the rule's one key column.
pub fn all_keys(columns: &[Column], rule: &ErasureRule) -> Result<Option<Search>> {
    search(template!("erase/all_keys"), columns, rule, &[])
}

// Each of the following gives one row, with a truth as its `answer`.

pub fn tell_keys_apart(columns: &[Column], rule: &ErasureRule, asked: &[String]) -> Result<Option<Search>> {
    search(template!("erase/tell_keys_apart"), columns, rule, asked)
}

pub fn only_theirs(columns: &[Column], rule: &ErasureRule, asked: &[String]) -> Result<Option<Search>> {
    search(template!("erase/only_theirs"), columns, rule, asked)
}

pub fn values_without_key(columns: &[Column], rule: &ErasureRule) -> Result<Option<Search>> {
    search(template!("erase/values_without_key"), columns, rule, &rule.columns)
}

/// `known` is what [`all_keys`] has found in the parent.
pub fn lost_keys(
    columns: &[Column],
    rule: &ErasureRule,
    asked: &[String],
    known: RecordBatch,
) -> Result<Option<Search>> {
    Ok(search(template!("erase/lost_keys"), columns, rule, asked)?.map(|search| Search { keys: known, ..search }))
}
