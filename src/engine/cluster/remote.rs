//! One table's run on a cluster: its staging folder, and its files as tables that executors can scan.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion::catalog::view::ViewTable;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::datasource::provider_as_source;
use datafusion::functions_window::expr_fn::row_number;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Union, cast, ident, lit};
use datafusion::scalar::ScalarValue;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};

use super::client::Client;
use crate::engine::executor::{Boxed, Executor, RowsToWrite};
use crate::engine::interpreter::{does_work, is_empty};
use crate::engine::scan::row_ids::{FIRST_ID_COLUMN, ROW_COLUMN, RowIds, first_id};
use crate::engine::scan::stored::StoredFiles;
use crate::engine::{Session, Target, no_rows, write_files};
use crate::model::Split;
use crate::store::{DataFile, Location, NewFiles, Table, check_data_files, check_sizes};
use crate::types::{self, Column, TEXT};
use crate::{Error, ErrorKind, Result};

/// Each `COPY` is one task, so several run at once.
const COPIES_AT_ONCE: usize = 16;

/// How many stored files one task rewrites.
const FILES_PER_TASK: usize = 4;

/// How many files with marked rows the client copies at once.
const UPLOADS_AT_ONCE: usize = 4;

struct ClusterExecutor {
    client: Client,
    staging: Location,
    /// It holds the table's folder against `vacuum`.
    _claim: Arc<NewFiles>,
    /// How many folders have been made in the staging folder.
    folders: AtomicUsize,
    target: Target,
    /// The whole target, if the client had to convert it.
    converted: Option<LogicalPlan>,
    /// For the number of each stored file with marked rows, the staged files that hold its other rows with their ids.
    stand_ins: HashMap<usize, Vec<Location>>,
    /// Several jobs may fail at once. The first holds this while it checks the files, and its error ends the others.
    checking_files: tokio::sync::Mutex<()>,
}

/// String views are costly to send between executors.
fn plain(data_type: &DataType) -> DataType {
    if *data_type == TEXT || data_type.is_null() { DataType::Utf8 } else { data_type.clone() }
}

/// The columns, in types that a file can have.
fn storable(schema: &Schema) -> Vec<Column> {
    let stored = |field: &Arc<Field>| Column::new(field.name(), types::plain_type(field.data_type()).unwrap_or(TEXT));
    schema.fields().iter().map(stored).collect()
}

fn listing(schema: &Schema, files: &[Location]) -> Result<Arc<dyn TableProvider>> {
    let schema = Schema::new(
        schema
            .fields()
            .iter()
            .map(|field| Field::new(field.name(), plain(field.data_type()), true))
            .collect::<Vec<_>>(),
    );
    if files.is_empty() {
        return Ok(Arc::new(ViewTable::new(no_rows(&Arc::new(schema))?, None)));
    }
    let urls = files.iter().map(|file| ListingTableUrl::parse(file.url().as_str().trim_end_matches('/')));
    let format = ParquetFormat::default().with_force_view_types(false).with_coerce_int96(Some("us".into()));
    let options = ListingOptions::new(Arc::new(format)).with_file_extension(".parquet");
    let config = ListingTableConfig::new_with_multi_paths(urls.collect::<Result<_, _>>()?)
        .with_listing_options(options)
        .with_schema(Arc::new(schema));
    Ok(Arc::new(ListingTable::try_new(config)?))
}

fn scan(name: &str, table: Arc<dyn TableProvider>) -> Result<LogicalPlanBuilder> {
    Ok(LogicalPlanBuilder::scan(name, provider_as_source(table), None)?)
}

/// The plan's columns, by position, with these names and types.
fn typed(rows: LogicalPlanBuilder, columns: &[Column]) -> Result<LogicalPlanBuilder> {
    let column = |(had, wanted): (_, &Column)| cast(Expr::Column(had), plain(&wanted.data_type)).alias(&wanted.name);
    let columns: Vec<_> = rows.schema().columns().into_iter().zip(columns).map(column).collect();
    Ok(rows.project(columns)?)
}

/// Connects to the scheduler, and prepares the table's staging folder.
pub async fn connect(
    url: &str,
    session: &Session,
    table: &Table,
    target: &Target,
    source_rows: usize,
) -> Result<Box<dyn Executor>> {
    let rows = source_rows + target.files().iter().map(|file| file.rows).sum::<usize>();
    let claim = NewFiles::new(table, &[], Split::None);
    session.context().register_object_store(&table.location.url(), table.location.store().clone());
    let mut executor = ClusterExecutor {
        client: Client::connect(url, rows).await?,
        staging: claim.staging_folder(),
        _claim: claim,
        folders: AtomicUsize::new(0),
        target: target.clone(),
        converted: None,
        stand_ins: HashMap::new(),
        checking_files: tokio::sync::Mutex::new(()),
    };
    if let Err(error) = executor.prepare_target(session).await {
        executor.close().await;
        return Err(error);
    }
    Ok(Box::new(executor))
}

fn locations(folder: &Table, files: &NewFiles) -> Vec<Location> {
    files.finished().iter().map(|file| folder.location.child(&file.path)).collect()
}

/// The rows of staged files, in the schema that they had before they were written.
fn read_back(name: &str, schema: &SchemaRef, files: &[Location]) -> Result<LogicalPlan> {
    if files.is_empty() {
        return no_rows(schema);
    }
    // A bare NULL is stored as text, and must be a bare NULL again for the steps after this one.
    let as_it_was = |field: &Arc<Field>| {
        if field.data_type().is_null() { lit(ScalarValue::Null).alias(field.name()) } else { ident(field.name()) }
    };
    let table = listing(&types::schema_of(&storable(schema)), files)?;
    Ok(scan(name, table)?.project(schema.fields().iter().map(as_it_was))?.build()?)
}

fn reads_a_table(rows: &LogicalPlan) -> Result<bool> {
    let mut has_scan = false;
    rows.apply_with_subqueries(|node| {
        has_scan |= matches!(node, LogicalPlan::TableScan(_));
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(has_scan)
}

impl ClusterExecutor {
    /// A new folder for staged rows. It stands for a table while its files are written.
    fn folder(&self, name: &str) -> Table {
        Table::absent(self.staging.child(&format!("{}-{name}", self.folders.fetch_add(1, Relaxed))))
    }

    /// Runs a plan in this process, and puts its rows where the executors can read them.
    async fn upload(&self, session: &Session, name: &str, rows: &LogicalPlan) -> Result<LogicalPlan> {
        read_back(name, rows.schema().inner(), &self.write_here(session, name, rows).await?)
    }

    async fn write_here(&self, session: &Session, name: &str, rows: &LogicalPlan) -> Result<Vec<Location>> {
        let folder = self.folder(name);
        let files = NewFiles::new(&folder, &storable(rows.schema().as_arrow()), Split::None);
        let streams = session.streams(rows).await?;
        let writers = streams.len();
        write_files(streams, writers, &files).await?;
        Ok(locations(&folder, &files))
    }

    /// Does what executors cannot: it checks sizes, converts a changed type exactly, and leaves out marked rows.
    async fn prepare_target(&mut self, session: &Session) -> Result<()> {
        // A listing table reads whatever it finds at a path, and takes a missing file for one without rows.
        check_sizes(&self.target.location, self.target.version(), self.target.files()).await?;
        if self.target.shape.rewrites_all {
            self.converted = Some(self.upload(session, "target", &self.target.input()?).await?);
            return Ok(());
        }
        let mut uploads = Vec::new();
        for (number, _) in self.target.files().iter().enumerate().filter(|(_, file)| file.marked_rows() > 0) {
            uploads.push(self.stand_in_for(session, number));
        }
        self.stand_ins = futures::stream::iter(uploads).buffer_unordered(UPLOADS_AT_ONCE).try_collect().await?;
        Ok(())
    }

    async fn stand_in_for(&self, session: &Session, number: usize) -> Result<(usize, Vec<Location>)> {
        Ok((number, self.write_here(session, "target", &self.target.live_rows_of(number)?).await?))
    }

    /// The files in which executors find the rows of a stored one.
    fn readable(&self, number: usize, file: &DataFile) -> Result<Vec<Location>> {
        if file.marked_rows() == 0 {
            return Ok(vec![self.target.location.child(&file.path)]);
        }
        let stand_ins = self.stand_ins.get(&number).cloned();
        stand_ins.ok_or_else(|| Error::internal("executors would read rows that are marked as deleted"))
    }

    /// The table that executors scan for some stored files.
    fn table_of(&self, schema: &Schema, stored: &StoredFiles) -> Result<Arc<dyn TableProvider>> {
        if !stored.has_ids {
            let mut files = Vec::new();
            for (number, file) in &stored.files {
                files.extend(self.readable(*number, file)?);
            }
            return listing(schema, &files);
        }
        let mut branches = Vec::new();
        for (number, file) in &stored.files {
            branches.push(Arc::new(self.rows_with_ids(schema, *number, file)?));
        }
        let all = match &branches[..] {
            [only] => only.as_ref().clone(),
            _ => LogicalPlan::Union(Union::try_new(branches)?),
        };
        Ok(Arc::new(ViewTable::new(all, None)))
    }

    /// Parquet's own row numbers get lost on the way to an executor. So one task reads the file in order, and counts.
    fn rows_with_ids(&self, schema: &Schema, number: usize, file: &DataFile) -> Result<LogicalPlan> {
        let files = self.readable(number, file)?;
        let mut columns: Vec<_> = schema.fields().iter().map(|field| ident(field.name())).collect();
        let rows = if file.marked_rows() == 0 {
            columns.push(lit(first_id(number) - 1).alias(FIRST_ID_COLUMN));
            columns.push(cast(ident(" counted"), DataType::Int64).alias(ROW_COLUMN));
            scan("files", listing(schema, &files)?)?.window([row_number().alias(" counted")])?
        } else {
            let ids = Schema::new(vec![Field::new(ROW_COLUMN, DataType::Int64, true)]);
            columns.extend([lit(0_i64).alias(FIRST_ID_COLUMN), ident(ROW_COLUMN)]);
            scan("files", listing(&Schema::try_merge([schema.clone(), ids])?, &files)?)?
        };
        Ok(rows.project(columns)?.build()?)
    }

    /// The error of the first stored file that is not sound, or else the cluster's own, which names no file or way on.
    async fn name_damaged_file(&self, error: Error) -> Error {
        if !self.client.reaches_scheduler().await {
            return error;
        }
        let _alone = self.checking_files.lock().await;
        let target = &self.target;
        check_data_files(&target.location, target.version(), target.files().to_vec()).await.err().unwrap_or(error)
    }

    /// Has one task write rows that are all on one side of the split, and counts them.
    async fn copy(&self, rows: LogicalPlan, files: &NewFiles, first_group: bool) -> Result<usize> {
        let rows = self.client.optimize(&rows)?;
        if is_empty(&rows) {
            return Ok(0);
        }
        let (name, folder) = files.next_folder(first_group);
        let written = match self.client.copy(rows, &folder).await {
            Ok(written) => written,
            Err(error) => return Err(self.name_damaged_file(error).await),
        };
        // A task that is run again after an executor's death leaves the first try's files beside its own.
        let found = files.adopt_folder(&name, first_group).await?;
        if found != written {
            let message = format!("the cluster reported {written} rows and left {found} in {folder}");
            let help = "an executor was lost, or executors do not share this warehouse; check them and run again";
            return Err(Error::new(ErrorKind::Io, message).with_help(help));
        }
        Ok(written)
    }

    /// Writes data files of the table, with a task for each plan and each side of the split, and counts their rows.
    async fn write_data(&self, plans: Vec<LogicalPlan>, files: &NewFiles) -> Result<usize> {
        let in_first_group = match files.split() {
            Split::None => lit(true),
            Split::Partition(column) => ident(column),
            Split::ByValue { column, value } => ident(column).eq(lit(value.clone())),
        };
        let mut in_files = types::names(&self.target.shape.columns);
        in_files.retain(|name| files.split().partition_column() != Some(name));
        let mut copies = Vec::new();
        for rows in plans {
            let rows = typed(rows.into(), &self.target.shape.columns)?;
            for (first_group, test) in [(true, in_first_group.clone()), (false, !in_first_group.clone())] {
                let side = rows.clone().filter(test)?.project(in_files.iter().map(ident))?.build()?;
                copies.push(self.copy(side, files, first_group));
            }
        }
        let counts: Vec<usize> = futures::stream::iter(copies).buffer_unordered(COPIES_AT_ONCE).try_collect().await?;
        Ok(counts.into_iter().sum())
    }
}

impl Executor for ClusterExecutor {
    fn import<'a>(&'a self, session: &'a Session, source: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        Box::pin(async move { self.upload(session, "source", &source).await })
    }

    /// A target that had to be converted is always wanted whole, since no file of it can stay.
    fn stored_rows(&self, target: &Target, wanted: Option<&RowIds>) -> Result<LogicalPlan> {
        match &self.converted {
            Some(rows) => Ok(rows.clone()),
            None => target.input_of(wanted, &|schema, stored| self.table_of(&schema, &stored)),
        }
    }

    fn picks_rows(&self) -> bool {
        false
    }

    fn files_per_task(&self) -> usize {
        FILES_PER_TASK
    }

    fn stage<'a>(&'a self, session: &'a Session, name: &'a str, rows: LogicalPlan) -> Boxed<'a, LogicalPlan> {
        Box::pin(async move {
            if !does_work(&rows)? {
                return Ok(rows);
            }
            // A step over `run` alone is a few constants.
            if !reads_a_table(&rows)? {
                return self.upload(session, name, &rows).await;
            }
            let schema = rows.schema().inner().clone();
            let columns = storable(&schema);
            let folder = self.folder(name);
            let files = NewFiles::new(&folder, &columns, Split::None);
            self.copy(typed(rows.into(), &columns)?.build()?, &files, true).await?;
            read_back(name, &schema, &locations(&folder, &files))
        })
    }

    fn write<'a>(&'a self, _: &'a Session, rows: RowsToWrite, files: &'a Arc<NewFiles>) -> Boxed<'a, usize> {
        Box::pin(async move {
            self.write_data(rows.staying, files).await?;
            let added = self.write_data(vec![rows.added], files).await?;
            files.hash_adopted().await?;
            Ok(added)
        })
    }

    /// What this misses, `vacuum` finds.
    fn close(&self) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            self.staging.remove_all().await.ok();
            if let Some(parent) = self.staging.on_disk().as_deref().and_then(std::path::Path::parent) {
                std::fs::remove_dir(parent).ok();
            }
        })
    }
}
