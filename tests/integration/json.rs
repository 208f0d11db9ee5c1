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
