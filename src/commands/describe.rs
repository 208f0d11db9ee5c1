//! `describe`: the tables, or one table's columns, with what the config says of them.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};

use crate::Result;
use crate::clock::show_time;
use crate::config::TableConfig;
use crate::model::audit_columns;
use crate::project::Project;
use crate::text::{has_name, same_name};
use crate::types::type_name;

fn texts(values: impl IntoIterator<Item = Option<String>>) -> ArrayRef {
    Arc::new(StringArray::from_iter(values))
}

/// One that has not been loaded has NULL for its rows.
pub async fn tables(project: &Project) -> Result<RecordBatch> {
    let configs = &project.config.tables;
    let mut stored = Vec::new();
    for config in configs {
        stored.push(project.open(&config.name).await.map_err(|error| error.at(&config.name))?.stored);
    }
    let rows = stored.iter().map(|stored| i64::try_from(stored.as_ref()?.rows()).ok());
    let key = |config: &Arc<TableConfig>| Some(config.rules.business_key.join(", ")).filter(|key| !key.is_empty());
    Ok(RecordBatch::try_from_iter([
        ("table_name", texts(configs.iter().map(|config| Some(config.name.to_string())))),
        ("strategy", texts(configs.iter().map(|config| Some(config.rules.strategy.kind().name().to_owned())))),
        ("key", texts(configs.iter().map(key))),
        ("rows", Arc::new(Int64Array::from_iter(rows))),
        ("as_of", texts(stored.iter().map(|stored| stored.as_ref()?.state.last_run_time.map(show_time)))),
        ("description", texts(configs.iter().map(|config| config.descriptions.table.clone()))),
    ])?)
}

/// What a column is to its table.
pub fn role_of(config: &TableConfig, column: &str) -> &'static str {
    let rules = &config.rules;
    if has_name(&rules.business_key, column) {
        "key"
    } else if rules.surrogate_key().is_some_and(|name| same_name(name, column)) {
        "surrogate key"
    } else if audit_columns::is_audit_column(column) {
        "audit"
    } else if rules.ignores(column) {
        "ignored"
    } else if rules.strategy.merge().is_some() {
        "tracked"
    } else {
        "value"
    }
}

pub async fn columns(project: &Project, config: &TableConfig) -> Result<RecordBatch> {
    let table = project.open(&config.name).await?;
    let columns = &table.loaded()?.columns;
    let description =
        |name: &str| config.descriptions.of_column(name).or(audit_columns::description(name)).map(str::to_owned);
    Ok(RecordBatch::try_from_iter([
        ("column_name", texts(columns.iter().map(|column| Some(column.name.clone())))),
        ("type", texts(columns.iter().map(|column| Some(type_name(&column.data_type))))),
        ("role", texts(columns.iter().map(|column| Some(role_of(config, &column.name).to_owned())))),
        ("description", texts(columns.iter().map(|column| description(&column.name)))),
    ])?)
}
