//! One table's run on a cluster: its staging folder, and its files as tables that executors can scan.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use arrow::array::AsArray;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef, UInt32Type};
use datafusion::catalog::TableProvider;
use datafusion::catalog::view::ViewTable;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::file_format::parquet::ParquetFormat;
use datafusion::datasource::listing::{ListingOptions, ListingTable, ListingTableConfig, ListingTableUrl};
use datafusion::datasource::provider_as_source;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Union, cast, ident, lit};
use datafusion::scalar::ScalarValue;
use futures::future::BoxFuture;
use futures::{StreamExt, TryStreamExt};

use super::client::Client;
use crate::engine::executor::{Executor, Rewrite};
use crate::engine::scan::places::{FILE_COLUMN, Places};
use crate::engine::scan::stored::{FileChoice, StoredFiles};
use crate::engine::session::does_work;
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
    /// For the path of each stored file with marked rows, the staged files that hold its other rows.
    stand_ins: HashMap<String, Vec<Location>>,
    /// Several jobs may fail at once. The first holds this while it checks the files, and its error ends the others.
    blaming: tokio::sync::Mutex<()>,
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
        blaming: tokio::sync::Mutex::new(()),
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
    let stop_at_scan = |node: &LogicalPlan| {
        Ok(if matches!(node, LogicalPlan::TableScan(_)) {
            TreeNodeRecursion::Stop
        } else {
            TreeNodeRecursion::Continue
        })
    };
    Ok(rows.apply_with_subqueries(stop_at_scan)? == TreeNodeRecursion::Stop)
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
            self.converted = Some(self.upload(session, "target", &self.target.rows()?).await?);
            return Ok(());
        }
        let mut uploads = Vec::new();
        for file in self.target.files().iter().filter(|file| file.marked_rows() > 0) {
            uploads.push(self.stand_in_for(session, file));
        }
        self.stand_ins = futures::stream::iter(uploads).buffer_unordered(UPLOADS_AT_ONCE).try_collect().await?;
        Ok(())
    }

    async fn stand_in_for(&self, session: &Session, file: &DataFile) -> Result<(String, Vec<Location>)> {
        let rows = self.target.live_rows_of(file)?;
        Ok((file.path.clone(), self.write_here(session, "target", &rows).await?))
    }

    /// The files in which executors find the rows of a stored one.
    fn readable(&self, file: &DataFile) -> Result<Vec<Location>> {
        if file.marked_rows() == 0 {
            return Ok(vec![self.target.location.child(&file.path)]);
        }
        let stand_ins = self.stand_ins.get(&file.path).cloned();
        stand_ins.ok_or_else(|| Error::internal("executors would read rows that are marked as deleted"))
    }

    /// The error of the first stored file that is not sound, or else the cluster's own, which names no file or way on.
    async fn blame(&self, error: Error) -> Error {
        if !self.client.reaches_scheduler().await {
            return error;
        }
        let (_alone, target) = (self.blaming.lock().await, &self.target);
        check_data_files(&target.location, target.version(), target.files().to_vec()).await.err().unwrap_or(error)
    }

    /// Has one task write rows that are all on one side of the split, and counts them.
    async fn copy(&self, rows: LogicalPlan, files: &NewFiles, first_group: bool) -> Result<usize> {
        let rows = self.client.optimize(&rows)?;
        if matches!(&rows, LogicalPlan::EmptyRelation(nothing) if !nothing.produce_one_row) {
            return Ok(0);
        }
        let (name, folder) = files.next_folder(first_group);
        let written = match self.client.copy(rows, &folder).await {
            Ok(written) => written,
            Err(error) => return Err(self.blame(error).await),
        };
        // A task that is run again after an executor's death leaves the first try's files beside its own.
        let found = files.adopt_folder(&name, first_group).await?;
        if found != written {
            let message = format!("the cluster reported {written} rows and left {found} in {folder}");
            return Err(Error::new(ErrorKind::Io, message).with_help(
                "an executor was lost, or executors do not share this warehouse; check them and run again",
            ));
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
    fn import<'a>(&'a self, session: &'a Session, source: LogicalPlan) -> BoxFuture<'a, Result<LogicalPlan>> {
        Box::pin(async move { self.upload(session, "source", &source).await })
    }

    /// A target that had to be converted is always wanted whole, since no file of it can stay.
    fn target_rows(&self, target: &Target, chosen: FileChoice<'_>) -> Result<LogicalPlan> {
        let scanner = |schema: SchemaRef, stored: StoredFiles| {
            let mut files = Vec::new();
            for (_, file) in &stored.files {
                files.extend(self.readable(file)?);
            }
            listing(&schema, &files)
        };
        self.converted.clone().map_or_else(|| target.rows_of(chosen, &scanner), Ok)
    }

    /// Each file is a branch of a union, with its number as a constant.
    fn numbered_rows(&self, target: &Target, chosen: FileChoice<'_>) -> Result<LogicalPlan> {
        let scanner = |schema: SchemaRef, stored: StoredFiles| -> Result<Arc<dyn TableProvider>> {
            let mut branches = Vec::new();
            for (number, file) in stored.files {
                let number = lit(ScalarValue::UInt32(u32::try_from(number).ok())).alias(FILE_COLUMN);
                let columns = schema.fields().iter().map(|field| ident(field.name())).chain([number]);
                let rows = scan("files", listing(&schema, &self.readable(&file)?)?)?.project(columns)?;
                branches.push(Arc::new(rows.build()?));
            }
            let all = match &branches[..] {
                [only] => only.as_ref().clone(),
                _ => LogicalPlan::Union(Union::try_new(branches)?),
            };
            Ok(Arc::new(ViewTable::new(all, None)))
        };
        target.rows_of(chosen, &scanner)
    }

    fn locate<'a>(
        &'a self,
        session: &'a Session,
        rows: LogicalPlan,
        _: &'a [DataFile],
    ) -> BoxFuture<'a, Result<Places>> {
        Box::pin(async move {
            let numbers = LogicalPlanBuilder::from(rows).project([ident(FILE_COLUMN)])?.distinct()?.build()?;
            let numbers = session.fetch(self.keep(session, "files", &numbers).await?, None).await?;
            let numbers = arrow::compute::cast(numbers.column(0), &DataType::UInt32)?;
            Ok(numbers.as_primitive::<UInt32Type>().values().iter().map(|&number| number as usize).collect())
        })
    }

    fn stage<'a>(
        &'a self,
        session: &'a Session,
        name: &'a str,
        rows: LogicalPlan,
    ) -> BoxFuture<'a, Result<LogicalPlan>> {
        Box::pin(async move {
            if !does_work(&rows)? {
                return Ok(rows);
            }
            // A step over `run` alone is a few constants.
            if !reads_a_table(&rows)? {
                return self.upload(session, name, &rows).await;
            }
            let schema = rows.schema().inner().clone();
            let (columns, folder) = (storable(&schema), self.folder(name));
            let files = NewFiles::new(&folder, &columns, Split::None);
            self.copy(typed(rows.into(), &columns)?.build()?, &files, true).await?;
            read_back(name, &schema, &locations(&folder, &files))
        })
    }

    fn write_kept<'a>(
        &'a mut self,
        rewrite: &'a Rewrite<'_>,
        files: &'a Arc<NewFiles>,
    ) -> BoxFuture<'a, Result<Option<LogicalPlan>>> {
        Box::pin(async move {
            let (session, target) = (rewrite.session, rewrite.target);
            let mut tasks = Vec::new();
            for some in rewrite.touched.chunks(if self.converted.is_some() { usize::MAX } else { FILES_PER_TASK }) {
                tasks.push(rewrite.kept_of(self.target_rows(target, FileChoice::Only(some))?).await?);
            }
            self.write_data(tasks, files).await?;

            let Some(step) = rewrite.replaced else { return Ok(None) };
            let stored = self.target_rows(target, FileChoice::Only(rewrite.touched))?;
            self.keep(session, &step.name, &session.plan_with("target", stored, &step.sql).await?).await.map(Some)
        })
    }

    fn write_rest<'a>(
        &'a mut self,
        _: &'a Session,
        rows: LogicalPlan,
        files: &'a Arc<NewFiles>,
    ) -> BoxFuture<'a, Result<usize>> {
        Box::pin(async move {
            let written = self.write_data(vec![rows], files).await?;
            files.hash_adopted().await?;
            Ok(written)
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
