//! The messages of `pgoutput`, in version 1 of its protocol.

use bytes::Buf;

use crate::{Error, Result};

/// The microseconds from 1970 to 2000, from when PostgreSQL counts.
const POSTGRES_EPOCH: i64 = 946_684_800_000_000;

#[derive(Clone, Copy, Default)]
pub struct Transaction {
    /// Where its commit is in the log.
    pub commit: u64,
    /// When it committed, in microseconds since 1970.
    pub time: i64,
    pub xid: u32,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cell<'a> {
    Null,
    /// A long value that an update has left as it was.
    Unchanged,
    Text(&'a [u8]),
}

pub type Tuple<'a> = Vec<Cell<'a>>;

#[derive(Debug, PartialEq)]
pub enum Change<'a> {
    Insert(Tuple<'a>),
    /// `old` has the replica identity if that has changed, and always all columns under `REPLICA IDENTITY FULL`.
    Update {
        old: Option<Tuple<'a>>,
        new: Tuple<'a>,
    },
    Delete(Tuple<'a>),
    Truncate,
}

pub enum Message<'a> {
    Begin(Transaction),
    /// The table's columns from here on.
    Columns(Vec<LoggedColumn>),
    Change(Change<'a>),
    /// It is about another table, or tells nothing of rows.
    Other,
}

pub struct LoggedColumn {
    pub name: String,
    /// The oid of its type, and the type's modifier.
    pub data_type: (u32, i32),
}

struct Parser<'a>(&'a [u8]);

impl<'a> Parser<'a> {
    fn bytes(&mut self, count: usize) -> Option<&'a [u8]> {
        self.0.split_off(..count)
    }

    fn text(&mut self) -> Option<String> {
        let text = self.bytes(memchr::memchr(0, self.0)?)?;
        self.bytes(1)?;
        String::from_utf8(text.to_vec()).ok()
    }

    fn byte(&mut self) -> Option<u8> {
        self.0.try_get_u8().ok()
    }

    fn word(&mut self) -> Option<u32> {
        self.0.try_get_u32().ok()
    }

    fn tuple(&mut self) -> Option<Tuple<'a>> {
        let count = self.0.try_get_u16().ok()?;
        let mut cells = Vec::with_capacity(count.into());
        for _ in 0..count {
            cells.push(match self.byte()? {
                b'n' => Cell::Null,
                b'u' => Cell::Unchanged,
                b't' => {
                    let length = self.word()?;
                    Cell::Text(self.bytes(length as usize)?)
                }
                _ => return None,
            });
        }
        Some(cells)
    }

    fn columns(&mut self) -> Option<Vec<LoggedColumn>> {
        // The names of the schema and the table, and the kind of its replica identity.
        self.text()?;
        self.text()?;
        self.byte()?;
        let mut columns = Vec::new();
        for _ in 0..self.0.try_get_u16().ok()? {
            // Each begins with its flags.
            self.byte()?;
            columns.push(LoggedColumn { name: self.text()?, data_type: (self.word()?, self.0.try_get_i32().ok()?) });
        }
        Some(columns)
    }

    fn change(&mut self, kind: u8) -> Option<Change<'a>> {
        let is_new = self.byte()? == b'N';
        let first = self.tuple()?;
        Some(match kind {
            b'I' => Change::Insert(first),
            b'D' => Change::Delete(first),
            _ if is_new => Change::Update { old: None, new: first },
            _ => {
                self.byte()?;
                Change::Update { old: Some(first), new: self.tuple()? }
            }
        })
    }

    fn message(&mut self, table: u32) -> Option<Message<'a>> {
        let kind = self.byte()?;
        Some(match kind {
            b'B' => {
                let commit = self.0.try_get_u64().ok()?;
                let time = self.0.try_get_i64().ok()?.checked_add(POSTGRES_EPOCH)?;
                Message::Begin(Transaction { commit, time, xid: self.word()? })
            }
            b'R' | b'I' | b'U' | b'D' if self.word()? != table => Message::Other,
            b'R' => Message::Columns(self.columns()?),
            b'I' | b'U' | b'D' => Message::Change(self.change(kind)?),
            b'T' => {
                let count = self.word()?;
                self.byte()?;
                let tables: Option<Vec<_>> = (0..count).map(|_| self.word()).collect();
                if tables?.contains(&table) { Message::Change(Change::Truncate) } else { Message::Other }
            }
            // A commit, an origin, a type, and a message that a program has written to the log.
            b'C' | b'O' | b'Y' | b'M' => Message::Other,
            _ => return None,
        })
    }
}

impl<'a> Message<'a> {
    /// `table` is the oid of the table whose changes are wanted.
    pub fn parse(bytes: &'a [u8], table: u32) -> Result<Self> {
        Parser(bytes).message(table).ok_or_else(unreadable)
    }
}

pub fn unreadable() -> Error {
    Error::source("the log has a message that cannot be read")
        .with_help("check that `options` does not set another `client_encoding` than UTF8")
}

#[cfg(test)]
mod tests {
    use super::{Cell, Change, Message};

    const UPDATE: &[u8] = b"U\0\0\0\x07K\0\x02t\0\0\0\x011nN\0\x02t\0\0\0\x012u";

    #[test]
    fn an_update_of_the_key_has_both_rows() {
        let Ok(Message::Change(change)) = Message::parse(UPDATE, 7) else { panic!("it is no change") };
        let old = Some(vec![Cell::Text(b"1"), Cell::Null]);
        assert_eq!(change, Change::Update { old, new: vec![Cell::Text(b"2"), Cell::Unchanged] });
        assert!(matches!(Message::parse(UPDATE, 8), Ok(Message::Other)));
    }

    #[test]
    fn a_message_that_is_cut_off_is_an_error() {
        for length in 0..UPDATE.len() {
            assert!(Message::parse(&UPDATE[..length], 7).is_err(), "{length}");
        }
    }
}
