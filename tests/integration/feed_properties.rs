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
