//! `--defer`: reads some tables from another warehouse, and never writes there.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use super::Project;
use crate::config::{TableConfig, TableName};
use crate::store::{Location, Table};
use crate::{Error, Result};

#[derive(Debug)]
pub struct Deferral {
    /// As it was named.
    pub(super) given: String,
    warehouse: Location,
    /// The tables that are not read there.
    own: HashSet<TableName>,
}

impl Project {
    /// The project that has only these tables in its own warehouse, and all others in `other`.
    pub async fn deferring(&self, other: Option<&str>, own: &[Arc<TableConfig>]) -> Result<Self> {
        let Some(given) = other else { return Ok(self.clone()) };
        let warehouse = Location::parse(given, Path::new("")).map_err(|error| error.at("--defer"))?.read_only();
        if self.warehouse.url().as_str().starts_with(warehouse.url().as_str()) {
            return Err(Error::config(format!("--defer names {warehouse}, and the run would write there"))
                .with_help("give the run a warehouse of its own, with --env or --warehouse"));
        }
        warehouse.check_reachable().await?;
        if !warehouse.folders().await?.iter().any(|folder| folder == "_meta") {
            return Err(Error::config(format!("--defer names {warehouse}, which is no warehouse"))
                .with_help("name the folder or the URL that `defaults.warehouse` has for production"));
        }
        let own = own.iter().map(|table| table.name.clone()).collect();
        Ok(Self { deferral: Some(Arc::new(Deferral { given: given.to_owned(), warehouse, own })), ..self.clone() })
    }

    /// The same for a command without a selection. It keeps the tables that its own warehouse has.
    pub async fn deferring_the_rest(&self, other: Option<&str>) -> Result<Self> {
        let mut own = Vec::new();
        for table in self.config.tables.iter().filter(|_| other.is_some()) {
            if Table::open_to_append(self.warehouse.table(&table.name)).await?.stored.is_some() {
                own.push(table.clone());
            }
        }
        self.deferring(other, &own).await
    }

    /// Where a table is, if that is in the other warehouse.
    pub(super) fn deferred(&self, name: &TableName) -> Option<Location> {
        let deferral = self.deferral.as_ref().filter(|deferral| !deferral.own.contains(name))?;
        Some(deferral.warehouse.table(name))
    }

    pub fn location_of(&self, name: &TableName) -> Location {
        self.deferred(name).unwrap_or_else(|| self.warehouse.table(name))
    }
}
