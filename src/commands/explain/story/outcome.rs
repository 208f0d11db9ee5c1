//! What the rows that were kept have done to the table, and which `WHEN` decided.

use serde_json::Value;

use super::delivered::Delivered;
use super::{Story, last_few};
use crate::commands::explain::rerun::Traced;
use crate::commands::explain::wording::{as_clause, differing, listed, show, show_change, show_values};
use crate::commands::explain::{ExplainedStep, Explanation, Fate, KeyOutcome};
use crate::compile::RowMeaning;
use crate::model::row_change::Row;
use crate::syntax::Branch;
use crate::text::{has_name, some_of};

pub fn tell(story: Story<'_>, delivered: &Delivered<'_>, answer: &mut Explanation) {
    match story.rerun.traits().row_meaning {
        RowMeaning::Latest => tell_of_merge(story, delivered, answer),
        RowMeaning::Version => {
            tell_of_merge(story, delivered, answer);
            tell_of_versions(story, answer);
        }
        RowMeaning::Stretch => tell_of_stretches(story, answer),
        RowMeaning::AsDelivered => tell_of_plain_rows(story, delivered, answer),
    }
}

/// How the run log counts each outcome of the templates.
pub fn counted_as(outcome: &str) -> KeyOutcome {
    match outcome {
        "insert" | "revive" => KeyOutcome::Inserted,
        "update" => KeyOutcome::Updated,
        "missing" | "delete" | "truncated" => KeyOutcome::Deleted,
        "late" => KeyOutcome::Late,
        _ => KeyOutcome::Unchanged,
    }
}

fn is_true(row: &Row, column: &str) -> bool {
    row.get(column) == Some(&Value::Bool(true))
}

fn is_active(row: &Row) -> bool {
    !is_true(row, "_is_deleted") && row.get("_valid_to").is_none_or(Value::is_null)
}

/// A time without a clock that shows midnight.
fn show_time(value: &Value) -> String {
    let text = show(value);
    crate::parse_time(&text).map_or(text, crate::clock::show_time)
}

fn tell_of_merge(story: Story<'_>, delivered: &Delivered<'_>, answer: &mut Explanation) {
    let rerun = story.rerun;
    let is_feed = rerun.prepared.plan.next.state.is_feed();
    let mut decided: Vec<_> = rerun.decided.iter().map(|(row, number)| (row, &rerun.branches[*number])).collect();
    decided
        .sort_by_key(|(row, _)| row.values.get("_valid_from").and_then(|time| crate::parse_time(time.as_str()?).ok()));
    let is_held = |branch: &Branch| branch.outcome == "missing" && story.rows_in("changes").is_empty();
    for (_, branch) in decided.iter().filter(|(_, branch)| !is_held(branch)) {
        answer.outcomes.push(counted_as(&branch.outcome));
    }
    answer.outcomes.extend(answer.rows.iter().filter(|row| row.fate == Fate::Known).map(|_| KeyOutcome::Unchanged));

    let (passed_over, told) = last_few(&decided);
    if passed_over > 0 {
        answer.say("changes", format!("{passed_over} earlier event(s) are not listed; `pipetree history` has them"));
    }
    for &(row, branch) in told {
        if is_held(branch) {
            answer.say("held", "the key is not missing, as a quarantined row has it or may have it");
            continue;
        }
        let what = format!("{}: {}", counted_as(&branch.outcome).name(), reason(story, row, branch));
        let text = match (is_feed, row.origin) {
            (true, origin) => {
                let name = origin.map_or_else(|| "a truncate".to_owned(), |origin| delivered.name_of(origin));
                format!("{name}, at {}, {what}", show_time(&row.values["_valid_from"]))
            }
            (false, _) => what,
        };
        answer.steps.push(ExplainedStep { step: "changes".into(), text, when: Some(branch.sql.clone()) });
    }

    let stored = story.rows_in("target");
    if decided.is_empty() && answer.rows.is_empty() && !stored.is_empty() {
        let why = match stored.iter().any(|row| is_active(&row.values)) {
            true => "the table takes no snapshots, so a key that an extract lacks stays as it is",
            false => "it had been deleted before",
        };
        answer.say("changes", format!("unchanged: {why}"));
    }
}

/// The template's own reason, or the values behind it.
fn reason(story: Story<'_>, row: &Traced, branch: &Branch) -> String {
    let prepared = &story.rerun.prepared;
    let state = &prepared.plan.next.state;
    let stored = story.rows_in("target");
    let active = stored.iter().map(|row| &row.values).find(|row| is_active(row)).filter(|_| !state.is_feed());
    let (ignored, tracked): (Vec<_>, Vec<_>) =
        story.columns.iter().cloned().partition(|column| prepared.load.config.rules.ignores(column));
    let changes = |old: &Row, columns: &[String]| {
        let change =
            |column: &String| show_change(column, old.get(column).unwrap_or(&Value::Null), &row.values[column]);
        some_of(&Vec::from_iter(differing(old, &row.values, columns).into_iter().map(change)))
    };
    let equal = |old: &Row| {
        let stored_row = match old.get("_valid_from") {
            Some(time) => format!("the version valid from {}", show_time(time)),
            None => "the stored row".to_owned(),
        };
        match &tracked[..] {
            [] => format!("no tracked column can differ from {stored_row}"),
            [only] => format!("{only} equals that of {stored_row}"),
            several => format!("{} equal {stored_row}", listed(several)),
        }
    };
    match (branch.outcome.as_str(), active) {
        ("update", Some(old)) if !differing(old, &row.values, &tracked).is_empty() => changes(old, &tracked),
        ("refresh", Some(old)) => format!("{}; only ignored columns differ: {}", equal(old), changes(old, &ignored)),
        ("unchanged", Some(old)) if branch.sql.starts_with("ELSE") => equal(old),
        ("late", _) if !state.is_feed() => {
            let known = active.map(|old| format!(" (the stored row has {})", show_values(old, &state.sequence_by)));
            let own = show_values(&row.values, &state.sequence_by);
            format!("{} than {own}{}", as_clause(&branch.reason), known.unwrap_or_default())
        }
        ("insert" | "revive", _)
            if story.rerun.traits().row_meaning == RowMeaning::Latest && !story.columns.is_empty() =>
        {
            format!("{}; {}", as_clause(&branch.reason), show_values(&row.values, story.columns))
        }
        _ => as_clause(&branch.reason),
    }
}

/// The versions that the run has written, which are those that it begins or ends.
fn tell_of_versions(story: Story<'_>, answer: &mut Explanation) {
    if answer.outcomes.iter().all(|outcome| *outcome == KeyOutcome::Unchanged) {
        return;
    }
    let mut versions: Vec<_> = story.rows_in("added").iter().map(|row| &row.values).collect();
    let time = |row: &Row, column: &str| row[column].as_str().and_then(|text| crate::parse_time(text).ok());
    // A feed keeps each delete as a row, which says nothing that the end of the version before it does not.
    versions.retain(|row| !is_true(row, "_is_deleted") || row["_valid_from"] != row["_valid_to"]);
    versions.sort_by_key(|row| (time(row, "_valid_from"), row["_valid_to"].is_null(), time(row, "_valid_to")));
    let ignored = &story.rerun.prepared.load.config.rules.ignored_among(&story.rerun.prepared.plan.next.columns);
    for row in last_few(&versions).1 {
        let from = show_time(&row["_valid_from"]);
        let validity = match &row["_valid_to"] {
            Value::Null => format!("valid from {from} on"),
            to if *to == row["_valid_from"] => format!("kept at {from}, and never valid"),
            to if is_true(row, "_is_deleted") => format!("valid from {from} until its deletion on {}", show_time(to)),
            to => format!("valid from {from} until {}", show_time(to)),
        };
        let values = show_values(row, story.columns.iter().filter(|column| !has_name(ignored, column)));
        answer.say("table", format!("{validity}: {values}").trim_end_matches([':', ' ']));
    }
}

fn tell_of_stretches(story: Story<'_>, answer: &mut Explanation) {
    let mut sentences = Vec::new();
    for Traced { values, .. } in story.rows_in("stretch_changes") {
        let own = |name| story.own(values, name);
        let [first, last] = ["_first_at", "_last_at"].map(|name| show_time(own(name)));
        let copies = if *own("_copies") == 1 { String::new() } else { format!(", {} times", own("_copies")) };
        let row = if story.columns.is_empty() { "the row".to_owned() } else { show_values(values, story.columns) };
        let mut tell = |outcome: KeyOutcome, text: String| {
            sentences.push((first.clone(), format!("{}: {row}{copies}, {text}", outcome.name())));
            answer.outcomes.push(outcome);
        };
        let (begins, ends) = (*own("_begins") == true, *own("_ends") == true);
        if begins {
            tell(KeyOutcome::Inserted, format!("begins a stretch on {first}"));
        }
        if ends {
            tell(KeyOutcome::Deleted, format!("is not so in the next snapshot, and its stretch ends with {last}"));
        }
        if !begins && !ends && *own("_goes_on") == true {
            tell(KeyOutcome::Unchanged, format!("goes on, in a stretch from {first} to {last}"));
        }
    }
    sentences.sort_by(|one, other| one.0.cmp(&other.0));
    let (passed_over, told) = last_few(&sentences);
    if passed_over > 0 {
        answer.say("stretches", format!("{passed_over} earlier change(s) are not listed; `pipetree history` has them"));
    }
    for (_, sentence) in told {
        answer.say("stretches", sentence);
    }
    if sentences.is_empty() && answer.rows.iter().any(|row| row.fate == Fate::Kept) {
        answer.say("stretches", "unchanged: the timeline had this snapshot already");
    } else if sentences.is_empty() && !story.rows_in("target").is_empty() {
        answer.say("stretches", "unchanged: this snapshot does not have it, and ends none of its stretches");
    }
}

fn tell_of_plain_rows(story: Story<'_>, delivered: &Delivered<'_>, answer: &mut Explanation) {
    let replaces = !story.rerun.traits().builds_on_stored_rows;
    let kept: Vec<_> = delivered.kept().filter_map(|origin| Some((origin, story.find("inserted", origin)?))).collect();
    answer.outcomes.extend(kept.iter().map(|_| KeyOutcome::Inserted));
    let (passed_over, told) = last_few(&kept);
    if passed_over > 0 {
        answer.say("inserted", format!("{passed_over} earlier row(s) are not listed"));
    }
    for (origin, row) in told {
        let text =
            format!("{} is stored as it is: {}", delivered.name_of(*origin), show_values(&row.values, story.columns));
        answer.say("inserted", text.trim_end_matches([':', ' ']));
    }
    let stored = story.rows_in("target");
    if replaces && !stored.is_empty() {
        let values = match stored {
            [only] if !story.columns.is_empty() => format!("its row had {}", show_values(&only.values, story.columns)),
            several => format!("it had {} row(s)", several.len()),
        };
        answer.say("table", format!("all stored rows are replaced; {values}"));
        if kept.is_empty() {
            answer.outcomes.push(KeyOutcome::Deleted);
        }
    }
}
