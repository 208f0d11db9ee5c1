//! Random histories through the engine and through the row-by-row model.

use proptest::prelude::*;

use crate::support::model::{self, Model};
use crate::support::{Project, seeded};

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn the_sql_and_the_model_agree(options in model::options(), history in model::history()) {
        let (project, mut model) = (Project::new(&options.yaml()), Model::new(&options));
        let mut exists = false;
        for rows in &history {
            let done = project.load(model::csv(rows));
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
    }
}
