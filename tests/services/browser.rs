//! The report in Chromium.

use crate::support::{Project, SNAPSHOT, python};

#[test]
fn the_report_works_in_a_browser_without_a_network() {
    let more: String =
        (0..497).map(|n| format!("    more{n}: {{ source: {{ system: gone }}, strategy: append }}\n")).collect();
    let project = Project::with_config(&format!(
        "systems: {{ erp: {{ type: csv, path: in.csv }}, gone: {{ type: csv, path: gone.csv }} }}
bronze:
  tables:
    t: {{ source: {{ system: erp }}, {SNAPSHOT}, tags: [run] }}
    broken: {{ source: {{ system: gone }}, strategy: append, tags: [run] }}
{more}    last: {{ logic: last.sql, strategy: replace, tags: [run] }}"
    ));
    project.write("last.sql", "SELECT * FROM bronze.t WHERE _is_current");
    for rows in ["1,a\n2,b\n3,c", "1,</script><img src=x>\n2,b", "9,</td><img src=x>"] {
        project.write("in.csv", format!("id,<script>\n{rows}\n"));
        project.apply(&["--tag", "run"]).fails(&["gone.csv"]);
    }
    project.run(&["report", "--changes", "30d"]).ok();
    python("report_in_browser.py", &[project.path("report.html").to_str().unwrap()]).says(&["the report holds"]);
}
