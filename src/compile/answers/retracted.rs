//! The plan that finds the rows which a correction has taken out of a table's history.

use minijinja::context;

use crate::Result;
use crate::compile::templates::{Steps, quoted, template};
use crate::compile::{ReadPlan, compiler_of};
use crate::model::Definition;
use crate::text::has_name;
use crate::types;

/// It reads `former` and `target`, which are the table `before` and `after`. The `untracked` columns do not count.
pub fn plan(before: Definition<'_>, after: Definition<'_>, untracked: &[String]) -> Result<ReadPlan> {
    let mut compared = types::names(&compiler_of(before).source_columns(before));
    compared.retain(|name| !has_name(untracked, name) || has_name(&before.state.business_key, name));
    let timeline = before.state.timeline.as_ref().map(|names| names.system_columns());
    let own = match &timeline {
        Some([from, to, count]) => vec![count.clone(), from.clone(), to.clone()],
        None => vec!["_valid_from".to_owned(), "_valid_to".to_owned()],
    };
    compared.push(own[0].clone());

    let type_in =
        |table: Definition<'_>, name: &str| types::find(table.columns, name).map(|column| column.data_type.clone());
    let (mut alike, mut retyped, mut dropped) = (Vec::new(), Vec::new(), Vec::new());
    for name in compared {
        match (type_in(before, &name), type_in(after, &name)) {
            (None, _) => {}
            (Some(old), Some(new)) if old == new => alike.push(name),
            (Some(old), Some(new)) if !old.is_nested() && !new.is_nested() => retyped.push(name),
            _ => dropped.push(name),
        }
    }
    // After --init it may have another strategy, and then none of its history is left.
    let is_comparable =
        own.iter().all(|name| type_in(before, name).is_some_and(|own| Some(own) == type_in(after, name)));
    let mut steps = Steps::new(&());
    steps.view(template!("audit/retracted").knowing(context! {
        is_comparable, alike => quoted(&alike), retyped => quoted(&retyped), dropped => quoted(&dropped),
        stretch => timeline.map(|_| quoted(&own[1..])),
    }))?;
    Ok(ReadPlan::new(steps.finish(&[before.columns, after.columns].concat())?, Vec::new()))
}
