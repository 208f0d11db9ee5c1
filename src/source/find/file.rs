//! One file of an extract, on the local disk, in a bucket or in an archive.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use object_store::{ObjectMeta, ObjectStoreExt};
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempPath};

use super::archive::{Member, Unpacking};
use super::cursor::Cursor;
use super::download::{Download, Object};
use super::partitions::FolderColumn;
use crate::clock::Time;
use crate::engine::Resources;
use crate::model::SourceFile;
use crate::store::Location;
use crate::{Error, ErrorKind, Result};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FileRef {
    /// Its name in messages and in the run log.
    pub shown: String,
    pub size: u64,
    /// Its modification time or ETag.
    pub mark: String,
    pub modified: Option<Time>,
    pub(in crate::source) folders: Vec<FolderColumn>,
    pub(in crate::source) is_zip: bool,
    pub(in crate::source) is_secret: bool,
    pub(in crate::source) address: Address,
    /// The file as it was loaded before, if it has only grown since. Those bytes are then passed over.
    pub(in crate::source) grown_from: Option<SourceFile>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Address {
    Disk(PathBuf),
    Remote(Location, #[serde(with = "super::download::sent_meta")] Box<ObjectMeta>),
    /// A Delta table's folder.
    Table(Location),
}

/// A file that can be opened, on a thread that may block.
#[derive(Debug)]
pub struct Readable {
    pub shown: String,
    pub size: u64,
    pub(in crate::source) folders: Vec<FolderColumn>,
    pub(in crate::source) grown_from: Option<SourceFile>,
    /// What it has held without its compression. That is set once a file that has one is read to its end.
    pub(in crate::source) unpacked: Arc<OnceLock<SourceFile>>,
    origin: FileHome,
    listed: Option<FileRef>,
    /// A format that is not read from front to back gets a copy in the scratch folder, unless it is on the disk.
    scratch: PathBuf,
    copy: OnceLock<Result<TempPath>>,
}

#[derive(Debug)]
enum FileHome {
    Disk(PathBuf),
    Remote(Box<Object>),
    Packed(Member),
}

pub fn mark_of(metadata: &std::fs::Metadata) -> String {
    let since = metadata.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
    since.unwrap_or_default().as_nanos().to_string()
}

/// A store's message names the path, so for a secret one only the kind of error is told.
pub fn discreet(error: Error, is_secret: bool) -> Error {
    match error.kind() {
        kind if is_secret => Error::new(kind, "it cannot be read")
            .with_help("check the secret's value, the credentials and the endpoint"),
        _ => error,
    }
}

pub fn replaced(shown: &str) -> Error {
    Error::new(ErrorKind::Io, format!("{shown} was changed while it was being read"))
        .with_help("run again when the delivery is complete; deliver under another name and then rename")
}

fn from_download(cause: &io::Error) -> Option<Error> {
    cause.get_ref()?.downcast_ref().cloned()
}

impl FileRef {
    /// When it was first written, under whatever name. A bucket does not tell that, nor does every disk.
    pub(in crate::source) fn created(&self) -> Option<Time> {
        let Address::Disk(path) = &self.address else { return None };
        std::fs::metadata(path).and_then(|metadata| metadata.created()).ok().map(Time::from)
    }

    /// Its mark, with the time at which a disk last saw any change to it. No program can set that one.
    pub(in crate::source) fn strict_mark(&self) -> String {
        let Address::Disk(path) = &self.address else { return self.mark.clone() };
        let changed = std::fs::metadata(path).map(|now| (now.ctime(), now.ctime_nsec())).unwrap_or_default();
        format!("{} {}.{}", self.mark, changed.0, changed.1)
    }

    pub(in crate::source) fn readable(&self, resources: &Resources) -> Result<Readable> {
        let origin = match &self.address {
            Address::Disk(path) => FileHome::Disk(path.clone()),
            Address::Remote(location, meta) => {
                let object = Object {
                    location: location.clone(),
                    meta: meta.as_ref().clone(),
                    shown: self.shown.clone(),
                    is_secret: self.is_secret,
                    runtime: tokio::runtime::Handle::current(),
                    stop: resources.stop.clone(),
                };
                FileHome::Remote(Box::new(object))
            }
            Address::Table(_) => {
                return Err(Error::source(format!("{} is a Delta table", self.shown)).with_help("use `type: delta`"));
            }
        };
        let Self { shown, size, folders, grown_from, .. } = self.clone();
        let scratch = resources.scratch().to_owned();
        Ok(Readable {
            shown,
            size,
            folders,
            grown_from,
            unpacked: Arc::default(),
            origin,
            listed: Some(self.clone()),
            scratch,
            copy: OnceLock::new(),
        })
    }

    /// Whether this process finds the file, and can read it, as it was when it was listed.
    pub(in crate::source) async fn is_as_listed(&self) -> bool {
        match &self.address {
            Address::Disk(path) => {
                let now = File::open(path).and_then(|file| file.metadata());
                now.is_ok_and(|now| now.len() == self.size && mark_of(&now) == self.mark)
            }
            Address::Remote(location, meta) => {
                let now = location.store().head(&meta.location).await;
                let tag = |meta: &ObjectMeta| meta.e_tag.as_deref().map(|tag| tag.trim_matches('"').to_owned());
                now.is_ok_and(|now| now.size == meta.size && tag(&now) == tag(meta))
            }
            Address::Table(_) => false,
        }
    }

    pub fn is_table(&self) -> bool {
        matches!(self.address, Address::Table(_))
    }

    /// The hash that reading the file would give. `None` for a Delta table, whose mark says it all.
    pub async fn blake3(&self, resources: &Resources) -> Result<Option<String>> {
        if self.is_table() {
            return Ok(None);
        }
        Ok(self.hashes_of_starts(vec![u64::MAX], resources).await?.pop())
    }

    /// For each of these sizes, which ascend, the hash of that many of its first bytes.
    pub(in crate::source) async fn hashes_of_starts(
        &self,
        sizes: Vec<u64>,
        resources: &Resources,
    ) -> Result<Vec<String>> {
        let file = self.readable(resources)?;
        let hash = move || {
            let mut bytes = file.stream()?;
            let mut hasher = blake3::Hasher::new();
            let mut hashes = Vec::new();
            for size in sizes {
                let more = bytes.by_ref().take(size - hasher.count());
                hasher.update_reader(more).map_err(|cause| file.unreadable(&cause))?;
                hashes.push(hasher.finalize().to_string());
            }
            Ok(hashes)
        };
        tokio::task::spawn_blocking(hash).await?
    }
}

/// A file's bytes from front to back.
pub enum Stream {
    Disk(Cursor),
    Remote(Box<Download>),
    Packed(Unpacking),
}

impl Stream {
    /// A download asks for one version throughout, and an archive is checked as a whole.
    pub fn check_unchanged(&self, shown: &str) -> Result<()> {
        if let Self::Disk(cursor) = self { cursor.check_unchanged(shown) } else { Ok(()) }
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self {
            Self::Disk(cursor) => cursor.read(buffer),
            Self::Remote(download) => download.read(buffer),
            Self::Packed(member) => member.read(buffer),
        }
    }
}

impl Readable {
    /// A member of this archive. `name` is its path there.
    pub(in crate::source) fn member(&self, member: Member, name: &str, size: u64, folders: Vec<FolderColumn>) -> Self {
        Self {
            shown: format!("{}/{name}", self.shown),
            size,
            folders: [self.folders.clone(), folders].concat(),
            grown_from: None,
            unpacked: Arc::default(),
            origin: FileHome::Packed(member),
            listed: None,
            scratch: self.scratch.clone(),
            copy: OnceLock::new(),
        }
    }

    pub(in crate::source) fn stream(&self) -> Result<Stream> {
        match &self.origin {
            FileHome::Disk(_) => self.cursor().map(Stream::Disk),
            FileHome::Remote(object) => {
                self.check_not_empty(self.size)?;
                Ok(Stream::Remote(Box::new(Download::new(object.as_ref().clone()))))
            }
            FileHome::Packed(member) => {
                self.check_not_empty(self.size)?;
                member.unpack().map(Stream::Packed).map_err(|cause| self.unreadable(&cause))
            }
        }
    }

    /// Some of its bytes, from front to back.
    pub(in crate::source) fn range(&self, bytes: Range<u64>) -> Result<Box<dyn Read + Send>> {
        Ok(match &self.origin {
            FileHome::Remote(object) => Box::new(Download::of_range(object.as_ref().clone(), bytes)),
            _ => Box::new(self.cursor()?.at(bytes.start).take(bytes.end - bytes.start)),
        })
    }

    /// Opens it for one who wants only parts of it, so that an object in a bucket is not copied.
    pub(in crate::source) fn cursor_in_place(&self) -> Result<Cursor> {
        let FileHome::Remote(object) = &self.origin else { return self.cursor() };
        self.check_not_empty(self.size)?;
        Ok(Cursor::remote(object.as_ref().clone()))
    }

    /// Why no executor is to be told of it, if none is.
    pub(in crate::source) fn reason_to_read_here(&self) -> Option<&'static str> {
        match &self.listed {
            None => Some("it is in a zip archive"),
            Some(listed) if listed.is_secret => Some("its path is a secret"),
            Some(FileRef { address: Address::Disk(path), .. }) if path.to_str().is_none() => {
                Some("its path is not UTF-8")
            }
            Some(_) => None,
        }
    }

    /// The file as another process can find it. `None` for a member of an archive.
    pub(in crate::source) fn as_listed(&self) -> Option<FileRef> {
        let mut listed = FileRef { folders: self.folders.clone(), ..self.listed.clone()? };
        if let Address::Disk(path) = &mut listed.address {
            *path = std::path::absolute(&path).unwrap_or_else(|_| path.clone());
        }
        Some(listed)
    }

    /// Opens it for a format that is not read from front to back.
    pub(in crate::source) fn cursor(&self) -> Result<Cursor> {
        let path: &Path = match &self.origin {
            FileHome::Disk(path) => path,
            _ => self.copy.get_or_init(|| self.copy_into(&self.scratch)).as_ref().map_err(Error::clone)?,
        };
        let cursor = File::open(path).and_then(Cursor::on_disk).map_err(|cause| self.unreadable(&cause))?;
        self.check_not_empty(cursor.size())?;
        Ok(cursor)
    }

    fn copy_into(&self, folder: &Path) -> Result<TempPath> {
        let mut bytes = self.stream()?;
        let mut copy = || {
            let mut file = io::BufWriter::with_capacity(1 << 20, NamedTempFile::new_in(folder)?);
            io::copy(&mut bytes, &mut file)?;
            Ok(file.into_inner()?.into_temp_path())
        };
        copy().map_err(|cause: io::Error| {
            from_download(&cause).unwrap_or_else(|| {
                Error::io(format!("copy {} to a temporary file", self.shown), &cause)
                    .with_help("set TMPDIR to a disk with room")
            })
        })
    }

    fn check_not_empty(&self, size: u64) -> Result<()> {
        if size > 0 {
            return Ok(());
        }
        Err(Error::source(format!("{} is empty: it has 0 bytes", self.shown))
            .with_help("this is what a failed delivery looks like; an extract without rows still has its header"))
    }

    pub(in crate::source) fn unreadable(&self, cause: &io::Error) -> Error {
        if let Some(error) = from_download(cause) {
            return error;
        }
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
