//! Puts constants in the place of `var('NAME')` and `var('NAME', DEFAULT)`.

use std::sync::LazyLock;

use regex::Regex;
use sqlparser::tokenizer::Token;

use super::{exact_tokens, literal};
use crate::{Error, Result};

/// `var` with any other argument is the variance.
static CALL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?i)\bvar\s*\(\s*'").expect("the pattern is valid"));

static BARE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?i:-?[0-9]+(\.[0-9]+)?(e[-+]?[0-9]+)?|true|false)$").expect("the pattern is valid")
});

pub enum SqlValue {
    Text(String),
    /// A number, a boolean or NULL.
    Bare(String),
}

impl SqlValue {
    /// `None` unless the text is a number or a boolean.
    pub fn bare(text: &str) -> Option<Self> {
        BARE.is_match(text).then(|| Self::Bare(text.to_owned()))
    }

    pub fn sql(&self) -> String {
        match self {
            Self::Text(text) => literal(text),
            // After another minus, its own would begin a comment.
            Self::Bare(number) if number.starts_with('-') => format!("({number})"),
            Self::Bare(value) => value.clone(),
        }
    }
}

/// The default among the arguments that follow a variable's name.
fn default_in(tokens: &[&Token]) -> Option<Option<SqlValue>> {
    match tokens {
        [] => Some(None),
        [Token::Comma, Token::SingleQuotedString(text)] => Some(Some(SqlValue::Text(text.replace("''", "'")))),
        [Token::Comma, Token::Word(word)] if word.to_string().eq_ignore_ascii_case("null") => {
            Some(Some(SqlValue::Bare("NULL".into())))
        }
        [Token::Comma, rest @ ..] => {
            SqlValue::bare(&rest.iter().map(ToString::to_string).collect::<String>()).map(Some)
        }
        _ => None,
    }
}

/// `value_of` gets each variable's name, and its default if the call has one. Comments and strings stay as they are.
pub fn with_variables(sql: &str, value_of: impl Fn(&str, Option<SqlValue>) -> Result<SqlValue>) -> Result<String> {
    // Text that has no tokens is refused by whatever parses it.
    let Some(tokens) = CALL.is_match(sql).then(|| exact_tokens(sql).ok()).flatten() else { return Ok(sql.to_owned()) };
    let mut text = String::new();
    let mut rest = &tokens[..];
    while let Some((first, others)) = rest.split_first() {
        rest = others;
        let is_var = first.to_string().eq_ignore_ascii_case("var");
        let end = if is_var { others.iter().position(|token| *token == Token::RParen) } else { None };
        let call: Vec<_> =
            others[..end.unwrap_or(0)].iter().filter(|token| !matches!(token, Token::Whitespace(_))).collect();
        let ([Token::LParen, Token::SingleQuotedString(name), more @ ..], Some(end)) = (&call[..], end) else {
            text += &first.to_string();
            continue;
        };
        let default = default_in(more).ok_or_else(|| {
            Error::sql(format!("the default of var('{name}') is no constant"))
                .with_help("write a number, true, false or text in single quotes")
        })?;
        // The spaces keep it from joining a word before it, which could make it another kind of string.
        if text.ends_with(|last: char| last.is_alphanumeric() || "'&".contains(last)) {
            text.push(' ');
        }
        text += &value_of(name, default)?.sql();
        rest = &others[end + 1..];
        if rest.first().is_some_and(|next| matches!(next, Token::Word(_) | Token::SingleQuotedString(_))) {
            text.push(' ');
        }
    }
    Ok(text)
}
