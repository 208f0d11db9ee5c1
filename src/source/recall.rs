//! Finds again the files that a past run has read.

use std::path::Path;

use super::files::{FileDelivery, FileSource};
use super::find::file::FileRef;
use super::find::locate::{self, Found};
use super::given::GivenRows;
use crate::clock::Time;
use crate::config::{Settings, SourceObject, System, SystemPath};
use crate::engine::Resources;
use crate::model::SourceFile;
use crate::{Error, ErrorKind, Result};

const HELP: &str = "if there is a copy of what the run read, name it with --source";

/// What a run recorded of its extract.
pub struct PastFiles<'a> {
    pub files: &'a [SourceFile],
    /// For each of them of which it read only the end, that file as it had been loaded before.
    pub grown_from: &'a [SourceFile],
    pub date: Option<Time>,
    /// Where copies of the files are now, if they are not to be looked for at their recorded paths.
    pub moved_to: Option<&'a str>,
    pub resources: &'a Resources,
}

impl PastFiles<'_> {
    /// The extract of a system's object, to be read with that system's settings.
    pub async fn of_system(&self, system: &System, object: &SourceObject, home: &Path) -> Result<FileDelivery> {
        let (Settings::Files(format, place), SourceObject::Named(object)) = (system.settings()?, object) else {
            let fault = format!("its source is the database {}, whose rows of that time were not kept", system.name);
            return Err(Error::source(fault).with_help("`pipetree plan --replay` saves a database's rows before a run"));
        };
        let FileSource { format, mut place, object, mut home, .. } = FileSource::new(format, place, object, home);
        if let Some(path) = self.moved_to {
            // The part of the path that names members of an archive still holds.
            let members =
                place.pattern.to_ascii_lowercase().find(".zip/").map(|at| &place.pattern[at + ".zip".len()..]);
            let members = if path.to_ascii_lowercase().ends_with(".zip") { members.unwrap_or_default() } else { "" };
            let pattern = format!("{path}{}", members.replace("{date}", "*"));
            place = SystemPath { pattern, ..SystemPath::default() };
            home.clear();
        }
        let extracts = locate::find(&place, &object, &format, &home).await.map_err(with_way_on)?.extracts;
        let is_own = |found: &Found| found.date == self.date || found.date.is_none();
        let mut own = extracts.iter().find(|found| is_own(found)).cloned().unwrap_or_default();
        if !own.files.first().is_some_and(FileRef::is_table) {
            // A file that came late was loaded with a later date than its own.
            for older in extracts.into_iter().filter(|found| found.date < self.date && found.date.is_some()) {
                own.members = own.members.or(older.members);
                own.files.extend(older.files);
            }
        }
        Ok(FileDelivery::new(format, self.among(own).await?))
    }

    /// The files of an import, which was given this path.
    pub async fn of_import(&self, path: &str) -> Result<FileDelivery> {
        let all = FileDelivery::at(self.moved_to.unwrap_or(path)).await.map_err(with_way_on)?;
        Ok(FileDelivery::new(all.format, self.among(all.found).await?))
    }

    /// Leaves of `found` the files that the run read. A path may match more today than it did then.
    async fn among(&self, mut found: Found) -> Result<Found> {
        let mut candidates = std::mem::take(&mut found.files);
        found.date = self.date;
        // A Delta table's hash is known only once it is read.
        if candidates.first().is_some_and(|file| file.is_table()) {
            return Ok(Found { files: candidates, ..found });
        }
        for wanted in self.files {
            let mut same = None;
            for (at, file) in candidates.iter().enumerate() {
                let may_be_it = file.size == wanted.size && (self.moved_to.is_some() || file.shown == wanted.path);
                if may_be_it && file.blake3(self.resources).await?.as_ref() == Some(&wanted.blake3) {
                    same = Some(at);
                    break;
                }
            }
            let Some(at) = same else {
                let is_there = candidates.iter().any(|file| file.shown == wanted.path);
                return Err(match self.moved_to {
                    Some(path) => {
                        Error::source(format!("no file at {path} has the hash that {} had in that run", wanted.path))
                            .with_help(format!(
                                "name a copy of it, which has {} bytes and the BLAKE3 hash {}",
                                wanted.size, wanted.blake3
                            ))
                    }
                    None if is_there => changed(&wanted.path),
                    None => Error::source(format!("{} is gone", wanted.path)).with_help(HELP),
                });
            };
            let grown_from = self.grown_from.iter().find(|earlier| earlier.path == wanted.path).cloned();
            found.files.push(FileRef { grown_from, ..candidates.remove(at) });
        }
        Ok(found)
    }
}

fn with_way_on(error: Error) -> Error {
    if error.kind() == ErrorKind::Source { error.with_help(HELP) } else { error }
}

fn changed(path: &str) -> Error {
    Error::source(format!("{path} has changed since that run: it no longer has the recorded hash")).with_help(HELP)
}

/// Fails unless the bytes that have just been `read` are those that the run `recorded`.
pub fn check_same_files(read: &[SourceFile], recorded: &[SourceFile]) -> Result<()> {
    if GivenRows::were_read(recorded) && read != recorded {
        return Err(Error::source("the given rows are not those of that run: their hash differs")
            .with_help("give the same rows, with the same columns and types"));
    }
    for (at, then) in recorded.iter().enumerate() {
        if read.len() != recorded.len() || read[at].blake3 != then.blake3 {
            return Err(changed(&then.path));
        }
    }
    Ok(())
}
