//! Plans that give changes as data: `changes(t)`, and the summary of a `diff`.
//!
//! They read `compared`. It has the kind of each `change`, then `old_1`, `new_1` and so on for the columns of a
//! [`Comparison`], and then `changed_at` and `_execution_id`.

use serde::Serialize;

use crate::Result;
use crate::compile::ReadPlan;
use crate::compile::reading::Comparison;
use crate::compile::templates::{Steps, template};
use crate::syntax::{identifier, literal};
use crate::text::has_name;

/// The columns that follow the key's in `changes(t)`.
const OWN_COLUMNS: [&str; 6] = ["change", "column_name", "old_value", "new_value", "changed_at", "_execution_id"];

/// Reads `compared` from a table's own rows.
pub struct OwnChanges {
    pub read: ReadPlan,
    pub comparison: Comparison,
}

#[derive(Serialize)]
struct ChangesContext {
    key: Vec<NumberedColumn>,
    values: Vec<NumberedColumn>,
}

#[derive(Serialize)]
struct NumberedColumn {
    number: usize,
    /// An identifier for a column of the key, and a string for any other.
    name: String,
}

/// A column of the key gets `key_` before its name for as long as another column has that name.
fn name_in_changes(column: &str, key: &[String]) -> String {
    let is_own = |name: &str| OWN_COLUMNS.iter().any(|own| own.eq_ignore_ascii_case(name));
    let mut name = column.to_owned();
    while is_own(&name) || (name != column && has_name(key, &name)) {
        name.insert_str(0, "key_");
    }
    name
}

fn by_column(comparison: &Comparison, left_out: &[String]) -> Result<Steps> {
    let mut context = ChangesContext { key: Vec::new(), values: Vec::new() };
    for (column, number) in comparison.columns.iter().zip(1..) {
        if comparison.key.contains(&column.name) {
            let name = identifier(&name_in_changes(&column.name, &comparison.key));
            context.key.push(NumberedColumn { number, name });
        } else if !has_name(left_out, &column.name) {
            context.values.push(NumberedColumn { number, name: literal(&column.name) });
        }
    }
    let mut steps = Steps::new(&context);
    steps.view(template!("audit/column_changes"))?;
    Ok(steps)
}

/// A row for each key, change and column that is not `left_out`.
pub fn column_changes(comparison: &Comparison, left_out: &[String]) -> Result<ReadPlan> {
    Ok(ReadPlan::new(by_column(comparison, left_out)?.finish(&[])?, Vec::new()))
}

/// The counts of those, by kind and by column.
pub fn summary(comparison: &Comparison, left_out: &[String]) -> Result<ReadPlan> {
    let mut steps = by_column(comparison, left_out)?;
    steps.view(template!("audit/summary"))?;
    Ok(ReadPlan::new(steps.finish(&[])?, Vec::new()))
}
