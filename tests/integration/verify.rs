//! `verify` finds each kind of damage. Python's `deltalake` does the damage, as another tool might.

use crate::support::{Project, SCD1, SCD2, python};

fn check_damages(table: &str, deliveries: &[&str], damages: &[(&str, &str)]) {
    let projects: Vec<_> = damages.iter().map(|_| Project::new(table)).collect();
    for project in &projects {
        deliveries.iter().for_each(|csv| drop(project.load(csv).ok()));
    }
    projects[0].run(&["verify"]).says(&["bronze.t: ok"]);
    let tables: Vec<_> = projects.iter().map(Project::table).collect();
    python(
        "damage.py",
        &tables.iter().zip(damages).flat_map(|(table, (sql, _))| [table.as_str(), sql]).collect::<Vec<_>>(),
    );
    for (project, (sql, finding)) in projects.iter().zip(damages) {
        project.run(&["verify"]).fails(&["another tool has changed rows"]);
        project.run(&["recover", "t", "--accept"]).ok();
        let found = project.run(&["verify"]).fails(&["bronze.t"]);
        assert!(found.stdout.contains(finding) || found.stderr.contains(finding), "{sql}: {found:?}");
    }
}

#[test]
#[ignore = "slow"]
fn damaged_scd2_tables() {
    check_damages(
        &format!("{SCD2}, surrogate_key: sk, unknown_member: true"),
        &["id,v\n1,a\n2,b\n", "id,v\n1,c\n"],
        &[
            ("UPDATE t SET id = 1 WHERE id = 2", "repeated_keys"),
            ("UPDATE t SET _valid_to = _valid_to + INTERVAL 1 HOUR", "overlapping_versions"),
            ("UPDATE t SET _is_deleted = true WHERE id = 2", "wrong_flags"),
            ("UPDATE t SET _valid_to = _valid_from WHERE id = 2", "wrong_flags"),
            ("UPDATE t SET sk = 1 WHERE id = 2", "wrong_surrogates"),
            ("DELETE FROM t WHERE id = -1", "wrong_unknown_member"),
        ],
    );
}

#[test]
#[ignore = "slow"]
fn damaged_scd1_tables() {
    check_damages(
        SCD1,
        &["id\n1\n"],
        &[("INSERT INTO t FROM t", "repeated_keys"), ("UPDATE t SET _execution_id = NULL", "wrong_flags")],
    );
}

#[test]
#[ignore = "slow"]
fn damaged_timelines() {
    check_damages(
        "strategy: timeline",
        &["v,TIMESTAMP\na,1\nb,3\nc,5\n"],
        &[
            ("UPDATE t SET v = 'a' WHERE v = 'b'", "split_stretches"),
            ("INSERT INTO t VALUES ('c', 1, 5, 2)", "split_stretches"),
            ("UPDATE t SET TO_TIMESTAMP = 4 WHERE v = 'b'", "wrong_stretches"),
            ("UPDATE t SET COUNT = 0", "wrong_stretches"),
        ],
    );
}

#[test]
fn a_missing_file_and_a_broken_list_of_timestamps() {
    let project = Project::new("strategy: timeline");
    project.load("v,TIMESTAMP\na,1\na,3\n").ok();
    project.rewrite_commit(0, |text| text.replace("[1,3]\"", "[3,1]\""));
    project.run(&["verify"]).fails(&["adp.timestamps is not in ascending order"]);
    project.unchanged_by(|| project.load("v,TIMESTAMP\na,4\n").fails(&["adp.timestamps"]));
    project.run(&["timeline", "timestamps", &project.table(), "--set", "1,3"]).ok();
    project.run(&["verify"]).ok();
    std::fs::remove_file(project.path(&project.data_files()[0])).unwrap();
    project.run(&["verify"]).fails(&["missing"]);
}
