//! `new --add`: puts more systems and tables into the text of a config, and leaves all else as it was written.

use std::ops::Range;
use std::path::Path;

use serde_yaml::Value;

use crate::config::{Config, ConfigOptions, Database, Input, Settings, SourceObject, yaml};
use crate::text::same_name;
use crate::{Error, Result};

/// A config that is there already.
pub struct Existing {
    text: String,
    value: Value,
    config: Config,
}

impl Existing {
    pub fn read(path: &Path) -> Result<Self> {
        let config = Config::load(path, &ConfigOptions::default())?;
        let text = yaml::read_text(path)?;
        Ok(Self { value: yaml::parse(&text)?, text, config })
    }

    /// Whether a new system or table cannot have this name.
    pub fn uses_name(&self, name: &str) -> bool {
        self.config.systems.iter().any(|system| same_name(&system.name, name))
            || self.config.tables.iter().any(|table| same_name(&table.name.table, name))
    }

    /// The database whose URI is this secret, with the name of its system.
    pub fn database(&self, secret: &str) -> Option<(String, Database)> {
        let has_secret = |name: &str| self.value["systems"][name]["uri"]["secret"].as_str() == Some(secret);
        let system = self.config.systems.iter().find(|system| has_secret(&system.name))?;
        let Settings::Database(database) = system.settings().ok()? else { return None };
        Some((system.name.clone(), database.clone()))
    }

    /// Whether a table reads this object of a system.
    pub fn reads_object(&self, system: &str, object: &str) -> bool {
        // A name without a schema is most likely of the usual one.
        let plain =
            |name: &'_ str| name.strip_prefix("public.").or(name.strip_prefix("main.")).unwrap_or(name).to_owned();
        self.config.tables.iter().any(|table| match &table.input {
            Input::Source { system: own, object: SourceObject::Named(name) } => {
                own.name == system && plain(name) == plain(object)
            }
            _ => false,
        })
    }

    /// Whether a table reads the files of this path.
    pub fn reads_path(&self, path: &str) -> bool {
        self.config.tables.iter().any(|table| match &table.input {
            Input::Source { system, object: SourceObject::Named(object) } => {
                matches!(system.settings(), Ok(Settings::Files(_, place)) if place.shown(object) == path)
            }
            _ => false,
        })
    }

    /// `systems` and `tables` are entries as a first config has them. The file is replaced in one step.
    pub fn extend(&self, path: &Path, systems: &str, tables: &str) -> Result<()> {
        let mut lines: Vec<_> = self.text.lines().map(str::to_owned).collect();
        insert(&mut lines, &["systems"], systems);
        insert(&mut lines, &["bronze", "tables"], tables);
        let line_end = if self.text.contains("\r\n") { "\r\n" } else { "\n" };
        let text = lines.join(line_end) + line_end;

        // Lines can be added only to a mapping that is written in lines.
        let mut expected = self.value.clone();
        for (keys, entries) in [(&["systems"][..], systems), (&["bronze", "tables"], tables)] {
            for (name, entry) in yaml::parse(entries)?.as_mapping().into_iter().flatten() {
                keys.iter().fold(&mut expected, |value, key| &mut value[key])[name] = entry.clone();
            }
        }
        if yaml::parse(&text).ok() != Some(expected) {
            return Err(Error::config(format!("{} is not laid out so that lines can be added to it", path.display()))
                .with_help("write `systems`, `bronze` and its `tables` without { }; or run `new` with another --config, and copy from that"));
        }

        yaml::replace_text(path, &text).map_err(|cause| Error::io(format!("write {}", path.display()), &cause))
    }
}

/// `None` for a line that has only a comment, or nothing.
fn indent_of(line: &str) -> Option<usize> {
    let content = line.trim_start_matches(' ');
    (!content.trim().is_empty() && !content.starts_with('#')).then(|| line.len() - content.len())
}

/// Adds entries at the end of the mapping that these keys lead to, and adds those of the keys that are not there.
fn insert(lines: &mut Vec<String>, keys: &[&str], entries: &str) {
    if entries.is_empty() {
        return;
    }
    let mut block: Range<usize> = 0..lines.len();
    let mut indent = 0;
    for key in keys {
        let is_key =
            |at: &usize| indent_of(&lines[*at]) == Some(indent) && lines[*at][indent..].starts_with(&format!("{key}:"));
        let start = block.clone().find(is_key).unwrap_or_else(|| {
            lines.insert(block.end, format!("{:indent$}{key}:", ""));
            block.end += 1;
            block.end - 1
        });
        let content = (start + 1..block.end).filter_map(|at| Some((at, indent_of(&lines[at])?)));
        let children: Vec<_> = content.take_while(|(_, own)| *own > indent).collect();
        block = start + 1..children.last().map_or(start, |(at, _)| *at) + 1;
        indent = children.first().map_or(indent + 2, |(_, own)| *own);
    }
    let own_indent = entries.lines().find_map(indent_of).unwrap_or(0);
    let moved = |line: &str| line.get(own_indent..).map_or_else(String::new, |rest| format!("{:indent$}{rest}", ""));
    lines.splice(block.end..block.end, entries.lines().map(moved));
}
