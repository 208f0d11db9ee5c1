//! The lines at the end of a file that are no rows.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};

use crate::source::intake::bytes::Text;

/// A line that is longer is passed on in pieces. Each counts as a line, so such a line is never skipped whole.
const LONGEST_LINE: usize = 1 << 20;

/// A spreadsheet saves an empty row as bare separators.
fn is_blank(line: &[u8]) -> bool {
    line.iter().all(|byte| b" \t\r\n,;|\x1a".contains(byte))
}

/// A file's text without its last lines. Blank ones do not count. A trailer need not be CSV, so quotes mean nothing here.
pub struct WithoutTrailer {
    text: BufReader<Text>,
    count: usize,
    /// The last lines so far, each with the blank ones after it.
    held: VecDeque<Vec<u8>>,
    /// What is known to come before the trailer.
    ready: io::Cursor<Vec<u8>>,
}

impl WithoutTrailer {
    pub fn new(text: Text, count: usize) -> Self {
        Self { text: BufReader::new(text), count, held: VecDeque::new(), ready: io::Cursor::default() }
    }

    pub fn text(&self) -> &Text {
        self.text.get_ref()
    }

    pub fn into_text(self) -> Text {
        self.text.into_inner()
    }

    /// The lines of the trailer, once all has been read.
    pub fn skipped(&self) -> impl Iterator<Item = &[u8]> {
        self.held.iter().filter_map(|line| line.split(|byte| b"\r\n\x1a".contains(byte)).next())
    }

    /// Whether the trailer's last line has no line break.
    pub fn ends_abruptly(&self) -> bool {
        self.held.back().is_some_and(|line| memchr::memchr2(b'\n', b'\r', line).is_none())
    }

    /// It is empty at the end of the file. The LF of a CRLF comes as a blank line of its own.
    fn next_line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        loop {
            let buffer = self.text.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', buffer);
            let length = end.map_or(buffer.len(), |end| end + 1);
            line.extend_from_slice(&buffer[..length]);
            self.text.consume(length);
            if end.is_some() || length == 0 || line.len() > LONGEST_LINE {
                return Ok(line);
            }
        }
    }
}

impl Read for WithoutTrailer {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.count == 0 {
            return self.text.read(buffer);
        }
        loop {
            let length = self.ready.read(buffer)?;
            if length > 0 || buffer.is_empty() {
                return Ok(length);
            }
            let line = self.next_line()?;
            match self.held.back_mut() {
                _ if line.is_empty() => return Ok(0),
                Some(last) if is_blank(&line) && last.len() < LONGEST_LINE => last.extend(line),
                None if is_blank(&line) => self.ready = io::Cursor::new(line),
                _ => self.held.push_back(line),
            }
            if self.held.len() > self.count {
                self.ready = io::Cursor::new(self.held.pop_front().unwrap_or_default());
            }
        }
    }
}
