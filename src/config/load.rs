//! Reads a whole config, and reports all its errors together.

use std::collections::HashMap;
use std::path::Path;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::{Value, json};

use super::node::{Node, Problem, Remarks, Spot};
use super::notifications::{self, NotificationKeys};
use super::recorded::{RecordedTable, SqlFiles, values_by_name};
use super::setting::{ByName, Entry, Setting, Texts, parsed_text, section};
use super::system::SystemKeys;
use super::table::{self, Surroundings, TableKeys};
use super::{Config, Notifications, SchemaPolicy, System, graph, yaml};
use crate::text::did_you_mean;
use crate::{Error, Result};

/// Finding a line means reading the file again, so a flood of errors is cut short.
const MAX_PROBLEMS: usize = 100;

/// Every other key at the top is a layer.
const DEFAULTS: &str = "defaults";
const SYSTEMS: &str = "systems";
const NOTIFICATIONS: &str = "notifications";

parsed_text!(Warehouse(String), "a folder or an s3:// URL", |text| (!text.is_empty()).then(|| text.to_owned()));

section! {
    DefaultKeys {
        /// The folder or s3:// URL that holds the tables.
        warehouse: Warehouse,
        /// What to do when the delivered columns change.
        schema_policy: SchemaPolicy,
        /// Whether each logic table that has a parent with dates runs once for each date; true by default.
        follow_dates: bool,
        /// Mark leaving rows in place of rewriting their files, in each scd1, scd2 and timeline table.
        deletion_vectors: bool,
        /// Accepted, and has no effect.
        system_columns: Texts,
    }
}

section! {
    LayerKeys {
        /// The layer's tables, by name.
        tables: ByName<TableKeys>,
    }
}

/// The config's JSON Schema, for editors.
pub fn json_schema() -> Value {
    let mut layer = LayerKeys::schema();
    layer["properties"]["tables"]["additionalProperties"]["oneOf"] =
        json!([{"required": ["source"]}, {"required": ["logic"]}]);
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "pipetree config",
        "type": "object",
        "properties": {
            DEFAULTS: DefaultKeys::schema(),
            SYSTEMS: ByName::<SystemKeys>::schema(),
            NOTIFICATIONS: NotificationKeys::schema(),
        },
        "additionalProperties": layer,
    })
}

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let help = "name the config with --config FILE, or write one with `pipetree new FILE`";
        let text = yaml::read_text(path).map_err(|error| error.or_help(help))?;
        Self::parse(&text, Some(path), path.parent().unwrap_or(Path::new("")))
    }

    /// `path` is the file that the text is from, if any. Relative paths in it start at `home`.
    pub fn parse(text: &str, path: Option<&Path>, home: &Path) -> Result<Self> {
        let name = path.map_or_else(|| "the config".to_owned(), |path| path.display().to_string());
        let value = yaml::parse(text).map_err(|error| error.at(&name))?;
        let remarks = Rc::new(Remarks::default());
        let root = Node { value: &value, spot: Spot { path: Vec::new(), remarks: remarks.clone() }, is_secret: false };
        let config = Self { path: path.map(Path::to_owned), ..read(&root, home) };
        let problems = remarks.problems.take();
        if problems.is_empty() { Ok(config) } else { Err(report(&name, text, problems)) }
    }
}

fn read(root: &Node<'_>, home: &Path) -> Config {
    let defaults = Entry::<DefaultKeys>::of(root, DEFAULTS, None).value;
    let (warehouse, schema_policy, follow_dates, deletion_vectors) = match defaults {
        Some(keys) => {
            (keys.warehouse.value, keys.schema_policy.value, keys.follow_dates.value, keys.deletion_vectors.value)
        }
        None => (None, None, None, None),
    };

    let mut systems = HashMap::new();
    let mut warnings = Vec::new();
    for (name, entry) in Entry::<ByName<SystemKeys>>::of(root, SYSTEMS, None).value.map_or(Vec::new(), |all| all.0) {
        warnings.extend(unset_secret(&entry.spot));
        systems.insert(name.clone(), entry.value.and_then(|keys| System::of(&name, &keys)).map(Arc::new));
    }

    let written_systems = values_by_name(root.value.get(SYSTEMS));
    let files = SqlFiles::in_folder(home);
    let around = Surroundings {
        files: &files,
        systems: &systems,
        schema_policy: schema_policy.unwrap_or_default(),
        deletion_vectors: deletion_vectors.unwrap_or(false),
    };
    let mut drafts = Vec::new();
    let mut has_broken_layer = false;
    let mut notifications = Notifications::default();
    for (layer, node) in root.entries().into_iter().filter(|(name, _)| name != DEFAULTS && name != SYSTEMS) {
        let has_tables = node.value.get("tables").is_some();
        let has_keys = node.value.as_mapping().is_some_and(|keys| !keys.is_empty());
        if layer == NOTIFICATIONS && has_tables {
            let help = "give the layer another name; `table_schema: notifications` keeps a table where it is";
            node.spot.refuse("a layer cannot have this name, which says who is told of a run", help);
            has_broken_layer = true;
            continue;
        }
        if layer == NOTIFICATIONS {
            // Without keys, as when they are all commented out, it asks for nothing.
            if !node.entries().is_empty() {
                notifications = notifications::read(&node);
                warnings.extend(unset_secret(&node.spot));
            }
            continue;
        }
        has_broken_layer |= !has_tables && !node.value.is_null();
        let is_like = |known: &str| strsim::damerau_levenshtein(&layer, known) <= 2;
        if !has_tables && (is_like(DEFAULTS) || is_like(SYSTEMS) || (has_keys && is_like(NOTIFICATIONS))) {
            node.spot
                .refuse(format!("unknown key `{layer}`"), did_you_mean(&layer, [DEFAULTS, SYSTEMS, NOTIFICATIONS]));
            continue;
        }
        table::check_name(&node.spot, &layer, true);
        let written = values_by_name(node.value.get("tables"));
        for (name, entry) in LayerKeys::read(&node).and_then(|keys| keys.tables.value).map_or(Vec::new(), |all| all.0) {
            let Some(mut draft) = entry.value.map(|keys| table::draft(&layer, &name, keys, &around)) else { continue };
            let sql_files = files.take();
            if let Some((table, keys)) = draft.table.as_mut().zip(written.get(&name)) {
                table.recorded = Arc::new(RecordedTable::new(table, keys, &written_systems, sql_files));
            }
            drafts.push(draft);
        }
    }
    if drafts.is_empty() && !has_broken_layer {
        let help = "add a layer such as `bronze:` with `tables:`, or start with `pipetree new FILE`";
        root.spot.refuse("there is no table", help);
    }

    let tables = graph::order(&drafts, follow_dates);
    let warehouse = warehouse.map_or_else(|| "warehouse".into(), |given| given.0);
    let mut systems: Vec<_> = systems.into_values().flatten().collect();
    systems.sort_by(|one, other| one.name.cmp(&other.name));
    Config { path: None, home: home.to_owned(), warehouse, systems, tables, notifications, warnings }
}

/// The warning about a secret below this place that is not set.
fn unset_secret(spot: &Spot) -> Option<String> {
    spot.unset_secret().map(|unset| format!("{}; {}", unset.message(), unset.help().unwrap_or_default()))
}

fn report(name: &str, text: &str, problems: Vec<Problem>) -> Error {
    let count = problems.len();
    let shown = MAX_PROBLEMS.min((32 << 20) / text.len().max(1)).max(1);
    let mut located: Vec<_> =
        problems.into_iter().take(shown).map(|(keys, error)| (yaml::line_of(text, &keys), keys, error)).collect();
    located.sort_by_key(|(line, ..)| *line);

    let mut lines = Vec::new();
    for (line, keys, error) in located {
        let place = line.map(|line| format!("line {line}: {}: ", keys.join("."))).unwrap_or_default();
        lines.push(format!("{place}{}", error.message()));
        lines.extend(error.help().map(|help| format!("  help: {help}")));
    }
    if count > shown {
        lines.push(format!("and {} more", count - shown));
    }
    Error::config(format!("{name} has {count} error(s)")).with_details(lines)
}
