//! A table or a query of a database, read through ADBC. An extract is the result of one query, and so one consistent snapshot.

mod connection;
mod driver;
mod identity;
mod postgres;
mod session;
mod sqlite;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Field, Schema};
use futures::future::BoxFuture;
use parking_lot::Mutex;
use sqlparser::dialect::GenericDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use self::connection::{Cancel, CancelOnDrop, Connection};
use super::intake::foreign::ForeignRows;
use super::intake::row_hash::RowHash;
use super::intake::typed::{Intake, Part};
use super::{Delivery, Expect, Extract, Label, Reader};
use crate::config::{Database, SourceObject};
use crate::model::SourceFile;
use crate::types::show_value;
use crate::{Error, Result};

pub use driver::find_drivers_in;

#[derive(Clone)]
pub struct DatabaseSource {
    system: String,
    database: Database,
    object: SourceObject,
    home: PathBuf,
    label: Label,
}

/// What is read, in the database's own SQL.
struct Relation {
    /// The parts of a table's name.
    name: Vec<String>,
    query: Option<String>,
    /// Either of them, as it stands after `FROM`.
    from: String,
}

/// How to get an extract.
struct Fetch {
    sql: String,
    /// The types that its columns count as. `None` for those that the driver gives.
    fields: Option<Vec<Field>>,
    decode: Option<Decode>,
}

/// Turns a column as it has come into values that can be read as its type.
type Decode = fn(&ArrayRef, &DataType) -> Result<ArrayRef>;

/// The parts of `schema.table`. One that has a dot itself stands in double quotes.
fn name_parts(mut object: &str) -> Vec<String> {
    let mut parts = Vec::new();
    loop {
        let quoted =
            object.strip_prefix('"').and_then(|rest| rest.split_once("\".").or(rest.strip_suffix('"').zip(Some(""))));
        let (part, rest) = quoted.or_else(|| object.split_once('.')).unwrap_or((object, ""));
        parts.push(if quoted.is_some() { part.replace("\"\"", "\"") } else { part.to_owned() });
        if rest.is_empty() {
            return parts;
        }
        object = rest;
    }
}

fn quoted(name: &str, vendor: &str) -> String {
    let has_backticks = ["mysql", "mariadb", "bigquery", "databricks"].iter().any(|name| vendor.contains(name));
    let mark = if has_backticks { "`" } else { "\"" };
    format!("{mark}{}{mark}", name.replace(mark, &mark.repeat(2)))
}

/// The query up to the semicolon that ends it, after which there may be comments.
fn without_last_semicolon(sql: &str) -> &str {
    // If this dialect's quotes cannot be followed, there are no tokens, and only the very end is trimmed.
    let tokens = Tokenizer::new(&GenericDialect, sql).tokenize().unwrap_or_default();
    let tail = tokens.iter().rev().take_while(|token| matches!(token, Token::Whitespace(_) | Token::SemiColon));
    let mut semicolons = sql.rmatch_indices(';');
    let mut end = sql.len();
    for token in tail {
        let last = semicolons.by_ref().take(token.to_string().matches(';').count()).last();
        if let (Token::SemiColon, Some((at, _))) = (token, last) {
            end = at;
        }
    }
    sql[..end].trim_end_matches(|c: char| c.is_whitespace() || c == ';')
}

impl Relation {
    fn new(object: &SourceObject, vendor: &str) -> Self {
        match object {
            SourceObject::Named(object) => {
                let name = name_parts(object);
                let from = name.iter().map(|part| quoted(part, vendor)).collect::<Vec<_>>().join(".");
                Self { name, query: None, from }
            }
            SourceObject::Query { sql, .. } => {
                // A driver may put it in parentheses, so it must end neither in a semicolon nor within a comment.
                let query = format!("{}\n", without_last_semicolon(sql));
                Self { name: Vec::new(), from: format!("({query}) AS delivered"), query: Some(query) }
            }
        }
    }

    fn whole(&self) -> String {
        self.query.clone().unwrap_or_else(|| self.select(&["*".to_owned()]))
    }

    fn select(&self, columns: &[String]) -> String {
        format!("SELECT {} FROM {}", columns.join(", "), self.from)
    }
}

fn plan(connection: &mut Connection, object: &SourceObject, expect: &Expect) -> Result<Fetch> {
    let vendor = connection.vendor();
    let relation = Relation::new(object, &vendor);
    if vendor.contains("postgres") {
        return postgres::plan(connection, &relation, expect);
    }
    if vendor.contains("sqlite") {
        return sqlite::plan(connection, &relation, expect);
    }
    let mut sql = relation.whole();
    if relation.query.is_none() && expect.excludes_columns() {
        let names = connection.column_names(&relation.from)?;
        let wanted = names.iter().filter(|name| !expect.leaves_out(name));
        sql = relation.select(&wanted.map(|name| quoted(name, &vendor)).collect::<Vec<_>>());
    }
    Ok(Fetch { sql, fields: None, decode: None })
}

impl DatabaseSource {
    pub fn new(system: &str, database: &Database, object: &SourceObject, home: &Path) -> Self {
        let (SourceObject::Named(shown) | SourceObject::Query { path: shown, .. }) = object;
        let label = Label {
            shown: format!("{shown} of {system}"),
            database: Some(identity::of(database, home)),
            ..Label::default()
        };
        Self {
            system: system.to_owned(),
            database: database.clone(),
            object: object.clone(),
            home: home.to_owned(),
            label,
        }
    }

    /// The columns of the table's primary key. There are none for a view, or in a database whose catalog is not known.
    pub async fn primary_key(&self) -> Result<Vec<String>> {
        let source = self.clone();
        let find = move || {
            let mut connection = Connection::open(&source.database, &source.home, Arc::default())?;
            let vendor = connection.vendor();
            let relation = Relation::new(&source.object, &vendor);
            let sql = if vendor.contains("postgres") {
                postgres::primary_key_query(&relation)
            } else if vendor.contains("sqlite") {
                sqlite::primary_key_query(&relation)
            } else {
                return Ok(Vec::new());
            };
            let mut names = Vec::new();
            for batch in connection.fetch(&sql)? {
                names.extend((0..batch.num_rows()).filter_map(|row| show_value(batch.column(0), row)));
            }
            Ok(names)
        };
        tokio::task::spawn_blocking(find).await?
    }

    fn read_blocking(&self, reader: &Reader, cancel: Arc<Cancel>) -> Result<Extract> {
        let located = |error: Error| error.at(&self.label.shown);
        let mut connection =
            Connection::open(&self.database, &self.home, cancel).map_err(|error| error.at(&self.system))?;
        let Fetch { sql, fields, decode } = plan(&mut connection, &self.object, &reader.expect).map_err(located)?;
        let intake_of = |schema| Intake::new(reader, &[Part::named(&self.label.shown, schema)]);
        let declared = fields.map(|fields| Arc::new(Schema::new(fields)));
        if !reader.keeps_rows
            && let Some(schema) = declared
        {
            return intake_of(schema)?.finish(Vec::new());
        }

        let decode = decode.unwrap_or(|values, _| Ok(values.clone()));
        let mut result = connection.execute(&sql).map_err(located)?;
        let delivered = result.batches.schema();
        let schema = declared.unwrap_or_else(|| delivered.clone());
        if !schema.fields().iter().map(|field| field.name()).eq(delivered.fields().iter().map(|field| field.name())) {
            return Err(located(connection.discretion.broken_off(&"its columns have just been changed")));
        }
        let rows = ForeignRows {
            name: &self.label.shown,
            intake: intake_of(schema.clone())?,
            hash: RowHash::default(),
            help_on_text: "correct it in the database, convert it in a `query`, or exclude the column",
            help_on_endless_times: |spec| {
                format!("replace it in a `query`, or keep the column as text: {}", spec.pin("string"))
            },
        };

        // One thread waits for the database while another converts. `None` once the result has ended or failed.
        let shared = Mutex::new((reader.keeps_rows.then_some(&mut result.batches), 0));
        let discretion = &connection.discretion;
        let next_batch = || {
            let (batches, count) = &mut *shared.lock();
            let Some(open) = batches.take() else { return Ok(None) };
            let Some(batch) = open.next() else { return Ok(None) };
            let batch = batch.map_err(|cause| located(discretion.broken_off(&cause)))?;
            *batches = Some(open);
            *count += batch.num_rows();
            Ok::<_, Error>(Some((*count - batch.num_rows(), batch)))
        };
        reader.side_by_side(2, || {
            while let Some((before, batch)) = next_batch()? {
                rows.push(&batch, before, |place, values| decode(values, schema.field(place).data_type()))?;
            }
            Ok(())
        })?;
        let path = format!("{}: {}", self.system, sql.trim_end());
        rows.intake.finish(vec![SourceFile { path, size: shared.into_inner().1 as u64, blake3: rows.hash.finish() }])
    }
}

impl Delivery for DatabaseSource {
    fn label(&self) -> &Label {
        &self.label
    }

    fn read<'a>(&'a self, reader: &'a Reader) -> BoxFuture<'a, Result<Extract>> {
        Box::pin(async move {
            let source = self.clone();
            let own = reader.clone();
            let running = CancelOnDrop(Arc::default());
            let cancel = running.0.clone();
            let mut extract = tokio::task::spawn_blocking(move || source.read_blocking(&own, cancel)).await??;
            extract.refusals.extend(reader.expect.refusal_of_audit_columns(&self.label.shown));
            Ok(extract)
        })
    }
}
