//! Follows the erased values and their key from one use of a parent into the columns of a query's result.

use std::collections::BTreeSet;

use crate::lineage::{Field, Gathering, Manner, Source, Value};
use crate::model::ErasureRule;
use crate::text::{has_name, same_name};
use crate::types::members::is_within;
use crate::{Error, Result};

/// Erased values that a table has, and what tells the rows that have them.
#[derive(Debug, Clone, PartialEq)]
pub struct Holding {
    /// The columns that have the values.
    pub columns: Vec<String>,
    /// Any of these tells the rows. There are none if the table has lost the key.
    pub identities: Vec<Identity>,
    /// The table's business key, if the rows go whole. A row with that key elsewhere is the same row.
    pub row_key: Vec<String>,
}

/// Some columns, with the values that they have in the person's rows.
#[derive(Debug, Clone, PartialEq)]
pub struct Identity {
    /// It names no columns to erase.
    pub keys: ErasureRule,
    /// These are surrogate keys, which say nothing of the person.
    pub is_surrogate: bool,
}

/// One use of a table that has a holding.
pub struct HeldUse<'a> {
    pub number: usize,
    /// All uses of that table.
    pub of_table: &'a [usize],
    pub holding: &'a Holding,
    /// The erasure is of whole rows, so what is made of the key goes too.
    pub erases_key: bool,
    /// The columns of the result that the dependent stores, each under its name there.
    pub stored: &'a [(String, &'a Value)],
}

/// What a dependent has of a holding, through one use.
#[derive(Default)]
pub struct Found {
    /// The identities, in the dependent's columns.
    pub identities: Vec<Identity>,
    /// The columns that have the values in the person's own rows.
    pub own: BTreeSet<String>,
    /// Those that have them in rows of several persons.
    pub mixed: BTreeSet<String>,
    /// Those that have a value for each group, which may be a city or one person.
    pub grouped: Vec<Grouped>,
    pub has_aggregates: bool,
    /// Why its surrogate keys are no identity.
    pub why_keyless: Option<String>,
}

pub struct Grouped {
    pub name: String,
    /// The parent's column.
    pub made_of: String,
    pub how: Gathering,
    /// The parent's columns in which the rows of a group agree.
    pub by_own: Vec<String>,
    /// They also agree in a column of another table.
    pub is_by_others_too: bool,
}

impl HeldUse<'_> {
    /// What follows a field's name in the name of this column of the use, if that is the field or a member of it.
    fn rest_of<'c>(field: &Field, column: &'c str) -> Option<&'c str> {
        if is_within(column, &field.column) { column.get(field.column.len()..) } else { None }
    }

    /// The name under which a stored column has this column of the use in every row that has the use's values.
    ///
    /// In a union, the other branches must have the same table's column there. A supplier's `id` is no customer's.
    fn name_in(&self, (name, value): &(String, &Value), column: &str) -> Option<String> {
        let own = value.equals.iter().flatten().filter(|field| field.of_use == self.number);
        let rest = own.filter_map(|field| Self::rest_of(field, column)).next()?;
        let has_it =
            |field: &Field| self.of_table.contains(&field.of_use) && Self::rest_of(field, column) == Some(rest);
        value.equals.iter().all(|branch| branch.iter().any(has_it)).then(|| format!("{name}{rest}"))
    }

    /// The identity in the dependent's columns. Of several that would do, those of its `business_key` come first.
    fn carried(&self, identity: &Identity, business_key: &[String]) -> Option<Identity> {
        let mut key = Vec::new();
        for column in &identity.keys.key {
            let names = self.stored.iter().filter_map(|stored| self.name_in(stored, column));
            key.push(names.filter(|name| !key.contains(name)).min_by_key(|name| !has_name(business_key, name))?);
        }
        Some(Identity { keys: ErasureRule { key, ..identity.keys.clone() }, ..identity.clone() })
    }

    /// Whether each row of the dependent stands for one row or one person of the use: its key is made of theirs alone.
    pub fn is_keyed_alike(&self, business_key: &[String]) -> bool {
        let identities = self.holding.identities.iter().map(|identity| &identity.keys.key);
        let mut keys = identities.chain([&self.holding.row_key]).filter(|key| !key.is_empty());
        !business_key.is_empty() && keys.any(|key| self.is_keyed_by(business_key, key))
    }

    fn is_keyed_by(&self, business_key: &[String], key: &[String]) -> bool {
        let mut covered = BTreeSet::new();
        for part in business_key {
            let Some(stored) = self.stored.iter().find(|(name, _)| same_name(name, part)) else { return false };
            let carried: Vec<_> = key.iter().filter(|column| self.name_in(stored, column).is_some()).collect();
            let of_key = |source: &Source| {
                key.iter().find(|column| source.field.of_use == self.number && same_name(column, &source.field.column))
            };
            let computed: Option<Vec<_>> = stored.1.sources.iter().map(of_key).collect();
            match computed.filter(|columns| !columns.is_empty() && stored.1.equals.len() == 1) {
                _ if !carried.is_empty() => covered.extend(carried),
                Some(columns) => covered.extend(columns),
                None => return false,
            }
        }
        covered.len() == key.len()
    }

    fn is_erased(&self, source: &Source, stored: &(String, &Value)) -> bool {
        if source.field.of_use != self.number {
            return false;
        }
        // The key itself stays, as the list has it anyway. What is made of it, or has it among other keys, does not.
        let column = &source.field.column;
        let own = self.holding.identities.iter().filter(|identity| !identity.is_surrogate);
        let mut keys = own.flat_map(|identity| &identity.keys.key);
        if keys.any(|key| same_name(key, column)) {
            return self.erases_key && self.name_in(stored, column).is_none();
        }
        self.holding.columns.iter().any(|erased| is_within(column, erased))
    }

    /// Whether rows that agree in these fields are all of one person.
    fn is_one_person(&self, by: &BTreeSet<Field>) -> bool {
        let has =
            |column: &String| by.iter().any(|field| field.of_use == self.number && is_within(column, &field.column));
        let identities = self.holding.identities.iter().map(|identity| &identity.keys.key);
        identities.chain([&self.holding.row_key]).any(|key| !key.is_empty() && key.iter().all(has))
    }

    /// Refuses a `--via` by columns of which the query shows that they would lead to other persons' rows.
    pub fn check_can_be_key(&self, columns: &[String], found: &Found) -> Result<()> {
        let refusal = |column: &str, what: &str| {
            Err(Error::config(format!("--via names {column}, which {what}"))
                .with_help("name this table with --except, and erase it by a key of its own"))
        };
        for stored @ (name, value) in self.stored.iter().filter(|(name, _)| has_name(columns, name)) {
            let (surrogates, keys): (Vec<_>, Vec<_>) = self.holding.identities.iter().partition(|own| own.is_surrogate);
            let has_key = keys.iter().flat_map(|own| &own.keys.key).any(|key| self.name_in(stored, key).is_some());
            if has_key || (found.own.is_empty() && found.mixed.is_empty()) {
                continue;
            }
            let is_one_of = |identities: &[&Identity]| {
                let mut own = value.equals.iter().flatten().filter(|field| field.of_use == self.number);
                own.any(|field| identities.iter().any(|identity| has_name(&identity.keys.key, &field.column)))
            };
            if is_one_of(&surrogates) {
                return refusal(name, "has surrogate keys, and not the key that is given");
            }
            if is_one_of(&keys) {
                return refusal(name, "has the key in one branch of a UNION, and other values in another");
            }
            if let Some(other) = value.equals.iter().flatten().find(|field| field.of_use == self.number) {
                let help = format!(
                    "give the key by {} if that is no surrogate key; or name this table with --except, and erase it by a key of its own",
                    other.column
                );
                return Err(
                    Error::config(format!("--via names {name}, which is a copy of {}", other.column)).with_help(help)
                );
            }
        }
        Ok(())
    }

    /// Whether one of these columns is computed from the use's.
    pub fn has_computed(&self, columns: &[String]) -> bool {
        let mut named = self.stored.iter().filter(|(name, _)| has_name(columns, name));
        let is_computed = |source: &Source| source.field.of_use == self.number && source.manner == Manner::Computed;
        named.any(|(_, value)| value.sources.iter().any(is_computed))
    }

    pub fn find(&self, business_key: &[String]) -> Found {
        let identities = self.holding.identities.iter().filter_map(|identity| self.carried(identity, business_key));
        let mut found = Found { identities: identities.collect(), ..Found::default() };
        for stored @ (name, value) in self.stored {
            for source in value.sources.iter().filter(|source| self.is_erased(source, stored)) {
                match &source.manner {
                    Manner::Gathered { how, by } if !self.is_one_person(by) => match how {
                        Gathering::Summary => found.has_aggregates = true,
                        Gathering::Pick | Gathering::ComputedKey | Gathering::GroupKey => {
                            let (own, others): (Vec<_>, Vec<_>) =
                                by.iter().partition(|field| field.of_use == self.number);
                            found.grouped.push(Grouped {
                                name: name.clone(),
                                made_of: source.field.column.clone(),
                                how: *how,
                                by_own: own.iter().map(|field| field.column.clone()).collect(),
                                is_by_others_too: !others.is_empty(),
                            });
                        }
                        Gathering::Listing => _ = found.mixed.insert(name.clone()),
                    },
                    _ => _ = found.own.insert(name.clone()),
                }
            }
        }
        found
    }
}
