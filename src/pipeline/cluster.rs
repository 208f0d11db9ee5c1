//! `pipetree cluster`: the two servers of a Ballista cluster. They need the cargo feature `cluster`.
//!
//! Beyond loopback both need the cluster's key, in the file that the variable `PIPETREE_CLUSTER_KEY` names.

use std::net::IpAddr;
use std::path::PathBuf;

use tokio_util::sync::CancellationToken;

use crate::engine::cluster::{self, Worker};
use crate::engine::{Resources, runtime};
use crate::{Error, Result, source};

/// Runs the scheduler, which hands out the work, until it fails.
pub async fn serve_scheduler(host: IpAddr, port: u16) -> Result<()> {
    runtime::run(move || cluster::serve_scheduler(host, port)).await
}

/// Runs an executor for the scheduler at a URL such as `df://127.0.0.1:50050`, until it fails or is told to stop.
///
/// By default it runs as many `tasks` at once as there are cores, and keeps what does not fit in memory in the temporary folder.
pub async fn serve_executor(
    scheduler: &str,
    host: IpAddr,
    port: u16,
    tasks: Option<usize>,
    work_dir: Option<PathBuf>,
) -> Result<()> {
    let scheduler = scheduler.to_owned();
    let serve = move || async move {
        let folder = work_dir.unwrap_or_else(std::env::temp_dir);
        std::fs::create_dir_all(&folder).map_err(|cause| Error::io(format!("create {}", folder.display()), &cause))?;
        let resources = Resources::spilling_to(&folder, None, CancellationToken::new())?;
        let tasks = tasks.unwrap_or(resources.cores).max(1);
        let worker = Worker { resources, kinds: [cluster::job_kinds(), source::job_kinds()].concat() };
        cluster::serve_executor(&scheduler, host, port, tasks, worker).await
    };
    runtime::run(serve).await
}
