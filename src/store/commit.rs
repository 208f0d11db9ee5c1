//! Writes one table's changes.
//!
//! Rows, schema, properties and provenance share one commit. After a crash the table has all of them or none.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use arrow::datatypes::DataType;
use bytes::Bytes;
use deltalake_core::kernel::engine::arrow_conversion::TryIntoKernel;
use deltalake_core::kernel::{Action as LogAction, StructType};
use serde_json::json;

use super::log::commits::{Provenance, parse_commit};
use super::log::head::Head;
use super::log::segment::{Checkpoint, LogSegment, commit_file};
use super::log::{checksum, digest};
use super::{Action, DataFile, Stored, Table};
use crate::clock;
use crate::model::{State, Transition};
use crate::types::{self, Column};
use crate::{Error, ErrorKind, Result};

/// Opening a table reads a checkpoint and at most this many commits.
const CHECKPOINT_EVERY: u64 = 20;

/// The next version of a table.
#[derive(Debug, Clone)]
pub struct Change {
    pub columns: Vec<Column>,
    pub partition_column: Option<String>,
    pub state: State,
    pub add: Vec<DataFile>,
    pub remove: Vec<DataFile>,
    pub provenance: Provenance,
}

/// A commit that stands.
pub struct Committed {
    pub version: u64,
    /// Why the head could not be written after it.
    pub(super) head_fault: Option<Error>,
}

impl Committed {
    pub fn warning(&self) -> Option<String> {
        let fault = self.head_fault.as_ref()?.message();
        Some(format!("the commit stands, but its loss would not be noticed until the next one: {fault}"))
    }
}

impl Change {
    /// A commit that changes nothing yet.
    pub fn of(stored: &Stored, provenance: Provenance) -> Self {
        Self {
            columns: stored.columns.clone(),
            partition_column: stored.partition_column.clone(),
            state: stored.state.clone(),
            add: Vec::new(),
            remove: Vec::new(),
            provenance,
        }
    }

    /// A commit that changes only the state.
    pub fn remembering(stored: &Stored, transitions: impl IntoIterator<Item = Transition>) -> Self {
        let mut change = Self::of(stored, Provenance::new(Action::Vacuum));
        transitions.into_iter().for_each(|transition| change.state.apply(transition));
        change
    }
}

impl Table {
    /// Commits the version after the one that was opened, or nothing.
    ///
    /// After an error of kind [`ErrorKind::CommitUnknown`] the new files may be in use. After any other they are not.
    pub(super) async fn commit(&mut self, mut change: Change) -> Result<Committed> {
        self.check_not_moving()?;
        self.check_allowed(&change)?;
        change.provenance.follows = self.stored.as_ref().and_then(|stored| stored.token.clone());
        let mut next = self.after(&change);
        if let Some(held) = &mut self.held {
            held.changes.push(change);
            let version = next.version;
            self.stored = Some(Arc::new(next));
            return Ok(Committed { version, head_fault: None });
        }
        if let Some(stored) = &self.stored {
            change.provenance.follows_digest = match &stored.digest {
                Some(known) => Some(known.clone()),
                None => self.digest_of(stored.version).await?,
            };
        }
        let entry = self.log_entry(&change, &next)?;
        next.digest = Some(digest::of(&entry));
        self.land(next.version, entry, &change.provenance.token).await?;

        // The commit stands whatever happens from here on. The next checkpoint, head and ledger make up for lost ones.
        let version = next.version;
        let is_due = version > 0 && version.is_multiple_of(CHECKPOINT_EVERY);
        // Once the files of the earlier versions are gone, only a checkpoint can make up for a damaged commit.
        let gives_up_versions =
            self.state().is_some_and(|state| state.lasting.oldest_version < next.state.lasting.oldest_version);
        // A reader that knows no deletion vectors must not have to replay the commits that had some.
        let ends_vectors = self.state().is_some_and(|state| state.deletion_vectors) && !next.state.deletion_vectors;
        if (is_due || gives_up_versions || ends_vectors)
            && let Ok(checkpoint) = self.write_checkpoint(&next).await
        {
            next.checkpoint = Some(checkpoint);
        }
        let head = Head::of(&next);
        let mut head_fault = None;
        if head.write(&self.location).await.is_err() {
            head_fault = head.write(&self.location).await.err();
        }
        let has_runs = next.state.last_run_time.is_some();
        self.stored = Some(Arc::new(next));
        if has_runs && (is_due || gives_up_versions) {
            self.save_ledger().await.ok();
        }
        Ok(Committed { version, head_fault })
    }

    /// The table as it would be after a change, for reading its columns and its state.
    pub fn as_after(&self, change: &Change) -> Self {
        self.as_at(Arc::new(self.after(change)))
    }

    /// Every writer of a Delta table has to keep the rules that someone has set on it.
    fn check_allowed(&self, change: &Change) -> Result<()> {
        let Some(stored) = &self.stored else { return Ok(()) };
        if change.provenance.action == Action::Vacuum {
            return Ok(());
        }
        if stored.state.is_append_only() && !change.remove.is_empty() {
            return Err(Error::table(format!(
                "{} has the property delta.appendOnly, and this run would change or remove rows",
                self.location
            ))
            .with_help("set the property to false with the tool that set it, or use `strategy: append`"));
        }
        if stored.labels.has_invariants() && !change.add.is_empty() {
            return Err(Error::table(format!(
                "a column of {} has a condition in delta.invariants, which pipetree cannot enforce",
                self.location
            ))
            .with_help("drop the condition with the tool that set it"));
        }
        // A file that only gets a new vector brings no row.
        let is_new = |file: &&DataFile| !change.remove.iter().any(|old| old.path == file.path);
        for required in stored.labels.required() {
            let is_in_files = Some(&required.column) != change.partition_column.as_ref();
            let is_kept = is_in_files && types::find(&change.columns, &required.column).is_some();
            let may_be_null = |file: &DataFile| required.is_of_a_part || file.nulls_in(&required.column) != Some(0);
            if is_kept && change.add.iter().filter(is_new).any(may_be_null) {
                return Err(Error::table(format!(
                    "another tool has made the column {} of {} NOT NULL, and this run's rows may not keep that",
                    required.column, self.location
                ))
                .with_help(
                    "fill in the missing values; or drop the constraint with that tool, and use `checks` in its place",
                ));
            }
        }
        Ok(())
    }

    fn after(&self, change: &Change) -> Stored {
        let before = self.stored.as_deref();
        let removed: HashSet<&str> = change.remove.iter().map(|file| file.path.as_str()).collect();
        let staying =
            before.iter().flat_map(|stored| &stored.files).filter(|file| !removed.contains(file.path.as_str()));
        let labels = before.map(|stored| stored.labels.clone()).unwrap_or_default();
        let without_zone = |data_type: &DataType| *data_type == types::TIMESTAMP;
        Stored {
            version: self.next_version(),
            columns: change.columns.clone(),
            partition_column: change.partition_column.clone(),
            state: change.state.clone(),
            files: staying.chain(&change.add).cloned().collect(),
            id: before.map_or_else(|| uuid::Uuid::new_v4().to_string(), |stored| stored.id.clone()),
            created: before.map_or(Some(clock::now().timestamp_millis()), |stored| stored.created),
            token: Some(change.provenance.token.clone()),
            digest: None,
            since_written: Vec::new(),
            labels: self.descriptions.as_ref().map_or(labels.clone(), |own| Arc::new(labels.described_as(own))),
            writer_features: before.map(|stored| stored.writer_features.clone()).unwrap_or_default(),
            checkpoint: before.and_then(|stored| stored.checkpoint.clone()),
            has_no_zone_feature: before.is_some_and(|stored| stored.has_no_zone_feature)
                || change.columns.iter().any(|column| types::holds(&column.data_type, &without_zone)),
        }
    }

    fn log_entry(&self, change: &Change, next: &Stored) -> Result<Bytes> {
        let before = self.stored.as_deref();
        let now = clock::now().timestamp_millis();
        let action = change.provenance.action;
        let mut info = serde_json::Value::Object(checksum::placeholder());
        info["timestamp"] = now.into();
        info["operation"] = action.delta_name().into();
        info["operationParameters"] = json!({});
        info["engineInfo"] = concat!("pipetree/", env!("CARGO_PKG_VERSION")).into();
        info["pipetree"] = json!(change.provenance);
        let mut lines = vec![json!({"commitInfo": info})];
        let features = next.features();
        if before.is_none_or(|stored| stored.features() != features) {
            lines.push(match !features.is_empty() {
                true => json!({"protocol": {"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": next.features_for_writers()}}),
                false => json!({"protocol": {"minReaderVersion": 1, "minWriterVersion": 2}}),
            });
        }
        if before.is_none_or(|stored| (&stored.columns, &stored.state) != (&next.columns, &next.state)) {
            lines.push(metadata(next)?);
        }
        let data_change = action != Action::Vacuum;
        let partitioned_before = before.and_then(|stored| stored.partition_column.as_ref());
        for file in &change.remove {
            lines.push(json!(LogAction::Remove(file.remove_action(partitioned_before, data_change, now))));
        }
        for file in &change.add {
            lines.push(json!(LogAction::Add(file.add_action(next.partition_column.as_ref(), data_change))));
        }
        Ok(checksum::seal(lines.iter().map(|line| line.to_string() + "\n").collect()).into())
    }

    /// A write that fails may still have landed, and may even look like a lost race. Only the token tells.
    async fn land(&self, version: u64, entry: Bytes, token: &str) -> Result<()> {
        let name = commit_file(version);
        let mut fault = Error::new(ErrorKind::Io, "the commit cannot be read back");
        let mut seen_absent = false;
        for pause in [0, 50, 200, 800].map(Duration::from_millis) {
            tokio::time::sleep(pause).await;
            // Writing the same bytes again is safe: at most one write of this name ever succeeds.
            match self.location.create(&name, entry.clone()).await {
                Ok(true) => return Ok(()),
                Ok(false) => {}
                Err(error) => fault = error,
            }
            let found = self.location.read(&name).await;
            seen_absent = matches!(found, Ok(None));
            if let Ok(Some(bytes)) = found {
                let landed = parse_commit(version, &bytes).ok().and_then(|commit| commit.provenance);
                if landed.is_some_and(|landed| landed.token == token) {
                    return Ok(());
                }
                return Err(Error::new(ErrorKind::Conflict, format!("another run committed version {version} first"))
                    .with_help("run it again"));
            }
            // On a disk, a write that has returned is over. A request to a server may still be on its way.
            if seen_absent && self.location.on_disk().is_some() {
                return Err(fault);
            }
        }
        let state = if seen_absent { "has not landed so far" } else { "may or may not have landed" };
        let fault = format!("the commit of version {version} {state}: {}", fault.message());
        let help = "the table is wholly old or wholly new; `pipetree log` shows which once the store works again";
        Err(Error::new(ErrorKind::CommitUnknown, fault).with_help(help))
    }

    async fn write_checkpoint(&self, stored: &Stored) -> Result<Checkpoint> {
        let previous = stored.checkpoint.as_ref().map(|checkpoint| checkpoint.version);
        LogSegment::read(&self.location, previous, stored.version).await?.write_checkpoint(&self.location).await
    }
}

fn metadata(stored: &Stored) -> Result<serde_json::Value> {
    let schema: StructType = types::schema_of(&stored.columns).as_ref().try_into_kernel().map_err(|cause| {
        Error::schema(format!("Delta cannot store these columns: {cause}")).with_help("rename or exclude the column")
    })?;
    let mut schema = json!(schema);
    stored.labels.annotate(&mut schema);
    let mut metadata = json!({
        "id": stored.id,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": schema.to_string(),
        "partitionColumns": stored.partition_column.as_slice(),
        "createdTime": stored.created,
        "configuration": stored.state.to_properties(),
    });
    for (member, text) in [("name", &stored.labels.name), ("description", &stored.labels.description)] {
        if let Some(text) = text {
            metadata[member] = text.as_str().into();
        }
    }
    Ok(json!({"metaData": metadata}))
}
