//! Finds the extracts that are copies of one table, each for its own date.

use indexmap::IndexMap;

use crate::source::{FileDelivery, dated_name, looks_dated};
use crate::text::some_of;
use crate::{Error, Result};

/// Files that differ only by a date are one table. This gives each table's path, and its copies from the oldest on.
pub async fn grouped(paths: &[String]) -> Result<IndexMap<String, Vec<String>>> {
    let mut groups = IndexMap::<String, Vec<String>>::new();
    for path in paths {
        for file in extracts_at(path).await? {
            groups.entry(dated_name(&file).unwrap_or_else(|| file.clone())).or_default().push(file);
        }
    }
    for copies in groups.values_mut() {
        copies.sort();
        copies.dedup();
    }
    Ok(groups)
}

/// The files of a folder are one extract, unless they are copies of the same few, or archives.
async fn extracts_at(path: &str) -> Result<Vec<String>> {
    let delivery = match FileDelivery::at(path).await {
        Ok(delivery) => delivery,
        Err(error) => {
            let archives = FileDelivery::at(&format!("{}/*.zip", path.trim_end_matches('/'))).await;
            return archives.map(|archives| archives.file_names()).or(Err(error));
        }
    };
    let members = delivery.member_names().await?;
    if are_copies(&members) && members.iter().all(|member| !member.contains('=')) {
        return Err(Error::source(format!("{path} holds copies for several dates: {}", some_of(&members)))
            .with_help("an archive is one extract; unpack it, and run `new` on the folder"));
    }
    let files = delivery.file_names();
    let is_partitioned = files.iter().any(|file| first_partition(path, file).is_some());
    // The only file of a folder or a glob is the first copy, if its name has a date.
    let is_first_copy = matches!(&files[..], [only] if only.rsplit('/').next().and_then(dated_name).is_some());
    Ok(if (are_copies(&files) || is_first_copy) && !is_partitioned { files } else { vec![path.to_owned()] })
}

fn are_copies(files: &[String]) -> bool {
    let mut patterns: Vec<_> = files.iter().map(|file| dated_name(file)).collect();
    patterns.sort();
    patterns.dedup();
    patterns.len() < files.len() && patterns.iter().all(Option::is_some)
}

/// The folder `column=value` that is directly below `path`, and has the file.
fn first_partition<'a>(path: &str, file: &'a str) -> Option<&'a str> {
    let below = file.strip_prefix(path.trim_end_matches('/'))?.strip_prefix('/')?;
    Some(below.split_once('/')?.0).filter(|folder| folder.contains('='))
}

/// The folders `column=DATE` at the top of a partitioned tree.
pub struct DatedPartitions {
    pub column: String,
    /// Their path, with `{date}`.
    pub pattern: String,
    /// From the oldest on.
    pub folders: Vec<String>,
}

impl DatedPartitions {
    /// `None` unless there is one path, which is the top of such a tree.
    pub async fn below(paths: &[String]) -> Result<Option<Self>> {
        let [path] = paths else { return Ok(None) };
        let files = FileDelivery::at(path).await?.file_names();
        let mut names: Vec<_> = files.iter().map(|file| first_partition(path, file).unwrap_or_default()).collect();
        names.dedup();
        let dated = looks_dated(&names).unwrap_or_default();
        let below = |name: &str| format!("{}/{name}", path.trim_end_matches('/'));
        Ok(dated.strip_suffix("={date}").map(|column| Self {
            column: column.to_owned(),
            pattern: below(&dated),
            folders: names.into_iter().map(below).collect(),
        }))
    }
}
