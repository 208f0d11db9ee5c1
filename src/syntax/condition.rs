//! One expression over the columns of a row: a value for `derive`, or a condition such as `delete_when` and `where`.

use std::fmt;
use std::ops::ControlFlow;
use std::sync::LazyLock;

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::execution::SessionState;
use datafusion::prelude::SessionContext;
use sqlparser::ast::{Expr, Ident, Value, visit_expressions, visit_expressions_mut};

use super::parse::{parse_one, tokenize};
use super::{identifier, literal, with_json_functions};
use crate::text::did_you_mean;
use crate::types::{self, Column, type_name};
use crate::{Error, Result};

/// Only for checking types; it has no tables.
static CHECKER: LazyLock<SessionState> = LazyLock::new(|| with_json_functions(SessionContext::new().state()));

/// A parsed expression.
#[derive(Debug, Clone)]
pub struct Expression(Expr);

/// One that gives true or false.
#[derive(Debug, Clone, derive_more::Display)]
pub struct Condition(Expression);

/// An expression in the table's spelling of the names.
#[derive(Debug, Clone)]
pub struct Resolved {
    pub sql: String,
    /// It calls no function, matches no pattern and does not divide or cast, so every SQL engine agrees on it.
    pub portable: bool,
    /// The columns that it names.
    pub columns: Vec<String>,
    /// Each column or member that it reads, as SQL. None comes twice.
    pub paths: Vec<String>,
}

impl Resolved {
    /// The condition that always holds.
    pub fn always() -> Self {
        Self { sql: "TRUE".to_owned(), portable: true, columns: Vec::new(), paths: Vec::new() }
    }

    /// The condition that holds if either does.
    pub fn or(self, other: Self) -> Self {
        let sql = format!("({}) OR ({})", self.sql, other.sql);
        let mut paths = [self.paths, other.paths].concat();
        paths.sort();
        paths.dedup();
        Self { sql, portable: self.portable && other.portable, columns: [self.columns, other.columns].concat(), paths }
    }
}

impl Condition {
    pub fn parse(text: &str) -> Result<Self> {
        Expression::parse_as(text, "one boolean expression", "a condition").map(Self)
    }

    /// The condition that holds if either does.
    pub fn or(self, other: Self) -> Self {
        let [left, right] = [self, other].map(|side| Box::new(Expr::Nested(Box::new(side.0.0))));
        Self(Expression(Expr::BinaryOp { left, op: sqlparser::ast::BinaryOperator::Or, right }))
    }

    pub fn names(&self) -> Vec<String> {
        self.0.names()
    }

    pub fn tree(&self) -> &Expr {
        &self.0.0
    }

    /// Matches the names with `columns` and checks that the result is a boolean.
    pub fn resolve(&self, columns: &[Column]) -> Result<Resolved> {
        self.0.resolve_checking(columns, check_condition)
    }
}

impl Expression {
    pub fn parse(text: &str) -> Result<Self> {
        Self::parse_as(text, "one expression", "an expression")
    }

    /// `wanted` and `what` name it in an error.
    fn parse_as(text: &str, wanted: &str, what: &str) -> Result<Self> {
        let expr = parse_one(tokenize(text)?, wanted, |parser| parser.parse_expr())?;
        let reads_tables = visit_expressions(&expr, |part| match part {
            Expr::Subquery(_) | Expr::Exists { .. } | Expr::InSubquery { .. } => ControlFlow::Break(()),
            Expr::Function(call) if matches!(call.args, sqlparser::ast::FunctionArguments::Subquery(_)) => {
                ControlFlow::Break(())
            }
            _ => ControlFlow::Continue(()),
        });
        if reads_tables.is_break() {
            let fault = format!("{what} cannot hold a query");
            return Err(Error::sql(fault).with_help("to look at other tables, use a `logic` table"));
        }
        Ok(Self(expr))
    }

    /// The names of the columns that it reads.
    pub fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        _ = visit_expressions(&self.0, |part| {
            match part {
                Expr::Identifier(name) => names.push(name.value.clone()),
                Expr::CompoundIdentifier(path) => names.push(path[0].value.clone()),
                _ => {}
            }
            ControlFlow::<()>::Continue(())
        });
        names
    }

    /// Matches the names with `columns`, and checks that it can be computed.
    pub fn resolve(&self, columns: &[Column]) -> Result<Resolved> {
        self.resolve_checking(columns, |sql, columns| type_of(sql, columns, "expression").map(drop))
    }

    fn resolve_checking(&self, columns: &[Column], check_type: fn(&str, &[Column]) -> Result<()>) -> Result<Resolved> {
        let resolved = self.print(columns, false)?;
        let Err(error) = check_type(&resolved.sql, columns) else { return Ok(resolved) };
        // A column without values is a string for now, which `gone = true` cannot be planned on. It is all NULL.
        let with_nulls = self.print(columns, true)?;
        check_type(&with_nulls.sql, columns).map(|()| with_nulls).map_err(|_| error)
    }

    fn print(&self, columns: &[Column], undecided_as_null: bool) -> Result<Resolved> {
        use sqlparser::ast::BinaryOperator::{And, Eq, Gt, GtEq, Lt, LtEq, NotEq, Or};
        let mut expr = self.0.clone();
        let mut portable = true;
        // The parser's printer leaves a doubled quote as it is, which changes the text. So ours does the quoting.
        let mut named = Vec::new();
        let mut spell = |name: &str| match types::find(columns, name) {
            Some(column) if column.undecided && undecided_as_null => ControlFlow::Continue(Ident::new("NULL")),
            Some(column) => {
                named.push(column.name.clone());
                ControlFlow::Continue(Ident::new(identifier(&column.name)))
            }
            None => ControlFlow::Break(name.to_owned()),
        };
        let mut paths = Vec::new();
        let unknown = visit_expressions_mut(&mut expr, |part| {
            match part {
                Expr::CompoundIdentifier(path) if is_member_of_undecided(path, columns) => {
                    _ = spell(&path[0].value)?;
                    *part = Expr::value(Value::Null);
                }
                Expr::Identifier(name) => *name = spell(&name.value)?,
                Expr::CompoundIdentifier(path) => {
                    path[0] = spell(&path[0].value)?;
                    path.iter_mut().skip(1).for_each(|field| *field = Ident::new(identifier(&field.value)));
                }
                Expr::Value(value) => {
                    if let Value::SingleQuotedString(text) = &value.value {
                        value.value = Value::Placeholder(literal(text));
                    }
                }
                Expr::BinaryOp { op, .. } => portable &= matches!(op, And | Or | Eq | NotEq | Lt | LtEq | Gt | GtEq),
                Expr::Nested(_) | Expr::UnaryOp { .. } | Expr::InList { .. } | Expr::Between { .. } => {}
                Expr::IsNull(_) | Expr::IsNotNull(_) | Expr::IsTrue(_) | Expr::IsFalse(_) => {}
                Expr::IsDistinctFrom(..) | Expr::IsNotDistinctFrom(..) => {}
                _ => portable = false,
            }
            if matches!(part, Expr::Identifier(_) | Expr::CompoundIdentifier(_)) && !paths.contains(&part.to_string()) {
                paths.push(part.to_string());
            }
            ControlFlow::Continue(())
        });
        match unknown {
            ControlFlow::Continue(()) => Ok(Resolved { sql: expr.to_string(), portable, columns: named, paths }),
            ControlFlow::Break(name) => Err(Error::schema(format!(
                "the extract has no column `{name}` that the table keeps"
            ))
            .with_help(format!(
                "{} Text goes in single quotes.",
                did_you_mean(&name, columns.iter().map(|column| column.name.as_str()))
            ))),
        }
    }
}

/// Whether a path goes on into a column or a part that has had no value yet. Nothing is known of its members, so each is NULL.
fn is_member_of_undecided(path: &[Ident], columns: &[Column]) -> bool {
    let members: Vec<_> = path[1..].iter().map(|member| member.value.clone()).collect();
    types::find(columns, &path[0].value).is_some_and(|column| column.has_no_value_above(&members))
}

impl fmt::Display for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

const HELP_ON_TYPES: &str = "compare each column with a value of its type, or pin the type under `columns:`";

/// `what` names the expression in an error.
fn type_of(sql: &str, columns: &[Column], what: &str) -> Result<DataType> {
    let schema = DFSchema::try_from(types::schema_of(columns))?;
    let failed = |error| Error::from(error).with_help(HELP_ON_TYPES);
    let expr = CHECKER.create_logical_expr(sql, &schema).map_err(failed)?;
    if expr.is_volatile() {
        return Err(Error::sql(format!("the {what} gives another answer each time it runs"))
            .with_help("leave out random() and the like"));
    }
    CHECKER.create_physical_expr(expr, &schema).and_then(|e| e.data_type(schema.as_arrow())).map_err(failed)
}

fn check_condition(sql: &str, columns: &[Column]) -> Result<()> {
    match type_of(sql, columns, "condition")? {
        DataType::Boolean | DataType::Null => Ok(()),
        other => Err(Error::sql(format!("the condition gives a {}, not true or false", type_name(&other)))
            .with_help(HELP_ON_TYPES)),
    }
}
