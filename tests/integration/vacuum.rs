//! Compaction, orphans and checkpoints.

use std::sync::Arc;

use crate::support::faults::watched;
use crate::support::{Project, SCD2, python};

#[test]
#[ignore = "slow"]
fn a_long_history_is_checkpointed_compacted_and_still_plain_delta() {
    let project = Project::with_system("type: csv, path: \"in/{date}.csv\"", SCD2);
    (1..=23).for_each(|day| {
        project
            .write(&format!("in/2025-01-{day:02}.csv"), format!("id,v,at\n1,{day},2025-01-01 00:00:00.000{day:03}\n"))
    });
    project.apply(&[]).ok();
    assert!(project.path("warehouse/bronze/t/_delta_log/00000000000000000020.checkpoint.parquet").exists());
    let rows = project.rows("*");
    project.unchanged_by(|| {
        project
            .run(&["vacuum", "--dry-run", "--retain", "0s"])
            .says(&["would compact 22 small file(s), would remove 22"])
    });
    project.run(&["vacuum"]).says(&["bronze.t: compacted 22 small file(s), removed 0"]);
    project.run(&["vacuum", "--retain", "0s"]).says(&["bronze.t: compacted 0 small file(s), removed 44"]);
    assert_eq!((project.rows("*"), project.data_files().len()), (rows, 2));
    assert_eq!(
        python("read_table.py", &[&project.table()]).stdout,
        "23 rows, 1 with the greatest time, reader version 3\n"
    );
}

#[test]
#[ignore = "slow"]
fn old_checkpoints_go_and_every_version_can_still_be_read() {
    let project = Project::with_system("type: csv, path: \"in/{date}.csv\"", "strategy: append");
    for (month, day) in (1..=3).flat_map(|month| (1..=21).map(move |day| (month, day))) {
        project.write(&format!("in/2025-{month:02}-{day:02}.csv"), format!("month,day\n{month},{day}\n"));
    }
    let runs = project.apply(&[]).ok().each("_execution_id");
    let checkpoints = || {
        let names = project.files("warehouse/bronze/t/_delta_log");
        let version = |name: &String| name.strip_suffix(".checkpoint.parquet")?.rsplit('/').next()?.parse().ok();
        names.iter().filter_map(version).collect::<Vec<u64>>()
    };
    project.run(&["vacuum"]).ok();
    assert_eq!(checkpoints(), [20, 40, 60]);

    let newest = project.path("warehouse/bronze/t/_delta_log/00000000000000000060.checkpoint.parquet");
    std::fs::File::options().write(true).open(newest).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    project.run(&["vacuum"]).says(&["bronze.t: compacted 0 small file(s), removed 1 "]);
    assert_eq!(checkpoints(), [40, 60]);
    assert_eq!(project.rows("count(*)"), ["63"]);
    project.run(&["restore", "--to-run", &runs[25]]).ok();
    assert_eq!(project.rows("count(*), max(100 * month + day)"), ["26 | 205"]);
}

#[tokio::test]
async fn orphans_go_and_the_files_of_a_run_in_progress_and_of_others_stay() {
    let project = Arc::new(Project::new(SCD2));
    project.load("id,v\n1,a\n").ok();
    let orphan =
        |version| format!("warehouse/bronze/t/_is_current=true/part-v{version}-{}-00000.parquet", "0".repeat(32));
    [orphan(0), orphan(1), "warehouse/bronze/t/notes.txt".into()].iter().for_each(|name| project.write(name, "x"));
    project.run(&["vacuum"]).says(&["bronze.t: compacted 0 small file(s), removed 0"]);
    project.run(&["vacuum", "--retain", "0s"]).says(&["bronze.t: compacted 0 small file(s), removed 2"]);

    project.write("in.csv", "id,v\n1,b\n");
    let cleaner = project.clone();
    let pipeline = watched(project.pipeline(), move |path| {
        if path.contains("bronze/t/_delta_log") {
            cleaner.run(&["vacuum", "--retain", "0s"]).says(&["bronze.t: compacted 0 small file(s), removed 0"]);
        }
    });
    assert_eq!(pipeline.apply(&pipetree::ApplyOptions::default()).await.unwrap().tables[0].attempts, 1);
    assert_eq!(project.rows("v"), ["a", "b"]);
    assert!(project.has_file("warehouse/bronze/t/notes.txt"));
}
