//! What a merge does to a key, in plain sentences. They follow the same list of outcomes as the SQL.

use super::{MergeOptions, Outcome};
use crate::compile::unknown_member;
use crate::config::{ChangeFormat, OnDuplicates};
use crate::text::some_of;

fn percent(share: f64) -> String {
    format!("{}%", (share * 10_000.0).round() / 100.0)
}

impl MergeOptions<'_> {
    pub(super) fn brief(&self, effect: impl Fn(Outcome) -> &'static str) -> Vec<String> {
        let mut sentences = self.about_batch();
        for &outcome in &self.outcomes {
            let name = format!("{outcome:?}").to_lowercase();
            sentences.push(format!("{name}: If {}, {}.", self.condition(outcome), effect(outcome)));
        }
        sentences.push(match self.config.is_feed() {
            true => "Each version ends at its key's next event. A delete event, a repeat and a corrected event are kept as rows that were never valid.".into(),
            false => "Any other key stays as it is.".into(),
        });
        if let Some(name) = &self.config.surrogate_key {
            sentences.push(format!("Each new row gets the next number as its {name}."));
        }
        if self.basis.rules.unknown_member {
            sentences.push(unknown_member::BRIEF.into());
        }
        if let Some(snapshot) = self.guard {
            let or_empty = if snapshot.allow_empty { "" } else { ", or if the extract is empty" };
            let limit = percent(snapshot.max_missing_ratio);
            let scoped = if self.scope.is_empty() { "" } else { " in scope" };
            sentences
                .push(format!("The run fails if more than {limit} of the active keys{scoped} are missing{or_empty}."));
        }
        if let Some(limit) = self.config.max_changed_ratio {
            sentences.push(format!("The run fails if more than {} of the active keys are updated.", percent(limit)));
        }
        sentences
    }

    fn about_batch(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        if let Some(format) = self.config.changes {
            let own = format.event_columns().join(", ");
            let events = match self.basis.rules.replication() {
                Some(_) => "the events of PostgreSQL's log".to_owned(),
                None => format!("`{}` events", format.name()),
            };
            sentences.push(format!("The rows are {events}. Their own fields open no version: {own}."));
        }
        if self.config.changes == Some(ChangeFormat::Delta) {
            sentences.push(
                "An image from before an update is left out, or is a delete if the update has taken its key away."
                    .into(),
            );
        }
        if let Some(condition) = self.filter.as_ref().filter(|_| self.basis.rules.filter.is_some()) {
            sentences.push(format!("Only the rows where {} are read.", condition.sql));
        }
        let dropped = if self.basis.rules.unknown_member { "with a NULL in its key" } else { "without a key" };
        sentences.push(format!("A row's key is {}. A row {dropped} is dropped.", some_of(&self.layout.key)));
        if let Some(condition) = &self.delete_when {
            let fate = if self.has(Outcome::Delete) { "" } else { ", and is dropped" };
            sentences.push(format!("A row where {} is a delete row{fate}.", condition.sql));
        }

        if let Some(condition) = &self.truncate_when {
            sentences.push(format!("A row where {} is a truncate, and needs no key.", condition.sql));
        }

        sentences.extend(self.carrying.brief());

        let mut order = Vec::new();
        if !self.layout.sequence.is_empty() && !self.is_chained() {
            order.push(format!("the one with the highest {}", some_of(&self.layout.sequence)));
        }
        if self.config.orders_by_position {
            order.push("the last".into());
        } else if self.has(Outcome::Delete) {
            order.push("a delete row".into());
        }
        let key = match self.config.is_feed() {
            true if self.is_chained() && !self.layout.sequence.is_empty() => "key, time and sequence",
            true => "key and time",
            false => "key",
        };
        sentences.push(match self.config.on_duplicates {
            _ if self.config.orders_by_position => {
                format!("Of several rows with one {key}, only one counts: {}.", order.join(", then "))
            }
            Some(OnDuplicates::Resolve) | None => {
                order.push("the greatest, compared column by column".into());
                format!(
                    "Of several rows with one {key}, only one counts: {}. A row that ties and differs is quarantined.",
                    order.join(", then ")
                )
            }
            Some(OnDuplicates::Fail) if order.is_empty() => format!("The run fails if rows with one {key} differ."),
            Some(OnDuplicates::Fail) => format!(
                "Of several rows with one {key}, only one counts: {}. The run fails if rows that tie differ.",
                order.join(", then ")
            ),
        });
        if let Some(column) = self.config.valid_from.as_ref()
            && self.config.is_feed()
        {
            let or_lower = match self.is_chained() {
                _ if self.layout.sequence.is_empty() => "",
                true => " and sequence",
                false => " or has a lower sequence",
            };
            sentences.push(format!(
                "Each row is an event at its {column}. It is stored, unless it equals the stored event of that time{or_lower}."
            ));
            if self.config.is_by_sequence() {
                sentences.push(format!(
                    "A key's events are in the order of {}, and none is valid earlier than the one before it.",
                    some_of(&self.layout.sequence)
                ));
            }
            sentences.push("Each stored event is counted by the first of these that fits.".into());
        } else {
            sentences.push("Each key then gets the first of these outcomes that fits.".into());
        }
        sentences
    }

    fn condition(&self, outcome: Outcome) -> String {
        match outcome {
            Outcome::Late if self.config.is_feed() => "it is not after its key's latest stored event".into(),
            Outcome::Insert if self.config.is_feed() => "it has values and its key had no version just before".into(),
            Outcome::Update if self.config.is_feed() => {
                format!("a tracked column differs from the event before it ({})", some_of(&self.tracked))
            }
            Outcome::Missing if self.scope.is_empty() => "the extract lacks an active key".into(),
            Outcome::Missing => {
                format!("the extract lacks an active key and has other keys with its {}", some_of(&self.scope))
            }
            Outcome::Late => format!("the table has a higher {} for the key", some_of(&self.layout.sequence)),
            Outcome::Truncated if !self.config.is_feed() => {
                "an active key has no row from after the last truncate".into()
            }
            Outcome::Truncated => {
                "a key is active at the time of a truncate, whichever of the two has come first".into()
            }
            Outcome::Purge => "a delete row meets a row that is marked as deleted".into(),
            Outcome::Delete => "a delete row meets an active key".into(),
            Outcome::Insert if self.has(Outcome::Revive) => "the table has no row for the key".into(),
            Outcome::Insert => "the key is new or was deleted".into(),
            Outcome::Revive => "the key's row is marked as deleted".into(),
            Outcome::Update => format!("a tracked column differs ({})", some_of(&self.tracked)),
            Outcome::Refresh => format!("only an ignored column differs ({})", some_of(&self.ignored)),
        }
    }
}
