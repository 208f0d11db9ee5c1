//! Colours SQL for the report.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::printable_lines;

/// A comment, a string, a quoted name, or a keyword.
static SQL_PARTS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(--[^\n]*)|('[^']*')|("[^"]*")|(?-u:\b)([A-Z]{2,}(?: [A-Z]{2,})*)(?-u:\b)"#)
        .expect("the pattern is valid")
});

/// The text in pieces, each with the class that colours it.
pub fn highlighted(sql: &str) -> Vec<(&'static str, String)> {
    let sql = printable_lines(sql);
    let mut pieces = Vec::new();
    let mut done = 0;
    for found in SQL_PARTS.captures_iter(&sql) {
        let Some((class, part)) =
            ["c", "s", "n", "k"].into_iter().zip(found.iter().skip(1)).find_map(|(class, part)| Some((class, part?)))
        else {
            continue;
        };
        pieces.extend([("", sql[done..part.start()].to_owned()), (class, part.as_str().to_owned())]);
        done = part.end();
    }
    pieces.push(("", sql[done..].to_owned()));
    pieces
}
