//! One value that stands for the past of some tables, up to a run.

use crate::config::TableName;
use crate::project::Project;
use crate::{Error, Result};

/// `RUN-HASH`. The hash covers each table's commits up to that of its last run which is not after this one.
async fn digest_up_to(project: &Project, names: &[TableName], last_run: Option<i64>) -> Result<Option<String>> {
    let mut names = names.to_vec();
    names.sort_by_key(ToString::to_string);
    let mut hasher = blake3::Hasher::new();
    let mut newest = None;
    for name in names {
        let table = project.open(&name).await.map_err(|error| error.at(&name))?;
        let commits = table.commits().await.map_err(|error| error.at(&name))?;
        let mut runs = commits.iter().filter_map(|commit| Some((commit.version, commit.run()?.execution_id)));
        let Some((version, run)) = runs.rfind(|(_, run)| last_run.is_none_or(|last| *run <= last)) else {
            continue;
        };
        newest = newest.max(Some(run));
        let digests = table.checked_digests(&commits[..=version as usize]).await.map_err(|error| error.at(&name))?;
        hasher.update(serde_json::json!([name.to_string(), digests]).to_string().as_bytes());
    }
    Ok(newest.map(|run| format!("{run}-{}", hasher.finalize())))
}

pub async fn digest(project: &Project, names: &[TableName]) -> Result<String> {
    let unloaded = || Error::table("no table has been loaded yet").with_help("load one with `pipetree apply`");
    digest_up_to(project, names, None).await?.ok_or_else(unloaded)
}

pub async fn check_digest(project: &Project, names: &[TableName], expected: &str) -> Result<()> {
    let expected = expected.trim();
    let parts = expected.split_once('-').filter(|(_, hash)| blake3::Hash::from_hex(hash).is_ok());
    let Some(run) = parts.and_then(|(run, _)| run.parse().ok()) else {
        return Err(
            Error::config("--expect is no digest").with_help("give all that `pipetree verify --digest` has printed")
        );
    };
    if digest_up_to(project, names, Some(run)).await?.as_deref() == Some(expected) {
        return Ok(());
    }
    Err(Error::table(format!("the past up to run {run} is not the one that this digest stands for")).with_help(
        "choose the same tables as for --digest; if they are, a commit has been changed, added or lost, so compare the warehouse with a backup",
    ))
}
