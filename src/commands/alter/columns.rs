//! `--rename-column` and `--drop-column`. One commit writes all rows anew.
//!
//! The files of the earlier versions stay as they are. The table remembers the change, and they are read through that.

use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;

use super::{carry_out, check_is_at_rest, readers};
use crate::commands::erase::clear_run_log;
use crate::commands::retracted;
use crate::compile::compiler_of;
use crate::config::{Input, TableConfig, TableName};
use crate::load::rewriting;
use crate::model::audit_columns::is_audit_column;
use crate::model::{ColumnChange, Note, POSITION, State, TableRun, Transition};
use crate::project::own_tables;
use crate::run::Frame;
use crate::store::{Action, Change, Provenance, Purge, Stored, Table};
use crate::text::{did_you_mean, has_name, printable, same_name, some_of, yaml_scalar};
use crate::types::members::is_within;
use crate::types::{self, show_value};
use crate::{Error, Result};

struct Request<'a> {
    frame: &'a Frame<'a>,
    config: &'a TableConfig,
    from: &'a str,
    /// `None` to drop it.
    to: Option<&'a str>,
    purges: bool,
}

pub async fn change(
    frame: &Frame<'_>,
    config: &TableConfig,
    from: &str,
    to: Option<&str>,
    purges: bool,
) -> Result<TableRun> {
    let request = Request { frame, config, from: from.trim(), to: to.map(str::trim), purges };
    let table = frame.project.open(&config.name).await?;
    request.checked(&table).await.map_err(|error| error.at(&config.name))?;
    Ok(carry_out(frame, config, async |record| request.attempt(record).await).await)
}

impl Request<'_> {
    /// The change that the table is to get. `None` if it has had it.
    async fn checked(&self, table: &Table) -> Result<Option<ColumnChange>> {
        check_is_at_rest(self.frame.project, table).await?;
        let stored = table.loaded()?;
        let mut changeable = types::names(&compiler_of(stored.definition()).source_columns(stored.definition()));
        changeable.extend(stored.state.surrogate_key.clone());
        let Some(column) = types::find(&stored.columns, self.from).filter(|column| Some(&*column.name) != self.to)
        else {
            let is_this = |done: &ColumnChange| same_name(&done.from, self.from) && done.to.as_deref() == self.to;
            if stored.state.column_changes_after(0, true).iter().any(is_this) {
                return Ok(None);
            }
            return Err(Error::schema(format!("it has no column `{}` to change", self.from))
                .with_help(did_you_mean(self.from, changeable.iter().map(String::as_str))));
        };
        let is_timestamp =
            stored.state.timeline.as_ref().is_some_and(|names| same_name(&names.timestamp_column, self.from));
        if !has_name(&changeable, self.from) || is_timestamp {
            return Err(Error::config(format!("`{}` is one of pipetree's own columns", column.name))
                .with_help("give readers a `logic` table that has it under another name, or lacks it"));
        }

        let change =
            ColumnChange { version: table.next_version(), from: column.name.clone(), to: self.to.map(str::to_owned) };
        match self.to {
            Some(to) => check_name_is_free(table, self.from, to).await?,
            None => self.check_can_go(table, changeable.len()).await?,
        }
        let after = Stored::clone(stored).reshaped(std::slice::from_ref(&change));
        readers::check_none_breaks(self.frame, self.config, stored, &after, &change).await?;
        Ok(Some(change))
    }

    async fn check_can_go(&self, table: &Table, columns: usize) -> Result<()> {
        let state = &table.loaded()?.state;
        let name = self.from;
        let roles = [
            ("part of its business_key", has_name(&state.business_key, name)),
            ("part of its sequence_by", has_name(&state.sequence_by, name)),
            ("its valid_from", state.valid_from.as_ref().is_some_and(|time| same_name(&time.column, name))),
        ];
        if let Some((role, _)) = roles.into_iter().find(|(_, has_it)| *has_it) {
            return Err(Error::config(format!("`{name}` is {role}"))
                .with_help("choose another in the config, and run `pipetree apply --rekey` first"));
        }
        if state.surrogate_key.as_ref().is_some_and(|own| same_name(own, name)) || columns == 1 {
            return Err(
                Error::config(format!("the table cannot do without `{name}`")).with_help("keep it, or rename it")
            );
        }
        if state.timeline.is_some() {
            return Err(Error::config(
                "a timeline has no key, so without a column its rows could no longer be told apart",
            )
            .with_help("list it under `source.exclude_columns`; `pipetree erase --columns` takes stored values out"));
        }
        let is_it = |part: &String| is_within(part, name);
        if table.erasure_list().await?.rules().any(|rule| rule.key.iter().any(is_it)) {
            return Err(Error::config(format!(
                "keys have been erased by `{name}`, and without it they would come back"
            ))
            .with_help(
                "erase them by the business key too, and take these off the list with `pipetree erase --forget`",
            ));
        }
        Ok(())
    }

    /// What is left for the user to do.
    fn advice(&self, state: &State) -> Option<String> {
        let rules = &self.config.rules;
        // The source may well have a name from before an earlier rename.
        let former = [state.former_column_names(), rules.rename.clone()].concat();
        let delivered = former.iter().rfind(|(_, now)| same_name(now, self.from)).map_or(self.from, |(name, _)| name);
        let is_made_here = |name: &str| {
            rules.derived.iter().any(|(own, _)| same_name(own, name)) || rules.surrogate_key() == Some(name)
        };
        let is_source = matches!(self.config.input, Input::Source { .. });
        let from = yaml_scalar(delivered);
        let advice = match self.to {
            Some(to) if same_name(to, delivered) || is_made_here(to) => return None,
            Some(to) if rules.rename.iter().any(|(_, own)| same_name(own, to)) => return None,
            Some(to) if is_source => {
                format!("if the source still has {from}, add `rename: {{ {from}: {} }}`", yaml_scalar(to))
            }
            Some(to) => format!("if its query still gives {from}, have it give {} instead", yaml_scalar(to)),
            None if has_name(&rules.exclude_columns, delivered) => return None,
            None if is_source => format!("if the source still has {from}, list it under `source.exclude_columns`"),
            None => format!("if its query still gives {from}, take that out"),
        };
        Some(format!("in the config: {advice}"))
    }

    fn notes(&self, table: &Table, is_new: bool) -> Result<Vec<Note>> {
        let from = self.from;
        let rows =
            if is_new { format!("in all {} row(s)", table.loaded()?.rows()) } else { "before this run".to_owned() };
        let mut notes = vec![match self.to {
            Some(to) => format!("renamed: {from} to {to}, {rows}"),
            None => format!("dropped: {from}, {rows}"),
        }];
        if self.purges {
            notes.push("purged: its old files and its quarantined rows go, so no run so far can be replayed".into());
        } else if self.to.is_none() && is_new {
            let restore = self.frame.project.restore_command(&self.config.name, table.last_start());
            notes.push(format!("the old files keep its values until `vacuum`; to undo this: {restore}"));
        }
        notes.extend(self.advice(&table.loaded()?.state));
        Ok(notes.into_iter().map(Note::from).collect())
    }

    async fn attempt(&self, record: &mut TableRun) -> Result<()> {
        let Self { frame, config, .. } = *self;
        let project = frame.project;
        let resources = &frame.environment.resources;
        let purges = self.purges && !frame.is_dry_run;
        if purges {
            retracted::keep(project, config, resources).await?;
        }
        let (purge, mut table) = match purges {
            true => {
                Purge::begin(&project.location_of(&config.name)).await.map(|(purge, table)| (Some(purge), table))?
            }
            false => (None, project.open(&config.name).await?),
        };
        let change = self.checked(&table).await?;
        let notes = if record.notes.is_empty() { self.notes(&table, change.is_some())? } else { Vec::new() };

        // Only files from before its own commit are certain to be unused, so each attempt of a purge commits.
        if frame.is_dry_run || (change.is_none() && !purges) {
            record.add_notes(notes);
        } else {
            let stored = Stored::clone(table.loaded()?).reshaped(change.as_slice());
            let mut next = Change::of(&stored, Provenance::new(Action::Alter));
            next.state.apply(Transition::Started(frame.start_on(&table, record)));
            change.into_iter().for_each(|change| next.state.apply(Transition::Column(change)));
            if purges {
                next.state.apply(Transition::Erased(table.next_version()));
            }
            record.counts.rows_written = i64::try_from(stored.rows()).unwrap_or(i64::MAX);
            rewriting(&table, &stored, next, resources).await?.commit_run(&mut table, record, notes).await?;
        }
        if frame.is_dry_run {
            return Ok(());
        }

        if let Some(purge) = purge {
            let foreign = purge.finish(&mut table).await?;
            if !foreign.is_empty() {
                record.notes.push(format!(
                    "not purged: files in its folder that pipetree did not write, {}",
                    some_of(&foreign)
                ));
            }
            self.clear_records().await?;
        }
        if purges || self.to.is_some() {
            retracted::reshape(project, config, resources).await?;
        }
        if let Some(to) = self.to {
            table.save_erasure_list().await?;
            let name = config.name.to_string();
            readers::rename_origins(project, |table, columns| {
                for column in
                    columns.iter_mut().filter(|column| same_name(table, &name) && same_name(column, self.from))
                {
                    *column = to.to_lowercase();
                }
            })
            .await?;
        }
        Ok(())
    }

    /// A row in the quarantine may have the value in any field or in its reason, and a note may quote it.
    async fn clear_records(&self) -> Result<()> {
        let project = self.frame.project;
        let name = self.config.name.to_string();
        let clear = |rows: RecordBatch| {
            let tables = rows.column(rows.schema_ref().index_of("table_fqn")?);
            let stays: BooleanArray =
                (0..rows.num_rows()).map(|row| Some(show_value(tables, row).as_ref() != Some(&name))).collect();
            Ok(filter_record_batch(&rows, &stays)?)
        };
        own_tables::rewrite(&project.warehouse, &TableName::quarantine(), clear).await?;
        clear_run_log(project, std::slice::from_ref(&name)).await
    }
}

async fn check_name_is_free(table: &Table, from: &str, to: &str) -> Result<()> {
    let stored = table.loaded()?;
    if to.is_empty() || printable(to) != to || is_audit_column(to) || same_name(to, POSITION) {
        return Err(Error::config(format!("a column cannot have the name `{to}`")).with_help("choose another name"));
    }
    if types::find(&stored.columns, to).is_some() && !same_name(from, to) {
        return Err(Error::schema(format!("it has a column `{to}` already"))
            .with_help("choose another name, or rename or drop that column first"));
    }
    let state = &stored.state;
    if state
        .dropped_columns
        .iter()
        .any(|dropped| same_name(&dropped.from, to) && dropped.version > state.lasting.oldest_version)
    {
        return Err(Error::schema(format!(
            "its old files have a dropped column `{to}`, which a restore could no longer bring back"
        ))
        .with_help("choose another name; or give that column up for good first, with --purge"));
    }
    let is_of_other = |name: &String| is_within(name, to) && !same_name(from, to);
    if table.erasure_list().await?.rules().any(|rule| rule.key.iter().chain(&rule.columns).any(is_of_other)) {
        return Err(Error::schema(format!(
            "its list of erased keys has a column `{to}`, and would take this one for it"
        ))
        .with_help("choose another name"));
    }
    Ok(())
}
