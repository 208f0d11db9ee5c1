//! Brings the rows that a join pairs into one task.

use datafusion::common::JoinType;
use datafusion::common::tree_node::TreeNode;
use datafusion::logical_expr::{Expr, Join, LogicalPlan};

use super::{Distributor, Fragment, Spread, read_back, with_inputs};
use crate::Result;
use crate::engine::interpreter::{does_work, rows_scanned};

/// Whether a row of the left side gives its rows of the result whatever the other left rows are, and the same for the right.
///
/// Such a side can be in shares, if each task has all of the other.
fn can_be_in_shares(join: &Join) -> (bool, bool) {
    match join.join_type {
        JoinType::Inner => (true, true),
        JoinType::Left | JoinType::LeftSemi | JoinType::LeftAnti | JoinType::LeftMark => (true, false),
        JoinType::Right | JoinType::RightSemi | JoinType::RightAnti | JoinType::RightMark => (false, true),
        JoinType::Full => (false, false),
    }
}

/// The key of the join's rows. An outer join has NULL in the key of its other side, so that side's does not hold.
fn key_of_result(join: &Join, left: Option<&[usize]>, right: Option<&[usize]>) -> Option<Vec<usize>> {
    let (keeps_left, keeps_right) = can_be_in_shares(join);
    let has_left_columns = matches!(join.join_type, JoinType::Inner | JoinType::Right);
    let before_right = if has_left_columns { join.left.schema().fields().len() } else { 0 };
    let left = left.filter(|_| keeps_left).map(<[usize]>::to_vec);
    left.or_else(|| Some(right.filter(|_| keeps_right)?.iter().map(|at| before_right + at).collect()))
}

impl Distributor<'_> {
    pub(super) async fn join(self, node: &LogicalPlan, join: &Join) -> Result<Fragment> {
        let (left, right) = futures::try_join!(self.distribute(&join.left), self.distribute(&join.right))?;
        let joined = |left: Fragment, right: Fragment| -> Result<Fragment> {
            let key = key_of_result(join, left.key(), right.key());
            let is_whole = left.spread == Spread::Whole && right.spread == Spread::Whole;
            let plan = with_inputs(node, vec![left.plan, right.plan])?;
            Ok(if is_whole { Fragment::whole(plan) } else { Fragment::shares(plan, key) })
        };
        if left.spread == Spread::Whole && right.spread == Spread::Whole {
            return joined(left, right);
        }

        // A key such as `random()` would be drawn again in each place that its row goes to.
        if join.on.iter().any(|(left, right)| left.is_volatile() || right.is_volatile()) {
            return self.join_in_one_task(node, left, right).await;
        }

        // The join of a `NOT IN` must know whether any row at all is NULL, so it cannot go by buckets.
        let pairs = if join.null_aware { &[] } else { &join.on[..] };
        let (left_keys, right_keys): (Vec<_>, Vec<_>) = pairs.iter().cloned().unzip();
        let left_by = left.key_among(&left_keys);
        let right_by = right.key_among(&right_keys);
        if left_by.is_some() && left_by == right_by {
            return joined(left, right);
        }

        // Each task reads a small side whole, if that is less work than a shuffle of the other.
        let (left_rows, right_rows) = (rows_scanned(&left.plan)?, rows_scanned(&right.plan)?);
        let is_worth_copying = |small: usize, large: usize| pairs.is_empty() || small * self.buckets <= large;
        let (left_may_stay, right_may_stay) = can_be_in_shares(join);
        let left_may_stay = left_may_stay && left.spread != Spread::Whole && is_worth_copying(right_rows, left_rows);
        let right_may_stay = right_may_stay && right.spread != Spread::Whole && is_worth_copying(left_rows, right_rows);
        if left_may_stay && !(right_may_stay && right_rows > left_rows) {
            return joined(left, self.for_every_task(right).await?);
        }
        if right_may_stay {
            return joined(self.for_every_task(left).await?, right);
        }
        if pairs.is_empty() {
            return self.join_in_one_task(node, left, right).await;
        }

        // A side that is in buckets by some of the keys stays in them.
        let picked = |keys: &[Expr], places: &[usize]| places.iter().map(|&at| keys[at].clone()).collect::<Vec<_>>();
        match (left_by, right_by) {
            (Some(places), _) => joined(left, self.shuffled(&right, &picked(&right_keys, &places)).await?),
            (_, Some(places)) => joined(self.shuffled(&left, &picked(&left_keys, &places)).await?, right),
            _ => {
                let (left, right) =
                    futures::try_join!(self.shuffled(&left, &left_keys), self.shuffled(&right, &right_keys))?;
                joined(left, right)
            }
        }
    }

    async fn join_in_one_task(self, node: &LogicalPlan, left: Fragment, right: Fragment) -> Result<Fragment> {
        let (left, right) = futures::try_join!(self.gathered(left), self.gathered(right))?;
        Ok(Fragment::whole(with_inputs(node, vec![left, right])?))
    }

    /// All tasks must see the same rows, so a plan that could give others a second time is run once, before them.
    async fn for_every_task(self, input: Fragment) -> Result<Fragment> {
        let is_volatile = input.plan.exists(|node| Ok(node.expressions().iter().any(Expr::is_volatile)))?;
        if input.spread == Spread::Whole && !does_work(&input.plan)? && !is_volatile {
            return Ok(input);
        }
        Ok(Fragment::whole(read_back(self.run(&input).await?, input.plan.schema())?))
    }
}
