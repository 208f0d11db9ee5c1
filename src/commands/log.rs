//! `log`: the runs, with what only other runs can tell of each, and the change of a table's settings.

use std::collections::HashMap;

use similar::TextDiff;

use crate::config::{RecordedTable, TableName};
use crate::load::LoadSettings;
use crate::model::TableRun;
use crate::project::{Project, runs};
use crate::{Error, Result};

/// Gives each of the `shown` records a note if it has been undone, or ran with other settings than the load before it.
///
/// `all` are the runs of these tables, oldest first. A table or a file that cannot be read gives no note.
pub async fn add_notes(project: &Project, all: &[TableRun], shown: &mut [TableRun]) {
    let mut ledgers = HashMap::new();
    for record in shown.iter_mut().filter(|record| record.is_load()) {
        let Some(name) = TableName::parse(&record.table_fqn) else { continue };
        if record.table_version.is_some() && !ledgers.contains_key(&name) {
            ledgers.insert(name.clone(), async { project.open(&name).await?.ledger().await }.await.ok());
        }
        if let Some(Some(ledger)) = ledgers.get(&name)
            && record.table_version.is_some()
            && !runs::is_in_force(record, ledger)
        {
            record.notes.push("undone by a later restore, redo or --init".to_owned());
        }
        record.notes.extend(change_of_settings(project, all, record).await.ok().flatten());
    }
}

/// A sentence, if the run had other settings than the table's load before it.
pub async fn change_of_settings(project: &Project, all: &[TableRun], run: &TableRun) -> Result<Option<String>> {
    Ok(changed_settings(project, all, run).await?.map(|(before, now)| {
        let what = if before.has_same_files(&now) { "its settings have" } else { "its query has" };
        format!("{what} changed; `pipetree log --diff {}` shows how", run.execution_id)
    }))
}

/// The settings of the table's load before this one, and its own, if they differ.
async fn changed_settings(
    project: &Project,
    all: &[TableRun],
    run: &TableRun,
) -> Result<Option<(RecordedTable, RecordedTable)>> {
    let is_earlier = |other: &&TableRun| other.table_fqn == run.table_fqn && other.execution_id < run.execution_id;
    let previous = all.iter().filter(is_earlier).rfind(|other| other.has_loaded());
    let Some(previous) = previous.filter(|previous| previous.settings_sha256 != run.settings_sha256) else {
        return Ok(None);
    };
    let both = LoadSettings::of_run(project, previous).await?.zip(LoadSettings::of_run(project, run).await?);
    Ok(both.map(|(before, now)| (before.config, now.config)).filter(|(before, now)| before.texts() != now.texts()))
}

/// How the config and the queries of a run's tables differ from those of their loads before, as a unified diff.
pub async fn settings_diff(project: &Project, all: &[TableRun], id: i64) -> Result<String> {
    if !all.iter().any(|run| run.execution_id == id) {
        return Err(runs::unknown_run(id, all.iter().map(|run| run.execution_id)));
    }
    if !all.iter().any(|run| run.execution_id == id && run.settings_sha256.is_some()) {
        return Err(Error::config(format!("run {id} recorded no settings"))
            .with_help("it loaded nothing, or is of a release that recorded none; `pipetree log` says which"));
    }
    let mut diff = String::new();
    for run in all.iter().filter(|run| run.execution_id == id) {
        let changed = changed_settings(project, all, run).await.map_err(|error: Error| error.at(&run.table_fqn))?;
        let Some((before, now)) = changed else { continue };
        let (before, now) = (before.texts(), now.texts());
        let names: indexmap::IndexSet<_> = now.keys().chain(before.keys()).collect();
        for name in names.into_iter().filter(|name| before.get(*name) != now.get(*name)) {
            let [old, new] = [&before, &now].map(|texts| texts.get(name).map_or("", String::as_str));
            let title = format!("{}: {name}", run.table_fqn);
            let lines = TextDiff::from_lines(old, new);
            diff +=
                &lines.unified_diff().header(&format!("{title}, before"), &format!("{title}, in run {id}")).to_string();
        }
    }
    Ok(diff)
}
