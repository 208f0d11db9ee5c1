//! Sorts the columns of a file to import: the start, the end, the table's own, and those that are left out.

use arrow::array::timezone::Tz;
use arrow::datatypes::DataType;

use crate::compile::scd2::source_time::TimeColumn;
use crate::config::{Merge, Rules};
use crate::model::audit_columns::is_audit_column;
use crate::model::{DeliveredColumns, HistoryFormat, HistoryTool};
use crate::text::{did_you_mean, excerpt, fold, same_name, words_of, yaml_scalar};
use crate::types::{self, Column, type_name};
use crate::{Error, Result};

pub struct FileColumns {
    pub all: Vec<Column>,
    /// Those that become the table's source columns.
    pub kept: DeliveredColumns,
    pub start: TimeColumn,
    pub end: TimeColumn,
    /// The column that is true in a row which only marks a delete.
    pub marker: Option<String>,
    /// Without that, the columns that are dbt's marker under another name if they hold only true and false.
    pub possible_markers: Vec<String>,
    pub has_surrogate_key: bool,
    /// The bookkeeping columns that nothing is taken from.
    pub left_out: Vec<String>,
}

impl FileColumns {
    pub fn sort(delivered: &DeliveredColumns, format: &HistoryFormat, rules: &Rules, config: &Merge) -> Result<Self> {
        let all = &delivered.columns;
        let [usual_start, usual_end] = format.from.map_or(["_valid_from", "_valid_to"], HistoryTool::validity_columns);
        let start = validity_column(all, format.valid_from.as_deref().unwrap_or(usual_start), "start")?;
        let end = validity_column(all, format.valid_to.as_deref().unwrap_or(usual_end), "end")?;
        if start == end {
            return Err(Error::config(format!("{} cannot be both the start and the end of a version", start.name))
                .with_help("name two columns with --valid-from and --valid-to"));
        }
        check_zone_is_known([start, end], format, config)?;
        let marker = match &format.deleted {
            Some(name) => Some(marker_column(all, name)?),
            None => format.from.and_then(HistoryTool::delete_marker).and_then(|name| types::find(all, name)),
        };
        if marker.is_none() {
            check_has_no_marker(all)?;
        }
        let surrogate_key = config.surrogate_key.as_deref().and_then(|name| types::find(all, name));
        surrogate_key.map(check_is_whole_number).transpose()?;

        let mut kept = DeliveredColumns::default();
        let mut left_out = Vec::new();
        let prefix = format.from.and_then(HistoryTool::prefix);
        for column in all {
            let name = &column.name;
            // The extracts to come have the columns that the merge names, even if one of them is the start.
            let is_named = config.valid_from.iter().chain(&config.sequence_by).any(|other| same_name(other, name));
            if [Some(start), Some(end), marker, surrogate_key].contains(&Some(column)) && !is_named {
                continue;
            }
            if !is_named && (is_audit_column(name) || prefix.is_some_and(|prefix| fold(name).starts_with(prefix))) {
                left_out.push(name.clone());
            } else {
                kept.columns.push(column.clone());
            }
        }
        let may_lack_marker = marker.is_none() && format.from == Some(HistoryTool::Dbt);
        let possible_markers = if may_lack_marker { possible_markers(all, end, rules) } else { Vec::new() };
        // A history that was kept from snapshots has no sequence, and NULL is the lowest.
        let mut all = all.clone();
        for name in &config.sequence_by {
            if types::find(&all, name).is_none() {
                all.push(Column::undecided(name));
                kept.columns.push(Column::undecided(name));
            }
        }
        Ok(Self {
            all,
            kept,
            start: in_zone(start, format.time_zone.as_deref())?,
            end: in_zone(end, format.time_zone.as_deref())?,
            marker: marker.map(|column| column.name.clone()),
            possible_markers,
            has_surrogate_key: surrogate_key.is_some(),
            left_out,
        })
    }
}

/// `role` is `start` or `end`.
fn validity_column<'a>(all: &'a [Column], name: &str, role: &str) -> Result<&'a Column> {
    if let Some(column) = types::find(all, name) {
        return Ok(column);
    }
    let tools = [(HistoryTool::Dbt, "dbt"), (HistoryTool::Dlt, "dlt"), (HistoryTool::Sqlmesh, "sqlmesh")];
    let has_columns_of =
        |tool: HistoryTool| tool.validity_columns().iter().all(|name| types::find(all, name).is_some());
    let help = match tools.into_iter().find(|(tool, _)| has_columns_of(*tool)) {
        Some((_, tool)) => format!("it has the columns of {tool}, which `--from {tool}` alone reads"),
        None => format!(
            "{} Name the columns with --valid-from and --valid-to.",
            did_you_mean(name, all.iter().map(|column| column.name.as_str()))
        ),
    };
    Err(Error::schema(format!("it has no column `{name}` for a version's {role}")).with_help(help))
}

fn marker_column<'a>(all: &'a [Column], name: &str) -> Result<&'a Column> {
    types::find(all, name).ok_or_else(|| {
        Error::schema(format!("it has no column `{name}`, which --deleted names"))
            .with_help(did_you_mean(name, all.iter().map(|column| column.name.as_str())))
    })
}

/// dbt lets its users rename the marker, and puts it right after the end. A pinned column is an ordinary one.
fn possible_markers(all: &[Column], end: &Column, rules: &Rules) -> Vec<String> {
    let after_end = all.iter().skip_while(|column| *column != end).nth(1);
    let mut names = Vec::new();
    for column in all.iter().filter(|column| !rules.pins(&column.name)) {
        let is_named_so =
            words_of(&column.name).iter().any(|word| word.starts_with("delet") || word.starts_with("remov"));
        let may_be_truth = column.data_type == DataType::Boolean || column.data_type == types::TEXT;
        let is_flag = is_named_so && column.data_type.is_integer();
        if is_flag || (may_be_truth && (is_named_so || Some(column) == after_end)) {
            names.push(column.name.clone());
        }
    }
    names
}

/// Read as an ordinary column, dbt's marker would turn each delete into a version.
fn check_has_no_marker(all: &[Column]) -> Result<()> {
    let Some(marker) = HistoryTool::Dbt.delete_marker().and_then(|name| types::find(all, name)) else { return Ok(()) };
    Err(Error::schema(format!("it has the column {}, by which dbt marks rows that are no versions", marker.name))
        .with_help("add `--from dbt`, which --valid-from and --valid-to can stand beside"))
}

fn check_is_whole_number(column: &Column) -> Result<()> {
    if column.undecided || column.data_type.is_integer() || matches!(column.data_type, DataType::Decimal128(_, 0)) {
        return Ok(());
    }
    let name = &column.name;
    let data_type = type_name(&column.data_type);
    Err(Error::schema(format!("its column {name} is a {data_type}, and a surrogate_key is a whole number"))
        .with_help("give `surrogate_key` another name, which keeps this column as an ordinary one"))
}

/// A tool takes its starts from the source's local times or from its own clock, and the file does not tell which.
fn check_zone_is_known(validity: [&Column; 2], format: &HistoryFormat, config: &Merge) -> Result<()> {
    if format.time_zone.is_some() || config.valid_from.is_none() {
        return Ok(());
    }
    let lacks_zone =
        |column: &&Column| !column.undecided && !matches!(column.data_type, DataType::Timestamp(_, Some(_)));
    let Some((zone, column)) = config.time_zone.as_ref().zip(validity.into_iter().find(lacks_zone)) else {
        return Ok(());
    };
    let fault = format!("its column {} has no zone, and the times of the table's system are in {zone}", column.name);
    let help = format!(
        "add `--time-zone {zone}` if the tool took them from the source, or `--time-zone UTC` if they are in UTC"
    );
    Err(Error::schema(fault).with_help(help))
}

fn in_zone(column: &Column, zone: Option<&str>) -> Result<TimeColumn> {
    let Some(zone) = zone.filter(|zone| *zone != "UTC") else { return Ok(TimeColumn::new(column, "UTC")) };
    if zone.parse::<Tz>().is_err() {
        return Err(Error::config(format!("--time-zone: `{}` is no time zone", excerpt(zone)))
            .with_help("write a name such as Europe/Berlin or America/New_York"));
    }
    if column.data_type == types::TEXT && !column.undecided {
        let name = &column.name;
        let fault = format!("its column {name} is text, so --time-zone cannot tell which values have no zone");
        let help = format!("pin it in the table's config: `columns: {{ {}: timestamp }}`", yaml_scalar(name));
        return Err(Error::schema(fault).with_help(help));
    }
    Ok(TimeColumn::new(column, zone))
}
