//! `source.derive`: columns that are computed from the delivered ones before anything else sees those.
//!
//! The delivery is read with the columns that the expressions name, also if those are excluded. No extract has such a column,
//! nor the delivered values of one that is replaced, so neither can reach a plan, a replay or the quarantine.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BooleanArray, RecordBatch, Scalar, StringArray, new_null_array};
use arrow::compute::cast;
use arrow::compute::kernels::zip::zip;
use arrow::datatypes::DataType;
use futures::future::BoxFuture;

use super::intake::expect::ColumnSpec;
use super::intake::settle::{misfit_error, settle};
use super::intake::typed::convert_what_fits;
use super::{Delivery, Extract, Label, Reader};
use crate::engine::{Session, Stage, Staged, staged_batch};
use crate::syntax::Resolved;
use crate::text::{has_name, same_name, yaml_scalar};
use crate::types::placeholder::Placeholder;
use crate::types::{self, Column, Strictness};
use crate::{Error, ErrorKind, Result};

/// A delivery with its derived columns.
pub struct Deriving<'a>(pub &'a dyn Delivery);

impl Delivery for Deriving<'_> {
    fn label(&self) -> &Label {
        self.0.label()
    }

    fn read<'a>(&'a self, reader: &'a Reader) -> BoxFuture<'a, Result<Extract>> {
        Box::pin(async move {
            // Even a plan needs the rows, as a placeholder in them reaches the columns that are made of it.
            let of_inputs = Reader { expect: Arc::new(reader.expect.for_inputs()), keeps_rows: true, ..reader.clone() };
            let delivered = self.0.read(&of_inputs).await?;
            derive(delivered, reader).await.map_err(|error| error.at(&self.label().shown))
        })
    }
}

struct Derived {
    spec: ColumnSpec,
    expression: Resolved,
    column: Column,
}

fn explain(error: Error, name: &str) -> Error {
    let help = "correct the expression; a value that may not fit a type needs TRY_CAST";
    match error.kind() {
        ErrorKind::Interrupted | ErrorKind::Io => error,
        _ => error.or_help(help).at(format!("source.derive.{name}")),
    }
}

async fn derive(mut extract: Extract, reader: &Reader) -> Result<Extract> {
    let expect = &reader.expect;
    let session = Session::new(&reader.resources, 0).with_run_time(reader.run_time);
    let delivered = extract.delivered.columns.clone();
    let inputs = [delivered.clone(), missing_inputs(&extract, reader)].concat();

    // Each expression's type is known before any row is.
    let no_rows = RecordBatch::new_empty(types::schema_of(&inputs));
    let nulls = inputs.iter().map(|input| new_null_array(&input.data_type, 1)).collect();
    let no_values = types::batch_of(no_rows.schema(), nulls, 1)?;
    let mut derived = Vec::new();
    for (name, expression) in &expect.derived {
        let resolving = async {
            let expression = expression.resolve(&inputs)?;
            let empty = evaluate(&session, reader, &no_rows, &expression).await?;
            let has_no_values = |name: &String| types::find(&inputs, name).is_some_and(|input| input.undecided);
            let named = expression.columns.as_slice();
            // What is only NULL so far says nothing of its type.
            let is_open = !named.is_empty()
                && named.iter().all(has_no_values)
                && evaluate(&session, reader, &no_values, &expression).await?.column(0).logical_null_count() == 1;
            let data_type = if is_open { &DataType::Null } else { empty.column(0).data_type() };
            let spec = expect.spec_named(name);
            let column = settle(&spec, [("its result", data_type)], expect.policy)?;
            Ok(Derived { spec, expression, column })
        };
        derived.push(resolving.await.map_err(|error| explain(error, name))?);
    }

    // A derived column takes the place of the delivered one of its name, or else comes last.
    let is_derived = |name: &str| derived.iter().position(|own| same_name(&own.column.name, name));
    let mut places = Vec::new();
    for (at, column) in delivered.iter().enumerate() {
        match is_derived(&column.name) {
            Some(number) => places.push((inputs.len() + number, derived[number].column.clone())),
            None if expect.keeps_input(&column.name) => places.push((at, column.clone())),
            None => {}
        }
    }
    for (number, own) in
        derived.iter().enumerate().filter(|(_, own)| types::find(&delivered, &own.column.name).is_none())
    {
        places.push((inputs.len() + number, own.column.clone()));
    }
    let (places, columns): (Vec<_>, Vec<_>) = places.into_iter().unzip();
    let schema = types::schema_of(&columns);

    let stage = Stage::new(&reader.resources);
    for (number, batch) in batches(&extract.rows, &inputs).enumerate() {
        reader.resources.check_not_stopped()?;
        let batch = batch?;
        let mut values = batch.columns().to_vec();
        for own in &derived {
            values.push(
                values_of(own, &session, reader, &batch).await.map_err(|error| explain(error, &own.column.name))?,
            );
        }
        let kept: Vec<_> = places.iter().map(|&at| values[at].clone()).collect();
        for (column, values) in columns.iter().zip(&kept) {
            expect.look_for_placeholder(&column.name, values);
        }
        if reader.keeps_rows {
            stage.push((0, number), &types::batch_of(schema.clone(), kept, batch.num_rows())?)?;
        }
    }

    extract.rows = stage.finish(&schema);
    extract.delivered.implied.retain(|name| is_derived(name).is_none());
    extract.shortened.retain(|value| is_derived(&value.column).is_none());
    extract.delivered.columns = columns;
    Ok(extract)
}

/// The columns that the expressions name and the extract lacks, as far as those are NULL and no mistake.
fn missing_inputs(extract: &Extract, reader: &Reader) -> Vec<Column> {
    let mut missing: Vec<Column> = Vec::new();
    for name in reader.expect.derived.iter().flat_map(|(_, expression)| expression.names()) {
        let is_known = types::find(&extract.delivered.columns, &name).or(types::find(&missing, &name)).is_some();
        // A pin says that the name is meant, although this extract lacks it.
        let is_meant = reader.expect.pins(&name) && !has_name(&reader.expect.derived_names(), &name);
        let is_left_out = extract.delivered.omits_nulls && (reader.expect.has(&name) || reader.expect.excludes(&name));
        if !is_known && (is_meant || is_left_out || extract.row_count() == 0) {
            missing.push(Column::undecided(&name));
        }
    }
    missing
}

/// The rows in their order, with NULL in the `columns` that they lack. Those come last.
fn batches<'a>(rows: &'a Staged, columns: &'a [Column]) -> impl Iterator<Item = Result<RecordBatch>> + 'a {
    rows.each_batch().map(move |own| {
        let own = own?;
        let count = own.first().map_or(0, Array::len);
        let mut values = Vec::new();
        for (at, column) in columns.iter().enumerate() {
            values.push(match own.get(at) {
                Some(own) => types::convert(own, &column.data_type, Strictness::Exact)
                    .map_err(|_| Error::internal("a staged column does not have its type"))?,
                None => new_null_array(&column.data_type, count),
            });
        }
        types::batch_of(types::schema_of(columns), values, count)
    })
}

/// The expression's values, and then those of each column or member that it reads.
async fn evaluate(
    session: &Session,
    reader: &Reader,
    rows: &RecordBatch,
    expression: &Resolved,
) -> Result<RecordBatch> {
    let mut selected = Vec::new();
    for (number, sql) in std::iter::once(&expression.sql).chain(&expression.paths).enumerate() {
        selected.push(format!("{sql} AS value_{number}"));
    }
    session.bind("source", staged_batch("source", rows, &reader.resources)?)?;
    session.fetch(session.plan(&format!("SELECT {} FROM source", selected.join(", "))).await?, None).await
}

async fn values_of(own: &Derived, session: &Session, reader: &Reader, rows: &RecordBatch) -> Result<ArrayRef> {
    let computed = evaluate(session, reader, rows, &own.expression).await?;
    let (values, misfits) = convert_what_fits(computed.column(0), &own.column.data_type, &own.spec)?;
    if let Some(misfit) = misfits.first() {
        return Err(misfit_error(&own.spec, computed.column(0).data_type(), &own.column.data_type, misfit));
    }
    let values = types::normalize(values)?;
    match &reader.expect.placeholder {
        Some(placeholder) => with_placeholders(values, &computed.columns()[1..], placeholder, &own.column.name),
        None => Ok(values),
    }
}

/// What is made of one value that is as before is as before too. The hash of the placeholder would pass for a new value.
fn with_placeholders(values: ArrayRef, inputs: &[ArrayRef], placeholder: &Placeholder, name: &str) -> Result<ArrayRef> {
    let affected: Vec<_> = inputs.iter().filter(|input| placeholder.is_in(input)).collect();
    if affected.is_empty() {
        return Ok(values);
    }
    let is_lost = |row| !placeholder.is_at(&values, row) && affected.iter().any(|input| placeholder.is_at(input, row));
    let lost: BooleanArray = (0..values.len()).map(|row| Some(is_lost(row))).collect();
    if lost.true_count() == 0 {
        return Ok(values);
    }
    if inputs.len() > 1 || ![types::TEXT, DataType::Binary].contains(values.data_type()) {
        let help = format!(
            "compute it in a `logic` table over this one; or make it of one column alone, and pin it: `columns: {{ {}: string }}`",
            yaml_scalar(name)
        );
        return Err(Error::data("a row only says \"as before\" in a column that it is made of").with_help(help));
    }
    let spelled = cast(&StringArray::from(vec![placeholder.text()]), values.data_type())?;
    Ok(zip(&lost, &Scalar::new(spelled), &values)?)
}
