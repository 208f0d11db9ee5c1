//! A stored table's files as a DataFusion relation, in the schema that a run needs.

use std::sync::{Arc, LazyLock};

use arrow::datatypes::DataType;
use datafusion::datasource::provider_as_source;
use datafusion::functions::expr_fn::{concat, nullif, regexp_replace, replace};
use datafusion::logical_expr::{
    ColumnarValue, Expr, LogicalPlan, LogicalPlanBuilder, Operator, ScalarFunctionArgs, ScalarUDF, ScalarUDFImpl,
    Signature, Volatility, binary_expr, cast, ident, lit, try_cast,
};
use datafusion::scalar::ScalarValue;
use serde::{Deserialize, Serialize};

use super::file_scan::FileScan;
use super::maps::with_sorted_maps;
use super::row_ids::{FIRST_ID_COLUMN, ROW_COLUMN, RowIds};
use crate::compile::{Plan, TargetShape};
use crate::engine::session::no_rows;
use crate::message::{Message, message};
use crate::model::ColumnChange;
use crate::model::audit_columns::{CARRIED, as_listed};
use crate::store::{DataFile, Location, Stored, Table};
use crate::types::{self, Column, Strictness, type_name};
use crate::{Error, Result};

/// Some files of one version of a table.
#[derive(Debug, Serialize, Deserialize)]
pub struct StoredFiles {
    pub location: Location,
    pub version: u64,
    /// Each comes with its index in the stored table.
    pub files: Vec<(usize, DataFile)>,
    /// The only rows that are wanted. If there are none, all are.
    pub wanted: RowIds,
    /// The scan has [`FIRST_ID_COLUMN`] and [`ROW_COLUMN`] as its last columns.
    pub has_ids: bool,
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
        let stored = if plan.builds_on_stored_rows { table.stored.clone() } else { None };
        Self { location: table.location.clone(), stored, shape: plan.target.clone() }
    }

    pub fn files(&self) -> &[DataFile] {
        self.stored.as_ref().map_or(&[], |stored| &stored.files)
    }

    /// The version that the files are those of.
    pub(in crate::engine) fn version(&self) -> u64 {
        self.stored.as_ref().map_or(0, |stored| stored.version)
    }

    /// All rows without their ids, in the columns that the table will have.
    pub fn rows(&self) -> Result<LogicalPlan> {
        self.rows_of(None, None)
    }

    /// The plan's input.
    pub fn input(&self) -> Result<LogicalPlan> {
        self.input_of(None)
    }

    /// The same with only the files that have these numbers.
    pub(in crate::engine) fn input_in(&self, numbers: &[usize]) -> Result<LogicalPlan> {
        self.input_of(Some(&RowIds::default().others_in(numbers, self.files())))
    }

    /// The same with only the `wanted` rows.
    pub(in crate::engine) fn input_of(&self, wanted: Option<&RowIds>) -> Result<LogicalPlan> {
        self.rows_of(wanted, self.shape.row_id.as_deref())
    }

    fn rows_of(&self, wanted: Option<&RowIds>, row_id: Option<&str>) -> Result<LogicalPlan> {
        let mut columns = self.shape.columns.clone();
        columns.extend(row_id.map(|name| Column::new(name, DataType::Int64)));
        if let Some(stored) = &self.stored {
            let scan = Scan { wanted, row_id, ..Scan::of(&self.location, stored) };
            if let Some(rows) = scan.rows(|number| wanted.is_none_or(|ids| ids.rows_in(number).is_some()))? {
                return with_sorted_maps(fit(rows, &columns, &self.shape.key)?);
            }
        }
        no_rows(&types::schema_of(&columns))
    }
}

/// The rows of those files of a table that pass the test, in the table's own schema.
pub fn stored_rows(location: &Location, stored: &Stored, chosen: impl Fn(&DataFile) -> bool) -> Result<LogicalPlan> {
    let rows = Scan::of(location, stored).rows(|number| chosen(&stored.files[number]))?;
    rows.map_or_else(|| no_rows(&types::schema_of(&stored.columns)), Ok)
}

/// Some rows of a table in these columns, of which it may lack some. A last column of the name `row_id` has their ids.
pub(super) fn picked_rows(
    location: &Location,
    stored: &Stored,
    wanted: &RowIds,
    columns: &[Column],
    row_id: Option<&str>,
) -> Result<LogicalPlan> {
    let mut columns = columns.to_vec();
    columns.extend(row_id.map(|name| Column::new(name, DataType::Int64)));
    let scan = Scan { wanted: Some(wanted), row_id, ..Scan::of(location, stored) };
    match scan.rows(|number| wanted.rows_in(number).is_some())? {
        Some(rows) => fit_columns(rows, &columns),
        None => no_rows(&types::schema_of(&columns)),
    }
}

/// These columns of a table's rows, which may have other types there. A last column, `fits`, is false if that changes a value.
pub fn converted_rows(location: &Location, stored: &Stored, columns: &[Column], fits: &str) -> Result<LogicalPlan> {
    let mut values = Vec::new();
    let mut is_exact = lit(true);
    for wanted in columns {
        let had = types::find(&stored.columns, &wanted.name)
            .ok_or_else(|| Error::internal(format!("version {} has no column {}", stored.version, wanted.name)))?;
        let mut value = ident(&had.name);
        if had.data_type != wanted.data_type {
            value = try_cast(value, wanted.data_type.clone());
            let cast_back = try_cast(value.clone(), had.data_type.clone());
            is_exact = is_exact.and(binary_expr(cast_back, Operator::IsNotDistinctFrom, ident(&had.name)));
        }
        values.push(value.alias(&wanted.name));
    }
    values.push(is_exact.alias(fits));
    Ok(LogicalPlanBuilder::from(stored_rows(location, stored, |_| true)?).project(values)?.build()?)
}

/// How one version of a table is read.
struct Scan<'a> {
    location: &'a Location,
    stored: &'a Stored,
    wanted: Option<&'a RowIds>,
    /// The name of a last column with each row's id.
    row_id: Option<&'a str>,
}

impl<'a> Scan<'a> {
    fn of(location: &'a Location, stored: &'a Stored) -> Self {
        Self { location, stored, wanted: None, row_id: None }
    }

    /// The rows of the files whose numbers are chosen. `None` if none is.
    ///
    /// Each partition is a branch of a union with its value as a constant, so a filter on it drops the branch.
    fn rows(&self, is_chosen: impl Fn(usize) -> bool) -> Result<Option<LogicalPlan>> {
        let mut all: Option<LogicalPlanBuilder> = None;
        for partition in [None, Some(true), Some(false)] {
            let mut files = Vec::new();
            for (number, file) in self.stored.files.iter().enumerate() {
                if file.partition == partition && is_chosen(number) {
                    files.push((number, file.clone()));
                }
            }
            if !files.is_empty() {
                let branch = self.branch(partition, files)?;
                all = Some(match all {
                    Some(before) => before.union(branch.build()?)?,
                    None => branch,
                });
            }
        }
        Ok(all.map(LogicalPlanBuilder::build).transpose()?)
    }

    fn branch(&self, partition: Option<bool>, files: Vec<(usize, DataFile)>) -> Result<LogicalPlanBuilder> {
        // A name with its table's need not be searched for among all columns.
        let in_file = |name: &str| Expr::Column(datafusion::common::Column::new(Some("files"), name));
        let mut in_files = Vec::new();
        let mut values = Vec::new();
        for column in &self.stored.columns {
            if self.stored.partition_column.as_ref() == Some(&column.name) {
                values.push(lit(ScalarValue::Boolean(partition)).alias(&column.name));
            } else {
                let name = self.stored.name_in_files(&column.name);
                let mut value = in_file(name);
                if name == CARRIED && self.stored.state.marks_carried {
                    value = self.stored.since_written.iter().fold(value, list_after);
                }
                values.push(if value == in_file(&column.name) { value } else { value.alias(&column.name) });
                in_files.push(Column { name: name.to_owned(), ..column.clone() });
            }
        }
        if let Some(name) = self.row_id {
            values.push((in_file(FIRST_ID_COLUMN) + in_file(ROW_COLUMN)).alias(name));
        }

        let files = StoredFiles {
            location: self.location.clone(),
            version: self.stored.version,
            files,
            wanted: self.wanted.cloned().unwrap_or_default(),
            has_ids: self.row_id.is_some(),
        };
        let table = FileScan::table(types::schema_of(&in_files), files);
        Ok(LogicalPlanBuilder::scan("files", provider_as_source(table), None)?.project(values)?)
    }
}

/// A list of columns such as `a, b`, after one of them has been renamed or dropped.
fn list_after(list: Expr, change: &ColumnChange) -> Expr {
    let old = format!(", {},", as_listed(&change.from));
    let new = change.to.as_ref().map_or_else(|| ",".to_owned(), |to| format!(", {},", as_listed(to)));
    let changed = replace(concat(vec![lit(", "), list, lit(",")]), lit(old), lit(new));
    cast(nullif(regexp_replace(changed, lit("^, |,$"), lit(""), Some(lit("g"))), lit("")), types::TEXT)
}

/// The rows with exactly these columns: missing ones as NULL, and others converted if no value changes.
pub fn fit_columns(rows: LogicalPlan, to: &[Column]) -> Result<LogicalPlan> {
    fit(rows, to, &[])
}

/// The rows with no type at all for each column and each part of which the table's `columns` say that it has had no value.
pub fn with_undecided_as_null(rows: LogicalPlan, columns: &[Column]) -> Result<LogicalPlan> {
    let mut values = Vec::new();
    for had in types::columns_of(rows.schema().as_arrow()) {
        let value = match types::find(columns, &had.name) {
            Some(own) if own.undecided => lit(ScalarValue::Null),
            Some(own) if !own.undecided_parts.is_empty() => {
                let reopened = Column::new(&had.name, types::parts::reopened(&had.data_type, &own.undecided_parts));
                converted(&had, &reopened, Strictness::Exact)
            }
            _ => ident(&had.name),
        };
        values.push(value.alias(&had.name));
    }
    Ok(LogicalPlanBuilder::from(rows).project(values)?.build()?)
}

/// The values of the `key` must keep their spelling too.
fn fit(rows: LogicalPlan, to: &[Column], key: &[String]) -> Result<LogicalPlan> {
    let has = types::columns_of(rows.schema().as_arrow());
    let mut columns = Vec::new();
    for wanted in to {
        let value = match types::find(&has, &wanted.name) {
            None => lit(ScalarValue::try_from(&wanted.data_type)?),
            Some(had) if types::plain_type(&had.data_type).as_ref() == Some(&wanted.data_type) => ident(&had.name),
            Some(had) if key.contains(&wanted.name) => converted(had, wanted, Strictness::Key),
            Some(had) => converted(had, wanted, Strictness::Exact),
        };
        columns.push(if value == ident(&wanted.name) { value } else { value.alias(&wanted.name) });
    }
    if columns.len() == has.len() && columns.iter().zip(&has).all(|(column, had)| *column == ident(&had.name)) {
        return Ok(rows);
    }
    Ok(LogicalPlanBuilder::from(rows).project(columns)?.build()?)
}

fn converted(from: &Column, to: &Column, strictness: Strictness) -> Expr {
    let conversion =
        Conversion { name: to.name.clone(), old: from.data_type.clone(), new: to.data_type.clone(), strictness };
    ScalarUDF::new_from_impl(conversion).call(vec![ident(&from.name)])
}

/// A cast of one column that fails where SQL's would round.
#[derive(Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conversion {
    name: String,
    old: DataType,
    new: DataType,
    strictness: Strictness,
}

static ONE_VALUE: LazyLock<Signature> = LazyLock::new(|| Signature::any(1, Volatility::Immutable));

impl ScalarUDFImpl for Conversion {
    fn name(&self) -> &'static str {
        "convert_exactly"
    }

    fn signature(&self) -> &Signature {
        &ONE_VALUE
    }

    fn return_type(&self, _: &[DataType]) -> datafusion::error::Result<DataType> {
        Ok(self.new.clone())
    }

    fn invoke_with_args(&self, arguments: ScalarFunctionArgs) -> datafusion::error::Result<ColumnarValue> {
        let values = ColumnarValue::values_to_arrays(&arguments.args)?;
        let converted = types::convert(&values[0], &self.new, self.strictness).map_err(|misfit| {
            let (name, old, new) = (&self.name, type_name(&self.old), type_name(&self.new));
            let fault = format!("column {name} cannot change from {old} to {new}: the stored value ");
            Error::schema(message![fault, Message::quote(&misfit.value), " would change"])
                .with_help("pin a type that holds both the stored and the new values under `columns:`, such as decimal(38,6) or string")
        })?;
        Ok(ColumnarValue::Array(converted))
    }
}
