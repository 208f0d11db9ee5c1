//! The law: after any order of deliveries, corrections and redos, each table is what a clean load of the files gives.

use proptest::prelude::*;

use crate::rounds::rounds;
use crate::support::dates::{ANY_SNAPSHOT, date};
use crate::support::{Output, Project, copy_folder};

const DAYS: usize = 4;
const TABLES: [&str; 5] = ["a", "b", "joined", "dim", "fact"];

/// The strategy of the second parent, with the query for its present rows and whether its past outlives `vacuum`.
const SECOND_PARENTS: [(&str, &str, bool); 4] = [
    (
        "source: { system: erp, on_changed_past: redo }, strategy: append",
        "SELECT id, max(v) || count(*) AS v FROM b GROUP BY id",
        true,
    ),
    ("strategy: timeline", "SELECT id, v FROM b WHERE to_timestamp = (SELECT max(to_timestamp) FROM b)", true),
    ("strategy: scd2, business_key: [id]", "SELECT id, v FROM b WHERE _is_current", true),
    ("strategy: scd1, business_key: [id]", "SELECT id, v FROM b", false),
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
}

fn happening() -> impl Strategy<Value = Happening> {
    let values = prop::collection::vec(prop::option::weighted(0.7, prop::char::range('p', 'q')), 3);
    let table = || prop::option::weighted(0.7, 0..TABLES.len());
    prop_oneof![
        6 => (0..2_usize, 1..=DAYS, values, any::<bool>())
            .prop_map(|(parent, day, values, is_heeded)| Happening::Deliver { parent, day, values, is_heeded }),
        1 => (table(), 1..=DAYS).prop_map(|(table, day)| Happening::Redo { table, day }),
        2 => (table(), any::<prop::sample::Index>()).prop_map(|(table, run)| Happening::Restore { table, run }),
        2 => Just(Happening::Vacuum),
    ]
}

fn pipeline(second_parent: usize) -> Project {
    let (strategy, present_rows, _) = SECOND_PARENTS[second_parent];
    let history = format!("strategy: scd2, business_key: [id], columns: {{ id: bigint, v: string }}, {ANY_SNAPSHOT}");
    let joined = format!(
        "SELECT coalesce(x.id, y.id) AS id, concat(x.v, '/', y.v) AS v \
         FROM (SELECT id, v FROM a WHERE _is_current) AS x FULL JOIN ({present_rows}) AS y ON x.id = y.id"
    );
    Project::dated(&[
        ("a", &history, None),
        ("b", &format!("{strategy}, columns: {{ id: bigint, v: string }}"), None),
        ("joined", &history, Some(&joined)),
        (
            "dim",
            &format!("{history}, surrogate_key: sk"),
            Some("SELECT id, v FROM joined WHERE _is_current AND v <> 'q/'"),
        ),
        (
            "fact",
            "strategy: replace",
            Some("SELECT id, count(*) AS versions, max(_valid_from) AS since FROM dim GROUP BY id"),
        ),
    ])
}

/// All rows and their validity, without stamps and surrogate keys.
fn contents(project: &Project) -> Vec<Vec<String>> {
    let mut tables =
        ["a", "joined", "dim"].map(|table| project.versions(table, "id, v, _is_deleted, _is_current")).to_vec();
    tables.extend([project.query("SELECT id, v FROM b"), project.query("SELECT id, versions, since FROM fact")]);
    tables
}

struct Story {
    project: Project,
    /// Some table could not be redone, or gave up following its past, because `vacuum` had removed what it needed.
    has_met_lost_past: bool,
}

impl Story {
    fn note(&mut self, done: &Output) {
        // A file that is left out fails its table until it is taken in. Nothing else may fail, but for a lost past.
        let is_fault = |line: &str| line.starts_with("error: ") && !line.contains("LeftOutError");
        let has_failed = done.stderr.lines().any(is_fault);
        assert!(!has_failed || done.stderr.contains("vacuum has removed"), "{}", done.stderr);
        assert_eq!(done.code, Some(i32::from(has_failed || done.stderr.contains("LeftOutError"))), "{}", done.stderr);
        self.has_met_lost_past |= has_failed || done.stdout.contains("keeps what it has before");
    }

    fn apply(&mut self, table: Option<usize>, flags: &[&str]) -> Output {
        let selection = table.map_or(Vec::new(), |table| vec!["--select", TABLES[table]]);
        let done = self.project.apply(&[&selection, flags].concat());
        self.note(&done);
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
                self.project.deliver(TABLES[*parent], &[(*day, &rows.join(" "))]);
                if *is_heeded { self.heed_advice() } else { _ = self.apply(None, &[]) }
            }
            Happening::Redo { table, day } => _ = self.apply(*table, &["--redo-from", &date(*day)]),
            Happening::Restore { table, run } => {
                let runs = self.project.query("SELECT DISTINCT _execution_id || '' FROM _meta.pipeline_run_log");
                let mut command = vec!["restore", "--to-run", run.get(&runs).as_str()];
                command.extend(table.iter().flat_map(|table| ["--select", TABLES[*table]]));
                let done = self.project.run(&command);
                assert!(done.code == Some(0) || done.stderr.contains("vacuum has removed"), "{}", done.stderr);
            }
            Happening::Vacuum => _ = self.project.run(&["vacuum", "--retain", "0s"]).ok(),
        }
    }
}

fn any_story_ends_in_the_rows_and_validity_of_a_clean_load(config: ProptestConfig) {
    proptest!(config, |(
        second_parent in 0..SECOND_PARENTS.len(),
        happenings in prop::collection::vec(happening(), 4..9)
    )| {
        let mut story = Story { project: pipeline(second_parent), has_met_lost_past: false };
        story.project.deliver("a", &[(2, "1,p 2,q"), (3, "1,q 2,q")]);
        story.project.deliver("b", &[(3, "1,p")]);
        story.project.apply(&[]).ok();
        for happening in &happenings {
            story.tell(happening);
        }
        story.heed_advice();
        if story.has_met_lost_past {
            prop_assert!(!SECOND_PARENTS[second_parent].2, "no past is lost that the rows themselves keep");
            story.project.apply(&["--redo-from", &date(1)]).ok();
        }

        let clean = pipeline(second_parent);
        copy_folder(&story.project.path("in"), &clean.path("in"));
        clean.apply(&[]).ok();
        prop_assert_eq!(contents(&story.project), contents(&clean));
        story.project.run(&["verify"]).ok();
    });
}
rounds!(any_story_ends_in_the_rows_and_validity_of_a_clean_load, quick = 1, long = 8);
