//! Who has started a run, where, how and why.

use std::path::Path;
use std::process::{Command, Stdio};

use crate::model::Cause;

/// `home` is the config's folder. What cannot be found out is left out, and fails no run.
pub fn of_this_process(home: &Path, flags: Vec<String>, reason: Option<String>) -> Cause {
    Cause {
        user_name: whoami::fallible::username().ok(),
        host: whoami::fallible::hostname().ok(),
        flags,
        git_commit: git_commit(home),
        reason,
    }
}

fn git_commit(home: &Path) -> Option<String> {
    let home = std::path::absolute(home.join(".")).ok()?;
    home.ancestors().find(|folder| folder.join(".git").exists())?;
    let mut git = Command::new("git");
    let done = git.args(["rev-parse", "--verify", "HEAD"]).current_dir(home).stdin(Stdio::null()).output().ok()?;
    done.status.success().then(|| String::from_utf8_lossy(&done.stdout).trim().to_owned())
}
