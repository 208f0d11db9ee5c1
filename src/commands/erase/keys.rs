//! The keys that `--key` or `--keys` names, in the spelling of the list, and the tables that `--via` and `--except` name.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::{Array, RecordBatch};
use arrow::datatypes::DataType;

use super::EraseOptions;
use crate::compile::{Expectation, compiler_of, erasure};
use crate::config::{Rules, SchemaPolicy, TableConfig, TableName};
use crate::engine::{Resources, Session};
use crate::model::{Definition, ErasureRule, Key, KeyTexts};
use crate::project::Project;
use crate::source::{Delivery, Expect, FileDelivery, Reader};
use crate::text::{fold, has_name, same_name};
use crate::types::members::columns_and_members;
use crate::types::{self, Column, TEXT, show_value};
use crate::{Error, Result};

/// A rule that removes the keys' whole rows. `None` if the options name no key.
pub async fn given(config: &TableConfig, table: Definition<'_>, options: &EraseOptions) -> Result<Option<ErasureRule>> {
    let (key, keys) = match (&options.key[..], &options.keys_file) {
        ([], None) if options.columns.is_empty() && !options.forget => return Ok(None),
        ([], None) => return Err(Error::config("no key is given").with_help("give --key COLUMN=VALUE, or --keys FILE")),
        ([], Some(path)) => from_file(config, table, path).await.map_err(|error| error.at("--keys"))?,
        (pairs, None) => {
            let names: Vec<_> = pairs.iter().map(|(name, _)| name.clone()).collect();
            let key = erasure::key_columns(table, &names)?;
            let texts = Key::resolve(&key, pairs)?.texts()?;
            for (name, written) in pairs {
                check_is_unambiguous(&key, name, written)?;
            }
            (key, vec![texts])
        }
        (_, Some(_)) => return Err(Error::config("both --key and --keys are given").with_help("leave one out")),
    };
    if let Some(at) = keys.iter().position(|key| key.iter().all(Option::is_none)) {
        let place = options.keys_file.as_ref().map_or("--key".into(), |path| format!("{path}: row {}", at + 1));
        return Err(Error::config(format!("{place} has no value, and so names nobody"))
            .with_help("give at least one column of each key a value"));
    }
    let mut rule = in_name_order(&key, &keys);
    rule.origin = Some(rule.origin_of(&config.name.to_string()));
    Ok(Some(rule))
}

/// The dependent that a `flag` names.
pub fn dependent(project: &Project, dependents: &[Arc<TableConfig>], name: &str, flag: &str) -> Result<TableName> {
    let name = project.config.table(name).map_err(|error| error.at(flag))?.name.clone();
    if !dependents.iter().any(|config| config.name == name) {
        return Err(Error::config(format!("{flag} names {name}, which is no dependent of it"))
            .with_help("leave it out; `pipetree graph` shows the dependents"));
    }
    Ok(name)
}

/// For each table that `--via` names, its column for each column of the rule's key.
pub fn via(
    project: &Project,
    rule: &ErasureRule,
    dependents: &[Arc<TableConfig>],
    flags: &[String],
) -> Result<HashMap<TableName, Vec<String>>> {
    let wrong = |what: String| {
        Error::config(what).with_help(
            "write --via TABLE.COLUMN; for a key of several columns, write --via TABLE.COLUMN=KEY_COLUMN for each",
        )
    };
    let mut found = HashMap::<TableName, Vec<Option<String>>>::new();
    for flag in flags {
        let (path, place) = match flag.rsplit_once('=') {
            Some((path, part)) => (path, rule.key.iter().position(|name| same_name(name, part))),
            None => (flag.as_str(), (rule.key.len() == 1).then_some(0)),
        };
        let place =
            place.ok_or_else(|| wrong(format!("--via {flag} does not say which of {} it is", rule.key.join(", "))))?;
        // The table may have its schema before it, and the column may be a member.
        let splits: Vec<_> = path.match_indices('.').take(2).map(|(at, _)| (&path[..at], &path[at + 1..])).collect();
        let split = splits.iter().rfind(|(table, _)| project.config.table(table).is_ok()).or(splits.last());
        let (table, column) = split.ok_or_else(|| wrong(format!("--via {flag} names no column")))?;
        let columns =
            found.entry(dependent(project, dependents, table, "--via")?).or_insert_with(|| vec![None; rule.key.len()]);
        columns[place] = Some((*column).to_owned());
    }
    let mut all = HashMap::new();
    for (table, columns) in found {
        let columns = columns.into_iter().collect::<Option<_>>();
        all.insert(
            table.clone(),
            columns.ok_or_else(|| wrong(format!("--via names only a part of the key in {table}")))?,
        );
    }
    Ok(all)
}

/// Some sources write a thousand as `1.000`, and `042` is a code. To take those for 1 and 42 would erase another person.
fn check_is_unambiguous(key: &[Column], name: &str, written: &str) -> Result<()> {
    let Some(column) = types::find(key, name) else { return Ok(()) };
    let keeps_three_places = matches!(column.data_type, DataType::Decimal128(_, 3..));
    let digits = written.trim().trim_start_matches(['+', '-']);
    let without_zeros = digits.trim_start_matches('0');
    if column.data_type.is_numeric()
        && without_zeros != digits
        && without_zeros.starts_with(|c: char| c.is_ascii_digit())
    {
        return Err(Error::config(format!("`{written}` has leading zeros, and {} holds numbers", column.name))
            .with_help(format!("if it is the number {without_zeros}, write that")));
    }
    let Some((whole, rest)) = digits.split_once(['.', ',']) else { return Ok(()) };
    let may_be_grouped = (1..=3).contains(&whole.len()) && !whole.starts_with('0') && rest.len() == 3;
    if column.data_type.is_numeric() && may_be_grouped && !keeps_three_places {
        return Err(Error::config(format!("`{written}` for {} may have a mark between thousands", column.name))
            .with_help(format!("write it as {whole}{rest}, or as {whole}.{rest}0 if that is a decimal mark")));
    }
    Ok(())
}

/// With its columns in one order and each key once, a key has one spelling on the list however it was given.
fn in_name_order(key: &[Column], keys: &[KeyTexts]) -> ErasureRule {
    let mut order: Vec<_> = (0..key.len()).collect();
    order.sort_by_key(|&at| fold(&key[at].name));
    let mut keys: Vec<KeyTexts> = keys.iter().map(|key| order.iter().map(|&at| key[at].clone()).collect()).collect();
    let mut seen = HashSet::new();
    keys.retain(|key| seen.insert(key.clone()));
    ErasureRule::new(&order.iter().map(|&at| key[at].clone()).collect::<Vec<_>>(), keys)
}

/// All rows of the file, with the columns that the table has in the types of `stored`.
async fn read(config: &TableConfig, table: Definition<'_>, path: &str, stored: Vec<Column>) -> Result<RecordBatch> {
    let columns = stored.iter().map(|column| (column.name.clone(), column.data_type.clone())).collect();
    let rules = Rules { columns, schema_policy: SchemaPolicy::Evolve, ..config.rules.clone() };
    let keys = table.state.business_key.clone();
    let habits = table.state.habits;
    let expect = Expect::new(&rules, Expectation { stored, keys, habits, ..Expectation::default() });
    let file = FileDelivery::at(path).await?;
    let resources = Resources::standard()?;
    // The reader's own advice is about a system's settings, which do not hold for this file.
    let help =
        "save it as CSV in UTF-8, with the key's columns on the first line, dates like 2026-01-31 and plain numbers";
    let extract = file.read(&Reader::new(expect, &resources)).await.map_err(|error| error.with_help(help))?;
    Session::new(&resources, 0).fetch(extract.rows.plan("keys")?, None).await
}

/// The file's values are read as an extract's are, in the types that the table has.
async fn from_file(config: &TableConfig, table: Definition<'_>, path: &str) -> Result<(Vec<Column>, Vec<KeyTexts>)> {
    let stored = columns_and_members(&compiler_of(table).source_columns(table));
    let business_key = &table.state.business_key;
    let as_text = stored.iter().map(|column| Column::new(&column.name, TEXT)).collect();
    let rows = read(config, table, path, stored).await?;
    let written = read(config, table, path, as_text).await?;

    // A list of requests may have more columns, such as the day of each.
    let mut names = types::names(&types::columns_of(rows.schema_ref()));
    if !business_key.is_empty() && business_key.iter().all(|name| has_name(&names, name)) {
        names.clone_from(business_key);
    }
    let key = erasure::key_columns(table, &names)
        .map_err(|error| error.at(path).with_detail("the file's first line names the columns of its keys"))?;

    for column in &key {
        let Some(texts) = written.column_by_name(&column.name) else { continue };
        for text in (0..texts.len()).filter_map(|row| show_value(texts, row)) {
            check_is_unambiguous(&key, &column.name, &text).map_err(|error| error.at(path))?;
        }
    }
    let values: Vec<_> = key.iter().filter_map(|column| rows.column_by_name(&column.name)).collect();
    let keys: Vec<KeyTexts> =
        (0..rows.num_rows()).map(|row| values.iter().map(|column| show_value(column, row)).collect()).collect();
    if keys.is_empty() {
        let fault = format!("{path} has no key");
        return Err(Error::source(fault).with_help("write one key on each line below the header"));
    }
    Ok((key, keys))
}
