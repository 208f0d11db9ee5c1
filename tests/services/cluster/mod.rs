//! What only a real cluster can show.

mod key;
mod losses;
mod work;

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use crate::support::Project;

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A server on loopback, which is killed when the test ends.
struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(mut command: Command) -> Self {
        let port = free_port();
        let process = command.args(["--port", &port.to_string()]).spawn().unwrap();
        wait_for(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
        Self { process, port }
    }

    fn scheduler(project: &Project) -> Self {
        Self::start(project.command(&["cluster", "scheduler"]))
    }

    /// The command of an executor for this scheduler. It runs one task at a time, and has its folder in the project's.
    fn executor(&self, project: &Project, folder: &str) -> Command {
        project.command(&["cluster", "executor", "--scheduler", &self.url(), "--tasks", "1", "--work-dir", folder])
    }

    fn url(&self) -> String {
        format!("df://127.0.0.1:{}", self.port)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().ok();
        self.process.wait().ok();
    }
}

fn wait_for(is_so: impl Fn() -> bool) {
    assert!((0..12_000).any(|_| is_so() || (std::thread::sleep(std::time::Duration::from_millis(5)), false).1));
}
