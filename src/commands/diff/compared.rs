//! Two states of a table, row beside row.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::RecordBatch;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, lit};
use datafusion::prelude::DataFrame;

use crate::clock::Time;
use crate::compile::compiler_of;
use crate::compile::reading::{Comparison, StandingRows};
use crate::engine::{Resources, Session, fit_columns, stored_rows};
use crate::model::row_change::{Row, json_value};
use crate::store::{DataFile, Stored, Table};
use crate::text::{has_name, same_name};
use crate::types::{self, Column, time_value};
use crate::{Error, Result};

/// What has changed, in the columns of a comparison's plan.
pub struct Compared {
    pub rows: DataFrame,
    pub comparison: Comparison,
}

/// One of the two states.
pub struct Side {
    pub rows: LogicalPlan,
    /// Those of its columns that are compared.
    pub columns: Vec<Column>,
}

impl Side {
    /// All rows, in all their columns.
    pub fn whole(rows: LogicalPlan) -> Self {
        Self { columns: types::columns_of(rows.schema().as_arrow()), rows }
    }

    /// Those of some stored rows that count as being there.
    pub async fn standing(session: Session, rows: LogicalPlan, standing: StandingRows) -> Result<Self> {
        let Some(read) = standing.read else { return Ok(Self { rows, columns: standing.columns }) };
        session.bind("target", rows)?;
        Ok(Self { rows: session.read(&read).await?, columns: standing.columns })
    }
}

impl Compared {
    /// Compares two states in the columns of either, but for the `left_out`. Without a `key`, whole rows come and go.
    pub async fn of(session: Session, old: Side, new: Side, key: Vec<String>, left_out: &[String]) -> Result<Self> {
        let mut columns = joint_columns(&old.columns, &new.columns);
        columns.retain(|column| !has_name(left_out, &column.name));
        let comparison = Comparison { columns, key, has_late_rows: false };
        let columns = comparison.input_columns();
        Self::sides(session, fit_columns(old.rows, &columns)?, fit_columns(new.rows, &columns)?, comparison).await
    }

    pub async fn sides(
        session: Session,
        old_rows: LogicalPlan,
        new_rows: LogicalPlan,
        comparison: Comparison,
    ) -> Result<Self> {
        session.bind("old_rows", old_rows)?;
        session.bind("new_rows", new_rows)?;
        Ok(Self { rows: session.frame(session.read(&comparison.plan()?).await?), comparison })
    }

    /// The rows as the input of the plans in [`crate::compile::changes`].
    pub fn stamped(&self, changed_at: Option<Time>, execution_id: Option<i64>) -> Result<LogicalPlan> {
        let mut names = vec!["change".to_owned()];
        for number in 1..=self.comparison.columns.len() {
            names.extend([format!("old_{number}"), format!("new_{number}")]);
        }
        let mut columns = Vec::new();
        for (column, name) in self.rows.schema().columns().into_iter().zip(names) {
            columns.push(Expr::Column(column).alias(name));
        }
        columns.push(lit(time_value(changed_at)).alias("changed_at"));
        columns.push(Expr::Literal(execution_id.into(), None).alias("_execution_id"));
        Ok(LogicalPlanBuilder::from(self.rows.logical_plan().clone()).project(columns)?.build()?)
    }
}

/// The old and the new values in a row of a comparison's plan.
pub fn sides_of(batch: &RecordBatch, row: usize, columns: &[Column]) -> (Row, Row) {
    let mut old = Row::new();
    let mut new = Row::new();
    for (column, [old_values, new_values]) in columns.iter().zip(batch.columns()[1..].as_chunks().0) {
        old.insert(column.name.clone(), json_value(old_values, row));
        new.insert(column.name.clone(), json_value(new_values, row));
    }
    (old, new)
}

/// This holds the files that only one version has against those that only a later one has, in all columns but the `left_out`.
pub async fn by_files(
    table: &Table,
    before: &Stored,
    after: &Stored,
    left_out: &[String],
    resources: &Arc<Resources>,
) -> Result<Compared> {
    let standing = |stored: &Stored| compiler_of(stored.definition()).standing_rows(stored.definition());
    let old = standing(before)?;
    let new = standing(after)?;
    let key = if old.key == new.key { new.key.clone() } else { Vec::new() };
    let old = rows_only_in(table, before, after, old, resources).await?;
    let new = rows_only_in(table, after, before, new, resources).await?;
    Compared::of(Session::new(resources, before.rows().max(after.rows())), old, new, key, left_out).await
}

/// The columns of both versions, each in a type that holds the values of both.
pub fn joint_columns(old: &[Column], new: &[Column]) -> Vec<Column> {
    let mut columns = new.to_vec();
    for old in old {
        match columns.iter_mut().find(|new| same_name(&new.name, &old.name)) {
            Some(_) if old.undecided => {}
            Some(new) => new.data_type = types::common_type(&new.data_type, &old.data_type).unwrap_or(types::TEXT),
            None => columns.push(old.clone()),
        }
    }
    columns
}

/// The standing rows in those files of one version that the other version lacks.
async fn rows_only_in(
    table: &Table,
    own: &Stored,
    other: &Stored,
    standing: StandingRows,
    resources: &Arc<Resources>,
) -> Result<Side> {
    let shared: HashSet<_> = other.files.iter().map(DataFile::identity).collect();
    let is_own = |file: &DataFile| !shared.contains(&file.identity());
    if !table.has_files(&own.files.iter().filter(|file| is_own(file)).cloned().collect::<Vec<_>>()).await? {
        let remover = table.loaded()?.state.remover_of(own.version);
        let fault = format!("{remover} has removed the files that would show what this run changed");
        let help = "`pipetree log` still has its counts; only scd2 tables and timelines keep their past in their rows";
        return Err(Error::table(fault).with_help(help));
    }
    Side::standing(Session::new(resources, own.rows()), stored_rows(&table.location, own, is_own)?, standing).await
}
