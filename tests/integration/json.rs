//! JSON in an envelope, as text, and with parts that have had no value.

use crate::support::{Output, Project, SCD1};

const JSON: &str = "type: json, path: in.json";

fn load(project: &Project, text: &str) -> Output {
    project.write("in.json", text);
    project.apply(&[])
}

#[test]
fn an_error_about_a_nested_value_names_its_path_and_stays_short() {
    let members: String = (0..300).map(|at| format!("\"member{at}\": 1, ")).collect();
    let row = |price: &str| format!(r#"{{"id": 1, "a": {{{members}"lines": [{{"price": {price}}}]}}}}"#);
    let table = Project::with_system(JSON, &format!("{SCD1}, schema_policy: ignore"));
    load(&table, &row("1")).ok();
    for price in ["\"free\"", "1.5"] {
        let refused = load(&table, &row(price)).fails(&["a.lines[].price"]);
        assert!(refused.stderr.len() < 400, "{}", refused.stderr);
    }
}

#[test]
fn blocks_of_any_size_give_the_same_rows_and_the_same_places_of_faults() {
    let rows = "{\"id\":1,\"v\":\"}\\n{\"}\r\nnull\n{\n \"id\": 2,\n \"o\":\n{\"a\": 1}\n}\n{\"id\":3} {\"id\":4,\"v\":\"é\"}{\"id\":5.5}\n";
    for bytes in [1, 2, 3, 4, 5, 1000] {
        let table = Project::with_system("type: json, path: in.csv", "strategy: replace")
            .with_thresholds(&format!("cores=2,chunk_bytes={bytes}"));
        table.load(rows).ok();
        let expected = ["1.0 | 3 | NULL", "2.0 | NULL | 1", "3.0 | NULL | NULL", "4.0 | 1 | NULL", "5.5 | NULL | NULL"];
        assert_eq!(table.rows("id, length(v), o.a"), expected, "{bytes}");
        table.load(format!("{rows}{{\"id\":6}} {{\"id\":x}}\n")).fails(&["expected value at line 9 column 16"]);
        table.load(format!("{rows}{{\"o\":7}}\n{{\"id\":x}}\n")).fails(&["row 6", "of another kind"]);
    }
}

#[test]
fn a_block_may_end_inside_a_number() {
    for spaces in 0..8 {
        let table =
            Project::with_system("type: json, path: in.csv", "strategy: replace").with_thresholds("chunk_bytes=4");
        table.load(format!("{{\"v\":{}-1.5e+1}}", " ".repeat(5 + spaces))).ok();
        assert_eq!(table.rows("v"), ["-15.0"]);
    }
}
