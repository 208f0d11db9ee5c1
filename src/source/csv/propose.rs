//! What `pipetree new` finds out about a CSV file. No load ever looks for it.

use std::io::{BufRead, BufReader, Read};
use std::sync::{Arc, LazyLock};

use regex::Regex;

use crate::Result;
use crate::config::Separator;
use crate::source::find::file::Readable;
use crate::source::intake::bytes::Text;

/// A run of signs between two names.
static SIGNS: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"[^\w "'()\[\]%./\u{feff}-]+"#).expect("the pattern is valid"));

/// How many lines below the first have to have the separator too.
const CONFIRMING_LINES: usize = 5;

/// The one run of signs that the first line has between its names, if the next lines have it too and no load would find it.
pub fn unusual_separator(file: &Readable) -> Result<Option<Separator>> {
    let mut head = Vec::new();
    let mut text = Text::open(file, None, Arc::new(|_| ()))?.take(64 << 10);
    text.read_to_end(&mut head).map_err(|cause| file.unreadable(&cause))?;
    let head = String::from_utf8_lossy(&head);
    let mut lines = head.lines().filter(|line| !line.trim().is_empty());

    // A spreadsheet fills a title's line up with separators, and those stand between no names.
    let header = lines.next().unwrap_or_default().trim_end_matches([',', ';', '\t', ' ']);
    let runs: Vec<_> = SIGNS.find_iter(header).map(|run| run.as_str()).collect();
    let Some(&first) = runs.first() else { return Ok(None) };
    let is_usual = [",", ";", "\t", "|", "\u{fffd}"].contains(&first);
    let below: Vec<_> = lines.take(CONFIRMING_LINES).collect();
    // The last of them may be a trailer.
    let rows = if below.len() > 1 { &below[..below.len() - 1] } else { &below[..] };
    let is_in_rows = !rows.is_empty() && rows.iter().all(|line| line.matches(first).count() >= runs.len());
    let is_steady = is_in_rows && runs.iter().all(|run| *run == first);
    Ok(if is_steady && !is_usual { Separator::parse(first) } else { None })
}

/// The first word that is not UTF-8, as its bytes.
pub fn foreign_word(file: &Readable) -> Result<Option<Vec<u8>>> {
    for line in BufReader::new(Text::open(file, None, Arc::new(|_| ()))?).split(b'\n') {
        let line = line.map_err(|cause| file.unreadable(&cause))?;
        let mut words = line.split(|byte| b",;\t\"\r ".contains(byte));
        if let Some(word) = words.find(|word| std::str::from_utf8(word).is_err()) {
            return Ok(Some(word.iter().copied().take(40).collect()));
        }
    }
    Ok(None)
}
