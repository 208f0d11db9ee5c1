//! The formats of `changes`, where a story will not do: schemas, Parquet, another tool's Delta table, and golden SQL.

use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array, StringArray};
use serde_json::{Value, json};

use crate::golden::saved_plan;
use crate::replay::{compare, step};
use crate::support::files::parquet;
use crate::support::{Project, SCD1, SCD2, golden, python};

const DEBEZIUM: &str = "type: json, path: in.csv, changes: debezium";

/// An event of PostgreSQL, this many seconds into March 2025. Its position goes up with that.
fn event(op: &str, second: i64, row: Value) -> Value {
    let source =
        json!({"connector": "postgresql", "table": "t", "ts_ms": 1_740_787_200_000 + second * 1000, "lsn": second});
    let (before, after) = if op == "d" { (row, Value::Null) } else { (Value::Null, row) };
    json!({"before": before, "after": after, "source": source, "op": op})
}

fn lines(events: &[Value]) -> String {
    events.iter().map(|event| format!("{event}\n")).collect()
}

#[test]
fn a_schema_decodes_each_logical_type() {
    let named = |name: &str, plain: &str| json!({"type": plain, "name": name});
    let decimal = json!({
        "type": "bytes", "name": "org.apache.kafka.connect.data.Decimal",
        "parameters": {"scale": "2", "connect.decimal.precision": "10"}
    });
    let date = named("io.debezium.time.Date", "int32");
    let zoned = "2025-03-01T10:00:00.5+01:00";
    let columns = [
        ("id", json!({"type": "int32"}), json!(1), "1"),
        ("price", decimal.clone(), json!("AfQ="), "5.00"),
        ("debt", decimal, json!("/w=="), "-0.01"),
        (
            "share",
            named("io.debezium.data.VariableScaleDecimal", "struct"),
            json!({"scale": 3, "value": "fQ=="}),
            "0.125",
        ),
        ("born", date.clone(), json!(-1), "1969-12-31"),
        ("milli", named("io.debezium.time.Timestamp", "int64"), json!(-1), "1969-12-31T23:59:59.999"),
        ("micro", named("io.debezium.time.MicroTimestamp", "int64"), json!(1_000_001), "1970-01-01T00:00:01.000001"),
        ("nano", named("io.debezium.time.NanoTimestamp", "int64"), json!(2_000_000_000), "1970-01-01T00:00:02"),
        ("zoned", named("io.debezium.time.ZonedTimestamp", "string"), json!(zoned), "2025-03-01T09:00:00.500Z"),
        ("opens", named("io.debezium.time.MicroTime", "int64"), json!(30_600_500_000_i64), "08:30:00.5"),
        ("weight", json!({"type": "double"}), json!("NaN"), "NaN"),
        ("days", json!({"type": "array", "items": date}), json!([0, null]), "[1970-01-01, NULL]"),
    ];
    let mut fields = Vec::new();
    let mut row = json!({});
    for (name, schema, value, _) in &columns {
        fields.push(schema.clone());
        fields.last_mut().unwrap()["field"] = json!(name);
        row[name] = value.clone();
    }
    let schema = json!({"type": "struct", "fields": [{"type": "struct", "field": "after", "fields": fields}]});
    let tombstone = json!({"schema": null, "payload": null});

    let project = Project::with_system(DEBEZIUM, SCD1);
    project.load(lines(&[json!({"schema": schema, "payload": event("r", 1, row)}), tombstone])).ok();
    for (name, .., expected) in columns {
        let shown = project.run(&["query", &format!("SELECT {name} FROM t")]).ok().stdout;
        assert_eq!(shown.lines().last().unwrap().trim(), expected, "{name}");
    }
    assert!(project.types().contains("price (decimal(10,2))"), "{}", project.types());
}

#[test]
fn without_a_schema_a_pin_decodes() {
    let table = format!("{SCD1}, columns: {{ price: 'decimal(10,2)', born: date, seen: timestamp }}");
    let system = format!("{DEBEZIUM}, timestamp_format: epoch_millis");
    let priced = |id: i64, price: Value| event("c", id, json!({"id": id, "price": price, "born": 365, "seen": 1000}));
    let prices_of = |prices: &[Value]| {
        let project = Project::with_system(&system, &table);
        let events: Vec<_> = (1..).zip(prices).map(|(id, price)| priced(id, price.clone())).collect();
        (project.load(lines(&events)), project)
    };

    // `1234` is base64 too. The other values of its column tell which it is.
    let (run, project) = prices_of(&[json!("1234"), json!("AfQ=")]);
    run.ok();
    assert_eq!(project.rows("id, CAST(price AS VARCHAR)"), ["1 | -26588.24", "2 | 5.00"]);
    assert_eq!(
        project.rows("DISTINCT born, seen, date_part('year', _event_time)"),
        ["1971-01-01 | 1970-01-01T00:00:01 | 2025"]
    );
    let (run, project) = prices_of(&[json!("1234"), json!("2.5"), json!(7)]);
    run.ok();
    assert_eq!(project.rows("id, CAST(price AS VARCHAR)"), ["1 | 1234.00", "2 | 2.50", "3 | 7.00"]);
    prices_of(&[json!("1234")]).0.fails(&["may be digits or base64"]);
}

#[test]
fn the_positions_of_each_database_order_its_events() {
    let sql_server = |commit: &str, change: Value, serial: Value| json!({"commit_lsn": commit, "change_lsn": change, "event_serial_no": serial});
    let logs = [
        [json!({"lsn": 9}), json!({"lsn": 10}), json!({"lsn": 1_u64 << 32}), json!({"lsn": 1_u64 << 40})],
        [
            json!({"file": "bin.999999", "pos": 900, "row": 9}),
            json!({"file": "bin.999999", "pos": 900, "row": 10}),
            json!({"file": "bin.999999", "pos": 1000, "row": 0}),
            json!({"file": "bin.1000000", "pos": 4, "row": 0}),
        ],
        [
            sql_server("00000027:00000758:0005", Value::Null, Value::Null),
            sql_server("00000027:00000758:0005", json!("00000027:00000758:0003"), json!(2)),
            sql_server("00000027:00000758:0005", json!("00000027:00000758:0003"), json!(10)),
            sql_server("00000027:00000ac0:0007", json!("00000027:00000700:0001"), json!(1)),
        ],
    ];
    for log in logs {
        let mut events = Vec::new();
        for (number, mut source) in log.into_iter().enumerate() {
            source["ts_ms"] = json!(1_740_787_200_000_i64);
            events.insert(0, json!({"after": {"id": 1, "v": number}, "source": source, "op": "u"}));
        }
        let project = Project::with_system(DEBEZIUM, SCD2);
        project.load(lines(&events)).ok();
        let in_order =
            project.run(&["query", "SELECT v, _is_current FROM t ORDER BY _log_position", "--format", "csv"]);
        assert_eq!(in_order.ok().stdout, "v,_is_current\n0,false\n1,false\n2,false\n3,true\n");
    }
}

#[test]
fn each_spelling_of_the_placeholder_is_as_before() {
    let text = "__debezium_unavailable_value";
    let whole =
        json!({"id": 1, "bytes": "AAE=", "map": "{}", "words": ["a"], "numbers": [1], "ids": ["x"], "kept": [2]});
    let unchanged = json!({
        "id": 1, "bytes": "X19kZWJleml1bV91bmF2YWlsYWJsZV92YWx1ZQ==", "map": json!({text: text}).to_string(), "words": [text],
        "numbers": text.as_bytes(), "ids": ["b68a35a7-17ad-35b3-af2a-ae46edb4545a"], "kept": text.as_bytes()
    });
    for table in [SCD1, SCD2] {
        let project = Project::with_system(DEBEZIUM, &format!("{table}, columns: {{ kept: string }}"));
        project.load(lines(&[event("c", 1, whole.clone())])).ok();
        let values = "DISTINCT bytes, map, words, numbers, ids, kept";
        let before = project.rows(values);
        project.load(lines(&[event("u", 2, unchanged.clone())])).counts(&[("updated", 0), ("unchanged", 1)]);
        assert_eq!(project.rows(values), before);
    }
}

#[test]
fn a_full_load_in_parquet_comes_before_the_changes() {
    let texts = |values: &[&str]| Arc::new(StringArray::from(values.to_vec())) as ArrayRef;
    let ids = |values: &[i64]| Arc::new(Int64Array::from(values.to_vec())) as ArrayRef;
    let project = Project::empty();
    project.write("dms/LOAD00000001.parquet", parquet(vec![("id", ids(&[1, 2])), ("v", texts(&["a", "b"]))]));
    let changes = vec![("Op", texts(&["U", "U", "D"])), ("id", ids(&[1, 1, 2])), ("v", texts(&["z", "c", "b"]))];
    project.write("dms/20250302-101500123.parquet", parquet(changes));
    project.run(&["new", "dms"]).ok();
    project.apply(&[]).ok();
    assert_eq!(project.query("SELECT id, v FROM dms WHERE NOT _is_deleted"), ["1 | c"]);
}

#[test]
fn a_delta_tables_change_feed_is_read_from_where_it_was_left() {
    let project = Project::empty();
    let change = |change: &str| python("changing_table.py", &[project.path("t").to_str().unwrap(), change]);
    let current = || project.query("SELECT id, v FROM t WHERE _is_current");
    change("create");
    project.run(&["new", "t"]).ok();
    project.apply(&[]).counts(&[("rows_read", 3), ("inserted", 3)]);
    project.apply(&[]).counts(&[("rows_read", 0)]);

    change("edit");
    project.apply(&[]).counts(&[("rows_read", 3), ("inserted", 1), ("updated", 1), ("deleted", 1)]);
    assert_eq!(current(), ["1 | x", "3 | c", "4 | d"]);

    // An overwrite deletes each row and inserts the new ones in one commit. Key 1 comes back as it was.
    change("overwrite");
    project.apply(&[]).counts(&[("inserted", 0), ("updated", 1), ("deleted", 1)]);
    assert_eq!(current(), ["1 | x", "3 | y"]);
    let versions = "SELECT id, v FROM t WHERE _valid_to IS DISTINCT FROM _valid_from";
    let all = ["1 | a", "1 | x", "2 | b", "3 | c", "3 | y", "4 | d"];
    assert_eq!(project.query(versions), all);

    // A restore takes the position back with the rows.
    project.run(&["restore", "--to-run", "r1"]).ok();
    project.apply(&[]).ok();
    assert_eq!(project.query(versions), all);

    change("lose");
    project.unchanged_by(|| project.apply(&[]).fails(&["_change_data", "--init"]));
    change("create");
    project.unchanged_by(|| project.apply(&[]).fails(&["not the Delta table whose changes were merged"]));
}

#[test]
fn each_part_has_its_sql_and_duckdb_runs_it_to_the_same_rows() {
    let row = |id: i64, name: &str| json!({"id": id, "name": name});
    let debezium = [
        lines(&[event("r", 1, row(1, "Pen")), event("r", 1, row(2, "Ink"))]),
        lines(&[event("t", 4, Value::Null), event("c", 5, row(3, "Cup")), event("d", 3, json!({"id": 2}))]),
        lines(&[event("u", 2, row(1, "Nib")), event("u", 6, row(3, "__debezium_unavailable_value"))]),
    ];
    let partial = [
        "id,name,op,seq,at\n1,Pen,U,1,2025-01-01\n1,,U,4,2025-01-04\n".to_owned(),
        "id,name,op,seq,at\n1,Nib,U,2,2025-01-02\n2,,D,3,2025-01-02\n".to_owned(),
    ];
    let feed = format!("{SCD2}, merge: {{ valid_from: at, sequence_by: [seq], partial_updates: [name] }}");
    let tables = [
        ("debezium_scd2", DEBEZIUM, SCD2, &debezium[..]),
        ("debezium_scd1", DEBEZIUM, SCD1, &debezium[..]),
        ("partial_updates", "type: csv, path: in.csv", feed.as_str(), &partial[..]),
    ];
    let (mut projects, mut steps, mut briefs) = (Vec::new(), Vec::new(), String::new());
    for (name, system, table, days) in tables {
        let project =
            Project::with_system(system, &format!("source: {{ system: erp, append_repeats: true }}, {table}"));
        steps.extend(days.iter().enumerate().map(|(day, rows)| step(&project, day, rows)));
        golden(&format!("plan_{name}"), &saved_plan(&project, &[]));
        briefs += &format!("# {name}\n{}\n", project.run(&["plan", "--brief"]).ok().stdout);
        projects.push(project);
    }
    golden("briefs_changes", &briefs);
    assert!(steps.iter().all(|step| step["run"]["status"] == "succeeded"), "{steps:?}");
    compare(&steps);
}

#[test]
fn a_file_of_remembered_deletes_that_is_damaged_fails_verify_and_apply() {
    let project = Project::new(&format!("{SCD1}, merge: {{ sequence_by: [seq], delete_when: gone }}"));
    for seq in 1..=9 {
        project.load(format!("id,seq,gone\n{seq},{seq},true\n")).ok();
    }
    project.run(&["verify"]).ok();
    project.load("id,seq,gone\n1,0,false\n5,0,false\n9,0,false\n").counts(&[("late", 3), ("inserted", 0)]);
    for file in project.files("warehouse/bronze/t/_remembered") {
        let name = format!("warehouse/bronze/t/_remembered/{}", file.rsplit('/').next().unwrap());
        let mut bytes = project.read_bytes(&name);
        bytes[200] ^= 1;
        project.write(&name, bytes);
    }
    project.run(&["verify"]).fails(&["remembered deletes", "is cut off or changed"]);
    project.unchanged_by(|| project.apply(&[]).fails(&["remembered deletes", "backup"]));
}

#[test]
fn an_erasure_takes_its_key_out_of_all_remembered_deletes() {
    let project =
        Project::new(&format!("{SCD1}, merge: {{ sequence_by: [seq], delete_when: gone, delete_mode: hard }}"));
    project.load("id,seq,gone\nkept,1,false\nonce.here@example.org,1,false\n").ok();
    project.load("id,seq,gone\nonce.here@example.org,5,true\nonly.deleted@example.org,5,true\n").ok();
    // This run's file takes over the rows of the last, which stays for a restore.
    project.load("id,seq,gone\nother.person@example.org,5,true\nyet.another@example.org,5,true\n").ok();
    for key in ["once.here@example.org", "only.deleted@example.org"] {
        let is_remembered = || project.traces_of(key).iter().any(|file| file.contains("_remembered"));
        assert!(is_remembered());
        project.run(&["erase", "t", "--key", &format!("id={key}")]).ok();
        let traces = project.traces_of(key);
        assert!(traces.iter().all(|file| file.contains("_meta/erased")), "{traces:?}");
    }
    project.load("id,seq,gone\nother.person@example.org,4,false\n").counts(&[("late", 1), ("inserted", 0)]);
    project.run(&["verify"]).ok();
}
