//! `pipetree plan`

use std::path::{Path, PathBuf};

use super::output;
use crate::clock::Time;
use crate::text::printable;
use crate::{Error, Pipeline, PlanOptions, Plans, Result, Selection, TablePlan};

#[derive(clap::Args)]
pub struct PlanArguments {
    /// Save each table's SQL as DIR/<schema>.<table>.sql, and the columns of its source beside it
    #[arg(long, value_name = "DIR", value_parser = super::arguments::local_path, group = "saved")]
    out: Option<PathBuf>,
    /// Fail with a diff if the files that --out saved are out of date. Without the extracts it takes their saved columns
    #[arg(long, value_name = "DIR", value_parser = super::arguments::local_path, group = "saved")]
    check: Option<PathBuf>,
    /// With --out or --check: take the columns that are saved, and read only the sources that have none
    #[arg(long, requires = "saved")]
    offline: bool,
    /// Say in plain sentences what a run does to a key, in place of the SQL
    #[arg(long, conflicts_with_all = ["out", "check", "explain"])]
    brief: bool,
    /// Add DataFusion's plans
    #[arg(long)]
    explain: bool,
    /// Save each table's inputs, and a replay.sql that DuckDB runs on them, in DIR/<schema>.<table>/
    #[arg(long, value_name = "DIR", value_parser = super::arguments::local_path)]
    replay: Option<PathBuf>,
    /// Plan for `apply --init`
    #[arg(long, conflicts_with = "rekey")]
    init: bool,
    /// Plan for `apply --rekey`
    #[arg(long)]
    rekey: bool,
    /// Plan for `apply --redo-from`
    #[arg(long, value_name = "DATE", value_parser = super::arguments::time, conflicts_with = "init")]
    redo_from: Option<Time>,
    /// Plan for `apply --current-parents`
    #[arg(long)]
    current_parents: bool,
    /// The run time that a replay gets
    #[arg(long, value_name = "TIME", value_parser = super::arguments::time)]
    as_of: Option<Time>,
    /// Read the tables that are not selected from this other warehouse, and change nothing there
    #[arg(long, value_name = "WAREHOUSE")]
    defer: Option<String>,
    #[command(flatten)]
    selection: Selection,
}

pub async fn run(arguments: PlanArguments, pipeline: &Pipeline) -> Result<bool> {
    let PlanArguments { out, check, offline, brief, explain, replay, .. } = arguments;
    let options = PlanOptions {
        selection: arguments.selection,
        init: arguments.init,
        rekey: arguments.rekey,
        redo_from: arguments.redo_from,
        current_parents: arguments.current_parents,
        as_of: arguments.as_of,
        explain,
        replay: replay.clone(),
        defer: arguments.defer,
        saved_in: out.clone().or(check.clone()),
        saves: out.is_some(),
        offline,
    };
    let plans = pipeline.plan(&options).await?;
    save(&plans)?;
    let mut stale = 0;
    for (at, plan) in plans.tables.iter().enumerate() {
        let remarks: String =
            plan.remarks.iter().map(|remark| comment(&format!("{}: {remark}", plan.table)) + "\n").collect();
        let explanation: String =
            plan.explanation.iter().flat_map(|text| text.lines()).map(|line| comment(line) + "\n").collect();
        let text = match &plan.file {
            Some(path) if out.is_some() => format!("{remarks}{explanation}{}\n", path.display()),
            Some(path) => difference(plan, path).inspect(|_| stale += 1).unwrap_or_default(),
            _ if brief => format!("{}{}", if at > 0 { "\n" } else { "" }, sentences(plan)),
            _ => format!("{}{remarks}{}{explanation}", if at > 0 { "\n" } else { "" }, plan.sql),
        };
        output::print(&text)?;
        replay.iter().for_each(|folder| {
            output::remark(&format!("saved {}", folder.join(&plan.table).join("replay.sql").display()))
        });
    }
    for (table, error) in &plans.failures {
        output::fail(&format!("{table}: {}: {error}", error.kind().name()));
    }
    match check {
        Some(folder) if stale > 0 => {
            let folder = crate::text::shell_word(&folder.to_string_lossy());
            output::fail(&format!(
                "{stale} saved plan(s) in {folder} are out of date\n  help: if the change is meant, run pipetree plan{} --out {folder}{}",
                pipeline.command_arguments(),
                if plans.is_offline { " --offline" } else { "" }
            ));
        }
        Some(_) if plans.failures.is_empty() => {
            output::print(&format!("{} saved plan(s) are up to date.\n", plans.tables.len()))?
        }
        _ => {}
    }
    Ok(stale == 0 && plans.failures.is_empty())
}

/// Writes the files of `plan --out`, and removes those that no longer hold.
pub fn save(plans: &Plans) -> Result<()> {
    for (path, text) in &plans.files {
        match text {
            Some(text) => output::write_file(path, text)?,
            None if path.exists() => {
                std::fs::remove_file(path).map_err(|cause| Error::io(format!("remove {}", path.display()), &cause))?;
            }
            None => {}
        }
    }
    Ok(())
}

/// A line that leaves the output valid SQL, whatever the text is.
fn comment(text: &str) -> String {
    format!("-- {}", printable(text)).trim_end().to_owned()
}

fn sentences(plan: &TablePlan) -> String {
    let mut text = format!("{}\n", printable(&plan.title));
    for sentence in &plan.brief {
        text += &format!("  {}\n", printable(sentence));
    }
    text
}

/// A unified diff from the saved file to the plan, unless they are the same.
pub fn difference(plan: &TablePlan, path: &Path) -> Option<String> {
    // Git may have given the file other line ends.
    let saved = std::fs::read_to_string(path).unwrap_or_default().replace("\r\n", "\n");
    let planned = plan.sql.replace("\r\n", "\n");
    (saved != planned).then(|| {
        let differences = similar::TextDiff::from_lines(&saved, &planned);
        differences.unified_diff().header(&path.to_string_lossy(), "plan").to_string()
    })
}
