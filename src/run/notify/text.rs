//! The short summary of a run that a chat shows.

use crate::model::{Status, TableRun, Warning};
use crate::run::Run;
use crate::text::printable;
use crate::{Error, ErrorKind};

const LISTED_TABLES: usize = 10;
const MESSAGE_CHARACTERS: usize = 300;
/// Ten lines of this length stay below the 28 KB that Teams takes, whatever their characters.
const LINE_CHARACTERS: usize = 600;

pub fn of_run(run: &Run) -> String {
    let mut lines = Vec::new();
    let mut failed = 0;
    let mut not_run = 0;
    let mut warned = 0;
    let mut succeeded = 0;
    // A table has a record for each of its dates, and only the last can be a failure.
    for records in run.tables.chunk_by(|one, next| one.table_fqn == next.table_fqn) {
        let last = &records[records.len() - 1];
        let mut troubles = warnings(records);
        if let Some((kind, message)) = last.error_type.as_ref().zip(last.error_message.as_ref()) {
            troubles.insert(0, format!("{kind}: {}", inert(message.lines().next().unwrap_or_default())));
        }
        match last.status {
            Status::Skipped => {}
            Status::Failed => failed += 1,
            Status::UpstreamFailed => not_run += 1,
            _ if troubles.is_empty() => succeeded += 1,
            _ => warned += 1,
        }
        if !troubles.is_empty() {
            lines.push((last.status != Status::Failed, format!("`{}`: {}", last.table_fqn, troubles.join("; "))));
        }
    }

    let counts =
        [(failed, "failed"), (not_run, "not run after a failure"), (warned, "with warnings"), (succeeded, "succeeded")];
    let counts: Vec<_> =
        counts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    let mut text = format!("pipetree run {}: {}.", run.execution_id, counts.join(", "));
    // Failures come first.
    lines.sort_by_key(|(is_warning, _)| *is_warning);
    for (_, line) in lines.iter().take(LISTED_TABLES) {
        text.push('\n');
        text.extend(line.chars().take(LINE_CHARACTERS));
    }
    if lines.len() > LISTED_TABLES {
        text += &format!("\nand {} more", lines.len() - LISTED_TABLES);
    }
    text
}

pub fn of_error(error: &Error) -> String {
    format!("pipetree could not run: {}: {}", error.kind().name(), inert(error.message()))
}

fn warnings(records: &[TableRun]) -> Vec<String> {
    let mut said = Vec::new();
    for record in records {
        for warning in &record.warnings {
            let sentence = match warning {
                Warning::Check => {
                    let failed = record.checks.iter().filter(|check| check.warns());
                    format!(
                        "rows fail {}",
                        inert(&failed.map(|check| check.name.as_str()).collect::<Vec<_>>().join(", "))
                    )
                }
                Warning::Quarantine => {
                    format!(
                        "{} row(s) quarantined",
                        records.iter().map(|record| record.counts.quarantined).sum::<i64>()
                    )
                }
                Warning::Stale if record.has_failed_with(&[ErrorKind::StaleSource]) => continue,
                Warning::Stale => "the source is stale".to_owned(),
                Warning::MissingShare => "unusually many keys were missing".to_owned(),
                Warning::MissedChanges => "the cursor had missed changes".to_owned(),
                Warning::Slot => "the replication slot holds back much of the log".to_owned(),
                Warning::Conflict => "rows of one key tie and differ".to_owned(),
                Warning::Reading => "a column may not be read as it was meant".to_owned(),
                Warning::Unread => "files or folders beside the extract were not read".to_owned(),
                Warning::Exclusion => "`exclude_columns` may not do what was meant".to_owned(),
                Warning::History => "its history may lack something".to_owned(),
                Warning::Drift => "its columns have changed".to_owned(),
                Warning::Erasure => "an erasure is not finished".to_owned(),
            };
            if !said.contains(&sentence) {
                said.push(sentence);
            }
        }
    }
    said
}

/// Users' text with look-alikes in place of the characters from which Slack and Teams make mentions and links.
///
/// An escape would not do, as each chat has its own, and both link a bare address.
fn inert(text: &str) -> String {
    let characters: Vec<_> = printable(text).chars().take(MESSAGE_CHARACTERS).collect();
    let mut inert = String::new();
    for (at, &character) in characters.iter().enumerate() {
        let next = characters.get(at + 1).copied().unwrap_or(' ');
        inert.push(match character {
            '<' => '‹',
            '>' => '›',
            '[' => '［',
            ']' => '］',
            '&' => '＆',
            '@' => '＠',
            '.' if next.is_alphabetic() => '․',
            ':' if next == '/' || next.is_alphabetic() => '꞉',
            other => other,
        });
    }
    inert
}
