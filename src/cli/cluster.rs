//! `pipetree cluster …`

use std::net::IpAddr;
use std::path::PathBuf;

use crate::Result;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start the scheduler, which hands out the work. It has no authentication
    Scheduler {
        /// The address to listen on. Use another only on a private network
        #[arg(long, default_value = "127.0.0.1")]
        host: IpAddr,
        /// The port to listen on
        #[arg(long, default_value = "50050")]
        port: u16,
    },
    /// Start an executor, which does the work. It has no authentication
    Executor {
        /// The scheduler to work for
        #[arg(long, value_name = "URL", default_value = "df://127.0.0.1:50050")]
        scheduler: String,
        /// The address to listen on, which the other executors must reach. Use another only on a private network
        #[arg(long, default_value = "127.0.0.1")]
        host: IpAddr,
        /// The first of the two ports to listen on
        #[arg(long, default_value = "50051")]
        port: u16,
        /// How many tasks to run at once [default: the number of cores]
        #[arg(long, value_name = "N")]
        tasks: Option<std::num::NonZeroUsize>,
        /// The folder for rows on their way between executors [default: a temporary one]
        #[arg(long, value_name = "DIR")]
        work_dir: Option<PathBuf>,
    },
}

#[cfg(feature = "cluster")]
pub async fn run(command: Command) -> Result<bool> {
    use crate::engine::cluster;
    match command {
        Command::Scheduler { host, port } => {
            super::output::remark(&format!("Starting a scheduler on df://{}", std::net::SocketAddr::new(host, port)));
            cluster::serve_scheduler(host, port).await
        }
        Command::Executor { scheduler, host, port, tasks, work_dir } => {
            super::output::remark(&format!(
                "Starting an executor on {} for {scheduler}",
                std::net::SocketAddr::new(host, port)
            ));
            cluster::serve_executor(&scheduler, host, port, tasks.map(usize::from), work_dir).await
        }
    }
    .map(|()| true)
}

#[cfg(not(feature = "cluster"))]
pub async fn run(_: Command) -> Result<bool> {
    Err(crate::engine::no_cluster_feature())
}
