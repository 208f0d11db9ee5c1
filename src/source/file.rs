//! One file of an extract, on the local disk or on S3.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use object_store::{GetOptions, ObjectMeta};
use tempfile::{NamedTempFile, TempPath};

use crate::engine::Resources;
use crate::store::Location;
use crate::{Error, ErrorKind, Result};

const DOWNLOAD_PIECE: u64 = 8 << 20;
const DOWNLOADS_AT_ONCE: usize = 4;

#[derive(Debug, Clone)]
pub struct FileRef {
    /// Its name in messages and in the run log.
    pub shown: String,
    pub size: u64,
    /// Its modification time or ETag.
    pub mark: String,
    pub(super) is_secret: bool,
    pub(super) address: Address,
}

#[derive(Debug, Clone)]
pub(super) enum Address {
    Disk(PathBuf),
    Remote(Location, Box<ObjectMeta>),
    /// A Delta table's folder.
    Table(Location),
}

/// A file that can be opened: the file itself, or a copy of one version of it.
#[derive(Debug)]
pub struct Fetched {
    pub shown: String,
    pub size: u64,
    path: PathBuf,
    _copy: Option<Arc<TempPath>>,
}

pub(super) fn mark_of(metadata: &std::fs::Metadata) -> String {
    let since = metadata.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    since.unwrap_or_default().as_nanos().to_string()
}

/// A store's message names the path, so for a secret one only the kind of error is told.
pub(super) fn discreet(error: Error, is_secret: bool) -> Error {
    match error.kind() {
        kind if is_secret => Error::new(kind, "it cannot be read")
            .with_help("check the secret's value, the credentials and the endpoint"),
        _ => error,
    }
}

fn replaced(shown: &str) -> Error {
    Error::new(ErrorKind::Io, format!("{shown} was changed while it was being read"))
        .with_help("run again when the delivery is complete; deliver under another name and then rename")
}

impl FileRef {
    pub(super) async fn fetch(&self, resources: &Resources) -> Result<Fetched> {
        let fetched = |path, copy| Fetched { shown: self.shown.clone(), size: self.size, path, _copy: copy };
        let (location, meta) = match &self.address {
            Address::Disk(path) => return Ok(fetched(path.clone(), None)),
            Address::Remote(location, meta) => (location, meta),
            Address::Table(_) => {
                return Err(Error::source(format!("{} is a Delta table", self.shown)).with_help("use `type: delta`"));
            }
        };
        let spill_failed = |cause| {
            Error::io(format!("copy {} to a temporary file", self.shown), &cause)
                .with_help("set TMPDIR to a disk with room")
        };
        let mut copy = NamedTempFile::new_in(resources.scratch()).map_err(spill_failed)?;
        // Every piece must be of the version that was listed.
        let download = |start: u64| async move {
            let range = (start..meta.size.min(start + DOWNLOAD_PIECE)).into();
            let options = GetOptions { if_match: meta.e_tag.clone(), range: Some(range), ..GetOptions::default() };
            location.store().get_opts(&meta.location, options).await?.bytes().await
        };
        let starts = (0..meta.size.div_ceil(DOWNLOAD_PIECE)).map(|piece| piece * DOWNLOAD_PIECE);
        let mut pieces =
            futures::stream::iter(starts).map(download).buffered(DOWNLOADS_AT_ONCE).map_err(|error| match error {
                object_store::Error::Precondition { .. } | object_store::Error::NotFound { .. } => {
                    replaced(&self.shown)
                }
                other => discreet(other.into(), self.is_secret).at(&self.shown),
            });
        while let Some(piece) = pieces.try_next().await? {
            copy.write_all(&piece).map_err(spill_failed)?;
        }
        let copy = copy.into_temp_path();
        Ok(fetched(copy.to_path_buf(), Some(Arc::new(copy))))
    }

    pub fn is_table(&self) -> bool {
        matches!(self.address, Address::Table(_))
    }

    /// The hash that reading the file would give. `None` for a Delta table, whose mark says it all.
    pub async fn blake3(&self, resources: &Resources) -> Result<Option<String>> {
        if self.is_table() {
            return Ok(None);
        }
        let fetched = self.fetch(resources).await?;
        let hash = move || {
            let mut hasher = blake3::Hasher::new();
            hasher.update_reader(fetched.open()?.file).map_err(|cause| fetched.unreadable(&cause))?;
            Ok(Some(hasher.finalize().to_string()))
        };
        tokio::task::spawn_blocking(hash).await?
    }
}

/// An open file, and what it was like when it was opened.
pub(super) struct Handle {
    pub file: File,
    pub size: u64,
    mark: String,
}

impl Handle {
    /// A file that is renamed over stays readable through its handle. One that is written into does not stay the same.
    pub fn check_unchanged(&self, shown: &str) -> Result<()> {
        let same = self.file.metadata().is_ok_and(|now| now.len() == self.size && mark_of(&now) == self.mark);
        if same { Ok(()) } else { Err(replaced(shown)) }
    }
}

impl Fetched {
    pub(super) fn open(&self) -> Result<Handle> {
        let opened = File::open(&self.path).and_then(|file| Ok((file.metadata()?, file)));
        let (metadata, file) = opened.map_err(|cause| self.unreadable(&cause))?;
        if metadata.len() == 0 {
            return Err(Error::source(format!("{} is empty: it has 0 bytes", self.shown))
                .with_help("this is what a failed delivery looks like; an extract without rows still has its header"));
        }
        Ok(Handle { file, size: metadata.len(), mark: mark_of(&metadata) })
    }

    pub(super) fn unreadable(&self, cause: &io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::PermissionDenied => {
                Error::source(format!("cannot read {}: {cause}", self.shown)).with_help("check its permissions")
            }
            _ if cause.raw_os_error().is_some() => Error::io(format!("read {}", self.shown), cause),
            _ => Error::source(format!("{} is damaged or cut off: {cause}", self.shown))
                .with_help("have it delivered again"),
        }
    }
}
