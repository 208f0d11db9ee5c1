//! The plan that writes a table as it was from the rows that it has now, once the files of that time are gone.

use minijinja::context;

use super::reading::EarlierRows;
use super::templates::{Steps, quoted, template};
use super::{Plan, compiler_of};
use crate::Result;
use crate::model::Definition;
use crate::types;

/// `then` has the columns and the state that the table is to have again.
pub fn rewind(name: &str, present: Definition<'_>, earlier: EarlierRows, then: Definition<'_>) -> Result<Plan> {
    let mut state = then.state.clone();
    state.timestamps = earlier.timestamps;
    state.set_undecided(then.columns);
    let split = compiler_of(present).split(Definition { columns: then.columns, state: &state })?;

    let rows = earlier.read.steps.last().map(|step| &step.name);
    let mut steps = Steps::new(&context! { rows, columns => quoted(&types::names(then.columns)) });
    steps.view(template!("shared/earlier"))?;
    steps.end(&["earlier"], false)?;

    let mut plan = Plan::new(steps.finish(&[])?, then.columns, state, split);
    plan.header.push(format!("{name}: put back as it was. `target` is the table as it is stored."));
    plan.steps.splice(..0, earlier.read.steps);
    plan.run = earlier.read.run;
    plan.target.columns = present.columns.to_vec();
    plan.target.rewrites_all = true;
    Ok(plan)
}
