//! The memory, the temporary folder and the cores that all tables of a run share.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use datafusion::common::resources_err;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryLimit, MemoryPool, MemoryReservation};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::scratch::Scratch;
use crate::compile::Step;
use crate::model::{Shortcut, Thresholds, thresholds};
use crate::{Error, Result};

/// The part of the machine's memory that a run takes by default.
const DEFAULT_PERCENT: u64 = 60;
/// The part of the limit that is counted. The rest is for buffers on their way from and to files.
const POOL_PERCENT: usize = 80;
/// Staged rows leave the rest of the pool to the operators that read them. What is set aside counts as no part of it.
const STAGED_PERCENT: usize = 45;
/// DataFusion's operators get at least this much even from a full pool: those that can spill, and those that cannot.
const SPILLING_BYTES: usize = 4 << 20;
const UNSPILLING_BYTES: usize = 64 << 20;

#[derive(derive_more::Debug)]
#[debug("Resources({pool})")]
pub struct Resources {
    pool: Arc<Pool>,
    pub(super) runtime: Arc<RuntimeEnv>,
    pub cores: usize,
    /// Asks all work to stop. Commits that have begun still finish.
    pub stop: CancellationToken,
    /// While it is set, it gets each step of the plans that only read.
    pub(super) transcript: Mutex<Option<Vec<Step>>>,
}

fn default_limit() -> u64 {
    if let Some(bytes) = thresholds().memory_bytes {
        return bytes as u64;
    }
    let mut system = sysinfo::System::new();
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    let known = [Some(system.total_memory()), system.cgroup_limits().map(|limits| limits.total_memory)];
    known.into_iter().flatten().filter(|&bytes| bytes > 0).min().unwrap_or(4 << 30) / 100 * DEFAULT_PERCENT
}

impl Resources {
    pub fn new(memory_limit: Option<u64>, stop: CancellationToken) -> Result<Arc<Self>> {
        Self::spilling_to(&std::env::temp_dir(), memory_limit, stop)
    }

    /// The same, with its temporary folder in this one.
    pub fn spilling_to(parent: &Path, memory_limit: Option<u64>, stop: CancellationToken) -> Result<Arc<Self>> {
        Shortcut::check_setting()?;
        Thresholds::check_setting()?;
        let Thresholds { cores, worker_bytes, .. } = thresholds();
        let size =
            usize::try_from(memory_limit.unwrap_or_else(default_limit)).unwrap_or(usize::MAX) / 100 * POOL_PERCENT;
        let floor = (size / (8 * cores)).max(worker_bytes);
        let pool = Arc::new(Pool {
            size,
            floor,
            used: AtomicUsize::new(0),
            set_aside: AtomicUsize::new(0),
            scratch: Scratch::create_in(parent)?,
        });
        let runtime = RuntimeEnvBuilder::new()
            .with_memory_pool(pool.clone())
            .with_temp_file_path(pool.scratch.path())
            .with_max_temp_directory_size(u64::MAX)
            .with_metadata_cache_limit(0)
            .build_arc()?;
        Ok(Arc::new(Self { pool, runtime, cores, stop, transcript: Mutex::default() }))
    }

    /// The default limit, with nobody to stop the work.
    pub fn standard() -> Result<Arc<Self>> {
        Self::within(None)
    }

    /// This limit or the default one, with nobody to stop the work.
    pub fn within(memory_limit: Option<u64>) -> Result<Arc<Self>> {
        Self::new(memory_limit, CancellationToken::new())
    }

    /// The same memory and folder, for one of several tasks. It may use so many cores, and can be stopped by itself.
    pub fn for_task(&self, cores: usize) -> Arc<Self> {
        let (pool, runtime) = (self.pool.clone(), self.runtime.clone());
        Arc::new(Self { pool, runtime, cores, stop: self.stop.child_token(), transcript: Mutex::default() })
    }

    /// For `--sql` of a command that reads.
    pub fn start_transcript(&self) {
        *self.transcript.lock() = Some(Vec::new());
    }

    /// The steps that have run since, each once.
    pub fn end_transcript(&self) -> Vec<Step> {
        self.transcript.lock().take().unwrap_or_default()
    }

    pub fn scratch(&self) -> &Path {
        self.pool.scratch.path()
    }

    pub fn check_not_stopped(&self) -> Result<()> {
        if self.stop.is_cancelled() { Err(Error::interrupted()) } else { Ok(()) }
    }

    pub(super) fn reservation(&self, name: &str) -> MemoryReservation {
        MemoryConsumer::new(name).with_can_spill(true).register(&self.runtime.memory_pool)
    }

    /// The bytes, if the pool has them or they are within a worker's share.
    pub(super) fn try_reserve(&self, name: &str, bytes: usize) -> Option<MemoryReservation> {
        let reservation = self.reservation(name);
        // They are counted first, so that two workers cannot both take the last room.
        reservation.grow(bytes);
        let fits = bytes <= self.pool.floor || self.pool.reserved() <= self.pool.size;
        fits.then_some(reservation)
    }

    /// The same for an index that is gone before the operators start, and so need not push staged rows to disk.
    pub(super) fn try_set_aside(&self, name: &str, bytes: usize) -> Option<SetAside> {
        let reservation = self.try_reserve(name, bytes)?;
        self.pool.set_aside.fetch_add(bytes, Relaxed);
        Some(SetAside { reservation, pool: self.pool.clone() })
    }

    /// What one worker may hold however full the pool is.
    pub(super) fn worker_share(&self) -> usize {
        self.pool.floor
    }

    /// Counts staged rows if they fit in memory.
    pub(super) fn try_stage(&self, reservation: &MemoryReservation, bytes: usize) -> bool {
        let set_aside = self.pool.set_aside.load(Relaxed);
        let room = self.pool.size.saturating_sub(set_aside) / 100 * STAGED_PERCENT;
        let fits = self.pool.reserved() + bytes <= set_aside + room;
        fits && reservation.try_grow(bytes).is_ok()
    }

    /// How many bytes one worker may gather before it passes them on.
    pub fn buffer_size(&self) -> usize {
        (self.pool.floor / 2).min(8 << 20)
    }
}

/// A part of the pool, which is given back when this is dropped.
pub struct SetAside {
    reservation: MemoryReservation,
    pool: Arc<Pool>,
}

impl Drop for SetAside {
    fn drop(&mut self) {
        self.pool.set_aside.fetch_sub(self.reservation.size(), Relaxed);
    }
}

/// Tells those that can spill to do so when it is full, and starves nobody.
#[derive(Debug, derive_more::Display)]
#[display("{} of {size} bytes in use", self.reserved())]
struct Pool {
    size: usize,
    /// What any operator gets even from a full pool, so that it can work in pieces of this size.
    floor: usize,
    used: AtomicUsize,
    /// The part of `used` that is in a [`SetAside`].
    set_aside: AtomicUsize,
    /// The folder to spill to. It is kept here because a query's operators hold the pool, and may outlive the [`Resources`].
    scratch: Scratch,
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        "pipetree"
    }

    fn grow(&self, _: &MemoryReservation, bytes: usize) {
        self.used.fetch_add(bytes, Relaxed);
    }

    fn shrink(&self, _: &MemoryReservation, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }

    fn try_grow(&self, reservation: &MemoryReservation, bytes: usize) -> datafusion::error::Result<()> {
        let consumer = reservation.consumer();
        let assured =
            if consumer.can_spill() { self.floor.max(SPILLING_BYTES) } else { (self.size / 4).max(UNSPILLING_BYTES) };
        // An operator that holds nothing has nothing to spill, and would fail.
        let must_have = reservation.size() == 0 || reservation.size().saturating_add(bytes) <= assured;
        let grown = |used: usize| used.checked_add(bytes).filter(|&total| must_have || total <= self.size);
        match self.used.fetch_update(Relaxed, Relaxed, grown) {
            Ok(_) => Ok(()),
            Err(_) => resources_err!("{} needs more memory than is left ({self})", consumer.name()),
        }
    }

    fn reserved(&self) -> usize {
        self.used.load(Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn staged_rows_get_their_share_of_what_is_not_set_aside() {
        const MB: usize = 1_000_000;
        let resources = Resources::within(Some(1000 * MB as u64)).unwrap();
        let can_stage = |bytes| resources.try_stage(&resources.reservation("rows"), bytes);
        let index = resources.try_set_aside("index", 600 * MB).unwrap();
        assert_eq!((can_stage(90 * MB), can_stage(91 * MB)), (true, false));
        drop(index);
        assert_eq!((can_stage(360 * MB), can_stage(361 * MB)), (true, false));
    }
}
