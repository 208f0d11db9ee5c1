//! Files that are read in pieces and side by side give the rows, the lines and the hashes that one thread would.

use std::fmt::Write;
use std::sync::Arc;

use arrow::array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::rounds::rounds;
use crate::support::files::{gzip, ids, keys};
use crate::support::ways::Ways;
use crate::support::{Output, Project, SCD1};

/// The edges of all blocks, and of all ranges on a cluster, are at multiples of this.
const EDGE: usize = 1024;

fn in_pieces(system: &str, table: &str) -> Project {
    Project::with_system(system, table).with_thresholds("cores=4,chunk_bytes=1024")
}

#[track_caller]
fn assert_has_hashes(run: &Output, files: &[&[u8]]) {
    let recorded = run.json()["tables"][0]["source_files"].clone();
    let recorded: Vec<_> = recorded.as_array().unwrap().iter().map(|file| file["blake3"].clone()).collect();
    assert_eq!(recorded, files.iter().map(|bytes| blake3::hash(bytes).to_string()).collect::<Vec<_>>());
}

/// A quoted field's text before and after one of its line breaks, how far that break is from an edge, and whether the row has a bad value.
type Straddling = (String, String, isize, bool);

/// The text looks like records itself, with separators, quotes and line breaks. So it misleads whoever begins within it.
fn straddling_rows() -> impl Strategy<Value = Vec<Straddling>> {
    let text = || "(7,x,1\n|\",|,\"|\"|,|\n|\r\n|\r|y){0,24}";
    prop::collection::vec((text(), text(), -3..=3_isize, prop::bool::weighted(0.3)), 3..9)
}

fn a_quoted_line_break_at_an_edge_is_read_right(config: ProptestConfig) {
    proptest!(config, |(rows in straddling_rows(), end in prop::sample::select(vec!["\n", "\r\n", "\r"]))| {
        let quoted = |text: &str| text.replace('"', "\"\"");
        let mut file = format!("id,text,amount{end}");
        let (mut good, mut bad_lines) = (Vec::new(), Vec::new());
        for (at, (before, after, distance, is_bad)) in rows.iter().enumerate() {
            // A plain row fills the file up to where the next has to begin.
            let id = 2 * at + 1;
            let (plain, opening) = (format!("{id},,1{end}"), format!("{},\"{}", id + 1, quoted(before)));
            let place = (EDGE * (at + 1)).saturating_add_signed(*distance);
            let filling = "z".repeat(place - file.len() - plain.len() - opening.len());
            write!(file, "{id},{filling},1{end}").unwrap();
            good.push(json!({"id": id, "text": filling}));

            if *is_bad {
                bad_lines.push((1 + file.replace("\r\n", "\n").matches(['\r', '\n']).count()).to_string());
            } else {
                good.push(json!({"id": id + 1, "text": format!("{before}\n{after}")}));
            }
            write!(file, "{opening}\n{}\",{}{end}", quoted(after), if *is_bad { "many" } else { "1" }).unwrap();
            prop_assert_eq!(file.as_bytes()[place], b'\n');
        }

        let table = format!(
            "{SCD1}, columns: {{ amount: int }}, source: {{ system: erp, on_bad_row: quarantine }}, max_quarantined_ratio: 1"
        );
        let project = in_pieces("type: csv, path: in.csv", &table);
        assert_has_hashes(&project.load(&file).ok(), &[file.as_bytes()]);
        let read = project.run(&["query", "SELECT id, text FROM t ORDER BY id", "--format", "json"]).ok().json();
        prop_assert_eq!(read, Value::from(good));
        bad_lines.sort();
        prop_assert_eq!(project.query("SELECT line FROM _meta.quarantine"), bad_lines);
    });
}
rounds!(a_quoted_line_break_at_an_edge_is_read_right, quick = 4, long = 30);

#[test]
fn a_record_that_spans_many_blocks_and_looks_like_records_is_one_row() {
    let inner = keys(1..=600, |_| "x".into());
    let file = format!("id,v\n1,a\n2,\"{inner}\"\n3,c\n");
    let project = in_pieces("type: csv, path: in.csv", SCD1);
    project.write("in.csv", &file);
    let run = project.apply(&["-vv"]).ok();
    assert_eq!(project.rows("id, length(v)"), ["1 | 1".to_owned(), format!("2 | {}", inner.len()), "3 | 1".to_owned()]);
    assert_has_hashes(&run, &[file.as_bytes()]);
    let rounds_of_guesses = run.stderr.matches("task(s) of find records").count();
    assert!(
        if Ways::asked().cluster { rounds_of_guesses > 1 } else { run.stderr.contains("cut again") },
        "{}",
        run.stderr
    );
}

/// Only the quote that opens the long field shows that the earlier one is never closed, and that field lies across an edge.
#[test]
fn a_record_with_a_stray_quote_is_set_aside_whatever_lies_at_the_next_edge() {
    let project =
        in_pieces("type: csv, path: in.csv", &format!("{SCD1}, source: {{ system: erp, on_bad_row: quarantine }}"));
    let value = |id| match id % 100 {
        23 => "\"".to_owned(),
        92 => format!("\"{}\"", "z".repeat(1500)),
        _ => "1".to_owned(),
    };
    project.load(keys(1..=900, value)).counts(&[("inserted", 891), ("quarantined", 9)]);
    let lines: Vec<_> = (0..9).map(|hundreds| (100 * hundreds + 24).to_string()).collect();
    assert_eq!(
        project.query("SELECT string_agg(CAST(line AS TEXT), ' ' ORDER BY line) FROM _meta.quarantine"),
        [lines.join(" ")]
    );
}

#[test]
fn a_fault_far_into_a_file_names_its_line() {
    let project = in_pieces("type: csv, path: in.csv", SCD1);
    let rows = keys(1..=900, |id| format!("\"a\n{id}\""));
    project.load(rows.replace("\n700,\"a\n", "\n700,\"a\"b\n")).fails(&["in.csv: line 1400, column v", "not closed"]);
    project.load(rows.replace("\n800,", "\n800,x,")).fails(&["in.csv: line 1600"]);
    project.load(format!("{rows}901,\"a")).fails(&["in.csv: line 1802", "never closed"]);
    project.load(format!("{rows}\u{1a}")).counts(&[("inserted", 900)]);
}

#[test]
fn a_large_file_that_is_not_plain_text_is_read_from_its_start() {
    let project = in_pieces("type: csv, path: in.csv, encoding: windows-1252, skip_last_rows: 1", SCD1);
    let text = keys(1..=900, |_| "\u{e9}".into()) + "900 rows\n";
    let run = project.load(encoding_rs::WINDOWS_1252.encode(&text).0).counts(&[("inserted", 900)]);
    assert_eq!(run.json()["tables"][0]["notes"], json!([]));
    assert_eq!(project.rows("count(*), min(v), max(v)"), ["900 | \u{e9} | \u{e9}"]);
}

#[test]
fn a_late_value_decides_the_type_of_all_pieces() {
    let project = in_pieces("type: csv, path: in.csv", SCD1);
    project.load(keys(1..=900, |id| if id == 880 { "2.5".into() } else { id.to_string() })).ok();
    assert_eq!(project.rows("count(*), sum(v)"), ["900 | 404572.5"]);
}

#[test]
fn of_packed_files_the_first_fault_is_told_however_long_the_way_to_it() {
    let project = in_pieces("type: csv, path: in/", &format!("{SCD1}, columns: {{ v: int }}"));
    let mut files: Vec<_> = (0..6).map(|part| keys(1000 * part..1000 * part + 900, |_| "1".into())).collect();
    let deliver = |files: &[String]| {
        for (part, text) in files.iter().enumerate() {
            project.write(&format!("in/part-{part}.csv.gz"), gzip(text));
        }
        project.apply(&[])
    };
    let packed: Vec<_> = files.iter().map(|text| gzip(text)).collect();
    assert_has_hashes(
        &deliver(&files).counts(&[("inserted", 5400)]),
        &Vec::from_iter(packed.iter().map(Vec::as_slice)),
    );

    files[1] += "1900,\"1";
    files[2] = files[2].replace("2000,1", "2000,many");
    files[3] = "other\n1\n".into();
    let failed = deliver(&files).fails(&["part-1.csv.gz: line 902", "never closed"]);
    assert!(!failed.stderr.contains("many"), "{}", failed.stderr);
}

/// Every seventh row is followed by a blank line, so a row's number is not its line's.
fn json_lines(row: impl Fn(usize) -> Value) -> String {
    (1..=600).map(|id| format!("{}\n{}", row(id), if id % 7 == 0 { "\n" } else { "" })).collect()
}

#[test]
fn json_columns_come_in_the_order_of_their_first_rows() {
    let project = in_pieces("type: json, path: in.json", SCD1);
    let file = json_lines(|id| match id {
        200 => json!({"id": id, "v": 1, "c": true}),
        400 => json!({"id": id, "b": "x", "v": 2.5, "c": false}),
        590 => json!({"a": {"deep": 1}, "id": id, "b": "y"}),
        _ => json!({"id": id, "v": 1}),
    });
    project.write("in.json", &file);
    assert_has_hashes(&project.apply(&[]).counts(&[("inserted", 600)]), &[file.as_bytes()]);
    assert_eq!(project.types(), "id (bigint), v (double), c (boolean), b (string), a (struct<deep: bigint>)");
    assert_eq!(project.rows("sum(v), count(c), count(b), count(a)"), ["600.5 | 2 | 2 | 1"]);
}

#[test]
fn a_fault_far_into_json_names_its_row() {
    let project = in_pieces("type: json, path: in.json", &format!("{SCD1}, columns: {{ n: int }}"));
    let load = |file: String| {
        project.write("in.json", file);
        project.apply(&[])
    };
    let with = |at: usize, odd: Value| json_lines(|id| if id == at { odd.clone() } else { json!({"id": id, "n": 1}) });
    load(with(550, json!({"id": 550, "n": "many"}))).fails(&["in.json: row 550, column n"]);
    load(with(550, json!([1]))).fails(&["in.json: row 550", "is not an object"]);
    load(with(0, Value::Null).replace("{\"id\":550,", "{\"id\":550,,")).fails(&["at line 628 column 11"]);

    // Each of the two rows is fine among the rows around it.
    let mixed =
        |id| if id == 300 { json!({"id": id, "v": 1}) } else { json!({"id": id, "v": (id == 500).then_some([1])}) };
    load(json_lines(mixed)).fails(&["in.json: row 500: column v", "of another kind"]);
}

#[test]
fn parquet_files_give_all_their_row_groups_and_their_hashes() {
    let project = in_pieces("type: parquet, path: in/", "strategy: replace");
    let file_of = |rows: i64| {
        let batch = RecordBatch::try_from_iter([ids(rows)]).unwrap();
        let properties = WriterProperties::builder().set_max_row_group_row_count(Some(300)).build();
        let mut writer = ArrowWriter::try_new(Vec::new(), Arc::clone(batch.schema_ref()), Some(properties)).unwrap();
        writer.write(&batch).unwrap();
        writer.into_inner().unwrap()
    };
    let files = [file_of(2000), file_of(1), file_of(1000)];
    for (part, bytes) in files.iter().enumerate() {
        project.write(&format!("in/part-{part}.parquet"), bytes);
    }
    assert_has_hashes(&project.apply(&[]).ok(), &Vec::from_iter(files.iter().map(Vec::as_slice)));
    assert_eq!(project.rows("count(*), sum(id)"), ["3001 | 2501501"]);
}
