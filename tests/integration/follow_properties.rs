//! The law: after any order of deliveries, corrections and redos, each table is what a clean load of the files gives.
//!
//! A step may be refused for a past that is gone. Then it leaves the table as it was, and a redo from the first date mends that.

use std::collections::BTreeMap;
use std::fmt::Write;

use proptest::prelude::*;

use crate::rounds::rounds;
use crate::support::dates::date;
use crate::support::{Output, Project, copy_folder};

const DAYS: usize = 4;
const TABLES: [&str; 7] = ["a", "b", "joined", "dim", "fact", "priced", "gains"];
const SNAPSHOT: &str = "snapshot: true, snapshot_max_missing_ratio: 1, snapshot_allow_empty: true";

/// How the first parent merges. Its extracts have a sequence `n`, a time `t` and a scope `s`, which all change with the day.
#[derive(Debug, Clone, Copy, PartialEq)]
enum FirstParent {
    Plain,
    IgnoredSequence,
    IgnoredTime,
    IgnoredScope,
    /// It ignores `n`, and its follower makes a version of each.
    TrackedByFollower,
    Feed,
}

impl FirstParent {
    const ALL: [Self; 6] = [
        Self::Plain,
        Self::IgnoredSequence,
        Self::IgnoredTime,
        Self::IgnoredScope,
        Self::TrackedByFollower,
        Self::Feed,
    ];

    fn keys(self) -> String {
        let (merge, excluded) = match self {
            Self::Plain => (SNAPSHOT.to_owned(), "n, t, s"),
            Self::IgnoredSequence => (format!("{SNAPSHOT}, sequence_by: [n], ignore_columns: [n]"), "t, s"),
            Self::IgnoredTime => (format!("{SNAPSHOT}, valid_from: t, ignore_columns: [t]"), "n, s"),
            Self::IgnoredScope => (format!("{SNAPSHOT}, snapshot_scope: [s], ignore_columns: [s]"), "n, t"),
            Self::TrackedByFollower => (format!("{SNAPSHOT}, ignore_columns: [n]"), "t, s"),
            Self::Feed => ("valid_from: t, ignore_columns: [t]".to_owned(), "n, s"),
        };
        let on_changed_past = if self == Self::Feed { ", on_changed_past: redo" } else { "" };
        format!("source: {{ system: erp{on_changed_past}, exclude_columns: [{excluded}] }}, merge: {{ {merge} }}")
    }
}

/// The strategy of the second parent, with the query for its present rows and whether its past outlives `vacuum`.
const SECOND_PARENTS: [(&str, &str, bool); 5] = [
    (
        "source: { system: erp, on_changed_past: redo }, strategy: append",
        "SELECT id, max(v) || count(*) AS v FROM b GROUP BY id",
        true,
    ),
    ("strategy: timeline", "SELECT id, v FROM b WHERE to_timestamp = (SELECT max(to_timestamp) FROM b)", true),
    ("strategy: scd2, business_key: [id]", "SELECT id, v FROM b WHERE _is_current", true),
    ("strategy: scd1, business_key: [id]", "SELECT id, v FROM b", false),
    ("source: { system: erp, allow_empty: true }, strategy: replace", "SELECT id, v FROM b", false),
];

#[derive(Debug, Clone)]
enum Happening {
    /// A new, late or corrected file. With `is_heeded` the advice to redo is followed at once.
    Deliver {
        parent: usize,
        day: usize,
        values: Vec<Option<char>>,
        is_heeded: bool,
    },
    Redo {
        table: Option<usize>,
        day: usize,
    },
    Restore {
        table: Option<usize>,
        run: prop::sample::Index,
    },
    Vacuum,
    /// The undated parent gets another value.
    NewRate,
    EraseMail,
    /// The dimension's key gains a column.
    Rekey,
}

fn happening() -> impl Strategy<Value = Happening> {
    let values = prop::collection::vec(prop::option::weighted(0.7, prop::char::range('p', 'q')), 3);
    let table = || prop::option::weighted(0.7, 0..TABLES.len());
    prop_oneof![
        7 => (0..2_usize, 1..=DAYS, values, any::<bool>())
            .prop_map(|(parent, day, values, is_heeded)| Happening::Deliver { parent, day, values, is_heeded }),
        2 => (table(), 1..=DAYS).prop_map(|(table, day)| Happening::Redo { table, day }),
        2 => (table(), any::<prop::sample::Index>()).prop_map(|(table, run)| Happening::Restore { table, run }),
        2 => Just(Happening::Vacuum),
        2 => Just(Happening::NewRate),
        1 => Just(Happening::EraseMail),
        1 => Just(Happening::Rekey),
    ]
}

#[derive(Debug, Clone, Copy)]
struct Pipeline {
    first_parent: FirstParent,
    second_parent: usize,
    is_rekeyed: bool,
}

impl Pipeline {
    fn configure(self, project: &Project) {
        let (strategy, present_rows, _) = SECOND_PARENTS[self.second_parent];
        let pins = "columns: { id: bigint, v: string }";
        let history = format!("strategy: scd2, {pins}, merge: {{ {SNAPSHOT} }}");
        let tracked = if self.first_parent == FirstParent::TrackedByFollower { "v || n" } else { "v" };
        let joined = format!(
            "SELECT coalesce(x.id, y.id) AS id, concat(x.v, '/', y.v) AS v, x.mail \
             FROM (SELECT id, {tracked} AS v, mail FROM a WHERE _is_current) AS x FULL JOIN ({present_rows}) AS y ON x.id = y.id"
        );
        let key = if self.is_rekeyed { "id, part" } else { "id" };
        let priced = "SELECT date_part('day', current_date) AS day, rate, (SELECT count(*) FROM a WHERE _is_current) AS keys FROM rate";
        let gains = if self.first_parent == FirstParent::Feed {
            "SELECT id, v FROM new_rows(a)"
        } else if strategy.contains("append") || strategy.contains("replace") {
            "SELECT id, v FROM new_rows(b)"
        } else {
            "SELECT CAST(day AS BIGINT) AS id, CAST(keys AS VARCHAR) AS v FROM new_rows(priced)"
        };
        project.configure_dated(&[
            ("a", &format!("strategy: scd2, business_key: [id], {pins}, {}", self.first_parent.keys()), None),
            ("b", &format!("{strategy}, {pins}"), None),
            ("rate", "source: { system: undated }, strategy: replace", None),
            ("joined", &format!("{history}, business_key: [id]"), Some(&joined)),
            (
                "dim",
                &format!("{history}, business_key: [{key}], surrogate_key: sk, unknown_member: true"),
                Some("SELECT id, 0 AS part, v FROM joined WHERE _is_current AND v <> 'q/'"),
            ),
            (
                "fact",
                "strategy: replace",
                Some("SELECT id, count(*) AS versions, max(_valid_from) AS since FROM all_versions(dim) GROUP BY id"),
            ),
            ("priced", "strategy: append", Some(priced)),
            ("gains", "strategy: append", Some(gains)),
        ]);
    }

    /// Whether any state of its tables can be had from their own rows.
    fn keeps_its_past(self) -> bool {
        matches!(self.first_parent, FirstParent::Plain | FirstParent::Feed)
            && SECOND_PARENTS[self.second_parent].2
            && !self.is_rekeyed
    }
}

/// `rows` are those of `id,v`, with spaces between them. The first parent's get their other columns.
fn deliver(project: &Project, parent: usize, day: usize, rows: &str) {
    if parent == 1 {
        return project.deliver("b", &[(day, rows)]);
    }
    let mut extract = "id,v,mail,n,t,s\n".to_owned();
    for (at, row) in rows.split_whitespace().enumerate() {
        writeln!(extract, "{row},m{},{day},{}T00:00:00Z,{}", &row[..1], date(day), (at + day) % 2).unwrap();
    }
    project.write(&format!("in/a_{}.csv", date(day)), extract);
}

fn erase_mail(project: &Project) {
    project.run(&["erase", "a", "--key", "id=2", "--columns", "mail", "--with-dependents", "--force"]).ok();
}

/// All rows and their validity, without stamps and surrogate keys.
fn contents(project: &Project) -> Vec<Vec<String>> {
    vec![
        project.versions("a", "id, v, mail, _is_deleted, _is_current"),
        project.query("SELECT id, v FROM b"),
        project.versions("joined", "id, v, mail, _is_deleted, _is_current"),
        project.versions("dim", "id, v, _is_deleted, _is_current"),
        project.query("SELECT id, versions, since FROM fact"),
        project.query("SELECT day, keys FROM priced"),
        project.query("SELECT id, v FROM gains"),
    ]
}

fn says_past_is_gone(done: &Output) -> bool {
    done.stderr.contains("vacuum has removed") || done.stderr.contains("an erasure has removed")
}

struct Story {
    project: Project,
    pipeline: Pipeline,
    /// Some table could not be redone, or gave up following its past, because what it needed had been removed.
    has_met_lost_past: bool,
    has_erased: bool,
    /// The one in the undated parent's extract.
    rate: usize,
    /// The one that `priced` has for each day.
    rates: BTreeMap<usize, usize>,
}

impl Story {
    fn note(&mut self, done: &Output) {
        // A file that is left out fails its table until it is taken in. Nothing else may fail, but for a lost past.
        let is_fault = |line: &str| line.starts_with("error: ") && !line.contains("LeftOutError");
        let has_failed = done.stderr.lines().any(is_fault);
        assert!(!has_failed || says_past_is_gone(done), "{}", done.stderr);
        assert_eq!(done.code, Some(i32::from(has_failed || done.stderr.contains("LeftOutError"))), "{}", done.stderr);
        self.has_met_lost_past |= has_failed || done.stdout.contains("keeps what it has before");
    }

    fn read_rates(&self) -> BTreeMap<usize, usize> {
        let numbers = |row: &String| row.split(" | ").map(|number| number.parse().unwrap()).collect::<Vec<usize>>();
        self.project.query("SELECT day, rate FROM priced").iter().map(numbers).map(|row| (row[0], row[1])).collect()
    }

    /// A day that is redone keeps its rate, and one that comes among such days gets that of the day before it.
    fn check_rates(&mut self) {
        let (now, stored_rate) = (self.read_rates(), self.project.query("SELECT rate FROM rate")[0].parse().unwrap());
        for (day, rate) in &now {
            let is_redone = self.rates.range(day..).next().is_some();
            let replaced = self.rates.range(..=day).next_back().or(self.rates.first_key_value());
            let expected = replaced.filter(|_| is_redone).map_or(stored_rate, |(_, rate)| *rate);
            assert_eq!(*rate, expected, "day {day} of {now:?}, after {:?}", self.rates);
        }
        self.rates = now;
    }

    fn files_of(&self, table: &str) -> Vec<String> {
        self.project.files(&format!("warehouse/bronze/{table}"))
    }

    fn apply(&mut self, table: Option<usize>, flags: &[&str]) -> Output {
        let mut arguments = table.map_or(Vec::new(), |table| vec!["--select", TABLES[table]]);
        arguments.extend(flags);
        arguments.extend(self.pipeline.is_rekeyed.then_some("--rekey"));
        let before = TABLES.map(|table| self.files_of(table));
        let done = self.project.apply(&arguments);
        self.note(&done);
        for (name, files) in TABLES.iter().zip(before) {
            let is_refusal =
                |line: &str| line.starts_with(&format!("error: bronze.{name}")) && !line.contains("LeftOut");
            if done.stderr.lines().any(is_refusal) {
                assert_eq!(self.files_of(name), files, "{}", done.stderr);
            }
        }
        if self.rate > 1 {
            self.check_rates();
        }
        done
    }

    /// Applies, redoes each parent from the date that its error names, and lets the other tables follow.
    fn heed_advice(&mut self) {
        let advice = regex::Regex::new(r"--select bronze\.(\w) --redo-from ([\d-]+)` takes it in").unwrap();
        let errors = self.apply(None, &[]).stderr;
        let mut has_redone = false;
        for (parent, name) in TABLES[..2].iter().enumerate() {
            let dates = advice.captures_iter(&errors).filter(|found| &found[1] == *name);
            if let Some(from) = dates.map(|found| found[2].to_owned()).min() {
                self.apply(Some(parent), &["--redo-from", &from]);
                has_redone = true;
            }
        }
        if has_redone {
            self.apply(None, &[]);
        }
    }

    fn tell(&mut self, happening: &Happening) {
        match happening {
            Happening::Deliver { parent, day, values, is_heeded } => {
                let rows: Vec<_> =
                    (1..).zip(values).filter_map(|(id, value)| Some(format!("{id},{}", (*value)?))).collect();
                deliver(&self.project, *parent, *day, &rows.join(" "));
                if *is_heeded { self.heed_advice() } else { _ = self.apply(None, &[]) }
            }
            Happening::Redo { table, day } => _ = self.apply(*table, &["--redo-from", &date(*day)]),
            Happening::Restore { table, run } => {
                let runs = self.project.query("SELECT DISTINCT _execution_id || '' FROM _meta.pipeline_run_log");
                let mut command = vec!["restore", "--to-run", run.get(&runs).as_str()];
                let restored = table.map_or(TABLES.join(","), |table| TABLES[table].to_owned());
                command.extend(["--select", &restored]);
                let done = self.project.run(&command);
                assert!(done.code == Some(0) || says_past_is_gone(&done), "{}", done.stderr);
                self.rates = self.read_rates();
            }
            Happening::Vacuum => _ = self.project.run(&["vacuum", "--retain", "0s"]).ok(),
            Happening::NewRate => {
                (self.rates, self.rate) = (self.read_rates(), self.rate + 1);
                self.project.write("in/rate.csv", format!("rate\n{}\n", self.rate));
            }
            Happening::EraseMail => {
                erase_mail(&self.project);
                self.has_erased = true;
            }
            Happening::Rekey => {
                self.pipeline.is_rekeyed = true;
                self.pipeline.configure(&self.project);
            }
        }
    }
}

fn any_story_ends_in_the_rows_and_validity_of_a_clean_load(config: ProptestConfig) {
    proptest!(config, |(
        first_parent in prop::sample::select(&FirstParent::ALL[..]),
        second_parent in 0..SECOND_PARENTS.len(),
        happenings in prop::collection::vec(happening(), 4..9)
    )| {
        let pipeline = Pipeline { first_parent, second_parent, is_rekeyed: false };
        let project = Project::empty();
        pipeline.configure(&project);
        deliver(&project, 0, 2, "1,p 2,q");
        deliver(&project, 0, 3, "1,q 2,q");
        deliver(&project, 1, 3, "1,p");
        project.write("in/rate.csv", "rate\n1\n");
        project.apply(&[]).ok();

        let mut story = Story { project, pipeline, has_met_lost_past: false, has_erased: false, rate: 1, rates: BTreeMap::new() };
        for happening in &happenings {
            story.tell(happening);
        }
        story.heed_advice();
        if story.has_met_lost_past {
            let can_lose_past = !story.pipeline.keeps_its_past() || story.rate > 1;
            prop_assert!(can_lose_past, "no past is lost that the rows themselves keep");
            story.project.apply(&["--redo-from", &date(1), "--current-parents", "--rekey"]).ok();
        }

        let clean = Project::empty();
        story.pipeline.configure(&clean);
        copy_folder(&story.project.path("in"), &clean.path("in"));
        clean.apply(&[]).ok();
        if story.has_erased {
            erase_mail(&clean);
        }
        prop_assert_eq!(contents(&story.project), contents(&clean));
        story.project.run(&["verify"]).ok();
    });
}
rounds!(any_story_ends_in_the_rows_and_validity_of_a_clean_load, quick = 1, long = 10);
