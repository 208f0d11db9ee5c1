//! Runs whose cluster, executors or files are lost, and runs that are stopped.

use std::process::{Child, Command};
use std::sync::Arc;

use super::{Server, free_port, wait_for};
use crate::support::faults::{watched, watched_reading};
use crate::support::files::keys;
use crate::support::ways::service;
use crate::support::{Output, Project, SCD1, SNAPSHOT};

const STAGING: &str = "warehouse/bronze/t/_staging";

const SEVERAL_TASKS_ON_A_TICKET: &str = "parallel_rows=100,file_rows=150";

/// Every tenth key changes each day, and one goes.
fn deliver(project: &Project, day: usize) {
    project.write("in.csv", keys(day..6000, |id| format!("secret{}", day * usize::from(id % 10 == 0))));
}

fn summary(project: &Project) -> String {
    project.rows("count(*) AS versions, count(_valid_to) AS closed, max(v)").concat()
}

/// A run that has come as far as its job with this number.
fn running(project: &Project, scheduler: &Server, job: usize) -> Child {
    let run = project.command(&["apply", "--cluster", &scheduler.url()]).spawn().unwrap();
    wait_for(|| project.files(STAGING).iter().any(|file| file.ends_with(&format!("/{job}.job"))));
    run
}

fn signal(process: &Child, name: &str) {
    assert!(Command::new("kill").args([name, &process.id().to_string()]).status().unwrap().success());
}

#[test]
fn without_a_scheduler_or_an_executor_nothing_changes() {
    let project = Project::new(SCD1);
    project.write("in.csv", "id\n1\n");
    project.apply(&["--cluster", &format!("df://127.0.0.1:{}", free_port())]).fails(&["cannot be reached"]);
    project.apply(&["--cluster", &Server::scheduler(&project).url()]).fails(&["no executor"]);
    assert!(!project.path("warehouse").exists());
}

#[test]
fn the_others_finish_the_work_of_an_executor_that_is_lost() {
    let project =
        Project::new(&format!("{SNAPSHOT}, deletion_vectors: true")).with_thresholds(SEVERAL_TASKS_ON_A_TICKET);
    let scheduler = Server::scheduler(&project);
    let _staying = Server::start(scheduler.executor(&project, "staying"));
    deliver(&project, 1);
    project.apply(&[]).ok();

    // One is killed while it holds a task, and is missed. The other signs off.
    for (day, way, after) in [(2, "-KILL", "6598 | 600 | secret2"), (3, "-TERM", "7197 | 1200 | secret3")] {
        let log = std::fs::File::create(project.path("lost.log")).unwrap();
        let mut command = scheduler.executor(&project, "lost");
        command.arg("-v").stderr(log);
        let lost = Server::start(command);
        deliver(&project, day);
        let run = running(&project, &scheduler, 0);
        wait_for(|| project.read("lost.log").contains("task: step"));
        signal(&lost.process, way);
        Output::from(run.wait_with_output().unwrap()).ok();
        assert_eq!(summary(&project), after);
        assert_eq!(project.files(STAGING), [""; 0]);
    }
    assert!(project.has_vector());
    project.run(&["verify"]).ok();
}

#[test]
fn a_run_that_loses_its_last_executor_fails_and_changes_nothing() {
    let project = Project::new(SNAPSHOT).with_thresholds("parallel_rows=100");
    let scheduler = Server::scheduler(&project);
    let only = Server::start(scheduler.executor(&project, "only"));
    deliver(&project, 1);
    project.apply(&[]).ok();
    deliver(&project, 2);
    let run = running(&project, &scheduler, 1);
    signal(&only.process, "-TERM");
    Output::from(run.wait_with_output().unwrap()).fails(&["ClusterError", "did not finish the work"]);
    assert_eq!(summary(&project), "5999 | 0 | secret1");
    assert_eq!(project.files(STAGING), [""; 0]);
}

#[test]
fn a_stopped_run_leaves_no_rows_with_an_executor() {
    let project = Project::new(SNAPSHOT).with_thresholds(SEVERAL_TASKS_ON_A_TICKET);
    project.write("work/of others/kept.txt", "kept");
    let scheduler = Server::scheduler(&project);
    // It has no memory, and so spills all that it can into its folder.
    let mut command = scheduler.executor(&project, "work");
    command.env("PIPETREE_THRESHOLDS", "memory_bytes=1");
    let mut executor = Server::start(command);
    deliver(&project, 1);
    project.apply(&[]).ok();
    deliver(&project, 2);
    let holds_rows = |folder: &str| {
        let bytes = project.files(folder).into_iter().flat_map(|file| std::fs::read(project.path(file)));
        bytes.into_iter().any(|bytes| bytes.windows(6).any(|window| window == b"secret"))
    };

    for way in ["-INT", "-KILL"] {
        let run = running(&project, &scheduler, 2);
        assert!(holds_rows(STAGING));
        signal(&run, way);
        assert!(!run.wait_with_output().unwrap().status.success());
        assert!(!holds_rows("work"));
        if way == "-INT" {
            wait_for(|| !holds_rows(STAGING));
        }
    }
    assert_eq!(summary(&project), "5999 | 0 | secret1");

    // What the killed run has staged goes like any other orphan.
    project.apply(&["--cluster", &scheduler.url()]).ok();
    project.run(&["vacuum", "--retain", "0s"]).ok();
    assert_eq!(project.files(STAGING), [""; 0]);
    signal(&executor.process, "-TERM");
    assert!(executor.process.wait().unwrap().success());
    assert_eq!(project.files("work"), ["work/of others/kept.txt"]);
}

/// A run that is stopped while executors write is in the same place: there are files whose names it does not know.
#[tokio::test]
async fn a_run_that_misses_the_executors_report_still_removes_their_files() {
    for last_written in [".parquet", ".bin"] {
        let project = Arc::new(Project::new(&format!("{SCD1}, deletion_vectors: true")));
        project.load("id,v\n1,a\n2,a\n").ok();
        let before = project.data_files();
        project.write("in.csv", "id,v\n1,b\n");
        let meddler = project.clone();
        let is_new = move |file: &String| file.ends_with(last_written) && !file.contains("part-v0");
        let pipeline = watched_reading(project.pipeline(), move |path| {
            if path.ends_with(".outcome") && meddler.data_files().iter().any(is_new) {
                meddler.remove_file(&path[path.find(STAGING).unwrap()..]);
            }
        });
        let mut options = pipetree::ApplyOptions::default();
        options.cluster = Some(service("PIPETREE_TEST_CLUSTER"));
        let run = pipeline.apply(&options).await.unwrap();
        assert!(!run.succeeded() && format!("{run:?}").contains("which an executor has written, is gone"), "{run:?}");
        assert_eq!(project.data_files(), before);
        assert_eq!(project.rows("id, v"), ["1 | a", "2 | a"]);
    }
}

#[tokio::test]
async fn a_run_names_a_data_file_that_is_lost_after_it_has_begun() {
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
