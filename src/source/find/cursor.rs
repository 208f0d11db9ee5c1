//! An open file that is read from any place, and by several threads.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;

use super::download::{Download, Object};
use super::file::{Readable, mark_of, replaced};
use crate::Result;
use crate::model::SourceFile;

/// An object in a bucket is fetched in pieces of this size, of which so many are kept.
const FETCHED_BYTES: u64 = 1 << 20;
const KEPT_PIECES: usize = 256;

#[derive(Debug)]
enum Handle {
    Disk(File),
    /// The pieces that were fetched last, each with its place.
    Remote(Box<Object>, Mutex<VecDeque<(u64, Bytes)>>),
}

/// A place in a file. Its copies read through the same handle.
#[derive(Debug, Clone)]
pub struct Cursor {
    handle: Arc<Handle>,
    /// The file's size, and its modification time or ETag, when it was opened.
    version: (u64, Arc<str>),
    position: u64,
}

impl Cursor {
    pub(super) fn on_disk(file: File) -> io::Result<Self> {
        let metadata = file.metadata()?;
        Ok(Self {
            handle: Arc::new(Handle::Disk(file)),
            version: (metadata.len(), mark_of(&metadata).into()),
            position: 0,
        })
    }

    pub(super) fn remote(object: Object) -> Self {
        let version = (object.meta.size, object.meta.e_tag.as_deref().unwrap_or_default().into());
        Self { handle: Arc::new(Handle::Remote(Box::new(object), Mutex::default())), version, position: 0 }
    }

    pub fn at(&self, position: u64) -> Self {
        Self { position, ..self.clone() }
    }

    pub fn size(&self) -> u64 {
        self.version.0
    }

    /// Two cursors of one path have the same bytes if they have the same version.
    pub fn version(&self) -> (u64, String) {
        (self.version.0, self.version.1.to_string())
    }

    /// A file that is renamed over stays readable through its handle. One that is written into does not stay the same.
    ///
    /// A bucket is asked for one version throughout.
    pub fn check_unchanged(&self, shown: &str) -> Result<()> {
        let Handle::Disk(file) = self.handle.as_ref() else { return Ok(()) };
        let is_same = file.metadata().is_ok_and(|now| (now.len(), mark_of(&now)) == self.version());
        if is_same { Ok(()) } else { Err(replaced(shown)) }
    }

    /// Some bytes that the file had when it was opened.
    pub fn bytes(&self, range: Range<u64>, file: &Readable) -> Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(range.end - range.start).unwrap_or(usize::MAX)];
        match self.at(range.start).read_exact(&mut bytes) {
            Ok(()) => Ok(bytes),
            Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => Err(replaced(&file.shown)),
            Err(cause) => Err(file.unreadable(&cause)),
        }
    }

    /// Hashes the file, once all that is wanted of it has been read.
    pub fn finish(&self, file: &Readable) -> Result<SourceFile> {
        let mut hasher = blake3::Hasher::new();
        hasher.update_reader(self.at(0)).map_err(|cause| file.unreadable(&cause))?;
        self.check_unchanged(&file.shown)?;
        Ok(SourceFile { path: file.shown.clone(), size: hasher.count(), blake3: hasher.finalize().to_string() })
    }
}

/// The piece of an object that begins at this place.
fn fetched(object: &Object, kept: &Mutex<VecDeque<(u64, Bytes)>>, start: u64) -> io::Result<Bytes> {
    if let Some((_, piece)) = kept.lock().iter().rfind(|(place, _)| *place == start) {
        return Ok(piece.clone());
    }
    let mut piece = Vec::new();
    Download::of_range(object.clone(), start..object.meta.size.min(start + FETCHED_BYTES)).read_to_end(&mut piece)?;
    let piece = Bytes::from(piece);
    let mut kept = kept.lock();
    if kept.len() == KEPT_PIECES {
        kept.pop_front();
    }
    kept.push_back((start, piece.clone()));
    Ok(piece)
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = match self.handle.as_ref() {
            Handle::Disk(file) => file.read_at(buffer, self.position)?,
            Handle::Remote(..) if self.position >= self.size() => 0,
            Handle::Remote(object, kept) => {
                let within = self.position % FETCHED_BYTES;
                (&fetched(object, kept, self.position - within)?[within as usize..]).read(buffer)?
            }
        };
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Cursor {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size().checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
