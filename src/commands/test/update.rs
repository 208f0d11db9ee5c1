//! `test --update`: writes rows into a story's `expect`, and leaves the rest of its file as it was written.

use std::ops::Range;

use saphyr_parser::{Event, Marker, Parser, Span};

use super::story::{self, StoryFile};
use crate::config::yaml;
use crate::{Error, Result};

/// New rows for one table of one step.
pub struct Filling {
    pub story: usize,
    pub step: usize,
    pub table: String,
    pub csv: String,
}

/// Where the value of a key is written.
struct Place {
    /// The keys and the numbers in lists that lead to it.
    path: Vec<String>,
    /// From the end of the key to the end of the value.
    bytes: Range<usize>,
    /// The column of the key, unless it is within braces.
    indent: Option<usize>,
}

/// A list or a mapping that has begun.
struct Open {
    is_mapping: bool,
    is_in_braces: bool,
    /// How many keys and values it has had.
    seen: usize,
    /// Its last key.
    key: Option<(String, Span)>,
}

fn places_of(text: &str) -> Option<Vec<Place>> {
    let lines: Vec<_> = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let offset = |marker: Marker| {
        let start = lines.get(marker.line().saturating_sub(1)).copied().unwrap_or(text.len());
        text[start..].char_indices().nth(marker.col()).map_or(text.len(), |(at, _)| start + at)
    };
    let mut places = Vec::new();
    let mut open: Vec<Open> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event.ok()?;
        match &event {
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let is_in_braces = open.last().is_some_and(|outer| outer.is_in_braces)
                    || text[offset(span.start)..].starts_with(['{', '[']);
                open.push(Open {
                    is_mapping: matches!(event, Event::MappingStart(..)),
                    is_in_braces,
                    seen: 0,
                    key: None,
                });
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => _ = open.pop(),
            Event::Scalar(value, ..) => match open.last_mut() {
                Some(outer) if outer.is_mapping && outer.seen.is_multiple_of(2) => {
                    outer.key = Some((value.to_string(), span))
                }
                Some(Open { key: Some((_, key)), is_in_braces, .. }) => {
                    let start = offset(key.end);
                    let after_colon = start
                        + text[start..]
                            .find(|c| c != ' ')
                            .filter(|at| text[start + at..].starts_with(':'))
                            .map_or(0, |at| at + 1);
                    let is_left_out =
                        text[after_colon..].trim_start_matches(' ').starts_with(['\n', '\r', '#', ',', '}'])
                            && matches!(value.as_ref(), "" | "~");
                    let end = if is_left_out {
                        after_colon
                    } else {
                        text[..offset(span.end)].trim_end().len().max(after_colon)
                    };
                    let indent = (!*is_in_braces).then(|| key.start.col());
                    let name = |outer: &Open| {
                        outer.key.as_ref().map_or_else(|| outer.seen.to_string(), |(key, _)| key.clone())
                    };
                    places.push(Place { path: open.iter().map(name).collect(), bytes: start..end, indent });
                }
                _ => {}
            },
            Event::Alias(_) => {}
            _ => continue,
        }
        if let Some(outer) = open.last_mut() {
            outer.seen += 1;
        }
    }
    Some(places)
}

/// What follows the key.
fn written(csv: &str, place: &Place, text: &str) -> String {
    let is_plain =
        !csv.contains(|c: char| c.is_control() && c != '\n') && !csv.starts_with(' ') && !csv.contains(" \n");
    let ends_line = text[place.bytes.end..].lines().next().is_none_or(|rest| rest.trim().is_empty());
    let line_break = if text.contains("\r\n") { "\r\n" } else { "\n" };
    match place.indent.filter(|_| is_plain && ends_line) {
        Some(indent) => {
            csv.lines().fold(": |".to_owned(), |all, line| all + line_break + &" ".repeat(indent + 2) + line)
        }
        None => format!(": {}", serde_json::json!(csv)),
    }
}

pub fn fill_in(file: &StoryFile, fillings: &[&Filling]) -> Result<()> {
    let cannot = || {
        Error::config("--update cannot write into it")
            .with_help("write each `expect` out, without YAML's anchors and aliases")
    };
    let places = places_of(&file.text).ok_or_else(cannot)?;
    let mut meant = file.stories.clone();
    let mut edits = Vec::new();
    for Filling { story, step, table, csv } in fillings {
        let path = [story.to_string(), "steps".into(), step.to_string(), "expect".into(), table.clone()];
        let place = places.iter().find(|place| place.path == path).ok_or_else(cannot)?;
        edits.push((place.bytes.clone(), written(csv, place, &file.text)));
        meant[*story].steps[*step].expect.insert(table.clone(), Some(csv.clone()));
    }
    edits.sort_by_key(|(bytes, _)| std::cmp::Reverse(bytes.start));
    let mut text = file.text.clone();
    for (bytes, new) in edits {
        text.replace_range(bytes, &new);
    }
    if !text.ends_with('\n') {
        text.push('\n');
    }
    if story::parse(&text).ok() != Some(meant) {
        return Err(cannot());
    }

    yaml::replace_text(&file.path, &text).map_err(|cause| Error::io("write it", &cause))
}
