//! Why a merge's checks refuse a run, and what to do then.

use crate::compile::Finding;
use crate::message::message;
use crate::{Error, ErrorKind};

pub fn shared_keys(finding: &Finding<'_>) -> Error {
    Error::data("--rekey is refused, because stored rows share the new business_key")
        .with_detail(message!["shared: ", finding.keys()])
        .with_help("choose a key that is unique among them, or drop the rows and load the table anew with --init")
}

pub fn ties(finding: &Finding<'_>) -> Error {
    Error::data(format!("{} has rows that tie for their key and differ, and on_duplicates is fail", finding.source))
        .with_detail(message!["tied: ", finding.keys()])
        .with_help("correct the extract, order the rows with merge.sequence_by, which takes _position for the order of a file's lines, or keep the greatest row with `on_duplicates: resolve` under `merge`")
}

pub fn empty_extract(finding: &Finding<'_>) -> Error {
    let active = finding.measures.count("active_keys");
    let limit = finding.measures.share("missing_limit").unwrap_or_default();
    let fault = if finding.measures.count("rows_read") == 0 { "is empty" } else { "has no row that can be merged" };
    let message = format!("{} {fault}: it lacks {active} of {active} active keys", finding.source);
    let raise =
        if limit < 1.0 { format!(", and raise snapshot_max_missing_ratio from {limit} to 1") } else { String::new() };
    Error::new(ErrorKind::SnapshotGuard, message)
        .with_help(format!("have it delivered again; if it may be empty, set merge.snapshot_allow_empty{raise}"))
}

pub fn guard(finding: &Finding<'_>, allows_empty: bool, is_scoped: bool, is_partial: bool) -> Error {
    let Finding { measures, source, command, .. } = finding;
    let missing = measures.count("snapshot_deleted");
    let active = measures.count(if is_scoped { "keys_in_scope" } else { "active_keys" });
    // What a cursor brings has no rows if none has changed.
    if measures.count("batch_keys") == 0 && !allows_empty && (missing == active || !is_partial) {
        return empty_extract(finding);
    }
    let limit = measures.share("missing_limit").unwrap_or_default();
    // The next whole percent above the share is a limit that lets this extract pass.
    let percent = (measures.share("missing_ratio").unwrap_or(1.0) * 100.0).floor() + 1.0;
    let enough = percent.min(100.0) / 100.0;
    let message = format!("{missing} of {active} active keys are missing from {source}, more than {limit}");
    let way_past =
        format!("raise merge.snapshot_max_missing_ratio, or run once: {command} --max-missing-ratio {enough}");
    let lookalikes = measures.count("lookalike_keys");
    let error = if lookalikes * 2 > missing {
        let cause = format!("{lookalikes} key(s) have only changed their letter case, spaces or leading zeros");
        Error::new(ErrorKind::SnapshotGuard, format!("{cause}, so {message}")).with_help(format!(
            "have the keys delivered as they were; to end the old keys' history and begin the new ones', {way_past}"
        ))
    } else {
        Error::new(ErrorKind::SnapshotGuard, message).with_help(format!("if they are really gone, {way_past}"))
    };
    error.with_detail(message!["missing: ", finding.keys()])
}

/// `updated_keys` names the column of `counts` that has their number.
pub fn change_guard(finding: &Finding<'_>, limit: f64, updated_keys: &str) -> Error {
    let updated = finding.measures.count(updated_keys);
    let active = finding.measures.count("active_keys");
    let message = format!("{updated} of {active} active keys are changed in {}, more than {limit}", finding.source);
    Error::new(ErrorKind::ChangeGuard, message).with_detail(message!["among the changes: ", finding.keys()]).with_help(
        "check whether the export's format has slipped; if the changes are real, raise merge.max_changed_ratio",
    )
}
