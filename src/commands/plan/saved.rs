//! Saved plans, which a pull request is checked against without extracts, secrets or a warehouse.
//!
//! An offline plan is that for a new table with the saved columns of its source, so it depends on nothing but the project's
//! files. Where the plan for the stored table is another, both are saved.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::RecordBatchIterator;
use arrow::datatypes::{DataType, Field, Schema};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{PlanOptions, Plans, TablePlan, plan_as_stored};
use crate::clock;
use crate::compile::compiler_of;
use crate::config::{Config, Input, Selection, SourceObject, System, TableConfig, TableName, yaml};
use crate::dates::source_of;
use crate::engine::Resources;
use crate::load::{Load, Origin, RunEnvironment};
use crate::project::{PlannedTables, Project};
use crate::source::GivenRows;
use crate::text::same_name;
use crate::types::{self, Column, TEXT, parse_type, type_name};
use crate::{Error, Result};

/// Where `validate` looks, beside the config.
pub const USUAL_FOLDER: &str = "plans";

const HEADER: &str = "# What the source delivers, as `pipetree plan --out` has found it. A column without a type has had no value yet.\n";

/// The file `<table>.columns.yaml`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedColumns {
    system: String,
    object: String,
    /// Each under the name that it is delivered with.
    columns: IndexMap<String, Option<String>>,
}

/// What `validate` has planned.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Validated {
    /// How many tables have been planned from the saved columns.
    pub planned: usize,
    /// The tables with a query that could not be, as a source above them has no saved columns.
    pub unplanned: Vec<String>,
}

fn file_of(folder: &Path, table: &TableName) -> PathBuf {
    folder.join(format!("{table}.columns.yaml"))
}

/// A nested type has Arrow's spelling.
fn spelled(column: &Column) -> Option<String> {
    let name = type_name(&column.data_type);
    (!column.undecided).then(|| if parse_type(&name).is_some() { name } else { column.data_type.to_string() })
}

impl SavedColumns {
    /// Reads the newest extract for its columns, and adds those that only the table still has.
    async fn of_source(
        project: &Project,
        config: &TableConfig,
        system: &System,
        object: &SourceObject,
    ) -> Result<Self> {
        let rules = &config.rules;
        let table = project.open(&config.name).await?;
        let source = source_of(project, config, &PlannedTables::new())?;
        let newest = source.deliveries().await?.pop().ok_or_else(|| source.nothing_delivered())?;
        let environment = RunEnvironment::new(&project.warehouse, Resources::standard()?);
        let mut load = Load {
            origin: Origin::of(config, source.shown()),
            ..Load::new(rules, newest.as_ref(), clock::now(), &environment)
        };
        load.flags.rekey = true;
        let mut found = load.delivered_columns(&table).await?;

        let stored = table.definition().map(|table| compiler_of(table).source_columns(table)).unwrap_or_default();
        let own_fields = rules
            .columns
            .iter()
            .filter(|(name, _)| rules.changes.is_some_and(|format| format.event_columns().contains(&name.as_str())));
        let own_fields = own_fields.map(|(name, data_type)| Column::new(name, data_type.clone()));
        let is_stored_only = |column: &Column| {
            rules.schema_policy != crate::config::SchemaPolicy::Fail
                && !rules.derived.iter().any(|(name, _)| same_name(name, &column.name))
        };
        let stored = stored.into_iter().filter(|_| !rules.strategy.replaces_rows()).filter(is_stored_only);
        for column in own_fields.chain(stored) {
            if types::find(&found, &column.name).is_none() {
                found.push(column);
            }
        }
        for column in &mut found {
            if let Some((delivered, _)) = rules.rename.iter().find(|(_, to)| same_name(to, &column.name)) {
                column.name.clone_from(delivered);
            }
        }
        // An excluded column is never read, so nothing tells its type.
        let is_there = |found: &[Column], name: &str| {
            let from = rules.rename.iter().filter(|(_, to)| same_name(to, name)).map(|(from, _)| from.as_str());
            from.chain([name]).any(|name| types::find(found, name).is_some())
        };
        for name in &rules.exclude_columns {
            if !is_there(&found, name) {
                found.push(Column { undecided: true, ..Column::new(name, TEXT) });
            }
        }
        let columns = found.iter().map(|column| (column.name.clone(), spelled(column))).collect();
        Ok(Self { system: system.name.clone(), object: object.name().to_owned(), columns })
    }

    fn read(path: &Path, system: &System, object: &SourceObject) -> Result<Self> {
        let help = "save the columns anew with `pipetree plan --out`, or correct the file";
        let saved: Self = serde_yaml::from_str(&yaml::read_text(path)?)
            .map_err(|cause| Error::config(cause.to_string()).with_help(help).at(path.display()))?;
        if (saved.system.as_str(), saved.object.as_str()) != (&system.name, object.name()) {
            let fault = format!(
                "these are the columns of {} in {}, which the table no longer reads",
                saved.object, saved.system
            );
            return Err(Error::config(fault).with_help(help).at(path.display()));
        }
        Ok(saved)
    }

    /// An extract that has these columns and no row.
    fn rows(&self, shown: String) -> Result<GivenRows> {
        let mut fields = Vec::new();
        for (name, spelled) in &self.columns {
            let data_type = match spelled {
                Some(text) => parse_type(text).or_else(|| text.parse().ok()).ok_or_else(|| {
                    Error::config(format!("the saved column {name} has the type `{text}`, which is none"))
                        .with_help(format!("write one of {}", types::TYPE_NAMES))
                })?,
                None => DataType::Null,
            };
            fields.push(Field::new(name, data_type, true));
        }
        Ok(GivenRows::new(RecordBatchIterator::new([], Arc::new(Schema::new(fields))))?.named(shown))
    }
}

/// These tables, and all that their queries read, however far upstream.
fn with_all_read(config: &Config, selected: &HashSet<TableName>) -> HashSet<TableName> {
    let mut needed = selected.clone();
    for table in config.tables.iter().rev() {
        if needed.contains(&table.name) && table.has_query() {
            needed.extend(table.parents.iter().cloned());
        }
    }
    needed
}

/// Whether the tables cannot be planned from their extracts, as one has none, and can be from the saved columns.
async fn lacks_data(project: &Project, selection: &Selection, folder: &Path) -> Result<bool> {
    let selected = project.config.select(selection)?.iter().map(|table| table.name.clone()).collect();
    let needed = with_all_read(&project.config, &selected);
    let is_source =
        |table: &&Arc<TableConfig>| needed.contains(&table.name) && matches!(table.input, Input::Source { .. });
    let sources: Vec<_> = project.config.tables.iter().filter(is_source).collect();
    if !sources.iter().all(|table| file_of(folder, &table.name).exists()) {
        return Ok(false);
    }
    for table in sources {
        let Ok(source) = source_of(project, table, &PlannedTables::new()) else { return Ok(true) };
        if !source.deliveries().await.is_ok_and(|all| !all.is_empty()) {
            return Ok(true);
        }
    }
    Ok(false)
}

pub async fn plan(project: &Project, options: &PlanOptions, folder: &Path) -> Result<Plans> {
    let is_about_stored = options.init || options.rekey || options.redo_from.is_some() || options.replay.is_some();
    if options.offline && is_about_stored {
        return Err(Error::config("--offline plans for new tables, without data")
            .with_help("leave out --init, --rekey, --redo-from and --replay, or --offline"));
    }
    let files_of = |plan: &TablePlan| ["sql", "new.sql"].map(|end| folder.join(format!("{}.{end}", plan.table)));
    if options.offline || !(options.saves || is_about_stored) && lacks_data(project, &options.selection, folder).await?
    {
        let mut plans = Plans { is_offline: true, ..plan_offline(project, options, folder, false).await? };
        for plan in &mut plans.tables {
            let [usual, of_new] = files_of(plan);
            let is_kept =
                yaml::read_text(&of_new).is_ok_and(|saved| !options.saves || saved.replace("\r\n", "\n") == plan.sql);
            if !is_kept {
                plans.files.extend([(usual.clone(), Some(plan.sql.clone())), (of_new.clone(), None)]);
            }
            plan.file = Some(if is_kept { of_new } else { usual });
        }
        plans.files.retain(|_| options.saves);
        return Ok(plans);
    }

    let mut plans = plan_as_stored(project, options).await?;
    if options.saves && !plans.failures.is_empty() && lacks_data(project, &options.selection, folder).await? {
        let (_, error) = &mut plans.failures[0];
        *error = error.clone().with_detail("with --offline, the columns that are saved are used");
    }
    let mut new = Plans::default();
    if options.saves && !plans.tables.is_empty() {
        let selection =
            Selection { select: plans.tables.iter().map(|plan| plan.table.clone()).collect(), ..Selection::default() };
        new = plan_offline(project, &PlanOptions { selection, ..PlanOptions::default() }, folder, true).await?;
    }
    plans.files = new.files;
    for plan in &mut plans.tables {
        let [usual, of_new] = files_of(plan);
        plan.file = Some(usual.clone());
        let failure = new.failures.iter().find(|(table, _)| *table == plan.table);
        plan.remarks
            .extend(failure.map(|(_, error)| format!("it cannot be checked without data: {}", error.message())));
        if options.saves {
            let other = new.tables.iter().find(|own| own.table == plan.table && own.sql != plan.sql);
            plans.files.extend([(usual, Some(plan.sql.clone())), (of_new, other.map(|own| own.sql.clone()))]);
        }
    }
    Ok(plans)
}

/// A source is read if it has no saved columns. With `reads_selected`, so is each that is selected.
async fn plan_offline(project: &Project, options: &PlanOptions, folder: &Path, reads_selected: bool) -> Result<Plans> {
    let selected: HashSet<_> =
        project.config.select(&options.selection)?.iter().map(|table| table.name.clone()).collect();
    let needed = with_all_read(&project.config, &selected);
    let mut plans = Plans::default();
    let mut config = Config::clone(&project.config);
    let mut given = Vec::new();
    let mut failed = HashSet::new();
    for table in config.tables.iter_mut().filter(|table| needed.contains(&table.name)) {
        if table.has_query()
            && let Some(parent) = table.parents.iter().find(|parent| failed.contains(*parent))
        {
            plans
                .failures
                .push((table.name.to_string(), Error::table(format!("the columns of {parent} are not known"))));
            failed.insert(table.name.clone());
            continue;
        }
        let Input::Source { system, object } = table.input.clone() else { continue };
        let path = file_of(folder, &table.name);
        let columns = async {
            if path.exists() && !(reads_selected && selected.contains(&table.name)) {
                return SavedColumns::read(&path, &system, &object);
            }
            let found = SavedColumns::of_source(project, table, &system, &object).await?;
            let text = serde_yaml::to_string(&found).map_err(|cause| Error::internal(cause.to_string()))?;
            plans.files.push((path.clone(), Some(format!("{HEADER}{text}"))));
            Ok(found)
        };
        match columns.await.and_then(|columns| columns.rows(system.shown(object.name()))) {
            Ok(rows) => given.push((table.name.clone(), rows)),
            Err(error) => {
                plans.failures.push((table.name.to_string(), error));
                failed.insert(table.name.clone());
            }
        }
        Arc::make_mut(table).input = Input::Source { system: Arc::new(system.as_frame()), object };
    }

    let select: Vec<_> = selected.difference(&failed).map(ToString::to_string).collect();
    if select.is_empty() {
        return Ok(plans);
    }
    let empty = tempfile::tempdir().map_err(|cause| Error::io("make a temporary folder", &cause))?;
    let mut apart = Project::new(config.with_warehouse_in(empty.path()))?;
    apart.given.extend(given);
    let selection = Selection { select, ..Selection::default() };
    let planned =
        plan_as_stored(&apart, &PlanOptions { selection, explain: options.explain, ..PlanOptions::default() }).await?;
    plans.tables = planned.tables;
    plans.failures.extend(planned.failures);
    Ok(plans)
}

/// Plans each table whose sources all have saved columns, and fails with all that is wrong.
pub async fn validate(project: &Project, folder: Option<&Path>) -> Result<Validated> {
    if let Some(folder) = folder.filter(|folder| !folder.is_dir()) {
        return Err(Error::config(format!("{} is no folder", folder.display()))
            .with_help("name the one that `pipetree plan --out` has written"));
    }
    let folder = folder.map_or_else(|| project.config.home.join(USUAL_FOLDER), Path::to_owned);
    let mut validated = Validated::default();
    let mut known = HashSet::new();
    for table in &project.config.tables {
        let has_columns = matches!(table.input, Input::Logic { .. }) || file_of(&folder, &table.name).exists();
        if has_columns && (!table.has_query() || table.parents.iter().all(|parent| known.contains(parent))) {
            known.insert(&table.name);
        } else if table.has_query() {
            validated.unplanned.push(table.name.to_string());
        }
    }
    if known.is_empty() {
        return Ok(validated);
    }
    let selection = Selection { select: known.iter().map(ToString::to_string).collect(), ..Selection::default() };
    let plans = plan_offline(project, &PlanOptions { selection, ..PlanOptions::default() }, &folder, false).await?;
    if plans.failures.is_empty() {
        return Ok(Validated { planned: plans.tables.len(), ..validated });
    }
    let mut lines = Vec::new();
    for (table, error) in &plans.failures {
        lines.extend(format!("{table}: {error}").lines().map(str::to_owned));
    }
    let fault = format!("{} table(s) cannot be planned with the columns in {}", plans.failures.len(), folder.display());
    Err(Error::config(fault).with_details(lines))
}
