//! Zip archives, and folders that stand for columns.

use crate::support::files::{ids, parquet, workbook, zip};
use crate::support::{Project, SCD1, SNAPSHOT};

#[test]
fn an_archive_is_the_folder_of_its_members() {
    let table = Project::with_system("type: csv, path: in.zip", SNAPSHOT);
    let archive = zip(&[
        ("export/a.csv", b"id,v\n1,a\n"),
        ("export/b.CSV", b"v;id\nb;2\n"),
        ("export/notes.pdf", b"%PDF"),
        ("export/old/a.csv", b"id,v\n9,z\n"),
        ("__MACOSX/export/._a.csv", b"\0\0"),
    ]);
    table.write("in.zip", &archive);
    let run = table.apply(&[]).says(&["2 file(s) of another kind or in subfolders were not read"]).json();
    assert_eq!(table.rows("id, v"), ["1 | a", "2 | b"]);
    let hash = blake3::hash(&archive).to_string();
    let recorded = serde_json::json!([{"path": "in.zip", "size": archive.len(), "blake3": hash}]);
    assert_eq!(run["tables"][0]["source_files"], recorded);

    table.write("in.zip", zip(&[("a.csv", b"id,v\n1,a\nx,b\n")]));
    table.apply(&[]).fails(&["in.zip/a.csv: line 3"]);
}

#[test]
fn a_path_may_name_members_and_an_archive_may_hold_any_type() {
    let book = workbook(&[("Sheet1", "id\n1\n2\n3")]);
    let members: [(&str, &[u8]); 5] = [
        ("t.asc", b"id\n7\n"),
        ("other.asc", b"x\n1\n"),
        ("t.parquet", &parquet(vec![ids(2)])),
        ("t.json", br#"{"id": 5}"#),
        ("t.xlsx", &book),
    ];
    let wanted =
        [("csv", "/{object}.asc", "7"), ("parquet", "", "1 2"), ("json", "", "5"), ("excel", "/*.xlsx", "1 2 3")];
    for (kind, inside, rows) in wanted {
        let table = Project::with_system(&format!("type: {kind}, path: 'in.zip{inside}'"), SCD1);
        table.write("in.zip", zip(&members));
        table.apply(&[]).ok();
        assert_eq!(table.rows("id").join(" "), rows);
    }
    let table = Project::with_system("type: csv, path: in.zip", SCD1);
    table.write("in.zip", zip(&members));
    table.apply(&[]).fails(&["it has other.asc, t.asc", "name a member"]);
}

/// An archive whose one member has these packed bytes, and unpacks to `text` by this method.
fn archive_packed_with(method: u8, packed: &[u8], text: &[u8]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    writer.start_file("a.csv", stored).unwrap();
    std::io::Write::write_all(&mut writer, packed).unwrap();
    let mut archive = writer.finish().unwrap().into_inner();

    let mut checksum = flate2::Crc::new();
    checksum.update(text);
    // The member's own header and the directory have these fields in the same order.
    let directory = archive.windows(4).rposition(|bytes| bytes == b"PK\x01\x02").unwrap();
    for at in [8, directory + 10] {
        archive[at] = method;
        archive[at + 6..at + 10].copy_from_slice(&checksum.sum().to_le_bytes());
        archive[at + 14..at + 18].copy_from_slice(&(text.len() as u32).to_le_bytes());
    }
    archive
}

/// Windows takes Deflate64 for large files. Its length code 285 has 16 extra bits, where plain Deflate has none.
#[test]
fn a_member_may_be_packed_with_deflate64() {
    let (start, copied) = (b"n\n7\n", 1000_u32);
    let high_bit_first = |code: u32, length: u32| (0..length).rev().map(move |bit| code >> bit & 1);
    // It is the last block, and has the fixed codes.
    let mut bits = vec![1, 1, 0];
    bits.extend(start.iter().flat_map(|byte| high_bit_first(0x30 + u32::from(*byte), 8)));
    bits.extend(high_bit_first(0xc5, 8).chain((0..16).map(|bit| (copied - 3) >> bit & 1)));
    // The copy starts two bytes back, and then the block ends.
    bits.extend(high_bit_first(1, 5).chain(high_bit_first(0, 7)));
    let packed: Vec<u8> =
        bits.chunks(8).map(|bits| bits.iter().rev().fold(0, |byte, bit| byte << 1 | *bit as u8)).collect();

    let table = Project::with_system("type: csv, path: in.zip", "strategy: replace");
    table.write("in.zip", archive_packed_with(9, &packed, format!("n\n{}", "7\n".repeat(501)).as_bytes()));
    table.apply(&[]).ok();
    assert_eq!(table.rows("count(*), sum(n)"), ["501 | 3507"]);
}

#[test]
fn a_compression_that_is_not_read_is_named() {
    let table = Project::with_system("type: csv, path: in.zip", SCD1);
    table.write("in.zip", archive_packed_with(12, b"BZh91AY&SY", b"id\n1\n"));
    table.apply(&[]).fails(&["bzip2"]);
    table.reconfigure(SCD1);
    for (start, name) in [(&b"BZh91AY&SY\xe3\x90"[..], "bzip2"), (b"\xfd7zXZ\0\0\x04\xe6", "xz")] {
        assert!(!table.load(start).fails(&[name]).stderr.contains("encoding"));
    }
    let tar = format!("{:\0<257}ustar\0{:\0<249}id\n1\n", "in.csv", "00");
    table.load(packed(&tar)).fails(&["is packed with tar", "unpack it first"]);
    table.load("id\n1\n").counts(&[("inserted", 1)]);
}

#[test]
fn a_name_that_comes_twice_is_refused() {
    let table = Project::with_system("type: csv, path: in.zip", SCD1);
    let distinct = zip(&[("a.csv", b"id\n1\n"), ("b.csv", b"id\n2\n")]);
    let mut twice = distinct.clone();
    while let Some(at) = twice.windows(5).position(|bytes| bytes == b"b.csv") {
        twice[at] = b'a';
    }
    table.write("in.zip", twice);
    table.apply(&[]).fails(&["two members named a.csv"]);
    table.write("in.zip", distinct);
    table.apply(&[]).counts(&[("inserted", 2)]);
}

#[test]
fn a_damaged_archive_is_never_a_short_extract() {
    let table = Project::with_system("type: csv, path: in.zip", SNAPSHOT);
    let whole = zip(&[("a.csv", b"id,v\n1,a\n2,b\n")]);
    table.write("in.zip", &whole);
    table.apply(&[]).ok();
    let mut wrong_checksum = whole.clone();
    let directory = whole.windows(4).position(|bytes| bytes == b"PK\x01\x02").unwrap();
    wrong_checksum[directory + 16] ^= 1;
    table.unchanged_by(|| {
        for damaged in [&whole[..whole.len() - 30], &wrong_checksum] {
            table.write("in.zip", damaged);
            table.apply(&[]).fails(&["in.zip", "damaged or cut off"]);
        }
    });
}

#[test]
fn dated_archives_are_merged_once_and_an_archive_in_a_folder_is_not_read() {
    let table = Project::with_system("type: csv, path: 'in/{date}.zip'", SNAPSHOT);
    table.write("in/2025-03-01.zip", zip(&[("a.csv", b"id,v\n1,a\n"), ("b.csv", b"id,v\n2,a\n")]));
    table.write("in/2025-03-02.zip", zip(&[("any name", b"id,v\n1,b\n2,a\n")]));
    assert_eq!(table.apply(&[]).ok().each("updated"), ["0", "1"]);
    assert!(!table.apply(&[]).ok().stdout.contains("has changed"));
    table.write("in/2025-03-02.zip", zip(&[("any name", b"id,v\n1,c\n2,a\n")]));
    table.apply(&[]).fails(&["2025-03-02.zip has changed"]);

    let folder = Project::with_system("type: csv, path: in", SCD1);
    folder.write("in/a.csv", "id\n1\n");
    folder.write("in/backup.zip", zip(&[("a.csv", b"id\n2\n")]));
    folder.apply(&[]).counts(&[("rows_read", 1)]);
}

const BY_COUNTRY: &str = "business_key: [country, id], strategy: scd1, merge: { snapshot: true }";

#[test]
fn partition_folders_become_columns_of_every_type_of_file() {
    let files = [
        ("csv", b"id\n1\n".to_vec()),
        ("json", br#"{"id": 1}"#.to_vec()),
        ("parquet", parquet(vec![ids(1)])),
        ("xlsx", workbook(&[("Sheet1", "id\n1")])),
    ];
    let folders = [
        "country=DE/year=2025/month=01/day=2025-01-31",
        "country=C%C3%B4te%2Fd/year=2026/month=12/day=2026-12-01",
        "country=FR/year=__HIVE_DEFAULT_PARTITION__/month=10/day=2026-10-01",
    ];
    for (extension, bytes) in files {
        let table =
            Project::with_system(&format!("type: {}, path: in", extension.replace("xlsx", "excel")), BY_COUNTRY);
        for folder in folders.iter().chain(&["_temporary/country=XX"]) {
            table.write(&format!("in/{folder}/part-0.{extension}"), &bytes);
        }
        table.write("in/_SUCCESS", "");
        table.apply(&[]).ok();
        assert_eq!(table.types(), "id (bigint), country (string), year (bigint), month (string), day (date)");
        assert_eq!(table.rows("country, year, month"), ["Côte/d | 2026 | 12", "DE | 2025 | 01", "FR | NULL | 10"]);
        table.apply(&[]).counts(&[("unchanged", 3)]);

        table.write(&format!("in/country=IT/year=soon/month=01/day=2025-01-01/part-0.{extension}"), &bytes);
        table.apply(&[]).fails(&["year=soon", "column year"]);
    }
}

#[test]
fn a_folder_adds_no_column_if_it_holds_the_date_is_spelled_out_or_the_files_have_it() {
    let table = Project::with_system("type: csv, path: 'in/kind=full/dt={date}'", BY_COUNTRY);
    table.write("in/kind=full/dt=2025-03-01/country=DE/v=folder/a.csv", "id,V\n1,file\n");
    table.apply(&[]).ok();
    assert_eq!(table.types(), "id (bigint), V (string), country (string)");
    assert_eq!(table.rows("v"), ["file"]);
}

#[test]
fn a_table_that_lacks_a_folders_column_takes_it_once_it_is_pinned() {
    let system = "type: csv, path: 'in/*/*.csv'";
    for strategy in [SCD1, "strategy: replace"] {
        let table = Project::with_system(system, strategy);
        table.write("in/all/a.csv", "id\n1\n");
        table.apply(&[]).ok();
        std::fs::rename(table.path("in/all"), table.path("in/country=DE")).unwrap();
        table.apply(&[]).counts(&[("updated", 0)]).says(&["`columns: { country: string }`"]);
        assert_eq!(table.types(), "id (bigint)");
        table.configure(system, &format!("{strategy}, columns: {{ country: string }}"));
        table.apply(&[]).ok();
        assert_eq!(table.rows("id, country"), ["1 | DE"]);
    }
}

#[test]
fn a_file_that_is_in_no_such_folder_has_null_for_it() {
    for (kind, bytes) in [("csv", b"id\n1\n".to_vec()), ("parquet", parquet(vec![ids(1)]))] {
        let table = Project::with_system(&format!("type: {kind}, path: 'in/*/*.{kind}'"), "strategy: replace");
        table.write(&format!("in/all/a.{kind}"), &bytes);
        table.write(&format!("in/country=DE/a.{kind}"), &bytes);
        for _ in 0..2 {
            table.apply(&[]).ok();
            assert_eq!(table.rows("id, country"), ["1 | DE", "1 | NULL"]);
        }
    }
}

#[test]
fn a_key_in_a_folders_name_is_held_for_a_quarantined_row() {
    let tolerant = format!("{BY_COUNTRY}, source: {{ system: erp, on_bad_row: quarantine }}, max_quarantined_ratio: 1");
    let table = Project::with_system("type: csv, path: in.zip", &tolerant);
    for (german, french) in [("id,v\n1,1\n2,2\n", "id,v\n1,1\n2,2\n"), ("id,v\n1,x\n2,2\n", "id,v\n2,2\n")] {
        table.write("in.zip", zip(&[("country=DE/a.csv", german.as_bytes()), ("country=FR/a.csv", french.as_bytes())]));
        table.apply(&[]).ok();
    }
    assert_eq!(table.query("SELECT country, id FROM t WHERE _is_deleted"), ["FR | 1"]);
}

#[test]
fn a_stray_member_is_never_the_extract() {
    let table = Project::with_system("type: csv, path: in.zip", "strategy: replace");
    table.write("in.zip", zip(&[("README", b"Hello\n"), ("a.csv", b"id\n1\n")]));
    table.apply(&[]).counts(&[("rows_read", 1)]);
    table.unchanged_by(|| {
        for archive in [zip(&[("ERROR.log", b"failed\n")]), zip(&[("README", b"Hello\n"), ("data/a.csv", b"id\n1\n")])]
        {
            table.write("in.zip", archive);
            table.apply(&[]).fails(&["has no csv file", "name a member"]);
        }
    });
}

#[test]
fn a_subfolder_of_a_partition_is_left_out_with_a_note() {
    let table = Project::with_system("type: csv, path: in", BY_COUNTRY);
    table.write("in/country=DE/a.csv", "id\n1\n");
    table.write("in/country=DE/late/more/b.csv", "id\n2\n");
    table.apply(&[]).counts(&[("rows_read", 1)]).says(&["were not read: country=DE/late/more/b.csv"]);
}

fn packed(text: &str) -> Vec<u8> {
    let mut writer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::default());
    std::io::Write::write_all(&mut writer, text.as_bytes()).unwrap();
    writer.finish().unwrap()
}

#[test]
fn a_dated_file_that_comes_packed_is_not_passed_over() {
    let table = Project::with_system("type: csv, path: 'in/t_{date}.csv'", SNAPSHOT);
    table.write("in/t_2025-03-01.csv", "id,v\n1,a\n");
    table.write("in/t_2025-03-02.csv.gz", packed("id,v\n1,b\n"));
    table.apply(&[]).fails(&["t_2025-03-02.csv.gz is packed", "end `path` with a `*`"]);
    table.configure("type: csv, path: 'in/t_{date}.csv*'", SNAPSHOT);
    table.apply(&[]).ok();
    assert_eq!(table.rows("v, _is_current"), ["a | false", "b | true"]);
}

#[test]
fn a_part_with_a_compression_that_is_not_read_is_not_passed_over() {
    let table = Project::with_system("type: csv, path: in", SNAPSHOT);
    table.write("in/a.csv", "id\n1\n");
    table.write("in/b.csv.bz2", b"BZh91AY&SY\xe3\x90");
    table.apply(&[]).fails(&["b.csv.bz2 is packed with bzip2"]);
    table.remove_file("in/b.csv.bz2");
    table.write("in/b.csv.gz", packed("id\n2\n"));
    table.apply(&[]).counts(&[("inserted", 2)]);
}

#[test]
fn a_file_that_is_packed_after_its_load_is_not_appended_again() {
    for path in ["in/t_{date}.csv*", "in"] {
        let table = Project::with_system(&format!("type: csv, path: '{path}'"), "strategy: append");
        table.write("in/t_2025-03-01.csv", "n\n1\n");
        table.apply(&[]).ok();
        table.remove_file("in/t_2025-03-01.csv");
        table.write("in/t_2025-03-01.csv.gz", packed("n\n1\n"));
        table.write("in/t_2025-03-02.csv.gz", packed("n\n2\n"));
        table.apply(&[]).ok();
        table.write("in/t_2025-03-01.csv.gz", packed("n\n5\n"));
        table.apply(&[]).fails(&["t_2025-03-01.csv.gz has changed"]);
        assert_eq!(table.rows("n"), ["1", "2"], "{path}");
    }
}

/// A table whose first commit is as storage format 2 wrote it, without what its packed files have held.
fn table_without_a_record_of_contents() -> Project {
    let table = Project::with_system("type: csv, path: in", "strategy: append");
    table.write("in/a.csv.gz", packed("n\n1\n2\n"));
    table.write("in/b.csv.gz", packed("n\n3\n4\n5\n"));
    table.apply(&[]).ok();
    table.rewrite_commit(0, |commit| {
        assert!(commit.contains("unpacked"));
        commit.replace("unpacked", "not_read")
    });
    table
}

#[test]
fn a_copy_of_a_packed_file_whose_content_is_not_on_record_is_told_by_its_rows() {
    let long_ago = std::time::SystemTime::UNIX_EPOCH;
    for (name, keeps_its_time) in [("in/a.csv", false), ("in/old.csv", true)] {
        let table = table_without_a_record_of_contents();
        table.remove_file("in/a.csv.gz");
        table.write(name, "n\n1\n2\n");
        if keeps_its_time {
            std::fs::File::options().write(true).open(table.path(name)).unwrap().set_modified(long_ago).unwrap();
        }
        table.write("in/c.csv", "n\n6\n7\n8\n9\n");
        table.unchanged_by(|| table.apply(&[]).fails(&[name, "2 row(s) again", "`ignore_files`"]));

        // Each of the two ways on gives the right rows.
        let ignoring = table.copy();
        ignoring.configure(&format!("type: csv, path: in, ignore_files: [{}]", &name[3..]), "strategy: append");
        ignoring.apply(&[]).counts(&[("inserted", 4)]);
        table.remove_file(name);
        table.write("in/d.csv", "n\n1\n2\n");
        table.apply(&[]).counts(&[("inserted", 6)]);
    }
}
