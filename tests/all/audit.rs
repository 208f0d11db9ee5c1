//! `log`, `history`, `diff`, `restore` and `report`.

use serde_json::json;

use crate::support::{Project, SCD1, SNAPSHOT, python};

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
fn what_is_unknown_gets_the_nearest_match() {
    let project = story(SNAPSHOT);
    project.run(&["diff", "bronze.tt"]).fails(&["did you mean `bronze.t`?"]);
    project.run(&["history", "t", "--key", "idd=1"]).fails(&["did you mean `id`?"]);
    project.run(&["history", "t", "--key", "id=x"]).fails(&["bigint"]);
    let almost = format!("{}0", project.id(2));
    for command in [&["diff", "t", "--run"][..], &["log", "--sql"], &["restore", "--to-run"]] {
        project.run(&[command, &[&almost]].concat()).fails(&[&format!("did you mean {}?", project.id(2))]);
    }
}

#[test]
fn a_restore_is_a_run_that_can_be_undone_and_never_frees_a_surrogate_key() {
    let project = Project::new(&format!("{SNAPSHOT}, surrogate_key: sk"));
    project.load("id,v\n1,a\n").ok();
    let first = project.rows("*");
    project.load("id,v,extra\n1,b,2026-01-01 10:00:00\n").ok();
    let second = project.rows("*");
    project.unchanged_by(|| {
        project.run(&["restore", "--to-run", "r1", "--dry-run"]).says(&["1 run(s) undone, 1 row(s) in place of 2"])
    });
    project.run(&["restore", "--to-run", "r1"]).says(&[&format!("--to-run {}", project.id(2))]);
    assert_eq!(project.rows("*"), first);
    project.run(&["diff", "t"]).says(&["v: b → a"]);
    project.run(&["restore", "--to-run", "r2"]).ok();
    assert_eq!(project.rows("*"), second);
    project.run(&["restore", "--to-run", "r1"]).ok();
    project.load("id,v\n1,c\n").ok();
    assert_eq!(project.rows("sk, v"), ["1 | a", "3 | c"]);
    assert_eq!(project.query("SELECT count(*) FROM _meta.pipeline_run_log WHERE operation = 'restore'"), ["3"]);

    project.run(&["vacuum", "--retain", "0s"]).ok();
    project.unchanged_by(|| {
        project.run(&["restore", "--to-run", "r1"]).fails(&[&format!("the oldest run left is {}", project.id(3))])
    });
    project.load("id,v\n1,d\n").ok();
    project.run(&["restore", "--to-run", "r3"]).ok();
    assert_eq!(project.rows("sk, v"), ["1 | a", "3 | c"]);
}

#[test]
fn a_restore_brings_back_a_timelines_list_and_undoes_init() {
    let project = story("strategy: timeline");
    project.apply(&["--init"]).ok();
    project.run(&["restore", "--to-run", "r2"]).ok();
    assert_eq!(project.run(&["timeline", "timestamps", &project.table(), "--format", "json"]).lines().len(), 2);
    assert_eq!(
        project.rows("city, from_timestamp, to_timestamp"),
        ["Bern | r2 | r2", "Lima | r1 | r1", "Oslo | r1 | r1", "Riga | r2 | r2", "Rome | r1 | r2"]
    );
}

#[test]
fn values_cannot_steer_the_terminal() {
    let project = Project::new(SNAPSHOT);
    project.load("id,\x1b[2Jname\n1,\x1b]0;x\x07\n").ok();
    for command in [&["diff", "t"][..], &["history", "t", "--key", "id=1"], &["query", "SELECT * FROM t"]] {
        assert!(!project.run(command).says(&["\\u{1b}]0;x\\u{7}"]).stdout.contains('\x1b'));
    }
}

#[test]
#[ignore = "needs Chromium"]
fn the_report_works_in_a_browser_without_a_network() {
    let more: String =
        (0..497).map(|n| format!("    more{n}: {{ source: {{ system: gone }}, strategy: append }}\n")).collect();
    let project = Project::with_config(&format!(
        "systems: {{ erp: {{ type: csv, path: in.csv }}, gone: {{ type: csv, path: gone.csv }} }}
bronze:
  tables:
    t: {{ source: {{ system: erp }}, {SNAPSHOT}, tags: [run] }}
    broken: {{ source: {{ system: gone }}, strategy: append, tags: [run] }}
{more}    last: {{ logic: last.sql, strategy: replace, tags: [run] }}"
    ));
    project.write("last.sql", "SELECT * FROM bronze.t WHERE _is_current");
    for rows in ["1,a\n2,b\n3,c", "1,x\n2,b", "9,</td><img src=x>"] {
        project.write("in.csv", format!("id,<script>\n{rows}\n"));
        project.apply(&["--tag", "run"]).fails(&["gone.csv"]);
    }
    project.run(&["report", "--out", "report.html"]).ok();
    python("report_in_browser.py", &[project.path("report.html").to_str().unwrap()]).says(&["the report holds"]);
}
