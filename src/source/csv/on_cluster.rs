//! One pass through an extract's files, as the tasks of a cluster make it.

use std::collections::BTreeMap;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::decide::Choice;
use super::evidence::Evidence;
use super::faults::LastRows;
use super::findings::Findings;
use super::pass::{FileNotes, Pass, PassOutcome, PassScope};
use crate::config::CsvOptions;
use crate::engine::cluster::{Job, Task};
use crate::source::Reader;
use crate::source::cluster::{Executors, Gathered, SentExtract, TextKind};
use crate::source::find::file::Readable;
use crate::source::intake::expect::Header;
use crate::source::pieces::Stretch;
use crate::{Error, Result};

#[derive(Serialize, Deserialize)]
pub struct CsvJob {
    extract: SentExtract,
    options: CsvOptions,
    header: Header,
    choices: Vec<Choice>,
    evidence: Vec<Evidence>,
}

/// What a task has found in its stretches.
#[derive(Serialize, Deserialize)]
pub struct CsvReport {
    gathered: Gathered,
    found: Findings,
    last_rows: LastRows,
    files: BTreeMap<usize, FileNotes>,
    failure: Option<Error>,
}

impl Job for CsvJob {
    const NAME: &'static str = "read CSV";
    type Share = Vec<Stretch>;
    /// `None` if the files are out of its reach.
    type Report = Option<CsvReport>;

    fn run(self, stretches: Vec<Stretch>, task: &Task) -> BoxFuture<'_, Result<Self::Report>> {
        Box::pin(async move {
            let Self { extract, options, header, choices, evidence } = self;
            let numbers = stretches.iter().map(|stretch| stretch.file).collect();
            let read = move |reader: &Reader, files: &[Readable]| {
                let scope = PassScope::All { header: &header, choices: &choices, evidence: &evidence };
                let (pass, failure) = Pass::new(reader, &options, files, scope).read(&stretches)?;
                let columns = super::columns(&header, &choices, &pass.found.evidence);
                let is_in_vain = failure.is_some() || pass.found.any_misfit;
                let staged = pass.faults.bad_rows.with_rows((!is_in_vain).then_some(&pass.stage), columns);
                let read = pass.read;
                Ok((staged, read, (pass.found, pass.faults.last_rows(), pass.files, failure)))
            };
            let report = extract.read(numbers, task, read).await?;
            Ok(report.map(|(gathered, (found, last_rows, files, failure))| CsvReport {
                gathered,
                found,
                last_rows,
                files,
                failure,
            }))
        })
    }
}

/// The pass as if this process had made it, but for its rows. Those stay with the `executors`.
pub fn pass(
    executors: &Executors,
    reader: &Reader,
    options: &CsvOptions,
    files: &[Readable],
    (header, choices, evidence): (&Header, &[Choice], &[Evidence]),
) -> Result<PassOutcome> {
    let extract = executors.sent_extract(reader, files)?;
    let division = executors.divide(&extract, files, TextKind::Csv(options.clone()))?;
    let job = CsvJob {
        extract,
        options: options.clone(),
        header: header.clone(),
        choices: choices.to_vec(),
        evidence: evidence.to_vec(),
    };
    let mut pass = PassOutcome::new(reader, header.clone(), evidence.to_vec());
    pass.read = division.read;
    let mut all = executors.gathering(reader, files);
    for report in executors.run(&job, &division.shares)? {
        all.add(report.gathered, &pass.faults.bad_rows, &mut pass.read)?;
        pass.found.merge(report.found);
        pass.faults.add_last_rows(report.last_rows);
        pass.files.extend(report.files);
        if let Some(error) = report.failure {
            return pass.faults.bad_rows.check().and(Err(error));
        }
    }
    all.finish();
    Ok(pass)
}
