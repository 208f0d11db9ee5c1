//! The result of a `logic` query, as the tasks of a cluster work it out and take it in.

use std::collections::BTreeMap;
use std::sync::Arc;

use datafusion::prelude::DataFrame;
use futures::TryStreamExt;
use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::{Gathered, SentExtract};
use crate::Result;
use crate::engine::cluster::{Job, SharedRows, Task, run_query};
use crate::source::intake::typed::{BatchPlace, Intake, Layout, Part, RowNumbers};
use crate::source::{Extract, Reader};

/// Gives a query's rows the table's types, and shuffles them by its key.
#[derive(Serialize, Deserialize)]
pub struct IntakeJob {
    extract: SentExtract,
    layout: Layout,
    rows: Arc<SharedRows>,
}

impl Job for IntakeJob {
    const NAME: &'static str = "take a query's rows in";
    /// Some buckets of the rows.
    type Share = Vec<usize>;
    type Report = Gathered;

    fn run(self, buckets: Vec<usize>, task: &Task) -> BoxFuture<'_, Result<Gathered>> {
        Box::pin(async move {
            let intake = Intake::with_layout(&self.extract.reader(task), self.layout);
            let stream = buckets.first().copied().unwrap_or(0);
            let mut batches = self.rows.read(buckets.into_iter(), intake.places(0).to_vec());
            let mut number = 0;
            while let Some(batch) = batches.try_next().await? {
                let place = BatchPlace { part: 0, rows: RowNumbers::Unknown { stream, batch: number } };
                intake.push(place, batch.num_rows(), batch.columns())?;
                number += 1;
            }
            self.extract.write(intake.staged(), task).await
        })
    }
}

/// `None` if the query is to run in this process. `name` stands for it in messages.
pub async fn read_query(reader: &Reader, name: &str, query: &DataFrame) -> Result<Option<Extract>> {
    let Some(executors) = reader.executors() else { return Ok(None) };
    let intake = Intake::new(reader, &[Part::named(name, query.schema().inner().clone())])?;
    let running = run_query(&executors.workplace, query.clone(), &reader.resources);
    let Some(rows) = running.await.map_err(|error| error.at(name))? else {
        executors
            .decline("it comes from a query with a part that executors lack, such as recursion or `generate_series`");
        return Ok(None);
    };

    let tasks = executors.workplace.buckets(rows.rows()).min(rows.buckets());
    let shares: Vec<Vec<_>> = (0..tasks).map(|task| (task..rows.buckets()).step_by(tasks).collect()).collect();
    let extract = SentExtract::new(reader, &[], executors.workplace.buckets(rows.rows()))?;
    let job = IntakeJob { extract, layout: intake.layout().clone(), rows };
    let reports = executors.workplace.run(&job, &shares).await?;

    let reader = reader.clone();
    let gather = move || {
        let Some(executors) = reader.executors() else { return Ok(None) };
        let mut all = executors.gathering(&reader, &[]);
        for gathered in reports {
            all.add(gathered, &intake.bad_rows, &mut BTreeMap::new())?;
        }
        all.finish();
        intake.finish(Vec::new()).map(Some)
    };
    tokio::task::spawn_blocking(gather).await?
}
