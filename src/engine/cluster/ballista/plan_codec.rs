//! A logical plan as bytes. Its tables are sent apart from it, and it names them by their numbers.

use std::sync::Arc;

use arrow::datatypes::{FieldRef, SchemaRef};
use datafusion::catalog::TableProvider;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Column, ScalarValue, TableReference, not_impl_err};
use datafusion::error::Result;
use datafusion::execution::TaskContext;
use datafusion::logical_expr::{
    AggregateUDF, Expr, Extension, LogicalPlan, LogicalPlanBuilder, Projection, ScalarUDF, lit,
};
use datafusion_proto::bytes::{
    logical_plan_from_bytes_with_extension_codec, logical_plan_to_bytes_with_extension_codec,
};
use datafusion_proto::logical_plan::LogicalExtensionCodec;
use parking_lot::Mutex;

use crate::engine::Session;
use crate::engine::cluster::task::{decode, encode};
use crate::engine::patches::extremes::{Extreme, fully_ordered};
use crate::engine::patches::sums::{ExactAggregate, exact_aggregate};
use crate::engine::scan::stored::Conversion;

type Tables = Vec<Arc<dyn TableProvider>>;

pub fn encode_plan(plan: &LogicalPlan) -> crate::Result<(Vec<u8>, Tables)> {
    let codec = Codec::default();
    let bytes = logical_plan_to_bytes_with_extension_codec(&spelled_out(plan.clone())?, &codec)?;
    Ok((bytes.into(), codec.tables.into_inner()))
}

pub fn decode_plan(bytes: &[u8], tables: Tables, session: &Session) -> crate::Result<LogicalPlan> {
    let codec = Codec { tables: Mutex::new(tables) };
    Ok(logical_plan_from_bytes_with_extension_codec(bytes, &session.state().task_ctx(), &codec)?)
}

/// Whether an executor would get the same plan. DataFusion's encoding lacks some nodes, and drops details of others.
pub fn survives_the_way(plan: &LogicalPlan, session: &Session) -> bool {
    let compare = || -> crate::Result<()> {
        let (bytes, tables) = encode_plan(plan)?;
        let sent = meaning_of(&spelled_out(plan.clone())?)?;
        let arrived = meaning_of(&decode_plan(&bytes, tables, session)?)?;
        match sent.iter().zip(&arrived).find(|(sent, arrived)| sent != arrived) {
            None if sent.len() == arrived.len() => Ok(()),
            other => Err(crate::Error::internal(format!("it would change: {other:?}"))),
        }
    };
    compare().inspect_err(|error| tracing::trace!("cluster: a plan stays here: {}", error.message())).is_ok()
}

/// The types of a plan's result and each of its expressions, without the names of tables, which decoding fills in.
fn meaning_of(plan: &LogicalPlan) -> Result<Vec<String>> {
    let mut parts: Vec<_> = plan.schema().fields().iter().map(|field| field.data_type().to_string()).collect();
    let bare = |part: Expr| match part {
        Expr::Column(column) => Ok(Transformed::yes(Expr::Column(Column::new_unqualified(column.name)))),
        Expr::Alias(alias) => Ok(Transformed::yes(*alias.expr)),
        other => Ok(Transformed::no(other)),
    };
    plan.apply_with_subqueries(|node| {
        // A limit gets a number for each that it has left out.
        let exprs = if matches!(node, LogicalPlan::Limit(_)) { Vec::new() } else { node.expressions() };
        for expr in exprs {
            parts.push(expr.transform_up(bare).data()?.to_string());
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(parts)
}

/// A plan is sent without its schemas, so this puts into its expressions what only those say.
fn spelled_out(plan: LogicalPlan) -> Result<LogicalPlan> {
    plan.transform_up_with_subqueries(|node| spell_out_columns(node)?.transform_data(spell_out_names)).data()
}

/// A relation without rows would lose its columns. A row of NULLs that is filtered out does not.
fn spell_out_columns(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    match &node {
        LogicalPlan::EmptyRelation(nothing) if !nothing.produce_one_row && !nothing.schema.fields().is_empty() => {
            let null = |(table, field): (Option<&TableReference>, &FieldRef)| {
                Ok(lit(ScalarValue::try_from(field.data_type())?).alias_qualified(table.cloned(), field.name()))
            };
            let nulls = nothing.schema.iter().map(null).collect::<Result<Vec<_>>>()?;
            LogicalPlanBuilder::empty(true).project(nulls)?.filter(lit(false))?.build().map(Transformed::yes)
        }
        _ => Ok(Transformed::no(node)),
    }
}

/// Decoding names each column after its expression, and first qualifies the columns in that. It would make `closed.id` of
/// the name of `CAST(id)`.
fn spell_out_names(node: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    let LogicalPlan::Projection(Projection { expr, input, schema, .. }) = node else {
        return Ok(Transformed::no(node));
    };
    let mut named = Vec::new();
    for (value, (table, field)) in expr.into_iter().zip(schema.iter()) {
        named.push(match value {
            Expr::Column(_) | Expr::Alias(_) => value,
            _ => value.alias_qualified(table.cloned(), field.name()),
        });
    }
    Ok(Transformed::yes(LogicalPlan::Projection(Projection::try_new_with_schema(named, input, schema)?)))
}

/// Any function that it says nothing of is found by its name in the executor's session.
#[derive(Debug, Default)]
struct Codec {
    tables: Mutex<Tables>,
}

impl LogicalExtensionCodec for Codec {
    fn try_decode(&self, _: &[u8], _: &[LogicalPlan], _: &TaskContext) -> Result<Extension> {
        not_impl_err!("a plan has a node of its own kind")
    }

    fn try_encode(&self, _: &Extension, _: &mut Vec<u8>) -> Result<()> {
        not_impl_err!("a plan has a node of its own kind")
    }

    fn try_decode_table_provider(
        &self,
        bytes: &[u8],
        _: &TableReference,
        _: SchemaRef,
        _: &TaskContext,
    ) -> Result<Arc<dyn TableProvider>> {
        let table = self.tables.lock().get(decode::<usize>(bytes)?).cloned();
        Ok(table.ok_or_else(|| crate::Error::internal("a plan lacks one of its tables"))?)
    }

    fn try_encode_table_provider(
        &self,
        _: &TableReference,
        table: Arc<dyn TableProvider>,
        bytes: &mut Vec<u8>,
    ) -> Result<()> {
        let mut tables = self.tables.lock();
        bytes.extend(encode(&tables.len())?);
        tables.push(table);
        Ok(())
    }

    fn try_decode_udf(&self, _: &str, bytes: &[u8]) -> Result<Arc<ScalarUDF>> {
        Ok(Arc::new(ScalarUDF::new_from_impl(decode::<Conversion>(bytes)?)))
    }

    fn try_encode_udf(&self, function: &ScalarUDF, bytes: &mut Vec<u8>) -> Result<()> {
        if let Some(conversion) = function.inner().downcast_ref::<Conversion>() {
            bytes.extend(encode(conversion)?);
        }
        Ok(())
    }

    fn try_decode_udaf(&self, name: &str, _: &[u8]) -> Result<Arc<AggregateUDF>> {
        fully_ordered(name)
            .or_else(|| exact_aggregate(name))
            .map_or_else(|| not_impl_err!("there is no function {name}"), Ok)
    }

    /// These have the names of DataFusion's own functions. Any byte keeps an executor from taking them for those.
    fn try_encode_udaf(&self, function: &AggregateUDF, bytes: &mut Vec<u8>) -> Result<()> {
        if function.inner().is::<Extreme>() || function.inner().is::<ExactAggregate>() {
            bytes.push(1);
        }
        Ok(())
    }
}
