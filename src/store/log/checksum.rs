//! A checksum inside a JSON file, over all the rest of that file.
//!
//! Each commit has one, and so does a table's head. It covers its own file only, so no file depends on another.

const FIELD: &str = "pipetreeChecksum";
const HEX_DIGITS: usize = 64;

/// What a file's checksum says about the file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Checksum {
    Matches,
    Differs,
    /// Another tool wrote the file, or a release from before there were checksums.
    Absent,
}

/// A JSON object with nothing but the place for a checksum. The caller adds its own members, and [`seal`] fills it in.
pub fn placeholder() -> serde_json::Map<String, serde_json::Value> {
    [(FIELD.to_owned(), "0".repeat(HEX_DIGITS).into())].into_iter().collect()
}

/// Where the digits of the checksum begin. The field must open its object, so that no user's text is taken for it.
fn position(bytes: &[u8]) -> Option<usize> {
    let opening = format!("{{\"{FIELD}\":\"");
    let start = &bytes[..bytes.len().min(64)];
    memchr::memmem::find(start, opening.as_bytes()).map(|at| at + opening.len())
}

fn hash_around(bytes: &[u8], position: usize) -> Option<String> {
    let mut hasher = blake3::Hasher::new();
    hasher.update(&bytes[..position]).update(bytes.get(position + HEX_DIGITS..)?);
    Some(hasher.finalize().to_string())
}

/// Fills in the [`placeholder`] at the start of the text.
pub fn seal(text: String) -> Vec<u8> {
    let mut bytes = text.into_bytes();
    if let Some(at) = position(&bytes)
        && let Some(hash) = hash_around(&bytes, at)
    {
        bytes[at..at + HEX_DIGITS].copy_from_slice(hash.as_bytes());
    }
    bytes
}

/// A struct as a JSON file of its own, with its checksum.
pub fn sealed(content: &impl serde::Serialize) -> Vec<u8> {
    let mut members = placeholder();
    if let serde_json::Value::Object(own) = serde_json::json!(content) {
        members.extend(own);
    }
    seal(format!("{}\n", serde_json::Value::Object(members)))
}

pub fn check(bytes: &[u8]) -> Checksum {
    let Some(at) = position(bytes) else { return Checksum::Absent };
    match hash_around(bytes, at) {
        Some(hash) if hash.as_bytes() == &bytes[at..at + HEX_DIGITS] => Checksum::Matches,
        _ => Checksum::Differs,
    }
}
