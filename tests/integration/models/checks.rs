//! What `where`, the checks and the quarantine do to an extract before the merge, row by row.

use proptest::prelude::*;

use super::merge::{self, Key, Options, Row};

/// What is wrong with a line of the file.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Flaw {
    BadValue,
    BadKey,
    ExtraField,
}

pub type Line = (Row, Option<Flaw>);

/// A check has its name, its condition, and whether a row makes that false.
type Check = (&'static str, &'static str, fn(&Row) -> bool);

const CHECKS: [Check; 2] = [
    ("plain", "v = 0 OR note = 0", |row| row.v == Some(1) && row.note == Some(1)),
    ("in_order", "s2 <= a + 0 * v", |row| row.v.is_some() && row.a == Some(0) && row.s2 == Some(1)),
];

#[derive(Debug, Clone)]
pub struct Screen {
    /// The `on_failure` of each of `CHECKS`, if the table has it.
    effects: [Option<&'static str>; 2],
    quarantines_unreadable: bool,
    is_filtered: bool,
    max_ratio: f64,
}

/// An extract once it has been screened.
#[derive(Default)]
pub struct Screened {
    pub passed: Vec<Row>,
    /// The key of each quarantined row, or `None` where a part of it is empty or cannot be read.
    pub held: Vec<Option<Key>>,
    pub filtered: usize,
    /// Each check, with the number of rows that fail it.
    pub failures: Vec<(&'static str, usize)>,
    pub is_refused: bool,
}

pub fn screen() -> impl Strategy<Value = Screen> {
    let effect = || {
        let often = Some("quarantine");
        prop::sample::select(vec![None, Some("warn"), Some("fail"), often, often, often, often])
    };
    let ratio = prop::sample::select(vec![0.3, 1.0, 1.0]);
    ([effect(), effect()], prop::bool::weighted(0.7), prop::bool::weighted(0.3), ratio).prop_map(
        |(effects, quarantines_unreadable, is_filtered, max_ratio)| Screen {
            effects,
            quarantines_unreadable,
            is_filtered,
            max_ratio,
        },
    )
}

pub fn history() -> impl Strategy<Value = Vec<Vec<Line>>> {
    let flaws = vec![Flaw::BadValue, Flaw::BadValue, Flaw::BadValue, Flaw::BadKey, Flaw::ExtraField];
    let flaws = prop::collection::vec(prop::option::weighted(0.15, prop::sample::select(flaws)), 60);
    (merge::history(), flaws).prop_map(|(history, mut flaws)| {
        let mut flawed = |rows: Vec<Row>| rows.into_iter().map(|row| (row, flaws.pop().flatten())).collect();
        history.into_iter().map(&mut flawed).collect()
    })
}

impl Screen {
    pub fn yaml(&self) -> String {
        let mut checks = Vec::new();
        for ((name, condition, _), effect) in CHECKS.iter().zip(self.effects) {
            checks.extend(effect.map(|effect| format!("{name}: {{ expect: {condition}, on_failure: {effect} }}")));
        }
        format!(
            "source: {{ system: erp, on_bad_row: {}{} }}, checks: {{ {} }}, max_quarantined_ratio: {}",
            if self.quarantines_unreadable { "quarantine" } else { "fail" },
            if self.is_filtered { ", where: s2 IS DISTINCT FROM 0" } else { "" },
            checks.join(", "),
            self.max_ratio
        )
    }

    /// A table that does not quarantine unreadable rows gets none.
    fn flaw(&self, line: &Line) -> Option<Flaw> {
        line.1.filter(|_| self.quarantines_unreadable)
    }

    pub fn csv(&self, lines: &[Line]) -> String {
        let mut csv = merge::csv(&[]);
        for line in lines {
            let mut cells = line.0.cells("\"\"").to_vec();
            match self.flaw(line) {
                Some(Flaw::BadValue) => cells[3] = "x".into(),
                Some(Flaw::BadKey) => cells[0] = "x".into(),
                Some(Flaw::ExtraField) => cells.push("7".into()),
                None => {}
            }
            csv += &(cells.join(",") + "\n");
        }
        csv
    }

    pub fn apply(&self, options: &Options, lines: &[Line]) -> Screened {
        let (mut screened, mut selected) = (Screened::default(), Vec::new());
        let whole_key = |row: &Row| {
            let is_whole = row.a.is_some() && (row.b.is_some() || !options.composite_key);
            is_whole.then(|| options.key(row))
        };
        for line @ (row, _) in lines {
            match self.flaw(line) {
                Some(flaw) => screened.held.push(whole_key(row).filter(|_| flaw == Flaw::BadValue)),
                None if self.is_filtered && row.s2 == Some(0) => screened.filtered += 1,
                None => selected.push(*row),
            }
        }
        screened.passed.clone_from(&selected);
        for ((name, _, is_false), effect) in CHECKS.iter().zip(self.effects) {
            let Some(effect) = effect else { continue };
            let fails = |row: &Row| is_false(row) && !options.is_delete(row);
            let count = selected.iter().filter(|row| fails(row)).count();
            screened.failures.push((name, count));
            screened.is_refused |= effect == "fail" && count > 0;
            if effect == "quarantine" {
                screened.held.extend(screened.passed.iter().filter(|row| fails(row)).map(whole_key));
                screened.passed.retain(|row| !fails(row));
            }
        }
        screened
    }

    pub fn has_too_many(&self, screened: &Screened) -> bool {
        screened.held.len() as f64 / (screened.held.len() + screened.passed.len()) as f64 > self.max_ratio
    }
}

impl Screened {
    pub fn holds(&self, key: &Key) -> bool {
        self.held.iter().any(|held| held.is_none_or(|held| held == *key))
    }
}
