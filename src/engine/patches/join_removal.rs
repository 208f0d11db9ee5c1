//! Runs DataFusion's rule that removes needless joins only on plans with a join that it could remove.
//!
//! The rule looks up each column of a plan by name before it comes to any join, and that is slow for a wide table.

use std::sync::Arc;

use datafusion::common::JoinType;
use datafusion::common::tree_node::{Transformed, TreeNodeRecursion};
use datafusion::error::Result;
use datafusion::logical_expr::LogicalPlan;
use datafusion::optimizer::eliminate_join::EliminateJoin;
use datafusion::optimizer::{Optimizer, OptimizerConfig, OptimizerRule};

/// DataFusion's logical rules, with ours in place of that one.
pub fn logical_rules() -> Vec<Arc<dyn OptimizerRule + Send + Sync>> {
    let mut rules = Optimizer::new().rules;
    for rule in &mut rules {
        if rule.name() == EliminateJoin.name() {
            *rule = Arc::new(JoinRemoval);
        }
    }
    rules
}

#[derive(Debug)]
struct JoinRemoval;

impl OptimizerRule for JoinRemoval {
    fn name(&self) -> &str {
        EliminateJoin.name()
    }

    fn rewrite(&self, plan: LogicalPlan, config: &dyn OptimizerConfig) -> Result<Transformed<LogicalPlan>> {
        let search = plan.apply_with_subqueries(|node| match node {
            LogicalPlan::Join(join) if matches!(join.join_type, JoinType::Inner | JoinType::Left | JoinType::Right) => {
                Ok(TreeNodeRecursion::Stop)
            }
            _ => Ok(TreeNodeRecursion::Continue),
        })?;
        if search == TreeNodeRecursion::Stop { EliminateJoin.rewrite(plan, config) } else { Ok(Transformed::no(plan)) }
    }
}
