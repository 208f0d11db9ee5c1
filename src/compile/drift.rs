//! Compares the delivered columns with the table's, and decides what the table's become.

use std::collections::HashMap;

use crate::config::{Rules, SchemaPolicy};
use crate::message::{Message, message};
use crate::model::DeliveredColumns;
use crate::text::{fold, has_name, same_name, some_of, yaml_scalar};
use crate::types::{Column, pin_name, type_name};
use crate::{Error, Result};

#[derive(Debug, Default)]
pub struct Drift {
    /// The table's source columns after this run.
    pub columns: Vec<Column>,
    /// Those of them that this delivery lacks.
    pub absent: Vec<String>,
    /// Each difference, as it is noted.
    pub changes: Vec<String>,
    /// The stored columns that `exclude_columns` has come to name with this delivery.
    pub newly_excluded: Vec<String>,
}

/// `absent_before` are the stored columns that the previous delivery lacked.
pub fn compare(
    rules: &Rules,
    stored: &[Column],
    absent_before: &[String],
    extract: &DeliveredColumns,
) -> Result<Drift> {
    let mut delivered: HashMap<_, _> = extract.columns.iter().map(|column| (fold(&column.name), column)).collect();
    let mut drift = Drift::default();
    for old in stored {
        let Some(new) = delivered.remove(&fold(&old.name)) else {
            let mut pins = rules.columns.iter().filter(|(name, _)| same_name(name, &old.name));
            let pinned = pins.find(|(_, data_type)| *data_type != old.data_type);
            if !has_name(&rules.exclude_columns, &old.name) {
                drift.changes.push(format!("removed: {}", old.name));
            } else if !absent_before.contains(&old.name) {
                drift.changes.push(format!("excluded: {} (its stored values stay)", old.name));
                drift.newly_excluded.push(old.name.clone());
            }
            drift.changes.extend(pinned.map(|(_, data_type)| retyped(old, data_type)));
            drift
                .columns
                .push(pinned.map_or_else(|| old.clone(), |(_, data_type)| Column::new(&old.name, data_type.clone())));
            drift.absent.push(old.name.clone());
            continue;
        };
        if new.data_type != old.data_type && !old.undecided {
            drift.changes.push(retyped(old, &new.data_type));
        }
        drift.columns.push(Column { name: old.name.clone(), ..new.clone() });
    }
    let added: Vec<_> = extract.columns.iter().filter(|column| delivered.contains_key(&fold(&column.name))).collect();
    let mut gone = drift.absent.clone();
    gone.retain(|name| !has_name(&rules.exclude_columns, name));
    match rules.schema_policy {
        SchemaPolicy::Fail => refuse_any(&added, &gone, extract)?,
        SchemaPolicy::Evolve => {
            gone.extend(extract.implied.iter().cloned());
            gone.retain(|name| !absent_before.contains(name));
            refuse_rename(rules, &added, &gone, extract)?;
        }
        SchemaPolicy::Ignore => {}
    }
    drift
        .changes
        .extend(added.iter().map(|column| format!("added: {} ({})", column.name, type_name(&column.data_type))));
    drift
        .changes
        .extend(extract.unread.iter().map(|name| format!("added: {name} (not written, as schema_policy is ignore)")));
    drift.columns.extend(added.into_iter().cloned());
    Ok(drift)
}

fn retyped(old: &Column, data_type: &arrow::datatypes::DataType) -> String {
    format!("retyped: {} ({} → {})", old.name, type_name(&old.data_type), type_name(data_type))
}

/// Text with the names of `added` columns. If no name is known, the file may lack its header, and then they are the values
/// of its first row.
fn naming(text: String, added: &[&Column], extract: &DeliveredColumns) -> Message {
    let has_header = extract.columns.len() > added.len() + extract.implied.len();
    if has_header { Message::from(text) } else { Message::value(text) }
}

fn refuse_any(added: &[&Column], absent: &[String], extract: &DeliveredColumns) -> Result<()> {
    let names: Vec<_> = added.iter().map(|column| column.name.as_str()).collect();
    let come = message!["added: ", naming(some_of(&names), added, extract)];
    let gone = format!("removed: {}", some_of(absent));
    let differences = match (added, absent) {
        ([], []) => return Ok(()),
        (_, []) => come,
        ([], _) => gone.into(),
        _ => message![come, "; ", gone],
    };
    Err(Error::schema(message![
        "the extract's columns differ from the table's (",
        differences,
        "), and schema_policy is fail"
    ])
    .with_help("correct the extract, or accept the change with `schema_policy: evolve`"))
}

/// A rename that is taken for a change would give every row a new version.
fn refuse_rename(rules: &Rules, added: &[&Column], gone: &[String], extract: &DeliveredColumns) -> Result<()> {
    let come: Vec<_> = added.iter().filter(|column| !rules.pins(&column.name)).collect();
    if gone.is_empty() || come.is_empty() {
        return Ok(());
    }
    let pair = |new: &str, old: &str| format!("{}: {}", yaml_scalar(new), yaml_scalar(old));
    let pairs = match (&extract.likely_renames[..], &come[..], gone) {
        ([], [new], [old]) => pair(&new.name, old),
        ([], ..) => "NEW_NAME: OLD_NAME".to_owned(),
        (likely, ..) => likely.iter().map(|(new, old)| pair(new, old)).collect::<Vec<_>>().join(", "),
    };
    let pins: Vec<_> =
        come.iter().map(|new| format!("{}: {}", yaml_scalar(&new.name), pin_name(&new.data_type))).collect();
    let names: Vec<_> = come.iter().map(|column| column.name.as_str()).collect();

    let said = |text: String| naming(text, added, extract);
    let message = format!("this looks like a rename: the extract no longer has {}, and now has ", some_of(gone));
    let help = message![
        "if it is one, add `rename: { ",
        said(pairs),
        " }` to the table; to accept it as a new column, pin it: `columns: { ",
        said(pins.join(", ")),
        " }`"
    ];
    Err(Error::schema(message![message, said(some_of(&names))]).with_help(help).needing("rename"))
}
