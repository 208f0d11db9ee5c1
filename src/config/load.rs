//! Reads a whole config file, and reports all its errors together.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use super::node::{Node, Problems};
use super::table::{self, Surroundings};
use super::{Config, System, graph, keys, yaml};
use crate::text::did_you_mean;
use crate::{Error, Result};

/// Finding a line means reading the file again, so a flood of errors is cut short.
const MAX_PROBLEMS: usize = 100;

impl Config {
    pub fn load(path: &Path) -> Result<Self> {
        let help = "name the config with --config FILE, or write one with `pipetree new FILE`";
        let text = yaml::read_text(path).map_err(|error| error.or_help(help))?;
        let value = yaml::parse(&text).map_err(|error| error.at(path.display()))?;
        let problems = Problems::default();
        let config = read(path, &Node::root(&value, &problems), &problems);
        match problems.into_list() {
            none if none.is_empty() => Ok(config),
            problems => Err(report(path, &text, problems)),
        }
    }
}

fn read(path: &Path, root: &Node<'_>, problems: &Problems) -> Config {
    let home = path.parent().unwrap_or(Path::new("")).to_owned();
    let defaults = root.get("defaults").inspect(|node| node.check_keys(keys::DEFAULTS));
    let default = |key| defaults.as_ref().and_then(|node| node.get(key));
    let path_text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let warehouse = default("warehouse").and_then(|n| n.parsed("a folder or an s3:// URL", path_text));
    let schema_policy = default("schema_policy").and_then(|n| n.one_of(table::POLICIES)).unwrap_or_default();
    default("system_columns").map(|n| n.texts());

    let systems = root.get("systems").map(|n| n.entries()).unwrap_or_default();
    let systems: Vec<_> =
        systems.iter().map(|(name, node)| (name.clone(), System::read(name, node).map(Arc::new))).collect();
    let unset = systems.iter().filter_map(|(_, system)| system.as_ref()?.settings().err());
    let mut warnings: Vec<_> =
        unset.map(|error| format!("{}; {}", error.message(), error.help().unwrap_or_default())).collect();

    let around = Surroundings { home: &home, systems: &systems.into_iter().collect::<HashMap<_, _>>(), schema_policy };
    let mut drafts = Vec::new();
    let layers: Vec<_> =
        root.entries().into_iter().filter(|(name, _)| name != "defaults" && name != "systems").collect();
    for (layer, node) in &layers {
        let has_tables = node.value.get("tables").is_some();
        if !has_tables && ["defaults", "systems"].iter().any(|known| strsim::damerau_levenshtein(layer, known) <= 2) {
            node.refuse(format!("unknown key `{layer}`"), did_you_mean(layer, ["defaults", "systems"]));
            continue;
        }
        node.check_keys(keys::LAYER);
        table::check_name(node, layer, true);
        let tables = node.get("tables").map(|n| n.entries()).unwrap_or_default();
        drafts.extend(tables.iter().map(|(name, node)| table::read(layer, name, node, &around)));
    }
    if drafts.is_empty() && layers.iter().all(|(_, node)| node.value.is_null() || node.value.get("tables").is_some()) {
        root.refuse(
            "there is no table",
            "add a layer such as `bronze:` with `tables:`, or start with `pipetree new FILE`",
        );
    }
    let tables = graph::order(drafts, problems);
    warnings.extend(graph::warnings(&tables));
    Config { path: path.to_owned(), home, warehouse: warehouse.unwrap_or_else(|| "warehouse".into()), tables, warnings }
}

fn report(path: &Path, text: &str, problems: Vec<(Vec<String>, Error)>) -> Error {
    let count = problems.len();
    let shown = MAX_PROBLEMS.min((32 << 20) / text.len().max(1)).max(1);
    let mut located: Vec<_> =
        problems.into_iter().take(shown).map(|(keys, error)| (yaml::line_of(text, &keys), keys, error)).collect();
    located.sort_by_key(|(line, ..)| *line);
    let lines = located.into_iter().flat_map(|(line, keys, error)| {
        let place = line.map_or_else(String::new, |line| format!("line {line}: {}: ", keys.join(".")));
        std::iter::once(format!("{place}{}", error.message())).chain(error.help().map(|help| format!("  help: {help}")))
    });
    let more = (count > shown).then(|| format!("and {} more", count - shown));
    Error::config(format!("{} has {count} error(s)", path.display())).with_details(lines.chain(more))
}
