//! Finds what each dependent holds of the erased values, and how it can be reached.
//!
//! The key is followed through each query that has loaded the table, from parent to child. Names alone mean nothing: a
//! dependent's `id` may be an order's, and its `customer_nr` the key.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::findings::{Findings, holding_of};
use super::holdings::{HeldUse, Holding, Identity};
use super::surrogates::Surrogates;
use super::tables::{KnownTable, KnownTables, Rows};
use super::{EraseOptions, groups, keys, surrogates};
use crate::Result;
use crate::compile::erasure;
use crate::config::{Input, TableName};
use crate::engine::{QueryPlan, Resources, no_rows};
use crate::lineage::{Lineage, NewNames};
use crate::model::{ColumnChange, ErasureRule};
use crate::project::Planner;
use crate::project::{Named, Project};
use crate::store::Table;
use crate::syntax::Query;
use crate::text::{has_name, same_names, some_of};
use crate::types;

pub struct Dependent {
    pub known: Arc<KnownTable>,
    pub reach: Reach,
    /// Files of its earlier versions may have the values where no rule finds them.
    pub has_old_files: bool,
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
    ) -> Result<bool> {
        let Reach::Rules(rules) = &self.reach else { return Ok(false) };
        let mut holds = false;
        for rule in rules {
            let mut found = self.known.search().keys_in_files(rule).await?;
            found.extend(self.known.search().keys_set_aside(project, &self.known.config.name, rule).await?);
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
    known: Arc<KnownTable>,
    holdings: Vec<Holding>,
    /// It keeps the values, as `--except` names it or one of its own parents.
    keeps_values: bool,
}

struct Tracing<'a> {
    tables: &'a KnownTables<'a>,
    given: &'a ErasureRule,
    holders: HashMap<TableName, Holder>,
    resources: &'a Arc<Resources>,
}

/// The dependents that have the values or aggregates of them, each after its parents.
pub async fn trace(
    tables: &KnownTables<'_>,
    named: &Arc<KnownTable>,
    given: &ErasureRule,
    options: &EraseOptions,
) -> Result<Vec<Dependent>> {
    let dependents = &tables.dependents_of(&named.config.name);
    let mut via = keys::via(tables.project, given, dependents, &options.via)?;
    let excepted = options.except.iter().map(|name| keys::dependent(tables.project, dependents, name, "--except"));
    let excepted = excepted.collect::<Result<Vec<_>>>()?;

    let mut tracing = Tracing { tables, given, holders: HashMap::new(), resources: named.search().resources };
    let identity = Identity { keys: ErasureRule { columns: Vec::new(), ..given.clone() }, is_surrogate: false };
    let holding = holding_of(named, given, vec![identity])?;
    tracing.add_holder(named, vec![holding], false).await?;

    let mut found = Vec::new();
    for config in dependents {
        let Some(known) = tables.get(&config.name)? else { continue };
        let is_excepted = excepted.contains(&config.name);
        let findings = tracing.look_into(&known, via.remove(&config.name)).await;
        let findings = findings.map_err(|error| error.at(&config.name))?;
        let has_old_files = findings.has_old_files;
        let reach = match findings.obstacles.first() {
            Some(obstacle) => match tracing.why_no_rebuild(&known, &findings) {
                None => Some(Reach::Rebuild),
                Some(why) => Some(Reach::Blocked(format!("{obstacle}{why}"))),
            },
            None if !findings.rules.is_empty() || has_old_files => Some(Reach::Rules(findings.rules)),
            None => findings.has_aggregates.then_some(Reach::Aggregates),
        };
        tracing.add_holder(&known, findings.holdings, is_excepted).await?;
        found.extend(reach.map(|reach| Dependent { known, reach, has_old_files, is_excepted }));
    }
    Ok(found)
}

impl Tracing<'_> {
    /// A fact may have a version's surrogate key in place of the key, so each holding gets those as one more identity.
    async fn add_holder(
        &mut self,
        known: &Arc<KnownTable>,
        mut holdings: Vec<Holding>,
        keeps_values: bool,
    ) -> Result<()> {
        for holding in &mut holdings {
            let Some(first) = holding.identities.first() else { continue };
            let keys = known.search().surrogate_keys(&known.config, &first.keys).await?;
            holding.identities.extend(keys.map(|keys| Identity { keys, is_surrogate: true }));
        }
        if !holdings.is_empty() {
            self.holders.insert(known.config.name.clone(), Holder { known: known.clone(), holdings, keeps_values });
        }
        Ok(())
    }

    /// The tables of a query's inputs, and its lineage in a run, under today's names. `None` if it reads no holder.
    async fn lineage_of(&self, query: &Query, run: i64) -> Result<Option<(Vec<Named>, Lineage)>> {
        let named: Vec<_> = query.inputs().iter().map(|input| self.tables.named_by(input)).collect();
        if !named.iter().flatten().filter_map(Named::configured).any(|name| self.holders.contains_key(name)) {
            return Ok(None);
        }
        let named = named.into_iter().collect::<Result<Vec<_>>>()?;
        let mut as_now = Vec::new();
        let mut as_ever = Vec::new();
        let mut new_names = NewNames::new();
        for (input, table) in named.iter().enumerate() {
            let mut columns = types::columns_of(table.rows(self.tables.project).await?.schema().as_arrow());
            let present = columns.len();
            if let Some(known) = table.configured().map(|name| self.tables.get(name)).transpose()?.flatten() {
                columns.extend(known.former_columns.iter().cloned());
                for column in &mut columns {
                    let then = known.name_at(run, &column.name);
                    if then != column.name {
                        new_names.insert(
                            (input, then.to_lowercase()),
                            std::mem::replace(&mut column.name, then).to_lowercase(),
                        );
                    }
                }
            }
            // A column that has come since may have the name that another had then.
            let is_namesake = |column: &&types::Column| new_names.contains_key(&(input, column.name.to_lowercase()));
            let mut named_once = HashSet::new();
            let mut once =
                |column: &&types::Column| !is_namesake(column) || named_once.insert(column.name.to_lowercase());
            let now: Vec<_> = columns[..present].iter().filter(&mut once).cloned().collect();
            let former: Vec<_> = columns[present..].iter().filter(once).cloned().collect();
            as_now.push(no_rows(&types::schema_of(&now))?);
            as_ever.push(no_rows(&types::schema_of(&[now, former].concat()))?);
        }
        // A `*` has passed on the columns that a parent no longer has. But one of those may make a name ambiguous.
        let plan = match QueryPlan::new(self.resources, query, as_ever).await {
            Ok(plan) => plan,
            Err(_) => Planner::new(self.tables.project, self.resources).plan(query, as_now).await?,
        };
        Ok(Some((named, plan.lineage_with(new_names)?)))
    }

    /// `via` are the columns in which the user says that it has the key.
    async fn look_into(&self, known: &KnownTable, via: Option<Vec<String>>) -> Result<Findings> {
        let definition = known.table.loaded()?.definition();
        let via =
            via.map(|names| erasure::key_columns(definition, &names)).transpose().map_err(|error| error.at("--via"))?;
        let via = via.map(|key| Identity {
            keys: ErasureRule { key: types::names(&key), columns: Vec::new(), ..self.given.clone() },
            is_surrogate: false,
        });

        let mut findings = Findings::default();
        let state = definition.state;
        let place_of = |dropped: &ColumnChange| {
            if dropped.version > state.lasting.oldest_version { Rows::InOldFiles } else { Rows::Gone }
        };
        let with_dropped = state.dropped_columns.iter().map(place_of).min();
        for own in &known.queries {
            for run in self.tables.one_run_for_each_naming(&own.runs) {
                if own.rows == Rows::Present {
                    self.follow(known, (&own.query, own.rows), run, via.as_ref(), &mut findings).await?;
                }
                // The rows of a query that is in force may have had a column that has been dropped.
                let Some(rows) = (if own.rows == Rows::Present { with_dropped } else { Some(own.rows) }) else {
                    continue;
                };
                let mut earlier = Findings::default();
                self.follow(known, (&own.query, rows), run, None, &mut earlier).await?;
                findings.has_old_files |=
                    rows == Rows::InOldFiles && !(earlier.rules.is_empty() && earlier.obstacles.is_empty());
                findings.holdings.append(&mut earlier.holdings);
            }
        }
        findings.tidy();

        for rule in &findings.rules {
            let key = some_of(&rule.key);
            if known.search().has_other_spelling(rule).await? {
                let obstacle = format!("it has the key in {key} with another type, and with other zeros or spaces");
                findings.obstacles.push(obstacle);
            }
            let is_by_via = via.as_ref().is_some_and(|via| via.keys.key == rule.key);
            if is_by_via && !can_have_key(known, rule, findings.via_is_computed).await? {
                findings.obstacles.push(format!("{key} does not have the key as it is given"));
            }
            if is_by_via && known.search().has_values_without_key(rule).await? {
                findings.obstacles.push(format!("it has rows with {} and no value in {key}", some_of(&rule.columns)));
            }
        }
        Ok(findings)
    }

    /// Adds what one query has given the table, with the names that the columns had in a run.
    async fn follow(
        &self,
        known: &KnownTable,
        (query, rows): (&Query, Rows),
        run: i64,
        via: Option<&Identity>,
        findings: &mut Findings,
    ) -> Result<()> {
        let columns = known.delivered_columns(rows)?;
        let business_key = &known.table.loaded()?.state.business_key;
        let (named, lineage) = match self.lineage_of(query, run).await {
            Ok(Some(traced)) => traced,
            Ok(None) => return Ok(()),
            Err(error) if error.kind().is_passing() || error.is_damage() => return Err(error),
            Err(error) => {
                let why = format!("a query of it cannot be followed ({})", error.message());
                findings.add_keyless(types::names(&columns), why);
                return Ok(());
            }
        };
        let mut stored = Vec::new();
        for (name, value) in &lineage.columns {
            stored.extend(known.columns_for(name, &columns).into_iter().map(|column| (column, value)));
        }

        let table_of = |number: usize| named[lineage.uses[number].input].configured();
        for number in 0..lineage.uses.len() {
            let Some(holder) = table_of(number).and_then(|name| self.holders.get(name)) else { continue };
            let of_table: Vec<_> =
                (0..lineage.uses.len()).filter(|&other| table_of(other) == table_of(number)).collect();
            findings.reads_kept_values |= holder.keeps_values;
            for holding in &holder.holdings {
                let erases_key = self.given.removes_rows();
                let used = HeldUse { number, of_table: &of_table, holding, erases_key, stored: &stored };
                let mut found = used.find(business_key);
                groups::judge(holder.known.search(), holding, &mut found).await?;
                if let Some(via) = via {
                    used.check_can_be_key(&via.keys.key, &found)?;
                    findings.via_is_computed |= used.has_computed(&via.keys.key);
                }
                if found.identities.iter().any(|identity| identity.is_surrogate) {
                    let has_key_too = found.identities.iter().any(|identity| !identity.is_surrogate);
                    match surrogates::judge(&holder.known, holding, known, &found).await? {
                        Surrogates::Same => {}
                        Surrogates::SameInRows => findings.has_old_files |= !has_key_too && !found.own.is_empty(),
                        Surrogates::Changed(why) => {
                            found.identities.retain(|identity| !identity.is_surrogate);
                            found.why_keyless = Some(why);
                        }
                    }
                }
                let mut is_keyed_alike = used.is_keyed_alike(business_key);
                if let Some(via) = via
                    && (found.identities.is_empty() || !found.mixed.is_empty())
                {
                    found.own.append(&mut found.mixed);
                    found.own.retain(|name| !has_name(&via.keys.key, name));
                    found.identities = vec![via.clone()];
                    is_keyed_alike = same_names(&via.keys.key, business_key);
                }
                findings.add(found, is_keyed_alike && erases_key, known)?;
            }
        }
        Ok(())
    }

    /// `None` if the table can be built again without the values. Otherwise it is the end of a sentence, and may be empty.
    fn why_no_rebuild(&self, known: &KnownTable, findings: &Findings) -> Option<&'static str> {
        let (Input::Logic { query, .. }, true) = (&known.config.input, known.config.rules.strategy.replaces_rows())
        else {
            return Some("");
        };
        let last_date = |table: &Table| table.state().and_then(|state| state.last_extract);
        let own = last_date(&known.table);
        let mut parents = known.config.parents.iter().filter_map(|name| self.holders.get(name));
        if query.has_new_rows() {
            Some("; it reads new_rows, so it cannot be built again")
        } else if findings.reads_kept_values {
            Some("; building it again would not help, as --except names one of its parents")
        } else if own.is_some() && parents.any(|parent| last_date(&parent.known.table) > own) {
            Some("; it can be built again once `pipetree apply` has brought it up to date")
        } else {
            None
        }
    }
}

/// Whether the columns that `--via` names can have the keys. Those that are computed must show that in a row.
async fn can_have_key(known: &KnownTable, rule: &ErasureRule, is_computed: bool) -> Result<bool> {
    let columns = erasure::key_columns(known.table.loaded()?.definition(), &rule.key)?;
    let types: Vec<_> = columns.into_iter().map(|column| column.data_type).collect();
    if rule.values_in(&types).iter().all(Option::is_none) {
        return Ok(false);
    }
    let is_listed = known.list.new_keys_of(rule).keys.is_empty();
    Ok(!is_computed || is_listed || !known.search().keys_in_files(rule).await?.is_empty())
}
