//! `pipetree cluster …`

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use super::output;
use crate::{Result, cluster};

#[derive(clap::Subcommand)]
pub enum ClusterCommand {
    /// Start the scheduler, which hands out the work
    Scheduler {
        /// The address to listen on. Any but a loopback one needs the key that PIPETREE_CLUSTER_KEY names
        #[arg(long, default_value = "127.0.0.1")]
        host: IpAddr,
        /// The port to listen on
        #[arg(long, default_value = "50050")]
        port: u16,
    },
    /// Start an executor, which does the work
    Executor {
        /// The scheduler to work for
        #[arg(long, value_name = "URL", default_value = "df://127.0.0.1:50050")]
        scheduler: String,
        /// The address to listen on, which clients must reach. Any but a loopback one needs the key that PIPETREE_CLUSTER_KEY names
        #[arg(long, default_value = "127.0.0.1")]
        host: IpAddr,
        /// The port to listen on
        #[arg(long, default_value = "50051")]
        port: u16,
        /// How many tasks to run at once [default: the number of cores]
        #[arg(long, value_name = "N")]
        tasks: Option<std::num::NonZeroUsize>,
        /// The folder for what does not fit in memory [default: the temporary one]
        #[arg(long, value_name = "DIR")]
        work_dir: Option<PathBuf>,
    },
}

pub async fn run(command: ClusterCommand) -> Result<bool> {
    match command {
        ClusterCommand::Scheduler { host, port } => {
            output::remark(&format!("Starting a scheduler on df://{}", SocketAddr::new(host, port)));
            cluster::serve_scheduler(host, port).await?;
        }
        ClusterCommand::Executor { scheduler, host, port, tasks, work_dir } => {
            output::remark(&format!("Starting an executor on {} for {scheduler}", SocketAddr::new(host, port)));
            cluster::serve_executor(&scheduler, host, port, tasks.map(usize::from), work_dir).await?;
        }
    }
    Ok(true)
}
