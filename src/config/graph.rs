//! Dependencies between tables: resolving names, finding cycles, and the order to run in.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::table::Draft;
use super::{Config, Input, TableConfig, TableName, VersionMarks};
use crate::syntax::WantedRows;
use crate::text::did_you_mean;
use crate::{Error, Result};

/// Finds tables by `schema.table` or by a bare name, in any letter case.
struct NameIndex<'a> {
    names: Vec<&'a TableName>,
    by_spelling: HashMap<String, Vec<usize>>,
}

impl<'a> NameIndex<'a> {
    fn new(names: impl Iterator<Item = &'a TableName>) -> Self {
        let names: Vec<_> = names.collect();
        let mut by_spelling = HashMap::<_, Vec<_>>::new();
        for (at, name) in names.iter().enumerate() {
            by_spelling.entry(name.to_string().to_lowercase()).or_default().push(at);
            by_spelling.entry(name.table.to_lowercase()).or_default().push(at);
        }
        Self { names, by_spelling }
    }

    fn find(&self, name: &str) -> Result<usize> {
        match self.by_spelling.get(&name.to_lowercase()).map_or(&[][..], Vec::as_slice) {
            [] => {
                let spell =
                    |known: &&TableName| if name.contains('.') { known.to_string() } else { known.table.clone() };
                let known: Vec<_> = self.names.iter().map(spell).collect();
                let help = did_you_mean(name, known.iter().map(String::as_str));
                Err(Error::config(format!("there is no table `{name}`")).with_help(help))
            }
            [first, others @ ..] if others.is_empty() || name.contains('.') => Ok(*first),
            several => {
                let options: Vec<_> = several.iter().map(|&at| self.names[at].to_string()).collect();
                Err(Error::config(format!("several tables are named `{name}`"))
                    .with_help(format!("write {}", options.join(" or "))))
            }
        }
    }
}

impl Config {
    /// The table with this name, which is `schema.table` or a bare name that only one table has.
    pub fn table(&self, name: &str) -> Result<&Arc<TableConfig>> {
        match self.tables.iter().find(|table| name.split_once('.') == Some((&table.name.schema, &table.name.table))) {
            Some(table) => Ok(table),
            None => NameIndex::new(self.tables.iter().map(|table| &table.name)).find(name).map(|at| &self.tables[at]),
        }
    }
}

/// Whether a table follows dates. `by_default` is the setting under `defaults`, which holds only where a parent has dates.
fn follows_dates(draft: &Draft, input: &Input, has_parent_with_dates: bool, by_default: Option<bool>) -> bool {
    let key = &draft.follow_dates;
    let is_logic = matches!(input, Input::Logic { .. });
    if key.value == Some(true) && !is_logic {
        key.forbid(
            "`follow_dates` is for `logic` tables",
            "remove it; a table with {date} in its path has dates anyway",
        );
    } else if key.value == Some(true) && draft.parents.is_empty() {
        key.forbid("this table has no parent to follow", "remove this");
    }
    is_logic && key.value.unwrap_or(has_parent_with_dates && by_default.unwrap_or(true))
}

/// The tables, each after its parents and otherwise in the order of the file.
pub fn order(drafts: &[Draft], follow_by_default: Option<bool>) -> Vec<Arc<TableConfig>> {
    let parents = find_parents(drafts);
    let mut children = vec![Vec::new(); drafts.len()];
    for (child, its_parents) in parents.iter().enumerate() {
        for &parent in its_parents {
            children[parent].push(child);
        }
    }

    // For each table, how many of its parents have not been placed yet.
    let mut waiting: Vec<usize> = parents.iter().map(BTreeSet::len).collect();
    let mut ready: BTreeSet<usize> = (0..drafts.len()).filter(|&at| waiting[at] == 0).collect();
    let mut ordered = Vec::new();
    // A table that has errors, or whose path is a secret that is not set, may have dates too.
    let mut may_have_dates = vec![true; drafts.len()];
    let mut follows_runs = vec![false; drafts.len()];
    while let Some(next) = ready.pop_first() {
        if let Some(mut table) = drafts[next].table.clone() {
            table.parents = parents[next].iter().map(|&parent| drafts[parent].name.clone()).collect();
            let has_parent_with_dates = parents[next].iter().any(|&parent| may_have_dates[parent]);
            table.follows_dates = follows_dates(&drafts[next], &table.input, has_parent_with_dates, follow_by_default);
            let has_dates_of_extracts = |&parent: &usize| may_have_dates[parent] && !follows_runs[parent];
            table.follows_runs = table.follows_dates && !parents[next].iter().any(has_dates_of_extracts);
            follows_runs[next] = table.follows_runs;
            table.follows_by_default =
                table.follows_dates && drafts[next].follow_dates.value.or(follow_by_default).is_none();
            may_have_dates[next] = table.has_dates().unwrap_or(true);
            ordered.push(Arc::new(table));
        }
        for &child in &children[next] {
            waiting[child] -= 1;
            if waiting[child] == 0 {
                ready.insert(child);
            }
        }
    }
    report_cycle(drafts, &parents, &waiting);
    ordered
}

/// Each table that was never placed waits for another such table, so following those leads into a cycle.
fn report_cycle(drafts: &[Draft], parents: &[BTreeSet<usize>], waiting: &[usize]) {
    let mut walk = Vec::new();
    let mut next = waiting.iter().position(|&count| count > 0);
    while let Some(table) = next {
        if let Some(start) = walk.iter().position(|&seen| seen == table) {
            let names: Vec<_> =
                walk[start..].iter().chain([&table]).map(|&at: &usize| drafts[at].name.to_string()).collect();
            let message = format!("these tables form a cycle: {}", names.join(" → "));
            return drafts[table].spot.refuse(message, "a table cannot read itself, not even through others");
        }
        walk.push(table);
        next = parents[table].iter().copied().find(|&parent| waiting[parent] > 0);
    }
}

fn find_parents(drafts: &[Draft]) -> Vec<BTreeSet<usize>> {
    let index = NameIndex::new(drafts.iter().map(|draft| &draft.name));
    let mut all = Vec::new();
    for (at, draft) in drafts.iter().enumerate() {
        if let Some(first) = index.find(&draft.name.to_string()).ok().filter(|&first| first != at) {
            let message = format!("{} is also the name of {}", draft.name, drafts[first].spot.path.join("."));
            draft.spot.refuse(message, "rename one; letter case does not count");
        }
        all.push(draft.parents.iter().filter_map(|(name, spot)| spot.check(index.find(name))).collect());
    }
    all
}

impl Config {
    /// Refuses the queries that cannot say which versions of a parent they mean, as they name no column that could.
    ///
    /// This needs no data. The rest shows only in the planned query, which takes the parents' columns.
    pub fn check_queries(&self) -> Result<()> {
        let mut faults = Vec::new();
        for table in &self.tables {
            let Input::Logic { path, query } = &table.input else { continue };
            for input in query.inputs().iter().filter(|input| input.wanted == WantedRows::Stored) {
                let Ok(parent) = self.table(&input.table()) else { continue };
                let Some(marks) = VersionMarks::of(&parent.rules) else { continue };
                if !marks.flags.iter().copied().chain(marks.surrogate_key.as_deref()).any(|name| query.names(name)) {
                    faults.push(format!(
                        "{}: {path} reads {}; {}",
                        table.name,
                        parent.name,
                        marks.advice(&parent.name, None)
                    ));
                }
            }
        }
        if faults.is_empty() {
            return Ok(());
        }
        Err(Error::config("a query does not say which versions of a parent it means").with_details(faults))
    }
}
