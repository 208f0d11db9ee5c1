//! SQL text: quoting names and values, and parsing what users write before it is used.

mod condition;
mod parse;
mod query;

pub use condition::{Condition, Resolved};
pub use query::Query;

/// A name as a quoted SQL identifier. Every user's name reaches SQL through here.
pub fn identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Text as a SQL string. Every user's value reaches SQL through here.
pub fn literal(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// A comment that no text can break out of.
pub fn comment(text: &str) -> String {
    format!("-- {}", crate::text::printable(text)).trim_end().to_owned()
}
