//! The query of a `logic` table or a check, in a file or in the config itself.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use crate::config::node::{Node, Spot};
use crate::config::recorded::SqlFiles;
use crate::config::setting::{Setting, section};
use crate::syntax::{Query, WantedRows};
use crate::{Error, Result};

section! {
    InlineKeys {
        /// One SELECT.
        sql: String = "SELECT …",
    }
}

pub enum QueryText {
    File(String),
    Inline(String),
}

impl Setting for QueryText {
    fn read(node: &Node<'_>) -> Option<Self> {
        if node.value.is_mapping() {
            InlineKeys::read(node)?.sql.value.map(Self::Inline)
        } else {
            String::read(node).map(Self::File)
        }
    }

    fn schema() -> Value {
        json!({"anyOf": [String::schema(), InlineKeys::schema()]})
    }
}

impl QueryText {
    /// `key` is the setting that has it, at `spot`.
    pub fn query(&self, spot: &Spot, key: &str, files: &SqlFiles<'_>) -> Option<Arc<Query>> {
        let parse = |text: &str| Query::parse(text).and_then(refuse_looking_back);
        let query = match self {
            Self::Inline(text) => parse(text).map_err(|error| error.or_help("write one SELECT")),
            Self::File(path) if Path::new(path).extension().is_some_and(|end| end.eq_ignore_ascii_case("py")) => {
                Err(Error::config(format!("{path} is Python, and pipetree runs only SQL")).with_help(
                    "write it as one SELECT in a .sql file; or run the script before `apply`, and read what it writes with `source`",
                ))
            }
            Self::File(path) => {
                let help = format!("`{key}` names a file with one SELECT; its path starts at the config's folder");
                let query = files.read(path).and_then(|text| parse(&text).map_err(|error| error.at(path)));
                query.map_err(|error| error.or_help(help))
            }
        };
        spot.check(query).map(Arc::new)
    }
}

/// A run shows a query its parents as of its own date, and a redo or an erasure could not follow any other.
fn refuse_looking_back(query: Query) -> Result<Query> {
    for input in query.inputs() {
        if let (WantedRows::AsOf(_) | WantedRows::Changes | WantedRows::Retracted, Some(function)) =
            (input.wanted, input.wanted.function())
        {
            let table = input.table();
            return Err(Error::sql(format!("{function} is for `pipetree query`, and not for a table or a check"))
                .with_help(format!("read all_versions({table}), and pick versions by _valid_from and _valid_to")));
        }
    }
    Ok(query)
}
