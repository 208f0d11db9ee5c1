//! Turns a table's pending changes into the events of a change feed.
//!
//! They are gone through twice. The first pass finds their columns and the keys that change.

use super::batches::Batches;
use super::columns::EventColumns;
use super::messages::{Cell, Change, LoggedColumn, Tuple, unreadable};
use super::moves::{KeyHolders, LongValues, Values, owned};
use super::pending::{Logged, Pending, Step};
use super::slot::lsn;
use crate::Result;
use crate::model::{Bookmark, MOVED_FROM, Portion};
use crate::source::{Extract, Reader};

/// Brings the rows of changes into the order of the events' columns.
#[derive(Default)]
struct Layout {
    /// The place of each of a row's cells.
    places: Vec<Option<usize>>,
    width: usize,
    /// The places of the columns that decide whose a row is.
    key: Vec<usize>,
}

impl Layout {
    fn of(logged: &[LoggedColumn], columns: &mut EventColumns<'_>) -> Self {
        let places = columns.places(logged);
        let key = (0..columns.all.len()).filter(|&at| columns.all[at].places_row).collect();
        Self { places, width: columns.all.len(), key }
    }

    fn row<'a>(&self, tuple: &[Cell<'a>]) -> Result<Tuple<'a>> {
        if tuple.len() != self.places.len() {
            return Err(unreadable());
        }
        let mut row = vec![Cell::Null; self.width];
        for (cell, place) in tuple.iter().zip(&self.places) {
            if let Some(place) = place {
                row[*place] = *cell;
            }
        }
        Ok(row)
    }

    /// Both rows of an update. What the old one has of a long value that has stayed is in the new one too.
    fn rows_of_update<'a>(&self, old: Option<&Tuple<'a>>, new: &[Cell<'a>]) -> Result<(Option<Tuple<'a>>, Tuple<'a>)> {
        let old = old.map(|old| self.row(old)).transpose()?;
        let mut new = self.row(new)?;
        for (cell, before) in new.iter_mut().zip(old.iter().flatten()) {
            if *cell == Cell::Unchanged && matches!(before, Cell::Text(_)) {
                *cell = *before;
            }
        }
        Ok((old, new))
    }

    fn key_of(&self, row: &[Cell<'_>]) -> Values {
        owned(self.key.iter().map(|&at| &row[at]))
    }

    fn have_same_key(&self, one: &[Cell<'_>], other: &[Cell<'_>]) -> bool {
        self.key.iter().all(|&at| one[at] == other[at])
    }
}

/// `name` is that of the source in messages. Without `is_key_enforced`, two rows may have one key for a moment.
pub fn read(
    pending: &Pending<'_>,
    mut columns: EventColumns<'_>,
    is_key_enforced: bool,
    name: &str,
    reader: &Reader,
) -> Result<Extract> {
    let (mut layouts, long_values) = survey(pending, &mut columns)?;
    for layout in &mut layouts {
        layout.width = columns.all.len();
        columns.check_has_key(&layout.places).map_err(|error| error.at(name))?;
    }
    let mut layouts = layouts.into_iter();
    let mut writer = EventWriter {
        batches: Batches::new(&columns.all, pending.position.copy, name, reader)?,
        layout: Layout::default(),
        long_values,
        holders: (!is_key_enforced).then(KeyHolders::default),
        has_moved_values: false,
    };
    let position = pending.walk(|step| match step {
        Step::Columns(_) => {
            writer.layout = layouts.next().unwrap_or_default();
            Ok(())
        }
        Step::Change(logged) => writer.write(&logged),
    })?;

    let path = format!("{name}: the log from {} to {}", lsn(pending.position.from), lsn(position.from));
    let mut extract = writer.batches.finish(path)?;
    extract.delivered.bookmark = Some(Bookmark::Log(position));
    if writer.has_moved_values {
        extract.delivered.portion = Portion::WithMovedValues;
    }
    Ok(extract)
}

/// Completes the columns. It gives the layout of each run of changes, and the keys to watch.
fn survey(pending: &Pending<'_>, columns: &mut EventColumns<'_>) -> Result<(Vec<Layout>, LongValues)> {
    let mut layouts = Vec::new();
    let mut long_values = LongValues::default();
    pending.walk(|step| {
        let change = match step {
            Step::Columns(logged) => {
                layouts.push(Layout::of(logged, columns));
                return Ok(());
            }
            Step::Change(logged) => logged.change,
        };
        let layout = layouts.last().ok_or_else(unreadable)?;
        let (old, new) = match &change {
            Change::Insert(row) | Change::Delete(row) => (None, layout.row(row)?),
            Change::Update { old, new } => layout.rows_of_update(old.as_ref(), new)?,
            Change::Truncate => return Ok(()),
        };
        for row in old.iter().chain([&new]) {
            for (column, cell) in columns.all.iter_mut().zip(row) {
                if let Cell::Text(value) = cell {
                    column.make_room_for(value);
                }
            }
        }
        if let Some(old) = old
            && !layout.have_same_key(&old, &new)
            && new.contains(&Cell::Unchanged)
        {
            long_values.watched.insert(layout.key_of(&old));
        }
        Ok(())
    })?;
    Ok((layouts, long_values))
}

struct EventWriter<'a> {
    batches: Batches<'a>,
    layout: Layout,
    long_values: LongValues,
    holders: Option<KeyHolders>,
    /// Some event needs values that the table has under another key.
    has_moved_values: bool,
}

impl EventWriter<'_> {
    fn write(&mut self, logged: &Logged<'_>) -> Result<()> {
        if let Some(holders) = &mut self.holders
            && (logged.number == 0 || logged.change == Change::Truncate)
        {
            holders.begin_transaction();
        }
        match &logged.change {
            Change::Insert(row) => self.write_row("c", logged, None, &self.layout.row(row)?),
            Change::Update { old, new } => {
                let (old, new) = self.layout.rows_of_update(old.as_ref(), new)?;
                self.write_row("u", logged, old.as_deref(), &new)
            }
            Change::Delete(row) => {
                let row = self.layout.row(row)?;
                if self.gives_up_key(&row) { self.push("d", logged, &row) } else { Ok(()) }
            }
            Change::Truncate => self.push("t", logged, &vec![Cell::Null; self.layout.width]),
        }
    }

    fn push(&mut self, kind: &str, logged: &Logged<'_>, row: &[Cell<'_>]) -> Result<()> {
        self.batches.push(kind, logged.transaction, logged.number, row)
    }

    /// Whether no row has this one's key once it is gone.
    fn gives_up_key(&mut self, row: &[Cell<'_>]) -> bool {
        self.holders.as_mut().is_none_or(|holders| !holders.take(&self.layout.key_of(row), row))
    }

    /// A changed key is a delete and an insert, at one position. If only `where` has read what changed, the later one holds.
    fn write_row(&mut self, kind: &str, logged: &Logged<'_>, old: Option<&[Cell<'_>]>, new: &[Cell<'_>]) -> Result<()> {
        let is_key_free = old.is_some_and(|old| self.gives_up_key(old));
        let former = old.filter(|old| !self.layout.have_same_key(old, new));
        if let Some(former) = former.filter(|_| is_key_free) {
            self.push("d", logged, former)?;
        }
        if let Some(holders) = &mut self.holders {
            holders.give(self.layout.key_of(new), new);
        }
        if self.long_values.watched.is_empty() {
            return self.push(kind, logged, new);
        }

        let known = self.long_values.take(&self.layout.key_of(former.unwrap_or(new)));
        let mut row = new.to_vec();
        if former.is_some() {
            for (place, value) in known.values.iter().filter(|(place, _)| new[**place] == Cell::Unchanged) {
                row[*place] = value.as_deref().map_or(Cell::Null, Cell::Text);
            }
            if row.contains(&Cell::Unchanged) {
                let mut origin = vec![Cell::Null; row.len()];
                for (&place, part) in self.layout.key.iter().zip(&known.stored_as) {
                    origin[place] = part.as_deref().map_or(Cell::Null, Cell::Text);
                }
                self.push(MOVED_FROM, logged, &origin)?;
                self.has_moved_values = true;
            }
        }
        self.push(kind, logged, &row)?;
        self.long_values.put(self.layout.key_of(new), known, new);
        Ok(())
    }
}
