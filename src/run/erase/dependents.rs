//! Finds what each dependent holds of the erased values, and how it can be reached.
//!
//! The key is followed through each query that has loaded the table, from parent to child. Names alone mean nothing: a
//! dependent's `id` may be an order's, and its `customer_nr` the key.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::holdings::{Found, HeldUse, Holding, Identity};
use super::{EraseOptions, keys, listed_columns, search};
use crate::compile::{erasure, split_off_logic};
use crate::config::{Input, TableConfig, TableName};
use crate::engine::{QueryPlan, Resources};
use crate::lineage::Lineage;
use crate::model::ErasureRule;
use crate::run::{Named, Project, runs};
use crate::store::{Commit, ErasureList, Table};
use crate::syntax::Query;
use crate::text::{has_name, same_name, some_of};
use crate::types::members::{columns_and_members, is_within};
use crate::types::{self, Column};
use crate::{Error, Result};

pub struct Dependent {
    pub config: Arc<TableConfig>,
    pub table: Table,
    pub list: ErasureList,
    pub reach: Reach,
    pub is_excepted: bool,
}

pub enum Reach {
    Rules(Vec<ErasureRule>),
    /// It has the values without the key, and each load replaces all its rows.
    Rebuild,
    /// It has the values, and cannot be reached for this reason.
    Blocked(String),
    Aggregates,
}

impl Dependent {
    /// Whether a row has one of its rules' keys. It adds those of the `given` rule to the ones that are `known`.
    pub async fn holds_keys(
        &self,
        project: &Project,
        given: &ErasureRule,
        known: &mut BTreeSet<usize>,
        resources: &Arc<Resources>,
    ) -> Result<bool> {
        let Reach::Rules(rules) = &self.reach else { return Ok(false) };
        let mut holds = false;
        for rule in rules {
            let mut found = search::keys_in_files(&self.table, rule, resources).await?;
            found.extend(search::keys_in_quarantine(project, &self.config.name, rule, resources).await?);
            holds |= !found.is_empty();
            if rule.origin == given.origin {
                known.extend(found);
            }
        }
        Ok(holds)
    }
}

/// A table that has some of the values, or only their key.
struct Holder {
    table: Table,
    list: ErasureList,
    holdings: Vec<Holding>,
    /// It keeps the values, as `--except` names it or one of its own parents.
    keeps_values: bool,
}

struct Tracing<'a> {
    project: &'a Project,
    given: &'a ErasureRule,
    holders: HashMap<TableName, Holder>,
    resources: &'a Arc<Resources>,
}

/// What has been found in one dependent so far.
#[derive(Default)]
struct Findings {
    rules: Vec<ErasureRule>,
    holdings: Vec<Holding>,
    obstacles: Vec<String>,
    has_aggregates: bool,
    reads_kept_values: bool,
}

/// The dependents that have the values or aggregates of them, each after its parents.
pub async fn trace(
    project: &Project,
    (config, table, list): (&TableConfig, &Table, &ErasureList),
    given: &ErasureRule,
    dependents: &[Arc<TableConfig>],
    options: &EraseOptions,
    resources: &Arc<Resources>,
) -> Result<Vec<Dependent>> {
    let mut via = keys::via(project, given, dependents, &options.via)?;
    let excepted = options.except.iter().map(|name| keys::dependent(project, dependents, name, "--except"));
    let excepted = excepted.collect::<Result<Vec<_>>>()?;

    let mut tracing = Tracing { project, given, holders: HashMap::new(), resources };
    let identity = Identity { keys: ErasureRule { columns: Vec::new(), ..given.clone() }, is_surrogate: false };
    let holding = holding_of(table, given, vec![identity])?;
    tracing.add_holder(config, table, list, vec![holding], false).await?;

    let mut found = Vec::new();
    for config in dependents.iter().filter(|config| matches!(config.input, Input::Logic { .. })) {
        let is_excepted = excepted.contains(&config.name);
        let table = project.open(&config.name).await?;
        if table.stored.is_none() {
            continue;
        }
        let list = table.erasure_list().await?;
        let via = via.remove(&config.name);
        let findings = tracing.look_into(config, &table, &list, via).await.map_err(|error| error.at(&config.name))?;
        let reach = match findings.obstacles.first() {
            Some(obstacle) => match tracing.why_no_rebuild(config, &table, &findings) {
                None => Some(Reach::Rebuild),
                Some(why) => Some(Reach::Blocked(format!("{obstacle}{why}"))),
            },
            None if !findings.rules.is_empty() => Some(Reach::Rules(findings.rules)),
            None => findings.has_aggregates.then_some(Reach::Aggregates),
        };
        tracing.add_holder(config, &table, &list, findings.holdings, is_excepted).await?;
        found.extend(reach.map(|reach| Dependent { config: config.clone(), table, list, reach, is_excepted }));
    }
    Ok(found)
}

/// What a table holds of the values that a rule erases in it.
fn holding_of(table: &Table, rule: &ErasureRule, identities: Vec<Identity>) -> Result<Holding> {
    if !rule.removes_rows() {
        return Ok(Holding { columns: rule.columns.clone(), identities, row_key: Vec::new() });
    }
    let definition = table.loaded()?.definition();
    let mut columns = types::names(&erasure::delivered_columns(definition));
    columns.retain(|name| !has_name(&rule.key, name));
    Ok(Holding { columns, identities, row_key: definition.state.business_key.clone() })
}

impl Tracing<'_> {
    /// A fact may have a version's surrogate key in place of the key, so each holding gets those as one more identity.
    async fn add_holder(
        &mut self,
        config: &TableConfig,
        table: &Table,
        list: &ErasureList,
        mut holdings: Vec<Holding>,
        keeps_values: bool,
    ) -> Result<()> {
        let stored = table.loaded()?;
        let surrogate_key = stored.state.surrogate_key.as_ref().and_then(|name| types::find(&stored.columns, name));
        for holding in &mut holdings {
            let (Some(column), Some(first)) = (surrogate_key, holding.identities.first()) else { continue };
            // A row that is updated in place keeps its surrogate key, also if it comes to belong to another person.
            let is_own_key = stored.state.business_key.iter().all(|name| has_name(&first.keys.key, name));
            if config.rules.strategy.keeps_versions() || (is_own_key && !config.rules.strategy.removes_rows()) {
                let values = search::values_of_keys(table, &first.keys, &column.name, self.resources).await?;
                let mut keys = ErasureRule::new(std::slice::from_ref(column), values);
                keys.origin = Some(keys.origin_of(&config.name.to_string()));
                holding.identities.push(Identity { keys, is_surrogate: true });
            }
        }
        if !holdings.is_empty() {
            self.holders.insert(
                config.name.clone(),
                Holder { table: table.clone(), list: list.clone(), holdings, keeps_values },
            );
        }
        Ok(())
    }

    /// Its query of today, and each other whose rows it may still have.
    async fn queries_of(&self, config: &TableConfig, table: &Table) -> Result<Vec<Arc<Query>>> {
        let Input::Logic { query, .. } = &config.input else { return Ok(Vec::new()) };
        let (mut queries, mut hashes) = (vec![query.clone()], HashSet::new());
        let commits = table.commits().await?;
        let mut loads = Commit::lineage(&commits);
        if config.rules.strategy.replaces_rows() {
            loads = loads.split_off(loads.len().saturating_sub(1));
        }
        let oldest = table.loaded()?.state.oldest_version;
        for run in
            loads.into_iter().chain(commits.iter().filter(|commit| commit.version >= oldest)).filter_map(Commit::run)
        {
            if hashes.insert(&run.sql_sha256)
                && let Some(script) = runs::sql_of(self.project, run).await?
                && let Some(text) = split_off_logic(&script).1
                && !queries.iter().any(|known| known.text() == text)
            {
                queries.push(Arc::new(Query::parse(text)?));
            }
        }
        Ok(queries)
    }

    /// The tables of a query's inputs, and its lineage. `None` if it reads no holder.
    async fn lineage_of(&self, query: &Query) -> Result<Option<(Vec<Named>, Lineage)>> {
        let named: Vec<_> = query.inputs().iter().map(|input| Named::by(input, self.project)).collect();
        if !named.iter().flatten().filter_map(Named::configured).any(|name| self.holders.contains_key(name)) {
            return Ok(None);
        }
        let (named, mut tables) = (named.into_iter().collect::<Result<Vec<_>>>()?, Vec::new());
        for table in &named {
            tables.push(table.rows(self.project).await?);
        }
        Ok(Some((named, QueryPlan::new(self.resources, query, tables).await?.lineage()?)))
    }

    /// `via` are the columns in which the user says that it has the key.
    async fn look_into(
        &self,
        config: &TableConfig,
        table: &Table,
        list: &ErasureList,
        via: Option<Vec<String>>,
    ) -> Result<Findings> {
        let definition = table.loaded()?.definition();
        let (columns, mut findings) = (erasure::delivered_columns(definition), Findings::default());
        let via =
            via.map(|names| erasure::key_columns(definition, &names)).transpose().map_err(|error| error.at("--via"))?;
        let via = via.map(|key| Identity {
            keys: ErasureRule { key: types::names(&key), columns: Vec::new(), ..self.given.clone() },
            is_surrogate: false,
        });

        for query in self.queries_of(config, table).await? {
            let (named, lineage) = match self.lineage_of(&query).await {
                Ok(Some(traced)) => traced,
                Ok(None) => continue,
                Err(error) if error.kind().is_passing() || error.is_damage() => return Err(error),
                Err(error) => {
                    findings.obstacles.push(format!("a query of it cannot be followed ({})", error.message()));
                    findings.holdings.push(Holding {
                        columns: types::names(&columns),
                        identities: Vec::new(),
                        row_key: Vec::new(),
                    });
                    continue;
                }
            };
            let mut stored = Vec::new();
            for (name, value) in &lineage.columns {
                let renamed = config.rules.rename.iter().find(|(from, _)| same_name(from, name)).map(|(_, to)| to);
                stored
                    .extend(types::find(&columns, renamed.unwrap_or(name)).map(|column| (column.name.clone(), value)));
            }
            let table_of = |number: usize| named[lineage.uses[number].input].configured();
            for number in 0..lineage.uses.len() {
                let Some(holder) = table_of(number).and_then(|name| self.holders.get(name)) else { continue };
                let of_table: Vec<_> =
                    (0..lineage.uses.len()).filter(|&other| table_of(other) == table_of(number)).collect();
                for holding in &holder.holdings {
                    let used = HeldUse {
                        number,
                        of_table: &of_table,
                        holding,
                        erases_key: self.given.removes_rows(),
                        stored: &stored,
                    };
                    let mut found = used.find(&definition.state.business_key);
                    self.judge_group_keys(holder, holding, &mut found).await?;
                    if found.identities.iter().any(|identity| identity.is_surrogate)
                        && !self.has_same_surrogates(holder, holding, config, table, list).await?
                    {
                        found.identities.retain(|identity| !identity.is_surrogate);
                    }
                    let mut is_keyed_alike = used.is_keyed_alike(&definition.state.business_key);
                    if let Some(via) = via.as_ref().filter(|_| found.identities.is_empty() || !found.mixed.is_empty()) {
                        found.own.append(&mut found.mixed);
                        found.own.retain(|name| !has_name(&via.keys.key, name));
                        found.identities = vec![via.clone()];
                        is_keyed_alike = crate::text::same_names(&via.keys.key, &definition.state.business_key);
                    }
                    findings.reads_kept_values |= holder.keeps_values;
                    findings.add(found, is_keyed_alike && self.given.removes_rows(), (config, table, list))?;
                }
            }
        }
        findings.tidy();
        Ok(findings)
    }

    /// A group by a column that tells persons apart is no aggregate. Its row is one person's, without the key.
    async fn judge_group_keys(&self, holder: &Holder, holding: &Holding, found: &mut Found) -> Result<()> {
        let parents_columns = columns_and_members(&holder.table.loaded()?.columns);
        for (name, of_parent) in std::mem::take(&mut found.group_keys) {
            let is_text = types::find(&parents_columns, &of_parent)
                .is_some_and(|column: &Column| column.data_type == types::TEXT);
            let is_own = match holding.identities.first() {
                _ if !is_text => false,
                Some(identity) => {
                    search::tells_keys_apart(&holder.table, &identity.keys, &of_parent, self.resources).await?
                }
                None => true,
            };
            if is_own {
                found.mixed.insert(name);
            } else {
                found.has_aggregates = true;
            }
        }
        Ok(())
    }

    /// Whether the surrogate keys that a parent has now are all that the dependent can have got from it for the person.
    async fn has_same_surrogates(
        &self,
        holder: &Holder,
        holding: &Holding,
        config: &TableConfig,
        table: &Table,
        list: &ErasureList,
    ) -> Result<bool> {
        // An earlier erasure has taken the rows, and their surrogate keys with them.
        let has_lost_rows = holding
            .identities
            .iter()
            .any(|identity| holder.list.erasures_of(&identity.keys).iter().any(|(rule, _)| rule.removes_rows()));
        let is_listed = |identity: &Identity| list.rules().any(|rule| rule.origin == identity.keys.origin);
        if has_lost_rows && !holding.identities.iter().any(|identity| identity.is_surrogate && is_listed(identity)) {
            return Ok(false);
        }
        let own = table.ledger().await?;
        let oldest = if config.rules.strategy.replaces_rows() { own.loads().last() } else { own.loads().first() };
        let since = oldest.and_then(|load| load.execution_id);
        let parents = holder.table.ledger().await?;
        Ok(!parents
            .entries()
            .iter()
            .any(|entry| entry.execution_id > since && (entry.starts_anew() || entry.undoes_loads())))
    }

    /// `None` if the table can be built again without the values. Otherwise it is the end of a sentence, and may be empty.
    fn why_no_rebuild(&self, config: &TableConfig, table: &Table, findings: &Findings) -> Option<&'static str> {
        let (Input::Logic { query, .. }, true) = (&config.input, config.rules.strategy.replaces_rows()) else {
            return Some("");
        };
        let last_date = |table: &Table| table.state().and_then(|state| state.last_extract);
        let mut parents = config.parents.iter().filter_map(|name| self.holders.get(name));
        if query.has_new_rows() {
            Some("; it reads new_rows, so it cannot be built again")
        } else if findings.reads_kept_values {
            Some("; building it again would not help, as --except names one of its parents")
        } else if last_date(table).is_some() && parents.any(|parent| last_date(&parent.table) > last_date(table)) {
            Some("; it can be built again once `pipetree apply` has brought it up to date")
        } else {
            None
        }
    }
}

impl Findings {
    /// With `removes_rows`, each row that the identities tell is the person's own.
    fn add(
        &mut self,
        found: Found,
        removes_rows: bool,
        (config, table, list): (&TableConfig, &Table, &ErasureList),
    ) -> Result<()> {
        let Found { identities, own, mixed, has_aggregates, .. } = found;
        self.has_aggregates |= has_aggregates;
        let mut columns = Vec::from_iter(own);
        let mut keyless = |obstacles: &mut Vec<String>, columns: Vec<String>, why: String| {
            obstacles.push(why);
            self.holdings.push(Holding { columns, identities: Vec::new(), row_key: Vec::new() });
        };
        if !mixed.is_empty() {
            let mixed = Vec::from_iter(mixed);
            keyless(
                &mut self.obstacles,
                mixed.clone(),
                format!("it has them in {}, in rows that are not told by the key", some_of(&mixed)),
            );
        }
        let Some(identity) = identities.first() else {
            if !columns.is_empty() {
                keyless(
                    &mut self.obstacles,
                    columns.clone(),
                    format!("it has them in {}, and no column with the key", some_of(&columns)),
                );
            }
            return Ok(());
        };

        let (definition, mut rule) = (table.loaded()?.definition(), identity.keys.clone());
        columns.retain(|name| !has_name(&rule.key, name));
        let checked = if removes_rows {
            erasure::check_can_remove_rows(definition, &rule.key)
        } else if columns.is_empty() {
            // It has the key alone, which a table further down may be keyed by.
            let identities = identities.into_iter().filter(|identity| !identity.is_surrogate).collect();
            self.holdings.push(Holding { columns, identities, row_key: Vec::new() });
            return Ok(());
        } else {
            let keys = [listed_columns(list), rule.key.clone()].concat();
            erasure::erasable_columns(definition, &config.rules, &keys, &columns).map(|columns| rule.columns = columns)
        };
        match checked {
            Ok(()) => {
                self.holdings.push(holding_of(table, &rule, identities)?);
                self.rules.push(rule);
            }
            Err(error) => keyless(&mut self.obstacles, columns, Error::message(&error).to_owned()),
        }
        Ok(())
    }

    /// Joins the rules that have the same keys, and drops what has been found twice.
    fn tidy(&mut self) {
        for rule in std::mem::take(&mut self.rules).into_iter().filter(|rule| !rule.keys.is_empty()) {
            match self
                .rules
                .iter_mut()
                .find(|other| other.key == rule.key && other.origin == rule.origin && other.keys == rule.keys)
            {
                Some(same) if same.removes_rows() || rule.removes_rows() => same.columns.clear(),
                Some(same) => {
                    let more: Vec<_> = rule
                        .columns
                        .into_iter()
                        .filter(|name| !same.columns.iter().any(|own| is_within(name, own)))
                        .collect();
                    same.columns.extend(more);
                }
                None => self.rules.push(rule),
            }
        }
        for holding in std::mem::take(&mut self.holdings) {
            let says_nothing = holding.columns.is_empty() && holding.identities.is_empty();
            if !says_nothing && !self.holdings.contains(&holding) {
                self.holdings.push(holding);
            }
        }
    }
}
