//! A user's query: a `logic` file, or the argument of `pipetree query`.
//!
//! Names match in any letter case. For that, the query is planned with every name in lower case, over tables whose
//! columns are in lower case too, and the result's columns get their spelling back.

use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;

use sqlparser::ast::{self, ObjectName, Select, SelectItem, SetExpr, Statement, TableFactor, Visit, Visitor};
use sqlparser::tokenizer::Token;

use super::inputs::{self, QueryInput, WantedRows};
use super::parse::{parse_one, tokenize};
use crate::types::Column;
use crate::{Error, Result};

/// Twenty WITH queries that each read the last one twice are a million SELECTs to the planner.
const MAX_SELECTS: u64 = 5000;

/// A `CUBE` has a grouping for each subset of its columns.
const MAX_CUBE_COLUMNS: usize = 12;

/// Exactly one query, which only reads.
#[derive(Debug, Clone)]
pub struct Query {
    text: String,
    lowered: Statement,
    inputs: Vec<QueryInput>,
    words: HashSet<String>,
    aliases: HashMap<String, String>,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim_start_matches('\u{feff}');
        let mut tokens = tokenize(text)?;
        let written = parse_one(tokens.clone(), "one query", |parser| parser.parse_statement())?;
        let mut survey = Survey::default();
        if !matches!(written, Statement::Query(_)) {
            return Err(only_one_select());
        }
        if let ControlFlow::Break(refusal) = written.visit(&mut survey) {
            return Err(refusal);
        }
        if survey.selects > MAX_SELECTS {
            return Err(Error::sql(format!(
                "the query has more than {MAX_SELECTS} SELECTs once each WITH query is written out wherever it is read"
            ))
            .with_help(
                "a WITH query runs again for each use; store one that is read often as a `logic` table of its own",
            ));
        }
        let mut words = HashSet::new();
        for token in &mut tokens {
            if let Token::Word(word) = &mut token.token {
                word.value = word.value.to_lowercase();
                words.insert(word.value.clone());
            }
        }
        let mut lowered = parse_one(tokens, "one query", |parser| parser.parse_statement())?;
        inputs::name_calls(&mut lowered);
        Ok(Self { text: without_terminator(text), lowered, inputs: survey.inputs, words, aliases: survey.aliases })
    }

    /// The query as it was written, without a closing semicolon.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn statement(&self) -> Statement {
        self.lowered.clone()
    }

    /// Each way in which it names a table. Common table expressions are not among them.
    pub fn inputs(&self) -> &[QueryInput] {
        &self.inputs
    }

    pub fn has_new_rows(&self) -> bool {
        self.inputs.iter().any(|input| input.wanted == WantedRows::New)
    }

    /// Whether this lower-case name occurs outside comments and strings.
    pub fn names(&self, word: &str) -> bool {
        self.words.contains(word)
    }

    /// The names of those columns that it [names](Self::names).
    pub fn named_among(&self, columns: &[Column]) -> Vec<String> {
        columns.iter().map(|column| column.name.clone()).filter(|name| self.names(&name.to_lowercase())).collect()
    }

    /// How the query spells the alias with this lower-case name.
    pub fn alias(&self, lowered: &str) -> Option<&str> {
        self.aliases.get(lowered).map(String::as_str)
    }
}

/// `SHOW TABLES`, or `DESCRIBE` of a table.
pub struct Catalogue {
    pub table: Option<String>,
}

impl Catalogue {
    /// `None` for any other text.
    pub fn asked_by(text: &str) -> Option<Self> {
        match parse_one(tokenize(text).ok()?, "one query", |parser| parser.parse_statement()).ok()? {
            Statement::ShowTables { show_options, .. } if show_options.to_string().is_empty() => {
                Some(Self { table: None })
            }
            Statement::ExplainTable { table_name, .. } => {
                let parts: Option<Vec<_>> =
                    table_name.0.iter().map(|part| Some(part.as_ident()?.value.as_str())).collect();
                Some(Self { table: Some(parts?.join(".")) })
            }
            _ => None,
        }
    }
}

fn only_one_select() -> Error {
    Error::sql("only one SELECT is allowed here, and it cannot write or read files by path")
        .with_help("name tables as schema.table; `pipetree apply` changes them, and --output saves a result")
}

fn without_terminator(text: &str) -> String {
    let first = tokenize(text).ok().and_then(|tokens| tokens.into_iter().find(|token| token.token == Token::SemiColon));
    let Some(at) = first.map(|token| token.span.start) else { return text.trim().to_owned() };
    let lines = text.split_inclusive('\n').zip(1..).take_while(|(_, line)| *line <= at.line);
    let cut = |(text, line): (&str, u64)| -> String {
        text.chars().zip(1..).take_while(|(_, column)| line < at.line || *column < at.column).map(|(c, _)| c).collect()
    };
    lines.map(cut).collect::<String>().trim().to_owned()
}

/// Collects tables and aliases, and stops at anything that is refused.
#[derive(Default)]
struct Survey {
    /// One for each enclosing query.
    scopes: Vec<Scope>,
    /// The SELECTs so far, with each use of a WITH query counting as all of its own.
    selects: u64,
    inputs: Vec<QueryInput>,
    aliases: HashMap<String, String>,
}

struct Scope {
    with_queries: Vec<WithQuery>,
    selects_before: u64,
}

struct WithQuery {
    name: String,
    defined_by: *const ast::Query,
    /// Its name stands for it from the end of its definition on, and inside that too if it is recursive.
    is_in_force: bool,
    selects: u64,
}

impl Survey {
    fn add_table(&mut self, name: &ObjectName) -> ControlFlow<Error> {
        let mut parts = Vec::new();
        for part in &name.0 {
            match part.as_ident() {
                Some(ident) if ident.quote_style != Some('\'') => parts.push(ident.value.to_lowercase()),
                _ => return ControlFlow::Break(only_one_select()),
            }
        }
        let mut with_queries = self.scopes.iter().rev().flat_map(|scope| &scope.with_queries);
        match with_queries.find(|query| query.is_in_force && parts == [query.name.as_str()]) {
            Some(query) => self.selects = self.selects.saturating_add(query.selects),
            None => self.add_input(QueryInput { parts, wanted: WantedRows::Stored }),
        }
        ControlFlow::Continue(())
    }

    fn add_input(&mut self, input: QueryInput) {
        if !self.inputs.contains(&input) {
            self.inputs.push(input);
        }
    }

    fn add_alias(&mut self, alias: &ast::Ident) {
        self.aliases.insert(alias.value.to_lowercase(), alias.value.clone());
    }
}

fn only_reads(body: &SetExpr) -> bool {
    match body {
        SetExpr::Select(_) | SetExpr::Query(_) | SetExpr::Values(_) => true,
        SetExpr::SetOperation { left, right, .. } => only_reads(left) && only_reads(right),
        _ => false,
    }
}

impl Visitor for Survey {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Error> {
        let with = query.with.iter().flat_map(|with| with.cte_tables.iter().map(|cte| (cte, with.recursive)));
        let with_queries = with.map(|(cte, is_recursive)| WithQuery {
            name: cte.alias.name.value.to_lowercase(),
            defined_by: &raw const *cte.query,
            is_in_force: is_recursive,
            selects: 0,
        });
        self.scopes.push(Scope { with_queries: with_queries.collect(), selects_before: self.selects });
        if only_reads(&query.body) { ControlFlow::Continue(()) } else { ControlFlow::Break(only_one_select()) }
    }

    fn post_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Error> {
        let own_selects = self.scopes.pop().map_or(0, |scope| self.selects - scope.selects_before);
        let mut siblings = self.scopes.last_mut().into_iter().flat_map(|scope| &mut scope.with_queries);
        if let Some(defined) = siblings.find(|defined| std::ptr::eq(defined.defined_by, query)) {
            (defined.is_in_force, defined.selects) = (true, own_selects);
        }
        ControlFlow::Continue(())
    }

    fn post_visit_select(&mut self, select: &Select) -> ControlFlow<Error> {
        self.selects = self.selects.saturating_add(1);
        for item in &select.projection {
            if let SelectItem::ExprWithAlias { alias, .. } = item {
                self.add_alias(alias);
            }
        }
        if select.into.is_some() { ControlFlow::Break(only_one_select()) } else { ControlFlow::Continue(()) }
    }

    fn pre_visit_expr(&mut self, expr: &ast::Expr) -> ControlFlow<Error> {
        match expr {
            ast::Expr::Cube(columns) if columns.len() > MAX_CUBE_COLUMNS => ControlFlow::Break(
                Error::sql(format!("a CUBE has more than {MAX_CUBE_COLUMNS} columns, and so too many groupings"))
                    .with_help("list the groupings that are needed with GROUPING SETS"),
            ),
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_table_factor(&mut self, factor: &TableFactor) -> ControlFlow<Error> {
        match inputs::called_by(factor) {
            Ok(None) => {}
            Ok(Some(input)) => {
                self.add_input(input);
                return ControlFlow::Continue(());
            }
            Err(error) => return ControlFlow::Break(error),
        }
        match factor {
            // The planner would pass over these, and give all rows of today.
            TableFactor::Table { sample: Some(_), .. } | TableFactor::Table { version: Some(_), .. } => {
                ControlFlow::Break(Error::sql("a table cannot be read with TABLESAMPLE or at a version").with_help(
                    "take a sample with WHERE random() < 0.1; `pipetree query` shows the past with --as-of and --after-run",
                ))
            }
            TableFactor::Table { name, args: None, .. } => self.add_table(name),
            TableFactor::Table { name, .. } | TableFactor::Function { name, .. } => {
                let generates =
                    ["range", "generate_series", "unnest"].contains(&name.to_string().to_lowercase().as_str());
                if generates { ControlFlow::Continue(()) } else { ControlFlow::Break(only_one_select()) }
            }
            TableFactor::Derived { alias: Some(alias), .. } => {
                alias.columns.iter().for_each(|column| self.add_alias(&column.name));
                ControlFlow::Continue(())
            }
            _ => ControlFlow::Continue(()),
        }
    }
}
