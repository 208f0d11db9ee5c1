//! Tells the uses of a table apart, by giving each its own stand-in.

use std::any::Any;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::{Transformed, TransformedResult};
use datafusion::logical_expr::{LogicalPlan, LogicalPlanBuilder, TableScan, TableSource};

use crate::Result;

#[derive(Debug)]
pub(super) struct StandIn {
    pub number: usize,
    /// The table's place among the query's inputs.
    pub input: usize,
    schema: SchemaRef,
}

impl TableSource for StandIn {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }
}

pub(super) fn stand_in_of(scan: &TableScan) -> Option<&StandIn> {
    (scan.source.as_ref() as &dyn Any).downcast_ref()
}

/// `input_of` tells which of the query's inputs a scan reads, if any. The same query always gets the same numbers.
pub fn number_uses(plan: LogicalPlan, input_of: impl Fn(&TableScan) -> Option<usize>) -> Result<LogicalPlan> {
    let mut count = 0;
    let numbered = plan.transform_up_with_subqueries(|node| {
        let LogicalPlan::TableScan(mut scan) = node else { return Ok(Transformed::no(node)) };
        if let Some(input) = input_of(&scan) {
            scan.source = Arc::new(StandIn { number: count, input, schema: scan.source.schema() });
            count += 1;
        }
        Ok(Transformed::yes(LogicalPlan::TableScan(scan)))
    });
    Ok(numbered.data()?)
}

/// Puts rows in the place of each stand-in. `rows_of` gets the number of the use and that of its input.
pub fn replace_uses(plan: LogicalPlan, rows_of: impl Fn(usize, usize) -> LogicalPlan) -> Result<LogicalPlan> {
    let replaced = plan.transform_up_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = &node
            && let Some(stand_in) = stand_in_of(scan)
        {
            let rows = LogicalPlanBuilder::from(rows_of(stand_in.number, stand_in.input));
            return Ok(Transformed::yes(rows.alias(scan.table_name.clone())?.build()?));
        }
        Ok(Transformed::no(node))
    });
    Ok(replaced.data()?)
}
