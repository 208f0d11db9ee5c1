//! Saves one past load with its inputs, and with the table that it left.

use std::path::Path;
use std::sync::Arc;

use super::{Replayed, Script, inputs, logic, released};
use crate::commands::past_load::{NO_SETTINGS, PastLoad};
use crate::compile::compiler;
use crate::config::Input;
use crate::engine::{Target, stored_rows};
use crate::load::session_for;
use crate::model::ErasedKeys;
use crate::project::PlannedTables;
use crate::project::looking_back::whole;
use crate::source::check_same_files;
use crate::store::{Stored, Table};
use crate::types::{Column, type_name};
use crate::{Error, Result};

impl PastLoad<'_> {
    /// `source` is where its files are now, if they have moved.
    pub async fn save(&self, source: Option<&str>, folder: &Path) -> Result<Replayed> {
        let is_released = self.run.settings_sha256.is_none();
        let resources = &self.environment.resources;
        let mut notes = Vec::from_iter(is_released.then(|| NO_SETTINGS.to_owned()));
        let explained = |error: Error| error.with_details(is_released.then(|| NO_SETTINGS.to_owned()));

        let (before, after) = self.versions().await?;
        let erased = self.erased_keys(&before).await?;
        let delivery = self.delivery(source).await.map_err(explained)?;
        let mut load = self.load(delivery.as_ref());
        if let Some(version) = self.settings.former_version {
            load.former = Some(whole(&self.table, version, "the rows from before this run's redo").await?);
        }
        let extract = load.read(&before, &erased, true).await.map_err(explained)?;
        check_same_files(&extract.files, &self.run.source_files)?;
        let mut plan = load.compile(&before, &erased, &extract).map_err(explained)?;
        let mut sql = if is_released { released::complete(&mut plan, self.run, &self.sql) } else { self.sql.clone() };
        let lacks_row_ids = released::lacks_row_ids(&sql);
        if lacks_row_ids {
            plan.target.row_id = None;
        }

        let target = Target::new(&before, &plan);
        let stored = match after {
            Some(after) => {
                check_same_columns(&plan.target.columns, &after.columns).map_err(explained)?;
                stored_rows(&self.table.location, &after, |_| true)?
            }
            None => {
                notes.push("a check refused this run, so `result` is the table as it was".into());
                target.rows()?
            }
        };
        if !erased.rules.is_empty() {
            notes.push("source.parquet is the extract as it was delivered, with any rows of erased keys".into());
        }

        let mut inputs = inputs(&plan, &extract, &target, load.former.as_deref(), resources).await?;
        if lacks_row_ids {
            sql = released::prepare_inputs(&plan, &mut inputs, &sql)?;
        }
        let planned = PlannedTables::new();
        let others = load.other_tables(&self.project, &planned);
        let session = session_for(&plan, &target, Some(&extract), resources);
        Script { plan: &plan, sql: &sql, stored: Some(stored) }.save(&session, &inputs, &others, folder).await?;
        if let Input::Logic { query, .. } = &self.config.input {
            logic::save(query, &self.query().await?, self.run.time(), resources, folder).await?;
        }
        Ok(Replayed { folder: folder.to_owned(), notes })
    }

    /// The table that the load began with, and the version that it left if it committed.
    async fn versions(&self) -> Result<(Table, Option<Arc<Stored>>)> {
        let table = &self.table;
        let mut before = self.table_before().await?;
        let mut after = None;
        if self.run.table_version.is_some()
            && let Some(version) = table.ledger().await?.version_after_run(self.run.execution_id)
        {
            after = Some(whole(table, version, "the rows that this run left").await?);
        }
        let has_read_rows =
            !self.settings.init && compiler(self.config.rules.strategy.kind()).traits().builds_on_stored_rows;
        if has_read_rows && let Some(stored) = &before.stored {
            before = table.as_at(whole(table, stored.version, "the rows that this run began with").await?);
        }
        Ok((before, after))
    }

    async fn erased_keys(&self, before: &Table) -> Result<ErasedKeys> {
        let list = self.table.erasure_list().await?;
        if !self.sql.contains("\nCREATE VIEW suppressed AS\n") {
            return Ok(ErasedKeys::default());
        }
        if let Some(run) = list.last_forget.filter(|&run| run > self.run.execution_id) {
            let fault = format!("run {run} has taken a key off the list of erased keys that this run had");
            let help = "replay a later run; `pipetree log --sql` still prints this one's SQL";
            return Err(Error::table(fault).with_help(help));
        }
        Ok(list.in_force(before.applied_erasures(&list)))
    }
}

/// The stored SQL fits only inputs with the columns that the run had.
fn check_same_columns(now: &[Column], then: &[Column]) -> Result<()> {
    let show = |columns: &[Column]| {
        let shown = columns.iter().map(|column| format!("{} ({})", column.name, type_name(&column.data_type)));
        shown.collect::<Vec<_>>().join(", ")
    };
    if show(now) == show(then) {
        return Ok(());
    }
    let fault = "its extract is now read to other columns than it was then";
    Err(Error::schema(fault).with_details([format!("then: {}", show(then)), format!("now: {}", show(now))]).with_help(
        "give the config of that time with --config, and keep the folders of a partitioned extract in --source",
    ))
}
