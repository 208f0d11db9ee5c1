//! Does the heavy part of a load on a cluster.

use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use super::plans::{Distributor, is_at_hand, reads_rows_held_here};
use super::{Workplace, table_files};
use crate::engine::Session;
use crate::engine::executor::{Boxed, Executor, Writing};
use crate::engine::interpreter::rows_scanned;
use crate::store::NewFiles;

pub struct ClusterExecutor {
    pub workplace: Arc<Workplace>,
    /// The columns by which the steps bring rows together.
    pub key: Vec<String>,
}

impl ClusterExecutor {
    fn distributor<'a>(&'a self, session: &'a Session) -> Distributor<'a> {
        Distributor::new(&self.workplace, session, 0)
    }
}

impl Executor for ClusterExecutor {
    fn import<'a>(&'a self, session: &'a Session, name: &'a str, rows: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        Box::pin(async move {
            let distributor = Distributor::new(&self.workplace, session, rows_scanned(&rows)?);
            if !reads_rows_held_here(&rows)? {
                return Ok(rows);
            }
            Arc::new(distributor.upload(&rows, &self.key).await?).plan(name)
        })
    }

    fn is_this_process(&self) -> bool {
        false
    }

    fn stage<'a>(&'a self, session: &'a Session, name: &'a str, rows: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        self.distributor(session).stage(name, rows)
    }

    fn at_hand<'a>(&'a self, session: &'a Session, rows: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        Box::pin(async move {
            if is_at_hand(&rows)? {
                return Ok(rows);
            }
            let optimized = session.state().optimize(&rows)?;
            if is_at_hand(&optimized)? { Ok(rows) } else { self.stage(session, "rows", optimized).await }
        })
    }

    fn write<'a>(&'a self, session: &'a Session, writing: Writing<'a>, files: &'a Arc<NewFiles>) -> Boxed<'a, usize> {
        Box::pin(async move {
            let staying = session.state().optimize(&writing.staying)?;
            let added = session.state().optimize(&writing.added)?;
            table_files::write(self.distributor(session), Writing { staying, added, ..writing }, files).await
        })
    }
}
