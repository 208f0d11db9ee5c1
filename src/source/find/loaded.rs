//! The files that a table has loaded, by path and hash, and what a delivery has beyond them.
//!
//! A file that has been packed, renamed or moved since is still the same file. One that has been written since, under a
//! name of its own, is a new delivery whatever its bytes.

use std::collections::{HashMap, HashSet};

use super::copies::Originals;
use super::dates;
use super::file::FileRef;
use super::locate::Found;
use super::pattern::unpacked_name;
use crate::clock;
use crate::config::SourceFormat;
use crate::engine::Resources;
use crate::model::{Note, SourceFile};
use crate::source::files::FileDelivery;
use crate::text::some_of;
use crate::{Error, Result};

#[derive(Default)]
pub struct LoadedFiles {
    /// Each delivery of each file, from the oldest on.
    pub(super) all: Vec<Loaded>,
    /// Their places, by [`plain_name`].
    by_name: HashMap<String, Vec<usize>>,
    pub(super) is_of_feed: bool,
}

pub(super) struct Loaded {
    pub file: SourceFile,
    /// What it has held, if it was packed. Storage formats 1 and 2 did not record that.
    pub unpacked: Vec<SourceFile>,
    /// While this and the size stay, the file is not hashed again. Undated files of storage formats 1 and 2 have none.
    mark: Option<String>,
    pub load: EarlierLoad,
}

/// The load that has brought a file.
#[derive(Debug, Clone, Copy)]
pub struct EarlierLoad {
    pub version: u64,
    pub execution_id: Option<i64>,
}

/// The part of a delivery that has not been loaded.
#[derive(Default)]
pub struct Rest {
    pub new: Option<FileDelivery>,
    /// Those of its files that have been loaded with other content, and have not merely grown.
    pub changed: Vec<String>,
    pub notes: Vec<Note>,
}

/// How a file stands to some of those that were loaded. It has the place of the one that fits.
#[derive(Clone, Copy)]
pub(super) enum Standing {
    Same(usize),
    Grown(usize),
    New,
}

fn is_secret(path: &str) -> bool {
    path.starts_with("<secret ")
}

/// The files at a secret path are only numbered, and their numbers change as others come. So they share one name.
fn name_of(path: &str) -> &str {
    match path.rsplit_once(", file ") {
        Some((place, _)) if is_secret(path) => place,
        _ => path.trim_start_matches("./"),
    }
}

/// What stays of a file's name when it is packed, or when its date is spelled in another way.
pub(super) fn plain_name(path: &str) -> String {
    let name = name_of(path);
    dates::with_usual_date(unpacked_name(name).unwrap_or(name))
}

/// The same without the folders above its date, or without any if it has none.
pub(super) fn name_in_any_folder(path: &str) -> String {
    let name = plain_name(path);
    let date_starts = dates::dated_name(&name).and_then(|dated| dated.find("{date}")).unwrap_or(name.len());
    name[name[..date_starts].rfind('/').map_or(0, |slash| slash + 1)..].to_owned()
}

/// The folders of a path that stand for columns.
pub(super) fn partitions_of(path: &str) -> Vec<&str> {
    path.split('/').filter(|part| part.contains('=')).collect()
}

/// Those of these files that the deliveries do not have, in whatever folder `path` has been moved to.
pub fn gone_files<'a>(files: &[&'a SourceFile], deliveries: &[&FileDelivery]) -> Vec<&'a SourceFile> {
    let present = deliveries.iter().flat_map(|delivery| &delivery.found.files);
    let present: HashSet<_> = present.map(|file| name_in_any_folder(&file.shown)).collect();
    files.iter().copied().filter(|file| !present.contains(&name_in_any_folder(&file.path))).collect()
}

impl LoadedFiles {
    /// Adds the files of one load, which is newer than those before. It has `marks` and `unpacked` for each, or for none.
    pub fn add(&mut self, load: EarlierLoad, files: &[SourceFile], marks: &[String], unpacked: &[Vec<SourceFile>]) {
        for (at, file) in files.iter().enumerate() {
            self.by_name.entry(plain_name(&file.path)).or_default().push(self.all.len());
            let unpacked = unpacked.get(at).cloned().unwrap_or_default();
            self.all.push(Loaded { file: file.clone(), unpacked, mark: marks.get(at).cloned(), load });
        }
    }

    /// In a change feed, an earlier file that comes once more takes a correction back. So only its last delivery counts.
    pub fn treat_as_feed(&mut self) {
        self.is_of_feed = true;
        for places in self.by_name.values_mut() {
            let last_version = places.last().map(|&at| self.all[at].load.version);
            places.retain(|&at| Some(self.all[at].load.version) == last_version);
        }
    }

    pub async fn rest_of(&self, delivery: &FileDelivery, resources: &Resources) -> Result<Rest> {
        let found = &delivery.found;
        let can_grow = |file: &FileRef| {
            matches!(delivery.format, SourceFormat::Csv(_) | SourceFormat::Json { .. }) && !file.is_zip
        };

        // First each file is held against the deliveries under its own name. `taken` are those that are still there.
        let mut standings = Vec::new();
        let mut taken = HashSet::new();
        for file in &found.files {
            let mut earlier = self.deliveries_of(&file.shown, found);
            let shares_name = is_secret(&file.shown) && found.files.len() > 1;
            earlier.retain(|at| !(shares_name && taken.contains(at)));
            let beginnings = match earlier.len() {
                _ if !can_grow(file) => &[][..],
                count if !shares_name => &earlier[count.saturating_sub(1)..],
                _ => &earlier[..],
            };
            let standing = self.standing_of(file, &earlier, beginnings, resources).await?;
            if let Standing::Same(at) | Standing::Grown(at) = standing {
                taken.insert(at);
            }
            standings.push((standing, if shares_name { None } else { self.last_delivery_of(&file.shown) }));
        }

        // A file with a new name may be one of the others. One whose name has been written over may have been rotated.
        let overwritten: Vec<_> =
            standings.iter().filter_map(|(_, last)| *last).filter(|at| !taken.contains(at)).collect();
        let mut rest = Rest::default();
        let mut new = Vec::new();
        let mut overwrites = Vec::new();
        let mut grown = Vec::new();
        let mut renamed = Vec::new();
        let mut possible_copies = Vec::new();
        for (file, (mut standing, last)) in found.files.iter().zip(standings) {
            if matches!(standing, Standing::New) && !is_secret(&file.shown) {
                let mut beginnings = Vec::new();
                if can_grow(file) {
                    beginnings = self.loaded_while_written(file);
                    if last.is_none() {
                        beginnings.extend(&overwritten);
                    }
                }
                let could_be_it = |at: &usize| !taken.contains(at) && self.may_be_renamed(*at, file);
                let has_its_size = (0..self.all.len()).filter(|&at| self.all[at].file.size == file.size);
                let earlier: Vec<_> = has_its_size.filter(could_be_it).collect();
                beginnings.retain(could_be_it);
                standing = self.standing_of(file, &earlier, &beginnings, resources).await?;
                if let Standing::Same(at) = standing
                    && !overwritten.contains(&at)
                    && !self.has_become(at, file)?
                {
                    standing = Standing::New;
                }
                if matches!(standing, Standing::New) {
                    let gone: Vec<_> = (0..self.all.len()).filter(could_be_it).collect();
                    let namesakes = self.deliveries_of(&file.shown, found);
                    let originals = Originals { namesakes: &namesakes, gone: &gone, overwritten: &overwritten };
                    standing = self.standing_of_copy(file, delivery, &originals, resources).await?;
                    let loads = self.loads_of_unknown_originals(file, &originals);
                    if matches!(standing, Standing::New) && !loads.is_empty() {
                        possible_copies.push((file.shown.clone(), loads));
                    }
                }
                if let Standing::Same(at) | Standing::Grown(at) = standing {
                    taken.insert(at);
                    let earlier = &self.all[at].file.path;
                    if plain_name(earlier) != plain_name(&file.shown) {
                        renamed.push(format!("{} was {earlier}", file.shown));
                    }
                }
            }
            match standing {
                Standing::Same(_) => {}
                Standing::Grown(at) => {
                    grown.push(file.shown.clone());
                    let from = SourceFile { path: file.shown.clone(), ..self.all[at].file.clone() };
                    new.push(FileRef { grown_from: Some(from), ..file.clone() });
                }
                Standing::New => {
                    overwrites.extend(last.map(|at| (file.shown.clone(), at)));
                    new.push(file.clone());
                }
            }
        }

        // A name whose last delivery is there under another one now is free for the next file.
        overwrites.retain(|(_, at)| !taken.contains(at));
        rest.changed = overwrites.iter().map(|(name, _)| name.clone()).collect();
        if !grown.is_empty() {
            rest.notes.push(format!("{} has grown, and only its new rows are read", some_of(&grown)).into());
        }
        if !renamed.is_empty() {
            rest.notes.push(format!("not loaded again under a new name: {}", some_of(&renamed)).into());
        }
        if !new.is_empty() {
            let overwrites = overwrites.into_iter().map(|(name, at)| (name, self.all[at].load)).collect();
            rest.new = Some(delivery.with_only(new).overwriting(overwrites).possibly_copying(possible_copies));
        }
        Ok(rest)
    }

    /// Whether a loaded file that is gone has become this one, which has the same bytes.
    pub(super) fn has_become(&self, at: usize, file: &FileRef) -> Result<bool> {
        let Loaded { file: earlier, load, .. } = &self.all[at];
        // Renaming a file on a disk keeps its modification time.
        let loaded_at = load.execution_id.and_then(clock::start_of);
        if file.modified.zip(loaded_at).is_some_and(|(modified, loaded_at)| modified <= loaded_at) {
            return Ok(true);
        }
        // A move in a bucket is a copy, so then only the names can tell.
        let (old_path, new_path) = (plain_name(&earlier.path), plain_name(&file.shown));
        let new_parts: Vec<_> = new_path.split('/').collect();
        if old_path.rsplit('/').next() != new_parts.last().copied() {
            return Ok(false);
        }
        match old_path.split('/').find(|folder| !new_parts.contains(folder)) {
            None => Ok(true),
            // Each batch may have a numbered folder.
            Some(left) if left.contains(|c: char| c.is_ascii_digit()) => Ok(false),
            Some(_) => Err(Error::source(format!(
                "{} has the name and the bytes of {}, which has been loaded and is gone",
                file.shown, earlier.path
            ))
            .with_help(
                "if it has only been moved, list it or its folder under the system's `ignore_files`; if its rows are new, give it another name",
            )),
        }
    }

    /// The deliveries that were loaded between the first and the last write of this file. It may have been one of them then.
    fn loaded_while_written(&self, file: &FileRef) -> Vec<usize> {
        let (Some(created), Some(modified)) = (file.created(), file.modified) else { return Vec::new() };
        let loaded_at = |at: usize| self.all[at].load.execution_id.and_then(clock::start_of);
        (0..self.all.len())
            .filter(|&at| loaded_at(at).is_some_and(|time| (created..modified).contains(&time)))
            .collect()
    }

    fn last_delivery_of(&self, path: &str) -> Option<usize> {
        self.by_name.get(&plain_name(path))?.last().copied()
    }

    /// The deliveries of the file at this path. If `path` has been changed, they may be under another name.
    fn deliveries_of(&self, path: &str, found: &Found) -> Vec<usize> {
        if let Some(own) = self.by_name.get(&plain_name(path)) {
            return own.clone();
        }
        let (Some(pattern), name) = (&found.pattern, name_of(path)) else { return Vec::new() };
        let below_base = name.strip_prefix(pattern.base.trim_start_matches("./")).unwrap_or(name);
        let is_same_file = |other: &str| match (is_secret(other), is_secret(name)) {
            (true, true) => other.split('>').next() != name.split('>').next(),
            (true, false) | (false, true) => true,
            (false, false) => {
                let folder = other.strip_suffix(below_base);
                folder.is_some_and(|folder| folder.is_empty() || folder.ends_with('/')) && !pattern.matches_path(other)
            }
        };
        (0..self.all.len()).filter(|&at| is_same_file(name_of(&self.all[at].file.path))).collect()
    }

    /// Files of different dates or partitions may well have the same bytes, so those are never taken for each other.
    fn may_be_renamed(&self, at: usize, file: &FileRef) -> bool {
        let other = &self.all[at].file.path;
        // A log that is rotated gains a date. The files of other days are not taken, so none may lose one.
        let is_same_date = dates::date_in(other).is_none_or(|date| dates::date_in(&file.shown) == Some(date));
        is_same_date
            && partitions_of(other) == partitions_of(&file.shown)
            && plain_name(other) != plain_name(&file.shown)
    }

    /// Holds a file against some `earlier` ones, and against those `beginnings` from which it may have grown.
    async fn standing_of(
        &self,
        file: &FileRef,
        earlier: &[usize],
        beginnings: &[usize],
        resources: &Resources,
    ) -> Result<Standing> {
        let size_of = |at: &usize| self.all[*at].file.size;
        // Packing a file keeps its modification time, as a rule.
        let has_been_packed =
            |at: &usize| unpacked_name(&file.shown).is_some() && unpacked_name(&self.all[*at].file.path).is_none();
        let is_untouched = |at: &&usize| {
            let has_same_name = plain_name(&self.all[**at].file.path) == plain_name(&file.shown);
            self.all[**at].mark.as_ref().is_some_and(|mark| *mark == file.mark || *mark == file.strict_mark())
                && has_same_name
                && (size_of(at) == file.size || has_been_packed(at))
        };
        if let Some(&same) = earlier.iter().find(is_untouched) {
            return Ok(Standing::Same(same));
        }

        let mut candidates: Vec<_> = earlier.iter().copied().filter(|at| size_of(at) == file.size).collect();
        candidates.extend(beginnings.iter().copied().filter(|at| size_of(at) < file.size));
        if candidates.is_empty() {
            return Ok(Standing::New);
        }
        candidates.sort_by_key(size_of);
        let hashes = file.hashes_of_starts(candidates.iter().map(size_of).collect(), resources).await?;
        Ok(match candidates.into_iter().zip(hashes).rfind(|(at, hash)| self.all[*at].file.blake3 == *hash) {
            Some((same, _)) if size_of(&same) == file.size => Standing::Same(same),
            Some((start, _)) => Standing::Grown(start),
            None => Standing::New,
        })
    }
}
