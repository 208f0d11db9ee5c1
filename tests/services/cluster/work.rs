//! Executors do the work, and the tables are those of a local run.

use std::fmt::Write;
use std::sync::{Arc, Once};

use object_store::ObjectStoreExt;

use super::Server;
use crate::support::cloud::Cloud;
use crate::support::faults::watched;
use crate::support::files::{ids, keys, parquet, zip};
use crate::support::ways::{MANY_TASKS, service};
use crate::support::{Output, Project, SCD1, SCD2, SNAPSHOT};

fn on_cluster(project: &Project) -> Output {
    project.apply(&["--cluster", &service("PIPETREE_TEST_CLUSTER"), "-vv"]).ok()
}

/// What the tables of a run say of where their work was done.
fn notes_on_cluster(run: &Output) -> Vec<String> {
    let tables = run.json()["tables"].as_array().unwrap().clone();
    let notes = tables.iter().flat_map(|table| table["notes"].as_array().unwrap());
    notes.filter_map(|note| Some(note.as_str()?.strip_prefix("cluster: ")?.to_owned())).collect()
}

#[test]
fn executors_add_their_marks_to_those_of_a_local_run() {
    let project = Project::new(&format!("{SCD1}, deletion_vectors: true"));
    project.load("id,v\n1,a\n2,a\n3,a\n4,a\n").ok();
    project.load("id,v\n1,b\n").ok();
    for extract in ["id,v\n1,b\n2,b\n", "id,v\n2,b\n3,b\n"] {
        project.write("in.csv", extract);
        on_cluster(&project).counts(&[("updated", 1), ("unchanged", 1)]);
    }
    assert!(project.read("warehouse/bronze/t/_delta_log/00000000000000000003.json").contains(r#""cardinality":3"#));
    assert_eq!(project.rows("id, v"), ["1 | b", "2 | b", "3 | b", "4 | a"]);
    project.run(&["verify"]).ok();
}

#[test]
fn a_file_with_marks_is_rewritten_only_when_it_has_to_be() {
    let project = Project::new(&format!("{SCD2}, deletion_vectors: true"));
    project.load("id,v\n1,a\n2,a\n").ok();
    project.load("id,v\n1,b\n").ok();
    let load = |extract: &str| {
        project.write("in.csv", extract);
        on_cluster(&project)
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

#[test]
fn several_tasks_give_out_the_surrogate_keys_of_a_local_run() {
    let table = format!("{SNAPSHOT}, surrogate_key: sk");
    let (here, there) = (Project::new(&table), Project::new(&table).with_thresholds("parallel_rows=20,file_rows=500"));
    for day in 1..=2 {
        let extract =
            keys((day..2000 * day).map(|at| at * 7919 % 100_003), |id| (day * usize::from(id % 3 == 0)).to_string());
        here.load(&extract).ok();
        there.write("in.csv", &extract);
        let run = on_cluster(&there);
        assert!(
            !run.stderr.contains(" 1 task(s) of write") && !run.stderr.contains(" 1 task(s) of step"),
            "{}",
            run.stderr
        );
    }
    assert_eq!(there.rows("sk, id, v, _is_current"), here.rows("sk, id, v, _is_current"));
}

#[test]
fn four_times_the_rows_make_more_tasks_but_no_more_tickets() {
    for (rows, tasks) in [(1000, 4), (4000, 16)] {
        let project = Project::new(SNAPSHOT).with_thresholds("parallel_rows=20,file_rows=64");
        project.load(keys(0..rows, |_| "a".to_owned())).ok();
        // The buckets are sized for a hundred bytes to a row.
        project.write("in.csv", keys(1..rows, |_| "b".repeat(92)));
        let run = on_cluster(&project).counts(&[("updated", rows as i64 - 1), ("deleted", 1)]);
        assert!(run.stderr.contains(&format!(" {tasks} task(s) of step, on 4 ticket(s)")), "{}", run.stderr);
        assert_eq!(
            project.rows("count(*) AS versions, count(_valid_to) AS closed"),
            [format!("{} | {rows}", 2 * rows - 1)]
        );
        project.run(&["verify"]).ok();
    }
}

#[test]
fn executors_remove_the_rows_that_they_have_staged() {
    let project = Project::new(SCD1).with_thresholds("parallel_rows=1000,chunk_bytes=8192");
    project.write("in.csv", keys(1..=4000, |id| blake3::hash(id.to_string().as_bytes()).to_string().repeat(4)));
    let run = on_cluster(&project).counts(&[("inserted", 4000)]);
    assert!(run.stderr.contains("task(s) of clear up"), "{}", run.stderr);
    assert!(!project.path("warehouse/bronze/t/_staging").exists());
    project.run(&["verify"]).ok();
}

/// Each takes another way through the planner, and the last is left to the client. `a` and `b` have the columns `id`, `k`, `x` and `s`.
const QUERIES: [&str; 19] = [
    "SELECT a.id, b.s FROM a JOIN b ON a.id = b.id",
    "SELECT a.id, b.id AS other FROM a FULL JOIN b ON a.k = b.id + 1 AND a.x > 1",
    "SELECT b.k, count(*) AS n FROM a RIGHT JOIN b ON a.id = b.k GROUP BY b.k",
    "SELECT b.id, count(a.id) AS n FROM a LEFT JOIN b ON a.id = b.id GROUP BY b.id",
    "SELECT a.id, count(b.id) AS n FROM a LEFT JOIN b ON a.id < b.k GROUP BY a.id",
    "SELECT a.id FROM a JOIN a AS partner ON partner.id = 1 + (a.id + CAST(random() * 1000 AS BIGINT)) % 60",
    "SELECT few.id FROM (SELECT DISTINCT k AS id FROM b) AS few JOIN a ON a.id = 1 + (coalesce(few.id, 0) + CAST(random() * 1000 AS BIGINT)) % 60",
    "SELECT id FROM a WHERE id NOT IN (SELECT k FROM b) OR id = 1",
    "SELECT count(*) AS n FROM a WHERE id NOT IN (SELECT k FROM b)",
    "SELECT id FROM a WHERE k NOT IN (SELECT id FROM b) OR EXISTS (SELECT 1 FROM b WHERE b.s = a.s AND b.x > 5)",
    "SELECT k, sum(x) AS total, avg(x) AS mean, stddev(x) AS spread, corr(x, id) AS r, max(x) AS most, count(DISTINCT s) AS kinds FROM a GROUP BY k",
    "SELECT count(*) AS n, sum(k) AS total, min(s) AS least, max(x) AS most FROM a WHERE id > 3",
    "SELECT k, s, count(*) AS n FROM a GROUP BY ROLLUP (k, s)",
    "SELECT id, rank() OVER (PARTITION BY k ORDER BY x) AS place, sum(id) OVER (ORDER BY id) AS running FROM a",
    "SELECT id, row_number() OVER (ORDER BY s DESC NULLS LAST, id) AS place FROM a",
    "SELECT id, x FROM a ORDER BY x DESC, id LIMIT 7 OFFSET 3",
    "SELECT k FROM a UNION ALL SELECT 99 UNION ALL SELECT k FROM b EXCEPT ALL SELECT id FROM b",
    "SELECT id, unnest(make_array(s, 'more')) AS s FROM a WHERE x > (SELECT avg(x) FROM b)",
    "WITH RECURSIVE up AS (SELECT min(id) AS id FROM a UNION ALL SELECT id + 1 FROM up WHERE id < 5) SELECT id FROM up",
];

#[test]
fn executors_run_queries_and_give_the_rows_of_a_local_run() {
    let mut config = format!(
        "systems:\n  erp: {{ type: csv, path: '{{object}}.csv' }}\nbronze:\n  tables:\n    a: {{ source: {{ system: erp }}, {SCD1} }}\n    b: {{ source: {{ system: erp }}, {SCD1} }}\nsilver:\n  tables:\n"
    );
    for number in 0..QUERIES.len() {
        writeln!(config, "    q{number}: {{ logic: q{number}.sql, strategy: replace }}").unwrap();
    }
    let (here, there) = (Project::with_config(&config), Project::with_config(&config).with_thresholds(MANY_TASKS));
    for project in [&here, &there] {
        for (name, rows) in [("a", 60), ("b", 25)] {
            let mut extract = "id,k,x,s\n".to_owned();
            for id in 1..=rows {
                let k = if id % 11 == 0 { String::new() } else { (id * rows % 13).to_string() };
                writeln!(extract, "{id},{k},{}.1,text {}", id % 9, id % 4).unwrap();
            }
            project.write(&format!("{name}.csv"), extract);
        }
        for (number, query) in QUERIES.iter().enumerate() {
            project.write(&format!("q{number}.sql"), query);
        }
        // The parents are in several files, so that several tasks have some of their rows.
        let mut parents = project.command(&["apply", "--select", "a", "--select", "b"]);
        Output::from(parents.env("PIPETREE_THRESHOLDS", "file_rows=7").output().unwrap()).ok();
    }
    here.apply(&[]).ok();
    let run = on_cluster(&there);
    let recursive = run.each("table_fqn").iter().position(|name| name.ends_with(&format!("q{}", QUERIES.len() - 1)));
    assert!(run.each("notes")[recursive.unwrap()].contains("that executors lack, such as recursion"));
    assert_eq!(notes_on_cluster(&run).len(), 1);
    for (number, query) in QUERIES.iter().enumerate() {
        let rows = format!(
            "SELECT * EXCLUDE (_inserted_at, _updated_at, _is_deleted, _execution_id, _source_system) FROM silver.q{number}"
        );
        assert_eq!(there.query(&rows), here.query(&rows), "{query}");
    }
}

#[test]
fn the_client_reads_what_executors_cannot_and_says_so() {
    let project = Project::with_system("type: csv, path: in.zip", SCD1);
    project.write("in.zip", zip(&[("in.csv", b"id,v\n1,a\n")]));
    assert_eq!(
        notes_on_cluster(&on_cluster(&project)),
        ["the client has read the extract itself, as it is in a zip archive"]
    );

    project.reconfigure(SCD1);
    project.write("in.csv", "id,v\n2,b\n");
    assert_eq!(notes_on_cluster(&on_cluster(&project)), [""; 0]);
    assert_eq!(project.rows("id, v"), ["1 | a", "2 | b"]);
}

#[test]
fn executors_read_a_bucket_in_ranges_and_the_client_does_if_they_may_not() {
    let url = Cloud::S3.new_folder();
    let key = |name: &str| object_store::path::Path::from(format!("{}/{name}", url.splitn(4, '/').last().unwrap()));
    let csv = keys(1..=900, |id| format!("\"a\n{id}\"")).into_bytes();
    let files = [("csv", csv), ("parquet", parquet(vec![ids(900)]))];

    let elsewhere = Project::empty();
    let scheduler = Server::scheduler(&elsewhere);
    let mut without_rights = scheduler.executor(&elsewhere, "work");
    without_rights.env("AWS_SECRET_ACCESS_KEY", "another");
    let _executor = Server::start(without_rights);
    for (kind, bytes) in files {
        let hash = blake3::hash(&bytes).to_string();
        Cloud::S3.wait_for(async |client| client.put(&key(&format!("in.{kind}")), bytes.into()).await.unwrap());
        let project =
            Project::with_system(&format!("type: {kind}, path: {url}/in.{kind}"), SCD1).with_thresholds(MANY_TASKS);
        let run = on_cluster(&project).counts(&[("inserted", 900)]);
        assert_eq!(notes_on_cluster(&run), [""; 0]);
        assert_eq!(run.json()["tables"][0]["source_files"][0]["blake3"], hash);

        let run = project.apply(&["--cluster", &scheduler.url()]).counts(&[("unchanged", 900)]);
        assert_eq!(notes_on_cluster(&run), [OUT_OF_REACH]);
    }
}

const OUT_OF_REACH: &str =
    "the client has read the extract itself, as an executor does not find the same files at its path";

/// To the executor, the file that takes the listed one's place is what another machine's file of that name would be.
#[tokio::test]
async fn an_executor_never_reads_another_file_than_the_client_has_listed() {
    let project = Arc::new(Project::new(SCD1));
    project.write("in.csv", "id,v\n1,a\n");
    let (meddler, once) = (project.clone(), Once::new());
    let pipeline = watched(project.pipeline(), move |path| {
        if path.ends_with(".job") {
            once.call_once(|| meddler.write("in.csv", "id,v\n2,other\n"));
        }
    });
    let mut options = pipetree::ApplyOptions::default();
    options.cluster = Some(service("PIPETREE_TEST_CLUSTER"));
    let run = pipeline.apply(&options).await.unwrap();
    assert!(run.succeeded() && format!("{run:?}").contains(OUT_OF_REACH), "{run:?}");
}

/// To the executor, a staging folder that is gone is what a warehouse on another machine's disk would be.
#[tokio::test]
async fn an_executor_that_does_not_reach_the_warehouse_fails_the_run_in_plain_words() {
    let project = Project::new(SCD1);
    project.write("in.csv", "id,v\n1,a\n");
    let staging = project.path("warehouse/bronze/t/_staging");
    let pipeline = watched(project.pipeline(), move |path| {
        if path.ends_with(".job") {
            std::fs::remove_dir_all(&staging).ok();
        }
    });
    let mut options = pipetree::ApplyOptions::default();
    options.cluster = Some(service("PIPETREE_TEST_CLUSTER"));
    let run = pipeline.apply(&options).await.unwrap();
    let told = format!("{run:?}");
    assert!(
        !run.succeeded() && told.contains("did not finish the work: an executor does not find the folder"),
        "{told}"
    );
    assert!(!told.contains("DataFusionError"), "{told}");
}
