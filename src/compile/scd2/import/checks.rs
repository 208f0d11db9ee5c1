//! Why an import is refused, and what to do then.

use crate::Error;
use crate::compile::Finding;
use crate::text::{shell_word, yaml_scalar};

fn refusal(finding: &Finding<'_>, fault: &str, help: &str) -> Error {
    Error::data(format!("{} has {fault}", finding.source)).with_details(finding.lines()).with_help(help)
}

pub fn not_times(finding: &Finding<'_>) -> Error {
    let help =
        "write them like 2026-01-31 or 2026-01-31T18:00:00Z, or name other columns with --valid-from and --valid-to";
    refusal(finding, "starts or ends that are no date or time", help)
}

pub fn unnamed_marker(finding: &Finding<'_>) -> Error {
    let name = finding.cell("_column");
    let fault = format!("the column {name} of {} may be dbt's marker of a delete, under another name", finding.source);
    Error::schema(fault).with_help(format!(
            "if it is, add --deleted {}; if it is an ordinary column, pin it to its type, as in `columns: {{ {}: boolean }}`",
            shell_word(&name),
            yaml_scalar(&name)
        ))
}

pub fn unclear_marker(finding: &Finding<'_>) -> Error {
    refusal(finding, "markers of a delete that are neither true nor false", "export the column as true and false")
}

pub fn incomplete(finding: &Finding<'_>, takes_truncates: bool) -> Error {
    let mut help = "fill them in, or leave those rows out of the export".to_owned();
    if takes_truncates {
        help.push_str("; deliver each that is a truncate again as an event, so that it ends late events too");
    }
    refusal(finding, "rows whose key or start is NULL", &help)
}

pub fn sentinel_rows(finding: &Finding<'_>) -> Error {
    let help = "leave them out of the export, or remove `unknown_member` to keep them as ordinary rows";
    refusal(finding, "rows with the unknown member's key, and with values that it would lose", help)
}

pub fn backwards(finding: &Finding<'_>) -> Error {
    let help = "correct them in the export, or check that --valid-from and --valid-to are the right way round";
    refusal(finding, "versions that end before they begin", help)
}

pub fn overlaps(finding: &Finding<'_>) -> Error {
    let help = "check that business_key is the history's whole key; if it is, export each version with a start no earlier \
                than the end of the one before it";
    refusal(finding, "versions of one key that overlap, or are open together", help)
}

pub fn dormant(finding: &Finding<'_>) -> Error {
    let help = "leave them out of the export, or give each the end that it should have";
    refusal(finding, "versions that were never valid, and that a change feed would make valid", help)
}

pub fn wrong_surrogates(finding: &Finding<'_>) -> Error {
    let help = "correct them in the export, or leave the column out of it to get new keys";
    refusal(finding, "surrogate keys that do not name one version each", help)
}

pub fn ahead(finding: &Finding<'_>) -> Error {
    let help =
        "if such an end stands for an open version, export it as NULL or as 9999-12-31; otherwise correct the time";
    refusal(finding, "versions that begin or end more than a day from now", help)
}

pub fn begins_in_future(finding: &Finding<'_>) -> Error {
    let help = "correct them; if they are local times, add --time-zone; if they are meant, set `allow_future: true` under `merge`";
    refusal(finding, "versions that begin more than five minutes ahead of the clock", help)
}

pub fn empty(finding: &Finding<'_>) -> Error {
    Error::data(format!("{} has no version to import", finding.source))
        .with_help("export the history again, or start without one with `pipetree apply`")
}
