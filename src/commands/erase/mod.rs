//! `erase`: takes some keys' values out of every file of a table, for good.
//!
//! The [`dependents`] that hold the values are found by following the key through their queries. The keys then go on each
//! table's list, which records the intent. One commit for each table takes the rows out and puts the list in force. Old
//! files, statistics, quarantined and retracted rows and messages go next, and last each list is marked as finished. Every step can be
//! repeated, so an erasure that was cut short is finished by running it again.

mod changed_keys;
mod dependents;
mod findings;
mod forget;
mod groups;
mod holdings;
mod keys;
mod part;
mod rebuild;
mod scope;
mod search;
mod surrogates;
mod tables;
mod traces;

use std::sync::Arc;

pub use self::traces::clear_run_log;

use self::scope::Erasure;
use super::retracted;
use crate::Result;
use crate::clock;
use crate::config::TableConfig;
use crate::engine::Resources;
use crate::model::{Operation, TableRun};
use crate::project::{Project, Retry};
use crate::run::{Flags, Frame, Run};
use crate::store::ErasureList;
use crate::text::shell_word;

/// The options of [`Pipeline::erase`](crate::Pipeline::erase). They are the flags of `pipetree erase`.
///
/// Without `key` and `keys_file`, it finishes an erasure that was cut short.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct EraseOptions {
    /// One key: its columns, each with its value as text. An empty value is NULL.
    pub key: Vec<(String, String)>,
    /// A CSV file of keys, whose header names their columns.
    pub keys_file: Option<String>,
    /// Only these columns become NULL. By default the key's rows go.
    pub columns: Vec<String>,
    /// Also erase the values in each dependent that holds them.
    pub with_dependents: bool,
    /// The columns in which dependents have the key, where their queries do not show it: `TABLE.COLUMN`, or
    /// `TABLE.COLUMN=KEY_COLUMN` for a key of several columns.
    pub via: Vec<String>,
    /// The dependents that keep the values.
    pub except: Vec<String>,
    /// Take the keys off the list of erased keys, so that later extracts bring them in again.
    pub forget: bool,
    /// Go on although the keys match most of a table or no row, or miss earlier states of their rows.
    pub force: bool,
    /// Say what would be done, and write nothing.
    pub dry_run: bool,
}

impl EraseOptions {
    /// As the run records them, which is without the keys.
    fn flags(&self) -> Vec<String> {
        let mut flags = Flags::default();
        flags.add_each("columns", &self.columns);
        flags.add_if("with-dependents", self.with_dependents);
        flags.add_each("via", &self.via);
        flags.add_each("except", &self.except);
        flags.add_if("forget", self.forget);
        flags.add_if("force", self.force);
        flags.words
    }
}

/// The command that finishes an erasure of this table.
pub fn finishing_command(project: &Project, table: &str) -> String {
    format!("pipetree erase{} {}", project.arguments(), shell_word(table))
}

/// The columns that a table's keys have been erased by.
fn listed_columns(list: &ErasureList) -> Vec<String> {
    list.rules().flat_map(|rule| rule.key.clone()).collect()
}

impl Erasure {
    /// Does all that writes. `records` are those of the parts.
    async fn carry_out(&mut self, frame: &Frame<'_>, records: &mut [TableRun]) -> Result<()> {
        let project = frame.project;
        // The old files that are about to go have other people's retracted rows too.
        for part in &self.parts {
            let keeping = retracted::keep(project, &part.config, &frame.environment.resources);
            keeping.await.map_err(|error| error.at(&part.config.name))?;
        }
        // This comes before the lists, as no list remembers it. It takes nothing from a table that can still be used.
        for name in &self.unpurged {
            let purge_log = || async { project.open(name).await?.purge_log(self.has_traces).await };
            Retry::run(purge_log).await.map_err(|error| error.at(name))?;
        }
        // The named table comes last. Once its list has the keys, an erasure without any key can finish all tables.
        for part in self.parts.iter_mut().rev() {
            part.record_intent(clock::execution_id(frame.start)).await.map_err(|error| error.at(&part.config.name))?;
        }
        for (part, record) in self.parts.iter_mut().zip(&mut *records) {
            let erase = async {
                Retry::run(|| part.table.remove_fingerprints()).await?;
                if self.has_traces && retracted::has_kept_any(project).await? {
                    let rules = part.rules_for_retracted(frame).await?;
                    let rows = Retry::run(|| traces::clear_retracted(project, &part.config.name, &rules)).await?;
                    record.notes.extend((rows > 0).then(|| format!("{rows} retracted row(s) erased too")));
                }
                // The rows tell the business keys, so this comes first. A run beside it may have made a copy, so it comes last too.
                let rules = part.rules_with_business_keys(frame).await?;
                Retry::run(|| part.table.erase_remembered(&rules)).await?;
                part.erase(frame, record).await?;
                Retry::run(|| part.table.erase_remembered(&rules)).await
            };
            erase.await.map_err(|error| error.at(&part.config.name))?;
        }

        if self.has_traces {
            let removed = Retry::run(|| traces::clear_quarantine(project, &self.parts)).await?;
            for (record, rows) in records.iter_mut().zip(removed).filter(|(_, rows)| *rows > 0) {
                record.notes.push(format!("{rows} quarantined row(s) removed"));
            }
            let erased = self.parts.iter().map(|part| &part.config);
            let quoting: Vec<_> = erased.chain(&self.dependents).map(|config| config.name.to_string()).collect();
            Retry::run(|| traces::clear_run_log(project, &quoting)).await?;
        }

        for part in self.parts.iter().rev() {
            Retry::run(|| part.table.finish_erasure_list(&part.list)).await?;
        }
        Ok(())
    }
}

pub async fn erase(project: &Project, config: &Arc<TableConfig>, options: &EraseOptions) -> Result<Run> {
    project.check_warehouse(options.dry_run).await?;
    let frame = Frame::begin(project, Resources::standard()?, options.dry_run).await.with_flags(options.flags());
    let records = match options.forget {
        true => forget::forget(&frame, config, options).await.map_err(|error| error.at(&config.name))?,
        false => erase_keys(&frame, config, options).await?,
    };
    Ok(frame.finish(records).await)
}

async fn erase_keys(frame: &Frame<'_>, config: &Arc<TableConfig>, options: &EraseOptions) -> Result<Vec<TableRun>> {
    let mut erasure = Erasure::of(frame, config, options).await.map_err(|error| error.at(&config.name))?;

    // No table is changed unless all can be.
    let mut records = Vec::new();
    for part in &erasure.parts {
        let mut record = TableRun { started_at: clock::now(), ..frame.record(&part.config, Operation::Erase) };
        let previewed = part.preview(frame, options.force, &mut record).await;
        previewed.map_err(|error| error.at(&part.config.name))?;
        records.push(record);
    }
    records[0].notes.append(&mut erasure.notes);

    if !options.dry_run
        && let Err(error) = erasure.carry_out(frame, &mut records).await
    {
        let error =
            error.with_detail("the erasure is not complete; once the cause is mended, run the same command again");
        for record in &mut records {
            if record.table_version.is_some() { record.fail_after_commit(&error) } else { record.fail(&error) }
        }
    }
    records.iter_mut().for_each(TableRun::end);
    Ok(records)
}

/// The scripts that the erasure would run, one for each table.
pub async fn scripts(project: &Project, config: &Arc<TableConfig>, options: &EraseOptions) -> Result<Vec<String>> {
    project.warehouse.check_reachable().await?;
    let frame = &Frame::begin(project, Resources::standard()?, true).await;
    let erasure = Erasure::of(frame, config, options).await.map_err(|error| error.at(&config.name))?;
    let mut scripts = Vec::new();
    for part in &erasure.parts {
        scripts.push(part.plan(frame, frame.start, options.force).await?.0.script());
    }
    Ok(scripts)
}
