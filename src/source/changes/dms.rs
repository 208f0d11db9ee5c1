//! The files of Amazon DMS. Those of the full load are named `LOAD00000001`, have no `Op`, and come before all changes.

use std::borrow::Cow;

use crate::Result;
use crate::config::CsvOptions;
use crate::config::event_columns::{DMS_OP, IS_CHANGE};
use crate::source::Extract;
use crate::source::find::file::Readable;
use crate::source::find::partitions::FolderColumn;
use crate::text::same_name;

pub fn is_full_load(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let number = name.strip_prefix("LOAD").and_then(|rest| rest.split('.').next());
    number.is_some_and(|number| number.len() == 8 && number.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// Has `read` read the full load first, with an insert for each row. The extract lists its files in their own order.
pub fn read(files: Vec<Readable>, read: impl FnOnce(&[Readable]) -> Result<Extract>) -> Result<Extract> {
    let mut numbered: Vec<_> = files.into_iter().enumerate().collect();
    numbered.sort_by_key(|(_, file)| !is_full_load(&file.shown));
    let (places, mut files): (Vec<_>, Vec<_>) = numbered.into_iter().unzip();
    for file in &mut files {
        let is_change = !is_full_load(&file.shown);
        file.folders.insert(0, FolderColumn { name: IS_CHANGE.to_owned(), value: Some(is_change.to_string()) });
        if !is_change {
            file.folders.insert(0, FolderColumn { name: DMS_OP.to_owned(), value: Some("I".to_owned()) });
        }
    }
    let mut extract = read(&files)?;
    let mut listed: Vec<_> = places.into_iter().zip(extract.files).collect();
    listed.sort_by_key(|(place, _)| *place);
    extract.files = listed.into_iter().map(|(_, file)| file).collect();
    Ok(extract)
}

/// `header` names the columns of the changes, and the full load lacks the first of those unless its task has `includeOpForFullLoad`.
///
/// `start` is the beginning of the file's text.
pub fn options_for<'a>(file: &Readable, options: &'a CsvOptions, start: &[u8]) -> Cow<'a, CsvOptions> {
    let is_op = |name: &str| same_name(name, DMS_OP);
    let is_full_load = is_full_load(&file.shown) && file.folders.first().is_some_and(|folder| is_op(&folder.name));
    let has_op = matches!(start, [b'I', next, ..] if !next.is_ascii_alphanumeric());
    match options.header.as_deref() {
        Some([first, others @ ..]) if is_full_load && is_op(first) && !has_op => {
            Cow::Owned(CsvOptions { header: Some(others.to_vec()), ..options.clone() })
        }
        _ => Cow::Borrowed(options),
    }
}
