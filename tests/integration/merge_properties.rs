//! Random histories through the engine and through the row-by-row model.

use proptest::prelude::*;

use crate::models::checks;
use crate::models::merge::{self, Model};
use crate::rounds::rounds;
use crate::support::Project;

fn the_sql_and_the_model_agree(config: ProptestConfig) {
    proptest!(config, |(options in merge::options(), history in merge::history())| {
        let (project, mut model) = (Project::new(&options.yaml()), Model::new(&options));
        let mut exists = false;
        for rows in &history {
            let done = project.load(merge::csv(rows));
            match model.apply(rows) {
                Ok(counts) => {
                    exists = true;
                    done.counts(&counts.into_iter().chain([("rows_read", rows.len() as i64)]).collect::<Vec<_>>());
                }
                Err(kind) => drop(done.fails(&[kind])),
            }
            if exists {
                prop_assert_eq!(project.rows("*"), model.table());
            }
        }
        project.run(&["verify"]).ok();
    });
}
rounds!(the_sql_and_the_model_agree, quick = 3, long = 32);

fn they_agree_under_checks_and_a_held_key_stays_as_it_is(config: ProptestConfig) {
    proptest!(config, |(
        options in merge::options(),
        screen in checks::screen(),
        history in checks::history()
    )| {
        let project = Project::new(&format!("{}, {}", screen.yaml(), options.yaml()));
        let (mut model, mut exists, mut all_quarantined) = (Model::new(&options), false, 0);
        for lines in &history {
            let (done, screened) = (project.load(screen.csv(lines)), screen.apply(&options, lines));
            let merged = model.clone().apply_holding(&screened.passed, &|key| screened.holds(key));
            // Tied rows are found before the quarantined ones are counted.
            if screened.is_refused || (screen.has_too_many(&screened) && merged != Err("DataError")) {
                model.pass_over();
                done.fails(&["CheckError"]);
            } else {
                match model.apply_holding(&screened.passed, &|key| screened.holds(key)) {
                    Ok(counts) => {
                        (exists, all_quarantined) = (true, all_quarantined + screened.held.len());
                        let done = done.counts(&counts.into_iter().collect::<Vec<_>>());
                        assert_accounts_for_each_row(&done.json()["tables"][0], &screened, lines.len());
                    }
                    Err(kind) => drop(done.fails(&[kind])),
                }
            }
            if exists {
                prop_assert_eq!(project.rows("*"), model.table());
            }
        }
        prop_assert_eq!(project.query("SELECT count(*) FROM _meta.quarantine"), [(all_quarantined + model.conflicts).to_string()]);
        project.run(&["verify"]).ok();
    });
}
rounds!(they_agree_under_checks_and_a_held_key_stays_as_it_is, quick = 2, long = 32);

#[track_caller]
fn assert_accounts_for_each_row(run: &serde_json::Value, screened: &checks::Screened, delivered: usize) {
    let count = |name: &str| run[name].as_u64().unwrap() as usize;
    assert_eq!((count("quarantined"), count("rows_filtered")), (screened.held.len(), screened.filtered));
    assert_eq!(count("rows_read") + count("rows_filtered"), delivered);
    let dropped = ["quarantined", "null_keys_dropped", "deletes_ignored", "duplicates_dropped"];
    let merged = ["inserted", "updated", "deleted", "late", "unchanged"];
    let accounted: usize = dropped.into_iter().chain(merged).map(count).sum();
    assert_eq!(accounted - count("snapshot_deleted"), count("rows_read"));

    let checks = run["checks"].as_array().unwrap().iter();
    let failures: Vec<_> = checks
        .map(|check| (check["name"].as_str().unwrap(), check["failed_rows"].as_u64().unwrap() as usize))
        .collect();
    assert_eq!(failures, screened.failures);
}
