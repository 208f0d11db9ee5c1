//! The ways in which a query names a table: `t`, `all_versions(t)`, `new_rows(t)`, `as_of(t, TIME)`, `changes(t)` and `retracted(t)`.

use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Ident, ObjectName, Statement, TableAlias, TableFactor, VisitMut, VisitorMut,
};

use crate::clock::{Time, show_time};
use crate::{Error, Result, parse_time};

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct QueryInput {
    /// The parts of the table's name, in lower case.
    pub parts: Vec<String>,
    pub wanted: WantedRows,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum WantedRows {
    Stored,
    /// The same rows, with the word that past and deleted ones are meant too.
    AllVersions,
    /// Those that it has gained since the query last ran.
    New,
    /// Those that it had at a time.
    AsOf(Time),
    /// One for each key, change and column.
    Changes,
    /// Those that a correction has taken out of its history.
    Retracted,
}

impl WantedRows {
    /// The function that asks for these rows.
    pub fn function(self) -> Option<&'static str> {
        match self {
            Self::Stored => None,
            Self::AllVersions => Some("all_versions"),
            Self::New => Some("new_rows"),
            Self::AsOf(_) => Some("as_of"),
            Self::Changes => Some("changes"),
            Self::Retracted => Some("retracted"),
        }
    }
}

impl QueryInput {
    /// The table's name, as the query has it.
    pub fn table(&self) -> String {
        self.parts.join(".")
    }

    /// The parts of the name under which the planner looks it up.
    pub fn planned_name(&self) -> Vec<String> {
        match (self.wanted.function(), self.wanted) {
            (Some(function), WantedRows::AsOf(time)) => {
                vec![format!("{function}({}, {})", self.table(), show_time(time))]
            }
            (Some(function), _) => vec![format!("{function}({})", self.table())],
            (None, _) => self.parts.clone(),
        }
    }
}

/// `None` unless it is a call of one of those functions.
pub(super) fn called_by(factor: &TableFactor) -> Result<Option<QueryInput>> {
    let TableFactor::Table { name, args: Some(arguments), .. } = factor else { return Ok(None) };
    let function = name.to_string().to_lowercase();
    let (wanted, table) = match (function.as_str(), &arguments.args[..]) {
        ("all_versions", table) => (WantedRows::AllVersions, table),
        ("new_rows", table) => (WantedRows::New, table),
        ("changes", table) => (WantedRows::Changes, table),
        ("retracted", table) => (WantedRows::Retracted, table),
        ("as_of", both) => (WantedRows::AsOf(time_in(both)?), &both[..1]),
        _ => return Ok(None),
    };
    let parts = match table {
        [FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Identifier(table)))] => std::slice::from_ref(table),
        [FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::CompoundIdentifier(parts)))] => parts,
        _ => {
            let time = if function == "as_of" { ", '2026-01-31'" } else { "" };
            return Err(Error::sql(format!("{function} takes the name of one table"))
                .with_help(format!("write it without quotes, as in {function}(bronze.orders{time})")));
        }
    };
    Ok(Some(QueryInput { parts: parts.iter().map(|part| part.value.to_lowercase()).collect(), wanted }))
}

/// The time among the arguments of `as_of`. It may have its type before it, as in `DATE '2026-01-31'`.
fn time_in(arguments: &[FunctionArg]) -> Result<Time> {
    let text = match arguments {
        [_, FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Value(time)))] => time.clone().into_string(),
        [_, FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::TypedString(time)))] => time.value.clone().into_string(),
        _ => None,
    };
    let text = text.ok_or_else(|| {
        Error::sql("as_of takes a table and a time in quotes")
            .with_help("write it like as_of(bronze.orders, '2026-01-31')")
    })?;
    parse_time(&text)
}

/// Makes each call a plain table of its [planned name](QueryInput::planned_name). Its alias is the table's own name by default.
pub(super) fn name_calls(statement: &mut Statement) {
    _ = statement.visit(&mut CallNamer);
}

struct CallNamer;

impl VisitorMut for CallNamer {
    type Break = ();

    fn pre_visit_table_factor(&mut self, factor: &mut TableFactor) -> ControlFlow<()> {
        if let Ok(Some(input)) = called_by(factor)
            && let TableFactor::Table { name, args, alias, .. } = factor
        {
            let quoted = |name: &String| Ident::with_quote('"', name);
            *name = ObjectName::from(input.planned_name().iter().map(quoted).collect::<Vec<_>>());
            *args = None;
            if alias.is_none() {
                *alias = input.parts.last().map(|table| TableAlias {
                    explicit: true,
                    name: quoted(table),
                    columns: Vec::new(),
                    at: None,
                });
            }
        }
        ControlFlow::Continue(())
    }
}
