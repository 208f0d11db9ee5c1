//! `test`: runs the project's stories, each in a temporary warehouse.

mod events;
mod rows;
mod stage;
mod story;
mod update;

use std::path::PathBuf;

use futures::StreamExt;

use self::stage::Stage;
use self::story::{Story, StoryFile};
use self::update::Filling;
use crate::project::Project;
use crate::{Error, Result};

const STORIES_AT_ONCE: usize = 4;

/// The options of [`Pipeline::test`](crate::Pipeline::test).
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct TestOptions {
    /// Only the stories that have one of these texts in their name or in that of their file.
    pub only: Vec<String>,
    /// Write what the tables have into each `expect` that differs.
    pub update: bool,
}

/// How one story went.
#[derive(Debug, Clone, serde::Serialize)]
#[non_exhaustive]
pub struct StoryOutcome {
    /// Its `name`.
    pub name: String,
    /// The file that has it.
    pub file: PathBuf,
    /// What went otherwise than it says, each as one or more lines. It has passed if there is none.
    pub faults: Vec<String>,
    /// How many of its expectations have been written anew.
    pub updated: usize,
}

/// What a story's run has found.
#[derive(Default)]
struct Findings {
    faults: Vec<String>,
    fillings: Vec<Filling>,
}

/// `number` is its place in its file.
async fn tell(project: &Project, story: &Story, number: usize, updates: bool) -> Result<Findings> {
    let mut stage = Stage::new(&project.config, story)?;
    let mut findings = Findings::default();
    for (at, step) in story.steps.iter().enumerate() {
        let place = format!("step {}", at + 1);
        let faults = stage.run(step).await.map_err(|error| error.at(&place))?;
        // After a run that went wrong, the rows tell nothing.
        if !faults.is_empty() {
            findings.faults.extend(faults.iter().map(|fault| format!("{place}: {fault}")));
            break;
        }
        for (table, expected) in &step.expect {
            let found = stage.rows_of(table).await;
            let compared = found.and_then(|found| rows::compare(expected.as_deref().unwrap_or_default(), &found));
            match compared.map_err(|error| error.at(format!("{place}: {table}")))? {
                None => {}
                Some(difference) if updates => {
                    findings.fillings.push(Filling {
                        story: number,
                        step: at,
                        table: table.clone(),
                        csv: difference.csv,
                    });
                }
                Some(difference) => findings.faults.push(format!("{place}: {table} {}", difference.text)),
            }
        }
    }
    Ok(findings)
}

pub async fn test(project: &Project, options: &TestOptions) -> Result<Vec<StoryOutcome>> {
    let files = StoryFile::all(&project.config.home)?;
    let mut chosen = Vec::new();
    for file in &files {
        for (number, story) in file.stories.iter().enumerate() {
            let is_named = |text: &String| story.name.contains(text) || file.path.to_string_lossy().contains(text);
            if options.only.is_empty() || options.only.iter().any(is_named) {
                chosen.push((file, number, story));
            }
        }
    }
    if chosen.is_empty() {
        let folder = project.config.home.join(story::FOLDER);
        let such = if options.only.is_empty() { "" } else { " of such a name" };
        return Err(Error::config(format!("{}/*.yaml has no story{such}", folder.display())).with_help(
            "write a list of stories there, each with a `name` and `steps` that have `given` and `expect`",
        ));
    }

    let begin = |&(_, number, story): &(&StoryFile, usize, &Story)| {
        let (project, story, updates) = (project.clone(), story.clone(), options.update);
        crate::engine::runtime::run(move || async move { tell(&project, &story, number, updates).await })
    };
    let all: Vec<_> = futures::stream::iter(chosen.iter().map(begin)).buffered(STORIES_AT_ONCE).collect().await;

    let mut outcomes = Vec::new();
    let mut fillings = Vec::new();
    for ((file, _, story), findings) in chosen.into_iter().zip(all) {
        let findings =
            findings.unwrap_or_else(|error| Findings { faults: vec![error.to_string()], ..Findings::default() });
        let updated = findings.fillings.len();
        outcomes.push(StoryOutcome {
            name: story.name.clone(),
            file: file.path.clone(),
            faults: findings.faults,
            updated,
        });
        fillings.extend(findings.fillings.into_iter().map(|filling| (&file.path, filling)));
    }
    for file in &files {
        let own: Vec<_> = fillings.iter().filter(|(path, _)| **path == file.path).map(|(_, filling)| filling).collect();
        if !own.is_empty() {
            update::fill_in(file, &own).map_err(|error| error.at(file.path.display()))?;
        }
    }
    Ok(outcomes)
}
