//! The types of the config's values. Each says how it is read and what its JSON Schema is.
//!
//! Serde is not used for this, because it stops at the first error and knows no nearest key.

use serde_json::{Map, Value, json};
use strum::VariantArray;

use super::node::{Node, Spot, scalar};
use crate::Error;
use crate::syntax::{Condition, Expression};
use crate::text::{did_you_mean, excerpt, same_name};
use crate::types::MAX_COLUMNS;

/// What `pipetree new` writes for a value that only the user can know.
pub const LEFT_OPEN: &str = "<choose>";

pub trait Setting: Sized {
    /// `None` if the value is wrong, which is then recorded.
    fn read(node: &Node<'_>) -> Option<Self>;

    fn schema() -> Value;
}

/// One key of a section.
pub struct Entry<T> {
    /// `None` if the key is left out or its value is wrong.
    pub value: Option<T>,
    pub is_given: bool,
    pub spot: Spot,
}

impl<T: Setting> Entry<T> {
    /// With an `example` of its value, the key must be there.
    pub fn of(section: &Node<'_>, key: &str, example: Option<&str>) -> Self {
        let node = section.get(key);
        let is_section = section.value.is_mapping() || section.value.is_null();
        if node.is_none()
            && is_section
            && let Some(example) = example
        {
            section.spot.refuse(format!("`{key}` is missing"), format!("add `{key}: {example}`"));
        }
        let spot = section.spot.child(key);
        if node.as_ref().is_some_and(|node| node.value.as_str() == Some(LEFT_OPEN)) {
            spot.refuse("this is still to be chosen", format!("replace {LEFT_OPEN}, as the comment above it says"));
            return Self { value: None, is_given: true, spot };
        }
        Self { value: node.as_ref().and_then(T::read), is_given: node.is_some(), spot }
    }
}

impl<T> Entry<T> {
    /// Records an error if the key is there.
    pub fn forbid(&self, message: impl Into<String>, help: impl Into<String>) {
        if self.is_given {
            self.spot.refuse(message, help);
        }
    }
}

/// Declares the keys of a section: each with its description, its type and, if it is required, an example.
///
/// That gives a struct with an [`Entry`] for each key, and its [`Setting`]: the reader, which refuses other keys, and the
/// JSON Schema.
macro_rules! section {
    (
        $(#[$about_section:meta])*
        $section:ident { $( $(#[doc = $about:literal])+ $key:ident: $value:ty $(= $example:literal)? ),* $(,)? }
    ) => {
        $(#[$about_section])*
        #[allow(dead_code, reason = "a key may be accepted and have no effect, and not every section is ever at fault")]
        pub struct $section {
            $(pub $key: $crate::config::setting::Entry<$value>,)*
            pub spot: $crate::config::node::Spot,
            /// The keys that are there.
            pub given: Vec<&'static str>,
        }

        impl $crate::config::setting::Setting for $section {
            fn read(node: &$crate::config::node::Node<'_>) -> Option<Self> {
                use $crate::config::setting::{Entry, check_keys, key_name};
                let known = [$(key_name(stringify!($key))),*];
                check_keys(node, &known);
                Some(Self {
                    $($key: Entry::of(node, key_name(stringify!($key)), None$(.or(Some($example)))?),)*
                    spot: node.spot.clone(),
                    given: known.into_iter().filter(|key| node.get(key).is_some()).collect(),
                })
            }

            fn schema() -> serde_json::Value {
                use $crate::config::setting::{KeySchema, Setting, key_name, section_schema};
                section_schema([$(KeySchema {
                    name: key_name(stringify!($key)),
                    about: concat!($($about),+),
                    value: <$value as Setting>::schema(),
                    example: None$(.or(Some($example)))?,
                }),*])
            }
        }
    };
}
pub(super) use section;

/// Declares a value that is one piece of text: its type, what to write, and the function that parses it.
macro_rules! parsed_text {
    ($name:ident($value:ty), $what:expr, $parse:expr) => {
        pub struct $name(pub $value);

        impl $crate::config::setting::Setting for $name {
            fn read(node: &$crate::config::node::Node<'_>) -> Option<Self> {
                node.parsed($what, $parse).map(Self)
            }

            fn schema() -> serde_json::Value {
                <String as $crate::config::setting::Setting>::schema()
            }
        }
    };
}
pub(super) use parsed_text;

/// A key that is a word of Rust is declared as `r#type`.
pub fn key_name(field: &'static str) -> &'static str {
    field.trim_start_matches("r#")
}

pub fn check_keys(section: &Node<'_>, known: &[&str]) {
    for (name, node) in section.entries() {
        if !known.contains(&name.as_str()) {
            node.spot.refuse(format!("unknown key `{}`", excerpt(&name)), did_you_mean(&name, known.iter().copied()));
        }
    }
}

pub struct KeySchema {
    pub name: &'static str,
    pub about: &'static str,
    pub value: Value,
    pub example: Option<&'static str>,
}

pub fn section_schema(keys: impl IntoIterator<Item = KeySchema>) -> Value {
    let mut properties = Map::new();
    let mut required = Vec::new();
    for mut key in keys {
        key.value["description"] = key.about.trim().into();
        properties.insert(key.name.to_owned(), key.value);
        required.extend(key.example.map(|_| key.name));
    }
    let mut schema = json!({"type": "object", "properties": properties, "additionalProperties": false});
    if !required.is_empty() {
        schema["required"] = required.into();
    }
    schema
}

impl Setting for String {
    fn read(node: &Node<'_>) -> Option<Self> {
        node.parsed("text, in quotes if it has { } : # or *", |text| Some(text.to_owned()))
    }

    fn schema() -> Value {
        json!({"type": ["string", "number"]})
    }
}

impl Setting for bool {
    fn read(node: &Node<'_>) -> Option<Self> {
        node.parsed("true or false", |text| text.to_lowercase().parse().ok())
    }

    fn schema() -> Value {
        json!({"type": "boolean"})
    }
}

impl Setting for usize {
    fn read(node: &Node<'_>) -> Option<Self> {
        node.parsed("a whole number", |text| text.parse().ok())
    }

    fn schema() -> Value {
        json!({"type": "integer", "minimum": 0})
    }
}

impl Setting for Condition {
    fn read(node: &Node<'_>) -> Option<Self> {
        let help = "write one SQL condition, such as \"op = 'D'\"";
        node.spot.check(Self::parse(&String::read(node)?).map_err(|error| error.or_help(help)))
    }

    fn schema() -> Value {
        String::schema()
    }
}

impl Setting for Expression {
    fn read(node: &Node<'_>) -> Option<Self> {
        let help = "write one SQL expression, such as \"lower(mail)\"";
        let text = node.parsed("a SQL expression, in quotes if it has { } : # or *", |text| Some(text.to_owned()))?;
        node.spot.check(Self::parse(&text).map_err(|error| error.or_help(help)))
    }

    fn schema() -> Value {
        json!({"type": ["string", "number", "boolean"]})
    }
}

/// A value that is the name of one of its variants.
pub trait Word: VariantArray + Copy + Into<&'static str> {}

impl<T: Word> Setting for T {
    fn read(node: &Node<'_>) -> Option<Self> {
        let find = |text: &str| T::VARIANTS.iter().copied().find(|value| (*value).into() == text);
        node.parsed(&format!("one of {}", words(T::VARIANTS.iter().copied()).join(", ")), find)
    }

    fn schema() -> Value {
        json!({"enum": words(T::VARIANTS.iter().copied())})
    }
}

pub fn words(values: impl Iterator<Item: Into<&'static str>>) -> Vec<&'static str> {
    values.map(Into::into).collect()
}

pub struct Ratio(pub f64);

impl Setting for Ratio {
    fn read(node: &Node<'_>) -> Option<Self> {
        node.parsed("a number from 0 to 1", |text| text.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio)))
            .map(Self)
    }

    fn schema() -> Value {
        json!({"type": "number", "minimum": 0, "maximum": 1})
    }
}

/// A list of texts. One text alone is a list of one.
#[derive(Default)]
pub struct Texts(pub Vec<String>);

impl Setting for Texts {
    fn read(node: &Node<'_>) -> Option<Self> {
        let texts = match node.value.as_sequence() {
            Some(items) => items.iter().map(scalar).collect(),
            None => scalar(node.value).map(|text| vec![text]),
        };
        texts.or_else(|| node.expected("a list such as [a, b], with quotes around NULL and the like")).map(Self)
    }

    fn schema() -> Value {
        json!({"type": ["array", "string"], "items": {"type": ["string", "number", "null"]}})
    }
}

/// A list of columns, each once.
#[derive(Default)]
pub struct ColumnNames(pub Vec<String>);

impl Setting for ColumnNames {
    fn read(node: &Node<'_>) -> Option<Self> {
        let names: Vec<_> = Texts::read(node)?.0.iter().map(|name| name.trim().to_owned()).collect();
        if names.len() > MAX_COLUMNS {
            node.spot.refuse("this lists more than the limit of 2,000 columns", "shorten it");
            return None;
        }
        let is_repeated = |at: &usize| names[..*at].iter().any(|earlier| same_name(earlier, &names[*at]));
        if let Some(at) = (0..names.len()).find(is_repeated) {
            node.spot.refuse(format!("`{}` is listed twice", names[at]), "list it once");
        }
        Some(Self(names))
    }

    fn schema() -> Value {
        Texts::schema()
    }
}

impl Entry<ColumnNames> {
    /// A list that is left out is empty.
    pub fn names(&self) -> Vec<String> {
        self.value.as_ref().map(|names| names.0.clone()).unwrap_or_default()
    }
}

/// A mapping whose keys are the user's own names.
pub struct ByName<T>(pub Vec<(String, Entry<T>)>);

impl<T: Setting> Setting for ByName<T> {
    fn read(node: &Node<'_>) -> Option<Self> {
        let read =
            |(name, node): (String, Node<'_>)| (name, Entry { value: T::read(&node), is_given: true, spot: node.spot });
        Some(Self(node.entries().into_iter().map(read).collect()))
    }

    fn schema() -> Value {
        json!({"type": "object", "additionalProperties": T::schema()})
    }
}

/// A value that may be written as `{ secret: NAME }`, and then comes from the environment.
pub struct OrSecret<T> {
    /// `None` if the secret is not set, or is wrong.
    pub value: Option<T>,
    pub secret: Option<String>,
}

/// A secret's value, from the environment variable that its name stands for.
pub fn secret(name: &str) -> crate::Result<String> {
    let variable = name.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    std::env::var(&variable).map_err(|_| {
        Error::config(format!("the secret `{name}` is not set"))
            .with_help(format!("set the environment variable {variable}"))
    })
}

impl<T: Setting> Setting for OrSecret<T> {
    fn read(node: &Node<'_>) -> Option<Self> {
        let mapping = node.value.as_mapping().filter(|entries| entries.len() == 1);
        let Some(name) = mapping.and_then(|entries| entries.get("secret")?.as_str()) else {
            return Some(Self { value: T::read(node), secret: None });
        };
        let value = match secret(name) {
            Ok(text) => T::read(&Node { value: &text.into(), spot: node.spot.clone(), is_secret: true }),
            Err(unset) => {
                let error = unset.at(node.spot.path.join("."));
                node.spot.remarks.unset_secrets.borrow_mut().push((node.spot.path.clone(), error));
                None
            }
        };
        Some(Self { value, secret: Some(name.to_owned()) })
    }

    fn schema() -> Value {
        let secret = json!({
            "type": "object",
            "properties": {"secret": {"type": "string"}},
            "required": ["secret"],
            "additionalProperties": false,
        });
        json!({"anyOf": [T::schema(), secret]})
    }
}

impl<T> Entry<OrSecret<T>> {
    pub fn get(&self) -> Option<&T> {
        self.value.as_ref()?.value.as_ref()
    }

    pub fn secret(&self) -> Option<&String> {
        self.value.as_ref()?.secret.as_ref()
    }
}
