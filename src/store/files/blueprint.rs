//! Lets other processes write files of a commit, as a cluster's executors do.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::names::{STAGING_FOLDER, finished_data_file, origin};
use crate::model::Split;
use crate::store::{DataFile, Location, NewFiles};

/// All that it takes to write some of the [`NewFiles`].
#[derive(Serialize, Deserialize)]
pub struct Blueprint {
    location: Location,
    stem: String,
    split: Split,
    schema: SchemaRef,
    in_files: Vec<usize>,
}

/// What another process has written.
#[derive(Serialize, Deserialize)]
pub struct Finished {
    names: Vec<String>,
    files: Vec<DataFile>,
}

impl Blueprint {
    /// Its files are numbered on from a random number, so that no other attempt has or removes one of their names.
    pub fn for_one_attempt(self) -> Arc<NewFiles> {
        let Self { location, stem, split, schema, in_files } = self;
        Arc::new(NewFiles {
            location,
            stem,
            split,
            schema,
            in_files,
            first_number: uuid::Uuid::new_v4().as_u64_pair().1 >> 1,
            named: Mutex::default(),
            finished: Mutex::default(),
            _in_use: None,
        })
    }
}

impl NewFiles {
    /// A folder for rows that are only on their way. Its name tells `vacuum` which version it is meant for.
    pub fn staging_folder(&self) -> Location {
        self.location.child(STAGING_FOLDER).child(&self.stem)
    }

    pub fn blueprint(&self) -> Blueprint {
        Blueprint {
            location: self.location.clone(),
            stem: self.stem.clone(),
            split: self.split.clone(),
            schema: self.schema.clone(),
            in_files: self.in_files.clone(),
        }
    }

    /// What has been written here, for the process that commits.
    pub fn hand_over(&self) -> Finished {
        Finished { names: self.named.lock().clone(), files: self.finished() }
    }

    /// Removes them, also those that another process has written and not handed over. It takes a listing of the table's folder.
    pub async fn discard_wherever_written(&self) {
        let Some(own) = origin(&self.stem) else { return };
        for name in self.location.names().await.unwrap_or_default() {
            if finished_data_file(&name) == Some(own) {
                // A deletion vector goes with its folder.
                let folder =
                    name.rsplit_once('/').filter(|_| name.ends_with(".bin")).map(|(folder, _)| folder.to_owned());
                self.will_write(folder.unwrap_or(name));
            }
        }
        self.discard().await;
    }

    /// Takes another process's files into the commit.
    pub fn take_in(&self, finished: Finished) {
        self.named.lock().extend(finished.names);
        self.finished.lock().extend(finished.files);
    }
}
