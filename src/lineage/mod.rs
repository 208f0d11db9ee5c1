//! What a planned query does with each table that it reads: where its columns come from, and which rows it means.
//!
//! Names mean nothing here. `id` in the result is a parent's `id` only if it is copied from that, or joined equal to it.
//! Each place where the query reads a table is a [`Use`] of its own, so a table that is joined with itself has two.
//!
//! The plan is one that has not been optimized, over stand-ins for the tables that [`number_uses`] has numbered.

mod expressions;
mod lookups;
mod nodes;
mod origin;
mod run_time;
mod stand_ins;
pub mod tags;
mod value;

use std::collections::BTreeSet;

use datafusion::logical_expr::{Expr, LogicalPlan};

pub use run_time::reads_clock;
pub use stand_ins::{number_uses, replace_uses};
pub use value::{Field, Gathering, Manner, Source, Value};

use crate::Result;
use crate::syntax::Query;

/// All names are in lower case.
#[derive(Debug, Clone)]
pub struct Lineage {
    pub uses: Vec<Use>,
    /// The columns of the result, each with its name.
    pub columns: Vec<(String, Value)>,
    /// It calls `now()`, `current_date` or the like.
    pub uses_run_time: bool,
    /// That picks its rows, and does more than keep the future out.
    pub picks_by_run_time: bool,
    /// No row of a table can be picked on two days, or else the result is one row of totals.
    pub picks_each_row_once: bool,
    /// The columns of the result that are made of it. A mere `now() AS loaded_at` is not among them.
    pub dated_columns: Vec<String>,
    /// Those mere stamps, if it also picks its rows by the run time.
    pub stamps: Vec<String>,
    origin: origin::RowOrigin,
}

/// One place where a query reads a table.
#[derive(Debug, Clone, Default)]
pub struct Use {
    /// The table's place among [`Query::inputs`].
    pub input: usize,
    pub alias: Option<String>,
    /// The columns that have any effect on the result.
    pub read: BTreeSet<String>,
    /// Those that decide which rows it has: in a filter, a join's condition or a `DISTINCT ON`.
    pub tested: BTreeSet<String>,
    /// Those that are compared there with the columns of another relation.
    pub joined: BTreeSet<String>,
    /// The equalities by which its rows are picked.
    pub lookups: Vec<Lookup>,
    /// It is the first table of the query, or of a branch of its `UNION`.
    pub is_leading: bool,
    /// It is a `new_rows(t)`, or its rows reach the result only together with those of one.
    pub meets_new_rows: bool,
}

/// A column of a use has to equal a value that is not made of that use.
#[derive(Debug, Clone)]
pub struct Lookup {
    pub column: String,
    /// The uses that the value is made of. A constant has none.
    pub by: BTreeSet<usize>,
    /// The value, if it is a fixed number of days from the run's date.
    day: Option<Expr>,
}

/// For the number of an input and one of its columns, the name that the column has got since. Both are in lower case.
pub type NewNames = std::collections::HashMap<(usize, String), String>;

impl Lineage {
    /// It has the inputs' columns under their `new_names`.
    pub fn of(query: &Query, plan: &LogicalPlan, new_names: NewNames) -> Result<Self> {
        let mut tracer = nodes::Tracer::new(query);
        tracer.new_names = new_names;
        let mut lineage = tracer.finish(plan)?;
        if lineage.uses_run_time {
            run_time::trace(query, plan, &mut lineage)?;
        }
        Ok(lineage)
    }

    /// Whether the run time makes other rows of the same ones, as in a periodic snapshot.
    pub fn is_snapshot(&self) -> bool {
        self.picks_by_run_time || !self.dated_columns.is_empty()
    }

    /// The uses whose rows can reach the result without a row of any use that `is_new`.
    pub fn uses_apart_from(&self, is_new: impl Fn(&Use) -> bool) -> Vec<&Use> {
        let new: Vec<_> = (0..self.uses.len()).filter(|&number| is_new(&self.uses[number])).collect();
        self.origin.apart_from(&new).into_iter().map(|number| &self.uses[number]).collect()
    }

    /// The columns of the result that are made of one of these columns of a use.
    pub fn columns_made_of(&self, of_use: usize, columns: &[String]) -> Vec<String> {
        let is_wanted = |source: &Source| source.field.of_use == of_use && columns.contains(&source.field.column);
        let made = self.columns.iter().filter(|(_, value)| value.sources.iter().any(is_wanted));
        made.map(|(name, _)| name.clone()).collect()
    }

    /// The columns of these inputs that have any effect on the result.
    pub fn columns_read(&self, is_wanted: impl Fn(usize) -> bool) -> Vec<String> {
        let mut columns = BTreeSet::new();
        for used in self.uses.iter().filter(|used| is_wanted(used.input)) {
            columns.extend(used.read.iter().cloned());
        }
        columns.into_iter().collect()
    }
}
