//! Finds the equalities by which a condition picks the rows of each use.

use std::collections::BTreeSet;

use datafusion::logical_expr::expr::InSubquery;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{BinaryExpr, Expr, Operator};

use super::nodes::{Scope, Tracer};
use super::run_time::is_day_of_run;
use super::{Gathering, Lookup, Manner, Value};
use crate::Result;

impl Tracer<'_> {
    /// Records the equalities that hold wherever a condition does, for the uses whose rows it `picks`.
    pub fn mark_lookups(&mut self, condition: &Expr, scope: &Scope, picks: impl Fn(usize) -> bool) -> Result<()> {
        for part in split_conjunction(condition) {
            match part {
                Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::IsNotDistinctFrom, right }) => {
                    let (one, other) = (self.value_of(left, scope)?, self.value_of(right, scope)?);
                    // A subquery's condition picks its own rows, and not those of the query around it.
                    if !left.contains_outer() {
                        self.mark_lookup(&one, &other, right, &picks);
                    }
                    if !right.contains_outer() {
                        self.mark_lookup(&other, &one, left, &picks);
                    }
                }
                Expr::InSubquery(InSubquery { expr, subquery, negated }) => {
                    let (outer, inner) = (self.value_of(expr, scope)?, self.subquery(subquery, *negated, scope)?);
                    self.mark_lookup(&inner, &outer, expr, &|_| true);
                    if !negated {
                        self.mark_lookup(&outer, &inner, part, &picks);
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Records that `own` equals `other`, which is the value of `other_expr`.
    pub fn mark_lookup(&mut self, own: &Value, other: &Value, other_expr: &Expr, picks: &impl Fn(usize) -> bool) {
        let by: BTreeSet<_> = other.sources.iter().map(|source| source.field.of_use).collect();
        // The columns of `VALUES` are made of no use, and yet they are no constants.
        if by.is_empty() && other_expr.any_column_refs() {
            return;
        }
        let day = is_day_of_run(other_expr).then(|| other_expr.clone());
        for source in &own.sources {
            let of_use = source.field.of_use;
            // `lower(a.code) = lower(b.code)` finds one row. `sign(id) = 1` finds them all.
            let is_telling = match source.manner {
                Manner::Copied => true,
                Manner::Computed => own.sources.len() == 1 && (!by.is_empty() || day.is_some()),
                Manner::Gathered { how, .. } => how == Gathering::GroupKey,
            };
            if is_telling && picks(of_use) && !by.contains(&of_use) {
                let lookup = Lookup { column: source.field.column.clone(), by: by.clone(), day: day.clone() };
                self.uses[of_use].lookups.push(lookup);
            }
        }
    }
}
