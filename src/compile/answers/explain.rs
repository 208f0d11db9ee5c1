//! The steps that `explain` puts around a load's own. They read `wanted`, which is one row with the parts of the key.

use minijinja::context;

use crate::compile::Step;
use crate::compile::templates::{Steps, Template, quoted, template};
use crate::types::{self, Column};
use crate::{Error, Result};

/// `columns` are the user's, whose names the step's own must not have.
fn step(template: Template, columns: &[Column]) -> Result<Step> {
    let mut steps = Steps::new(&());
    steps.view(template)?;
    steps.finish(columns)?.steps.pop().ok_or_else(|| Error::internal("a template has given no step"))
}

/// The step `name`, which has the key's rows of the relation `rows`.
pub fn of_key(name: &str, rows: &str, key: &[String], with_keyless: bool, columns: &[Column]) -> Result<Step> {
    step(template!("explain/of_key").named(name).knowing(context! { rows, key => quoted(key), with_keyless }), columns)
}

pub fn nearest_keys(key: &[String], columns: &[Column]) -> Result<Step> {
    let is_number = |name: &&String| types::find(columns, name).is_some_and(|column| column.data_type.is_numeric());
    let own = context! { key => quoted(key), numbers => quoted(key.iter().filter(is_number)) };
    step(template!("explain/nearest_keys").knowing(own), columns)
}

/// For a timeline, what `changes` is for a merge. `suffix` is that of the plan's own names.
pub fn stretch_changes(suffix: &str) -> Result<Step> {
    let mut step = step(template!("explain/stretch_changes"), &[])?;
    step.sql =
        crate::syntax::rename_bare_words(&step.sql, |word| word.starts_with('_').then(|| format!("{word}{suffix}")))?;
    Ok(step)
}
