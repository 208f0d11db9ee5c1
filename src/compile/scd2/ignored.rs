//! A feed's versions show the latest values of its `ignore_columns`, which are those of their last repeat.
//!
//! That writes over the values of the event that has opened the version. A late event may still come between that one and its
//! repeats, so a copy that was never valid keeps them. The derivation gets each event back as it was delivered.

use minijinja::context;
use serde::Serialize;

use crate::Result;
use crate::compile::templates::{Steps, quoted, template};
use crate::model::{Definition, LatestColumns};
use crate::types;

/// What `_carried` says in such a copy.
pub const AS_DELIVERED: &str = "_as_delivered";

/// What the templates in `sql/feed/ignored/` know.
#[derive(Default, Serialize)]
pub struct Ignored {
    /// The columns in which a version shows its last repeat's value.
    shown: Vec<String>,
    /// Those, and the ones in which it has ever done so.
    overwritten: Vec<String>,
    /// The columns that tell the events of one run apart, and so pair a version with its copy.
    identity: Vec<String>,
}

impl Ignored {
    /// `naming` are the key, the sequence and the time.
    pub fn new(latest: &LatestColumns, naming: &[String]) -> Self {
        let identity = naming.iter().filter(|name| !latest.ever.contains(name));
        Self { shown: quoted(&latest.now), overwritten: quoted(&latest.ever), identity: quoted(identity) }
    }

    pub fn of_stored(table: Definition<'_>) -> Self {
        let state = table.state;
        let time =
            state.valid_from.iter().filter_map(|time| Some(types::find(table.columns, &time.column)?.name.clone()));
        let naming: Vec<_> = state.business_key.iter().chain(&state.sequence_by).cloned().chain(time).collect();
        Self::new(&state.latest_columns, &naming)
    }

    /// Whether a load may add copies.
    pub fn adds_originals(&self) -> bool {
        !self.shown.is_empty()
    }

    pub fn has_originals(&self) -> bool {
        !self.overwritten.is_empty()
    }

    /// Adds the step `restored` over the stored rows in `events`, if any of those can have a copy.
    pub fn add_restored(&self, steps: &mut Steps, events: &str) -> Result<()> {
        if self.has_originals() {
            steps.view(template!("feed/ignored/restored").knowing(context! { events }))?;
        }
        Ok(())
    }

    /// Adds the steps from `related` to `stored_events`.
    pub fn add_stored_events(&self, steps: &mut Steps) -> Result<()> {
        self.add_restored(steps, "related")?;
        steps.stage(template!("feed/chain/stored_events"))
    }

    /// Adds the steps from `validity` to `settled`.
    pub fn add_settled(&self, steps: &mut Steps) -> Result<()> {
        if self.shown.is_empty() {
            return steps.stage(template!("feed/chain/settled"));
        }
        steps.stage(template!("feed/chain/settled").named("as_delivered"))?;
        steps.stage(template!("feed/ignored/last_repeats"))?;
        steps.stage(template!("feed/ignored/showing").named("settled"))
    }
}
