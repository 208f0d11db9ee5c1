//! What a file's name says of it: its format, and whether it is part of an extract.

use super::partitions::{FolderColumn, folders_of};
use super::pattern::is_hidden;
use crate::config::SourceFormat;
use crate::model::{Note, Warning};

/// It is a warning if one of the files that are `left_out` may have rows.
pub fn note_on_unread(said: String, left_out: &[impl AsRef<str>]) -> Note {
    let may_have_rows = |name: &str| {
        let extension = extension(name).unwrap_or_default();
        extension == "zip" || (format_of(name).is_some() && extension != "txt")
    };
    if left_out.iter().any(|name| may_have_rows(name.as_ref())) {
        Note::warning(Warning::Unread, said)
    } else {
        said.into()
    }
}

/// That of the file's content. It counts also under a compression that cannot be read, so that such a part is refused.
fn extension(name: &str) -> Option<String> {
    let name = name.to_lowercase();
    let unpacked = [".gz", ".zst", ".bz2", ".xz", ".lz4"].iter().find_map(|packed| name.strip_suffix(packed));
    unpacked.unwrap_or(&name).rsplit('/').next()?.rsplit_once('.').map(|(_, extension)| extension.to_owned())
}

pub fn format_of(name: &str) -> Option<SourceFormat> {
    match extension(name)?.as_str() {
        "csv" | "tsv" | "psv" | "tab" | "txt" | "dat" => Some(SourceFormat::Csv(Box::default())),
        "parquet" | "pq" | "parq" => Some(SourceFormat::Parquet),
        "json" | "jsonl" | "ndjson" => Some(SourceFormat::Json { records: None }),
        "xlsx" | "xlsm" | "xls" | "ods" => Some(SourceFormat::Excel { sheet: None, rows: Box::default() }),
        _ => None,
    }
}

/// Whether a name below a folder is one under which tools keep their own files.
pub fn is_passed_over(name: &str) -> bool {
    let file = name.rsplit('/').next().unwrap_or_default();
    folders_of(name).any(is_hidden) || file.starts_with(['.', '_']) || file.starts_with("~$")
}

/// Whether a file in a folder, or in the partitions below it, is part of the extract.
pub fn belongs(name: &str, format: &SourceFormat) -> bool {
    let may_be_one = has_extension_of(name, format) || extension(name).is_none();
    may_be_one && folders_of(name).all(|folder| FolderColumn::parse(folder).is_some())
}

pub fn has_extension_of(name: &str, format: &SourceFormat) -> bool {
    format_of(name).is_some_and(|own| std::mem::discriminant(&own) == std::mem::discriminant(format))
}
