//! Gives an outer join with `USING` or `NATURAL` its shared column.
//!
//! In SQL such a join has one column for both sides' keys, which holds whichever of them is there. DataFusion has no
//! such column. It takes the left key for a bare name, and for `*` the key of the table whose name sorts first, so
//! either may be NULL where the row has a key.
//!
//! So each such join gets a third column, of a table without a name. That sorts first, and the column stands before
//! the keys, which makes it DataFusion's choice in both cases. The keys stay, for `left.id` and `right.*`.

use std::ops::ControlFlow;
use std::sync::Arc;

use datafusion::common::{Column, JoinConstraint, JoinType, TableReference};
use datafusion::error::Result;
use datafusion::functions::expr_fn::coalesce;
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Expr, Join, LogicalPlan, LogicalPlanBuilder};
use sqlparser::ast::{
    self, JoinOperator, Select, SelectItem, Statement, TableFactor, TableWithJoins, VisitMut, VisitorMut,
};

use crate::Error;

/// Puts each join that needs a shared column in two pairs of parentheses, by which [`SharedColumns`] knows it.
pub fn mark_outer_joins(statement: &mut Statement) {
    _ = statement.visit(&mut Marker);
}

struct Marker;

impl VisitorMut for Marker {
    type Break = ();

    fn post_visit_select(&mut self, select: &mut Select) -> ControlFlow<()> {
        let has_wildcard = select.projection.iter().any(|item| matches!(item, SelectItem::Wildcard(_)));
        for tables in &mut select.from {
            mark(tables, has_wildcard);
        }
        ControlFlow::Continue(())
    }
}

fn mark(tables: &mut TableWithJoins, has_wildcard: bool) {
    let joined = tables.joins.iter_mut().map(|join| &mut join.relation);
    for relation in std::iter::once(&mut tables.relation).chain(joined) {
        if let TableFactor::NestedJoin { table_with_joins, .. } = relation {
            mark(table_with_joins, has_wildcard);
        }
    }
    let in_parentheses = |tables| TableFactor::NestedJoin { table_with_joins: Box::new(tables), alias: None };
    for join in std::mem::take(&mut tables.joins) {
        let needs_column = needs_shared_column(&join.join_operator, has_wildcard);
        tables.joins.push(join);
        if needs_column {
            let so_far = TableWithJoins { relation: tables.relation.clone(), joins: std::mem::take(&mut tables.joins) };
            tables.relation = in_parentheses(TableWithJoins { relation: in_parentheses(so_far), joins: Vec::new() });
        }
    }
}

fn needs_shared_column(operator: &JoinOperator, has_wildcard: bool) -> bool {
    let constraint = match operator {
        JoinOperator::Right(constraint)
        | JoinOperator::RightOuter(constraint)
        | JoinOperator::FullOuter(constraint) => constraint,
        // The left key is the right choice here, so only `*` can go wrong.
        JoinOperator::Left(constraint) | JoinOperator::LeftOuter(constraint) if has_wildcard => constraint,
        _ => return false,
    };
    matches!(constraint, ast::JoinConstraint::Using(_) | ast::JoinConstraint::Natural)
}

/// Plans the joins that [`mark_outer_joins`] has marked.
#[derive(Debug)]
pub struct SharedColumns;

impl RelationPlanner for SharedColumns {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        let marked = match relation {
            TableFactor::NestedJoin { table_with_joins: inside, alias: None }
                if inside.joins.is_empty() && matches!(inside.relation, TableFactor::NestedJoin { .. }) =>
            {
                inside.relation
            }
            other => return Ok(RelationPlanning::Original(Box::new(other))),
        };
        let plan = match context.plan(marked)? {
            LogicalPlan::Join(join) if join.join_constraint == JoinConstraint::Using => with_shared_columns(join)?,
            // DataFusion makes an inner join of it if it cannot hash the keys.
            LogicalPlan::Filter(_) => {
                let fault = "an outer join with USING or NATURAL does not work on columns of this type";
                return Err(Error::sql(fault).with_help("write it as JOIN … ON a.key = b.key").into());
            }
            other => other,
        };
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, None))))
    }
}

fn nameless_table() -> Option<TableReference> {
    Some(TableReference::bare(""))
}

fn with_shared_columns(join: Join) -> Result<LogicalPlan> {
    let mut left_columns: Vec<_> = join.left.schema().columns().into_iter().map(Expr::Column).collect();
    let mut on = join.on.clone();
    let mut shared_values = Vec::new();
    for (left, right) in &join.on {
        let (Expr::Column(left_key), Expr::Column(right_key)) = (left, right) else { continue };
        let value = match join.join_type {
            JoinType::Left => left.clone(),
            JoinType::Right => right.clone(),
            JoinType::Full => coalesce(vec![left.clone(), right.clone()]),
            _ => continue,
        };
        let shared = Column::new(nameless_table(), &left_key.name);
        // An earlier join on the same name has added the column already.
        if shared != *left_key && shared != *right_key {
            let place = left_columns.iter().position(|column| column == left).unwrap_or(0);
            left_columns.insert(place, left.clone().alias_qualified(nameless_table(), &shared.name));
            // DataFusion takes the columns in a join's keys for one. The condition says nothing new.
            on.push((Expr::Column(shared.clone()), right.clone()));
        }
        shared_values.push((shared, value));
    }
    let left = LogicalPlanBuilder::from(join.left).project(left_columns)?.build()?;
    let kind = join.join_type;
    let constraint = join.join_constraint;
    let nulls = join.null_equality;
    let joined = Join::try_new(Arc::new(left), join.right, on, join.filter, kind, constraint, nulls, false)?;

    let mut columns = Vec::new();
    for column in joined.schema.columns() {
        columns.push(match shared_values.iter().find(|(shared, _)| *shared == column) {
            Some((_, value)) => value.clone().alias_qualified(column.relation, column.name),
            None => Expr::Column(column),
        });
    }
    LogicalPlanBuilder::from(LogicalPlan::Join(joined)).project(columns)?.build()
}
