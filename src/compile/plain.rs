//! `replace` and `append`, which take the rows as they come and compare nothing.

use super::checks::RowChecks;
use super::merge::Carrying;
use super::reading::{EarlierRows, HistoryPlan, Moment, StandingRows};
use super::stamped::{Keys, TableContext};
use super::templates::template;
use super::{Basis, Finding, LoadFacts, Plan, ReadPlan, StrategyCompiler, Traits, stamped, unknown_member};
use crate::clock::Time;
use crate::message::{Message, message};
use crate::model::{Definition, Key, audit_columns};
use crate::text::{excerpt, some_of};
use crate::types;
use crate::{Error, ErrorKind, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Plain {
    Replace,
    Append,
}

impl Plain {
    fn refuses_empty(self, basis: &Basis<'_>) -> bool {
        self == Self::Replace && basis.rules.deliveries.are_files && !basis.rules.deliveries.allows_empty
    }

    fn brief(self, basis: &Basis<'_>, filter: Option<&str>) -> Vec<String> {
        let mut sentences = Vec::new();
        sentences.extend(filter.map(|condition| format!("Only the rows where {condition} are read.")));
        sentences.push(match self {
            Self::Replace => "The delivered rows take the place of all stored rows, and of their columns.".into(),
            Self::Append => "The delivered rows are added to the stored rows, which stay as they are.".into(),
        });
        sentences.push("Nothing is compared, so a row that comes twice is stored twice.".into());
        if self.refuses_empty(basis) {
            sentences.push("The run fails if the extract has no rows.".into());
        }
        if basis.rules.unknown_member {
            sentences.push("A row with a NULL in its key is dropped.".into());
            sentences.push(unknown_member::BRIEF.into());
        }
        sentences
    }
}

/// A server that fails may still deliver a file, which is then its error page.
fn check_shares_a_column(basis: &Basis<'_>, facts: &LoadFacts<'_>) -> Result<()> {
    let Some(table) = basis.present() else { return Ok(()) };
    let stored = stamped::source_columns(table);
    let delivered = &facts.delivered.columns;
    let shared = delivered.iter().filter(|column| types::find(&stored, &column.name).is_some()).count();
    // An error in JSON may well have a `status` or a `message`, as the table has.
    let fault = match shared {
        0 => "it has none of",
        _ if facts.delivered.is_one_object && shared * 2 <= stored.len() => "it is one object with few of",
        _ => return Ok(()),
    };
    let names: Vec<_> = delivered.iter().map(|column| excerpt(&column.name)).collect();
    Err(Error::schema(format!("{fault} the table's columns, {}", some_of(&types::names(&stored))))
        .with_detail(message!["it has: ", Message::value(some_of(&names))])
        .with_help(
            "it may be an error page; have it delivered again, or replace the table with it by running with --init",
        ))
}

fn empty_extract(finding: &Finding<'_>) -> Error {
    Error::new(ErrorKind::SnapshotGuard, format!("{} has no rows, and would leave the table empty", finding.source))
        .with_help("have it delivered again; if it may be empty, set `allow_empty: true` under `source`")
}

impl StrategyCompiler for Plain {
    fn traits(&self) -> Traits {
        let adds_up = *self == Self::Append;
        Traits { builds_on_stored_rows: adds_up, tells_past_from_rows: adds_up, ..Traits::default() }
    }

    fn load(&self, basis: &Basis<'_>, facts: &LoadFacts<'_>) -> Result<Plan> {
        if *self == Self::Replace && basis.rules.deliveries.are_files {
            check_shares_a_column(basis, facts)?;
        }
        let layout = stamped::layout(basis, facts, audit_columns::stamp())?;
        let filter = layout.filter(basis.rules)?;
        let mut context = TableContext::new(basis, &layout, filter.as_ref());
        context.checks = RowChecks::resolve(&basis.rules.checks, &layout, &Carrying::default())?;

        let mut steps = stamped::first_steps(&context, &layout)?;
        context.checks.add_steps(&mut steps, filter.is_some(), &layout.erasures)?;
        if basis.rules.unknown_member {
            steps.view(template!("shared/keyed"))?;
            steps.guard(template!("shared/sentinel_rows"), unknown_member::refusal)?;
            steps.stage(template!("shared/unknown_member"))?;
        }
        steps.view(template!("plain/inserted"))?;
        steps.stage(template!("plain/counts"))?;
        context.checks.add_guard(&mut steps, false)?;
        if self.refuses_empty(basis) {
            steps.guard(template!("plain/empty_extract"), empty_extract)?;
        }
        steps.end(&["inserted"], *self == Self::Append)?;

        let mut plan = stamped::plan(basis, facts, &layout, steps, basis.rules.strategy.kind().name())?;
        plan.brief = self.brief(basis, filter.as_ref().map(|condition| condition.sql.as_str()));
        plan.foreign.extend(filter.filter(|condition| !condition.portable).map(|_| "source.where"));
        context.checks.complete(&mut plan, &layout);
        layout.complete(&mut plan, basis.table());
        Ok(plan)
    }

    fn invariants(&self, table: Definition<'_>) -> Result<ReadPlan> {
        stamped::invariants(table, Keys::Free)
    }

    fn new_rows(&self, _: Definition<'_>, since: Option<Time>) -> Result<Option<ReadPlan>> {
        let run = vec![("since".into(), types::time_value(since))];
        (*self == Self::Append).then(|| ReadPlan::of_template(template!("plain/new_rows"), run)).transpose()
    }

    fn as_it_was(&self, _: Definition<'_>, moment: Moment) -> Result<Option<EarlierRows>> {
        match self {
            Self::Replace => Ok(None),
            Self::Append => EarlierRows::by_stamps(template!("plain/as_it_was"), moment).map(Some),
        }
    }

    fn history(&self, _: Definition<'_>, _: &Key) -> Result<Option<HistoryPlan>> {
        Ok(None)
    }

    fn standing_rows(&self, table: Definition<'_>) -> Result<StandingRows> {
        stamped::standing_rows(table, Keys::Free)
    }
}
