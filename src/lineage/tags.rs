//! Follows single rows through a plan, by columns that the plan itself does not know of.
//!
//! A relation is given a *tag*, which a projection then [hides](without_tags). [`with_tags`] hands each hidden tag on from
//! node to node, so that every row of the result has the tags of the rows that it is made of. It changes no row.

use std::sync::Arc;

use arrow::datatypes::Field;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{Column, DFSchema, JoinType, ScalarValue};
use datafusion::functions_aggregate::expr_fn::array_agg;
use datafusion::functions_nested::expr_fn::flatten;
use datafusion::logical_expr::{Aggregate, Distinct, DistinctOn, Expr, LogicalPlan, Projection, Union, ident, lit};

use crate::Result;

/// No delivered column has a name that begins like this.
const PREFIX: &str = "\u{0}tag ";

pub fn tag_name(number: usize) -> String {
    format!("{PREFIX}{number}")
}

/// What becomes of the tags of rows that are put into groups.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum InGroups {
    Dropped,
    /// Each tag is a list, and a group has the items of all its rows.
    Gathered,
}

fn tags_of(plan: &LogicalPlan) -> Vec<Column> {
    plan.schema().columns().into_iter().filter(|column| column.name.starts_with(PREFIX)).collect()
}

fn has_column(plan: &LogicalPlan, name: &str) -> bool {
    plan.schema().has_column_with_unqualified_name(name)
}

fn project(input: LogicalPlan, values: impl IntoIterator<Item = Expr>) -> Result<LogicalPlan> {
    Ok(LogicalPlan::Projection(Projection::try_new(values.into_iter().collect(), Arc::new(input))?))
}

fn columns_of(plan: &LogicalPlan) -> Vec<Expr> {
    plan.schema().columns().into_iter().map(Expr::Column).collect()
}

pub fn without_tags(rows: LogicalPlan) -> Result<LogicalPlan> {
    let own = rows.schema().columns().into_iter().filter(|column| !column.name.starts_with(PREFIX));
    let own: Vec<_> = own.map(Expr::Column).collect();
    project(rows, own)
}

/// The same rows with the tags that reach them. None comes through a subquery in a condition, or a recursive query.
pub fn with_tags(plan: &LogicalPlan, in_groups: InGroups) -> Result<LogicalPlan> {
    let mut inputs = Vec::new();
    for input in plan.inputs() {
        inputs.push(with_tags(input, in_groups)?);
    }
    if inputs.iter().all(|input| tags_of(input).is_empty()) {
        return Ok(plan.clone());
    }
    match plan {
        LogicalPlan::Projection(projection) => {
            let input = inputs.remove(0);
            let hidden = tags_of(&input).into_iter().filter(|tag| !has_column(plan, &tag.name));
            let values: Vec<_> = projection.expr.iter().cloned().chain(hidden.map(Expr::Column)).collect();
            project(input, values)
        }
        LogicalPlan::Filter(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::Window(_)
        | LogicalPlan::Unnest(_)
        | LogicalPlan::SubqueryAlias(_) => over(plan, inputs),
        LogicalPlan::Join(join) => {
            // Of two tags with one name the left one goes on, unless the join gives only the right side.
            let gives_only_right = matches!(join.join_type, JoinType::RightSemi | JoinType::RightAnti);
            if !gives_only_right && tags_of(&inputs[1]).iter().any(|tag| has_column(&inputs[0], &tag.name)) {
                inputs[1] = without_tags(inputs[1].clone())?;
            }
            over(plan, inputs)
        }
        LogicalPlan::Union(union) => united(union, inputs),
        LogicalPlan::Aggregate(grouping) if in_groups == InGroups::Gathered => {
            gathered(plan, inputs.remove(0), grouping.group_expr.clone(), grouping.aggr_expr.clone())
        }
        LogicalPlan::Distinct(Distinct::All(_)) if in_groups == InGroups::Gathered => {
            gathered(plan, inputs.remove(0), columns_of(plan), Vec::new())
        }
        LogicalPlan::Distinct(Distinct::On(DistinctOn { on_expr, select_expr, sort_expr, .. })) => {
            let input = inputs.remove(0);
            let values = select_expr.iter().cloned().chain(tags_of(&input).into_iter().map(Expr::Column)).collect();
            let first = DistinctOn::try_new(on_expr.clone(), values, sort_expr.clone(), Arc::new(input))?;
            Ok(LogicalPlan::Distinct(Distinct::On(first)))
        }
        _ => Ok(plan.clone()),
    }
}

/// The node over other inputs.
fn over(node: &LogicalPlan, inputs: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    let mut inputs = inputs.into_iter();
    let replaced = node.clone().map_children(|own| Ok(Transformed::yes(inputs.next().unwrap_or(own))))?;
    Ok(replaced.data.recompute_schema()?)
}

/// Each branch gets the tags of all, with NULL in those of the others.
fn united(union: &Union, tagged: Vec<LogicalPlan>) -> Result<LogicalPlan> {
    let mut tags = Vec::<Field>::new();
    for field in tagged.iter().flat_map(|branch| branch.schema().fields()) {
        // A union of a step that has not been staged has its tags already.
        let is_known = union.schema.has_column_with_unqualified_name(field.name())
            || tags.iter().any(|tag| tag.name() == field.name());
        if field.name().starts_with(PREFIX) && !is_known {
            tags.push(field.as_ref().clone().with_nullable(true));
        }
    }
    let mut branches = Vec::new();
    for (original, branch) in union.inputs.iter().zip(tagged) {
        let mut values = columns_of(original);
        for tag in &tags {
            let value = if has_column(&branch, tag.name()) {
                ident(tag.name())
            } else {
                lit(ScalarValue::try_from(tag.data_type())?)
            };
            values.push(value.alias(tag.name()));
        }
        branches.push(Arc::new(project(branch, values)?));
    }
    let schema = union.schema.join(&DFSchema::try_from(arrow::datatypes::Schema::new(tags))?)?;
    Ok(LogicalPlan::Union(Union { inputs: branches, schema: Arc::new(schema) }))
}

fn gathered(node: &LogicalPlan, input: LogicalPlan, groups: Vec<Expr>, mut figures: Vec<Expr>) -> Result<LogicalPlan> {
    let mut values = columns_of(node);
    for tag in tags_of(&input) {
        let lists = format!("lists of {}", tag.name);
        values.push(flatten(ident(&lists)).alias(&tag.name));
        figures.push(array_agg(Expr::Column(tag)).alias(lists));
    }
    project(LogicalPlan::Aggregate(Aggregate::try_new(Arc::new(input), groups, figures)?), values)
}
