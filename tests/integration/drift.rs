//! Columns that come, go, are renamed or change their type.

use crate::support::{Project, SCD2, golden};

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
