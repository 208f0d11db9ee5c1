//! The parents' rows that fed a key of a `logic` table.
//!
//! The query runs with a [tag](crate::lineage::tags) on each use of a parent, which is a list of that parent's rows. It runs
//! once more as the load before saw them, and what differs between the two lists is what has changed.

use std::collections::{BTreeSet, HashMap};

use arrow::array::{AsArray, RecordBatch};
use datafusion::common::tree_node::TreeNode;
use datafusion::functions::core::expr_fn::named_struct;
use datafusion::functions_nested::expr_fn::make_array;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder, Operator, binary_expr, ident, lit};
use indexmap::{IndexMap, IndexSet};

use super::rerun::Rerun;
use super::wording::{listed, show_key};
use super::{Case, Explanation, KeyOutcome, Wanted};
use crate::clock;
use crate::commands::history;
use crate::commands::past_load::PastLoad;
use crate::compile::{RowMeaning, compiler, compiler_of};
use crate::config::TableName;
use crate::dates::QueryDelivery;
use crate::lineage::tags::{InGroups, tag_name, with_tags, without_tags};
use crate::model::Key;
use crate::model::audit_columns::is_audit_column;
use crate::model::row_change::{Row, StoredRow};
use crate::source::Delivery;
use crate::text::{has_name, same_name};
use crate::types::{self, Column};
use crate::{Error, ErrorKind, Result};

/// Each further row would have its extract read again.
const FOLLOWED: usize = 3;

/// They tell rows apart, and are no values.
const STAMPS: [&str; 3] = ["_inserted_at", "_execution_id", "_valid_from"];

/// A parent's row that fed the key.
struct FeedingRow {
    key: Key,
    shown: String,
    /// Its key and the values that the query reads, as JSON.
    values: String,
    /// The run that wrote those, if its stamps tell.
    run: Option<i64>,
}

/// What one parent gave to the key.
#[derive(Default)]
struct Feeding {
    /// Each row once, however many rows of the result it is in.
    rows: IndexMap<String, FeedingRow>,
    /// The query has a use of it whose rows reach the result, and one whose rows cannot be followed there.
    is_traced: bool,
    is_untraced: bool,
    /// The run after which the query saw it.
    seen: i64,
}

struct Trace {
    parents: IndexMap<TableName, Feeding>,
    has_window: bool,
}

pub async fn add(case: Case<'_>, rerun: &Rerun<'_>, answer: &mut Explanation) -> Result<()> {
    let load = rerun.prepared.load;
    let Some(query) = rerun.prepared.query.as_deref().filter(|_| answer.outcomes != [KeyOutcome::Erased]) else {
        return Ok(());
    };
    let now = match trace(case, load, query).await {
        Ok(now) => now,
        Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
        Err(error) => {
            let parents: Vec<_> = load.config.parents.iter().map(|name| as_seen(query, name)).collect();
            let why = error.without_values();
            answer.say(
                "parents",
                format!("the query cannot be traced, as {}; it read {}", why.message(), listed(&parents)),
            );
            return Ok(());
        }
    };
    // The rows that a person has left in a parent may be the very values that are erased here.
    let withholds = rerun.has_erased_values();
    let before = trace_before(case, load).await;
    let none = Feeding::default();
    for (name, feeding) in &now.parents {
        if feeding.is_untraced {
            let how = "in a subquery, or in another way that cannot be traced to single rows";
            answer.say("parents", format!("the query reads {} {how}", as_seen(query, name)));
        }
        if !feeding.is_traced {
            continue;
        }
        let earlier = before.as_ref().map(|before| before.parents.get(name).unwrap_or(&none));
        let (sentence, followed) = compare(name, feeding, earlier);
        answer.say("parents", sentence);
        for (row, still_feeds) in followed.into_iter().take(if withholds { 0 } else { FOLLOWED }) {
            // A row may have left only because another has, and then nothing has happened to it since the run before.
            let since = earlier.filter(|_| !still_feeds).map(|earlier| earlier.seen);
            let explanation = explain_row(case, name, row, since, feeding.seen).await;
            let Some(new) = explanation.map_err(|error| error.at(name))? else { continue };
            if !answer
                .parents
                .iter()
                .any(|told| (&told.table, &told.key, &told.time) == (&new.table, &new.key, &new.time))
            {
                answer.parents.push(new);
            }
        }
    }
    if now.has_window {
        answer.say("parents", "a window function of the query also looks at other rows");
    }
    Ok(())
}

/// The run after which the query saw a parent.
fn seen_run(query: &QueryDelivery, parent: &TableName) -> i64 {
    let label = query.label();
    let name = parent.to_string();
    let followed = label.parents.get(&name).map(|seen| seen.last_run);
    followed.or_else(|| label.upstream.saw.as_ref()?.get(&name).copied()).unwrap_or(0)
}

fn as_seen(query: &QueryDelivery, parent: &TableName) -> String {
    format!("{parent} as it was after run {}", seen_run(query, parent))
}

/// A sentence on what a parent gave, and the rows to go on with. Each comes with whether it still feeds the key.
fn compare<'a>(
    name: &TableName,
    now: &'a Feeding,
    before: Option<&'a Feeding>,
) -> (String, Vec<(&'a FeedingRow, bool)>) {
    let keys = |rows: &[&FeedingRow]| {
        listed(&Vec::from_iter(IndexSet::<&String>::from_iter(rows.iter().map(|row| &row.shown))))
    };
    let all: Vec<_> = now.rows.values().collect();
    let mut sentence = match all.len() {
        0 => format!("no row of {name} feeds the key"),
        1 => format!("one row of {name} feeds the key: {}", keys(&all)),
        count if count <= FOLLOWED => format!("{count} rows of {name} feed the key: {}", keys(&all)),
        count => format!("{count} rows of {name} feed the key"),
    };
    let mut changed = Vec::new();
    let mut gone = Vec::new();
    if let Some(before) = before {
        let mut unmatched = HashMap::<&str, usize>::new();
        for row in before.rows.values() {
            *unmatched.entry(&row.values).or_default() += 1;
        }
        for &row in &all {
            match unmatched.get_mut(row.values.as_str()) {
                Some(count) if *count > 0 => *count -= 1,
                _ => changed.push(row),
            }
        }
        let staying: BTreeSet<_> = all.iter().map(|row| &row.shown).collect();
        gone.extend(before.rows.values().filter(|row| !staying.contains(&row.shown)));
        if all.len() > 1 && changed.is_empty() {
            sentence += "; none has changed since the run before";
        } else if all.len() > 1 {
            sentence += &format!("; new or changed since the run before: {}", keys(&changed));
        }
        if !gone.is_empty() {
            sentence += &format!("; no longer among them: {}", keys(&gone));
        }
    }
    let present = if all.len() == 1 || (before.is_none() && all.len() <= FOLLOWED) { all } else { changed };
    let followed = present.into_iter().map(|row| (row, true)).chain(gone.into_iter().map(|row| (row, false)));
    (sentence, followed.collect())
}

/// It tells of the run that wrote the row. For one that no longer feeds the key, that is the last run to change it `since`.
async fn explain_row(
    case: Case<'_>,
    parent: &TableName,
    row: &FeedingRow,
    since: Option<i64>,
    seen: i64,
) -> Result<Option<Explanation>> {
    let explainer = case.explainer;
    let mut run = row.run;
    if since.is_some() || run.is_none() {
        let past = explainer.project.past_of(parent, &explainer.project.open(parent).await?).await?;
        let Some(key) = row.key.as_stored_in(&past.present.columns) else { return Ok(None) };
        let changes = history::of_key(&past, key, explainer.resources).await?;
        run = changes.iter().filter_map(|change| change.execution_id).filter(|id| *id <= seen).max();
    }
    if since.is_some() && run <= since {
        return Ok(None);
    }
    let Ok(run) = explainer.load_in(parent, run.unwrap_or(seen)) else { return Ok(None) };
    explainer.explain(parent, Wanted::OfRow(&row.key), run).await.map(Some)
}

/// The trace of the load before this one. `None` if there is none, if it cannot be had, or if the table's loads only add up.
async fn trace_before(case: Case<'_>, load: &PastLoad<'_>) -> Option<Trace> {
    let past = case
        .past
        .filter(|_| !load.settings.init && !compiler(load.config.rules.strategy.kind()).traits().only_adds())?;
    let version = load.table_before().await.ok()?.stored?.version;
    let id = past.ledger.up_to(version).loads().last()?.execution_id?;
    let earlier = PastLoad::of(case.explainer.project, case.explainer.load_in(case.name, id).ok()?).await.ok()?;
    let query = earlier.query_however_it_can(case.explainer.project, case.past).await.ok()?;
    trace(case, &earlier, &query).await.ok()
}

/// One use of a parent.
struct TaggedUse {
    parent: TableName,
    key: Vec<String>,
    keeps_versions: bool,
    /// Rows that are alike in all their values may be several.
    has_copies: bool,
    /// The query reads a column whose new values get no stamp.
    reads_ignored: bool,
}

async fn trace(case: Case<'_>, load: &PastLoad<'_>, query: &QueryDelivery) -> Result<Trace> {
    let (mut plan, inputs) = query.planned(case.explainer.resources).await?;
    let mut uses = Vec::new();
    for (number, used) in plan.lineage()?.uses.iter().enumerate() {
        let (named, rows) = &inputs[used.input];
        let Some(parent) = named.configured() else { continue };
        let table = case.explainer.project.open(parent).await?;
        let stored = table.loaded()?;
        let mut columns = types::columns_of(rows.schema().as_arrow());
        columns.retain(|column| !column.data_type.is_nested());

        // The rows of a table without a key are told apart by all their values.
        let mut key = stored.state.business_key.clone();
        if key.is_empty() {
            key = types::names(&compiler_of(stored.definition()).source_columns(stored.definition()));
        }
        key.retain(|name| types::find(&columns, name).is_some() && !is_audit_column(name));
        let is_wanted =
            |name: &str| has_name(&key, name) || used.read.contains(&name.to_lowercase()) || STAMPS.contains(&name);
        columns.retain(|column| is_wanted(&column.name));
        if !key.is_empty() {
            plan.replace_use(number, tagged(rows.clone(), &columns, number)?)?;
        }
        let keeps_versions = compiler_of(stored.definition()).traits().row_meaning == RowMeaning::Version;
        let has_copies = !stored.state.strategy.compares_rows();
        let ignored = case.explainer.project.config.table(&parent.to_string())?.rules.ignored_among(&stored.columns);
        let reads_ignored = ignored.iter().any(|name| used.read.contains(&name.to_lowercase()));
        uses.push((
            tag_name(number),
            TaggedUse { parent: parent.clone(), key, keeps_versions, has_copies, reads_ignored },
        ));
    }

    let (state, result) = plan.rows(Some(load.run.time()))?.into_parts();
    let has_window = result.exists(|node| Ok(matches!(node, LogicalPlan::Window(_))))?;
    let is_of_key = is_of_key(case.key, load, &result)?;
    let rows = LogicalPlanBuilder::from(with_tags(&result, InGroups::Gathered)?).filter(is_of_key)?.build()?;
    let schema = rows.schema().clone();
    let batches = datafusion::prelude::DataFrame::new(state, rows).collect().await?;

    let mut parents = IndexMap::<TableName, Feeding>::new();
    for (tag, used) in uses {
        let feeding = parents.entry(used.parent.clone()).or_default();
        feeding.seen = seen_run(query, &used.parent);
        if !schema.has_column_with_unqualified_name(&tag) {
            feeding.is_untraced = true;
            continue;
        }
        feeding.is_traced = true;
        let parent = used.parent.to_string();
        let mut seen =
            case.explainer.runs.iter().filter(|run| run.table_fqn == parent && run.execution_id <= feeding.seen);
        let last_load = seen.rfind(|run| run.has_loaded()).map(|run| run.execution_id);
        for lists in batches.iter().filter_map(|batch| batch.column_by_name(&tag)) {
            for list in lists.as_list::<i32>().iter().flatten() {
                used.add_rows(&RecordBatch::from(list.as_struct()), last_load, feeding);
            }
        }
        feeding.rows.sort_by(|_, one, _, other| one.key.order(&other.key).then(one.run.cmp(&other.run)));
    }
    Ok(Trace { parents, has_window })
}

/// The rows with a hidden tag, which is a list of one struct of these columns.
fn tagged(rows: LogicalPlan, columns: &[Column], number: usize) -> Result<LogicalPlan> {
    let members = columns.iter().flat_map(|column| [lit(&column.name), ident(&column.name)]);
    let tag = make_array(vec![named_struct(members.collect())]).alias(tag_name(number));
    let values: Vec<_> = rows.schema().columns().into_iter().map(Expr::Column).chain([tag]).collect();
    without_tags(LogicalPlanBuilder::from(rows).project(values)?.build()?)
}

/// The condition that a row of the query's result has the key.
fn is_of_key(key: &Key, load: &PastLoad<'_>, result: &LogicalPlan) -> Result<Expr> {
    let renames = load.config.recorded.renames();
    let in_query =
        |name: &String| renames.iter().find(|(_, to)| same_name(to, name)).map_or(name, |(from, _)| from).clone();
    let mut columns = types::columns_of(result.schema().as_arrow());
    for column in &mut columns {
        column.data_type = types::plain_type(&column.data_type).unwrap_or_else(|| column.data_type.clone());
    }
    let key = key.renamed(key.columns.iter().map(in_query).collect()).as_stored_in(&columns);
    let key = key.ok_or_else(|| Error::sql("its result does not have the key as the table does"))?;
    let parts = key.columns.iter().zip(key.values());
    let tests = parts.map(|(name, (_, value))| binary_expr(ident(name), Operator::IsNotDistinctFrom, lit(value)));
    Ok(tests.reduce(Expr::and).unwrap_or(lit(true)))
}

impl TaggedUse {
    /// `last_load` is the last of the parent's that the query saw.
    fn add_rows(&self, rows: &RecordBatch, last_load: Option<i64>, feeding: &mut Feeding) {
        let mut compared = types::columns_of(rows.schema_ref());
        compared.retain(|column| !STAMPS.contains(&column.name.as_str()));
        let all_columns = types::columns_of(rows.schema_ref());
        let mut copies = HashMap::<String, usize>::new();
        for (at, row) in StoredRow::all(rows).enumerate() {
            let Some(key) = Key::of_row(&rows.slice(at, 1), &self.key) else { continue };
            let values = row.values(&compared);
            let own: Row = self.key.iter().filter_map(|name| Some((name.clone(), values.get(name)?.clone()))).collect();
            let shown = if own.len() > 1 { format!("({})", show_key(&own)) } else { show_key(&own) };
            // A version is stamped again when it ends.
            let run = match self.keeps_versions {
                true => row.time("_inserted_at").map(clock::execution_id),
                false => row.number("_execution_id"),
            };
            let whole = serde_json::json!(row.values(&all_columns)).to_string();
            let copy =
                copies.entry(whole.clone()).and_modify(|copy| *copy += usize::from(self.has_copies)).or_default();
            let run = if self.reads_ignored { last_load } else { run };
            let values = serde_json::json!(values).to_string();
            feeding.rows.insert(format!("{copy} {whole}"), FeedingRow { key, shown, values, run });
        }
    }
}
