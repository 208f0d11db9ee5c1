//! `import`: one load that creates a table from the history that another tool has kept.

use crate::clock::{self, Clock, Time};
use crate::compile::LoadFlags;
use crate::config::{Input, TableConfig};
use crate::engine::Resources;
use crate::load::environment::RunEnvironment;
use crate::load::{Load, Origin, notes};
use crate::model::{HistoryFormat, TableRun};
use crate::project::retry::Retry;
use crate::project::{Project, new_record, run_log};
use crate::run::{Run, standing};
use crate::source::{Delivery, FileDelivery};
use crate::store::Table;
use crate::{Error, Result};

/// The options of [`Pipeline::import`](crate::Pipeline::import). They are the flags of `pipetree import`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ImportOptions {
    /// Where the file has each row's validity.
    pub format: HistoryFormat,
    /// Replace the table if it exists.
    pub init: bool,
    /// Do all the work and write nothing to the warehouse.
    pub dry_run: bool,
    /// The bytes that it may use before it spills to disk. By default that is 60% of the machine's memory.
    pub memory_limit: Option<u64>,
}

struct Import<'a> {
    project: Project,
    config: &'a TableConfig,
    file: &'a str,
    delivery: FileDelivery,
    options: &'a ImportOptions,
    environment: RunEnvironment,
}

impl<'a> Import<'a> {
    async fn new(
        project: &Project,
        config: &'a TableConfig,
        file: &'a str,
        options: &'a ImportOptions,
    ) -> Result<Self> {
        let resources = Resources::within(options.memory_limit)?;
        let project = if options.dry_run { project.overlaid(&resources)? } else { project.clone() };
        let environment = RunEnvironment::new(&project.warehouse, resources);
        Ok(Self { project, config, file, delivery: FileDelivery::at(file).await?, options, environment })
    }

    fn load(&self, start: Time, init: bool) -> Load<'_> {
        let system = match &self.config.input {
            Input::Source { system, .. } => Some(system.name.clone()),
            Input::Logic { .. } => None,
        };
        let (table, source) = (self.config.name.to_string(), self.delivery.label().shown.clone());
        Load {
            rules: &self.config.rules,
            config: Some(self.config),
            origin: Origin { table, source, system, import_path: Some(self.file.to_owned()), ..Origin::default() },
            delivery: &self.delivery,
            flags: LoadFlags { init, ..LoadFlags::default() },
            start,
            as_of: None,
            date_memory: None,
            former: None,
            import: Some(&self.options.format),
            notes_on_commit: Vec::new(),
            project: None,
            environment: &self.environment,
        }
    }

    async fn attempt(&self, record: &mut TableRun) -> Result<()> {
        let mut table = self.project.open(&self.config.name).await?;
        if table.stored.is_none() {
            standing::check_can_load(&self.project, self.config, &table, self.options.init).await?;
        }
        table.forget_if_deleted().await?;
        let start = Clock::default().start_on(record.started_at, table.state().and_then(|state| state.last_start));
        record.execution_id = clock::execution_id(start);

        let mut load = self.load(start, self.options.init);
        if let Some(stored) = &table.stored {
            if !self.options.init {
                return Err(Error::table(format!("it exists already, with {} row(s)", stored.rows()))
                    .with_help("an import creates a table; to replace this one with the file's history, add --init"));
            }
            load.notes_on_commit.push(notes::on_init(&self.project, self.config, stored));
        }
        if self.config.has_dates().unwrap_or(false) && !self.config.follows_dates {
            let note = "dated extracts up to the end of this history count as merged; give one that has later changes a later date";
            load.notes_on_commit.push(note.into());
        }
        load.apply(&mut table, record).await
    }
}

pub async fn import(project: &Project, config: &TableConfig, file: &str, options: &ImportOptions) -> Result<Run> {
    let import = Import::new(project, config, file, options).await?;
    import.project.warehouse.check_writable().await?;

    let (mut retry, start) = (Retry::default(), Clock::default().start_after(project.last_start(&[]).await));
    let mut record = loop {
        let mut record = TableRun { attempts: retry.attempts().into(), ..new_record(config, "import", start) };
        let Err(error) = import.attempt(&mut record).await else { break record };
        if let Err(error) = retry.after(error).await {
            record.run_time = None;
            record.fail(&error);
            break record;
        }
    };

    let mut warnings = Vec::new();
    if options.dry_run {
        record.table_version = None;
    } else {
        let logged = run_log::append(&project.warehouse, std::slice::from_ref(&record)).await;
        warnings.extend(logged.unwrap_or_else(|error| Some(run_log::warning(&error))));
    }
    Ok(Run { execution_id: record.execution_id, tables: vec![record], warnings })
}

/// The script that the import would run. It reads the file for its types.
pub async fn script(project: &Project, config: &TableConfig, file: &str, options: &ImportOptions) -> Result<String> {
    let import = Import::new(project, config, file, options).await?;
    let table = Table::absent(project.warehouse.table(&config.name));
    let load = import.load(clock::now(), false);
    Ok(load.prepare(&table, false).await?.1.script())
}
