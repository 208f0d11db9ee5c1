//! Which uses the rows of a node come from, and whether they are new ones.

use datafusion::common::JoinType;

#[derive(Clone, Default)]
pub(super) struct RowOrigin {
    pub leading: Vec<usize>,
    /// Those whose rows have not met new rows so far.
    pub alone: Vec<usize>,
    /// Each of its rows has met one of a `new_rows(t)`.
    pub is_new: bool,
}

impl RowOrigin {
    /// A side whose rows stay without a partner is not made new by the other.
    pub fn joined_with(mut self, other: Self, how: JoinType) -> Self {
        use JoinType::{Full, Inner, Left, LeftAnti, LeftMark, LeftSemi, Right, RightAnti, RightMark, RightSemi};
        self.is_new = match how {
            Inner | LeftSemi | RightSemi => self.is_new || other.is_new,
            Left | LeftAnti | LeftMark => self.is_new,
            Right | RightAnti | RightMark => other.is_new,
            Full => self.is_new && other.is_new,
        };
        self.alone.extend(other.alone);
        if self.is_new {
            self.alone.clear();
        }
        self
    }
}
