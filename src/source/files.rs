//! Extracts that are files or Delta tables, on a disk or in a bucket.
//!
//! Each file is read from one open handle or one version in a bucket, and the bytes that are hashed are those that are parsed.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use async_trait::async_trait;
use futures::future::BoxFuture;
use tokio::task::spawn_blocking;

use super::changes::{self, debezium, dms};
use super::find::cursor::Cursor;
use super::find::file::{Address, FileRef, Readable};
use super::find::file_names::format_of;
use super::find::locate::{self, Found, Listing};
use super::find::{archive, near_misses, partitions};
use super::intake::odd_values;
use super::{Delivery, EarlierLoad, Extract, Label, Reader, Source, csv, delta, excel, json, parquet};
use crate::clock::{Time, show_time};
use crate::config::{ChangeFormat, Config, Input, Settings, SourceFormat, SourceObject, SystemPath};
use crate::engine::Resources;
use crate::model::{Note, SourceFile};
use crate::{Error, Result};

pub struct FileSource {
    pub(super) format: SourceFormat,
    pub(super) place: SystemPath,
    pub(super) object: String,
    pub(super) home: PathBuf,
    /// The paths of the config's tables, each with its object. Their files may lie beside this table's.
    neighbours: Vec<(SystemPath, String)>,
}

impl FileSource {
    pub fn new(format: &SourceFormat, place: &SystemPath, object: &str, home: &Path) -> Self {
        let mut format = format.clone();
        if let SourceFormat::Excel { sheet: Some(sheet), .. } = &mut format {
            *sheet = sheet.replace("{object}", object);
        }
        Self { format, place: place.clone(), object: object.to_owned(), home: home.to_owned(), neighbours: Vec::new() }
    }

    /// Tells it of the other tables of its config.
    pub fn among(mut self, config: &Config) -> Self {
        if !self.place.is_dated() {
            return self;
        }
        for table in &config.tables {
            if let Input::Source { system, object: SourceObject::Named(object) } = &table.input
                && let Ok(Settings::Files(_, place)) = system.settings()
            {
                self.neighbours.push((place.clone(), object.clone()));
            }
        }
        self
    }
}

#[async_trait]
impl Source for FileSource {
    fn shown(&self) -> String {
        self.place.shown(&self.object)
    }

    async fn deliveries(&self) -> Result<Vec<Arc<dyn Delivery>>> {
        let Listing { extracts, near_misses } =
            locate::find(&self.place, &self.object, &self.format, &self.home).await?;
        near_misses::check(near_misses, &self.place, &self.neighbours)?;
        Ok(extracts.into_iter().map(|found| Arc::new(FileDelivery::new(self.format.clone(), found)) as _).collect())
    }

    fn nothing_delivered(&self) -> Error {
        locate::nothing_at(&self.shown(), &self.format)
    }
}

/// The files of one extract.
pub struct FileDelivery {
    pub format: SourceFormat,
    pub(super) found: Found,
    label: Label,
}

impl FileDelivery {
    pub(super) fn new(format: SourceFormat, found: Found) -> Self {
        let label = Label {
            shown: found.shown(),
            date: found.date,
            modified: found.files.iter().filter_map(|file| file.modified).max(),
            bytes: found.files.iter().map(|file| file.size).sum(),
            marks: found.files.iter().map(|file| file.mark.clone()).collect(),
            strict_marks: found.files.iter().map(FileRef::strict_mark).collect(),
            unfinished: found.unfinished.clone(),
            grown_from: found.files.iter().filter_map(|file| file.grown_from.clone()).collect(),
            ..Label::default()
        };
        Self { format, found, label }
    }

    pub(super) fn with_only(&self, files: Vec<FileRef>) -> Self {
        Self::new(self.format.clone(), Found { files, ..self.found.clone() })
    }

    /// The delivery without the files of these names, unless that leaves none.
    pub fn without(&self, names: &[String]) -> Option<Self> {
        let others: Vec<_> = self.found.files.iter().filter(|file| !names.contains(&file.shown)).cloned().collect();
        (!others.is_empty()).then(|| self.with_only(others))
    }

    pub(super) fn overwriting(mut self, files: Vec<(String, EarlierLoad)>) -> Self {
        self.label.overwrites = files;
        self
    }

    pub(super) fn possibly_copying(mut self, files: Vec<(String, Vec<EarlierLoad>)>) -> Self {
        self.label.possible_copies = files;
        self
    }

    /// The delivery of this one of its files alone.
    pub fn only(&self, name: &str) -> Self {
        self.with_only(self.found.files.iter().filter(|file| file.shown == name).cloned().collect())
    }

    /// The names of its files, unless they are secret. Those are only numbered, and do not stay the same.
    pub fn lasting_names(&self) -> Option<Vec<String>> {
        self.found.files.iter().all(|file| !file.is_secret).then(|| self.file_names())
    }

    /// The run that reads it gets these notes too.
    pub fn with_notes(mut self, notes: Vec<Note>) -> Self {
        self.found.notes.extend(notes);
        self
    }

    /// The same files, as a delivery of a later date than their own.
    pub fn counting_for(mut self, date: Time) -> Self {
        let last = show_time(date);
        let own = self.label.date.map(show_time).unwrap_or_default();
        let said = format!(
            "{} has come late, and is added with the table's last date, {last}; --redo-from {own} gives it its own",
            self.label.shown
        );
        self.label.late_from = self.label.date.replace(date);
        self.with_notes(vec![said.into()])
    }

    /// The files that a path outside any config names, in the format that their names show.
    pub async fn at(path: &str) -> Result<Self> {
        let (format, found) = locate::find_any(path).await?;
        let mut delivery = Self::new(format, found);
        // A text file may be an archive's README, so any other kind comes first.
        let formats = delivery.member_names().await?.into_iter().filter_map(|name| format_of(&name));
        if let Some(format) = formats.min_by_key(|format| matches!(format, SourceFormat::Csv(_))) {
            delivery.format = format;
        }
        Ok(delivery)
    }

    /// The members that its path means, if its first file is an archive.
    pub async fn member_names(&self) -> Result<Vec<String>> {
        let Some(first) = self.found.files.first().filter(|file| file.is_zip) else { return Ok(Vec::new()) };
        let file = first.readable(&*Resources::standard()?)?;
        let mut names = spawn_blocking(move || archive::names(&file)).await??;
        names.retain(|name| self.found.members.as_ref().is_none_or(|wanted| wanted.is_match(name)));
        Ok(names)
    }

    /// Whether it is no longer what a run has read. `files` and `marks` are what that run recorded.
    ///
    /// A file is hashed again only if its size is the same and its mark is not.
    pub async fn has_changed(&self, files: &[SourceFile], marks: &[String], resources: &Resources) -> Result<bool> {
        // A file that has been packed since it was merged has only been put away.
        if self.found.refusal.is_some() {
            return Ok(false);
        }
        if self.found.files.len() != files.len() {
            return Ok(true);
        }
        for ((now, then), mark) in self.found.files.iter().zip(files).zip(marks) {
            let is_same = if now.mark == *mark {
                now.is_table() || now.size == then.size
            } else {
                now.size == then.size && now.blake3(resources).await?.as_ref() == Some(&then.blake3)
            };
            if !is_same {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The names of its files.
    pub fn file_names(&self) -> Vec<String> {
        self.found.files.iter().map(|file| file.shown.clone()).collect()
    }

    /// For `pipetree new`: its format with the separator that its first file shows. A workbook has one for each sheet.
    pub async fn proposals(&self, resources: &Resources) -> Result<Vec<SourceFormat>> {
        let mut format = self.format.clone();
        if !matches!(format, SourceFormat::Csv(_) | SourceFormat::Excel { .. }) {
            return Ok(vec![format]);
        }
        let propose = move |files: &[Readable]| {
            match &mut format {
                SourceFormat::Csv(options) => options.delimiter = csv::unusual_separator(&files[0])?,
                SourceFormat::Excel { rows, .. } => return excel::propose(&files[0], rows),
                _ => {}
            }
            Ok(vec![format])
        };
        self.with_files(resources, move |opened| propose(&opened.files)).await
    }

    /// For `pipetree new`: the arrays of objects in its JSON files that are one object each, by their paths and with their lengths.
    pub async fn arrays(&self, resources: &Resources) -> Result<Vec<(String, usize)>> {
        let find = |opened: Opened| opened.files.iter().map(json::arrays_in_envelope).collect::<Result<Vec<_>>>();
        Ok(self.with_files(resources, find).await?.concat())
    }

    /// For `pipetree new`: whether the first row of its JSON files is a Debezium event.
    pub async fn begins_with_event(&self, resources: &Resources) -> Result<bool> {
        self.with_files(resources, |opened| opened.files.first().map_or(Ok(false), debezium::begins_with_event)).await
    }

    /// For `pipetree new`: whether it is a Delta table with a change data feed.
    pub async fn records_changes(&self) -> bool {
        let [FileRef { address: Address::Table(location), .. }] = &self.found.files[..] else { return false };
        let mut table = deltalake_core::DeltaTable::new(location.log_store());
        table.load().await.is_ok() && changes::delta::records_changes(&table)
    }

    /// For `pipetree new`: the first word of its files that is not UTF-8, as its bytes.
    pub async fn foreign_word(&self, resources: &Resources) -> Result<Vec<u8>> {
        let find = |opened: Opened| opened.files.iter().map(csv::foreign_word).collect::<Result<Vec<_>>>();
        Ok(self.with_files(resources, find).await?.into_iter().flatten().next().unwrap_or_default())
    }

    /// Opens the files, and runs work that blocks its thread.
    pub(super) async fn with_files<T: Send + 'static>(
        &self,
        resources: &Resources,
        work: impl FnOnce(Opened) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let files = self.found.files.iter().map(|file| Ok((file.readable(resources)?, file.is_zip)));
        let files = files.collect::<Result<Vec<_>>>()?;
        let format = self.format.clone();
        let wanted = self.found.members.clone();
        spawn_blocking(move || {
            let mut opened = Opened::default();
            for (file, is_zip) in files {
                if !is_zip {
                    opened.files.push(file);
                    continue;
                }
                let archive = archive::open(&file, &format, wanted.as_ref())?;
                let first = opened.files.len();
                opened.files.extend(archive.members);
                opened.archives.push((first..opened.files.len(), file, archive.cursor));
                opened.notes.extend(archive.note);
            }
            partitions::complete(&mut opened.files);
            work(opened)
        })
        .await?
    }

    /// Runs a reader. A run records an archive itself and not its members, as that is what can change.
    async fn read_with(
        &self,
        reader: &Reader,
        read: impl FnOnce(&Reader, &[Readable]) -> Result<Extract> + Send + 'static,
    ) -> Result<Extract> {
        let own = reader.clone();
        let work = move |opened: Opened| {
            let names = opened.files.iter().map(|file| file.shown.clone()).collect();
            let unpacked: Vec<_> = opened.files.iter().map(|file| file.unpacked.clone()).collect();
            let mut extract = match own.expect.changes {
                Some(ChangeFormat::Dms) => dms::read(opened.files, |files| read(&own, files))?,
                _ => read(&own, &opened.files)?,
            };
            extract.unpacked = unpacked.iter().map(|content| Vec::from_iter(content.get().cloned())).collect();
            for (members, file, cursor) in opened.archives.into_iter().rev() {
                let content_of = |at: usize| unpacked[at].get().cloned().unwrap_or_else(|| extract.files[at].clone());
                let contents = members.clone().map(content_of).collect();
                extract.unpacked.splice(members.clone(), [contents]);
                extract.files.splice(members, [cursor.finish(&file)?]);
            }
            if extract.parts.is_empty() {
                extract.parts = names;
            }
            extract.notes.extend(opened.notes);
            Ok(extract)
        };
        self.with_files(&reader.resources, work).await
    }
}

/// The files of an extract, with the members of each archive in its place.
#[derive(Default)]
pub(super) struct Opened {
    pub files: Vec<Readable>,
    /// Each archive, with the places of its members among the files.
    archives: Vec<(Range<usize>, Readable, Cursor)>,
    notes: Vec<Note>,
}

impl Delivery for FileDelivery {
    fn label(&self) -> &Label {
        &self.label
    }

    fn read<'a>(&'a self, reader: &'a Reader) -> BoxFuture<'a, Result<Extract>> {
        Box::pin(async move {
            if let Some(refusal) = &self.found.refusal {
                return Err(refusal.clone());
            }
            let mut extract = match self.format.clone() {
                SourceFormat::Csv(options) => {
                    self.read_with(reader, move |reader, files| csv::read(reader, &options, files)).await?
                }
                SourceFormat::Parquet => self.read_with(reader, parquet::read).await?,
                SourceFormat::Excel { sheet, rows } => {
                    self.read_with(reader, move |reader, files| excel::read(reader, sheet.as_deref(), &rows, files))
                        .await?
                }
                SourceFormat::Json { records } => {
                    self.read_with(reader, move |reader, files| json::read(reader, records.as_deref(), files)).await?
                }
                SourceFormat::Delta => delta::read(reader, &self.found.files).await?,
            };
            if matches!(self.format, SourceFormat::Csv(_) | SourceFormat::Json { .. } | SourceFormat::Excel { .. }) {
                extract.notes.extend(odd_values::notes(&extract, &reader.expect)?);
            }
            extract.notes.splice(0..0, self.found.notes.iter().cloned());
            extract.notes.extend(reader.expect.note_on_folders());
            extract.refusals.extend(reader.expect.refusal_of_audit_columns(&self.label.shown));
            Ok(extract)
        })
    }

    fn as_stored(&self) -> Option<&FileDelivery> {
        Some(self)
    }
}
