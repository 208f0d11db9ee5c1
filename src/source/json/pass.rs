//! One read through an extract's files: it surveys the rows, decodes them, or tries both at once.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Decoding;
use super::blocks::{Block, JsonCutter, Rest};
use super::rows::{JsonFiles, RowCounter};
use super::survey::{Shapes, Witness};
use crate::model::SourceFile;
use crate::source::Progress;
use crate::source::pieces::{self, Body, Format, Relay, Stretch, Take};
use crate::{Error, Result};

pub struct Pass<'a> {
    of: &'a JsonFiles<'a>,
    /// What the first rows have shown, if the others are still to be surveyed.
    first_shapes: Option<&'a Shapes>,
    decoding: Option<&'a Decoding<'a>>,
    progress: Progress,
    has_given_up: AtomicBool,
    /// Each with the number of its file and of its block.
    witnesses: Mutex<Vec<((usize, usize), Witness)>>,
    names: Mutex<BTreeMap<usize, Vec<String>>>,
    counters: Mutex<BTreeMap<usize, Arc<Relay<usize>>>>,
}

/// What a pass has found besides rows.
#[derive(Default, Serialize, Deserialize)]
pub struct Found {
    /// In the order of the extract, and none from after the failure.
    pub witnesses: Vec<Witness>,
    /// The members that each file has had.
    pub names: BTreeMap<usize, Vec<String>>,
    /// For each file, how many of its rows come before the end of its stretch.
    pub rows: BTreeMap<usize, usize>,
    /// Not all rows have been decoded, as some call for other types.
    pub has_given_up: bool,
    pub failure: Option<Error>,
}

/// What one thread knows of the rows up to a block: those of the first ones, and of its own earlier blocks.
pub type Room = Option<((usize, usize), Shapes)>;

impl<'a> Pass<'a> {
    pub fn new(of: &'a JsonFiles<'a>, first_shapes: Option<&'a Shapes>, decoding: Option<&'a Decoding<'a>>) -> Self {
        Self {
            of,
            first_shapes,
            decoding,
            progress: if first_shapes.is_some() { of.reader.progress.clone() } else { Arc::new(|_| ()) },
            has_given_up: AtomicBool::new(decoding.is_none()),
            witnesses: Mutex::default(),
            names: Mutex::default(),
            counters: Mutex::default(),
        }
    }

    /// It also gives each file that it has read whole.
    pub fn read(self, stretches: &[Stretch]) -> Result<(Found, BTreeMap<usize, SourceFile>)> {
        let reader = crate::source::Reader { progress: self.progress.clone(), ..self.of.reader.clone() };
        let ended = pieces::read(&reader, &self, self.of.files, stretches)?;
        let mut witnesses = self.witnesses.into_inner();
        witnesses
            .retain(|(place, _)| ended.failure.as_ref().is_none_or(|failure| *place <= (failure.file, failure.piece)));
        witnesses.sort_by_key(|(place, _)| *place);
        let found = Found {
            witnesses: witnesses.into_iter().map(|(_, witness)| witness).collect(),
            names: self.names.into_inner(),
            rows: self.counters.into_inner().into_iter().map(|(file, rows)| (file, rows.look(|rows| *rows))).collect(),
            has_given_up: self.has_given_up.into_inner(),
            failure: ended.failure.map(|failure| failure.error),
        };
        Ok((found, ended.read))
    }
}

impl Format for Pass<'_> {
    type Cutter = JsonCutter;
    type File = RowCounter;
    type Rest = Rest;
    type Room = Room;

    fn open(&self, stretch: &Stretch) -> Result<(JsonCutter, RowCounter, Rest)> {
        let opened = self.of.open(stretch, self.progress.clone())?;
        self.counters.lock().insert(stretch.file, opened.1.counted.clone());
        Ok(opened)
    }

    fn body(rest: &Rest) -> Option<Body> {
        rest.body()
    }

    fn stream(
        &self,
        _: &JsonCutter,
        file: &RowCounter,
        mut rest: Rest,
        take: Take<'_, JsonCutter>,
    ) -> Result<SourceFile> {
        let file = &self.of.files[file.part];
        rest.cut(file, take)?;
        rest.text.finish(file)
    }

    fn parse(&self, file: &RowCounter, block: Block, room: &mut Room) -> Result<()> {
        let (rows, fault) = self.of.rows_of(file, &block);
        let Some(first_shapes) = self.first_shapes else {
            return self.decoding.map_or(Ok(()), |decoding| decoding.decode(&rows)).and(fault);
        };

        // The columns are in the order of their first rows, so a row is held only against rows that come before it.
        let place = (file.part, block.number);
        room.take_if(|(last, _)| *last > place);
        let (last, shapes) = room.get_or_insert_with(|| (place, first_shapes.clone()));
        *last = place;
        let mut witnesses = Vec::new();
        let names = shapes.add_with_witnesses(&rows, self.of, &mut witnesses);
        if !witnesses.is_empty() && self.decoding.is_some_and(|decoding| decoding.types != shapes.types(self.of)) {
            self.has_given_up.store(true, Relaxed);
        }
        self.witnesses.lock().extend(witnesses.into_iter().map(|witness| (place, witness)));
        add_names(self.names.lock().entry(file.part).or_default(), names?);

        // A fault in decoding ends only this attempt, since other types may yet mend it.
        if !self.has_given_up.load(Relaxed) && self.decoding.is_some_and(|decoding| decoding.decode(&rows).is_err()) {
            self.has_given_up.store(true, Relaxed);
        }
        fault
    }
}

pub fn add_names(known: &mut Vec<String>, more: Vec<String>) {
    if *known != more {
        let new: Vec<_> = more.into_iter().filter(|name| !known.contains(name)).collect();
        known.extend(new);
    }
}
