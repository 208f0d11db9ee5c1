//! The tables that a plan reads, and who can read them.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{Expr, LogicalPlan, TableScan, TableType};

use super::{Fragment, is_small, with_inputs};
use crate::engine::Staged;
use crate::engine::cluster::SharedRows;
use crate::engine::cluster::rows::SharedTable;
use crate::engine::pass_through::PhysicalPlan;
use crate::engine::scan::file_scan::FileScan;
use crate::engine::stage::table::StagedTable;
use crate::{Error, Result};

pub enum Leaf {
    /// Rows that this process holds.
    Here(Arc<Staged>),
    Shared(Arc<SharedRows>),
    Stored(FileScan),
    /// No executor can read it.
    Other,
}

impl Leaf {
    /// What a table is, and whether it is dealt out.
    pub fn of(table: &Arc<dyn TableProvider>) -> (Self, bool) {
        if let Some(Dealt(table)) = table.downcast_ref() {
            return (Self::of(table).0, true);
        }
        let leaf = if let Some(StagedTable(staged)) = table.downcast_ref() {
            Self::Here(staged.clone())
        } else if let Some(SharedTable { rows, .. }) = table.downcast_ref() {
            Self::Shared(rows.clone())
        } else {
            table.downcast_ref::<FileScan>().cloned().map_or(Self::Other, Self::Stored)
        };
        (leaf, false)
    }

    fn in_scan(scan: &TableScan) -> Self {
        source_as_provider(&scan.source).map_or(Self::Other, |table| Self::of(&table).0)
    }
}

pub fn leaves_of(plan: &LogicalPlan) -> Result<Vec<Leaf>> {
    let mut leaves = Vec::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node {
            leaves.push(Leaf::in_scan(scan));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(leaves)
}

/// Whether it reads nothing but what this process holds.
pub fn is_only_here(plan: &LogicalPlan) -> Result<bool> {
    Ok(leaves_of(plan)?.iter().all(|leaf| matches!(leaf, Leaf::Here(_))))
}

/// Whether it reads something that only this process can.
pub fn reads_rows_held_here(plan: &LogicalPlan) -> Result<bool> {
    Ok(leaves_of(plan)?.iter().any(|leaf| matches!(leaf, Leaf::Here(_) | Leaf::Other)))
}

/// Whether the client gets its rows at no more cost than that of taking them, so that no job would spare it any work.
pub fn is_at_hand(plan: &LogicalPlan) -> Result<bool> {
    if leaves_of(plan)?.iter().any(|leaf| matches!(leaf, Leaf::Stored(_))) {
        return Ok(false);
    }
    let mut reads_values = false;
    let mut does_more = false;
    plan.apply_with_subqueries(|node| {
        match node {
            LogicalPlan::TableScan(scan) => reads_values |= !scan.projected_schema.fields().is_empty(),
            LogicalPlan::Projection(_) | LogicalPlan::SubqueryAlias(_) | LogicalPlan::Limit(_) => {}
            _ => does_more = true,
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    // The number of a table's rows is known without reading them.
    let only_counts = !reads_values && !plan.exists(|node| Ok(node.inputs().len() > 1))?;
    Ok(is_small(plan)? || !does_more || only_counts)
}

/// Takes note that executors have held the files with these paths against their hashes, so that later tasks need not.
pub fn check_off(plan: &LogicalPlan, checked: &[String]) -> Result<()> {
    let checked: HashSet<_> = checked.iter().collect();
    for leaf in leaves_of(plan)? {
        if let Leaf::Stored(scan) = leaf {
            scan.files().filter(|file| checked.contains(&file.path)).for_each(|file| file.mark_checked());
        }
    }
    Ok(())
}

/// The plan with these copies in place of the rows that they are of.
pub fn with_copies(plan: LogicalPlan, copies: &[(Arc<Staged>, Arc<SharedRows>)]) -> Result<LogicalPlan> {
    let replace = |node: LogicalPlan| {
        let LogicalPlan::TableScan(scan) = &node else { return Ok(Transformed::no(node)) };
        let Leaf::Here(staged) = Leaf::in_scan(scan) else { return Ok(Transformed::no(node)) };
        let Some((_, copy)) = copies.iter().find(|(copied, _)| Arc::ptr_eq(copied, &staged)) else {
            return Ok(Transformed::no(node));
        };
        // A scan's filters only spare it some batches, and are applied again above it.
        let source = provider_as_source(Arc::new(SharedTable::all(copy)));
        Ok(Transformed::yes(LogicalPlan::TableScan(TableScan { source, filters: Vec::new(), ..scan.clone() })))
    };
    Ok(plan.transform_up_with_subqueries(replace).data()?)
}

/// Gives each task a share of the table that a plan reads. The plan is a scan, with at most a projection above it.
pub fn deal_out(plan: &LogicalPlan) -> Result<Fragment> {
    match plan {
        LogicalPlan::Projection(projection) => {
            let input = deal_out(&projection.input)?;
            Ok(Fragment::shares(with_inputs(plan, vec![input.plan.clone()])?, input.key_among(&projection.expr)))
        }
        LogicalPlan::TableScan(scan) => {
            let mut key = if let Leaf::Shared(rows) = Leaf::in_scan(scan) { rows.key.clone() } else { None };
            if let Some(read) = &scan.projection {
                key = key.and_then(|key| key.iter().map(|part| read.iter().position(|at| at == part)).collect());
            }
            let source = provider_as_source(Arc::new(Dealt(source_as_provider(&scan.source)?)));
            Ok(Fragment::shares(LogicalPlan::TableScan(TableScan { source, ..scan.clone() }), key))
        }
        _ => Err(Error::internal("only a table can be dealt out")),
    }
}

/// A table of which each task reads a share.
#[derive(Debug)]
pub struct Dealt(Arc<dyn TableProvider>);

#[async_trait]
impl TableProvider for Dealt {
    fn schema(&self) -> SchemaRef {
        self.0.schema()
    }

    fn table_type(&self) -> TableType {
        self.0.table_type()
    }

    fn statistics(&self) -> Option<Statistics> {
        self.0.statistics()
    }

    async fn scan(
        &self,
        _: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> datafusion::error::Result<PhysicalPlan> {
        Err(Error::internal("a table that is dealt out can be read only by tasks").into())
    }
}
