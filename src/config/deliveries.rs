//! What a table does with a delivery that is empty, comes again or comes late.

use super::setting::Word;
use super::table::TableKeys;
use super::{Input, Rules, Strategy};

#[derive(Debug, Clone, Copy, Default)]
pub struct DeliveryRules {
    /// The extracts are files. Unlike a query's result, a file may be an error page or a failed export.
    pub are_files: bool,
    pub allows_empty: bool,
    pub appends_repeats: bool,
    pub on_changed_past: OnChangedPast,
}

/// What a dated file does that comes late or has changed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum OnChangedPast {
    #[default]
    Fail,
    Redo,
}

impl Word for OnChangedPast {}

/// `rules` are the table's other rules.
pub fn rules(keys: &TableKeys, input: Option<&Input>, rules: &Rules) -> DeliveryRules {
    let (Some(source), Some(Input::Source { system, .. })) = (&keys.source.value, input) else {
        return DeliveryRules::default();
    };
    if !matches!(rules.strategy, Strategy::Replace) {
        let help = "remove it; a snapshot has `snapshot_allow_empty` under `merge`";
        source.allow_empty.forbid("`allow_empty` is for `strategy: replace`", help);
    }
    if !rules.needs_files_once() {
        source.append_repeats.forbid("`append_repeats` is for `strategy: append` and for change feeds", "remove it");
    }
    if matches!(system.is_dated(), Ok(false)) {
        source.on_changed_past.forbid("`on_changed_past` is for a `path` with {date}", "remove it");
    }
    DeliveryRules {
        are_files: !system.is_database && !system.is_frame,
        allows_empty: source.allow_empty.value.unwrap_or(false),
        appends_repeats: source.append_repeats.value.unwrap_or(false),
        on_changed_past: source.on_changed_past.value.unwrap_or_default(),
    }
}
