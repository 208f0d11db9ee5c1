//! What a table's commits say of its runs, and which of those runs still count.
//!
//! A restore, a redo and `--init` undo loads. The loads that are left are the table's *lineage*: they alone have made its
//! rows what they are. Most tables need their lineage for every run, and reading years of commits for that would be slow.
//! So with each checkpoint a summary of them is kept in one file. That file is only a copy, and is made anew if it is lost.

use serde::{Deserialize, Serialize};

use super::checksum;
use super::checksum::Checksum;
use super::edits::Edit;
use crate::Result;
use crate::clock::{self, Time};
use crate::model::{Counts, Renaming, RunsOfParents, SourceFile, Upstream, hash_of_extracts};
use crate::store::{Action, Commit, MergedExtract, Table};

const FOLDER: &str = "ledgers";

/// It goes up when an entry gets a member that older commits have a value for. A file of another format is made anew.
const FORMAT: u32 = 3;

/// The summary of one commit. It holds no value of any row.
#[serde_with::skip_serializing_none]
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LedgerEntry {
    pub version: u64,
    token: Option<String>,
    action: Option<Action>,
    restored_version: Option<u64>,
    undoes_from: Option<Time>,
    /// `recover` has given the commit up. It counts as a load of which nothing is known.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_lost: bool,
    pub execution_id: Option<i64>,
    /// The run time of a run that had no date.
    run_time: Option<Time>,
    pub extract: Option<MergedExtract>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub file_marks: Vec<String>,
    pub source_files: Vec<SourceFile>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unpacked: Vec<Vec<SourceFile>>,
    pub snapshots: Option<(i64, i64)>,
    /// The delivered columns were not the table's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub changes_columns: bool,
    /// What the guard measured, and against what.
    pub missing_ratio: Option<f64>,
    pub missing_limit: Option<f64>,
    /// It wrote more rows than its new, closed and deleted versions. On scd2 the others may have taken new ignored values.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub wrote_other_rows: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub has_quarantined: bool,
    #[serde(flatten)]
    pub upstream: Upstream,
    /// Another tool has changed rows.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_edit: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub accepts: bool,
    /// [`Self::extracts_hash`] from before a parent was renamed, as other tables have recorded it.
    #[serde(skip)]
    recorded_hash: Option<u64>,
}

impl LedgerEntry {
    fn of(commit: &Commit) -> Self {
        let mut entry =
            Self { version: commit.version, is_lost: commit.is_lost, is_edit: commit.is_edit, ..Self::default() };
        let Some(provenance) = &commit.provenance else { return entry };
        entry.token = Some(provenance.token.clone());
        entry.action = Some(provenance.action);
        entry.restored_version = provenance.restored_version;
        entry.undoes_from = provenance.undoes_from;
        entry.extract.clone_from(&provenance.extract);
        entry.file_marks.clone_from(&provenance.file_marks);
        entry.unpacked.clone_from(&provenance.unpacked);
        entry.snapshots = provenance.snapshots;
        entry.upstream.clone_from(&provenance.upstream);
        entry.accepts = provenance.accepts;
        if let Some(run) = &provenance.run {
            let Counts { rows_written, inserted, updated, deleted, .. } = run.counts;
            entry.wrote_other_rows = rows_written > inserted + 2 * updated + deleted;
            entry.has_quarantined = run.counts.quarantined > 0;
            entry.execution_id = Some(run.execution_id);
            entry.run_time = if entry.extract.is_none() { run.run_time } else { None };
            entry.source_files.clone_from(&run.source_files);
            entry.changes_columns = !run.schema_changes.is_empty();
            entry.missing_ratio = run.missing_ratio;
            entry.missing_limit = run.missing_limit;
        }
        entry
    }

    pub fn date(&self) -> Option<Time> {
        self.extract.as_ref().map(|extract| extract.date)
    }

    pub fn started_at(&self) -> Option<Time> {
        clock::start_of(self.execution_id?)
    }

    /// The time that the run stands for: its date, its `--as-of`, or else its start.
    pub fn time(&self) -> Option<Time> {
        self.date().or(self.run_time).or_else(|| self.started_at())
    }

    /// The run after which the load of a query saw a parent. `None` if it did not read that one.
    ///
    /// Loads of storage formats 1 and 2 did not record that, and saw each parent as it was when they ran.
    pub fn saw(&self, parent: &str) -> Option<i64> {
        if let Some(seen) = self.extract.as_ref().and_then(|extract| extract.parents.get(parent)) {
            return Some(seen.last_run);
        }
        self.upstream.saw.as_ref().map_or(self.execution_id, |saw| saw.get(parent).copied())
    }

    /// The parents that the load of a query has read, as far as it has recorded them.
    pub fn parents(&self) -> impl Iterator<Item = &String> {
        let followed = self.extract.iter().flat_map(|extract| extract.parents.keys());
        followed.chain(self.upstream.saw.iter().flat_map(RunsOfParents::keys))
    }

    /// Whether it has recorded this name of a table above its own.
    pub fn knows_of(&self, table: &str) -> bool {
        let mut names = self.parents().chain(self.upstream.origins.keys()).chain(&self.upstream.repeats);
        names.any(|name| name == table)
    }

    fn rename_parent(&mut self, renaming: &Renaming) {
        self.recorded_hash = self.extracts_hash();
        let Upstream { saw, origins, repeats, .. } = &mut self.upstream;
        saw.iter_mut().for_each(|saw| renaming.rename_key(saw));
        renaming.rename_key(origins);
        repeats.iter_mut().filter(|name| **name == renaming.from).for_each(|name| name.clone_from(&renaming.to));
        self.extract.iter_mut().for_each(|extract| renaming.rename_key(&mut extract.parents));
    }

    /// Stands for what was delivered for its date, however far upstream. `None` if it has no date.
    pub fn extracts_hash(&self) -> Option<u64> {
        let own = || self.extract.as_ref().map(|extract| hash_of_extracts(&self.source_files, &extract.parents));
        self.recorded_hash.or_else(own)
    }

    pub fn squashes(&self) -> bool {
        self.action == Some(Action::Squash)
    }

    pub fn is_load(&self) -> bool {
        matches!(self.action, Some(Action::Load | Action::Init))
    }

    pub fn starts_anew(&self) -> bool {
        self.action == Some(Action::Init)
    }

    /// Whether it has only moved rows to other files, or changed properties.
    fn only_tidies(&self) -> bool {
        self.action == Some(Action::Vacuum) || (self.action.is_none() && !self.is_lost && !self.is_edit)
    }

    /// Whether it is a restore, or begins a redo.
    pub fn undoes_loads(&self) -> bool {
        self.action == Some(Action::Restore) || self.undoes_from.is_some()
    }
}

/// A table's commits, and its lineage.
#[derive(Debug, Clone, Default)]
pub struct Ledger {
    /// A version is its index.
    entries: Vec<LedgerEntry>,
    loads: Vec<LedgerEntry>,
    /// For each version, which of the `loads` it is the result of. `None` if that result has been undone.
    position_of_version: Vec<Option<usize>>,
    /// For each of the `loads`, the latest version that is its result.
    version_of_position: Vec<Option<u64>>,
}

/// All lineages that a table has had. They form a tree, since going back and loading again starts a branch.
#[derive(Default)]
struct LineageTree<'a> {
    nodes: Vec<LineageNode<'a>>,
}

struct LineageNode<'a> {
    load: &'a LedgerEntry,
    previous: Option<usize>,
}

impl<'a> LineageTree<'a> {
    fn add(&mut self, previous: Option<usize>, load: &'a LedgerEntry) -> Option<usize> {
        self.nodes.push(LineageNode { load, previous });
        Some(self.nodes.len() - 1)
    }

    /// The nodes of the lineage that ends at `last`, oldest first.
    fn path(&self, last: Option<usize>) -> Vec<usize> {
        let mut path: Vec<_> = std::iter::successors(last, |&node| self.nodes[node].previous).collect();
        path.reverse();
        path
    }

    /// The same lineage without the loads from a date on. A timeline may have older dates after those, which stay.
    fn without_dates_from(&mut self, last: Option<usize>, from: Time) -> Option<usize> {
        let mut kept = None;
        let mut has_dropped = false;
        for node in self.path(last) {
            let load = self.nodes[node].load;
            if load.date() >= Some(from) {
                has_dropped = true;
            } else {
                kept = if has_dropped { self.add(kept, load) } else { Some(node) };
            }
        }
        kept
    }
}

impl Ledger {
    /// `commits` are all of a table's, oldest first.
    pub fn of_commits(commits: &[Commit]) -> Self {
        Self::new(commits.iter().map(LedgerEntry::of).collect())
    }

    fn new(entries: Vec<LedgerEntry>) -> Self {
        // Find for each version the node at which its lineage ends.
        let mut tree = LineageTree::default();
        let mut ends: Vec<Option<usize>> = Vec::new();
        for entry in &entries {
            let mut end = ends.last().copied().flatten();
            if let Some(version) = entry.restored_version {
                end = usize::try_from(version).ok().and_then(|version| *ends.get(version)?);
            } else if let Some(from) = entry.undoes_from {
                end = tree.without_dates_from(end, from);
            }
            if entry.action == Some(Action::Init) {
                end = tree.add(None, entry);
            } else if entry.action == Some(Action::Load) || entry.is_lost {
                end = tree.add(end, entry);
            }
            ends.push(end);
        }

        // The last version's lineage is the table's. Other versions may end somewhere along it.
        let path = tree.path(ends.last().copied().flatten());
        let mut position_of_node = vec![None; tree.nodes.len()];
        for (position, &node) in path.iter().enumerate() {
            position_of_node[node] = Some(position);
        }
        let position_of_version: Vec<_> = ends.iter().map(|end| position_of_node[(*end)?]).collect();
        let mut version_of_position = vec![None; path.len()];
        let mut is_edited = false;
        for (entry, position) in entries.iter().zip(&position_of_version) {
            is_edited = entry.is_edit || (is_edited && entry.only_tidies() && !entry.accepts);
            if !is_edited && let Some(position) = *position {
                version_of_position[position] = Some(entry.version);
            }
        }
        let loads = path.iter().map(|&node| tree.nodes[node].load.clone()).collect();
        Self { entries, loads, position_of_version, version_of_position }
    }

    /// The ledger as it was at an earlier version.
    pub fn up_to(&self, version: u64) -> Self {
        Self::new(self.entries.iter().take_while(|entry| entry.version <= version).cloned().collect())
    }

    /// The edits by other tools that the present rows build on. Those that follow each other count as one.
    pub fn edits(&self) -> Vec<Edit> {
        let mut of_version: Vec<Vec<Edit>> = Vec::new();
        for entry in &self.entries {
            let mut edits = match entry.restored_version {
                Some(version) => usize::try_from(version).ok().and_then(|version| of_version.get(version)),
                None if entry.starts_anew() => None,
                None => of_version.last(),
            }
            .cloned()
            .unwrap_or_default();
            match edits.last_mut().filter(|edit| edit.accepted_at.is_none()) {
                Some(open) if entry.accepts => open.accepted_at = Some(entry.version),
                None if entry.is_edit => edits.push(Edit { version: entry.version, accepted_at: None }),
                _ => {}
            }
            of_version.push(edits);
        }
        of_version.pop().unwrap_or_default()
    }

    /// The first of those that came after the load which follows this position. The table with only the loads up to it lacks that edit.
    pub fn edit_after(&self, position: usize) -> Option<u64> {
        let next = self.loads.get(position + 1)?.version;
        self.edits().into_iter().map(|edit| edit.version).find(|version| *version > next)
    }

    pub fn unaccepted_edit(&self) -> Option<u64> {
        self.edits().pop().filter(|edit| edit.accepted_at.is_none()).map(|edit| edit.version)
    }

    /// Every commit, also those that have been undone.
    pub fn entries(&self) -> &[LedgerEntry] {
        &self.entries
    }

    /// The lineage, oldest first. An index into it is called a position.
    pub fn loads(&self) -> &[LedgerEntry] {
        &self.loads
    }

    /// The latest version that has the loads up to this position and no other. Its files are the likeliest to be there.
    pub fn version_after(&self, position: usize) -> Option<u64> {
        self.version_of_position[position]
    }

    /// The position of the last load that a version has. `None` if that version has since been undone.
    pub fn position_of(&self, version: u64) -> Option<usize> {
        *self.position_of_version.get(usize::try_from(version).ok()?)?
    }

    /// The last version before any run after this one. `None` if the table did not exist yet.
    pub fn version_after_run(&self, id: i64) -> Option<u64> {
        // A run whose clock was far ahead has a higher id than those that came after it.
        let own = self.entries.iter().rposition(|entry| entry.execution_id == Some(id));
        let last =
            own.or_else(|| self.entries.iter().rposition(|entry| entry.execution_id.is_some_and(|own| own <= id)))?;
        let tidying = self.entries[last + 1..].iter().take_while(|entry| entry.only_tidies());
        Some(self.entries[last].version + tidying.count() as u64)
    }

    /// The last version with the rows of this one, but for what has been erased of them.
    pub fn last_version_like(&self, version: u64) -> u64 {
        let later = self.entries.iter().skip_while(|entry| entry.version <= version);
        version + later.take_while(|entry| entry.only_tidies() || entry.action == Some(Action::Erase)).count() as u64
    }
}

#[derive(Serialize, Deserialize)]
struct LedgerFile {
    #[serde(default)]
    format: u32,
    entries: Vec<LedgerEntry>,
}

impl Table {
    /// It has each parent under the name that it has now.
    pub async fn ledger(&self) -> Result<Ledger> {
        let mut entries = self.ledger_entries().await?;
        for renaming in self.state().iter().flat_map(|state| &state.lasting.renamed_parents) {
            let earlier = entries.iter_mut().take_while(|entry| entry.version < renaming.version);
            earlier.for_each(|entry| entry.rename_parent(renaming));
        }
        Ok(Ledger::new(entries))
    }

    async fn ledger_entries(&self) -> Result<Vec<LedgerEntry>> {
        let mut entries = self.saved_entries().await?;
        entries.truncate(usize::try_from(self.next_version()).unwrap_or(usize::MAX));
        // The last saved commit is read again. If it is the same, so are all before it, as each names the one it follows.
        let first = entries.last().map_or(0, |last| last.version);
        let mut commits = self.commits_at((first..self.next_version()).collect()).await?;
        if let Some(last) = entries.pop()
            && (last.token.is_none() || last.token.as_deref() != commits[0].token())
        {
            entries.clear();
            commits = self.commits().await?;
        }
        entries.extend(commits.iter().map(LedgerEntry::of));
        Ok(entries)
    }

    /// A file that is missing or damaged has none.
    async fn saved_entries(&self) -> Result<Vec<LedgerEntry>> {
        let Some((folder, name)) = self.location.meta_file(FOLDER) else { return Ok(Vec::new()) };
        let Some(bytes) = folder.read(&name).await? else { return Ok(Vec::new()) };
        if checksum::check(&bytes) != Checksum::Matches {
            return Ok(Vec::new());
        }
        let file = serde_json::from_slice::<LedgerFile>(&bytes).ok().filter(|file| file.format == FORMAT);
        Ok(file.map_or_else(Vec::new, |file| file.entries))
    }

    pub(in crate::store) async fn save_ledger(&self) -> Result<()> {
        let Some((folder, name)) = self.location.meta_file(FOLDER) else { return Ok(()) };
        let file = LedgerFile { format: FORMAT, entries: self.ledger_entries().await? };
        folder.write(&name, checksum::sealed(&file).into()).await
    }
}
