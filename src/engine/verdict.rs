//! Counts the rows that fail one of a table's own checks, and keeps a few for a message.

use arrow::array::RecordBatch;
use arrow::compute::concat_batches;
use datafusion::functions_aggregate::count::count;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident, lit};
use datafusion::prelude::DataFrame;
use futures::TryStreamExt;

use super::Session;
use crate::Result;
use crate::compile::{CheckStep, EXAMPLES, Measures};
use crate::model::CheckOutcome;

/// A message shows no more of a query's columns than this.
const SHOWN_COLUMNS: usize = 8;

pub struct Verdict {
    pub outcome: CheckOutcome,
    /// The first rows that fail. `None` if none does.
    pub examples: Option<RecordBatch>,
}

impl Verdict {
    fn new(check: &CheckStep, failed_rows: i64, examples: Option<RecordBatch>) -> Self {
        Self { outcome: CheckOutcome { name: check.name.clone(), on_failure: check.on_failure, failed_rows }, examples }
    }

    /// For the step of a check on delivered rows. Only the columns that the check names are read.
    pub(super) async fn of_step(check: &CheckStep, failing: &LogicalPlan, session: &Session) -> Result<Self> {
        let failing = LogicalPlanBuilder::from(failing.clone());
        let counted = failing.clone().aggregate(Vec::<Expr>::new(), [count(lit(1)).alias("rows")])?;
        let counted = session.keep("counted", &counted.build()?).await?;
        let failed_rows = Measures::of(&session.fetch(counted, None).await?)?.count("rows");
        if failed_rows == 0 || check.shown.is_empty() {
            return Ok(Self::new(check, failed_rows, None));
        }
        let first = failing.project(check.shown.iter().map(ident))?.limit(0, Some(EXAMPLES))?.build()?;
        let examples = session.fetch(session.keep("examples", &first).await?, None).await?;
        Ok(Self::new(check, failed_rows, Some(examples)))
    }

    /// For a check that is a query. It runs once.
    pub async fn of_query(check: &CheckStep, violations: DataFrame) -> Result<Self> {
        let mut batches = violations.execute_stream().await?;
        let shown: Vec<_> = (0..batches.schema().fields().len().min(SHOWN_COLUMNS)).collect();
        let mut rows = 0;
        let mut first = Vec::new();
        while let Some(batch) = batches.try_next().await? {
            let wanted = EXAMPLES.saturating_sub(rows).min(batch.num_rows());
            if wanted > 0 {
                first.push(batch.project(&shown)?.slice(0, wanted));
            }
            rows += batch.num_rows();
        }
        let examples = first.first().map(|one| concat_batches(one.schema_ref(), &first)).transpose()?;
        Ok(Self::new(check, i64::try_from(rows).unwrap_or(i64::MAX), examples))
    }
}
