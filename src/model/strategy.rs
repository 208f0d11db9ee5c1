//! The strategies, without their options.

/// How a batch changes a table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum StrategyKind {
    Scd1,
    Scd2,
    Replace,
    #[default]
    Append,
    Timeline,
}

impl StrategyKind {
    /// Its word in the config, in the table's properties and in the run log.
    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn named(name: &str) -> Option<Self> {
        name.parse().ok()
    }

    /// Whether a run compares its rows with the stored ones, and so can say how many have changed.
    pub fn compares_rows(self) -> bool {
        match self {
            Self::Scd1 | Self::Scd2 | Self::Timeline => true,
            Self::Replace | Self::Append => false,
        }
    }
}
