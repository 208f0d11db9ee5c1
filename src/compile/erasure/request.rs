//! Which columns of a table an erasure may name.

use crate::compile::compiler_of;
use crate::config::Rules;
use crate::model::Definition;
use crate::text::{did_you_mean, has_name, same_name};
use crate::types::members::{columns_and_members, is_within};
use crate::types::{self, Column, type_name};
use crate::{Error, Result};

/// The stored columns that come from the source. A timeline's timestamp is none of them.
pub fn delivered_columns(table: Definition<'_>) -> Vec<Column> {
    let mut columns = compiler_of(table).source_columns(table);
    columns.retain(|column| types::find(table.columns, &column.name).is_some());
    columns
}

/// `columns` are those of the table that may be named.
fn find(table: Definition<'_>, columns: &[Column], name: &str) -> Result<Column> {
    if let Some(column) = types::find(columns, name) {
        return Ok(column.clone());
    }
    Err(match types::find(table.columns, name) {
        Some(own) => Error::config(format!("{} is pipetree's own column", own.name))
            .with_help("name a column that comes from the source"),
        None => Error::config(format!("the table has no column `{name}`"))
            .with_help(did_you_mean(name, columns.iter().map(|column| column.name.as_str()))),
    })
}

/// The columns, or members of structs, that these names give keys by.
pub fn key_columns(table: Definition<'_>, names: &[String]) -> Result<Vec<Column>> {
    let nameable = columns_and_members(&delivered_columns(table));
    let mut key = Vec::<Column>::new();
    for name in names {
        let column = find(table, &nameable, name)?;
        if key.contains(&column) {
            return Err(Error::config(format!("--key names {} twice", column.name))
                .with_help("the flags make up one key; for several keys, list them in a CSV file and use --keys"));
        }
        if column.data_type.is_nested() {
            return Err(Error::config(format!("{} is a {}", column.name, type_name(&column.data_type))).with_help(
                "lists, structs and maps cannot be keys; choose a plain column, or a struct's member as COLUMN.MEMBER",
            ));
        }
        key.push(column);
    }
    Ok(key)
}

/// The table's spelling of the columns that are to become NULL. `keys` are all columns that its keys are erased by.
///
/// It refuses a column by which a load decides what happens to a row, as the row's history would go wrong without it.
pub fn erasable_columns(
    table: Definition<'_>,
    rules: &Rules,
    keys: &[String],
    names: &[String],
) -> Result<Vec<String>> {
    let state = table.state;
    let merge = rules.strategy.merge();
    let delete_when = merge.and_then(|merge| merge.delete_when.as_ref()?.resolve(table.columns).ok());
    let needed = [
        ("is part of the key", [keys, &state.business_key].concat()),
        ("is in sequence_by", state.sequence_by.clone()),
        ("is the column of valid_from", state.valid_from.iter().map(|time| time.column.clone()).collect()),
        ("is in snapshot_scope", rules.strategy.guard().map(|guard| guard.scope.clone()).unwrap_or_default()),
        ("decides delete_when", delete_when.map(|condition| condition.columns).unwrap_or_default()),
    ];
    let delivered = delivered_columns(table);
    let mut columns = Vec::new();
    for name in names {
        let name = find(table, &delivered, name)?.name;
        let is_it = |other: &String| {
            same_name(other, &name) || (types::find(&delivered, other).is_none() && is_within(other, &name))
        };
        if let Some((role, _)) = needed.iter().find(|(_, columns)| columns.iter().any(is_it)) {
            return Err(Error::config(format!("{name} {role}, so it cannot become NULL"))
                .with_help("take it out of --columns, or leave --columns out to erase the key's whole rows"));
        }
        if !columns.contains(&name) {
            columns.push(name);
        }
    }
    Ok(columns)
}

/// Each event of a feed's key decides where the one before it ends, so no single event can go.
pub fn check_can_remove_rows(table: Definition<'_>, key: &[String]) -> Result<()> {
    if table.state.is_feed() && !key.iter().all(|name| has_name(&table.state.business_key, name)) {
        return Err(Error::config("a change feed loses whole rows only by its own key")
            .with_help("give that key, or name the values to erase with --columns"));
    }
    Ok(())
}
