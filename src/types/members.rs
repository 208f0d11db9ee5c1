//! The members of structs as columns of their own, named `column.member`.

use arrow::datatypes::DataType;

use super::{Column, TEXT, find};

/// A column, or a member of one.
#[derive(Debug, Clone)]
pub struct Member {
    pub column: Column,
    /// The name of the column, and then that of each member on the way.
    pub path: Vec<String>,
}

/// The columns, and after them the members of their structs at any depth. A column hides a member of its name.
pub fn with_members(columns: &[Column]) -> Vec<Member> {
    let mut all: Vec<_> =
        columns.iter().map(|column| Member { column: column.clone(), path: vec![column.name.clone()] }).collect();
    let mut next = 0;
    while let Some(outer) = all.get(next) {
        next += 1;
        let (DataType::Struct(fields), outer_path) = (outer.column.data_type.clone(), outer.path.clone()) else {
            continue;
        };
        for field in &fields {
            let path = [&outer_path[..], &[field.name().clone()]].concat();
            let data_type = if *field.data_type() == DataType::Utf8 { TEXT } else { field.data_type().clone() };
            let column = Column::new(path.join("."), data_type);
            if find(columns, &column.name).is_none() {
                all.push(Member { column, path });
            }
        }
    }
    all
}

/// The same as plain columns.
pub fn columns_and_members(columns: &[Column]) -> Vec<Column> {
    with_members(columns).into_iter().map(|member| member.column).collect()
}

/// Whether a name is that of a column, or of one of its members.
pub fn is_within(name: &str, column: &str) -> bool {
    let name = name.to_lowercase();
    let column = column.to_lowercase();
    name.strip_prefix(&column).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
