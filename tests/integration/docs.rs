//! The commands of the tutorial and the README give what those pages show.

use std::path::Path;
use std::process::Command;

use regex::Regex;

use crate::support::{Output, Project};

fn shell(project: &Project, script: &str) -> Output {
    let binaries = Path::new(env!("CARGO_BIN_EXE_pipetree")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), std::env::var("PATH").unwrap());
    let mut command = Command::new("sh");
    command.args(["-ec", &format!("exec 2>&1\n{script}")]).env("PATH", path).env_remove("RUST_BACKTRACE");
    command.current_dir(project.path("")).output().unwrap().into()
}

/// Ids of runs, durations and empty lines differ from run to run, or do not matter.
fn steady(text: &str) -> String {
    let text = Regex::new(r"\b\d{15}\b").unwrap().replace_all(text, "ID");
    let text = Regex::new(r" \(\d+\.\d s\)").unwrap().replace_all(&text, "");
    text.lines().map(str::trim_end).filter(|line| !line.is_empty()).map(|line| format!("{line}\n")).collect()
}

/// Runs each command of a `console` block, and gives their number. A line `...` stands for any lines.
fn check_transcript(project: &Project, block: &str) -> usize {
    let steps: Vec<_> = format!("\n{block}").split("\n$ ").skip(1).map(str::to_owned).collect();
    for step in &steps {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let done = shell(project, command);
        let pattern = regex::escape(&steady(expected)).replace("\\.\\.\\.\n", "(?:.*\n)*");
        assert!(
            Regex::new(&format!("^{pattern}$")).unwrap().is_match(&steady(&done.stdout)),
            "$ {command}\n{}",
            done.stdout
        );
        if !expected.contains("error: ") {
            done.ok();
        }
    }
    steps.len()
}

fn blocks_of(page: &str) -> Vec<(String, String)> {
    let text = std::fs::read_to_string(page).unwrap();
    let fenced = Regex::new(r"(?s)```(\w+)\n(.*?)```").unwrap();
    fenced.captures_iter(&text).map(|block| (block[1].to_owned(), block[2].to_owned())).collect()
}

#[test]
fn the_tutorial_runs_as_it_is_written() {
    let project = Project::empty();
    let mut commands = 0;
    for (language, block) in blocks_of("docs/tutorial.md") {
        match language.as_str() {
            "sh" => _ = shell(&project, &block).ok(),
            "console" => commands += check_transcript(&project, &block),
            other => panic!("a block of {other} would not be run"),
        }
    }
    assert!(commands >= 10, "{commands}");
}

#[test]
fn the_readme_shows_what_the_example_gives() {
    let project = Project::copy_of(Path::new("examples/product"));
    let load = "for day in 1 2 3; do cp deliveries/$day.csv product.csv; pipetree apply --as-of 2025-03-0$day; done";
    shell(&project, load).ok();
    let transcripts = blocks_of("README.md").into_iter().filter(|(language, _)| language == "console");
    let commands: usize = transcripts.map(|(_, block)| check_transcript(&project, &block)).sum();
    assert!(commands >= 2, "{commands}");
}
