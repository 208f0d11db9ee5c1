//! The settings that lie over or under others: an environment's, and a layer's `defaults`.

use serde_yaml::Value;

use super::{DEFAULTS, Document, ENVIRONMENTS, NOTIFICATIONS, SYSTEMS, TABLES, VARS};
use crate::config::node::scalar;
use crate::config::setting::check_keys;
use crate::text::did_you_mean;
use crate::{Error, Result};

/// Mappings are merged key by key. Any other value takes the place of what is there, so that `null` removes a setting.
pub fn merge_into(base: &mut Value, over: &Value) {
    let Some(over) = over.as_mapping() else { return };
    if !base.is_mapping() {
        *base = Value::Mapping(serde_yaml::Mapping::new());
    }
    let Some(base) = base.as_mapping_mut() else { return };
    for (key, value) in over {
        if value.is_null() {
            base.shift_remove(key);
        } else if value.is_mapping() {
            merge_into(base.entry(key.clone()).or_insert(Value::Null), value);
        } else {
            base.insert(key.clone(), value.clone());
        }
    }
}

/// A layer's defaults, without those that cannot go with what the table says itself.
fn inherited_by(table: &Value, defaults: &serde_yaml::Mapping) -> Value {
    let mut unfit = Vec::new();
    if table.get("logic").is_some() {
        unfit.push("source");
    }
    if table.get("source").is_some() {
        unfit.extend(["logic", "follow_dates"]);
    }
    match table.get("strategy").and_then(Value::as_str) {
        Some("scd1" | "scd2") => unfit.push("timeline"),
        Some("timeline") => unfit.extend(["merge", "surrogate_key", "unknown_member"]),
        Some(_) => unfit.extend(["merge", "surrogate_key", "timeline", "deletion_vectors"]),
        None => {}
    }
    let mut inherited = defaults.clone();
    inherited.retain(|key, _| !key.as_str().is_some_and(|key| unfit.contains(&key)));
    Value::Mapping(inherited)
}

impl Document {
    /// Checks all environments, and gives the keys of the chosen one.
    pub(super) fn take_environment(&mut self) -> Result<Value> {
        let all = self.take(ENVIRONMENTS).unwrap_or_default();
        let all = self.node(&all, &[ENVIRONMENTS]).entries();
        for (_, environment) in &all {
            check_keys(environment, &[DEFAULTS, VARS, SYSTEMS]);
            for (_, part) in environment.entries() {
                part.entries();
            }
        }
        let Some(chosen) = &self.environment else { return Ok(Value::Null) };
        match all.iter().find(|(name, _)| name == chosen) {
            Some((_, environment)) => Ok(environment.value.clone()),
            None => {
                let help = match all.is_empty() {
                    true => "add it under `environments`; or leave --env out, and unset PIPETREE_ENV".to_owned(),
                    false => did_you_mean(chosen, all.iter().map(|(name, _)| name.as_str())),
                };
                Err(Error::config(format!("{} has no environment `{chosen}`", self.files[0].name)).with_help(help))
            }
        }
    }

    pub(super) fn apply_environment(&mut self, environment: &Value) {
        let Some(keys) = self.value.as_mapping_mut() else { return };
        for key in [DEFAULTS, SYSTEMS] {
            if environment[key].is_mapping() {
                merge_into(keys.entry(key.into()).or_insert(Value::Null), &environment[key]);
            }
        }
    }

    pub(super) fn apply_layer_defaults(&mut self) {
        let root = self.spot(&[]);
        for (name, layer) in self.value.as_mapping_mut().into_iter().flatten() {
            let name = scalar(name).unwrap_or_default();
            let Some(layer) = layer.as_mapping_mut().filter(|_| ![DEFAULTS, SYSTEMS, NOTIFICATIONS].contains(&&*name))
            else {
                continue;
            };
            let defaults = match layer.shift_remove(DEFAULTS) {
                Some(Value::Mapping(defaults)) => defaults,
                None | Some(Value::Null) => continue,
                Some(_) => {
                    root.child(&name).child(DEFAULTS).refuse("this is no mapping", "write the keys of a table here");
                    continue;
                }
            };
            for (_, table) in layer.get_mut(TABLES).and_then(Value::as_mapping_mut).into_iter().flatten() {
                if table.is_mapping() || table.is_null() {
                    let mut whole = inherited_by(table, &defaults);
                    merge_into(&mut whole, table);
                    *table = whole;
                }
            }
        }
    }
}
