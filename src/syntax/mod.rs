//! SQL text: quoting names and values, and parsing what users write before it is used.

mod condition;
mod inputs;
mod json;
mod outcomes;
mod parse;
mod query;
mod variables;

use std::collections::HashSet;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use datafusion::functions::all_default_functions;
use datafusion::logical_expr::Volatility;
use sqlparser::ast::{Expr, visit_expressions};
use sqlparser::dialect::GenericDialect;
use sqlparser::tokenizer::{Token, Tokenizer, Word};

pub use condition::{Condition, Expression, Resolved};
pub use inputs::{QueryInput, WantedRows};
pub use json::with_json_functions;
pub use outcomes::{Branch, number_outcomes};
pub use query::{Catalogue, Query};
pub use variables::{SqlValue, with_variables};

use crate::{Error, Result};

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

/// The tokens of a text, which give that text again when they are printed.
fn exact_tokens(sql: &str) -> Result<Vec<Token>> {
    let tokens = Tokenizer::new(&GenericDialect, sql).with_unescape(false).tokenize();
    tokens.map_err(|cause| Error::internal(format!("a step is not SQL: {cause}")))
}

/// The words of a statement that are not in quotes or comments.
pub fn bare_words(sql: &str) -> Result<Vec<String>> {
    let mut words = Vec::new();
    for token in exact_tokens(sql)? {
        if let Token::Word(Word { value, quote_style: None, .. }) = token {
            words.push(value);
        }
    }
    Ok(words)
}

/// The functions that may give another value in another run, such as `now`.
static CHANGING_FUNCTIONS: LazyLock<HashSet<String>> = LazyLock::new(|| {
    let mut names = HashSet::new();
    for function in all_default_functions() {
        if function.signature().volatility != Volatility::Immutable {
            names.insert(function.name().to_owned());
            names.extend(function.aliases().iter().cloned());
        }
    }
    names
});

/// Whether an expression calls one of those, however its name is quoted.
pub fn reads_clock(sql: &str) -> Result<bool> {
    let expression = parse::parse_one(parse::tokenize(sql)?, "one expression", |parser| parser.parse_expr())?;
    let mut names = Vec::new();
    _ = visit_expressions(&expression, |part| {
        if let Expr::Function(function) = part {
            names.extend(function.name.0.iter().filter_map(|part| Some(part.as_ident()?.value.to_lowercase())));
        }
        ControlFlow::<()>::Continue(())
    });
    Ok(names.iter().any(|name| CHANGING_FUNCTIONS.contains(name)))
}

/// The statement with each bare word replaced for which `rename` gives another.
pub fn rename_bare_words(sql: &str, rename: impl Fn(&str) -> Option<String>) -> Result<String> {
    let mut renamed = String::new();
    for token in exact_tokens(sql)? {
        let replacement = match &token {
            Token::Word(Word { value, quote_style: None, .. }) => rename(value),
            _ => None,
        };
        renamed.push_str(&replacement.unwrap_or_else(|| token.to_string()));
    }
    Ok(renamed)
}
