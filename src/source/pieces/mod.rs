//! Reads text files side by side, in pieces of whole records. A local run and a cluster's executors both read through this.
//!
//! A large file that is plain text on a disk is read in [`blocks`], by all threads at once. Any other can only be gone through
//! from front to back, as a packed one must. One thread does that and the others parse what it has cut, or go through
//! other files. Either way each piece knows its line, and each file gets the hash of its bytes.

mod blocks;
mod cut;
mod relay;
pub mod tree_hash;

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use serde::{Deserialize, Serialize};

use self::blocks::Blocks;
use super::Reader;
use super::find::cursor::Cursor;
use super::find::file::{Readable, replaced};
use crate::model::SourceFile;
use crate::{Error, Result};

pub use blocks::{block_bytes, look_back_bytes};
pub use cut::{Cutter, Piece, Spot, Stream, cut_stream};
pub use relay::{Relay, exclusively};

/// A file, or a part of one that begins and ends at a record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Stretch {
    /// The file's number in the extract.
    pub file: usize,
    pub part: Option<FilePart>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FilePart {
    pub bytes: Range<u64>,
    /// How far the file had been read when the part's end was found. `None` for the last part.
    pub seen_until: Option<u64>,
    pub spot: Spot,
    /// How many of the file's rows come before it, for a format whose messages count those.
    pub rows_before: usize,
}

impl FilePart {
    /// It goes through the same text that its end was found in, as only what follows a quote tells whether that is a stray one.
    fn cut<C: Cutter>(&self, cutter: &C, file: &Readable, take: Take<'_, C>) -> Result<()> {
        let Range { start, end } = self.bytes;
        let input = &mut file.range(start..self.seen_until.unwrap_or(end))?;
        let text = Stream { input, start: Vec::new(), spot: self.spot };
        let cut = cut_stream(cutter, file, text, self.seen_until.is_none(), take)?;
        if self.seen_until.is_some() && start + cut.bytes != end {
            return Err(replaced(&file.shown));
        }
        Ok(())
    }
}

impl Stretch {
    /// One for each of so many files.
    pub fn all(files: usize) -> Vec<Self> {
        (0..files).map(|file| Self { file, part: None }).collect()
    }
}

/// Where the records begin in a file whose bytes are its text, so that it can be read from any place.
pub struct Body {
    pub offset: u64,
    pub spot: Spot,
    /// The open file, if it is on a disk.
    pub cursor: Option<Cursor>,
    /// How many of its bytes the progress has been told of.
    pub told: u64,
}

/// How the files of one extract are opened and parsed.
pub trait Format: Sync {
    type Cutter: Cutter;
    /// What else the start of a file has shown.
    type File: Send + Sync;
    /// The rest of an open file.
    type Rest;
    /// What one thread keeps from piece to piece.
    type Room: Default;

    fn open(&self, stretch: &Stretch) -> Result<(Self::Cutter, Self::File, Self::Rest)>;

    fn body(rest: &Self::Rest) -> Option<Body>;

    /// Cuts the rest into pieces, and tells what the whole file was.
    fn stream(
        &self,
        cutter: &Self::Cutter,
        file: &Self::File,
        rest: Self::Rest,
        take: Take<'_, Self::Cutter>,
    ) -> Result<SourceFile>;

    /// It is called for each piece that is cut, even after a failure. Those before it in its stretch have been begun.
    fn parse(&self, file: &Self::File, piece: Piece<Self::Cutter>, room: &mut Self::Room) -> Result<()>;
}

pub type Take<'a, C> = &'a mut dyn FnMut(Piece<C>) -> Result<()>;

/// The fault that comes first in the extract.
pub struct Failure {
    pub file: usize,
    /// The number of its piece. It is the greatest there is if the file could not be cut further.
    pub piece: usize,
    pub error: Error,
}

/// What has come of reading some stretches.
pub struct Ended {
    /// Each file that was read whole, by its number.
    pub read: BTreeMap<usize, SourceFile>,
    /// All that comes before it has been parsed, and some of what comes after it may have been.
    pub failure: Option<Failure>,
}

/// A stretch whose start has been read.
struct Open<F: Format> {
    number: usize,
    cutter: F::Cutter,
    file: F::File,
}

/// A piece, with the stretch that it is of.
type OpenPiece<F> = (Arc<Open<F>>, Piece<<F as Format>::Cutter>);

struct Waiting<F: Format> {
    /// The number of the first stretch that nobody has opened.
    next: usize,
    /// How many threads are opening or going through a stretch, and so may have more work for the others.
    opening: usize,
    pieces: VecDeque<OpenPiece<F>>,
    in_blocks: VecDeque<(Arc<Open<F>>, Arc<Blocks>, u64)>,
    /// The stretch and the piece of the first failure so far.
    failure: Option<((usize, usize), Error)>,
    read: BTreeMap<usize, SourceFile>,
}

enum Work<F: Format> {
    Open(usize),
    Block(Arc<Open<F>>, Arc<Blocks>, u64),
    Parse(Arc<Open<F>>, Piece<F::Cutter>),
}

struct Threads<'a, F: Format> {
    reader: &'a Reader,
    format: &'a F,
    files: &'a [Readable],
    stretches: &'a [Stretch],
    waiting: Mutex<Waiting<F>>,
    has_changed: Condvar,
}

/// The stretches are in the order of the extract, and no two are of one file.
pub fn read<F: Format>(reader: &Reader, format: &F, files: &[Readable], stretches: &[Stretch]) -> Result<Ended> {
    let waiting = Waiting {
        next: 0,
        opening: 0,
        pieces: VecDeque::new(),
        in_blocks: VecDeque::new(),
        failure: None,
        read: BTreeMap::new(),
    };
    let threads =
        Threads { reader, format, files, stretches, waiting: Mutex::new(waiting), has_changed: Condvar::new() };
    let bytes: u64 = stretches.iter().map(|stretch| files[stretch.file].size).sum();
    let pieces = usize::try_from(bytes).unwrap_or(usize::MAX).div_ceil(crate::model::thresholds().chunk_bytes);
    reader.side_by_side(pieces.max(stretches.len()), || {
        let mut room = F::Room::default();
        while let Some(work) = threads.next_work() {
            match work {
                Work::Open(number) => threads.open(number, &mut room),
                Work::Block(open, blocks, block) => threads.read_block(&open, &blocks, block, &mut room),
                Work::Parse(open, piece) => threads.parse(&open, piece, &mut room),
            }
        }
        Ok(())
    })?;
    reader.resources.check_not_stopped()?;
    let Waiting { read, failure, .. } = threads.waiting.into_inner();
    let failure = failure.map(|((number, piece), error)| Failure { file: stretches[number].file, piece, error });
    Ok(Ended { read, failure })
}

impl<F: Format> Waiting<F> {
    /// The stretches before a failure are read to their ends, as one of them may have an earlier one.
    fn wants(&self, stretch: usize) -> bool {
        self.failure.as_ref().is_none_or(|((failed, _), _)| stretch < *failed)
    }
}

/// Tells the waiting threads when a stretch has no more work for them, even after a panic.
struct Opening<'a, F: Format>(&'a Threads<'a, F>);

impl<F: Format> Drop for Opening<'_, F> {
    fn drop(&mut self) {
        self.0.waiting.lock().opening -= 1;
        self.0.has_changed.notify_all();
    }
}

impl<F: Format> Threads<'_, F> {
    /// `None` once there will be no more.
    fn next_work(&self) -> Option<Work<F>> {
        let mut waiting = self.waiting.lock();
        loop {
            if let Some((open, piece)) = waiting.pieces.pop_front() {
                return Some(Work::Parse(open, piece));
            }
            let is_stopped = self.reader.resources.stop.is_cancelled();
            while let Some((open, blocks, block)) = waiting.in_blocks.pop_front() {
                if waiting.wants(open.number) && !is_stopped {
                    if block + 1 < blocks.count() {
                        waiting.in_blocks.push_front((open.clone(), blocks.clone(), block + 1));
                    }
                    return Some(Work::Block(open, blocks, block));
                }
            }
            if waiting.next < self.stretches.len() && waiting.wants(waiting.next) && !is_stopped {
                waiting.next += 1;
                waiting.opening += 1;
                return Some(Work::Open(waiting.next - 1));
            }
            if waiting.opening == 0 {
                return None;
            }
            self.has_changed.wait(&mut waiting);
        }
    }

    fn fail(&self, place: (usize, usize), error: Error) {
        let failure = &mut self.waiting.lock().failure;
        if failure.as_ref().is_none_or(|(earlier, _)| place < *earlier) {
            *failure = Some((place, error));
        }
    }

    fn end(&self, stretch: usize, outcome: Result<Option<SourceFile>>) {
        match outcome {
            Ok(read) => self.waiting.lock().read.extend(read.map(|read| (self.stretches[stretch].file, read))),
            Err(error) => self.fail((stretch, usize::MAX), error),
        }
    }

    fn parse(&self, open: &Open<F>, piece: Piece<F::Cutter>, room: &mut F::Room) {
        let place = (open.number, piece.number);
        if let Err(error) = self.format.parse(&open.file, piece, room) {
            self.fail(place, error);
        }
    }

    fn read_block(&self, open: &Open<F>, blocks: &Blocks, block: u64, room: &mut F::Room) {
        let readable = &self.files[self.stretches[open.number].file];
        let (pieces, outcome) = blocks.cut(block, &open.cutter, readable, &self.reader.progress);
        self.end(open.number, outcome);
        for piece in pieces {
            self.parse(open, piece, room);
        }
    }

    fn open(&self, number: usize, room: &mut F::Room) {
        let _opening = Opening(self);
        let outcome = self.open_and_cut(number, room);
        self.end(number, outcome);
    }

    /// It gives the file, if it has read all of that.
    fn open_and_cut(&self, number: usize, room: &mut F::Room) -> Result<Option<SourceFile>> {
        let stretch = &self.stretches[number];
        let readable = &self.files[stretch.file];
        let (cutter, file, rest) = self.format.open(stretch)?;
        let open = Arc::new(Open { number, cutter, file });
        let mut take = |piece| self.hand_on(&open, piece, room);
        if let Some(part) = &stretch.part {
            drop(rest);
            return part.cut(&open.cutter, readable, &mut take).map(|()| None);
        }
        match F::body(&rest).and_then(Blocks::of::<F::Cutter>) {
            Some(blocks) => self.waiting.lock().in_blocks.push_back((open.clone(), Arc::new(blocks), 0)),
            None => return self.format.stream(&open.cutter, &open.file, rest, &mut take).map(Some),
        }
        Ok(None)
    }

    /// Leaves a piece to the other threads. While they have enough to do, this one parses the oldest itself.
    fn hand_on(&self, open: &Arc<Open<F>>, piece: Piece<F::Cutter>, room: &mut F::Room) -> Result<()> {
        self.reader.resources.check_not_stopped()?;
        let mut waiting = self.waiting.lock();
        if !waiting.wants(open.number) {
            return Err(Error::interrupted());
        }
        waiting.pieces.push_back((open.clone(), piece));
        let is_full = waiting.pieces.len() >= self.reader.resources.cores;
        let oldest = if is_full { waiting.pieces.pop_front() } else { None };
        drop(waiting);
        self.has_changed.notify_one();
        if let Some((open, piece)) = oldest {
            self.parse(&open, piece, room);
        }
        Ok(())
    }
}
