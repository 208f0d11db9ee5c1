//! One load: one delivery into one table, in one commit. Until that commit, nothing that a reader can see is touched.

mod checks;
mod environment;
mod events;
mod execution;
mod fingerprints;
mod inputs;
pub mod notes;
mod quarantine;
mod reading;
mod refusals;
mod renames;
mod settings;
mod streaming;

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::RecordBatch;
use tracing::{Instrument, info_span};

use self::fingerprints::{Fingerprints, Remainder};
use self::quarantine::SetAside;
use self::refusals::{gaps, origin_checks, overlaps};
use self::streaming::WrittenAhead;
use crate::clock::Time;
use crate::compile::{Basis, CONFLICTS, CORRECTIONS, LoadFacts, LoadFlags, Plan, TIES};
use crate::config::{Input, Rules, TableConfig};
use crate::engine::Refusal;
use crate::engine::cluster::Workplace;
use crate::model::{DateMemory, ErasedKeys, HistoryFormat, Note, SeenParents, TableRun, Warning};
use crate::project::{PlannedTables, Project};
use crate::source::{Delivery, Extract};
use crate::store::{Action, MergedExtract, Provenance, Stored, Table, Transaction};
use crate::text::shell_word;
use crate::{ErrorKind, Result};

pub use checks::OtherTables;
pub use environment::RunEnvironment;
pub use events::{Event, Observer};
pub use execution::{Execution, change_to, rewriting};
pub use inputs::{given_inputs, session_for};
pub use quarantine::Quarantine;
pub use settings::LoadSettings;

/// What a plan and its messages say of a table and of where its rows come from.
#[derive(Debug, Clone, Default)]
pub struct Origin {
    /// `schema.table`.
    pub table: String,
    /// The system and its path, or the file of the query.
    pub source: String,
    pub system: Option<String>,
    /// The query of a `logic` table.
    pub logic: Option<String>,
    /// For an import, the path as it was given.
    pub import_path: Option<String>,
    /// The command that runs this table alone.
    pub command: String,
}

impl Origin {
    /// `source` is how the table's source is shown.
    pub fn of(config: &TableConfig, source: String) -> Self {
        let table = config.name.to_string();
        match &config.input {
            Input::Source { system, .. } => {
                let source = format!("{} ({source})", system.name);
                Self { table, source, system: Some(system.name.clone()), ..Self::default() }
            }
            Input::Logic { query, .. } => {
                Self { table, source, logic: Some(query.text().to_owned()), ..Self::default() }
            }
        }
    }
}

pub struct Load<'a> {
    pub rules: &'a Rules,
    /// The table's place in a pipeline, if it has one.
    pub config: Option<&'a TableConfig>,
    pub origin: Origin,
    /// What the table's source has found. A dated source finds several, and each is a load of its own.
    pub delivery: &'a dyn Delivery,
    pub flags: LoadFlags,
    pub start: Time,
    /// The run time of a delivery without a date, if it is not the start.
    pub as_of: Option<Time>,
    /// What the table is to remember of its dates, if it has any.
    pub date_memory: Option<DateMemory>,
    /// The table before the redo that this load is part of, if it has surrogate keys to keep.
    pub former: Option<Arc<Stored>>,
    /// It is set if the delivery is the history that another tool has kept.
    pub import: Option<&'a HistoryFormat>,
    /// Notes that are true only if the commit happens.
    pub notes_on_commit: Vec<Note>,
    /// Where the queries of its checks find other tables. `None` for a load that runs no check.
    pub project: Option<&'a Project>,
    pub environment: &'a RunEnvironment,
}

impl<'a> Load<'a> {
    /// A load that is asked nothing special, and is in no pipeline yet.
    pub fn new(rules: &'a Rules, delivery: &'a dyn Delivery, start: Time, environment: &'a RunEnvironment) -> Self {
        Self {
            rules,
            config: None,
            origin: Origin::default(),
            delivery,
            flags: LoadFlags::default(),
            start,
            as_of: None,
            date_memory: None,
            former: None,
            import: None,
            notes_on_commit: Vec::new(),
            project: None,
            environment,
        }
    }

    /// Carries the load out. It fills `record` in as it goes, so that a failed load still tells what it read and ran.
    pub async fn apply(&self, table: &mut Table, record: &mut TableRun) -> Result<()> {
        table.descriptions = self.config.map(|config| config.descriptions.clone());
        let mut ahead = WrittenAhead::default();
        let workplace = match &self.environment.cluster {
            Some(url) => Some(Workplace::open(url, table).await?),
            None => None,
        };
        let outcome = self.apply_with(&mut ahead, workplace.as_ref(), table, record).await;
        if let Some(workplace) = workplace {
            workplace.close().await;
        }
        if outcome.as_ref().is_err_and(|error| error.kind() != ErrorKind::CommitUnknown) {
            ahead.discard().await;
        }
        outcome
    }

    /// `ahead` gets the files that are written while the extract is being read.
    async fn apply_with(
        &self,
        ahead: &mut WrittenAhead,
        workplace: Option<&Arc<Workplace>>,
        table: &mut Table,
        record: &mut TableRun,
    ) -> Result<()> {
        let environment = self.environment;
        let label = self.delivery.label();
        if !self.flags.is_standalone {
            record.run_time = Some(self.run_time());
        }

        let erased = table.erased_keys().await?;
        record.has_erased_keys = !erased.rules.is_empty() || erased.is_unfinished;
        if erased.is_unfinished {
            let name = shell_word(&self.origin.table);
            let text = format!("an erasure is not finished; to finish it: pipetree erase {name}");
            record.add_note(Note::warning(Warning::Erasure, text));
        }

        // Read the delivery, and compile the rules, the stored columns and the delivered ones into SQL.
        environment.tell(Event::Reading { table: &self.origin.table, bytes: label.bytes });
        let opening = Fingerprints::open(self, table, &erased).instrument(info_span!("fingerprints"));
        let mut fingerprints = opening.await?;
        let reading = self.read_and_compile(table, &erased, fingerprints.as_mut(), ahead, workplace, record);
        let Remainder { mut extract, plan, compared } = environment.unless_stopped(reading).await?;
        if let Some(note) = overlaps::note_on_same_rows(self, table, &extract).await? {
            record.notes.push(note);
            if !self.flags.rekey {
                record.run_time = None;
                return Ok(());
            }
            // `--rekey` takes effect only with a commit.
            extract.drop_rows(&environment.resources);
        }

        // Keep that SQL and the settings for auditors.
        record.source_files.clone_from(&extract.files);
        record.counts.rows_read = i64::try_from(extract.row_count()).unwrap_or(i64::MAX);
        record.sql_sha256 = Some(environment.store_sql(&plan).await?);
        if let Some(settings) = LoadSettings::of(self, table) {
            record.settings_sha256 = Some(environment.store_settings(settings.to_text()?).await?);
        }

        // Run the steps, judge what they have found, and write the new files.
        let mut execution = Execution::new(&plan, table, Some(&extract), environment);
        execution.evaluation.compare_only(compared);
        execution.written_ahead = ahead.files().cloned();
        if let Some(workplace) = workplace {
            execution.evaluation.run_at(workplace.clone());
        }
        let (transaction, mut notes) =
            self.run_and_write(&mut execution, &extract, fingerprints.as_ref(), ahead, record).await?;
        drop(execution);
        if let Some(workplace) = workplace {
            notes.extend(workplace.note());
            // A crash after the commit must leave no staged rows.
            workplace.finish().await;
        }

        // A run leaves its record even if it changes no row. A load outside a pipeline is no run.
        if self.flags.is_standalone && table.stored.as_ref().is_some_and(|stored| transaction.changes_nothing(stored)) {
            record.add_notes(notes);
            record.end();
            return Ok(());
        }
        // Commit the files, the table's state and the record of this load, all or nothing.
        let remembered = transaction.change.provenance.fingerprints.clone();
        transaction.commit_run(table, record, notes).await?;
        if let Some(fingerprints) = fingerprints {
            fingerprints.remove_superseded(table, remembered.as_ref()).await;
        }
        Ok(())
    }

    /// Where it can, it passes over the records that have come before, or writes those of a first load as they come. The record gets the notes on the extract.
    async fn read_and_compile(
        &self,
        table: &Table,
        erased: &ErasedKeys,
        fingerprints: Option<&mut Fingerprints>,
        ahead: &mut WrittenAhead,
        workplace: Option<&Arc<Workplace>>,
        record: &mut TableRun,
    ) -> Result<Remainder> {
        let mut sieve = None;
        if let Some(fingerprints) = fingerprints {
            let remainder = match fingerprints.read_remainder(self, table, erased).await? {
                None => ahead.read_remainder(self, table, erased, fingerprints).await,
                found => found,
            };
            if let Some(remainder) = remainder {
                record.add_notes(remainder.extract.notes.iter().cloned());
                return Ok(remainder);
            }
            sieve = Some(fingerprints.sieve(HashSet::new()));
        }
        let extract = match workplace {
            Some(workplace) => self.read_on_cluster(table, erased, workplace).await?,
            None => self.read_and_judge(table, erased, true, sieve).await?,
        };
        record.add_notes(extract.notes.iter().cloned());
        let plan = self.compile_with_advice(table, erased, &extract, true).await?;
        Ok(Remainder { extract, plan, compared: None })
    }

    /// All between the plan and the commit. It gives the transaction, and the notes that are true once that has committed.
    async fn run_and_write(
        &self,
        execution: &mut Execution<'_>,
        extract: &Extract,
        fingerprints: Option<&Fingerprints>,
        ahead: &WrittenAhead,
        record: &mut TableRun,
    ) -> Result<(Transaction, Vec<Note>)> {
        let Execution { plan, table, .. } = *execution;
        let environment = self.environment;
        let refusal = execution.run_steps(self.former.as_deref(), record).await?;
        if refusal.is_none() {
            record.counts = record.counts + ahead.counts;
        }
        let looking = self.look_closer(execution, extract, refusal.as_ref(), record);
        let conflicts = environment.unless_stopped(looking).await?;
        let judged = execution.judge(refusal, self.delivery.label(), &self.origin.command, record);
        judged.map_err(|error| checks::with_hint_on_erasures(error, table))?;

        let evaluation = &execution.evaluation;
        let mut notes = notes::of_load(plan, &evaluation.measures, extract, table, record).await?;
        let of_steps = environment.unless_stopped(evaluation.notes()).await?;
        let mut transaction = execution.write(self.provenance(table, extract), record).await?;

        if let Some(fingerprints) = fingerprints {
            let writing = fingerprints.write(extract, plan, evaluation, transaction.files());
            let mut list = transaction.attempt(writing.instrument(info_span!("remember"))).await?;
            if let Some(list) = &mut list {
                list.files.splice(..0, ahead.fingerprints.iter().cloned());
            }
            transaction.change.provenance.fingerprints = list;
        }

        // The rows that are set aside are stored first, so that no commit is without them.
        let set_aside = SetAside { evaluation, plan, conflicts, extract, record };
        notes.extend(transaction.attempt(set_aside.store(environment.quarantine.as_deref())).await?);
        notes.extend(of_steps.into_iter().map(Note::from));
        notes.extend(notes::on_rewritten_rows(plan, &transaction.change.remove, record));
        notes.extend(self.notes_on_commit.iter().cloned());
        record.schema_changes.clone_from(&plan.schema_changes);

        // An import counts as the load of one date, which is the end of its history.
        if self.import.is_some()
            && let Some(date) = transaction.change.state.imported_until
        {
            record.run_time = Some(date);
            transaction.change.provenance.extract =
                Some(MergedExtract { date, marks: Vec::new(), parents: SeenParents::new() });
        }
        Ok((transaction, notes))
    }

    /// Holds what the steps have found against where the rows are from, and runs the checks that are queries.
    ///
    /// It gives a few of the keys whose rows have tied and differed, if there are any.
    async fn look_closer(
        &self,
        execution: &mut Execution<'_>,
        extract: &Extract,
        refusal: Option<&Refusal>,
        record: &TableRun,
    ) -> Result<Option<RecordBatch>> {
        let label = self.delivery.label();
        let plan = execution.plan;
        let evaluation = &mut execution.evaluation;
        origin_checks::check_deletes_are_certain(label, &evaluation.measures)?;

        // A row that has lost a tie is one of the dropped duplicates, so without those there is nothing to look for.
        let mut conflicts = None;
        if refusal.is_none() && record.counts.duplicates_dropped > 0 && evaluation.request(CONFLICTS).await? {
            let keys = evaluation.examples_of(CONFLICTS, &plan.target.key).await?;
            conflicts = (keys.num_rows() > 0).then_some(keys);
        }
        let has_ties = conflicts.is_some() || refusal.is_some_and(|refusal| refusal.guard.step == TIES);
        origin_checks::check_is_one_copy(self.rules, extract, has_ties, &record.counts)?;
        if refusal.is_some() {
            return Ok(None);
        }

        gaps::check_no_value_is_set_aside(self, execution.table, extract, record).await?;

        // An event of a late file must not take a stored one's place only because it is delivered after it.
        if let Some(date) = label.late_from
            && evaluation.request(CORRECTIONS).await?
        {
            let corrections = evaluation.rows_of(CORRECTIONS).await?.num_rows();
            origin_checks::check_corrects_nothing(label, date, corrections, &self.origin.command)?;
        }
        if let Some(project) = self.project {
            self.other_tables(project, &PlannedTables::new()).run_checks(plan, evaluation).await?;
        }
        Ok(conflicts)
    }

    /// What the queries of its checks see of the tables of a project.
    pub fn other_tables<'t>(&'t self, project: &'t Project, planned: &'t PlannedTables) -> OtherTables<'t> {
        let resources = &self.environment.resources;
        OtherTables { project, resources, date: self.delivery.label().date, run_time: self.run_time(), planned }
    }

    /// Reads the delivery and compiles its plan, and runs nothing.
    pub async fn prepare(&self, table: &Table, keeps_rows: bool) -> Result<(Extract, Plan)> {
        let erased = table.erased_keys().await?;
        let extract = self.read_and_judge(table, &erased, keeps_rows, None).await?;
        let plan = self.compile_with_advice(table, &erased, &extract, keeps_rows).await?;
        Ok((extract, plan))
    }

    fn basis<'t>(&'t self, table: &'t Table, erased: &'t ErasedKeys) -> Result<Basis<'t>> {
        Basis::new(self.rules, table.definition(), self.flags_on(table))?.importing(self.import).without(erased)
    }

    pub fn flags_on(&self, table: &Table) -> LoadFlags {
        LoadFlags { surrogates_before: self.flags.surrogates_before.max(table.surrogates_before), ..self.flags }
    }

    pub fn run_time(&self) -> Time {
        self.delivery.label().date.or(self.as_of).unwrap_or(self.start)
    }

    /// The compiler sees only names. If they look renamed, it is asked again with what the values show.
    async fn compile_with_advice(
        &self,
        table: &Table,
        erased: &ErasedKeys,
        extract: &Extract,
        has_kept_rows: bool,
    ) -> Result<Plan> {
        match self.compile(table, erased, extract) {
            Err(error) if error.setting() == Some("rename") => {
                let mut extract = if has_kept_rows { extract.clone() } else { self.read(table, erased, true).await? };
                extract.delivered.likely_renames =
                    renames::likely(&extract, table, &self.environment.resources).await?;
                self.compile(table, erased, &extract)
            }
            compiled => compiled,
        }
    }

    pub fn compile(&self, table: &Table, erased: &ErasedKeys, extract: &Extract) -> Result<Plan> {
        let _span = info_span!("compile").entered();
        let origin = &self.origin;
        let label = self.delivery.label();
        let facts = LoadFacts {
            table: &origin.table,
            origin: &origin.source,
            system: origin.system.as_deref(),
            logic: origin.logic.as_deref(),
            reading: &self.config.map(|config| config.recorded.reading()).unwrap_or_default(),
            delivered: &extract.delivered,
            has_rows: extract.readable_rows() > 0,
            habits: extract.habits,
            start: self.start,
            run_time: self.run_time(),
            date: label.date,
            dates: self.date_memory.as_ref(),
            database: label.database.as_deref(),
            former: self.former.as_deref().map(Stored::definition),
        };
        self.basis(table, erased)?.compile(&facts).map_err(|error| error.at(&label.shown))
    }

    fn provenance(&self, table: &Table, extract: &Extract) -> Provenance {
        let action = if self.flags.init || table.stored.is_none() { Action::Init } else { Action::Load };
        let label = self.delivery.label();
        let merged = |date| MergedExtract { date, marks: label.marks.clone(), parents: label.parents.clone() };
        let undoes_from = self.flags.undoes_from;
        let upstream = label.upstream.clone();
        let keeps_marks = label.date.is_none() && self.rules.remembers_files();
        let file_marks = if keeps_marks { label.strict_marks.clone() } else { Vec::new() };
        let mut unpacked = Vec::new();
        if self.rules.remembers_files() && extract.unpacked.iter().any(|contents| !contents.is_empty()) {
            unpacked.clone_from(&extract.unpacked);
        }
        Provenance {
            extract: label.date.map(merged),
            file_marks,
            unpacked,
            undoes_from,
            upstream,
            ..Provenance::new(action)
        }
    }
}
