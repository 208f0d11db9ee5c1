//! The plan of `alter --squash`, which leaves the table as it would be had its ignored columns always been ignored.

use std::sync::Arc;

use arrow::array::RecordBatch;
use minijinja::context;

use super::by_currency;
use crate::compile::plan::{Completion, wrap_list};
use crate::compile::templates::{Steps, fetched, quoted, template};
use crate::compile::{Finding, Plan, REMOVED, stamped};
use crate::config::Rules;
use crate::model::Definition;
use crate::text::{did_you_mean, has_name};
use crate::{Error, Result, types};

/// `take_mapping` gets each surrogate key that goes, beside the one that is kept.
pub fn plan(
    name: &str,
    rules: &Rules,
    table: Definition<'_>,
    take_mapping: impl Fn(&RecordBatch) + Send + Sync + 'static,
) -> Result<Plan> {
    let mut state = table.state.clone();
    if !rules.strategy.keeps_versions() {
        return Err(Error::config("only an scd2 table has versions to join").with_help("name such a table"));
    }
    if state.is_feed() {
        return Err(Error::config("a change feed keeps each event, and derives its versions from them").with_help(
            "list its `valid_from` column and the noisy ones under `ignore_columns`, and run `pipetree apply --rekey`",
        ));
    }
    let columns = types::names(&stamped::source_columns(table));
    let is_unknown = |name: &&String| !has_name(&columns, name) && !has_name(&rules.exclude_columns, name);
    if let Some(name) = rules.ignore_columns().iter().chain(rules.track_columns()).find(is_unknown) {
        return Err(Error::schema(format!("the table has no column `{name}`, which `merge` names"))
            .with_help(did_you_mean(name, columns.iter().map(String::as_str))));
    }
    let compared = columns.into_iter().filter(|name| !has_name(&state.business_key, name));
    let (ignored, tracked): (Vec<_>, Vec<_>) = compared.partition(|name| rules.ignores(name));

    let mut steps = Steps::new(&context! {
        key => quoted(&state.business_key),
        surrogate_key => quoted(&state.surrogate_key),
        tracked => quoted(&tracked),
        intervals => "target",
    });
    steps.guard(template!("scd2/overlapping"), overlaps)?;
    steps.stage(template!("squash/continuing"))?;
    steps.view(template!("squash/stretches"))?;
    steps.stage(template!("squash/members"))?;
    steps.stage(fetched(REMOVED, "members", "Their stored rows, which leave the table."))?;
    steps.view(template!("squash/joined"))?;
    let has_surrogate_key = state.surrogate_key.is_some();
    if has_surrogate_key {
        steps.stage(template!("squash/mapping"))?;
    }
    steps.stage(template!("squash/counts"))?;
    steps.end(&["joined"], true)?;

    let newly_ignored: Vec<_> =
        ignored.iter().filter(|name| !has_name(&state.refreshed_columns, name)).cloned().collect();
    state.refreshed_columns.extend(newly_ignored);
    let mut plan = Plan::new(steps.finish(table.columns)?, table.columns, state, by_currency());
    plan.header.push(format!("{name}: squash. `target` is the table as it is stored."));
    plan.header.extend(wrap_list("Ignored", ignored));
    plan.completion = has_surrogate_key.then(|| Completion {
        step: "mapping",
        complete: Arc::new(move |mapping, _| {
            take_mapping(mapping);
            Ok(())
        }),
    });
    Ok(plan)
}

fn overlaps(finding: &Finding<'_>) -> Error {
    Error::data("since a --rekey, some versions of one key overlap, so nothing tells which continues which")
        .with_details(finding.lines())
        .with_help("ignore the column from now on, without --squash")
}
