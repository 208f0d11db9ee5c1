//! The columns by which a row finds the surrogate key that it had before a redo.

use super::MergeOptions;
use crate::model::Definition;
use crate::text::same_names;
use crate::types::{self, Column};

pub struct FormerColumns {
    /// Those of the input `former`.
    pub columns: Vec<Column>,
    /// The tracked ones among them. With validity from the source, they tell apart versions that begin at one time.
    pub values: Vec<String>,
}

impl FormerColumns {
    /// `None` if the table has no surrogate key, or had another business key before the redo.
    pub fn of(merge: &MergeOptions<'_>, former: Definition<'_>) -> Option<Self> {
        let MergeOptions { config, layout, tracked, .. } = merge;
        if !same_names(&former.state.business_key, &layout.key) {
            return None;
        }
        let surrogate_key = config.surrogate_key.as_deref()?;

        let type_in = |columns, name| types::find(columns, name).map(|column| &column.data_type);
        let mut values = Vec::new();
        for name in tracked {
            if config.valid_from.is_some() && type_in(former.columns, name) == type_in(&layout.columns, name) {
                values.push(name.clone());
            }
        }
        let mut within_instant = merge.within_instant();
        within_instant.retain(|name| !values.contains(name));
        let mut names = vec![surrogate_key, "_valid_from", "_valid_to"];
        names.extend(layout.key.iter().chain(&values).chain(&within_instant).map(String::as_str));
        let columns = names.into_iter().filter_map(|name| types::find(&layout.columns, name)).cloned().collect();
        Some(Self { columns, values })
    }
}
