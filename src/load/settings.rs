//! What a load records of how it was asked for, in `_meta/settings/`. With that it can be compiled again.

use serde::{Deserialize, Serialize};

use super::Load;
use crate::compile::LoadFlags;
use crate::config::RecordedTable;
use crate::model::{HistoryFormat, ParentView, SourceFile, TableRun};
use crate::project::{Project, runs};
use crate::store::Table;
use crate::{Error, Result};

/// Most loads of a table have the same, and so share one file.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LoadSettings {
    pub config: RecordedTable,
    pub parents: Vec<String>,
    /// The parents that its query saw as they were after the load's date.
    pub followed: Vec<String>,
    pub is_dated: bool,
    pub init: bool,
    pub rekey: bool,
    pub max_missing_ratio: Option<f64>,
    /// The version that a redo took surrogate keys from.
    pub former_version: Option<u64>,
    /// It built on commits of a redo that had not landed yet.
    pub is_ahead: bool,
    pub import: Option<ImportSettings>,
    /// For each of its files that had only grown, that file as it was loaded before.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub grown_from: Vec<SourceFile>,
    #[serde(skip_serializing_if = "ParentView::is_usual")]
    pub view: ParentView,
    /// The highest surrogate key that the table gave before its folder was deleted.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub surrogates_before: Option<i64>,
}

#[derive(Serialize, Deserialize)]
pub struct ImportSettings {
    pub path: String,
    pub format: HistoryFormat,
}

impl LoadSettings {
    /// `None` for a load outside any pipeline.
    pub fn of(load: &Load<'_>, table: &Table) -> Option<Self> {
        let config = load.config?;
        let label = load.delivery.label();
        let import = load.origin.import_path.clone().zip(load.import.cloned());
        Some(Self {
            config: RecordedTable::clone(&config.recorded),
            parents: config.parents.iter().map(ToString::to_string).collect(),
            followed: label.parents.keys().cloned().collect(),
            is_dated: label.date.is_some(),
            init: load.flags.init,
            rekey: load.flags.rekey,
            max_missing_ratio: load.flags.max_missing_ratio,
            former_version: load.former.as_ref().map(|former| former.version),
            grown_from: label.grown_from.clone(),
            view: label.view.clone(),
            surrogates_before: Some(table.surrogates_before).filter(|last| *last > 0 && table.stored.is_none()),
            is_ahead: table.is_ahead(),
            import: import.map(|(path, format)| ImportSettings { path, format }),
        })
    }

    pub fn to_text(&self) -> Result<String> {
        serde_yaml::to_string(self)
            .map_err(|cause| Error::internal(format!("the settings cannot be recorded: {cause}")))
    }

    /// `None` if the run is from before runs recorded their settings.
    pub async fn of_run(project: &Project, run: &TableRun) -> Result<Option<Self>> {
        let Some(hash) = &run.settings_sha256 else { return Ok(None) };
        let homes = std::slice::from_ref(&project.warehouse);
        let text = runs::kept_text(homes, ("settings", "yaml"), hash, "what the run recorded").await?;
        serde_yaml::from_str(&text).map_err(|cause| {
            Error::table(format!("the settings that the run recorded cannot be read: {cause}"))
                .with_help("upgrade pipetree")
        })
    }

    pub fn flags(&self) -> LoadFlags {
        LoadFlags {
            init: self.init,
            rekey: self.rekey,
            max_missing_ratio: self.max_missing_ratio,
            surrogates_before: self.surrogates_before.unwrap_or(0),
            ..LoadFlags::default()
        }
    }
}
