//! What the table and the quarantine know of a key in a run that cannot be had again.

use datafusion::logical_expr::{ident, lit};
use futures::TryStreamExt;

use super::wording::{show, show_change};
use super::{Case, DeliveredRow, Explanation, Fate, KeyOutcome};
use crate::commands::history;
use crate::config::TableName;
use crate::engine::Session;
use crate::model::row_change::StoredRow;
use crate::model::{ChangeKind, Difference, ErasureRule, Owners, RowChange};
use crate::project::{Past, own_tables, runs};
use crate::text::some_of;
use crate::types::{self, show_value};
use crate::{Error, Result};

/// `lack` says why the run cannot be had again.
pub async fn tell(case: Case<'_>, lack: &Error, answer: &mut Explanation) -> Result<()> {
    let files: Vec<_> = case.run.source_files.iter().map(|file| &file.path).collect();
    if !files.is_empty() {
        answer.say("source", format!("the run read {}", some_of(&files)));
    }
    if let Some(past) = case.past {
        tell_of_quarantine(case, past, answer).await?;
    }
    tell_outcome(case, answer).await?;
    // The message may be that of a reader, and quote any row.
    answer.say("lacks", format!("the steps of that run, as {}", lack.without_values().message()));
    Ok(())
}

pub async fn tell_outcome(case: Case<'_>, answer: &mut Explanation) -> Result<()> {
    if let Some(past) = case.past {
        let changes = history::of_key(past, case.key.clone(), case.explainer.resources).await?;
        tell_of_table(case, past, &changes, answer);
    }
    Ok(())
}

async fn tell_of_quarantine(case: Case<'_>, past: &Past, answer: &mut Explanation) -> Result<()> {
    let columns = case.key.columns.iter().filter_map(|name| types::find(&past.present.columns, name));
    let owners = Owners::new(&[ErasureRule::new(&Vec::from_iter(columns.cloned()), vec![case.key.texts()?])]);
    let all = own_tables::rows(&case.explainer.project.warehouse, &TableName::quarantine()).await?;
    let is_of_run =
        ident("_execution_id").eq(lit(case.run.execution_id)).and(ident("table_fqn").eq(lit(&answer.table)));
    let mut batches = Session::new(case.explainer.resources, 0).frame(all).filter(is_of_run)?.execute_stream().await?;
    while let Some(batch) = batches.try_next().await? {
        for row in StoredRow::all(&batch) {
            let text = |column: &str| show_value(&row.cell(column)?, 0);
            if owners.key_of(text("row").as_deref()).is_none() {
                continue;
            }
            let line = row.number("line").and_then(|line| usize::try_from(line).ok());
            let which = line.map_or_else(|| "a row".to_owned(), |line| format!("line {line}"));
            answer.say("quarantined", format!("{which} was set aside: {}", text("reason").unwrap_or_default()));
            answer.rows.push(DeliveredRow {
                file: text("file").unwrap_or_default(),
                line,
                row: None,
                fate: Fate::Quarantined,
            });
        }
    }
    Ok(())
}

fn tell_of_table(case: Case<'_>, past: &Past, changes: &[RowChange], answer: &mut Explanation) {
    let id = case.run.execution_id;
    for change in changes.iter().filter(|change| change.execution_id == Some(id)) {
        let outcome = match change.change {
            ChangeKind::Inserted => KeyOutcome::Inserted,
            ChangeKind::Updated => KeyOutcome::Updated,
            ChangeKind::Deleted => KeyOutcome::Deleted,
            ChangeKind::Repeated => KeyOutcome::Unchanged,
            ChangeKind::Late => KeyOutcome::Late,
            _ => KeyOutcome::Unknown,
        };
        let shown = |difference: &Difference| match change.change {
            ChangeKind::Updated => show_change(&difference.column, &difference.old, &difference.new),
            ChangeKind::Deleted => format!("{} was {}", difference.column, show(&difference.old)),
            _ => format!("{} = {}", difference.column, show(&difference.new)),
        };
        let values = some_of(&Vec::from_iter(change.columns.iter().map(shown)));
        let what = match change.change {
            ChangeKind::Earliest => "that run wrote the row, as a new or a changed one",
            other => other.name(),
        };
        answer.say("table", format!("{what}: {values}").trim_end_matches([':', ' ']));
        answer.outcomes.push(outcome);
    }
    if !answer.outcomes.is_empty() || case.is_refused() {
        return;
    }

    let has_its_files = case.run.table_version > Some(past.present.state.lasting.oldest_version);
    // A row with the stamp of an earlier run has not been changed since.
    let has_older_stamp =
        changes.first().is_some_and(|first| first.change == ChangeKind::Earliest && first.execution_id < Some(id));
    let is_set_aside = |row: &DeliveredRow| matches!(row.fate, Fate::Quarantined | Fate::Unreadable);
    let tells_of_run = runs::is_in_force(case.run, &past.ledger)
        && (past.compiler.traits().keeps_history || has_its_files || has_older_stamp);
    let is_erased = changes.iter().any(|change| change.change == ChangeKind::Erased && change.columns.is_empty());
    let (outcome, text) = if is_erased {
        (KeyOutcome::Erased, "has the key on its list of erased keys")
    } else if !answer.rows.is_empty() && answer.rows.iter().all(is_set_aside) && tells_of_run {
        (KeyOutcome::Quarantined, "has no change of the key from that run")
    } else if !tells_of_run {
        (KeyOutcome::Unknown, "no longer tells what that run changed")
    } else if changes.iter().any(|change| change.execution_id <= Some(id)) {
        (KeyOutcome::Unchanged, "has no change of the key from that run")
    } else {
        answer.outcomes.push(KeyOutcome::Absent);
        return;
    };
    answer.outcomes.push(outcome);
    answer.say("table", text);
}
