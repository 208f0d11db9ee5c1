//! Makes one YAML value of a project's files, its environment, its layers' defaults and its variables.
//!
//! It remembers where each part was written, so that an error can name that file and line.

mod includes;
mod overrides;
mod variables;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_yaml::Value;

use super::node::{Node, Problem, Remarks, Spot, scalar};
use super::yaml;
use crate::{Error, Result};

pub use variables::Variables;

/// Every other key at the top is a layer.
pub const DEFAULTS: &str = "defaults";
pub const SYSTEMS: &str = "systems";
pub const NOTIFICATIONS: &str = "notifications";
pub const INCLUDE: &str = "include";
pub const VARS: &str = "vars";
pub const ENVIRONMENTS: &str = "environments";
pub const TABLES: &str = "tables";

/// Finding a line means reading the file again, so a flood of errors is cut short.
const MAX_PROBLEMS: usize = 100;

/// How a config is read. These are the flags `--env` and `--var`.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct ConfigOptions {
    /// A name under `environments`. By default it is that in `PIPETREE_ENV`, or none.
    pub environment: Option<String>,
    /// Values of variables, which come before those of the process's environment and of `vars`.
    pub vars: Vec<(String, String)>,
}

struct File {
    /// What messages call it.
    name: String,
    text: String,
    /// As it is written.
    value: Value,
}

pub struct Document {
    /// The first is the config itself.
    files: Vec<File>,
    /// The real paths of the others. A file that is included twice counts once.
    included: HashSet<PathBuf>,
    pub value: Value,
    pub environment: Option<String>,
    pub variables: Variables,
    pub remarks: Rc<Remarks>,
    /// The problems that are known to be in one file, each with its number.
    placed: Vec<(usize, Problem)>,
}

/// The value of a key, which YAML may have read as a number.
fn child<'v>(value: &'v Value, key: &str) -> Option<&'v Value> {
    let mut entries = value.as_mapping()?.iter();
    value.get(key).or_else(|| entries.find(|(own, _)| scalar(own).as_deref() == Some(key)).map(|(_, value)| value))
}

/// How many of these keys lead into a value.
fn depth_in(value: &Value, keys: &[String]) -> usize {
    keys.iter().scan(value, |value, key| child(value, key).inspect(|inner| *value = inner)).count()
}

impl Document {
    /// `path` is the file that the text is from, if any.
    pub fn read(text: &str, path: Option<&Path>, home: &Path, options: &ConfigOptions) -> Result<Self> {
        let name = path.map_or_else(|| "the config".to_owned(), |path| path.display().to_string());
        let value = yaml::parse(text).map_err(|error| error.at(&name))?;
        let from_process = || std::env::var("PIPETREE_ENV").ok().filter(|name| !name.is_empty());
        let mut document = Self {
            files: vec![File { name, text: text.to_owned(), value: value.clone() }],
            included: HashSet::new(),
            value,
            environment: options.environment.clone().or_else(from_process),
            variables: Variables::default(),
            remarks: Rc::default(),
            placed: Vec::new(),
        };

        // The variables come first, as they may say which files are included.
        let environment = document.take_environment()?;
        let mut declared = document.take(VARS).unwrap_or_default();
        overrides::merge_into(&mut declared, &environment[VARS]);
        document.variables = Variables::new(&document.node(&declared, &[VARS]), &options.vars);
        document.take(INCLUDE);
        document.add_includes(0, home, &mut Vec::from_iter(path.and_then(|path| path.canonicalize().ok())));

        document.apply_environment(&environment);
        document.apply_layer_defaults();
        let root = document.spot(&[]);
        document.variables.expand_all(&mut document.value, &root);
        Ok(document)
    }

    fn take(&mut self, key: &str) -> Option<Value> {
        self.value.as_mapping_mut()?.shift_remove(key)
    }

    fn spot(&self, keys: &[&str]) -> Spot {
        Spot { path: keys.iter().map(|key| (*key).to_owned()).collect(), remarks: self.remarks.clone() }
    }

    pub fn node<'v>(&self, value: &'v Value, keys: &[&str]) -> Node<'v> {
        Node { value, spot: self.spot(keys), is_secret: false }
    }

    /// For a document that has been read to its end.
    pub fn check(&mut self) -> Result<()> {
        self.check_so_far()?;
        // The environments that are not chosen have their variables too.
        let is_in = |file: &File, name: &str| {
            file.text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name)
        };
        self.variables.check_given_are_known(|name| self.files.iter().any(|file| is_in(file, name)))
    }

    /// Fails with all that has been found wrong.
    pub fn check_so_far(&mut self) -> Result<()> {
        let problems = self.remarks.problems.take();
        let mut all = std::mem::take(&mut self.placed);
        for (keys, error) in problems {
            let (file, keys) = self.origin_of(keys);
            all.push((file, (keys, error)));
        }
        // A fault in a layer's defaults is found in each of its tables.
        let mut seen = HashSet::new();
        all.retain(|(file, (keys, error))| seen.insert((*file, keys.clone(), error.message().to_owned())));
        if all.is_empty() { Ok(()) } else { Err(self.report(all)) }
    }

    /// The file in which the value at these keys is written, and its keys there.
    fn origin_of(&self, keys: Vec<String>) -> (usize, Vec<String>) {
        let mut best = (0, 0, keys.clone());
        let mut consider = |depth: usize, file: usize, own: &[String]| {
            if depth > best.0 {
                best = (depth, file, own.to_vec());
            }
        };
        if let Some(environment) = &self.environment {
            let own = [&[ENVIRONMENTS.to_owned(), environment.clone()], &keys[..]].concat();
            consider(depth_in(&self.files[0].value, &own).saturating_sub(2), 0, &own);
        }
        for (number, file) in self.files.iter().enumerate() {
            consider(depth_in(&file.value, &keys), number, &keys);
        }
        if let [layer, tables, _, rest @ ..] = &keys[..]
            && tables == TABLES
        {
            let own = [&[layer.clone(), DEFAULTS.to_owned()], rest].concat();
            for (number, file) in self.files.iter().enumerate() {
                consider(depth_in(&file.value, &own) + 1, number, &own);
            }
        }
        (best.1, best.2)
    }

    /// `FILE, line N`.
    fn place_of(&self, file: usize, keys: &[String]) -> String {
        let File { name, text, .. } = &self.files[file];
        yaml::line_of(text, keys).map_or_else(|| name.clone(), |line| format!("{name}, line {line}"))
    }

    fn report(&self, problems: Vec<(usize, Problem)>) -> Error {
        let count = problems.len();
        let longest = self.files.iter().map(|file| file.text.len()).max().unwrap_or(0);
        let shown = MAX_PROBLEMS.min((32 << 20) / longest.max(1)).max(1);
        let mut located = Vec::new();
        for (file, (keys, error)) in problems.into_iter().take(shown) {
            located.push((file, yaml::line_of(&self.files[file].text, &keys), keys, error));
        }
        located.sort_by_key(|(file, line, ..)| (*file, *line));

        let mut lines = Vec::new();
        for (file, line, keys, error) in located {
            let mut place = line.map(|line| format!("line {line}: {}: ", keys.join("."))).unwrap_or_default();
            if file > 0 {
                place.insert_str(0, &format!("{}{} ", self.files[file].name, if line.is_some() { ',' } else { ':' }));
            }
            lines.push(format!("{place}{}", error.message()));
            lines.extend(error.help().map(|help| format!("  help: {help}")));
        }
        if count > shown {
            lines.push(format!("and {} more", count - shown));
        }
        Error::config(format!("{} has {count} error(s)", self.files[0].name)).with_details(lines)
    }
}
