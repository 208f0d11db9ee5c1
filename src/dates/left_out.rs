//! Dated files that a table cannot take in without going back.
//!
//! The table merges its newer dates and then fails, in every run, until the user has decided what becomes of each.

use crate::clock::{Time, show_time};
use crate::{Error, ErrorKind};

/// How many of them a message lists.
const LISTED: usize = 10;

pub struct LeftOut {
    pub date: Time,
    /// A sentence that names the files, and says why.
    pub reason: String,
}

impl LeftOut {
    pub fn late(date: Time, files: &str) -> Self {
        Self { date, reason: format!("{files} is older than the table's last extract, and is left out") }
    }

    pub fn changed(date: Time, files: &str) -> Self {
        Self { date, reason: format!("{files} has changed since it was merged, and the change is left out") }
    }
}

/// `all` are in the order of their dates, and `command` is the one that runs the table alone.
pub fn error(all: &[LeftOut], command: &str) -> Option<Error> {
    let first = all.first()?;
    let listed = &all[..all.len().min(LISTED)];
    let skips: String = listed.iter().map(|left_out| format!(" --skip-extract {}", show_time(left_out.date))).collect();
    let error = Error::new(ErrorKind::LeftOut, &first.reason)
        .with_details(listed[1..].iter().map(|left_out| &left_out.reason))
        .with_details((all.len() > LISTED).then(|| format!("and {} more", all.len() - LISTED)))
        .with_help(format!(
            "`{command} --redo-from {}` takes it in, as `on_changed_past: redo` under `source` does by itself; \
             `{command}{skips}` leaves the table as it is",
            show_time(first.date)
        ));
    Some(error)
}
