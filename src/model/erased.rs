//! Keys that have been erased, and what of their rows may no longer be stored.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, StringViewArray};
use arrow::datatypes::DataType;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::message::{Message, message};
use crate::text::{excerpt, same_name, same_names, some_of};
use crate::types::{self, Column, Strictness, TEXT, parse_type, show_value, type_name};

/// One key, with each of its values as text. So it outlives a change of the columns' types.
pub type KeyTexts = Vec<Option<String>>;

/// Some keys of one table that are erased in the same way.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ErasureRule {
    /// The columns that tell whose a row is, and the types in which the keys were given. A struct's member is `column.member`.
    pub key: Vec<String>,
    pub types: Vec<String>,
    /// The columns that become NULL. If there are none, the whole row goes.
    pub columns: Vec<String>,
    pub keys: Vec<KeyTexts>,
    /// The table and the columns by which the keys were given, as [`origin_of`](Self::origin_of) spells them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
}

/// The rules that a table's loads have to keep.
#[derive(Debug, Clone, Default)]
pub struct ErasedKeys {
    /// The number of the list that they are from.
    pub number: u64,
    pub rules: Vec<ErasureRule>,
    /// An erasure has begun and not ended. Its keys are among the rules only if its commit has landed.
    pub is_unfinished: bool,
}

/// The value that a text has in a column of this type, as an array of one. `None` if no row can have it.
fn typed_key_part(text: Option<&str>, data_type: &DataType, strictness: Strictness) -> Option<ArrayRef> {
    let value: ArrayRef = match text {
        // Bytes are shown in hex, and so they are on the list.
        Some(hex) if *data_type == DataType::Binary => {
            Arc::new(BinaryArray::from_iter_values([hex::decode(hex).ok()?]))
        }
        _ => Arc::new(StringViewArray::from(vec![text])),
    };
    types::convert(&value, data_type, strictness).ok()
}

impl ErasureRule {
    /// A rule that removes whole rows.
    pub fn new(key: &[Column], keys: Vec<KeyTexts>) -> Self {
        let types = key.iter().map(|column| type_name(&column.data_type)).collect();
        Self { key: types::names(key), types, columns: Vec::new(), keys, origin: None }
    }

    pub fn key_columns(&self) -> Vec<Column> {
        let typed = self.key.iter().zip(&self.types);
        // No column can be pinned to bytes, so the config's types do not have them.
        let type_of = |name: &str| if name == "binary" { DataType::Binary } else { parse_type(name).unwrap_or(TEXT) };
        typed.map(|(name, data_type)| Column::new(name, type_of(data_type))).collect()
    }

    pub fn removes_rows(&self) -> bool {
        self.columns.is_empty()
    }

    /// What tells an erasure of this table by these columns in the lists of its dependents, which may call them otherwise.
    pub fn origin_of(&self, table: &str) -> String {
        format!("{table} by {}", self.key.join(", ")).to_lowercase()
    }

    /// Each key's values in other types, each as an array of one. It is `None` if no row can have them, as no number is `042`.
    pub fn values_in(&self, wanted: &[DataType]) -> Vec<Option<Vec<ArrayRef>>> {
        let given = self.key_columns();
        let part = |text: &Option<String>, given: &Column, wanted: &DataType| {
            let value = typed_key_part(text.as_deref(), &given.data_type, Strictness::Pinned)?;
            types::convert(&value, wanted, Strictness::Exact).ok()
        };
        let mut keys = Vec::new();
        for key in &self.keys {
            keys.push(
                key.iter().zip(&given).zip(wanted).map(|((text, given), wanted)| part(text, given, wanted)).collect(),
            );
        }
        keys
    }

    /// For each of its keys, whether the other rule has it too. `places` has the other's column for each of its own.
    fn keys_shared_with(&self, other: &Self, places: &[usize]) -> Vec<bool> {
        let others: HashSet<KeyTexts> =
            other.keys.iter().map(|key| places.iter().map(|&at| key[at].clone()).collect()).collect();
        let other_columns = other.key_columns();
        let mut shared = Vec::new();
        let wanted: Vec<_> = places.iter().map(|&at| other_columns[at].data_type.clone()).collect();
        for values in self.values_in(&wanted) {
            let texts = values.map(|values| values.iter().map(|value| show_value(value, 0)).collect::<KeyTexts>());
            shared.push(texts.is_some_and(|texts| others.contains(&texts)));
        }
        shared
    }

    /// Takes out the keys that `given` has, whatever their types, and tells how many they were.
    ///
    /// With `by_origin`, `given` is a parent's rule. Otherwise it names this table's own columns.
    pub fn take_out(&mut self, given: &Self, by_origin: bool) -> usize {
        let place_of = |name: &String| given.key.iter().position(|other| same_name(name, other));
        let places: Option<Vec<usize>> = if by_origin && self.origin.is_some() {
            (self.origin == given.origin).then(|| (0..given.key.len()).collect())
        } else {
            self.key.iter().map(place_of).collect()
        };
        let Some(places) = places.filter(|places| places.len() == given.key.len() && places.len() == self.key.len())
        else {
            return 0;
        };
        let before = self.keys.len();
        let mut shared = self.keys_shared_with(given, &places).into_iter();
        self.keys.retain(|_| shared.next() != Some(true));
        before - self.keys.len()
    }

    /// Whether the two differ in nothing but their keys.
    pub fn is_like(&self, other: &Self) -> bool {
        let has_same_key =
            self.key.len() == other.key.len() && self.key.iter().zip(&other.key).all(|(a, b)| same_name(a, b));
        has_same_key && self.types == other.types && same_names(&self.columns, &other.columns)
    }

    /// Takes out the keys of a rule that [is like](Self::is_like) it.
    pub fn remove_keys_of(&mut self, other: &Self) {
        let others: HashSet<_> = other.keys.iter().collect();
        self.keys.retain(|key| !others.contains(key));
    }

    /// Its first keys, as `id = 4, 7` or as `(shop, id) = (a, 4), (b, 7)`.
    pub fn show_keys(&self) -> Message {
        let tuple =
            |parts: &[String]| if parts.len() == 1 { parts.concat() } else { format!("({})", parts.join(", ")) };
        let mut shown = Vec::new();
        for key in &self.keys {
            shown.push(tuple(&key.iter().map(|part| excerpt(part.as_deref().unwrap_or("NULL"))).collect::<Vec<_>>()));
        }
        message![tuple(&self.key), " = ", Message::value(some_of(&shown))]
    }
}

/// Whose a row is that has been set aside. A later variant asks for more to be left out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Owner {
    /// Its key is not erased.
    Other,
    /// Some columns of its key are erased, or its key cannot be read.
    MaybeErased,
    /// Its key is erased whole.
    Erased,
}

/// Tells whose a bad row is from the text that the quarantine has for it, since such a row has no typed values.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Owners {
    rules: Vec<KnownKeys>,
}

#[derive(Debug, Serialize, Deserialize)]
struct KnownKeys {
    key: Vec<Column>,
    /// Each with its place in the rule.
    keys: HashMap<KeyTexts, usize>,
    owner: Owner,
}

impl Owners {
    pub fn new(rules: &[ErasureRule]) -> Self {
        let mut owners = Self::default();
        for rule in rules {
            owners.rules.push(KnownKeys {
                key: rule.key_columns(),
                keys: rule.keys.iter().cloned().zip(0..).collect(),
                owner: if rule.removes_rows() { Owner::Erased } else { Owner::MaybeErased },
            });
        }
        owners
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// `row` is a JSON object, or a line that could not be split into its columns.
    pub fn of(&self, row: Option<&str>) -> Owner {
        if self.is_empty() {
            return Owner::Other;
        }
        let members = members_of(row);
        let mut owner = Owner::Other;
        for rule in &self.rules {
            match read_key(&members, &rule.key) {
                Some(key) if rule.keys.contains_key(&key) => owner = owner.max(rule.owner),
                Some(key) if key.iter().any(Option::is_some) => {}
                _ => owner = owner.max(Owner::MaybeErased),
            }
        }
        owner
    }

    /// Whether a row that was once stored has one of the keys, in whatever type. `None` if it lacks their columns.
    pub fn have_stored(&self, row: Option<&str>) -> Option<bool> {
        let members = members_of(row);
        let mut has_key = false;
        for rule in &self.rules {
            let mut key = Some(Vec::new());
            for column in &rule.key {
                let text = as_text(value_at(&members, &column.name)?);
                let part = typed_key_part(text.as_deref(), &column.data_type, Strictness::Pinned);
                key = key.zip(part).map(|(key, part)| [key, vec![show_value(&part, 0)]].concat());
            }
            has_key |= key.is_some_and(|key| rule.keys.contains_key(&key));
        }
        Some(has_key)
    }

    /// The place of a row's key in the first rule that has it.
    pub fn key_of(&self, row: Option<&str>) -> Option<usize> {
        let members = members_of(row);
        self.rules.iter().find_map(|rule| rule.keys.get(&read_key(&members, &rule.key)?).copied())
    }
}

fn members_of(row: Option<&str>) -> Map<String, Value> {
    row.and_then(|row| serde_json::from_str(row).ok()).unwrap_or_default()
}

/// The value of a column, or of a struct's member.
fn value_at<'a>(members: &'a Map<String, Value>, path: &str) -> Option<&'a Value> {
    let named = |wanted: &str| members.iter().find(|(name, _)| same_name(name, wanted)).map(|(_, value)| value);
    named(path).or_else(|| {
        let (first, rest) = path.split_once('.')?;
        value_at(named(first)?.as_object()?, rest)
    })
}

fn as_text(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    }
}

/// The key in the spelling of the list. `None` if it cannot be read for certain.
fn read_key(members: &Map<String, Value>, columns: &[Column]) -> Option<KeyTexts> {
    let mut key = Vec::new();
    for column in columns {
        let text = as_text(value_at(members, &column.name)?);
        // This is a value that the load could not read. In the file's own style, `1.000` may have been a thousand.
        if column.data_type.is_integer() && text.as_ref().is_some_and(|text| text.contains(['.', ','])) {
            return None;
        }
        key.push(show_value(&typed_key_part(text.as_deref(), &column.data_type, Strictness::Exact)?, 0));
    }
    Some(key)
}
