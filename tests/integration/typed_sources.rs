//! Parquet, JSON and Delta sources.

use std::sync::Arc;

use arrow::array::{
    ArrayRef, DictionaryArray, Float32Array, Float64Array, Int32Array, Int64Array, Int64Builder, LargeStringArray,
    ListArray, MapBuilder, StringBuilder, StructArray, TimestampNanosecondArray, UInt64Array,
};
use arrow::datatypes::{Float64Type, Int32Type};

use crate::support::files::{ids, parquet};
use crate::support::{Output, Project, SCD1, SCD2, python};

const PARQUET: &str = "type: parquet, path: in.parquet";

fn load(project: &Project, columns: Vec<(&str, ArrayRef)>) -> Output {
    project.write("in.parquet", parquet(columns));
    project.apply(&[])
}

#[test]
fn parquet_types_become_their_plain_equivalents() {
    let table = Project::with_system(PARQUET, SCD2);
    let at = |nanos| ("at", Arc::new(TimestampNanosecondArray::from(vec![nanos]).with_timezone("+02:00")) as ArrayRef);
    let others: [(&str, ArrayRef); 4] = [
        ids(1),
        ("unsigned", Arc::new(UInt64Array::from(vec![u64::MAX]))),
        ("coded", Arc::new(DictionaryArray::<Int32Type>::from_iter(["a"]))),
        ("large", Arc::new(LargeStringArray::from(vec!["b"]))),
    ];
    load(&table, [&others[..], &[at(1000)]].concat()).ok();
    assert_eq!(
        table.types(),
        "id (bigint), unsigned (decimal(20,0)), coded (string), large (string), at (timestamptz)"
    );
    assert_eq!(
        table.rows("CAST(unsigned AS VARCHAR) AS u, coded, large, at"),
        ["18446744073709551615 | a | b | 1970-01-01T00:00:00.000001Z"]
    );
    load(&table, [&others[..], &[at(1001)]].concat()).fails(&["in.parquet: row 1, column at", "at: timestamptz"]);
    table.configure(PARQUET, &format!("{SCD2}, columns: {{ at: timestamptz }}"));
    table.unchanged_by(|| table.apply(&[]).ok());
}

#[test]
fn a_narrower_type_is_cast_up_a_wider_one_widens_and_another_is_refused() {
    let table = Project::with_system(PARQUET, SCD1);
    load(&table, vec![ids(1), ("n", Arc::new(Int32Array::from(vec![8])))]).ok();
    load(&table, vec![ids(1), ("n", Arc::new(Int64Array::from(vec![8])))])
        .says(&["retyped: n (int → bigint)"])
        .counts(&[("unchanged", 1)]);
    table.unchanged_by(|| {
        load(&table, vec![ids(1), ("n", Arc::new(Int32Array::from(vec![8])))]).ok();
        load(&table, vec![ids(1), ("n", Arc::new(LargeStringArray::from(vec!["8"])))])
            .fails(&["it is a string here, and was a bigint"]);
        table.write("in.parquet", &parquet(vec![ids(9)])[..100]);
        table.apply(&[]).fails(&["in.parquet is not a whole Parquet file"]);
    });
}

#[test]
fn all_nans_are_equal_and_so_are_both_zeros_also_as_keys() {
    let table = Project::with_system(PARQUET, "business_key: [k], strategy: scd2, merge: { snapshot: true }");
    let columns = |sign: f32| -> Vec<(&str, ArrayRef)> {
        let values = [f32::NAN.copysign(sign), 0_f32.copysign(sign)];
        vec![
            ("k", Arc::new(Float64Array::from_iter_values(values.map(f64::from)))),
            ("v", Arc::new(Float32Array::from(values.to_vec()))),
        ]
    };
    load(&table, columns(1.0)).ok();
    table.unchanged_by(|| load(&table, columns(-1.0)).counts(&[("unchanged", 2)]));
}

fn nested(values: [f64; 2], ids: [i64; 2]) -> Vec<(&'static str, ArrayRef)> {
    let list: ArrayRef =
        Arc::new(ListArray::from_iter_primitive::<Float64Type, _, _>(values.map(|value| Some([Some(value), None]))));
    let mut map = MapBuilder::new(None, StringBuilder::new(), Int64Builder::new());
    for value in values {
        map.keys().append_value("k");
        map.values().append_value(value as i64);
        map.append(true).unwrap();
    }
    let record = StructArray::try_from(vec![("Inner", list.clone())]).unwrap();
    vec![
        ("id", Arc::new(Int64Array::from(ids.to_vec()))),
        ("list", list),
        ("record", Arc::new(record)),
        ("map", Arc::new(map.finish())),
    ]
}

#[test]
fn lists_structs_and_maps_are_stored_and_compared_and_cannot_be_keys() {
    let table = Project::with_system(PARQUET, &format!("{SCD2}, unknown_member: true"));
    load(&table, nested([1.0, f64::NAN], [1, 2])).ok();
    table.unchanged_by(|| load(&table, nested([1.0, -f64::NAN], [1, 2])).ok());
    load(&table, nested([3.0, 2.0], [1, 1])).counts(&[("updated", 1), ("duplicates_dropped", 1)]);
    assert_eq!(
        table.query("SELECT list, record, map FROM bronze.t WHERE id = 1 AND _is_current"),
        [r#"[3.0,null] | {"Inner":[3.0,null]} | {"k":3}"#]
    );
    table.configure(PARQUET, "business_key: [list], strategy: scd1");
    table.apply(&["--init"]).fails(&["cannot be keys"]);

    let timeline = Project::with_system(PARQUET, "strategy: timeline");
    [[1.0, 2.0], [1.0, 5.0], [1.0, 2.0]]
        .into_iter()
        .for_each(|values| drop(load(&timeline, nested(values, [1, 2])).ok()));
    assert_eq!(
        timeline.rows("id, map, from_timestamp, to_timestamp"),
        [
            r#"1 | {"k":1} | r1 | r3"#,
            r#"2 | {"k":2} | r1 | r1"#,
            r#"2 | {"k":2} | r3 | r3"#,
            r#"2 | {"k":5} | r2 | r2"#
        ]
    );
    timeline.run(&["verify"]).ok();
}

#[test]
fn json_lines_and_arrays_lose_no_digit() {
    let table = Project::with_system(
        "type: json, path: in.json",
        &format!("{SCD2}, columns: {{ day: date }}, merge: {{ snapshot: true }}"),
    );
    let load = |text: &str| {
        table.write("in.json", text);
        table.apply(&[])
    };
    load("{\"id\": 1, \"big\": 12345678901234567890123, \"tags\": [1], \"day\": \"2026-01-31\"}\n{\"id\": 2, \"x\": 1.5, \"big\": null}\n").ok();
    assert_eq!(table.types(), "id (bigint), big (decimal(38,0)), tags (list<bigint>), day (date), x (double)");
    load(r#" [{"id": 2, "x": 1.50, "day": null}, {"id": 1, "big": 12345678901234567890123, "tags": [], "day": "2026-01-31"}]"#).counts(&[("updated", 1), ("unchanged", 1)]);
    table.unchanged_by(|| {
        load("[]").fails(&["SnapshotGuardError"]);
        load("[{\"id\": 1},\n{\"id\": 2").fails(&["in.json", "line 2"]);
        load("{\"id\": 1, \"id\": 2}").fails(&["row 1", "twice"]);
        load("{\"id\": 1, \"x\": 1}\n{\"id\": 2, \"x\": [1]}").fails(&["row 2: column x"]);
    });
}

#[test]
fn another_tools_delta_table_is_a_source_and_never_a_target() {
    let project = Project::with_system("type: delta, path: theirs", SCD1);
    python("foreign_table.py", &[project.path("theirs").to_str().unwrap()]);
    assert_eq!(project.apply(&[]).ok().json()["tables"][0]["source_files"][0]["path"], "theirs@v1");
    assert_eq!(project.rows("id, part"), ["1 | a", "3 | b"]);
    project.run(&["timeline", "add", "theirs", "line", "--at", "1"]).says(&["2 row(s) read"]);

    let before = project.files("theirs");
    project.run(&["timeline", "create", "line", "theirs", "--replace"]).fails(&["pipetree did not write"]);
    assert_eq!(project.files("theirs"), before);
    project.configure("type: parquet, path: theirs", SCD1);
    project.apply(&[]).fails(&["type: delta"]);
}
