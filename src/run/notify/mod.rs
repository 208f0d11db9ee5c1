//! Tells a webhook and a command of a run. Their failure is a warning, and changes nothing else.

mod text;

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use reqwest::header::CONTENT_TYPE;
use reqwest::redirect::Policy;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use url::Url;

use super::Run;
use crate::Result;
use crate::config::{Config, MessageFormat, Occasion};
use crate::model::TableRun;
use crate::text::cause_of;

const TIME_LIMIT: Duration = Duration::from_secs(10);

/// Sends one message if the config asks for it, and gives a warning for each notifier that has failed.
pub async fn notify(config: &Config, outcome: &Result<Run>) -> Vec<String> {
    let notifications = &config.notifications;
    if !notifications.when.iter().any(|occasion| applies(*occasion, outcome)) {
        return Vec::new();
    }
    let told = if notifications.has_values { outcome.clone() } else { without_values(outcome) };
    let (mut whole, text) = match &told {
        Ok(run) => (json!(run), text::of_run(run)),
        Err(error) => (error.as_json(true), text::of_error(error)),
    };
    let message = match notifications.format {
        MessageFormat::Json => {
            whole["text"] = text.into();
            whole
        }
        MessageFormat::Slack => json!({"text": text}),
        MessageFormat::Teams => card(&text),
    };
    let message = format!("{message}\n");

    let webhook = async {
        match &notifications.webhook {
            Some(Ok(url)) => post(url, &message).await,
            Some(Err(unset)) => Err(unset.message().to_owned()),
            None => Ok(()),
        }
    };
    let command = run_command(&notifications.command, &config.home, &message);
    let (webhook, command) = futures::join!(warning_of("webhook", webhook), warning_of("command", command));
    webhook.into_iter().chain(command).collect()
}

/// A workflow of Teams takes only an Adaptive Card. Each line is a block, since a block shows no single line break.
fn card(text: &str) -> Value {
    let blocks: Vec<_> = text.lines().map(|line| json!({"type": "TextBlock", "text": line, "wrap": true})).collect();
    let content = json!({
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.2",
        "body": blocks,
    });
    json!({"type": "message", "attachments": [{"contentType": "application/vnd.microsoft.card.adaptive", "content": content}]})
}

/// A chat or a mailbox is outside the warehouse, where no erasure reaches.
fn without_values(outcome: &Result<Run>) -> Result<Run> {
    match outcome {
        Ok(run) => Ok(Run { tables: run.tables.iter().map(TableRun::without_values).collect(), ..run.clone() }),
        Err(error) => Err(error.without_values()),
    }
}

fn applies(occasion: Occasion, outcome: &Result<Run>) -> bool {
    let Ok(run) = outcome else { return occasion == Occasion::Failure };
    match occasion {
        Occasion::Failure => !run.succeeded(),
        Occasion::Warning => run.tables.iter().any(|table| !table.warnings.is_empty()),
        Occasion::Success => run.succeeded(),
    }
}

async fn warning_of(key: &str, notifier: impl Future<Output = Result<(), String>>) -> Option<String> {
    let why = match tokio::time::timeout(TIME_LIMIT, notifier).await {
        Ok(outcome) => outcome.err()?,
        Err(_) => format!("it took more than {} seconds", TIME_LIMIT.as_secs()),
    };
    Some(format!("notifications.{key} has failed, so this run may have gone untold: {why}"))
}

/// Whoever has the URL can post there, so no reason shows it. A redirect is not followed, as it would turn into a GET.
async fn post(url: &Url, message: &str) -> Result<(), String> {
    let reason = |error: reqwest::Error| cause_of(&error.without_url());
    let client = reqwest::Client::builder().redirect(Policy::none()).build().map_err(reason)?;
    let request = client.post(url.clone()).header(CONTENT_TYPE, "application/json").body(message.to_owned());
    let status = request.send().await.map_err(reason)?.status();
    if status.is_success() { Ok(()) } else { Err(format!("the server answered {status}")) }
}

/// It runs in the config's folder. Its output is dropped, as pipetree's own may be JSON that a program reads.
async fn run_command(words: &[String], home: &Path, message: &str) -> Result<(), String> {
    let Some((program, arguments)) = words.split_first() else { return Ok(()) };
    let failed = |cause: std::io::Error| format!("cannot run {program}: {cause}");
    let home = std::path::absolute(Path::new(".").join(home)).map_err(failed)?;
    let path = if program.contains(std::path::is_separator) { home.join(program) } else { program.into() };
    let mut command = tokio::process::Command::new(path);
    command.args(arguments).current_dir(home).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = command.kill_on_drop(true).spawn().map_err(failed)?;
    if let Some(mut input) = child.stdin.take() {
        // A program need not read its input. Its exit code says whether it did its job.
        input.write_all(message.as_bytes()).await.ok();
    }
    let status = child.wait().await.map_err(failed)?;
    if status.success() { Ok(()) } else { Err(format!("{program} ended with {status}")) }
}
