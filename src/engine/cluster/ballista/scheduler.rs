//! Serves Ballista's scheduler, with timeouts that notice a lost executor within seconds.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use ballista_core::config::TaskSchedulingPolicy;
use ballista_core::serde::protobuf::scheduler_grpc_server::SchedulerGrpcServer;
use ballista_core::utils::{GrpcServerConfig, create_grpc_server_incoming};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::SchedulerConfig;
use ballista_scheduler::scheduler_process::create_scheduler;
use datafusion::execution::SessionStateBuilder;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use tonic::codegen::http::Response;
use tower::util::AndThenLayer;

use super::key::server_on;
use super::{MESSAGE_BYTES, SLOTS_HEADER, stopped, task_node};
use crate::Result;

/// An executor asks for work at least every five seconds, and is given up after this many.
const SILENCE_SECONDS: u64 = 12;

/// A client has this long to fetch the names of a job's outcomes.
const KEPT_SECONDS: u64 = 30;

pub async fn serve_scheduler(host: IpAddr, port: u16) -> Result<()> {
    let server = server_on(host)?;
    let config = SchedulerConfig {
        bind_host: host.to_string(),
        external_host: host.to_string(),
        bind_port: port,
        // Only this way do executors need no server of Ballista's making, which would have no TLS.
        scheduling_policy: TaskSchedulingPolicy::PullStaged,
        executor_timeout_seconds: SILENCE_SECONDS,
        expire_dead_executor_interval_seconds: 1,
        no_executors_grace_period_seconds: SILENCE_SECONDS,
        finished_job_data_clean_up_interval_seconds: KEPT_SECONDS,
        finished_job_state_clean_up_interval_seconds: KEPT_SECONDS,
        override_physical_codec: Some(task_node::codec(None)),
        // It plans nothing, and so needs no functions.
        override_session_builder: Some(Arc::new(|config| Ok(SessionStateBuilder::new().with_config(config).build()))),
        ..SchedulerConfig::default()
    };
    let failed = |cause| stopped("scheduler", cause);
    let cluster = BallistaCluster::new_from_config(&config).await.map_err(failed)?;
    let executors = cluster.cluster_state();
    let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, Arc::new(config)).await;
    let service = SchedulerGrpcServer::new(scheduler.map_err(failed)?)
        .max_decoding_message_size(MESSAGE_BYTES)
        .max_encoding_message_size(MESSAGE_BYTES);

    // Ballista has no call that tells the size of the cluster.
    let tell_slots = move |mut response: Response<tonic::body::Body>| {
        let executors = executors.clone();
        async move {
            let all = executors.registered_executor_metadata().await;
            let slots: u32 = all.iter().map(|executor| executor.specification.vcores).sum();
            response.headers_mut().insert(SLOTS_HEADER, slots.into());
            Ok::<_, std::convert::Infallible>(response)
        }
    };
    let incoming = create_grpc_server_incoming(SocketAddr::new(host, port), &GrpcServerConfig::default());
    let serving =
        server.layer(AndThenLayer::new(tell_slots)).add_service(service).serve_with_incoming(incoming.map_err(failed)?);
    serving.await.map_err(|cause| stopped("scheduler", cause))
}
