//! Which tables an erasure changes. It refuses one that would leave the values somewhere, or that names nobody.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::dependents::{Dependent, Reach};
use super::part::Part;
use super::search::Searcher;
use super::tables::{KnownTable, KnownTables};
use super::{EraseOptions, changed_keys, dependents, keys, listed_columns};
use crate::compile::{EXAMPLES, erasure};
use crate::config::Rules;
use crate::config::{Input, TableConfig, TableName};
use crate::message::message;
use crate::model::ErasureRule;
use crate::project::Project;
use crate::run::{Frame, standing, strays};
use crate::store::{ErasureList, Intent, Table};
use crate::text::has_name;
use crate::text::some_of;
use crate::types::{self, Column};
use crate::{Error, Result};

pub struct Erasure {
    /// The named table comes first, and each other after its parents.
    pub parts: Vec<Part>,
    /// All dependents of the named table, whether they are erased or not.
    pub dependents: Vec<Arc<TableConfig>>,
    /// The tables that may once have had the values, and of which no file is to be removed.
    pub unpurged: Vec<TableName>,
    /// Whether the quarantine and the run log may have the values.
    pub has_traces: bool,
    /// What stays as it is.
    pub notes: Vec<String>,
}

impl Erasure {
    pub async fn of(frame: &Frame<'_>, config: &Arc<TableConfig>, options: &EraseOptions) -> Result<Self> {
        let project = frame.project;
        let resources = &frame.environment.resources;
        let table = project.open(&config.name).await?;
        standing::check_not_moved(project, &config.name, &table).await?;
        let definition = table.loaded()?.definition();
        let list = table.erasure_list().await?;
        let given = keys::given(config, definition, options).await?;
        let mut notes = Vec::from_iter(sources_note(config, &table).await?);
        for name in strays::names(project).await {
            notes.push(format!("not erased: {name}, which is in the warehouse and not in the config"));
        }
        let tables = KnownTables::of(project, resources).await?;
        let named = tables.get(&config.name)?.ok_or_else(|| Error::internal("a table has gone while it was read"))?;
        for name in tables.unreadable() {
            notes.push(format!("not erased: {name}, which cannot be read; `pipetree verify` says why"));
        }
        let dependents = tables.dependents_of(&config.name);
        let mut erasure = Self { parts: Vec::new(), dependents, unpurged: Vec::new(), has_traces: true, notes };

        let Some(mut rule) = given else {
            erasure.add_unfinished(project, config).await?;
            return Ok(erasure);
        };
        let keys = [listed_columns(&list), rule.key.clone()].concat();
        let columns = with_derived_columns(&options.columns, &config.rules, definition.columns);
        rule.columns = erasure::erasable_columns(definition, &config.rules, &keys, &columns)?;
        if rule.removes_rows() {
            erasure::check_can_remove_rows(definition, &rule.key)?;
        }
        let traced = dependents::trace(&tables, &named, &rule, options).await?;

        // Find out who has which of the keys. One that is on the list has been erased before.
        let search = Searcher { table: &table, resources };
        let in_table = search.keys_in_files(&rule).await?;
        let mut known = in_table.clone();
        known.extend(search.keys_set_aside(project, &config.name, &rule).await?);
        known.extend(table.remembered_keys(&rule).await?);
        let is_repeated = add_listed(&list, &rule, &mut known);
        let mut holding = Vec::new();
        for dependent in &traced {
            holding.push(dependent.holds_keys(project, &rule, &mut known).await?);
        }
        if known.len() < rule.keys.len() && !options.force {
            return Err(unknown_keys(search, &rule, &known).await?);
        }
        if known.len() < rule.keys.len() {
            let count = rule.keys.len() - known.len();
            erasure.notes.insert(0, format!("{count} key(s) are in no stored row, and go on the list all the same"));
        }

        if !options.force {
            changed_keys::check_reaches_all(&tables, &named, &rule, &traced).await?;
            // An erasure that was cut short has itself removed the earlier states, and must still be finished.
            changed_keys::check_states_are_known(&named, &list.new_keys_of(&rule), &traced).await?;
        }

        erasure.has_traces = !known.is_empty();
        let intent = Intent { rules: vec![rule], ..Intent::default() };
        erasure.parts.push(Part::new(config, table, list, intent, !in_table.is_empty() || is_repeated));
        let reached = traced.iter().filter(|dependent| !dependent.is_excepted).map(|dependent| &dependent.known.config);
        let mut unpurged: Vec<_> = reached.chain([config]).map(|config| config.name.clone()).collect();
        erasure.add_dependents(traced.into_iter().zip(holding).collect(), options)?;
        unpurged.retain(|name| !erasure.parts.iter().any(|part| part.purges && part.config.name == *name));
        erasure.unpurged = unpurged;
        Ok(erasure)
    }

    /// Without a key, it finishes what was cut short in the table and in its dependents.
    async fn add_unfinished(&mut self, project: &Project, config: &Arc<TableConfig>) -> Result<()> {
        for config in std::iter::once(config).chain(&self.dependents) {
            let table = project.open(&config.name).await?;
            let list = table.erasure_list().await?;
            if table.stored.is_some() && list.is_unfinished(table.applied_erasures(&list)) {
                self.parts.push(Part::new(config, table, list, Intent::default(), true));
            }
        }
        if self.parts.is_empty() {
            return Err(Error::config("no key is given, and no erasure is unfinished")
                .with_help("give --key COLUMN=VALUE, or --keys FILE"));
        }
        Ok(())
    }

    /// Each dependent comes with whether a row of it has one of the keys.
    fn add_dependents(&mut self, traced: Vec<(Dependent, bool)>, options: &EraseOptions) -> Result<()> {
        let mut left_out = Vec::new();
        let mut unreachable = Vec::new();
        for (Dependent { known, reach, has_old_files, is_excepted }, has_keys) in traced {
            let KnownTable { config, table, list, .. } = known.as_ref();
            let name = &config.name;
            let purges = has_old_files && self.has_traces;
            let intent = match reach {
                Reach::Aggregates => {
                    self.notes.push(format!("left alone: {name}, which has only aggregates of the values"));
                    continue;
                }
                _ if is_excepted => {
                    self.notes.push(format!("not erased: {name}, as --except names it"));
                    continue;
                }
                // Without the key, nothing tells whose values it has. But it has none of a key that nobody knows.
                Reach::Rebuild | Reach::Blocked(_) if !self.has_traces => continue,
                Reach::Blocked(why) => {
                    unreachable.push(format!("{name}: {why}"));
                    continue;
                }
                Reach::Rebuild => Intent { rebuilds: true, ..Intent::default() },
                Reach::Rules(rules) if rules.is_empty() && !purges => continue,
                Reach::Rules(rules) => Intent { rules, rebuilds: false, purges },
            };
            let is_listed = intent.rules.iter().all(|rule| list.new_keys_of(rule).keys.is_empty());
            let is_unfinished = list.is_unfinished(table.applied_erasures(list));
            let has_keyless_values = intent.rebuilds || intent.purges;
            if options.with_dependents {
                self.parts.push(Part::new(config, table.clone(), list.clone(), intent, has_keys || has_keyless_values));
            } else if has_keyless_values || (has_keys && (!is_listed || is_unfinished)) {
                left_out.push(format!("{name}: {}", describe(&intent)));
            }
        }
        if left_out.is_empty() && unreachable.is_empty() {
            return Ok(());
        }

        let mut ways_on = Vec::new();
        ways_on.extend((!options.with_dependents).then_some("--with-dependents erases them in the dependents too"));
        ways_on.push("--via TABLE.COLUMN names the column in which a table has the key");
        ways_on.push("--except TABLE leaves a table as it is, so that it can be erased by a key of its own");
        let fault = if unreachable.is_empty() {
            "hold these values too"
        } else {
            "hold these values too, and not all can be reached"
        };
        Err(Error::config(format!("nothing is erased, as dependents {fault}"))
            .with_details(left_out.into_iter().chain(unreachable))
            .with_help(ways_on.join("; ")))
    }
}

fn describe(intent: &Intent) -> String {
    if intent.rebuilds {
        return "it has no column with the key, and would be built again".to_owned();
    }
    let mut parts =
        Vec::from_iter(intent.purges.then(|| "its old files, which an earlier query has filled".to_owned()));
    for rule in &intent.rules {
        let what = if rule.removes_rows() { "whole rows".to_owned() } else { some_of(&rule.columns) };
        parts.push(format!("{what}, by {}", rule.key.join(", ")));
    }
    parts.join("; ")
}

/// Adds the places of the keys that the list has, and tells whether there are any.
fn add_listed(list: &ErasureList, rule: &ErasureRule, known: &mut BTreeSet<usize>) -> bool {
    let mut new = rule.clone();
    for listed in list.rules() {
        new.take_out(listed, false);
    }
    let new_keys: BTreeSet<_> = new.keys.iter().collect();
    known.extend((0..rule.keys.len()).filter(|&at| !new_keys.contains(&rule.keys[at])));
    new.keys.len() < rule.keys.len()
}

/// A mistyped key would cost the table its past, and leave the person where they are.
async fn unknown_keys(search: Searcher<'_>, rule: &ErasureRule, known: &BTreeSet<usize>) -> Result<Error> {
    let unknown = rule.keys.iter().enumerate().filter(|(at, _)| !known.contains(at)).map(|(_, key)| key.clone());
    let unknown = ErasureRule { keys: unknown.collect(), ..rule.clone() };
    let near = ErasureRule { keys: search.near_keys(&unknown, Some(EXAMPLES)).await?, ..rule.clone() };
    let hint = message!["the table has ", near.show_keys(), ", which differs only in letter case, spaces or zeros"];
    Ok(Error::data(message!["nothing is erased, as no row has the key ", unknown.show_keys()])
        .with_details((!near.keys.is_empty()).then_some(hint))
        .with_help("check the key; --force puts it on the list all the same, which keeps it out of later loads"))
}

/// Where the table's rows have come from. That still has the values.
async fn sources_note(config: &TableConfig, table: &Table) -> Result<Option<String>> {
    let ledger = table.ledger().await?;
    let files = ledger.entries().iter().flat_map(|entry| &entry.source_files);
    let mut sources: Vec<_> = files.map(|file| file.path.clone()).collect();
    if matches!(config.input, Input::Logic { .. }) {
        sources.extend(config.parents.iter().map(ToString::to_string));
    }
    sources.sort();
    sources.dedup();
    Ok((!sources.is_empty()).then(|| format!("not erased: its sources, {}", some_of(&sources))))
}

/// These columns, and the `stored` ones that `derive` makes of them.
fn with_derived_columns(named: &[String], rules: &Rules, stored: &[Column]) -> Vec<String> {
    let mut columns = named.to_vec();
    for (name, expression) in &rules.derived {
        let is_made_of_them = expression.names().iter().any(|input| has_name(named, input));
        if is_made_of_them && !has_name(named, name) && types::find(stored, name).is_some() {
            columns.push(name.clone());
        }
    }
    columns
}
