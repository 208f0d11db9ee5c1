//! Values that stand for "as before": a placeholder, and NULL under `partial_updates`.
//!
//! A row is stored with the values that it has taken over, and with their columns' names in `_carried`. So what was really
//! delivered can always be told, and a late event can fill in those after it.

use arrow::datatypes::DataType;
use minijinja::context;
use serde::Serialize;

use super::{MergeOptions, OrderPart};
use crate::compile::layout::Layout;
use crate::compile::templates::{Steps, template};
use crate::compile::{Basis, Finding, LoadFacts};
use crate::config::{Merge, PartialUpdates};
use crate::message::message;
use crate::model::audit_columns::{CARRIED, as_listed};
use crate::model::{Definition, LatestColumns, State};
use crate::syntax::{Resolved, identifier, literal};
use crate::text::{did_you_mean, has_name, some_of};
use crate::types::placeholder::Placeholder;
use crate::types::{self, Column, TEXT};
use crate::{Error, Result};

/// What the templates know of a column in which a row may say "as before".
#[derive(Clone, Serialize)]
pub struct CarriedColumn {
    #[serde(skip)]
    pub source_name: String,
    column: String,
    /// Its name in `_carried` with the comma before it, as a SQL string.
    entry: String,
    /// The same with the comma after it too.
    listed: String,
    is_partial: bool,
    /// The spellings of the placeholder as SQL strings, if this delivery has it in this column.
    placeholders: Vec<String>,
    kind: &'static str,
    /// A row of this delivery may say "as before" in it. Otherwise only stored rows have.
    is_delivered_in_part: bool,
}

#[derive(Default)]
pub struct Carrying {
    pub columns: Vec<CarriedColumn>,
    /// The table has the column `_carried`. Once it has, it keeps it.
    pub is_marked: bool,
    pub latest: LatestColumns,
}

impl Carrying {
    /// `deciding` are the columns that say what a row is and where it belongs. Those always stand for themselves.
    pub fn resolve(basis: &Basis<'_>, facts: &LoadFacts<'_>, layout: &Layout, deciding: &[String]) -> Result<Self> {
        let Some(config) = basis.rules.strategy.merge() else { return Ok(Self::default()) };
        check_partial_columns(config, layout, deciding)?;
        let placeholder = Placeholder::new(config.unchanged_value.as_deref());
        let state = basis.remembered();
        let mut columns = Vec::new();
        for column in &layout.source {
            let has_placeholder = has_name(&facts.delivered.placeholders, &column.name);
            if has_name(deciding, &column.name) {
                if has_placeholder {
                    return Err(placeholder_in_deciding_column(&column.name));
                }
                continue;
            }
            let is_partial = match &config.partial_updates {
                PartialUpdates::Off => false,
                PartialUpdates::All => true,
                PartialUpdates::Columns(names) => has_name(names, &column.name),
            };
            if is_partial || has_placeholder || state.is_some_and(|state| state.carried_columns.contains(&column.name))
            {
                let spellings = if has_placeholder { placeholder.spellings(&column.data_type) } else { Vec::new() };
                columns.push(carried_column(column, is_partial, &spellings));
            }
        }
        let latest = latest_columns(config, layout, deciding, state);
        let has_own_order = config.is_feed() && config.is_by_sequence();
        let needs_marks = !columns.is_empty() || has_own_order || !latest.ever.is_empty();
        Ok(Self { columns, is_marked: needs_marks || state.is_some_and(|state| state.marks_carried), latest })
    }

    /// Gives the table the column `_carried`, right after the source's.
    pub fn mark(&self, layout: &mut Layout, table: Option<Definition<'_>>) -> Result<()> {
        if !self.is_marked {
            return Ok(());
        }
        if types::find(&layout.source, CARRIED).is_some() {
            let fault =
                format!("the table has a column {CARRIED} of its own, and now needs the audit column of that name");
            return Err(
                Error::schema(fault).with_help("load the table anew with --init, and with `rename:` for that column")
            );
        }
        if table.is_some_and(|table| !table.state.marks_carried) {
            layout.changes.push(format!("added: the audit column {CARRIED}"));
        }
        let first_audit = layout.columns.iter().position(|column| column.name == "_inserted_at");
        layout.columns.insert(first_audit.unwrap_or(layout.columns.len()), Column::new(CARRIED, TEXT));
        Ok(())
    }

    /// Those of these columns in which a delivered row may lack its value.
    pub fn lacking_among(&self, names: &[String]) -> Vec<CarriedColumn> {
        let is_wanted = |column: &&CarriedColumn| column.is_delivered_in_part && names.contains(&column.source_name);
        self.columns.iter().filter(is_wanted).cloned().collect()
    }

    /// Refuses a `where` on values. It might judge a row by a value that it lacks, or leave out the row that has that value.
    pub fn check_filter(&self, filter: Option<&Resolved>, deciding: &[String]) -> Result<()> {
        let judged = filter.and_then(|filter| filter.columns.iter().find(|name| !has_name(deciding, name)));
        let lacking = self.columns.iter().find(|column| column.is_delivered_in_part);
        let Some((judged, lacking)) = judged.zip(lacking) else { return Ok(()) };
        let fault = format!(
            "a row may say \"as before\" in {}, and source.where may have left out the row before it for its {judged}",
            lacking.source_name
        );
        let help = "filter in a `logic` table over this one, and load this one anew without `where`, with --init or --redo-from";
        Err(Error::config(fault).with_help(help))
    }

    /// The columns that a stored table has carried, for its readers.
    pub fn of_stored(table: Definition<'_>) -> Vec<CarriedColumn> {
        let columns = table.state.carried_columns.iter().filter_map(|name| types::find(table.columns, name));
        columns.map(|column| carried_column(column, false, &[])).collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.columns.iter().map(|column| column.source_name.clone()).collect()
    }

    pub fn brief(&self) -> Vec<String> {
        let mut sentences = Vec::new();
        let names_of = |is_wanted: fn(&CarriedColumn) -> bool| -> Vec<_> {
            self.columns.iter().filter(|column| is_wanted(column)).map(|column| column.source_name.clone()).collect()
        };
        let partial = names_of(|column| column.is_partial);
        let with_placeholder = names_of(|column| !column.placeholders.is_empty());
        for (what, names) in [("NULL", partial), ("The placeholder", with_placeholder)] {
            if !names.is_empty() {
                sentences.push(format!(
                    "{what} in {} stands for the value of the key's row before, unless that is a delete.",
                    some_of(&names)
                ));
            }
        }
        if !self.latest.now.is_empty() {
            sentences.push(format!("A version shows the {} of its last repeat.", some_of(&self.latest.now)));
        }
        sentences
    }
}

fn carried_column(column: &Column, is_partial: bool, spellings: &[String]) -> CarriedColumn {
    let name = as_listed(&column.name);
    CarriedColumn {
        source_name: column.name.clone(),
        column: identifier(&column.name),
        entry: literal(&format!(", {name}")),
        listed: literal(&format!(", {name},")),
        is_partial,
        is_delivered_in_part: is_partial || !spellings.is_empty(),
        placeholders: spellings.iter().map(|text| literal(text)).collect(),
        kind: match column.data_type {
            DataType::List(_) => "list",
            DataType::Binary | DataType::BinaryView => "bytes",
            _ => "text",
        },
    }
}

/// A feed has repeats only if it ignores its time. What says when and in which order an event has happened stays its own.
fn latest_columns(config: &Merge, layout: &Layout, deciding: &[String], state: Option<&State>) -> LatestColumns {
    let is_ignored = |name: &String| has_name(&config.ignore_columns, name);
    let has_repeats = config.is_feed() && config.valid_from.as_ref().is_some_and(is_ignored);
    let mut now = types::names(&layout.source);
    now.retain(|name| has_repeats && is_ignored(name) && !has_name(deciding, name));
    let mut ever = state.map(|state| state.latest_columns.ever.clone()).unwrap_or_default();
    ever.retain(|name| !now.contains(name));
    LatestColumns { ever: [now.clone(), ever].concat(), now }
}

fn check_partial_columns(config: &Merge, layout: &Layout, deciding: &[String]) -> Result<()> {
    let PartialUpdates::Columns(names) = &config.partial_updates else { return Ok(()) };
    for name in names {
        if types::find(&layout.source, name).is_none() {
            return Err(Error::schema(format!("the table has no column `{name}`, which partial_updates names"))
                .with_help(did_you_mean(name, layout.source.iter().map(|column| column.name.as_str()))));
        }
        if has_name(deciding, name) {
            let fault = format!("partial_updates names {name}, which tells what a row is or where it belongs");
            return Err(Error::config(fault).with_help("take it off that list, as each row has to have it"));
        }
    }
    Ok(())
}

fn placeholder_in_deciding_column(name: &str) -> Error {
    let fault = format!("a row says \"as before\" in {name}, which tells what a row is or where it belongs");
    let help = "have that value delivered in each row; if the text is a real value, set `unchanged_value` under `merge` to another";
    Error::data(fault).with_help(help)
}

impl MergeOptions<'_> {
    /// For a table that is no feed: adds the steps from the candidates to a `batch` whose rows have their carried values.
    pub(super) fn add_filled_batch(&self, steps: &mut Steps) -> Result<()> {
        let context = self.context();
        let mut ordering: Vec<_> = self.order();
        ordering.push(OrderPart::plain("_is_new"));
        ordering.extend(context.place);
        steps.view(template!("carry/members"))?;
        let own = context! { members => "members", group => context.row_key, ordering, lacking => "_lacking", pushes => false };
        steps.stage(template!("carry/preceded").knowing(own))?;
        if !self.layout.sequence.is_empty() {
            steps.guard(template!("carry/in_doubt"), in_doubt)?;
        }
        steps.view(template!("carry/batch").knowing(context! { preceded => "preceded" }))
    }

    /// For a feed: the same for the events that only their place in the extract tells apart, as that is not stored.
    pub(super) fn add_folded_batch(&self, steps: &mut Steps) -> Result<()> {
        let context = self.context();
        let own = context! {
            members => "together", group => context.row_key, ordering => context.place, lacking => CARRIED, pushes => false
        };
        steps.stage(template!("carry/crowded"))?;
        steps.view(template!("carry/together"))?;
        steps.view(template!("carry/preceded").named("in_place").knowing(own))?;
        steps.stage(template!("carry/batch").named("folded").knowing(context! { preceded => "in_place" }))?;
        steps.stage(template!("carry/with_folded").named("batch"))
    }
}

fn in_doubt(finding: &Finding<'_>) -> Error {
    let fault = format!(
        "{} has late rows with values that a stored row may have meant by \"as before\", and the table does not know if it has",
        finding.source
    );
    let help = "go back to before the later rows with `pipetree restore`, and deliver them together with these; \
        an scd2 table with `valid_from` keeps every event, and takes them in any order";
    Error::data(fault).with_detail(message!["in doubt: ", finding.keys()]).with_help(help)
}
