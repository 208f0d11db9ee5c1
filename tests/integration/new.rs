//! What `pipetree new` proposes, and what it refuses.

use crate::support::Project;
use crate::support::files::{ids, parquet, workbook, zip};

/// Writes the files, studies the path, and loads with the config that comes of it.
#[track_caller]
fn loaded(files: &[(&str, &[u8])], arguments: &[&str], said: &[&str]) -> Project {
    let project = Project::empty();
    for (name, bytes) in files {
        project.write(name, bytes);
    }
    project.run(&[&["new"], arguments].concat()).says(said);
    project.apply(&[]).ok();
    project
}

#[test]
fn it_proposes_the_setting_that_a_file_needs() {
    let book = workbook(&[("Notes", "Read me"), ("T", "Stock\n\nid|v\n1|a\n2|b\nTotal|2")]);
    let files: [(&str, &[u8], &str); 7] = [
        ("t.csv", b"id~|~v\n1~|~a\n2~|~b\n", "delimiter: \"~|~\""),
        ("t.csv", b"id||v\n1||a\n2||b\n", "delimiter: \"||\""),
        ("t.csv", "id¦v\n1¦a\n2¦b\n".as_bytes(), "delimiter: \"¦\""),
        ("t.csv", b"id,v\n1,a\n2,b\nTRL,2,OK\n", "skip_last_rows: 1"),
        (
            "t.json",
            br#"{"links": [], "data": {"rows": [{"id": 1, "v": "a"}, {"id": 2, "v": "b"}]}}"#,
            "records: data.rows",
        ),
        (
            "t.zip",
            &zip(&[("README.txt", b"Hello"), ("t.json", br#"[{"id": 1, "v": "a"}, {"id": 2, "v": "b"}]"#)]),
            "type: json",
        ),
        ("book.xlsx", &book, "sheet: T"),
    ];
    for (name, bytes, setting) in files {
        let project = loaded(&[(name, bytes)], &[name], &["with the key id"]);
        assert!(project.read("pipeline.yaml").contains(setting), "{}", project.read("pipeline.yaml"));
        assert_eq!(project.rows("id, v"), ["1 | a", "2 | b"]);
    }
    for total in ["Total", ""] {
        let text = format!("id,v\n1,2\n2,5\n{total},7\n");
        loaded(&[("t.csv", text.as_bytes())], &["t.csv"], &["ends with a total or a trailer", "with the key id"]);
    }
}

#[test]
fn it_proposes_nothing_for_files_that_only_look_odd() {
    for text in
        ["name,2023,2024\nTotal Energies,1,2\n", "a:b,c:d\nx:y,z:z\n", "#id\n1\n", "id,v\n1,Total\n", "n,v\n,a\n"]
    {
        let project = loaded(&[("t.csv", text.as_bytes())], &["t.csv"], &["1 row(s)"]);
        assert!(!project.read("pipeline.yaml").contains("A guess"), "{text}");
    }
}

#[test]
fn a_first_line_of_data_is_refused_until_the_columns_are_named() {
    let book = workbook(&[("Sheet1", "1|a\n2|b")]);
    for (name, bytes) in [("t.csv", &b"1,a\n2,b\n"[..]), ("t.xlsx", &book)] {
        let project = Project::empty();
        project.write(name, bytes);
        project.run(&["new", name]).fails(&["looks like data", "`--header id,name`"]);
        assert_eq!(loaded(&[(name, bytes)], &[name, "--header", "id,v"], &[]).rows("id, v"), ["1 | a", "2 | b"]);
    }
}

#[test]
fn a_folder_of_dated_copies_gets_a_key_that_holds_in_each() {
    let files: [(&str, &[u8]); 4] = [
        ("in/t_2025-03-01.csv", b"order_id,line_no\n1,1\n1,2\n2,1\n"),
        ("in/t_2025-03-02.csv", b"order_id,line_no\n1,1\n2,1\n"),
        ("in/u_2025-03-01.csv", b"id\n1\n"),
        ("in/u_2025-03-02.csv", b"id\n1\n"),
    ];
    let project = Project::empty();
    for (name, bytes) in files {
        project.write(name, bytes);
    }
    project
        .run(&["new", "in"])
        .says(&["bronze.t: 2 row(s), 2 column(s); scd2 with the key order_id, line_no", "bronze.u"]);
    assert!(project.read("pipeline.yaml").contains("path: \"in/t_{date}.csv\""));
}

#[test]
fn a_partitioned_folder_has_its_column_in_the_key() {
    let part = parquet(vec![ids(2)]);
    let files: [(&str, &[u8]); 2] = [("t/country=DE/0.parquet", &part), ("t/country=FR/0.parquet", &part)];
    let project = Project::empty();
    for (name, bytes) in files {
        project.write(name, bytes);
    }
    project.run(&["new", "t"]).fails(&["id looks like the key, but it repeats", "[id, country]"]);
    project.choose("pipeline.yaml", "[id, country]");
    project.apply(&[]).counts(&[("inserted", 4)]);
}

#[test]
fn partitions_by_date_are_copies_only_if_keys_come_again_and_all_their_files_count() {
    let mut files: [(&str, &[u8]); 3] = [
        ("t/dt=2025-03-01/part-0.csv", b"id\n1\n2\n"),
        ("t/dt=2025-03-02/part-0.csv", b"id\n1\n"),
        ("t/dt=2025-03-02/part-1.csv", b"id\n2\n"),
    ];
    let copies = loaded(&files, &["t"], &["bronze.t: 2 row(s), 1 column(s)"]);
    assert!(copies.read("pipeline.yaml").contains("path: \"t/dt={date}\""));
    assert_eq!(copies.rows("id, _is_current"), ["1 | true", "2 | true"]);

    files[0].1 = b"id\n3\n";
    assert_eq!(loaded(&files, &["t/"], &[]).rows("id, dt"), ["1 | 2025-03-02", "2 | 2025-03-02", "3 | 2025-03-01"]);
}

#[test]
fn dated_archives_are_copies_and_one_archive_of_copies_is_refused() {
    let archive = zip(&[("t.csv", b"id\n1\n")]);
    let project = loaded(&[("in/t_2025-03-01.zip", &archive), ("in/t_2025-03-02.zip", &archive)], &["in"], &[]);
    assert!(project.read("pipeline.yaml").contains("path: \"in/t_{date}.zip\""));

    let project = Project::empty();
    project.write("t.zip", zip(&[("t_2025-03-01.csv", b"id\n1\n"), ("t_2025-03-02.csv", b"id\n1\n")]));
    project.run(&["new", "t.zip"]).fails(&["copies for several dates", "unpack it"]);
}
