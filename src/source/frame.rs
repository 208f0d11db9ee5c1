//! An extract that is a `DataFrame`: a query's result, or a timeline's snapshots.

use std::sync::Arc;

use datafusion::common::runtime::JoinSet;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::prelude::DataFrame;
use futures::TryStreamExt;
use futures::future::BoxFuture;

use super::cluster::read_query;
use super::intake::typed::{BatchPlace, Intake, Part, RowNumbers};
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
        let name = self.label.shown.clone();
        let frame =
            Frame { name, rows: self.rows.clone(), calendars: TableCalendars::default(), partitions: Vec::new() };
        Box::pin(async move {
            match read_query(reader, &frame.name, &frame.rows).await? {
                Some(extract) => Ok(extract),
                None => read_frames(reader, vec![frame], Vec::new()).await,
            }
        })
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
        part: usize,
        stream: usize,
        mut batches: SendableRecordBatchStream,
    ) -> Result<()> {
        let mut number = 0;
        while let Some(batch) = batches.try_next().await.map_err(|error| Error::from(error).at(&self.name))? {
            let mut columns = Vec::new();
            for (&at, spec) in intake.places(part).iter().zip(intake.specs()) {
                let values = batch.column(at);
                let is_partition = self.partitions.contains(batch.schema_ref().field(at).name());
                let rebased = if is_partition { Ok(values.clone()) } else { self.calendars.rebase(spec, values) };
                columns.push(rebased.map_err(|error| error.at(format!("{}: column {}", self.name, spec.name)))?);
            }
            let rows = RowNumbers::Unknown { stream, batch: number };
            intake.push(BatchPlace { part, rows }, batch.num_rows(), &columns)?;
            number += 1;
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
        let streams = streams.map_err(|error| Error::from(error).at(&frame.name))?;
        for (partition, batches) in streams.into_iter().enumerate() {
            let frame = frame.clone();
            let intake = intake.clone();
            tasks.spawn(async move { frame.push_all(&intake, index, partition, batches).await });
        }
    }
    while let Some(done) = tasks.join_next().await {
        done??;
    }
    intake.finish(files)
}
