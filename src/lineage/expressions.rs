//! Follows the columns through one expression, and records what each use's columns are needed for.

use std::collections::BTreeSet;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::common::JoinType;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::expr::{Exists, InSubquery, ScalarFunction, SetComparison};
use datafusion::logical_expr::{BinaryExpr, Cast, Expr, Operator, Subquery, TryCast};

use super::nodes::{Scope, Tracer};
use super::{Manner, Source, Value, reads_clock};
use crate::Result;

/// Whether a cast gives different keys different values, and each the value that it is written as.
fn keeps_identity(from: &DataType, to: &DataType) -> bool {
    let is_text = |data_type: &DataType| matches!(data_type, DataType::Utf8 | DataType::LargeUtf8 | DataType::Utf8View);
    let holds_integers = to.is_integer() || matches!(to, DataType::Decimal128(..));
    from == to || (from.is_integer() && holds_integers) || ((from.is_integer() || is_text(from)) && is_text(to))
}

fn compares(expr: &Expr) -> bool {
    use Operator::{Eq, Gt, GtEq, IsNotDistinctFrom, Lt, LtEq};
    match expr {
        Expr::BinaryExpr(BinaryExpr { op, .. }) => matches!(op, Eq | IsNotDistinctFrom | Lt | LtEq | Gt | GtEq),
        Expr::Between(_) | Expr::InSubquery(_) | Expr::SetComparison(_) => true,
        _ => false,
    }
}

/// The column that a source is, or is a member of.
fn column_of(source: &Source) -> impl Iterator<Item = String> {
    let path = &source.field.column;
    path.match_indices('.').map(|(end, _)| path[..end].to_owned()).chain([path.clone()])
}

impl Tracer<'_> {
    pub fn mark_read(&mut self, value: &Value) {
        for source in &value.sources {
            self.uses[source.field.of_use].read.extend(column_of(source));
        }
    }

    fn mark_tested(&mut self, value: &Value) {
        self.mark_read(value);
        for source in &value.sources {
            self.uses[source.field.of_use].tested.extend(column_of(source));
        }
    }

    /// `comparison` is made of both its sides. With `has_other_rows` one of them is known to be of another relation.
    pub fn mark_compared(&mut self, comparison: &Value, has_other_rows: bool) {
        self.mark_tested(comparison);
        let uses: BTreeSet<_> = comparison.sources.iter().map(|source| source.field.of_use).collect();
        if has_other_rows || uses.len() > 1 {
            for source in &comparison.sources {
                self.uses[source.field.of_use].joined.extend(column_of(source));
            }
        }
    }

    /// The value of an expression that has an effect even if it is no column of the result.
    pub fn read(&mut self, expr: &Expr, scope: &Scope) -> Result<Value> {
        let value = self.value_of(expr, scope)?;
        self.mark_read(&value);
        Ok(value)
    }

    /// Records a condition.
    pub fn test(&mut self, condition: &Expr, scope: &Scope) -> Result<()> {
        let whole = self.value_of(condition, scope)?;
        self.mark_tested(&whole);
        condition.apply(|part| {
            if !compares(part) {
                return Ok(TreeNodeRecursion::Continue);
            }
            let comparison = self.value_of(part, scope)?;
            // A calendar from `VALUES` or `generate_series` is no use, and its columns are made of nothing.
            let is_made_up =
                |operand: &Expr| Ok(self.as_column(operand, scope).is_some_and(|value| value.sources.is_empty()));
            let has_other_rows = part.exists(is_made_up)?;
            self.mark_compared(&comparison, has_other_rows);
            Ok(TreeNodeRecursion::Jump)
        })?;
        Ok(())
    }

    pub fn value_of(&mut self, expr: &Expr, scope: &Scope) -> Result<Value> {
        if let Some(value) = self.as_copy(expr, scope)? {
            return Ok(value);
        }
        let mut sources = Vec::new();
        expr.apply(|part| {
            if reads_clock(part) {
                self.uses_run_time = true;
                sources.extend(self.clock.clone().map(|field| Source { field, manner: Manner::Computed }));
            }
            match part {
                Expr::ScalarSubquery(subquery) | Expr::SetComparison(SetComparison { subquery, .. }) => {
                    sources.extend(self.subquery(subquery, false, scope)?.sources);
                }
                Expr::InSubquery(InSubquery { subquery, negated, .. }) => {
                    sources.extend(self.subquery(subquery, *negated, scope)?.sources);
                }
                Expr::Exists(Exists { subquery, negated }) => _ = self.subquery(subquery, *negated, scope)?,
                _ => {
                    if let Some(copy) = self.as_column(part, scope) {
                        sources.extend(copy.sources);
                        return Ok(TreeNodeRecursion::Jump);
                    }
                }
            }
            Ok(TreeNodeRecursion::Continue)
        })?;
        Ok(Value::made_of(sources))
    }

    /// `None` unless the expression names a column, or a member of one.
    fn as_column(&self, expr: &Expr, scope: &Scope) -> Option<Value> {
        match expr {
            Expr::Column(column) => Some(scope.columns[scope.place_of(column)?].clone()),
            Expr::OuterReferenceColumn(_, column) => {
                self.outer.iter().rev().find_map(|outer| Some(outer.columns[outer.place_of(column)?].clone()))
            }
            Expr::ScalarFunction(call) if call.name() == "get_field" => {
                let mut value = self.as_column(call.args.first()?, scope)?;
                for name in &call.args[1..] {
                    value = value.member(&name.as_literal()?.try_as_str()??.to_lowercase());
                }
                Some(value)
            }
            _ => None,
        }
    }

    /// `None` unless the expression passes a value on as it is.
    fn as_copy(&mut self, expr: &Expr, scope: &Scope) -> Result<Option<Value>> {
        Ok(match expr {
            Expr::Alias(named) => Some(self.value_of(&named.expr, scope)?),
            Expr::Literal(value, _) if value.is_null() => Some(Value::null()),
            Expr::Cast(Cast { expr, field }) | Expr::TryCast(TryCast { expr, field }) => {
                let from = expr.try_as_col().and_then(|column| scope.type_of(column));
                let is_null = expr.as_literal().is_some_and(|value| value.is_null());
                if is_null || from.is_some_and(|from| keeps_identity(from, field.data_type())) {
                    Some(self.value_of(expr, scope)?)
                } else {
                    None
                }
            }
            Expr::ScalarFunction(call) if matches!(call.name(), "coalesce" | "nvl") => {
                Some(self.coalesce(call, scope)?)
            }
            _ => self.as_column(expr, scope),
        })
    }

    /// It passes a key on if its other arguments are constants, or the keys that a join has matched with it.
    fn coalesce(&mut self, call: &ScalarFunction, scope: &Scope) -> Result<Value> {
        let mut values = call.args.iter().map(|argument| self.value_of(argument, scope)).collect::<Result<Vec<_>>>()?;
        let begins_with_column = values.first().is_some_and(|first| !first.sources.is_empty());
        values.retain(|value| !value.sources.is_empty());
        let mut all = values.first().cloned().unwrap_or_else(Value::null);
        let mut is_copy = begins_with_column;
        for next in values.iter().skip(1) {
            let so_far = all.own_fields();
            let own = next.own_fields();
            is_copy &= self.matched.iter().any(|(left, right)| {
                (!left.is_disjoint(&so_far) && !right.is_disjoint(&own))
                    || (!right.is_disjoint(&so_far) && !left.is_disjoint(&own))
            });
            all.equate_with(next);
            all.sources.extend(next.sources.iter().cloned());
        }
        Ok(if is_copy { all } else { Value::made_of(all.sources) })
    }

    /// Its first column.
    pub fn subquery(&mut self, subquery: &Subquery, is_negated: bool, scope: &Scope) -> Result<Value> {
        let identity = Arc::as_ptr(&subquery.subquery);
        if let Some(known) = self.subqueries.get(&identity) {
            return Ok(known.clone());
        }
        self.outer.push(scope.clone());
        let traced = self.trace(&subquery.subquery);
        self.outer.pop();
        let (values, origin) = traced?;
        self.subquery_origins.push((origin, if is_negated { JoinType::LeftAnti } else { JoinType::LeftSemi }));
        let first = values.into_iter().next().unwrap_or_else(Value::null);
        self.subqueries.insert(identity, first.clone());
        Ok(first)
    }
}
