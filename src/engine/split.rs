//! Hash joins and groupings that work on inputs of any size.
//!
//! DataFusion's hash join cannot spill, and its grouping spills by sorting. [`SplitExec`] wraps either. It deals the
//! inputs into buckets, which go to disk as needed, and runs the unchanged operator on one bucket after another. A
//! join whose build side fits in memory is not split at all.

use std::fmt;
use std::sync::{Arc, OnceLock};

use arrow::array::{Array, RecordBatch};
use datafusion::common::runtime::JoinSet;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result as DfResult;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{PhysicalExpr, PhysicalExprRef};
use datafusion::physical_plan::aggregates::AggregateExec;
use datafusion::physical_plan::joins::HashJoinExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, PlanProperties};
use futures::future::{BoxFuture, Shared};
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use parking_lot::Mutex;

use super::buckets::Buckets;
use super::scan::properties;
use super::session::drain;
use super::stage::{Order, compact, trim_nested, with_columns};
use super::{Resources, Staged};
use crate::{Error, Result};

type Plan = Arc<dyn ExecutionPlan>;
type Rows = BoxStream<'static, DfResult<RecordBatch>>;
type Prepared = Shared<BoxFuture<'static, Result<Arc<Mutex<Vec<Option<Rows>>>>>>>;

/// After this many rounds a bucket holds little but one key, and dealing it again would not help.
const MAX_ROUNDS: u64 = 3;
/// What a hash table needs for a row.
const TABLE_BYTES_PER_ROW: usize = 40;

pub struct SplitExec {
    /// A `HashJoinExec` or a final `AggregateExec`. Its own children are never run.
    operator: Plan,
    inputs: Vec<Plan>,
    resources: Arc<Resources>,
    properties: Arc<PlanProperties>,
    prepared: OnceLock<Prepared>,
}

impl SplitExec {
    pub fn wrap(operator: Plan, inputs: Vec<Plan>, resources: Arc<Resources>) -> Plan {
        let partitions = inputs.get(1).map_or(resources.cores, |probe| probe.output_partitioning().partition_count());
        let properties = properties(operator.schema(), partitions);
        Arc::new(Self { operator, inputs, resources, properties, prepared: OnceLock::new() })
    }

    pub fn operator(&self) -> &Plan {
        &self.operator
    }
}

#[derive(Clone)]
struct Job {
    operator: Plan,
    resources: Arc<Resources>,
    context: Arc<TaskContext>,
}

impl Job {
    /// The streams of the output partitions.
    fn start(self, inputs: Vec<Plan>, outputs: usize, round: u64) -> BoxFuture<'static, Result<Vec<Rows>>> {
        let started = async move {
            // A bucket's work never waits, so without this the other outputs would not get their turn to start.
            tokio::task::yield_now().await;
            if let (Some(join), [build, probe]) = (self.operator.downcast_ref::<HashJoinExec>(), &inputs[..]) {
                return self.join(join, build, probe, outputs, round).await;
            }
            let Some(grouping) = self.operator.downcast_ref::<AggregateExec>().filter(|_| round == 0) else {
                return Ok(vec![self.over(inputs)?.execute(0, self.context.clone())?.boxed()]);
            };
            let buckets = self.deal(&inputs[0], grouping.group_expr().input_exprs(), round).await?;
            let buckets = buckets.into_iter().filter(|bucket| bucket.rows() > 0);
            Ok(self.in_turn(buckets.map(|bucket| vec![bucket.exec(inputs[0].schema())]).collect(), outputs, round))
        };
        started.boxed()
    }

    fn over(&self, inputs: Vec<Plan>) -> DfResult<Plan> {
        datafusion::physical_plan::execution_plan::replace_children_if_necessary(self.operator.clone(), inputs)?
            .reset_state()
    }

    async fn deal(&self, input: &Plan, keys: Vec<PhysicalExprRef>, round: u64) -> Result<Vec<Arc<Staged>>> {
        let buckets = Arc::new(Buckets::new(&self.resources, keys, round));
        let filling = buckets.clone();
        drain(input, &self.context, move |_, batch| filling.push(batch)).await?;
        buckets.finish(&input.schema())
    }

    /// Each output takes the next bucket when it has finished one.
    fn in_turn(&self, buckets: Vec<Vec<Plan>>, outputs: usize, round: u64) -> Vec<Rows> {
        let queue = Arc::new(Mutex::new(buckets));
        let output = |_| {
            let (queue, job) = (queue.clone(), self.clone());
            let started = stream::iter(std::iter::from_fn(move || queue.lock().pop()))
                .then(move |inputs| job.clone().start(inputs, 1, round + 1));
            started
                .map_ok(|streams| stream::iter(streams).flatten())
                .map_err(datafusion::error::DataFusionError::from)
                .try_flatten()
                .boxed()
        };
        (0..outputs).map(output).collect()
    }

    async fn join(
        &self,
        join: &HashJoinExec,
        build: &Plan,
        probe: &Plan,
        outputs: usize,
        round: u64,
    ) -> Result<Vec<Rows>> {
        let (build_keys, probe_keys) = join.on().iter().cloned().unzip();
        let side = Arc::new(BuildSide {
            held: Mutex::new(Some(Vec::new())),
            reservation: self.resources.reservation("hash join"),
            buckets: Buckets::new(&self.resources, build_keys, round),
            must_fit: round >= MAX_ROUNDS,
        });
        let filling = side.clone();
        drain(build, &self.context, move |order, batch| filling.push(order, &batch)).await?;
        let held = side.held.lock().take();
        let Some(mut batches) = held else {
            let pairs =
                side.buckets.finish(&build.schema())?.into_iter().zip(self.deal(probe, probe_keys, round).await?);
            let buckets = pairs.map(|(left, right)| vec![left.exec(build.schema()), right.exec(probe.schema())]);
            return Ok(self.in_turn(buckets.collect(), outputs, round));
        };
        batches.sort_by_key(|(order, _)| *order);
        let whole = self.concat(build, batches.into_iter().map(|(_, batch)| batch).collect()).await?;
        let plan = self.over(vec![Staged::of(whole, &self.resources).exec(build.schema()), probe.clone()])?;
        let context = self.already_counted()?;
        let output = |partition| {
            let side = side.clone();
            Ok(plan.execute(partition, context.clone())?.inspect(move |_| _ = &side).boxed())
        };
        (0..outputs).map(output).collect()
    }

    /// The join needs its build side as one batch, and would copy the columns one after another.
    async fn concat(&self, build: &Plan, batches: Vec<RecordBatch>) -> Result<RecordBatch> {
        let rows = batches.iter().map(RecordBatch::num_rows).sum();
        if rows < 100_000 {
            return Ok(arrow::compute::concat_batches(&build.schema(), &batches)?);
        }
        let mut tasks = JoinSet::new();
        for at in 0..build.schema().fields().len() {
            let pieces: Vec<_> = batches.iter().map(|batch| batch.column(at).clone()).collect();
            tasks.spawn(async move {
                (at, arrow::compute::concat(&pieces.iter().map(AsRef::as_ref).collect::<Vec<&dyn Array>>()))
            });
        }
        drop(batches);
        let mut columns = tasks.join_all().await;
        columns.sort_by_key(|(at, _)| *at);
        with_columns(build.schema(), columns.into_iter().map(|(_, column)| column).collect::<Result<_, _>>()?, rows)
    }

    /// A context in which the join cannot be refused the memory that has been reserved for it here.
    fn already_counted(&self) -> Result<Arc<TaskContext>> {
        let unbounded = Arc::new(datafusion::execution::memory_pool::UnboundedMemoryPool::default());
        let runtime =
            RuntimeEnvBuilder::from_runtime_env(&self.context.runtime_env()).with_memory_pool(unbounded).build_arc()?;
        Ok(Arc::new(
            TaskContext::default().with_session_config(self.context.session_config().clone()).with_runtime(runtime),
        ))
    }
}

/// Holds a join's build side while it fits, and deals it from then on.
struct BuildSide {
    held: Mutex<Option<Vec<(Order, RecordBatch)>>>,
    reservation: MemoryReservation,
    buckets: Buckets,
    must_fit: bool,
}

impl BuildSide {
    fn push(&self, order: Order, batch: &RecordBatch) -> Result<()> {
        if self.held.lock().is_none() {
            return self.buckets.push(batch.clone());
        }
        let (batch, size) = compact(&trim_nested(batch)?)?;
        let needed = 2 * size + TABLE_BYTES_PER_ROW * batch.num_rows();
        let mut held = self.held.lock();
        if let Some(batches) = held.as_mut()
            && (self.reservation.try_grow(needed).is_ok() || self.must_fit)
        {
            batches.push((order, batch));
            return Ok(());
        }
        let overflow = held.take().unwrap_or_default();
        drop(held);
        let dealt =
            overflow.into_iter().map(|(_, batch)| batch).chain([batch]).try_for_each(|batch| self.buckets.push(batch));
        self.reservation.free();
        dealt
    }
}

impl fmt::Debug for SplitExec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.fmt_as(DisplayFormatType::Default, f)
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

    fn children(&self) -> Vec<&Plan> {
        self.inputs.iter().collect()
    }

    /// Only a join's probe side is worth spreading over the cores.
    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        (0..self.inputs.len()).map(|at| at == 1).collect()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> DfResult<TreeNodeRecursion>,
    ) -> DfResult<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, inputs: Vec<Plan>) -> DfResult<Plan> {
        Ok(Self::wrap(self.operator.clone(), inputs, self.resources.clone()))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DfResult<SendableRecordBatchStream> {
        let prepared = self.prepared.get_or_init(|| {
            let job = Job { operator: self.operator.clone(), resources: self.resources.clone(), context };
            let started = job.start(self.inputs.clone(), self.properties.partitioning.partition_count(), 0);
            started.map(|streams| Ok(Arc::new(Mutex::new(streams?.into_iter().map(Some).collect())))).boxed().shared()
        });
        let take = move |streams: Result<Arc<Mutex<Vec<Option<Rows>>>>>| -> DfResult<Rows> {
            let rows = streams?.lock().get_mut(partition).and_then(Option::take);
            Ok(rows.ok_or_else(|| Error::sql("a partition of a join was run twice"))?)
        };
        Ok(Box::pin(RecordBatchStreamAdapter::new(
            self.schema(),
            stream::once(prepared.clone().map(take)).try_flatten(),
        )))
    }
}
