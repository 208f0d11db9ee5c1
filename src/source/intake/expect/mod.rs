//! What the table wants of each delivered column: its name, whether to read it, and its type if that is settled.

mod inputs;
mod seen;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::datatypes::DataType;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use self::inputs::placing_columns;
use crate::compile::Expectation;
use crate::config::{ChangeFormat, Rules, SchemaPolicy, event_columns};
use crate::message::{Message, message};
use crate::model::audit_columns::is_audit_column;
use crate::model::{DeliveredColumns, Habits, Note, Owners, SourceVersion, Warning};
use crate::source::find::partitions::FolderColumn;
use crate::syntax::{Condition, Expression};
use crate::text::{bare_name, fold, has_name, some_of, yaml_scalar};
use crate::types::parse::{EpochUnit, Exponents};
use crate::types::placeholder::Placeholder;
use crate::types::{Column, MAX_COLUMNS, common_type, parts};
use crate::{Error, Result};

pub use seen::Seen;

/// All names in the maps and sets are folded. Executors get it without its SQL, which only the client's readers use.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Expect {
    rename: HashMap<String, String>,
    exclude: HashSet<String>,
    /// An executor begins with nothing seen, and reports what it has seen.
    #[serde(skip)]
    seen: Arc<Mutex<Seen>>,
    pinned: HashMap<String, DataType>,
    pub(in crate::source) epoch: Option<EpochUnit>,
    stored: HashMap<String, Column>,
    /// The table's columns, also where each load replaces them and `stored` is empty.
    present: HashSet<String>,
    /// The columns that an extract without any is taken to have.
    pub(in crate::source) usual: Vec<String>,
    /// In the order of the config.
    pub(in crate::source) keys: Vec<String>,
    /// The columns of `snapshot_scope`, in that order too.
    pub(in crate::source) scope: Vec<String>,
    pub(in crate::source) sequence: HashSet<String>,
    /// The types that the values of sequence columns have turned out to have, where they came as text.
    #[serde(with = "seen::shared")]
    sequence_types: Arc<Mutex<HashMap<String, DataType>>>,
    /// An extract may have only truncates, which have no key.
    takes_truncates: bool,
    /// What stands for "as before". Only a merge has that.
    pub(in crate::source) placeholder: Option<Placeholder>,
    /// The columns in which it has been seen.
    #[serde(skip)]
    with_placeholder: Arc<Mutex<BTreeSet<String>>>,
    /// The columns that the key and `where` are made of, if the table is merged.
    placing: HashSet<String>,
    /// `source.where`, for a source that can leave rows out itself.
    #[serde(skip)]
    pub(in crate::source) filter: Option<Condition>,
    /// `merge.delete_when`.
    #[serde(skip)]
    pub(in crate::source) delete_when: Option<Condition>,
    /// `source.derive`.
    #[serde(skip)]
    pub(in crate::source) derived: Vec<(String, Expression)>,
    /// It is for the read before `derive`. These columns are read whatever the policy, and no bad row keeps a value.
    pub(in crate::source) inputs: Option<HashSet<String>>,
    /// The format of the events, if the rows are those.
    pub(in crate::source) changes: Option<ChangeFormat>,
    pub(in crate::source) source_version: Option<SourceVersion>,
    /// The rows get their `_position`.
    pub(in crate::source) numbers_rows: bool,
    pub(in crate::source) is_history: bool,
    pub(in crate::source) quarantines: bool,
    pub(in crate::source) owners: Arc<Owners>,
    drops_audit_columns: bool,
    pub(in crate::source) policy: SchemaPolicy,
    pub habits: Habits,
    /// Skip what looks like a title even if no known name confirms the header.
    pub guesses_titles: bool,
}

/// One column to read.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ColumnSpec {
    pub name: String,
    pub pinned: Option<DataType>,
    /// What a number means, if the column is pinned to a type of times.
    pub epoch: Option<EpochUnit>,
    /// `None` for a new column, and for one that has had no value yet.
    pub stored: Option<DataType>,
    pub is_key: bool,
    pub is_sequence: bool,
    /// The parts of the stored type that have had no value yet.
    pub undecided_parts: Vec<parts::Path>,
}

/// A file's columns, matched with the table's.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Header {
    /// Each column to read, with its place in the file.
    pub specs: Vec<(usize, ColumnSpec)>,
    pub unread: Vec<String>,
}

impl Expect {
    pub fn new(rules: &Rules, table: Expectation) -> Self {
        let merge = rules.strategy.merge().filter(|_| !table.is_history);
        Self {
            rename: rules.rename.iter().map(|(from, to)| (fold(from), to.clone())).collect(),
            exclude: rules.exclude_columns.iter().map(|name| fold(name)).collect(),
            pinned: rules.columns.iter().map(|(name, data_type)| (fold(name), data_type.clone())).collect(),
            stored: table.stored.into_iter().map(|column| (fold(&column.name), column)).collect(),
            present: table.present.iter().map(|name| fold(name)).collect(),
            epoch: rules.epoch,
            usual: table.usual,
            keys: table.keys.iter().map(|name| fold(name)).collect(),
            scope: rules.strategy.guard().iter().flat_map(|guard| &guard.scope).map(|name| fold(name)).collect(),
            sequence: rules.sequence_by().iter().map(|name| fold(name)).collect(),
            numbers_rows: merge.is_some_and(|merge| merge.orders_by_position),
            takes_truncates: rules.strategy.merge().is_some_and(|merge| merge.truncate_when.is_some()),
            placeholder: merge.map(|merge| Placeholder::new(merge.unchanged_value.as_deref())),
            placing: if merge.is_some() { placing_columns(rules) } else { HashSet::new() },
            filter: rules.filter_for_source().cloned(),
            delete_when: merge.and_then(|merge| merge.delete_when.clone()),
            derived: if table.is_history { Vec::new() } else { rules.derived.clone() },
            changes: rules.changes.filter(|_| !table.is_history),
            source_version: table.source_version,
            is_history: table.is_history,
            quarantines: table.quarantines,
            owners: Arc::new(Owners::new(&table.erased)),
            drops_audit_columns: table.drops_audit_columns,
            policy: rules.schema_policy,
            habits: table.habits,
            ..Self::default()
        }
    }

    /// Whether `schema_policy` leaves out a column of this folded name.
    fn ignores(&self, name: &String) -> bool {
        let is_new = !self.stored.is_empty() && !self.stored.contains_key(name);
        let is_needed = self.keys.contains(name) || self.inputs.as_ref().is_some_and(|inputs| inputs.contains(name));
        is_new && self.policy == SchemaPolicy::Ignore && !is_needed
    }

    /// Whether the config or the table knows a column by this delivered name.
    pub(in crate::source) fn knows(&self, name: &str) -> bool {
        let name = fold(name);
        self.keys.contains(&name)
            || self.stored.contains_key(&name)
            || self.present.contains(&name)
            || self.pinned.contains_key(&name)
            || self.rename.contains_key(&name)
            || self.inputs.as_ref().is_some_and(|inputs| inputs.contains(&name))
    }

    pub(in crate::source) fn is_first_load(&self) -> bool {
        self.stored.is_empty()
    }

    /// Whether this is a first load, and the values of this column decide its type.
    pub(in crate::source) fn is_guessed_anew(&self, name: &str) -> bool {
        self.stored.is_empty() && !self.pinned.contains_key(&fold(name))
    }

    /// Whether some delivered values must never be stored.
    pub(in crate::source) fn excludes_columns(&self) -> bool {
        !self.exclude.is_empty() || !self.derived.is_empty()
    }

    pub(in crate::source) fn excludes(&self, name: &str) -> bool {
        self.exclude.contains(&fold(name))
    }

    /// Whether the table does not exist yet, or starts anew.
    pub(in crate::source) fn is_new_table(&self) -> bool {
        self.present.is_empty()
    }

    /// Whether the table has a column of this name.
    pub(in crate::source) fn has(&self, name: &str) -> bool {
        self.present.contains(&fold(name))
    }

    pub(in crate::source) fn pins(&self, name: &str) -> bool {
        self.pinned.contains_key(&fold(name))
    }

    pub(in crate::source) fn pins_any(&self, is_wanted: impl Fn(&DataType) -> bool) -> bool {
        self.pinned.values().any(is_wanted)
    }

    /// Whether an extract without any columns is taken to have this one.
    pub(in crate::source) fn is_stand_in(&self, name: &str) -> bool {
        has_name(&self.usual, name)
    }

    /// Whether this is a column of the sequence whose type no pin decides.
    pub(in crate::source) fn orders_by(&self, name: &str) -> bool {
        self.sequence.contains(&fold(name)) && !self.pins(name)
    }

    /// Whether the table has values in this column, and so keeps its type.
    pub(in crate::source) fn stores(&self, name: &str) -> bool {
        self.stored.get(&fold(name)).is_some_and(|column| !column.undecided)
    }

    /// From now on this column of the sequence is read as if the table had it in this type.
    pub(in crate::source) fn settle_sequence(&self, name: &str, data_type: DataType) {
        self.sequence_types.lock().insert(fold(name), data_type);
    }

    /// The table's columns that are NULL in a row which does not have them. The key and the sequence have to be there.
    pub(in crate::source) fn optional_columns(&self) -> impl Iterator<Item = &String> {
        self.usual.iter().filter(|name| {
            let name = fold(name);
            let is_needed = (self.keys.contains(&name) && !self.takes_truncates) || self.sequence.contains(&name);
            self.stored.contains_key(&name) && !is_needed && !self.exclude.contains(&name)
        })
    }

    /// Takes note of the placeholder, if it is among these values of a column.
    pub(in crate::source) fn look_for_placeholder(&self, column: &str, values: &ArrayRef) {
        if self.placeholder.as_ref().is_some_and(|placeholder| placeholder.is_in(values)) {
            self.with_placeholder.lock().insert(column.to_owned());
        }
    }

    pub(in crate::source) fn columns_with_placeholder(&self) -> Vec<String> {
        self.with_placeholder.lock().iter().cloned().collect()
    }

    /// Takes note of one file's columns, in a format whose files may differ in them.
    pub(in crate::source) fn note_columns_of_file(&self, names: &[String]) {
        let is_new =
            |name: &String| self.spec_for(name).is_some_and(|spec| !self.has(&spec.name) && !self.pins(&spec.name));
        if self.is_new_table() || !names.iter().any(is_new) {
            return;
        }
        let mut lacked = self.exclude.clone();
        for name in names.iter().map(|name| fold(name)) {
            lacked.retain(|entry| *entry != name && self.rename.get(&name).is_none_or(|to| *entry != fold(to)));
        }
        self.seen.lock().lacked.extend(lacked);
    }

    /// The entries of `exclude_columns` that no file has had, or that one with a new column has lacked. They are sorted.
    pub(in crate::source) fn unmatched_exclusions(&self) -> Vec<String> {
        let seen = self.seen.lock();
        let matched = &seen.excluded - &seen.lacked;
        let mut unmatched: Vec<_> = self.exclude.difference(&matched).cloned().collect();
        unmatched.sort();
        unmatched
    }

    /// The delivered columns that have the name of an audit column, each with a name that it could take.
    pub fn audit_namesakes(&self) -> Vec<(String, String)> {
        self.seen.lock().dropped.iter().map(|name| (name.clone(), format!("source{}", fold(name)))).collect()
    }

    /// Only a query may lose such columns without a word, as `SELECT *` always brings its parents' along.
    pub(in crate::source) fn refusal_of_audit_columns(&self, source: &str) -> Option<Error> {
        let namesakes = self.audit_namesakes();
        let names: Vec<_> = namesakes.iter().map(|(name, _)| yaml_scalar(name)).collect();
        let renames: Vec<_> = namesakes.iter().map(|(name, new)| format!("{}: {new}", yaml_scalar(name))).collect();
        let error = Error::schema(format!("{source}: pipetree has audit columns of the names {}", names.join(", ")));
        let help = format!(
            "keep them with `rename: {{ {} }}`, or leave them out with `exclude_columns: [{}]` under `source`",
            renames.join(", "),
            names.join(", ")
        );
        (!names.is_empty()).then(|| error.with_help(help))
    }

    pub(in crate::source) fn note_on_folders(&self) -> Option<Note> {
        let unread: Vec<_> = self.seen.lock().unread_folders.iter().cloned().collect();
        let example = yaml_scalar(unread.first()?);
        let said = format!(
            "the folders name the column(s) {}, which the table was loaded without; take one in with `columns: {{ {example}: string }}`, or list it in exclude_columns",
            some_of(&unread)
        );
        Some(Note::warning(Warning::Unread, said))
    }

    /// Those of a file's partition folders that become columns. `own` are the columns that the file itself has.
    pub(in crate::source) fn folder_columns(&self, folders: &[FolderColumn], own: &[String]) -> Vec<FolderColumn> {
        let mut taken = Vec::new();
        for folder in folders.iter().filter(|folder| !has_name(own, &folder.name) && !self.leaves_out(&folder.name)) {
            // A new column would give every row a new version, so a table that exists has to ask for it.
            let is_asked_for = |spec: ColumnSpec| self.knows(&spec.name);
            if self.present.is_empty() || self.spec_for(&folder.name).is_some_and(is_asked_for) {
                taken.push(folder.clone());
            } else {
                self.seen.lock().unread_folders.insert(folder.name.clone());
            }
        }
        taken
    }

    /// The header of a file's own columns and then those of its folders, whose places start at `first_folder`.
    pub(in crate::source) fn header_with_folders(
        &self,
        own: &[String],
        folders: &[FolderColumn],
        first_folder: usize,
    ) -> Result<Header> {
        let names: Vec<_> = own.iter().chain(folders.iter().map(|folder| &folder.name)).map(String::as_str).collect();
        let mut header = self.header(names.into_iter())?;
        for (place, _) in header.specs.iter_mut().filter(|(place, _)| *place >= own.len()) {
            *place = first_folder + *place - own.len();
        }
        Ok(header)
    }

    /// Whether a delivered column is excluded, or dropped for having the name of an audit column.
    pub(in crate::source) fn leaves_out(&self, name: &str) -> bool {
        self.header(std::iter::once(name)).is_ok_and(|header| header.specs.is_empty() && header.unread.is_empty())
    }

    /// What the table wants of the delivered column with this name. `None` if it is not read.
    pub(in crate::source) fn spec_for(&self, name: &str) -> Option<ColumnSpec> {
        self.header(std::iter::once(name)).ok()?.specs.pop().map(|(_, spec)| spec)
    }

    pub(in crate::source) fn header<'a>(&self, names: impl ExactSizeIterator<Item = &'a str>) -> Result<Header> {
        if names.len() > MAX_COLUMNS {
            return Err(too_many_columns());
        }
        let mut header = Header::default();
        let mut seen = HashMap::new();
        for (place, delivered) in names.map(bare_name).enumerate() {
            let unnamed = format!("column_{}", place + 1);
            let delivered = if delivered.is_empty() { &unnamed } else { delivered };
            let name = self.rename.get(&fold(delivered)).map_or(delivered, String::as_str);
            let folded = fold(name);
            let excluded: Vec<_> =
                [fold(delivered), folded.clone()].into_iter().filter(|name| self.exclude.contains(name)).collect();
            if !excluded.is_empty() {
                self.seen.lock().excluded.extend(excluded);
                continue;
            }
            if self.drops_audit_columns && is_audit_column(name) {
                self.seen.lock().dropped.insert(delivered.to_owned());
                continue;
            }
            if let Some(other) = seen.insert(folded.clone(), delivered.to_owned()) {
                return Err(Error::source(message!["two columns, ", Message::quote(&other), " and ", Message::quote(delivered), ", have the same name"])
                    .with_help("letter case does not count, and `rename:` may have joined them; give one another name, or exclude it. A CSV file or a sheet gets new names from `header: [a, b]` with `skip_rows: 1`"));
            }
            if self.ignores(&folded) {
                header.unread.push(name.to_owned());
            } else {
                header.specs.push((place, self.spec_named(name)));
            }
        }
        Ok(header)
    }

    /// What the table wants of the column that has this name there.
    pub(in crate::source) fn spec_named(&self, name: &str) -> ColumnSpec {
        let folded = fold(name);
        let stored = self.stored.get(&folded);
        let stored_type = stored.filter(|column| !column.undecided).map(|column| column.data_type.clone());
        let pinned = self.pinned.get(&folded).cloned();
        let is_event_time = self.changes == Some(ChangeFormat::Debezium) && folded == event_columns::EVENT_TIME;
        let epoch = if is_event_time { Some(EpochUnit::Micros) } else { self.epoch };
        let is_sequence = self.sequence.contains(&folded);
        ColumnSpec {
            name: stored.map_or(name, |column| &column.name).to_owned(),
            epoch: if matches!(pinned, Some(DataType::Timestamp(..))) { epoch } else { None },
            pinned,
            stored: stored_type.or_else(|| self.sequence_types.lock().get(&folded).filter(|_| is_sequence).cloned()),
            is_sequence,
            is_key: self.keys.contains(&folded),
            undecided_parts: stored.map(|column| column.undecided_parts.clone()).unwrap_or_default(),
        }
    }
}

pub fn too_many_columns() -> Error {
    Error::source("it has more than the limit of 2,000 columns")
        .with_help("deliver fewer columns, or check `delimiter`")
}

pub fn too_many_members() -> Error {
    Error::source("it has more than the limit of 2,000 columns, with each nested member counting as one")
        .with_help("deliver fewer members, or leave the column that has them out with exclude_columns")
}

impl ColumnSpec {
    /// The type that the config or the table gives the column. `None` if its values are to decide.
    pub(in crate::source) fn settled_type(&self) -> Option<&DataType> {
        self.pinned.as_ref().or(self.stored.as_ref())
    }

    /// The type for a column whose values each have their own, as cells do. `found` is the one that holds them all.
    ///
    /// A value of another kind than the stored ones is then a bad value, and no new type.
    pub(in crate::source) fn loose_type(&self, found: DataType) -> DataType {
        match &self.stored {
            Some(stored) if common_type(stored, &found).is_none() => stored.clone(),
            _ => found,
        }
    }

    /// The rule holds for wider types too, or a shortened code would turn its column into doubles.
    pub(in crate::source) fn exponents(&self) -> Exponents {
        self.settled_type().map_or(Exponents::Any, |data_type| Exponents::of(data_type, self.is_key))
    }

    /// The advice for times that have gained a zone.
    pub(in crate::source) fn help_on_zone(&self) -> String {
        format!("its times have a zone now; if the stored ones are in UTC, pin it: {}", self.pin("timestamptz"))
    }

    /// The config line that pins this column.
    pub(in crate::source) fn pin(&self, data_type: &str) -> String {
        format!("`columns: {{ {}: {data_type} }}`", yaml_scalar(&self.name))
    }
}

impl Header {
    pub(in crate::source) fn delivered(&self, columns: Vec<Column>) -> DeliveredColumns {
        DeliveredColumns { columns, unread: self.unread.clone(), ..DeliveredColumns::default() }
    }

    /// Where this file has each column of the extract's first file.
    pub(in crate::source) fn places(&self, first: &Self, first_file: &str) -> Result<Vec<usize>> {
        let mut own: HashMap<_, _> =
            self.specs.iter().map(|(place, spec)| (fold(&spec.name), (*place, &spec.name))).collect();
        let mut differences = Vec::new();
        let mut places = Vec::new();
        for (_, spec) in &first.specs {
            match own.remove(&fold(&spec.name)) {
                Some((place, _)) => places.push(place),
                None => differences.push(format!("lacks {}", spec.name)),
            }
        }
        let mut extra: Vec<_> = own.into_values().collect();
        extra.sort();
        differences.extend(extra.into_iter().map(|(_, name)| format!("also has {name}")));
        if differences.is_empty() {
            return Ok(places);
        }
        Err(Error::source(format!("its columns differ from those of {first_file}: it {}", some_of(&differences)))
            .with_help("the files of one extract must have the same columns; narrow `path`, or use `rename:` or `exclude_columns`"))
    }
}
