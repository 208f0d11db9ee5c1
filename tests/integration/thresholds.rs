//! With lower thresholds, 200 rows reach the code for large tables.

use crate::support::files::{keys, rows_of};
use crate::support::ways::Ways;
use crate::support::{Project, SCD1, SNAPSHOT};

fn extract(day: usize) -> String {
    keys((1..=200).filter(|id| day == 1 || id % 50 != 0), |id| (if id % 10 == 1 { day } else { 1 }).to_string())
}

/// Loads two days in one of the ways in which the stories run, and gives the engine's ways on the second.
fn load_twice(ways: &str) -> (Project, Vec<String>) {
    let project = Project::in_ways(Ways::default().and(ways));
    project.reconfigure(SNAPSHOT);
    project.load(extract(1)).counts(&[("inserted", 200)]);
    project.write("in.csv", extract(2));
    let applied = project.apply(&["-vv"]).counts(&[("updated", 20), ("deleted", 4), ("unchanged", 176)]);
    assert_eq!(project.query("SELECT id, v FROM t WHERE _is_current"), rows_of(&extract(2)));
    assert_eq!(
        project.query("SELECT _is_deleted, count(*) FROM t WHERE NOT _is_current GROUP BY 1"),
        ["false | 20", "true | 4"]
    );
    project.run(&["verify"]).ok();
    let ways = applied.ways_of("bronze.t").into_iter().map(str::to_owned).collect();
    (project, ways)
}

#[test]
fn on_32_cores_they_go_to_many_partitions_and_files() {
    let (project, _) = load_twice("cores");
    let first_day = project.data_files().iter().filter(|name| name.contains("/part-v0-")).count();
    assert!(first_day >= 200 / 3, "{first_day}");
    project.run(&["plan", "--explain"]).says(&["RoundRobinBatch(32)"]);
}

#[test]
fn without_memory_they_go_to_disk_and_into_buckets() {
    let (_, ways) = load_twice("spill");
    assert!(ways.contains(&"spill".into()) && ways.contains(&"split".into()), "{ways:?}");
}

#[test]
fn with_the_usual_thresholds_they_do_neither() {
    let (project, ways) = load_twice("");
    assert!(!ways.contains(&"spill".into()) && !ways.contains(&"split".into()), "{ways:?}");
    assert_eq!(project.data_files().len(), 3);
}

#[test]
fn a_faulty_setting_is_refused() {
    for (setting, text) in [
        ("core=2", "names `core`"),
        ("cores", "cores takes a number from 1 to 256"),
        ("batch_rows=0", "from 1 to 8192"),
        ("file_rows=250001", "from 1 to 250000"),
    ] {
        let project = Project::new(SCD1).with_thresholds(setting);
        project.load("id\n1\n").fails(&["PIPETREE_THRESHOLDS", text]);
        assert_eq!(project.data_files(), [""; 0]);
    }
}

#[test]
fn an_unchanged_extract_writes_no_data_file_with_few_cores_or_many() {
    let mut counts = Vec::new();
    for cores in [2, 32] {
        for vectors in [false, true] {
            let thresholds = format!("cores={cores},parallel_rows=1,batch_rows=4,chunk_bytes=64,file_rows=100");
            let project = Project::in_ways(Ways::default()).with_thresholds(&thresholds);
            project.reconfigure(&format!("{SNAPSHOT}, deletion_vectors: {vectors}"));
            project.load(extract(1)).ok();
            counts.push(project.data_files().len());
            project.load(extract(2)).ok();
            for _ in 0..2 {
                project.unchanged_by(|| project.load(extract(2)).counts(&[("unchanged", 196)]));
            }
        }
    }
    assert!(counts.iter().all(|count| (2..=4).contains(count)), "200 rows are in {counts:?} files");
}
