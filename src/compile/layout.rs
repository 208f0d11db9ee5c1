//! The columns that a table has after a run, and the part that each plays.

use arrow::datatypes::DataType;
use datafusion::scalar::ScalarValue;

use super::{audit, drift};
use crate::config::{Rules, Strategy, Timeline};
use crate::store::{Stored, TimelineNames};
use crate::text::{did_you_mean, same_name};
use crate::types::{self, Column, type_name};
use crate::{Error, Result};

/// The columns of an extract, named and typed as the table takes them.
#[derive(Debug, Clone, Default)]
pub struct Delivery {
    pub columns: Vec<Column>,
    /// New columns that `schema_policy: ignore` left unread.
    pub unread: Vec<String>,
}

#[derive(Debug, Clone, Default)]
pub struct Layout {
    /// The whole table.
    pub columns: Vec<Column>,
    /// The `source` input: the table's source columns, and a timeline's timestamp column if it is delivered.
    pub source: Vec<Column>,
    /// Source columns that this delivery lacks. They are NULL in `source`.
    pub absent: Vec<String>,
    pub key: Vec<String>,
    pub sequence: Vec<String>,
    pub changes: Vec<String>,
    /// Stored values change their type or the unknown member its key, so no stored file can stay.
    pub rewrites_all: bool,
    pub unknown_move: Option<UnknownMove>,
    pub timeline: Option<TimelineLayout>,
}

/// The unknown member's key columns and values, before and after a change of the key or of its types.
#[derive(Debug, Clone)]
pub struct UnknownMove {
    pub from: Vec<(String, ScalarValue)>,
    pub to: Vec<(String, ScalarValue)>,
}

#[derive(Debug, Clone)]
pub struct TimelineLayout {
    pub names: TimelineNames,
    pub values: Vec<Column>,
    pub kind: DataType,
    /// The rows bring their timestamps. Otherwise they are one snapshot.
    pub is_delivered: bool,
}

impl TimelineNames {
    /// The options, with those that are left out taken from the stored timeline.
    pub fn resolve(options: &Timeline, stored: Option<&Self>) -> Result<Self> {
        let Some(stored) = stored else {
            let timestamp_column = options.timestamp_column.as_deref().unwrap_or("TIMESTAMP").trim().to_owned();
            return Ok(Self {
                timestamp_column,
                system_prefix: options.system_prefix.as_deref().unwrap_or("").trim_start().to_owned(),
            });
        };
        let both = [
            ("timestamp_column", &options.timestamp_column, &stored.timestamp_column),
            ("system_prefix", &options.system_prefix, &stored.system_prefix),
        ];
        match both
            .into_iter()
            .find_map(|(option, given, had)| Some((option, given.as_ref().filter(|g| !same_name(g, had))?, had)))
        {
            None => Ok(stored.clone()),
            Some((option, given, had)) => Err(Error::config(format!(
                "the timeline was created with {option} `{had}`, not `{given}`"
            ))
            .with_help("leave the option out, or start the timeline anew with --init or `timeline create --replace`")),
        }
    }

    /// FROM, TO and COUNT.
    pub fn system_columns(&self) -> [String; 3] {
        ["FROM_TIMESTAMP", "TO_TIMESTAMP", "COUNT"].map(|name| format!("{}{name}", self.system_prefix))
    }
}

/// A stored table's columns as an extract delivers them. A timeline's timestamp column comes last.
pub fn source_columns(stored: &Stored) -> Vec<Column> {
    let Some(names) = &stored.state.timeline else {
        let is_own = |name: &String| audit::is_audit_column(name) || stored.state.surrogate_key.as_ref() == Some(name);
        return stored.columns.iter().filter(|column| !is_own(&column.name)).cloned().collect();
    };
    let own = names.system_columns();
    let from = types::find(&stored.columns, &own[0])
        .map(|from| Column { name: names.timestamp_column.clone(), ..from.clone() });
    stored.columns.iter().filter(|column| !own.contains(&column.name)).cloned().chain(from).collect()
}

/// What the unknown member has in a key column.
pub fn sentinel(column: &Column) -> Result<ScalarValue> {
    const DAYS: i32 = -25_567;
    Ok(match &column.kind {
        DataType::Utf8View => ScalarValue::Utf8View(None),
        DataType::Date32 => ScalarValue::Date32(Some(DAYS)),
        DataType::Timestamp(_, zone) => {
            ScalarValue::TimestampMicrosecond(Some(i64::from(DAYS) * 86_400_000_000), zone.clone())
        }
        kind if kind.is_numeric() => ScalarValue::Int64(Some(-1)).cast_to(kind)?,
        kind => {
            return Err(Error::schema(format!(
                "the key column {} is a {}, which has no value for an unknown member",
                column.name,
                type_name(kind)
            ))
            .with_help("remove `unknown_member`, or pin the column to string under `columns:`"));
        }
    })
}

impl Layout {
    /// `stored` is `None` if the table starts anew. `snapshot_kind` is the type of a timestamp that the rows do not bring.
    pub fn new(
        rules: &Rules,
        stored: Option<&Stored>,
        delivery: &Delivery,
        snapshot_kind: Option<&DataType>,
    ) -> Result<Self> {
        let mut layout = match &rules.strategy {
            Strategy::Timeline(options) => Self::of_timeline(rules, options, stored, delivery, snapshot_kind)?,
            _ => Self::of_table(rules, stored, delivery)?,
        };
        let retyped = |old: &Column| types::find(&layout.columns, &old.name).is_some_and(|new| new.kind != old.kind);
        layout.rewrites_all =
            layout.unknown_move.is_some() || stored.is_some_and(|stored| stored.columns.iter().any(retyped));
        Ok(layout)
    }

    /// A stored table as it is.
    pub fn unchanged(stored: &Stored) -> Self {
        Self { columns: stored.columns.clone(), ..Self::default() }
    }

    fn drifted(rules: &Rules, stored: Option<(&Stored, &[Column])>, delivery: &Delivery) -> Result<Self> {
        let Some((stored, columns)) = stored else {
            return Ok(Self { source: delivery.columns.clone(), ..Self::default() });
        };
        let drift = drift::compare(rules, columns, &stored.state.absent_columns, delivery)?;
        Ok(Self { source: drift.columns, absent: drift.absent, changes: drift.changes, ..Self::default() })
    }

    fn of_table(rules: &Rules, stored: Option<&Stored>, delivery: &Delivery) -> Result<Self> {
        let key = required(delivery, &rules.business_key, "business_key")?;
        let sequence = required(delivery, rules.sequence_by(), "sequence_by")?;
        if let Some(clash) = rules.surrogate_key().and_then(|name| types::find(&delivery.columns, name)) {
            return Err(Error::schema(format!(
                "the extract has a column {}, which is the name of the surrogate_key",
                clash.name
            ))
            .with_help("give `surrogate_key` another name, or rename or exclude the column"));
        }
        if delivery.columns.is_empty() {
            return Err(
                Error::schema("the extract has no column that the table keeps").with_help("check `exclude_columns`")
            );
        }
        let had = stored.map(source_columns).unwrap_or_default();
        let mut layout = Self::drifted(rules, stored.map(|stored| (stored, &had[..])), delivery)?;
        let surrogate = stored.and_then(|stored| stored.state.surrogate_key.as_deref()).or(rules.surrogate_key());
        let surrogate = surrogate.map(|name| Column::new(name, DataType::Int64));
        layout.columns =
            surrogate.into_iter().chain(layout.source.clone()).chain(audit::columns(rules.strategy.name())).collect();
        (layout.key, layout.sequence) = (key, sequence);
        if rules.unknown_member {
            let to = sentinels(&layout.source, &layout.key)?;
            let from = stored.map(|stored| sentinels(&had, &stored.state.business_key)).transpose()?;
            layout.unknown_move =
                from.filter(|from| *from != to).map(|from| moved(from, to, &layout.source)).transpose()?;
        }
        Ok(layout)
    }

    fn of_timeline(
        rules: &Rules,
        options: &Timeline,
        stored: Option<&Stored>,
        delivery: &Delivery,
        snapshot_kind: Option<&DataType>,
    ) -> Result<Self> {
        let mut names = TimelineNames::resolve(options, stored.and_then(|stored| stored.state.timeline.as_ref()))?;
        let mut had = stored.map(source_columns).unwrap_or_default();
        let stored_stamp = had.pop();
        let (stamps, values) =
            delivery.columns.iter().cloned().partition::<Vec<_>, _>(|c| same_name(&c.name, &names.timestamp_column));
        let mut layout = Self::drifted(
            rules,
            stored.map(|stored| (stored, &had[..])),
            &Delivery { columns: values, ..delivery.clone() },
        )?;
        let stamp = match (stamps.first(), snapshot_kind) {
            (Some(delivered), None) => delivered.clone(),
            (_, Some(kind)) => stored_stamp
                .clone()
                .filter(|stamp| !stamp.undecided)
                .unwrap_or_else(|| Column::new(&names.timestamp_column, kind.clone())),
            (None, None) => {
                return Err(Error::schema(format!("the source has no timestamp column `{}`", names.timestamp_column)).with_help(format!(
                    "name it with timestamp_column or --timestamp-column ({}), or date the snapshot with `timeline add --at`",
                    did_you_mean(&names.timestamp_column, delivery.columns.iter().map(|column| column.name.as_str()))
                )));
            }
        };
        if !(stamp.undecided || stamp.kind.is_integer() || stamp.kind.is_temporal()) {
            return Err(Error::schema(format!("the timestamp column {} is a {}", stamp.name, type_name(&stamp.kind)))
                .with_help(
                    "it must hold whole numbers, dates or times; look for a stray value in it, or set date_format",
                ));
        }
        if let Some(old) = stored_stamp.filter(|old| !old.undecided && old.kind != stamp.kind) {
            if old.kind.is_integer() != stamp.kind.is_integer() {
                return Err(Error::schema(format!("the timeline's timestamps are of type {}", type_name(&old.kind)))
                    .with_help("keep that type"));
            }
            layout.changes.push(format!(
                "retyped: {} ({} → {})",
                old.name,
                type_name(&old.kind),
                type_name(&stamp.kind)
            ));
        }
        let [from, to, count] = names.system_columns();
        if let Some(clash) = [&from, &to, &count].into_iter().find_map(|name| types::find(&layout.source, name)) {
            return Err(Error::schema(format!("the source has a column {}, which the timeline needs for itself", clash.name))
                .with_help("create the timeline with a prefix for its own columns: system_prefix in the config, or --system-prefix sys_"));
        }
        names.timestamp_column.clone_from(&stamp.name);
        let own = [
            Column { name: from, ..stamp.clone() },
            Column { name: to, ..stamp.clone() },
            Column::new(count, DataType::Int64),
        ];
        layout.columns = layout.source.iter().cloned().chain(own).collect();
        let is_delivered = snapshot_kind.is_none();
        layout.timeline =
            Some(TimelineLayout { names, values: layout.source.clone(), kind: stamp.kind.clone(), is_delivered });
        layout.source.extend(is_delivered.then_some(stamp));
        Ok(layout)
    }

    /// The source columns that this delivery has.
    pub fn delivered(&self) -> Vec<Column> {
        self.source.iter().filter(|column| !self.absent.contains(&column.name)).cloned().collect()
    }

    /// The table's spelling of columns that an option names and every delivery must have.
    pub(super) fn require(&self, names: &[String], option: &str) -> Result<Vec<String>> {
        required(&Delivery { columns: self.delivered(), unread: Vec::new() }, names, option)
    }
}

fn required(delivery: &Delivery, names: &[String], option: &str) -> Result<Vec<String>> {
    let find = |name: &String| match types::find(&delivery.columns, name) {
        Some(column) if column.kind.is_nested() => {
            Err(Error::schema(format!("{option}: {name} is a {}", type_name(&column.kind)))
                .with_help("lists, structs and maps cannot be keys or sequences; choose plain columns"))
        }
        Some(column) => Ok(column.name.clone()),
        None => {
            let known = delivery.columns.iter().map(|column| &column.name).chain(&delivery.unread).map(String::as_str);
            Err(Error::schema(format!("the extract has no column `{name}`, which {option} names")).with_help(format!(
                "{} If the extract calls it otherwise, map it with `rename:`.",
                did_you_mean(name, known)
            )))
        }
    };
    names.iter().map(find).collect()
}

fn sentinels(columns: &[Column], key: &[String]) -> Result<Vec<(String, ScalarValue)>> {
    key.iter()
        .filter_map(|name| types::find(columns, name))
        .map(|column| Ok((column.name.clone(), sentinel(column)?)))
        .collect()
}

/// The unknown member's key, as `run` has it.
pub fn unknown_key(columns: &[Column], key: &[String]) -> Result<Vec<(String, ScalarValue)>> {
    let values = sentinels(columns, key)?.into_iter().zip(1..);
    Ok(values.map(|((_, value), place)| (format!("unknown_key_{place}"), value)).collect())
}

/// A column that leaves the key becomes NULL, like the unknown member's other columns.
fn moved(
    from: Vec<(String, ScalarValue)>,
    mut to: Vec<(String, ScalarValue)>,
    columns: &[Column],
) -> Result<UnknownMove> {
    for column in from.iter().filter_map(|(name, _)| types::find(columns, name)) {
        if !to.iter().any(|(name, _)| *name == column.name) {
            to.push((column.name.clone(), ScalarValue::try_from(&column.kind)?));
        }
    }
    Ok(UnknownMove { from, to })
}
