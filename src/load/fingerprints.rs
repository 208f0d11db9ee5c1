//! Spares a load the records that have come before, and remembers those of this one for the next.
//!
//! A fingerprint proves that a record has given or confirmed the current row of its key, under the same settings and the
//! same SQL. The plan would call it unchanged, so neither it nor that row enters the plan, which only gets their number.
//! Whenever that is in doubt the extract is read again, and everything is compared.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::AsArray;
use futures::TryStreamExt;

use super::Load;
use crate::compile::{PASSED_OVER, Plan, may_have_fingerprints, sha256};
use crate::config::{Checks, Rules};
use crate::engine::{Evaluation, KeyHasher, Known, Outlived, RowIds, Target};
use crate::model::{ErasedKeys, Shortcut, thresholds};
use crate::source::{Extract, Outlet, Sieve, Sifted};
use crate::store::{Fingerprint, FingerprintFile, FingerprintList, NewFiles, Table};
use crate::{Error, Result, types};

/// The most fingerprints in one file.
const FILE_FINGERPRINTS: usize = 1 << 18;

/// All are written anew once one in this many no longer holds, or once this many small files have been added.
const WORN: usize = 4;
const ADDED_FILES: usize = 32;

/// The fingerprints of one load.
#[derive(Clone)]
pub struct Fingerprints {
    known: Arc<Known>,
    /// What the last load has left, whether or not `known` is from that.
    earlier: Option<FingerprintList>,
    /// The hash of this load's settings.
    settings: String,
    /// Once the extract is read: the earlier files that stay, as most of what they have still holds, and what to add of the known ones.
    staying: Vec<FingerprintFile>,
    outlived: Outlived,
}

/// An extract without the records that have come before, and what else the load needs for it.
pub struct Remainder {
    pub extract: Extract,
    pub plan: Plan,
    /// The stored rows that are not those of the records passed over. `None` if there are no such records.
    pub compared: Option<RowIds>,
}

/// The texts that are hashed may change with any release, which then starts without fingerprints.
fn hash_of_settings(rules: &Rules) -> String {
    // The checks are in the plan.
    let rules = Rules { checks: Checks::default(), ..rules.clone() };
    sha256(&format!("{:?}", (env!("CARGO_PKG_VERSION"), rules)))
}

/// Plans with one hash do the same to the same rows.
pub fn hash_of_plan(plan: &Plan) -> String {
    let steps: Vec<_> = plan.steps.iter().map(|step| &step.sql).collect();
    let columns: Vec<_> =
        plan.source.iter().chain(&plan.next.columns).map(|column| (&column.name, &column.data_type)).collect();
    sha256(&format!("{:?}", (steps, columns)))
}

impl Fingerprints {
    /// `None` if the load can neither use any nor leave any.
    pub async fn open(load: &Load<'_>, table: &Table, erased: &ErasedKeys) -> Result<Option<Self>> {
        let environment = load.environment;
        // Each executor would need the fingerprints of all records, as it reads lines of any key.
        let is_plain_load = load.import.is_none() && environment.cluster.is_none() && !erased.is_unfinished;
        if !Shortcut::Fingerprints.is_on() || !is_plain_load || !may_have_fingerprints(load.rules) {
            return Ok(None);
        }
        let settings = hash_of_settings(load.rules);
        let mut earlier = None;
        if table.stored.as_ref().is_some_and(|stored| stored.rows() >= thresholds().fingerprint_rows) {
            earlier = table.fingerprint_list().await.ok().flatten();
        }

        let mut known = Known::none();
        let builds_on_them = !environment.compares_everything && !load.flags.init && load.former.is_none();
        if builds_on_them
            && let Some(list) = earlier.as_ref().filter(|list| list.settings == settings)
            && let Some(reservation) = Known::reserve(list.fingerprints(), &environment.resources)
        {
            match list.read(&table.location).await {
                Ok(stored) => known = Known::of(stored, reservation).await?,
                Err(error) => tracing::debug!("fingerprints: they cannot be read: {}", error.message()),
            }
        }
        Ok(Some(Self { known: Arc::new(known), earlier, settings, staying: Vec::new(), outlived: Outlived::default() }))
    }

    /// For a read that passes over the known records, but for those at the `wanted` places.
    pub fn sieve(&self, wanted: HashSet<u32>) -> Sieve {
        Sieve { known: self.known.clone(), wanted: Arc::new(wanted), outlet: None }
    }

    pub fn sieve_with_outlet(&self, outlet: Outlet) -> Sieve {
        Sieve { outlet: Some(outlet), ..self.sieve(HashSet::new()) }
    }

    /// Reads the delivery without the known records. After `None` none is known, and the caller has to read all.
    pub async fn read_remainder(
        &mut self,
        load: &Load<'_>,
        table: &Table,
        erased: &ErasedKeys,
    ) -> Result<Option<Remainder>> {
        if self.known.is_empty() {
            return Ok(None);
        }
        let remainder = match self.try_to_read(load, table, erased).await {
            Ok(remainder) => remainder,
            // The run tries again after a pause, and counts that as an attempt.
            Err(error) if error.kind().is_passing() => return Err(error),
            // Only a read of all records gives a refusal its right words.
            Err(error) => {
                tracing::debug!("fingerprints: everything is compared after an error of the kind {:?}", error.kind());
                None
            }
        };

        // The memory of the known ones is free for the steps from here on.
        let known = std::mem::replace(&mut self.known, Arc::new(Known::none()));
        if let Some(sifted) = remainder.as_ref().and_then(|remainder| remainder.extract.sifted.as_ref()) {
            let staying = self.earlier.as_ref().filter(|earlier| is_worth_keeping(earlier, sifted.passed_over));
            self.known = Arc::new(Known::none_under(known.secret));
            self.outlived = known.sorted_out(&sifted.seen, staying.is_none());
            self.staying = staying.map(|earlier| earlier.files.clone()).unwrap_or_default();
        }
        Ok(remainder)
    }

    async fn try_to_read(&self, load: &Load<'_>, table: &Table, erased: &ErasedKeys) -> Result<Option<Remainder>> {
        let mut wanted = HashSet::new();
        for _ in 0..2 {
            let extract = load.read_and_judge(table, erased, true, Some(self.sieve(wanted.clone()))).await?;
            let mut plan = load.compile(table, erased, &extract)?;
            let Some(sifted) = extract.sifted.as_ref().filter(|sifted| sifted.passed_over > 0) else {
                return Ok(Some(Remainder { extract, plan, compared: None }));
            };
            let is_same_plan = self.earlier.as_ref().is_some_and(|earlier| earlier.plan == hash_of_plan(&plan));
            if !is_same_plan || plan.fingerprinting.is_none() || plan.target.rewrites_all {
                tracing::debug!("fingerprints: they are of another plan");
                return Ok(None);
            }

            // Of a key's several records the SQL has to choose, so those are read once more.
            let keys = self.key_hasher(&plan)?;
            let contested = self.contested(&extract, sifted, &keys)?;
            if !contested.is_empty() {
                tracing::debug!("fingerprints: {} key(s) have several records, which are read again", contested.len());
                wanted.extend(contested);
                continue;
            }

            let target = Target::new(table, &plan);
            let resources = &load.environment.resources;
            let (compared, found) = keys.rows_to_compare(&target, &self.known, &sifted.seen, resources).await?;
            if found != sifted.passed_over {
                tracing::debug!("fingerprints: {} records have {found} stored rows", sifted.passed_over);
                return Ok(None);
            }
            plan.set_run_value(PASSED_OVER, i64::try_from(found).unwrap_or(i64::MAX).into());
            return Ok(Some(Remainder { extract, plan, compared: Some(compared) }));
        }
        Ok(None)
    }

    pub fn key_hasher(&self, plan: &Plan) -> Result<KeyHasher> {
        let key = plan.target.key.iter().map(|name| types::find(&plan.target.columns, name).cloned());
        let key = key.collect::<Option<_>>().ok_or_else(|| Error::internal("a table lacks a part of its key"))?;
        Ok(KeyHasher::new(key, &self.known.secret))
    }

    /// The places of the records that were passed over, and whose key has come again.
    fn contested(&self, extract: &Extract, sifted: &Sifted, keys: &KeyHasher) -> Result<Vec<u32>> {
        let mut contested: Vec<_> = sifted.seen.repeated().collect();
        for batch in keys.of_staged(&extract.rows)? {
            let places = self.known.places_of_keys(&batch?).into_iter().flatten();
            contested.extend(places.filter(|&place| sifted.seen.has(place)));
        }
        Ok(contested)
    }

    /// Writes what the next load is to know, once the steps have run. `None` if that is not worth it.
    pub async fn write(
        &self,
        extract: &Extract,
        plan: &Plan,
        evaluation: &Evaluation<'_>,
        files: &NewFiles,
    ) -> Result<Option<FingerprintList>> {
        let (Some(sifted), Some(fingerprinting)) = (&extract.sifted, &plan.fingerprinting) else { return Ok(None) };
        if extract.row_count() < thresholds().fingerprint_rows {
            return Ok(None);
        }
        let keys = self.key_hasher(plan)?;
        let mut steps = vec![&fingerprinting.unconfirmed];
        steps.extend((evaluation.measures.count("duplicates_dropped") > 0).then_some(&fingerprinting.repeated));
        let mut unconfirmed = HashSet::new();
        for step in steps {
            let mut batches = evaluation.stream_of(step).await?;
            while let Some(batch) = batches.try_next().await? {
                unconfirmed.extend(keys.hashes(batch.columns())?);
            }
        }

        let secret = &self.known.secret;
        let Outlived { kept, dropped } = &self.outlived;
        let mut list =
            FingerprintList { settings: self.settings.clone(), plan: hash_of_plan(plan), files: self.staying.clone() };
        let mut full_files = kept.chunks_exact(FILE_FINGERPRINTS);
        for full in full_files.by_ref() {
            list.files.push(files.write_fingerprints(secret, &[], full).await?);
        }
        let mut waiting = full_files.remainder().to_vec();
        for (hashes, records) in keys.of_staged(&extract.rows)?.zip(sifted.fingerprints.column(0)) {
            let (hashes, records) = (hashes?, records?);
            if hashes.len() != records.len() {
                return Err(Error::internal("the fingerprints are not those of the rows"));
            }
            for (key, record) in hashes.into_iter().zip(records.as_fixed_size_binary()) {
                if let Some(&record) = record.and_then(<[u8]>::first_chunk)
                    && (unconfirmed.is_empty() || !unconfirmed.contains(&key))
                {
                    waiting.push(Fingerprint { record, key });
                }
            }
            if waiting.len() >= FILE_FINGERPRINTS {
                list.files.push(files.write_fingerprints(secret, &[], &waiting).await?);
                waiting.clear();
            }
        }
        if !waiting.is_empty() || !dropped.is_empty() {
            list.files.push(files.write_fingerprints(secret, dropped, &waiting).await?);
        }
        Ok(Some(list))
    }

    /// Removes the files that the commit with this list has made useless.
    pub async fn remove_superseded(&self, table: &Table, list: Option<&FingerprintList>) {
        if let Some(earlier) = &self.earlier {
            earlier.remove_superseded(&table.location, list).await;
        }
    }
}

/// `seen` of its fingerprints go on holding.
fn is_worth_keeping(list: &FingerprintList, seen: usize) -> bool {
    let all = list.fingerprints();
    seen > 0 && (all - seen) * WORN < all && list.files.len() < 2 * all / FILE_FINGERPRINTS + ADDED_FILES
}
