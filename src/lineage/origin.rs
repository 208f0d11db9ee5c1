//! How the rows of a query's uses come together in those of its result.

use datafusion::common::JoinType;

#[derive(Debug, Clone, Default)]
pub(super) enum RowOrigin {
    /// The rows are from no table.
    #[default]
    Values,
    Use(usize),
    Union(Vec<RowOrigin>),
    /// An aggregate without groups, which has its one row whatever rows there are.
    Total(Box<RowOrigin>),
    Join(Box<RowOrigin>, Box<RowOrigin>, JoinType),
}

impl RowOrigin {
    pub fn joined_with(self, other: Self, how: JoinType) -> Self {
        Self::Join(Box::new(self), Box::new(other), how)
    }

    pub fn uses(&self) -> Vec<usize> {
        self.apart_from(&[])
    }

    pub fn has_union(&self) -> bool {
        match self {
            Self::Values | Self::Use(_) => false,
            Self::Union(_) => true,
            Self::Total(rows) => rows.has_union(),
            Self::Join(left, right, _) => left.has_union() || right.has_union(),
        }
    }

    /// The first use of each branch.
    pub fn leading(&self) -> Vec<usize> {
        match self {
            Self::Values => Vec::new(),
            Self::Use(number) => vec![*number],
            Self::Union(branches) => branches.iter().flat_map(Self::leading).collect(),
            Self::Total(first) | Self::Join(first, ..) => first.leading(),
        }
    }

    /// The uses whose rows can reach the result without a row of any of the `new` ones.
    pub fn apart_from(&self, new: &[usize]) -> Vec<usize> {
        match self {
            _ if self.always_has_row_of(new) => Vec::new(),
            Self::Values => Vec::new(),
            Self::Use(number) => vec![*number],
            Self::Union(branches) => branches.iter().flat_map(|branch| branch.apart_from(new)).collect(),
            Self::Total(rows) => rows.apart_from(new),
            Self::Join(left, right, _) => [left.apart_from(new), right.apart_from(new)].concat(),
        }
    }

    /// A side whose rows stay without a partner is not made new by the other.
    fn always_has_row_of(&self, new: &[usize]) -> bool {
        use JoinType::{Full, Inner, Left, LeftAnti, LeftMark, LeftSemi, Right, RightAnti, RightMark, RightSemi};
        match self {
            Self::Values | Self::Total(_) => false,
            Self::Use(number) => new.contains(number),
            Self::Union(branches) => branches.iter().all(|branch| branch.always_has_row_of(new)),
            Self::Join(left, right, how) => match how {
                Inner | LeftSemi | RightSemi => left.always_has_row_of(new) || right.always_has_row_of(new),
                Left | LeftAnti | LeftMark => left.always_has_row_of(new),
                Right | RightAnti | RightMark => right.always_has_row_of(new),
                Full => left.always_has_row_of(new) && right.always_has_row_of(new),
            },
        }
    }
}
