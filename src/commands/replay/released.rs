//! Runs of earlier releases, whose scripts expect other inputs. Those of the first recorded no settings, and have no step `result`.

use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, ident};

use crate::Result;
use crate::compile::{ADDED, Outputs, Plan, has_step};
use crate::model::TableRun;

/// Makes today's plan fit the run's script, and gives that script with the step that it lacks.
pub fn complete(plan: &mut Plan, run: &TableRun, sql: &str) -> String {
    // The run has committed, so its checks have passed.
    plan.outputs = Outputs::default();
    if !plan.run.iter().any(|(name, _)| name == "max_missing_ratio") {
        plan.run.push(("max_missing_ratio".into(), run.missing_limit.into()));
    }
    if has_step(sql, "result") {
        return sql.to_owned();
    }
    let staying = if has_step(sql, "kept") { "kept" } else { "target" };
    format!(
        "{sql}\n-- The table after the run, as its commit put it together.\n\
         CREATE VIEW result AS\nSELECT * FROM {staying}\nUNION ALL SELECT * FROM entering;\n"
    )
}

/// Whether a script is from before row ids. It has no step `added`, and its inputs came with some of its work done.
pub fn lacks_row_ids(sql: &str) -> bool {
    !has_step(sql, ADDED)
}

/// Does that work for such a script, and gives the script: `former` has only the rows that fit, and the unknown member has moved.
pub fn prepare_inputs(plan: &Plan, inputs: &mut [(&str, LogicalPlan)], sql: &str) -> Result<String> {
    if let Some((_, former)) = inputs.iter_mut().find(|(name, _)| *name == "former") {
        *former = LogicalPlanBuilder::from(former.clone()).filter(ident(&plan.former_fits))?.build()?;
    }
    Ok(match plan.step("target") {
        Some(step) => format!("CREATE VIEW target AS\n{};\n\n{sql}", step.sql),
        None => sql.to_owned(),
    })
}
