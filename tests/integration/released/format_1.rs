//! Storage format 1: each strategy, a checkpoint, a vacuum and a restore.

use super::assert_as_released;
use crate::support::Project;

const TABLES: [&str; 8] = [
    "bronze.versions",
    "bronze.latest",
    "bronze.replaced",
    "bronze.appended",
    "bronze.copies",
    "bronze.price",
    "silver.names",
    "_meta.pipeline_run_log",
];

#[test]
fn it_opens_whole_and_tells_its_past() {
    let project = Project::released(1);
    assert_as_released(&project, &TABLES);
    project.run(&["verify"]).says(&["bronze.price: ok, 6 row(s)", "bronze.versions: ok, 8 row(s)"]);
    project.run(&["history", "versions", "--key", "id=2"]).says(&["name: Ink → Tusche"]);
    project.run(&["history", "latest", "--key", "id=4"]).says(&["deleted"]);
    project.run(&["diff", "copies"]).says(&["Tusche"]);
    project.run(&["log", "--sql", project.read("expected/last_run.txt").trim()]).says(&["CREATE VIEW missing AS"]);
    let then = ["query", "SELECT id, cents FROM price", "--as-of", "2025-02-12", "--format", "json"];
    assert_eq!(project.run(&then).lines(), ["1 | 102", "2 | 500"]);
}

#[test]
#[ignore = "slow"]
fn it_takes_another_day_goes_back_and_is_vacuumed() {
    let project = Project::released(1);
    project.write("product.csv", "id,name,weight,seen\n1,Pen,1.0,2025-01-01 08:00:00\n2,Tusche,NaN,\n4,Pad,2.5,\n");
    project.write("landing/price_2025-02-23.csv", "id,cents\n1,104\n3,7\n");
    project.apply(&["--as-of", "2025-03-06"]).ok();
    let validity = "CAST(_valid_from AS DATE) AS since, CAST(_valid_to AS DATE) AS until, _is_deleted";
    assert_eq!(
        project.query(&format!("SELECT id, sk, name, weight, {validity} FROM versions WHERE id <> 2")),
        [
            "-1 | -1 | NULL | NULL | 2025-03-01 | NULL | false",
            "1 | 1 | Pen | 0.5 | 2025-03-01 | 2025-03-02 | false",
            "1 | 11 | Pen | 1.0 | 2025-03-06 | NULL | false",
            "1 | 4 | Pen | 0.75 | 2025-03-02 | 2025-03-06 | false",
            "3 | 3 | Clip | NULL | 2025-03-01 | 2025-03-02 | true",
            "3 | 6 | Clip | NULL | 2025-03-03 | 2025-03-06 | true",
            "4 | 12 | Pad | 2.5 | 2025-03-06 | NULL | false",
            "4 | 5 | Pad | 2.5 | 2025-03-02 | 2025-03-05 | true",
        ]
    );
    assert_eq!(
        project.query("SELECT id, name, _is_deleted FROM latest"),
        ["1 | Pen | false", "2 | Tusche | false", "3 | Clip | true", "4 | Pad | false"]
    );
    assert_eq!(project.query("SELECT id FROM replaced"), ["1", "2", "4"]);
    assert_eq!(project.query("SELECT id, count(*) FROM appended GROUP BY id"), ["1 | 5", "2 | 5", "3 | 3", "4 | 3"]);
    assert_eq!(
        project.query("SELECT name, CAST(from_timestamp AS DATE) FROM copies WHERE to_timestamp = '2025-03-06'"),
        ["Pad | 2025-03-06", "Pen | 2025-03-06", "Tusche | 2025-03-05"]
    );
    assert_eq!(
        project.query(&format!("SELECT id, cents, {validity} FROM price WHERE cents NOT BETWEEN 100 AND 103")),
        [
            "1 | 104 | 2025-02-20 | NULL | false",
            "2 | 500 | 2025-02-01 | 2025-02-23 | true",
            "3 | 7 | 2025-02-23 | NULL | false"
        ]
    );
    assert_eq!(project.query("SELECT id, name FROM names WHERE _is_current"), ["1 | PEN", "2 | TUSCHE", "4 | PAD"]);
    project.run(&["verify"]).ok();

    project.run(&["restore", "--to-run", project.read("expected/last_run.txt").trim()]).ok();
    assert_as_released(&project, &TABLES[..7]);
    project.run(&["vacuum", "--retain", "0s"]).ok();
    assert_as_released(&project, &TABLES[..7]);
    project.run(&["verify"]).ok();
}

#[test]
#[ignore = "slow"]
fn its_run_log_gains_the_columns_of_checks() {
    let project = Project::released(1);
    let logged = "SELECT count(*), count(quarantined) FROM _meta.pipeline_run_log";
    let before = project.read("expected/_meta.pipeline_run_log.csv").lines().count() - 1;
    assert_eq!(project.query(logged), [format!("{before} | 0")]);
    project.run(&["quarantine", "versions", "--format", "json"]).says(&["[]"]);
    project.apply(&["--as-of", "2025-03-06"]).ok();
    assert_eq!(project.query(logged), [format!("{} | 7", before + 7)]);
    project.run(&["vacuum", "--retain", "0s"]).ok();
    assert_eq!(project.query(logged), [format!("{} | 7", before + 7)]);
    assert_eq!(project.run(&["log", "-n", "999", "--format", "json"]).json()[0]["quarantined"], 0);
}
