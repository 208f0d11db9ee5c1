//! Writes a table as it was from the rows that it has now, once the files of that time are gone.

use crate::Result;
use crate::clock::Time;
use crate::compile::{ReadPlan, script};
use crate::config::TableName;
use crate::engine::{Session, fit_columns, write_files, writers_for};
use crate::load::environment::RunEnvironment;
use crate::model::{Definition, State, TableRun};
use crate::project::past::Past;
use crate::project::run_log;
use crate::store::{Change, NewFiles, Provenance, Table};
use crate::types::Column;

pub struct OwnRows<'a> {
    past: &'a Past,
    read: ReadPlan,
    columns: Vec<Column>,
    state: State,
    pub script: String,
}

impl<'a> OwnRows<'a> {
    /// The table with the loads that are `kept`. `None` if its present rows do not tell.
    pub async fn plan(past: &'a Past, kept: &[usize], name: &TableName) -> Result<Option<Self>> {
        let Some(earlier) = past.earlier_rows(kept)? else { return Ok(None) };
        let Some(mut state) = state_after(past, kept).await? else { return Ok(None) };
        let columns = past.columns_after(kept).await?;
        state.timestamps = earlier.timestamps;
        state.set_undecided(&columns);
        let header = [format!("{name}: put back as it was. `target` is the table as it is stored.")];
        Ok(Some(Self { past, script: script(&header, "", &earlier.read.steps), read: earlier.read, columns, state }))
    }

    pub fn definition(&self) -> Definition<'_> {
        Definition { columns: &self.columns, state: &self.state }
    }

    /// Writes the files, and gives the commit that puts them in place of all others, with the hash of the script.
    pub async fn write(
        self,
        table: &Table,
        provenance: Provenance,
        environment: &RunEnvironment,
    ) -> Result<(Change, String)> {
        let (present, resources) = (&self.past.present, &environment.resources);
        let sql_sha256 = environment.store_script(self.script.clone()).await?;
        let files = NewFiles::new(table, &self.columns, self.past.compiler.split(self.definition())?);
        let write = async {
            // Copying a damaged file's rows would give them a new hash, and hide the damage for good.
            table.check_files(&present.files).await?;
            let session = Session::over(resources, &table.location, present)?;
            let rows = fit_columns(session.read(&self.read).await?, &self.columns)?;
            write_files(session.streams(&rows).await?, writers_for(present.rows(), resources.cores), &files).await
        };
        files.settle(environment.unless_stopped(write).await).await?;

        let (add, remove) = (files.finished(), present.files.clone());
        Ok((
            Change { columns: self.columns, state: self.state, add, remove, ..Change::of(present, provenance) },
            sql_sha256,
        ))
    }
}

/// What the table remembered after the loads that are kept.
async fn state_after(past: &Past, kept: &[usize]) -> Result<Option<State>> {
    let present = &past.present.state;
    let Some(version) = past.version_with(kept) else {
        // These loads of a timeline were never all that it had.
        let mut state = present.clone();
        state.last_extract = kept.iter().filter_map(|&at| past.ledger.loads()[at].date()).max();
        state.last_run_time = state.last_extract;
        return Ok(Some(state));
    };
    let then = past.versions.without_files(version).await?;
    Ok(then.map(|then| then.state.continuing(present)))
}

/// Commits a restore as a run that starts at `start`.
pub async fn commit(table: &mut Table, mut change: Change, start: Time, record: &mut TableRun) -> Result<()> {
    // The mark keeps `vacuum` from removing the files between this check and the commit.
    let _in_use = table.location.mark_in_use();
    table.check_files(&change.add).await?;
    change.state.last_start = Some(start);
    record.operation = "restore".into();
    record.table_version = Some(table.next_version());
    record.end();
    change.provenance.run = Some(record.clone());
    table.commit(change).await?;
    record.notes.extend(table.take_head_fault().as_ref().map(run_log::head_warning));
    Ok(())
}
