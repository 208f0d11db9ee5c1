//! Folders named `column=value`, as Spark and Hive write them.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, StringViewArray};
use arrow::datatypes::DataType;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};

use super::file::Readable;
use crate::source::intake::expect::ColumnSpec;
use crate::text::{has_name, same_name};
use crate::types::{self, Strictness, TEXT};

const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// What one folder says of all rows of the files below it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct FolderColumn {
    pub name: String,
    pub value: Option<String>,
}

impl FolderColumn {
    pub fn parse(folder: &str) -> Option<Self> {
        let (name, value) = folder.split_once('=').filter(|(name, _)| !name.is_empty() && !name.starts_with('.'))?;
        let decoded =
            |text: &str| percent_decode_str(text).decode_utf8().map_or_else(|_| text.to_owned(), String::from);
        Some(Self { name: decoded(name), value: (value != NULL && !value.is_empty()).then(|| decoded(value)) })
    }

    /// The value as text, for each of a batch's rows.
    pub fn repeated(&self, rows: usize) -> ArrayRef {
        Arc::new(std::iter::repeat_n(self.value.as_deref(), rows).collect::<StringViewArray>())
    }
}

/// Gives each file all the columns that any file's folders name. It has NULL for a folder that it is not in.
pub fn complete(files: &mut [Readable]) {
    let mut names: Vec<String> = Vec::new();
    for folder in files.iter().flat_map(|file| &file.folders) {
        if !has_name(&names, &folder.name) {
            names.push(folder.name.clone());
        }
    }
    for file in files {
        for name in &names {
            if !file.folders.iter().any(|folder| same_name(&folder.name, name)) {
                file.folders.push(FolderColumn { name: name.clone(), value: None });
            }
        }
    }
}

/// The folders on the way to a file.
pub fn folders_of(path: &str) -> impl Iterator<Item = &str> {
    path.rsplit_once('/').into_iter().flat_map(|(folders, _)| folders.split('/'))
}

/// The type of a folder column beside files that bring their own types. A guess keeps each value's spelling.
pub fn type_of<'a>(spec: &ColumnSpec, values: impl Iterator<Item = Option<&'a str>>) -> DataType {
    let values: ArrayRef = Arc::new(values.collect::<StringViewArray>());
    if values.null_count() == values.len() {
        return DataType::Null;
    }
    let fits = |data_type: &DataType| types::convert(&values, data_type, Strictness::Key).is_ok();
    let guess = || [DataType::Int64, DataType::Date32, DataType::Boolean].into_iter().find(fits).unwrap_or(TEXT);
    spec.stored.clone().unwrap_or_else(guess)
}
