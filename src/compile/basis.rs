//! What a load builds on: the table's rules, what is stored, and the flags of the run.

use std::collections::BTreeSet;

use super::plan::wrap_list;
use super::{Plan, StrategyCompiler, checks, compiler, erasure, scd2};
use crate::clock::Time;
use crate::config::{Merge, Rules, Strategy};
use crate::model::audit_columns::is_audit_column;
use crate::model::{
    DateMemory, Definition, DeliveredColumns, ErasedKeys, ErasureRule, Habits, HistoryFormat, Note, SourceVersion,
    State, Timestamp, Warning,
};
use crate::text::{did_you_mean, fold, same_name, same_names, yaml_scalar};
use crate::types::{self, Column};
use crate::{Error, Result};

/// What a command asks of one load.
#[derive(Debug, Clone, Copy, Default)]
pub struct LoadFlags {
    /// The table is loaded as if it were empty.
    pub init: bool,
    /// The key, the sequence or `valid_from` may be new.
    pub rekey: bool,
    pub max_missing_ratio: Option<f64>,
    /// The load begins a redo, and takes the place of the table's loads from this date on.
    pub undoes_from: Option<Time>,
    /// A known snapshot may come with other rows.
    pub replace_snapshots: bool,
    /// The timestamp of a snapshot whose rows bring none.
    pub snapshot_at: Option<Timestamp>,
    /// The highest surrogate key that the table gave before its folder was deleted.
    pub surrogates_before: i64,
    /// The table is in no pipeline, so the load is no run and has no run time.
    pub is_standalone: bool,
}

/// What the reader of an extract must know of the table.
#[derive(Debug, Clone, Default)]
pub struct Expectation {
    /// The table's source columns. There are none if it starts anew.
    pub stored: Vec<Column>,
    /// The names of the columns that it has now, even if the load does not build on them. There are none under `--init`.
    pub present: Vec<String>,
    /// These are always read, and are never guessed to be fractions.
    pub keys: Vec<String>,
    /// The columns that an extract without any, such as `[]`, is taken to have.
    pub usual: Vec<String>,
    /// The table has audit columns, so the extract cannot have columns of their names.
    pub drops_audit_columns: bool,
    /// The delivery is another tool's history, which need not have all columns of the extracts.
    pub is_history: bool,
    pub habits: Habits,
    /// How far the changes of a Delta source have been merged.
    pub source_version: Option<SourceVersion>,
    /// A row that cannot be read is set aside, and is no error.
    pub quarantines: bool,
    /// The values of such a row are not kept if they may be those of an erased key.
    pub erased: Vec<ErasureRule>,
}

/// What is known of a load once its extract has been read.
#[derive(Debug, Clone)]
pub struct LoadFacts<'a> {
    /// The table, and where its rows come from, for the plan's title.
    pub table: &'a str,
    pub origin: &'a str,
    /// The value of `_source_system`.
    pub system: Option<&'a str>,
    /// The query of a `logic` table.
    pub logic: Option<&'a str>,
    /// The settings that the extract was read with.
    pub reading: &'a [String],
    pub delivered: &'a DeliveredColumns,
    pub has_rows: bool,
    pub habits: Habits,
    pub start: Time,
    pub run_time: Time,
    /// The date of a dated extract.
    pub date: Option<Time>,
    /// What the table is to remember of its dates, if it has any.
    pub dates: Option<&'a DateMemory>,
    /// Stands for the database that the extract is from, if it is from one.
    pub database: Option<&'a str>,
    /// The table as it was before the redo that this load is part of.
    pub former: Option<Definition<'a>>,
}

pub struct Basis<'a> {
    pub rules: &'a Rules,
    /// `rekey` is set only if something that it allows really is new.
    pub flags: LoadFlags,
    /// It is set if the delivery is another tool's history, and no extract.
    import: Option<&'a HistoryFormat>,
    present: Option<Definition<'a>>,
    erased: Option<&'a ErasedKeys>,
}

impl<'a> Basis<'a> {
    /// `present` is the stored table. It fails if the config is not the one that the table was built with.
    pub fn new(rules: &'a Rules, present: Option<Definition<'a>>, mut flags: LoadFlags) -> Result<Self> {
        flags.rekey = match present {
            Some(table) if !flags.init => check_config(rules, table, flags.rekey)?,
            _ => false,
        };
        Ok(Self { rules, flags, import: None, present, erased: None })
    }

    /// With a format, the load creates the table from a history in that format.
    pub fn importing(self, import: Option<&'a HistoryFormat>) -> Self {
        Self { import, ..self }
    }

    /// The load leaves out what has been erased of these keys.
    pub fn without(self, erased: &'a ErasedKeys) -> Result<Self> {
        let has_new_key = |state: &State| !same_names(&state.business_key, &self.rules.business_key);
        if !erased.rules.is_empty() && self.remembered().is_some_and(has_new_key) {
            let fault = "--rekey to another business_key is refused, because the table has erased keys";
            let help = "take them off its list with `pipetree erase --forget`, and erase them again by the new key";
            return Err(Error::config(fault).with_help(help));
        }
        Ok(Self { erased: Some(erased), ..self })
    }

    pub(super) fn erased_rules(&self) -> &'a [ErasureRule] {
        self.erased.map_or(&[], |erased| &erased.rules)
    }

    fn compiler(&self) -> &'static dyn StrategyCompiler {
        compiler(self.rules.strategy.kind())
    }

    /// What the table remembers, unless it starts anew.
    pub fn remembered(&self) -> Option<&'a State> {
        self.present().map(|table| table.state)
    }

    /// The table whose rows and columns the load builds on.
    pub(super) fn table(&self) -> Option<Definition<'a>> {
        if self.compiler().traits().builds_on_stored_rows { self.present() } else { None }
    }

    /// The table that the load's rows take the place of, or are merged into. Under `--init` there is none.
    pub(super) fn present(&self) -> Option<Definition<'a>> {
        if self.flags.init { None } else { self.present }
    }

    /// The highest surrogate key ever given, which outlives `--init`.
    pub(super) fn last_surrogate(&self) -> i64 {
        self.present.map_or(self.flags.surrogates_before, |table| table.state.lasting.last_surrogate)
    }

    pub fn expectation(&self) -> Result<Expectation> {
        if self.import.is_some() {
            return scd2::import::expectation(self);
        }
        let habits = self.remembered().map(|state| state.habits).unwrap_or_default();
        let quarantines = self.rules.checks.quarantines_unreadable;
        let present = self.present().map(|table| types::names(table.columns));
        Ok(Expectation {
            habits,
            source_version: self.remembered().and_then(|state| state.source_version.clone()),
            quarantines,
            erased: self.erased_rules().to_vec(),
            present: present.unwrap_or_default(),
            ..self.compiler().expectation(self)?
        })
    }

    pub fn compile(&self, facts: &LoadFacts<'_>) -> Result<Plan> {
        self.check_none_comes_back(facts)?;
        if self.rules.track_columns().is_empty() {
            return self.compile_as_it_is(facts);
        }
        // From here on, `ignore_columns` has all that `track_columns` leaves out.
        let stored = self.table().map_or(&[][..], |table| table.columns);
        let columns: Vec<_> = facts.delivered.columns.iter().chain(stored).cloned().collect();
        if let Some(name) = self.rules.track_columns().iter().find(|name| types::find(&columns, name).is_none()) {
            return Err(Error::schema(format!("the table has no column `{name}`, which track_columns names"))
                .with_help(did_you_mean(name, facts.delivered.columns.iter().map(|column| column.name.as_str()))));
        }
        let mut rules = self.rules.clone();
        if let Strategy::Scd1 { merge, .. } | Strategy::Scd2 { merge, .. } = &mut rules.strategy {
            merge.ignore_columns = self.rules.ignored_among(&columns);
        }
        Basis { rules: &rules, ..*self }.compile_as_it_is(facts)
    }

    /// A column that `alter` has dropped would give each row a new version, and might store again what has been purged.
    fn check_none_comes_back(&self, facts: &LoadFacts<'_>) -> Result<()> {
        let Some(table) = self.present else { return Ok(()) };
        for dropped in &table.state.dropped_columns {
            if let Some(column) = types::find(&facts.delivered.columns, &dropped.from)
                && types::find(table.columns, &column.name).is_none()
                && !self.rules.pins(&column.name)
            {
                let name = yaml_scalar(&column.name);
                let keep_out = if facts.logic.is_some() {
                    "take it out of the query"
                } else {
                    "list it under `source.exclude_columns`"
                };
                return Err(Error::schema(format!("the column {name} has been dropped, and is still delivered"))
                    .with_help(format!(
                        "{keep_out}; to store it again, pin it: `columns: {{ {name}: {} }}`",
                        types::pin_name(&column.data_type)
                    )));
            }
        }
        Ok(())
    }

    fn compile_as_it_is(&self, facts: &LoadFacts<'_>) -> Result<Plan> {
        let mut plan = match self.import {
            Some(format) => scd2::import::plan(self, facts, format)?,
            None => {
                let mut plan = self.compiler().load(self, facts)?;
                checks::add_queries(&mut plan, &self.rules.checks);
                plan
            }
        };
        let erased = self.erased_rules();
        let delivered = &facts.delivered.columns;
        let stored = self.present.map_or(&[][..], |table| table.columns);
        let mut entering = delivered.clone();
        entering.retain(|column| {
            types::find(&plan.target.columns, &column.name).is_some() && !is_audit_column(&column.name)
        });
        erasure::check_none_is_renamed(erased, self.rules, stored, &entering)?;
        if let Some(said) = erasure::note_on_key_turned_text(erased, stored, delivered) {
            plan.notes.push(Note::warning(Warning::Erasure, said));
        }
        plan.clock = (!plan.foreign.is_empty()).then_some(facts.run_time);
        plan.logic = facts.logic.map(str::to_owned);
        plan.builds_on_stored_rows = self.table().is_some();
        for (name, expression) in self.rules.derived.iter().filter(|_| self.import.is_none()) {
            let sentence = format!("As the extract is read, {name} becomes {expression}.");
            plan.header.push(sentence.clone());
            plan.brief.insert(0, sentence);
        }
        if self.import.is_none() && !facts.reading.is_empty() {
            plan.header.extend(wrap_list("Read with", facts.reading.to_vec()));
            plan.brief.insert(0, format!("The rows are read with {}.", facts.reading.join(", ")));
        }
        plan.explain_inputs();
        Ok(plan)
    }

    /// The state after this load, as far as it is the same for every strategy.
    pub(super) fn next_state(&self, facts: &LoadFacts<'_>) -> State {
        let fresh = State::new(self.rules.strategy.kind());
        let mut state = match self.present {
            None => fresh,
            Some(table) if self.flags.init => fresh.continuing(table.state),
            Some(table) => table.state.clone(),
        };
        if self.flags.undoes_from.is_some() {
            state.dropped_columns = self.present.map(|table| table.state.dropped_columns.clone()).unwrap_or_default();
            state.initialized_at = self.present.and_then(|table| table.state.initialized_at);
            state.last_run_time = None;
            state.last_extract = None;
        } else if self.remembered().is_none() {
            state.initialized_at = facts.date.and(Some(facts.start));
        }
        state.lasting.last_start = Some(facts.start);
        state.lasting.last_surrogate = self.last_surrogate();
        if !self.flags.is_standalone {
            state.last_run_time = state.last_run_time.max(Some(facts.run_time));
        }
        if self.flags.rekey {
            state.rekeyed_at = Some(facts.start);
        }
        state.last_extract = state.last_extract.max(facts.date);
        state.lasting.erasure_list = self.erased.map_or(state.lasting.erasure_list, |erased| erased.number);
        if let Some(dates) = facts.dates {
            state.dates = dates.clone();
        }
        state.habits = facts.habits;
        state.source_version.clone_from(&facts.delivered.source_version);
        state.bookmark.clone_from(&facts.delivered.bookmark);
        state.database = facts.database.map(str::to_owned).or(state.database);
        state.deletion_vectors = self.rules.deletion_vectors.unwrap_or(state.deletion_vectors);
        state
    }
}

fn show_valid_from(column: Option<&str>, is_feed: bool) -> String {
    match column {
        Some(column) => format!("{column} ({})", if is_feed { "a change feed" } else { "a snapshot" }),
        None => "not set".into(),
    }
}

/// Refuses a config without `truncate_when` on a table that may hold truncates, as late rows would get past those.
fn check_keeps_truncates(rules: &Rules, state: &State) -> Result<()> {
    let Some(merge) = rules.strategy.merge().filter(|merge| merge.snapshot.is_none()) else { return Ok(()) };
    if !state.takes_truncates || (merge.truncate_when.is_some() && !rules.strategy.ignores_deletes()) {
        return Ok(());
    }
    let fault =
        "the config has changed: `truncate_when` is gone, and the table's truncates would no longer end late events";
    let help = "put it back, as `truncate_when: 1 = 0` if no further event is a truncate; \
        or drop the rows and load the table anew with --init";
    Err(Error::config(fault).with_help(help))
}

/// Tells whether the key, the sequence or the source of validity is new, which `rekey` allows.
fn check_config(rules: &Rules, table: Definition<'_>, rekey: bool) -> Result<bool> {
    let state = table.state;
    let list = |names: &[String]| format!("[{}]", names.join(", "));
    let difference = |option: &str, stored: &str, configured: &str| {
        let differs = !same_name(stored, configured);
        differs.then(|| format!("{option} is {configured} in the config and {stored} in the table"))
    };

    let mut fixed = Vec::new();
    fixed.extend(difference("strategy", state.strategy.name(), rules.strategy.kind().name()));
    let stored_surrogate = state.surrogate_key.as_deref().unwrap_or("none");
    fixed.extend(difference("surrogate_key", stored_surrogate, rules.surrogate_key().unwrap_or("none")));
    fixed.extend(difference("unknown_member", &state.unknown_member.to_string(), &rules.unknown_member.to_string()));

    let mut movable = Vec::new();
    if !same_names(&state.business_key, &rules.business_key) {
        movable.extend(difference("business_key", &list(&state.business_key), &list(&rules.business_key)));
    }
    movable.extend(difference("sequence_by", &list(&state.sequence_by), &list(rules.sequence_by())));
    let stored_time = show_valid_from(state.valid_from.as_ref().map(|time| time.column.as_str()), state.is_feed());
    let merge = rules.strategy.merge();
    let time = show_valid_from(merge.and_then(|merge| merge.valid_from.as_deref()), merge.is_some_and(Merge::is_feed));
    movable.extend(difference("valid_from", &stored_time, &time));

    if let Some((stored, merge)) =
        state.valid_from.as_ref().zip(merge).filter(|(stored, merge)| stored.is_feed && merge.is_feed())
    {
        let word = |by_sequence| if by_sequence { "sequence" } else { "time" };
        movable.extend(difference("order_by", word(stored.by_sequence), word(merge.is_by_sequence())));
    }

    // In another zone, an event that comes again would be a new one. That cannot be if all times have an offset.
    if let Some((stored, merge)) = state.valid_from.as_ref().zip(merge)
        && merge.valid_from.is_some()
        && types::find(table.columns, &stored.column).is_some_and(|time| time.data_type != types::timestamptz())
    {
        let [stored, configured] = [&stored.zone, &merge.time_zone].map(|zone| zone.as_deref().unwrap_or("UTC"));
        movable.extend(difference("time_zone", stored, configured));
    }

    if let Some(stored) = state.valid_from.as_ref().filter(|stored| stored.is_feed && merge.is_some_and(Merge::is_feed))
    {
        // Which events are repeats depends on the ignored columns, if the time is one of them.
        let deciding = |ignored: &[String]| {
            let mut names: BTreeSet<_> = ignored.iter().map(|name| fold(name)).collect();
            let has_repeats = names.contains(&fold(&stored.column));
            names.retain(|name| has_repeats && types::find(table.columns, name).is_some());
            names
        };
        let ignored = rules.ignored_among(table.columns);
        if deciding(&stored.ignored) != deciding(&ignored) {
            movable.extend(difference("ignore_columns", &list(&stored.ignored), &list(&ignored)));
        }
    }

    if fixed.is_empty() && (movable.is_empty() || rekey) {
        check_keeps_truncates(rules, state)?;
        return Ok(!movable.is_empty());
    }
    let keep = if fixed.is_empty() { "keep the rows under the new key with --rekey, " } else { "" };
    Err(Error::config(format!("the config has changed: {}", [fixed, movable].concat().join("; ")))
        .with_help(format!("change it back, {keep}or drop the rows and load the table anew with --init")))
}
