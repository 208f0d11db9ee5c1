//! The rules of a change feed, one event at a time. It shares nothing with the SQL.

use std::collections::BTreeMap;

use proptest::prelude::*;

#[derive(Debug, Clone, Copy)]
pub struct Options {
    pub has_composite_key: bool,
    /// The time is in `ignore_columns`, and the sequence if there is one, so that events can be repeats.
    pub ignores_time: bool,
    pub has_sequence: bool,
    pub has_surrogate_key: bool,
}

/// The fields are in the order of the columns, which is also the order in which ties are broken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    a: u8,
    b: Option<u8>,
    value: Option<u8>,
    is_delete: bool,
    sequence: Option<u8>,
    pub day: u8,
}

type Key = (u8, Option<u8>);

pub fn options() -> impl Strategy<Value = Options> {
    any::<[bool; 4]>().prop_map(|[has_composite_key, ignores_time, has_sequence, has_surrogate_key]| Options {
        has_composite_key,
        ignores_time,
        has_sequence,
        has_surrogate_key,
    })
}

/// Few keys, times and values, so that events often meet.
pub fn events(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Event>> {
    let small = |values: u8| prop::option::weighted(0.7, 0..values);
    let fields = (0..2_u8, small(1), small(1), prop::bool::weighted(0.25), small(2), 1..7_u8);
    let event =
        fields.prop_map(|(a, b, value, is_delete, sequence, day)| Event { a, b, value, is_delete, sequence, day });
    prop::collection::vec(event, count)
}

fn text(value: Option<u8>, null: &str) -> String {
    value.map_or_else(|| null.to_owned(), |value| value.to_string())
}

impl Event {
    fn cells(&self, null: &str) -> Vec<String> {
        let mut cells = [Some(self.a), self.b, self.value].map(|value| text(value, null)).to_vec();
        cells.extend([self.is_delete.to_string(), text(self.sequence, null), format!("2025-03-0{}", self.day)]);
        cells
    }
}

pub fn csv(events: &[Event]) -> String {
    let lines: String = events.iter().map(|event| event.cells("").join(",") + "\n").collect();
    format!("a,b,v,gone,seq,at\n{lines}")
}

impl Options {
    pub fn yaml(&self) -> String {
        let given = |is_on: bool, text: &'static str| if is_on { text } else { "" };
        format!(
            "source: {{ system: erp, append_repeats: true }}, strategy: scd2, business_key: [a{}]{}, \
             merge: {{ valid_from: at, delete_when: gone, delete_time: event, on_duplicates: resolve{}{} }}, \
             columns: {{ a: int, b: int, v: int, gone: boolean, seq: int, at: date }}",
            given(self.has_composite_key, ", b"),
            given(self.has_surrogate_key, ", surrogate_key: sk"),
            given(
                self.ignores_time,
                if self.has_sequence { ", ignore_columns: [at, seq]" } else { ", ignore_columns: [at]" }
            ),
            given(self.has_sequence, ", sequence_by: [seq]"),
        )
    }

    /// The columns of [`Model::table`].
    pub fn columns(&self) -> String {
        let validity = "date_part('day', _valid_from) AS f, date_part('day', _valid_to) AS t, _is_deleted, _is_current";
        format!(
            "a, b, v, gone, seq, \"at\", {validity}, _inserted_at{}",
            if self.has_surrogate_key { ", sk" } else { "" }
        )
    }

    pub fn key(&self, event: &Event) -> Key {
        (event.a, event.b.filter(|_| self.has_composite_key))
    }

    fn sequence(&self, event: &Event) -> Option<u8> {
        event.sequence.filter(|_| self.has_sequence)
    }

    /// The same kind and the same tracked values.
    fn says_the_same(&self, one: &Event, other: &Event) -> bool {
        let tracked = |event: Event| match self.ignores_time {
            true => Event { sequence: event.sequence.filter(|_| !self.has_sequence), day: 0, ..event },
            false => event,
        };
        tracked(*one) == tracked(*other)
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
struct Validity {
    until: Option<u8>,
    is_deleted: bool,
}

#[derive(Debug, Clone)]
struct Row {
    event: Event,
    inserted_by: usize,
    stamped_by: usize,
    validity: Validity,
}

pub struct Model {
    options: Options,
    /// In the order in which they were numbered.
    rows: Vec<Row>,
    runs: usize,
}

impl Model {
    pub fn new(options: Options) -> Self {
        Self { options, rows: Vec::new(), runs: 0 }
    }

    /// For each day on which a key has events, the position of the row that holds.
    fn winners(&self, key: Key) -> BTreeMap<u8, usize> {
        let mut positions: Vec<_> =
            (0..self.rows.len()).filter(|&at| self.options.key(&self.rows[at].event) == key).collect();
        positions.sort_by_key(|&at| (self.options.sequence(&self.rows[at].event), self.rows[at].inserted_by));
        positions.into_iter().map(|at| (self.rows[at].event.day, at)).collect()
    }

    fn validity(&self, position: usize) -> Validity {
        let event = &self.rows[position].event;
        let winners: Vec<_> = self.winners(self.options.key(event)).into_values().collect();
        let event_at = |place: usize| &self.rows[winners[place]].event;
        let is_repeat = |place: usize| {
            place > 0 && !event_at(place).is_delete && self.options.says_the_same(event_at(place - 1), event_at(place))
        };
        match winners.iter().position(|&at| at == position) {
            Some(place) if !event.is_delete && !is_repeat(place) => {
                let next = (place + 1..winners.len()).find(|&later| !is_repeat(later)).map(event_at);
                Validity { until: next.map(|next| next.day), is_deleted: next.is_some_and(|next| next.is_delete) }
            }
            _ => Validity { until: Some(event.day), is_deleted: event.is_delete },
        }
    }

    /// How a stored event that is not late is counted.
    fn outcome(&self, row: &Row) -> &'static str {
        let winners = self.winners(self.options.key(&row.event));
        let before = winners.range(..row.event.day).next_back().map(|(_, &at)| &self.rows[at].event);
        match (row.event.is_delete, before.is_some_and(|before| !before.is_delete)) {
            (true, true) => "deleted",
            (false, false) => "inserted",
            (false, true) if row.validity.until != Some(row.event.day) => "updated",
            _ => "unchanged",
        }
    }

    /// Gives the counts of the run.
    pub fn apply(&mut self, events: &[Event]) -> Vec<(&'static str, i64)> {
        let (options, stored) = (self.options, self.rows.len());
        self.runs += 1;
        let mut events = events.to_vec();
        events.sort_by_key(|event| (options.sequence(event), event.is_delete, *event));
        let batch: BTreeMap<_, _> = events.iter().map(|event| ((options.key(event), event.day), *event)).collect();

        let mut counts = BTreeMap::from(["inserted", "updated", "deleted", "late", "unchanged"].map(|name| (name, 0)));
        counts.insert("duplicates_dropped", (events.len() - batch.len()) as i64);
        let mut new_rows = Vec::new();
        let mut is_late = Vec::new();
        for (&(key, day), event) in &batch {
            let winners = self.winners(key);
            let rival = winners.get(&day).map(|&at| &self.rows[at].event);
            if rival.is_some_and(|rival| {
                options.says_the_same(rival, event) || options.sequence(event) < options.sequence(rival)
            }) {
                *counts.get_mut("unchanged").unwrap() += 1;
                continue;
            }
            is_late.push(winners.range(day..).next().is_some());
            let validity = Validity { until: None, is_deleted: false };
            new_rows.push(Row { event: *event, inserted_by: self.runs, stamped_by: self.runs, validity });
        }

        self.rows.extend(new_rows);
        for position in 0..self.rows.len() {
            let validity = self.validity(position);
            let row = &mut self.rows[position];
            if row.validity != validity {
                (row.validity, row.stamped_by) = (validity, self.runs);
            }
        }
        for (row, is_late) in self.rows[stored..].iter().zip(is_late) {
            *counts.get_mut(if is_late { "late" } else { self.outcome(row) }).unwrap() += 1;
        }
        counts.into_iter().collect()
    }

    /// The rows in the columns of [`Options::columns`], and with their stamp last if that is asked for.
    pub fn table(&self, with_stamp: bool) -> Vec<String> {
        let mut lines = Vec::new();
        for (row, number) in self.rows.iter().zip(1..) {
            let Validity { until, is_deleted } = row.validity;
            let mut cells = row.event.cells("NULL");
            cells.extend([row.event.day.to_string(), text(until, "NULL"), is_deleted.to_string()]);
            cells.extend([until.is_none().to_string(), format!("r{}", row.inserted_by)]);
            cells.extend(self.options.has_surrogate_key.then(|| format!("{number}")));
            cells.extend(with_stamp.then(|| format!("r{}", row.stamped_by)));
            lines.push(cells.join(" | "));
        }
        lines.sort();
        lines
    }
}
