//! What to say of a key that a run or a table does not have.

use std::sync::Arc;

use super::wording::{listed, show_key};
use crate::Result;
use crate::commands::{history, retracted};
use crate::compile::explain;
use crate::config::TableConfig;
use crate::engine::{Resources, Session, constants};
use crate::model::Key;
use crate::model::row_change::StoredRow;
use crate::project::{Past, Project};
use crate::types;

const SHOWN: usize = 3;

/// When the table first has the key, or else which keys it has that are like it.
pub async fn remark(
    project: &Project,
    config: &TableConfig,
    past: &Past,
    key: &Key,
    resources: &Arc<Resources>,
) -> Result<String> {
    let changes = history::of_key(past, key.clone(), resources).await?;
    if changes.is_empty() && !retracted::of_key(project, config, key, resources).await?.is_empty() {
        return Ok("had the key until a correction took it out; `pipetree history` has its retracted rows".to_owned());
    }
    match (changes.first(), changes.last()) {
        (Some(first), Some(last)) => {
            let [first, last] = [first, last].map(|change| change.time.as_deref().unwrap_or("an unknown date"));
            let span = if first == last { format!("on {first}") } else { format!("from {first} to {last}") };
            Ok(format!("has changes of the key {span}; `pipetree history` lists them"))
        }
        _ => Ok(format!("has no record of the key{}", remark_on_unknown_key(past, key, resources).await?)),
    }
}

/// The end of a sentence that names the nearest keys. It is empty if the table has no rows.
pub async fn remark_on_unknown_key(past: &Past, key: &Key, resources: &Arc<Resources>) -> Result<String> {
    let stored = &past.present;
    let columns: Vec<_> = key.columns.iter().filter_map(|name| types::find(&stored.columns, name)).cloned().collect();
    if columns.len() < key.columns.len()
        || columns.iter().any(|column| column.data_type.is_nested() || column.data_type.is_binary())
    {
        return Ok(String::new());
    }
    let session = Session::over(resources, &past.table().location, stored)?;
    session.bind("wanted", constants(key.values())?)?;
    let step = explain::nearest_keys(&key.columns, &stored.columns)?;
    let found = session.fetch(session.plan(&step.sql).await?, None).await?;
    let mut keys = Vec::new();
    for row in StoredRow::all(&found) {
        let shown = show_key(&row.values(&columns));
        let shown = if columns.len() > 1 { format!("({shown})") } else { shown };
        if keys.len() < SHOWN && !keys.contains(&shown) {
            keys.push(shown);
        }
    }
    Ok(match &keys[..] {
        [] => String::new(),
        [only] => format!("; the nearest is {only}"),
        several => format!("; the nearest are {}", listed(several)),
    })
}
