//! `--rename-to`: gives a table another name, in the warehouse and in all that is kept of it there.
//!
//! The config may have the old name or the new one.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringViewArray};

use super::{carry_out, check_is_at_rest, readers};
use crate::config::{Config, TableConfig, TableName};
use crate::model::{Note, Renaming, TableRun, Transition};
use crate::project::{Project, own_tables};
use crate::run::Frame;
use crate::store::{Action, Change, Location, Move, Provenance, Table, Transaction};
use crate::text::{same_name, some_of};
use crate::types::show_value;
use crate::{Error, Result};

struct Request<'a> {
    frame: &'a Frame<'a>,
    /// The table's config, under the new name.
    config: TableConfig,
    from: TableName,
    is_in_config: bool,
}

/// How far a move has come.
#[derive(PartialEq, PartialOrd)]
enum Progress {
    NotBegun,
    Committed,
    Copied,
    Finished,
}

/// A bare name is in the schema of the other one.
fn name_beside(text: &str, other: &TableName) -> Result<TableName> {
    let whole = if text.contains('.') { text.to_owned() } else { format!("{}.{text}", other.schema) };
    let is_kept = |name: &TableName| {
        same_name(&name.schema, "_meta") || [&name.schema, &name.table].iter().any(|part| same_name(part, "_delta_log"))
    };
    TableName::parse(&whole).filter(|name| !is_kept(name)).ok_or_else(|| {
        Error::config(format!("`{text}` cannot name a table"))
            .with_help("write TABLE or SCHEMA.TABLE, with letters, digits, _ and -")
    })
}

/// The table's config, and its two names.
fn names<'c>(config: &'c Config, from: &str, to: &str) -> Result<(&'c Arc<TableConfig>, TableName, TableName)> {
    let (own, from, to) = match (config.table(from), config.table(to)) {
        (Ok(own), _) => (own, own.name.clone(), name_beside(to, &own.name)?),
        (Err(_), Ok(own)) => (own, name_beside(from, &own.name)?, own.name.clone()),
        (Err(error), Err(_)) => return Err(error),
    };
    // On some systems, two folders whose names differ only in letter case are one.
    if same_name(&from.to_string(), &to.to_string()) {
        return Err(
            Error::config(format!("{from} has that name, as letter case does not count")).with_help("choose another")
        );
    }
    if own.name != to && config.table(&to.to_string()).is_ok() {
        return Err(Error::config(format!("the config has both {from} and {to}"))
            .with_help("choose a name that no other table has; if they are one table, keep only one of the two"));
    }
    Ok((own, from, to))
}

pub async fn rename(frame: &Frame<'_>, from: &str, to: &str) -> Result<TableRun> {
    let (own, from, to) = names(&frame.project.config, from.trim(), to.trim())?;
    let request = Request {
        frame,
        is_in_config: own.name == to,
        config: TableConfig { name: to, ..TableConfig::clone(own) },
        from,
    };
    request.progress().await.map_err(|error| error.at(&request.from))?;
    Ok(carry_out(frame, &request.config, async |record| request.attempt(record).await).await)
}

impl Request<'_> {
    fn places(&self) -> [Location; 2] {
        [&self.from, &self.config.name].map(|name| self.frame.project.warehouse.table(name))
    }

    /// It fails if the move cannot be made.
    async fn progress(&self) -> Result<Progress> {
        let project = self.frame.project;
        let [old, new] = self.places();
        let to = self.config.name.to_string();
        let is_copied = Move::of(&old).await?.is_some_and(|known| known.to == to && known.is_copied);
        if is_copied && !Move::has_arrived(&new).await? && Table::is_at(&new).await? {
            return Ok(Progress::Copied);
        }
        let table = Table::open(old).await?;
        let Some(stored) = &table.stored else {
            return if is_copied { Ok(Progress::Finished) } else { table.loaded().map(|_| Progress::NotBegun) };
        };
        let has_begun =
            stored.state.lasting.last_move.as_ref().is_some_and(|last| last.version == stored.version && last.to == to);
        if has_begun && !Move::has_arrived(&new).await? {
            return Ok(Progress::Committed);
        }
        check_is_at_rest(project, &table).await?;
        if Move::is_taken(&new).await? {
            return Err(Error::table(format!("the warehouse has a table {to}, or has had one"))
                .with_help("choose another name, or give that table another one first"));
        }
        // A table that cannot be told of the new name would take this one for a new parent.
        for other in
            project.config.tables.iter().filter(|other| other.name != self.from && other.name != self.config.name)
        {
            if let Some(follower) = self.as_follower(&other.name).await.map_err(|error| error.at(&other.name))? {
                follower.check_not_moving()?;
            }
        }
        Ok(Progress::NotBegun)
    }

    /// The table with this name, if its runs have recorded the old name.
    async fn as_follower(&self, name: &TableName) -> Result<Option<Table>> {
        let project = self.frame.project;
        if !project.config.table(&name.to_string())?.has_query() {
            return Ok(None);
        }
        let table = project.open(name).await?;
        let from = self.from.to_string();
        let has_seen =
            table.stored.is_some() && table.ledger().await?.entries().iter().any(|entry| entry.knows_of(&from));
        Ok(has_seen.then_some(table))
    }

    fn notes(&self) -> Vec<Note> {
        let (from, to) = (&self.from, &self.config.name);
        let mut notes =
            vec![format!("renamed: it was {from}; programs that read its folder find it at {}", self.places()[1])];
        if !self.is_in_config {
            let mut advice = format!("in the config: call the table {to}");
            if let crate::config::Input::Source { object: crate::config::SourceObject::Named(object), .. } =
                &self.config.input
                && *object == from.table
                && from.table != to.table
            {
                advice += &format!(
                    ", with `object: {}` under `source` if that is what it reads",
                    crate::text::yaml_scalar(object)
                );
            }
            let readers = self.frame.project.config.tables.iter().filter(|table| table.parents.contains(from));
            let readers: Vec<_> = readers.map(|table| table.name.to_string()).collect();
            if !readers.is_empty() {
                advice += &format!("; do so also where it is named by {}", some_of(&readers));
            }
            notes.push(advice);
        }
        notes.into_iter().map(Note::from).collect()
    }

    async fn attempt(&self, record: &mut TableRun) -> Result<()> {
        let frame = self.frame;
        let [old, new] = self.places();
        let to = self.config.name.to_string();
        let progress = self.progress().await?;
        let notes = if record.notes.is_empty() { self.notes() } else { Vec::new() };
        if frame.is_dry_run || progress > Progress::NotBegun {
            record.add_notes(notes);
        } else {
            let mut table = Table::open(old.clone()).await?;
            let mut change = Change::of(table.loaded()?, Provenance::new(Action::Alter));
            change.state.apply(Transition::Started(frame.start_on(&table, record)));
            change.state.apply(Transition::Moves(self.renaming(&table)));
            Transaction::without_rows(&table, change).commit_run(&mut table, record, notes).await?;
        }
        if frame.is_dry_run {
            return Ok(());
        }

        if progress < Progress::Copied {
            self.tell_followers().await?;
            self.rename_in_records(frame.project).await?;
            Move::copy(&old, &new).await?;
            Move { to: to.clone(), is_copied: true }.write(&old).await?;
        }
        if progress < Progress::Finished {
            Move::finish(&old, &new).await?;
        }
        Ok(())
    }

    /// As the next version of this table is to remember it.
    fn renaming(&self, table: &Table) -> Renaming {
        Renaming { version: table.next_version(), from: self.from.to_string(), to: self.config.name.to_string() }
    }

    async fn tell_followers(&self) -> Result<()> {
        let project = self.frame.project;
        for other in
            project.config.tables.iter().filter(|other| other.name != self.from && other.name != self.config.name)
        {
            if let Some(mut table) = self.as_follower(&other.name).await? {
                let change = Change::remembering(table.loaded()?, [Transition::ParentRenamed(self.renaming(&table))]);
                Transaction::without_rows(&table, change).commit(&mut table).await?;
            }
        }
        let [from, to] = [&self.from, &self.config.name].map(|name| name.to_string().to_lowercase());
        let rename = |table: &mut String, _: &mut [String]| {
            if *table == from {
                table.clone_from(&to);
            }
        };
        crate::store::ErasureList::rename_origins(&self.places()[0], &rename).await?;
        readers::rename_origins(project, rename).await
    }

    /// The run log, the quarantine and the like have a column with the table's name.
    async fn rename_in_records(&self, project: &Project) -> Result<()> {
        let [from, to] = [&self.from, &self.config.name].map(ToString::to_string);
        let rename = |rows: RecordBatch| {
            let at = rows.schema_ref().index_of("table_fqn")?;
            let names = (0..rows.num_rows())
                .map(|row| show_value(rows.column(at), row).map(|name| if name == from { to.clone() } else { name }));
            let mut values = rows.columns().to_vec();
            values[at] = Arc::new(StringViewArray::from_iter(names)) as ArrayRef;
            Ok(RecordBatch::try_new(rows.schema(), values)?)
        };
        for name in own_tables::names(&project.warehouse).await {
            own_tables::rewrite(&project.warehouse, &name, rename).await?;
        }
        Ok(())
    }
}
