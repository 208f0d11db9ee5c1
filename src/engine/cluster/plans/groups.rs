//! Brings the rows of a group into one task, or has each task count its own and adds the counts up.

use std::sync::Arc;

use datafusion::functions_aggregate::count::count_udaf;
use datafusion::functions_aggregate::min_max::{max_udaf, min_udaf};
use datafusion::functions_aggregate::sum::sum_udaf;
use datafusion::logical_expr::{Aggregate, AggregateUDF, Expr, ExprSchemable, LogicalPlan};

use super::{Distributor, Fragment, Spread, named_as, named_by_number, numbered, read_back, with_inputs};
use crate::Result;

/// The function that makes an aggregate's value of its values for some shares, if there is one.
fn combining(call: &Expr, grouping: &Aggregate) -> Option<Arc<AggregateUDF>> {
    let call = if let Expr::Alias(alias) = call { &alias.expr } else { call };
    let Expr::AggregateFunction(own) = call else { return None };
    let is_integer = call.get_type(grouping.input.schema()).is_ok_and(|data_type| data_type.is_integer());
    if own.params.distinct {
        None
    } else if own.func == count_udaf() || (own.func == sum_udaf() && is_integer) {
        Some(sum_udaf())
    } else {
        [min_udaf(), max_udaf()].into_iter().find(|extreme| own.func == *extreme)
    }
}

impl Distributor<'_> {
    pub(super) async fn group(self, node: &LogicalPlan, grouping: &Aggregate) -> Result<Fragment> {
        let input = self.distribute(&grouping.input).await?;
        let groups = &grouping.group_expr;
        let is_plain = !groups.iter().any(|group| matches!(group, Expr::GroupingSet(_)) || group.is_volatile());
        let over = |input: Fragment| -> Result<Fragment> {
            let key = input.key_among(groups);
            Ok(Fragment::shares(with_inputs(node, vec![input.plan])?, key))
        };
        if input.spread != Spread::Whole && is_plain {
            if input.key_among(groups).is_some() {
                return over(input);
            }
            let functions: Option<Vec<_>> = grouping.aggr_expr.iter().map(|call| combining(call, grouping)).collect();
            if let Some(functions) = functions {
                return self.combine(node, groups.len(), over(input)?, &functions).await;
            }
            if !groups.is_empty() {
                return over(self.shuffled(&input, groups).await?);
            }
        }
        Ok(Fragment::whole(with_inputs(node, vec![self.gathered(input).await?])?))
    }

    /// `partial` is the grouping over each share. Its first columns are those of the `groups`.
    async fn combine(
        self,
        node: &LogicalPlan,
        groups: usize,
        partial: Fragment,
        functions: &[Arc<AggregateUDF>],
    ) -> Result<Fragment> {
        let partial = Fragment::shares(named_by_number(&partial.plan)?, None);
        let columns: Vec<_> = partial.plan.schema().columns().into_iter().map(Expr::Column).collect();
        let (by, values) = columns.split_at(groups);
        let mut calls = Vec::new();
        for ((function, value), name) in functions.iter().zip(values).zip(&numbered(node.schema()).fields()[groups..]) {
            calls.push(function.call(vec![value.clone()]).alias(format!(" all{}", name.name())));
        }
        let total = |input: LogicalPlan| {
            Ok::<_, crate::Error>(LogicalPlan::Aggregate(Aggregate::try_new(
                Arc::new(input),
                by.to_vec(),
                calls.clone(),
            )?))
        };
        let named = |rows: LogicalPlan| {
            named_as(rows.schema().columns().into_iter().map(Expr::Column), rows.clone(), node.schema())
        };
        if groups > 0 {
            let shuffled = self.shuffled(&partial, by).await?;
            return Ok(Fragment::shares(named(total(shuffled.plan)?)?, Some((0..groups).collect())));
        }
        // There is one row for each task, which the client adds up.
        let counts = read_back(self.run(&partial).await?, partial.plan.schema())?;
        Ok(Fragment::whole(named(self.session.stage(&total(counts)?).await?.plan("total")?)?))
    }
}
