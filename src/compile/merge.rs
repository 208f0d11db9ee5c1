//! Chooses the steps of scd1, scd2, replace and append.

use std::collections::BTreeMap;

use minijinja::context;

use super::Role::{self, Staged, View};
use super::plan::wrap_list;
use super::templates::{Steps, quoted};
use super::{Check, Layout, Plan, Stays, Variant, sentinel};
use crate::config::{Merge, OnDuplicates, Rules, Scd1Deletes, Snapshot, Strategy};
use crate::syntax::{Resolved, identifier};
use crate::text::did_you_mean;
use crate::types::{self, show_value};
use crate::{Error, Result};

/// The config's options, resolved against the table's columns.
struct Options<'a> {
    rules: &'a Rules,
    layout: &'a Layout,
    merge: &'a Merge,
    guard: Option<&'a Snapshot>,
    filter: Option<&'a Resolved>,
    delete_when: Option<Resolved>,
    tracked: Vec<String>,
    ignored: Vec<String>,
    scope: Vec<String>,
}

pub fn compile(rules: &Rules, layout: &Layout, filter: Option<&Resolved>, variant: Variant) -> Result<Plan> {
    let plain = Merge::default();
    let options = Options::resolve(rules, layout, rules.strategy.merge().unwrap_or(&plain), filter)?;
    let mut steps = Steps::new(&layout.columns, options.context());
    steps.add_if(filter.is_some(), "shared/selected", View);
    let stays = match rules.strategy {
        Strategy::Replace | Strategy::Append => options.load(&mut steps),
        _ => options.merge(&mut steps, variant),
    };
    let foreign = options.delete_when.as_ref().filter(|condition| !condition.portable).map(|_| "merge.delete_when");
    Ok(Plan {
        header: options.header()?,
        logic: None,
        steps: steps.finish()?,
        stays,
        foreign: foreign.into_iter().collect(),
    })
}

impl<'a> Options<'a> {
    fn resolve(rules: &'a Rules, layout: &'a Layout, merge: &'a Merge, filter: Option<&'a Resolved>) -> Result<Self> {
        let delivered = layout.delivered();
        // Ignoring a column that is excluded anyway is harmless. Any other unknown name is a typo that would track it.
        let is_known =
            |name: &&String| types::find(&layout.source, name).is_some() || rules.exclude_columns.contains(name);
        if let Some(name) = merge.ignore_columns.iter().find(|name| !is_known(name)) {
            return Err(Error::schema(format!("the table has no column `{name}`, which ignore_columns names"))
                .with_help(did_you_mean(name, layout.source.iter().map(|column| column.name.as_str()))));
        }
        let ignored: Vec<_> =
            merge.ignore_columns.iter().filter_map(|name| types::find(&delivered, name)).map(|c| &c.name).collect();
        let compared = types::names(&delivered).into_iter().filter(|name| !layout.key.contains(name));
        let (ignored, tracked) = compared.partition(|name| ignored.contains(&name));
        let guard = rules.strategy.guard();
        let delete_when = merge.delete_when.as_ref().map(|condition| condition.resolve(&delivered)).transpose();
        let scope = layout.require(guard.map_or(&[], |snapshot| &snapshot.scope), "snapshot_scope")?;
        let delete_when = delete_when.map_err(|error| error.at("merge.delete_when"))?;
        Ok(Self { rules, layout, merge, guard, filter, delete_when, tracked, ignored, scope })
    }

    fn is_scd2(&self) -> bool {
        matches!(self.rules.strategy, Strategy::Scd2 { .. })
    }

    fn hard_deletes(&self) -> bool {
        matches!(self.rules.strategy, Strategy::Scd1 { deletes: Scd1Deletes::Hard, .. })
    }

    fn has_delete_rows(&self) -> bool {
        self.delete_when.is_some() && !self.rules.strategy.ignores_deletes()
    }

    fn drops_delete_rows(&self) -> bool {
        self.delete_when.is_some() && self.rules.strategy.ignores_deletes()
    }

    fn has_late_versions(&self) -> bool {
        self.is_scd2() && !self.layout.sequence.is_empty()
    }

    /// The steps whose rows are new in the table, and so need a surrogate key.
    fn fresh(&self) -> Vec<&'static str> {
        std::iter::once("inserted").chain(self.has_late_versions().then_some("backdated")).collect()
    }

    /// The templates whose rows take the place of leaving ones.
    fn rewritten(&self) -> Vec<&'static str> {
        let soft = matches!(self.rules.strategy, Strategy::Scd1 { deletes: Scd1Deletes::Soft, .. });
        let parts = [
            (self.is_scd2(), "scd2/closed"),
            (matches!(self.rules.strategy, Strategy::Scd1 { .. }), "scd1/updated"),
            (soft && self.has_delete_rows(), "scd1/deleted"),
            (soft && self.guard.is_some(), "scd1/vanished"),
            (!self.ignored.is_empty(), "merge/refreshed"),
        ];
        parts.into_iter().filter(|(wanted, _)| *wanted).map(|(_, template)| template).collect()
    }

    fn context(&self) -> minijinja::Value {
        let Self { rules, layout, merge, .. } = self;
        let rows = if self.filter.is_some() { "selected" } else { "source" };
        let surrogate_key = merge.surrogate_key.as_ref().and(layout.columns.first()).map(|column| &column.name);
        let columns = types::names(&layout.source);
        let tie_breakers = columns
            .iter()
            .filter(|c| !layout.key.contains(c) && !layout.sequence.contains(c) && !layout.absent.contains(c));
        let rewritten = self.rewritten().into_iter().filter_map(|template| template.rsplit('/').next());
        let fresh = if surrogate_key.is_some() { vec!["numbered"] } else { self.fresh() };
        context! {
            strategy => rules.strategy.name(),
            rows,
            filter => self.filter.map(|condition| &condition.sql),
            delete_when => self.delete_when.as_ref().map(|condition| &condition.sql),
            has_delete_rows => self.has_delete_rows(),
            hard_deletes => self.hard_deletes(),
            candidates => if self.drops_delete_rows() { "candidates" } else { "keyed" },
            new_rows => if rules.strategy.merge().is_some() { "changes" } else if rules.unknown_member { "keyed" } else { rows },
            columns => quoted(&columns),
            stored_columns => quoted(surrogate_key.into_iter().chain(&columns)),
            table_columns => quoted(&types::names(&layout.columns)),
            key => quoted(&layout.key),
            identity => quoted(&layout.key),
            key_place => quoted(&layout.key).into_iter().zip(1..).collect::<BTreeMap<_, usize>>(),
            sequence => quoted(&layout.sequence),
            tracked => quoted(&self.tracked),
            ignored => quoted(&self.ignored),
            absent => quoted(&layout.absent),
            tie_breakers => quoted(tie_breakers),
            fail_on_ties => merge.on_duplicates == OnDuplicates::Fail,
            surrogate_key => surrogate_key.map(|name| identifier(name)),
            unknown_member => rules.unknown_member,
            deletes_missing => self.guard.is_some(),
            scope => quoted(&self.scope),
            allow_empty => self.guard.is_some_and(|snapshot| snapshot.allow_empty),
            max_missing_ratio => self.guard.map(|snapshot| format!("{:?}", snapshot.max_missing_ratio)),
            max_changed_ratio => merge.max_changed_ratio.map(|ratio| format!("{ratio:?}")),
            fresh => self.fresh(),
            entering => rewritten.chain(fresh).chain(rules.unknown_member.then_some("unknown_member")).collect::<Vec<_>>(),
        }
    }

    fn load(&self, steps: &mut Steps) -> Stays {
        let unknown_member = self.rules.unknown_member;
        steps.add_if(unknown_member, "shared/keyed", View);
        steps.add_if(unknown_member, "shared/sentinel_rows", Role::Check(Check::SentinelRows));
        steps.add("shared/inserted", View);
        steps.add_if(unknown_member, "shared/unknown_member", Staged);
        steps.add("shared/entering", View);
        steps.add("load/counts", Staged);
        if matches!(self.rules.strategy, Strategy::Replace) { Stays::None } else { Stays::All }
    }

    fn merge(&self, steps: &mut Steps, variant: Variant) -> Stays {
        let (merge, unknown_member) = (self.merge, self.rules.unknown_member);
        steps.add_if(variant.rekey, "merge/shared_keys", Role::Check(Check::SharedKeys));
        steps.add("shared/keyed", View);
        steps.add_if(unknown_member, "shared/sentinel_rows", Role::Check(Check::SentinelRows));
        steps.add_if(self.drops_delete_rows(), "merge/candidates", View);
        steps.add("merge/repeated", Staged);
        steps.add("merge/ranked", Staged);
        steps.add_if(merge.on_duplicates == OnDuplicates::Fail, "merge/ties", Role::Check(Check::Ties));
        steps.add("merge/batch", View);

        steps.add_if(self.is_scd2() || self.guard.is_some() || merge.max_changed_ratio.is_some(), "merge/active", View);
        steps.add_if(!self.scope.is_empty(), "merge/in_scope", View);
        steps.add_if(self.guard.is_some(), "merge/missing", Staged);
        steps.add_if(self.guard.is_some(), "merge/guard", Role::Check(Check::Guard));
        steps.add_if(self.has_late_versions(), "scd2/late", Staged);
        steps.add(if self.is_scd2() { "scd2/changes" } else { "scd1/changes" }, Staged);
        steps.add_if(merge.max_changed_ratio.is_some(), "merge/change_guard", Role::Check(Check::ChangeGuard));

        steps.add("merge/leaving", Staged);
        steps.add("shared/replaced", Role::Replaced { staged: true });
        self.rewritten().into_iter().for_each(|template| steps.add(template, View));
        steps.add("shared/inserted", View);
        steps.add_if(self.has_late_versions(), "scd2/neighbours", View);
        steps.add_if(self.has_late_versions(), "scd2/backdated", Staged);
        steps.add_if(self.is_scd2(), "scd2/too_early", Role::Check(Check::TooEarly));
        steps.add_if(merge.surrogate_key.is_some(), "merge/numbered", View);
        steps.add_if(unknown_member, "shared/unknown_member", Staged);
        steps.add("shared/entering", View);
        steps.add("shared/kept", Role::Kept);
        steps.add("merge/counts", Staged);
        Stays::Kept
    }

    fn header(&self) -> Result<Vec<String>> {
        let Self { rules, layout, .. } = self;
        let mut lines = Vec::new();
        let mut list = |label: &str, names: &[String]| {
            lines.extend(if names.is_empty() { Vec::new() } else { wrap_list(label, names.to_vec()) })
        };
        list("Key", &layout.key);
        list("Sequence", &layout.sequence);
        if rules.strategy.merge().is_some() {
            list("Tracked", &self.tracked);
        }
        list("Stored but not tracked", &self.ignored);
        let deleted = match (self.is_scd2(), self.hard_deletes()) {
            _ if rules.strategy.ignores_deletes() => "stay as they are",
            (true, _) => "are closed and marked deleted",
            (false, true) => "are removed",
            (false, false) => "are marked deleted",
        };
        lines.extend(self.merge.snapshot.as_ref().map(|_| format!("Keys that the extract lacks {deleted}.")));
        lines.extend(self.delete_when.as_ref().map(|_| format!("Keys with a delete row {deleted}.")));
        if rules.unknown_member {
            let columns = layout.key.iter().filter_map(|name| types::find(&layout.source, name));
            let show = |(column, place)| {
                let value = show_value(&sentinel(column)?.to_array()?, 0).unwrap_or_else(|| "NULL".into());
                Ok(format!("run.unknown_key_{place} is {value}"))
            };
            lines.extend(wrap_list("Unknown member", columns.zip(1..).map(show).collect::<Result<Vec<_>>>()?));
        }
        Ok(lines)
    }
}
