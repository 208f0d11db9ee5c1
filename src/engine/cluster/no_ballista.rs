//! What stands for the module `ballista` in a build without the cargo feature `cluster`. It says how to get that.

use std::net::IpAddr;
use std::sync::Arc;

use datafusion::catalog::TableProvider;
use datafusion::logical_expr::LogicalPlan;

use super::Worker;
use crate::engine::Session;
use crate::{Error, Result};

type Tables = Vec<Arc<dyn TableProvider>>;

fn unavailable<T>() -> Result<T> {
    Err(Error::config("this pipetree was built without cluster support")
        .with_help("install it with the cargo feature: cargo install --locked --features cluster --path ."))
}

pub struct Scheduler {
    pub slots: usize,
}

impl Scheduler {
    pub async fn connect(_url: &str) -> Result<Self> {
        unavailable()
    }

    pub async fn run(&self, _tickets: &[Vec<u8>]) -> Result<Vec<String>> {
        unavailable()
    }
}

pub async fn check_ready(_url: &str) -> Result<()> {
    unavailable()
}

pub async fn serve_scheduler(_host: IpAddr, _port: u16) -> Result<()> {
    unavailable()
}

pub async fn serve_executor(_scheduler: &str, _host: IpAddr, _port: u16, _tasks: usize, _worker: Worker) -> Result<()> {
    unavailable()
}

pub fn encode_plan(_plan: &LogicalPlan) -> Result<(Vec<u8>, Tables)> {
    unavailable()
}

pub fn decode_plan(_bytes: &[u8], _tables: Tables, _session: &Session) -> Result<LogicalPlan> {
    unavailable()
}

pub fn survives_the_way(_plan: &LogicalPlan, _session: &Session) -> bool {
    false
}
