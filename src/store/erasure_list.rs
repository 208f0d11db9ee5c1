//! A table's list of erased keys, in `_meta/erased/<schema>.<table>/`.
//!
//! It lies outside the table's folder, so that neither `--init` nor a folder from a backup can lose it. Each change is a new
//! file with the next number and the whole list. It is created only if that name is free, so no change can hide another.
//! The table's own state says up to which number its rows have been erased.

use serde::{Deserialize, Serialize};

use super::log::checksum::{self, Checksum};
use super::{Location, Table};
use crate::model::{ErasedKeys, ErasureRule};
use crate::{Error, ErrorKind, Result};

pub(super) const FOLDER: &str = "erased";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ErasureList {
    /// It is 0 if the table has never had a list.
    pub number: u64,
    /// The erasures up to this number have left no trace in any file.
    finished: u64,
    /// The last run that took a key off the list.
    pub last_forget: Option<i64>,
    /// The number of the last list for which the table is built again from its parents.
    #[serde(default)]
    rebuilt_for: u64,
    /// How many of the table's renamed columns have their new names in it.
    #[serde(default)]
    renames: usize,
    entries: Vec<Entry>,
}

/// What an erasure is about to do to one table.
#[derive(Debug, Clone, Default)]
pub struct Intent {
    pub rules: Vec<ErasureRule>,
    /// The table has the values and not the key, so it is built again.
    pub rebuilds: bool,
    /// Its old files have the values, whatever the rules find.
    pub purges: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
struct Entry {
    /// The number of the list that first had it.
    since: u64,
    /// The run that put it there. Storage format 2 does not have that.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    run: Option<i64>,
    #[serde(flatten)]
    rule: ErasureRule,
}

fn file_name(number: u64) -> String {
    format!("{number:08}.json")
}

async fn numbers_in(folder: &Location) -> Result<Vec<u64>> {
    Ok(folder.names().await?.iter().filter_map(|name| name.strip_suffix(".json")?.parse().ok()).collect())
}

fn changed_meanwhile(folder: &Location) -> Error {
    Error::new(ErrorKind::Conflict, format!("another erasure has changed {folder}")).with_help("run it again")
}

impl ErasureList {
    /// `None` if it is damaged.
    async fn read(folder: &Location, number: u64) -> Result<Option<Self>> {
        let bytes = folder.read(&file_name(number)).await?.ok_or_else(|| changed_meanwhile(folder))?;
        Ok(if checksum::check(&bytes) == Checksum::Matches { serde_json::from_slice(&bytes).ok() } else { None })
    }

    async fn write(&self, folder: &Location) -> Result<()> {
        folder.write(&file_name(self.number), checksum::sealed(self).into()).await
    }

    /// Has `change` rename the table and the columns by which the keys on a table's list were given.
    pub async fn rename_origins(table: &Location, change: &impl Fn(&mut String, &mut [String])) -> Result<()> {
        let Some(folder) = table.meta_folder(FOLDER) else { return Ok(()) };
        let Some(number) = numbers_in(&folder).await?.into_iter().max() else { return Ok(()) };
        let Some(mut list) = Self::read(&folder, number).await? else { return Ok(()) };
        let mut has_changed = false;
        for origin in list.entries.iter_mut().filter_map(|entry| entry.rule.origin.as_mut()) {
            let Some((table, columns)) = origin.split_once(" by ") else { continue };
            let (mut table, mut columns) = (table.to_owned(), Vec::from_iter(columns.split(", ").map(str::to_owned)));
            change(&mut table, &mut columns);
            let new = format!("{table} by {}", columns.join(", "));
            has_changed |= std::mem::replace(origin, new) != *origin;
        }
        if has_changed { list.write(&folder).await } else { Ok(()) }
    }

    pub fn rules(&self) -> impl Iterator<Item = &ErasureRule> {
        self.entries.iter().map(|entry| &entry.rule)
    }

    /// The rules of the lists up to this number. Those that are alike are joined.
    pub fn in_force(&self, number: u64) -> ErasedKeys {
        let mut rules: Vec<ErasureRule> = Vec::new();
        for entry in self.entries.iter().filter(|entry| entry.since <= number) {
            match rules.iter_mut().find(|rule| rule.is_like(&entry.rule)) {
                Some(rule) => rule.keys.extend(entry.rule.keys.iter().cloned()),
                None => rules.push(entry.rule.clone()),
            }
        }
        ErasedKeys { number, rules, is_unfinished: self.is_unfinished(number) }
    }

    /// The rules whose values may still be in some file. `applied` is the number in the table's state.
    pub fn unfinished_rules(&self, applied: u64) -> Vec<ErasureRule> {
        let unfinished = self.entries.iter().filter(|entry| entry.since > applied.min(self.finished));
        unfinished.map(|entry| entry.rule.clone()).collect()
    }

    /// That is so after an erasure was cut short, and after the table was put back from a backup that is older than one.
    pub fn is_unfinished(&self, applied: u64) -> bool {
        self.finished < self.number
            || self.rebuilt_for > applied
            || self.entries.iter().any(|entry| entry.since > applied)
    }

    /// The keys of a rule that the list does not have yet.
    pub fn new_keys_of(&self, rule: &ErasureRule) -> ErasureRule {
        let mut new = rule.clone();
        for listed in self.rules().filter(|listed| listed.is_like(rule)) {
            new.remove_keys_of(listed);
        }
        new
    }

    /// Whether an erasure that has to build the table again has not ended.
    pub fn awaits_rebuild(&self, applied: u64) -> bool {
        self.rebuilt_for > applied.min(self.finished)
    }

    /// Each rule that has some of these keys, with the run that listed it if that is known.
    pub fn erasures_of(&self, keys: &ErasureRule) -> Vec<(&ErasureRule, Option<i64>)> {
        let having = self.entries.iter().filter(|entry| entry.rule.clone().take_out(keys, false) > 0);
        having.map(|entry| (&entry.rule, entry.run)).collect()
    }

    /// The next list, with the intent of this run. It counts as unfinished, even if it had all the keys.
    pub fn with(mut self, intent: &Intent, run: i64) -> Self {
        self.number += 1;
        for rule in &intent.rules {
            let rule = self.new_keys_of(rule);
            if !rule.keys.is_empty() {
                self.entries.push(Entry { since: self.number, run: Some(run), rule });
            }
        }
        if intent.rebuilds {
            self.rebuilt_for = self.number;
        }
        self
    }

    /// The next list, without the rules' keys, and how many entries for them it had. `run` is the one that forgets them.
    ///
    /// With `by_origin`, the rules are those of parents.
    pub fn without(mut self, rules: &[ErasureRule], by_origin: bool, run: i64) -> (Self, usize) {
        let mut removed = 0;
        for entry in &mut self.entries {
            for rule in rules {
                removed += entry.rule.take_out(rule, by_origin);
            }
        }
        self.entries.retain(|entry| !entry.rule.keys.is_empty());
        self.number += 1;
        (Self { finished: self.number, last_forget: Some(run), ..self }, removed)
    }
}

impl Table {
    /// Up to which number of its list the table's rows have been erased.
    pub fn applied_erasures(&self, list: &ErasureList) -> u64 {
        self.state().map_or(list.number, |state| state.lasting.erasure_list)
    }

    fn list_folder(&self) -> Result<Location> {
        self.location.meta_folder(FOLDER).ok_or_else(|| {
            Error::table(format!("{} has erased keys, and only its pipeline knows them", self.location))
                .with_help("load it with `pipetree apply`")
        })
    }

    fn lost_list(&self, place: &str, fault: &str) -> Error {
        Error::damage(format!("the list of erased keys, {place}, {fault}")).with_help(format!(
            "put it back from a backup; without one, start an empty list with `{}`, and erase each key again with --force",
            self.location.recover_command()
        ))
    }

    /// It has each column under the name that it has now.
    pub async fn erasure_list(&self) -> Result<ErasureList> {
        let known = self.state().map_or(0, |state| state.lasting.erasure_list);
        let folder = match self.list_folder() {
            Err(_) if known == 0 => return Ok(ErasureList::default()),
            folder => folder?,
        };
        let number = numbers_in(&folder).await?.into_iter().max().unwrap_or(0);
        if number < known {
            return Err(self.lost_list(&format!("{folder}/{}", file_name(known)), "is missing"));
        }
        let mut list = ErasureList::default();
        if number > 0 {
            let lost = || self.lost_list(&format!("{folder}/{}", file_name(number)), "is cut off or changed");
            list = ErasureList::read(&folder, number).await?.ok_or_else(lost)?;
        }
        let renames = self.state().map_or(&[][..], |state| &state.lasting.renamed_columns);
        for change in renames.iter().skip(list.renames) {
            let rules = list.entries.iter_mut().map(|entry| &mut entry.rule);
            rules.flat_map(|rule| rule.key.iter_mut().chain(&mut rule.columns)).for_each(|name| change.rename(name));
        }
        Ok(ErasureList { renames: renames.len(), ..list })
    }

    /// Stores its list with the names that the columns have now, so that it holds even if the table's folder is lost.
    pub async fn save_erasure_list(&self) -> Result<()> {
        let list = self.erasure_list().await?;
        if list.number == 0 { Ok(()) } else { list.write(&self.list_folder()?).await }
    }

    /// The rules that a load of this table has to keep.
    pub async fn erased_keys(&self) -> Result<ErasedKeys> {
        let list = self.erasure_list().await?;
        Ok(list.in_force(self.applied_erasures(&list)))
    }

    /// Stores the next list. It fails with a conflict if another has been stored since the last was read.
    pub async fn store_erasure_list(&self, list: &ErasureList) -> Result<()> {
        let folder = self.list_folder()?;
        let name = file_name(list.number);
        let bytes = checksum::sealed(list);
        let is_created = folder.create(&name, bytes.clone().into()).await?;
        let is_ours = is_created || folder.read(&name).await?.is_some_and(|found| found == bytes);
        // A finished erasure removes the older lists, and so frees their names again.
        if !is_ours || numbers_in(&folder).await?.iter().any(|&number| number > list.number) {
            return Err(changed_meanwhile(&folder));
        }
        Ok(())
    }

    /// Records that no file has a trace of the list's erasures any more, and removes the older lists.
    pub async fn finish_erasure_list(&self, list: &ErasureList) -> Result<()> {
        let folder = self.list_folder()?;
        let older = numbers_in(&folder).await?.into_iter().filter(|&number| number < list.number);
        folder.remove(&older.map(file_name).collect::<Vec<_>>()).await?;
        ErasureList { finished: list.number, ..list.clone() }.write(&folder).await
    }

    /// Takes over the list that the table had under the name of another folder.
    pub async fn adopt_erasure_list(&self, former: &Location) -> Result<()> {
        let (Some(from), to) = (former.meta_folder(FOLDER), self.list_folder()?) else { return Ok(()) };
        let Some(number) = numbers_in(&from).await?.into_iter().max() else { return Ok(()) };
        let Some(bytes) = from.read(&file_name(number)).await? else { return Ok(()) };
        for own in numbers_in(&to).await? {
            if own != number || to.read(&file_name(own)).await?.as_ref() != Some(&bytes) {
                return Err(Error::table(format!("{to} has the erased keys of another table of this name"))
                    .with_help("give the table a name that no other has had"));
            }
        }
        to.write(&file_name(number), bytes.into()).await
    }

    /// Puts an empty list in the place of one that is lost.
    pub async fn start_erasure_list_anew(&self, run: i64) -> Result<()> {
        let highest = numbers_in(&self.list_folder()?).await?.into_iter().max().unwrap_or(0);
        let number = highest.max(self.state().map_or(0, |state| state.lasting.erasure_list)) + 1;
        let list = ErasureList { number, finished: number, last_forget: Some(run), ..ErasureList::default() };
        self.store_erasure_list(&list).await
    }
}
