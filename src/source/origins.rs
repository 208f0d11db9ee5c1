//! Where each row of an extract stands in its file. Only `explain` asks for that.

use parking_lot::Mutex;

use super::intake::bad_rows::BadRow;
use crate::source::Reader;

/// A row's place in its file, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    /// The line on which it begins.
    Line(usize),
    /// Its number among the rows of a file without lines, or on its sheet.
    Row(usize),
    /// Its source keeps no order.
    Unknown,
}

#[derive(Debug)]
struct Batch {
    /// The same as for its staged rows.
    order: (usize, usize),
    file: String,
    places: Vec<Place>,
}

/// Takes the places of one read's batches, from several threads and in any order.
#[derive(Debug, Default)]
pub struct Origins {
    /// `None` unless the reader wants them.
    batches: Option<Mutex<Vec<Batch>>>,
}

impl Origins {
    pub fn new(reader: &Reader) -> Self {
        Self { batches: reader.wants_origins.then(Mutex::default) }
    }

    /// `places` gives those of all parsed rows. The `bad` ones among them are not staged.
    pub fn add(&self, order: (usize, usize), file: &str, bad: &[BadRow], places: impl FnOnce() -> Vec<Place>) {
        let Some(batches) = &self.batches else { return };
        let mut places: Vec<_> = places().into_iter().map(Some).collect();
        for row in bad.iter().filter_map(|row| row.parsed) {
            places[row] = None;
        }
        let batch = Batch { order, file: file.to_owned(), places: places.into_iter().flatten().collect() };
        let mut batches = batches.lock();
        let at = batches.partition_point(|earlier| earlier.order <= order);
        batches.insert(at, batch);
    }

    /// The file and the place of the staged row with this number, counted from 1.
    pub fn of(&self, number: usize) -> Option<(String, Place)> {
        let mut before = number.checked_sub(1)?;
        for batch in self.batches.as_ref()?.lock().iter() {
            match batch.places.get(before) {
                Some(place) => return Some((batch.file.clone(), *place)),
                None => before -= batch.places.len(),
            }
        }
        None
    }
}
