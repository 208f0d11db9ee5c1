//! The list of erased keys as an input of a plan. A load leaves out what it names, and an erasure removes that.

mod drift;
mod plan;
mod request;
pub mod search;

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, Int64Array, RecordBatch, new_empty_array, new_null_array};
use arrow::compute::concat;
use arrow::datatypes::DataType;
use minijinja::context;
use serde::Serialize;

use super::templates::{Steps, template};
use super::{Plan, Staging};
use crate::config::Rules;
use crate::model::{ErasureRule, key_part};
use crate::syntax::identifier;
use crate::text::{has_name, same_name};
use crate::types::members::{Member, columns_and_members, with_members};
use crate::types::{self, Column};
use crate::{Error, Result};

pub use drift::{check_none_is_renamed, note_on_key_turned_text};
pub use plan::plan;
pub use request::{check_can_remove_rows, delivered_columns, erasable_columns, key_columns};

/// What the templates know as `erasures`. It has only names: the keys themselves are rows of the input `erased`.
#[derive(Debug, Clone, Default, Serialize)]
pub struct Erasures {
    rules: Vec<NumberedRule>,
    /// Those of them that remove whole rows.
    removing: Vec<NumberedRule>,
    nulled: Vec<NulledColumn>,
    /// The columns that any rule names keys by.
    key_columns: Vec<String>,
    #[serde(skip)]
    input: Option<RecordBatch>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct NumberedRule {
    number: i64,
    key: Vec<String>,
    /// For each column of the key, the column of `erased` that has its values.
    parts: Vec<String>,
}

/// A column that is NULL for the keys of these rules.
#[derive(Debug, Clone, Serialize)]
struct NulledColumn {
    column: String,
    rules: Vec<NumberedRule>,
}

impl Erasures {
    /// For a load whose extract has these columns.
    pub fn of_load(erased: &[ErasureRule], config: &Rules, delivered: &[Column], has_rows: bool) -> Result<Self> {
        if erased.is_empty() {
            return Ok(Self::default());
        }
        let nameable = columns_and_members(delivered);
        let lacking = erased.iter().flat_map(|rule| &rule.key).find(|name| types::find(&nameable, name).is_none());
        if let Some(name) = lacking
            && has_rows
        {
            return Err(Error::schema(format!("the extract has no column `{name}`, by which keys have been erased"))
                .with_help("deliver it, or map its new name to it with `rename:`; `pipetree erase --forget` takes keys off the list"));
        }
        let mut rules = erased.to_vec();
        for name in rules.iter_mut().flat_map(|rule| &mut rule.columns) {
            if let Some(now) = drift::delivered_name(name, config, delivered) {
                name.clone_from(now);
            }
        }
        Self::new(&rules, delivered)
    }

    /// For rows with these columns. A rule whose key they lack is left out.
    fn new(rules: &[ErasureRule], columns: &[Column]) -> Result<Self> {
        let mut key_columns = with_members(columns);
        let mut rules: Vec<_> = rules.iter().collect();
        rules.retain(|rule| {
            rule.key.iter().all(|name| key_columns.iter().any(|part| same_name(&part.column.name, name)))
        });
        key_columns.retain(|part| rules.iter().any(|rule| has_name(&rule.key, &part.column.name)));

        let mut erasures = Self { key_columns: key_columns.iter().map(path_of).collect(), ..Self::default() };
        for (rule, number) in rules.iter().zip(1..) {
            let mut numbered = NumberedRule { number, key: Vec::new(), parts: Vec::new() };
            for (at, part) in key_columns.iter().enumerate().filter(|(_, part)| has_name(&rule.key, &part.column.name))
            {
                numbered.key.push(path_of(part));
                numbered.parts.push(key_part(at));
            }
            erasures.removing.extend(rule.removes_rows().then(|| numbered.clone()));
            erasures.rules.push(numbered);
        }
        for column in columns {
            let nulling = rules.iter().zip(&erasures.rules).filter(|(rule, _)| has_name(&rule.columns, &column.name));
            let nulling: Vec<_> = nulling.map(|(_, numbered)| numbered.clone()).collect();
            if !nulling.is_empty() {
                erasures.nulled.push(NulledColumn { column: identifier(&column.name), rules: nulling });
            }
        }
        let key_columns: Vec<_> = key_columns.into_iter().map(|part| part.column).collect();
        let mut keys = Vec::new();
        for (rule, number) in rules.iter().zip(1..) {
            keys.extend(typed_keys(rule, &key_columns).into_iter().flatten().map(|key| (number, key)));
        }
        erasures.input = Some(input_rows("rule_number", keys, &key_columns)?);
        Ok(erasures)
    }

    pub fn removes_rows(&self) -> bool {
        !self.removing.is_empty()
    }

    /// The rules that make one of these columns NULL.
    pub fn rules_that_null(&self, columns: &[String]) -> Vec<NumberedRule> {
        let is_named = |nulled: &&NulledColumn| columns.iter().any(|name| identifier(name) == nulled.column);
        let mut rules = self.rules.clone();
        rules.retain(|rule| self.nulled.iter().filter(is_named).any(|nulled| nulled.rules.contains(rule)));
        rules
    }

    /// The step that has the rows to load. `is_filtered` tells whether there is a `where`.
    pub fn loaded_rows(&self, is_filtered: bool) -> &'static str {
        if self.rules.is_empty() { chosen_rows(is_filtered) } else { "allowed" }
    }

    /// Adds the steps from the rows that `where` lets through to those that may be stored.
    pub fn add_steps(&self, steps: &mut Steps, is_filtered: bool) -> Result<()> {
        if self.rules.is_empty() {
            return Ok(());
        }
        let before = chosen_rows(is_filtered);
        steps.stage(template!("erase/suppressed").knowing(context! { before }))?;
        let text = "row(s) have an erased key, and what was erased of it is left out";
        steps.note(template!("erase/noted").named("suppressed_count"), text, None)?;
        let staging = Staging::Remainder { whole: before, without: "suppressed", is_staged: true };
        steps.add(template!("erase/allowed").knowing(context! { before }), staging)
    }

    /// Gives a load's plan its input `erased`.
    pub fn complete(self, plan: &mut Plan) {
        if !self.rules.is_empty() {
            plan.brief.push("What has been erased of a key is left out before any check sees it.".into());
            plan.erased = self.input;
        }
    }
}

fn chosen_rows(is_filtered: bool) -> &'static str {
    if is_filtered { "selected" } else { "source" }
}

/// How SQL names a column or a member, after its table.
fn path_of(member: &Member) -> String {
    member.path.iter().map(|name| identifier(name)).collect::<Vec<_>>().join(".")
}

/// Each key of a rule with a value for each of these columns, which is NULL in those that the rule does not name.
///
/// It is `None` for a key that does not fit the columns' types.
fn typed_keys(rule: &ErasureRule, key_columns: &[Column]) -> Vec<Option<Vec<ArrayRef>>> {
    let own = rule.key.iter().filter_map(|name| types::find(key_columns, name));
    let keys = rule.values_in(&own.map(|column| column.data_type.clone()).collect::<Vec<_>>());
    let in_all_columns = |key: Vec<ArrayRef>| {
        let value = |column: &Column| match rule.key.iter().position(|name| same_name(name, &column.name)) {
            Some(at) => key[at].clone(),
            None => new_null_array(&column.data_type, 1),
        };
        key_columns.iter().map(value).collect()
    };
    keys.into_iter().map(|key| key.map(in_all_columns)).collect()
}

/// The input `erased`: each key with a number, in a column of this name.
fn input_rows(number: &str, keys: Vec<(i64, Vec<ArrayRef>)>, key_columns: &[Column]) -> Result<RecordBatch> {
    let (numbers, rows): (Vec<_>, Vec<_>) = keys.into_iter().unzip();
    let mut columns = vec![Column::new(number, DataType::Int64)];
    let mut values: Vec<ArrayRef> = vec![Arc::new(Int64Array::from(numbers))];
    for (at, column) in key_columns.iter().enumerate() {
        columns.push(Column::new(key_part(at), column.data_type.clone()));
        let parts: Vec<&dyn Array> = rows.iter().map(|row| row[at].as_ref()).collect();
        values.push(if parts.is_empty() { new_empty_array(&column.data_type) } else { concat(&parts)? });
    }
    Ok(RecordBatch::try_new(types::schema_of(&columns), values)?)
}
