//! The files in `tests/`.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::Deserialize;

use crate::config::yaml;
use crate::{Error, Result};

pub const FOLDER: &str = "tests";

#[derive(Clone, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Story {
    pub name: String,
    pub steps: Vec<Step>,
}

/// One run. Each map is by table.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    /// By default it is a day after that of the step before.
    pub date: Option<String>,
    /// CSV in place of the extract or the query.
    pub given: IndexMap<String, String>,
    /// All rows as CSV, in any order. It is empty until it is filled in.
    pub expect: IndexMap<String, Option<String>>,
    /// The type of the error.
    pub fails: IndexMap<String, String>,
}

pub struct StoryFile {
    pub path: PathBuf,
    pub text: String,
    pub stories: Vec<Story>,
}

pub fn parse(text: &str) -> Result<Vec<Story>> {
    // This keeps the YAML within its limits, and refuses a key that comes twice.
    yaml::parse(text)?;
    let stories: Option<Vec<Story>> = serde_yaml::from_str(text).map_err(|cause| {
        Error::config(cause.to_string()).with_help(
            "write a list of stories, each with `name` and `steps`; a step has `date`, `given`, `expect` and `fails`",
        )
    })?;
    let stories = stories.unwrap_or_default();
    let expects_nothing =
        |story: &&Story| story.steps.iter().all(|step| step.expect.is_empty() && step.fails.is_empty());
    match stories.iter().find(expects_nothing) {
        Some(story) => Err(Error::config(format!("the story `{}` expects nothing", story.name))
            .with_help("give a step `expect: { TABLE: }`, which --update fills in, or `fails`")),
        None => Ok(stories),
    }
}

impl StoryFile {
    /// Those of the project in this folder, in the order of their names.
    pub fn all(home: &Path) -> Result<Vec<Self>> {
        let folder = home.join(FOLDER);
        let mut paths = Vec::new();
        if folder.is_dir() {
            let failed = |cause| Error::io(format!("list {}", folder.display()), &cause);
            for entry in folder.read_dir().map_err(failed)? {
                paths.push(entry.map_err(failed)?.path());
            }
        }
        paths.retain(|path| path.extension().is_some_and(|end| end == "yaml" || end == "yml"));
        paths.retain(|path| !path.file_name().unwrap_or_default().to_string_lossy().starts_with('.'));
        paths.sort();
        let mut files = Vec::new();
        for path in paths {
            let text = yaml::read_text(&path)?;
            let stories = parse(&text).map_err(|error| error.at(path.display()))?;
            files.push(Self { path, text, stories });
        }
        Ok(files)
    }
}
