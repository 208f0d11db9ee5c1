//! Fetches stored rows by their ids.
//!
//! `FROM target WHERE _row_id IN (SELECT …)` would read the whole table. This rule runs the subquery first, and reads only
//! those rows. A few rows of each page cost as much as all, so the step that compares keeps the stored rows which it has
//! matched. If the wanted rows are among those, no file is read again.

use std::sync::Arc;

use datafusion::logical_expr::expr::InSubquery;
use datafusion::logical_expr::{Expr, Filter, LogicalPlan, LogicalPlanBuilder, ident, in_subquery};
use parking_lot::Mutex;

use crate::Result;
use crate::engine::interpreter::rows_scanned;
use crate::engine::scan::row_ids::RowIds;
use crate::engine::{Session, Target};
use crate::model::{Shortcut, thresholds};

pub struct Fetcher {
    target: Target,
    row_id: String,
    matched: Mutex<Option<MatchedRows>>,
}

#[derive(Clone)]
struct MatchedRows {
    /// They have the columns of `target`.
    rows: LogicalPlan,
    ids: RowIds,
}

impl Fetcher {
    /// `None` if no row can be fetched from the files as it is.
    pub fn of(target: &Target) -> Option<Self> {
        if target.files().is_empty() || target.shape.rewrites_all {
            return None;
        }
        Some(Self { target: target.clone(), row_id: target.shape.row_id.clone()?, matched: Mutex::default() })
    }

    /// The ids that a relation has.
    pub async fn ids_in(&self, rows: &LogicalPlan, session: &Session) -> Result<RowIds> {
        let ids = LogicalPlanBuilder::from(rows.clone()).project([ident(&self.row_id)])?.build()?;
        let ids = session.executor.at_hand(session, ids).await?;
        RowIds::collect(session.streams(&ids).await?, self.target.files()).await
    }

    /// The subquery of a filter that takes rows of `target` by their ids.
    fn wanted_ids<'p>(&self, filter: &'p Filter) -> Option<&'p LogicalPlan> {
        let Expr::InSubquery(InSubquery { expr, subquery, negated: false }) = &filter.predicate else { return None };
        let is_by_id = matches!(expr.as_ref(), Expr::Column(column) if column.name == self.row_id);
        let is_of_target =
            matches!(filter.input.as_ref(), LogicalPlan::SubqueryAlias(rows) if rows.alias.table() == "target");
        (is_by_id && is_of_target && subquery.outer_ref_columns.is_empty()).then_some(&subquery.subquery)
    }

    /// A plan for the same rows, which reads no others if the step is such a filter.
    pub async fn read_only_wanted_rows(&self, step: LogicalPlan, session: &Session) -> Result<LogicalPlan> {
        let (top, projection) = match &step {
            LogicalPlan::Projection(projection) => (projection.input.as_ref(), Some(projection.expr.clone())),
            other => (other, None),
        };
        let LogicalPlan::Filter(filter) = top else { return Ok(step) };
        let Some(ids) = self.wanted_ids(filter) else { return Ok(step) };
        let wanted = self.ids_in(ids, session).await?;

        let matched = self.matched.lock().clone();
        let (rows, has_others) = match matched {
            Some(matched) if !wanted.is_empty() && matched.ids.contains(&wanted) => {
                tracing::debug!("partners: the leaving rows are those that were compared");
                (matched.rows, matched.ids != wanted)
            }
            _ => (self.target.input_of(Some(&wanted))?, false),
        };
        let mut rows = LogicalPlanBuilder::from(rows).alias("target")?;
        if has_others {
            rows = rows.filter(filter.predicate.clone())?;
        }
        if let Some(columns) = projection {
            rows = rows.project(columns)?;
        }
        Ok(rows.build()?)
    }

    /// Stages the ids of a step that picks stored rows, and gives a plan that reads those rows.
    pub async fn stage_ids(&self, name: &str, step: LogicalPlan, session: &Session) -> Result<LogicalPlan> {
        let ids_of = |rows| LogicalPlanBuilder::from(rows).project([ident(&self.row_id)])?.build();
        // A subquery has to end in a projection.
        let ids = ids_of(session.keep(name, &ids_of(step)?).await?)?;
        let stored = LogicalPlanBuilder::from(session.relation("target").await?).alias("target")?;
        let rows = stored.filter(in_subquery(ident(&self.row_id), Arc::new(ids)))?.build()?;
        self.read_only_wanted_rows(rows, session).await
    }

    /// Stages a step that joins the stored rows, and keeps those that it lets through.
    pub async fn stage_with_matches(&self, name: &str, step: &LogicalPlan, session: &Session) -> Result<LogicalPlan> {
        // Less than a batch is read again sooner than this is planned.
        let stored_rows: usize = self.target.files().iter().map(|file| file.rows).sum();
        let is_wanted = stored_rows >= thresholds().batch_rows && Shortcut::Partners.is_on();
        let carrying = if is_wanted { self.carrying_stored_columns(step)? } else { None };
        let Some((wider, names)) = carrying else { return session.keep(name, step).await };

        let both = LogicalPlanBuilder::from(session.keep(name, &wider).await?);
        let as_stored = |name: &String| ident(carried_name(name)).alias(name);
        let joined = both.clone().filter(ident(carried_name(&self.row_id)).is_not_null())?;
        let ids = session.keep("ids", &joined.clone().project([as_stored(&self.row_id)])?.build()?).await?;
        let matches = rows_scanned(&ids)?;
        let ids = self.ids_in(&ids, session).await?;
        // A stored row that has matched several would come several times.
        if matches == ids.count() {
            let rows = joined.project(names.iter().map(as_stored))?.build()?;
            *self.matched.lock() = Some(MatchedRows { rows, ids });
        }

        let own_columns = both.schema().columns().into_iter().take(step.schema().fields().len());
        Ok(both.clone().project(own_columns.map(Expr::Column))?.build()?)
    }

    /// The plan with the columns of the stored rows after its own, and their names.
    ///
    /// `None` unless it only picks rows and columns from a join that has all of them.
    fn carrying_stored_columns(&self, plan: &LogicalPlan) -> Result<Option<(LogicalPlan, Vec<String>)>> {
        if !matches!(plan, LogicalPlan::Projection(_) | LogicalPlan::Filter(_) | LogicalPlan::SubqueryAlias(_)) {
            return Ok(None);
        }
        let is_projection = matches!(plan, LogicalPlan::Projection(_));
        let input = plan.inputs()[0];
        let available = input.schema().columns();
        let mut exprs = plan.expressions();

        if is_projection && matches!(input, LogicalPlan::Join(_)) {
            let Some(id) = available.iter().find(|column| column.name == self.row_id) else { return Ok(None) };
            let mut names = Vec::new();
            for column in available.iter().filter(|column| column.relation == id.relation) {
                exprs.push(Expr::Column(column.clone()).alias(carried_name(&column.name)));
                names.push(column.name.clone());
            }
            if names.len() != self.target.shape.columns.len() + 1 {
                return Ok(None);
            }
            return Ok(Some((plan.with_new_exprs(exprs, vec![input.clone()])?, names)));
        }

        let Some((wider, names)) = self.carrying_stored_columns(input)? else { return Ok(None) };
        if is_projection {
            exprs.extend(wider.schema().columns().into_iter().skip(available.len()).map(Expr::Column));
        }
        Ok(Some((plan.with_new_exprs(exprs, vec![wider])?, names)))
    }
}

/// What a stored column is called while it is carried along. No other has such a name, as names are trimmed.
fn carried_name(name: &str) -> String {
    format!(" stored {name}")
}
