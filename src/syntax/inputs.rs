//! The ways in which a query names a table: `t`, `all_versions(t)` and `new_rows(t)`.

use std::ops::ControlFlow;

use sqlparser::ast::{
    Expr, FunctionArg, FunctionArgExpr, Ident, ObjectName, Statement, TableAlias, TableFactor, VisitMut, VisitorMut,
};

use crate::{Error, Result};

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
}

const FUNCTIONS: [(&str, WantedRows); 2] = [("all_versions", WantedRows::AllVersions), ("new_rows", WantedRows::New)];

impl QueryInput {
    /// The table's name, as the query has it.
    pub fn table(&self) -> String {
        self.parts.join(".")
    }

    /// The parts of the name under which the planner looks it up.
    pub fn planned_name(&self) -> Vec<String> {
        match FUNCTIONS.iter().find(|(_, wanted)| *wanted == self.wanted) {
            Some((function, _)) => vec![format!("{function}({})", self.table())],
            None => self.parts.clone(),
        }
    }
}

/// `None` unless it is a call of one of the two functions.
pub(super) fn called_by(factor: &TableFactor) -> Result<Option<QueryInput>> {
    let TableFactor::Table { name, args: Some(arguments), .. } = factor else { return Ok(None) };
    let name = name.to_string().to_lowercase();
    let Some(&(function, wanted)) = FUNCTIONS.iter().find(|(function, _)| *function == name) else { return Ok(None) };
    let parts = match &arguments.args[..] {
        [FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::Identifier(table)))] => std::slice::from_ref(table),
        [FunctionArg::Unnamed(FunctionArgExpr::Expr(Expr::CompoundIdentifier(parts)))] => parts,
        _ => {
            return Err(Error::sql(format!("{function} takes the name of one table"))
                .with_help(format!("write it without quotes, as in {function}(bronze.orders)")));
        }
    };
    Ok(Some(QueryInput { parts: parts.iter().map(|part| part.value.to_lowercase()).collect(), wanted }))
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
