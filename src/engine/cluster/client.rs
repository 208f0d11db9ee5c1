//! Talks to a scheduler.

use std::time::Duration;

use arrow::array::AsArray;
use arrow::datatypes::{FieldRef, UInt64Type};
use ballista::prelude::{SessionConfigExt, SessionContextExt};
use datafusion::common::tree_node::Transformed;
use datafusion::common::{ScalarValue, TableReference};
use datafusion::dataframe::DataFrameWriteOptions;
use datafusion::error::DataFusionError;
use datafusion::execution::{SessionState, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Projection, lit};
use datafusion::prelude::{DataFrame, SessionConfig, SessionContext};
use url::Url;

use super::stores::runtime;
use crate::engine::constants;
use crate::engine::session::session_builder;
use crate::model::thresholds;
use crate::store::Location;
use crate::syntax::with_json_functions;
use crate::{Error, ErrorKind, Result};

const CONNECT: Duration = Duration::from_secs(3);
const FIRST_TASK: Duration = Duration::from_secs(6);
const LEAST_PARTITIONS: usize = 4;

/// The host and the port in `df://host:port`.
pub fn address(url: &str) -> Result<(String, u16)> {
    let parsed = Url::parse(url).ok().filter(|url| url.scheme() == "df" && url.username().is_empty());
    let address = parsed.and_then(|url| Some((url.host_str()?.to_owned(), url.port().unwrap_or(50050))));
    address
        .ok_or_else(|| Error::config("the cluster's URL is not valid").with_help("write it like df://127.0.0.1:50050"))
}

pub async fn check_listening(url: &str) -> Result<()> {
    let (host, port) = address(url)?;
    let connected = tokio::time::timeout(CONNECT, tokio::net::TcpStream::connect(format!("{host}:{port}"))).await;
    connected.unwrap_or_else(|_| Err(std::io::ErrorKind::TimedOut.into())).map(drop).map_err(|cause| {
        Error::new(ErrorKind::Cluster, format!("the scheduler at {url} cannot be reached: {cause}"))
            .with_help("start it with `pipetree cluster scheduler`, or correct the URL")
    })
}

/// Fails within seconds unless an executor does a trivial job.
pub async fn check_ready(url: &str) -> Result<()> {
    check_listening(url).await?;
    let client = Client::connect(url, 0).await?;
    let job = DataFrame::new(client.state.clone(), constants([("ready".to_owned(), true.into())])?).collect();
    match tokio::time::timeout(FIRST_TASK, job).await {
        Ok(done) => done.map(drop).map_err(|error| client.failed(&error)),
        Err(_) => {
            Err(Error::new(ErrorKind::Cluster, format!("the scheduler at {url} has no executor that takes work"))
                .with_help(format!(
                    "start one with `pipetree cluster executor --scheduler {url}`, or wait until one is free"
                )))
        }
    }
}

/// A relation without rows loses its columns on the way to the scheduler. A row of NULLs that is filtered out does not.
fn sendable(plan: LogicalPlan) -> Result<LogicalPlan> {
    let spell_out = |node: LogicalPlan| match &node {
        LogicalPlan::EmptyRelation(nothing) if !nothing.produce_one_row && !nothing.schema.fields().is_empty() => {
            let null = |(table, field): (Option<&TableReference>, &FieldRef)| {
                Ok(lit(ScalarValue::try_from(field.data_type())?).alias_qualified(table.cloned(), field.name()))
            };
            let nulls = nothing.schema.iter().map(null).collect::<datafusion::error::Result<Vec<_>>>()?;
            LogicalPlanBuilder::empty(true).project(nulls)?.filter(lit(false))?.build().map(Transformed::yes)
        }
        _ => Ok(Transformed::no(node)),
    };
    Ok(plan.transform_up_with_subqueries(spell_out)?.data.transform_up_with_subqueries(spell_out_names)?.data)
}

/// A plan is sent without its schemas, and the scheduler names each column after its expression. It first qualifies the
/// columns in that, which would make `closed.id` of the name of `CAST(id)`. So here each such name is written out.
fn spell_out_names(node: LogicalPlan) -> datafusion::error::Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Projection(Projection { expr, input, schema, .. }) = node else {
        return Ok(Transformed::no(node));
    };
    let mut named = Vec::new();
    for (value, (table, field)) in expr.into_iter().zip(schema.iter()) {
        named.push(match value {
            Expr::Column(_) | Expr::Alias(_) => value,
            _ => value.alias_qualified(table.cloned(), field.name()),
        });
    }
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new_with_schema(named, input, schema)?)))
}

pub struct Client {
    url: String,
    state: SessionState,
    /// The same without an optimizer, so that a plan is sent as it is.
    sending: SessionState,
}

impl Client {
    /// `rows` is about how many rows the run's inputs have.
    pub async fn connect(url: &str, rows: usize) -> Result<Self> {
        let (host, port) = address(url)?;
        let mut config =
            SessionConfig::new_with_ballista().with_target_partitions((rows / 2_000_000).clamp(LEAST_PARTITIONS, 512));
        let options = config.options_mut();
        options.execution.skip_physical_aggregate_schema_check = true;
        options.optimizer.enable_leaf_expression_pushdown = false;
        // A row's id is counted while its file is read, so no file may be split among tasks.
        options.optimizer.repartition_file_scans = false;
        options.optimizer.enable_round_robin_repartition = false;
        // Parquet's statistics leave NaN out, so no file or value may be judged by them.
        options.execution.collect_statistics = false;
        options.execution.parquet.pruning = false;
        options.execution.parquet.enable_page_index = false;
        let settings = [
            ("soft_max_rows_per_output_file", thresholds().file_rows.to_string()),
            ("minimum_parallel_output_files", "1".into()),
            ("parquet.compression", "snappy".into()),
            ("parquet.skip_arrow_metadata", "true".into()),
            ("parquet.statistics_enabled", "chunk".into()),
            ("parquet.dictionary_page_size_limit", (64 << 10).to_string()),
        ];
        settings.iter().try_for_each(|(name, value)| options.set(&format!("datafusion.execution.{name}"), value))?;
        // The adaptive planner can loop for ever on a stage that turns out empty, and those are common here.
        options.set("ballista.planner.adaptive.enabled", "false")?;
        let state = with_json_functions(session_builder().with_config(config).with_runtime_env(runtime()?).build());
        let state = SessionContext::remote_with_state(&format!("df://{host}:{port}"), state).await?.state();
        let sending = SessionStateBuilder::new_from_existing(state.clone()).with_optimizer_rules(Vec::new()).build();
        Ok(Self { url: url.to_owned(), state, sending })
    }

    pub async fn reaches_scheduler(&self) -> bool {
        check_listening(&self.url).await.is_ok()
    }

    pub fn optimize(&self, plan: &LogicalPlan) -> Result<LogicalPlan> {
        Ok(self.state.optimize(plan)?)
    }

    /// Has an executor write an optimized plan's rows into a folder, and tells how many there were.
    pub async fn copy(&self, rows: LogicalPlan, folder: &Location) -> Result<usize> {
        let options = DataFrameWriteOptions::new().with_single_file_output(false);
        let counts = DataFrame::new(self.sending.clone(), sendable(rows)?)
            .write_parquet(folder.url().as_str(), options, None)
            .await;
        let counts = counts.map_err(|error| self.failed(&error))?;
        let counts = counts.iter().filter_map(|batch| batch.columns().first()?.as_primitive_opt::<UInt64Type>());
        Ok(usize::try_from(counts.flatten().flatten().sum::<u64>()).unwrap_or(usize::MAX))
    }

    fn failed(&self, error: &DataFusionError) -> Error {
        let cause: String =
            error.find_root().message().split_whitespace().collect::<Vec<_>>().join(" ").chars().take(600).collect();
        Error::new(ErrorKind::Cluster, format!("the cluster at {} did not finish the work: {cause}", self.url))
            .with_help("check that the scheduler and the executors are running and reach the warehouse under the same URL, then run again")
    }
}
