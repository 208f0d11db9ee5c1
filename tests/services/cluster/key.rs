//! Nobody without the cluster's key gets anything from its servers.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::Command;

use super::Server;
use crate::support::{Output, Project, SCD1};

const VARIABLE: &str = "PIPETREE_CLUSTER_KEY";

/// It is kept for documentation, so no machine has it and nothing could listen on it.
const OPEN_ADDRESS: &str = "192.0.2.1";

/// Makes a key with the command that the refusal gives.
fn make_key(project: &Project, name: &str) {
    let refusal = project.run(&["cluster", "scheduler", "--host", OPEN_ADDRESS]).fails(&[VARIABLE]);
    let command = refusal.stderr.split('`').nth(1).unwrap().replace("cluster.pem", name);
    assert!(Command::new("sh").args(["-c", &command]).current_dir(project.path("")).output().unwrap().status.success());
}

fn with_key(mut command: Command, name: &str) -> Command {
    command.env(VARIABLE, name);
    command
}

/// Whether a server answers the opening of HTTP/2 without TLS, which its settings would begin.
fn answers_in_plain_text(server: &Server) -> bool {
    let mut connection = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    connection.write_all(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\0\0\x04\0\0\0\0\0").unwrap();
    let mut frame = [0; 4];
    connection.read_exact(&mut frame).is_ok() && frame[0] == 0 && frame[3] == 4
}

/// What TLS tells one who trusts the server, and shows no certificate of its own.
fn answer_without_a_certificate(server: &Server) -> String {
    let address = format!("127.0.0.1:{}", server.port);
    let asked = Command::new("timeout").args(["10", "openssl", "s_client", "-quiet", "-connect", &address]).output();
    Output::from(asked.unwrap()).stderr
}

#[test]
fn no_server_listens_beyond_loopback_without_one() {
    let project = Project::new(SCD1);
    for server in ["scheduler", "executor"] {
        let arguments = ["cluster", server, "--host", OPEN_ADDRESS];
        project.run(&arguments).fails(&["other machines can reach 192.0.2.1", "openssl req"]);
        let with_other_file = with_key(project.command(&arguments), "pipeline.yaml").output().unwrap();
        Output::from(with_other_file).fails(&["names no certificate with its private key"]);
    }
    assert!(answers_in_plain_text(&Server::scheduler(&project)));
}

#[test]
fn only_processes_with_the_same_one_work_together() {
    let project = Project::new(SCD1);
    project.write("in.csv", "id\n1\n");
    make_key(&project, "own.pem");
    make_key(&project, "other.pem");
    let scheduler = Server::start(with_key(project.command(&["cluster", "scheduler"]), "own.pem"));
    let stranger = with_key(scheduler.executor(&project, "stranger"), "other.pem").spawn().unwrap();
    let executor = Server::start(with_key(scheduler.executor(&project, "executor"), "own.pem"));

    let apply =
        |key| Output::from(with_key(project.command(&["apply", "--cluster", &scheduler.url()]), key).output().unwrap());
    apply("").fails(&["cannot be reached", "if it has a key"]);
    apply("other.pem").fails(&["cannot be reached", "it needs the same key"]);
    assert!(!project.path("warehouse").exists());
    for server in [&scheduler, &executor] {
        assert!(!answers_in_plain_text(server));
        assert!(answer_without_a_certificate(server).contains("certificate required"));
    }
    apply("own.pem").ok();
    assert_eq!(project.rows("id"), ["1"]);
    Output::from(stranger.wait_with_output().unwrap()).fails(&["it needs the same key"]);
}
