//! `${NAME}` in the config's values, and `var('NAME')` in its SQL.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde_yaml::Value;

use super::{INCLUDE, NOTIFICATIONS, SYSTEMS};
use crate::config::node::{Node, Spot, scalar};
use crate::config::setting::secret;
use crate::syntax::{self, SqlValue};
use crate::text::shell_word;
use crate::{Error, Result};

/// An escaped `${`, a variable with its default, or a `${` that is neither. A default may hold `{date}` and the like.
static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\$\{|\$\{([A-Za-z_]\w*)(?::-((?:[^{}$]|\$[^{}]|\{[^{}]*\})*))?\}|\$\{")
        .expect("the pattern is valid")
});

/// What a value of the config is, as far as that bears on its variables.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Place {
    Text,
    Sql,
    /// A variable's `*` or `{` is no wildcard there.
    Pattern,
    /// No run records it, so it may hold a password.
    Private,
}

impl Place {
    fn of(keys: &[String]) -> Self {
        match keys.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [INCLUDE] | [SYSTEMS, _, "path"] => Self::Pattern,
            [NOTIFICATIONS, ..] | [SYSTEMS, _, "uri" | "options", ..] => Self::Private,
            [_, _, _, "source", "where"]
            | [_, _, _, "source", "derive", _]
            | [_, _, _, "merge", "delete_when" | "truncate_when"]
            | [_, _, _, "logic", "sql"]
            | [_, _, _, "checks", _, "expect" | "sql"] => Self::Sql,
            _ => Self::Text,
        }
    }
}

#[derive(Default)]
pub struct Variables {
    given: BTreeMap<String, String>,
    /// Those under `vars`: each is text, a number, a boolean or `{ secret: NAME }`.
    declared: BTreeMap<String, Value>,
    /// The value of each that has been used.
    used: RefCell<BTreeMap<String, String>>,
    /// Those that are secrets, or stand where one may.
    private: RefCell<BTreeSet<String>>,
}

fn secret_name(value: &Value) -> Option<&str> {
    value.as_mapping().filter(|keys| keys.len() == 1)?.get("secret")?.as_str()
}

fn unset(name: &str, default: &str) -> Error {
    Error::config(format!("the variable {name} is not set"))
        .with_help(format!("give it with --var {name}=VALUE, in the environment or under `vars`; or write {default}"))
}

impl Variables {
    pub fn new(declared: &Node<'_>, given: &[(String, String)]) -> Self {
        let mut own = Self { given: given.iter().cloned().collect(), ..Self::default() };
        for (name, node) in declared.entries() {
            if secret_name(node.value).is_some() {
                own.private.get_mut().insert(name.clone());
            } else if node.value.is_null()
                || node.parsed("text, a number, true, false or { secret: NAME }", |_| Some(())).is_none()
            {
                continue;
            } else if node.value.as_str().is_some_and(|text| text.contains("${")) {
                node.spot.refuse("a variable cannot hold another", "write both where they are used");
            }
            own.declared.insert(name, node.value.clone());
        }
        own
    }

    /// A value from outside has the type of the one under `vars`, so that a number stays one in SQL.
    fn value_of(&self, name: &str) -> Result<Option<Value>> {
        let declared = self.declared.get(name);
        let outside = self.given.get(name).cloned().or_else(|| std::env::var(name).ok());
        let value = match (outside, declared) {
            (None, declared) => declared.cloned(),
            (Some(text), Some(usual @ (Value::Number(_) | Value::Bool(_)))) => {
                let typed = if usual.is_bool() {
                    text.parse().map(Value::Bool).ok()
                } else {
                    text.parse().map(Value::Number).ok()
                };
                let what = if usual.is_bool() { "true or false" } else { "a number" };
                Some(typed.ok_or_else(|| {
                    Error::config(format!("the variable {name} is {what} under `vars`, and has been given other text"))
                        .with_help(format!("give it {what}; or put the value under `vars` in quotes"))
                })?)
            }
            (Some(text), _) => Some(Value::String(text)),
        };
        self.used.borrow_mut().extend(value.as_ref().and_then(scalar).map(|text| (name.to_owned(), text)));
        Ok(value)
    }

    fn is_secret(&self, name: &str) -> bool {
        self.declared.get(name).and_then(secret_name).is_some()
    }

    /// Expands each text in a value, and records what is wrong at its place.
    pub fn expand_all(&self, value: &mut Value, spot: &Spot) {
        match value {
            Value::Mapping(entries) => {
                for (key, value) in entries {
                    self.expand_all(value, &spot.child(&scalar(key).unwrap_or_default()));
                }
            }
            Value::Sequence(items) => items.iter_mut().for_each(|item| self.expand_all(item, spot)),
            Value::String(text) => {
                let expanded = match Place::of(&spot.path) {
                    Place::Sql => self.in_sql_of_config(text).map(Value::String),
                    place if text.contains("${") => self.expand(text, place),
                    _ => return,
                };
                if let Some(expanded) = spot.check(expanded) {
                    *value = expanded;
                }
            }
            _ => {}
        }
    }

    fn expand(&self, text: &str, place: Place) -> Result<Value> {
        let mut expanded = String::new();
        let mut end = 0;
        for found in REFERENCE.captures_iter(text) {
            let whole = found.get_match();
            expanded += &text[end..whole.start()];
            end = whole.end();
            let Some(name) = found.get(1).map(|name| name.as_str()) else {
                if whole.as_str() == "${" {
                    return Err(Error::config("a `${` begins no variable")
                        .with_help("write ${NAME} or ${NAME:-default}; `$${` stands for the text itself"));
                }
                expanded += "${";
                continue;
            };
            if place == Place::Private {
                self.private.borrow_mut().insert(name.to_owned());
            }

            // As in a shell, the default also stands for an empty value.
            let default = found.get(2).map(|default| default.as_str());
            let value = self.value_of(name)?.filter(|value| default.is_none() || value.as_str() != Some(""));
            let Some(value) = value else {
                expanded += default.ok_or_else(|| unset(name, &format!("${{{name}:-default}}")))?;
                continue;
            };
            let is_all = whole.len() == text.len();
            let own = match secret_name(&value) {
                Some(_) if is_all => return Ok(value),
                _ if self.is_secret(name) && place != Place::Private => return Err(would_be_recorded(name)),
                // A secret that is not set fails only what needs it.
                Some(own) => match secret(own) {
                    Ok(text) => text,
                    Err(_) => return Ok(value),
                },
                None if is_all && !value.is_string() => return Ok(value),
                None => scalar(&value).unwrap_or_default(),
            };
            expanded += &if place == Place::Pattern { globset::escape(&own) } else { own };
        }
        Ok(Value::String(expanded + &text[end..]))
    }

    fn in_sql_of_config(&self, sql: &str) -> Result<String> {
        match REFERENCE.captures_iter(sql).find_map(|found| found.get(1)) {
            Some(name) => Err(no_sql_text(name.as_str())),
            None => self.with_values(&sql.replace("$${", "${")),
        }
    }

    /// The text of a SQL file, with each variable's value as a constant.
    pub fn in_sql_file(&self, sql: &str) -> Result<String> {
        let is_known = |name: &&str| self.declared.contains_key(*name) || self.given.contains_key(*name);
        match REFERENCE.captures_iter(sql).filter_map(|found| Some(found.get(1)?.as_str())).find(is_known) {
            Some(name) => Err(no_sql_text(name)),
            None => self.with_values(sql),
        }
    }

    fn with_values(&self, sql: &str) -> Result<String> {
        syntax::with_variables(sql, |name, default| {
            if self.is_secret(name) {
                return Err(would_be_recorded(name));
            }
            let text = match (self.value_of(name)?, default) {
                (None, default) => return default.ok_or_else(|| unset(name, &format!("var('{name}', DEFAULT)"))),
                (Some(Value::String(text)), None | Some(SqlValue::Text(_))) => return Ok(SqlValue::Text(text)),
                (Some(value), _) => scalar(&value).unwrap_or_default(),
            };
            SqlValue::bare(&text).ok_or_else(|| {
                Error::config(format!("the variable {name} has to be a number, true or false here"))
                    .with_help("give it such a value; or put its default in quotes")
            })
        })
    }

    /// A misspelt `--var` would leave the usual value in force.
    pub fn check_given_are_known(&self, is_written: impl Fn(&str) -> bool) -> Result<()> {
        match self.given.keys().find(|name| !self.used.borrow().contains_key(*name) && !is_written(name)) {
            Some(name) => Err(Error::config(format!("--var gives {name}, and the config has no such variable"))
                .with_help("correct the name, or list it under `vars`")),
            None => Ok(()),
        }
    }

    /// A `--var` for each variable that has been used, wherever its value is from. None that may be a secret is among them.
    pub fn recorded_flags(&self) -> Vec<String> {
        let private = self.private.borrow();
        let used = self.used.borrow();
        used.iter().filter(|(name, _)| !private.contains(*name)).map(|(name, value)| flag(name, value)).collect()
    }

    /// The `--var` flags of this command, for one that a message suggests.
    pub fn given_flags(&self) -> Vec<String> {
        let used = self.used.borrow();
        let shown = |name: &String| used.contains_key(name) && !self.private.borrow().contains(name);
        let given = self.given.iter().filter(|(name, _)| used.contains_key(*name));
        given.map(|(name, value)| flag(name, if shown(name) { value } else { "VALUE" })).collect()
    }
}

fn flag(name: &str, value: &str) -> String {
    format!("--var {}", shell_word(&format!("{name}={value}")))
}

fn no_sql_text(name: &str) -> Error {
    Error::config(format!("${{{name}}} cannot stand in SQL, where its value could become part of the statement"))
        .with_help(format!("write var('{name}'), without quotes around it"))
}

fn would_be_recorded(name: &str) -> Error {
    Error::config(format!("{name} is a secret, and each run would record it here"))
        .with_help("a secret can be the whole value of a system's setting, or a part of its `uri` or `options`")
}
