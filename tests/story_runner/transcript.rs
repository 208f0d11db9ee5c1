//! Turns what a command prints into lines that are the same in every run, on every machine and store.

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use regex::Captures;
use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::regex;
use crate::script::{Outcome, ends_expectation};
use crate::support::{Output, Project, id_at};

pub struct Transcript {
    /// The id of each of the story's runs, or `None` if it has told none.
    runs: Vec<Option<i64>>,
    /// Times from this one until now are the clock's. All others are the story's own data.
    began: DateTime<Utc>,
    folder: String,
    bucket: Option<String>,
}

impl Transcript {
    pub fn of(project: &Project) -> Self {
        let folder = project.path("").display().to_string();
        Self { runs: Vec::new(), began: Utc::now().trunc_subsecs(3), folder, bucket: project.bucket.clone() }
    }

    /// Gives the next number to a command that is a run.
    pub fn count_run(&mut self, done: &Output) {
        let id = regex!(r#"(?m)(?:^Runs? |"execution_id": )(\d+)"#).captures(&done.stdout);
        self.runs.push(id.map(|found| found[1].parse().unwrap()));
    }

    /// The text with an id in place of each `<run 2>`.
    pub fn with_ids(&self, text: &str) -> Result<String, String> {
        let mut text = text.to_owned();
        for (number, id) in (1..).zip(&self.runs) {
            if let Some(id) = id {
                text = text.replace(&format!("<run {number}>"), &id.to_string());
            }
        }
        match regex!(r"<run \d+>").find(&text) {
            Some(unknown) => Err(format!("{} has not been, or has no id", unknown.as_str())),
            None => Ok(text),
        }
    }

    /// `run 2` for the id or the start of the story's second run, and `run 2+` for that of a further date of its backfill.
    fn name_of(&self, text: &str) -> Option<String> {
        // A run's id is later than the clock if the last one was of the same millisecond.
        let during_story = self.began..Utc::now() + TimeDelta::minutes(1);
        let id = match DateTime::parse_from_rfc3339(text) {
            Ok(time) if during_story.contains(&time.to_utc()) => id_at(time.to_utc()),
            _ => text.parse().ok().filter(|id| (id_at(during_story.start)..id_at(during_story.end)).contains(id))?,
        };
        let place = self.runs.iter().rposition(|first| first.is_some_and(|first| first <= id))?;
        Some(format!("run {}{}", place + 1, if self.runs[place] == Some(id) { "" } else { "+" }))
    }

    /// The lines that are not empty, without durations, ids, the clock's times and dates, and the project's place.
    fn steady_lines(&self, text: &str) -> Vec<String> {
        let mut text = regex!(r" \(\d+\.\d s\)").replace_all(text, "").replace(&self.folder, "");
        // Only some of the ways in which a story runs take fingerprints of so few rows.
        text = regex!(r", \d+ of them passed over").replace_all(&text, "").into_owned();
        if let Some(bucket) = &self.bucket {
            text = text.replace(&format!(" --warehouse {bucket}"), "").replace(bucket, "warehouse");
        }
        text = regex!(r"(?m)^(Run \d+, .* UTC), by .*$").replace_all(&text, "$1").into_owned();
        text = regex!(r"\d{4}-\d\d-\d\d [\d:]+ UTC").replace_all(&text, "<start>").into_owned();
        let named = |found: &Captures| self.name_of(&found[0]).map_or(found[0].to_owned(), |name| format!("<{name}>"));
        let mut text = regex!(r"\b\d{15}|\d{4}-\d\d-\d\dT[\d:.]+Z").replace_all(&text, named).into_owned();
        // Midnight may have passed since the story began.
        for now in [self.began, Utc::now()] {
            text = text.replace(&(now + TimeDelta::days(1)).date_naive().to_string(), "<tomorrow>");
        }
        text.lines().filter(|line| !line.trim().is_empty()).map(str::to_owned).collect()
    }

    /// Standard output, then standard error, then the exit code unless it is 0.
    pub fn of_command(&self, done: &Output) -> Outcome {
        let mut lines = self.steady_lines(&done.stdout);

        // Tables run side by side, so their messages come in any order.
        let marked = regex!(r"(?m)^(error|warning):").replace_all(&done.stderr, "\0$0");
        let mut messages: Vec<_> = marked.split('\0').map(|message| self.steady_lines(message)).collect();
        messages.sort();
        lines.extend(messages.concat());

        let has_failed = done.code != Some(0);
        if has_failed {
            lines.push(format!("exit code {}", done.code.unwrap()));
        }
        Outcome { lines, has_failed }
    }

    /// The same with the rows of the run log in place of the JSON that has them.
    pub fn of_apply(&self, done: &Output) -> Outcome {
        let run = serde_json::from_str::<Value>(&done.stdout).unwrap_or_default();
        let mut stdout = String::new();
        for record in run["tables"].as_array().into_iter().flatten() {
            stdout += &self.record_text(record);
        }
        self.of_command(&Output { code: done.code, stdout, stderr: done.stderr.clone() })
    }

    /// A line with all that is not as usual and each count that is not 0, and a line for each note.
    fn record_text(&self, record: &Value) -> String {
        let text = |field: &str| record[field].as_str().unwrap_or_default();
        let mut facts = Vec::new();
        for (field, usual) in [("operation", "apply"), ("status", "succeeded")] {
            if text(field) != usual {
                facts.push(text(field).to_owned());
            }
        }
        for (field, value) in record.as_object().unwrap() {
            // A story gives the same in each way, and only some ways have fingerprints.
            let is_count = !["_execution_id", "attempts", "table_version", "passed_over"].contains(&field.as_str())
                && !field.ends_with("_ms");
            if is_count && value.as_i64().is_some_and(|count| count != 0) {
                facts.push(format!("{field} {value}"));
            }
        }
        if facts.is_empty() {
            facts.push(text("status").to_owned());
        }

        let is_dated = !text("run_time").is_empty() && self.name_of(text("run_time")).is_none();
        let date = if is_dated {
            format!(" as of {}", text("run_time").trim_end_matches("T00:00:00Z"))
        } else {
            String::new()
        };
        let mut lines = format!("run {}, {}{date}: {}\n", self.runs.len(), text("table_fqn"), facts.join(", "));
        for (field, label) in [("notes", "note"), ("warnings", "warning")] {
            let entries = record[field].as_array().unwrap().iter().map(|entry| entry.as_str().unwrap());
            // Only a run on a cluster says who has read its extract. tests/services/cluster.rs holds that.
            for entry in entries.filter(|entry| !entry.starts_with("cluster: the client has read the extract")) {
                lines += &format!("  {label}: {entry}\n");
            }
        }
        lines
    }

    fn cell(&self, json: &str) -> String {
        if json == "null" {
            return "NULL".into();
        }
        let plain: String = serde_json::from_str(json).unwrap_or_else(|_| json.to_owned());
        if let Some(name) = self.name_of(&plain) {
            return name;
        }
        // Text that could be taken for something else is written as JSON writes it.
        let is_unclear =
            ends_expectation(&plain) || plain.trim() != plain || plain == "NULL" || plain.starts_with("run ");
        let needs_quotes = is_unclear || plain.starts_with('"') || plain.contains(|c: char| c == '|' || c.is_control());
        if needs_quotes { Value::from(plain).to_string().replace('|', r"\u007c") } else { plain }
    }

    /// A line of column names and one for each row. Unless they have an order, they are sorted as a reader would expect.
    pub fn of_rows(&self, json: &str, has_order: bool) -> Outcome {
        let rows: Vec<Row> = serde_json::from_str(json).unwrap();
        let Some(first) = rows.first() else { return Outcome { lines: vec!["(no rows)".into()], has_failed: false } };
        let mut table: Vec<Vec<String>> =
            vec![first.0.iter().map(|(name, _)| self.cell(&Value::from(name.as_str()).to_string())).collect()];
        for row in rows {
            table.push(row.0.iter().map(|(_, value)| self.cell(value.get())).collect());
        }
        if !has_order {
            table[1..].sort_by_cached_key(|row| row.iter().map(|cell| sort_key(cell)).collect::<Vec<_>>());
        }

        let mut widths = vec![0; table[0].len()];
        for row in &table {
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = cell.chars().count().max(*width);
            }
        }
        let mut lines = Vec::new();
        for row in &table {
            let padded: Vec<_> = row.iter().zip(&widths).map(|(cell, width)| format!("{cell:width$}")).collect();
            lines.push(padded.join(" | ").trim_end().to_owned());
        }
        Outcome { lines, has_failed: false }
    }
}

/// A row as it was printed. A [`Value`] would round its decimals, and keep only one of two columns with the same name.
struct Row(Vec<(String, Box<RawValue>)>);

impl<'de> Deserialize<'de> for Row {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Row(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Row {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a row")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<Self, A::Error> {
        while let Some(member) = members.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}

/// Whole numbers go by their value, and NULL comes last.
fn sort_key(cell: &str) -> (bool, Option<i64>, String) {
    (cell == "NULL", cell.parse().ok(), cell.to_owned())
}
