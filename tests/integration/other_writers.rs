//! What other tools do to the tables. Upkeep is welcome, and an edit of rows is refused until it is undone or accepted.

use crate::support::ways::Ways;
use crate::support::{Output, Project, SCD1, SNAPSHOT, python};

/// The script needs a folder, and `deltalake` cannot change a table that has deletion vectors.
fn project(table: &str) -> Project {
    let project = Project::in_ways(Ways::default());
    project.reconfigure(table);
    project
}

fn other_tool(project: &Project, table: &str, action: &str) -> Output {
    python("other_writer.py", &[project.path(format!("warehouse/{table}")).to_str().unwrap(), action])
}

#[test]
fn an_edit_fails_apply_and_verify_until_it_is_undone_or_accepted() {
    let project = project(SNAPSHOT);
    project.load("id,v\n1,a\n2,b\n").ok();
    other_tool(&project, "bronze/t", "update");
    let refusal = ["another tool has changed rows", "in version 1", "restore", "--accept"];
    project.unchanged_by(|| project.apply(&[]).fails(&refusal));
    project.run(&["verify"]).fails(&refusal);
    project.run(&["history", "t", "--key", "id=1"]).fails(&refusal);
    project.run(&["diff", "t"]).fails(&refusal);

    let accepted = project.copy();
    accepted.run(&["recover", "t", "--accept"]).says(&["accepted: another tool has changed its rows"]);
    accepted.run(&["verify"]).ok();
    let life = |key: &str| accepted.run(&["history", "t", "--key", key]).ok().stdout;
    assert!(life("id=1").contains("edited in run") && !life("id=1").contains("in.csv"), "{}", life("id=1"));
    assert!(!life("id=2").contains("edited") && life("id=2").contains("in.csv"), "{}", life("id=2"));
    assert!(!accepted.run(&["diff", "t", "--run", "r1"]).says(&["v: a"]).stdout.contains("edited"));
    accepted.apply(&[]).counts(&[("updated", 1)]);
    assert_eq!(accepted.rows("v, _is_current"), ["a | true", "b | true", "edited | false"]);
    assert_eq!(accepted.query("SELECT count(*) FROM _meta.pipeline_run_log WHERE operation = 'recover'"), ["1"]);

    project.run(&["restore", "--to-run", "r1"]).ok();
    project.run(&["verify"]).ok();
    project.apply(&[]).counts(&[("unchanged", 2)]);
    assert_eq!(project.rows("v"), ["a", "b"]);
}

#[test]
#[ignore = "slow"]
fn compaction_and_checkpoints_are_welcome_also_with_int96_times_and_no_statistics() {
    let project = project(&format!("{SCD1}, columns: {{ until: timestamptz }}"));
    project.load("id,v,until\n1,a,9999-12-31T00:00:00Z\n").ok();
    project.load("id,v,until\n2,b,0001-01-01T00:00:00Z\n").ok();
    let rows = project.rows("*");
    for action in ["compact_like_spark", "compact"] {
        let project = project.copy();
        other_tool(&project, "bronze/t", action);
        assert_eq!(project.rows("*"), rows);
        project.run(&["verify"]).ok();
        project.load("id,v,until\n1,a,9999-12-31T00:00:00Z\n3,c,\n").counts(&[("unchanged", 1), ("inserted", 1)]);
        project.run(&["vacuum", "--retain", "0s"]).ok();
        assert_eq!(project.rows("id, date_part('year', until)"), ["1 | 9999", "2 | 1", "3 | NULL"]);
    }
}

#[test]
#[ignore = "slow"]
fn a_higher_protocol_keeps_append_only_and_not_null() {
    let project = project("strategy: append");
    project.load("id,v\n1,a\n").ok();
    other_tool(&project, "bronze/t", "make_append_only");
    other_tool(&project, "bronze/t", "make_v_not_null");
    project.load("id,v,at\n2,b,2025-01-01 10:00:00\n").ok();
    other_tool(&project, "bronze/t", "show").says(&["['appendOnly', 'invariants', 'timestampNtz']", "'v': False"]);
    project.unchanged_by(|| project.load("id,v,at\n3,,2025-01-02 10:00:00\n").fails(&["NOT NULL"]));
}

#[test]
#[ignore = "slow"]
fn verify_holds_the_quarantine_and_the_stored_sql_against_the_commits() {
    let project = project(&format!(
        "{SCD1}, max_quarantined_ratio: 1, checks: {{ known: {{ expect: v <> 'x', on_failure: quarantine }} }}"
    ));
    project.load("id,v\n1,a\n2,x\n").ok();
    for folder in ["sql", "settings"] {
        let changed = project.copy();
        let name = changed.files(&format!("warehouse/_meta/{folder}")).remove(0);
        changed.write(&name, changed.read(&name).replace("'x'", "'y'"));
        changed.run(&["verify"]).fails(&["bronze.t", "--accept"]);
        changed.run(&["recover", "t", "--accept"]).ok();
        changed.run(&["verify"]).ok();
    }
    project.remove_folder("warehouse/_meta/quarantine");
    project.run(&["verify"]).fails(&["quarantine"]);
}

#[test]
fn a_changed_data_file_reaches_no_query_and_no_dependent() {
    let project = Project::in_ways(Ways::default());
    project.configure_dated(&[
        ("t", "strategy: replace", None),
        ("copy", "strategy: replace", Some("SELECT id, v FROM t")),
    ]);
    project.deliver("t", &[(1, "1,aaaa")]);
    project.apply(&["--select", "t"]).ok();
    let name = project.data_files().remove(0);
    let bytes = project.read_bytes(&name);
    project.write(&name, regex::bytes::Regex::new("aaaa").unwrap().replace_all(&bytes, b"aaab"));
    project.run(&["query", "SELECT v FROM t"]).fails(&["part-v0"]);
    project.apply(&["--select", "copy"]).fails(&["part-v0"]);
    project.write(&name, bytes);
    project.apply(&[]).ok();
    assert_eq!(project.query("SELECT v FROM copy"), ["aaaa"]);
}

#[test]
fn a_table_that_is_renamed_keeps_its_erased_keys_or_is_refused() {
    let project = Project::in_ways(Ways::default());
    let configure = |name: &str| {
        project.configure_dated(&[(name, &format!("source: {{ system: erp, object: t }}, {SNAPSHOT}"), None)])
    };
    configure("t");
    project.deliver("t", &[(1, "1,a 2,zz")]);
    project.apply(&[]).ok();
    project.run(&["erase", "t", "--key", "id=2"]).ok();

    configure("u");
    project.deliver("t", &[(2, "1,b 2,zz")]);
    project.apply(&[]).fails(&[
        "the warehouse has bronze.t, which has the same source",
        "--rename-to bronze.u",
        "--init",
    ]);
    for command in ["verify", "vacuum"] {
        let done = project.run(&[command]);
        assert!(done.stderr.contains("bronze.t"), "{done:?}");
    }
    let anew = project.copy();
    anew.apply(&["--init"]).ok();
    assert_eq!(anew.query("SELECT v FROM u"), ["a", "b", "zz"]);

    std::fs::rename(project.path("warehouse/bronze/t"), project.path("warehouse/bronze/u")).unwrap();
    project.apply(&[]).fails(&["holds the table bronze.t", "--accept"]);
    project.run(&["recover", "u", "--accept"]).ok();
    project.apply(&[]).ok();
    assert_eq!(project.query("SELECT v FROM u"), ["a", "b"]);
    project.has_no_trace_of("zz");
    project.run(&["verify"]).ok();
}

#[test]
fn a_table_whose_folder_is_gone_needs_init_and_gives_no_surrogate_key_twice() {
    let project = project(&format!("{SCD1}, surrogate_key: sk"));
    project.load("id,v\n1,a\n2,b\n3,c\n").ok();
    project.run(&["erase", "t", "--key", "id=3"]).ok();
    project.remove_folder("warehouse/bronze/t");
    project.run(&["erase", "t", "--key", "id=3", "--forget"]).ok();
    project.load("id,v\n1,a\n3,c\n").fails(&["has been deleted", "--init"]);
    project.apply(&["--init"]).ok();
    assert_eq!(project.rows("id, sk"), ["1 | 4", "3 | 5"]);
}

#[test]
fn an_erasure_reaches_what_a_dependent_has_read_under_the_parents_former_name() {
    let project = Project::in_ways(Ways::default());
    let configure = |parent: &str, query: &str| {
        project.configure_dated(&[
            (parent, &format!("source: {{ system: erp, object: t }}, {SCD1}"), None),
            ("seen", "strategy: append", Some(query)),
        ])
    };
    configure("t", "SELECT id AS buyer, v AS name, current_date AS day FROM t");
    project.deliver("t", &[(1, "1,a 2,zz")]);
    project.apply(&[]).ok();

    configure("u", "SELECT id AS buyer, current_date AS day FROM u");
    std::fs::rename(project.path("warehouse/bronze/t"), project.path("warehouse/bronze/u")).unwrap();
    project.run(&["recover", "u", "--accept"]).ok();
    project.run(&["erase", "u", "--key", "id=2", "--with-dependents"]).ok();
    assert_eq!(project.query("SELECT buyer, name FROM seen"), ["1 | a", "2 | NULL"]);
    project.has_no_trace_of("zz");
}

#[test]
fn an_accepted_edit_is_neither_undone_by_a_redo_nor_shown_in_the_past() {
    let project = Project::in_ways(Ways::default());
    project.configure_dated(&[("t", "strategy: append", None)]);
    project.deliver("t", &[(1, "1,a"), (2, "2,b")]);
    project.apply(&[]).ok();
    other_tool(&project, "bronze/t", "update");
    project.run(&["recover", "t", "--accept"]).ok();
    project.deliver("t", &[(3, "3,c")]);
    project.apply(&[]).ok();

    let refusal = ["would undo what another tool has changed in version 2", "--redo-from 2025-03-01"];
    project.unchanged_by(|| project.apply(&["--redo-from", "2025-03-02"]).fails(&refusal));
    project.apply(&["--redo-from", "2025-03-03"]).ok();
    assert_eq!(project.rows("v"), ["b", "c", "edited"]);

    assert_eq!(project.query_with("SELECT v FROM t", &["--as-of", "2025-03-01"]), ["a"]);
    project.run(&["vacuum", "--retain", "0s"]).ok();
    project.run(&["query", "--as-of", "2025-03-01", "SELECT v FROM t"]).fails(&["has removed its state"]);
    project.run(&["restore", "--to-run", "r1"]).fails(&["has removed its state"]);

    project.deliver("t", &[(1, "1,edited")]);
    project.apply(&["--redo-from", "2025-03-01"]).ok();
    assert_eq!(project.rows("v"), ["b", "c", "edited"]);
    assert_eq!(project.query_with("SELECT v FROM t", &["--as-of", "2025-03-01"]), ["edited"]);
}

#[test]
fn a_table_that_takes_each_row_once_stops_at_an_edit_of_rows_that_it_has_had() {
    let refusal = ["another tool has changed rows of bronze.t in version", "pipetree recover bronze.copy --accept"];
    for (parent, read) in [("append", "new_rows(t)"), ("replace", "new_rows(t)"), ("replace", "t")] {
        for follows in [true, false] {
            let project = Project::in_ways(Ways::default());
            project.configure_dated(&[
                ("t", &format!("strategy: {parent}"), None),
                ("copy", &format!("strategy: append, follow_dates: {follows}"), Some(&format!("SELECT v FROM {read}"))),
            ]);
            project.deliver("t", &[(1, "1,a")]);
            project.apply(&[]).ok();
            other_tool(&project, "bronze/t", "update");
            project.run(&["recover", "t", "--accept"]).ok();
            project.apply(&[]).fails(&refusal);

            let undone = project.copy();
            undone.run(&["restore", "--select", "t", "--to-run", "r1"]).ok();
            undone.deliver("t", &[(2, "2,b")]);
            undone.apply(&[]).ok();
            assert_eq!(undone.query("SELECT v FROM copy ORDER BY v"), ["a", "b"]);

            project.deliver("t", &[(2, "2,b")]);
            project.apply(&[]).fails(&refusal);
            other_tool(&project, "bronze/copy", "update_all");
            project.run(&["recover", "copy", "--accept"]).ok();
            project.apply(&[]).ok();
            assert_eq!(project.query("SELECT v FROM copy ORDER BY v"), ["b", "edited"]);
        }
    }
}

#[test]
fn a_new_table_has_the_rows_of_an_edit_once_or_stops_at_its_date() {
    let project = Project::in_ways(Ways::default());
    let configure = |follows: bool| {
        project.configure_dated(&[
            ("t", "strategy: append", None),
            ("copy", &format!("strategy: append, follow_dates: {follows}"), Some("SELECT v FROM new_rows(t)")),
        ])
    };
    configure(false);
    project.deliver("t", &[(1, "1,a"), (2, "2,b")]);
    project.apply(&["--select", "t"]).ok();
    other_tool(&project, "bronze/t", "insert");
    project.run(&["recover", "t", "--accept"]).ok();
    project.apply(&[]).ok();
    project.deliver("t", &[(3, "3,c")]);
    project.apply(&[]).ok();
    assert_eq!(project.query("SELECT v FROM copy ORDER BY v"), ["a", "b", "c", "x", "y"]);

    configure(true);
    project.apply(&["--select", "copy", "--init"]).fails(&["copy.sql for 2025-03-02", "in version 2"]);
    assert_eq!(project.query("SELECT v FROM copy"), ["a"]);
}

#[test]
fn new_rows_go_on_after_their_parent_has_been_renamed() {
    let project = Project::in_ways(Ways::default());
    let configure = |parent: &str| {
        project.configure_dated(&[
            (parent, "source: { system: erp, object: t }, strategy: append", None),
            ("copy", "strategy: append", Some(&format!("SELECT id FROM new_rows({parent})"))),
        ])
    };
    configure("t");
    project.deliver("t", &[(1, "1,a")]);
    project.apply(&[]).ok();

    configure("u");
    std::fs::rename(project.path("warehouse/bronze/t"), project.path("warehouse/bronze/u")).unwrap();
    project.run(&["recover", "u", "--accept"]).ok();
    project.deliver("t", &[(2, "2,b")]);
    project.apply(&[]).ok();
    assert_eq!(project.query("SELECT id FROM copy"), ["1", "2"]);
}
