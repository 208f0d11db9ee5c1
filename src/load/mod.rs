//! One load: one delivery into one table, in one commit. Until that commit, nothing that a reader can see is touched.

pub mod checks;
pub mod environment;
pub mod events;
pub mod execution;
pub mod notes;
pub mod origin_checks;
pub mod overlaps;
pub mod quarantine;
pub mod renames;
pub mod settings;
pub mod shortened;

use std::sync::Arc;

use tracing::{Instrument, info_span};

use self::checks::OtherTables;
use self::environment::RunEnvironment;
use self::events::Event;
use self::execution::Execution;
use self::settings::LoadSettings;
use crate::Result;
use crate::clock::{self, Time};
use crate::compile::{Basis, LoadFacts, LoadFlags, Plan, TIES};
use crate::config::{Rules, TableConfig};
use crate::model::{DateMemory, ErasedKeys, HistoryFormat, Note, SeenParents, TableRun, Warning};
use crate::project::Project;
use crate::project::named::PlannedTables;
use crate::source::{self, Delivery, Expect, Extract, Reader};
use crate::store::{Action, MergedExtract, Provenance, Stored, Table};
use crate::text::shell_word;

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

impl Load<'_> {
    /// Carries the load out. It fills `record` in as it goes, so that a failed load still tells what it read and ran.
    pub async fn apply(&self, table: &mut Table, record: &mut TableRun) -> Result<()> {
        let (environment, label) = (self.environment, self.delivery.label());
        if !self.flags.is_standalone {
            record.run_time = Some(self.run_time());
        }

        let erased = table.erased_keys().await?;
        record.has_erased_keys = !erased.rules.is_empty() || erased.is_unfinished;
        if erased.is_unfinished {
            let command = format!("pipetree erase {}", shell_word(&self.origin.table));
            record.add_note(Note::warning(
                Warning::Erasure,
                format!("an erasure is not finished; to finish it: {command}"),
            ));
        }

        // Read the delivery, in the types that the table and its config call for.
        environment.tell(Event::Reading { table: &self.origin.table, bytes: label.bytes });
        let mut extract = environment.unless_stopped(self.read_and_judge(table, &erased, true)).await?;
        record.add_notes(extract.notes.iter().cloned());

        // Compile the rules, the stored columns and the delivered ones into SQL, and keep that SQL and the settings for auditors.
        let plan = self.compile_with_advice(table, &erased, &extract, true).await?;
        if let Some(note) = overlaps::note_on_same_rows(self, table, &extract).await? {
            record.notes.push(note);
            if !self.flags.rekey {
                record.run_time = None;
                return Ok(());
            }
            // `--rekey` takes effect only with a commit.
            extract.drop_rows(&environment.resources);
        }
        record.source_files.clone_from(&extract.files);
        record.counts.rows_read = i64::try_from(extract.row_count()).unwrap_or(i64::MAX);
        record.sql_sha256 = Some(environment.store_sql(&plan).await?);
        if let Some(settings) = LoadSettings::of(self, table) {
            record.settings_sha256 = Some(environment.store_settings(settings.to_text()?).await?);
        }

        let mut execution = Execution::new(&plan, table, Some(&extract), environment).with_former(self.former.clone());
        let outcome = async {
            // Evaluate the steps. A check that finds something ends the load here.
            let refusal = execution.evaluate(table, record).await?;
            origin_checks::check_deletes_are_certain(label, execution.measures())?;
            let has_conflicts =
                execution.has_conflicts() || refusal.as_ref().is_some_and(|refusal| refusal.guard.step == TIES);
            origin_checks::check_is_one_copy(self.rules, &extract, has_conflicts, &record.counts)?;
            if let Some(date) = label.late_from.filter(|_| refusal.is_none()) {
                let corrections = execution.count_corrections().await?;
                origin_checks::check_corrects_nothing(label, date, corrections, &self.origin.command)?;
            }
            if let Some(project) = self.project.filter(|_| refusal.is_none()) {
                let (resources, planned) = (&environment.resources, &PlannedTables::new());
                execution
                    .run_query_checks(&OtherTables {
                        project,
                        resources,
                        date: label.date,
                        run_time: self.run_time(),
                        planned,
                    })
                    .await?;
            }
            execution.judge(refusal, label, &self.origin.command, record)?;

            // Write the rows of the result to new files, which no reader knows of yet.
            let mut change = execution.write(table, self.provenance(table), record).await?;

            // Store the rows that are set aside. They come first, so that no commit is without them.
            execution.quarantine(record).await?;

            // Commit the files, the table's state and the record of this load, all or nothing.
            let mut notes = notes::of_load(&plan, execution.measures(), &extract, table, record).await?;
            notes.extend(execution.notes());
            notes.extend(self.notes_on_commit.iter().cloned());
            record.schema_changes.clone_from(&plan.schema_changes);
            if let Some(memory) = &self.date_memory {
                memory.write_to(&mut change.state);
            }
            // An import counts as the load of one date, which is the end of its history.
            if let Some(date) = change.state.imported_until.filter(|_| self.import.is_some()) {
                record.run_time = Some(date);
                change.provenance.extract =
                    Some(MergedExtract { date, marks: Vec::new(), parents: SeenParents::new() });
            }
            // A run leaves its record even if it changes no row. A load outside a pipeline is no run.
            execution.commit(table, change, record, notes, !self.flags.is_standalone).await
        };
        let outcome = outcome.await;
        execution.clean_up(outcome).await
    }

    /// Reads the delivery and compiles its plan, and runs nothing.
    pub async fn prepare(&self, table: &Table, keeps_rows: bool) -> Result<(Extract, Plan)> {
        let erased = table.erased_keys().await?;
        let extract = self.read_and_judge(table, &erased, keeps_rows).await?;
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

    /// Reads the delivery, and fails if it may not be what it is taken for. A replay does not ask that again.
    async fn read_and_judge(&self, table: &Table, erased: &ErasedKeys, keeps_rows: bool) -> Result<Extract> {
        let label = self.delivery.label();
        origin_checks::check_is_whole(self.rules, label)?;
        origin_checks::check_same_database(table, label, self.flags, &self.origin.command)?;
        let extract = self.read(table, erased, keeps_rows).await?;
        if let Some(refusal) = extract.refusals.first() {
            return Err(refusal.clone());
        }
        if !self.flags.init {
            shortened::check_none_is_stored_whole(&extract, table, &self.environment.resources).await?;
        }
        if self.rules.takes_rows_again() {
            overlaps::check_rows_are_new(label, &extract, table, &self.environment.resources).await?;
            if self.rules.remembers_files() && self.delivery.as_files().is_some() && !self.flags.init {
                overlaps::check_is_no_lost_load(label, &extract, table, &self.environment.resources).await?;
            }
        }
        Ok(extract)
    }

    /// Without `keeps_rows`, only the columns are found and the rows are dropped as they come.
    pub async fn read(&self, table: &Table, erased: &ErasedKeys, keeps_rows: bool) -> Result<Extract> {
        let label = self.delivery.label();
        if let Some(date) = label.date {
            clock::check_not_ahead(date, &format!("the date of {}", label.shown))?;
        }
        let expect = Expect::new(self.rules, self.basis(table, erased)?.expectation()?);
        let (environment, name) = (self.environment.clone(), self.origin.table.clone());
        let reader = Reader {
            keeps_rows,
            run_time: Some(self.run_time()),
            progress: Arc::new(move |bytes| environment.tell(Event::Read { table: &name, bytes })),
            ..Reader::new(expect, &self.environment.resources)
        };
        source::read(self.delivery, &reader).instrument(info_span!("read", from = ?label.shown)).await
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
        let (origin, label) = (&self.origin, self.delivery.label());
        let facts = LoadFacts {
            table: &origin.table,
            origin: &origin.source,
            system: origin.system.as_deref(),
            logic: origin.logic.as_deref(),
            delivered: &extract.delivered,
            has_rows: extract.rows.rows() > 0,
            habits: extract.habits,
            start: self.start,
            run_time: self.run_time(),
            date: label.date,
            database: label.database.as_deref(),
            former: self.former.as_deref().map(Stored::definition),
        };
        self.basis(table, erased)?.compile(&facts).map_err(|error| error.at(&label.shown))
    }

    fn provenance(&self, table: &Table) -> Provenance {
        let action = if self.flags.init || table.stored.is_none() { Action::Init } else { Action::Load };
        let label = self.delivery.label();
        let extract =
            label.date.map(|date| MergedExtract { date, marks: label.marks.clone(), parents: label.parents.clone() });
        Provenance {
            extract,
            undoes_from: self.flags.undoes_from,
            saw: label.saw.clone(),
            deliveries: label.deliveries,
            repeats: label.repeats.clone(),
            origins: label.origins.clone(),
            ..Provenance::new(action, None)
        }
    }
}
