//! Converts columns between types without changing a value.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, ListArray, MapArray, StructArray, make_array, new_null_array};
use arrow::compute::{cast, kernels::cmp::distinct};
use arrow::datatypes::{DataType, Fields, TimeUnit};
use arrow::error::ArrowError;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use serde::{Deserialize, Serialize};

use super::{TEXT, normalize, partner, parts};
use crate::types::parse::{EpochUnit, Reading, TypeOrigin, parse_column};

/// How much a conversion may change.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Strictness {
    /// The user pinned the type: `042` is 42, and nanoseconds and a double's last digits may go.
    Pinned,
    /// Every value stays what it is.
    Exact,
    /// Every value also keeps its spelling, so that no two keys become one.
    Key,
}

/// The first value that a type cannot hold.
#[derive(Debug)]
pub struct Misfit {
    pub row: usize,
    pub value: String,
    /// Where it is inside a nested value.
    pub path: parts::Path,
}

impl Misfit {
    fn within(mut self, step: &str) -> Self {
        self.path.insert(0, step.to_owned());
        self
    }
}

/// One value as text. NULL is `None`.
pub fn show_value(array: &dyn Array, row: usize) -> Option<String> {
    if array.data_type().is_null() || array.is_null(row) {
        return None;
    }
    let options = FormatOptions::new().with_null("NULL").with_display_error(true);
    Some(ArrayFormatter::try_new(array, &options).map_or_else(|error| error.to_string(), |f| f.value(row).to_string()))
}

fn misfit(array: &dyn Array, row: usize) -> Misfit {
    let row = row.min(array.len().saturating_sub(1));
    let value = (!array.is_empty()).then(|| show_value(array, row)).flatten().unwrap_or_default();
    Misfit { row, value, path: Vec::new() }
}

/// The same values in the type `to`, which is one of the table types.
pub fn convert(array: &ArrayRef, to: &DataType, strictness: Strictness) -> Result<ArrayRef, Misfit> {
    use DataType::*;
    let from = array.data_type();
    if from == to {
        return Ok(array.clone());
    }
    if array.logical_null_count() == array.len() {
        return Ok(new_null_array(to, array.len()));
    }
    let failed = |_: ArrowError| misfit(array, 0);
    let through = |data_type: &DataType| convert(&cast(array, data_type).map_err(failed)?, to, strictness);
    match (from, to) {
        (Float16, _) => through(&Float32),
        (Dictionary(_, values), _) => through(values),
        (RunEndEncoded(_, values), _) => through(values.data_type()),
        (LargeList(item) | ListView(item) | LargeListView(item) | FixedSizeList(item, _), List(_)) => {
            through(&List(item.clone()))
        }
        (List(_), List(_)) | (Struct(_), Struct(_)) | (Map(..), Map(..)) => convert_nested(array, to, strictness),
        // `{}` has no value that would give it a type.
        (Struct(members), _) if members.is_empty() => Ok(new_null_array(to, array.len())),
        (_, List(_) | Struct(_) | Map(..)) => Err(misfit(array, 0)),
        (Utf8 | LargeUtf8 | Utf8View, Utf8 | Utf8View | Binary)
        | (LargeBinary | BinaryView | FixedSizeBinary(_), Binary) => cast(array, to).map_err(failed),
        (Utf8 | LargeUtf8, _) => through(&TEXT),
        (Utf8View, _) => convert_text(array, to, strictness),
        (_, Utf8 | Utf8View) => keep_all(array, cast(array, to).map_err(failed)?),
        // A float means the shortest decimal that reads back as it, not its binary expansion.
        (Float32 | Float64, Decimal128(..)) | (Decimal128(..), Float32 | Float64) => {
            let strictness = if strictness == Strictness::Key { Strictness::Exact } else { strictness };
            convert_text(&cast(array, &TEXT).map_err(failed)?, to, strictness)
        }
        (Timestamp(..) | Date32 | Date64, _) | (_, Timestamp(..) | Date32)
            if from.is_temporal() != to.is_temporal() =>
        {
            Err(misfit(array, (0..array.len()).find(|&row| array.is_valid(row)).unwrap_or(0)))
        }
        _ => convert_by_cast(array, to, strictness),
    }
}

/// The same into a type of times, where a number is a count of `unit` since 1970.
pub fn convert_epochs(array: &ArrayRef, to: &DataType, unit: EpochUnit) -> Result<ArrayRef, Misfit> {
    if array.data_type() == to {
        return Ok(array.clone());
    }
    let plain = Reading::plain(to, TypeOrigin::Pinned).ok_or_else(|| misfit(array, 0))?;
    read_text(&convert(array, &TEXT, Strictness::Exact)?, &Reading { epoch: Some(unit), ..plain })
}

fn read_text(array: &ArrayRef, reading: &Reading) -> Result<ArrayRef, Misfit> {
    let values = array.as_string_view().iter().map(|value| value.map(|text| text.trim().as_bytes()));
    parse_column(reading, values, |_| false).map_err(|row| misfit(array, row))
}

fn convert_by_cast(array: &ArrayRef, to: &DataType, strictness: Strictness) -> Result<ArrayRef, Misfit> {
    let failed = |_: ArrowError| misfit(array, 0);
    // A zone is only a label: the values are in UTC, and a cast that sees it would shift them.
    let without_zone = |data_type: &DataType| match data_type {
        DataType::Timestamp(unit, Some(_)) => DataType::Timestamp(*unit, None),
        other => other.clone(),
    };
    let relabel = |array: &ArrayRef, data_type: DataType| match data_type {
        DataType::Timestamp(..) => array.to_data().into_builder().data_type(data_type).build().map(make_array),
        _ => Ok(array.clone()),
    };
    let source = relabel(array, without_zone(array.data_type())).map_err(failed)?;
    let converted = keep_all(array, cast(&source, &without_zone(to)).map_err(failed)?)?;
    let may_round = strictness == Strictness::Pinned
        && matches!(
            (array.data_type(), to),
            (DataType::Timestamp(TimeUnit::Nanosecond, _), DataType::Timestamp(..))
                | (DataType::Float64, DataType::Float32)
        );
    if !may_round {
        let back = cast(&converted, source.data_type()).map_err(failed)?;
        // A cast back saturates, so the greatest bigint would pass for the double above it.
        let saturated = |row: &usize| {
            to.is_floating()
                && source
                    .as_primitive_opt::<arrow::datatypes::Int64Type>()
                    .is_some_and(|n| n.is_valid(*row) && n.value(*row) == i64::MAX)
        };
        // A cast may change the bits of a NaN.
        let (before, after) = (normalize(source.clone()).map_err(failed)?, normalize(back).map_err(failed)?);
        let differs = distinct(&before, &after).map_err(failed)?;
        if let Some(row) = differs.values().set_indices().next().or_else(|| (0..source.len()).find(saturated)) {
            return Err(misfit(array, row));
        }
    }
    relabel(&converted, to.clone()).map_err(failed)
}

/// Fails if the cast turned a value into NULL.
fn keep_all(array: &ArrayRef, converted: ArrayRef) -> Result<ArrayRef, Misfit> {
    if converted.null_count() == array.null_count() {
        return Ok(converted);
    }
    Err(misfit(array, (0..array.len()).find(|&row| converted.is_null(row) && array.is_valid(row)).unwrap_or(0)))
}

fn convert_text(array: &ArrayRef, to: &DataType, strictness: Strictness) -> Result<ArrayRef, Misfit> {
    let basis = if strictness == Strictness::Pinned { TypeOrigin::Pinned } else { TypeOrigin::Stored };
    let reading = Reading::plain(to, basis).ok_or_else(|| misfit(array, 0))?;
    let converted = read_text(array, &reading)?;
    if strictness == Strictness::Key
        && let Some(row) = (0..array.len()).find(|&row| show_value(&converted, row) != show_value(array, row))
    {
        return Err(misfit(array, row));
    }
    Ok(converted)
}

fn convert_nested(array: &ArrayRef, to: &DataType, strictness: Strictness) -> Result<ArrayRef, Misfit> {
    let failed = |_: ArrowError| misfit(array, 0);
    let nulls = array.nulls().cloned();
    let owner = |offsets: &[i32], inner: Misfit| {
        let row = offsets.partition_point(|&offset| usize::try_from(offset).is_ok_and(|offset| offset <= inner.row));
        Misfit { row: row.saturating_sub(1), ..inner }.within(parts::ITEM)
    };
    match to {
        DataType::List(item) => {
            let list = array.as_list::<i32>();
            let values = convert(list.values(), item.data_type(), strictness).map_err(|m| owner(list.offsets(), m))?;
            Ok(Arc::new(ListArray::try_new(item.clone(), list.offsets().clone(), values, nulls).map_err(failed)?))
        }
        DataType::Map(entries, _) => {
            let (map, DataType::Struct(pair)) = (array.as_map(), entries.data_type()) else {
                return Err(misfit(array, 0));
            };
            let halves = [map.keys(), map.values()].into_iter().zip(pair);
            let halves = halves.map(|(half, field)| convert(half, field.data_type(), strictness));
            let halves = halves.collect::<Result<_, _>>().map_err(|m| owner(map.offsets(), m))?;
            let pairs = StructArray::try_new(pair.clone(), halves, None).map_err(failed)?;
            Ok(Arc::new(
                MapArray::try_new(entries.clone(), map.offsets().clone(), pairs, nulls, false).map_err(failed)?,
            ))
        }
        DataType::Struct(fields) => {
            let columns = convert_fields(array.as_struct(), fields, strictness)?;
            Ok(Arc::new(StructArray::try_new(fields.clone(), columns, nulls).map_err(failed)?))
        }
        _ => Err(misfit(array, 0)),
    }
}

/// Matches fields by name. One that `to` lacks must have no value.
fn convert_fields(array: &StructArray, to: &Fields, strictness: Strictness) -> Result<Vec<ArrayRef>, Misfit> {
    let had = || array.fields().iter().zip(array.columns());
    for (_, lost) in had().filter(|(field, _)| partner(field, array.fields(), to).is_none()) {
        if lost.logical_null_count() < lost.len() {
            return Err(misfit(array, (0..lost.len()).find(|&row| lost.is_valid(row)).unwrap_or(0)));
        }
    }
    to.iter()
        .map(|field| match partner(field, to, array.fields()) {
            Some(place) => {
                convert(array.column(place), field.data_type(), strictness).map_err(|m| m.within(field.name()))
            }
            None => Ok(new_null_array(field.data_type(), array.len())),
        })
        .collect()
}
