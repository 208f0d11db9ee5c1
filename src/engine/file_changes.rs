//! Decides for each stored file whether a run rewrites it, marks rows in it, or leaves it alone.
//!
//! Marks make a run cheap and every later read a little dearer, and each run leaves small files. So with deletion vectors a
//! run also rewrites a few worn files and joins a few small ones. That keeps reads quick without any one run being slow.

use std::collections::{BTreeMap, BTreeSet};

use arrow::buffer::BooleanBuffer;

use super::scan::row_ids::RowIds;
use crate::model::thresholds;
use crate::store::DataFile;

/// A file is worn once one in this many of its rows is marked.
const WORN: usize = 5;

/// So few marks cost a reader nothing, however small their file is.
const FEW_MARKS: usize = 16;

/// A run spends on worn files one in this many of the table's rows, or one full file if that is more.
const UPKEEP: usize = 10;

/// A partition may have this many small files before some are joined.
const SMALL_FILES: usize = 12;

/// What becomes of the stored files, by their numbers.
#[derive(Debug, Default)]
pub struct FileChanges {
    pub rewritten: BTreeSet<usize>,
    /// The rows that leave the files which stay.
    pub marked: BTreeMap<usize, BooleanBuffer>,
}

impl FileChanges {
    pub fn rewriting_all(files: &[DataFile]) -> Self {
        Self { rewritten: (0..files.len()).collect(), ..Self::default() }
    }

    /// Each file with a leaving row is rewritten, and so is each that still has a vector.
    pub fn without_vectors(files: &[DataFile], leaving: &RowIds) -> Self {
        let is_rewritten = |&number: &usize| leaving.rows_in(number).is_some() || files[number].marked_rows() > 0;
        Self { rewritten: (0..files.len()).filter(is_rewritten).collect(), ..Self::default() }
    }

    pub fn with_vectors(files: &[DataFile], leaving: &RowIds) -> Self {
        let mut changes = Self::default();
        // Each worn file that can wait, with how many of its rows stay.
        let mut worn = Vec::new();
        for (number, file) in files.iter().enumerate() {
            let rows = leaving.rows_in(number);
            let new_marks = rows.map_or(0, BooleanBuffer::count_set_bits);
            let marks = file.marked_rows() + new_marks;
            let reaches = |marks: usize, one_in: usize| marks > FEW_MARKS && marks * one_in >= file.rows;
            let cannot_wait = marks >= file.rows || reaches(new_marks, WORN) || reaches(marks, 2);
            if cannot_wait {
                changes.rewritten.insert(number);
                continue;
            }
            changes.marked.extend(rows.map(|rows| (number, rows.clone())));
            if reaches(marks, WORN) {
                worn.push((number, file.rows - marks));
            }
        }
        changes.rewrite_most_worn(files, worn);
        changes.join_small(files);
        changes.marked.retain(|number, _| !changes.rewritten.contains(number));
        changes
    }

    /// The stored files that the commit takes out. Those that only get a new vector are put in again.
    pub fn touched(&self, files: &[DataFile]) -> Vec<DataFile> {
        self.rewritten.iter().chain(self.marked.keys()).map(|&number| files[number].clone()).collect()
    }

    fn rewrite_most_worn(&mut self, files: &[DataFile], mut worn: Vec<(usize, usize)>) {
        let mut budget = thresholds().file_rows.max(files.iter().map(DataFile::live_rows).sum::<usize>() / UPKEEP);
        worn.sort_by_key(|&(number, staying)| staying * 1000 / files[number].rows);
        for (place, (number, staying)) in worn.into_iter().enumerate() {
            if place > 0 && staying > budget {
                break;
            }
            budget = budget.saturating_sub(staying);
            self.rewritten.insert(number);
        }
    }

    /// Joins the smaller half of a partition's small files, so that a row is copied only a few times before its file is full.
    fn join_small(&mut self, files: &[DataFile]) {
        for mut small in small_files_by_partition(files) {
            small.retain(|number| !self.rewritten.contains(number));
            if small.len() <= SMALL_FILES {
                continue;
            }
            small.sort_by_key(|&number| files[number].live_rows());
            let mut rows = 0;
            for &number in &small[..small.len() - SMALL_FILES / 2] {
                rows += files[number].live_rows();
                if rows > 2 * thresholds().file_rows {
                    break;
                }
                self.rewritten.insert(number);
            }
        }
    }
}

/// The numbers of the small files of each partition. Only those of one partition can be joined.
pub fn small_files_by_partition(files: &[DataFile]) -> [Vec<usize>; 3] {
    [None, Some(true), Some(false)].map(|partition| {
        (0..files.len()).filter(|&number| files[number].partition == partition && files[number].is_small()).collect()
    })
}
