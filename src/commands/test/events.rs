//! Gives the rows of a story the own fields of a change event, where it leaves them out.

use crate::clock::Time;
use crate::config::event_columns::{
    CHANGE_TYPE, COMMIT_TIMESTAMP, COMMIT_VERSION, EVENT_TIME, IS_CHANGE, LOG_POSITION, OP,
};
use crate::config::{ChangeFormat, Rules};
use crate::text::same_name;

/// The fields of an update that has happened at `date`, after those of the lines above it.
fn usual_fields(format: ChangeFormat, date: Time, line: usize) -> Vec<(&'static str, String)> {
    match format {
        ChangeFormat::Debezium => vec![
            (OP, "u".into()),
            (EVENT_TIME, date.to_rfc3339()),
            (LOG_POSITION, format!("{}:{line:06}", date.format("%Y%m%dT%H%M%S"))),
        ],
        ChangeFormat::Dms => vec![(OP, "U".into()), (IS_CHANGE, "true".into())],
        ChangeFormat::Delta => vec![
            (CHANGE_TYPE, "update_postimage".into()),
            (COMMIT_VERSION, date.timestamp().to_string()),
            (COMMIT_TIMESTAMP, date.to_rfc3339()),
        ],
    }
}

/// Each record stays as it is written, since quotes can tell empty text from NULL.
pub fn with_own_fields(csv: &str, rules: &Rules, date: Time) -> String {
    let Some(format) = rules.changes else { return csv.to_owned() };
    let mut reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(csv.as_bytes());
    let mut record = csv::StringRecord::new();
    let mut header = Vec::new();
    let mut lines = Vec::new();
    let mut start = 0;
    while reader.read_record(&mut record).unwrap_or(false) {
        let end = usize::try_from(reader.position().byte()).unwrap_or(csv.len());
        let mut line = csv[start..end].trim_matches(['\r', '\n']).to_owned();
        start = end;
        if lines.is_empty() {
            for name in record.iter().map(str::trim) {
                let renamed = rules.rename.iter().find(|(from, _)| same_name(from, name));
                header.push(renamed.map_or(name, |(_, to)| to).to_owned());
            }
        }
        for (name, value) in usual_fields(format, date, lines.len()) {
            if !header.iter().any(|given| same_name(given, name)) {
                line.push(',');
                line += if lines.is_empty() { name } else { &value };
            }
        }
        lines.push(line);
    }
    lines.join("\n")
}
