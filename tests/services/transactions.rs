//! Random transactions go on while the tables are loaded. What the server shows after each commit is the truth.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::replication::{lives_in, long};
use crate::support::database::Database;
use crate::support::sessions::Sessions;

const WRITERS: usize = 3;
const KEYS_OF_A_WRITER: usize = 5;
/// What is compared of a row. Both engines read this alike.
const VALUE: &str = "concat(v, ':', substr(md5(coalesce(body, '')), 1, 4), ':', extra)";

struct Workload {
    sessions: Sessions,
    random: TestRng,
    is_open: [bool; WRITERS],
    has_extra: bool,
    statements: usize,
    /// The value of each key after each commit.
    states: Vec<BTreeMap<String, String>>,
}

impl Workload {
    fn below(&mut self, limit: usize) -> usize {
        self.random.next_u32() as usize % limit
    }

    fn value(&self) -> String {
        if self.has_extra { VALUE.to_owned() } else { VALUE.replace(", extra", "") }
    }

    fn note_commit(&mut self) {
        let rows = self.sessions.rows(&format!("SELECT id, {} FROM t", self.value()));
        self.states.push(
            rows.iter()
                .map(|row| row.split_once(" | ").unwrap())
                .map(|(id, value)| (id.into(), value.into()))
                .collect(),
        );
    }

    fn end(&mut self, writer: usize, word: &str) {
        if std::mem::take(&mut self.is_open[writer]) {
            self.sessions.run_in(writer + 1, word);
            self.note_commit();
        }
    }

    fn commit_all(&mut self) {
        (0..WRITERS).for_each(|writer| self.end(writer, "COMMIT"));
    }

    /// Each writer has keys of its own, so that none waits for another. The first one's transactions are long.
    fn step(&mut self) {
        let writer = self.below(WRITERS);
        let [key, other] = [(); 2].map(|()| writer * 10 + self.below(KEYS_OF_A_WRITER));
        self.statements += 1;
        let number = self.statements;
        let statement = match self.below(if writer == 0 { 60 } else { 12 }) {
            0..=2 => return self.end(writer, "COMMIT"),
            3 => return self.end(writer, "ROLLBACK"),
            choice => match choice % 8 {
                0 | 1 => format!(
                    "INSERT INTO t (id, v, body) VALUES ({key}, 'i{number}', {}) ON CONFLICT DO NOTHING",
                    long(number)
                ),
                2 => format!("UPDATE t SET body = {} WHERE id = {key}", long(number)),
                3 => format!("DELETE FROM t WHERE id = {key}"),
                4 => format!(
                    "UPDATE t SET id = {other} WHERE id = {key} AND NOT EXISTS (SELECT FROM t WHERE id = {other})"
                ),
                5 => format!("SAVEPOINT s; UPDATE t SET v = 'never' WHERE id = {key}; ROLLBACK TO s"),
                6 if self.has_extra => format!("UPDATE t SET extra = {number} WHERE id = {key}"),
                _ => format!("UPDATE t SET v = 'u{number}' WHERE id = {key}"),
            },
        };
        if !std::mem::replace(&mut self.is_open[writer], true) {
            self.sessions.run_in(writer + 1, "BEGIN");
        }
        self.sessions.run_in(writer + 1, &statement);
    }

    /// Statements that need the table to themselves.
    fn alone(&mut self, sql: &str) {
        self.commit_all();
        self.sessions.run(sql);
        self.has_extra |= sql.contains("extra");
        self.note_commit();
    }

    /// Each key's life from the state with this number on, in the form of [`lives_in`].
    fn lives_from(&self, first: usize) -> Vec<String> {
        let mut lives = BTreeMap::<_, Vec<&str>>::new();
        for state in &self.states[first..] {
            for id in state.keys() {
                lives.entry(id).or_default();
            }
            for (id, life) in &mut lives {
                life.push(state.get(*id).map_or("gone", String::as_str));
                life.dedup();
            }
        }
        let mut lines: Vec<_> = lives.iter().map(|(id, life)| format!("{id} | {}", life.join(" "))).collect();
        lines.sort();
        lines
    }
}

fn set_up(seed: u8) -> (Database, Workload) {
    let database = Database::postgres(&[]);
    let mut sessions = database.sessions();
    sessions.run(
        "CREATE TABLE t (id int PRIMARY KEY, v text, body text, at timestamptz, version bigint); CREATE SEQUENCE version;
         CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.at = now(); NEW.version = nextval('version'); RETURN NEW; END $$;
         CREATE TRIGGER stamp BEFORE INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION stamp();
         INSERT INTO t (id, v) VALUES (99, 'stays'); CREATE PUBLICATION history FOR TABLE t",
    );
    let snapshot = "merge: { snapshot: true, snapshot_max_missing_ratio: 1 }";
    let config = format!(
        "systems:
  erp: {{ type: database, driver: '{driver}', uri: '{}' }}
  plain: {{ type: database, driver: '{driver}', uri: '{}' }}
defaults: {{ deletion_vectors: {} }}
bronze:
  tables:
    logged: {{ source: {{ system: erp, object: t, replication: {{ publication: history }} }}, business_key: [id], strategy: scd2 }}
    latest: {{ source: {{ system: erp, object: t, replication: {{ publication: history }} }}, business_key: [id], strategy: scd1 }}
    by_time: {{ source: {{ system: erp, object: t, incremental: {{ cursor: at }} }}, business_key: [id], strategy: scd2, {snapshot} }}
    by_number: {{ source: {{ system: erp, object: t, incremental: {{ cursor: version }} }}, business_key: [id], strategy: scd1, {snapshot} }}
    unprivileged: {{ source: {{ system: plain, object: t, incremental: {{ cursor: at }} }}, business_key: [id], strategy: scd2, {snapshot} }}",
        database.uri,
        database.reader(),
        seed % 2 == 1,
        driver = database.driver,
    );
    database.project.write("pipeline.yaml", config);
    let random = TestRng::from_seed(RngAlgorithm::ChaCha, &[seed; 32]);
    let mut workload =
        Workload { sessions, random, is_open: [false; WRITERS], has_extra: false, statements: 0, states: Vec::new() };
    workload.note_commit();
    (database, workload)
}

/// One run, while the writers go on. `interruption` is a statement that comes at some time during it.
fn apply_beside(database: &Database, workload: &mut Workload, interruption: Option<&str>) {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let run = scope.spawn(|| {
            let run = database.project.apply(&[]);
            is_done.store(true, SeqCst);
            run
        });
        let interrupted_at = workload.below(30);
        let enough_states = workload.states.len() + 7;
        for step in 0.. {
            match interruption {
                Some(sql) if step == interrupted_at => workload.alone(sql),
                _ => workload.step(),
            }
            if step >= 30 && workload.states.len() >= enough_states && is_done.load(SeqCst) {
                break;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        run.join().unwrap().ok();
    });
}

fn loads_have_what_was_committed(seed: u8) {
    let (database, mut workload) = set_up(seed);
    let project = &database.project;
    let truncate = "TRUNCATE t; INSERT INTO t (id, v) VALUES (99, 'again')";
    let mut after_first_run = None;
    for interruption in [None, None, Some(truncate), Some("ALTER TABLE t ADD COLUMN extra int"), None] {
        apply_beside(&database, &mut workload, interruption);
        after_first_run.get_or_insert(workload.states.len());

        // Transactions may still be open during a quiet run.
        project.apply(&[]).ok();
        let value = workload.value();
        let truth = workload.sessions.rows(&format!("SELECT id, {value} FROM t"));
        for table in ["logged", "latest", "by_time", "by_number", "unprivileged"] {
            let is_active = if ["latest", "by_number"].contains(&table) { "NOT _is_deleted" } else { "_is_current" };
            assert_eq!(
                project.query(&format!("SELECT id, {value} AS v FROM {table} WHERE {is_active}")),
                truth,
                "{table}, seed {seed}"
            );
        }
    }
    workload.commit_all();
    project.apply(&[]).ok();

    // The history begins at some commit during the first run. A write of the same values has only moved the cursors.
    let without_repeats = |life: &String| {
        let mut words: Vec<_> = life.split(' ').collect();
        words.dedup();
        words.join(" ")
    };
    let lives: Vec<_> = lives_in(project, "logged", VALUE).iter().map(without_repeats).collect();
    let is_whole = (0..after_first_run.unwrap()).any(|first| workload.lives_from(first) == lives);
    assert!(is_whole, "seed {seed}: {lives:#?}\nis no end of {:#?}", workload.lives_from(0));
    assert!(workload.states.len() > 30, "{}", workload.states.len());
    project.run(&["verify"]).ok();
}

#[test]
fn the_loads_have_what_was_committed() {
    let seeds = std::env::var("PROPTEST_CASES").map_or(2, |cases| cases.parse().unwrap());
    (0..seeds).for_each(loads_have_what_was_committed);
}
