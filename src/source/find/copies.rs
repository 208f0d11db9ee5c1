//! Tells whether a file is a copy of one that has been loaded. Packing and unpacking make one, as does a rename in a bucket.
//!
//! A copy has other bytes or another creation time than its original. So it is told by what it holds when it is unpacked,
//! and each member of an archive by itself.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};

use super::dates::date_in;
use super::file::{FileRef, Readable};
use super::loaded::{EarlierLoad, Loaded, LoadedFiles, Standing, name_in_any_folder, partitions_of, plain_name};
use super::pattern::unpacked_name;
use crate::clock;
use crate::config::SourceFormat;
use crate::engine::Resources;
use crate::model::SourceFile;
use crate::source::Extract;
use crate::source::files::FileDelivery;
use crate::source::intake::bytes::unpacked;
use crate::{Error, Result};

/// How a loaded file comes to be held against a new one. An earlier variant says more.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kinship {
    /// They have one name, but for the packing.
    Namesake,
    /// It is no longer there.
    Gone,
    /// One of the two is an archive. Zipping and unzipping leave the original where it is.
    Neighbour,
}

/// What a loaded file has held, or one of its members.
#[derive(Clone)]
struct Candidate {
    /// The file's place among the loaded ones.
    at: usize,
    kinship: Kinship,
    content: SourceFile,
}

/// A candidate that a file or a member begins with.
struct Beginning {
    of: Candidate,
    /// Nothing follows it.
    is_all: bool,
}

/// The loaded files that a new one may be a copy of, each by its place.
pub(super) struct Originals<'a> {
    pub namesakes: &'a [usize],
    pub gone: &'a [usize],
    /// Those whose names have other content now.
    pub overwritten: &'a [usize],
}

impl Loaded {
    fn is_packed(&self) -> bool {
        !self.unpacked.is_empty() || unpacked_name(&self.file.path).is_some()
    }

    fn is_zip(&self) -> bool {
        is_zip(&self.file.path)
    }

    fn contents(&self) -> Vec<SourceFile> {
        if self.is_packed() { self.unpacked.clone() } else { vec![self.file.clone()] }
    }
}

impl LoadedFiles {
    pub(super) async fn standing_of_copy(
        &self,
        file: &FileRef,
        delivery: &FileDelivery,
        originals: &Originals<'_>,
        resources: &Resources,
    ) -> Result<Standing> {
        let candidates = self.candidates_for(file, &delivery.format, originals);
        if candidates.is_empty() {
            return Ok(Standing::New);
        }
        let header_lines = match &delivery.format {
            SourceFormat::Csv(options) => options.skip_rows.unwrap_or(0) + usize::from(options.header.is_none()),
            _ => 0,
        };
        let compare = move |parts: &[Readable]| {
            let mut found = Vec::new();
            for part in parts {
                found.push((part.shown.clone(), beginnings_of(part, &candidates, header_lines)?));
            }
            Ok(found)
        };
        let alone = delivery.with_only(vec![file.clone()]);
        let parts = alone.with_files(resources, move |opened| compare(&opened.files)).await?;

        let mut known = Vec::new();
        for (name, beginnings) in &parts {
            if let Some(at) = self.original_of(file, name, beginnings, originals)? {
                known.push((name, at));
            }
        }
        let Some(&(name, at)) = known.first() else { return Ok(Standing::New) };
        if known.len() == parts.len() {
            return Ok(Standing::Same(at));
        }
        let fault = format!("{name} has been loaded with {}, and other members have not", self.all[at].file.path);
        Err(Error::source(fault).with_help("have the archive packed anew, with only the members that are new"))
    }

    /// The loads of packed files that this one may be a copy of, but whose content is not on record. Only its rows can tell.
    ///
    /// A file that was written after such a load, under a name of its own, is a new delivery.
    pub(super) fn loads_of_unknown_originals(&self, file: &FileRef, originals: &Originals<'_>) -> Vec<EarlierLoad> {
        let mut loads: Vec<EarlierLoad> = Vec::new();
        for (at, loaded) in self.all.iter().enumerate() {
            let earlier = &loaded.file.path;
            if !loaded.contents().is_empty() || is_other_delivery(earlier, &file.shown) {
                continue;
            }
            let loaded_at = loaded.load.execution_id.and_then(clock::start_of);
            let was_there = file.modified.zip(loaded_at).is_some_and(|(modified, loaded_at)| modified <= loaded_at);
            let has_its_name = name_in_any_folder(earlier) == name_in_any_folder(&file.shown);
            let is_repacked_namesake = originals.namesakes.contains(&at) && *earlier != file.shown;
            let may_be_it = was_there || is_repacked_namesake || (has_its_name && originals.gone.contains(&at));
            if may_be_it && loads.last().is_none_or(|last| last.version != loaded.load.version) {
                loads.push(loaded.load);
            }
        }
        loads
    }

    /// They are in the order of their sizes.
    fn candidates_for(&self, file: &FileRef, format: &SourceFormat, originals: &Originals<'_>) -> Vec<Candidate> {
        let is_packed = unpacked_name(&file.shown).is_some();
        let is_text = matches!(format, SourceFormat::Csv(_) | SourceFormat::Json { .. });
        // A file on a disk is younger than its modification time only if it is a copy. A bucket does not tell.
        let may_be_plain_copy = is_text && file.created().is_none_or(|created| Some(created) > file.modified);
        let mut kinships = vec![None; self.all.len()];
        for &at in originals.gone {
            kinships[at] = Some(Kinship::Gone);
        }
        for &at in originals.namesakes {
            kinships[at] = Some(Kinship::Namesake);
        }

        let mut candidates = Vec::new();
        for (at, (loaded, kinship)) in self.all.iter().zip(kinships).enumerate() {
            let is_repacked = is_packed || loaded.is_packed();
            let kinship = match kinship {
                // A change feed takes an event only once, so its next archive may have old members again.
                _ if self.is_of_feed && loaded.is_zip() && file.is_zip => continue,
                Some(Kinship::Gone) if is_repacked || may_be_plain_copy => Kinship::Gone,
                Some(Kinship::Namesake) if is_repacked => Kinship::Namesake,
                _ if loaded.is_zip() || file.is_zip => Kinship::Neighbour,
                _ => continue,
            };
            for content in loaded.contents() {
                if is_packed || content.size <= file.size {
                    candidates.push(Candidate { at, kinship, content });
                }
            }
        }
        candidates.sort_by_key(|candidate| candidate.content.size);
        candidates
    }

    /// The loaded file that has had all of a part, which is `file` itself or its member `name`. In doubt it fails.
    fn original_of(
        &self,
        file: &FileRef,
        name: &str,
        beginnings: &[Beginning],
        originals: &Originals<'_>,
    ) -> Result<Option<usize>> {
        let mut doubt = None;
        let mut ranked: Vec<_> = beginnings.iter().rev().collect();
        ranked.sort_by_key(|beginning| (!beginning.is_all, beginning.of.kinship));
        for Beginning { of: Candidate { at, kinship, content }, is_all } in ranked {
            let loaded = &self.all[*at];
            let earlier = &content.path;
            let is_one_zipped = loaded.is_zip() != file.is_zip;
            let may_be_it = base_name(earlier) == base_name(name) || (*is_all && is_one_zipped);
            if *kinship == Kinship::Neighbour && (!may_be_it || is_other_delivery(earlier, name)) {
                continue;
            }
            if *is_all {
                let places = unzipped_paths(&loaded.file.path, earlier);
                let is_in_its_place = unzipped_paths(&file.shown, name).iter().any(|place| places.contains(place));
                let is_known = *kinship == Kinship::Namesake
                    || originals.overwritten.contains(at)
                    || (is_one_zipped && is_in_its_place)
                    || self.has_become(*at, file)?;
                if is_known {
                    return Ok(Some(*at));
                }
                // The same name in another numbered folder is the next batch.
                if name_in_any_folder(&loaded.file.path) == name_in_any_folder(&file.shown) {
                    continue;
                }
            }
            doubt = doubt.or(Some((earlier, content.size)));
        }
        let Some((earlier, size)) = doubt else { return Ok(None) };
        let fault = format!("{name} begins with all {size} bytes of {earlier}, which has been loaded");
        let help = format!(
            "if it is that file, list {} under the system's `ignore_files`, and deliver any rows after those bytes in a file \
            of their own; if all its rows are new, save it with other bytes, such as an empty line at its top",
            file.shown
        );
        Err(Error::source(fault).with_help(help))
    }
}

/// Refuses an extract that has a file both packed and unpacked, or in two archives. Its rows would be there twice.
pub fn check_no_file_comes_twice(extract: &Extract) -> Result<()> {
    let mut seen = HashMap::<_, Vec<(&SourceFile, &SourceFile)>>::new();
    for (file, contents) in extract.files.iter().zip(&extract.unpacked) {
        let contents = if contents.is_empty() { std::slice::from_ref(file) } else { contents };
        for content in contents.iter().filter(|content| !extract.empty_parts.contains(&content.path)) {
            let alike = seen.entry((base_name(&content.path), &content.blake3)).or_default();
            let is_twin = |(other_file, other): &&(&SourceFile, &SourceFile)| {
                let is_repacked = plain_name(&other_file.path) == plain_name(&file.path)
                    || is_zip(&other_file.path)
                    || is_zip(&file.path);
                other_file.path != file.path && is_repacked && !is_other_delivery(&other.path, &content.path)
            };
            if let Some((other_file, other)) = alike.iter().find(is_twin) {
                let fault =
                    format!("{} and {} are one file, so its rows would be loaded twice", other.path, content.path);
                let help = format!(
                    "remove {} or {}, or list one under the system's `ignore_files`; if both have rows of their own, give one another name",
                    other_file.path, file.path
                );
                return Err(Error::source(fault).with_help(help));
            }
            alike.push((file, content));
        }
    }
    Ok(())
}

fn is_zip(path: &str) -> bool {
    path.to_lowercase().ends_with(".zip")
}

/// A file's or a member's own name, without its packing.
fn base_name(path: &str) -> String {
    plain_name(path.rsplit('/').next().unwrap_or(path))
}

/// Where a `part` of a file lies once that is unpacked: in the file's own folder, or in the one that paths start from.
fn unzipped_paths(file: &str, part: &str) -> Vec<String> {
    let Some(member) = part.strip_prefix(file).and_then(|rest| rest.strip_prefix('/')) else {
        return vec![plain_name(part)];
    };
    let folder = file.rfind('/').map_or(0, |slash| slash + 1);
    vec![plain_name(&format!("{}{member}", &file[..folder])), plain_name(member)]
}

/// Files of different dates or partitions may well have the same bytes. An archive's name need not tell either.
fn is_other_delivery(one: &str, other: &str) -> bool {
    let date_of = |path: &str| path.rsplit('/').find_map(date_in).or_else(|| date_in(path));
    let has_other_date = date_of(one).zip(date_of(other)).is_some_and(|(one, other)| one != other);
    let (one, other) = (partitions_of(one), partitions_of(other));
    has_other_date || (!one.is_empty() && !other.is_empty() && one != other)
}

/// Those of the candidates, whose sizes ascend, that a file begins with when it is unpacked.
///
/// One that has no more than the first `header_lines` counts only as the whole of its namesake, since every file begins so.
fn beginnings_of(file: &Readable, candidates: &[Candidate], header_lines: usize) -> Result<Vec<Beginning>> {
    let bytes = file.stream()?;
    let compare = || -> io::Result<Vec<Beginning>> {
        let mut plain = unpacked(bytes, &file.shown)?;
        let mut header = Vec::new();
        for _ in 0..header_lines {
            plain.read_until(b'\n', &mut header)?;
        }
        let mut hasher = blake3::Hasher::new();
        hasher.update(&header);
        let mut beginnings = Vec::new();
        for candidate in candidates.iter().filter(|candidate| candidate.content.size >= header.len() as u64) {
            hasher.update_reader(plain.by_ref().take(candidate.content.size - hasher.count()))?;
            if hasher.finalize().to_string() != candidate.content.blake3 {
                continue;
            }
            let is_all = plain.fill_buf()?.is_empty();
            let has_rows = candidate.content.size > header.len() as u64;
            if has_rows || (is_all && candidate.kinship == Kinship::Namesake) {
                beginnings.push(Beginning { of: candidate.clone(), is_all });
            }
        }
        Ok(beginnings)
    };
    compare().map_err(|cause| file.unreadable(&cause))
}
