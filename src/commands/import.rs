//! `import`: one load that creates a table from the history that another tool has kept.

use crate::clock::Time;
use crate::compile::LoadFlags;
use crate::config::TableConfig;
use crate::engine::Resources;
use crate::load::{Load, Origin, notes};
use crate::model::{HistoryFormat, Operation, TableRun};
use crate::project::Project;
use crate::run::{Frame, Run, standing};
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
    frame: Frame<'a>,
    config: &'a TableConfig,
    file: &'a str,
    delivery: FileDelivery,
    options: &'a ImportOptions,
}

impl Import<'_> {
    fn load(&self, start: Time, init: bool) -> Load<'_> {
        let source = self.delivery.label().shown.clone();
        let import_path = Some(self.file.to_owned());
        Load {
            config: Some(self.config),
            origin: Origin { source, logic: None, import_path, ..Origin::of(self.config, String::new()) },
            flags: LoadFlags { init, ..LoadFlags::default() },
            import: Some(&self.options.format),
            ..Load::new(&self.config.rules, &self.delivery, start, &self.frame.environment)
        }
    }

    async fn attempt(&self, record: &mut TableRun) -> Result<()> {
        let mut table = self.frame.project.open(&self.config.name).await?;
        if table.stored.is_none() {
            standing::check_can_load(self.frame.project, self.config, &table, self.options.init).await?;
        }
        table.forget_if_deleted().await?;

        let mut load = self.load(self.frame.start_on(&table, record), self.options.init);
        if let Some(stored) = &table.stored {
            if !self.options.init {
                return Err(Error::table(format!("it exists already, with {} row(s)", stored.rows()))
                    .with_help("an import creates a table; to replace this one with the file's history, add --init"));
            }
            load.notes_on_commit.push(notes::on_init(self.frame.project, self.config, stored));
        }
        if self.config.has_dates().unwrap_or(false) && !self.config.follows_dates {
            let note = "dated extracts up to the end of this history count as merged; give one that has later changes a later date";
            load.notes_on_commit.push(note.into());
        }
        load.apply(&mut table, record).await
    }
}

pub async fn import(project: &Project, config: &TableConfig, file: &str, options: &ImportOptions) -> Result<Run> {
    let resources = Resources::within(options.memory_limit)?;
    let project = &if options.dry_run { project.overlaid(&resources)? } else { project.clone() };
    let delivery = FileDelivery::at(file).await?;
    project.warehouse.check_writable().await?;

    let frame = Frame::begin(project, resources, options.dry_run).await;
    let import = Import { frame, config, file, delivery, options };
    let record = import.frame.run_table(config, Operation::Import, async |record| import.attempt(record).await).await;
    Ok(import.frame.finish(vec![record]).await)
}

/// The script that the import would run. It reads the file for its types.
pub async fn script(project: &Project, config: &TableConfig, file: &str, options: &ImportOptions) -> Result<String> {
    let frame = Frame::begin(project, Resources::within(options.memory_limit)?, true).await;
    let import = Import { frame, config, file, delivery: FileDelivery::at(file).await?, options };
    let table = Table::absent(project.warehouse.table(&config.name));
    let load = import.load(import.frame.start, false);
    Ok(load.prepare(&table, false).await?.1.script())
}
