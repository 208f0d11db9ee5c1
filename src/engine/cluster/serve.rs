//! Starts Ballista's scheduler and executor, with timeouts that notice a lost executor within seconds.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::start_server;

use super::client::{address, check_listening};
use super::stores::runtime;
use crate::engine::scratch::Scratch;
use crate::engine::session::session_builder;
use crate::syntax::with_json_functions;
use crate::{Error, ErrorKind, Result};

const HEARTBEAT_SECONDS: u64 = 2;
const SILENCE_SECONDS: u64 = 15;

/// An executor that is started together with its scheduler waits this long for it.
const PATIENCE: Duration = Duration::from_secs(5);

fn stopped(who: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Cluster, format!("the {who} stopped: {cause}"))
        .with_help("check that its address is this machine's and its port is free")
}

pub async fn serve_scheduler(host: IpAddr, port: u16) -> Result<()> {
    let session =
        |config| Ok(with_json_functions(session_builder().with_config(config).with_runtime_env(runtime()?).build()));
    let config = SchedulerConfig {
        bind_host: host.to_string(),
        external_host: host.to_string(),
        bind_port: port,
        executor_timeout_seconds: SILENCE_SECONDS,
        expire_dead_executor_interval_seconds: HEARTBEAT_SECONDS,
        no_executors_grace_period_seconds: SILENCE_SECONDS,
        finished_job_data_clean_up_interval_seconds: 30,
        override_session_builder: Some(Arc::new(session)),
        ..SchedulerConfig::default()
    };
    let cluster = BallistaCluster::new_from_config(&config).await.map_err(|cause| stopped("scheduler", cause))?;
    start_server(cluster, SocketAddr::new(host, port), Arc::new(config))
        .await
        .map_err(|cause| stopped("scheduler", cause))
}

pub async fn serve_executor(
    scheduler: &str,
    host: IpAddr,
    port: u16,
    tasks: Option<usize>,
    work_dir: Option<PathBuf>,
) -> Result<()> {
    let (scheduler_host, scheduler_port) = address(scheduler)?;
    let began = std::time::Instant::now();
    while let Err(error) = check_listening(scheduler).await {
        if began.elapsed() > PATIENCE {
            return Err(error);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    let scratch = Scratch::create()?;
    let usual = ExecutorProcessConfig::default();
    let config = ExecutorProcessConfig {
        bind_host: host.to_string(),
        external_host: Some(host.to_string()),
        port,
        grpc_port: port
            .checked_add(1)
            .ok_or_else(|| Error::config("--port is the last port").with_help("an executor also needs the next one"))?,
        scheduler_host,
        scheduler_port,
        vcores: tasks.unwrap_or(usual.vcores),
        work_dir: Some(work_dir.unwrap_or_else(|| scratch.path().join("shuffle")).to_string_lossy().into_owned()),
        executor_heartbeat_interval_seconds: HEARTBEAT_SECONDS,
        // Ballista's own list lacks the functions on lists, which timelines use.
        override_function_registry: Some(Arc::new((&with_json_functions(session_builder().build())).into())),
        override_runtime_producer: Some(Arc::new(|_| runtime())),
        ..usual
    };
    start_executor_process(Arc::new(config)).await.map_err(|cause| stopped("executor", cause))
}
