//! When and where a Debezium event has happened, by its member `source`.

use std::borrow::Cow;
use std::fmt::Write;

use serde::Deserialize;

/// The members that count. Each connector has only some.
#[derive(Deserialize)]
pub struct EventSource<'a> {
    #[serde(borrow)]
    pub table: Option<Cow<'a, str>>,
    ts_ms: Option<i64>,
    ts_us: Option<i64>,
    // PostgreSQL.
    lsn: Option<u64>,
    // MySQL and MariaDB.
    file: Option<String>,
    pos: Option<u64>,
    row: Option<u64>,
    // SQL Server and Db2.
    commit_lsn: Option<String>,
    change_lsn: Option<String>,
    event_serial_no: Option<u64>,
}

impl EventSource<'_> {
    /// When the database made the change, in microseconds. Releases before 2.6 tell only milliseconds.
    pub fn time(&self) -> Option<i64> {
        self.ts_us.or(self.ts_ms.and_then(|millis| millis.checked_mul(1000)))
    }

    /// Appends its position as JSON: a text whose order in the alphabet is the order in the log, or `null`.
    pub fn write_position(&self, json: &mut String) {
        let file_number = self.file.as_ref().and_then(|name| name.rsplit_once('.')?.1.parse::<u64>().ok());
        let is_lsn = |text: &&str| text.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b':');
        _ = match (self.lsn, file_number.zip(self.pos), self.commit_lsn.as_deref().filter(is_lsn)) {
            (Some(lsn), ..) => write!(json, "\"{:08X}/{:08X}\"", lsn >> 32, lsn & 0xffff_ffff),
            (_, Some((file, pos)), _) => write!(json, "\"{file:010}:{pos:012}:{:010}\"", self.row.unwrap_or(0)),
            // A snapshot read has only the first part, and so comes before the changes of that commit.
            (.., Some(commit)) => match self.change_lsn.as_deref().filter(is_lsn) {
                Some(change) => write!(json, "\"{commit}/{change}/{:010}\"", self.event_serial_no.unwrap_or(0)),
                None => write!(json, "\"{commit}\""),
            },
            _ => write!(json, "null"),
        };
    }
}
