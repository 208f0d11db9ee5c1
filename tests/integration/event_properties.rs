//! Partial updates, placeholders, truncates and remembered deletes, in any order and batching, against the model.

use std::sync::atomic::Ordering::SeqCst;

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

use crate::models::events::{Event, Options, csv, log, options, without_placeholders};
use crate::replay::{compare, step};
use crate::rounds::{LONG_SEED, round, rounds};
use crate::support::Project;
use crate::support::faults::{Fault, failing};

const BATCHES: usize = 4;

const VERSIONS: &str = "SELECT id, a, b, seen, date_part('day', _valid_from) AS f, date_part('day', _valid_to) AS t, _is_deleted \
                        FROM bronze.t WHERE _valid_to IS DISTINCT FROM _valid_from AND id >= 0";

/// Each event goes into one batch, and half of them into a second one too.
fn batches() -> impl Strategy<Value = Vec<Vec<Event>>> {
    (log(8..20), prop::collection::vec((0..BATCHES, 0..2 * BATCHES), 20)).prop_map(|(log, places)| {
        let mut batches = vec![Vec::new(); 2 * BATCHES];
        for (event, (first, second)) in log.into_iter().zip(places) {
            batches[first].insert(0, event);
            batches[second].push(event);
        }
        batches.truncate(BATCHES);
        batches
    })
}

fn feed(options: Options) -> Project {
    let order = if options.by_sequence { "sequence" } else { "time" };
    let table = options.yaml("scd2", &format!("valid_from: at, delete_time: event, order_by: {order}"));
    Project::new(&format!("source: {{ system: erp, append_repeats: true }}, {table}"))
}

/// A table that keeps only what is latest, and the condition for its active keys.
fn latest_only(options: Options, kind: usize) -> (Project, &'static str) {
    let (strategy, mode, is_active) =
        [("scd1", "hard", "TRUE"), ("scd1", "soft", "NOT _is_deleted"), ("scd2", "soft", "_is_current")][kind];
    (Project::new(&options.yaml(strategy, &format!("delete_mode: {mode}"))), is_active)
}

fn a_feed_is_the_same_in_any_order_and_batching(config: ProptestConfig) {
    proptest!(config, |(options in options(), batches in batches(), looked_at in 1..BATCHES)| {
        let project = feed(options);
        let all = "SELECT * EXCLUDE (_updated_at, _execution_id) FROM bronze.t";
        let mut then = Vec::new();
        for (run, batch) in (1..).zip(&batches) {
            project.load(csv(batch)).ok();
            prop_assert_eq!(project.query(VERSIONS), options.versions(&batches[..run].concat()), "run {}", run);
            if run == looked_at {
                then = project.query(all);
            }
        }
        project.run(&["verify"]).ok();
        let surrogate_keys = "SELECT count(*) - count(DISTINCT sk) AS repeated FROM t";
        prop_assert!(!options.is_dimension || project.query(surrogate_keys) == ["0"]);

        // Without the old files, the rows alone tell how the table was after a run.
        project.run(&["vacuum", "--retain", "0s"]).ok();
        prop_assert_eq!(project.query_with(all, &["--after-run", &format!("r{looked_at}")]), then);
        project.run(&["diff", "t"]).ok();
    });
}
rounds!(a_feed_is_the_same_in_any_order_and_batching, quick = 2, long = 24);

fn the_latest_values_are_right_or_the_run_is_refused(config: ProptestConfig) {
    proptest!(config, |(options in options(), batches in batches(), kind in 0..3_usize)| {
        let options = Options { by_sequence: true, ..options };
        let (project, is_active) = latest_only(options, kind);
        let mut taken = Vec::new();
        for batch in &batches {
            let run = project.load(csv(batch));
            if run.stderr.contains("in doubt") {
                run.fails(&["as before"]);
            } else {
                run.ok();
                taken.extend(batch);
            }
            let active = project.query(&format!("SELECT id, a, b FROM t WHERE {is_active} AND id >= 0"));
            prop_assert_eq!(active, options.latest(&taken));
        }
        project.run(&["verify"]).ok();
    });
}
rounds!(the_latest_values_are_right_or_the_run_is_refused, quick = 2, long = 24);

/// Whole rows are never refused. Each run is also tried on copies, with a fault at each of its writes.
fn no_fault_loses_a_remembered_delete(config: ProptestConfig) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    proptest!(config, |(options in options(), batches in batches(), kind in 0..2_usize)| {
        let options = Options { by_sequence: true, is_partial: false, ..options };
        let batches: Vec<_> = batches.iter().map(|batch| without_placeholders(batch)).collect();
        let (sound, is_active) = latest_only(options, kind);
        let active = |project: &Project| project.query(&format!("SELECT id, a, b FROM t WHERE {is_active} AND id >= 0"));
        sound.load(csv(&batches[0])).ok();
        sound.write("in.csv", csv(&batches[1]));
        // What is left comes last, and has older rows that only the remembered deletes keep out.
        let rest = csv(&batches[2..].concat());
        for fault in [Fault::Once, Fault::FromThenOn, Fault::AfterLanding, Fault::AsLostRace] {
            for at in 0.. {
                let project = sound.copy();
                let (pipeline, writes) = failing(project.pipeline(), at, fault);
                let run = runtime.block_on(pipeline.apply(&project.apply_options())).unwrap();
                if writes.load(SeqCst) <= at {
                    break;
                }
                if !run.succeeded() {
                    prop_assert_eq!(active(&project), options.latest(&batches[0]), "{:?} at write {}", fault, at);
                    project.apply(&[]).ok();
                }
                project.load(&rest).ok();
                prop_assert_eq!(active(&project), options.latest(&batches.concat()), "{:?} at write {}", fault, at);
            }
        }
    });
}

#[test]
#[ignore = "slow"]
fn remembered_deletes_survive_each_write_failing() {
    no_fault_loses_a_remembered_delete(round(LONG_SEED, 2));
}

fn duckdb_replays_them(config: ProptestConfig) {
    let (cases, mut runner) = (config.cases as usize, TestRunner::new(config));
    let (mut projects, mut steps) = (Vec::new(), Vec::new());
    for case in 0..cases {
        let (options, batches) = (options(), batches()).new_tree(&mut runner).unwrap().current();
        let project = if case % 2 == 0 { feed(options) } else { latest_only(options, case / 2 % 3).0 };
        steps.extend(batches.iter().enumerate().map(|(day, batch)| step(&project, day, &csv(batch))));
        projects.push(project);
    }
    compare(&steps);
}
rounds!(duckdb_replays_them, quick = 2, long = 8);
