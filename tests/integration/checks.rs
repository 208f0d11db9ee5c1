//! A table's own checks that fail or warn, and the notes that catch trouble early.

use crate::golden::saved_plan;
use crate::replay::{compare, step};
use crate::support::files::keys;
use crate::support::{Project, SCD1, SCD2, SNAPSHOT, golden};

#[test]
fn a_refusal_names_every_failed_check_with_its_count_and_a_few_rows() {
    let table = Project::new(&format!(
        "{SNAPSHOT}, checks: {{ positive: {{ expect: price > 0 }}, named: {{ expect: name IS NOT NULL }},
         small: {{ expect: price < 99 }} }}"
    ));
    table.load("id,name,price\n1,Pen,1\n2,Ink,\n").ok();
    let refused = table.unchanged_by(|| table.load("id,name,price\n1,,-1\n2,Ink,-2\n3,Cup,3\n").fails(&[]));
    golden("messages_checks", &refused.stderr);
    let log = table.run(&["log"]).ok().stdout;
    assert!(log.contains("checks: positive failed for 2 row(s), named failed for 1 row(s), small passed"), "{log}");
}

#[test]
#[ignore = "slow"]
fn each_strategy_fails_and_warns() {
    let feed = format!("{SCD2}, merge: {{ valid_from: at }}");
    let dated = format!("{SCD2}, merge: {{ valid_from: at, snapshot: true }}");
    for strategy in [SCD1, SCD2, &feed, &dated, "strategy: replace", "strategy: append", "strategy: timeline"] {
        let table = Project::new(&format!(
            "{strategy}, checks: {{ small: {{ expect: v < 5, on_failure: warn }}, positive: {{ expect: v > 0 }},
             few: {{ query: few.sql }} }}"
        ));
        table.write("few.sql", "SELECT count(DISTINCT id) AS ids FROM result HAVING count(DISTINCT id) > 2");
        let warned = table.load("id,v,at\n1,7,2025-01-01\n2,,2025-01-01\n").says(&["1 row(s) fail the check small"]);
        assert_eq!(warned.each("warnings"), [r#"["check"]"#]);
        assert_eq!(table.rows("id, v"), ["1 | 7", "2 | NULL"]);
        table.unchanged_by(|| {
            table.load("id,v,at\n1,0,2025-01-02\n2,1,2025-01-02\n").fails(&["CheckError", "the check positive"]);
            table.load("id,v,at\n1,1,2025-01-02\n2,1,2025-01-02\n3,1,2025-01-02\n").fails(&["the check few", "3"]);
        });
    }
}

const ORDERS: &str = "systems: { erp: { type: csv, path: '{object}.csv' } }
bronze:
  tables:
    t:
      { source: { system: erp, object: in }, business_key: [id], strategy: scd1,
        checks: { known_customer: { query: known.sql } } }
    z_customer: { source: { system: erp }, strategy: replace }";

const UNKNOWN: &str = "SELECT id, customer FROM result AS o
WHERE NOT EXISTS (SELECT 1 FROM bronze.z_customer AS c WHERE c.id = o.customer) -- none is wanted";

#[test]
fn a_query_sees_the_table_as_it_would_be_and_other_tables_run_first() {
    let project = Project::with_config(ORDERS);
    project.write("known.sql", UNKNOWN);
    project.write("z_customer.csv", "id\n7\n8\n");
    project.write("in.csv", "id,customer\n1,7\n2,8\n");
    golden("plan_query_check", &saved_plan(&project, &[]));
    project.apply(&["--dry-run"]).ok();
    assert_eq!(project.apply(&[]).ok().each("table_fqn"), ["bronze.z_customer", "bronze.t"]);

    // The order that fails is a stored one, which this extract does not have.
    project.write("z_customer.csv", "id\n7\n");
    project.unchanged_by(|| project.load("id,customer\n3,7\n").fails(&["known_customer: 1 row(s)", "customer = 8"]));
    project.load("id,customer\n2,7\n").ok();
}

#[test]
fn duckdb_replays_a_query_over_another_table() {
    let (project, mut steps) = (Project::with_config(ORDERS), Vec::new());
    project.write("known.sql", UNKNOWN);
    project.write("z_customer.csv", "id\n7\n");
    for (day, csv) in ["id,customer\n1,7\n", "id,customer\n2,8\n"].into_iter().enumerate() {
        let mut replayed = step(&project, day, csv);
        replayed["run"] = project.run(&["log", "t", "--format", "json"]).json()[0].clone();
        assert_eq!(replayed["run"]["status"], ["succeeded", "failed"][day]);
        steps.push(replayed);
    }
    compare(&steps);
}

#[test]
fn a_query_may_read_a_table_that_has_the_name_of_a_step() {
    for name in ["added", "removed", "target"] {
        let (project, mut steps) = (Project::with_config(&ORDERS.replace("z_customer", name)), Vec::new());
        project.write("known.sql", UNKNOWN.replace("bronze.z_customer", name));
        project.write(&format!("{name}.csv"), "id\n7\n");
        for (day, csv) in ["id,customer\n1,7\n", "id,customer\n8,8\n"].into_iter().enumerate() {
            let mut replayed = step(&project, day, csv);
            replayed["run"] = project.run(&["log", "t", "--format", "json"]).json()[0].clone();
            assert_eq!(replayed["run"]["status"], ["succeeded", "failed"][day]);
            steps.push(replayed);
        }
        compare(&steps);
    }
}

#[test]
fn faults_in_the_config_of_checks_are_named_together() {
    let project = Project::with_config(
        "systems: { erp: { type: csv, path: a.csv } }
notifications: { email: [team@example.com], when: [failed] }
bronze:
  tables:
    a:
      source: { system: erp }
      strategy: append
      checks:
        broken: { expect: 'price >' }
        both: { expect: price > 0, query: q.sql }
        aside: { query: q.sql, on_failure: quarantine }
        lost: { query: lost.sql }
        stranger: { query: stranger.sql }
      max_quarantined_ratio: 5
      freshness: { warn_after: 26 }
    b:
      source: { system: erp, on_bad_row: quarantine }
      strategy: timeline
      checks: { aside: { expect: price > 0, on_failure: quarantine } }
      freshness: { warn_after: 3d, error_after: 26h }
    c: { logic: c.py, strategy: replace, freshness: { warn_after: 1d } }
",
    );
    project.write("q.sql", "SELECT * FROM result");
    project.write("stranger.sql", "SELECT * FROM bronze.nobody");
    project.write("c.py", "def transform(spark): ...");
    golden("messages_checks_config", &project.run(&["validate"]).fails(&[]).stderr);
}

#[test]
fn one_error_lists_the_first_ten_bad_values_and_their_total() {
    let table = Project::new(SCD1);
    table.load("id,v\n1,1\n").ok();
    let csv = keys(1..=60, |id| if id % 5 == 0 { format!("bad{id}.") } else { id.to_string() });
    let said = table.unchanged_by(|| table.load(csv).fails(&["line 6,", "line 51,", "bad50.", "12 faults in all"]));
    assert!(!said.stderr.contains("bad55"), "{}", said.stderr);
}

#[test]
fn a_first_load_names_the_few_values_that_keep_a_column_text() {
    let with_odd_ones = |odd: usize| keys(1..=200, |id| if id <= odd { format!("odd{id}") } else { id.to_string() });
    let table = Project::new(SCD1);
    table.load(with_odd_ones(2)).says(&["v is kept as text, as 2 of its values are not numbers: `odd1`, `odd2`"]);
    assert_eq!(table.apply(&[]).each("notes"), ["[]"]);
    assert_eq!(Project::new(SCD1).load(with_odd_ones(3)).each("notes"), ["[]"]);

    // The note's advice works.
    table.reconfigure(&format!("source: {{ system: erp, on_bad_row: quarantine }}, {SCD1}, columns: {{ v: bigint }}"));
    table.apply(&["--init"]).counts(&[("quarantined", 2), ("inserted", 198)]);

    let dates = keys(1..=100, |id| if id == 50 { "soon".into() } else { "2025-03-01".into() });
    Project::new(SCD1).load(dates).says(&["are not dates: `soon`"]);
}

#[test]
#[ignore = "slow"]
fn a_missing_share_far_above_the_usual_one_is_a_warning() {
    let warns = |earlier: &[usize], last: usize| {
        let table = Project::new(SNAPSHOT);
        for &count in earlier {
            table.load(keys(1..=count, |_| "a".into())).ok();
        }
        table.load(keys(1..=last, |_| "a".into())).ok().each("warnings") == [r#"["missing_share"]"#]
    };
    let steady = [500, 499, 498, 497, 496, 495];
    assert!(warns(&steady, 300));
    assert!(!warns(&steady, 475), "under 5% is no warning");
    assert!(!warns(&steady[..4], 300), "four runs do not show what is usual");
    assert!(!warns(&[500, 470, 469, 468, 467, 466], 300), "this table has lost 6% before");
}

#[test]
fn many_quarantining_checks_and_a_long_sequence_make_a_plan_that_grows_linearly() {
    let script_with = |count: usize| {
        let names: Vec<_> = (0..count / 10).map(|at| format!("s{at}")).collect();
        let checks: Vec<_> =
            (0..count).map(|at| format!("c{at}: {{ expect: id <> {}, on_failure: quarantine }}", at + 3)).collect();
        let project = Project::new(&format!(
            "business_key: [id], strategy: scd2, merge: {{ sequence_by: [{}] }}, max_quarantined_ratio: 1, checks: {{ {} }}",
            names.join(", "),
            checks.join(", ")
        ));
        let extract = |last: usize| {
            let rows = (1..=3).map(|id| format!("{id},{}{last},v{last}\n", "1,".repeat(names.len() - 1)));
            format!("id,{},v\n{}", names.join(","), rows.collect::<String>())
        };
        project.load(extract(2)).counts(&[("inserted", 2), ("quarantined", 1)]);
        project.load(extract(1)).counts(&[("late", 2), ("quarantined", 1)]);
        project.run(&["plan"]).ok().stdout.len()
    };
    let (short, long) = (script_with(60), script_with(120));
    assert!(long < 2 * short, "{short} and {long} bytes");
}
