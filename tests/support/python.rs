//! Runs the scripts in `tests/python`, which check pipetree's output with other programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::Output;

/// The interpreter of a virtual environment in the target folder. It is made anew when its requirements change.
fn environment(name: &str, requirements: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    let (python, installed) = (folder.join("bin/python"), folder.join("installed.txt"));
    let wanted = std::fs::read_to_string(requirements).unwrap();
    if !python.exists() || std::fs::read_to_string(&installed).ok().as_ref() != Some(&wanted) {
        let made = Command::new("python3").args(["-m", "venv", "--clear"]).arg(&folder).output();
        Output::from(made.expect("these tests need python3, with its venv module")).ok();
        let install = ["-m", "pip", "install", "--quiet", "--no-compile", "--only-binary", ":all:", "-r", requirements];
        Output::from(Command::new(&python).args(install).output().unwrap()).ok();
        std::fs::write(installed, wanted).unwrap();
    }
    python
}

#[track_caller]
fn run(python: &Path, script: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new(python);
    command.arg(Path::new("tests/python").join(script)).args(arguments);
    // The test bucket is on loopback, without TLS, and no client is to ask a metadata service about it.
    command.env("AWS_ALLOW_HTTP", "true").env("AWS_EC2_METADATA_DISABLED", "true");
    Output::from(command.output().unwrap()).ok()
}

#[track_caller]
pub fn python(script: &str, arguments: &[&str]) -> Output {
    static PYTHON: OnceLock<PathBuf> = OnceLock::new();
    run(PYTHON.get_or_init(|| environment("python", "tests/python/requirements.txt")), script, arguments)
}

/// dbt and dlt need older packages than the other scripts, and so have an environment of their own.
#[track_caller]
pub fn python_with_other_tools(script: &str, arguments: &[&str]) -> Output {
    static PYTHON: OnceLock<PathBuf> = OnceLock::new();
    run(PYTHON.get_or_init(|| environment("other-tools", "tests/python/other_tools.txt")), script, arguments)
}
