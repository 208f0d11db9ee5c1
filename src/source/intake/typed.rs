//! Sources that bring their own types: Parquet, JSON, Delta, workbooks, databases and queries.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array};
use arrow::compute::take;
use arrow::datatypes::{ArrowNativeType, DataType, SchemaRef};
use rust_xlsxwriter::utility::column_number_to_name;
use serde::{Deserialize, Serialize};

use super::bad_rows::{BadRow, BadRows, StagedRows, as_json};
use super::expect::{ColumnSpec, Header, too_many_members};
use super::settle::{misfit_error, settle};
use super::sieve::Sifting;
use crate::config::ChangeFormat;
use crate::engine::{Stage, trimmed};
use crate::message::{Message, message};
use crate::model::SourceFile;
use crate::source::find::file::Readable;
use crate::source::find::partitions::{self, FolderColumn};
use crate::source::{Extract, MAX_FIELD, Origins, Place, Reader};
use crate::types::{self, Column, Misfit, Strictness, show_value};
use crate::{Error, Result};

/// One file of an extract, or the one result that is all of it.
pub struct Part<'a> {
    pub name: &'a str,
    /// The types that its columns are to count as. The values may come as text.
    pub schema: SchemaRef,
    pub folders: &'a [FolderColumn],
}

impl<'a> Part<'a> {
    pub fn of(file: &'a Readable, schema: SchemaRef) -> Self {
        Self { name: &file.shown, schema, folders: &file.folders }
    }

    pub fn named(name: &'a str, schema: SchemaRef) -> Self {
        Self { name, schema, folders: &[] }
    }
}

/// How one part's columns map to the extract's.
#[derive(Clone, Serialize, Deserialize)]
struct PartShape {
    name: String,
    /// Where it has each of the extract's columns. Those of its folders come last, and are not among these.
    places: Vec<usize>,
    folders: Vec<FolderColumn>,
}

/// Where a batch is in the extract.
#[derive(Clone, Copy)]
pub struct BatchPlace<'a> {
    /// The number of its [`Part`].
    pub part: usize,
    pub rows: RowNumbers<'a>,
}

/// Where a batch's rows are in their part.
#[derive(Clone, Copy)]
pub enum RowNumbers<'a> {
    /// They have none. It is the batch with this number in one of several streams.
    Unknown { stream: usize, batch: usize },
    /// This many rows come before it.
    After(usize),
    /// The same, and each row begins on one of these lines.
    OnLines { before: usize, lines: &'a [usize] },
    /// The number of each row on its sheet, and the place there of each column that is read.
    OnSheet { rows: &'a [usize], columns: &'a [usize] },
}

/// A value that its source knows to be bad: its row in the batch, its column among those that are read, and why.
pub type Flaw = (usize, usize, Error);

/// The columns of an extract, and where each of its parts has them.
#[derive(Clone, Serialize, Deserialize)]
pub struct Layout {
    first: Header,
    columns: Vec<Column>,
    files: Vec<PartShape>,
}

/// Takes the batches of an extract's files, and stages them in the table's types.
pub struct Intake {
    reader: Reader,
    layout: Layout,
    schema: SchemaRef,
    stage: Stage,
    pub bad_rows: BadRows,
    sifting: Option<Sifting>,
    origins: Arc<Origins>,
}

impl Intake {
    pub fn new(reader: &Reader, parts: &[Part<'_>]) -> Result<Self> {
        // Match each part's columns with those of the first.
        let mut first = None;
        let mut files: Vec<PartShape> = Vec::new();
        for part in parts {
            let own: Vec<_> = part.schema.fields().iter().map(|field| field.name().clone()).collect();
            let folders = reader.expect.folder_columns(part.folders, &own);
            let header = reader.expect.header_with_folders(&own, &folders, own.len()).map_err(|e| e.at(part.name))?;
            let all = header.places(first.get_or_insert_with(|| header.clone()), parts[0].name);
            let all = all.map_err(|error| error.at(part.name))?;
            let (places, in_folders) = all.split_at(all.iter().take_while(|place| **place < own.len()).count());
            // The full load of DMS comes first, and has from its name what the files of changes have in a column.
            let is_dms = reader.expect.changes == Some(ChangeFormat::Dms);
            let is_like_first = is_dms || files.first().is_none_or(|first| first.places.len() == places.len());
            if !is_like_first || in_folders.iter().any(|place| *place < own.len()) {
                let fact = format!("{} and {} differ in which columns their folders name", parts[0].name, part.name);
                return Err(Error::source(fact).with_help("narrow `path` to one of the two layouts"));
            }
            let folders = in_folders.iter().map(|place| folders[place - own.len()].clone()).collect();
            files.push(PartShape { name: part.name.to_owned(), places: places.to_vec(), folders });
        }

        // Give each column the type that holds its values in all parts.
        let first = first.unwrap_or_default();
        let mut columns = Vec::new();
        for (at, (_, spec)) in first.specs.iter().enumerate() {
            let mut found = Vec::new();
            let mut in_folders = Vec::new();
            for (part, file) in parts.iter().zip(&files) {
                match file.places.get(at) {
                    Some(&place) => found.push((part.name, part.schema.field(place).data_type())),
                    None => in_folders.push(file.folders[at - file.places.len()].value.as_deref()),
                }
            }
            let of_folders = partitions::type_of(spec, in_folders.into_iter());
            found.push((parts[0].name, &of_folders));
            columns.push(settle(spec, found, reader.expect.policy)?);
        }
        if columns.iter().map(|column| types::leaf_count(&column.data_type)).sum::<usize>() > types::MAX_COLUMNS {
            return Err(too_many_members().at(parts[0].name));
        }
        Ok(Self::with_layout(reader, Layout { first, columns, files }))
    }

    pub fn with_layout(reader: &Reader, layout: Layout) -> Self {
        Self {
            reader: reader.clone(),
            bad_rows: BadRows::new(reader, &layout.first),
            schema: types::schema_of(&layout.columns),
            layout,
            stage: Stage::new(&reader.resources),
            sifting: reader.sifting(),
            origins: Arc::new(Origins::new(reader)),
        }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// Ends a task's read of its part.
    pub fn staged(&self) -> StagedRows {
        self.bad_rows.with_rows(Some(&self.stage), self.layout.columns.clone())
    }

    /// Where a file has the columns that are read.
    pub fn places(&self, file: usize) -> &[usize] {
        &self.layout.files[file].places
    }

    /// The types that those get.
    pub fn columns(&self) -> &[Column] {
        &self.layout.columns
    }

    /// What the table wants of each of those.
    pub fn specs(&self) -> impl Iterator<Item = &ColumnSpec> {
        self.layout.first.specs.iter().map(|(_, spec)| spec)
    }

    /// Stages a batch of `rows`. `columns` are those of its part that are read, in the order of [`Self::places`].
    ///
    /// A batch that is small as views of a dictionary may be huge once each row has its own copy, so it is halved.
    pub fn push(&self, place: BatchPlace<'_>, rows: usize, columns: &[ArrayRef]) -> Result<()> {
        if rows <= 1 || columns.iter().map(bytes_in_views).sum::<usize>() <= self.reader.resources.buffer_size() {
            return self.push_flawed(place, rows, columns, Vec::new());
        }
        for (start, length) in [(0, rows / 2), (rows / 2, rows - rows / 2)] {
            let half: Vec<_> = columns.iter().map(|column| column.slice(start, length)).collect();
            self.push(BatchPlace { rows: place.rows.from(start), ..place }, length, &half)?;
        }
        Ok(())
    }

    /// Stages a batch as it is.
    pub fn push_flawed(
        &self,
        place: BatchPlace<'_>,
        rows: usize,
        own: &[ArrayRef],
        mut flaws: Vec<Flaw>,
    ) -> Result<()> {
        self.reader.resources.check_not_stopped()?;
        let PartShape { name, folders, .. } = &self.layout.files[place.part];
        let numbers = place.rows;
        let order = match numbers {
            RowNumbers::Unknown { stream, batch } => (place.part << 16 | stream, batch),
            _ => (place.part, numbers.of(0).unwrap_or(0)),
        };
        let columns: Vec<_> = own.iter().cloned().chain(folders.iter().map(|folder| folder.repeated(rows))).collect();
        let mut converted = Vec::new();
        let mut bad = BTreeMap::<usize, BadRow>::new();
        for (column, ((values, spec), to)) in columns.iter().zip(self.specs()).zip(&self.layout.columns).enumerate() {
            let at = |offset| format!("{name}: {}column {}", numbers.show(offset, column), spec.name);
            let (fitting, misfits) = convert_what_fits(values, &to.data_type, spec)?;
            let mut faults = BTreeMap::new();
            for misfit in misfits {
                faults.insert(misfit.row, misfit_error(spec, values.data_type(), &to.data_type, &misfit));
            }
            faults.extend(flaws.extract_if(.., |flaw| flaw.1 == column).map(|(row, _, error)| (row, error)));
            for (row, error) in faults {
                let place = (order.0, numbers.of(row).unwrap_or(order.1 << 20 | row), column);
                self.bad_rows.note(place, || error.clone().at(at(row)));
                if self.bad_rows.quarantines {
                    let bad_row = bad.entry(row).or_insert_with(|| BadRow {
                        parsed: Some(row),
                        misfits: Vec::new(),
                        reason: format!("column {}: {}", spec.name, error.message()),
                        line: numbers.of(row),
                        text: Some(as_json(&self.layout.first, |at| show_value(&columns[at], row))),
                    });
                    bad_row.misfits.push(column);
                }
            }
            if let Some(text) = fitting.as_string_view_opt()
                && text.data_buffers().iter().any(|buffer| buffer.len() > MAX_FIELD)
                && let Some(offset) = text.lengths().position(|length| length as usize > MAX_FIELD)
            {
                let fault = "the value is longer than the limit of 64 MiB";
                return Err(Error::source(fault).with_help("exclude the column").at(at(offset)));
            }
            self.reader.expect.look_for_placeholder(&to.name, &fitting);
            converted.push(types::normalize(fitting)?);
        }
        if !self.reader.keeps_rows {
            return Ok(());
        }
        let bad: Vec<_> = bad.into_values().collect();
        self.origins.add(order, name, &bad, || (0..rows).map(|offset| numbers.place_of(offset)).collect());
        let (good, rows) = self.bad_rows.set_aside(order, name, bad, converted, rows)?;
        let Some(sifting) = &self.sifting else {
            return self.stage.push(order, &types::batch_of(self.schema.clone(), good, rows)?);
        };
        let (new, fingerprints) =
            sifting.sift_values(self.layout.columns.iter().map(|column| &column.name), good, rows)?;
        let batch = types::batch_of(self.schema.clone(), new, fingerprints.len())?;
        sifting.stage(&self.stage, order, &batch, fingerprints, || {
            self.layout.first.delivered(self.layout.columns.clone())
        })
    }

    pub fn finish(&self, files: Vec<SourceFile>) -> Result<Extract> {
        let delivery = self.layout.first.delivered(self.layout.columns.clone());
        let extract = Extract::new(delivery, self.stage.finish(&self.schema), &self.bad_rows, files, &self.reader)?;
        Ok(Extract { sifted: self.sifting.as_ref().map(Sifting::finish), origins: self.origins.clone(), ..extract })
    }
}

impl RowNumbers<'_> {
    /// The number of one of the batch's rows, counted from 1.
    fn of(self, offset: usize) -> Option<usize> {
        match self {
            Self::Unknown { .. } => None,
            Self::After(before) | Self::OnLines { before, .. } => Some(before + offset + 1),
            Self::OnSheet { rows, .. } => rows.get(offset).copied(),
        }
    }

    fn place_of(self, offset: usize) -> Place {
        match self {
            Self::OnLines { lines, .. } if offset < lines.len() => Place::Line(lines[offset]),
            _ => self.of(offset).map_or(Place::Unknown, Place::Row),
        }
    }

    /// The numbers of the batch's rows from this one on.
    fn from(self, offset: usize) -> Self {
        match self {
            Self::Unknown { .. } => self,
            Self::After(before) => Self::After(before + offset),
            Self::OnLines { before, lines } => {
                Self::OnLines { before: before + offset, lines: lines.get(offset..).unwrap_or_default() }
            }
            Self::OnSheet { rows, columns } => Self::OnSheet { rows: rows.get(offset..).unwrap_or_default(), columns },
        }
    }

    /// The start of a value's place in a message.
    fn show(self, offset: usize, column: usize) -> String {
        let Some(row) = self.of(offset) else { return String::new() };
        let place = if let Self::OnSheet { columns, .. } = self { columns.get(column) } else { None };
        match place.and_then(|place| u16::try_from(*place).ok()) {
            Some(place) => format!("cell {}{row}, ", column_number_to_name(place)),
            None => format!("row {row}, "),
        }
    }
}

/// The values in another type, with NULL for each that it cannot hold, and those misfits in order.
pub fn convert_what_fits(values: &ArrayRef, to: &DataType, spec: &ColumnSpec) -> Result<(ArrayRef, Vec<Misfit>)> {
    let strictness = if spec.pinned.is_some() { Strictness::Pinned } else { Strictness::Exact };
    let convert = |values: &ArrayRef| {
        // Without trimming, the items of all the rows that this is a slice of would be converted.
        let values = trimmed(values)?;
        Ok::<_, Error>(match spec.epoch {
            Some(unit) => types::convert_epochs(&values, to, unit),
            None => types::convert(&values, to, strictness),
        })
    };
    if let Ok(converted) = convert(values)? {
        return Ok((converted, Vec::new()));
    }

    // A conversion names only one misfit, so each part that has some is halved until they stand alone.
    let mut misfits = Vec::new();
    let mut kept: Vec<_> = (0..).take(values.len()).map(Some).collect();
    let mut parts = vec![(0, values.len())];
    while let Some((start, length)) = parts.pop() {
        match convert(&values.slice(start, length))? {
            Ok(_) => {}
            Err(_) if length > 1 => parts.extend([(start + length / 2, length - length / 2), (start, length / 2)]),
            Err(misfit) => {
                kept[start] = None;
                misfits.push(Misfit { row: start, ..misfit });
            }
        }
    }
    let converted = convert(&take(values, &UInt32Array::from(kept), None)?)?;
    let lost = |misfit: Misfit| Error::internal(message![Message::quote(&misfit.value), " fits only alone"]);
    Ok((converted.map_err(lost)?, misfits))
}

/// The bytes of the text and binary values that the array refers to, each as often as it occurs.
fn bytes_in_views(array: &ArrayRef) -> usize {
    let items = |values: &ArrayRef, start: usize, end: usize| bytes_in_views(&values.slice(start, end - start));
    match array.data_type() {
        DataType::Utf8View => array.as_string_view().total_buffer_bytes_used(),
        DataType::BinaryView => array.as_binary_view().total_buffer_bytes_used(),
        DataType::Struct(_) => array.as_struct().columns().iter().map(bytes_in_views).sum(),
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            items(list.values(), list.offsets()[0].as_usize(), list.offsets()[list.len()].as_usize())
        }
        DataType::LargeList(_) => {
            let list = array.as_list::<i64>();
            items(list.values(), list.offsets()[0].as_usize(), list.offsets()[list.len()].as_usize())
        }
        DataType::Map(..) => {
            let map = array.as_map();
            let (start, end) = (map.offsets()[0].as_usize(), map.offsets()[map.len()].as_usize());
            items(map.keys(), start, end) + items(map.values(), start, end)
        }
        _ => 0,
    }
}
