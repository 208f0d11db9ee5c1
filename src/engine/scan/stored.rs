//! A stored table's files as a DataFusion relation, in the schema that a run needs.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{
    ColumnarValue, Expr, LogicalPlan, LogicalPlanBuilder, Operator, Volatility, binary_expr, create_udf, ident, lit,
    try_cast, when,
};
use datafusion::scalar::ScalarValue;

use super::file_scan::FileScan;
use super::maps::with_sorted_maps;
use super::places::{PLACE_COLUMNS, Places};
use crate::compile::{Plan, TargetShape, UnknownMove};
use crate::engine::session::no_rows;
use crate::message::{Message, message};
use crate::store::{DataFile, Location, Stored, Table};
use crate::types::{self, Column, Strictness, type_name};
use crate::{Error, Result};

/// Some files of one version of a table.
#[derive(Debug)]
pub struct StoredFiles {
    pub location: Location,
    pub version: u64,
    /// Each comes with its index in the stored table.
    pub files: Vec<(usize, DataFile)>,
    /// The only rows that are wanted, of the files for which that is known.
    pub wanted: Places,
}

/// Makes the table that scans some files with these columns.
pub type Scanner<'a> = &'a (dyn Fn(SchemaRef, StoredFiles) -> Result<Arc<dyn TableProvider>> + Sync);

/// Which of a table's files to read.
#[derive(Clone, Copy)]
pub enum FileChoice<'a> {
    All,
    /// Those with these numbers, which are in ascending order.
    Only(&'a [usize]),
    /// Those that hold these rows. Their other rows may be left out.
    Holding(&'a Places),
}

/// The stored table as a load sees it.
#[derive(Clone)]
pub struct Target {
    pub location: Location,
    /// `None` on a first load, and when all rows are replaced.
    stored: Option<Arc<Stored>>,
    pub shape: TargetShape,
}

impl Target {
    pub fn new(table: &Table, plan: &Plan) -> Self {
        let stored = table.stored.clone().filter(|_| plan.builds_on_stored_rows);
        Self { location: table.location.clone(), stored, shape: plan.target.clone() }
    }

    pub fn files(&self) -> &[DataFile] {
        self.stored.as_ref().map_or(&[], |stored| &stored.files)
    }

    /// The version that the files are those of.
    pub(in crate::engine) fn version(&self) -> u64 {
        self.stored.as_ref().map_or(0, |stored| stored.version)
    }

    /// All rows, in the columns that the table will have.
    pub fn rows(&self) -> Result<LogicalPlan> {
        self.rows_of(FileChoice::All, &FileScan::table)
    }

    /// The rows of one file as they are stored, without those that are marked.
    #[cfg(feature = "cluster")]
    pub(in crate::engine) fn live_rows_of(&self, file: &DataFile) -> Result<LogicalPlan> {
        let stored = self.stored.as_ref().ok_or_else(|| Error::internal("a file belongs to no stored table"))?;
        stored_rows(&self.location, stored, |other| other.path == file.path)
    }

    pub(in crate::engine) fn rows_of(&self, choice: FileChoice<'_>, scanner: Scanner<'_>) -> Result<LogicalPlan> {
        let is_chosen = |number: usize| match choice {
            FileChoice::All => true,
            FileChoice::Only(numbers) => numbers.binary_search(&number).is_ok(),
            FileChoice::Holding(places) => places.has_file(number),
        };
        let wanted = if let FileChoice::Holding(places) = choice { places.clone() } else { Places::default() };
        let shape = &self.shape;
        if let Some(stored) = &self.stored
            && let Some(rows) = scan(&self.location, stored, &is_chosen, &wanted, scanner)?
        {
            return with_sorted_maps(fit(rows, &shape.columns, &shape.key, shape.unknown_move.as_ref())?);
        }
        no_rows(&types::schema_of(&shape.columns))
    }
}

/// The rows of those files of a table that pass the test, in the table's own schema.
pub fn stored_rows(location: &Location, stored: &Stored, chosen: impl Fn(&DataFile) -> bool) -> Result<LogicalPlan> {
    let rows = scan(location, stored, &|at| chosen(&stored.files[at]), &Places::default(), &FileScan::table)?;
    rows.map_or_else(|| no_rows(&types::schema_of(&stored.columns)), Ok)
}

/// These columns of a table's rows. Where a column has another type there, the rows that it would change are left out.
pub fn rows_that_fit(location: &Location, stored: &Stored, columns: &[Column]) -> Result<LogicalPlan> {
    let mut rows = LogicalPlanBuilder::from(stored_rows(location, stored, |_| true)?);
    let mut values = Vec::new();
    for wanted in columns {
        let had = types::find(&stored.columns, &wanted.name)
            .ok_or_else(|| Error::internal(format!("version {} has no column {}", stored.version, wanted.name)))?;
        let mut value = ident(&had.name);
        if had.data_type != wanted.data_type {
            value = try_cast(value, wanted.data_type.clone());
            let cast_back = try_cast(value.clone(), had.data_type.clone());
            rows = rows.filter(binary_expr(cast_back, Operator::IsNotDistinctFrom, ident(&had.name)))?;
        }
        values.push(value.alias(&wanted.name));
    }
    Ok(rows.project(values)?.build()?)
}

/// Each partition is a branch of a union with its value as a constant, so a filter on it drops the branch.
fn scan(
    location: &Location,
    stored: &Stored,
    chosen: &dyn Fn(usize) -> bool,
    wanted: &Places,
    scanner: Scanner<'_>,
) -> Result<Option<LogicalPlan>> {
    let is_partition = |column: &Column| stored.partition_column.as_ref() == Some(&column.name);
    let in_files: Vec<_> = stored.columns.iter().filter(|column| !is_partition(column)).cloned().collect();
    let mut all: Option<LogicalPlanBuilder> = None;
    for partition in [None, Some(true), Some(false)] {
        let files =
            stored.files.iter().cloned().enumerate().filter(|(at, file)| file.partition == partition && chosen(*at));
        let files: Vec<_> = files.collect();
        if files.is_empty() {
            continue;
        }
        let files = StoredFiles { location: location.clone(), version: stored.version, files, wanted: wanted.clone() };
        let table = scanner(types::schema_of(&in_files), files)?;
        let schema = table.schema();
        // A name with its table's need not be searched for among all columns.
        let in_file = |name: &str| Expr::Column(datafusion::common::Column::new(Some("files"), name));
        let place = PLACE_COLUMNS.into_iter().filter(|name| schema.column_with_name(name).is_some()).map(in_file);
        let flag = |column: &Column| lit(ScalarValue::Boolean(partition)).alias(&column.name);
        let columns =
            stored.columns.iter().map(|column| if is_partition(column) { flag(column) } else { in_file(&column.name) });
        let branch =
            LogicalPlanBuilder::scan("files", provider_as_source(table), None)?.project(columns.chain(place))?;
        all = Some(match all {
            Some(before) => before.union(branch.build()?)?,
            None => branch,
        });
    }
    Ok(all.map(LogicalPlanBuilder::build).transpose()?)
}

/// The rows with exactly these columns: missing ones as NULL, and others converted if no value changes.
pub fn fit_columns(rows: LogicalPlan, to: &[Column]) -> Result<LogicalPlan> {
    fit(rows, to, &[], None)
}

fn fit(rows: LogicalPlan, to: &[Column], key: &[String], unknown: Option<&UnknownMove>) -> Result<LogicalPlan> {
    let has = types::columns_of(rows.schema().as_arrow());
    let equals = |(name, value): &(String, ScalarValue)| {
        binary_expr(ident(name), Operator::IsNotDistinctFrom, lit(value.clone()))
    };
    let is_unknown = unknown.and_then(|moved| moved.from.iter().map(equals).reduce(Expr::and));
    let column = |wanted: &Column| {
        let value = match types::find(&has, &wanted.name) {
            None => lit(ScalarValue::try_from(&wanted.data_type)?),
            Some(had) if types::plain_type(&had.data_type).as_ref() == Some(&wanted.data_type) => ident(&had.name),
            Some(had) => {
                converted(had, wanted, if key.contains(&wanted.name) { Strictness::Key } else { Strictness::Exact })
            }
        };
        let sentinel = unknown.and_then(|moved| moved.to.iter().find(|(name, _)| *name == wanted.name));
        let value = match is_unknown.clone().zip(sentinel) {
            Some((is_unknown, (_, sentinel))) => when(is_unknown, lit(sentinel.clone())).otherwise(value)?,
            None => value,
        };
        Ok(if value == ident(&wanted.name) { value } else { value.alias(&wanted.name) })
    };
    let place = has.iter().filter(|column| PLACE_COLUMNS.contains(&column.name.as_str()));
    let place = place.map(|column| Ok(ident(&column.name)));
    let columns = to.iter().map(column).chain(place).collect::<Result<Vec<_>>>()?;
    if columns.len() == has.len() && columns.iter().zip(&has).all(|(column, had)| *column == ident(&had.name)) {
        return Ok(rows);
    }
    Ok(LogicalPlanBuilder::from(rows).project(columns)?.build()?)
}

/// A cast that fails where SQL's would round.
fn converted(from: &Column, to: &Column, strictness: Strictness) -> Expr {
    let (name, old, new) = (to.name.clone(), from.data_type.clone(), to.data_type.clone());
    let convert = move |arguments: &[ColumnarValue]| {
        let values = types::convert(&ColumnarValue::values_to_arrays(arguments)?[0], &new, strictness).map_err(|misfit| {
            let (old, new, value) = (type_name(&old), type_name(&new), Message::quote(&misfit.value));
            Error::schema(message![format!("column {name} cannot change from {old} to {new}: the stored value "), value, " would change"])
                .with_help("pin a type that holds both the stored and the new values under `columns:`, such as decimal(38,6) or string")
        })?;
        Ok(ColumnarValue::Array(values))
    };
    create_udf(
        "convert_exactly",
        vec![from.data_type.clone()],
        to.data_type.clone(),
        Volatility::Immutable,
        Arc::new(convert),
    )
    .call(vec![ident(&from.name)])
}
