//! `log`, `history`, `diff`, `restore` and `report`.

use serde_json::json;

use crate::support::{Project, SCD1, SNAPSHOT};

fn story(table: &str) -> Project {
    let project = Project::new(table);
    for rows in
        ["1,Oslo,5\n2,Lima,5\n3,Rome,5", "1,Riga,5\n3,Rome,5\n4,Bern,5", "1,Riga,5\n2,Doha,5\n3,Rome,5\n4,Bern,5"]
    {
        project.load(format!("id,city,n\n{rows}\n")).ok();
    }
    project
}

/// The CSV output without its times, and with r1 and so on for the runs.
fn told(project: &Project, command: &[&str]) -> Vec<String> {
    let csv = project.run(&[command, &["--format", "csv"]].concat()).ok().stdout;
    let line = |line: &str| {
        let fields: Vec<_> = line.split(',').collect();
        let run = (1..=3)
            .find(|&run| project.id(run).to_string() == fields[0])
            .map_or_else(|| "later".into(), |run| format!("r{run}"));
        format!("{run},{}", fields[2..].join(","))
    };
    csv.lines().skip(1).map(line).collect()
}

#[test]
fn history_and_diff_tell_the_same_story_on_scd1_and_scd2() {
    for table in [
        SNAPSHOT.to_owned(),
        format!("{SCD1}, merge: {{ snapshot: true }}"),
        format!("{SCD1}, merge: {{ snapshot: true, delete_mode: hard }}"),
    ] {
        let project = story(&table);
        let life = told(&project, &["history", "t", "--key", "ID=2"])
            .into_iter()
            .filter(|line| line.contains("city"))
            .collect::<Vec<_>>();
        assert_eq!(
            life,
            ["r1,inserted,2,city,,Lima,in.csv", "r2,deleted,2,city,Lima,,in.csv", "r3,inserted,2,city,,Doha,in.csv"]
        );
        assert_eq!(
            told(&project, &["diff", "t", "--run", "r2"]),
            [
                "r2,updated,1,city,Oslo,Riga,in.csv",
                "r2,deleted,2,city,Lima,,in.csv",
                "r2,deleted,2,n,5,,in.csv",
                "r2,inserted,4,city,,Bern,in.csv",
                "r2,inserted,4,n,,5,in.csv"
            ]
        );
        let last = project.run(&["diff", "bronze.t", "--format", "json"]).ok().json();
        assert_eq!(
            (&last[0]["key"], &last[0]["columns"][1]),
            (&json!({"id": 2}), &json!({"column": "n", "old": null, "new": 5}))
        );
        project.run(&["history", "t", "--key", "id=1"]).says(&["    city: Oslo → Riga\n"]);
    }
}

#[test]
fn an_scd2_table_still_tells_its_story_after_vacuum() {
    let (scd2, scd1) = (story(SNAPSHOT), story(SCD1));
    let ask = || (told(&scd2, &["history", "t", "--key", "id=1"]), told(&scd2, &["diff", "t", "--run", "r2"]));
    let before = ask();
    for project in [&scd2, &scd1] {
        project.run(&["vacuum", "--retain", "0s"]).ok();
    }
    assert_eq!(ask(), before);
    scd1.run(&["diff", "t", "--run", "r2"]).fails(&["vacuum has removed"]);
    assert_eq!(told(&scd1, &["history", "t", "--key", "id=1"])[0], "r2,earliest,1,city,,Riga,in.csv");
}

#[test]
fn values_cannot_steer_the_terminal() {
    let project = Project::new(SNAPSHOT);
    project.load("id,\x1b[2Jname\n1,\x1b]0;x\x07\n").ok();
    for command in [&["diff", "t"][..], &["history", "t", "--key", "id=1"], &["query", "SELECT * FROM t"]] {
        assert!(!project.run(command).says(&["\\u{1b}]0;x\\u{7}"]).stdout.contains('\x1b'));
    }
}
