//! What all loads of a run share.

use std::sync::Arc;

use super::{Event, Observer, Quarantine};
use crate::compile::{Plan, sha256};
use crate::engine::Resources;
use crate::store::Location;
use crate::{Error, Result};

#[derive(Clone)]
pub struct RunEnvironment {
    pub resources: Arc<Resources>,
    /// Each plan's SQL and each load's settings are kept below this, under their hash.
    pub meta_folder: Location,
    pub cluster: Option<String>,
    /// `apply --full`: no record is passed over.
    pub compares_everything: bool,
    pub observer: Option<Observer>,
    /// `None` in a dry run, and for loads that set no row aside.
    pub quarantine: Option<Arc<Quarantine>>,
}

impl RunEnvironment {
    /// `home` is the warehouse, or the folder of a table that is in none.
    pub fn new(home: &Location, resources: Arc<Resources>) -> Self {
        Self {
            resources,
            meta_folder: home.child("_meta"),
            cluster: None,
            compares_everything: false,
            observer: None,
            quarantine: None,
        }
    }

    pub fn tell(&self, event: Event<'_>) {
        if let Some(observer) = &self.observer {
            observer(event);
        }
    }

    /// Gives up the work as soon as the run is told to stop.
    pub async fn unless_stopped<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.resources.stop.run_until_cancelled(work).await.unwrap_or_else(|| Err(Error::interrupted()))
    }

    /// Stores a plan's SQL unless that text is there already, and gives its hash.
    pub async fn store_sql(&self, plan: &Plan) -> Result<String> {
        self.store_by_hash("sql", "sql", plan.script()).await
    }

    pub async fn store_settings(&self, settings: String) -> Result<String> {
        self.store_by_hash("settings", "yaml", settings).await
    }

    async fn store_by_hash(&self, folder: &str, extension: &str, text: String) -> Result<String> {
        let hash = sha256(&text);
        let name = format!("{folder}/{hash}.{extension}");
        if !self.meta_folder.exists(&name).await? {
            self.meta_folder.write(&name, text.into()).await?;
        }
        Ok(hash)
    }
}
