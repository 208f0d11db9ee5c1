//! An extract that is a `DataFrame`: a query's result, or a timeline's snapshots.

use std::sync::Arc;

use datafusion::common::runtime::JoinSet;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::prelude::DataFrame;
use futures::TryStreamExt;
use futures::future::BoxFuture;

use super::intake::typed::{Intake, Part};
use super::parquet::TableCalendars;
use super::{Delivery, Extract, Label, Reader};
use crate::model::SourceFile;
use crate::{Error, Result};

pub struct FrameDelivery {
    rows: DataFrame,
    label: Label,
}

impl FrameDelivery {
    /// `name` stands for the rows in messages.
    pub fn new(name: &str, rows: DataFrame) -> Self {
        Self { rows, label: Label { shown: name.to_owned(), ..Label::default() } }
    }
}

impl Delivery for FrameDelivery {
    fn label(&self) -> &Label {
        &self.label
    }

    fn read<'a>(&'a self, reader: &'a Reader) -> BoxFuture<'a, Result<Extract>> {
        Box::pin(async move { read_frame(reader, &self.label.shown, self.rows.clone()).await })
    }
}

/// Rows that DataFusion gives: those of a Delta table, or of a query.
pub struct Frame {
    /// Stands for it in messages.
    pub name: String,
    pub rows: DataFrame,
    pub calendars: TableCalendars,
    /// The columns whose values are in the Delta log, where there is only one calendar.
    pub partitions: Vec<String>,
}

impl Frame {
    async fn push_all(
        &self,
        intake: &Intake,
        index: usize,
        partition: usize,
        mut batches: SendableRecordBatchStream,
    ) -> Result<()> {
        let mut place = 0;
        while let Some(batch) = batches.try_next().await.map_err(|error| Error::from(error).at(&self.name))? {
            let mut columns = batch.columns().to_vec();
            for (&at, spec) in intake.places(index).iter().zip(intake.specs()) {
                if !self.partitions.contains(batch.schema_ref().field(at).name()) {
                    let rebased = self.calendars.rebase(spec, &columns[at]);
                    columns[at] = rebased.map_err(|error| error.at(format!("{}: column {}", self.name, spec.name)))?;
                }
            }
            intake.push((index << 16 | partition, place), index, None, batch.num_rows(), |at| columns[at].clone())?;
            place += 1;
        }
        Ok(())
    }
}

pub async fn read_frames(reader: &Reader, frames: Vec<Frame>, files: Vec<SourceFile>) -> Result<Extract> {
    let parts: Vec<_> =
        frames.iter().map(|frame| Part::named(&frame.name, frame.rows.schema().inner().clone())).collect();
    let intake = Arc::new(Intake::new(reader, &parts)?);
    if !reader.keeps_rows {
        return intake.finish(files);
    }
    let mut tasks = JoinSet::<Result<()>>::new();
    for (index, frame) in frames.into_iter().map(Arc::new).enumerate() {
        let streams = frame.rows.clone().execute_stream_partitioned().await;
        for (partition, batches) in streams.map_err(|error| Error::from(error).at(&frame.name))?.into_iter().enumerate()
        {
            let (frame, intake) = (frame.clone(), intake.clone());
            tasks.spawn(async move { frame.push_all(&intake, index, partition, batches).await });
        }
    }
    while let Some(done) = tasks.join_next().await {
        done??;
    }
    intake.finish(files)
}

async fn read_frame(reader: &Reader, name: &str, rows: DataFrame) -> Result<Extract> {
    let frame = Frame { name: name.to_owned(), rows, calendars: TableCalendars::default(), partitions: Vec::new() };
    read_frames(reader, vec![frame], Vec::new()).await
}
