//! Writes the rows of a first load while its extract is still being read, so that this is never held whole.
//!
//! Without stored rows, a key's outcome depends on its own records alone. So the plan can run over one slice of the extract
//! after another, provided that no key is in two slices and that the columns stay as they began. Both are known only at the
//! end. If either fails, the files are removed and the extract is loaded as a whole. The commit takes the usual way.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use futures::StreamExt;
use tracing::{Instrument, info_span};

use super::fingerprints::{Fingerprints, Remainder, hash_of_plan};
use super::{Execution, Load, RunEnvironment};
use crate::compile::Plan;
use crate::config::Merge;
use crate::engine::{KeyGroups, has_repeats, runtime};
use crate::model::{Counts, ErasedKeys, Shortcut};
use crate::source::{Extract, Outlet};
use crate::store::{FingerprintFile, NewFiles, Table};
use crate::{Error, Result};

/// What the slices have written.
#[derive(Default)]
pub struct WrittenAhead {
    files: OnceLock<Arc<NewFiles>>,
    pub counts: Counts,
    pub fingerprints: Vec<FingerprintFile>,
}

/// One slice, once it is written.
struct Written {
    plan: String,
    counts: Counts,
    keys: Option<KeyGroups>,
    fingerprints: Vec<FingerprintFile>,
}

/// One first load, as its slices see it.
#[derive(Clone, Copy)]
struct Slicing<'a> {
    load: &'a Load<'a>,
    table: &'a Table,
    erased: &'a ErasedKeys,
    fingerprints: &'a Fingerprints,
    files: &'a OnceLock<Arc<NewFiles>>,
}

/// It ends the attempt. Nobody sees this error, as the extract is then loaded as a whole.
fn needs_whole(reason: &str) -> Error {
    Error::internal(reason)
}

/// Whether nothing in the table's rules looks at all rows together. Its columns may still rule slices out.
fn can_be_sliced(load: &Load<'_>, table: &Table) -> bool {
    let rules = load.rules;
    let is_by_key = |merge: &Merge| {
        let remembers_deletes = merge.delete_when.is_some() && !rules.sequence_by().is_empty();
        merge.surrogate_key.is_none() && !merge.orders_by_position && !remembers_deletes
    };
    let has_checks = !rules.checks.list.is_empty() || rules.checks.quarantines_unreadable;
    let is_first = table.stored.is_none() || load.flags.init;
    is_first
        && Shortcut::Streaming.is_on()
        && load.delivery.as_files().is_some()
        && rules.strategy.merge().is_some_and(is_by_key)
        && !rules.unknown_member
        && !has_checks
}

impl WrittenAhead {
    /// `None` if no slice has been written.
    pub fn files(&self) -> Option<&Arc<NewFiles>> {
        self.files.get()
    }

    /// Reads the delivery, and writes its slices. After `None` nothing is written, and the caller has to read all.
    pub async fn read_remainder(
        &mut self,
        load: &Load<'_>,
        table: &Table,
        erased: &ErasedKeys,
        fingerprints: &Fingerprints,
    ) -> Option<Remainder> {
        if !can_be_sliced(load, table) {
            return None;
        }
        match (Slicing { load, table, erased, fingerprints, files: &self.files }).read().await {
            Ok((remainder, slices)) if !slices.is_empty() => {
                tracing::debug!("streaming: {} slice(s) were written as they were read", slices.len());
                for slice in slices {
                    self.counts = self.counts + slice.counts;
                    self.fingerprints.extend(slice.fingerprints);
                }
                Some(remainder)
            }
            outcome => {
                self.discard().await;
                outcome.inspect_err(|error| tracing::debug!("whole: {:?}", error.kind())).ok().map(|(whole, _)| whole)
            }
        }
    }

    /// Removes its files, which no commit has.
    pub async fn discard(&mut self) {
        if let Some(files) = std::mem::take(self).files() {
            files.discard().await;
        }
    }
}

impl Slicing<'_> {
    /// Gives what is left of the extract, and the slices that have been written. There are none if it is too small for two.
    async fn read(self) -> Result<(Remainder, Vec<Written>)> {
        let Self { load, table, erased, fingerprints, .. } = self;
        let (outlet, slices) = Outlet::new();
        let sieve = fingerprints.sieve_with_outlet(outlet);
        // The slices that have been begun are waited for, so that none writes a file after they have been discarded.
        let has_failed = AtomicBool::new(false);
        let write = async |(number, slice)| {
            let written = self.write(slice).instrument(info_span!("slice")).await;
            let written = written.and_then(|own| own.ok_or_else(|| needs_whole("a slice has something to tell")));
            written.map(|written| (number, written)).inspect_err(|_| has_failed.store(true, Relaxed))
        };
        let slices = slices.take_while(|_| std::future::ready(!has_failed.load(Relaxed))).enumerate();
        let writes = slices.map(write).buffer_unordered(load.environment.resources.cores);
        let writing = async { writes.collect::<Vec<_>>().await.into_iter().collect::<Result<BTreeMap<_, _>>>() };
        let reading = async {
            let mut extract = load.read_and_judge(table, erased, true, Some(sieve)).await?;
            // The last rows are written beside the slices that are still under way, unless they have something to tell.
            let mut last = None;
            if extract.streamed() > 0 && !has_failed.load(Relaxed) {
                last = self.write(extract.clone()).instrument(info_span!("slice")).await?;
            }
            if last.is_some() {
                extract.hand_on_rows(&load.environment.resources);
            }
            Ok::<_, Error>((extract, last))
        };
        // Once the writing has failed, the reader finds the outlet closed.
        let (read, written) = futures::join!(reading, writing);
        let (extract, last) = read?;
        let plan = load.compile(table, erased, &extract)?;
        if extract.streamed() == 0 {
            return Ok((Remainder { extract, plan, compared: None }, Vec::new()));
        }

        let mut written: Vec<_> = written?.into_values().chain(last).collect();
        let whole_plan = hash_of_plan(&plan);
        if written.iter().any(|slice| slice.plan != whole_plan) {
            return Err(needs_whole("the last rows call for another plan"));
        }
        let mut keys: Vec<_> = written.iter_mut().filter_map(|slice| slice.keys.take()).collect();
        keys.push(KeyGroups::of(fingerprints.key_hasher(&plan)?.of_all(&extract.rows)?));
        if has_repeats(keys, load.environment.resources.cores).await? {
            return Err(needs_whole("a key is in two slices"));
        }
        Ok((Remainder { extract, plan, compared: None }, written))
    }

    async fn write(self, slice: Extract) -> Result<Option<Written>> {
        let Self { load, table, erased, fingerprints, files } = self;
        let plan = load.compile(table, erased, &slice)?;
        if plan.fingerprinting.is_none() {
            return Err(needs_whole("a key's outcome may depend on other keys"));
        }
        let files = files.get_or_init(|| NewFiles::new(table, &plan.next.columns, plan.next.split.clone()));
        let (table, environment, fingerprints) = (table.clone(), load.environment.clone(), fingerprints.clone());
        let files = files.clone();
        runtime::run(move || async move { write(&slice, &plan, &table, &environment, &fingerprints, &files).await })
            .await
    }
}

/// Runs the plan over one slice, and writes its file. Each slice has a thread of its own for this.
///
/// `None` if the slice has something to tell. Then nothing has been written.
async fn write(
    slice: &Extract,
    plan: &Plan,
    table: &Table,
    environment: &RunEnvironment,
    fingerprints: &Fingerprints,
    files: &Arc<NewFiles>,
) -> Result<Option<Written>> {
    let mut execution = Execution::new(plan, table, Some(slice), environment);
    let refusal = execution.run_slice().await?;
    let evaluation = &execution.evaluation;
    let counts = evaluation.measures.counts()?;
    // Messages and the quarantine are of the whole extract.
    if refusal.is_some() || counts.duplicates_dropped > 0 || !evaluation.notes().await?.is_empty() {
        return Ok(None);
    }

    let rows = evaluation.write(&evaluation.file_changes(), files).await?;
    Ok(Some(Written {
        plan: hash_of_plan(plan),
        counts: Counts { rows_written: i64::try_from(rows).unwrap_or(i64::MAX), ..counts },
        keys: Some(KeyGroups::of(fingerprints.key_hasher(plan)?.of_all(&slice.rows)?)),
        fingerprints: fingerprints.write(slice, plan, evaluation, files).await?.unwrap_or_default().files,
    }))
}
