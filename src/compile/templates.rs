//! Fills in the templates of `sql/`, which are compiled into the binary.

use std::collections::HashSet;
use std::sync::LazyLock;

use minijinja::{Environment, UndefinedBehavior, Value};
use regex::{Captures, Regex};

use super::{Role, Step, audit};
use crate::syntax::identifier;
use crate::text::fold;
use crate::types::Column;
use crate::{Error, Result};

macro_rules! templates {
    ($($folder:literal: [$($name:literal),* $(,)?]),* $(,)?) => {
        &[$($((concat!($folder, "/", $name), include_str!(concat!("../../sql/", $folder, "/", $name, ".sql")))),*),*]
    };
}

const MACROS: &str = include_str!("../../sql/macros.sql");
const IMPORT: &str = "{% from 'macros' import same, differs, higher, has_sentinel, each %}\n";

#[rustfmt::skip]
const TEMPLATES: &[(&str, &str)] = templates! {
    "shared": ["selected", "keyed", "sentinel_rows", "inserted", "unknown_member", "replaced", "kept", "entering"],
    "load": ["counts"],
    "merge": [
        "candidates", "repeated", "ranked", "ties", "batch", "active", "shared_keys", "in_scope", "missing", "guard",
        "change_guard", "leaving", "refreshed", "numbered", "counts",
    ],
    "scd1": ["changes", "updated", "deleted", "vanished"],
    "scd2": ["late", "changes", "closed", "neighbours", "backdated", "too_early"],
    "timeline": [
        "snapshots", "undated", "known", "arrived", "repeats", "conflicts", "timestamps", "extents", "unlisted", "leaving",
        "remains", "pieces", "grouped", "broken", "stretches", "entering", "counts", "relisted", "bordering",
        "relist_counts", "matching", "chosen", "expanded",
    ],
    "audit": ["valid_then", "versions", "closed_by_run", "opened_by_run", "keyed_diff", "keyless_diff"],
    "verify": [
        "repeated_keys", "overlaps", "wrong_flags", "wrong_surrogates", "wrong_unknown_member", "listed", "wrong_stretches",
        "split_stretches",
    ],
};

/// A comment, or a name that the templates keep for themselves: a column such as `_outcome`, or a row's alias.
///
/// In a subquery, a user's column `stored` would hide the row of that name in the query around it.
static OWN_NAMES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"--.*|(?-u:\b)(_[a-z_]+|stored|delivered)(?-u:\b)").expect("the pattern is valid"));

static USUAL: LazyLock<Environment<'static>> = LazyLock::new(|| environment(String::new()));

/// Indents each line after the first. A line break inside a quoted name is part of the name, and stays as it is.
fn indent(text: &str, width: usize) -> String {
    let line_break = format!("\n{}", " ".repeat(width));
    let parts = text.trim_end_matches('\n').split('"').enumerate();
    parts
        .map(|(at, part)| if at % 2 == 0 { part.replace('\n', &line_break) } else { part.to_owned() })
        .collect::<Vec<_>>()
        .join("\"")
}

/// Templates whose own names end in `suffix`.
fn environment(suffix: String) -> Environment<'static> {
    let mut environment = Environment::new();
    environment.set_trim_blocks(true);
    environment.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    environment.add_filter("indent", indent);
    environment.set_loader(move |wanted| {
        let rename = |found: &Captures<'_>| {
            format!(
                "{}{}",
                &found[0],
                if found.get(1).is_none() || audit::is_audit_column(&found[0]) { "" } else { &suffix }
            )
        };
        Ok(match TEMPLATES.iter().find(|(name, _)| *name == wanted) {
            Some((_, text)) if suffix.is_empty() => Some(format!("{IMPORT}{text}")),
            Some((_, text)) => Some(format!("{IMPORT}{}", OWN_NAMES.replace_all(text, rename))),
            None => Some(MACROS.to_owned()),
        })
    });
    environment
}

/// A suffix with which none of the templates' own names is that of a user's column. It is nearly always empty.
fn free_suffix(columns: &[Column]) -> String {
    let taken: HashSet<_> = columns
        .iter()
        .map(|c| fold(&c.name))
        .filter(|n| ["_", "stored", "delivered"].iter().any(|own| n.starts_with(own)) && !audit::is_audit_column(n))
        .collect();
    let ours = || TEMPLATES.iter().flat_map(|(_, text)| OWN_NAMES.find_iter(text));
    let mut suffix = String::new();
    while !taken.is_empty() && ours().any(|name| taken.contains(&format!("{}{suffix}", name.as_str()))) {
        suffix.push('_');
    }
    suffix
}

/// Names, ready for a template.
pub fn quoted<'a>(names: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    names.into_iter().map(|name| identifier(name)).collect()
}

/// Collects the steps of one plan.
pub struct Steps {
    own: Option<Environment<'static>>,
    context: Value,
    steps: Vec<Result<Step>>,
}

impl Steps {
    /// `columns` are the user's, which the steps' own columns must not clash with.
    pub fn new(columns: &[Column], context: Value) -> Self {
        let suffix = free_suffix(columns);
        Self { own: (!suffix.is_empty()).then(|| environment(suffix)), context, steps: Vec::new() }
    }

    /// Adds a step that has its template's name.
    pub fn add(&mut self, template: &'static str, role: Role) {
        self.add_as(template.rsplit('/').next().unwrap_or(template), template, role);
    }

    pub fn add_if(&mut self, wanted: bool, template: &'static str, role: Role) {
        if wanted {
            self.add(template, role);
        }
    }

    /// The comment at the top of the template becomes the step's purpose.
    pub fn add_as(&mut self, name: &'static str, template: &str, role: Role) {
        let text =
            self.own.as_ref().unwrap_or(&USUAL).get_template(template).and_then(|found| found.render(&self.context));
        let step = text
            .map_err(|cause| Error::sql(format!("the template {template} cannot be filled in: {cause:#}")))
            .map(|text| {
                let (mut purpose, mut rest) = (Vec::new(), text.trim());
                while let Some((line, after)) = rest.strip_prefix("-- ").and_then(|comment| comment.split_once('\n')) {
                    purpose.push(line);
                    rest = after;
                }
                Step { name, purpose: purpose.join("\n"), sql: rest.to_owned(), role }
            });
        self.steps.push(step);
    }

    pub fn finish(self) -> Result<Vec<Step>> {
        self.steps.into_iter().collect()
    }
}
