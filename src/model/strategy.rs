//! The strategies, without their options.

/// How a batch changes a table.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum StrategyKind {
    Scd1,
    Scd2,
    Replace,
    #[default]
    Append,
    Timeline,
}

impl StrategyKind {
    /// Each with its word in the config, in the table's properties and in the run log.
    pub const ALL: &[(&str, Self)] = &[
        ("scd1", Self::Scd1),
        ("scd2", Self::Scd2),
        ("replace", Self::Replace),
        ("append", Self::Append),
        ("timeline", Self::Timeline),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL.iter().find(|(_, strategy)| *strategy == self).map_or("", |(name, _)| name)
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().find(|(known, _)| *known == name).map(|(_, strategy)| *strategy)
    }

    /// Whether a run compares its rows with the stored ones, and so can say how many have changed.
    pub fn compares_rows(self) -> bool {
        match self {
            Self::Scd1 | Self::Scd2 | Self::Timeline => true,
            Self::Replace | Self::Append => false,
        }
    }
}
