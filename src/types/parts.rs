//! The parts of nested types. A part that has had no value yet is `Null` here, and a string in a table.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field};

use super::{common_type, partner};
use crate::text::same_name;

/// The names of the members on the way to a part, with [`ITEM`] for the item of a list.
pub type Path = Vec<String>;

pub const ITEM: &str = "[]";

/// A path as messages show it, such as `.lines[].price`.
pub fn show(path: &[String]) -> String {
    path.iter().map(|step| if step == ITEM { step.clone() } else { format!(".{step}") }).collect()
}

/// The type with `Null` for each part that `change` is true of. It is asked of the outer ones first.
fn changed(data_type: &DataType, path: &[String], change: &mut dyn FnMut(&DataType, &[String]) -> bool) -> DataType {
    if change(data_type, path) {
        return DataType::Null;
    }
    let mut inner = |field: &Field, step: &str| {
        let data_type = changed(field.data_type(), &[path, &[step.to_owned()]].concat(), change);
        Arc::new(field.clone().with_data_type(data_type))
    };
    match data_type {
        DataType::List(item) => DataType::List(inner(item, ITEM)),
        DataType::Struct(fields) => DataType::Struct(fields.iter().map(|field| inner(field, field.name())).collect()),
        _ => data_type.clone(),
    }
}

/// A stored type with its undecided parts as `Null`.
pub fn reopened(data_type: &DataType, undecided: &[Path]) -> DataType {
    changed(data_type, &[], &mut |_, path| undecided.iter().any(|other| is_same(other, path)))
}

/// A delivered type in which an object without members is `Null`, as it has no value either.
pub fn without_empty_objects(data_type: &DataType) -> DataType {
    changed(data_type, &[], &mut |part, _| matches!(part, DataType::Struct(fields) if fields.is_empty()))
}

/// Adds the parts that are `Null` to `paths`, unless they are there.
pub fn add_undecided(data_type: &DataType, paths: &mut Vec<Path>) {
    changed(data_type, &[], &mut |part, path| {
        if part.is_null() && !paths.iter().any(|other| is_same(other, path)) {
            paths.push(path.to_vec());
        }
        false
    });
}

fn is_same(one: &[String], other: &[String]) -> bool {
    one.len() == other.len() && one.iter().zip(other).all(|(one, other)| same_name(one, other))
}

/// A part of a type that has only had NULLs takes what is known of it.
pub fn filled(data_type: &DataType, known: Option<&DataType>) -> DataType {
    let field = |own: &Field, known: Option<&Field>| {
        Arc::new(own.clone().with_data_type(filled(own.data_type(), known.map(Field::data_type))))
    };
    match (data_type, known) {
        (DataType::Null, Some(known)) => known.clone(),
        (DataType::List(item), Some(DataType::List(other))) => DataType::List(field(item, Some(other))),
        (DataType::Struct(fields), Some(DataType::Struct(others))) => {
            let partner = |own: &Field| partner(own, fields, others).map(|place| others[place].as_ref());
            DataType::Struct(fields.iter().map(|own| field(own, partner(own))).collect())
        }
        _ => data_type.clone(),
    }
}

/// The innermost part for which two types have no common one, and its type in each.
pub fn clash<'a>(one: &'a DataType, other: &'a DataType) -> (Path, &'a DataType, &'a DataType) {
    let pairs = match (one, other) {
        (DataType::List(item), DataType::List(other)) => vec![(ITEM, item, other)],
        (DataType::Struct(fields), DataType::Struct(others)) => {
            let pair = |own: &'a Arc<Field>| Some((own.name().as_str(), own, &others[partner(own, fields, others)?]));
            fields.iter().filter_map(pair).collect()
        }
        _ => Vec::new(),
    };
    for (step, one, other) in pairs {
        if common_type(one.data_type(), other.data_type()).is_none() {
            let (mut path, one, other) = clash(one.data_type(), other.data_type());
            path.insert(0, step.to_owned());
            return (path, one, other);
        }
    }
    (Vec::new(), one, other)
}

impl super::Column {
    /// Whether the column, or a part on the way to this member of it, has had no value yet.
    pub fn has_no_value_above(&self, member: &[String]) -> bool {
        let is_above = |part: &Path| part.len() < member.len() && is_same(part, &member[..part.len()]);
        self.undecided || self.undecided_parts.iter().any(is_above)
    }
}
