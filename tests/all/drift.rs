//! Columns that come, go, are renamed or change their type.

use crate::support::{Project, SCD1, SCD2, golden};

#[test]
fn an_added_column_is_compared_at_once_and_a_removed_one_no_longer() {
    let table = Project::new(SCD2);
    table.load("id,v\n1,a\n2,b\n").ok();
    table.load("tier,id,v\n7,1,a\n,2,b\n").counts(&[("updated", 1)]).says(&["schema: added: tier (bigint)"]);
    table.unchanged_by(|| table.load("id,v\n1,a\n2,b\n").says(&["schema: removed: tier"]));
    table.load("id,v,w\n1,z,\n").ok();
    assert_eq!(
        table.rows("id, v, tier, _is_current"),
        ["1 | a | 7 | false", "1 | a | NULL | false", "1 | z | NULL | true", "2 | b | NULL | true"]
    );
}

#[test]
fn an_scd1_update_keeps_the_value_of_a_removed_column() {
    let table = Project::new(SCD1);
    table.load("id,v,old\n1,a,x\n").ok();
    table.load("id,v\n1,b\n2,c\n").ok();
    assert_eq!(table.rows("id, v, old"), ["1 | b | x", "2 | c | NULL"]);
    table.load("id,v,old\n1,b,\n").counts(&[("updated", 1)]);
}

#[test]
fn a_rename_is_refused_with_the_line_to_add_and_then_makes_no_version() {
    let table = Project::new(SCD2);
    table.load("id,Full Name\n1,a\n").ok();
    golden("message_rename", &table.unchanged_by(|| table.load("id,Company\n1,a\n").fails(&[])).stderr);
    table.reconfigure(&format!("{SCD2}, rename: {{ company: Full Name, firm: full name }}"));
    table.unchanged_by(|| {
        ["id,Company\n1,a\n", "id,FIRM\n1,a\n", "id,Full Name\n1,a\n"].map(|csv| table.load(csv).ok())
    });
    table.load("id,Company,firm\n1,a,b\n").fails(&["same name"]);
}

#[test]
fn widening_rewrites_history_without_changing_a_value() {
    let table = Project::new(SCD2);
    table.load("id,n,day,big\n1,1,2026-01-01,9007199254740993\n").ok();
    table.load("id,n,day,big\n1,2.0,2026-01-01 00:00:00,1\n").ok();
    table
        .load("id,n,day,big\n1,2.5,2026-01-01 06:00,1\n")
        .says(&["retyped: n (bigint → double)", "retyped: day (date → timestamp)"]);
    assert_eq!(
        table.rows("n, day, _execution_id"),
        ["1.0 | 2026-01-01T00:00:00 | r2", "2.0 | 2026-01-01T00:00:00 | r3", "2.5 | 2026-01-01T06:00:00 | r3"]
    );
    table.unchanged_by(|| {
        table.load("id,n,day,big\n1,1,2026-01-01,0.5\n").fails(&["big", "9007199254740993", "columns:"]);
        table.load("id,n,day,big\n1.5,1,2026-01-01,1\n").fails(&["key is never widened"]);
        table.load("id,n,day,big\n042,1,2026-01-01,1\n").fails(&["`042`", "id: string"]);
    });
    table.reconfigure(&format!("{SCD2}, columns: {{ big: \"decimal(20,1)\", id: string }}"));
    table
        .load("id,n,day,big\n042,1,2026-01-01,0.5\n1,2.5,2026-01-01 06:00,1\n")
        .counts(&[("inserted", 1), ("unchanged", 1)]);
    assert_eq!(
        table.rows("id, CAST(big AS VARCHAR) AS big"),
        ["042 | 0.5", "1 | 1.0", "1 | 1.0", "1 | 9007199254740993.0"]
    );
}

#[test]
fn a_pin_that_would_change_a_stored_value_is_refused() {
    let table = Project::new(SCD1);
    table.load("id,code\n1,007\n").ok();
    table.reconfigure(&format!("{SCD1}, columns: {{ code: bigint }}"));
    table.unchanged_by(|| table.load("id,code\n2,8\n").fails(&["`007` would change"]));
}

#[test]
fn ignore_leaves_new_columns_out_and_fail_accepts_no_difference() {
    let ignoring = Project::new(&format!("{SCD1}, schema_policy: ignore"));
    ignoring.load("id,n\n1,1\n").ok();
    ignoring.unchanged_by(|| ignoring.load("id,n,extra\n1,1.0,01/02/2026\n").says(&["schema: added: extra"]));
    ignoring.load("id,n\n1,1.5\n").fails(&["schema_policy"]);

    let strict = Project::new(&format!("{SCD1}, schema_policy: fail"));
    strict.load("id,n,later\n1,1,\n").ok();
    strict.unchanged_by(|| {
        ["id,n,later,x\n1,1,,1\n", "id,later\n1,\n", "id,n,later\n1,1.5,\n"]
            .map(|csv| strict.load(csv).fails(&["schema_policy"]))
    });
    assert_eq!(strict.load("LATER, id ,n\n5,1,1\n").ok().each("schema_changes"), ["[]"]);
    assert_eq!(strict.types(), "id (bigint), n (bigint), later (bigint)");
}

#[test]
fn an_excluded_column_is_never_read_or_stored() {
    let table = Project::new(&format!("source: {{ system: erp, exclude_columns: [SSN] }}, {SCD1}"));
    table.load("id,ssn\n1,01/02/2026\n").ok();
    assert_eq!(table.rows("*"), ["1 | r1 | r1 | false | r1 | erp"]);
    table.load("id,snn\n1,a\n").says(&["exclude_columns: the extract has no column ssn"]);
}
