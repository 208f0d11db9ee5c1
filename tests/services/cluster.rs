//! What only a real cluster can show.

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;

use crate::support::faults::watched;
use crate::support::files::keys;
use crate::support::ways::service;
use crate::support::{Project, SCD1, SCD2, SNAPSHOT};

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// A process that is killed when the test ends.
struct Process(std::process::Child);

impl Drop for Process {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

fn scheduler(project: &Project) -> (Process, String) {
    let port = free_port();
    let process = Process(project.command(&["cluster", "scheduler", "--port", &port.to_string()]).spawn().unwrap());
    wait_for(|| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    (process, format!("df://127.0.0.1:{port}"))
}

fn executor(project: &Project, url: &str, name: &str) -> Process {
    let port =
        std::iter::repeat_with(free_port).find(|port| TcpListener::bind(("127.0.0.1", port + 1)).is_ok()).unwrap();
    let flags =
        ["cluster", "executor", "--scheduler", url, "--port", &port.to_string(), "--tasks", "1", "--work-dir", name];
    let process = Process(project.command(&flags).spawn().unwrap());
    wait_for(|| std::net::TcpStream::connect(("127.0.0.1", port + 1)).is_ok());
    process
}

fn wait_for(is_so: impl Fn() -> bool) {
    assert!((0..6000).any(|_| is_so() || (std::thread::sleep(std::time::Duration::from_millis(20)), false).1));
}

fn has_worked(work_dir: &Path) -> bool {
    std::fs::read_dir(work_dir).is_ok_and(|jobs| jobs.count() > 0)
}

#[test]
fn runs_leave_out_the_rows_that_a_local_run_has_marked() {
    let project = Project::new(&format!("{SCD1}, deletion_vectors: true"));
    project.load("id,v\n1,a\n2,a\n3,a\n").ok();
    project.load("id,v\n1,b\n").ok();
    assert!(project.has_vector());
    let url = service("PIPETREE_TEST_CLUSTER");
    for extract in ["id,v\n1,b\n2,b\n", "id,v\n2,b\n3,b\n"] {
        project.write("in.csv", extract);
        project.apply(&["--cluster", &url]).counts(&[("updated", 1), ("unchanged", 1)]);
    }
    assert_eq!(project.rows("id, v"), ["1 | b", "2 | b", "3 | b"]);
    project.run(&["verify"]).ok();
}

#[test]
fn runs_rewrite_a_file_with_marks_only_when_they_have_to() {
    let project = Project::new(&format!("{SCD2}, deletion_vectors: true"));
    project.load("id,v\n1,a\n2,a\n").ok();
    project.load("id,v\n1,b\n").ok();
    let url = service("PIPETREE_TEST_CLUSTER");
    let load = |extract: &str| {
        project.write("in.csv", extract);
        project.apply(&["--cluster", &url])
    };
    project.unchanged_by(|| load("id,v\n1,b\n2,a\n").counts(&[("unchanged", 2)]));
    load("id,v,w\n1,c,new\n").counts(&[("updated", 1)]);
    let rows = ["1 | a | NULL | false", "1 | b | NULL | false", "1 | c | new | true", "2 | a | NULL | true"];
    assert_eq!(project.rows("id, v, w, _is_current"), rows);
    let log = project.read("warehouse/bronze/t/_delta_log/00000000000000000003.json");
    assert!(log.contains("true/part-v1-") && !log.contains("true/part-v0-"), "{log}");

    project.reconfigure(&format!("{SCD2}, deletion_vectors: false"));
    load("id,v,w\n1,c,new\n").counts(&[("unchanged", 1)]);
    let log = project.read("warehouse/bronze/t/_delta_log/00000000000000000004.json");
    assert!(log.contains(r#"{"remove":{"path":"_is_current=true/part-v0-"#), "{log}");
    assert_eq!(project.rows("id, v, w, _is_current"), rows);
    project.run(&["verify"]).ok();
}

#[tokio::test]
async fn runs_name_a_data_file_that_is_lost_after_they_have_begun() {
    let project = Arc::new(Project::new(SCD1));
    project.load("id,v\n1,a\n").ok();
    project.write("in.csv", "id,v\n1,b\n");
    let (name, meddler) = (project.data_files().remove(0), project.clone());
    let shown = project.shown(&name);
    let pipeline = watched(project.pipeline(), move |path| {
        if path.contains("_staging") && meddler.has_file(&name) {
            meddler.remove_file(&name);
        }
    });
    let mut options = pipetree::ApplyOptions::default();
    options.cluster = Some(service("PIPETREE_TEST_CLUSTER"));
    let run = pipeline.apply(&options).await.unwrap();
    assert!(!run.succeeded() && format!("{run:?}").contains(&format!("{shown} is missing")), "{run:?}");
}

#[test]
fn without_a_scheduler_or_an_executor_changes_nothing() {
    let project = Project::new(SCD1);
    project.write("in.csv", "id\n1\n");
    project.apply(&["--cluster", &format!("df://127.0.0.1:{}", free_port())]).fails(&["cannot be reached"]);
    let (_scheduler, url) = scheduler(&project);
    project.apply(&["--cluster", &url]).fails(&["no executor"]);
    assert!(!project.path("warehouse").exists());
}

#[test]
fn executors_share_the_work_and_losing_one_harms_no_table() {
    let project = Project::new(SNAPSHOT);
    let (_scheduler, url) = scheduler(&project);
    let (_first, second) = (executor(&project, &url, "first"), executor(&project, &url, "second"));
    let deliver =
        |day: usize| project.write("in.csv", keys(day..60_000, |id| (day * usize::from(id % 10 == 0)).to_string()));
    for day in 1..=2 {
        deliver(day);
        project.apply(&["--cluster", &url]).ok();
    }
    assert!(has_worked(&project.path("first")) && has_worked(&project.path("second")));
    let summary = || project.rows("count(*) AS versions, count(_valid_to) AS closed, max(v)").concat();
    assert_eq!(summary(), "65998 | 6000 | 2");

    deliver(3);
    let run = project.command(&["apply", "--cluster", &url]).spawn().unwrap();
    wait_for(|| project.files("warehouse/bronze/t/_staging").iter().any(|file| file.contains("-changes/")));
    drop(second);
    let succeeded = run.wait_with_output().unwrap().status.success();
    assert_eq!(summary(), if succeeded { "71997 | 12000 | 3" } else { "65998 | 6000 | 2" });
    assert_eq!(project.files("warehouse/bronze/t/_staging"), [""; 0]);
    project.run(&["verify"]).ok();
}
