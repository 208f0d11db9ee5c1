//! How the columns of `sequence_by` are ordered. Text needs care, since by the alphabet `10` comes before `9`.

use minijinja::context;
use serde::Serialize;

use crate::compile::Finding;
use crate::compile::layout::Layout;
use crate::compile::templates::{Steps, template};
use crate::config::Rules;
use crate::message::{Message, message};
use crate::model::{DeliveredColumns, POSITION, State};
use crate::syntax::identifier;
use crate::text::{has_name, yaml_scalar};
use crate::types::{self, TEXT};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ordering {
    /// As its type has it. For text that is pinned to `string`, the user has asked for the alphabet.
    OfType,
    LogPosition,
    /// The table has it as text that nobody has asked for. The alphabet holds for as long as it gives the right order.
    CheckedText,
}

pub struct SequenceOrder(Vec<(String, Ordering)>);

/// One column of the sequence, as the templates know it.
#[derive(Clone, Serialize)]
pub struct OrderPart {
    pub column: String,
    is_log_position: bool,
}

impl OrderPart {
    /// One of the templates' own columns.
    pub fn plain(column: &str) -> Self {
        Self { column: column.to_owned(), is_log_position: false }
    }

    /// The sequence that a table was last loaded with.
    pub fn of_stored(state: &State) -> Vec<Self> {
        let part =
            |name: &String| Self { column: identifier(name), is_log_position: state.log_positions.contains(name) };
        state.sequence_by.iter().map(part).collect()
    }

    /// The row's place in its extract. A stored row has none, and so comes before each delivered one.
    pub fn position() -> Self {
        Self { column: identifier(POSITION), is_log_position: false }
    }
}

impl SequenceOrder {
    pub fn of(rules: &Rules, layout: &Layout, delivered: &DeliveredColumns) -> Self {
        let mut parts = Vec::new();
        for name in &layout.sequence {
            let is_text = types::find(&layout.source, name).is_some_and(|own| own.data_type == TEXT && !own.undecided);
            let ordering = if !is_text || rules.pins(name) {
                Ordering::OfType
            } else if has_name(&delivered.log_positions, name) {
                Ordering::LogPosition
            } else {
                Ordering::CheckedText
            };
            parts.push((name.clone(), ordering));
        }
        Self(parts)
    }

    pub fn parts(&self) -> Vec<OrderPart> {
        let part = |(name, ordering): &(String, Ordering)| OrderPart {
            column: identifier(name),
            is_log_position: *ordering == Ordering::LogPosition,
        };
        self.0.iter().map(part).collect()
    }

    pub fn log_positions(&self) -> Vec<String> {
        self.0.iter().filter(|(_, ordering)| *ordering == Ordering::LogPosition).map(|(name, _)| name.clone()).collect()
    }

    pub fn add_checks(&self, steps: &mut Steps) -> Result<()> {
        for (number, (name, ordering)) in (1..).zip(&self.0) {
            if *ordering != Ordering::CheckedText {
                continue;
            }
            let template = template!("merge/guards/misordered").knowing(context! { column => identifier(name) });
            let name = name.clone();
            steps.guard(template.named(&format!("misordered_{number}")), move |finding| misordered(finding, &name))?;
        }
        Ok(())
    }
}

fn misordered(finding: &Finding<'_>, name: &str) -> Error {
    let earlier = finding.cell("_earlier");
    let later = finding.cell("_later");
    let pin = |data_type: &str| format!("`columns: {{ {}: {data_type} }}`", yaml_scalar(name));
    let help = match types::parse::guess_type([earlier.as_str(), later.as_str()].into_iter()) {
        Some(data_type) => {
            format!("pin its type, which converts the stored values: {}", pin(&types::pin_name(&data_type)))
        }
        None => "order the rows by a column of numbers or times, with --rekey".to_owned(),
    };
    Error::data(message![
        format!("the sequence {name} is text, and by the alphabet "),
        Message::quote(&earlier),
        " comes before ",
        Message::quote(&later)
    ])
    .with_help(format!("{help}; if the alphabet is the right order, say so with {}", pin("string")))
}
