//! Brings the rows of a window's partition into one task, or gives each task a range of the numbers of `row_number`.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, UInt64Array};
use datafusion::functions::expr_fn::random;
use datafusion::logical_expr::expr::{Sort, WindowFunction};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Window, ident, lit};

use super::leaves::deal_out;
use super::{Distributor, Fragment, Spread, named_as, read_back, with_columns, with_inputs};
use crate::Result;
use crate::engine::cluster::rows::sortable;
use crate::engine::cluster::{Bucketing, SharedRows};
use crate::engine::interpreter::rows_scanned;

/// So many rows are drawn for each bucket, to find bounds between which the buckets are of like size.
const SAMPLED_PER_BUCKET: usize = 100;

/// No column of a user has this name, as names are trimmed.
const BEFORE: &str = " rows before";

fn call_of(expr: &Expr) -> Option<&WindowFunction> {
    match expr {
        Expr::Alias(alias) => call_of(&alias.expr),
        Expr::WindowFunction(call) => Some(call),
        _ => None,
    }
}

/// The values by which all functions of a window are partitioned.
fn shared_partitioning(window: &Window) -> Vec<Expr> {
    let partitioning = |expr| call_of(expr).map_or(&[][..], |call| &call.params.partition_by);
    let mut shared = window.window_expr.first().map(partitioning).unwrap_or_default().to_vec();
    shared
        .retain(|part| !part.is_volatile() && window.window_expr.iter().all(|expr| partitioning(expr).contains(part)));
    shared
}

/// The order in which a window numbers all its rows, if it does only that.
fn numbering_order(window: &Window) -> Option<&[Sort]> {
    let [only] = &window.window_expr[..] else { return None };
    let call = call_of(only).filter(|call| call.fun.name() == "row_number" && call.params.partition_by.is_empty())?;
    let order = &call.params.order_by[..];
    (!order.is_empty() && !order.iter().any(|part| part.expr.is_volatile())).then_some(order)
}

impl Distributor<'_> {
    pub(super) async fn window(self, node: &LogicalPlan, window: &Window) -> Result<Fragment> {
        let mut input = self.distribute(&window.input).await?;
        let by = shared_partitioning(window);
        if input.spread != Spread::Whole && !by.is_empty() {
            if input.key_among(&by).is_none() {
                input = self.shuffled(&input, &by).await?;
            }
            return Ok(Fragment { plan: with_inputs(node, vec![input.plan])?, ..input });
        }
        match numbering_order(window) {
            Some(order) if input.spread != Spread::Whole => self.number(node, input, order).await,
            _ => Ok(Fragment::whole(with_inputs(node, vec![self.gathered(input).await?])?)),
        }
    }

    /// Each task numbers the rows of one range of the order, on from the number of the rows before it. So surrogate keys are
    /// those of a local run.
    async fn number(self, node: &LogicalPlan, input: Fragment, order: &[Sort]) -> Result<Fragment> {
        let values: Vec<_> = order.iter().map(|part| part.expr.clone()).collect();
        let with_values = Fragment::shares(with_columns(&input.plan, &values)?, None);
        let places = input.plan.schema().fields().len()..;
        let order: Vec<_> = places.zip(order).map(|(at, part)| (at, !part.asc, part.nulls_first)).collect();
        let bucketing = Bucketing::ByRange { bounds: self.bounds(&with_values, &order).await?, order };
        let ranges = self.run_into(&with_values, |_| bucketing.clone(), None).await?;

        let offsets = deal_out(&Arc::new(self.rows_before_each_bucket(&ranges).await?).plan("offsets")?)?;
        let ranges = deal_out(&read_back(ranges, input.plan.schema())?)?;
        let numbered = LogicalPlanBuilder::from(with_inputs(node, vec![ranges.plan])?).cross_join(offsets.plan)?;
        let mut columns: Vec<_> = node.schema().columns().into_iter().map(Expr::Column).collect();
        if let Some(number) = columns.last_mut() {
            *number = number.clone() + ident(BEFORE);
        }
        // This holds only while each task has one bucket, so it is run at once.
        self.in_shares(&Fragment::shares(named_as(columns, numbered.build()?, node.schema())?, None)).await
    }

    /// There are fewer than buckets. Which they are changes only how evenly the work is shared.
    async fn bounds(self, rows: &Fragment, order: &[(usize, bool, bool)]) -> Result<Vec<Vec<u8>>> {
        let share = (SAMPLED_PER_BUCKET * self.buckets) as f64 / rows_scanned(&rows.plan)?.max(1) as f64;
        let drawn = LogicalPlanBuilder::from(rows.plan.clone()).filter(random().lt(lit(share)))?.build()?;
        let drawn = Arc::new(self.run(&Fragment::shares(drawn, None)).await?);
        if drawn.rows() == 0 {
            return Ok(Vec::new());
        }
        let drawn = self.session.fetch_here(drawn.plan("drawn")?, None).await?;
        let drawn = sortable(drawn.columns(), order)?;
        let mut sorted: Vec<_> = drawn.iter().collect();
        sorted.sort_unstable();
        Ok((1..self.buckets).map(|bucket| sorted[bucket * sorted.len() / self.buckets].data().to_vec()).collect())
    }

    /// A table with one row in each bucket.
    async fn rows_before_each_bucket(self, ranges: &SharedRows) -> Result<SharedRows> {
        let batch_of =
            |values: Vec<u64>| RecordBatch::try_from_iter([(BEFORE, Arc::new(UInt64Array::from(values)) as ArrayRef)]);
        let mut before = Vec::new();
        let mut rows = 0;
        for bucket in 0..self.buckets {
            before.push(rows);
            rows += ranges.bucket_rows.get(bucket).copied().unwrap_or(0) as u64;
        }
        let before = batch_of(before)?;
        let mut writer = self.writer(before.schema_ref(), Bucketing::OneEach(self.buckets))?;
        writer.write(&before).await?;
        Ok(SharedRows::of(self.workplace, before.schema_ref(), vec![writer.finish().await?], None))
    }
}
