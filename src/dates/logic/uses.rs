//! Refuses a `logic` query whose rows would not be the ones that its author means.

use super::OpenQuery;
use crate::config::{TableConfig, VersionMarks};
use crate::lineage::Use;
use crate::syntax::WantedRows;
use crate::{Error, Result};

impl OpenQuery {
    /// Each use of a parent, with that parent and the rows that it asks for.
    pub(super) fn uses(&self) -> impl Iterator<Item = (&Use, &TableConfig, WantedRows)> {
        let uses = self.lineage.uses.iter();
        uses.filter_map(|used| Some((used, self.parent_of(used)?, self.source.query.inputs()[used.input].wanted)))
    }

    /// `None` for a table that the config does not have.
    pub(super) fn parent_of(&self, used: &Use) -> Option<&TableConfig> {
        let name = self.tables[used.input].configured()?;
        self.source.project.config.table(&name.to_string()).ok().map(AsRef::as_ref)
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
            let has_new_rows = parent.is_some_and(|parent| parent.rules.has_new_rows());
            if input.wanted == WantedRows::New && !has_new_rows {
                let fault = format!("{} has no new_rows, as its loads change the rows that it has", input.table());
                let help = "new_rows is for `append` and `replace` tables and for change feeds; name this table itself";
                return Err(Error::config(fault).with_help(help));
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
                let mut advice = marks.advice(&parent.name, alias);
                if used.read.contains(marks.flags[0]) && self.source.query.names(marks.flags[0]) {
                    advice += "; an outer join's ON does not filter the side whose rows it keeps, so use WHERE";
                }
                unclear.push((format!("{}{named}", parent.name), advice));
            }
        }
        let Some((first, advice)) = unclear.first() else { return Ok(()) };
        let others = unclear[1..].iter().map(|(other, advice)| format!("so it does with {other}; {advice}"));
        let fault = format!("it reads {first}, and does not say which of its versions it means");
        Err(Error::config(fault).with_details(others).with_help(advice))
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
}
