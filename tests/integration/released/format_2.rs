//! Storage format 2: a change feed, deletion vectors, a table that follows dates, a quarantine, erasures and an import.
//!
//! Each erased value begins with `zz`, and is still in the extracts.

use super::assert_as_released;
use crate::support::{Project, python};

const TABLES: [&str; 7] = [
    "bronze.customer",
    "bronze.price",
    "bronze.product",
    "bronze.stock",
    "silver.dim",
    "_meta.quarantine",
    "_meta.pipeline_run_log",
];

const CUSTOMER_HEADER: &str = "id,mail,city,credit";
const ERASED: &str = "4,zz-whole,Graz,40\n5,zz-column,Linz,50";

/// These columns of an scd2 table's versions, with the month and the day on which each begins and ends.
#[track_caller]
fn versions(project: &Project, table: &str, columns: &str) -> Vec<String> {
    let validity = "to_char(_valid_from, '%m-%d') AS since, to_char(_valid_to, '%m-%d') AS until, _is_deleted";
    project.query(&format!("SELECT {columns}, {validity} FROM {table}"))
}

#[test]
fn it_opens_whole_and_tells_its_past() {
    let project = Project::released(2);
    for table in ["customer", "stock"] {
        assert!(project.files(&format!("warehouse/bronze/{table}")).iter().any(|name| name.ends_with(".bin")));
    }
    assert_as_released(&project, &TABLES);
    project.run(&["verify"]).says(&["bronze.customer: ok, 7 row(s)", "silver.dim: ok, 8", "_meta.quarantine: ok, 2"]);
    project.run(&["history", "customer", "--key", "id=1"]).says(&["city: Oslo → Riga", "city: Riga → Bern"]);
    project.run(&["history", "price", "--key", "id=1"]).says(&["corrected", "repeated"]);
    project.run(&["history", "product", "--key", "id=1"]).says(&["product_snapshot.csv", "name: Pen → Nib"]);
    project.run(&["diff", "stock", "--run", &first_run(&project, "stock", "2025-02-21")]).says(&["pieces: 20 → 21"]);
    let quarantined = ["quarantine", "customer", "--run", &first_run(&project, "customer", "2025-03-03")];
    project.run(&quarantined).says(&["positive", "`many` does not fit"]);
    assert_eq!(project.query_with("SELECT id, cents FROM price", &["--as-of", "2025-02-06"]), ["1 | 120", "2 | 500"]);

    // It has merged all its extracts, and its follower has seen them.
    project.apply(&[]).says(&["no new extract", "no new date"]);
    assert_as_released(&project, &TABLES[..6]);
}

/// The id of the first run that loaded a date into a table of `bronze`.
fn first_run(project: &Project, table: &str, date: &str) -> String {
    let runs = format!("FROM _meta.pipeline_run_log WHERE table_fqn = 'bronze.{table}' AND run_time = '{date}'");
    project.query(&format!("SELECT min(_execution_id) {runs}")).remove(0)
}

#[test]
#[ignore = "slow"]
fn its_runs_replay_with_the_settings_that_they_recorded() {
    let project = Project::released(2);
    let loads =
        [("customer", "2025-03-03"), ("price", "2025-03-03"), ("product", "2025-03-04"), ("stock", "2025-02-21")];
    for (table, date) in loads {
        let run = first_run(&project, table, date);
        project.run(&["replay", &run, "--select", table, "--out", &format!("replays/{table}")]).ok();
    }
    project.run(&["replay", project.read("expected/last_run.txt").trim(), "--out", "replays/dim"]).ok();
    let report = python("replay_past.py", &[&project.path("replays").display().to_string()]).stdout;
    assert_eq!(report.lines().filter(|line| line.ends_with(", 0 differ")).count(), 5, "{report}");
}

#[test]
fn it_takes_another_day_goes_back_and_is_vacuumed() {
    let project = Project::released(2);
    let customers = "1,ann,Bern,10\n2,bob,Kiel,-1\n3,cy,Rome,30\n4,zz-whole,Graz,41\n5,zz-column,Metz,50";
    project.write("landing/customer_2025-03-05.csv", format!("{CUSTOMER_HEADER}\n{customers}\n"));
    project.write("landing/price_2025-03-05.csv", "id,cents,op,lsn,at\n1,140,U,8,2025-02-11\n2,550,I,9,2025-02-20\n");
    project.write("landing/product_2025-03-05.csv", "id,name,updated_at\n1,Nib,2025-02-10\n3,Jug,2025-03-04\n");
    project.write("landing/stock_2025-02-23.csv", "id,pieces\n1,12\n2,21\n3,33\n");
    project.apply(&[]).ok();

    assert_eq!(
        versions(&project, "customer", "sk, id, mail, city"),
        [
            "1 | 1 | ann | Oslo | 03-01 | 03-02 | false",
            "10 | 5 | NULL | Metz | 03-05 | NULL | false",
            "2 | 2 | bob | Lima | 03-01 | 03-04 | false",
            "3 | 3 | cy | Rome | 03-01 | 03-04 | true",
            "5 | 5 | NULL | Linz | 03-01 | 03-05 | false",
            "6 | 1 | ann | Riga | 03-02 | 03-03 | false",
            "7 | 1 | ann | Bern | 03-03 | NULL | false",
            "8 | 2 | bob | Doha | 03-04 | NULL | false",
            "9 | 3 | cy | Rome | 03-05 | NULL | false",
        ]
    );
    assert_eq!(
        versions(&project, "dim", "dim_sk, id, mail, city"),
        [
            "-1 | -1 | NULL | NULL | 03-01 | NULL | false",
            "1 | 1 | ann | OSLO | 03-01 | 03-02 | false",
            "10 | 5 | NULL | METZ | 03-05 | NULL | false",
            "2 | 2 | bob | LIMA | 03-01 | 03-04 | false",
            "3 | 3 | cy | ROME | 03-01 | 03-04 | true",
            "5 | 5 | NULL | LINZ | 03-01 | 03-05 | false",
            "6 | 1 | ann | RIGA | 03-02 | 03-03 | false",
            "7 | 1 | ann | BERN | 03-03 | NULL | false",
            "8 | 2 | bob | DOHA | 03-04 | NULL | false",
            "9 | 3 | cy | ROME | 03-05 | NULL | false",
        ]
    );
    // The late event of the 11th brings the repeat of the 14th to life.
    assert_eq!(
        versions(&project, "price", "sk, id, cents"),
        [
            "1 | 1 | 100 | 02-01 | 02-05 | false",
            "2 | 1 | 130 | 02-09 | 02-11 | false",
            "3 | 2 | 500 | 02-02 | 02-12 | true",
            "4 | 1 | 999 | 02-05 | 02-05 | false",
            "5 | 1 | 130 | 02-14 | NULL | false",
            "6 | 2 | NULL | 02-12 | 02-12 | true",
            "7 | 1 | 120 | 02-05 | 02-09 | false",
            "8 | 1 | 140 | 02-11 | 02-14 | false",
            "9 | 2 | 550 | 02-20 | NULL | false",
        ]
    );
    assert_eq!(
        versions(&project, "product", "id, name"),
        [
            "1 | Nib | 02-10 | NULL | false",
            "1 | Pen | 01-10 | 02-10 | false",
            "2 | Ink | 01-10 | 02-20 | true",
            "2 | Ink | 03-03 | 03-05 | true",
            "3 | Cup | 01-15 | 02-27 | false",
            "3 | Jug | 03-04 | NULL | false",
            "3 | Mug | 02-27 | 03-04 | false",
        ]
    );
    let stock = ["1 | 12 | false", "2 | 21 | false", "3 | 33 | false", "4 | 40 | true"];
    assert_eq!(project.query("SELECT id, pieces, _is_deleted FROM stock"), stock);
    assert_eq!(project.query("SELECT count(*) FROM _meta.quarantine"), ["3"]);
    project.has_no_trace_of("zz-");
    project.run(&["verify"]).ok();

    project.run(&["restore", "--to-run", project.read("expected/last_run.txt").trim()]).ok();
    assert_as_released(&project, &TABLES[..5]);
    project.run(&["vacuum", "--retain", "0s"]).ok();
    assert_as_released(&project, &TABLES[..5]);
    project.run(&["verify"]).ok();
}

#[test]
#[ignore = "slow"]
fn a_redo_of_the_same_extracts_changes_only_stamps_and_a_correction_reaches_the_follower() {
    let project = Project::released(2);
    let without_stamps = || {
        let columns = "* EXCLUDE (_inserted_at, _updated_at, _execution_id)";
        TABLES[..5].iter().map(|table| project.query(&format!("SELECT {columns} FROM {table}"))).collect::<Vec<_>>()
    };
    let released = without_stamps();
    project.apply(&["--select", "product", "--redo-from", "2025-02-01"]).fails(&["within its imported history"]);
    project.apply(&["--redo-from", "2025-02-21"]).ok();
    assert_eq!(without_stamps(), released);

    // The two rows that were quarantined come corrected, when the files of that time are gone.
    project.run(&["vacuum", "--retain", "0s"]).ok();
    let corrected = format!("{CUSTOMER_HEADER}\n1,ann,Bern,10\n2,bob,Doha,20\n3,cy,Pisa,30\n{ERASED}\n");
    project.write("landing/customer_2025-03-03.csv", corrected);
    project.apply(&["--select", "customer", "--redo-from", "2025-03-03"]).ok();
    project.apply(&[]).says(&["the past of bronze.customer has changed"]);
    assert_eq!(
        versions(&project, "dim", "dim_sk, id, mail, city"),
        [
            "-1 | -1 | NULL | NULL | 03-01 | NULL | false",
            "1 | 1 | ann | OSLO | 03-01 | 03-02 | false",
            "10 | 3 | cy | PISA | 03-03 | 03-04 | true",
            "2 | 2 | bob | LIMA | 03-01 | 03-03 | false",
            "3 | 3 | cy | ROME | 03-01 | 03-03 | false",
            "5 | 5 | NULL | LINZ | 03-01 | NULL | false",
            "6 | 1 | ann | RIGA | 03-02 | 03-03 | false",
            "7 | 1 | ann | BERN | 03-03 | NULL | false",
            "9 | 2 | bob | DOHA | 03-03 | NULL | false",
        ]
    );
    project.has_no_trace_of("zz-");
    project.run(&["verify"]).ok();
}

#[test]
fn vacuum_moves_its_deletion_vectors_to_folders_of_letters_and_digits() {
    // With files this small none is compacted, and so the vectors stay.
    let project = Project::released(2).with_thresholds("file_rows=1");
    let rows = project.query("SELECT * FROM bronze.customer");
    project.run(&["vacuum", "--retain", "0s"]).ok();
    assert_eq!(project.query("SELECT * FROM bronze.customer"), rows);
    let vectors: Vec<_> = project.files("warehouse").into_iter().filter(|name| name.ends_with(".bin")).collect();
    let has_plain_folder =
        |name: &String| name.rsplit('/').nth(1).unwrap().chars().all(|sign| sign.is_ascii_alphanumeric());
    assert!(!vectors.is_empty() && vectors.iter().all(has_plain_folder), "{vectors:?}");
    project.run(&["verify"]).ok();
}
