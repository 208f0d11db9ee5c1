//! All that names a table's column: its own settings, the queries of other tables, and their lists of erased keys.

use datafusion::logical_expr::LogicalPlan;

use crate::config::{CheckTest, Input, RESULT, Rules, TableConfig};
use crate::engine::no_rows;
use crate::model::ColumnChange;
use crate::project::{Named, Planner, Project};
use crate::run::Frame;
use crate::store::Stored;
use crate::syntax::{Condition, Query};
use crate::text::{has_name, same_name, shell_word};
use crate::{Error, Result, types};

/// The settings of a table that have this name of one of its columns.
fn settings_naming(rules: &Rules, change: &ColumnChange) -> Vec<String> {
    let in_condition = |condition: &Option<Condition>| condition.iter().flat_map(Condition::names).collect();
    let mut lists: Vec<(String, Vec<String>)> = Vec::new();
    let mut add = |setting: &str, names: Vec<String>| lists.push((setting.to_owned(), names));
    add("business_key", rules.business_key.clone());
    add("surrogate_key", rules.surrogate_key().map(str::to_owned).into_iter().collect());
    add("source.where", in_condition(&rules.filter));
    add("source.derive", rules.derived.iter().map(|(name, _)| name.clone()).collect());
    for check in &rules.checks.list {
        if let CheckTest::Expect(condition) = &check.test {
            add(&format!("the check {}", check.name), condition.names());
        }
    }
    // A column that is excluded is still delivered, and may be read and renamed before that.
    if change.to.is_some() || !has_name(&rules.exclude_columns, &change.from) {
        add("source.derive", rules.derived.iter().flat_map(|(_, expression)| expression.names()).collect());
        add("columns", rules.columns.iter().map(|(name, _)| name.clone()).collect());
        add("rename", rules.rename.iter().map(|(_, to)| to.clone()).collect());
        add("merge.ignore_columns", rules.ignore_columns().to_vec());
    }
    if let Some(merge) = rules.strategy.merge() {
        add("merge.sequence_by", merge.sequence_by.clone());
        add("merge.track_columns", merge.track_columns.clone());
        add("merge.valid_from", merge.valid_from.iter().cloned().collect());
        add("merge.delete_when", in_condition(&merge.delete_when));
        add("merge.truncate_when", in_condition(&merge.truncate_when));
        add("merge.snapshot_scope", merge.snapshot.iter().flat_map(|snapshot| snapshot.scope.clone()).collect());
        add("merge.partial_updates", merge.partial_updates.columns().to_vec());
    }
    let mut settings: Vec<_> =
        lists.into_iter().filter(|(_, names)| has_name(names, &change.from)).map(|(setting, _)| setting).collect();
    settings.dedup();
    settings
}

/// Plans queries as they will be once a table has been altered.
struct Trial<'a> {
    frame: &'a Frame<'a>,
    altered: &'a TableConfig,
    change: &'a ColumnChange,
}

impl Trial<'_> {
    /// The names of a query's columns, if the altered table has those of `stored`. `owner` is the table that has the query.
    async fn columns_of(&self, owner: &TableConfig, query: &Query, stored: &Stored) -> Result<Vec<String>> {
        let project = self.frame.project;
        let mut tables: Vec<LogicalPlan> = Vec::new();
        for input in query.inputs() {
            let named = if input.parts == [RESULT] {
                Named::Configured(owner.name.clone())
            } else {
                Named::by(input, project)?
            };
            let is_altered = named.configured() == Some(&self.altered.name);
            tables.push(if is_altered {
                no_rows(&types::schema_of(&stored.columns))?
            } else {
                named.rows(project).await?
            });
        }
        let own = project.open(&owner.name).await?.stored.map(|own| own.columns.clone()).unwrap_or_default();
        let planner = Planner { result: &own, ..Planner::new(project, &self.frame.environment.resources) };
        let rows = planner.plan(query, tables).await?.rows(None)?;
        Ok(rows.schema().fields().iter().map(|field| field.name().clone()).collect())
    }

    /// What is wrong with a query after the change, if the change is the cause. Otherwise it gives the query's columns, if it can.
    async fn try_query(
        &self,
        owner: &TableConfig,
        query: &Query,
        after: &Stored,
    ) -> Result<Option<Vec<String>>, String> {
        match self.columns_of(owner, query, after).await {
            Ok(columns) => Ok(Some(columns)),
            Err(_) if query.names(&self.change.from.to_lowercase()) => Err(format!("names `{}`", self.change.from)),
            Err(_) => Ok(None),
        }
    }

    /// Whether a table stores the column, and its query would no longer give it.
    async fn loses_column(&self, reader: &TableConfig, given: &[String]) -> Result<bool> {
        let renames = &reader.rules.rename;
        let stored_as =
            |name: &String| renames.iter().find(|(from, _)| same_name(from, name)).map_or(name, |(_, to)| to).clone();
        let name = stored_as(&self.change.from);
        let has_it = self.frame.project.open(&reader.name).await?.stored.is_some_and(|own| {
            types::find(&own.columns, &name).is_some() && !has_name(&own.state.absent_columns, &name)
        });
        Ok(has_it && !given.iter().any(|column| same_name(&stored_as(column), &name)))
    }
}

/// Refuses a change for as long as the config still counts on the column as it is.
pub async fn check_none_breaks(
    frame: &Frame<'_>,
    config: &TableConfig,
    before: &Stored,
    after: &Stored,
    change: &ColumnChange,
) -> Result<()> {
    let from = &change.from;
    // Names match in any letter case.
    if change.to.as_ref().is_some_and(|to| same_name(to, from)) {
        return Ok(());
    }
    let mut own = settings_naming(&config.rules, change);
    own.extend(
        config
            .freshness
            .iter()
            .filter_map(|limits| limits.column.as_ref())
            .filter(|name| same_name(name, from))
            .map(|_| "freshness.column".to_owned()),
    );
    let mut faults: Vec<_> = own.iter().map(|setting| format!("{}: {setting} names `{from}`", config.name)).collect();

    let trial = Trial { frame, altered: config, change };
    for table in frame
        .project
        .config
        .tables
        .iter()
        .filter(|table| table.name == config.name || table.parents.contains(&config.name))
    {
        for check in &table.rules.checks.list {
            if let CheckTest::Query(query) = &check.test
                && let Err(fault) = trial.try_query(table, query, after).await
            {
                faults.push(format!("{}: the check {} {fault}", table.name, check.name));
            }
        }
        let Input::Logic { path, query } = &table.input else { continue };
        if table.name == config.name {
            continue;
        }
        let gives_it = |columns: Vec<String>| has_name(&columns, from);
        match trial.try_query(table, query, after).await {
            Err(fault) => faults.push(format!("{}: {path} {fault}", table.name)),
            Ok(Some(given))
                if trial.columns_of(table, query, before).await.is_ok_and(gives_it)
                    && trial.loses_column(table, &given).await? =>
            {
                let name = shell_word(&table.name.to_string());
                faults.push(format!(
                    "{}: it takes `{from}` over with a *; alter {name} in the same way first",
                    table.name
                ));
            }
            Ok(_) => {}
        }
    }
    if faults.is_empty() {
        return Ok(());
    }
    let help = match &change.to {
        Some(to) => format!("write `{to}` in those places or take it out, and run this again before the next `apply`"),
        None => "take it out of those places, and run this again".to_owned(),
    };
    Err(Error::config(format!("the config still counts on the column `{from}`")).with_details(faults).with_help(help))
}

/// A list of erased keys says by which table and which of its columns each key was given. `change` gets both, in small letters.
pub async fn rename_origins(project: &Project, change: impl Fn(&mut String, &mut [String])) -> Result<()> {
    for config in &project.config.tables {
        crate::store::ErasureList::rename_origins(&project.location_of(&config.name), &change).await?;
    }
    Ok(())
}
