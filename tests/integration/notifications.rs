//! Webhooks on the loopback address, and commands.

use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::support::server::serve;
use crate::support::{Output, Project};

const TOKEN: &str = "T0KEN";

/// Two tables that warn of a `v` above 5, and refuse one below 0.
fn project(notifications: &str) -> Project {
    let table = "{ source: { system: erp }, strategy: replace,
        checks: { small: { expect: v <= 5, on_failure: warn }, positive: { expect: v >= 0 } } }";
    Project::with_config(&format!(
        "systems: {{ erp: {{ type: csv, path: in.csv }} }}
notifications: {{ {notifications} }}
bronze: {{ tables: {{ t: {table}, u: {table} }} }}"
    ))
}

/// A webhook's URL, and the messages that it has got.
fn webhook() -> (String, Arc<Mutex<Vec<Value>>>) {
    let messages = Arc::new(Mutex::new(Vec::new()));
    let inbox = messages.clone();
    let url = serve(move |request| {
        assert_eq!(request.line, format!("POST /{TOKEN}"));
        assert!(request.headers.contains(&"content-type: application/json".to_owned()));
        inbox.lock().unwrap().push(serde_json::from_slice(&request.body).unwrap());
        (200, "ok".into())
    });
    (format!("{url}/{TOKEN}"), messages)
}

/// Applies an extract with this value, and checks that the URL is not printed even in the fullest trace.
fn apply(project: &Project, url: &str, value: &str, flags: &[&str]) -> Output {
    project.write("in.csv", format!("id,v\n1,{value}\n"));
    let mut command = project.command(&[&["apply", "-vvv", "--format", "json"], flags].concat());
    let done = Output::from(command.env("ALERTS_URL", url).env("NO_PROXY", "127.0.0.1").output().unwrap());
    assert!(!done.stdout.contains(TOKEN) && !done.stderr.contains(TOKEN), "{done:?}");
    done
}

#[test]
fn a_run_sends_one_message_with_its_json_and_a_summary() {
    let (project, (url, messages)) = (project("values: true, webhook: { secret: alerts-url }"), webhook());
    apply(&project, &url, "-1", &["--dry-run"]).fails(&[]);
    let mut printed = apply(&project, &url, "-1", &[]).fails(&[]).json();
    let refusal = "CheckError: in․csv fails the check positive";
    let id = &printed["execution_id"];
    printed["text"] = format!("pipetree run {id}: 2 failed.\n`bronze.t`: {refusal}\n`bronze.u`: {refusal}").into();
    assert_eq!(*messages.lock().unwrap(), [printed]);
}

#[test]
fn when_chooses_among_success_warning_and_failure() {
    let wanted = [("", [0, 0, 1]), ("when: [warning],", [0, 1, 0]), ("when: [success, warning, failure],", [1, 1, 1])];
    for (when, counts) in wanted {
        let (project, (url, messages)) = (project(&format!("{when} webhook: {{ secret: alerts-url }}")), webhook());
        let sent = ["1", "9", "-1"].map(|value| {
            apply(&project, &url, value, &[]);
            messages.lock().unwrap().drain(..).count()
        });
        assert_eq!(sent, counts, "{when}");
    }
}

#[test]
#[ignore = "slow"]
fn a_slow_failing_or_dead_webhook_is_a_warning_and_changes_no_exit_code() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let hangs_up = TcpListener::bind("127.0.0.1:0").unwrap();
    let url_of = |listener: &TcpListener| format!("http://{}/{TOKEN}", listener.local_addr().unwrap());
    let dead = url_of(&TcpListener::bind("127.0.0.1:0").unwrap());
    let broken = [
        (url_of(&silent), "more than 10 seconds"),
        (url_of(&hangs_up), ""),
        (format!("{}/{TOKEN}", serve(|request| (500, request.line.clone()))), "500"),
        (dead, "refused"),
    ];
    std::thread::spawn(move || hangs_up.incoming().for_each(drop));
    std::thread::scope(|scope| {
        for (url, why) in &broken {
            for (value, code) in [("1", 0), ("-1", 1)] {
                scope.spawn(move || {
                    let project = project("when: [success, failure], webhook: { secret: alerts-url }");
                    let done = apply(&project, url, value, &[]);
                    assert_eq!(done.code, Some(code), "{done:?}");
                    let warning = done.stderr.lines().find(|line| line.contains("notifications.webhook has failed"));
                    assert!(warning.is_some_and(|line| line.contains(why)), "{done:?}");
                });
            }
        }
    });
}

#[test]
fn a_secret_that_is_unset_or_no_url_is_named_and_never_shown() {
    let project = project("when: [success], webhook: { secret: alerts-url }");
    project.load("id,v\n1,1\n").says(&["notifications.webhook has failed", "ALERTS_URL"]);
    apply(&project, TOKEN, "1", &[]).says(&["notifications.webhook has failed", "not an http:// or https:// URL"]);
}

#[test]
fn users_text_can_neither_mention_nor_link() {
    let (project, (url, messages)) = (project("values: true, webhook: { secret: alerts-url }"), webhook());
    apply(&project, &url, "1", &[]).ok();
    for value in ["<!channel> @here", "[a](http://b.example)", "www.b.example"] {
        apply(&project, &url, value, &[]).fails(&[value]);
        let text = messages.lock().unwrap().pop().unwrap()["text"].as_str().unwrap().to_owned();
        assert!(text.contains("here") || text.contains("example"), "{text}");
        for sign in ["<", "@", "[", "://", ".example"] {
            assert!(!text.contains(sign), "{text}");
        }
    }
}

#[cfg(unix)]
#[test]
fn a_command_gets_the_json_on_its_input_and_its_arguments_as_they_are() {
    let listening = project("when: [warning], command: [tee, 'got $HOME; x.json']");
    let printed = listening.load("id,v\n1,9\n").ok().json();
    let got: Value = serde_json::from_str(&listening.read("got $HOME; x.json")).unwrap();
    assert_eq!(got["tables"], printed["tables"]);
    assert!(got["text"].as_str().unwrap().ends_with("`bronze.u`: rows fail small"), "{got}");
}

#[track_caller]
fn assert_command_is_a_warning(command: &str, why: &str) {
    let broken = project(&format!("when: [success], command: [{command}]"));
    broken.load("id,v\n1,1\n").says(&["notifications.command has failed", why]);
}

#[cfg(unix)]
#[test]
fn a_command_that_fails_or_is_absent_is_a_warning() {
    assert_command_is_a_warning("'false'", "ended with");
    assert_command_is_a_warning("./absent", "cannot run ./absent");
}

#[cfg(unix)]
#[test]
#[ignore = "slow"]
fn a_command_that_hangs_is_given_up() {
    assert_command_is_a_warning("sleep, '60'", "10 seconds");
}

#[test]
fn a_message_has_the_values_only_on_request() {
    for (setting, has_value) in [("", false), ("values: true,", true)] {
        let (project, (url, messages)) = (project(&format!("{setting} webhook: {{ secret: alerts-url }}")), webhook());
        apply(&project, &url, "-4.25", &[]).fails(&["-4.25"]);
        let sent = messages.lock().unwrap()[0].to_string();
        assert!(sent.contains("fails the check positive"), "{sent}");
        assert_eq!(sent.contains("-4.25"), has_value, "{sent}");
    }
}

#[test]
fn slack_gets_the_summary_alone_and_teams_a_card_below_its_limit() {
    let (slack, (url, messages)) = (project("format: slack, webhook: { secret: alerts-url }"), webhook());
    apply(&slack, &url, "-1", &[]).fails(&[]);
    let message = messages.lock().unwrap().pop().unwrap();
    assert_eq!(message.as_object().unwrap().keys().collect::<Vec<_>>(), ["text"]);

    // Each of these errors names a path of 2,000 bytes.
    let path = format!("{}/in.csv", ["日本".repeat(30).as_str(); 11].join("/"));
    let tables: Vec<_> =
        (0..40).map(|at| format!("t{at}: {{ source: {{ system: erp }}, strategy: replace }}")).collect();
    let teams = Project::with_config(&format!(
        "systems: {{ erp: {{ type: csv, path: {path} }} }}
notifications: {{ format: teams, values: true, webhook: {{ secret: alerts-url }} }}
bronze: {{ tables: {{ {} }} }}",
        tables.join(", ")
    ));
    apply(&teams, &url, "1", &[]).fails(&[]);
    let message = messages.lock().unwrap().pop().unwrap();
    let card = &message["attachments"][0];
    assert_eq!((&message["type"], &card["content"]["type"]), (&"message".into(), &"AdaptiveCard".into()));
    assert!(card["content"]["body"][0]["text"].as_str().unwrap().contains("40 failed"), "{message}");
    assert!((5_000..28_000).contains(&message.to_string().len()), "{}", message.to_string().len());
}
