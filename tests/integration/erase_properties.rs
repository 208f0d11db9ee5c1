//! A text is planted in one key's rows, a random history runs, and the key is erased.

use pipetree::{ApplyOptions, RestoreOptions, VacuumOptions};
use proptest::prelude::*;
use proptest::sample::Index;

use crate::rounds::rounds;
use crate::support::{Project, python};

const TABLES: [&str; 7] = [
    "business_key: [id], strategy: scd2, surrogate_key: sk, unknown_member: true, merge: { snapshot: true, snapshot_max_missing_ratio: 1 }",
    "business_key: [id], strategy: scd2, merge: { valid_from: day }",
    "business_key: [id], strategy: scd1, merge: { snapshot: true, snapshot_max_missing_ratio: 1, delete_mode: hard }",
    "business_key: [id], strategy: scd1, merge: { sequence_by: [day] }",
    "strategy: timeline",
    "strategy: append",
    "strategy: replace",
];

#[derive(Debug, Clone)]
enum Event {
    /// For each of the keys 1 to 5, its variant if it is delivered. The person has the key 3.
    Load([Option<u8>; 5]),
    /// The person's row has a value that does not fit, which fails the run or is quarantined.
    Spoiled {
        is_quarantined: bool,
    },
    /// Enough runs for a checkpoint.
    Idle,
    Restore(Index),
    Vacuum,
    Init,
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        6 => prop::array::uniform5(prop::option::weighted(0.8, 0..3_u8)).prop_map(Event::Load),
        2 => any::<bool>().prop_map(|is_quarantined| Event::Spoiled { is_quarantined }),
        1 => Just(Event::Idle),
        2 => any::<Index>().prop_map(Event::Restore),
        1 => Just(Event::Vacuum),
        1 => Just(Event::Init),
    ]
}

/// The person's variants are a file's least value, one in its middle, and its greatest.
fn extract(variants: [Option<u8>; 5], day: usize) -> String {
    let mut text = "id,mail,age,day\n6,m6,1,2025-01-01\n".to_owned();
    for (id, variant) in (1..).zip(variants) {
        let Some(variant) = variant else { continue };
        let planted = format!("{}-planted", ["a", "m3", "z"][usize::from(variant)]);
        let mail = if id == 3 { planted } else { format!("m{id}{variant}") };
        text += &format!("{id},{mail},{},2025-01-{:02}\n", variant % 2, day + 1);
    }
    text
}

async fn live_through(project: &Project, table: &str, events: &[Event]) {
    let configure = |is_quarantined: bool| {
        let on_bad_row = if is_quarantined && !table.contains("timeline") { "quarantine" } else { "fail" };
        let source = format!("source: {{ system: erp, on_bad_row: {on_bad_row} }}, max_quarantined_ratio: 1");
        project.reconfigure(&format!("{table}, {source}, columns: {{ age: int }}"));
    };
    let apply = async |init: bool| {
        let mut options = ApplyOptions::default();
        options.init = init;
        project.pipeline().apply(&options).await.unwrap()
    };
    configure(false);
    project.write("in.csv", extract([Some(0); 5], 0));
    let mut runs = vec![apply(false).await.execution_id];
    for (day, event) in (1..).zip(events) {
        match event {
            Event::Load(variants) => {
                project.write("in.csv", extract(*variants, day));
                runs.push(apply(false).await.execution_id);
            }
            Event::Spoiled { is_quarantined } => {
                let sound = project.read("in.csv");
                configure(*is_quarantined);
                project.write("in.csv", format!("{sound}3,m,age-planted,2025-01-01\n"));
                apply(false).await;
                project.write("in.csv", sound);
            }
            Event::Idle => {
                for _ in 0..20 {
                    assert!(apply(false).await.succeeded());
                }
            }
            // A run that `vacuum` has put out of reach is refused.
            Event::Restore(run) => _ = project.pipeline().restore(*run.get(&runs), &RestoreOptions::default()).await,
            Event::Vacuum => {
                let mut options = VacuumOptions::default();
                options.retain = std::time::Duration::ZERO;
                project.pipeline().vacuum(&options).await.unwrap();
            }
            Event::Init => assert!(apply(true).await.succeeded()),
        }
    }
}

fn no_file_holds_the_text_and_all_other_rows_are_unchanged(config: ProptestConfig) {
    proptest!(config, |(
        table in prop::sample::select(&TABLES[..]),
        has_vectors: bool,
        erases_column: bool,
        events in prop::collection::vec(event(), 3..9)
    )| {
        let can_mark = !table.contains("append") && !table.contains("replace");
        let table = format!("{table}, deletion_vectors: {}", has_vectors && can_mark);
        let project = Project::new(&table);
        tokio::runtime::Runtime::new().unwrap().block_on(live_through(&project, &table, &events));
        let others = project.query("SELECT * FROM t WHERE id <> 3");
        let own_rest = project.query("SELECT * EXCLUDE (mail) FROM t WHERE id = 3");
        let runs = project.query("SELECT * EXCLUDE (error_message, notes, quoted) FROM _meta.pipeline_run_log");
        prop_assert!(!project.traces_of("planted").is_empty());

        let columns: &[&str] = if erases_column { &["--columns", "mail"] } else { &[] };
        project.run(&[&["erase", "t", "--key", "id=3"], columns].concat()).ok();
        project.has_no_trace_of("planted");
        prop_assert_eq!(project.query("SELECT * FROM t WHERE id <> 3"), others);
        // A timeline's stretches may have been joined.
        if !(erases_column && table.contains("timeline")) {
            let expected = if erases_column { own_rest } else { Vec::new() };
            prop_assert_eq!(project.query("SELECT * EXCLUDE (mail) FROM t WHERE id = 3"), expected);
        }
        let earlier = "SELECT * EXCLUDE (error_message, notes, quoted) FROM _meta.pipeline_run_log WHERE operation <> 'erase'";
        prop_assert_eq!(project.query(earlier), runs);
        project.run(&["verify"]).ok();
        let read = python("read_columns.py", &[&project.table(), "id, mail"]).stdout;
        prop_assert_eq!(read.lines().collect::<Vec<_>>(), project.rows("id, mail"));

        project.load(extract([Some(2); 5], 20)).ok();
        project.has_no_trace_of("planted");
    });
}
rounds!(no_file_holds_the_text_and_all_other_rows_are_unchanged, quick = 1, long = 12);
