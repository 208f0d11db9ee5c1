//! S3 stores that are dead, slow, busy or strict, on the loopback address.
//!
//! Every test sets a loopback endpoint and keys of its own, so that no client looks for credentials elsewhere.

use std::net::TcpListener;
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use crate::support::server::{Request, serve};
use crate::support::{Output, Project, SCD1};

const SECRET: &str = "hush-hush";
const EXTRACT: &str = "id\n1\n";

fn command(project: &Project, endpoint: &str, arguments: &[&str]) -> Command {
    let mut command = project.command(arguments);
    command.env("AWS_ENDPOINT_URL", endpoint).env("AWS_ACCESS_KEY_ID", "test").env("AWS_SECRET_ACCESS_KEY", SECRET);
    command
}

fn finish(command: &mut Command) -> Output {
    let done = Output::from(command.output().unwrap());
    assert!(!done.stderr.contains(SECRET));
    done
}

fn apply_to_warehouse(endpoint: &str, warehouse: &str) -> Output {
    let project = Project::new(SCD1);
    project.write("in.csv", EXTRACT);
    finish(&mut command(&project, endpoint, &["apply", "--warehouse", warehouse]))
}

fn reading(path: &str) -> Project {
    Project::with_system(&format!("type: csv, path: 's3://bucket/{path}'"), SCD1)
}

fn dead_endpoint() -> String {
    format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap())
}

/// What a bucket with these keys answers. Each object is [`EXTRACT`], unless its name ends in `empty` or `grown.csv`.
fn bucket(keys: &[&str], request: &Request) -> (u16, String) {
    let content = |key: &str| match key {
        _ if key.ends_with("empty") => "",
        _ if key.ends_with("grown.csv") => "id\n1\n2\n",
        _ => EXTRACT,
    };
    let url = url::Url::parse(&format!("http://store{}", request.line.split(' ').nth(1).unwrap())).unwrap();
    let parameter = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
    if parameter("list-type").is_none() {
        let key = keys.iter().find(|key| url.path() == format!("/bucket/{key}"));
        return key.map_or((404, String::new()), |key| (200, content(key).to_owned()));
    }
    let prefix = parameter("prefix").unwrap_or_default();
    let after = parameter("continuation-token").or(parameter("start-after")).unwrap_or_default();
    let page_size = parameter("max-keys").map_or(1000, |count| count.parse().unwrap());
    let wanted: Vec<_> = keys.iter().filter(|key| key.starts_with(&prefix) && **key > after.as_str()).collect();
    let mut page = String::new();
    for key in wanted.iter().take(page_size) {
        page += &format!(
            "<Contents><Key>{key}</Key><Size>{}</Size><LastModified>2026-01-31T00:00:00Z</LastModified></Contents>",
            content(key).len()
        );
    }
    if wanted.len() > page_size {
        page += &format!("<NextContinuationToken>{}</NextContinuationToken>", wanted[page_size - 1]);
    }
    (200, format!("<ListBucketResult>{page}</ListBucketResult>"))
}

#[test]
#[ignore = "slow"]
fn a_dead_endpoint_and_a_silent_one_are_named() {
    apply_to_warehouse(&dead_endpoint(), "s3://bucket/x").fails(&["s3://bucket/x", "AWS_ENDPOINT_URL"]);
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    apply_to_warehouse(&format!("http://{}", silent.local_addr().unwrap()), "s3://bucket/x")
        .fails(&["does not answer"]);
    apply_to_warehouse(&dead_endpoint(), &format!("s3://key:{SECRET}@bucket/x")).fails(&["AWS_* variables"]);
}

#[test]
fn an_extract_that_cannot_be_reached_is_a_fault_of_the_source() {
    finish(&mut command(&reading("in.csv"), &dead_endpoint(), &["apply"])).fails(&[
        "SourceError",
        "s3://bucket",
        "AWS_ENDPOINT_URL",
    ]);
}

#[test]
fn a_store_that_ignores_conditional_writes_is_refused() {
    let endpoint = serve(|_| (200, "<ListBucketResult></ListBucketResult>".into()));
    apply_to_warehouse(&endpoint, "s3://bucket/x").fails(&["ignores conditional writes"]);
}

#[test]
fn the_code_of_a_refusal_is_shown_with_advice_for_it() {
    for (status, code, help) in [
        (400, "ExpiredToken", "new temporary credentials"),
        (403, "RequestTimeTooSkewed", "clock"),
        (400, "AuthorizationHeaderMalformed", "`region`"),
        (400, "SomethingNew", "AWS_ENDPOINT_URL"),
    ] {
        let endpoint = serve(move |_| (status, format!("<Error><Code>{code}</Code><Token>{SECRET}</Token></Error>")));
        apply_to_warehouse(&endpoint, "s3://bucket/x").fails(&[code, help]);
    }
}

#[test]
fn a_system_has_its_own_region_and_endpoint() {
    let endpoint = serve(|request| {
        let is_signed_for_it = request.headers.iter().any(|header| header.contains("/eu-north-1/s3/"));
        if is_signed_for_it { bucket(&["in.csv"], request) } else { (403, String::new()) }
    });
    let system = format!("type: csv, path: 's3://bucket/in.csv', region: eu-north-1, endpoint: '{endpoint}'");
    let project = Project::with_system(&system, SCD1);
    finish(command(&project, &dead_endpoint(), &["apply"]).env("AWS_REGION", "us-west-2")).says(&["1 inserted"]);
}

#[test]
#[ignore = "slow"]
fn a_request_that_times_out_or_finds_the_store_busy_is_tried_again() {
    let downloads = AtomicUsize::new(0);
    let endpoint = serve(move |request| {
        if request.line.starts_with("GET /bucket/in.csv") {
            match downloads.fetch_add(1, SeqCst) {
                0 => std::thread::sleep(std::time::Duration::from_secs(60)),
                1 | 2 => return (503, "<Error><Code>SlowDown</Code></Error>".into()),
                _ => {}
            }
        }
        bucket(&["in.csv"], request)
    });
    let project = reading("in.csv");
    let run = finish(command(&project, &endpoint, &["apply", "--format", "json"]).env("AWS_TIMEOUT", "2s"));
    run.counts(&[("inserted", 1), ("attempts", 1)]);
}

#[test]
fn an_empty_part_without_an_extension_is_a_failed_upload() {
    let endpoint = serve(|request| bucket(&["in/a.csv", "in/part-empty"], request));
    finish(&mut command(&reading("in"), &endpoint, &["apply"])).fails(&["part-empty is empty"]);
}

#[test]
fn a_file_that_may_have_been_renamed_in_its_bucket_is_refused_until_that_is_clear() {
    let table = Project::with_system("type: csv, path: 's3://bucket/in/*.csv'", "strategy: append");
    let apply = |keys: &'static [&'static str]| {
        finish(&mut command(&table, &serve(|request| bucket(keys, request)), &["apply"]))
    };
    apply(&["in/a.csv"]).ok();
    // The store's files are older than any load, so only the growth of this one leaves a doubt.
    apply(&["in/b-grown.csv"]).fails(&["begins with all 5 bytes of s3://bucket/in/a.csv"]);
    assert_eq!(table.rows("id"), ["1"]);
    apply(&["in/a.csv", "in/b-grown.csv"]).ok();
    assert_eq!(table.rows("id"), ["1", "1", "2"]);
}

#[test]
fn a_pattern_lists_only_what_it_can_match_and_passes_over_odd_keys() {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let seen = requests.clone();
    let endpoint = serve(move |request| {
        seen.lock().unwrap().push(request.line.clone());
        bucket(&["in/other.csv", "in/product//old.txt", "in/product_1.csv", "in/product_2.csv"], request)
    });
    finish(&mut command(&reading("in/product*.csv"), &endpoint, &["apply"])).says(&["2 read"]);
    for listing in requests.lock().unwrap().iter().filter(|line| line.contains("list-type")) {
        assert!(listing.contains("prefix=in%2Fproduct") || listing.contains("reachable"), "{listing}");
    }
}

#[test]
fn an_empty_variable_is_not_set_and_a_broken_one_is_named() {
    let endpoint = serve(|request| {
        let has_token = request.headers.iter().any(|header| header.starts_with("x-amz-security-token"));
        if has_token { (400, String::new()) } else { bucket(&["in.csv"], request) }
    });
    let project = reading("in.csv");
    let empty = [("AWS_SESSION_TOKEN", ""), ("AWS_REGION", ""), ("AWS_TIMEOUT", "")];
    finish(command(&project, &endpoint, &["apply"]).envs(empty)).says(&["1 inserted"]);
    #[cfg(unix)]
    {
        let latin1 = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(b"gr\xf6\xdfe");
        finish(command(&project, &endpoint, &["apply"]).env("OTHER", latin1)).ok();
        finish(command(&project, &endpoint, &["apply"]).env("AWS_REGION", latin1)).fails(&["AWS_REGION is not UTF-8"]);
    }
}
