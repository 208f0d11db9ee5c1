//! A table's `checks`, its quarantine and its `freshness`.

mod short_forms;

use std::sync::Arc;
use std::time::Duration;

use bytesize::ByteSize;

use self::short_forms::Constants;
use super::node::Spot;
use super::recorded::SqlFiles;
use super::setting::{ByName, ColumnNames, Word, parsed_text, section};
use super::table::TableKeys;
use super::table::queries::QueryText;
use super::{System, TableName};
use crate::model::{OnFailure, StrategyKind};
use crate::syntax::{Condition, Query, QueryInput};

/// What a check's query calls the table as it would be after the run.
pub const RESULT: &str = "result";

const DEFAULT_QUARANTINED_RATIO: f64 = 0.05;

section! {
    CheckKeys {
        /// A SQL condition over a delivered row. The row fails if it is false; NULL passes.
        expect: Condition,
        /// A file with one SELECT over result and other tables. Each row that it gives is a violation.
        query: String,
        /// Such a SELECT itself.
        sql: String,
        /// Columns that each delivered row has to have a value in.
        not_null: ColumnNames,
        /// Columns in which no two active rows may be alike. A row with a NULL in one passes.
        unique: ColumnNames,
        /// For each column, the values that a delivered row may have. NULL passes.
        accepted: ByName<Constants>,
        /// For each column, the TABLE.COLUMN that has to have the value of each active row. NULL passes.
        references: ByName<String>,
        /// What a failure does. A query can only fail or warn.
        on_failure: OnFailure,
    }
}

section! {
    FreshnessKeys {
        /// The run gets a note if the newest extract is older than this, such as 26h.
        warn_after: Age,
        /// The table merges what there is and then fails, if the newest extract is older than this, such as 3d.
        error_after: Age,
        /// Judge by the newest date or time in this column, and not by the extract.
        column: String,
        /// With replication: the run gets a warning if the slot holds back more of the log than this, such as 5GB.
        slot_size: Size,
    }
}

impl Word for OnFailure {}

parsed_text!(Age(Duration), "a time with its unit, such as 90min, 26h or 3d", |text| {
    humantime::parse_duration(text).ok().filter(|age| !age.is_zero())
});

parsed_text!(Size(ByteSize), "a size with its unit, such as 500MB or 5GB", |text| text.parse().ok());

#[derive(Clone, Copy, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "snake_case")]
pub enum OnBadRow {
    Fail,
    Quarantine,
}

impl Word for OnBadRow {}

/// What a table asks of its rows, and what becomes of those that fall short.
#[derive(Debug, Clone)]
pub struct Checks {
    pub list: Vec<Check>,
    /// `on_bad_row: quarantine`.
    pub quarantines_unreadable: bool,
    pub max_quarantined_ratio: f64,
}

#[derive(Debug, Clone)]
pub struct Check {
    pub name: String,
    pub test: CheckTest,
    pub on_failure: OnFailure,
}

#[derive(Debug, Clone)]
pub enum CheckTest {
    Expect(Box<Condition>),
    Query(Arc<Query>),
}

#[derive(Debug, Clone)]
pub struct Freshness {
    pub warn_after: Option<Duration>,
    pub error_after: Option<Duration>,
    pub column: Option<String>,
    /// The zone of that column's times that have none. `None` for UTC.
    pub time_zone: Option<String>,
    pub slot_size: Option<ByteSize>,
}

impl Default for Checks {
    fn default() -> Self {
        Self { list: Vec::new(), quarantines_unreadable: false, max_quarantined_ratio: DEFAULT_QUARANTINED_RATIO }
    }
}

impl Checks {
    /// Whether a row may be set aside, in either way.
    pub fn quarantines(&self) -> bool {
        self.quarantines_unreadable || self.list.iter().any(|check| check.on_failure == OnFailure::Quarantine)
    }

    pub fn has_queries(&self) -> bool {
        self.list.iter().any(|check| matches!(check.test, CheckTest::Query(_)))
    }
}

/// The table's checks, and the other tables that they read, each with the place that names it.
pub fn checks(keys: &TableKeys, own: &TableName, files: &SqlFiles<'_>) -> (Checks, Vec<(String, Spot)>) {
    let mut checks = Checks::default();
    let mut tables = Vec::new();
    let refuse_on_timeline = |spot: &Spot| {
        if keys.strategy.value == Some(StrategyKind::Timeline) {
            let message = "a timeline has no quarantine, as it would record that the row was absent";
            spot.refuse(message, "use `fail`, or `warn` for a check");
        }
    };
    if let Some(ratio) = &keys.max_quarantined_ratio.value {
        checks.max_quarantined_ratio = ratio.0;
    }
    if let Some(source) = keys.source.value.as_ref().filter(|keys| keys.on_bad_row.value == Some(OnBadRow::Quarantine))
    {
        refuse_on_timeline(&source.on_bad_row.spot);
        checks.quarantines_unreadable = true;
    }

    for (name, entry) in keys.checks.value.iter().flat_map(|all| &all.0) {
        if name.trim().is_empty() || crate::text::printable(name) != *name {
            entry.spot.refuse("a check needs a name on one line", "rename it");
        }
        let Some(check) = &entry.value else { continue };
        let on_failure = check.on_failure.value.unwrap_or_default();
        let Some(test) = test_of(check, own, keys.strategy.value, files) else { continue };
        if let CheckTest::Query(query) = &test {
            let spot = check.spot.child(check.given[0]);
            let read = query.inputs().iter().map(QueryInput::table).filter(|table| table != RESULT);
            if query.has_new_rows() {
                spot.refuse("`new_rows` is for the query of a `logic` table", "name the table itself");
            }
            tables.extend(read.map(|table| (table, spot.clone())));
        }
        if on_failure == OnFailure::Quarantine && matches!(test, CheckTest::Query(_)) {
            let message = "a query's rows are not the delivered ones, so it cannot quarantine";
            check.on_failure.forbid(message, "use `fail` or `warn`, or write it as `expect`");
        } else if on_failure == OnFailure::Quarantine {
            refuse_on_timeline(&check.on_failure.spot);
        }
        checks.list.push(Check { name: name.clone(), test, on_failure });
    }
    (checks, tables)
}

fn test_of(
    keys: &CheckKeys,
    own: &TableName,
    strategy: Option<StrategyKind>,
    files: &SqlFiles<'_>,
) -> Option<CheckTest> {
    let [form] = keys.given.iter().filter(|key| **key != "on_failure").collect::<Vec<_>>()[..] else {
        let fault = "a check has one of `expect`, `query`, `sql`, `not_null`, `unique`, `accepted` and `references`";
        keys.spot.refuse(fault, "write it like { expect: \"amount > 0\" }");
        return None;
    };
    let text = match *form {
        "expect" => return keys.expect.value.clone().map(|condition| CheckTest::Expect(Box::new(condition))),
        "query" => QueryText::File(keys.query.value.clone()?),
        "sql" => QueryText::Inline(keys.sql.value.clone()?),
        _ => return short_forms::test_of(keys, own, strategy?),
    };
    text.query(&keys.spot.child(form), form, files).map(CheckTest::Query)
}

pub fn freshness(keys: &TableKeys, system: Option<&System>) -> Option<Freshness> {
    let limits = keys.freshness.value.as_ref()?;
    let has_age = limits.warn_after.is_given || limits.error_after.is_given;
    if !has_age && (limits.column.is_given || !limits.slot_size.is_given) {
        keys.freshness.forbid("`warn_after` or `error_after` is missing", "add one, such as `warn_after: 26h`");
    }
    if has_age && !limits.column.is_given {
        let by_column = "name a column with a time, as in `column: updated_at`";
        if keys.logic.is_given {
            let help = format!("put it on the tables that it reads; or {by_column}");
            keys.freshness.forbid("a `logic` table has no extract that could be old", help);
        } else if system.is_some_and(|system| system.is_frame) {
            keys.freshness.forbid("a frame has no time at which it was written", by_column);
        } else if system.is_some_and(|system| system.is_database) {
            keys.freshness.forbid("a database has no extract that could be old", by_column);
        }
    }
    if !keys.source.value.as_ref().is_some_and(|source| source.replication.is_given) {
        limits.slot_size.forbid("only a table with `replication` has a slot", "remove it");
    }
    let [warn_after, error_after] = [&limits.warn_after, &limits.error_after].map(|age| Some(age.value.as_ref()?.0));
    if error_after.is_some() && warn_after > error_after {
        limits.warn_after.forbid("this is longer than `error_after`", "make it the shorter of the two");
    }
    Some(Freshness {
        warn_after,
        error_after,
        column: limits.column.value.as_ref().map(|name| name.trim().to_owned()),
        time_zone: system.and_then(|system| system.time_zone.clone()),
        slot_size: limits.slot_size.value.as_ref().map(|size| size.0),
    })
}
