//! The plan of an erasure. Every stamp, validity and surrogate key of the rows that stay is left as it is.

use serde::Serialize;

use super::Erasures;
use crate::compile::plan::wrap_list;
use crate::compile::templates::{Steps, fetched_values, quoted, template};
use crate::compile::{Finding, Plan, REMOVED, compiler_of, unknown_member};
use crate::model::{Definition, ErasureRule};
use crate::{Error, Result};

/// What the templates in `sql/erase/` know.
#[derive(Serialize)]
struct ErasureContext<'a> {
    erasures: &'a Erasures,
    /// The table's own key, if it has one.
    key: Vec<String>,
    unknown_member: bool,
    /// The step that has the rows to erase.
    before: &'static str,
    /// A stored truncate has no key, so no erasure finds it.
    truncate_when: (),
}

/// With `is_confirmed`, the rules may touch most of the table.
pub fn plan(name: &str, table: Definition<'_>, rules: &[ErasureRule], is_confirmed: bool) -> Result<Plan> {
    let compiler = compiler_of(table);
    let state = table.state;
    let erasures = Erasures::new(rules, table.columns)?;
    let mut steps = Steps::new(&ErasureContext {
        erasures: &erasures,
        key: quoted(&state.business_key),
        unknown_member: state.unknown_member,
        before: "replaced",
        truncate_when: (),
    });

    steps.stage(template!("erase/removed"))?;
    steps.stage(fetched_values("replaced", REMOVED, "Those rows."))?;
    steps.stage(template!("erase/allowed").named("redacted"))?;
    steps.stage(template!("erase/counts"))?;
    let counted = if state.business_key.is_empty() { "rows" } else { "keys" };
    steps.guard(template!("erase/guard"), move |finding| touches_most(finding, counted))?;
    let (written, mut run) = compiler.restate_erased(table, &mut steps)?;
    steps.end(&[written], true)?;

    run.push(("is_confirmed".into(), is_confirmed.into()));
    if state.unknown_member {
        run.extend(unknown_member::run_values(table.columns, &state.business_key)?);
    }
    let mut plan = Plan::new(steps.finish(table.columns)?, table.columns, state.clone(), compiler.split(table)?);
    plan.header.push(format!("{name}: erasure"));
    for (rule, number) in rules.iter().zip(1..) {
        let erased = if rule.removes_rows() { "the whole row".into() } else { rule.columns.join(", ") };
        plan.header.push(format!("Rule {number} erases {erased}, by {}.", rule.key.join(", ")));
    }
    plan.header.push("Inputs: `target` is the stored table, and `erased` has each key with its rule's number.".into());
    plan.header.extend(wrap_list("Run", run.iter().map(|(name, _)| name.clone())));
    plan.header.push("If the guard has no row, one commit makes the table `result`.".into());
    plan.target.keeps_no_marks = true;
    plan.run = run;
    plan.erased = erasures.input;
    Ok(plan)
}

fn touches_most(finding: &Finding<'_>, counted: &str) -> Error {
    let touched = finding.measures.count("touched");
    let total = finding.measures.count("total");
    Error::data(format!("this would erase from {touched} of the table's {total} {counted}, and cannot be undone"))
        .with_help("check the key; if it is right, add --force")
}
