//! Names the damaged file when a scan of a stored table fails.
//!
//! The Parquet decoder reports damage without a file name, or panics. So after a failure the scan's files are checked
//! one by one, which costs nothing as long as all is well.

use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::datasource::physical_plan::ParquetSource;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties};
use futures::StreamExt;

use super::stored::StoredFiles;
use crate::Error;
use crate::store::check_data_files;

/// Puts each scan of stored files under a [`BlameExec`]. It comes last, so that the other rules see the scan itself.
#[derive(Debug)]
pub struct BlameRule;

impl PhysicalOptimizerRule for BlameRule {
    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        let wrap = |scan: Arc<dyn ExecutionPlan>| {
            Ok(match files_of(scan.as_ref()) {
                Some(files) => Transformed::yes(Arc::new(BlameExec { scan, files }) as Arc<dyn ExecutionPlan>),
                None => Transformed::no(scan),
            })
        };
        plan.transform_up(wrap).data()
    }

    fn name(&self) -> &'static str {
        "blame"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

fn files_of(plan: &dyn ExecutionPlan) -> Option<Arc<StoredFiles>> {
    let (config, _) = plan.downcast_ref::<DataSourceExec>()?.downcast_to_file_source::<ParquetSource>()?;
    config.file_groups.iter().flat_map(|group| group.iter()).next()?.extension::<Arc<StoredFiles>>().cloned()
}

#[derive(Debug)]
struct BlameExec {
    scan: Arc<dyn ExecutionPlan>,
    files: Arc<StoredFiles>,
}

/// The error of the first file that is not sound, or else the scan's own.
async fn blame(files: &StoredFiles, error: DataFusionError) -> DataFusionError {
    // A store that does not answer says nothing about the files, and would be asked for all of them in vain.
    let is_store_fault = Error::within(&error).is_some() && !is_not_found(&error);
    if is_store_fault && files.location.on_disk().is_none() {
        return error;
    }
    let all = files.files.iter().map(|(_, file)| file.clone()).collect();
    check_data_files(&files.location, files.version, all).await.err().map_or(error, Into::into)
}

fn is_not_found(error: &DataFusionError) -> bool {
    let mut causes = std::iter::successors(Some(error as &(dyn std::error::Error + 'static)), |cause| cause.source());
    causes.any(|cause| matches!(cause.downcast_ref(), Some(object_store::Error::NotFound { .. })))
}

impl DisplayAs for BlameExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("BlameExec")
    }
}

impl ExecutionPlan for BlameExec {
    fn name(&self) -> &'static str {
        "BlameExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        self.scan.properties()
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.scan]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        let scan = children.pop().unwrap_or_else(|| self.scan.clone());
        Ok(Arc::new(Self { scan, files: self.files.clone() }))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let files = self.files.clone();
        let batches = AssertUnwindSafe(self.scan.execute(partition, context)?).catch_unwind().then(move |outcome| {
            let files = files.clone();
            async move {
                let error = match outcome {
                    Ok(Ok(batch)) => return Ok(batch),
                    Ok(Err(error)) => error,
                    Err(_) => DataFusionError::Internal(format!("the scan of {} stopped unexpectedly", files.location)),
                };
                Err(blame(&files, error).await)
            }
        });
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
