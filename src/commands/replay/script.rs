//! A plan's inputs as Parquet files, and the script that DuckDB runs over them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use datafusion::logical_expr::LogicalPlan;

use crate::clock::Time;
use crate::compile::{OTHER_TABLES, Plan, Staging, has_step, split_off_logic};
use crate::config::RESULT;
use crate::engine::export::{self, FileFormat};
use crate::engine::{Resources, Session, Target, constants};
use crate::load::{OtherTables, given_inputs};
use crate::source::Extract;
use crate::store::Stored;
use crate::syntax::{bare_words, comment, identifier};
use crate::{Error, Result};

/// The end of a past run's script.
const DIFFERENCES: &str = "\
-- The rows that only one of `result` and `stored` has. There are none if this engine agrees with the run.
CREATE VIEW differences AS
SELECT 'result' AS _only_in, * FROM (SELECT * FROM result EXCEPT ALL SELECT * FROM stored)
UNION ALL
SELECT 'stored' AS _only_in, * FROM (SELECT * FROM stored EXCEPT ALL SELECT * FROM result);";

/// All inputs of a load's plan, each with its name. `former` is the table before a redo.
pub async fn inputs(
    plan: &Plan,
    extract: &Extract,
    target: &Target,
    former: Option<&Stored>,
    resources: &Arc<Resources>,
) -> Result<Vec<(&'static str, LogicalPlan)>> {
    let mut inputs = given_inputs(plan, Some(extract), &target.location, former, resources).await?;
    inputs.insert(1, (plan.stored_input(), target.input()?));
    inputs.insert(2, ("run", constants(plan.run.clone())?));
    Ok(inputs)
}

/// DuckDB's functions that read the clock, each with its type.
const CLOCK_FUNCTIONS: [(&str, &str); 4] =
    [("now", "TIMESTAMPTZ"), ("get_current_timestamp", "TIMESTAMPTZ"), ("current_date", "DATE"), ("today", "DATE")];

pub struct Script<'a> {
    pub plan: &'a Plan,
    /// The plan's text, or the one that a past run has stored.
    pub sql: &'a str,
    /// For a past run, the table as that left it.
    pub stored: Option<LogicalPlan>,
}

impl Script<'_> {
    /// `inputs` are the plan's. `others` gives the tables that its checks read.
    pub async fn save(
        &self,
        session: &Session,
        inputs: &[(&str, LogicalPlan)],
        others: &OtherTables<'_>,
        folder: &Path,
    ) -> Result<()> {
        // Each relation has the name of its view and of its file. All are found before anything is written.
        let mut relations = Vec::new();
        for (name, rows) in inputs.iter().cloned().chain(self.stored.clone().map(|rows| ("stored", rows))) {
            relations.push((name.to_owned(), name.to_owned(), rows));
        }
        let mut bindings = Vec::new();
        let mut saved = Vec::new();
        for (check, query) in self.plan.outputs.query_checks() {
            for input in query.inputs() {
                let parts = &input.parts;
                if parts == &[RESULT] || saved.contains(&parts) {
                    continue;
                }
                saved.push(parts);
                let mut quoted: Vec<_> = parts.iter().map(|part| identifier(part)).collect();
                if self.sql.contains(&format!("FROM {OTHER_TABLES}.{})", input.table())) {
                    quoted.insert(0, OTHER_TABLES.into());
                }
                if let [schema, _] = &quoted[..] {
                    bindings.push(format!("CREATE SCHEMA IF NOT EXISTS {schema};"));
                }
                let rows = others.rows(check, query, input).await?;
                relations.push((quoted.join("."), format!("table_{}", saved.len()), rows));
            }
        }

        let failed = |cause| unwritable(folder, &cause);
        std::fs::create_dir_all(folder).map_err(failed)?;
        // The script comes last, and one from an earlier replay must not stand beside only some of these inputs.
        let script = folder.join("replay.sql");
        if script.exists() {
            std::fs::remove_file(&script).map_err(failed)?;
        }
        for (view, file, rows) in relations {
            bindings.push(save_as_view(&view, &file, session, rows, folder).await?);
        }
        std::fs::write(script, self.text(bindings)).map_err(failed)
    }

    /// The plan's own text, between the lines that bind its inputs and those that heed its checks.
    fn text(&self, bindings: Vec<String>) -> String {
        let shown = if self.stored.is_some() { "differences" } else { RESULT };
        let mut lines =
            vec![comment(&format!("In this folder, run: duckdb -c \".read replay.sql\" -c \"FROM {shown}\""))];
        for option in &self.plan.foreign {
            lines.push(comment(&format!(
                "{option} is your own expression, and may not be portable: DuckDB may refuse it or read it differently."
            )));
        }
        let (steps, logic) = split_off_logic(self.sql);
        if let Some(query) = logic {
            lines.push(comment(
                "source.parquet is the result of this table's own query. After `pipetree replay`, logic.sql runs that again:",
            ));
            lines.extend(query.lines().map(|line| comment(&format!("    {line}"))));
        }
        lines.push("SET TimeZone = 'UTC';".into());
        if let Some(time) = self.plan.clock {
            lines.extend(clock_macros(time));
        }
        lines.extend(bindings);

        lines.push(format!("\n{}", with_large_steps_as_tables(&steps, self.plan)));

        let mut passed = "TRUE".to_owned();
        for check in self.plan.steps.iter().filter(|step| self.plan.outputs.refuses(&step.name)) {
            // A later release may have a check that the stored text lacks.
            if has_step(&steps, &check.name) {
                passed += &format!("\n    AND NOT EXISTS (SELECT 1 FROM {})", check.name);
            }
        }
        let without_ids = self.plan.target.row_id.as_ref().map(|id| format!(" EXCLUDE ({id})")).unwrap_or_default();
        let unchanged = format!("SELECT *{without_ids} FROM {}", self.plan.stored_input());
        lines.push(comment("If a guard or a check has a row, the table stays as it was."));
        lines.push(format!("CREATE TABLE checks AS SELECT {passed} AS passed;"));
        lines.push("ALTER VIEW result RENAME TO unchecked_result;".into());
        lines.push(format!("CREATE TABLE result AS {unchanged} WHERE NOT (SELECT passed FROM checks);"));
        lines.push("INSERT INTO result SELECT * FROM unchecked_result WHERE (SELECT passed FROM checks);".into());
        if self.stored.is_some() {
            lines.push(format!("\n{DIFFERENCES}"));
        }
        lines.join("\n") + "\n"
    }
}

/// The statements after which DuckDB's clock shows this time.
pub(super) fn clock_macros(time: Time) -> Vec<String> {
    let mut lines = vec![comment("In your own expressions, the clock shows the run time.")];
    let now = format!("TIMESTAMPTZ '{}'", time.to_rfc3339());
    for (function, data_type) in CLOCK_FUNCTIONS {
        lines.push(format!("CREATE MACRO {}() AS CAST({now} AS {data_type});", identifier(function)));
    }
    lines
}

pub(super) fn unwritable(folder: &Path, cause: &std::io::Error) -> Error {
    Error::io(format!("write to {}", folder.display()), cause).with_help("choose another folder")
}

/// DuckDB writes a view out for each use, so a long plan would grow past what it can run. Such a plan keeps some steps' rows.
fn with_large_steps_as_tables(script: &str, plan: &Plan) -> String {
    let mut script = script.to_owned();
    if !steps_with_more_views_than(1000, plan).is_empty() {
        for name in steps_with_more_views_than(60, plan) {
            script = script.replacen(&format!("\nCREATE VIEW {name} AS\n"), &format!("\nCREATE TABLE {name} AS\n"), 1);
        }
    }
    script
}

/// Each of these counts as one view for the steps after it.
fn steps_with_more_views_than(limit: usize, plan: &Plan) -> Vec<&str> {
    let mut large = Vec::new();
    let mut sizes = HashMap::<&str, usize>::new();
    for step in plan.steps.iter().filter(|step| step.staging != Staging::OnRequest) {
        let words = bare_words(&step.sql).unwrap_or_default();
        let read = words.array_windows().filter(|[before, _]| before == "FROM" || before == "JOIN");
        let size = 1 + read.filter_map(|[_, name]| sizes.get(name.as_str())).sum::<usize>();
        if size > limit {
            large.push(step.name.as_str());
        }
        sizes.insert(&step.name, if size > limit { 1 } else { size });
    }
    large
}

/// Writes the rows to a Parquet file, and gives the statement that makes a view of it.
pub(super) async fn save_as_view(
    view: &str,
    file: &str,
    session: &Session,
    rows: LogicalPlan,
    folder: &Path,
) -> Result<String> {
    export::to_file(session.frame(rows), &folder.join(format!("{file}.parquet")), FileFormat::Parquet).await?;
    // Parquet's statistics leave NaN out, and DuckDB trusts them unless it is told.
    Ok(format!("CREATE VIEW {view} AS SELECT * FROM read_parquet('{file}.parquet', can_have_nan = true);"))
}
