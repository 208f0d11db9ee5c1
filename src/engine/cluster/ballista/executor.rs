//! Serves a Ballista executor. It asks the scheduler for tasks, and tells clients the names of their outcomes.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use arrow_flight::flight_service_server::FlightServiceServer;
use ballista_core::registry::BallistaFunctionRegistry;
use ballista_core::serde::protobuf::scheduler_grpc_client::SchedulerGrpcClient;
use ballista_core::serde::protobuf::{ExecutorRegistration, ExecutorStoppedParams};
use ballista_core::serde::scheduler::{ExecutorOperatingSystemSpecification, ExecutorSpecification};
use ballista_core::serde::{BallistaCodec, BallistaLogicalExtensionCodec};
use ballista_core::utils::{GrpcServerConfig, create_grpc_server_incoming, default_config_producer};
use ballista_executor::execution_loop::poll_loop;
use ballista_executor::executor::Executor;
use ballista_executor::flight_service::BallistaFlightService;
use ballista_executor::health::ExecutorHealth;
use ballista_executor::metrics::LoggingMetricsCollector;
use ballista_executor::terminate::sig_term;
use datafusion::execution::SessionStateBuilder;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tonic::transport::Channel;

use super::client::Address;
use super::key::server_on;
use super::task_node::{self, RunTicket};
use super::{MESSAGE_BYTES, stopped};
use crate::engine::cluster::Worker;
use crate::engine::runtime;
use crate::{Error, Result};

/// An executor that is started together with its scheduler waits this long for it.
const PATIENCE: Duration = Duration::from_secs(5);

/// A load gives out one job after another, so for a while after a task the executor asks for the next one more often.
const BUSY_FOR: Duration = Duration::from_secs(1);
const BUSY_PAUSE: Duration = Duration::from_millis(15);
const IDLE_PAUSE: Duration = Duration::from_millis(200);

/// One executor's dealings with its scheduler.
struct Polling {
    scheduler: SchedulerGrpcClient<Channel>,
    registration: Mutex<ExecutorRegistration>,
    tasks: usize,
    /// Where Ballista keeps the name of each outcome until the client has fetched it.
    folder: String,
    worker: Arc<Worker>,
    last_task: Arc<Mutex<Instant>>,
}

pub async fn serve_executor(scheduler: &str, host: IpAddr, port: u16, tasks: usize, worker: Worker) -> Result<()> {
    let mut server = server_on(host)?;
    if host.is_unspecified() {
        return Err(Error::config(format!("clients could not reach an executor at {host}"))
            .with_help("give --host this machine's own address"));
    }
    let address = Address::parse(scheduler)?;
    let began = Instant::now();
    while let Err(error) = address.slots().await {
        if began.elapsed() > PATIENCE {
            return Err(error);
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }

    let folder = worker.resources.scratch().join("outcomes").to_string_lossy().into_owned();
    let incoming = create_grpc_server_incoming(SocketAddr::new(host, port), &GrpcServerConfig::default());
    let incoming = incoming.map_err(|cause| stopped("executor", cause))?;
    let registration = ExecutorRegistration {
        host: Some(if host.is_ipv6() { format!("[{host}]") } else { host.to_string() }),
        port: port.into(),
        grpc_port: port.into(),
        specification: Some(ExecutorSpecification::default().with_vcores(tasks.try_into().unwrap_or(u32::MAX)).into()),
        os_info: Some(ExecutorOperatingSystemSpecification::default().into()),
        ballista_protocol_version: ballista_core::BALLISTA_PROTOCOL_VERSION,
        ..ExecutorRegistration::default()
    };
    let polling = Polling {
        scheduler: SchedulerGrpcClient::new(address.channel()?).max_decoding_message_size(MESSAGE_BYTES),
        registration: Mutex::new(registration),
        tasks,
        folder: folder.clone(),
        worker: Arc::new(worker),
        last_task: Arc::new(Mutex::new(began)),
    };
    let serving = server.add_service(FlightServiceServer::new(BallistaFlightService::new(folder)));
    let ended = tokio::select! {
        served = serving.serve_with_incoming(incoming) => served.map_err(|cause| stopped("executor", cause)),
        polled = polling.run() => polled,
        _ = tokio::signal::ctrl_c() => Ok(()),
        _ = sig_term() => Ok(()),
    };
    polling.sign_off().await;
    polling.worker.resources.stop.cancel();
    ended
}

impl Polling {
    /// An answer that was lost may have had tasks in it, which nobody would do. So then the executor starts over under a new
    /// name, and the scheduler hands out anew what the old one had.
    async fn run(&self) -> Result<()> {
        loop {
            self.registration.lock().id = ballista_core::ids::new_instance_id();
            self.poll_until_an_answer_is_lost().await?;
            self.sign_off().await;
        }
    }

    async fn poll_until_an_answer_is_lost(&self) -> Result<()> {
        let runtime = self.worker.resources.runtime.clone();
        let executor = Executor::with_default_execution_engine(
            self.registration.lock().clone(),
            &self.folder,
            Arc::new(move |_| Ok(runtime.clone())),
            Arc::new(default_config_producer),
            Arc::new(BallistaFunctionRegistry::from(&SessionStateBuilder::new().build())),
            Arc::new(LoggingMetricsCollector::default()),
            self.tasks,
        );
        let codec: BallistaCodec = BallistaCodec::new(
            Arc::new(BallistaLogicalExtensionCodec::default()),
            task_node::codec(Some(self.runner())),
        );
        let ask_now = Arc::new(Notify::new());
        let health = ExecutorHealth::new();
        let polling =
            poll_loop(self.scheduler.clone(), Arc::new(executor), codec, Some(ask_now.clone()), None, health.clone());
        let pacing = async {
            let mut has_been_heard = false;
            while health.is_ready() || !has_been_heard {
                has_been_heard |= health.is_ready();
                ask_now.notify_one();
                let is_busy = self.last_task.lock().elapsed() < BUSY_FOR;
                tokio::time::sleep(if is_busy { BUSY_PAUSE } else { IDLE_PAUSE }).await;
            }
        };
        tokio::select! {
            polled = polling => polled.map_err(|cause| stopped("executor", cause)),
            () = pacing => Ok(()),
        }
    }

    /// The tasks run on the library's threads, as those of Ballista have too small a stack for planning.
    fn runner(&self) -> RunTicket {
        let worker = self.worker.clone();
        let last_task = self.last_task.clone();
        Arc::new(move |ticket| {
            let worker = worker.clone();
            let last_task = last_task.clone();
            Box::pin(async move {
                *last_task.lock() = Instant::now();
                let name = runtime::run(move || async move { worker.run(&ticket).await }).await;
                *last_task.lock() = Instant::now();
                name
            })
        })
    }

    /// If the scheduler hears of it, it need not wait to find the executor gone.
    async fn sign_off(&self) {
        let executor_id = self.registration.lock().id.clone();
        let mut scheduler = self.scheduler.clone();
        let telling =
            scheduler.executor_stopped(ExecutorStoppedParams { executor_id, reason: "it has stopped".into() });
        tokio::time::timeout(Duration::from_secs(1), telling).await.ok();
    }
}
