//! Keeps the stored rows that a comparison has found changed, so that they need not be read from their files again.
//!
//! With deletion vectors nothing else makes a run read those files twice, and a few rows of each page cost as much as all.

use datafusion::common::Column;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, ident};

use super::places::{FILE_COLUMN, PLACE_COLUMNS, Places};
use crate::Result;
use crate::engine::Session;
use crate::engine::executor::Executor;
use crate::engine::session::rows_scanned;
use crate::store::DataFile;

/// The stored rows that the rows of a step were joined with.
pub struct Partners {
    /// They have the columns of `target`.
    rows: LogicalPlan,
    places: Places,
}

/// What a stored column is called while it is carried along. No other has such a name, as names are trimmed.
fn carried_name(name: &str) -> String {
    format!(" stored {name}")
}

/// The plan with the columns of the numbered rows that it joins, which follow its own. It also gives their names.
///
/// `None` unless it only picks rows and columns from that join.
fn carrying(plan: &LogicalPlan) -> Result<Option<(LogicalPlan, Vec<String>)>> {
    if !matches!(plan, LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_)) {
        return Ok(None);
    }
    let (input, mut exprs) = (plan.inputs()[0], plan.expressions());
    let available = input.schema().columns();
    if let (LogicalPlan::Projection(_), Some(place)) = (plan, available.iter().find(|one| one.name == FILE_COLUMN)) {
        let stored: Vec<&Column> = available.iter().filter(|one| one.relation == place.relation).collect();
        exprs.extend(stored.iter().map(|&one| Expr::Column(one.clone()).alias(carried_name(&one.name))));
        let names = stored.iter().map(|one| one.name.clone()).collect();
        return Ok(Some((plan.with_new_exprs(exprs, vec![input.clone()])?, names)));
    }

    let Some((wider, names)) = carrying(input)? else { return Ok(None) };
    if matches!(plan, LogicalPlan::Projection(_)) {
        exprs.extend(wider.schema().columns().into_iter().skip(available.len()).map(Expr::Column));
    }
    Ok(Some((plan.with_new_exprs(exprs, vec![wider])?, names)))
}

impl Partners {
    /// Stages a step that joins the numbered rows of `files`. It gives the step's rows, and their partners if it can.
    pub async fn stage(
        name: &str,
        step: &LogicalPlan,
        files: &[DataFile],
        session: &Session,
        executor: &dyn Executor,
    ) -> Result<(LogicalPlan, Option<Self>)> {
        let Some((wider, names)) = carrying(step)? else {
            return Ok((executor.keep(session, name, step).await?, None));
        };
        let both = LogicalPlanBuilder::from(executor.keep(session, name, &wider).await?);
        let own_columns = both.schema().columns().into_iter().take(step.schema().fields().len());
        let own = both.clone().project(own_columns.map(Expr::Column))?.build()?;

        let joined = both.filter(ident(carried_name(FILE_COLUMN)).is_not_null())?;
        let as_stored = |name: &str| ident(carried_name(name)).alias(name);
        let places = joined.clone().project(PLACE_COLUMNS.map(as_stored))?.build()?;
        let places = executor.keep(session, "places", &places).await?;
        let (count, places) = (rows_scanned(&places)?, Places::collect(session.streams(&places).await?, files).await?);

        let values = names.iter().map(String::as_str).filter(|name| !PLACE_COLUMNS.contains(name));
        let rows = joined.project(values.map(as_stored))?.build()?;
        // A stored row with several partners would come several times.
        Ok((own, (count == places.rows()).then_some(Self { rows, places })))
    }

    /// The rows, if those at these places are among them.
    pub fn holding(self, wanted: &Places) -> Option<LogicalPlan> {
        self.places.contains(wanted).then_some(self.rows)
    }
}
