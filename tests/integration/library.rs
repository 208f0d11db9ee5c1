//! Each command is a method that gives data, on whatever runtime the caller has.

use std::error::Error as _;
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use arrow::array::RecordBatchIterator;
use futures::TryStreamExt;
use pipetree::datafusion::execution::memory_pool::MemoryLimit;
use pipetree::datafusion::prelude::SessionContext;
use pipetree::timeline::{self, TransformOptions};
use pipetree::{
    ApplyOptions, ChangeKind, ErrorKind, Event, LogOptions, NewOptions, Pipeline, PlanOptions, QueryOptions,
    RestoreOptions, Selection, VacuumOptions,
};

use crate::support::{Project, SNAPSHOT};

const CONFIG: &str = "
systems: { erp: { type: csv, path: in.csv } }
bronze:
  tables:
    t: { source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }, tags: [daily] }
";

async fn load(project: &Project, pipeline: &Pipeline, csv: &str) -> i64 {
    project.write("in.csv", csv);
    let run = pipeline.apply(&ApplyOptions::default()).await.unwrap();
    assert!(run.succeeded(), "{run:?}");
    run.execution_id
}

#[tokio::test]
async fn a_program_can_do_all_that_the_commands_do_without_a_config_file() {
    let project = Project::empty();
    let pipeline = Pipeline::from_yaml(CONFIG, project.path("")).unwrap();
    let all = Selection::default();
    assert_eq!(pipeline.graph(&all).unwrap()[0].strategy, "scd2");
    assert_eq!(pipeline.tags()["daily"], ["bronze.t"]);

    let first = load(&project, &pipeline, "id,v\n1,a\n2,b\n").await;
    let second = load(&project, &pipeline, "id,v\n1,c\n2,b\n").await;
    let log = pipeline.log(&LogOptions::default()).await.unwrap();
    assert_eq!(
        log.iter().map(|row| (row.execution_id, row.counts.updated)).collect::<Vec<_>>(),
        [(second, 1), (first, 0)]
    );
    let plan = pipeline.plan(&PlanOptions::default()).await.unwrap().tables.remove(0);
    assert_eq!(pipeline.executed_sql(second, &[]).await.unwrap(), [plan.sql]);

    let life = pipeline.history("t", &[("id".into(), "1".into())]).await.unwrap();
    assert_eq!(life.iter().map(|event| event.change).collect::<Vec<_>>(), [ChangeKind::Inserted, ChangeKind::Updated]);
    let changes: Vec<_> = pipeline.diff("t", Some(second)).await.unwrap().try_collect().await.unwrap();
    let of_last_run: Vec<_> = pipeline.diff("t", None).await.unwrap().try_collect().await.unwrap();
    assert_eq!(serde_json::json!(of_last_run), serde_json::json!(changes));
    assert_eq!(serde_json::json!(changes[0].key), serde_json::json!({ "id": 1 }));
    assert_eq!(changes.len(), 1);
    assert!(pipeline.report().await.unwrap().contains("bronze.t"));

    assert!(pipeline.restore(first, &RestoreOptions::default()).await.unwrap().succeeded());
    let mut vacuum = VacuumOptions::default();
    vacuum.retain = Duration::ZERO;
    assert_eq!(pipeline.vacuum(&vacuum).await.unwrap().remove(0).outcome.unwrap().removed.len(), 2);
    let verified = pipeline.verify(&all).await.unwrap().remove(0).outcome.unwrap();
    assert_eq!((verified.rows, verified.broken.len()), (Some(2), 0));
    assert!(pipeline.recover("t", true).await.unwrap().is_none());

    let extract = project.path("in.csv").display().to_string();
    let created = Pipeline::create(project.path("new.yaml"), &[extract], &NewOptions::default()).await.unwrap();
    assert_eq!((created[0].rows, created[0].key.as_slice()), (2, ["id".to_owned()].as_slice()));
}

#[test]
fn an_error_has_its_details_and_its_cause() {
    let project = Project::empty();
    let misspelt = CONFIG.replace("tags:", "tagz:").replace("type: csv", "type: cvs");
    let error = Pipeline::from_yaml(&misspelt, project.path("")).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Config);
    let details = error.details().join("\n");
    assert!(details.contains("line 2: systems.erp.type") && details.contains("did you mean `tags`"), "{details}");

    let error = Pipeline::load(project.path("")).unwrap_err();
    let cause = error.source().unwrap().downcast_ref::<std::io::Error>().unwrap();
    assert_eq!(cause.kind(), std::io::ErrorKind::IsADirectory);
}

#[tokio::test]
async fn a_panic_in_a_load_is_an_internal_error_of_that_table() {
    let project = Project::new(SNAPSHOT);
    project.write("in.csv", "id\n1\n");
    let mut options = ApplyOptions::default();
    options.observer = Some(Arc::new(|event| assert!(!matches!(event, Event::Writing { .. }), "a bug")));
    let run = project.pipeline().apply(&options).await.unwrap();
    assert_eq!(run.tables[0].error_type.as_deref(), Some("InternalError"));
    assert_eq!(project.data_files(), Vec::<String>::new());
}

/// The load stands still until the caller's only thread answers, which it could not do if the load ran on it.
#[tokio::test(flavor = "current_thread")]
async fn a_load_leaves_the_thread_of_its_caller_free() {
    let project = Project::new(SNAPSHOT);
    project.write("in.csv", "id\n1\n");
    let (ask, mut questions) = tokio::sync::mpsc::unbounded_channel::<mpsc::Sender<()>>();
    let answered = Arc::new(Mutex::new(Vec::new()));
    let (mut options, record) = (ApplyOptions::default(), answered.clone());
    options.observer = Some(Arc::new(move |_| {
        let (answer, waiting) = mpsc::channel();
        ask.send(answer).unwrap();
        record.lock().unwrap().push(waiting.recv_timeout(Duration::from_secs(20)).is_ok());
    }));
    tokio::spawn(async move {
        while let Some(answer) = questions.recv().await {
            answer.send(()).ok();
        }
    });
    assert!(project.pipeline().apply(&options).await.unwrap().succeeded());
    let answered = answered.lock().unwrap();
    assert!(answered.len() > 10 && !answered.contains(&false), "{answered:?}");
}

#[test]
fn a_wide_table_needs_no_large_stack_of_its_caller() {
    let project = Project::new(SNAPSHOT);
    let names: Vec<_> = (1..150).map(|number| format!("c{number}")).collect();
    let work = move || {
        tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(async {
            let pipeline = project.pipeline();
            for value in [",a", ",b"] {
                load(&project, &pipeline, &format!("id,{}\n1{}\n", names.join(","), value.repeat(names.len()))).await;
            }
            let sql = format!("SELECT * FROM t WHERE {} = 'b'", names.join(" = 'b' OR "));
            pipeline.query(&sql, None).await.unwrap().collect().await.unwrap()
        })
    };
    let batches = std::thread::Builder::new().stack_size(2 << 20).spawn(work).unwrap().join().unwrap();
    assert_eq!(batches.iter().map(|batch| batch.num_rows()).sum::<usize>(), 1);
}

#[tokio::test]
#[ignore = "slow"]
async fn a_query_and_a_timeline_keep_to_their_memory_limit() {
    let project = Project::empty();
    let pipeline = Pipeline::from_yaml(CONFIG, project.path("")).unwrap();
    // One list of all values cannot spill, so it shows which limit is in force.
    let sql = "SELECT cardinality(array_agg(value)) FROM generate_series(1, 20000000)";
    pipeline.query(sql, None).await.unwrap().collect().await.unwrap();
    let mut options = QueryOptions::default();
    options.memory_limit = Some(1 << 20);
    let error = pipetree::Error::from(pipeline.query(sql, Some(&options)).await.unwrap().collect().await.unwrap_err());
    assert!(error.help().unwrap().contains("--memory-limit"), "{error:?}");

    let copies = r#"SELECT value / 2 AS item, value % 2 AS "TIMESTAMP" FROM generate_series(0, 99999)"#;
    let snapshots = SessionContext::new().sql(copies).await.unwrap();
    let mut options = TransformOptions::new();
    options.memory_limit = Some(1 << 20);
    let stored = timeline::create_timeline(snapshots, &project.table(), &options).await.unwrap();
    assert!(matches!(stored.task_ctx().memory_pool().memory_limit(), MemoryLimit::Finite(bytes) if bytes <= 1 << 20));
    assert_eq!(stored.count().await.unwrap(), 50_000);
}

#[tokio::test]
async fn given_rows_take_the_place_of_an_extract_unless_their_stream_is_faulty() {
    let project = Project::new(SNAPSHOT);
    project.load("id,v\n1,a\n2,b\n").ok();
    let pipeline = Pipeline::load(project.path("pipeline.yaml")).unwrap();
    let rows = SessionContext::new().sql("SELECT * FROM (VALUES (1, 'a'), (2, 'c')) AS t (id, v)").await.unwrap();
    let rows = rows.collect().await.unwrap().remove(0);
    let with = |batches| pipeline.clone().with_rows("t", RecordBatchIterator::new(batches, rows.schema()));

    let fewer_columns = with(vec![Ok(rows.clone()), rows.project(&[1])]).unwrap_err();
    assert_eq!(fewer_columns.message(), "bronze.t: the given frame changes its columns after 2 row(s)");
    let run = with(vec![Ok(rows.clone())]).unwrap().apply(&ApplyOptions::default()).await.unwrap();
    assert_eq!((run.tables[0].counts.updated, run.tables[0].counts.unchanged), (1, 1));
}
