//! Who is told of a run, and when.

use serde_json::{Value, json};
use url::Url;

use super::node::Node;
use super::setting::{OrSecret, Setting, Texts, Word, section};
use crate::{Error, Result};

section! {
    NotificationKeys {
        /// The runs to tell of: any of failure, warning and success. It is [failure] by default.
        when: Occasions,
        /// A URL that gets a POST of the run as JSON. Write it as { secret: NAME }.
        webhook: OrSecret<WebhookUrl>,
        /// A program and its arguments, which gets the same JSON on standard input. No shell is used.
        command: Texts,
        /// What is sent: the whole run as JSON, which is the default, or a short message for Slack or Teams.
        format: MessageFormat,
        /// Also send the keys and values that messages quote. By default only their wording is sent.
        values: bool,
    }
}

/// `None` for a secret that is no URL. Like one that is not set, that is a fault of the notifier and stops no load.
pub struct WebhookUrl(Option<Url>);

impl Setting for WebhookUrl {
    fn read(node: &Node<'_>) -> Option<Self> {
        let parse = |text: &str| Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        if node.is_secret {
            return Some(Self(node.value.as_str().and_then(parse)));
        }
        node.parsed("an http:// or https:// URL", parse).map(Some).map(Self)
    }

    fn schema() -> Value {
        String::schema()
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum Occasion {
    Failure,
    Warning,
    Success,
}

impl Word for Occasion {}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum MessageFormat {
    #[default]
    Json,
    Slack,
    Teams,
}

impl Word for MessageFormat {}

/// A list of occasions. One alone is a list of one.
pub struct Occasions(Vec<Occasion>);

impl Setting for Occasions {
    fn read(node: &Node<'_>) -> Option<Self> {
        let items = node.value.as_sequence().map_or(std::slice::from_ref(node.value), Vec::as_slice);
        let read = |value| Occasion::read(&Node { value, spot: node.spot.clone(), is_secret: false });
        items.iter().map(read).collect::<Option<_>>().map(Self)
    }

    fn schema() -> Value {
        json!({"anyOf": [Occasion::schema(), {"type": "array", "items": Occasion::schema()}]})
    }
}

/// A webhook's URL is all that it takes to post there, so `Debug` never shows it.
#[derive(Clone, Default, derive_more::Debug)]
#[debug("notifications on {when:?}")]
pub struct Notifications {
    pub when: Vec<Occasion>,
    /// The error is that of a secret which is not set, or is no URL.
    pub webhook: Option<Result<Url>>,
    /// It is empty if there is none.
    pub command: Vec<String>,
    pub format: MessageFormat,
    pub has_values: bool,
}

pub fn read(node: &Node<'_>) -> Notifications {
    let mut value = node.value.clone();
    let has_email = value.as_mapping_mut().and_then(|keys| keys.remove("email")).is_some();
    if has_email {
        node.spot.child("email").refuse(
            "pipetree sends no e-mail itself",
            "use `command: [mail, -s, pipetree, ADDRESS]`, which gets the run as JSON, or `webhook: { secret: NAME }`",
        );
    }
    let Some(keys) = NotificationKeys::read(&Node { value: &value, spot: node.spot.clone(), is_secret: false }) else {
        return Notifications::default();
    };
    if !has_email && !keys.webhook.is_given && !keys.command.is_given {
        node.spot
            .refuse("`webhook` or `command` is missing", "add `webhook: { secret: NAME }` or `command: [PROGRAM]`");
    }
    let no_url = || Error::config("its secret is not an http:// or https:// URL");
    let webhook = keys.webhook.get().map(|url| url.0.clone().ok_or_else(no_url));
    Notifications {
        when: keys.when.value.map_or_else(|| vec![Occasion::Failure], |occasions| occasions.0),
        webhook: webhook.or_else(|| node.spot.unset_secret().map(Err)),
        command: keys.command.value.unwrap_or_default().0,
        format: keys.format.value.unwrap_or_default(),
        has_values: keys.values.value.unwrap_or(false),
    }
}
