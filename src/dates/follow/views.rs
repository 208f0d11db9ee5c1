//! How each date of a table sees its undated parents, and where its `new_rows` begin.
//!
//! A date that is redone sees an undated parent as the run that it replaces saw it. A new date among those sees what the
//! date before it saw. Otherwise a correction to one product would reprice all others with today's price list.

use std::collections::BTreeSet;

use crate::Result;
use crate::clock::Time;
use crate::config::TableName;
use crate::dates::OpenQuery;
use crate::model::{Following, ParentView, RunsOfParents};
use crate::project::Past;
use crate::store::LedgerEntry;

pub struct Views<'a> {
    query: &'a OpenQuery,
    /// The table's dated loads before any redo that is under way.
    former: Vec<LedgerEntry>,
    /// The dates of its parents from the first that it follows, with those that it skips.
    dates: BTreeSet<Time>,
    /// The run after which its last load so far has seen each parent that it reads through `new_rows`.
    last_seen: RunsOfParents,
    /// Those of them that its last load did not read. All their rows are new to it.
    unread: Vec<String>,
    /// These are seen as they are now, also in a date that is redone.
    present: Vec<&'a TableName>,
}

impl<'a> Views<'a> {
    /// `kept` are the table's loads that no redo is about to undo.
    pub async fn new(
        query: &'a OpenQuery,
        own: Option<&Past>,
        kept: &[LedgerEntry],
        following: &Following,
    ) -> Result<Self> {
        let dates = query.followed.iter().flat_map(|parent| parent.dates());
        let dates = dates.filter(|date| Some(*date) >= following.since).collect();
        let mut views = Self {
            query,
            former: Vec::new(),
            dates,
            last_seen: RunsOfParents::new(),
            unread: Vec::new(),
            present: Vec::new(),
        };
        let Some(own) = own else { return Ok(views) };

        views.former = match own.present.state.dates.unfinished_redo {
            Some(redo) => own.ledger.up_to(redo.former_version).loads().to_vec(),
            None => own.ledger.loads().to_vec(),
        };
        views.former.retain(|load| load.date().is_some());
        if !kept.is_empty() {
            views.last_seen = query.seen_by(kept).await?;
            views.unread = query.incremental_parents().map(ToString::to_string).collect();
            views.unread.retain(|name| !views.last_seen.contains_key(name));
        }
        Ok(views)
    }

    pub fn forget_former_loads(&mut self) {
        self.former.clear();
    }

    /// `--current-parents`. It is not for those that are read through `new_rows`, whose earlier rows would be lost.
    pub fn show_present_lookups(&mut self) {
        let incremental: Vec<_> = self.query.incremental_parents().collect();
        self.present = self.query.others.iter().map(|parent| &parent.name).collect();
        self.present.retain(|name| !incremental.contains(name));
    }

    /// The dates have to come in their order, each [recorded](Self::record) if it is loaded.
    pub fn of(&self, date: Time) -> ParentView {
        let mut view = ParentView::default();
        let is_redone = self.former.last().is_some_and(|last| Some(date) <= last.date());
        let replaced = self.former.iter().rfind(|load| load.date() <= Some(date)).or(self.former.first());
        for parent in self.query.others.iter().filter(|parent| is_redone && !self.present.contains(&&parent.name)) {
            let name = parent.name.to_string();
            let seen = replaced.and_then(|load| load.saw(&name)).filter(|run| *run < parent.last_run());
            view.after_run.extend(seen.map(|run| (name, run)));
        }

        // The rows of a date that the table skips are passed over with it.
        let date_before = self.dates.range(..date).next_back();
        for name in self.query.incremental_parents().filter(|name| !self.unread.contains(&name.to_string())) {
            let followed = self.query.followed.iter().find(|parent| parent.name == *name);
            let since = match followed.zip(date_before) {
                Some((parent, before)) => Some(parent.past.seen_after(*before).last_run),
                None => self.last_seen.get(&name.to_string()).copied(),
            };
            view.new_since.extend(since.map(|run| (name.to_string(), run)));
        }
        view
    }

    pub fn record(&mut self, view: &ParentView) {
        self.last_seen.extend(self.query.seen_in(view));
        self.unread.clear();
    }
}
