//! Recognises the formats of `changes`, and finds the key of the table that their events are about.

use std::fmt::Write;
use std::sync::Arc;

use arrow::datatypes::DataType;
use datafusion::logical_expr::{ident, lit};

use super::reading::{Reading, read_once, read_with, without_config};
use super::{Place, Question, Study, Survey, keys, table_name};
use crate::Result;
use crate::config::event_columns::{CHANGE_TYPE, COMMIT_VERSION, DMS_OP};
use crate::config::{ChangeFormat, Rules, SourceFormat, Strategy};
use crate::engine::{Resources, Session};
use crate::source::{Extract, FileDelivery, FrameDelivery, is_full_load};
use crate::text::{has_name, yaml_scalar};
use crate::types::{self, show_value};

/// What a study knows of a table whose extracts are events.
pub struct Changes {
    pub format: ChangeFormat,
    /// The column that has the time of a DMS event, if its task adds one.
    time: Option<String>,
}

async fn read_as(format: ChangeFormat, delivery: &FileDelivery, resources: &Arc<Resources>) -> Result<Reading> {
    let mut rules = Rules::of(Strategy::Replace);
    format.fill_in_rules(&mut rules);
    read_with(rules, delivery, resources).await
}

/// The format whose own fields are among the columns of an extract that has been read as plain rows.
pub async fn format_of_rows(extract: &Extract, resources: &Arc<Resources>) -> Result<Option<ChangeFormat>> {
    let columns = &extract.delivered.columns;
    if [CHANGE_TYPE, COMMIT_VERSION].iter().all(|name| types::find(columns, name).is_some()) {
        return Ok(Some(ChangeFormat::Delta));
    }
    if columns.first().is_none_or(|first| first.name != DMS_OP) {
        return Ok(None);
    }
    let session = Session::new(resources, 0);
    let kinds = session.frame(extract.rows.plan("source")?).select([ident(DMS_OP)])?.distinct()?;
    let kinds = session.fetch(kinds.into_unoptimized_plan(), Some(4)).await?;
    let is_known =
        |row| show_value(kinds.column(0), row).is_some_and(|kind| ChangeFormat::Dms.kinds().1.contains(&&*kind));
    Ok((kinds.num_rows() > 0 && (0..kinds.num_rows()).all(is_known)).then_some(ChangeFormat::Dms))
}

/// The format that shows before any row is read as a plain one.
pub async fn format_of_files(delivery: &FileDelivery, resources: &Arc<Resources>) -> Result<Option<ChangeFormat>> {
    Ok(match delivery.format {
        SourceFormat::Csv(_) | SourceFormat::Parquet => {
            delivery.file_names().iter().any(|name| is_full_load(name)).then_some(ChangeFormat::Dms)
        }
        SourceFormat::Delta => delivery.records_changes().await.then_some(ChangeFormat::Delta),
        SourceFormat::Json { .. } => delivery.begins_with_event(resources).await?.then_some(ChangeFormat::Debezium),
        SourceFormat::Excel { .. } => None,
    })
}

impl Survey<'_> {
    /// The oldest copy with rows is studied, as that has the first snapshot if any has.
    pub(super) async fn study_events(
        &self,
        format: ChangeFormat,
        place: Place,
        pattern: &str,
        copies: &[String],
    ) -> Result<Study> {
        let mut readings = copies.iter();
        let mut oldest = None;
        while oldest.as_ref().is_none_or(|reading: &Reading| reading.extract.row_count() == 0)
            && let Some(copy) = readings.next()
        {
            let mut delivery = FileDelivery::at(copy).await?;
            if let Place::Files { format, .. } = &place {
                delivery.format = format.clone();
            }
            oldest = Some(read_as(format, &delivery, self.resources).await.map_err(without_config)?);
        }
        let Reading { extract, renames, .. } = oldest.ok_or_else(|| crate::Error::internal("no copy was read"))?;

        let is_own = |name: &str| format.event_columns().contains(&name);
        let first = extract.delivered.columns.iter().find(|column| !is_own(&column.name));
        let time =
            first.filter(|first| format == ChangeFormat::Dms && matches!(first.data_type, DataType::Timestamp(..)));
        let time = time.map(|column| column.name.clone());
        let rows = self.first_rows(format, &extract, time.as_deref()).await?;
        let keys = keys::unique_keys(&rows, &[], self.resources).await?;

        let mut study = self
            .study(table_name(pattern), place, Reading { extract: rows, renames, questions: Vec::new() }, keys)
            .await?;
        study.renames.retain(|(_, new)| !is_own(new));
        study.changes = Some(Changes { format, time });
        study.ask_for_doubtful_key(self.resources).await?;
        if study.keys.is_empty() || study.question("business_key").is_some() {
            let doubt = "the events do not show which columns are the source table's key".to_owned();
            let choices = vec!["List the columns of its primary key, as in [id].".to_owned()];
            study.questions = vec![Question { setting: "business_key", doubt, choices }];
        }
        Ok(study)
    }

    /// The source's own columns of the events that bring a key for the first time.
    async fn first_rows(&self, format: ChangeFormat, events: &Extract, time: Option<&str>) -> Result<Extract> {
        let (kind, _) = format.kinds();
        let firsts: &[&str] = match format {
            ChangeFormat::Debezium => &["r", "c"],
            ChangeFormat::Dms => &["I"],
            ChangeFormat::Delta => &["insert"],
        };
        let own: Vec<_> = format.event_columns().iter().chain(&time).map(|name| (*name).to_owned()).collect();
        let columns = types::names(&events.delivered.columns).into_iter().filter(|name| !has_name(&own, name));
        let columns: Vec<_> = columns.map(ident).collect();
        let all = Session::new(self.resources, events.rows.rows()).frame(events.rows.plan("source")?);
        let mut rows = all.clone().limit(0, Some(0))?;
        for first in firsts {
            if rows.clone().count().await? == 0 {
                rows = all.clone().filter(ident(kind).eq(lit(*first)))?;
            }
        }
        Ok(read_once(&FrameDelivery::new("the events", rows.select(columns)?), self.resources).await?.extract)
    }
}

impl Changes {
    /// The lines of a table's config from its strategy on.
    pub fn strategy(&self) -> String {
        if self.format == ChangeFormat::Dms && self.time.is_none() {
            return "      strategy: scd1  # The events have no time. With timestampColumnName on the DMS endpoint, scd2 keeps every version.\n".into();
        }
        let mut text = "      strategy: scd2  # Keeps every version of a row. scd1 keeps only the latest.\n".to_owned();
        if self.format == ChangeFormat::Debezium {
            text += "      # Events without their schema have a decimal as base64, and a date as a number. Pin those before the first load,
      # as in columns: { price: \"decimal(10,2)\", born: date }.
";
        }
        if let Some(time) = &self.time {
            _ = writeln!(
                text,
                "      merge:\n        valid_from: {}  # Check that this is the endpoint's timestampColumnName.",
                yaml_scalar(time)
            );
        }
        text
    }
}
