//! Dated extracts.

use crate::support::files::{gzip, zip};
use crate::support::{Project, SNAPSHOT};

const DATED: &str = "type: csv, path: \"in/{date}.csv\"";
const VERSIONS: &str = "id, v, CAST(_valid_from AS DATE) AS f, CAST(_valid_to AS DATE) AS t";

fn deliver(project: &Project, days: &[(&str, &str)]) {
    days.iter().for_each(|(date, rows)| {
        project.write(&format!("in/{date}.csv"), format!("id,v\n{}\n", rows.replace(' ', "\n")))
    });
}

#[test]
fn a_backfill_stops_at_a_bad_extract_and_goes_on_after_it() {
    let table = Project::with_system(DATED, SNAPSHOT);
    table.apply(&[]).fails(&["in/{date}.csv matches no file"]);
    deliver(
        &table,
        &[
            ("2025-01-01", "1,a 2,b 3,c"),
            ("20250102", "1,a 2,b 3,c"),
            ("2025-01-03T180000", "1,x"),
            ("2025-01-04", "1,z 2,b 3,c"),
        ],
    );
    table.run(&["plan"]).says(&["4 extract(s) are waiting; this is the plan for in/2025-01-01.csv"]);
    assert_eq!(table.apply(&["--dry-run"]).fails(&[]).each("unchanged"), ["0", "3", "0"]);
    let stopped = table.apply(&[]).fails(&["2 of 3", "--skip-extract 2025-01-03T18:00:00Z"]);
    assert_eq!(stopped.each("status"), ["succeeded", "succeeded", "failed"]);
    assert!(
        stopped.each("_execution_id").is_sorted_by(|a, b| a < b)
            && stopped.each("_execution_id")[0] == table.id(3).to_string()
    );
    assert_eq!(
        table.apply(&["--skip-extract", "2025-01-03T18:00:00Z"]).ok().each("run_time"),
        ["2025-01-04T00:00:00Z"]
    );
    table.unchanged_by(|| {
        assert_eq!(table.apply(&[]).ok().each("notes"), ["[\"no new extract; the last is of 2025-01-04\"]"])
    });
    assert_eq!(
        table.rows(VERSIONS),
        [
            "1 | a | 2025-01-01 | 2025-01-04",
            "1 | z | 2025-01-04 | NULL",
            "2 | b | 2025-01-01 | NULL",
            "3 | c | 2025-01-01 | NULL"
        ]
    );
    let then = |time| {
        table.run(&["query", "SELECT v FROM t WHERE id = 1", "--as-of", time, "--format", "json"]).lines().concat()
    };
    assert_eq!(["2024-12-31", "2025-01-03T23:59:59", "2025-01-04"].map(then), ["", "a", "z"]);
}

#[test]
fn late_and_corrected_extracts_fail_the_table_until_they_are_redone() {
    let table = Project::with_system(DATED, SNAPSHOT);
    deliver(&table, &[("2025-01-01", "1,a"), ("2025-01-03", "1,x"), ("2025-01-04", "1,d")]);
    let summary = table.run(&["apply"]).ok().stdout;
    let ids = table.query("SELECT min(_execution_id) || ' to ' || max(_execution_id) FROM _meta.pipeline_run_log");
    assert!(summary.ends_with(&format!("Runs {}: 3 succeeded.\n", ids[0])), "{summary}");
    deliver(&table, &[("2025-01-01", "1,a"), ("2025-01-02", "1,b"), ("2025-01-03", "1,c")]);
    let noted = table.unchanged_by(|| {
        table.apply(&[]).fails(&["2025-01-02.csv is older", "2025-01-03.csv has changed", "--redo-from 2025-01-02"])
    });
    assert!(!noted.stdout.contains("2025-01-01.csv"));

    std::fs::rename(table.path("in/2025-01-04.csv"), table.path("away")).unwrap();
    table.unchanged_by(|| table.apply(&["--redo-from", "2025-01-02"]).fails(&["no longer there: 2025-01-04"]));
    std::fs::rename(table.path("away"), table.path("in/2025-01-04.csv")).unwrap();
    let redone = [
        "1 | a | 2025-01-01 | 2025-01-02",
        "1 | b | 2025-01-02 | 2025-01-03",
        "1 | c | 2025-01-03 | 2025-01-04",
        "1 | d | 2025-01-04 | NULL",
    ];
    for from in ["2025-01-02", "2025-01-01"] {
        table.apply(&["--redo-from", from]).ok();
        assert_eq!(table.rows(VERSIONS), redone);
    }
    assert!(!table.apply(&[]).ok().stdout.contains("--redo-from"));
    table.run(&["vacuum", "--retain", "0s"]).ok();
    table.apply(&["--redo-from", "2025-01-03"]).ok();
    assert_eq!(table.rows(VERSIONS), redone);
}

#[test]
fn a_file_that_is_renamed_on_its_disk_is_not_appended_again() {
    let table = Project::with_system("type: csv, path: \"in/*.csv\"", "strategy: append");
    table.write("in/batch.csv", "n\n1\n");
    table.apply(&[]).ok();
    std::fs::rename(table.path("in/batch.csv"), table.path("in/done_7.csv")).unwrap();
    table.apply(&[]).says(&["in/done_7.csv was in/batch.csv"]);
    assert_eq!(table.rows("n"), ["1"]);
}

#[test]
fn of_a_file_that_is_renamed_and_then_grows_only_the_new_rows_are_appended() {
    let table = Project::with_system("type: csv, path: \"in/*.csv\"", "strategy: append");
    table.write("in/events.csv", "n\n1\n2\n");
    table.apply(&[]).ok();
    std::fs::rename(table.path("in/events.csv"), table.path("in/sales.csv")).unwrap();
    table.apply(&[]).ok();
    let mut file = std::fs::OpenOptions::new().append(true).open(table.path("in/sales.csv")).unwrap();
    std::io::Write::write_all(&mut file, b"3\n").unwrap();
    table.apply(&[]).says(&["in/sales.csv has grown", "in/sales.csv was in/events.csv"]);
    table.apply(&[]).ok();
    assert_eq!(table.rows("n"), ["1", "2", "3"]);

    // One that is written later is a delivery of its own, however it begins.
    table.write("in/next.csv", "n\n1\n2\n4\n");
    table.apply(&[]).ok();
    assert_eq!(table.rows("n"), ["1", "1", "2", "2", "3", "4"]);
}

#[test]
fn a_log_that_grows_after_its_rotation_is_told_from_another_file_with_its_beginning() {
    let table = Project::with_system("type: csv, path: \"in/*.csv\"", "strategy: append");
    let rename = |from: &str, to: &str| std::fs::rename(table.path(from), table.path(to)).unwrap();
    table.write("in/a.1.csv", "n\n1\n");
    table.write("in/a.csv", "n\n2\n");
    table.write("in/till1.csv", "n\n7\n");
    table.write("till2.csv", "n\n7\n8\n");
    table.apply(&[]).ok();

    rename("in/a.1.csv", "in/a.2.csv");
    rename("in/a.csv", "in/a.1.csv");
    let mut file = std::fs::OpenOptions::new().append(true).open(table.path("in/a.1.csv")).unwrap();
    std::io::Write::write_all(&mut file, b"3\n").unwrap();
    table.write("in/a.csv", "n\n4\n");
    // This one was whole before the first load, so it has not grown from anything.
    std::fs::remove_file(table.path("in/till1.csv")).unwrap();
    rename("till2.csv", "in/till2.csv");
    table.apply(&[]).ok();
    assert_eq!(table.rows("n"), ["1", "2", "3", "4", "7", "7", "8"]);
}

#[test]
fn a_log_that_is_rotated_and_packed_is_not_appended_again() {
    let table = Project::with_system("type: csv, path: \"in/*\"", "strategy: append");
    table.write("in/log.csv", "n\n1\n");
    table.write("in/quiet.csv", "n\n");
    table.apply(&[]).ok();

    // Every file begins like one that has only a header.
    table.remove_file("in/quiet.csv");
    table.write("in/other.csv.gz", gzip("n\n7\n"));
    table.write("in/log.1.csv.gz", gzip("n\n1\n"));
    table.write("in/log.csv", "n\n2\n");
    table.apply(&[]).says(&["in/log.1.csv.gz was in/log.csv"]);
    assert_eq!(table.rows("n"), ["1", "2", "7"]);

    table.remove_file("in/log.1.csv.gz");
    table.write("in/log.2.csv.gz", gzip("n\n2\n3\n"));
    table.write("in/log.csv", "n\n4\n");
    let refused = || table.unchanged_by(|| table.apply(&[]).fails(&["begins with all 4 bytes of in/log.csv"]));
    refused();
    table.remove_file("in/log.2.csv.gz");
    table.write("in/rest.csv", "n\n3\n");
    table.apply(&[]).ok();
    assert_eq!(table.rows("n"), ["1", "2", "3", "4", "7"]);

    // Neither an unpacked copy nor one that is packed anew passes for a new file, until its bytes are other ones.
    unpack(&table, "in/log.2.csv", "n\n2\n3\n");
    refused();
    table.remove_file("in/log.2.csv");
    table.write("in/again.csv.gz", gzip("n\n2\n"));
    refused();
    table.write("in/again.csv.gz", gzip("\nn\n2\n"));
    table.apply(&[]).ok();
    assert_eq!(table.rows("n"), ["1", "2", "2", "3", "4", "7"]);
}

/// Writes a file as `gunzip` and `unzip` do, with the modification time that it had.
fn unpack(table: &Project, path: &str, text: &str) {
    table.write(path, text);
    let file = std::fs::File::options().write(true).open(table.path(path)).unwrap();
    file.set_modified(std::time::UNIX_EPOCH).unwrap();
}

#[test]
fn a_file_that_was_loaded_packed_is_not_appended_again_when_it_is_unpacked() {
    let table = Project::with_system("type: csv, path: \"in/*\"", "strategy: append");
    table.write("in/a.csv.gz", gzip("n\n1\n"));
    table.write("in/b.csv.gz", gzip("n\n2\n"));
    table.write("in/both.zip", zip(&[("c.csv", b"n\n3\n"), ("d.csv.gz", &gzip("n\n4\n"))]));
    table.apply(&[]).ok();

    table.remove_file("in/a.csv.gz");
    table.write("in/a.csv", "n\n1\n");
    table.remove_file("in/b.csv.gz");
    unpack(&table, "in/old.csv", "n\n2\n");
    unpack(&table, "in/c.csv", "n\n3\n");
    unpack(&table, "in/d.csv", "n\n4\n");
    table.write("in/e.csv", "n\n5\n");
    table.apply(&[]).says(&["in/old.csv was in/b.csv.gz"]);
    assert_eq!(table.rows("n"), ["1", "2", "3", "4", "5"]);

    // Without its old time it may as well be a new delivery.
    table.write("in/old.csv", "n\n2\n");
    table.unchanged_by(|| table.apply(&[]).fails(&["in/old.csv begins with all 4 bytes of in/b.csv.gz"]));
    table.write("in/old.csv", "\nn\n2\n");
    table.apply(&[]).ok();
    assert_eq!(table.rows("n"), ["1", "2", "2", "3", "4", "5"]);
}

#[test]
fn files_that_are_zipped_are_not_appended_again() {
    let table = Project::with_system("type: csv, path: \"in/*\"", "strategy: append");
    table.write("in/a.csv", "n\n1\n");
    table.write("in/b.csv", "n\n2\n");
    table.apply(&[]).ok();

    table.remove_file("in/a.csv");
    table.write("in/old.zip", zip(&[("a.csv", b"n\n1\n"), ("b.csv", b"n\n2\n")]));
    table.apply(&[]).says(&["no new file"]);

    table.write("in/old.zip", zip(&[("a.csv", b"n\n1\n"), ("c.csv", b"n\n3\n")]));
    table.unchanged_by(|| {
        table.apply(&[]).fails(&["in/old.zip/a.csv has been loaded", "only the members that are new"])
    });
    table.write("in/old.zip", zip(&[("renamed.csv", b"n\n1\n")]));
    table.unchanged_by(|| table.apply(&[]).fails(&["in/old.zip/renamed.csv begins with all 4 bytes of in/a.csv"]));
    table.write("in/old.zip", zip(&[("c.csv", b"n\n3\n")]));
    table.apply(&[]).ok();
    assert_eq!(table.rows("n"), ["1", "2", "3"]);
}

#[test]
fn a_member_is_known_by_its_own_name_and_date_in_any_archive() {
    let table = Project::with_system("type: csv, path: \"in/*\"", "strategy: append");
    let monday: (&str, &[u8]) = ("o_2025-03-03.csv", b"n\n1\n");
    table.write("in/export_2025-03-04.zip", zip(&[monday]));
    table.apply(&[]).ok();
    table.write("in/o_2025-03-03.csv", monday.1);
    table.apply(&[]).says(&["no new file"]);
    table.remove_file("in/o_2025-03-03.csv");

    let tuesday: (&str, &[u8]) = ("o_2025-03-04.csv", b"n\n1\n");
    for again in [monday, (monday.0, b"n\n1\n2\n")] {
        table.write("in/export_2025-03-05.zip", zip(&[again, tuesday]));
        table.unchanged_by(|| table.apply(&[]).fails(&["of in/export_2025-03-04.zip/o_2025-03-03.csv"]));
    }
    table.write("in/export_2025-03-05.zip", zip(&[tuesday]));
    table.apply(&[]).ok();
    assert_eq!(table.rows("n"), ["1", "1"]);
}

#[test]
fn two_archives_may_each_have_a_member_with_only_the_header() {
    let table = Project::with_system("type: csv, path: \"in/*\"", "strategy: append");
    table.write("in/north.zip", zip(&[("sales.csv", b"n\n1\n"), ("returns.csv", b"n\n")]));
    table.write("in/south.zip", zip(&[("sales.csv", b"n\n2\n"), ("returns.csv", b"n\n")]));
    table.apply(&[]).ok();
    assert_eq!(table.rows("n"), ["1", "2"]);
}

#[test]
fn an_extract_that_has_a_file_both_packed_and_unpacked_is_refused() {
    for strategy in ["strategy: append", "strategy: replace"] {
        let table = Project::with_system("type: csv, path: \"in/**/*\"", strategy);
        table.write("in/a.csv", "n\n1\n");
        table.write("in/far/down/a.csv", "n\n1\n");
        for (name, packed) in [("in/a.csv.gz", gzip("n\n1\n")), ("in/b.zip", zip(&[("a.csv", b"n\n1\n")]))] {
            table.write(name, packed);
            table.apply(&[]).fails(&["are one file", name]);
            table.remove_file(name);
        }
        table.apply(&[]).ok();
        assert_eq!(table.rows("n"), ["1", "1"]);
    }
}

#[test]
fn a_file_that_is_written_over_is_new_even_if_it_keeps_its_size_and_its_modification_time() {
    let table = Project::new("strategy: append");
    for rows in ["n\n1\n", "n\n2\n"] {
        table.write("in.csv", rows);
        let file = std::fs::File::options().write(true).open(table.path("in.csv")).unwrap();
        file.set_modified(std::time::UNIX_EPOCH).unwrap();
        table.apply(&[]).ok();
    }
    table.apply(&[]).says(&["no new file"]);
    assert_eq!(table.rows("n"), ["1", "2"]);
}
