//! What a set of events comes to, with partial updates, placeholders and truncates. It knows nothing of runs or of the SQL.

use proptest::prelude::*;

pub const PLACEHOLDER: &str = "__debezium_unavailable_value";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Kind {
    Write,
    Delete,
    Truncate,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Cell {
    Value(u8),
    Null,
    Placeholder,
}

#[derive(Debug, Clone, Copy)]
pub struct Event {
    kind: Kind,
    key: u8,
    cells: [Cell; 2],
    /// No two events of a log have the same.
    sequence: usize,
    day: u8,
}

#[derive(Debug, Clone, Copy)]
pub struct Options {
    /// NULL in the first of the two columns stands for "as before".
    pub is_partial: bool,
    pub by_sequence: bool,
    /// An event can be a repeat.
    pub ignores_time: bool,
    pub is_dimension: bool,
    /// The order of an extract's lines counts too.
    pub has_position: bool,
}

pub fn options() -> impl Strategy<Value = Options> {
    any::<[bool; 5]>().prop_map(|[is_partial, by_sequence, ignores_time, is_dimension, has_position]| Options {
        is_partial,
        by_sequence,
        ignores_time,
        is_dimension,
        has_position,
    })
}

/// The days mostly go up with the sequence. There are few of all, so that events often meet.
pub fn log(count: std::ops::Range<usize>) -> impl Strategy<Value = Vec<Event>> {
    let kind = prop_oneof![8 => Just(Kind::Write), 2 => Just(Kind::Delete), 1 => Just(Kind::Truncate)];
    let cell =
        || prop_oneof![3 => (0..2_u8).prop_map(Cell::Value), 2 => Just(Cell::Null), 1 => Just(Cell::Placeholder)];
    prop::collection::vec((kind, 0..2_u8, [cell(), cell()], 1..4_u8), count).prop_map(|fields| {
        let event = |(sequence, (kind, key, cells, delay)): (usize, (Kind, u8, [Cell; 2], u8))| Event {
            kind,
            key,
            cells,
            sequence,
            day: sequence as u8 / 3 + delay,
        };
        fields.into_iter().enumerate().map(event).collect()
    })
}

pub fn csv(events: &[Event]) -> String {
    let mut text = "id,a,b,op,seq,at,seen\n".to_owned();
    for event in events {
        let cell = |cell: Cell| match cell {
            Cell::Value(value) if event.kind == Kind::Write => format!("v{value}"),
            Cell::Placeholder if event.kind == Kind::Write => PLACEHOLDER.to_owned(),
            _ => String::new(),
        };
        let (key, op) = match event.kind {
            Kind::Write => (event.key.to_string(), "U"),
            Kind::Delete => (event.key.to_string(), "D"),
            Kind::Truncate => (String::new(), "T"),
        };
        let [a, b] = event.cells.map(cell);
        text += &format!("{key},{a},{b},{op},{0},2025-03-{1:02},{0}\n", event.sequence, event.day);
    }
    text
}

/// A key's values, or `None` while it is deleted.
type State = Option<[Option<u8>; 2]>;

fn shown(values: [Option<u8>; 2]) -> String {
    values.map(|value| value.map_or("NULL".to_owned(), |value| format!("v{value}"))).join(" | ")
}

impl Options {
    /// The config with these further keys under `merge`.
    pub fn yaml(&self, strategy: &str, merge: &str) -> String {
        let given = |is_on: bool, text: &'static str| if is_on { text } else { "" };
        format!(
            "strategy: {strategy}, business_key: [id]{}, columns: {{ id: int, a: string, b: string, op: string, seq: int, at: date, seen: int }}, \
             merge: {{ sequence_by: [seq{}], delete_when: \"op = 'D'\", truncate_when: \"op = 'T'\", {merge}{}{} }}",
            given(self.is_dimension, ", surrogate_key: sk, unknown_member: true"),
            given(self.has_position, ", _position"),
            given(self.is_partial, ", partial_updates: [a]"),
            given(self.ignores_time, ", ignore_columns: [at, seq, seen]"),
        )
    }

    /// The key's state after each of its events, with the day from which that holds and the event's sequence.
    fn states(&self, events: &[Event], key: u8) -> Vec<(u8, State, usize)> {
        let mut own: Vec<_> = events.iter().filter(|event| event.kind == Kind::Truncate || event.key == key).collect();
        own.sort_by_key(|event| (if self.by_sequence { 0 } else { event.day }, event.sequence));
        own.dedup_by_key(|event| event.sequence);
        let mut states: Vec<(u8, State, usize)> = Vec::new();
        let mut has_values_since_truncate = false;
        for event in own {
            // A truncate has no part in the life of a key that has had no values since the last one.
            if event.kind == Kind::Truncate && !std::mem::take(&mut has_values_since_truncate) {
                continue;
            }
            has_values_since_truncate |= event.kind == Kind::Write;
            let (last_day, before, _) = states.last().copied().unwrap_or_default();
            let value = |at: usize| match event.cells[at] {
                Cell::Value(value) => Some(value),
                Cell::Null if !(self.is_partial && at == 0) => None,
                _ => before.and_then(|before| before[at]),
            };
            let state = (event.kind == Kind::Write).then(|| [value(0), value(1)]);
            states.push((event.day.max(last_day), state, event.sequence));
        }
        states
    }

    /// The versions of a feed that were valid, as `id | a | b | seen | first day | last day | deleted`.
    pub fn versions(&self, events: &[Event]) -> Vec<String> {
        let mut versions = Vec::new();
        for key in 0..2 {
            let all = self.states(events, key);
            // The last of each day holds.
            let mut states: Vec<_> = all.chunk_by(|one, next| one.0 == next.0).map(|day| day[day.len() - 1]).collect();
            if self.ignores_time {
                // A version has the day of its first event, and shows the ignored column of its last.
                let alike = states.chunk_by(|one, next| one.1 == next.1);
                states = alike.map(|alike| (alike[0].0, alike[0].1, alike[alike.len() - 1].2)).collect();
            }
            for (at, &(day, state, seen)) in states.iter().enumerate() {
                let Some(values) = state else { continue };
                let next = states.get(at + 1);
                let until = next.map_or("NULL".to_owned(), |(day, ..)| day.to_string());
                let is_deleted = next.is_some_and(|(_, state, _)| state.is_none());
                versions.push(format!("{key} | {} | {seen} | {day} | {until} | {is_deleted}", shown(values)));
            }
        }
        versions.sort();
        versions
    }

    /// The active keys, as `id | a | b`.
    pub fn latest(&self, events: &[Event]) -> Vec<String> {
        let latest = |key| Some(format!("{key} | {}", shown(self.states(events, key).last()?.1?)));
        (0..2).filter_map(latest).collect()
    }
}

/// The same log, in which each row has its own values.
pub fn without_placeholders(events: &[Event]) -> Vec<Event> {
    let whole = |cell| if cell == Cell::Placeholder { Cell::Null } else { cell };
    events.iter().map(|event| Event { cells: event.cells.map(whole), ..*event }).collect()
}
