//! A temporary folder that does not outlive its run, even if the run is killed.
//!
//! A run holds a lock on its folder. The next run removes every such folder that nobody holds.

use std::fs::{self, File};
use std::path::Path;

use tempfile::TempDir;

use crate::{Error, Result};

const PREFIX: &str = "pipetree-scratch-";
const LOCK: &str = "lock";

#[derive(Debug)]
pub struct Scratch {
    folder: TempDir,
    _lock: File,
}

impl Scratch {
    pub fn create_in(parent: &Path) -> Result<Self> {
        remove_abandoned(parent);
        let create = || {
            let mut builder = tempfile::Builder::new();
            // It holds copies of extracts and the files of a dry run, which other users of the machine must not read.
            #[cfg(unix)]
            builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
            let folder = builder.prefix(PREFIX).tempdir_in(parent)?;
            // The lock gets its name only once it is held, or another run could take the folder for abandoned.
            let lock = tempfile::NamedTempFile::new_in(&folder)?;
            lock.as_file().lock()?;
            let lock = lock.persist(folder.path().join(LOCK))?;
            Ok(Self { folder, _lock: lock })
        };
        create().map_err(|cause| {
            Error::io(format!("create a folder in {}", parent.display()), &cause)
                .with_help("set TMPDIR to a folder with room")
        })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

fn remove_abandoned(parent: &Path) {
    let entries = fs::read_dir(parent).into_iter().flatten().flatten();
    for entry in entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        let is_folder = entry.file_type().is_ok_and(|data_type| data_type.is_dir());
        if is_folder && File::open(entry.path().join(LOCK)).is_ok_and(|lock| lock.try_lock().is_ok()) {
            fs::remove_dir_all(entry.path()).ok();
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    #[test]
    fn only_its_owner_can_open_the_folder() {
        let scratch = super::Scratch::create_in(&std::env::temp_dir()).unwrap();
        assert_eq!(scratch.path().metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
}
