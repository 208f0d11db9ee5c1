//! Fills in the templates of `sql/`, which are compiled into the binary.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Serialize;

use super::step::NoteStep;
use super::{CheckStep, Finding, GuardStep, Outputs, REMOVED, Staging, Step};
use crate::model::audit_columns::is_audit_column;
use crate::syntax::{bare_words, identifier, rename_bare_words};
use crate::text::fold;
use crate::types::Column;
use crate::{Error, Result};

/// A file in `sql/`. The comment at its top is the step's purpose.
#[derive(Debug, Clone)]
pub struct Template {
    path: &'static str,
    source: &'static str,
    /// The step's name.
    name: String,
    /// What this step knows beyond the context of all.
    own: Value,
}

impl Template {
    /// The step has the file's name.
    pub fn new(path: &'static str, source: &'static str) -> Self {
        Self { path, source, name: path.rsplit('/').next().unwrap_or(path).to_owned(), own: context! {} }
    }

    pub fn named(self, name: &str) -> Self {
        Self { name: name.to_owned(), ..self }
    }

    pub fn knowing(self, own: Value) -> Self {
        Self { own, ..self }
    }
}

/// The [`Template`] in `sql/<path>.sql`.
macro_rules! template {
    ($path:literal) => {
        $crate::compile::templates::Template::new(
            $path,
            include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/sql/", $path, ".sql")),
        )
    };
}
pub(super) use template;

/// Every template can call these macros.
const MACROS: &str = include_str!("../../sql/macros.sql");
const IMPORT: &str = "{% from 'macros' import same, differs, higher, has_sentinel, listed, keyless, \
                      is_no_keyless_member, batch_with_either_key, by_value, best_first, loses_a_tie, loosely, \
                      new_stamp, instant, comes_twice, was_valid, is_delete_event, execution_id_at, \
                      all_of, verdict, row_counts, erased_joins, is_erased, is_spared, \
                      is_as_before, has_placeholder, names, own_or_before, filled_in, own_time, is_hollow, is_original %}\n";

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    // A name that the context lacks is an error even in an `if`, so a misspelt option cannot pass for one that is off.
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("indent", indent);
    environment.set_loader(|name| Ok((name == "macros").then(|| MACROS.to_owned())));
    environment
});

/// Indents each line after the first. A line break inside a quoted name is part of the name, and stays as it is.
fn indent(text: &str, width: usize) -> String {
    let line_break = format!("\n{}", " ".repeat(width));
    let mut parts = Vec::new();
    for (at, part) in text.trim_end_matches('\n').split('"').enumerate() {
        let is_quoted = at % 2 == 1;
        parts.push(if is_quoted { part.to_owned() } else { part.replace('\n', &line_break) });
    }
    parts.join("\"")
}

/// Names, ready for a template.
pub fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    names.into_iter().map(|name| identifier(name)).collect()
}

/// Collects the steps of one plan.
pub struct Steps {
    context: Value,
    steps: Vec<Step>,
    outputs: Outputs,
}

pub struct FinishedSteps {
    pub steps: Vec<Step>,
    pub outputs: Outputs,
    /// What the templates' own names have got at their end, since a user's column has one of them.
    pub suffix: String,
}

impl Steps {
    /// The fields of `context` are the names that the templates can use.
    pub fn new(context: &impl Serialize) -> Self {
        Self { context: Value::from_serialize(context), steps: Vec::new(), outputs: Outputs::default() }
    }

    /// The templates of the steps to come also know the fields of `more`.
    pub fn know(&mut self, more: &impl Serialize) {
        self.context = context! { ..Value::from_serialize(more), ..self.context.clone() };
    }

    pub fn view(&mut self, template: Template) -> Result<()> {
        self.add(template, Staging::View)
    }

    pub fn stage(&mut self, template: Template) -> Result<()> {
        self.add(template, Staging::Staged)
    }

    pub fn on_request(&mut self, template: Template) -> Result<()> {
        self.add(template, Staging::OnRequest)
    }

    pub fn guard(
        &mut self,
        template: Template,
        wording: impl Fn(&Finding<'_>) -> Error + Send + Sync + 'static,
    ) -> Result<()> {
        self.outputs.guards.push(GuardStep { step: template.name.clone(), wording: Arc::new(wording) });
        self.stage(template)
    }

    pub fn check(&mut self, template: Template, check: CheckStep) -> Result<()> {
        self.on_request(template.named(&check.step))?;
        self.outputs.checks.push(check);
        Ok(())
    }

    pub fn note(&mut self, template: Template, text: &str, only_with: Option<&'static str>) -> Result<()> {
        self.outputs.notes.push(NoteStep { step: template.name.clone(), text: text.to_owned(), only_with });
        self.on_request(template)
    }

    pub fn invariant(&mut self, template: Template) -> Result<()> {
        self.outputs.invariants.push(template.name.clone());
        self.view(template)
    }

    pub fn has(&self, name: &str) -> bool {
        self.steps.iter().any(|step| step.name == name)
    }

    /// Adds the last two steps of a plan that writes. `parts` are the steps whose rows enter the table.
    pub fn end(&mut self, parts: &[&str], keeps_stored_rows: bool) -> Result<()> {
        let own = context! {
            parts, keeps_stored_rows, removes_rows => self.has(REMOVED), adds_member => self.has("unknown_member")
        };
        self.view(template!("shared/added").knowing(own.clone()))?;
        self.on_request(template!("shared/result").knowing(own))
    }

    pub fn add(&mut self, template: Template, staging: Staging) -> Result<()> {
        let Template { path, source, name, own } = template;
        let text = ENVIRONMENT
            .render_named_str(path, &format!("{IMPORT}{source}"), context! { ..own, ..self.context.clone() })
            .map_err(|cause| Error::internal(format!("the template {path} cannot be filled in: {cause:#}")))?;

        // The comment lines at the top are the purpose, and the rest is the statement.
        let mut purpose = Vec::new();
        let mut sql = text.trim();
        while let Some((line, rest)) = sql.strip_prefix("-- ").and_then(|comment| comment.split_once('\n')) {
            purpose.push(line);
            sql = rest;
        }
        self.steps.push(Step { name, purpose: purpose.join("\n"), sql: sql.to_owned(), staging });
        Ok(())
    }

    /// The steps, with a suffix on their own names if one of the user's `columns` has such a name.
    pub fn finish(self, columns: &[Column]) -> Result<FinishedSteps> {
        let Self { mut steps, outputs, .. } = self;
        let mut suffix = String::new();
        let taken: HashSet<_> =
            columns.iter().map(|column| fold(&column.name)).filter(|name| is_own_name(name)).collect();
        if !taken.is_empty() {
            let mut own_names = Vec::new();
            for step in &steps {
                own_names.extend(bare_words(&step.sql)?.into_iter().filter(|word| is_own_name(word)));
            }
            while own_names.iter().any(|name| taken.contains(&format!("{name}{suffix}"))) {
                suffix.push('_');
            }
            for step in &mut steps {
                step.sql = rename_bare_words(&step.sql, |word| is_own_name(word).then(|| format!("{word}{suffix}")))?;
            }
        }
        Ok(FinishedSteps { steps, outputs, suffix })
    }
}

/// The step that has the stored rows whose ids are in the step `ids`. The engine reads only those rows of the files.
pub fn fetched(name: &str, ids: &str, purpose: &str) -> Template {
    template!("shared/fetched").named(name).knowing(context! { ids, purpose, keeps_ids => true })
}

/// The same without their ids, for rows that go on to be changed.
pub fn fetched_values(name: &str, ids: &str, purpose: &str) -> Template {
    template!("shared/fetched").named(name).knowing(context! { ids, purpose, keeps_ids => false })
}

/// Whether the templates keep a name for themselves. Theirs are never in quotes, and those of users always are.
///
/// That is a step's own column, such as `_outcome`, or the alias of the outer row of a subquery. A user's column
/// `stored` would hide that row from inside the subquery.
fn is_own_name(name: &str) -> bool {
    (name.starts_with('_') && !is_audit_column(name)) || matches!(name.trim_end_matches('_'), "stored" | "delivered")
}
