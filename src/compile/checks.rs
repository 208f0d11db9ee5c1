//! A table's own checks and its quarantine, as steps of any strategy's plan.

use std::collections::BTreeSet;

use minijinja::context;
use serde::Serialize;

use super::erasure::{Erasures, NumberedRule};
use super::layout::Layout;
use super::merge::{CarriedColumn, Carrying};
use super::templates::{Steps, template};
use super::{CheckStep, Finding, Plan, Staging, Step};
use crate::config::{Check, CheckTest, Checks, RESULT};
use crate::model::{OnFailure, REASON, key_part};
use crate::syntax::{Query, QueryInput, Resolved, literal};
use crate::types::{self, Column};
use crate::{Error, ErrorKind, Result};

/// The schema in which a script finds a table that has the name of one of its steps or inputs.
pub const OTHER_TABLES: &str = "_tables";

/// The step of the rows that checks set aside. Its last column is the reason.
pub const QUARANTINED: &str = "quarantined";

#[derive(Clone, Serialize)]
struct RowCheck {
    name: String,
    /// The name as a SQL string.
    reason: String,
    condition: String,
    effect: &'static str,
    /// The mark of the rows that it does not judge.
    exempt: Option<String>,
    /// It does not judge a row that says "as before" in one of these either.
    carried: Vec<CarriedColumn>,
    #[serde(skip)]
    output: CheckStep,
    #[serde(skip)]
    is_portable: bool,
}

/// The keys for which a check would find NULL in place of an erased value.
#[derive(Clone, Serialize)]
struct Exemption {
    mark: String,
    rules: Vec<NumberedRule>,
}

/// What the templates know as `checks`.
#[derive(Clone, Default, Serialize)]
pub struct RowChecks {
    #[serde(skip)]
    all: Vec<RowCheck>,
    exemptions: Vec<Exemption>,
    /// Selects a row's own columns, without the marks of the exemptions.
    columns: String,
    /// Those that set rows aside.
    quarantining: Vec<RowCheck>,
    /// The plan has the input `unreadable`.
    pub has_unreadable: bool,
    /// Rows can be set aside, in either way.
    pub quarantines: bool,
    max_quarantined_ratio: String,
}

/// Each check with the name of its step.
fn numbered(checks: &Checks) -> impl Iterator<Item = (String, &Check)> {
    (1..).map(|number: usize| format!("check_{number}")).zip(&checks.list)
}

fn effect(on_failure: OnFailure) -> &'static str {
    match on_failure {
        OnFailure::Fail => "The run fails if there is one.",
        OnFailure::Quarantine => "They are quarantined.",
        OnFailure::Warn => "The run gets a note if there is one.",
    }
}

impl RowChecks {
    pub fn resolve(checks: &Checks, layout: &Layout, carrying: &Carrying) -> Result<Self> {
        let mut all = Vec::new();
        let mut exemptions = Vec::new();
        for (step, Check { name, test, on_failure }) in numbered(checks) {
            let CheckTest::Expect(condition) = test else { continue };
            let Resolved { sql, portable, columns, .. } = condition
                .resolve(&layout.delivered())
                .map_err(|error| error.with_kind(ErrorKind::Config).at(format!("checks.{name}")))?;
            let rules = layout.erasures.rules_that_null(&columns);
            let mut exempt = None;
            if !rules.is_empty() {
                let mark = format!("_exempt_from_{step}");
                exempt = Some(mark.clone());
                exemptions.push(Exemption { mark, rules });
            }
            let carried = carrying.lacking_among(&columns);
            let mut shown = layout.key.clone();
            for column in columns {
                if !shown.contains(&column) {
                    shown.push(column);
                }
            }
            all.push(RowCheck {
                name: name.clone(),
                reason: literal(name),
                condition: sql,
                effect: effect(*on_failure),
                exempt,
                carried,
                output: CheckStep { step, name: name.clone(), on_failure: *on_failure, shown, query: None },
                is_portable: portable,
            });
        }
        let mut quarantining = all.clone();
        quarantining.retain(|check| check.output.on_failure == OnFailure::Quarantine);
        let marks: Vec<_> = exemptions.iter().map(|exemption| exemption.mark.as_str()).collect();
        Ok(Self {
            columns: if marks.is_empty() { "*".into() } else { format!("* EXCLUDE ({})", marks.join(", ")) },
            exemptions,
            quarantines: checks.quarantines_unreadable || !quarantining.is_empty(),
            has_unreadable: checks.quarantines_unreadable,
            max_quarantined_ratio: format!("{:?}", checks.max_quarantined_ratio),
            all,
            quarantining,
        })
    }

    pub fn conditions(&self) -> Vec<&str> {
        self.all.iter().map(|check| check.condition.as_str()).collect()
    }

    /// The steps that have the rows which fail them.
    pub fn steps(&self) -> Vec<&str> {
        self.all.iter().map(|check| check.output.step.as_str()).collect()
    }

    pub fn has_quarantining_checks(&self) -> bool {
        !self.quarantining.is_empty()
    }

    /// Adds the steps from `source` to the rows that are loaded. `is_filtered` tells whether there is a `where`.
    pub fn add_steps(&self, steps: &mut Steps, is_filtered: bool, erasures: &Erasures) -> Result<()> {
        if is_filtered && !steps.has("selected") {
            steps.view(template!("shared/selected"))?;
        }
        erasures.add_steps(steps, is_filtered)?;
        if !self.exemptions.is_empty() {
            steps.view(template!("checks/exempt"))?;
        }
        for check in &self.all {
            steps.check(template!("checks/failing").knowing(context! { check }), check.output.clone())?;
        }
        if !self.quarantining.is_empty() {
            steps.stage(template!("checks/quarantined"))?;
            let whole = erasures.loaded_rows(is_filtered);
            steps.add(
                template!("checks/passed"),
                Staging::Remainder { whole, without: QUARANTINED, is_staged: false },
            )?;
        }
        Ok(())
    }

    /// Adds the guard of the quarantined share, which reads `counts`. With `of_active_keys`, all of those count as read.
    pub fn add_guard(&self, steps: &mut Steps, of_active_keys: bool) -> Result<()> {
        if self.quarantines {
            let limit = self.max_quarantined_ratio.clone();
            let guard = template!("checks/quarantine_guard").knowing(context! { of_active_keys });
            steps.guard(guard, move |finding| too_many(finding, &limit, of_active_keys))?;
        }
        Ok(())
    }

    /// Tells a plan of its input `unreadable`, and of what may not be portable.
    pub fn complete(&self, plan: &mut Plan, layout: &Layout) {
        if self.all.iter().any(|check| !check.is_portable) {
            plan.foreign.push("A check");
        }
        let mut sentences = Vec::new();
        for check in &self.all {
            sentences.push(format!(
                "The check {} finds the rows that fail {}. {}",
                check.name, check.condition, check.effect
            ));
        }
        if self.has_unreadable {
            sentences.push("A row that cannot be read is quarantined.".into());
            plan.unreadable.push(Column::new(REASON, types::TEXT));
            let key = layout.key.iter().filter_map(|name| types::find(&layout.source, name));
            plan.unreadable.extend(key.enumerate().map(|(at, part)| Column::new(key_part(at), part.data_type.clone())));
        }
        if self.quarantines {
            let limit = &self.max_quarantined_ratio;
            sentences.push(format!("The run fails if the quarantined share of the rows is above {limit}."));
        }
        plan.brief.extend(sentences);
    }
}

/// Adds each check that is a query as a step after `result`. Its text stays as the user wrote it.
pub fn add_queries(plan: &mut Plan, checks: &Checks) {
    for (step, Check { name, test, on_failure }) in numbered(checks) {
        let CheckTest::Query(query) = test else { continue };
        let about = format!("Each row of its query is a violation. {}", effect(*on_failure));
        plan.brief.push(format!("The check {name} looks at the table as it would be. {about}"));
        plan.foreign.push("A check");
        plan.outputs.checks.push(CheckStep {
            step: step.clone(),
            name: name.clone(),
            on_failure: *on_failure,
            shown: Vec::new(),
            query: Some(query.clone()),
        });
        let purpose = format!("The check `{name}`. {about}");
        plan.steps.push(Step { name: step, purpose, sql: step_of_query(plan, query), staging: Staging::OnRequest });
    }
    plan.foreign.sort_unstable();
    plan.foreign.dedup();
}

fn too_many(finding: &Finding<'_>, limit: &str, of_active_keys: bool) -> Error {
    let count = finding.measures.count("quarantined");
    let active = if of_active_keys { finding.measures.count("active_keys") } else { 0 };
    let read = finding.measures.count("rows_read").max(active);
    let source = finding.source;
    let message = format!("{count} of the {read} rows of {source} are bad, more than max_quarantined_ratio, {limit}");
    Error::new(ErrorKind::Check, message)
        .with_help("check whether the export's format has slipped; to load the other rows, raise max_quarantined_ratio")
}

/// The query, which may end in a comment. A table that it calls as the plan calls a step is read from [`OTHER_TABLES`].
fn step_of_query(plan: &Plan, query: &Query) -> String {
    let mut aliases = BTreeSet::new();
    for table in query.inputs().iter().map(QueryInput::table).filter(|table| table != RESULT) {
        if plan.uses_name(&table) {
            aliases.insert(format!("{table} AS (SELECT * FROM {OTHER_TABLES}.{table})"));
        }
    }
    if aliases.is_empty() {
        return format!("{}\n", query.text());
    }
    format!("WITH {}\nSELECT * FROM (\n{}\n) AS violations", Vec::from_iter(aliases).join(", "), query.text())
}
