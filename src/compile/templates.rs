//! Fills in the templates of `sql/`, which are compiled into the binary.

use std::collections::HashSet;
use std::sync::{Arc, LazyLock};

use minijinja::{Environment, UndefinedBehavior, Value, context};
use serde::Serialize;

use super::{Finding, Role, Step};
use crate::model::audit_columns::is_audit_column;
use crate::syntax::{bare_words, identifier, rename_bare_words};
use crate::text::fold;
use crate::types::Column;
use crate::{Error, Result};

/// A file in `sql/`. The step has the file's name, and the comment at its top is the step's purpose.
#[derive(Debug, Clone, Copy)]
pub struct Template {
    pub path: &'static str,
    pub source: &'static str,
}

/// The [`Template`] in `sql/<path>.sql`.
macro_rules! template {
    ($path:literal) => {
        $crate::compile::templates::Template {
            path: $path,
            source: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/sql/", $path, ".sql")),
        }
    };
}
pub(super) use template;

/// Every template can call the macros of this file.
const MACROS: Template = template!("macros");
const IMPORT: &str = "{% from 'macros' import same, differs, higher, has_sentinel, listed, keyless, \
                      batch_with_either_key, by_value, best_first, loses_a_tie, loosely, \
                      new_stamp, instant, was_valid, execution_id_at, \
                      all_of, verdict, row_counts, erased_joins, is_erased, is_spared %}\n";

static ENVIRONMENT: LazyLock<Environment<'static>> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    // A name that the context lacks is an error even in an `if`, so a misspelt option cannot pass for one that is off.
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_filter("indent", indent);
    environment.set_loader(|name| Ok((name == MACROS.path).then(|| MACROS.source.to_owned())));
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
}

impl Steps {
    /// The fields of `context` are the names that the templates can use.
    pub fn new(context: &impl Serialize) -> Self {
        Self { context: Value::from_serialize(context), steps: Vec::new() }
    }

    /// The templates of the steps to come also know the fields of `more`.
    pub fn know(&mut self, more: &impl Serialize) {
        self.context = context! { ..Value::from_serialize(more), ..self.context.clone() };
    }

    pub fn add(&mut self, template: Template, role: Role) -> Result<()> {
        self.add_as(template.path.rsplit('/').next().unwrap_or(template.path), template, role)
    }

    pub fn add_check(
        &mut self,
        template: Template,
        wording: impl Fn(&Finding<'_>) -> Error + Send + Sync + 'static,
    ) -> Result<()> {
        self.add(template, Role::Check(Arc::new(wording)))
    }

    pub fn add_as(&mut self, name: &str, template: Template, role: Role) -> Result<()> {
        self.add_with(name, template, role, context! {})
    }

    /// The template also knows the names in `own`.
    pub fn add_with(&mut self, name: &str, template: Template, role: Role, own: Value) -> Result<()> {
        let known = context! { ..own, ..self.context.clone() };
        let text =
            ENVIRONMENT.render_named_str(template.path, &format!("{IMPORT}{}", template.source), known).map_err(
                |cause| Error::internal(format!("the template {} cannot be filled in: {cause:#}", template.path)),
            )?;
        let (mut purpose, mut sql) = (Vec::new(), text.trim());
        while let Some((line, rest)) = sql.strip_prefix("-- ").and_then(|comment| comment.split_once('\n')) {
            purpose.push(line);
            sql = rest;
        }
        self.steps.push(Step { name: name.to_owned(), purpose: purpose.join("\n"), sql: sql.to_owned(), role });
        Ok(())
    }

    /// The steps, with a suffix on their own names if one of the user's `columns` has such a name.
    pub fn finish(mut self, columns: &[Column]) -> Result<Vec<Step>> {
        let taken: HashSet<_> =
            columns.iter().map(|column| fold(&column.name)).filter(|name| is_own_name(name)).collect();
        if taken.is_empty() {
            return Ok(self.steps);
        }
        let mut own_names = Vec::new();
        for step in &self.steps {
            own_names.extend(bare_words(&step.sql)?.into_iter().filter(|word| is_own_name(word)));
        }
        let mut suffix = String::new();
        while own_names.iter().any(|name| taken.contains(&format!("{name}{suffix}"))) {
            suffix.push('_');
        }
        for step in &mut self.steps {
            step.sql = rename_bare_words(&step.sql, |word| is_own_name(word).then(|| format!("{word}{suffix}")))?;
        }
        Ok(self.steps)
    }
}

/// Whether the templates keep a name for themselves. Theirs are never in quotes, and those of users always are.
///
/// That is a step's own column, such as `_outcome`, or the alias of the outer row of a subquery. A user's column
/// `stored` would hide that row from inside the subquery.
fn is_own_name(name: &str) -> bool {
    (name.starts_with('_') && !is_audit_column(name)) || matches!(name.trim_end_matches('_'), "stored" | "delivered")
}
