//! Hands streams of rows to writers that work side by side.

use std::sync::Arc;

use datafusion::common::runtime::JoinSet;
use datafusion::execution::SendableRecordBatchStream;
use futures::TryStreamExt;

use crate::Result;
use crate::model::thresholds;
use crate::store::{NewFiles, Writer};

/// How many writers to have for so many rows. Each leaves a file, so each must get enough for one that is not small.
pub fn writers_for(rows: usize, cores: usize) -> usize {
    (rows / (thresholds().file_rows * 2 / 3).max(1)).clamp(1, cores.max(1))
}

/// Each adds to the file that its last rows left open, so a run leaves few small files.
pub struct Writers(Vec<Writer>);

impl Writers {
    pub fn new(files: &Arc<NewFiles>, count: usize) -> Self {
        Self((0..count).map(|_| files.writer()).collect())
    }

    /// Writes all rows of the streams, and counts them.
    pub async fn write(&mut self, streams: Vec<SendableRecordBatchStream>) -> Result<usize> {
        let mut shares: Vec<Vec<_>> = self.0.iter().map(|_| Vec::new()).collect();
        streams.into_iter().enumerate().for_each(|(at, stream)| shares[at % self.0.len()].push(stream));
        let mut tasks = JoinSet::<Result<(Writer, usize)>>::new();
        for (mut writer, share) in self.0.drain(..).zip(shares) {
            tasks.spawn(async move {
                let mut batches = futures::stream::select_all(share);
                let mut rows = 0;
                while let Some(batch) = batches.try_next().await? {
                    rows += batch.num_rows();
                    writer.write(&batch).await?;
                }
                Ok((writer, rows))
            });
        }
        let mut written = 0;
        while let Some(done) = tasks.join_next().await {
            let (writer, rows) = done??;
            self.0.push(writer);
            written += rows;
        }
        Ok(written)
    }

    pub async fn finish(self) -> Result<()> {
        let mut tasks = JoinSet::new();
        self.0.into_iter().for_each(|writer| _ = tasks.spawn(writer.finish()));
        while let Some(done) = tasks.join_next().await {
            done??;
        }
        Ok(())
    }
}

/// Writes the streams with this many writers.
pub async fn write_files(streams: Vec<SendableRecordBatchStream>, writers: usize, files: &Arc<NewFiles>) -> Result<()> {
    let mut writers = Writers::new(files, writers);
    writers.write(streams).await?;
    writers.finish().await
}
