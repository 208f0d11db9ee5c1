//! One pass through an extract's files, as the tasks of a cluster make it.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::Decoding;
use super::pass::{Found, Pass, add_names};
use super::rows::JsonFiles;
use super::survey::Shapes;
use crate::Result;
use crate::engine::cluster::{Job, Task};
use crate::model::SourceFile;
use crate::source::Reader;
use crate::source::cluster::{Executors, Gathered, SentExtract, TextKind};
use crate::source::find::file::Readable;
use crate::source::intake::bad_rows::StagedRows;
use crate::source::pieces::Stretch;

#[derive(Serialize, Deserialize)]
pub struct JsonJob {
    extract: SentExtract,
    records: Option<String>,
    shapes: Shapes,
    /// The shapes are only those of the first rows.
    surveys: bool,
    decodes: bool,
}

impl Job for JsonJob {
    const NAME: &'static str = "read JSON";
    type Share = Vec<Stretch>;
    /// `None` if the files are out of its reach.
    type Report = Option<(Gathered, Found)>;

    fn run(self, stretches: Vec<Stretch>, task: &Task) -> BoxFuture<'_, Result<Self::Report>> {
        Box::pin(async move {
            let Self { extract, records, shapes, surveys, decodes } = self;
            let numbers = stretches.iter().map(|stretch| stretch.file).collect();
            let read = move |reader: &Reader, files: &[Readable]| {
                let all = JsonFiles::new(reader, records.as_deref(), None, files);
                let decoding = decodes.then(|| Decoding::new(&all, shapes.types(&all))).transpose()?;
                let (found, read) = Pass::new(&all, surveys.then_some(&shapes), decoding.as_ref()).read(&stretches)?;
                let is_in_vain = found.has_given_up || found.failure.is_some();
                let staged = decoding.filter(|_| !is_in_vain).map(|decoding| decoding.intake.staged());
                Ok((staged.unwrap_or_else(StagedRows::default), read, found))
            };
            extract.read(numbers, task, read).await
        })
    }
}

/// The pass as if this process had made it, but for its rows. Those stay with the `executors`.
pub fn pass(
    executors: &Executors,
    of: &JsonFiles<'_>,
    (shapes, surveys): (&Shapes, bool),
    decoding: Option<&Decoding<'_>>,
) -> Result<(Found, BTreeMap<usize, SourceFile>)> {
    let extract = executors.sent_extract(of.reader, of.files)?;
    let records = of.records.map(str::to_owned);
    let mut division = executors.divide(&extract, of.files, TextKind::Json { records: records.clone() })?;
    let job = JsonJob { extract, records, shapes: shapes.clone(), surveys, decodes: decoding.is_some() };

    // A part of a file is taken to have a row on each line before it. If not, its messages would name the wrong rows.
    let mut reports = executors.run(&job, &division.shares)?;
    if correct_row_numbers(&mut division.shares, &reports) {
        executors.remember(&division);
        reports = executors.run(&job, &division.shares)?;
    }

    let mut all = executors.gathering(of.reader, of.files);
    let mut found = Found::default();
    for (gathered, own) in reports {
        match decoding {
            Some(decoding) => all.add(gathered, &decoding.intake.bad_rows, &mut division.read)?,
            None => all.add_without_rows(gathered, &mut division.read),
        }
        found.witnesses.extend(own.witnesses);
        for (file, names) in own.names {
            add_names(found.names.entry(file).or_default(), names);
        }
        found.has_given_up |= own.has_given_up;
        found.failure = own.failure;
        if found.failure.is_some() {
            break;
        }
    }
    all.finish();
    Ok((found, division.read))
}

/// Gives each part the number of rows that those before it have really had, and tells whether that has changed any.
fn correct_row_numbers(shares: &mut [Vec<Stretch>], reports: &[(Gathered, Found)]) -> bool {
    let mut before = BTreeMap::<usize, usize>::new();
    let mut has_changed = false;
    for (share, (_, found)) in shares.iter_mut().zip(reports) {
        for Stretch { file, part } in share {
            let Some(part) = part else { continue };
            let own = found.rows.get(file).map_or(0, |end| end - part.rows_before);
            let before = before.entry(*file).or_default();
            has_changed |= std::mem::replace(&mut part.rows_before, *before) != *before;
            *before += own;
        }
        // What follows a fault is not looked at.
        if found.failure.is_some() {
            break;
        }
    }
    has_changed
}
