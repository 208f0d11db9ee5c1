//! The warehouses that releases have written, in `tests/fixtures`. Every later version must read each whole and go on from it.

mod format_1;
mod format_2;

use crate::support::Project;

fn sorted_lines(text: &str) -> Vec<&str> {
    let mut lines: Vec<_> = text.lines().collect();
    lines.sort_unstable();
    lines
}

/// Every column that the release printed still has every value that it printed.
#[track_caller]
fn assert_as_released(project: &Project, tables: &[&str]) {
    for table in tables {
        let expected = project.read(&format!("expected/{table}.csv"));
        let columns = expected.lines().next().unwrap();
        let found = project.run(&["query", &format!("SELECT {columns} FROM {table}"), "--format", "csv"]).ok();
        assert_eq!(sorted_lines(&found.stdout), sorted_lines(&expected), "{table}");
    }
}
