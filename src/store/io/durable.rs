//! The local disk as an object store whose writes survive a power cut.
//!
//! A file is written under a hidden name, synced, given its name, and then its folder is synced. So when a write
//! returns, the file is on the disk, and no reader ever sees a part of it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::Path as DiskPath;

use async_trait::async_trait;
use bytes::Bytes;
use futures::stream::BoxStream;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::{
    CopyOptions, GetOptions, GetResult, GetResultPayload, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};

use crate::Error;

/// Ends the name of a file that is still being written.
pub const UNFINISHED: &str = ".unfinished";

#[derive(Debug, Default, derive_more::Display)]
#[display("local disk")]
pub struct Durable(LocalFileSystem);

pub fn sync_folder(folder: &DiskPath) -> io::Result<()> {
    if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
}

pub fn create_folder(folder: &DiskPath) -> io::Result<()> {
    let Some(parent) = folder.parent() else { return Ok(()) };
    if folder.is_dir() {
        return Ok(());
    }
    create_folder(parent)?;
    match fs::create_dir(folder) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(error),
        _ => sync_folder(parent),
    }
}

/// Fills each buffer with its range of the file.
fn read_parts(mut file: File, parts: Vec<(Range<u64>, Vec<u8>)>) -> io::Result<Vec<Bytes>> {
    let mut filled = Vec::new();
    for (range, mut buffer) in parts {
        let length = range.end - range.start;
        file.seek(SeekFrom::Start(range.start))?;
        if ((&file).take(length).read_to_end(&mut buffer)? as u64) < length {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        filled.push(buffer.into());
    }
    Ok(filled)
}

fn write(path: &DiskPath, payload: &PutPayload, overwrite: bool) -> io::Result<()> {
    let (folder, name) = path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    create_folder(folder)?;
    let hidden = folder.join(format!(".{}.{}{UNFINISHED}", name.display(), uuid::Uuid::new_v4().simple()));
    let publish = || {
        let mut file = File::create_new(&hidden)?;
        payload.iter().try_for_each(|bytes| file.write_all(bytes))?;
        file.sync_all()?;
        // A link, unlike a rename, fails if the name is taken. That is what makes a commit exclusive.
        if overwrite { fs::rename(&hidden, path) } else { fs::hard_link(&hidden, path) }
    };
    let published = publish();
    // What is left under the hidden name is harmless, and `vacuum` removes it.
    fs::remove_file(&hidden).ok();
    published.and_then(|()| sync_folder(folder))
}

#[async_trait]
impl ObjectStore for Durable {
    async fn put_opts(&self, location: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        let path = self.0.path_to_filesystem(location)?;
        let shown = path.display().to_string();
        match tokio::task::spawn_blocking(move || write(&path, &payload, options.mode == PutMode::Overwrite)).await? {
            Ok(()) => Ok(PutResult { e_tag: None, version: None }),
            Err(cause) if cause.kind() == io::ErrorKind::AlreadyExists => {
                Err(object_store::Error::AlreadyExists { path: shown, source: cause.into() })
            }
            Err(cause) => {
                let error = Error::io(format!("write {shown}"), &cause)
                    .with_help("check the disk's free space and the folder's permissions");
                Err(object_store::Error::Generic { store: "local disk", source: error.into() })
            }
        }
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.0.put_multipart_opts(location, options).await
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        self.0.get_opts(location, options).await
    }

    /// The buffers are made on this thread, which will also free them. The allocator then uses the same memory for the next
    /// file, where each of the threads that wait for the disk would take fresh memory of its own.
    async fn get_ranges(&self, location: &Path, ranges: &[Range<u64>]) -> Result<Vec<Bytes>> {
        let found = self.0.get_opts(location, GetOptions::default()).await?;
        let is_inside = ranges.iter().all(|range| range.start <= range.end && range.end <= found.meta.size);
        let (GetResultPayload::File(file, path), true) = (found.payload, is_inside) else {
            return self.0.get_ranges(location, ranges).await;
        };
        let with_buffer = |range: &Range<u64>| (range.clone(), Vec::with_capacity((range.end - range.start) as usize));
        let parts = ranges.iter().map(with_buffer).collect();
        let read = tokio::task::spawn_blocking(move || read_parts(file, parts)).await?;
        let failed = |cause| Error::io(format!("read {}", path.display()), &cause);
        read.map_err(|cause| object_store::Error::Generic { store: "local disk", source: Box::new(failed(cause)) })
    }

    fn delete_stream(&self, locations: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        self.0.delete_stream(locations)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.0.list(prefix)
    }

    fn list_with_offset(&self, prefix: Option<&Path>, offset: &Path) -> BoxStream<'static, Result<ObjectMeta>> {
        self.0.list_with_offset(prefix, offset)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.0.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.0.copy_opts(from, to, options).await
    }
}
