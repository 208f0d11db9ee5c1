//! The columns that a table has after a run, and what that does to its stored rows.

use super::erasure::Erasures;
use super::plan::wrap_list;
use super::unknown_member::UnknownMove;
use super::{Plan, drift};
use crate::config::Rules;
use crate::message::{Message, message};
use crate::model::{Definition, DeliveredColumns, Note, Warning};
use crate::syntax::Resolved;
use crate::text::{did_you_mean, near_miss, some_of};
use crate::types::{self, Column, type_name};
use crate::{Error, Result};

#[derive(Debug, Clone, Default)]
pub struct Layout {
    /// The whole table.
    pub columns: Vec<Column>,
    /// The columns of the input `source`.
    pub source: Vec<Column>,
    /// Source columns that this delivery lacks. They are NULL in `source`.
    pub absent: Vec<String>,
    /// Those that are NULL because no row of a JSON file has their member. They are compared like any other.
    pub implied: Vec<String>,
    pub newly_excluded: Vec<String>,
    pub key: Vec<String>,
    pub sequence: Vec<String>,
    /// Each difference between the extract's columns and the table's.
    pub changes: Vec<String>,
    pub unknown_move: Option<UnknownMove>,
    pub erasures: Erasures,
}

impl Layout {
    /// A layout with its source columns only. `had` are those of `table`, which is `None` if it starts anew.
    pub fn of_source(
        rules: &Rules,
        table: Option<Definition<'_>>,
        had: &[Column],
        delivered: &DeliveredColumns,
    ) -> Result<Self> {
        let Some(table) = table else {
            return Ok(Self { source: delivered.columns.clone(), ..Self::default() });
        };
        let drift = drift::compare(rules, had, &table.state.absent_columns, delivered)?;
        Ok(Self {
            source: drift.columns,
            absent: drift.absent,
            implied: delivered.implied.clone(),
            newly_excluded: drift.newly_excluded,
            changes: drift.changes,
            ..Self::default()
        })
    }

    /// The source columns that this delivery has.
    pub fn delivered(&self) -> Vec<Column> {
        self.source.iter().filter(|column| !self.absent.contains(&column.name)).cloned().collect()
    }

    /// `source.where` in the table's spelling of the names.
    pub fn filter(&self, rules: &Rules) -> Result<Option<Resolved>> {
        let Some(condition) = &rules.filter else { return Ok(None) };
        condition.resolve(&self.delivered()).map(Some).map_err(|error| error.at("source.where"))
    }

    /// Gives a plan its columns, and adds them to its header with all that is done to stored rows before the steps.
    pub fn complete(self, plan: &mut Plan, table: Option<Definition<'_>>) {
        let mut rewrites_all = self.unknown_move.is_some();
        for old in table.map_or(&[][..], |table| table.columns) {
            let Some(new) = types::find(&self.columns, &old.name) else { continue };
            rewrites_all |= new.data_type != old.data_type;
            if new.data_type != old.data_type && !old.undecided {
                plan.header.push(format!(
                    "In `target`, {} is converted from {} to {}. A stored value that would change fails the run.",
                    old.name,
                    type_name(&old.data_type),
                    type_name(&new.data_type)
                ));
            }
        }
        if self.columns.iter().any(|column| types::holds(&column.data_type, &types::is_map)) {
            plan.header
                .push("In `source` and `target`, the entries of each map are in the order of their keys.".into());
        }
        let describe = |column: &Column| {
            let remark = if self.absent.contains(&column.name) { ", no longer delivered" } else { "" };
            format!("{} ({}{remark})", column.name, type_name(&column.data_type))
        };
        plan.header.extend(wrap_list("Columns", self.source.iter().map(describe)));

        self.erasures.complete(plan);
        plan.next.state.set_undecided(&self.columns);
        plan.next.state.absent_columns = [self.absent, self.implied].concat();
        if !self.newly_excluded.is_empty() {
            let said = format!(
                "exclude_columns: {} is no longer read, and the table still has the values that it has stored; \
                 `pipetree erase --columns` takes them out of all its files",
                some_of(&self.newly_excluded)
            );
            plan.notes.push(Note::warning(Warning::Exclusion, said));
        }
        plan.source = self.source;
        plan.schema_changes = self.changes;
        plan.next.columns.clone_from(&self.columns);
        plan.target.columns = self.columns;
        plan.target.key = self.key;
        plan.target.rewrites_all = rewrites_all;
    }
}

/// The table's spelling of columns that an option names, and that every delivery must have.
pub fn required(delivered: &DeliveredColumns, names: &[String], option: &str) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for name in names {
        let Some(column) = types::find(&delivered.columns, name) else {
            let known = delivered.columns.iter().map(|column| &column.name).chain(&delivered.unread);
            let known: Vec<_> = known.map(String::as_str).collect();
            let guess = did_you_mean(name, known.iter().copied());
            // If no name is like it, the file may lack its header, and then these are the values of its first row.
            let guess = if near_miss(name, known).is_some() { guess.into() } else { Message::value(guess) };
            return Err(Error::schema(format!("the extract has no column `{name}`, which {option} names"))
                .with_help(message![guess, " If the extract calls it otherwise, map it with `rename:`."]));
        };
        if column.data_type.is_nested() {
            return Err(Error::schema(format!("{option}: {name} is a {}", type_name(&column.data_type)))
                .with_help("lists, structs and maps cannot be keys or sequences; choose plain columns"));
        }
        found.push(column.name.clone());
    }
    Ok(found)
}
