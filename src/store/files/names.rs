//! What the names of the files in a table's folder say.
//!
//! A data file is named for the version that it was written for, and for the attempt that wrote it:
//! `part-v7-<token>-00000.parquet`. A redo adds `-redo` to the token. Early releases wrote a cluster's files into
//! folders with such names. Deletion vectors are in a folder `dv7x<token>n0`, since Trino takes only letters and digits there. Those of
//! storage format 2 are in folders that are named like data files.

/// Holds a run's rows while it works on a cluster.
pub const STAGING_FOLDER: &str = "_staging";

/// Holds what `recover` has set aside. Nothing reads or removes it.
pub const SET_ASIDE_FOLDER: &str = "_set_aside";

/// Holds the deletes that the table's rows do not show.
pub const REMEMBERED_FOLDER: &str = "_remembered";

/// Holds the fingerprints of the last extract. Its files are named as data files are.
pub const FINGERPRINT_FOLDER: &str = "_fingerprints";

const AHEAD: &str = "-redo";
const VECTORS_AHEAD: &str = "r";

/// The attempt that wrote a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Attempt<'a> {
    pub version: u64,
    pub token: &'a str,
    /// It wrote the file before the version that it builds on had landed.
    pub is_ahead: bool,
}

/// The start of the names of one attempt's files.
pub fn new_stem(version: u64, is_ahead: bool) -> String {
    format!("part-v{version}-{}{}", uuid::Uuid::new_v4().simple(), if is_ahead { AHEAD } else { "" })
}

/// The name of one of an attempt's folders for deletion vectors.
pub fn vector_folder(stem: &str, number: u64) -> String {
    let Some(Attempt { version, token, is_ahead }) = origin(stem) else { return stem.to_owned() };
    format!("dv{version}x{token}{}n{number}", if is_ahead { VECTORS_AHEAD } else { "" })
}

/// The origin of any file or folder of ours, even if it is unfinished or only staged.
pub fn origin(path: &str) -> Option<Attempt<'_>> {
    if is_in(SET_ASIDE_FOLDER, path) {
        return None;
    }
    path.split('/').find_map(|part| {
        // A file has a dot before its name while it is being written.
        let ((version, rest), ahead) = match part.trim_start_matches('.').strip_prefix("part-v") {
            Some(name) => (name.split_once('-')?, AHEAD),
            None => (part.strip_prefix("dv")?.split_once('x')?, VECTORS_AHEAD),
        };
        let digits = rest.bytes().take_while(u8::is_ascii_hexdigit).count();
        let (token, end) = (digits == 32).then(|| rest.split_at(digits))?;
        Some(Attempt { version: version.parse().ok()?, token, is_ahead: end.starts_with(ahead) })
    })
}

/// The origin of a file that a commit could name.
pub fn finished_data_file(path: &str) -> Option<Attempt<'_>> {
    let is_finished = path.ends_with(".parquet") || path.ends_with(".bin");
    if is_finished && !is_in(STAGING_FOLDER, path) { origin(path) } else { None }
}

/// The version that a file of ours was written for.
pub fn meant_for_version(path: &str) -> Option<u64> {
    origin(path).map(|origin| origin.version)
}

pub fn is_in(folder: &str, path: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))
}
