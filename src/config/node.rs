//! A place in the YAML. Reading one records what is wrong there and goes on, so that all errors come together.

use std::cell::RefCell;
use std::rc::Rc;

use serde_yaml::Value;

use crate::Error;
use crate::text::excerpt;

/// An error, with the keys that lead to its place.
pub type Problem = (Vec<String>, Error);

/// What has been found in the whole file so far.
#[derive(Default)]
pub struct Remarks {
    pub problems: RefCell<Vec<Problem>>,
    /// A secret that is not set is no error of the config. It fails only what needs it.
    pub unset_secrets: RefCell<Vec<Problem>>,
}

/// A place at which an error can be recorded.
#[derive(Clone)]
pub struct Spot {
    pub path: Vec<String>,
    pub remarks: Rc<Remarks>,
}

impl Spot {
    pub fn child(&self, key: &str) -> Self {
        let mut child = self.clone();
        child.path.push(key.to_owned());
        child
    }

    pub fn refuse(&self, message: impl Into<String>, help: impl Into<String>) {
        self.report(Error::config(message.into()).with_help(help.into()));
    }

    pub fn report(&self, error: Error) {
        self.remarks.problems.borrow_mut().push((self.path.clone(), error));
    }

    /// The value, or `None` with the error recorded here.
    pub fn check<T>(&self, outcome: Result<T, Error>) -> Option<T> {
        outcome.map_err(|error| self.report(error)).ok()
    }

    /// The error about the first secret at or below this place that is not set.
    pub fn unset_secret(&self) -> Option<Error> {
        let unset = self.remarks.unset_secrets.borrow();
        unset.iter().find(|(path, _)| path.starts_with(&self.path)).map(|(_, error)| error.clone())
    }
}

/// A value with its place.
pub struct Node<'a> {
    pub value: &'a Value,
    pub spot: Spot,
    /// The value came from the environment. It is text whatever it means, and is never shown.
    pub is_secret: bool,
}

pub fn scalar(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        Value::Bool(flag) => Some(flag.to_string()),
        _ => None,
    }
}

impl<'a> Node<'a> {
    /// Records that the value is not what the key takes.
    pub fn expected<T>(&self, what: &str) -> Option<T> {
        let found = match (self.value, scalar(self.value)) {
            _ if self.is_secret => "the secret's value".to_owned(),
            (_, Some(text)) => format!("`{}`", excerpt(&text)),
            (Value::Sequence(_), _) => "a list".to_owned(),
            (Value::Null, _) => "an empty value".to_owned(),
            (Value::Tagged(_), _) => "a tagged value".to_owned(),
            _ => "a mapping".to_owned(),
        };
        self.spot.refuse(format!("{found} does not fit here"), format!("write {what}"));
        None
    }

    /// Text that `read` accepts. `what` says in an error what that is.
    pub fn parsed<T>(&self, what: &str, read: impl FnOnce(&str) -> Option<T>) -> Option<T> {
        scalar(self.value).and_then(|text| read(&text)).or_else(|| self.expected(what))
    }

    /// The keys and values of a mapping.
    pub fn entries(&self) -> Vec<(String, Node<'a>)> {
        let mapping = match self.value {
            Value::Mapping(mapping) => mapping,
            Value::Null => return Vec::new(),
            _ => return self.expected("a mapping of keys to values").unwrap_or_default(),
        };
        let mut entries = Vec::new();
        for (key, value) in mapping {
            match scalar(key) {
                Some(name) => {
                    entries.push((name.clone(), Node { value, spot: self.spot.child(&name), is_secret: false }))
                }
                None => self.spot.refuse("a key here is not a name", "put it in quotes"),
            }
        }
        entries
    }

    /// The value of a key. One that is empty, or an empty list, counts as left out.
    pub fn get(&self, key: &str) -> Option<Node<'a>> {
        let value = self.value.as_mapping()?.get(key)?;
        let is_empty = value.is_null() || value.as_sequence().is_some_and(Vec::is_empty);
        (!is_empty).then(|| Node { value, spot: self.spot.child(key), is_secret: false })
    }
}
