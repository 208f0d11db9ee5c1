//! Where each delivered row of the key stands, and how far it has come.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde_json::Value;

use super::{Story, last_few};
use crate::commands::explain::rerun::Traced;
use crate::commands::explain::wording::{differing, show_places, show_values};
use crate::commands::explain::{DeliveredRow, Explanation, Fate};
use crate::config::{Input, Settings, SourceFormat};
use crate::model::{OnFailure, REASON};
use crate::source::Place;
use crate::text::{show_json, some_of};

/// The steps that leave rows out, in their order.
const SIEVES: [(&str, Fate); 6] = [
    ("selected", Fate::Filtered),
    ("passed", Fate::Quarantined),
    ("keyed", Fate::Dropped),
    ("candidates", Fate::Dropped),
    ("batch", Fate::Duplicate),
    ("accepted", Fate::Known),
];

pub struct Delivered<'a> {
    story: Story<'a>,
    /// By its number, each row that could be read, with the step that has left it out.
    rows: BTreeMap<usize, (DeliveredRow, Option<&'static str>)>,
    has_several_files: bool,
}

impl<'a> Delivered<'a> {
    pub fn of(story: Story<'a>) -> Self {
        let rerun = story.rerun;
        let mut rows = BTreeMap::new();
        for origin in story.rows_in("source").iter().filter_map(|row| row.origin) {
            let lacks = |step: &str| rerun.rows_in(step).is_some() && story.find(step, origin).is_none();
            // Such a row is that of a person who has been erased by another column.
            if !lacks("selected") && lacks("allowed") {
                continue;
            }
            let sieve = SIEVES.into_iter().find(|(step, _)| lacks(step));
            let (file, place) = rerun.prepared.extract.origins.of(origin).unwrap_or((String::new(), Place::Unknown));
            let row = DeliveredRow {
                file,
                line: if let Place::Line(line) = place { Some(line) } else { None },
                row: if let Place::Row(row) = place { Some(row) } else { None },
                fate: sieve.map_or(Fate::Kept, |(_, fate)| fate),
            };
            rows.insert(origin, (row, sieve.map(|(step, _)| step)));
        }
        let mut files = rows.values().map(|(row, _)| &row.file);
        let has_several_files = files.next().is_some_and(|first| files.any(|other| other != first));
        Self { story, rows, has_several_files }
    }

    /// How a sentence calls the row with this number.
    pub fn name_of(&self, origin: usize) -> String {
        let Some((row, _)) = self.rows.get(&origin) else { return "a truncate".to_owned() };
        match show_places(&[row]) {
            Some(place) if self.has_several_files => format!("{place} of {}", row.file),
            Some(place) => place,
            None if self.rows.len() == 1 => "the row".to_owned(),
            None => "a row".to_owned(),
        }
    }

    pub fn kept(&self) -> impl Iterator<Item = usize> {
        self.rows.iter().filter(|(_, (row, _))| row.fate == Fate::Kept).map(|(origin, _)| *origin)
    }

    pub fn tell(&self, answer: &mut Explanation) {
        let unreadable = self.unreadable();
        answer.rows =
            self.rows.values().map(|(row, _)| row).chain(unreadable.iter().map(|(row, _)| row)).cloned().collect();
        answer.rows.sort_by(|one, other| (&one.file, one.line, one.row).cmp(&(&other.file, other.line, other.row)));
        self.tell_of_source(answer);
        for (row, reason) in last_few(&unreadable).1 {
            let name = show_places(&[row]).unwrap_or_else(|| "a row".to_owned());
            let reason = if self.story.withholds { "it cannot be read" } else { reason };
            answer.say("unreadable", format!("{name} is quarantined: {reason}"));
        }
        let keyless = self.story.rerun.unreadable_without_key;
        if answer.rows.is_empty() && keyless > 0 {
            answer.say(
                "unreadable",
                format!("{keyless} quarantined row(s) have no key that can be read, and may have this one"),
            );
        }
        self.tell_of("selected", answer);
        self.tell_of_checks(answer);
        for (step, _) in &SIEVES[1..] {
            self.tell_of(step, answer);
        }
    }

    /// Each with what is wrong with it.
    fn unreadable(&self) -> Vec<(DeliveredRow, String)> {
        let is_csv = match &self.story.rerun.prepared.load.config.input {
            Input::Source { system, .. } => matches!(system.settings(), Ok(Settings::Files(SourceFormat::Csv(_), _))),
            Input::Logic { .. } => false,
        };
        let mut rows = Vec::new();
        for Traced { values, .. } in self.story.rows_in("unreadable") {
            let text = |column: &str| values[column].as_str().unwrap_or_default().to_owned();
            let number = values["line"].as_u64().and_then(|line| usize::try_from(line).ok());
            let (line, row) = if is_csv { (number, None) } else { (None, number) };
            rows.push((DeliveredRow { file: text("file"), line, row, fate: Fate::Unreadable }, text(REASON)));
        }
        rows
    }

    fn tell_of_source(&self, answer: &mut Explanation) {
        let prepared = &self.story.rerun.prepared;
        let mut by_file = IndexMap::<&str, Vec<&DeliveredRow>>::new();
        for row in &answer.rows {
            by_file.entry(&row.file).or_default().push(row);
        }
        let mut sentences = Vec::new();
        for (file, rows) in by_file {
            sentences.push(match show_places(&rows) {
                Some(places) if rows[0].line.is_some() => format!("{file} has the key on {places}"),
                Some(places) => format!("{file} has the key in {places}"),
                None if rows.len() == 1 => format!("{file} gives one row with the key"),
                None => format!("{file} gives {} rows with the key", rows.len()),
            });
        }
        if sentences.is_empty() {
            let files: Vec<_> = prepared.extract.files.iter().map(|file| file.path.as_str()).collect();
            let source = match &prepared.query {
                Some(query) => crate::source::Delivery::label(query.as_ref()).shown.clone(),
                None => some_of(&files),
            };
            let new = if prepared.load.settings.grown_from.is_empty() { "" } else { "new " };
            sentences.push(format!("no {new}row of {source} has the key"));
        }
        let (passed_over, told) = last_few(&sentences);
        if passed_over > 0 {
            answer.say("source", format!("{passed_over} earlier file(s) have the key too"));
        }
        for sentence in told {
            answer.say("source", sentence);
        }
    }

    /// The checks that warn, or that fail the run. Those that quarantine leave rows out, as other steps do.
    fn tell_of_checks(&self, answer: &mut Explanation) {
        for check in &self.story.rerun.prepared.plan.outputs.checks {
            let effect = match check.on_failure {
                OnFailure::Quarantine => continue,
                OnFailure::Fail => "which fails the run",
                OnFailure::Warn => "which only warns",
            };
            let failing = self.story.rows_in(&check.step).iter().filter_map(|row| row.origin);
            let names: Vec<_> =
                failing.filter(|origin| self.rows.contains_key(origin)).map(|origin| self.name_of(origin)).collect();
            if !names.is_empty() {
                answer.say(&check.step, format!("{} breaks the check {}, {effect}", some_of(&names), check.name));
            }
        }
    }

    /// Tells of the rows that one step has left out.
    fn tell_of(&self, step: &str, answer: &mut Explanation) {
        let left_out = self.rows.iter().filter(|(_, (_, by))| *by == Some(step)).map(|(origin, _)| *origin);
        let left_out: Vec<_> = left_out.collect();
        let label = if step == "passed" { "quarantined" } else { step };
        let (passed_over, told) = last_few(&left_out);
        if passed_over > 0 {
            answer.say(label, format!("{passed_over} earlier row(s) are left out here too"));
        }
        for &origin in told {
            let name = self.name_of(origin);
            let text = match step {
                "selected" => format!("{name} is left out by {}", self.filter()),
                "passed" => format!("{name} {}", self.failed_check(origin)),
                "keyed" => format!("{name} is dropped, as it lacks a part of the key"),
                "candidates" => format!("{name} is a delete row, which `delete_mode: ignore` drops"),
                "batch" => self.lost_dedup(origin),
                _ => {
                    format!("{name} is not stored: the table has that event, or one of its time with a higher sequence")
                }
            };
            answer.say(label, text);
        }
    }

    fn filter(&self) -> String {
        match &self.story.rerun.prepared.load.config.rules.filter {
            Some(condition) => format!("`where: {condition}`"),
            None => "the feed's format, as it is an image from before an update".to_owned(),
        }
    }

    fn failed_check(&self, origin: usize) -> String {
        let Some(Traced { values, .. }) = self.story.find("quarantined", origin) else {
            return "is set aside".to_owned();
        };
        let name = show_json(self.story.own(values, "_reason"));
        let check = self.story.rerun.prepared.plan.outputs.checks.iter().find(|check| check.name == name);
        let read = check.iter().flat_map(|check| &check.shown).filter(|column| self.story.columns.contains(column));
        let with = show_values(values, read);
        format!("breaks the check {name}{}{with}, and is set aside", if with.is_empty() { "" } else { " with " })
    }

    /// Which row counts in the place of this one, and by which of the columns that order them.
    fn lost_dedup(&self, origin: usize) -> String {
        let story = self.story;
        let name = self.name_of(origin);
        let rules = &story.rerun.prepared.load.config.rules;
        let sequence = &story.rerun.prepared.plan.next.state.sequence_by;
        let candidate = |origin| story.find("events", origin).or(story.find("keyed", origin)).map(|row| &row.values);
        let Some(loser) = candidate(origin) else { return format!("{name} is a duplicate") };

        // A feed keeps a row for each time, or even for each time and sequence.
        let mut rivals: Vec<_> = story.rows_in("batch").iter().collect();
        rivals.retain(|row| row.values.get("_valid_from") == loser.get("_valid_from"));
        let rival = rivals.iter().find(|row| differing(&row.values, loser, sequence).is_empty()).or(rivals.first());
        let Some((kept, winner)) = rival.and_then(|row| row.origin).and_then(|kept| Some((kept, candidate(kept)?)))
        else {
            return format!("{name} is overtaken by a truncate");
        };

        let is_delete = |row| *story.own(row, "_is_delete") == Value::Bool(true);
        let deciding = differing(winner, loser, sequence);
        let mut others = differing(winner, loser, story.columns);
        let why = match deciding.first() {
            Some(column) => format!("whose {column} is higher"),
            None if others.is_empty() => return format!("kept {}; {name} is the same row again", self.name_of(kept)),
            None if rules.strategy.merge().is_some_and(|merge| merge.orders_by_position) => {
                "which comes last".to_owned()
            }
            None if is_delete(winner) && !is_delete(loser) => "which is a delete row".to_owned(),
            None => "the greatest of rows that tie".to_owned(),
        };
        if others.iter().any(|column| !sequence.contains(column)) {
            others.retain(|column| !sequence.contains(column));
        }
        format!("kept {}, {why}; {name} had {}", self.name_of(kept), show_values(loser, others))
    }
}
