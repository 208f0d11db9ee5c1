//! Names the damaged file when a scan of a stored table fails.
//!
//! The Parquet decoder reports damage without a file name, or panics. So after a failure the scan's files are checked
//! one by one, which costs nothing as long as all is well.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use datafusion::datasource::physical_plan::ParquetSource;
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::StreamExt;

use super::stored::StoredFiles;
use crate::Error;
use crate::engine::pass_through::{PhysicalPlan, pass_through};
use crate::store::check_data_files;

/// Watches each scan of stored files. It comes last, so that the other rules see the scan itself.
pub fn watch_scan(scan: &PhysicalPlan) -> Option<PhysicalPlan> {
    let files = files_of(scan.as_ref())?;
    let run = move |scan, partition, context| run_scan(scan, files.clone(), partition, context);
    Some(pass_through("DamagedFileExec", scan, scan, run))
}

fn files_of(plan: &dyn ExecutionPlan) -> Option<Arc<StoredFiles>> {
    let (config, _) = plan.downcast_ref::<DataSourceExec>()?.downcast_to_file_source::<ParquetSource>()?;
    config.file_groups.iter().flat_map(|group| group.iter()).next()?.extension::<Arc<StoredFiles>>().cloned()
}

/// The error of the first file that is not sound, or else the scan's own.
async fn name_damaged_file(files: &StoredFiles, error: DataFusionError) -> DataFusionError {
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

fn run_scan(
    scan: PhysicalPlan,
    files: Arc<StoredFiles>,
    partition: usize,
    context: Arc<TaskContext>,
) -> Result<SendableRecordBatchStream> {
    let batches = AssertUnwindSafe(scan.execute(partition, context)?).catch_unwind().then(move |outcome| {
        let files = files.clone();
        async move {
            let error = match outcome {
                Ok(Ok(batch)) => return Ok(batch),
                Ok(Err(error)) => error,
                Err(_) => DataFusionError::Internal(format!("the scan of {} stopped unexpectedly", files.location)),
            };
            Err(name_damaged_file(&files, error).await)
        }
    });
    Ok(Box::pin(RecordBatchStreamAdapter::new(scan.schema(), batches)))
}
