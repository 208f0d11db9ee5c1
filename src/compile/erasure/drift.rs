//! Changes of the columns by which erased values could come back.

use crate::config::Rules;
use crate::model::ErasureRule;
use crate::text::{fold, has_name, nearest, same_name, yaml_scalar};
use crate::types::{self, Column, TEXT, type_name};
use crate::{Error, Result};

/// The name under which an erased column is among the `delivered` ones. The config may have given it another since.
pub fn delivered_name<'a>(erased: &str, rules: &Rules, delivered: &'a [Column]) -> Option<&'a String> {
    let renamed =
        || rules.rename.iter().find(|(from, _)| same_name(from, erased)).and_then(|(_, to)| types::find(delivered, to));
    types::find(delivered, erased).or_else(renamed).map(|column| &column.name)
}

/// Refuses a new column while an erased one is missing or is named like it, as it may be that one under another name.
///
/// The usual check for renames is not enough. `replace`, `--init`, an import and a first load take any columns, even from an
/// extract without rows, and the two columns may change on two days.
pub fn check_none_is_renamed(
    erased: &[ErasureRule],
    rules: &Rules,
    stored: &[Column],
    delivered: &[Column],
) -> Result<()> {
    let is_accounted_for = |name: &str| {
        let is_key = has_name(&rules.business_key, name) || erased.iter().any(|rule| has_name(&rule.key, name));
        is_key || rules.pins(name) || types::find(stored, name).is_some() || rules.surrogate_key() == Some(name)
    };
    let new: Vec<_> = delivered.iter().filter(|column| !is_accounted_for(&column.name)).collect();
    let pin =
        |column: &&Column| format!("{}: {}", yaml_scalar(&column.name), yaml_scalar(&type_name(&column.data_type)));
    let mut erased_columns = erased.iter().flat_map(|rule| &rule.columns);
    let Some(missing) = erased_columns.clone().find(|name| delivered_name(name, rules, delivered).is_none()) else {
        // A source that moves from `mail` to `email` often delivers both for a while.
        let alike =
            erased_columns.find_map(|old| Some((old, new.iter().find(|new| fold(&new.name).contains(&fold(old)))?)));
        let (Some((old, alike)), false) = (alike, stored.is_empty()) else { return Ok(()) };
        let name = &alike.name;
        return Err(Error::schema(format!("`{old}` has erased values, and the new column `{name}` may have them too"))
            .with_help(format!(
                "if it has not, pin it: `columns: {{ {} }}`; if it has, list it under `exclude_columns`, or pin it and erase those keys in it after the load",
                pin(alike)
            )));
    };
    let Some(likeliest) = nearest(missing, new.iter().map(|column| column.name.as_str())) else { return Ok(()) };
    Err(Error::schema(format!(
        "`{missing}` has erased values and is not in the extract, and the new column `{likeliest}` may have them"
    ))
    .with_help(format!(
        "if it is the same column, set `rename: {{ {}: {} }}`; if it is not, pin it: `columns: {{ {} }}`",
        yaml_scalar(likeliest),
        yaml_scalar(missing),
        new.iter().map(pin).collect::<Vec<_>>().join(", ")
    )))
}

/// A number has many spellings as text, such as `042`, and nothing tells whether those are the same person.
pub fn note_on_key_turned_text(erased: &[ErasureRule], stored: &[Column], delivered: &[Column]) -> Option<String> {
    let is_text = |columns: &[Column], name: &str| types::find(columns, name).is_some_and(|c| c.data_type == TEXT);
    let mut keys = erased.iter().flat_map(ErasureRule::key_columns);
    let turned =
        keys.find(|key| key.data_type != TEXT && is_text(delivered, &key.name) && !is_text(stored, &key.name))?;
    Some(format!(
        "keys were erased when {} was a {}, and now it is text; one that is spelled differently now, as with leading zeros, has been loaded and must be erased again",
        turned.name,
        type_name(&turned.data_type)
    ))
}
