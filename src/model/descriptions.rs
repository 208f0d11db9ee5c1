//! What a config says of a table and its columns, for their readers.

use crate::text::same_name;

#[derive(Debug, Clone, Default)]
pub struct Descriptions {
    pub table: Option<String>,
    pub columns: Vec<(String, String)>,
}

impl Descriptions {
    pub fn of_column(&self, column: &str) -> Option<&str> {
        self.columns.iter().find(|(name, _)| same_name(name, column)).map(|(_, text)| text.as_str())
    }
}
