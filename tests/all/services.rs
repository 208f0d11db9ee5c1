//! What only a real S3 server or cluster can show. `.ci/services` starts them and runs the ignored tests.
//!
//! Every test sets a loopback endpoint and keys of its own, so that no client looks for credentials elsewhere.

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;

use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use object_store::aws::AmazonS3;

use crate::support::faults::{Fault, failing_at_probe, watched};
use crate::support::files::{workbook, zip};
use crate::support::{Output, Project, SCD1, SCD2, SNAPSHOT, test_bucket};

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run this test through .ci/services"))
}

fn apply_at(endpoint: &str, secret: &str, warehouse: &str) -> Output {
    let project = Project::new(SCD1);
    project.write("in.csv", "id\n1\n");
    let mut command = project.command(&["apply", "--warehouse", warehouse]);
    command.env("AWS_ENDPOINT_URL", endpoint).env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", secret);
    let done = Output::from(command.output().unwrap());
    assert!(!done.stderr.contains(secret));
    done
}

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

#[test]
#[ignore = "needs the S3 server"]
fn s3_wrong_credentials_and_a_missing_bucket_are_named() {
    let (endpoint, bucket) = (variable("AWS_ENDPOINT_URL"), variable("PIPETREE_TEST_BUCKET"));
    apply_at(&endpoint, "wrong-secret", &format!("s3://{bucket}/x"))
        .fails(&["refuses access", "AWS_SECRET_ACCESS_KEY"]);
    apply_at(&endpoint, &variable("AWS_SECRET_ACCESS_KEY"), "s3://no-such-bucket/x")
        .fails(&["the bucket does not exist"]);
}

/// A client of the test bucket, and a fresh folder there as a key and as a URL.
fn bucket() -> (Arc<AmazonS3>, String, String) {
    let (bucket, folder) = (variable("PIPETREE_TEST_BUCKET"), uuid::Uuid::new_v4().to_string());
    (test_bucket(), folder.clone(), format!("s3://{bucket}/{folder}"))
}

#[tokio::test]
#[ignore = "needs the S3 server"]
async fn s3_extracts_may_be_dated_and_fill_several_pages_of_a_listing() {
    let (client, folder, url) = bucket();
    let files = (0..1100)
        .map(|id| (format!("2025-01-01/{id}.csv"), format!("id,v\n{id},a\n")))
        .chain([("2025-01-02/all.csv".into(), "id,v\n1,b\n".into())]);
    let put = async |(name, text): (String, String)| client.put(&format!("{folder}/{name}").into(), text.into()).await;
    futures::stream::iter(files).map(put).buffer_unordered(8).try_collect::<Vec<_>>().await.unwrap();
    let project = Project::with_system(&format!("type: csv, path: \"{url}/{{date}}/*.csv\""), SCD1);
    assert_eq!(project.apply(&[]).ok().each("rows_read"), ["1100", "1"]);
    put(("2025-01-02/all.csv".into(), "id,v\n1,c\n".into())).await.unwrap();
    project.apply(&[]).says(&["all.csv has changed"]);
    project.run(&["timeline", "add", &format!("{url}/2025-01-02/all.csv"), &format!("{url}/line"), "--at", "1"]).ok();
    project.configure(&format!("type: delta, path: {url}/line"), SCD1);
    project.apply(&[]).counts(&[("updated", 1)]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the S3 server"]
async fn s3_an_extract_that_is_replaced_after_the_listing_is_read_anew() {
    let (client, folder, url) = bucket();
    let key = object_store::path::Path::from(format!("{folder}/in.csv"));
    client.put(&key, "id,v\n1,old\n".into()).await.unwrap();
    let project = Project::with_system(&format!("type: csv, path: {url}/in.csv"), SNAPSHOT);
    let (mut options, once) = (pipetree::ApplyOptions::default(), std::sync::Once::new());
    options.observer = Some(Arc::new(move |event| {
        if matches!(event, pipetree::Event::Reading { .. }) {
            let replace = || tokio::runtime::Handle::current().block_on(client.put(&key, "id,v\n1,newer\n".into()));
            once.call_once(|| drop(tokio::task::block_in_place(replace).unwrap()));
        }
    }));
    assert_eq!(project.pipeline().apply(&options).await.unwrap().tables[0].attempts, 2);
    assert_eq!(project.rows("v"), ["newer"]);
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the S3 server"]
async fn s3_an_extract_that_is_replaced_between_two_pieces_is_never_mixed() {
    let (client, folder, url) = bucket();
    let key = object_store::path::Path::from(format!("{folder}/in.csv"));
    let version = |value: &str| crate::support::files::keys(1..=20_000, |_| value.repeat(100));
    client.put(&key, version("a").into()).await.unwrap();
    let project = Project::with_system(&format!("type: csv, path: {url}/in.csv"), SNAPSHOT);
    let (mut options, once) = (pipetree::ApplyOptions::default(), std::sync::Once::new());
    let runtime = tokio::runtime::Handle::current();
    options.observer = Some(Arc::new(move |event| {
        if matches!(event, pipetree::Event::Read { .. }) {
            once.call_once(|| drop(runtime.block_on(client.put(&key, version("b").into())).unwrap()));
        }
    }));
    let run = project.pipeline().apply(&options).await.unwrap().tables.remove(0);
    assert_eq!(run.attempts, 2);
    assert_eq!(run.source_files[0].blake3, blake3::hash(version("b").as_bytes()).to_string());
    assert_eq!(project.rows("count(*), left(min(v), 1)"), ["20000 | b"]);
}

#[tokio::test]
#[ignore = "needs the S3 server"]
async fn s3_extracts_may_be_parquet_json_or_empty() {
    let (client, folder, url) = bucket();
    let project = Project::new(SCD1);
    project.load("id,v\n1,a\n").ok();
    project.run(&["query", "SELECT id + 1 AS id, v FROM t", "--output", "in.parquet"]).ok();
    let parquet = std::fs::read(project.path("in.parquet")).unwrap();
    for (kind, bytes) in [("parquet", parquet), ("json", br#"{"id": 3, "v": "c"}"#.to_vec()), ("csv", Vec::new())] {
        client.put(&format!("{folder}/in.{kind}").into(), bytes.into()).await.unwrap();
        project.configure(&format!("type: {kind}, path: {url}/in.{kind}"), SCD1);
        let done = project.apply(&[]);
        drop(if kind == "csv" { done.fails(&["in.csv is empty"]) } else { done.ok() });
    }
    assert_eq!(project.rows("id, v"), ["1 | a", "2 | a", "3 | c"]);
}

#[tokio::test]
#[ignore = "needs the S3 server"]
async fn s3_extracts_may_be_workbooks_archives_or_partitioned() {
    let (client, folder, url) = bucket();
    let project = Project::empty();
    let extracts = [
        ("excel", "{date}.xlsx", "2025-03-01.xlsx", workbook(&[("Sheet1", "id|v\n1|a")])),
        ("csv", "in.zip/t.csv", "in.zip", zip(&[("t.csv", b"id,v\n1,a\n"), ("u.csv", b"x\n1\n")])),
        ("csv", "tree", "tree/id=1/v=a/part.csv", b"other\nx\n".to_vec()),
    ];
    for (kind, path, key, bytes) in extracts {
        client.put(&format!("{folder}/{key}").into(), bytes.into()).await.unwrap();
        project.configure(&format!("type: {kind}, path: '{url}/{path}'"), SCD1);
        project.apply(&["--init"]).ok();
        assert_eq!(project.rows("id, v"), ["1 | a"], "{path}");
    }
}

#[test]
#[ignore = "needs the S3 server"]
fn s3_a_lost_commit_is_noticed_and_recovered_from() {
    let (client, folder, url) = bucket();
    let project = Project::new(SNAPSHOT);
    let run = |arguments: &[&str]| project.run(&[arguments, &["--warehouse", &url]].concat());
    for value in ["a", "b"] {
        project.write("in.csv", format!("id,v\n1,{value}\n"));
        run(&["apply"]).ok();
    }
    let last_commit = format!("{folder}/bronze/t/_delta_log/00000000000000000001.json").into();
    tokio::runtime::Runtime::new().unwrap().block_on(client.delete(&last_commit)).unwrap();
    run(&["vacuum", "--retain", "0s"]).fails(&["01.json is missing"]);
    run(&["recover", "t"]).ok();
    run(&["apply"]).says(&["1 updated"]);
    run(&["verify"]).says(&["bronze.t: ok, 2 row(s)"]);
}

#[tokio::test]
#[ignore = "needs the S3 server"]
async fn s3_a_passing_fault_at_the_probe_is_overcome_and_a_lasting_one_writes_no_table() {
    for fault in [Fault::Once, Fault::AfterLanding, Fault::AsLostRace, Fault::FromThenOn] {
        for at in 0..2 {
            let mut project = Project::new(SCD1);
            project.bucket = Some(bucket().2);
            project.write("in.csv", "id,v\n1,a\n");
            let (pipeline, writes) = failing_at_probe(project.pipeline(), at, fault);
            let outcome = pipeline.apply(&project.apply_options()).await;
            assert!(writes.load(SeqCst) > at, "a new warehouse is probed twice");
            if fault == Fault::FromThenOn {
                outcome.unwrap_err();
                assert_eq!(project.files("warehouse/bronze"), [""; 0]);
                project.apply(&[]).ok();
            } else {
                assert!(outcome.unwrap().succeeded(), "{fault:?} at write {at}");
            }
            assert_eq!(project.rows("id, v"), ["1 | a"], "{fault:?} at write {at}");
        }
    }
}

#[cfg(not(feature = "cluster"))]
#[test]
fn without_the_feature_the_cluster_flag_says_how_to_get_it() {
    let project = Project::new(SCD1);
    project.apply(&["--cluster", "df://127.0.0.1:1"]).fails(&["--features cluster"]);
    project.run(&["cluster", "scheduler"]).fails(&["--features cluster"]);
}

/// A process that is killed when the test ends.
struct Service(std::process::Child);

impl Drop for Service {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

fn scheduler(project: &Project) -> (Service, String) {
    let port = free_port();
    let service = Service(project.command(&["cluster", "scheduler", "--port", &port.to_string()]).spawn().unwrap());
    wait_for(|| std::net::TcpStream::connect(("127.0.0.1", port)).is_ok());
    (service, format!("df://127.0.0.1:{port}"))
}

fn executor(project: &Project, url: &str, name: &str) -> Service {
    let port =
        std::iter::repeat_with(free_port).find(|port| TcpListener::bind(("127.0.0.1", port + 1)).is_ok()).unwrap();
    let flags =
        ["cluster", "executor", "--scheduler", url, "--port", &port.to_string(), "--tasks", "1", "--work-dir", name];
    let service = Service(project.command(&flags).spawn().unwrap());
    wait_for(|| std::net::TcpStream::connect(("127.0.0.1", port + 1)).is_ok());
    service
}

fn wait_for(is_so: impl Fn() -> bool) {
    assert!((0..6000).any(|_| is_so() || (std::thread::sleep(std::time::Duration::from_millis(20)), false).1));
}

fn has_worked(work_dir: &Path) -> bool {
    std::fs::read_dir(work_dir).is_ok_and(|jobs| jobs.count() > 0)
}

#[test]
#[ignore = "needs the cargo feature `cluster`"]
fn cluster_runs_leave_out_the_rows_that_a_local_run_has_marked() {
    let project = Project::new(&format!("{SCD1}, deletion_vectors: true"));
    project.load("id,v\n1,a\n2,a\n3,a\n").ok();
    project.load("id,v\n1,b\n").ok();
    assert!(project.has_vector());
    let url = std::env::var("PIPETREE_TEST_CLUSTER").unwrap();
    for extract in ["id,v\n1,b\n2,b\n", "id,v\n2,b\n3,b\n"] {
        project.write("in.csv", extract);
        project.apply(&["--cluster", &url]).counts(&[("updated", 1), ("unchanged", 1)]);
    }
    assert_eq!(project.rows("id, v"), ["1 | b", "2 | b", "3 | b"]);
    project.run(&["verify"]).ok();
}

#[test]
#[ignore = "needs the cargo feature `cluster`"]
fn cluster_runs_rewrite_a_file_with_marks_only_when_they_have_to() {
    let project = Project::new(&format!("{SCD2}, deletion_vectors: true"));
    project.load("id,v\n1,a\n2,a\n").ok();
    project.load("id,v\n1,b\n").ok();
    let url = std::env::var("PIPETREE_TEST_CLUSTER").unwrap();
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
#[ignore = "needs the cargo feature `cluster`"]
async fn cluster_runs_name_a_data_file_that_is_lost_after_they_have_begun() {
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
    options.cluster = Some(variable("PIPETREE_TEST_CLUSTER"));
    let run = pipeline.apply(&options).await.unwrap();
    assert!(!run.succeeded() && format!("{run:?}").contains(&format!("{shown} is missing")), "{run:?}");
}

#[test]
#[ignore = "needs a cluster"]
fn cluster_without_a_scheduler_or_an_executor_changes_nothing() {
    let project = Project::new(SCD1);
    project.write("in.csv", "id\n1\n");
    project.apply(&["--cluster", &format!("df://127.0.0.1:{}", free_port())]).fails(&["cannot be reached"]);
    let (_scheduler, url) = scheduler(&project);
    project.apply(&["--cluster", &url]).fails(&["no executor"]);
    assert!(!project.path("warehouse").exists());
}

#[test]
#[ignore = "needs the cargo feature `cluster`"]
fn cluster_executors_share_the_work_and_losing_one_harms_no_table() {
    use crate::support::files::keys;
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
