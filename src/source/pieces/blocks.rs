//! Reads a plain file in blocks of bytes, each on any thread.
//!
//! A block begins within a record, and only the text before it can tell where that began: a line break may be inside quotes.
//! So a thread guesses, from the last bytes of the block before, and cuts from there. Then it waits for its turn, to learn
//! where that block's last record has really ended, and on which line. As a rule the guess was right, and the turn takes no
//! time. If it was not, the block is cut again.

use bytes::Bytes;

use super::cut::{Cutter, Piece, Progress, cut_all, growth};
use super::tree_hash::{self, PartHash};
use super::{Body, Relay};
use crate::Result;
use crate::model::SourceFile;
use crate::source;
use crate::source::find::cursor::Cursor;
use crate::source::find::file::Readable;

/// The size of the blocks for pieces of this size. Such a block can be hashed by itself.
pub fn block_bytes(piece_bytes: usize) -> u64 {
    (piece_bytes as u64).next_power_of_two().max(tree_hash::LEAST_PART)
}

/// How many bytes before a block of this size are looked at for the guess.
pub fn look_back_bytes(block_bytes: u64) -> u64 {
    (block_bytes / 64).clamp(64, 64 << 10)
}

pub struct Blocks {
    cursor: Cursor,
    /// Where the first record begins.
    body: u64,
    told: u64,
    block_bytes: u64,
    relay: Relay<Known>,
}

/// What the blocks so far have shown.
struct Known {
    /// Its bytes are counted from the start of the file.
    next: Progress,
    /// The record there is long, and is not looked at again before this place.
    waits_for: u64,
    hashes: Vec<PartHash>,
    has_failed: bool,
}

/// A block that has been cut from a place where a record seems to begin. Its numbers and lines are counted from there.
struct Guessed<C: Cutter> {
    start: u64,
    pieces: Vec<Piece<C>>,
    end: Progress,
}

impl Blocks {
    /// `None` for a file that is not worth it, and for pieces that are too small to be hashed by themselves.
    pub fn of<C: Cutter>(body: Body) -> Option<Self> {
        let block_bytes = block_bytes(C::piece_bytes());
        let has_large_pieces = C::piece_bytes() as u64 >= tree_hash::LEAST_PART;
        let cursor = body.cursor.filter(|cursor| has_large_pieces && cursor.size() > 2 * block_bytes)?;
        let next = Progress { pieces: 0, bytes: body.offset, spot: body.spot };
        let relay = Relay::new(Known { next, waits_for: 0, hashes: Vec::new(), has_failed: false });
        Some(Self { cursor, body: body.offset, told: body.told, block_bytes, relay })
    }

    pub fn count(&self) -> u64 {
        self.cursor.size().div_ceil(self.block_bytes)
    }

    /// The pieces that end in a block, and any fault that comes after them. The last block also gives the file.
    ///
    /// It waits for the blocks before this one, which must have been begun.
    pub fn cut<C: Cutter>(
        &self,
        block: u64,
        cutter: &C,
        file: &Readable,
        progress: &source::Progress,
    ) -> (Vec<Piece<C>>, Result<Option<SourceFile>>) {
        let turn = self.relay.turn(block as usize);
        let start = block * self.block_bytes;
        let end = self.cursor.size().min(start + self.block_bytes);
        let prepared = self.prepare(start, end, cutter, file);
        progress(end.saturating_sub(start.max(self.told)));

        let mut pieces = Vec::new();
        let outcome = turn.take(|known| {
            if known.has_failed {
                return Ok(None);
            }
            let outcome = prepared.and_then(|(hash, guessed)| {
                known.hashes.push(hash);
                self.settle(known, guessed, end, (cutter, file), &mut pieces)?;
                self.file_if_ended(known, file)
            });
            known.has_failed = outcome.is_err();
            outcome
        });
        (pieces, outcome)
    }

    /// All that can be done for a block without knowing those before it.
    fn prepare<C: Cutter>(
        &self,
        start: u64,
        end: u64,
        cutter: &C,
        file: &Readable,
    ) -> Result<(PartHash, Option<Guessed<C>>)> {
        let window = start.saturating_sub(look_back_bytes(self.block_bytes)).max(self.body);
        let from = window.min(start);
        let bytes = Bytes::from(self.cursor.bytes(from..end, file)?);
        let within = |place: u64| (place - from) as usize;
        let hash = tree_hash::of_part(start, self.cursor.size(), &bytes[within(start)..]);
        if window >= end {
            return Ok((hash, None));
        }

        let before = &bytes[within(window)..within(start.max(window))];
        let start = window + cutter.likely_end(before).unwrap_or(0) as u64;
        let mut guessed = Guessed { start, pieces: Vec::new(), end: Progress::default() };
        let mut keep = |piece| {
            guessed.pieces.push(piece);
            Ok(())
        };
        let cutting =
            cut_all(cutter, &mut bytes.slice(within(start)..), &mut guessed.end, end == self.cursor.size(), &mut keep);
        Ok((hash, cutting.is_ok().then_some(guessed)))
    }

    /// Gives the pieces of the block that ends at `end` their places in the file.
    fn settle<C: Cutter>(
        &self,
        known: &mut Known,
        guessed: Option<Guessed<C>>,
        end: u64,
        (cutter, file): (&C, &Readable),
        pieces: &mut Vec<Piece<C>>,
    ) -> Result<()> {
        let next = &mut known.next;
        if let Some(guessed) = guessed.filter(|guessed| guessed.start == next.bytes) {
            for piece in guessed.pieces {
                pieces.push(Piece { number: next.pieces + piece.number, spot: next.spot.then(piece.spot), ..piece });
            }
            next.pieces += guessed.end.pieces;
            next.bytes += guessed.end.bytes;
            next.spot = next.spot.then(guessed.end.spot);
            return Ok(());
        }
        let is_last = end == self.cursor.size();
        if next.bytes >= end || (end < known.waits_for && !is_last) {
            return Ok(());
        }
        tracing::debug!("blocks: a block is cut again, from where its first record really begins");
        let mut text = Bytes::from(self.cursor.bytes(next.bytes..end, file)?);
        let mut keep = |piece| {
            pieces.push(piece);
            Ok(())
        };
        cut_all(cutter, &mut text, next, is_last, &mut keep)?;
        known.waits_for = end + growth(text.len()) as u64;
        Ok(())
    }

    fn file_if_ended(&self, known: &Known, file: &Readable) -> Result<Option<SourceFile>> {
        if (known.hashes.len() as u64) < self.count() {
            return Ok(None);
        }
        self.cursor.check_unchanged(&file.shown)?;
        Ok(Some(tree_hash::file_of(&file.shown, self.cursor.size(), &known.hashes)))
    }
}
