//! Talks to a scheduler.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow::array::AsArray;
use arrow::datatypes::UInt64Type;
use ballista_core::execution_plans::execute_physical_plan;
use ballista_core::extension::SessionConfigExt;
use ballista_core::serde::protobuf::GetJobStatusParams;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use datafusion::error::DataFusionError;
use datafusion::prelude::SessionConfig;
use datafusion_proto::protobuf::PhysicalPlanNode;
use futures::TryStreamExt;
use tonic::transport::{Channel, Endpoint};
use url::Url;

use super::key::{Key, VARIABLE};
use super::{MESSAGE_BYTES, SLOTS_HEADER, task_node};
use crate::text::cause_of;
use crate::{Error, ErrorKind, Result};

const CONNECT: Duration = Duration::from_secs(3);

/// A client that is started together with its executors waits this long for the first.
const FIRST_EXECUTOR: Duration = Duration::from_secs(3);

/// A job is given up after this long without any executor. One that is being restarted is back by then.
const WITHOUT_EXECUTORS: Duration = Duration::from_secs(10);

/// Ballista hands a lost executor's tasks to others, unless their job has just ended. Then the client asks again.
const ATTEMPTS: usize = 3;

/// The way to a scheduler.
pub struct Address {
    url: String,
    /// The same as gRPC has it.
    uri: String,
    key: Option<Key>,
}

impl Address {
    /// `url` is like `df://host:port`.
    pub fn parse(url: &str) -> Result<Self> {
        let parsed = Url::parse(url).ok().filter(|url| url.scheme() == "df" && url.username().is_empty());
        let place = parsed.and_then(|url| Some(format!("{}:{}", url.host_str()?, url.port().unwrap_or(50050))));
        let place = place.ok_or_else(invalid_url)?;
        let key = Key::of_this_process()?;
        let uri = format!("{}://{place}", if key.is_some() { "https" } else { "http" });
        Ok(Self { url: url.to_owned(), uri, key })
    }

    /// A connection that is made anew when it has broken.
    pub fn channel(&self) -> Result<Channel> {
        let endpoint = Endpoint::from_shared(self.uri.clone()).map_err(|_| invalid_url())?.connect_timeout(CONNECT);
        let endpoint = endpoint.http2_keep_alive_interval(Duration::from_secs(10)).keep_alive_while_idle(true);
        Ok(match &self.key {
            Some(key) => key.secure(endpoint)?.connect_lazy(),
            None => endpoint.connect_lazy(),
        })
    }

    /// How many tasks its executors run at once.
    pub async fn slots(&self) -> Result<usize> {
        let mut scheduler = SchedulerGrpcClient::new(self.channel()?);
        let asking = scheduler.get_job_status(GetJobStatusParams::default());
        let (headers, fault) = match tokio::time::timeout(2 * CONNECT, asking).await {
            Ok(Ok(answer)) => (answer.metadata().clone(), "it is of another build".to_owned()),
            Ok(Err(status)) => (status.metadata().clone(), cause_of(&status)),
            Err(_) => (tonic::metadata::MetadataMap::new(), "it does not answer".to_owned()),
        };
        headers.get(SLOTS_HEADER).and_then(|slots| slots.to_str().ok()?.parse().ok()).ok_or_else(|| {
            let own = if self.key.is_some() { "it needs the same key" } else { "if it has a key, set that here too" };
            Error::new(ErrorKind::Cluster, format!("the scheduler at {} cannot be reached: {fault}", self.url))
                .with_help(format!(
                    "start it with `pipetree cluster scheduler`, or correct the URL; {own}, in {VARIABLE}"
                ))
        })
    }
}

fn invalid_url() -> Error {
    Error::config("the cluster's URL is not valid").with_help("write it like df://127.0.0.1:50050")
}

/// Fails within seconds unless the scheduler has an executor.
pub async fn check_ready(url: &str) -> Result<()> {
    Scheduler::connect(url).await.map(drop)
}

pub struct Scheduler {
    address: Address,
    config: SessionConfig,
    /// How many tasks its executors run at once.
    pub slots: usize,
}

impl Scheduler {
    pub async fn connect(url: &str) -> Result<Self> {
        let address = Address::parse(url)?;
        let began = Instant::now();
        let mut slots = address.slots().await?;
        while slots == 0 && began.elapsed() < FIRST_EXECUTOR {
            tokio::time::sleep(Duration::from_millis(100)).await;
            slots = address.slots().await?;
        }
        if slots == 0 {
            return Err(Error::new(ErrorKind::Cluster, format!("the scheduler at {url} has no executor"))
                .with_help(format!("start one with `pipetree cluster executor --scheduler {url}`")));
        }

        let mut config = SessionConfig::new_with_ballista().with_ballista_grpc_client_max_message_size(MESSAGE_BYTES);
        // The plan is one stage of ready tickets, and each is to be handed out by itself.
        config.options_mut().set("ballista.planner.adaptive.enabled", "false")?;
        config.options_mut().set("ballista.scheduler.max_partitions_per_task", "1")?;
        config.options_mut().set("ballista.client.io_retry_wait_time_ms", "200")?;
        if let Some(key) = address.key.clone() {
            let secure = move |endpoint| Ok(key.secure(endpoint)?);
            config =
                config.with_ballista_use_tls(true).with_ballista_override_create_grpc_client_endpoint(Arc::new(secure));
        }
        Ok(Self { address, config, slots })
    }

    /// Has the tasks of each ticket done, and gives the name of the file with their outcomes.
    pub async fn run(&self, tickets: &[Vec<u8>]) -> Result<Vec<String>> {
        let mut names = vec![None; tickets.len()];
        let mut attempts = 0;
        while names.contains(&None) {
            attempts += 1;
            let outcome = tokio::select! {
                outcome = self.run_missing(tickets, &mut names) => outcome,
                () = self.until_nobody_works() => Err(DataFusionError::Execution("it has no executor left".into())),
            };
            let error = outcome.err().unwrap_or_else(|| DataFusionError::Execution("some tasks were not done".into()));
            if names.contains(&None) && (attempts == ATTEMPTS || !self.has_executor().await) {
                return Err(self.failed(&error));
            }
        }
        Ok(names.into_iter().flatten().collect())
    }

    /// Ballista would keep a job waiting for ever, and a broken connection may never say so.
    async fn until_nobody_works(&self) {
        let mut last_seen = Instant::now();
        while last_seen.elapsed() < WITHOUT_EXECUTORS {
            tokio::time::sleep(Duration::from_secs(2)).await;
            if self.has_executor().await {
                last_seen = Instant::now();
            }
        }
    }

    async fn has_executor(&self) -> bool {
        self.address.slots().await.is_ok_and(|slots| slots > 0)
    }

    async fn run_missing(&self, tickets: &[Vec<u8>], names: &mut [Option<String>]) -> datafusion::error::Result<()> {
        let missing = tickets.iter().enumerate().filter(|(number, _)| names[*number].is_none());
        let plan = task_node::plan_of(missing.map(|(number, ticket)| (number, ticket.as_slice())))?;
        let mut outcomes = execute_physical_plan::<PhysicalPlanNode>(
            self.address.uri.clone(),
            &self.config.ballista_config(),
            plan,
            task_node::codec(None).as_ref(),
            "pipetree".to_owned(),
            self.config.clone(),
        )
        .await?;
        while let Some(batch) = outcomes.try_next().await? {
            let numbers = batch.column(0).as_primitive::<UInt64Type>().values();
            for (&number, name) in numbers.iter().zip(batch.column(1).as_binary::<i32>()) {
                if let Some(own) = names.get_mut(number as usize) {
                    *own = name.map(|name| String::from_utf8_lossy(name).into_owned());
                }
            }
        }
        Ok(())
    }

    fn failed(&self, error: &DataFusionError) -> Error {
        let told = error.find_root().message();
        // The scheduler wraps a task's own words in the names of all the errors that have carried them.
        let own = told.rsplit_once("Execution(\"").and_then(|(_, rest)| rest.rsplit_once("\")"));
        let words: Vec<_> = own.map_or(told.as_ref(), |(own, _)| own).split_whitespace().collect();
        let cause: String = words.join(" ").chars().take(600).collect();
        Error::new(ErrorKind::Cluster, format!("the cluster at {} did not finish the work: {cause}", self.address.url))
            .with_help("check that the scheduler and the executors are running, are of one build, and reach the warehouse under the same name; then run again")
    }
}
