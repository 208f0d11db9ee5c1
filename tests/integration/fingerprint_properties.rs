//! Random histories, each loaded with fingerprints and without. Nobody can tell the two tables apart.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::{Index, select, subsequence};
use serde_json::{Value, json};

use crate::rounds::rounds;
use crate::support::dates::date;
use crate::support::{Output, Project};

const FOLDER: &str = "warehouse/bronze/t/_fingerprints";
/// It is drawn with the settings of `source`, and stands beside that.
const PIN: &str = "columns: { note: string }";
const COLUMNS: [&str; 7] = ["id", "region", "amount", "seq", "note", "op", "extra"];

/// The settings that a running table may change without `--rekey`.
#[derive(Debug, Clone)]
struct Settings {
    source: Vec<&'static str>,
    merge: Vec<&'static str>,
    check: &'static str,
}

fn settings() -> impl Strategy<Value = Settings> {
    let source = vec!["where: amount <> 3", "on_bad_row: quarantine", "exclude_columns: [extra]", PIN];
    let merge = vec!["ignore_columns: [note]", "delete_when: op = 'D'", "on_duplicates: resolve"];
    let checks = vec![
        "",
        "",
        "small: { expect: amount < 8, on_failure: quarantine }",
        "small: { expect: amount < 8, on_failure: warn }",
        "young: { expect: \"amount > date_part('day', current_date) - 4\", on_failure: quarantine }",
        "few: { query: few.sql, on_failure: warn }",
    ];
    (subsequence(source, 0..=2), subsequence(merge, 0..=3), select(checks))
        .prop_map(|(source, merge, check)| Settings { source, merge, check })
}

#[derive(Debug, Clone)]
struct Table {
    format: &'static str,
    keys: &'static str,
    merge: Vec<&'static str>,
    has_vectors: bool,
}

fn table() -> impl Strategy<Value = Table> {
    let snapshot = "snapshot: true, snapshot_max_missing_ratio: 0.4";
    let manner =
        vec![vec![], vec![snapshot], vec![snapshot], vec![snapshot], vec![snapshot, "snapshot_scope: [region]"]];
    let keys = vec![
        "business_key: [id], strategy: scd1",
        "business_key: [id], strategy: scd2",
        "business_key: [region, id], strategy: scd2",
        "business_key: [id], strategy: scd2, surrogate_key: sk, unknown_member: true",
    ];
    (select(vec!["csv", "csv", "json"]), select(keys), select(manner), any::<bool>(), any::<bool>()).prop_map(
        |(format, keys, mut merge, has_sequence, has_vectors)| {
            merge.extend(has_sequence.then_some("sequence_by: [seq]"));
            Table { format, keys, merge, has_vectors }
        },
    )
}

/// What happens to one line of yesterday's extract.
#[derive(Debug, Clone)]
enum Edit {
    Set(usize, &'static str),
    Remove,
    /// It comes twice, and the copy may have another amount.
    Repeat(Option<&'static str>),
    NewKey,
    MoveToTop,
}

fn edit() -> impl Strategy<Value = Edit> {
    let values = vec![
        (0, ""),
        (1, "south"),
        (2, "3"),
        (2, "5"),
        (2, "9"),
        (2, "N/A"),
        (2, "2.5"),
        (2, "many"),
        (3, "0"),
        (3, "7"),
        (4, "a, b\nc"),
        (4, "__debezium_unavailable_value"),
        (5, "D"),
        (5, "U"),
        (6, "y"),
    ];
    prop_oneof![
        8 => select(values).prop_map(|(column, value)| Edit::Set(column, value)),
        2 => Just(Edit::Remove),
        3 => proptest::option::of(Just("6")).prop_map(Edit::Repeat),
        2 => Just(Edit::NewKey),
        1 => Just(Edit::MoveToTop),
    ]
}

#[derive(Debug, Clone)]
enum Event {
    /// The next day's extract. With `is_back`, the edits are to the first one, so that old records return.
    Deliver {
        edits: Vec<(Index, Edit)>,
        is_back: bool,
    },
    AddColumn,
    Configure(Settings),
    Restore,
    Redo,
    Vacuum,
    Erase(usize, bool),
    LoseFile(Index),
    FlipBit(Index, Index),
    /// The files get the bytes that they had at the start.
    PutBackOldFiles,
}

fn event() -> impl Strategy<Value = Event> {
    let edits = proptest::collection::vec((any::<Index>(), edit()), 0..4);
    prop_oneof![
        24 => (edits, prop::bool::weighted(0.2)).prop_map(|(edits, is_back)| Event::Deliver { edits, is_back }),
        1 => Just(Event::AddColumn),
        3 => settings().prop_map(Event::Configure),
        1 => Just(Event::Restore),
        1 => Just(Event::Redo),
        1 => Just(Event::Vacuum),
        2 => (1..6_usize, any::<bool>()).prop_map(|(id, is_whole)| Event::Erase(id, is_whole)),
        1 => any::<Index>().prop_map(Event::LoseFile),
        1 => (any::<Index>(), any::<Index>()).prop_map(|(file, bit)| Event::FlipBit(file, bit)),
        1 => Just(Event::PutBackOldFiles),
    ]
}

type Line = Vec<String>;

fn line_of(id: usize) -> Line {
    let region = if id.is_multiple_of(3) { "east" } else { "north" };
    [&id.to_string(), region, &(id % 3 + 4).to_string(), "1", "fine", "I", "x"].map(str::to_owned).to_vec()
}

fn text_of(lines: &[Line], format: &str, has_more: bool) -> String {
    let mut names = COLUMNS.to_vec();
    names.extend(has_more.then_some("more"));
    let mut text = if format == "csv" { names.join(",") + "\n" } else { String::new() };
    for line in lines {
        let fields = line.iter().map(String::as_str).chain(has_more.then_some("m"));
        if format == "csv" {
            let quoted = |field: &str| if field.contains(',') { format!("\"{field}\"") } else { field.to_owned() };
            text += &Vec::from_iter(fields.map(quoted)).join(",");
        } else {
            let value = |field: &str| match field {
                "" | "N/A" => Value::Null,
                _ => serde_json::from_str(field).unwrap_or_else(|_| json!(field)),
            };
            text += &Value::from_iter(names.iter().copied().zip(fields.map(value))).to_string();
        }
        text.push('\n');
    }
    text
}

/// One history in two projects, of which the first has fingerprints.
struct Twins {
    table: Table,
    projects: [Project; 2],
    lines: Vec<Line>,
    has_more: bool,
    day: usize,
    first_file: Option<Vec<u8>>,
    passed_over: i64,
}

impl Twins {
    fn new(table: Table) -> Self {
        let projects =
            [(); 2].map(|()| Project::empty().with_thresholds("fingerprint_rows=1,chunk_bytes=64,batch_rows=4"));
        let lines = (1..=10).map(line_of).collect();
        Self { table, projects, lines, has_more: false, day: 0, first_file: None, passed_over: 0 }
    }

    fn configure(&self, settings: &Settings) {
        let Table { format, keys, merge, has_vectors } = &self.table;
        let (pins, source): (Vec<_>, Vec<_>) = settings.source.iter().partition(|setting| **setting == PIN);
        let source = [vec!["system: erp"], source].concat().join(", ");
        let keys = [vec![*keys], pins].concat().join(", ");
        let merge = [&merge[..], &settings.merge].concat().join(", ");
        let checks = settings.check;
        let config = format!(
            "systems: {{ erp: {{ type: {format}, path: 'in/{{date}}.{format}' }} }}\n\
             bronze: {{ tables: {{ t: {{ source: {{ {source} }}, {keys}, merge: {{ {merge} }}, checks: {{ {checks} }}, \
             max_quarantined_ratio: 0.5, deletion_vectors: {has_vectors} }} }} }}"
        );
        for project in &self.projects {
            project.write("pipeline.yaml", &config);
            project.write("few.sql", "SELECT id FROM result WHERE amount = 5");
        }
    }

    /// Runs a command in both, and holds what they say and what they then have against each other.
    fn run(&mut self, command: impl Fn(&Project, &str) -> Output) -> bool {
        let [with, without] = [(&self.projects[0], ""), (&self.projects[1], "fingerprints")];
        let (one, other) = (command(with.0, with.1), command(without.0, without.1));
        let (records, passed_over) = records_of(&one);
        self.passed_over += passed_over;
        assert_eq!((one.code, records, 0), (other.code, records_of(&other).0, records_of(&other).1));
        let is_broken =
            ["IoError", "InternalError", "stopped unexpectedly"].iter().any(|text| one.stderr.contains(text));
        assert!(matches!(one.code, Some(0 | 1)) && !is_broken, "{}", one.stderr);
        assert_eq!(contents_of(with.0), contents_of(without.0));
        one.code == Some(0)
    }

    fn deliver(&mut self, edits: &[(Index, Edit)], is_back: bool) {
        let before = self.lines.clone();
        if is_back {
            self.lines = (1..=10).map(line_of).collect();
        }
        for (place, edit) in edits {
            let at = place.index(self.lines.len());
            match edit {
                Edit::Set(column, value) => (*value).clone_into(&mut self.lines[at][*column]),
                Edit::Remove if self.lines.len() > 1 => drop(self.lines.remove(at)),
                Edit::Remove | Edit::MoveToTop => self.lines[..=at].rotate_right(1),
                Edit::Repeat(amount) => {
                    let mut copy = self.lines[at].clone();
                    copy[2] = amount.map_or(copy[2].clone(), str::to_owned);
                    self.lines.push(copy);
                }
                Edit::NewKey => self.lines.insert(at, line_of(20 + self.day)),
            }
        }
        self.day += 1;
        let name = format!("in/{}.{}", date(self.day), self.table.format);
        for project in &self.projects {
            project.write(&name, text_of(&self.lines, self.table.format, self.has_more));
        }
        // An extract that is refused is taken away, so that the history goes on.
        if !self.run(|project, disabled| project.apply_without(disabled, &[])) {
            self.projects.iter().for_each(|project| project.remove_file(&name));
            self.lines = before;
        }
        let project = &self.projects[0];
        self.first_file = self.first_file.take().or(project.files(FOLDER).first().map(|name| project.read_bytes(name)));
    }

    fn play(&mut self, event: &Event) {
        let project = &self.projects[0];
        let files = project.files(FOLDER);
        let earlier = date(self.day.saturating_sub(1).max(1));
        match event {
            Event::Deliver { edits, is_back } => self.deliver(edits, *is_back),
            Event::AddColumn => self.has_more = !self.has_more,
            Event::Configure(settings) => self.configure(settings),
            Event::Restore => _ = self.run(|project, _| project.run(&["restore", "--to-run", "r1"])),
            Event::Redo => {
                _ = self.run(|project, disabled| project.apply_without(disabled, &["--redo-from", &earlier]))
            }
            Event::Vacuum => _ = self.run(|project, _| project.run(&["vacuum", "--retain", "0s"])),
            Event::Erase(id, is_whole) => {
                let key = format!("id={id}");
                let columns: &[_] = if *is_whole { &[] } else { &["--columns", "note"] };
                if self.run(|project, _| project.run(&[&["erase", "t", "--key", &key], columns].concat())) {
                    assert_eq!(self.projects[0].files(FOLDER), [""; 0]);
                }
            }
            _ if files.is_empty() => {}
            Event::LoseFile(file) => project.remove_file(&files[file.index(files.len())]),
            Event::FlipBit(file, bit) => {
                let mut bytes = project.read_bytes(&files[file.index(files.len())]);
                let bit = bit.index(8 * bytes.len());
                bytes[bit / 8] ^= 1 << (bit % 8);
                project.write(&files[file.index(files.len())], bytes);
            }
            Event::PutBackOldFiles => {
                files.iter().for_each(|name| project.write(name, self.first_file.clone().unwrap_or_default()));
            }
        }
    }
}

/// The records of a run without what differs between any two, and how many records they have passed over.
fn records_of(done: &Output) -> (Vec<String>, i64) {
    let mut run: Value = serde_json::from_str(&done.stdout).unwrap_or_default();
    let mut passed_over = 0;
    let mut records = Vec::new();
    let ids = regex::Regex::new(r"\d{15}").unwrap();
    for record in run["tables"].as_array_mut().into_iter().flatten().filter_map(Value::as_object_mut) {
        passed_over += record.remove("passed_over").unwrap().as_i64().unwrap();
        record.retain(|name, _| !name.ends_with("_at") && !name.ends_with("_ms"));
        records.push(ids.replace_all(&json!(record).to_string(), "ID").into_owned());
    }
    (records, passed_over)
}

/// The table and its quarantine. A run's id is given as its rank.
fn contents_of(project: &Project) -> Vec<Vec<String>> {
    let queries = [
        "SELECT * EXCLUDE (_inserted_at, _updated_at, _execution_id), dense_rank() OVER (ORDER BY _execution_id) AS run FROM t",
        "SELECT reason, file, line, row FROM _meta.quarantine",
    ];
    let answers = queries.map(|sql| project.run(&["query", sql, "--format", "json"]));
    answers.into_iter().filter(|done| done.code == Some(0)).map(Output::lines).collect()
}

fn fingerprints_change_no_row_count_or_note(config: ProptestConfig) {
    let passed_over = Cell::new(0);
    let cases = i64::from(config.cases);
    proptest!(config, |(table in table(), first in settings(), events in proptest::collection::vec(event(), 6..12))| {
        let mut twins = Twins::new(table);
        twins.configure(&first);
        twins.deliver(&[], false);
        prop_assert_eq!(contents_of(&twins.projects[0]).len(), 2);
        events.iter().for_each(|event| twins.play(event));
        twins.projects[0].run(&["verify"]).ok();
        passed_over.set(passed_over.get() + twins.passed_over);
    });
    assert!(passed_over.get() >= 5 * cases, "only {} records were passed over", passed_over.get());
}
rounds!(fingerprints_change_no_row_count_or_note, quick = 3, long = 24);
