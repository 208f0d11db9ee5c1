//! `include`: adds the systems, the tables and the settings of other files.

use std::path::{Path, PathBuf};

use serde_yaml::Value;

use super::{DEFAULTS, Document, ENVIRONMENTS, File, INCLUDE, NOTIFICATIONS, SYSTEMS, TABLES, VARS, depth_in};
use crate::config::node::scalar;
use crate::config::setting::{Setting, Texts};
use crate::config::yaml;
use crate::{Error, Result};

/// The files that a glob names, in the order of their names.
fn files_of(pattern: &str, folder: &Path) -> Result<Vec<PathBuf>> {
    let whole = Path::new(&glob::Pattern::escape(&folder.to_string_lossy())).join(pattern);
    let options = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let found = glob::glob_with(&whole.to_string_lossy(), options).map_err(|cause| {
        Error::config(format!("`{pattern}` is not a glob: {}", cause.msg)).with_help("write it like tables/*.yaml")
    })?;
    let mut files = found.collect::<Result<Vec<_>, _>>().map_err(|cause| Error::config(cause.to_string()))?;
    files.retain(|file| !file.is_dir());
    if files.is_empty() {
        return Err(Error::config(format!("`{pattern}` matches no file"))
            .with_help("it starts at the folder of the file that has it; correct it, or remove it"));
    }
    Ok(files)
}

/// Whether several files may each have some of the keys under these.
fn is_shared(keys: &[String]) -> bool {
    match keys {
        [] => true,
        [top] => top != NOTIFICATIONS,
        [top, inner] => top != DEFAULTS && top != SYSTEMS && inner == TABLES,
        _ => false,
    }
}

/// Adds the keys of `more` to `all`, and gives the paths of those that both have.
fn join(all: &mut Value, more: &Value, keys: &mut Vec<String>) -> Vec<Vec<String>> {
    if all.is_null() && is_shared(keys) {
        *all = more.clone();
        return Vec::new();
    }
    let (Some(all), Some(more), true) = (all.as_mapping_mut(), more.as_mapping(), is_shared(keys)) else {
        return if more.is_null() && is_shared(keys) { Vec::new() } else { vec![keys.clone()] };
    };
    let mut twice = Vec::new();
    for (key, value) in more {
        keys.push(scalar(key).unwrap_or_default());
        match all.get_mut(key) {
            Some(known) => twice.extend(join(known, value, keys)),
            None => _ = all.insert(key.clone(), value.clone()),
        }
        keys.pop();
    }
    twice
}

impl Document {
    /// Adds what the file with this number includes. `chain` has the files by which that one was reached, and itself.
    pub(super) fn add_includes(&mut self, number: usize, folder: &Path, chain: &mut Vec<PathBuf>) {
        let Some(mut written) = self.files[number].value.get(INCLUDE).filter(|value| !value.is_null()).cloned() else {
            return;
        };
        let earlier = self.remarks.problems.borrow().len();
        let spot = self.spot(&[INCLUDE]);
        self.variables.expand_all(&mut written, &spot);
        let patterns = Texts::read(&self.node(&written, &[INCLUDE])).unwrap_or_default();
        let found: Vec<_> = patterns.0.iter().filter_map(|pattern| spot.check(files_of(pattern, folder))).collect();
        let problems = self.remarks.problems.borrow_mut().split_off(earlier);
        self.placed.extend(problems.into_iter().map(|problem| (number, problem)));

        for (path, is_among_others) in found.iter().flat_map(|files| files.iter().map(|path| (path, files.len() > 1))) {
            let real = path.canonicalize().unwrap_or_else(|_| path.clone());
            let outcome = match chain.iter().position(|outer| *outer == real) {
                // A glob such as *.yaml also finds the file that has it.
                Some(at) if at + 1 == chain.len() && is_among_others => Ok(()),
                Some(at) => Err(cycle(&chain[at..])),
                None => self.add_file(path, real, chain),
            };
            self.placed.extend(outcome.err().map(|error| (number, (vec![INCLUDE.to_owned()], error))));
        }
    }

    fn add_file(&mut self, path: &Path, real: PathBuf, chain: &mut Vec<PathBuf>) -> Result<()> {
        if !self.included.insert(real.clone()) {
            return Ok(());
        }
        let name = path.display().to_string();
        let text = yaml::read_text(path)?;
        let value = yaml::parse(&text).map_err(|error| error.at(&name))?;
        if !value.is_mapping() && !value.is_null() {
            return Err(Error::config(format!("{name} is no mapping of keys to values"))
                .with_help("write it like the config itself, as in `bronze: { tables: { … } }`"));
        }
        let number = self.files.len();
        let mut own = value.clone();
        self.files.push(File { name, text, value });

        for key in [INCLUDE, VARS, ENVIRONMENTS] {
            if own.as_mapping_mut().and_then(|keys| keys.shift_remove(key)).is_some() && key != INCLUDE {
                let error = Error::config("an included file cannot have this")
                    .with_help(format!("move it to {}", self.files[0].name));
                self.placed.push((number, (vec![key.to_owned()], error)));
            }
        }
        for keys in join(&mut self.value, &own, &mut Vec::new()) {
            let first = self.files.iter().position(|file| depth_in(&file.value, &keys) == keys.len()).unwrap_or(0);
            let error = Error::config(format!("this is also in {}", self.place_of(first, &keys)))
                .with_help("keep one of the two, or give one another name");
            self.placed.push((number, (keys, error)));
        }

        chain.push(real);
        self.add_includes(number, path.parent().unwrap_or(Path::new("")), chain);
        chain.pop();
        Ok(())
    }
}

fn cycle(files: &[PathBuf]) -> Error {
    let names: Vec<_> =
        files.iter().chain(&files[..1]).map(|file| file.file_name().unwrap_or_default().to_string_lossy()).collect();
    Error::config(format!("these files include each other in a cycle: {}", names.join(" → ")))
        .with_help("remove one of those includes")
}
