//! Runs the scripts in `tests/python`, which check pipetree's output with other programs.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::Output;

/// A virtual environment in the target folder, made on first use.
fn interpreter() -> &'static Path {
    static PYTHON: OnceLock<PathBuf> = OnceLock::new();
    PYTHON.get_or_init(|| {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("python");
        let (python, installed) = (folder.join("bin/python"), folder.join("installed.txt"));
        let wanted = include_str!("../../python/requirements.txt");
        if !python.exists() || std::fs::read_to_string(&installed).ok().as_deref() != Some(wanted) {
            let made = Command::new("python3").args(["-m", "venv", "--clear"]).arg(&folder).output();
            Output::from(made.expect("these tests need python3, with its venv module")).ok();
            let install =
                ["-m", "pip", "install", "--quiet", "--only-binary", ":all:", "-r", "tests/python/requirements.txt"];
            Output::from(Command::new(&python).args(install).output().unwrap()).ok();
            std::fs::write(installed, wanted).unwrap();
        }
        python
    })
}

#[track_caller]
pub fn python(script: &str, arguments: &[&str]) -> Output {
    Output::from(
        Command::new(interpreter()).arg(Path::new("tests/python").join(script)).args(arguments).output().unwrap(),
    )
    .ok()
}
