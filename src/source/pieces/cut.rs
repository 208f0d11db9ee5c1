//! Cuts text into pieces of whole records.

use std::io::Read;

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Take;
use crate::Result;
use crate::source::find::file::Readable;

/// A long record doubles what is read, so that it is not searched again and again, and later adds this much at a time.
const MOST_GROWTH: usize = 16 << 20;

/// A place in a text: after so many lines, and so many bytes into the next. It is also the extent of a text.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spot {
    pub lines: usize,
    pub column: usize,
}

impl Spot {
    /// The place after a text of this extent.
    pub fn then(self, extent: Self) -> Self {
        let column = if extent.lines == 0 { self.column + extent.column } else { extent.column };
        Self { lines: self.lines + extent.lines, column }
    }
}

/// Knows where the records of one file end.
pub trait Cutter: Send + Sync {
    /// What it has found out about a piece on the way.
    type Marks: Send;

    /// About how large a piece is.
    fn piece_bytes() -> usize;

    /// The length of the first piece of some text that begins with a record, at `spot`. `None` if that takes more text.
    ///
    /// With `is_last` there is no more, and `None` means that no record is left.
    fn cut(&self, text: &[u8], spot: Spot, is_last: bool) -> Result<Option<(usize, Self::Marks)>>;

    /// Where the last whole record seems to end, in some text that may begin anywhere. It need not be right.
    fn likely_end(&self, text: &[u8]) -> Option<usize>;

    fn extent(text: &[u8]) -> Spot;
}

pub struct Piece<C: Cutter> {
    /// The pieces of a stretch are counted from 0.
    pub number: usize,
    pub text: Bytes,
    pub spot: Spot,
    pub marks: C::Marks,
}

/// Where the next piece begins.
#[derive(Debug, Clone, Copy, Default)]
pub struct Progress {
    pub pieces: usize,
    pub bytes: u64,
    pub spot: Spot,
}

/// How many more bytes to read before a record of this length so far is looked at again.
pub fn growth(length: usize) -> usize {
    length.min(MOST_GROWTH)
}

/// Cuts what it can from the front of a text, and moves `next` past that.
pub fn cut_all<C: Cutter>(
    cutter: &C,
    text: &mut Bytes,
    next: &mut Progress,
    is_last: bool,
    take: Take<'_, C>,
) -> Result<()> {
    let first = next.pieces;
    while !text.is_empty() {
        let (length, marks) = match cutter.cut(text, next.spot, is_last) {
            Ok(Some(piece)) => piece,
            Ok(None) => break,
            // It comes up again with the text that follows, which its message may want to quote.
            Err(_) if next.pieces > first && !is_last => break,
            Err(error) => return Err(error),
        };
        let piece = Piece { number: next.pieces, text: text.split_to(length), spot: next.spot, marks };
        next.pieces += 1;
        next.bytes += length as u64;
        next.spot = next.spot.then(C::extent(&piece.text));
        take(piece)?;
    }
    Ok(())
}

/// Text that is read from front to back.
pub struct Stream<'a> {
    /// What has been read of it already. That begins with a record, at `spot`.
    pub start: Vec<u8>,
    pub spot: Spot,
    pub input: &'a mut dyn Read,
}

/// Cuts a stream into pieces, and tells where the last has ended. Unless it `is_whole`, it may end within a record.
pub fn cut_stream<C: Cutter>(
    cutter: &C,
    file: &Readable,
    stream: Stream<'_>,
    is_whole: bool,
    take: Take<'_, C>,
) -> Result<Progress> {
    let mut input = std::io::Cursor::new(stream.start).chain(stream.input);
    let mut next = Progress { spot: stream.spot, ..Progress::default() };
    let mut rest = Bytes::new();
    loop {
        let wanted = C::piece_bytes().max(growth(rest.len()));
        let mut text = Vec::with_capacity(rest.len() + wanted);
        text.extend_from_slice(&rest);
        let read =
            input.by_ref().take(wanted as u64).read_to_end(&mut text).map_err(|cause| file.unreadable(&cause))?;
        rest = text.into();
        cut_all(cutter, &mut rest, &mut next, is_whole && read < wanted, take)?;
        if read < wanted {
            return Ok(next);
        }
    }
}
