//! What a join asks for, applied to rows whose partners an index has proposed.

use arrow::array::{ArrayRef, BooleanArray, BooleanBufferBuilder, RecordBatch, new_null_array};
use arrow::compute::kernels::cmp::{eq, not_distinct};
use arrow::compute::{filter_record_batch, not};
use arrow::datatypes::{DataType, SchemaRef};
use datafusion::common::cast::as_boolean_array;
use datafusion::common::utils::normalize_float_zero;
use datafusion::common::{JoinSide, JoinType, NullEquality};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::ExecutionPlan;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::joins::utils::{ColumnIndex, JoinFilter, build_join_schema};

use super::evaluate;
use super::index::Candidates;
use crate::Result;
use crate::types::batch_of;

/// The terms of a `HashJoinExec`. Its left side is the build side.
pub struct Terms {
    kind: JoinType,
    pub build_keys: Vec<PhysicalExprRef>,
    pub probe_keys: Vec<PhysicalExprRef>,
    nulls: NullEquality,
    filter: Option<JoinFilter>,
    output: Vec<ColumnIndex>,
    pub schema: SchemaRef,
}

/// Rows of both sides, side by side, and where each came from.
pub struct Pairs {
    pub build: RecordBatch,
    pub probe: RecordBatch,
    pub origin: Candidates,
}

/// True for these rows of a batch.
pub fn mask(rows: &[u32], length: usize) -> BooleanArray {
    let mut bits = BooleanBufferBuilder::new(length);
    bits.append_n(length, false);
    rows.iter().for_each(|&row| bits.set_bit(row as usize, true));
    bits.finish().into()
}

impl Pairs {
    /// Keeps the pairs for which the test is true, and not those for which it is NULL.
    fn retain(&mut self, test: &BooleanArray) -> Result<()> {
        if test.true_count() < test.len() {
            self.build = filter_record_batch(&self.build, test)?;
            self.probe = filter_record_batch(&self.probe, test)?;
            for values in [&mut self.origin.rows, &mut self.origin.places] {
                let mut passes = test.iter();
                values.retain(|_| passes.next() == Some(Some(true)));
            }
        }
        Ok(())
    }
}

/// A side that is not given is NULL.
fn assemble(
    schema: &SchemaRef,
    columns: &[ColumnIndex],
    build: Option<&RecordBatch>,
    probe: Option<&RecordBatch>,
) -> Result<RecordBatch> {
    let rows = build.or(probe).map_or(0, RecordBatch::num_rows);
    let column = |(at, wanted): (usize, &ColumnIndex)| -> ArrayRef {
        let side = if wanted.side == JoinSide::Left { build } else { probe };
        side.map_or_else(
            || new_null_array(schema.field(at).data_type(), rows),
            |side| side.column(wanted.index).clone(),
        )
    };
    batch_of(schema.clone(), columns.iter().enumerate().map(column).collect(), rows)
}

impl Terms {
    /// `None` for a join that is left to DataFusion.
    pub fn of(join: &HashJoinExec) -> Option<Self> {
        let (build, probe, kind) = (join.left().schema(), join.right().schema(), *join.join_type());
        let is_simple = |kind: &DataType| kind.is_primitive() || kind.is_string() || *kind == DataType::Boolean;
        let is_comparable = |(left, right): &(PhysicalExprRef, PhysicalExprRef)| {
            left.data_type(&build).is_ok_and(|left| is_simple(&left) && right.data_type(&probe).ok() == Some(left))
        };
        let is_mark = matches!(kind, JoinType::LeftMark | JoinType::RightMark);
        if is_mark || join.fetch().is_some() || !join.on().iter().all(is_comparable) {
            return None;
        }
        let (_, all) = build_join_schema(&build, &probe, &kind);
        let output = match &join.projection {
            Some(chosen) => chosen.iter().map(|&at| all[at].clone()).collect(),
            None => all,
        };
        let (build_keys, probe_keys) = join.on().iter().cloned().unzip();
        let (nulls, filter) = (join.null_equality(), join.filter().cloned());
        Some(Self { kind, build_keys, probe_keys, nulls, filter, output, schema: join.schema() })
    }

    /// Drops the pairs whose keys differ although their hashes agree, and those that fail the rest of the condition.
    pub fn verify(&self, pairs: &mut Pairs) -> Result<()> {
        let same = if self.nulls == NullEquality::NullEqualsNull { not_distinct } else { eq };
        let (left, right) = (evaluate(&self.build_keys, &pairs.build)?, evaluate(&self.probe_keys, &pairs.probe)?);
        let mut all: Option<BooleanArray> = None;
        for (left, right) in left.iter().zip(&right) {
            let this = same(&normalize_float_zero(left), &normalize_float_zero(right))?;
            all = Some(all.map_or(Ok(this.clone()), |before| arrow::compute::and(&before, &this))?);
        }
        all.map_or(Ok(()), |all| pairs.retain(&all))?;
        let Some(filter) = self.filter.as_ref().filter(|_| pairs.probe.num_rows() > 0) else { return Ok(()) };
        let both = assemble(filter.schema(), filter.column_indices(), Some(&pairs.build), Some(&pairs.probe))?;
        pairs.retain(as_boolean_array(&filter.expression().evaluate(&both)?.into_array(both.num_rows())?)?)
    }

    /// The join's rows for these pairs.
    pub fn paired(&self, pairs: &Pairs) -> Result<Option<RecordBatch>> {
        use JoinType::{Full, Inner, Left, Right, RightSemi};
        let is_wanted = matches!(self.kind, Inner | Left | Right | Full | RightSemi);
        is_wanted.then(|| assemble(&self.schema, &self.output, Some(&pairs.build), Some(&pairs.probe))).transpose()
    }

    /// The join's rows for those of a probe batch that are not among the `paired`.
    pub fn unpaired(&self, batch: &RecordBatch, paired: &[u32]) -> Result<Option<RecordBatch>> {
        if !matches!(self.kind, JoinType::Right | JoinType::Full | JoinType::RightAnti) {
            return Ok(None);
        }
        let alone = filter_record_batch(batch, &not(&mask(paired, batch.num_rows()))?)?;
        assemble(&self.schema, &self.output, None, Some(&alone)).map(Some)
    }

    /// If the join gives build rows on their own: whether those are the ones that found a partner.
    pub fn lone_build_rows(&self) -> Option<bool> {
        match self.kind {
            JoinType::Left | JoinType::Full | JoinType::LeftAnti => Some(false),
            JoinType::LeftSemi => Some(true),
            _ => None,
        }
    }

    /// The join's rows for such build rows.
    pub fn lone(&self, build: &RecordBatch) -> Result<RecordBatch> {
        assemble(&self.schema, &self.output, Some(build), None)
    }
}
