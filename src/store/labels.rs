//! What people have written about a table with other tools: its name, its description, and its columns' comments and constraints.
//!
//! A commit replaces a table's metadata as a whole, so it has to carry these along.

use std::sync::Arc;

use serde_json::Value;

use crate::model::Descriptions;
use crate::text::same_name;

#[derive(Debug, Clone, Default)]
pub struct Labels {
    pub name: Option<String>,
    pub description: Option<String>,
    /// The Delta schema, which has each field's metadata.
    schema: Value,
    /// What the config says. It takes the place of another tool's text.
    own: Arc<Descriptions>,
}

/// A column that another tool has made NOT NULL.
pub struct Required {
    pub column: String,
    /// It is a member, an item or a map's value that must not be NULL.
    pub is_of_a_part: bool,
}

impl Labels {
    /// `metadata` is a Delta `metaData` action.
    pub fn of(metadata: &Value) -> Self {
        let text = |member: &str| metadata[member].as_str().map(str::to_owned);
        let schema = text("schemaString").and_then(|schema| serde_json::from_str(&schema).ok());
        Self {
            name: text("name"),
            description: text("description"),
            schema: schema.unwrap_or_default(),
            own: Arc::default(),
        }
    }

    pub fn described_as(&self, own: &Arc<Descriptions>) -> Self {
        Self { description: own.table.clone().or(self.description.clone()), own: own.clone(), ..self.clone() }
    }

    /// Gives each field of a new Delta schema the metadata that the field of its name had.
    pub fn annotate(&self, schema: &mut Value) {
        annotate(schema, &self.schema);
        for field in schema["fields"].as_array_mut().into_iter().flatten() {
            if let Some(text) = field["name"].as_str().and_then(|name| self.own.of_column(name)) {
                field["metadata"]["comment"] = text.into();
            }
        }
    }

    pub fn required(&self) -> Vec<Required> {
        let mut all = Vec::new();
        for field in self.schema["fields"].as_array().into_iter().flatten() {
            let is_of_a_part = has_required_part(&field["type"]);
            if is_of_a_part || field["nullable"] == false {
                all.push(Required { column: field["name"].as_str().unwrap_or_default().to_owned(), is_of_a_part });
            }
        }
        all
    }

    /// Whether a column has a condition that every writer must enforce.
    pub fn has_invariants(&self) -> bool {
        has_invariants(&self.schema)
    }
}

/// The members in which a Delta array or map has the types of its parts.
const INNER_TYPES: [&str; 3] = ["elementType", "keyType", "valueType"];

/// The members that are false in a field, an array or a map whose values must not be NULL.
const NULL_FLAGS: [&str; 3] = ["nullable", "containsNull", "valueContainsNull"];

fn keep_required(new: &mut Value, old: &Value) {
    for flag in NULL_FLAGS.into_iter().filter(|flag| old[flag] == false) {
        if let Some(new) = new.get_mut(flag) {
            *new = false.into();
        }
    }
}

fn has_required_part(kind: &Value) -> bool {
    let mut fields = kind["fields"].as_array().into_iter().flatten();
    NULL_FLAGS.iter().any(|flag| kind[flag] == false)
        || INNER_TYPES.iter().any(|inner| kind.get(inner).is_some_and(has_required_part))
        || fields.any(|field| field["nullable"] == false || has_required_part(&field["type"]))
}

fn annotate(new: &mut Value, old: &Value) {
    keep_required(new, old);
    for inner in INNER_TYPES {
        if let Some(new) = new.get_mut(inner) {
            annotate(new, &old[inner]);
        }
    }
    let (Some(Value::Array(new_fields)), Some(old_fields)) = (new.get_mut("fields"), old["fields"].as_array()) else {
        return;
    };
    let name = |field: &Value| field["name"].as_str().unwrap_or_default().to_owned();
    // Most fields have neither metadata nor parts, and a table may have thousands.
    let has_metadata = |field: &Value| field["metadata"].as_object().is_some_and(|members| !members.is_empty());
    for old in old_fields.iter().filter(|old| has_metadata(old) || old["type"].is_object() || old["nullable"] == false)
    {
        let Some(new) = new_fields.iter_mut().find(|new| same_name(&name(new), &name(old))) else { continue };
        keep_required(new, old);
        new["metadata"] = old["metadata"].clone();
        // Other metadata may describe the type, as the length of a varchar does.
        let is_retyped = old["type"].is_string() && old["type"] != new["type"];
        if is_retyped && let Some(members) = new["metadata"].as_object_mut() {
            members.retain(|member, _| member == "comment");
        }
        annotate(&mut new["type"], &old["type"]);
    }
}

fn has_invariants(kind: &Value) -> bool {
    let mut fields = kind["fields"].as_array().into_iter().flatten();
    fields.any(|field| field["metadata"].get("delta.invariants").is_some() || has_invariants(&field["type"]))
}
