//! Damaged storage is noticed, is never made worse, and has a way on.

use std::sync::{Arc, LazyLock, Mutex};

use pipetree::Status;
use proptest::prelude::*;

use crate::rounds::rounds;
use crate::support::faults::watched;
use crate::support::ways::marks_rows;
use crate::support::{Output, Project, SCD2, SNAPSHOT, python};

const TABLE: &str = "warehouse/bronze/t";

fn commit(version: u64) -> String {
    format!("{TABLE}/_delta_log/{version:020}.json")
}

/// An scd2 table in which one key has had the values a, b and c.
fn three_versions() -> Project {
    let project = Project::new(&format!("{SNAPSHOT}, surrogate_key: sk"));
    for value in ["a", "b", "c"] {
        project.load(format!("id,v\n1,{value}\n")).ok();
    }
    project
}

/// An scd2 table with 23 days, and so with a checkpoint. Each day changes the key 0 and brings a key that stays, so that
/// a row leaves a file which is still needed.
fn with_checkpoint() -> Project {
    let project = Project::with_system("type: csv, path: \"in/{date}.csv\"", SCD2);
    for day in 1..=23 {
        project.write(&format!("in/2025-01-{day:02}.csv"), format!("id,v\n0,{day}\n{day},0\n"));
        // The last two days are a run of their own, so that with `turns` they mark rows in files that a cluster has written.
        if day == 21 || day == 23 {
            project.apply(&[]).ok();
        }
    }
    assert_eq!(project.has_vector(), marks_rows());
    project
}

fn first_lines(text: &str, count: usize) -> String {
    text.split_inclusive('\n').take(count).collect()
}

/// Each command that reads or changes the table fails with these texts, and none touches a file of it.
#[track_caller]
fn assert_refused(project: &Project, table: &str, texts: &[&str]) {
    let folder = format!("warehouse/bronze/{table}");
    let before = project.files(&folder);
    project.run(&["apply", "--select", table]).fails(texts);
    project.run(&["query", &format!("SELECT * FROM {table}")]).fails(texts);
    project.run(&["verify"]).fails(texts);
    project.run(&["vacuum", "--retain", "0s"]).fails(texts);
    assert_eq!(project.files(&folder), before);
}

#[test]
#[ignore = "slow"]
fn a_lost_log_is_no_first_load_until_the_folder_is_moved_away() {
    let project = three_versions();
    project.remove_folder(&format!("{TABLE}/_delta_log"));
    assert_refused(&project, "t", &["_delta_log is missing", "move the folder"]);
    project.apply(&["--init"]).fails(&["_delta_log is missing"]);

    project.copy_files(TABLE, "kept");
    project.remove_folder(TABLE);
    project.run(&["verify"]).fails(&["has been deleted", "backup"]);
    project.apply(&[]).fails(&["has been deleted", "--init"]);
    project.apply(&["--init"]).ok();
    assert_eq!(project.rows("id, v"), ["1 | c"]);
    project.apply(&[]).counts(&[("unchanged", 1)]);
}

#[test]
#[ignore = "slow"]
fn a_last_commit_that_is_cut_emptied_changed_or_lost_is_named_and_recovered_from() {
    let sound = three_versions();
    let text = sound.read(&commit(2));
    let mut damages: Vec<_> = (0..text.lines().count()).map(|count| Some(first_lines(&text, count))).collect();
    damages.extend([Some(text[..text.len() / 2].to_owned()), Some(text.replace("\"size\":", "\"size\":1")), None]);
    for damaged in damages {
        let project = sound.copy();
        match damaged {
            Some(text) => project.write(&commit(2), text),
            None => project.remove_file(&commit(2)),
        }
        assert_refused(&project, "t", &["00000000000000000002.json", "pipetree recover bronze.t"]);

        project.run(&["recover", "t", "--dry-run"]).says(&["goes on from version 1 with 2 row(s)"]);
        project.run(&["verify"]).fails(&["02.json"]);
        project.run(&["recover", "t"]).says(&["version(s) 2 to 2 are given up"]);
        assert_eq!(project.rows("sk, v, _is_current"), ["1 | a | false", "2 | b | true"]);
        // The lost version gave out the surrogate key 3, which other tables may hold.
        project.apply(&[]).ok();
        project.run(&["vacuum", "--retain", "0s"]).ok();
        assert_eq!(project.rows("sk, v, _is_current"), ["1 | a | false", "2 | b | false", "4 | c | true"]);
        assert!(project.files(&format!("{TABLE}/_set_aside")).iter().any(|name| name.ends_with(".parquet")));
        project.run(&["verify"]).ok();
    }
}

#[test]
#[ignore = "slow"]
fn a_commit_that_is_put_back_from_a_backup_mends_the_table() {
    let project = three_versions();
    let backup = project.read(&commit(1));
    project.remove_file(&commit(1));
    assert_refused(&project, "t", &["00000000000000000001.json is missing", "backup"]);
    project.write(&commit(1), backup);
    project.run(&["recover", "t"]).says(&["nothing to recover"]);
    assert_eq!(project.rows("v"), ["a", "b", "c"]);
}

#[test]
#[ignore = "slow"]
fn a_folder_from_an_older_backup_goes_on_after_recover() {
    let project = three_versions();
    project.copy_files(TABLE, "backup");
    project.load("id,v\n1,d\n").ok();
    project.remove_folder(TABLE);
    project.copy_files("backup", TABLE);
    assert_refused(&project, "t", &["the log ends at version 2, and the table had reached 3", "on purpose"]);

    project.run(&["recover", "t"]).ok();
    project.load("id,v\n1,e\n").ok();
    assert_eq!(project.rows("v"), ["a", "b", "c", "e"]);
    assert_eq!(project.query("SELECT table_version FROM _meta.pipeline_run_log WHERE operation = 'recover'"), ["3"]);
}

#[test]
#[ignore = "slow"]
fn a_run_that_recover_has_given_up_cannot_be_restored_or_shown() {
    let project = three_versions();
    project.write(&commit(2), "");
    project.run(&["recover", "t"]).ok();
    project.unchanged_by(|| project.run(&["restore", "--to-run", "r3"]).fails(&["`recover` has given it up"]));
    project.run(&["diff", "t", "--run", "r3"]).fails(&["`recover` has given it up", &project.id(2).to_string()]);
    project.run(&["restore", "--to-run", "r2"]).ok();
}

#[test]
#[ignore = "slow"]
fn a_backup_that_is_copied_over_a_recovered_log_does_not_mix_two_histories() {
    let project = three_versions();
    project.copy_files(TABLE, "backup");
    project.write(&commit(2), "");
    project.run(&["recover", "t"]).ok();
    project.load("id,v\n1,d\n").ok();
    project.copy_files("backup", TABLE);
    assert_refused(&project, "t", &["03.json does not follow the commit before it", "remove the table's folder"]);

    project.run(&["recover", "t"]).ok();
    assert_eq!(project.rows("v, _is_current"), ["a | false", "b | false", "c | true"]);
    project.run(&["verify"]).ok();
}

#[test]
#[ignore = "slow"]
fn a_commit_from_before_a_vacuum_can_be_lost_without_any_row() {
    let project = three_versions();
    project.run(&["vacuum", "--retain", "0s"]).ok();
    project.write(&commit(1), "");
    project.run(&["recover", "t"]).says(&["no row is lost"]);
    assert_eq!(project.rows("v"), ["a", "b", "c"]);
    project.run(&["verify"]).ok();
}

#[test]
#[ignore = "slow"]
fn a_checkpoint_and_the_commits_before_it_make_up_for_each_other() {
    let (sound, rows) = &*SOUND;
    let checkpoint = format!("{TABLE}/_delta_log/00000000000000000020.checkpoint.parquet");

    let project = sound.copy();
    project.write(&checkpoint, "PAR1");
    assert_refused(&project, "t", &["20.checkpoint.parquet", "loses nothing"]);
    project.run(&["recover", "t"]).ok();
    assert_eq!(&project.rows("*"), rows);

    let project = sound.copy();
    project.write(&commit(7), "");
    project.run(&["verify"]).fails(&["07.json is empty"]);
    project.run(&["vacuum", "--retain", "0s"]).fails(&["07.json is empty"]);
    project.run(&["recover", "t"]).says(&["no row is lost"]);
    project.run(&["vacuum", "--retain", "0s"]).ok();
    project.run(&["verify"]).ok();
    assert_eq!(&project.rows("*"), rows);
    project.write("in/2025-02-01.csv", "id,v\n1,99\n");
    assert_eq!(project.apply(&[]).ok().each("updated"), ["1"]);
}

#[test]
#[ignore = "slow"]
fn a_file_whose_load_is_lost_from_the_log_and_the_run_log_is_not_appended_again() {
    let project = Project::with_system("type: csv, path: \"in/{date}.csv\"", "strategy: append");
    for day in 1..=22 {
        project.write(&format!("in/2025-01-{day:02}.csv"), format!("n\n{day}\n"));
    }
    project.apply(&[]).ok();
    project.write(&commit(7), "");
    project.run(&["recover", "t"]).says(&["no row is lost"]);
    project.remove_folder("warehouse/_meta/pipeline_run_log");
    project.remove_folder("warehouse/_meta/heads");
    project.remove_folder("warehouse/_meta/ledgers");
    project.write("in/2025-01-23.csv", "n\n23\n");
    project.unchanged_by(|| project.apply(&[]).fails(&["in/2025-01-08.csv", "whose commit is lost", "ignore_files"]));
    project.configure("type: csv, path: \"in/{date}.csv\", ignore_files: [2025-01-08.csv]", "strategy: append");
    project.apply(&[]).ok();
    assert_eq!(project.query("SELECT count(*), count(DISTINCT n) FROM t"), ["23 | 23"]);
}

#[test]
#[ignore = "slow"]
fn a_timeline_without_a_pipeline_has_its_own_way_on() {
    let project = Project::empty();
    for day in ["1", "2"] {
        project.write("in.csv", format!("v\n{day}\n"));
        project.run(&["timeline", "add", "in.csv", "line", "--at", day]).ok();
    }
    project.remove_file("line/_delta_log/00000000000000000001.json");
    project.run(&["timeline", "snapshots", "line"]).fails(&["01.json is missing", "pipetree timeline recover line"]);
    project.run(&["timeline", "recover", "line"]).ok();
    project.run(&["timeline", "add", "in.csv", "line", "--at", "2"]).ok();
    assert_eq!(project.run(&["timeline", "snapshots", "line", "--format", "json"]).lines(), ["1 | 1", "2 | 2"]);
}

#[test]
#[ignore = "slow"]
fn commits_of_the_first_release_have_no_checksum_and_their_loss_is_noticed_all_the_same() {
    let last_commit = |project: &Project| {
        project.files("warehouse/bronze/versions/_delta_log").into_iter().rfind(|name| name.ends_with(".json")).unwrap()
    };
    let name = last_commit(&Project::released(1));
    let text = Project::released(1).read(&name);
    for count in 0..=text.lines().count() {
        let project = Project::released(1);
        if count < text.lines().count() {
            project.write(&name, first_lines(&text, count));
        } else {
            project.remove_file(&name);
        }
        assert_refused(&project, "versions", &[name.rsplit('/').next().unwrap()]);
    }
}

/// A limit of 0 on the size of files fails every write, as a full disk does, and lets files be removed.
#[cfg(unix)]
#[test]
#[ignore = "slow"]
fn vacuum_frees_room_on_a_full_disk() {
    let mut project = Project::new(SNAPSHOT);
    project.bucket = None;
    for value in ["a", "b", "c", "d"] {
        project.load(format!("id,v\n1,{value}\n")).ok();
    }
    let (rows, files) = (project.rows("*"), project.data_files().len());
    let mut limited = std::process::Command::new("sh");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 0; exec \"$0\" vacuum --retain 0s", env!("CARGO_BIN_EXE_pipetree")]);
    Output::from(limited.current_dir(project.path("")).output().unwrap()).fails(&["free space"]);
    assert_eq!((project.rows("*"), project.data_files().len()), (rows.clone(), files - 3));

    // No commit says that the files of that run are gone, and yet nothing reaches for them.
    assert_eq!(project.query_with("SELECT v FROM t", &["--after-run", "r2"]), ["a", "b"]);
    project.run(&["replay", "r2", "--out", "replay"]).fails(&["vacuum has removed"]);
    project.run(&["vacuum", "--retain", "0s"]).ok();
    assert_eq!((project.rows("*"), project.data_files().len()), (rows, 2));
}

#[tokio::test]
async fn a_run_whose_files_vacuum_removes_starts_again() {
    let project = Arc::new(Project::new(SCD2));
    for id in 1..=3 {
        project.load(format!("id,v\n{id},a\n")).ok();
    }
    project.write("in.csv", "id,v\n1,b\n");
    // A new text makes the run store its SQL, which it does after it has opened the table and before it reads it.
    project.reconfigure(&format!("{SCD2}, merge: {{ on_duplicates: fail }}"));
    let cleaner = Mutex::new(Some(project.clone()));
    let pipeline = watched(project.pipeline(), move |_| {
        if let Some(cleaner) = cleaner.lock().unwrap().take() {
            cleaner.run(&["vacuum", "--retain", "0s"]).says(&["bronze.t: compacted 3 small file(s), removed 3"]);
        }
    });
    let run = pipeline.apply(&project.apply_options()).await.unwrap();
    assert_eq!((run.tables[0].status, run.tables[0].attempts), (Status::RetriedSucceeded, 2), "{run:?}");
    assert_eq!(project.rows("id, v"), ["1 | a", "1 | b", "2 | a", "3 | a"]);
}

#[test]
#[ignore = "slow"]
fn a_warehouse_may_have_any_signs_in_its_path() {
    let project = Project::copy_of(&SOUND.0.path(""));
    for folder in ["My%20Data", "100% #1 größe?"] {
        let run = |arguments: &[&str]| project.run(&[arguments, &["--warehouse", folder]].concat());
        run(&["apply"]).ok();
        run(&["vacuum", "--retain", "0s"]).ok();
        run(&["verify"]).says(&["bronze.t: ok, 46 row(s)"]);
        assert!(project.path(folder).join("bronze/t/_delta_log/_last_checkpoint").exists());
        project
            .run(&["timeline", "add", &format!("{folder}/bronze/t"), &format!("{folder}/line"), "--at", "1"])
            .says(&["46 row(s) read"]);
    }
}

#[test]
fn what_another_tool_has_set_on_a_table_is_kept_and_obeyed() {
    let project = Project::new(SCD2);
    project.load("id,v\n1,a\n").ok();
    python("label_table.py", &[&project.table(), "set"]);
    project.load("id,v,w\n2,b,1\n").ok();
    assert_eq!(python("label_table.py", &[&project.table(), "show"]).stdout, "Products | The value | true\n");
    project.unchanged_by(|| {
        project.load("id,v,w\n1,changed,\n").fails(&["delta.appendOnly"]);
        project.apply(&["--init"]).fails(&["delta.appendOnly"]);
        project.run(&["restore", "--to-run", "r1"]).fails(&["delta.appendOnly"]);
    });
}

#[derive(Debug, Clone, Copy)]
enum Harm {
    Cut,
    CutAtLineEnd,
    Emptied,
    Removed,
    BitFlipped,
}

/// Texts that choose among the files of a warehouse, so that each kind is damaged about as often.
fn kinds() -> Vec<&'static str> {
    let mut kinds = vec![
        "t/_delta_log/00000000000000000022.json",
        "t/_delta_log/0",
        "checkpoint",
        "_is_current=true/part-v22",
        "_is_current=",
        "_meta/heads",
        "pipeline_run_log/",
        "",
    ];
    if marks_rows() {
        // The first is the folder of the last run's vector.
        kinds.extend(["t/dv22x", "deletion_vector_"]);
    }
    kinds
}

static SOUND: LazyLock<(Project, Vec<String>)> = LazyLock::new(|| {
    let project = with_checkpoint();
    let rows = project.rows("*");
    (project, rows)
});

fn after_any_damage_the_rows_are_right_or_verify_fails_and_vacuum_does_no_harm(config: ProptestConfig) {
    proptest!(config, |(
        kind in prop::sample::select(kinds()),
        file: prop::sample::Index,
        harm in prop::sample::select(&[Harm::Cut, Harm::CutAtLineEnd, Harm::Emptied, Harm::Removed, Harm::BitFlipped][..]),
        place: prop::sample::Index
    )| {
        let (sound, rows) = &*SOUND;
        let project = sound.copy();
        let mut names = project.files("warehouse");
        names.retain(|name| name.contains(kind));
        let name = file.get(&names);
        let bytes = project.read_bytes(name);
        let at = place.index(bytes.len());
        match harm {
            Harm::Cut => project.write(name, &bytes[..at]),
            Harm::CutAtLineEnd => project.write(name, &bytes[..memchr::memrchr(b'\n', &bytes[..at]).map_or(0, |end| end + 1)]),
            Harm::Emptied => project.write(name, ""),
            Harm::Removed => project.remove_file(name),
            Harm::BitFlipped => project.write(name, [&bytes[..at], &[bytes[at] ^ (1 << (at % 8))], &bytes[at + 1..]].concat()),
        }

        let verified = project.run(&["verify"]);
        if verified.code == Some(0) {
            prop_assert_eq!(&project.rows("*"), rows, "{}", name);
        } else {
            verified.fails(&[name.rsplit('/').next().unwrap(), "help:"]);
        }

        // With the one file put back, the table is whole only if vacuum has left it all that it needs.
        project.run(&["vacuum", "--retain", "0s"]);
        project.write(name, bytes);
        prop_assert_eq!(&project.rows("*"), rows, "{}", name);
        project.run(&["verify"]).ok();
    });
}
rounds!(after_any_damage_the_rows_are_right_or_verify_fails_and_vacuum_does_no_harm, quick = 4, long = 60);
