//! Divides large text files into parts of whole records, for tasks to read.
//!
//! It is what `pieces::blocks` does on one machine. A task hashes a range of bytes, guesses where its first record begins, and
//! tells where its last one ends and how many lines it has. The client holds each guess against the range before, and has
//! those that were wrong gone through again. Then each part has its true start and its line, before any row is parsed.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};

use super::{Executors, SentExtract};
use crate::Result;
use crate::config::CsvOptions;
use crate::engine::cluster::{Job, Task};
use crate::model::SourceFile;
use crate::source::find::file::{Readable, replaced};
use crate::source::find::pattern::unpacked_name;
use crate::source::intake::bytes::Text;
use crate::source::pieces::tree_hash::{self, PartHash};
use crate::source::pieces::{Body, Cutter, FilePart, Spot, Stream, Stretch, cut_stream, look_back_bytes};
use crate::source::{Reader, csv, json};

#[derive(Clone, Serialize, Deserialize)]
pub enum TextKind {
    Csv(CsvOptions),
    Json { records: Option<String> },
}

/// How the files of an extract are shared among tasks.
#[derive(Clone)]
pub struct Division {
    pub shares: Vec<Vec<Stretch>>,
    /// The files that are in parts. No task reads them whole, so they have been hashed here.
    pub read: BTreeMap<usize, SourceFile>,
}

#[derive(Serialize, Deserialize)]
pub struct RangeJob {
    extract: SentExtract,
    kind: TextKind,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Asked {
    file: usize,
    bytes: Range<u64>,
    /// Where its first record begins, if that is not to be guessed.
    start: Option<u64>,
}

/// What a task has found in a range.
#[derive(Clone, Serialize, Deserialize)]
pub struct Surveyed {
    hash: PartHash,
    /// Where the file's first record begins.
    body: (u64, Spot),
    start: u64,
    /// Where its last whole record ends, and the extent of the text from `start` to there. `None` after a fault.
    end: Option<(u64, Spot)>,
    /// Where the range itself ends.
    seen_until: u64,
}

#[derive(Serialize, Deserialize)]
pub enum RangeReport {
    Surveyed(Surveyed),
    /// The file can be read only from its start.
    NotPlain,
}

impl Job for RangeJob {
    const NAME: &'static str = "find records";
    type Share = Asked;
    /// `None` if the file is out of its reach.
    type Report = Option<RangeReport>;

    fn run(self, asked: Asked, task: &Task) -> BoxFuture<'_, Result<Self::Report>> {
        Box::pin(async move {
            let Self { extract, kind } = self;
            let numbers = [asked.file];
            let survey = move |reader: &Reader, files: &[Readable]| {
                Ok(kind
                    .survey(reader, &files[asked.file], &asked)?
                    .map_or(RangeReport::NotPlain, RangeReport::Surveyed))
            };
            extract.with_files(&numbers, task, survey).await
        })
    }
}

impl TextKind {
    /// A fault in the file's start is left to the task that then reads it whole, as an earlier file may have another.
    fn survey(&self, reader: &Reader, file: &Readable, asked: &Asked) -> Result<Option<Surveyed>> {
        let silent = Arc::new(|_| ());
        match self {
            Self::Csv(options) => {
                let opened = csv::open(file, options, &reader.expect, silent).ok();
                let plain = opened.and_then(|(chunker, rest)| Some((chunker, rest.body()?)));
                plain.map(|(chunker, body)| survey(&chunker, &body, file, asked)).transpose()
            }
            Self::Json { records } => {
                let rest =
                    Text::open(file, None, silent).and_then(|text| json::Rest::open(file, records.as_deref(), text));
                let body = rest.ok().and_then(|rest| rest.body());
                body.map(|body| survey(&json::JsonCutter::of(file), &body, file, asked)).transpose()
            }
        }
    }
}

struct Hashing<R>(R, blake3::Hasher);

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&count| _ = self.1.update(&buffer[..count]))
    }
}

fn survey<C: Cutter>(cutter: &C, body: &Body, file: &Readable, asked: &Asked) -> Result<Surveyed> {
    let unreadable = |cause| file.unreadable(&cause);
    let Range { start: first, end } = asked.bytes;
    let look_back = look_back_bytes(end - first);
    let mut start = asked.start.unwrap_or(first.saturating_sub(look_back)).max(body.offset);
    let mut before = Vec::new();
    if start < first {
        file.range(start..first)?.read_to_end(&mut before).map_err(unreadable)?;
    }
    if asked.start.is_none() {
        start += before.drain(..cutter.likely_end(&before).unwrap_or(0)).len() as u64;
    }

    let mut input = Hashing(file.range(first..end)?, tree_hash::hasher_at(first));
    io::copy(&mut input.by_ref().take(start.saturating_sub(first)), &mut io::sink()).map_err(unreadable)?;
    let text = Stream { start: before, spot: Spot::default(), input: &mut input };
    let cut = cut_stream(cutter, file, text, false, &mut |_| Ok(()));
    io::copy(&mut input, &mut io::sink()).map_err(unreadable)?;
    if input.1.count() != end - first {
        return Err(replaced(&file.shown));
    }
    Ok(Surveyed {
        hash: tree_hash::finish(&input.1, file.size),
        body: (body.offset, body.spot),
        start,
        end: cut.ok().map(|cut| (start + cut.bytes, cut.spot)),
        seen_until: end,
    })
}

/// The ranges of one file that begin elsewhere than where the one before has ended, each with that place.
///
/// One that follows such a range is not judged yet, and none is after a fault of a range that is known to be right.
fn misguessed(ranges: &[Surveyed]) -> Vec<(usize, u64)> {
    let mut wrong = Vec::new();
    let mut is_trusted = true;
    for (at, [before, range]) in (1..).zip(ranges.array_windows()) {
        match before.end {
            None if wrong.is_empty() => break,
            Some((end, _)) if end != range.start && is_trusted => wrong.push((at, end)),
            _ => {}
        }
        is_trusted = before.end.is_some_and(|(end, _)| end == range.start);
    }
    wrong
}

/// The parts of a file whose ranges all begin where they were taken to. The last goes from a fault to the end of the file.
fn parts_of(ranges: &[Surveyed], size: u64) -> Vec<FilePart> {
    let mut parts = Vec::new();
    let (mut start, mut spot) = ranges[0].body;
    for range in &ranges[..ranges.len() - 1] {
        let Some((end, extent)) = range.end else { break };
        if end > start {
            parts.push(FilePart {
                bytes: start..end,
                seen_until: Some(range.seen_until),
                spot,
                rows_before: spot.lines,
            });
        }
        (start, spot) = (end, spot.then(extent));
    }
    parts.push(FilePart { bytes: start..size, seen_until: None, spot, rows_before: spot.lines });
    parts
}

impl Executors {
    /// It is worked out for the first pass, and holds for the others.
    pub(in crate::source) fn divide(
        &self,
        extract: &SentExtract,
        files: &[Readable],
        kind: TextKind,
    ) -> Result<Division> {
        if let Some(known) = self.division.lock().clone() {
            return Ok(known);
        }
        let surveyed = self.survey_large_files(&RangeJob { extract: extract.clone(), kind }, files)?;
        let mut division = Division { shares: Vec::new(), read: BTreeMap::new() };
        let mut whole = Vec::new();
        let size_of = |stretch: &Stretch| files[stretch.file].size;
        for (number, file) in files.iter().enumerate() {
            let Some(ranges) = surveyed.get(&number) else {
                whole.push(Stretch { file: number, part: None });
                continue;
            };
            division.shares.extend(self.in_shares(files, std::mem::take(&mut whole), size_of));
            for part in parts_of(ranges, file.size) {
                division.shares.push(vec![Stretch { file: number, part: Some(part) }]);
            }
            let hashes: Vec<_> = ranges.iter().map(|range| range.hash).collect();
            division.read.insert(number, tree_hash::file_of(&file.shown, file.size, &hashes));
        }
        division.shares.extend(self.in_shares(files, whole, size_of));
        self.remember(&division);
        Ok(division)
    }

    pub(in crate::source) fn remember(&self, division: &Division) {
        *self.division.lock() = Some(division.clone());
    }

    /// The ranges of each file that is more than one task's share and can be read in parts.
    fn survey_large_files(&self, job: &RangeJob, files: &[Readable]) -> Result<BTreeMap<usize, Vec<Surveyed>>> {
        let task_bytes = self.task_bytes(files);
        let range_of = |file: usize, at: usize, start| {
            let first = at as u64 * task_bytes;
            (at, Asked { file, bytes: first..files[file].size.min(first + task_bytes), start })
        };
        let mut asked = Vec::new();
        for (number, file) in files.iter().enumerate() {
            if file.size > task_bytes && unpacked_name(&file.shown).is_none() {
                asked.extend((0..file.size.div_ceil(task_bytes) as usize).map(|at| range_of(number, at, None)));
            }
        }

        let mut surveyed = BTreeMap::<usize, Vec<Surveyed>>::new();
        let mut not_plain = Vec::new();
        while !asked.is_empty() {
            let (places, shares): (Vec<_>, Vec<_>) = asked.into_iter().unzip();
            for ((at, share), report) in places.into_iter().zip(&shares).zip(self.run(job, &shares)?) {
                let ranges = surveyed.entry(share.file).or_default();
                match report {
                    RangeReport::Surveyed(range) if at < ranges.len() => ranges[at] = range,
                    RangeReport::Surveyed(range) => ranges.push(range),
                    RangeReport::NotPlain => not_plain.push(share.file),
                }
            }
            surveyed.retain(|file, _| !not_plain.contains(file));
            asked = Vec::new();
            for (&file, ranges) in &surveyed {
                asked.extend(misguessed(ranges).into_iter().map(|(at, start)| range_of(file, at, Some(start))));
            }
        }
        Ok(surveyed)
    }
}
