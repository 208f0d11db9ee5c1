//! Keeps `IN` and `EXISTS` to SQL's rules where DataFusion does not.
//!
//! `x IN (…)` is NULL, not false, if nothing matches and `x` or some value is NULL. That shows under `NOT`, and wherever
//! the result is looked at. DataFusion has it right only for a plain `WHERE column NOT IN (uncorrelated query)`.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::common::{DFSchema, ScalarValue};
use datafusion::error::Result;
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::{
    BinaryExpr, Expr, LogicalPlan, LogicalPlanBuilder, Operator, Subquery, binary_expr, lit, when,
};

/// What is asked of a part of a condition.
#[derive(Clone, Copy, PartialEq)]
enum Asked {
    /// Whether it is true, and it is the whole condition or joined to the rest by AND alone.
    TrueOnItsOwn,
    True,
    False,
    /// Which of true, false and NULL it is.
    Value,
}

/// Corrects the condition of a filter or a join. `schema` is that of the rows which it tests.
pub fn correct_condition(condition: Expr, schema: &DFSchema) -> Result<Expr> {
    correct(condition, Asked::TrueOnItsOwn, schema)
}

fn correct(expr: Expr, asked: Asked, schema: &DFSchema) -> Result<Expr> {
    let asked_of_parts = match (&expr, asked) {
        (Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }), _) => asked,
        (Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }), Asked::TrueOnItsOwn) => Asked::True,
        (Expr::BinaryExpr(BinaryExpr { op: Operator::Or, .. }), _) => asked,
        (Expr::Not(_), Asked::TrueOnItsOwn | Asked::True) => Asked::False,
        (Expr::Not(_), Asked::False) => Asked::True,
        _ => Asked::Value,
    };
    match expr.map_children(|part| correct(part, asked_of_parts, schema).map(Transformed::yes)).data()? {
        Expr::Exists(Exists { subquery, negated }) if is_total(&subquery) => {
            Ok(negated_if(negated, has_its_row(&subquery)?))
        }
        Expr::InSubquery(InSubquery { expr, subquery, negated }) if is_total(&subquery) => {
            let has_row = has_its_row(&subquery)?;
            Ok(negated_if(negated, has_row.and((*expr).eq(Expr::ScalarSubquery(subquery)))))
        }
        Expr::InSubquery(test) if !is_right_as_it_is(&test, asked) => {
            Ok(negated_if(test.negated, three_valued_in(*test.expr, &test.subquery, schema)?))
        }
        other => Ok(other),
    }
}

fn negated_if(negated: bool, expr: Expr) -> Expr {
    if negated { !expr } else { expr }
}

fn is_right_as_it_is(test: &InSubquery, asked: Asked) -> bool {
    match (asked, test.negated) {
        // Only a match counts, so NULL and false come to the same.
        (Asked::TrueOnItsOwn | Asked::True, false) | (Asked::False, true) => true,
        (Asked::TrueOnItsOwn, true) => {
            test.subquery.outer_ref_columns.is_empty()
                && matches!(*test.expr, Expr::Column(_))
                && matches!(test.subquery.subquery.head_output_expr(), Ok(Some(Expr::Column(_))))
        }
        _ => false,
    }
}

/// `value IN (query)` in terms of `EXISTS`, which is never NULL.
fn three_valued_in(value: Expr, query: &Subquery, schema: &DFSchema) -> Result<Expr> {
    // The optimizer adds the columns that the query is correlated by, and panics if it has to do so below an alias.
    let first_column = Expr::Column(query.subquery.schema().qualified_field(0).into());
    let candidates = LogicalPlanBuilder::from(query.subquery.clone()).project([first_column.alias("__candidate")])?;
    let candidate = Expr::Column(candidates.schema().qualified_field(0).into());

    let mut outer_columns = query.outer_ref_columns.clone();
    let seen_from_inside = value.clone().transform_up(|part| {
        let outer = match part {
            Expr::Column(column) => {
                Expr::OuterReferenceColumn(schema.qualified_field_from_column(&column)?.1.clone(), column)
            }
            Expr::OuterReferenceColumn(..) => part,
            other => return Ok(Transformed::no(other)),
        };
        outer_columns.push(outer.clone());
        Ok(Transformed::yes(outer))
    });
    let exists = |rows: LogicalPlanBuilder, outer_ref_columns: &[Expr]| -> Result<Expr> {
        let subquery = Arc::new(rows.build()?);
        let outer_ref_columns = outer_ref_columns.to_vec();
        Ok(Expr::Exists(Exists::new(Subquery { subquery, outer_ref_columns, spans: query.spans.clone() }, false)))
    };
    let matching = candidates.clone().filter(candidate.clone().eq(seen_from_inside.data()?))?;
    let has_match = exists(matching, &outer_columns)?;
    let has_null = exists(candidates.clone().filter(candidate.is_null())?, &query.outer_ref_columns)?;
    let has_any = exists(candidates, &query.outer_ref_columns)?;
    let is_unknown = has_null.or(value.is_null().and(has_any));
    // NULL AND true is NULL, and NULL AND false is false.
    Ok(has_match.or(is_unknown.and(lit(ScalarValue::Boolean(None)))))
}

/// Whether the query is an aggregate without `GROUP BY`.
///
/// Such a query has its row even if no row matches. DataFusion loses that row if the query is correlated, except in a
/// scalar subquery.
fn is_total(query: &Subquery) -> bool {
    let mut plan = query.subquery.as_ref();
    loop {
        plan = match plan {
            LogicalPlan::Projection(projection) => &projection.input,
            LogicalPlan::Filter(having) => &having.input,
            LogicalPlan::Aggregate(total) => return total.group_expr.is_empty(),
            _ => return false,
        };
    }
}

/// Whether `HAVING` leaves a total its one row.
fn has_its_row(total: &Subquery) -> Result<Expr> {
    let mut plan = total.subquery.as_ref();
    while let LogicalPlan::Projection(projection) = plan {
        plan = &projection.input;
    }
    let LogicalPlan::Filter(having) = plan else { return Ok(lit(true)) };
    let verdict =
        LogicalPlanBuilder::from(having.input.clone()).project([having.predicate.clone().alias("verdict")])?;
    Ok(Expr::ScalarSubquery(total.with_plan(Arc::new(verdict.build()?))).is_true())
}

/// Keeps DataFusion from merging two lists of one value, as in `x IN (1) AND x IN (2)`, which it makes false for NULL.
pub fn keep_lists_apart(expr: Expr) -> Result<Transformed<Expr>> {
    let Expr::BinaryExpr(BinaryExpr { left, op: op @ (Operator::And | Operator::Or), right }) = &expr else {
        return Ok(Transformed::no(expr));
    };
    match (left.as_ref(), right.as_ref()) {
        (Expr::InList(first), Expr::InList(second)) if first.expr == second.expr => {
            let guarded = when(second.expr.clone().is_not_null(), *right.clone()).end()?;
            Ok(Transformed::yes(binary_expr(*left.clone(), *op, guarded)))
        }
        _ => Ok(Transformed::no(expr)),
    }
}
