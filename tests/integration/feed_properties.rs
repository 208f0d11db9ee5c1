//! Random change feeds through the engine and through the model.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::sample::Index;

use crate::models::feed::{Model, csv, events, options};
use crate::rounds::rounds;
use crate::support::Project;

fn the_sql_and_the_model_agree_on_each_run_and_on_the_past(config: ProptestConfig) {
    proptest!(config, |(
        options in options(),
        batches in prop::collection::vec(events(0..9), 2..5),
        looked_at: Index
    )| {
        let (project, mut model) = (Project::new(&options.yaml()), Model::new(options));
        let mut after_each_run = Vec::new();
        for batch in &batches {
            let counts = model.apply(batch);
            project.load(csv(batch)).counts(&counts);
            prop_assert_eq!(project.rows(&format!("{}, _execution_id", options.columns())), model.table(true));
            after_each_run.push((model.table(false), counts));
        }
        project.run(&["verify"]).ok();

        // Without the old files, the rows alone tell how the table was after a run, and what that run did.
        project.run(&["vacuum", "--retain", "0s"]).ok();
        let at = looked_at.index(batches.len() - 1);
        let (run, (rows, counts)) = (format!("r{}", at + 1), &after_each_run[at]);
        let query = format!("SELECT {} FROM bronze.t", options.columns());
        prop_assert_eq!(&project.query_with(&query, &["--after-run", &run]), rows);
        let changes = project.run(&["diff", "t", "--run", &run, "--format", "json"]).ok().json();
        for (kind, count) in counts.iter().filter(|(kind, _)| !["unchanged", "duplicates_dropped"].contains(kind)) {
            let listed = changes.as_array().unwrap().iter().filter(|change| change["change"] == *kind).count();
            prop_assert_eq!(listed as i64, *count, "{}", kind);
        }
    });
}
rounds!(the_sql_and_the_model_agree_on_each_run_and_on_the_past, quick = 2, long = 10);

fn order_batching_and_repeats_never_matter(config: ProptestConfig) {
    proptest!(config, |(
        options in options(),
        events in events(6..20),
        places in prop::collection::vec((0..3_usize, 0..6_usize), 20)
    )| {
        let distinct: BTreeMap<_, _> = events.iter().map(|event| ((options.key(event), event.day), *event)).collect();
        let at_once: Vec<_> = distinct.into_values().collect();
        // Each event goes into one batch, and half of them into a second one too.
        let mut batches = vec![Vec::new(); 6];
        for (event, (first, second)) in at_once.iter().zip(places) {
            batches[first].insert(0, *event);
            batches[second].push(*event);
        }

        let (clean, scattered) = (Project::new(&options.yaml()), Project::new(&options.yaml()));
        clean.load(csv(&at_once)).ok();
        for batch in &batches[..3] {
            scattered.load(csv(batch)).ok();
        }
        let columns = "a, b, v, gone, seq, _valid_from, _valid_to, _is_deleted, _is_current";
        prop_assert_eq!(scattered.rows(columns), clean.rows(columns));
        scattered.run(&["verify"]).ok();
    });
}
rounds!(order_batching_and_repeats_never_matter, quick = 1, long = 6);

/// An event's key is `None` for a truncate, and its value is `None` for a delete. Its place in the list is its sequence.
type Happening = (Option<u8>, Option<u8>, u8);

/// The versions that were valid, as `key | value | first day | last day | deleted`. `log` is in the order of time.
fn versions_of(log: &[Happening]) -> Vec<String> {
    let mut versions = Vec::new();
    for key in 0..3 {
        // Of the events of one day, the last holds.
        let mut by_day = BTreeMap::new();
        for &(of, value, day) in log.iter().filter(|(of, ..)| of.is_none_or(|of| of == key)) {
            by_day.insert(day, of.and(value));
        }
        for (&day, value) in &by_day {
            let Some(value) = value else { continue };
            let next = by_day.range(day + 1..).next();
            let until = next.map_or("NULL".to_owned(), |(day, _)| day.to_string());
            versions.push(format!(
                "{key} | {value} | {day} | {until} | {}",
                next.is_some_and(|(_, value)| value.is_none())
            ));
        }
    }
    versions
}

fn truncates_hold_in_any_order_and_batching(config: ProptestConfig) {
    let happening = (prop::option::weighted(0.75, 0..3_u8), prop::option::weighted(0.8, 0..3_u8), 1..7_u8);
    proptest!(config, |(
        mut log in prop::collection::vec(happening, 8..20),
        places in prop::collection::vec((0..4_usize, 0..8_usize), 20)
    )| {
        log.sort_by_key(|(.., day)| *day);
        let mut batches = vec![String::new(); 8];
        for (sequence, (&(key, value, day), (first, second))) in log.iter().zip(places).enumerate() {
            let op = if key.is_none() { "T" } else if value.is_none() { "D" } else { "I" };
            let [key, value] = [key, key.and(value)].map(|cell| cell.map(|cell| cell.to_string()).unwrap_or_default());
            let line = format!("{key},{value},{op},{sequence},2025-03-0{day}\n");
            batches[first].insert_str(0, &line);
            batches[second].push_str(&line);
        }

        let project = Project::new(
            "source: { system: erp, append_repeats: true }, strategy: scd2, business_key: [id], surrogate_key: sk, \
             columns: { id: int, v: int, op: string, seq: int, at: date }, merge: { valid_from: at, sequence_by: [seq], \
             delete_when: \"op = 'D'\", truncate_when: \"op = 'T'\", delete_time: event }",
        );
        for batch in &batches[..4] {
            project.load(format!("id,v,op,seq,at\n{batch}")).ok();
        }
        let valid = "SELECT id, v, date_part('day', _valid_from) AS f, date_part('day', _valid_to) AS t, _is_deleted \
                     FROM t WHERE _valid_to IS DISTINCT FROM _valid_from";
        let mut expected = versions_of(&log);
        expected.sort();
        prop_assert_eq!(project.query(valid), expected);
        project.run(&["verify"]).ok();
    });
}
rounds!(truncates_hold_in_any_order_and_batching, quick = 2, long = 16);
