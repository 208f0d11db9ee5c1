//! The merge rules, row by row, for the property tests to hold the SQL against. `None` is NULL, and sorts lowest.

use std::collections::BTreeMap;

use proptest::prelude::*;

type Cell = Option<i64>;
pub type Key = (Cell, Cell);

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Deletes {
    Soft,
    Hard,
    Ignore,
}

#[derive(Debug, Clone)]
pub struct Options {
    pub scd2: bool,
    pub composite_key: bool,
    sequence_columns: usize,
    delete_when: bool,
    deletes: Deletes,
    ignores_note: bool,
    ignores_sequence: bool,
    snapshot: bool,
    scoped: bool,
    allow_empty: bool,
    max_missing: f64,
    max_changed: Option<f64>,
    fail_on_ties: bool,
    surrogate: bool,
    unknown_member: bool,
}

/// The fields are in table order, so the derived order is the last tie-break.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub struct Row {
    pub a: Cell,
    pub b: Cell,
    pub v: Cell,
    pub note: Cell,
    s1: Cell,
    pub s2: Cell,
    gone: Cell,
}

#[derive(Debug, Clone)]
struct Stored {
    surrogate: i64,
    row: Row,
    inserted: usize,
    stamped: usize,
    deleted: bool,
    from: usize,
    to: Option<usize>,
    is_unknown: bool,
}

pub fn options() -> impl Strategy<Value = Options> {
    let ratios = (prop::sample::select(vec![0.5, 0.75, 1.0, 1.0]), prop::option::weighted(0.15, Just(0.5)));
    (any::<[bool; 6]>(), [0.2, 0.7, 0.25, 0.1, 0.25].map(prop::bool::weighted), 0..3_usize, 0..4, ratios).prop_map(
        |(even, rare, sequence_columns, mode, ratios)| Options {
            scd2: even[0],
            composite_key: even[1],
            sequence_columns,
            delete_when: even[2],
            deletes: match mode {
                0 => Deletes::Ignore,
                1 if !even[0] => Deletes::Hard,
                _ => Deletes::Soft,
            },
            ignores_note: even[3],
            ignores_sequence: rare[0],
            snapshot: rare[1],
            scoped: rare[2],
            allow_empty: even[4],
            max_missing: ratios.0,
            max_changed: ratios.1,
            fail_on_ties: rare[3],
            surrogate: even[5],
            unknown_member: rare[4],
        },
    )
}

pub fn history() -> impl Strategy<Value = Vec<Vec<Row>>> {
    let cell = |filled, values: i64| prop::option::weighted(filled, 0..values);
    let row = (
        cell(0.9, 3),
        cell(0.8, 2),
        cell(0.8, 2),
        cell(0.8, 2),
        cell(0.85, 4),
        cell(0.5, 2),
        prop::sample::select(vec![None, Some(0), Some(0), Some(0), Some(1)]),
    );
    let row = row.prop_map(|(a, b, v, note, s1, s2, gone)| Row { a, b, v, note, s1, s2, gone });
    prop::collection::vec(prop::collection::vec(row, 0..9), 3..7)
}

impl Row {
    /// The first sequence column holds doubles, and its highest value is NaN, which a file's statistics leave out.
    pub fn cells(self, null: &str) -> [String; 7] {
        let whole = |cell: Cell| cell.map_or_else(|| null.to_owned(), |value| value.to_string());
        let s1 = match self.s1 {
            Some(3) => "NaN".to_owned(),
            Some(value) => format!("{value}.5"),
            None => null.to_owned(),
        };
        [whole(self.a), whole(self.b), whole(self.v), whole(self.note), s1, whole(self.s2), whole(self.gone)]
    }
}

pub fn csv(rows: &[Row]) -> String {
    let line = |row: &Row| row.cells("\"\"").join(",") + "\n";
    "a,b,v,note,s1,s2,gone\n".to_owned() + &rows.iter().map(line).collect::<String>()
}

impl Options {
    pub fn yaml(&self) -> String {
        let ignored = [(self.ignores_note, "note"), (self.ignores_sequence, "s1")]
            .into_iter()
            .filter(|(on, _)| *on)
            .map(|(_, name)| name);
        let merge = [
            (true, format!("sequence_by: [{}]", ["s1", "s2"][..self.sequence_columns].join(", "))),
            (true, format!("ignore_columns: [{}]", ignored.collect::<Vec<_>>().join(", "))),
            (true, format!("delete_mode: {}", format!("{:?}", self.deletes).to_lowercase())),
            (self.delete_when, "delete_when: gone = 1".into()),
            (
                self.snapshot,
                format!(
                    "snapshot: true, snapshot_allow_empty: {}, snapshot_max_missing_ratio: {}",
                    self.allow_empty, self.max_missing
                ),
            ),
            (self.snapshot && self.scoped, "snapshot_scope: [b]".into()),
            (self.max_changed.is_some(), "max_changed_ratio: 0.5".into()),
            (self.fail_on_ties, "on_duplicates: fail".into()),
        ];
        format!(
            "strategy: scd{}, business_key: [{}], unknown_member: {}, {}merge: {{ {} }}, columns: {{ s1: double, {} }}",
            1 + u8::from(self.scd2),
            if self.composite_key { "a, b" } else { "a" },
            self.unknown_member,
            if self.surrogate { "surrogate_key: sk, " } else { "" },
            merge.into_iter().filter(|(on, _)| *on).map(|(_, text)| text).collect::<Vec<_>>().join(", "),
            ["a", "b", "v", "note", "s2", "gone"].map(|name| format!("{name}: bigint")).join(", ")
        )
    }

    pub fn key(&self, row: &Row) -> Key {
        (row.a, row.b.filter(|_| self.composite_key))
    }

    fn sequence(&self, row: &Row) -> Vec<Cell> {
        [row.s1, row.s2][..self.sequence_columns].to_vec()
    }

    fn tracked(&self, row: &Row) -> Row {
        Row { note: row.note.filter(|_| !self.ignores_note), s1: row.s1.filter(|_| !self.ignores_sequence), ..*row }
    }

    pub fn is_delete(&self, row: &Row) -> bool {
        self.delete_when && row.gone == Some(1)
    }
}

pub type Counts = BTreeMap<&'static str, i64>;

#[derive(Clone)]
pub struct Model {
    options: Options,
    rows: Vec<Stored>,
    /// The key and the sequence of each delete row that was not late.
    deletes: Vec<(Key, Vec<Cell>)>,
    last_surrogate: i64,
    run: usize,
    counts: Counts,
    /// How many rows have lost a tie, in all runs that were committed.
    pub conflicts: usize,
}

impl Model {
    pub fn new(options: &Options) -> Self {
        Self {
            options: options.clone(),
            rows: Vec::new(),
            deletes: Vec::new(),
            last_surrogate: 0,
            run: 0,
            counts: Counts::new(),
            conflicts: 0,
        }
    }

    /// The run's counts, or the type of its error.
    pub fn apply(&mut self, rows: &[Row]) -> Result<Counts, &'static str> {
        self.apply_holding(rows, &|_| false)
    }

    /// A run that something before the merge has refused.
    pub fn pass_over(&mut self) {
        self.run += 1;
    }

    /// The same as `apply`, where a held key is never missing.
    pub fn apply_holding(&mut self, rows: &[Row], is_held: &dyn Fn(&Key) -> bool) -> Result<Counts, &'static str> {
        self.run += 1;
        let names = [
            "null_keys_dropped",
            "deletes_ignored",
            "duplicates_dropped",
            "inserted",
            "updated",
            "deleted",
            "snapshot_deleted",
            "late",
            "unchanged",
        ];
        let mut next = Self { counts: names.map(|name| (name, 0)).into(), ..self.clone() };
        let batch = next.prepare(rows)?;
        let active: Vec<_> =
            next.rows.iter().filter(|s| !s.is_unknown && !s.deleted && s.to.is_none()).map(|s| s.row).collect();
        for key in next.missing(&batch, &active, is_held)? {
            next.delete(key, None);
            next.count("snapshot_deleted");
            next.count("deleted");
        }
        for row in batch.values() {
            let outcome = if next.options.scd2 { next.scd2(*row) } else { next.scd1(*row) };
            if outcome != "late" && next.options.is_delete(row) {
                next.deletes.push((next.options.key(row), next.options.sequence(row)));
            }
            next.count(outcome);
        }
        if next.options.max_changed.is_some_and(|limit| next.counts["updated"] as f64 / active.len() as f64 > limit) {
            return Err("ChangeGuardError");
        }
        if next.options.unknown_member && !next.rows.iter().any(|stored| stored.is_unknown) {
            let row = Row { a: Some(-1), b: next.options.composite_key.then_some(-1), ..Row::default() };
            next.rows.push(Stored {
                surrogate: -1,
                row,
                inserted: next.run,
                stamped: next.run,
                deleted: false,
                from: next.run,
                to: None,
                is_unknown: true,
            });
        }
        *self = next;
        Ok(self.counts.clone())
    }

    fn count(&mut self, name: &'static str) {
        *self.counts.get_mut(name).unwrap() += 1;
    }

    fn prepare(&mut self, rows: &[Row]) -> Result<BTreeMap<Key, Row>, &'static str> {
        let options = self.options.clone();
        let mut by_key = BTreeMap::<Key, Vec<Row>>::new();
        for row in rows {
            let partly_null = row.a.is_none() || (options.composite_key && row.b.is_none());
            if options.key(row) == (None, None) || (options.unknown_member && partly_null) {
                self.count("null_keys_dropped");
            } else if options.deletes == Deletes::Ignore && options.is_delete(row) {
                self.count("deletes_ignored");
            } else {
                by_key.entry(options.key(row)).or_default().push(*row);
            }
        }
        let rank = |row: &Row| (options.sequence(row), options.is_delete(row));
        let mut batch = BTreeMap::new();
        for (key, rows) in by_key {
            let best = *rows.iter().max_by_key(|row| (rank(row), **row)).unwrap();
            let losers =
                rows.iter().filter(|row| options.sequence(row) == options.sequence(&best) && **row != best).count();
            if options.fail_on_ties && losers > 0 {
                return Err("DataError");
            }
            self.conflicts += losers;
            rows[1..].iter().for_each(|_| self.count("duplicates_dropped"));
            batch.insert(key, best);
        }
        Ok(batch)
    }

    fn missing(
        &self,
        batch: &BTreeMap<Key, Row>,
        active: &[Row],
        is_held: &dyn Fn(&Key) -> bool,
    ) -> Result<Vec<Key>, &'static str> {
        let options = &self.options;
        if !options.snapshot || options.deletes == Deletes::Ignore {
            return Ok(Vec::new());
        }
        let in_scope: Vec<_> =
            active.iter().filter(|stored| !options.scoped || batch.values().any(|row| row.b == stored.b)).collect();
        let missing: Vec<_> = in_scope
            .iter()
            .map(|row| options.key(row))
            .filter(|key| !batch.contains_key(key) && !is_held(key))
            .collect();
        let is_wrongly_empty = batch.is_empty() && !active.is_empty() && !options.allow_empty;
        if is_wrongly_empty || missing.len() as f64 / in_scope.len() as f64 > options.max_missing {
            Err("SnapshotGuardError")
        } else {
            Ok(missing)
        }
    }

    /// The key's row on scd1, and its current version on scd2.
    fn present(&self, key: Key) -> Option<usize> {
        self.rows.iter().position(|stored| self.options.key(&stored.row) == key && stored.to.is_none())
    }

    fn insert(&mut self, row: Row, from: usize, to: Option<usize>) {
        self.last_surrogate += 1;
        self.rows.push(Stored {
            surrogate: self.last_surrogate,
            row,
            inserted: self.run,
            stamped: self.run,
            deleted: false,
            from,
            to,
            is_unknown: false,
        });
    }

    fn delete(&mut self, key: Key, delete_row: Option<Row>) {
        let at = self.present(key).unwrap();
        if self.options.deletes == Deletes::Hard {
            self.rows.remove(at);
            return;
        }
        let stored = &mut self.rows[at];
        (stored.deleted, stored.stamped, stored.to) = (true, self.run, self.options.scd2.then_some(self.run));
        if let Some(row) = delete_row {
            stored.row.s1 = if self.options.sequence_columns > 0 { row.s1 } else { stored.row.s1 };
            stored.row.s2 = if self.options.sequence_columns > 1 { row.s2 } else { stored.row.s2 };
        }
    }

    fn is_older_than_a_delete(&self, row: &Row) -> bool {
        self.deletes
            .iter()
            .any(|(key, sequence)| *key == self.options.key(row) && *sequence > self.options.sequence(row))
    }

    fn scd1(&mut self, row: Row) -> &'static str {
        let options = self.options.clone();
        if self.is_older_than_a_delete(&row) {
            return "late";
        }
        let Some(at) = self.present(options.key(&row)) else {
            if options.is_delete(&row) {
                return "unchanged";
            }
            self.insert(row, self.run, None);
            return "inserted";
        };
        let stored = self.rows[at].clone();
        if options.sequence(&stored.row) > options.sequence(&row) {
            "late"
        } else if options.is_delete(&row) && stored.deleted {
            "unchanged"
        } else if options.is_delete(&row) {
            self.delete(options.key(&row), Some(row));
            "deleted"
        } else if stored.deleted || options.tracked(&stored.row) != options.tracked(&row) {
            self.rows[at] = Stored { row, deleted: false, stamped: self.run, ..stored };
            if stored.deleted { "inserted" } else { "updated" }
        } else {
            self.rows[at].row = row;
            "unchanged"
        }
    }

    fn scd2(&mut self, row: Row) -> &'static str {
        let (options, key) = (self.options.clone(), self.options.key(&row));
        let mut versions: Vec<_> = self.rows.iter().filter(|stored| options.key(&stored.row) == key).cloned().collect();
        versions.sort_by_key(|stored| (options.sequence(&stored.row), stored.inserted));
        if let Some(next) = versions.iter().position(|stored| options.sequence(&stored.row) > options.sequence(&row)) {
            let repeats = next > 0
                && !versions[next - 1].deleted
                && options.tracked(&versions[next - 1].row) == options.tracked(&row);
            if !options.is_delete(&row) && !repeats {
                self.insert(row, versions[next].from, Some(versions[next].from));
            }
            return "late";
        }
        match self.present(key) {
            _ if self.is_older_than_a_delete(&row) => "late",
            None if options.is_delete(&row) => "unchanged",
            Some(_) if options.is_delete(&row) => {
                self.delete(key, None);
                "deleted"
            }
            None => {
                self.insert(row, self.run, None);
                "inserted"
            }
            Some(at) if options.tracked(&self.rows[at].row) != options.tracked(&row) => {
                (self.rows[at].to, self.rows[at].stamped) = (Some(self.run), self.run);
                self.insert(row, self.run, None);
                "updated"
            }
            Some(at) => {
                self.rows[at].row = row;
                "unchanged"
            }
        }
    }

    /// The whole table, as `Project::rows("*")` shows it.
    pub fn table(&self) -> Vec<String> {
        let line = |stored: &Stored| {
            let mut cells: Vec<_> = self
                .options
                .surrogate
                .then(|| stored.surrogate.to_string())
                .into_iter()
                .chain(stored.row.cells("NULL"))
                .collect();
            cells.push(format!("r{} | r{1} | {2} | r{1} | erp", stored.inserted, stored.stamped, stored.deleted));
            let to = stored.to.map_or_else(|| "NULL".into(), |run| format!("r{run}"));
            cells.extend(self.options.scd2.then(|| format!("r{} | {to} | {}", stored.from, stored.to.is_none())));
            cells.join(" | ")
        };
        let mut lines: Vec<_> = self.rows.iter().map(line).collect();
        lines.sort();
        lines
    }
}
