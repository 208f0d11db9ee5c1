//! Makes `exclude_columns` fail closed. A name that is misspelt or out of date would let the very column through.

use crate::Error;
use crate::message::{Message, message};
use crate::model::{Note, Warning};
use crate::source::{Expect, Extract};
use crate::text::{near_miss, some_of, yaml_scalar};
use crate::types::pin_name;

/// Adds a refusal or a warning if an entry has matched no column, and a column that is read may be the one that it means.
pub fn judge(expect: &Expect, extract: &mut Extract) {
    let unmatched = expect.unmatched_exclusions();
    let columns = &extract.delivered.columns;
    if unmatched.is_empty() || extract.row_count() == 0 && columns.iter().all(|column| expect.is_stand_in(&column.name))
    {
        return;
    }
    let similar = |entry: &str| near_miss(entry, columns.iter().map(|column| column.name.as_str()));

    if expect.is_new_table() {
        // A pin says that the name is meant, although this extract lacks it.
        if let Some(entry) = unmatched.iter().find(|entry| !expect.pins(entry) && !expect.is_history) {
            let guess = similar(entry).map(|name| format!("did you mean `{name}`? ")).unwrap_or_default();
            let help = format!(
                "{guess}Correct or remove the entry; if only some extracts have that column, say so with `columns: {{ {}: string }}`",
                yaml_scalar(entry)
            );
            extract
                .refusals
                .push(Error::schema(format!("exclude_columns: the extract has no column {entry}")).with_help(help));
            return;
        }
    } else {
        let new: Vec<_> =
            columns.iter().filter(|column| !expect.has(&column.name) && !expect.pins(&column.name)).collect();
        if !new.is_empty() {
            let names: Vec<_> = new.iter().map(|column| column.name.as_str()).collect();
            let pins = new.iter().map(|column| (yaml_scalar(&column.name), pin_name(&column.data_type)));
            let pins: Vec<_> = pins.map(|(name, type_name)| format!("{name}: {type_name}")).collect();
            // If no name is known, the file may lack its header, and then these are the values of its first row.
            let has_header = new.len() + extract.delivered.implied.len() < columns.len();
            let said =
                |text: String| if has_header { Message::from(text) } else { Message::value(text).without_values() };
            let lack =
                format!("exclude_columns: the extract has no column {}, and it has the new ", some_of(&unmatched));
            extract.refusals.push(Error::schema(message![lack, said(some_of(&names))]).with_help(message![
                "if that is an excluded column under another name, add it to exclude_columns; to store it, pin it: `columns: { ",
                said(pins.join(", ")),
                " }`"
            ]));
            return;
        }
    }
    for entry in &unmatched {
        if let Some(name) = similar(entry) {
            let said =
                format!("exclude_columns: the extract has no column {entry}, and {name} is stored; check the spelling");
            extract.notes.push(Note::warning(Warning::Exclusion, said));
        }
    }
}
