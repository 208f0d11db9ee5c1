//! An `alter` that is cut short, and a squash of random histories.

use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;

use pipetree::{AlterOptions, Alteration};

use crate::support::Project;
use crate::support::faults::{Fault, failing};

const CONFIG: &str = "systems: { erp: { type: csv, path: 'in/{date}.csv' } }
bronze:
  tables:
    t: { source: { system: erp, on_bad_row: quarantine }, max_quarantined_ratio: 0.4, business_key: [id], strategy: scd2, surrogate_key: sk }
    d: { logic: { sql: 'SELECT id, v FROM bronze.t WHERE _is_current' }, business_key: [id], strategy: scd2 }";

/// It has a follower, an erased key and a quarantined row. Its config then ignores `seen`.
fn planted() -> Project {
    let project = Project::with_config(CONFIG);
    project.write("in/2025-03-01.csv", "id,v,seen,ssn\n1,a,mon,zz-1\n9,gone,mon,zz-9\n8,b,mon,zz-8\n");
    project.write("in/2025-03-02.csv", "id,v,seen,ssn\n1,a,tue,zz-1\n8,b,mon,zz-8\n2,ragged,\"\",zz-2,x\n");
    project.apply(&[]).ok();
    project.run(&["erase", "t", "--key", "id=9", "--with-dependents"]).ok();
    project.write("pipeline.yaml", CONFIG.replace("key: sk", "key: sk, merge: { ignore_columns: [seen] }"));
    project
}

struct Case {
    alteration: Alteration,
    command: &'static [&'static str],
    /// What the config has to say afterwards, in the place of what.
    edits: &'static [(&'static str, &'static str)],
    versions: &'static [&'static str],
}

fn cases() -> [Case; 5] {
    let all = &["1 | a | 1", "1 | a | 4", "8 | b | 2"];
    let excluded = &[("on_bad_row", "exclude_columns: [ssn], on_bad_row")];
    let drop = |purge| Alteration::DropColumn { name: "ssn".into(), purge };
    [
        Case {
            alteration: Alteration::RenameTo("raw.u".into()),
            command: &["alter", "t", "--rename-to", "raw.u"],
            edits: &[("t: { source", "u: { table_schema: raw, source"), ("bronze.t", "raw.u")],
            versions: all,
        },
        Case {
            alteration: Alteration::RenameColumn { from: "ssn".into(), to: "code".into() },
            command: &["alter", "t", "--rename-column", "ssn=code"],
            edits: &[("key: sk", "key: sk, rename: { ssn: code }")],
            versions: all,
        },
        Case {
            alteration: drop(false),
            command: &["alter", "t", "--drop-column", "ssn"],
            edits: excluded,
            versions: all,
        },
        Case {
            alteration: drop(true),
            command: &["alter", "t", "--drop-column", "ssn", "--purge"],
            edits: excluded,
            versions: all,
        },
        Case {
            alteration: Alteration::Squash,
            command: &["alter", "t", "--squash"],
            edits: &[],
            versions: &["1 | a | 1", "8 | b | 2"],
        },
    ]
}

impl Case {
    fn moves(&self) -> bool {
        matches!(self.alteration, Alteration::RenameTo(_))
    }

    fn edit_config(&self, project: &Project) {
        let edited = self.edits.iter().fold(project.read("pipeline.yaml"), |text, (old, new)| text.replace(old, new));
        project.write("pipeline.yaml", edited);
    }

    /// The table is whole under one of its names, a second run does what is left, and all goes on from there.
    #[track_caller]
    fn check_and_finish(&self, project: &Project) {
        let current = |project: &Project, table: &str| {
            project.run(&["query", "--format", "json", &format!("SELECT id, v FROM {table} WHERE _is_current")])
        };
        let mut found = current(project, "t");
        if found.code != Some(0) && self.moves() {
            let other = project.copy();
            self.edit_config(&other);
            found = current(&other, "u");
        }
        assert_eq!(found.lines(), ["1 | a", "8 | b"], "{:?}", self.command);

        project.run(self.command).ok();
        self.edit_config(project);
        let table = if self.moves() { "raw.u" } else { "t" };
        assert_eq!(project.query(&format!("SELECT id, v, sk FROM {table}")), self.versions, "{:?}", self.command);
        match self.alteration {
            Alteration::RenameTo(_) => assert_eq!(project.files("warehouse/bronze/t"), [""; 0]),
            Alteration::DropColumn { purge: true, .. } => project.has_no_trace_of("zz"),
            Alteration::Squash => {
                assert_eq!(project.query("SELECT squashed_key, kept_key FROM _meta.squashed"), ["4 | 1"])
            }
            _ => {}
        }
        project.write("in/2025-03-03.csv", "id,v,seen,ssn\n1,c,wed,zz-1\n9,back,wed,zz-9\n");
        assert_eq!(project.apply(&[]).ok().each("updated"), ["1", "1"]);
        assert_eq!(project.query("SELECT id, v FROM d"), ["1 | a", "1 | c", "8 | b"]);
        project.run(&["verify"]).ok();
    }
}

#[test]
fn each_alter_lets_the_pipeline_go_on() {
    let original = planted();
    for case in cases() {
        let project = original.copy();
        project.unchanged_by(|| project.run(&[case.command, &["--dry-run"]].concat()).ok());
        project.run(case.command).ok();
        case.check_and_finish(&project);
    }
}

async fn stops_at_any_write(case: &Case) {
    let original = planted();
    for at in 0.. {
        let project = original.copy();
        let (pipeline, writes) = failing(project.pipeline(), at, Fault::FromThenOn);
        pipeline.alter("t", case.alteration.clone(), &AlterOptions::default()).await.unwrap();
        if writes.load(SeqCst) <= at {
            return assert!(at > 3, "only {at} writes");
        }
        case.check_and_finish(&project);
    }
}

#[tokio::test]
#[ignore = "slow"]
async fn a_rename_that_stops_at_any_write_is_finished_by_running_it_again() {
    stops_at_any_write(&cases()[0]).await;
}

#[tokio::test]
#[ignore = "slow"]
async fn any_other_alter_that_stops_at_any_write_is_finished_so_too() {
    for case in &cases()[1..] {
        stops_at_any_write(case).await;
    }
}

#[tokio::test]
#[ignore = "slow"]
async fn a_write_that_lands_and_fails_is_no_harm_to_an_alter() {
    let original = planted();
    for case in cases() {
        for at in 0.. {
            let project = original.copy();
            let (pipeline, writes) = failing(project.pipeline(), at, Fault::AfterLanding);
            let run = pipeline.alter("t", case.alteration.clone(), &AlterOptions::default()).await.unwrap();
            assert!(run.succeeded(), "{:?} at write {at}: {run:?}", case.command);
            case.edit_config(&project);
            let table = if case.moves() { "raw.u" } else { "t" };
            assert_eq!(project.query(&format!("SELECT id, v, sk FROM {table}")), case.versions);
            if writes.load(SeqCst) <= at {
                break;
            }
        }
    }
}

#[test]
#[ignore = "slow"]
fn a_killed_alter_is_finished_by_running_it_again() {
    let original = planted();
    for case in cases() {
        let (timed, began) = (original.copy(), Instant::now());
        timed.run(case.command).ok();
        let whole = began.elapsed();
        for fifths in 2..5 {
            let project = original.copy();
            let mut child = project.command(case.command).spawn().unwrap();
            std::thread::sleep(whole * fifths / 5);
            child.kill().unwrap();
            child.wait().unwrap();
            case.check_and_finish(&project);
        }
    }
}

/// Ten days of keys that come, go and change, with a column that changes all the time.
fn days(seed: u64) -> Vec<String> {
    let mut state = seed;
    let mut below = |limit: u64| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) % limit
    };
    let mut day = || {
        let mut csv = String::from("id,v,seen\n0,a,0\n");
        for id in 1..30 {
            if below(8) > 0 {
                csv += &format!("{id},{},{}\n", ["a", "a", "a", "a", "b", ""][below(6) as usize], below(3));
            }
        }
        csv
    };
    (0..10).map(|_| day()).collect()
}

#[test]
fn a_squashed_table_is_the_one_that_has_always_ignored_the_column() {
    let table = "source: { system: erp }, business_key: [id], strategy: scd2, merge: { snapshot: true }";
    let system = "type: csv, path: 'in/{date}.csv'";
    let quiet = table.replace("snapshot: true", "snapshot: true, track_columns: [v]");
    let [noisy, model] = [table, &quiet].map(|table| {
        let project = Project::with_system(system, table);
        for (day, csv) in (10..).zip(days(7)) {
            project.write(&format!("in/2025-03-{day}.csv"), csv);
        }
        project.apply(&[]).ok();
        project
    });
    let past = |project: &Project| {
        let on = |day| project.query_with("SELECT id, v FROM t", &["--as-of", &format!("2025-03-{day}")]);
        (10..20).map(on).collect::<Vec<_>>()
    };
    let (before, versions) = (past(&noisy), noisy.rows("id").len());
    noisy.configure(system, &quiet);
    noisy.run(&["alter", "t", "--squash"]).ok();

    let columns = "id, v, seen, _valid_from, _valid_to, _is_current, _is_deleted";
    assert_eq!(noisy.rows(columns), model.rows(columns));
    assert!(noisy.rows("id").len() < versions - 30);
    assert_eq!(past(&noisy), before);
    noisy.run(&["vacuum", "--retain", "0s"]).ok();
    assert_eq!(past(&noisy), before);
    noisy.run(&["verify"]).ok();
}
