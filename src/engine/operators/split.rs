//! Hash joins and groupings that work on inputs of any size.
//!
//! DataFusion's hash join cannot spill, and its grouping spills by sorting, which can itself run out of memory.
//! [`SplitExec`] wraps either. It partitions the inputs into buckets, which go to disk as needed, until each fits in memory.
//! Then it runs the unchanged operator on one bucket after another. A join is not split if it can be a [`Lookup`].

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result as DfResult;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExprRef;
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use futures::future::{BoxFuture, Shared};
use futures::{FutureExt, StreamExt, TryStreamExt, stream};
use parking_lot::Mutex;

use super::buckets::Buckets;
use super::lookup::Lookup;
use super::pairs::JoinTerms;
use super::rule::at_most_rows;
use super::{BatchStream, PhysicalPlan};
use crate::engine::Resources;
use crate::engine::session::drain;
use crate::engine::stage::table::{Projected, properties};
use crate::model::{Shortcut, thresholds};
use crate::{Error, Result};

/// The stream of each output partition, until that partition takes it.
type Outputs = Arc<Mutex<Vec<Option<BatchStream>>>>;

/// After this many rounds a bucket holds little but one key, and partitioning it again would not help.
const MAX_ROUNDS: u64 = 3;
/// What DataFusion's hash table needs for a row.
const TABLE_BYTES_PER_ROW: usize = 40;
/// A grouping copies its keys and states into buffers that double, and then into its result.
const GROUPING_COPIES: usize = 3;

#[derive(derive_more::Debug)]
#[debug("SplitExec of {}", operator.name())]
pub struct SplitExec {
    /// A `HashJoinExec` or a final `AggregateExec`. Its own children are never run.
    pub operator: PhysicalPlan,
    inputs: Vec<PhysicalPlan>,
    resources: Arc<Resources>,
    properties: Arc<PlanProperties>,
    /// The partition that is executed first starts the work for all, and the others wait for it.
    started: OnceLock<Shared<BoxFuture<'static, Result<Outputs>>>>,
}

impl SplitExec {
    pub fn wrap(operator: PhysicalPlan, inputs: Vec<PhysicalPlan>, resources: Arc<Resources>) -> PhysicalPlan {
        let partitions = inputs.get(1).map_or(resources.cores, |probe| probe.output_partitioning().partition_count());
        let properties = properties(operator.schema(), partitions);
        Arc::new(Self { operator, inputs, resources, properties, started: OnceLock::new() })
    }

    fn start(&self, context: Arc<TaskContext>) -> BoxFuture<'static, Result<Vec<BatchStream>>> {
        let outputs = self.properties.partitioning.partition_count();
        let job =
            SplitJob { operator: self.operator.clone(), resources: self.resources.clone(), context, outputs, round: 0 };
        job.start(self.inputs.clone())
    }
}

/// One run of a wrapped operator.
#[derive(Clone)]
struct SplitJob {
    operator: PhysicalPlan,
    resources: Arc<Resources>,
    context: Arc<TaskContext>,
    /// How many partitions its result has.
    outputs: usize,
    /// How often the inputs have been partitioned already.
    round: u64,
}

impl SplitJob {
    /// Gives the streams of the output partitions.
    fn start(self, inputs: Vec<PhysicalPlan>) -> BoxFuture<'static, Result<Vec<BatchStream>>> {
        let started = async move {
            // A bucket's work never waits, so without this the other outputs would not get their turn to start.
            tokio::task::yield_now().await;
            match (self.operator.downcast_ref(), self.operator.downcast_ref(), &inputs[..]) {
                (Some(join), _, [build, probe]) => self.join(join, build, probe).await,
                (_, Some(grouping), [input]) => self.group(grouping, input).await,
                _ => Err(Error::internal(format!("{} cannot be split", self.operator.name()))),
            }
        };
        started.boxed()
    }

    async fn partition_rows(
        &self,
        input: &PhysicalPlan,
        keys: Vec<PhysicalExprRef>,
        rows: usize,
    ) -> Result<Vec<Projected>> {
        tracing::debug!(rows, round = self.round, "split: the rows are partitioned into buckets");
        let buckets = Arc::new(Buckets::by_key(&self.resources, keys, rows, self.round));
        let filling = buckets.clone();
        drain(input, &self.context, move |_, batch| filling.push(batch)).await?;
        buckets.finish(&input.schema())
    }

    /// Runs the operator on the inputs of each bucket. An output takes the next bucket when it has finished one.
    fn run_buckets(&self, buckets: Vec<Vec<PhysicalPlan>>) -> Vec<BatchStream> {
        let queue = Arc::new(Mutex::new(buckets));
        let mut streams = Vec::new();
        for _ in 0..self.outputs {
            let queue = queue.clone();
            let job = self.clone();
            let buckets = stream::iter(std::iter::from_fn(move || queue.lock().pop()));
            streams.push(buckets.then(move |inputs| job.clone().run_bucket(inputs)).try_flatten().boxed());
        }
        streams
    }

    async fn run_bucket(self, inputs: Vec<PhysicalPlan>) -> DfResult<BatchStream> {
        let streams = Self { outputs: 1, round: self.round + 1, ..self }.start(inputs).await?;
        Ok(stream::iter(streams).flatten().boxed())
    }

    async fn join(&self, join: &HashJoinExec, build: &PhysicalPlan, probe: &PhysicalPlan) -> Result<Vec<BatchStream>> {
        let build = Projected::of(build, &self.resources, &self.context).await?;
        if Shortcut::Lookup.is_on()
            && let Some(terms) = JoinTerms::of(join)
            && let Some(lookup) = Lookup::new(terms, &build, &self.resources).await?
        {
            return lookup.streams(probe, self.outputs, &self.context);
        }
        // DataFusion's join holds the batches and a copy of them.
        let needed = 2 * build.bytes() + TABLE_BYTES_PER_ROW * build.rows();
        let reservation = self.resources.try_reserve("hash join", needed);
        if reservation.is_none() && self.round < MAX_ROUNDS {
            let (build_keys, probe_keys) = join.on().iter().cloned().unzip();
            let rows = build.rows();
            let build_buckets = self.partition_rows(&build.exec(self.outputs), build_keys, rows).await?;
            let probe_buckets = self.partition_rows(probe, probe_keys, rows).await?;
            let mut buckets = Vec::new();
            for (build, probe) in build_buckets.into_iter().zip(probe_buckets) {
                buckets.push(vec![build.exec(1), probe.exec(1)]);
            }
            return Ok(self.run_buckets(buckets));
        }
        self.run_whole(vec![build.exec(1), probe.clone()], reservation)
    }

    async fn group(&self, grouping: &AggregateExec, input: &PhysicalPlan) -> Result<Vec<BatchStream>> {
        let mut input = input.clone();
        // Many rows are partitioned as they come: small hash tables are quicker than a large one, even if that would fit.
        if self.round > 0 || at_most_rows(&input) <= thresholds().parallel_rows {
            let rows = Projected::of(&input, &self.resources, &self.context).await?;
            let needed = GROUPING_COPIES * rows.bytes() + TABLE_BYTES_PER_ROW * rows.rows();
            let reservation = self.resources.try_reserve("grouping", needed);
            input = rows.exec(1);
            if reservation.is_some() || self.round >= MAX_ROUNDS {
                let mut streams = Self { outputs: 1, ..self.clone() }.run_whole(vec![input], reservation)?;
                streams.resize_with(self.outputs, || stream::empty().boxed());
                return Ok(streams);
            }
        }
        let buckets = self.partition_rows(&input, grouping.group_expr().input_exprs(), at_most_rows(&input)).await?;
        let buckets = buckets.into_iter().filter(|bucket| bucket.rows() > 0);
        Ok(self.run_buckets(buckets.map(|bucket| vec![bucket.exec(1)]).collect()))
    }

    /// Runs the operator itself. Its streams hold the reservation.
    fn run_whole(&self, inputs: Vec<PhysicalPlan>, reservation: Option<MemoryReservation>) -> Result<Vec<BatchStream>> {
        let plan = replace_children_if_necessary(self.operator.clone(), inputs)?.reset_state()?;
        let context = self.already_counted()?;
        let reservation = Arc::new(reservation);
        let mut streams = Vec::new();
        for partition in 0..self.outputs {
            let reservation = reservation.clone();
            streams.push(plan.execute(partition, context.clone())?.inspect(move |_| _ = &reservation).boxed());
        }
        Ok(streams)
    }

    /// A context in which the operator cannot be refused the memory that has been reserved for it here.
    fn already_counted(&self) -> Result<Arc<TaskContext>> {
        let unbounded = Arc::new(datafusion::execution::memory_pool::UnboundedMemoryPool::default());
        let runtime =
            RuntimeEnvBuilder::from_runtime_env(&self.context.runtime_env()).with_memory_pool(unbounded).build_arc()?;
        let config = self.context.session_config().clone();
        Ok(Arc::new(TaskContext::default().with_session_config(config).with_runtime(runtime)))
    }
}

impl DisplayAs for SplitExec {
    fn fmt_as(&self, format: DisplayFormatType, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("SplitExec of ")?;
        self.operator.fmt_as(format, f)
    }
}

impl ExecutionPlan for SplitExec {
    fn name(&self) -> &'static str {
        "SplitExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&PhysicalPlan> {
        self.inputs.iter().collect()
    }

    /// Only a join's probe side is worth spreading over the cores.
    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        (0..self.inputs.len()).map(|at| at == 1).collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&PhysicalExprRef) -> DfResult<TreeNodeRecursion>,
    ) -> DfResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<PhysicalPlan>) -> DfResult<PhysicalPlan> {
        Ok(Self::wrap(self.operator.clone(), inputs, self.resources.clone()))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DfResult<SendableRecordBatchStream> {
        let started = self.started.get_or_init(|| {
            let starting = self.start(context);
            let outputs = async move { Ok(Arc::new(Mutex::new(starting.await?.into_iter().map(Some).collect()))) };
            outputs.boxed().shared()
        });
        let started = started.clone();
        let own_stream = async move {
            let taken = started.await?.lock().get_mut(partition).and_then(Option::take);
            DfResult::<_>::Ok(taken.ok_or_else(|| Error::internal("a partition of a join was run twice"))?)
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), stream::once(own_stream).try_flatten())))
    }
}
