//! A place in the YAML, with getters that record what is wrong there and go on.

use std::cell::RefCell;

use serde_yaml::Value;

use super::keys::Key;
use crate::Error;
use crate::text::{did_you_mean, excerpt, same_name};

/// Every error found so far, each with the path of its key.
#[derive(Default)]
pub struct Problems(RefCell<Vec<(Vec<String>, Error)>>);

impl Problems {
    pub fn add(&self, path: &[String], error: Error) {
        self.0.borrow_mut().push((path.to_vec(), error));
    }

    pub fn into_list(self) -> Vec<(Vec<String>, Error)> {
        self.0.into_inner()
    }
}

#[derive(Clone)]
pub struct Node<'a> {
    pub value: &'a Value,
    pub path: Vec<String>,
    /// The value came from the environment: it is text whatever it means, and is never shown.
    pub secret: bool,
    problems: &'a Problems,
}

fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

impl<'a> Node<'a> {
    pub fn root(value: &'a Value, problems: &'a Problems) -> Self {
        Self { value, path: Vec::new(), secret: false, problems }
    }

    /// The same place, holding a secret's value.
    pub fn revealing<'b>(&self, value: &'b Value) -> Node<'b>
    where
        'a: 'b,
    {
        Node { value, path: self.path.clone(), secret: true, problems: self.problems }
    }

    pub fn fail<T>(&self, message: impl Into<String>, help: impl Into<String>) -> Option<T> {
        self.report(Error::config(message).with_help(help))
    }

    pub fn refuse(&self, message: impl Into<String>, help: impl Into<String>) {
        self.fail::<()>(message, help);
    }

    pub fn report<T>(&self, error: Error) -> Option<T> {
        self.problems.add(&self.path, error);
        None
    }

    /// Records that the value is not what the key takes.
    pub fn expected<T>(&self, what: &str) -> Option<T> {
        let found = match (self.value, scalar(self.value)) {
            _ if self.secret => "the secret's value".to_owned(),
            (_, Some(text)) => format!("`{}`", excerpt(&text)),
            (Value::Sequence(_), _) => "a list".to_owned(),
            (Value::Null, _) => "an empty value".to_owned(),
            (Value::Tagged(_), _) => "a tagged value".to_owned(),
            _ => "a mapping".to_owned(),
        };
        self.fail(format!("{found} does not fit here"), format!("write {what}"))
    }

    /// The entries of a mapping whose keys are the user's own names.
    pub fn entries(&self) -> Vec<(String, Node<'a>)> {
        let entry = |(key, value): (&Value, &'a Value)| {
            let name = scalar(key).or_else(|| self.fail("a key here is not a name", "put it in quotes"))?;
            let path = [self.path.clone(), vec![name.clone()]].concat();
            Some((name, Node { value, path, secret: false, problems: self.problems }))
        };
        match self.value {
            Value::Mapping(entries) => entries.iter().filter_map(entry).collect(),
            Value::Null => Vec::new(),
            _ => self.expected("a mapping of keys to values").unwrap_or_default(),
        }
    }

    /// Records each key that is not among `known`.
    pub fn check_keys(&self, known: &[Key]) {
        for (name, node) in self.entries().iter().filter(|(name, _)| !known.iter().any(|key| key.name == name)) {
            node.refuse(
                format!("unknown key `{}`", excerpt(name)),
                did_you_mean(name, known.iter().map(|key| key.name)),
            );
        }
    }

    /// The value of a key. One that is empty, or an empty list, counts as left out.
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        let value = self
            .value
            .as_mapping()?
            .get(key)
            .filter(|v| !v.is_null() && v.as_sequence().is_none_or(|s| !s.is_empty()))?;
        Some(Node {
            value,
            path: [self.path.clone(), vec![key.to_owned()]].concat(),
            secret: false,
            problems: self.problems,
        })
    }

    pub fn require(&self, key: &str, example: &str) -> Option<Node<'a>> {
        let is_section = self.value.is_mapping() || self.value.is_null();
        self.get(key).or_else(|| {
            is_section.then(|| self.fail(format!("`{key}` is missing"), format!("add `{key}: {example}`")))?
        })
    }

    pub fn text(&self) -> Option<String> {
        scalar(self.value).or_else(|| self.expected("text, in quotes if it has { } : # or *"))
    }

    /// Text that `read` accepts.
    pub fn parsed<T>(&self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        scalar(self.value).and_then(|text| read(&text)).or_else(|| self.expected(what))
    }

    pub fn flag(&self) -> Option<bool> {
        self.parsed("true or false", |text| text.to_lowercase().parse().ok())
    }

    pub fn ratio(&self) -> Option<f64> {
        self.parsed("a number from 0 to 1", |text| text.parse().ok().filter(|ratio| (0.0..=1.0).contains(ratio)))
    }

    pub fn one_of<T: Copy>(&self, choices: &[(&str, T)]) -> Option<T> {
        let words = choices.iter().map(|(word, _)| *word).collect::<Vec<_>>().join(", ");
        self.parsed(&format!("one of {words}"), |text| {
            choices.iter().find(|(word, _)| *word == text).map(|(_, choice)| *choice)
        })
    }

    /// A list of texts. One text alone is a list of one.
    pub fn texts(&self) -> Vec<String> {
        let texts = match self.value {
            Value::Sequence(items) => items.iter().map(scalar).collect(),
            single => scalar(single).map(|text| vec![text]),
        };
        texts
            .or_else(|| self.expected("a list such as [a, b], with quotes around NULL and the like"))
            .unwrap_or_default()
    }

    /// The column names under a key, each once.
    pub fn names(&self, key: &str) -> Vec<String> {
        let Some(node) = self.get(key) else { return Vec::new() };
        let names: Vec<String> = node.texts().iter().map(|name| name.trim().to_owned()).collect();
        if names.len() > crate::types::MAX_COLUMNS {
            return node.fail("this lists more than the limit of 2,000 columns", "shorten it").unwrap_or_default();
        }
        if let Some((_, twice)) =
            names.iter().enumerate().find(|(at, name)| names[..*at].iter().any(|n| same_name(n, name)))
        {
            node.refuse(format!("`{twice}` is listed twice"), "list it once");
        }
        names
    }
}
