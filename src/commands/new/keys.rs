//! Finds the sets of columns that are unique in an extract, and judges whether the best of them is its key.

use std::sync::Arc;

use crate::Result;
use crate::engine::{Resources, Session};
use crate::source::Extract;
use crate::syntax::identifier;
use crate::text::{has_name, is_id_name, words_of};
use crate::types::{self, Column, show_value, type_name};

/// Keys are looked for among this many columns, and composite ones among the first few of those.
const SINGLE_CANDIDATES: usize = 24;
const COMPOSITE_CANDIDATES: usize = 6;

const CODES: [&str; 5] = ["code", "no", "nr", "num", "number"];
/// What tells apart the rows that share an id.
const COMPANIONS: [&str; 12] =
    ["line", "pos", "position", "item", "seq", "sequence", "version", "year", "quarter", "month", "week", "day"];
/// These are often unique in one file, and never for good.
const ATTRIBUTES: [&str; 28] = [
    "zip",
    "zipcode",
    "post",
    "postcode",
    "postal",
    "plz",
    "phone",
    "telephone",
    "tel",
    "mobile",
    "fax",
    "house",
    "price",
    "amount",
    "cost",
    "total",
    "qty",
    "quantity",
    "salary",
    "balance",
    "revenue",
    "count",
    "paid",
    "fee",
    "sum",
    "age",
    "score",
    "weight",
];

pub type Key = Vec<String>;

/// How much a column's name and type speak for it. The best comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Promise {
    Id,
    Code,
    Companion,
    None,
    Attribute,
}

fn promise_of(column: &Column) -> Promise {
    let words = words_of(&column.name);
    let has_any = |known: &[&str]| words.iter().any(|word| known.contains(&word.as_str()));
    if is_id_name(&column.name) {
        Promise::Id
    } else if has_any(&ATTRIBUTES) {
        Promise::Attribute
    } else if has_any(&CODES) {
        Promise::Code
    } else if has_any(&COMPANIONS) || column.data_type.is_temporal() {
        Promise::Companion
    } else {
        Promise::None
    }
}

/// Whether the file gives this column no name. pandas calls such a column `Unnamed: 0` when it writes it again.
pub fn is_unnamed(name: &str) -> bool {
    let number = name.strip_prefix("column_").or_else(|| name.strip_prefix("Unnamed: "));
    number.is_some_and(|number| number.parse::<usize>().is_ok())
}

/// Whether a key's names say that it is one: it has an id or a code, and nothing that is unique only by chance.
fn is_named(key: &[&Column]) -> bool {
    let promises = || key.iter().map(|column| promise_of(column));
    promises().any(|promise| promise <= Promise::Code) && promises().all(|promise| promise <= Promise::Companion)
}

/// The columns that a key may have, the likeliest first.
fn candidates(extract: &Extract) -> Vec<&Column> {
    let mut found = Vec::new();
    for (at, (column, field)) in extract.delivered.columns.iter().zip(extract.rows.schema().fields()).enumerate() {
        let data_type = &column.data_type;
        let has_key_type = data_type.is_integer() || data_type.is_temporal() || *data_type == types::TEXT;
        // A table of postcodes begins with them.
        let is_attribute = promise_of(column) == Promise::Attribute && at > 0;
        if has_key_type && !field.is_nullable() && !is_attribute && !is_unnamed(&column.name) {
            found.push(column);
        }
    }
    let rank = |column: &&Column| match promise_of(column) {
        promise @ (Promise::Id | Promise::Code) => promise,
        _ => Promise::None,
    };
    found.sort_by_key(|column| (rank(column), !column.name.eq_ignore_ascii_case("id")));
    found.truncate(SINGLE_CANDIDATES);
    found
}

/// The best comes first. Those that another copy has `ruled_out` are not among them.
pub async fn unique_keys(extract: &Extract, ruled_out: &[Key], resources: &Arc<Resources>) -> Result<Vec<Key>> {
    let columns = candidates(extract);
    let few = columns.len().min(COMPOSITE_CANDIDATES);
    let mut sets: Vec<Vec<&Column>> = columns.iter().map(|&column| vec![column]).collect();
    for size in [2, 3] {
        for set in (1_u32..1 << few).filter(|set| set.count_ones() == size) {
            sets.push((0..few).filter(|at| set >> at & 1 == 1).map(|at| columns[at]).collect());
        }
    }

    let mut keys: Vec<Vec<&Column>> = Vec::new();
    for set in sets {
        // Where a name happens to be unique, a pair of ids is still the better key.
        let is_better = keys.first().is_none_or(|best| !is_named(best) && is_named(&set));
        let names = names_of(&set);
        if (set.len() == 1 || is_better) && !ruled_out.contains(&names) && is_unique(&names, extract, resources).await?
        {
            keys.insert(if set.len() > 1 { 0 } else { keys.len() }, set);
        }
    }
    Ok(keys.iter().map(|key| names_of(key)).collect())
}

fn names_of(columns: &[&Column]) -> Key {
    columns.iter().map(|column| column.name.clone()).collect()
}

/// Whether the extract has these columns, and no two of its rows agree in them.
pub async fn is_unique(key: &[String], extract: &Extract, resources: &Arc<Resources>) -> Result<bool> {
    let own = |name: &String| Some(identifier(&types::find(&extract.delivered.columns, name)?.name));
    let Some(columns) = key.iter().map(own).collect::<Option<Vec<_>>>() else { return Ok(false) };
    let sql = format!("SELECT count(*) FROM (SELECT DISTINCT {} FROM source)", columns.join(", "));
    Ok(numbers(&sql, extract, resources).await? == [extract.rows.rows() as i64])
}

/// The one row of a query over `source`, with 0 for NULL.
async fn numbers(sql: &str, extract: &Extract, resources: &Arc<Resources>) -> Result<Vec<i64>> {
    let session = Session::new(resources, extract.rows.rows());
    session.bind("source", extract.rows.plan("source")?)?;
    let row = session.fetch(session.plan(sql).await?, None).await?;
    let texts = row.columns().iter().map(|column| show_value(column, 0).unwrap_or_default());
    Ok(texts.map(|text| text.parse().unwrap_or(0)).collect())
}

/// The columns without a name that only count the rows, as pandas and R write them.
pub async fn row_counters(extract: &Extract, resources: &Arc<Resources>) -> Result<Vec<String>> {
    let mut counters = Vec::new();
    let rows = extract.rows.rows() as i64;
    for column in extract.delivered.columns.iter().filter(|own| is_unnamed(&own.name) && own.data_type.is_integer()) {
        let sql = format!("SELECT count(DISTINCT {0}), min({0}), max({0}) FROM source", identifier(&column.name));
        if [[rows, 0, rows - 1], [rows, 1, rows]].map(Vec::from).contains(&numbers(&sql, extract, resources).await?) {
            counters.push(column.name.clone());
        }
    }
    Ok(counters)
}

/// Why the key cannot be known, if the extract has an id that should be it and is not. `table` is the table's name.
pub async fn doubt(
    best: Option<&Key>,
    table: &str,
    extract: &Extract,
    resources: &Arc<Resources>,
) -> Result<Option<String>> {
    let columns = &extract.delivered.columns;
    let key: Vec<_> = best.into_iter().flatten().filter_map(|name| types::find(columns, name)).collect();
    let rows = extract.rows.rows() as i64;
    if rows == 0 && !is_named(&key) {
        return Ok(Some("the extract has no rows that could show its key".into()));
    }

    // `id` and `customer_id` are the own id of the table `customers`. Any other id may refer to another table.
    let is_own = |column: &&Column| {
        let letters = words_of(&column.name).concat();
        letters.strip_suffix("id").is_some_and(|stem| {
            ["", "s", "es"].iter().any(|end| stem.is_empty() || words_of(table).concat() == format!("{stem}{end}"))
        })
    };
    let ids: Vec<_> = columns.iter().filter(|column| promise_of(column) == Promise::Id).collect();
    let own = ids.iter().copied().find(is_own);
    let Some(id) = own.or(ids.first().copied()) else { return Ok(None) };
    let is_in_key = best.is_some_and(|key| has_name(key, &id.name));
    if is_named(&key) && (own.is_none() || is_in_key) {
        return Ok(None);
    }

    let name = &id.name;
    if id.data_type.is_nested() {
        return Ok(Some(format!("{name} looks like the key, and is a {}", type_name(&id.data_type))));
    }
    let sql = format!("SELECT count({0}), count(DISTINCT {0}) FROM source", identifier(name));
    let [filled, distinct] = numbers(&sql, extract, resources).await?[..] else { return Ok(None) };
    // An id that most rows share with others is not meant to be the key by itself.
    let repeats_by_design = filled == rows && distinct * 2 <= rows && own.is_none();
    if repeats_by_design && (best.is_none() || is_in_key) {
        return Ok(None);
    }
    let why = if filled < rows {
        format!("is empty in {} of {rows} rows", rows - filled)
    } else if distinct < rows {
        format!("repeats: {rows} rows have {distinct} values")
    } else if id.data_type.is_numeric() && !id.data_type.is_integer() {
        format!("is a {}", type_name(&id.data_type))
    } else {
        "repeats in an older copy, or is not in it".to_owned()
    };
    Ok(Some(format!("{name} looks like the key, but it {why}")))
}
