//! The runner's own tests. All stories would pass if it noticed nothing.

use libtest_mimic::Trial;

use crate::support::ways::Ways;
use crate::{check, fill_in};

const STORY: &str = "# Filling in a NULL leaves the old version NULL.
load
id,city
1,
---
load
id,city
1,Lima
---
query SELECT id, city, _valid_from, _valid_to FROM t
---
id | city | _valid_from | _valid_to
1  | Lima | run 2       | NULL
1  | NULL | run 1       | run 2
";

const FIRST_ROW: &str = "1  | Lima | run 2       | NULL\n";

#[track_caller]
fn assert_refused(story: &str, fault: &str) {
    let found = check(story, Ways::default()).unwrap_err();
    assert!(found.contains(fault), "{found}");
}

fn rows_may_come_in_any_order_and_padding_unless_the_query_orders_them() {
    let swapped = STORY.replace(FIRST_ROW, "") + "1|Lima|run 2|NULL\n";
    check(&swapped, Ways::default()).unwrap();
    assert_refused(&swapped.replace("FROM t", "FROM t ORDER BY city"), "10: this step gives something else");
}

fn a_wrong_lost_or_doubled_row_fails() {
    assert_refused(&STORY.replace("| Lima |", "| Oslo |"), "-1 | Oslo");
    assert_refused(&STORY.replace(FIRST_ROW, ""), "+1 | Lima");
    assert_refused(&format!("{STORY}{FIRST_ROW}"), "-1 | Lima");
    let exact = "query SELECT a.n, b.n FROM (SELECT CAST('12345678901234567890.123' AS DECIMAL(30, 3)) AS n) a, (SELECT 2 AS n) b";
    assert_refused(&format!("{exact}\n---\n"), "+12345678901234567890.123 | 2");
}

fn a_step_that_expects_nothing_still_has_to_succeed_and_to_keep_its_promises() {
    let loaded = "load\nid,v\n1,planted\n---\n";
    assert_refused("apply\n---\n", "+exit code 1");
    assert_refused("query SELECT 1 AS n\n---\n", "+n\n+1");
    assert_refused(
        &format!("{loaded}load\nid,v\n1,b\n---\nunchanged bronze.t\n"),
        "5: Unchanged(\"bronze.t\") does not hold",
    );
    assert_refused(&format!("{loaded}apply\n---\nuntouched bronze.t\n"), "5: Untouched(\"bronze.t\") does not hold");
    assert_refused(&format!("{loaded}gone planted\n"), "5: `planted` is still in bronze/t/");
}

fn dots_stand_for_lines_of_a_command_but_not_for_its_failure_or_for_rows() {
    let plan = "write in.csv\nid\n1\n---\npipetree plan\n---\n...\n-- Key: id.\n...\n";
    check(plan, Ways::default()).unwrap();
    assert_refused(&plan.replace("Key: id", "Key: v"), "5: this step gives something else");
    assert_refused("apply\n---\n...\n", "+exit code 1");
    assert_refused(&STORY.replace(FIRST_ROW, "...\n"), "+1 | Lima");
}

fn a_faulty_story_is_refused_with_its_line() {
    assert_refused("# Nothing.\n", "runs nothing");
    assert_refused("\nlaod\n---\n", "2: there is no step `laod`");
    assert_refused("load\nid\n1\n", "1: no line `---`");
    assert_refused("apply\nquery SELECT 1\n---\n", "1: `apply` takes no input");
    assert_refused("table strategy: append\nunchanged bronze.t\n", "2: `unchanged bronze.t` must follow");
    assert_refused("write in.csv\nid\n\napply\n---\n", "1: a line `---` must end this step before `apply`");
    assert_refused("apply\n---\nqeury SELECT 1\n---\n", "3: there is no step `qeury`");
    assert_refused("load\nid\n1\n---\napply\n---\nuntouched t\n", "5: there is no file in warehouse/t");
    assert_refused("write pipeline.yaml\n---\nload\nid\n---\n", "3: `load` needs a system");
    assert_refused("pipetree diff t --run <run 1>\n---\n", "1: <run 1> has not been");
}

fn filling_in_changes_only_what_is_wrongly_expected() {
    let (steps, _) = STORY.split_once("id | city").unwrap();
    assert_eq!(fill_in(steps, Ways::default()).unwrap(), STORY);
    let asked = STORY.replace("Lima\n---\n", "Lima\n---\n?\n\n");
    let counts = "run 2, bronze.t: rows_read 1, rows_written 2, updated 1";
    assert_eq!(fill_in(&asked, Ways::default()).unwrap(), asked.replace('?', counts));

    // The step below a `?` is no part of it, and a failure is filled in only where it is asked for.
    assert_eq!(fill_in(&asked.replace("?\n\n", "?\n"), Ways::default()).unwrap(), asked.replace('?', counts));
    assert!(fill_in("apply\n---\n", Ways::default()).unwrap_err().contains("let it expect `?`"));
    assert!(fill_in("apply\n---\n?\n", Ways::default()).unwrap().ends_with("exit code 1\n"));
}

pub fn all() -> Vec<Trial> {
    let tests: [(&str, fn()); 6] = [
        ("order", rows_may_come_in_any_order_and_padding_unless_the_query_orders_them),
        ("wrong_rows", a_wrong_lost_or_doubled_row_fails),
        ("promises", a_step_that_expects_nothing_still_has_to_succeed_and_to_keep_its_promises),
        ("dots", dots_stand_for_lines_of_a_command_but_not_for_its_failure_or_for_rows),
        ("faulty_stories", a_faulty_story_is_refused_with_its_line),
        ("filling_in", filling_in_changes_only_what_is_wrongly_expected),
    ];
    let mut trials = Vec::new();
    for (name, test) in tests {
        trials.push(Trial::test(format!("runner::{name}"), move || {
            test();
            Ok(())
        }));
    }
    trials
}
