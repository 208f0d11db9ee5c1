//! The columns by which a query says which of a table's past, present and deleted rows it means.

use super::{Rules, TableName};

pub struct VersionMarks {
    /// A condition on any of them will do.
    pub flags: &'static [&'static str],
    /// So will a join by this. It is in lower case.
    pub surrogate_key: Option<String>,
    /// The table has a row for each version, and not only a mark on those that are deleted.
    pub has_versions: bool,
}

impl VersionMarks {
    /// `None` if all of the table's rows are present ones.
    pub fn of(rules: &Rules) -> Option<Self> {
        let has_versions = rules.strategy.keeps_versions();
        let flags: &[&str] = if has_versions { &["_is_current", "_valid_from", "_valid_to"] } else { &["_is_deleted"] };
        let surrogate_key = rules.surrogate_key().map(str::to_lowercase);
        (has_versions || rules.strategy.marks_rows()).then_some(Self { flags, surrogate_key, has_versions })
    }

    pub fn advice(&self, table: &TableName, alias: Option<&str>) -> String {
        let prefix = alias.map(|alias| format!("{alias}.")).unwrap_or_default();
        let mut advice = match self.has_versions {
            true => format!(
                "for its present rows, filter by {prefix}_is_current; for those of a time, by _valid_from and _valid_to"
            ),
            false => format!("for its present rows, filter by NOT {prefix}_is_deleted"),
        };
        if let Some(key) = &self.surrogate_key {
            advice += &format!("; for the row that a fact points at, join it by {key}");
        }
        advice + &format!("; for all of them, write all_versions({table})")
    }
}
