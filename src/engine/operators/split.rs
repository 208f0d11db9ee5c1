//! Hash joins and groupings that work on inputs of any size.
//!
//! DataFusion's hash join cannot spill, and its grouping spills by sorting, which can itself run out of memory.
//! [`SplitExec`] wraps either. It deals the inputs into buckets, which go to disk as needed, until one fits in memory, and
//! runs the unchanged operator on one bucket after another. A join is not split if it can be a [`Lookup`].

use std::fmt;
use std::sync::{Arc, OnceLock};

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result as DfResult;
use datafusion::execution::memory_pool::MemoryReservation;
use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{PhysicalExpr, PhysicalExprRef};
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
use super::pairs::Terms;
use super::repeats::repeated_rows;
use super::rule::at_most_rows;
use super::{Plan, Rows};
use crate::engine::Resources;
use crate::engine::scan::{Projected, properties};
use crate::engine::session::{MANY_ROWS, drain};
use crate::{Error, Result};

type Prepared = Shared<BoxFuture<'static, Result<Arc<Mutex<Vec<Option<Rows>>>>>>>;

/// After this many rounds a bucket holds little but one key, and dealing it again would not help.
const MAX_ROUNDS: u64 = 3;
/// What DataFusion's hash table needs for a row.
const TABLE_BYTES_PER_ROW: usize = 40;
/// A grouping copies its keys and states into buffers that double, and then into its result.
const GROUPING_COPIES: usize = 3;

#[derive(Clone)]
pub enum Work {
    /// A `HashJoinExec` or a final `AggregateExec`. Its own children are never run.
    Operator(Plan),
    /// Lets only those rows through whose values for these keys may come again.
    Repeats(Vec<PhysicalExprRef>),
}

pub struct SplitExec {
    work: Work,
    inputs: Vec<Plan>,
    resources: Arc<Resources>,
    properties: Arc<PlanProperties>,
    prepared: OnceLock<Prepared>,
}

impl SplitExec {
    pub fn wrap(work: Work, inputs: Vec<Plan>, resources: Arc<Resources>) -> Plan {
        let partitions = inputs.get(1).map_or(resources.cores, |probe| probe.output_partitioning().partition_count());
        let schema = match &work {
            Work::Operator(operator) => operator.schema(),
            Work::Repeats(_) => inputs[0].schema(),
        };
        let properties = properties(schema, partitions);
        Arc::new(Self { work, inputs, resources, properties, prepared: OnceLock::new() })
    }

    pub fn operator(&self) -> Option<&Plan> {
        if let Work::Operator(operator) = &self.work { Some(operator) } else { None }
    }

    fn start(&self, context: Arc<TaskContext>) -> BoxFuture<'static, Result<Vec<Rows>>> {
        let (inputs, resources) = (self.inputs.clone(), self.resources.clone());
        let outputs = self.properties.partitioning.partition_count();
        match self.work.clone() {
            Work::Operator(operator) => Job { operator, resources, context }.start(inputs, outputs, 0),
            Work::Repeats(keys) => Box::pin(async move {
                let rows = Projected::of(&inputs[0], &resources, &context).await?;
                repeated_rows(rows, &keys, outputs, &resources, &context).await
            }),
        }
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
            match (self.operator.downcast_ref(), self.operator.downcast_ref(), &inputs[..]) {
                (Some(join), _, [build, probe]) => self.join(join, build, probe, outputs, round).await,
                (_, Some(grouping), [input]) => self.group(grouping, input, outputs, round).await,
                _ => Err(Error::sql(format!("{} cannot be split", self.operator.name()))),
            }
        };
        started.boxed()
    }

    async fn deal(&self, input: &Plan, keys: Vec<PhysicalExprRef>, rows: usize, round: u64) -> Result<Vec<Projected>> {
        let buckets = Arc::new(Buckets::by_key(&self.resources, keys, rows, round));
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
        let build = Projected::of(build, &self.resources, &self.context).await?;
        if let Some(terms) = Terms::of(join)
            && let Some(lookup) = Lookup::new(terms, &build, &self.resources).await?
        {
            return lookup.streams(probe, outputs, &self.context);
        }
        // DataFusion's join holds the batches and a copy of them.
        let needed = 2 * build.bytes() + TABLE_BYTES_PER_ROW * build.rows();
        let reservation = self.resources.try_reserve("hash join", needed);
        if reservation.is_none() && round < MAX_ROUNDS {
            let (build_keys, probe_keys) = join.on().iter().cloned().unzip();
            let rows = build.rows();
            let built = self.deal(&build.exec(outputs), build_keys, rows, round).await?;
            let pairs = built.into_iter().zip(self.deal(probe, probe_keys, rows, round).await?);
            let buckets = pairs.map(|(left, right)| vec![left.exec(1), right.exec(1)]);
            return Ok(self.in_turn(buckets.collect(), outputs, round));
        }
        self.run_whole(vec![build.exec(1), probe.clone()], outputs, reservation)
    }

    async fn group(&self, grouping: &AggregateExec, input: &Plan, outputs: usize, round: u64) -> Result<Vec<Rows>> {
        let mut input = input.clone();
        // Many rows are dealt as they come: small tables are quicker than one large one, even if that would fit.
        if round > 0 || at_most_rows(&input) <= MANY_ROWS {
            let rows = Projected::of(&input, &self.resources, &self.context).await?;
            let needed = GROUPING_COPIES * rows.bytes() + TABLE_BYTES_PER_ROW * rows.rows();
            let reservation = self.resources.try_reserve("grouping", needed);
            input = rows.exec(1);
            if reservation.is_some() || round >= MAX_ROUNDS {
                let mut streams = self.run_whole(vec![input], 1, reservation)?;
                streams.resize_with(outputs, || stream::empty().boxed());
                return Ok(streams);
            }
        }
        let buckets = self.deal(&input, grouping.group_expr().input_exprs(), at_most_rows(&input), round).await?;
        let buckets = buckets.into_iter().filter(|bucket| bucket.rows() > 0);
        Ok(self.in_turn(buckets.map(|bucket| vec![bucket.exec(1)]).collect(), outputs, round))
    }

    /// Runs the operator itself. Its streams hold the reservation.
    fn run_whole(
        &self,
        inputs: Vec<Plan>,
        outputs: usize,
        reservation: Option<MemoryReservation>,
    ) -> Result<Vec<Rows>> {
        let plan = replace_children_if_necessary(self.operator.clone(), inputs)?.reset_state()?;
        let (context, reservation) = (self.already_counted()?, Arc::new(reservation));
        let output = |partition| {
            let reservation = reservation.clone();
            Ok(plan.execute(partition, context.clone())?.inspect(move |_| _ = &reservation).boxed())
        };
        (0..outputs).map(output).collect()
    }

    /// A context in which the operator cannot be refused the memory that has been reserved for it here.
    fn already_counted(&self) -> Result<Arc<TaskContext>> {
        let unbounded = Arc::new(datafusion::execution::memory_pool::UnboundedMemoryPool::default());
        let runtime =
            RuntimeEnvBuilder::from_runtime_env(&self.context.runtime_env()).with_memory_pool(unbounded).build_arc()?;
        Ok(Arc::new(
            TaskContext::default().with_session_config(self.context.session_config().clone()).with_runtime(runtime),
        ))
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
        match &self.work {
            Work::Operator(operator) => operator.fmt_as(format, f),
            Work::Repeats(_) => f.write_str("the rows whose key may repeat"),
        }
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
        Ok(Self::wrap(self.work.clone(), inputs, self.resources.clone()))
    }

    fn execute(&self, partition: usize, context: Arc<TaskContext>) -> DfResult<SendableRecordBatchStream> {
        let prepared = self.prepared.get_or_init(|| {
            let started = self.start(context);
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
