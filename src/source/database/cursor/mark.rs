//! How far the mark may move. It must stay below each row that a transaction may still commit.

use chrono::TimeDelta;

use super::column::Kind;
use crate::model::PendingMark;
use crate::source::database::snapshot::Snapshot;

/// A transaction has its start a moment before other sessions can see that it is open.
const MARGIN: TimeDelta = TimeDelta::seconds(1);

#[derive(Default)]
pub struct Mark {
    pub value: Option<i64>,
    pub pending: Option<PendingMark>,
}

impl Mark {
    /// The mark after a read from this one on, whose highest value was `highest`. Only PostgreSQL has a `snapshot`.
    ///
    /// `zone` is the system's `time_zone`.
    pub fn after(mut self, highest: Option<i64>, kind: Kind, snapshot: Option<&Snapshot>, zone: Option<&str>) -> Self {
        let Some(Snapshot { horizon, visibility, .. }) = snapshot else {
            return Self { value: self.value.max(highest), pending: None };
        };
        // What those transactions have committed is in this read.
        let has_ended = |pending: &mut PendingMark| {
            visibility.xmin >= pending.next_xid
                && !pending.transactions.iter().any(|id| horizon.open_before.contains(id))
        };
        if let Some(pending) = self.pending.take_if(has_ended) {
            self.value = self.value.max(Some(pending.value));
        }
        let Some(mut reached) = highest else { return self };

        // An open transaction's rows get no time before its start. A number tells nothing of when it was given out.
        let is_certain = match kind.value_at(horizon.oldest_start - MARGIN, zone, Some(&horizon.zone)) {
            Some(earliest) => {
                // In a zone that nobody has named, only the transaction's age is certain.
                if kind == Kind::Local && zone.is_none() {
                    reached -= (horizon.clock - horizon.oldest_start).num_microseconds().unwrap_or(0);
                }
                reached = reached.min(earliest);
                !horizon.hides_starts && !horizon.has_unlisted
            }
            None => visibility.xmin == horizon.next_xid && horizon.open_after.is_empty(),
        };
        if is_certain {
            return Self { value: self.value.max(Some(reached)), pending: None };
        }
        if self.pending.is_none() && Some(reached) > self.value {
            let transactions = horizon.open_after.clone();
            self.pending = Some(PendingMark { value: reached, transactions, next_xid: horizon.next_xid });
        }
        self
    }
}
