//! Takes files into a commit that other processes have written, as a cluster's executors do.

use std::fs::File;
use std::io;
use std::path::Path;

use futures::TryStreamExt;

use super::names::STAGING_FOLDER;
use super::writer::Written;
use crate::model::Split;
use crate::store::io::durable::sync_folder;
use crate::store::{Location, NewFiles};
use crate::{Error, ErrorKind, Result};

/// Syncs a file, and then each folder from its own up to `top`.
fn sync_below(top: &Path, name: &str) -> io::Result<()> {
    let file = top.join(name);
    File::open(&file)?.sync_all()?;
    file.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).try_for_each(sync_folder)
}

impl NewFiles {
    /// A folder for rows that are only on their way. Its name tells `vacuum` which version it is meant for.
    pub fn staging_folder(&self) -> Location {
        self.location.child(STAGING_FOLDER).child(&self.stem)
    }

    pub fn split(&self) -> &Split {
        &self.split
    }

    /// A folder for one task's files, by name and as a location.
    pub fn next_folder(&self, first_group: bool) -> (String, Location) {
        let name = self.next_name(first_group, "");
        (name.clone(), self.location.child(&name))
    }

    /// Takes the files in such a folder into the commit, and counts their rows.
    pub async fn adopt_folder(&self, name: &str, first_group: bool) -> Result<usize> {
        let folder = self.location.child(name);
        let mut rows = 0;
        for (file, meta) in folder.list().try_collect::<Vec<_>>().await? {
            let unreadable = |cause| Error::new(ErrorKind::Io, format!("{folder}/{file} cannot be read: {cause}"));
            let footer = folder.read_footer(&file, meta.size).await.map_err(unreadable)?;
            let rows_in_file = usize::try_from(footer.file_metadata().num_rows()).unwrap_or(0);
            if rows_in_file == 0 {
                folder.remove(&[file]).await?;
                continue;
            }
            // A column is found by its name, so one with another name would read as NULL.
            let names: Vec<_> = footer.file_metadata().schema().get_fields().iter().map(|field| field.name()).collect();
            if names != self.names_in_files() {
                let fault = format!("the cluster has written {folder}/{file} with the columns {names:?}");
                return Err(Error::internal(fault));
            }
            rows += rows_in_file;
            let path = format!("{name}/{file}");
            if let Some(table) = self.location.on_disk() {
                sync_below(&table, &path).map_err(|cause| Error::io(format!("sync {folder}/{file}"), &cause))?;
            }
            self.adopt(Written { path, size: meta.size, blake3: None }, &footer, first_group)?;
        }
        Ok(rows)
    }

    /// Reads each adopted file, to record its hash.
    pub async fn hash_adopted(&self) -> Result<()> {
        let files = std::mem::take(&mut *self.finished.lock());
        for mut file in files {
            let Some(bytes) = self.location.read(&file.path).await? else {
                let message = format!("{}/{} is gone before its commit", self.location, file.path);
                return Err(Error::new(ErrorKind::Io, message).with_help("run it again"));
            };
            file.blake3 = Some(tokio::task::spawn_blocking(move || blake3::hash(&bytes).to_string()).await?);
            self.finished.lock().push(file);
        }
        Ok(())
    }
}
