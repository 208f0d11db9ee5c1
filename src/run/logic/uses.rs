//! Refuses a `logic` query whose rows would not be the ones that its author means.

use super::OpenQuery;
use crate::clock::{Time, show_time};
use crate::config::{TableConfig, TableName, VersionMarks};
use crate::lineage::Use;
use crate::syntax::WantedRows;
use crate::{Error, Result};

impl OpenQuery {
    /// Each use of a parent, with that parent and the rows that it asks for.
    pub(super) fn uses(&self) -> impl Iterator<Item = (&Use, &TableConfig, WantedRows)> {
        self.lineage.uses.iter().filter_map(|used| {
            let parent = self.source.project.config.table(&self.tables[used.input].configured()?.to_string()).ok()?;
            Some((used, parent.as_ref(), self.source.query.inputs()[used.input].wanted))
        })
    }

    /// `own` is the table that the query feeds.
    pub fn check_uses(&self, own: &TableConfig) -> Result<()> {
        let checked =
            self.check_new_rows().and_then(|()| self.check_versions()).and_then(|()| self.check_appends_once(own));
        checked.map_err(|error| error.at(&self.source.label.shown))
    }

    fn check_new_rows(&self) -> Result<()> {
        for (input, table) in self.source.query.inputs().iter().zip(&self.tables) {
            let parent = table.configured().and_then(|name| self.source.project.config.table(&name.to_string()).ok());
            let has_new_rows =
                parent.is_some_and(|parent| parent.rules.accumulates() || parent.rules.strategy.replaces_rows());
            if input.wanted == WantedRows::New && !has_new_rows {
                return Err(Error::config(format!(
                    "{} has no new_rows, as its loads change the rows that it has",
                    input.table()
                ))
                .with_help(
                    "new_rows is for `append` and `replace` tables and for change feeds; name this table itself",
                ));
            }
        }
        Ok(())
    }

    fn check_versions(&self) -> Result<()> {
        let mut unclear = Vec::new();
        for (used, parent, _) in self.uses().filter(|(.., wanted)| *wanted == WantedRows::Stored) {
            let Some(marks) = VersionMarks::of(&parent.rules) else { continue };
            if !self.is_clear(used, &marks) {
                let alias = used.alias.as_deref();
                let named = alias.map(|alias| format!(" as {alias}")).unwrap_or_default();
                unclear.push((format!("{}{named}", parent.name), marks.advice(&parent.name, alias)));
            }
        }
        let Some((first, advice)) = unclear.first() else { return Ok(()) };
        let others = unclear[1..].iter().map(|(other, advice)| format!("so it does with {other}; {advice}"));
        Err(Error::config(format!("it reads {first}, and does not say which of its versions it means"))
            .with_details(others)
            .with_help(advice))
    }

    fn is_clear(&self, used: &Use, marks: &VersionMarks) -> bool {
        let is_joined_by_key = marks.surrogate_key.as_ref().is_some_and(|key| used.joined.contains(key));
        if is_joined_by_key || marks.flags.iter().any(|flag| used.tested.contains(*flag)) {
            return true;
        }
        // A mark counts in the result too. But a `*` brings it there as well, while the query's own word is about another use.
        let flag = marks.flags[0];
        let is_made_use_of = self.lineage.columns.iter().any(|(name, value)| {
            name != flag
                && value.sources.iter().any(|source| {
                    source.field.column == flag && std::ptr::eq(&self.lineage.uses[source.field.of_use], used)
                })
        });
        let is_named_alone =
            self.source.query.names(flag) && !self.lineage.uses.iter().any(|other| other.tested.contains(flag));
        !marks.has_versions && used.read.contains(flag) && (is_made_use_of || is_named_alone)
    }

    /// The uses whose rows an `append` table would get again in each run in which their parent still has them.
    fn repeating_uses(&self, own: &TableConfig) -> impl Iterator<Item = (&Use, &TableConfig)> {
        // With the run time in them they are other rows, as those of a periodic snapshot are.
        let can_repeat = own.rules.takes_rows_again() && !self.lineage.is_periodic;
        self.uses().filter(move |(used, ..)| can_repeat && !used.meets_new_rows).map(|(used, parent, _)| (used, parent))
    }

    fn check_appends_once(&self, own: &TableConfig) -> Result<()> {
        let Some((_, parent)) = self.repeating_uses(own).find(|(_, parent)| parent.rules.takes_rows_again()) else {
            return Ok(());
        };
        let name = &parent.name;
        Err(Error::config(format!("it reads all rows of {name}, so each run would append them again")).with_help(format!(
            "read only what is new, with new_rows({name}); or use `strategy: replace`; a periodic snapshot has current_date in its rows"
        )))
    }

    /// Why a date must not be appended: a `replace` parent that is read whole still has the rows of an earlier one.
    pub fn refusal_of_date(&self, own: &TableConfig, date: Time) -> Option<Error> {
        for (_, parent) in self.repeating_uses(own).filter(|(_, parent)| parent.rules.strategy.replaces_rows()) {
            let seen = self
                .followed
                .iter()
                .find(|followed| followed.name == parent.name)
                .map(|followed| followed.past.seen_after(date));
            if seen.is_some_and(|seen| seen.runs > 0 && seen.extracts.is_none()) {
                return Some(stale(&parent.name, &format!("has no extract of {}", show_time(date))));
            }
        }
        None
    }

    /// The same without dates. Only the first table of a query counts, since the others are lookups as a rule.
    pub(super) fn refusal_of_run(&self, own: &TableConfig, has_delivered: &[&TableName]) -> Option<Error> {
        let is_stale =
            |parent: &TableConfig| parent.rules.strategy.replaces_rows() && !has_delivered.contains(&&parent.name);
        let (_, parent) = self.repeating_uses(own).find(|(used, parent)| used.is_leading && is_stale(parent))?;
        Some(stale(&parent.name, "has no new extract"))
    }
}

fn stale(parent: &TableName, what: &str) -> Error {
    Error::source(format!("{parent} {what}, so its rows would be appended again")).with_help(format!(
        "read the table whose rows are to be appended with new_rows, as in new_rows({parent}); the tables that are joined to it may stay as they are"
    ))
}
