//! A zip archive, which is read as the folder of its members. They are unpacked as they are read.

use std::collections::HashSet;
use std::io::{self, PipeReader, Read};
use std::thread::JoinHandle;

use globset::GlobMatcher;
use zip::read::Config;
use zip::result::ZipError;
use zip::unstable::read::ZipIterable;
use zip::{CompressionMethod, ZipArchive};

use super::cursor::Cursor;
use super::file::Readable;
use super::file_names::{belongs, has_extension_of, is_passed_over, note_on_unread};
use super::partitions::{FolderColumn, folders_of};
use crate::config::SourceFormat;
use crate::model::Note;
use crate::source::intake::bytes::unsupported_compression;
use crate::text::some_of;
use crate::{Error, Result};

#[derive(Debug, Clone)]
pub struct Member {
    archive: ZipArchive<Cursor>,
    index: usize,
}

/// A member's bytes. Its reader would borrow the archive, so it runs on a thread of its own.
pub struct Unpacking {
    bytes: PipeReader,
    worker: Option<JoinHandle<io::Result<u64>>>,
}

impl Member {
    pub fn unpack(&self) -> io::Result<Unpacking> {
        let (Self { mut archive, index }, (bytes, pipe)) = (self.clone(), io::pipe()?);
        let worker = std::thread::Builder::new().spawn(move || {
            let mut pipe = io::BufWriter::with_capacity(64 << 10, pipe);
            let length = io::copy(&mut archive.by_index(index)?, &mut pipe)?;
            io::Write::flush(&mut pipe).map(|()| length)
        })?;
        Ok(Unpacking { bytes, worker: Some(worker) })
    }
}

impl Read for Unpacking {
    /// The bytes also end where the member is damaged, which only the worker can tell.
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.bytes.read(buffer)?;
        if let Some(worker) = self.worker.take_if(|_| count == 0 && !buffer.is_empty()) {
            worker.join().map_err(|_| io::Error::other("it cannot be unpacked"))??;
        }
        Ok(count)
    }
}

/// An archive that has been opened.
pub struct Archive {
    pub cursor: Cursor,
    /// The members that are part of the extract, in name order.
    pub members: Vec<Readable>,
    pub note: Option<Note>,
}

fn refused(file: &Readable, cause: ZipError) -> Error {
    match cause {
        ZipError::Io(cause) => file.unreadable(&cause),
        ZipError::InvalidArchive(_) => file.unreadable(&io::Error::other(cause.to_string())),
        _ => Error::source(format!("{} cannot be unpacked: {cause}", file.shown))
            .with_help("unpack it first, or have it packed with deflate and without a password"),
    }
}

fn check_is_supported(file: &Readable, method: CompressionMethod) -> Result<()> {
    if [CompressionMethod::STORE, CompressionMethod::DEFLATE, CompressionMethod::DEFLATE64].contains(&method) {
        return Ok(());
    }
    let names = [
        (CompressionMethod::BZIP2, "bzip2"),
        (CompressionMethod::LZMA, "LZMA"),
        (CompressionMethod::ZSTD, "Zstandard"),
        (CompressionMethod::XZ, "xz"),
        (CompressionMethod::PPMD, "PPMd"),
    ];
    let name = names.iter().find(|(known, _)| *known == method).map_or("a rare method", |(_, name)| name);
    Err(unsupported_compression(&file.shown, name))
}

/// An archive keeps only the last member of each name, so its directory is read once more.
fn check_names_differ(file: &Readable) -> Result<()> {
    let mut directory =
        ZipIterable::try_new(file.cursor()?, Config::default()).map_err(|cause| refused(file, cause))?;
    let mut seen = HashSet::new();
    for entry in directory.files().map_err(|cause| refused(file, cause))? {
        let entry = entry.map_err(|cause| refused(file, cause))?;
        let name = plain_name(&String::from_utf8_lossy(entry.name_raw()));
        if !name.ends_with('/') && !is_passed_over(&name) && !seen.insert(name.clone()) {
            return Err(Error::source(format!("{} has two members named {name}", file.shown))
                .with_help("have it packed anew, with another name for each part or with only the right one"));
        }
    }
    Ok(())
}

/// Old Windows tools write backslashes.
fn plain_name(name: &str) -> String {
    name.replace('\\', "/").trim_start_matches("./").to_owned()
}

/// The names of its files, without those that tools add.
pub fn names(file: &Readable) -> Result<Vec<String>> {
    let archive = ZipArchive::new(file.cursor()?).map_err(|cause| refused(file, cause))?;
    Ok(entries(&archive, file)?.into_iter().map(|(name, _)| name).collect())
}

fn entries(archive: &ZipArchive<Cursor>, file: &Readable) -> Result<Vec<(String, usize)>> {
    let mut entries = Vec::new();
    for (index, name) in archive.file_names().enumerate() {
        let name = plain_name(&name.map_err(|cause| refused(file, cause))?);
        if !name.ends_with('/') && !is_passed_over(&name) {
            entries.push((name, index));
        }
    }
    entries.sort();
    Ok(entries)
}

/// The length of the one folder that holds all members, which is how a packed folder looks.
fn common_folder(entries: &[(String, usize)]) -> usize {
    let first = entries.first().map_or("", |(name, _)| name);
    let mut length = 0;
    for folder in folders_of(first).take_while(|folder| FolderColumn::parse(folder).is_none()) {
        if !entries.iter().all(|(name, _)| name.starts_with(&first[..=length + folder.len()])) {
            break;
        }
        length += folder.len() + 1;
    }
    length
}

/// `wanted` is the part of the path that follows the archive's name, if there is one.
pub fn open(file: &Readable, format: &SourceFormat, wanted: Option<&GlobMatcher>) -> Result<Archive> {
    let cursor = file.cursor()?;
    let mut archive = ZipArchive::new(cursor.clone()).map_err(|cause| refused(file, cause))?;
    check_names_differ(file)?;
    let entries = entries(&archive, file)?;
    let top = common_folder(&entries);
    // Beside files with the type's extension, one without any is a README or the like.
    let has_extensions = entries.iter().any(|(name, _)| has_extension_of(name, format));
    let mut members = Vec::new();
    let mut left_out = Vec::new();
    for (name, index) in &entries {
        let is_taken = match wanted {
            Some(wanted) => wanted.is_match(name) || wanted.is_match(&name[top..]),
            None => belongs(&name[top..], format) && (!has_extensions || has_extension_of(name, format)),
        };
        if !is_taken {
            left_out.push(name.as_str());
            continue;
        }
        let entry = archive.by_index(*index).map_err(|cause| refused(file, cause))?;
        let size = entry.size();
        let method = entry.compression();
        drop(entry);
        check_is_supported(file, method)?;
        let folders = folders_of(name).filter_map(FolderColumn::parse).collect();
        members.push(file.member(Member { archive: archive.clone(), index: *index }, name, size, folders));
    }
    if members.is_empty() {
        let has = if left_out.is_empty() { "it is empty".to_owned() } else { format!("it has {}", some_of(&left_out)) };
        return Err(Error::source(format!("{} has no {} file that `path` means; {has}", file.shown, format.name()))
            .with_help("check the system's `type`, or name a member, as in `path: export.zip/orders.txt`"));
    }
    let note = (wanted.is_none() && !left_out.is_empty()).then(|| {
        let said = format!(
            "{}: {} file(s) of another kind or in subfolders were not read: {}",
            file.shown,
            left_out.len(),
            some_of(&left_out)
        );
        note_on_unread(said, &left_out)
    });
    Ok(Archive { cursor, members, note })
}
