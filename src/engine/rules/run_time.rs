//! Makes `now()` and `current_date` the run time, so that a backfill does not write today into the past.

use arrow::datatypes::DataType;
use datafusion::common::DFSchema;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{ExprSchemable, LogicalPlan, lit};

use crate::Result;
use crate::clock::Time;
use crate::lineage::reads_clock;
use crate::types::{self, time_value};

pub fn at_run_time(plan: LogicalPlan, time: Time) -> Result<LogicalPlan> {
    let plan = plan.transform_up_with_subqueries(|node| {
        let names = NamePreserver::new(&node);
        node.map_expressions(|expr| {
            let name = names.save(&expr);
            let expr = expr.transform_up(|part| {
                if !reads_clock(&part) {
                    return Ok(Transformed::no(part));
                }
                let data_type = part.get_type(&DFSchema::empty())?;
                let mut value = time_value(Some(time));
                if !matches!(data_type, DataType::Timestamp(..)) {
                    value = value.cast_to(&types::TIMESTAMP)?;
                }
                Ok(Transformed::yes(lit(value.cast_to(&data_type)?)))
            })?;
            Ok(expr.update_data(|expr| name.restore(expr)))
        })
    });
    Ok(plan.data()?)
}
