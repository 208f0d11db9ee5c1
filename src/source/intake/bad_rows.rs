//! The rows of an extract that cannot be read: those with a value that does not fit its type, or with the wrong fields.
//!
//! A reader goes on after such a row. In the end they make one error, or under `on_bad_row: quarantine` they are set aside.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray, Int64Array, RecordBatch, StringArray, UInt32Array, new_null_array};
use arrow::compute::{filter, take};
use arrow::datatypes::DataType;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::expect::Header;
use crate::engine::{Stage, Staged};
use crate::message::Message;
use crate::model::{Owner, Owners, REASON, key_part, scope_part};
use crate::source::Reader;
use crate::text::same_name;
use crate::types::{self, Column, TEXT, show_value};
use crate::{Error, Result};

/// How many faults an error lists.
pub const LISTED: usize = 10;

/// The reason of a row that is set aside without its values.
const WITHHELD: &str = "the row cannot be read; its values are withheld, as they may be those of an erased key";

const BEFORE_DERIVE: &str = "the row cannot be read; its values are withheld, as `derive` has not had them";

/// A fault's file, its line or row there, and its column.
pub type FaultPlace = (usize, usize, usize);

/// One row to set aside.
pub struct BadRow {
    /// Its place among the parsed rows. `None` if it could not even be split into its columns.
    pub parsed: Option<usize>,
    /// The columns whose values do not fit.
    pub misfits: Vec<usize>,
    pub reason: String,
    pub line: Option<usize>,
    /// The row as JSON, or as it stands in the file.
    pub text: Option<String>,
}

/// The rows that have been set aside.
#[derive(Debug, Clone)]
pub struct Unreadable {
    /// The columns of the quarantine from `reason` on, and then the parts of the key and of the scope.
    pub rows: Arc<Staged>,
    /// What is wrong with the first few.
    pub examples: Vec<Message>,
}

/// Gathers the faults of one read, from several threads.
pub struct BadRows {
    pub quarantines: bool,
    /// For each part of the key, its place among the columns. A key that the extract lacks is another's error.
    key: Vec<usize>,
    /// The same for the columns of `snapshot_scope`.
    scope: Vec<usize>,
    owners: Arc<Owners>,
    /// A row may have values that only `derive` is to read.
    withholds: bool,
    stage: Stage,
    tally: Mutex<Tally>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Tally {
    /// How many each file has.
    faults: BTreeMap<usize, usize>,
    first: BTreeMap<FaultPlace, Error>,
    /// The bad rows that are dropped, as their key is erased whole.
    erased: usize,
}

impl Tally {
    fn keep_if_among_first(&mut self, place: FaultPlace, error: impl FnOnce() -> Error) {
        if self.first.len() < LISTED || self.first.last_key_value().is_some_and(|(last, _)| place < *last) {
            self.first.insert(place, error());
        }
        if self.first.len() > LISTED {
            self.first.pop_last();
        }
    }
}

/// What a task has read of its part of an extract.
#[derive(Default)]
pub struct StagedRows {
    pub columns: Vec<Column>,
    /// These two are `None` if the part will have to be read again, or the read has failed.
    pub rows: Option<Arc<Staged>>,
    pub unreadable: Option<Arc<Staged>>,
    pub tally: Tally,
}

/// The columns that tell where a row is from and what is wrong with it.
pub fn described() -> Vec<Column> {
    vec![
        Column::new(REASON, TEXT),
        Column::new("file", TEXT),
        Column::new("line", DataType::Int64),
        Column::new("row", TEXT),
    ]
}

/// The delivered values as a JSON object of texts.
pub fn as_json(header: &Header, value_of: impl Fn(usize) -> Option<String>) -> String {
    let members = header.specs.iter().enumerate().map(|(at, (_, spec))| (spec.name.clone(), value_of(at).into()));
    Value::Object(members.collect()).to_string()
}

impl BadRow {
    /// Its text, with each value that could be read in its type's own spelling. `columns` are the parsed rows.
    ///
    /// So whose it is can be told later, without the source's settings for numbers, dates and NULL.
    fn as_read(&self, columns: &[ArrayRef]) -> Option<String> {
        let Some(row) = self.parsed else { return self.text.clone() };
        let mut members: Map<String, Value> = serde_json::from_str(self.text.as_ref()?).ok()?;
        for (at, (value, column)) in members.values_mut().zip(columns).enumerate() {
            if !self.misfits.contains(&at) && !column.data_type().is_nested() {
                *value = show_value(column, row).into();
            }
        }
        Some(Value::Object(members).to_string())
    }
}

impl BadRows {
    pub fn new(reader: &Reader, header: &Header) -> Self {
        let place_of = |name: &String| header.specs.iter().position(|(_, spec)| same_name(&spec.name, name));
        Self {
            quarantines: reader.expect.quarantines,
            key: reader.expect.keys.iter().filter_map(place_of).collect(),
            scope: reader.expect.scope.iter().filter_map(place_of).collect(),
            owners: reader.expect.owners.clone(),
            withholds: reader.expect.inputs.is_some(),
            stage: Stage::new(&reader.resources),
            tally: Mutex::default(),
        }
    }

    /// Counts a fault. Its error is made only if it is among the first.
    pub fn note(&self, place: FaultPlace, error: impl FnOnce() -> Error) {
        let mut tally = self.tally.lock();
        *tally.faults.entry(place.0).or_default() += 1;
        tally.keep_if_among_first(place, error);
    }

    /// Takes in the faults that a task has found.
    pub fn add_tally(&self, other: Tally) {
        let mut tally = self.tally.lock();
        tally.erased += other.erased;
        for (file, faults) in other.faults {
            *tally.faults.entry(file).or_default() += faults;
        }
        for (place, error) in other.first {
            tally.keep_if_among_first(place, || error);
        }
    }

    /// Takes in rows that a task has set aside.
    pub fn add_set_aside(&self, order: (usize, usize), rows: &RecordBatch) -> Result<()> {
        self.stage.push(order, rows)
    }

    /// The read has ended in this file, so what other threads have found in later ones does not count.
    pub fn forget_after(&self, file: usize) {
        let mut tally = self.tally.lock();
        tally.faults.retain(|own, _| *own <= file);
        tally.first.retain(|(own, ..), _| *own <= file);
    }

    pub fn is_empty(&self) -> bool {
        self.tally.lock().faults.is_empty()
    }

    /// Fails with the first fault and a list of the next ones, unless there is none or they are quarantined.
    pub fn check(&self) -> Result<()> {
        let tally = self.tally.lock();
        let mut errors = tally.first.values();
        let (Some(first), false) = (errors.next(), self.quarantines) else { return Ok(()) };
        let faults: usize = tally.faults.values().sum();
        if faults == 1 {
            return Err(first.clone());
        }
        let listed = if faults > LISTED { format!(", of which these are the first {LISTED}") } else { String::new() };
        let total = format!(
            "{faults} faults in all{listed}; `on_bad_row: quarantine` under `source` sets such rows aside, except in a timeline"
        );
        Err(first.clone().with_details(errors.map(Error::first_line)).with_detail(total))
    }

    /// Stages the bad rows of a batch, and gives its other rows. `columns` have `rows` values, with NULL for each misfit.
    pub fn set_aside(
        &self,
        order: (usize, usize),
        file: &str,
        bad: Vec<BadRow>,
        columns: Vec<ArrayRef>,
        rows: usize,
    ) -> Result<(Vec<ArrayRef>, usize)> {
        if bad.is_empty() {
            return Ok((columns, rows));
        }
        let bad: Vec<_> = bad.into_iter().map(|row| BadRow { text: row.as_read(&columns), ..row }).collect();
        let mut owned: Vec<_> = bad.iter().map(|row| (row, self.owners.of(row.text.as_deref()))).collect();
        owned.retain(|(_, owner)| *owner != Owner::Erased);
        self.tally.lock().erased += bad.len() - owned.len();
        let shown = |owner: &Owner| *owner == Owner::Other && !self.withholds;
        let withheld = if self.withholds { BEFORE_DERIVE } else { WITHHELD };

        let has_bad_key = |row: &BadRow| row.misfits.iter().any(|at| self.key.contains(at));
        let texts = |texts: StringArray| Arc::new(texts) as ArrayRef;
        let mut staged = vec![
            texts(owned.iter().map(|(row, owner)| Some(if shown(owner) { &row.reason } else { withheld })).collect()),
            texts(owned.iter().map(|_| Some(file)).collect()),
            Arc::new(owned.iter().map(|(row, _)| i64::try_from(row.line?).ok()).collect::<Int64Array>()),
            texts(owned.iter().map(|(row, owner)| if shown(owner) { row.text.as_ref() } else { None }).collect()),
        ];
        let place = |row: &BadRow| u32::try_from(row.parsed?).ok();
        let key_rows: UInt32Array =
            owned.iter().map(|(row, _)| if has_bad_key(row) { None } else { place(row) }).collect();
        let parsed_rows: UInt32Array = owned.iter().map(|(row, _)| place(row)).collect();
        for (parts, places) in [(&self.key, key_rows), (&self.scope, parsed_rows)] {
            for part in parts.iter().map(|&at| &columns[at]) {
                staged.push(if rows == 0 {
                    new_null_array(part.data_type(), owned.len())
                } else {
                    take(part, &places, None)?
                });
            }
        }
        self.stage.push(order, &RecordBatch::try_from_iter(staged.into_iter().map(|column| ("", column)))?)?;

        let mut is_good = vec![true; rows];
        for row in bad.iter().filter_map(|row| row.parsed) {
            is_good[row] = false;
        }
        let is_good = BooleanArray::from(is_good);
        let good = columns.iter().map(|column| filter(column, &is_good)).collect::<Result<_, _>>()?;
        Ok((good, is_good.true_count()))
    }

    pub fn note_on_erased(&self) -> Option<String> {
        let rows = self.tally.lock().erased;
        (rows > 0).then(|| format!("{rows} unreadable row(s) have an erased key, and are left out"))
    }

    /// Ends a task's read, whose other rows are in the `stage` if they are of use. `columns` are the extract's.
    pub fn with_rows(&self, stage: Option<&Stage>, columns: Vec<Column>) -> StagedRows {
        StagedRows {
            rows: stage.map(|stage| stage.finish(&types::schema_of(&columns))),
            unreadable: stage.filter(|_| self.quarantines).map(|_| self.set_aside_rows(&columns)),
            tally: std::mem::take(&mut self.tally.lock()),
            columns,
        }
    }

    fn set_aside_rows(&self, columns: &[Column]) -> Arc<Staged> {
        let mut own = described();
        for (part, &at) in self.key.iter().enumerate() {
            own.push(Column::new(key_part(part), columns[at].data_type.clone()));
        }
        for (part, &at) in self.scope.iter().enumerate() {
            own.push(Column::new(scope_part(part), columns[at].data_type.clone()));
        }
        self.stage.finish(&types::schema_of(&own))
    }

    /// `columns` are the extract's. It gives `None` unless rows are quarantined.
    pub fn finish(&self, columns: &[Column]) -> Result<Option<Unreadable>> {
        self.check()?;
        let tally = self.tally.lock();
        let examples =
            if self.owners.is_empty() { tally.first.values().map(Error::first_line).collect() } else { Vec::new() };
        Ok(self.quarantines.then(|| Unreadable { rows: self.set_aside_rows(columns), examples }))
    }
}
