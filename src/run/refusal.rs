//! Puts into words why a check refused a run.

use arrow::array::RecordBatch;

use crate::compile::{Check, Layout};
use crate::engine::{EXAMPLES, Evaluation};
use crate::text::excerpt;
use crate::types::show_value;
use crate::{Error, ErrorKind, Result};

/// What a message needs to name the way on.
#[derive(Debug, Clone, Default)]
pub struct Advice {
    /// The extract's files, or the query's.
    pub source: String,
    /// The command that runs this table alone. `None` outside a pipeline.
    pub command: Option<String>,
    /// The date of a dated extract.
    pub date: Option<String>,
}

fn cell(rows: &RecordBatch, column: &str) -> String {
    rows.column_by_name(column).and_then(|values| show_value(values, 0)).unwrap_or_default()
}

fn number(rows: &RecordBatch, column: &str) -> f64 {
    cell(rows, column).parse().unwrap_or(0.0)
}

/// The guard's measured share and its limit, if there were active keys to measure against.
pub fn missing_share(guard: &RecordBatch) -> (Option<f64>, Option<f64>) {
    let active = number(guard, "active_keys");
    (active > 0.0).then(|| (number(guard, "missing_keys") / active, number(guard, "max_ratio"))).unzip()
}

/// `2, 3, 4`, or `(a, 1), (b, 2)` for several columns.
fn examples(rows: &RecordBatch) -> String {
    let row = |row| {
        let values: Vec<_> =
            rows.columns().iter().map(|c| show_value(c, row).map_or_else(|| "NULL".into(), |v| excerpt(&v))).collect();
        if values.len() == 1 { values.concat() } else { format!("({})", values.join(", ")) }
    };
    let mut shown: Vec<_> = (0..rows.num_rows().min(EXAMPLES - 1)).map(row).collect();
    shown.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    shown.extend((rows.num_rows() >= EXAMPLES).then(|| "…".to_owned()));
    shown.join(", ")
}

fn keys(layout: &Layout, rows: &RecordBatch) -> String {
    let names = layout.key.join(", ");
    format!("{} = {}", if layout.key.len() == 1 { names } else { format!("({names})") }, examples(rows))
}

pub async fn explain(evaluation: &Evaluation, layout: &Layout, advice: &Advice) -> Result<Error> {
    let finding = evaluation.findings.last().ok_or_else(|| Error::sql("no check has run"))?;
    let (rows, source) = (&finding.rows, if advice.source.is_empty() { "the source" } else { &advice.source });
    let error = match finding.check {
        Check::Guard => guard(rows, source, advice, &keys(layout, &evaluation.rows("missing", Some(EXAMPLES)).await?)),
        Check::ChangeGuard => {
            let (updated, active, limit) = (cell(rows, "updated_keys"), cell(rows, "active_keys"), number(rows, "max_ratio"));
            let changed = evaluation.rows("changes", Some(EXAMPLES)).await?;
            let key: Vec<_> = layout.key.iter().filter_map(|name| changed.schema().index_of(name).ok()).collect();
            Error::new(ErrorKind::ChangeGuard, format!("{updated} of {active} active keys are changed in {source}, more than {limit}"))
                .with_detail(format!("among the changes: {}", keys(layout, &changed.project(&key)?)))
                .with_help("check whether the export's format has slipped; if the changes are real, raise merge.max_changed_ratio")
        }
        Check::Ties => Error::data(format!("{source} has rows that tie for their key and differ, and on_duplicates is fail"))
            .with_detail(format!("tied: {}", keys(layout, rows)))
            .with_help("correct the extract, order the rows with merge.sequence_by, or set `on_duplicates: resolve`"),
        Check::SentinelRows => Error::data(format!("{source} has a row with the unknown member's key, {}", keys(layout, &rows.slice(0, 1))))
            .with_help("correct the extract, leave the row out with source.where, or remove `unknown_member`"),
        Check::SharedKeys => Error::data("--rekey is refused, because stored rows share the new business_key")
            .with_detail(format!("shared: {}", keys(layout, rows)))
            .with_help("choose a key that is unique among them, or drop the rows and load the table anew with --init"),
        Check::TooEarly => {
            let (time, last) = (cell(rows, "run_time"), cell(rows, "last_run_time"));
            Error::data(format!("the run time {time} is not after the table's last run time, {last}"))
                .with_help("history only grows forward: use a later --as-of, or first go back with `pipetree restore`")
        }
        Check::Undated => {
            let column = layout.timeline.as_ref().map_or("", |timeline| &timeline.names.timestamp_column);
            Error::data(format!("{} row(s) of {source} have NULL in the timestamp column {column}", cell(rows, "row_count")))
                .with_help("give every row a timestamp, or leave such rows out with source.where")
        }
        Check::Conflicts => Error::data(format!("the timeline has the snapshot {} already, with other rows than {source}", examples(rows)))
            .with_help("to put the new rows in its place, use `pipetree timeline add --replace`"),
        Check::Unlisted | Check::Invariant => Error::table(format!("stored rows start or end at {}, which the list of timestamps lacks", examples(rows)))
            .with_help("the list in adp.timestamps must have every stored FROM and TO; set it with `pipetree timeline timestamps --set`"),
    };
    Ok(match advice.date.as_ref().zip(advice.command.as_ref()) {
        Some((date, command)) => {
            error.with_detail(format!("to pass over this extract for good: {command} --skip-extract {date}"))
        }
        None => error,
    })
}

fn guard(rows: &RecordBatch, source: &str, advice: &Advice, missing_keys: &str) -> Error {
    let (missing, active, limit) = (cell(rows, "missing_keys"), cell(rows, "active_keys"), number(rows, "max_ratio"));
    if cell(rows, "verdict") == "empty extract" {
        let all = if rows.column_by_name("table_keys").is_some() { cell(rows, "table_keys") } else { active };
        return Error::new(ErrorKind::SnapshotGuard, format!("{source} is empty: it lacks {all} of {all} active keys")).with_help(format!(
            "have it delivered again; if it may be empty, set merge.snapshot_allow_empty, and raise snapshot_max_missing_ratio from {limit} to 1"
        ));
    }
    let enough = ((missing_share(rows).0.unwrap_or(1.0) * 100.0).floor() + 1.0).min(100.0) / 100.0;
    let once = advice.command.as_deref().unwrap_or("pipetree apply");
    Error::new(ErrorKind::SnapshotGuard, format!("{missing} of {active} active keys are missing from {source}, more than {limit}"))
        .with_detail(format!("missing: {missing_keys}"))
        .with_help(format!("if they are really gone, raise merge.snapshot_max_missing_ratio, or run once: {once} --max-missing-ratio {enough}"))
}
