//! What refuses a load although each of its rows is fine: the names of its files, or the database that it is from.

use crate::clock::{Time, show_time};
use crate::compile::{LoadFlags, Measures};
use crate::config::{OnDuplicates, Rules};
use crate::model::Counts;
use crate::source::{self, Extract, Label};
use crate::store::Table;
use crate::text::some_of;
use crate::{Error, Result};

fn unfinished(label: &Label, consequence: &str) -> Error {
    let help = "run it again when the delivery is complete; if that file is left over, remove it or list it under the system's `ignore_files`";
    Error::source(format!("{} is not finished, {consequence}", some_of(&label.unfinished))).with_help(help)
}

/// A date is merged once, and `replace` and a timeline take each extract for the whole. So they wait for all its parts.
pub fn check_is_whole(rules: &Rules, label: &Label) -> Result<()> {
    let needs_all_parts = label.date.is_some() || rules.strategy.merge().is_none();
    if label.unfinished.is_empty() || rules.remembers_files() || !needs_all_parts {
        return Ok(());
    }
    Err(unfinished(label, "so the extract lacks a part"))
}

/// The keys that a snapshot lacks may be in the part that has not come yet.
pub fn check_deletes_are_certain(label: &Label, measures: &Measures) -> Result<()> {
    let missing = measures.count("snapshot_deleted");
    if label.unfinished.is_empty() || missing == 0 {
        return Ok(());
    }
    Err(unfinished(label, &format!("and may have the {missing} key(s) that the extract lacks")))
}

/// Of daily copies the newest is the true one, and not the greatest row of each key. Nor would any key ever be missing.
pub fn check_is_one_copy(rules: &Rules, extract: &Extract, has_conflicts: bool, counts: &Counts) -> Result<()> {
    let repeats_its_keys = counts.duplicates_dropped > 0 && counts.duplicates_dropped * 4 >= counts.rows_read;
    let said = match rules.strategy.guard() {
        _ if has_conflicts => "rows of one key tie and differ",
        Some(_) if repeats_its_keys => "many keys come more than once in this snapshot",
        _ => return Ok(()),
    };
    if rules.strategy.merge().is_some_and(|merge| merge.on_duplicates == Some(OnDuplicates::Resolve)) {
        return Ok(());
    }
    let copies = if let Some(path) = source::path_of_copies(&extract.parts) {
        format!("daily copies, merge them one by one with `path: \"{path}\"`")
    } else if let Some(path) = source::path_of_periods(&extract.parts) {
        format!("copies, name each after a day such as 2026-01-31, and merge them one by one with `path: \"{path}\"`")
    } else {
        return Ok(());
    };
    let fault = format!("{said}, and these files differ by a date: {}", some_of(&extract.parts));
    Err(Error::source(fault).with_help(format!(
        "if they are {copies}, and with --init if the table has been loaded already; \
         if they are parts of one extract, set `on_duplicates: resolve` under `merge`, which keeps the row with the highest sequence_by, or else the greatest"
    )))
}

/// A file that has come late must not overrule those that came after it. `date` is its own.
pub fn check_corrects_nothing(label: &Label, date: Time, corrections: usize, command: &str) -> Result<()> {
    if corrections == 0 {
        return Ok(());
    }
    let file = &label.shown;
    let date = show_time(date);
    Err(Error::data(format!("{file} has come late, and would overrule {corrections} event(s) that may be from newer files"))
        .with_help(format!(
            "`{command} --redo-from {date}` merges the files in their order; `{command} --skip-extract {date}` leaves the table as it is"
        )))
}

/// The rows of a staging database would otherwise become changes and deletes in production's history.
pub fn check_same_database(table: &Table, label: &Label, flags: LoadFlags, command: &str) -> Result<()> {
    let remembered = table.state().and_then(|state| state.database.as_ref());
    let is_other = remembered.zip(label.database.as_ref()).is_some_and(|(then, now)| then != now);
    if !is_other || flags.rekey || flags.init {
        return Ok(());
    }
    Err(Error::config("`uri` names another host or database than the one that the table has been loaded from")
        .with_help(format!("check `uri` and its secret; if the database has moved, run once: {command} --rekey")))
}
