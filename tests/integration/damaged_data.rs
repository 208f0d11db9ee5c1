//! A damaged data file is named, and no load builds on it.

use crate::support::{Output, Project, SCD1, SNAPSHOT};

#[test]
#[ignore = "slow"]
fn a_data_file_without_a_hash_is_decoded_in_full() {
    let project = Project::released(1);
    let name = project.files("warehouse/bronze/appended").into_iter().rfind(|name| name.ends_with(".parquet")).unwrap();
    let mut bytes = project.read_bytes(&name);
    bytes[4..24].fill(0xff);
    project.write(&name, bytes);
    project.run(&["verify"]).fails(&[name.rsplit('/').next().unwrap(), "cannot be decoded"]);
}

#[test]
fn a_changed_data_file_is_named_and_never_copied_under_a_new_hash() {
    let project = Project::new(SNAPSHOT);
    project.load("id,v\n1,hello\n2,b\n").ok();
    let name = project.data_files().remove(0);
    let (sound, shown) = (project.read_bytes(&name), project.shown(&name));
    let mut changed = sound.clone();
    changed[memchr::memmem::find(&sound, b"hello").unwrap()] = b'j';
    project.write(&name, changed);
    project.run(&["verify"]).fails(&[&shown, "has changed since it was written", "backup"]);
    project.load("id,v\n1,jello\n2,c\n").fails(&[&shown]);

    for bytes in [&sound[..sound.len() / 2], &vec![0; sound.len()], &[]] {
        project.write(&name, bytes);
        let mut query = project.command(&["query", "SELECT * FROM t"]);
        let failed = Output::from(query.env("RUST_BACKTRACE", "1").output().unwrap()).fails(&[&shown]);
        assert_eq!(failed.stderr.lines().count(), 2, "{}", failed.stderr);
    }
    project.write(&name, sound);
    project.run(&["verify"]).ok();
}

#[test]
#[ignore = "slow"]
fn a_load_does_not_take_a_lost_or_unreadable_data_file_for_one_without_rows() {
    for table in [SCD1, SNAPSHOT, "strategy: timeline"] {
        let project = Project::new(table);
        project.load("id,v\n1,a\n2,b\n").ok();
        let (name, rows) = (project.data_files().remove(0), project.rows("*"));
        let sound = project.read_bytes(&name);
        project.write("in.csv", "id,v\n1,a\n2,b\n3,c\n");
        for bytes in [None, Some(&[][..]), Some(&sound[..sound.len() / 2]), Some(&vec![0; sound.len()])] {
            match bytes {
                Some(bytes) => project.write(&name, bytes),
                None => project.remove_file(&name),
            }
            project.apply(&[]).fails(&[&project.shown(&name), "backup"]);
        }
        project.write(&name, sound);
        assert_eq!(project.rows("*"), rows, "{table}");
        project.apply(&[]).ok();
        assert_eq!(project.rows("id, v"), ["1 | a", "2 | b", "3 | c"], "{table}");
    }
}

#[test]
#[ignore = "slow"]
fn a_load_does_not_take_another_sound_file_for_the_one_in_the_log() {
    let project = Project::new(SCD1);
    project.load("id,v\n1,a\n2,a\n").ok();
    project.load("id,v\n3,a\n").ok();
    let [first, second] = <[String; 2]>::try_from(project.data_files()).unwrap();
    let sound = project.read_bytes(&first);
    project.write(&first, project.read_bytes(&second));
    project.load("id,v\n1,b\n").fails(&[&project.shown(&first), "was written with", "backup"]);
    project.write(&first, sound);
    project.apply(&[]).ok();
    assert_eq!(project.rows("id, v"), ["1 | b", "2 | a", "3 | a"]);
}

#[test]
#[ignore = "slow"]
fn a_check_does_not_pass_because_a_data_file_is_lost_or_empty() {
    let project = Project::new("strategy: append, checks: { once: { query: twice.sql } }");
    project.write("twice.sql", "SELECT id FROM result GROUP BY id HAVING count(*) > 1");
    project.load("id,v\n1,a\n2,a\n").ok();
    let name = project.data_files().remove(0);
    let sound = project.read_bytes(&name);
    project.remove_file(&name);
    project.load("id,v\n1,b\n").fails(&[&project.shown(&name), "is missing"]);
    project.write(&name, "");
    project.apply(&[]).fails(&[&project.shown(&name), "has 0 bytes"]);
    project.write(&name, sound);
    project.apply(&[]).fails(&["once"]);
    assert_eq!(project.rows("id, v"), ["1 | a", "2 | a"]);
}
