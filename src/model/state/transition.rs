//! How a table's state changes without a plan. A load or an erasure has its next state from the compiler, and nothing else sets one.

use super::{ColumnChange, DateMemory, Renaming, State};
use crate::clock::Time;

pub enum Transition {
    /// A run with this start commits.
    Started(Time),
    Dates(DateMemory),
    /// A timeline goes back to loads that were never all that it had. This is the last of their dates.
    BackTo(Option<Time>),
    /// Its rows obey the list of erased keys with this number.
    ErasureList(u64),
    /// `vacuum` removes files of the versions before this one.
    OldestVersion(u64),
    /// This version is the commit of an erasure, which removes the files of all before it.
    Erased(u64),
    /// The checkpoint of this version stands for the commits up to it.
    LogStartsAt(u64),
    /// The table remembers a change that its columns and the rest of its state have had.
    Column(ColumnChange),
    ParentRenamed(Renaming),
    /// This commit begins its move to another name.
    Moves(Renaming),
    /// Versions that are lost had come this far. Other tables may hold the surrogate keys that they gave out.
    Reached {
        last_start: Option<Time>,
        last_surrogate: i64,
    },
}

impl State {
    pub fn apply(&mut self, transition: Transition) {
        let lasting = &mut self.lasting;
        match transition {
            Transition::Started(start) => lasting.last_start = Some(start),
            Transition::Dates(dates) => self.dates = dates,
            Transition::BackTo(date) => (self.last_extract, self.last_run_time) = (date, date),
            Transition::ErasureList(number) => lasting.erasure_list = lasting.erasure_list.max(number),
            Transition::OldestVersion(version) => lasting.oldest_version = lasting.oldest_version.max(version),
            Transition::Erased(version) => (lasting.oldest_version, lasting.erased_at) = (version, Some(version)),
            Transition::LogStartsAt(version) => lasting.log_starts_at = Some(version),
            Transition::Column(change) if change.to.is_some() => lasting.renamed_columns.push(change),
            Transition::Column(change) => self.dropped_columns.push(change),
            Transition::ParentRenamed(renaming) => {
                self.dates.following.iter_mut().for_each(|following| renaming.rename_key(&mut following.parents));
                lasting.renamed_parents.push(renaming);
            }
            Transition::Moves(renaming) => lasting.last_move = Some(renaming),
            Transition::Reached { last_start, last_surrogate } => {
                lasting.last_start = lasting.last_start.max(last_start);
                lasting.last_surrogate = lasting.last_surrogate.max(last_surrogate);
            }
        }
    }
}
