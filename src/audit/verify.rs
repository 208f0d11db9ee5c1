//! Checks a stored table's invariants, with the SQL of `sql/verify/`.

use std::sync::Arc;

use arrow::array::RecordBatch;

use crate::Result;
use crate::compile::{Role, Step, reading, unknown_key};
use crate::engine::{Resources, Session, constants, stored_rows, time_value};
use crate::store::Table;
use crate::timeline::{stamp, stored::Timeline};

const SHOWN_ROWS: usize = 10;

pub fn invariants(table: &Table) -> Result<Vec<Step>> {
    let stored = table.loaded()?;
    reading::invariants(stored, Timeline::of(&table.location, stored).ok().map(|timeline| timeline.layout).as_ref())
}

/// Each invariant that does not hold, with the first rows that break it.
pub async fn verify(table: &Table, resources: &Arc<Resources>) -> Result<Vec<(Step, RecordBatch)>> {
    let stored = table.loaded()?;
    let state = &stored.state;
    if !table.has_files(&stored.files).await? {
        return Err(crate::Error::table(format!(
            "a data file that the Delta log names is missing from {}",
            table.location
        ))
        .with_help("put it back from a backup, or go back with `pipetree restore`"));
    }
    let mut values = vec![
        ("last_surrogate".to_owned(), state.last_surrogate.into()),
        ("rekeyed_at".to_owned(), time_value(state.rekeyed_at)),
    ];
    if state.unknown_member {
        values.extend(unknown_key(&stored.columns, &state.business_key)?);
    }
    if let Ok(timeline) = Timeline::of(&table.location, stored) {
        values.push(("known_timestamps".into(), stamp::to_list(&timeline.ticks()?, &timeline.layout.kind)?));
    }
    let session = Session::new(resources, stored.rows());
    session.bind("target", stored_rows(&table.location, stored, |_| true)?)?;
    session.bind("run", constants(values)?)?;
    let mut broken = Vec::new();
    for step in invariants(table)? {
        let rows = session.run(&step).await?;
        if matches!(step.role, Role::Check(_)) {
            let rows = session.fetch(rows, Some(SHOWN_ROWS)).await?;
            broken.extend((rows.num_rows() > 0).then_some((step, rows)));
        }
    }
    Ok(broken)
}
