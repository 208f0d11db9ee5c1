//! What is read, in the database's own SQL.

use datafusion::scalar::ScalarValue;
use sqlparser::dialect::GenericDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::config::SourceObject;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Postgres,
    Sqlite,
    Other { has_backticks: bool },
}

impl Dialect {
    /// `vendor` is what the driver says of the database's product, in lower case.
    pub fn of(vendor: &str) -> Self {
        if vendor.contains("postgres") {
            return Self::Postgres;
        }
        if vendor.contains("sqlite") {
            return Self::Sqlite;
        }
        let has_backticks = ["mysql", "mariadb", "bigquery", "databricks"].iter().any(|name| vendor.contains(name));
        Self::Other { has_backticks }
    }

    pub fn quoted(self, name: &str) -> String {
        let mark = if self == (Self::Other { has_backticks: true }) { "`" } else { "\"" };
        format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
    }
}

/// A statement or a part of one, with the values of its parameters in their order.
#[derive(Clone, Default)]
pub struct Sql {
    pub text: String,
    pub parameters: Vec<ScalarValue>,
}

impl<T: AsRef<str>> From<T> for Sql {
    fn from(text: T) -> Self {
        Self { text: text.as_ref().to_owned(), parameters: Vec::new() }
    }
}

impl From<&Sql> for Sql {
    fn from(sql: &Sql) -> Self {
        sql.clone()
    }
}

impl Sql {
    pub fn parameter(value: ScalarValue) -> Self {
        Self { text: "?".into(), parameters: vec![value] }
    }

    pub fn push(&mut self, part: impl Into<Self>) {
        let part = part.into();
        self.text += &part.text;
        self.parameters.extend(part.parameters);
    }
}

/// Texts and other [`Sql`], one after the other.
macro_rules! sql {
    ($($part:expr),+ $(,)?) => {{
        let mut whole = $crate::source::database::relation::Sql::default();
        $(whole.push($part);)+
        whole
    }};
}
pub(super) use sql;

/// A table or a query, or some of its rows.
#[derive(Clone)]
pub struct Relation {
    /// The parts of a table's name.
    pub name: Vec<String>,
    pub query: Option<Sql>,
    /// Either of them, as it stands after `FROM`.
    pub from: Sql,
    condition: Option<Sql>,
}

impl Relation {
    pub fn new(object: &SourceObject, dialect: Dialect) -> Self {
        match object {
            SourceObject::Named(object) => {
                let name = name_parts(object);
                let from = name.iter().map(|part| dialect.quoted(part)).collect::<Vec<_>>().join(".");
                Self { name, query: None, from: from.into(), condition: None }
            }
            SourceObject::Query { sql, .. } => Self::of_query(without_last_semicolon(sql).into()),
        }
    }

    pub fn of_query(query: Sql) -> Self {
        // A driver may put it in parentheses, so it must not end within a comment.
        let query = sql![query, "\n"];
        Self { name: Vec::new(), from: sql!["(", &query, ") AS delivered"], query: Some(query), condition: None }
    }

    /// Those of its rows for which a condition holds, if there is one.
    pub fn filtered(&self, condition: impl Into<Option<Sql>>) -> Self {
        let conditions = self.condition.clone().into_iter().chain(condition.into());
        Self { condition: conditions.reduce(|some, more| sql!["(", some, ") AND (", more, ")"]), ..self.clone() }
    }

    pub fn without_rows(&self) -> Self {
        self.filtered(Sql::from("1 = 0"))
    }

    pub fn whole(&self) -> Sql {
        match &self.query {
            Some(query) if self.condition.is_none() => query.clone(),
            _ => self.select(&["*".to_owned()]),
        }
    }

    pub fn select(&self, columns: &[String]) -> Sql {
        let mut select = sql!["SELECT ", columns.join(", "), " FROM ", &self.from];
        if let Some(condition) = &self.condition {
            select.push(sql![" WHERE ", condition]);
        }
        select
    }
}

/// The parts of `schema.table`. One that has a dot itself stands in double quotes.
pub fn name_parts(mut object: &str) -> Vec<String> {
    let mut parts = Vec::new();
    loop {
        let quoted =
            object.strip_prefix('"').and_then(|rest| rest.split_once("\".").or(rest.strip_suffix('"').zip(Some(""))));
        let (part, rest) = quoted.or_else(|| object.split_once('.')).unwrap_or((object, ""));
        parts.push(if quoted.is_some() { part.replace("\"\"", "\"") } else { part.to_owned() });
        if rest.is_empty() {
            return parts;
        }
        object = rest;
    }
}

/// The query up to the semicolon that ends it, after which there may be comments.
pub fn without_last_semicolon(sql: &str) -> &str {
    // If this dialect's quotes cannot be followed, there are no tokens, and only the very end is trimmed.
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize().unwrap_or_default();
    let tail = tokens.iter().rev().take_while(|token| matches!(token, Token::Whitespace(_) | Token::SemiColon));
    let mut semicolons = sql.rmatch_indices(';');
    let mut end = sql.len();
    for token in tail {
        let last = semicolons.by_ref().take(token.to_string().matches(';').count()).last();
        if let (Token::SemiColon, Some((at, _))) = (token, last) {
            end = at;
        }
    }
    sql[..end].trim_end_matches(|c: char| c.is_whitespace() || c == ';')
}
