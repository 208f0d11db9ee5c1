//! A Parquet extract, as the tasks of a cluster read it.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::chores::{Chore, Chores, Footer, Hashes};
use crate::Result;
use crate::engine::cluster::{Job, Task};
use crate::source::Reader;
use crate::source::cluster::{Executors, Gathered, SentExtract};
use crate::source::find::file::Readable;
use crate::source::intake::typed::{Intake, Layout};

#[derive(Serialize, Deserialize)]
pub struct ParquetJob {
    extract: SentExtract,
    layout: Layout,
}

impl Job for ParquetJob {
    const NAME: &'static str = "read Parquet";
    /// Its chores, and what the client has seen of their files.
    type Share = (Vec<Chore>, BTreeMap<usize, Footer>);
    /// `None` if the files are out of its reach.
    type Report = Option<(Gathered, Hashes)>;

    fn run(self, (chores, footers): Self::Share, task: &Task) -> BoxFuture<'_, Result<Self::Report>> {
        Box::pin(async move {
            let Self { extract, layout } = self;
            let numbers = footers.keys().copied().collect();
            let read = move |reader: &Reader, files: &[Readable]| {
                let intake = Intake::with_layout(reader, layout);
                let hashes = Chores::new(reader, &intake, files, &footers, Readable::cursor_in_place).run(&chores)?;
                Ok((intake.staged(), BTreeMap::new(), hashes))
            };
            extract.read(numbers, task, read).await
        })
    }
}

/// Has the chores done. The `intake` gets all but the rows, which stay with the `executors`.
pub fn run(
    executors: &Executors,
    reader: &Reader,
    intake: &Intake,
    files: &[Readable],
    (footers, chores): (&BTreeMap<usize, Footer>, Vec<Chore>),
) -> Result<Hashes> {
    // A chore that hashes is light, and goes with those that decode the same bytes.
    let mut shares = Vec::new();
    for chores in executors.in_shares(files, chores, Chore::decoded_bytes) {
        let own = chores.iter().map(|chore| (chore.file, footers[&chore.file].clone())).collect();
        shares.push((chores, own));
    }
    let job = ParquetJob { extract: executors.sent_extract(reader, files)?, layout: intake.layout().clone() };
    let mut all = executors.gathering(reader, files);
    let mut hashes = Hashes::new();
    for (gathered, own) in executors.run(&job, &shares)? {
        all.add(gathered, &intake.bad_rows, &mut BTreeMap::new())?;
        hashes.extend(own);
    }
    all.finish();
    Ok(hashes)
}
