//! A run's notes and error message without the values that they quote.
//!
//! A message may quote a value that was never stored, so nobody can tell whose it is. An erasure therefore takes all quoted
//! values out of a table's messages.

use super::{Operation, TableRun};
use crate::ErrorKind;
use crate::message::Message;

/// These quote only below their first line, and only rows that the plan has seen.
const REFUSALS: [ErrorKind; 3] = [ErrorKind::SnapshotGuard, ErrorKind::ChangeGuard, ErrorKind::Check];

const QUOTING_NOTHING: [ErrorKind; 6] = [
    ErrorKind::Table,
    ErrorKind::Io,
    ErrorKind::Conflict,
    ErrorKind::CommitUnknown,
    ErrorKind::Interrupted,
    ErrorKind::StaleSource,
];

/// Stored runs of storage format 2 end some notes with the keys, as in `erased: every row of id = 4, 7`.
fn withhold_listed_keys(note: &mut String) {
    if let Some(at) = note.find(" = ") {
        note.replace_range(at.., " = […]");
    }
}

impl TableRun {
    /// The record with the wording alone, and `[…]` in the place of each value.
    pub fn without_values(&self) -> Self {
        let mut cleared = self.clone();
        if self.is(Operation::Erase) || self.is(Operation::Forget) {
            cleared.notes.iter_mut().for_each(withhold_listed_keys);
        }
        if self.quoted.is_none() {
            cleared.withhold_unrecorded_values();
            return cleared;
        }
        for (at, note) in cleared.notes.iter_mut().enumerate() {
            *note = self.wording_of(Some(at), note);
        }
        cleared.error_message = self.error_message.as_ref().map(|message| self.wording_of(None, message));
        cleared.quoted = Some(Vec::new());
        cleared
    }

    fn wording_of(&self, note: Option<usize>, text: &str) -> String {
        let quotes = self.quoted.iter().flatten().filter(|quote| quote.note == note);
        Message::restored(text, quotes.map(|quote| quote.start..quote.end).collect()).without_values().to_string()
    }

    /// Storage formats 1 and 2 have runs that do not say where their values are. All that may be one goes.
    fn withhold_unrecorded_values(&mut self) {
        if !self.is(Operation::Erase) && !self.is(Operation::Forget) {
            for note in &mut self.notes {
                // Each value is between backticks, and may have one itself.
                if let Some((first, last)) = note.find('`').zip(note.rfind('`')) {
                    note.replace_range(first..=last, "[…]");
                }
            }
        }
        let Some(message) = &self.error_message else { return };
        let withheld = "withheld, as it may quote erased values";
        if self.has_failed_with(&REFUSALS) {
            let first_line = message.lines().next().unwrap_or_default();
            self.error_message = Some(format!("{first_line}\n  the rest is {withheld}"));
        } else if !self.has_failed_with(&QUOTING_NOTHING) {
            self.error_message = Some(format!("the message is {withheld}"));
        }
    }

    /// The record as a commit and the run log get it.
    ///
    /// The reader sees the rows of erased keys, and may quote them. The steps of the plan do not see them.
    pub(crate) fn to_store(&self) -> Self {
        if !self.has_erased_keys {
            return self.clone();
        }
        let mut stored = self.without_values();
        if self.has_failed_with(&REFUSALS) {
            stored.error_message.clone_from(&self.error_message);
            stored.quoted = Some(self.quoted.iter().flatten().filter(|quote| quote.note.is_none()).copied().collect());
        }
        stored
    }
}
