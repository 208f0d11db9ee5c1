//! The sizes at which the work takes another way: to several cores, to several files, or to the disk.
//!
//! None of them changes a row. Tests lower them with `PIPETREE_THRESHOLDS`, as in `cores=32,file_rows=10`, so that a few
//! rows reach the code that otherwise only a large table reaches.

use std::sync::LazyLock;

use crate::{Error, Result};

const VARIABLE: &str = "PIPETREE_THRESHOLDS";

/// Each core is a thread with a stack of its own.
const MAX_CORES: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Thresholds {
    /// How many threads, partitions and writers work side by side.
    pub cores: usize,
    /// Below this many rows, spreading the work over cores costs more than it saves.
    pub parallel_rows: usize,
    /// The most rows in a batch.
    pub batch_rows: usize,
    /// The size of a chunk of CSV. It should stay in the core's cache while its columns are parsed one after another.
    pub chunk_bytes: usize,
    /// This many rows nearly fill one hash table of an index.
    pub index_rows: usize,
    /// The most rows in a data file. Changing one row rewrites one file, so files stay small.
    pub file_rows: usize,
    /// From this many rows on, deletion vectors are worth their price. `new` turns them on, and a run suggests them.
    pub vector_rows: usize,
    /// From this many rows on, an extract's fingerprints are worth keeping.
    pub fingerprint_rows: usize,
    /// The least that a worker may hold, however low the memory limit is.
    pub worker_bytes: usize,
    /// The memory limit of a command that is given none, in place of a share of the machine's memory.
    pub memory_bytes: Option<usize>,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            cores: std::thread::available_parallelism().map_or(1, usize::from),
            parallel_rows: 50_000,
            batch_rows: 8192,
            chunk_bytes: 1 << 20,
            index_rows: 27_000,
            file_rows: 250_000,
            vector_rows: 1_000_000,
            fingerprint_rows: 10_000,
            worker_bytes: 4 << 20,
            memory_bytes: None,
        }
    }
}

static SETTING: LazyLock<Result<Thresholds>> =
    LazyLock::new(|| Thresholds::parse(&std::env::var_os(VARIABLE).unwrap_or_default().to_string_lossy()));

/// Those of this process. If the variable is faulty they are the usual ones, and [`Thresholds::check_setting`] fails.
pub fn thresholds() -> Thresholds {
    SETTING.as_ref().map_or_else(|_| Thresholds::default(), |set| *set)
}

impl Thresholds {
    pub fn check_setting() -> Result<()> {
        SETTING.as_ref().map(drop).map_err(Error::clone)
    }

    fn parse(setting: &str) -> Result<Self> {
        let usual = Self::default();
        let mut set = usual;
        for entry in setting.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            let (name, number) = entry.split_once('=').unwrap_or((entry, ""));
            // Sizes can only be lowered, since the code is not built for larger pieces than the usual ones.
            let up_to = |most: usize| match number.parse() {
                Ok(number) if (1..=most).contains(&number) => Ok(number),
                _ => {
                    Err(Error::config(format!("{VARIABLE} has `{entry}`, and {name} takes a number from 1 to {most}"))
                        .with_help(format!("write it as in {name}=4, or unset the variable")))
                }
            };
            match name {
                "cores" => set.cores = up_to(MAX_CORES)?,
                "parallel_rows" => set.parallel_rows = up_to(usual.parallel_rows)?,
                "batch_rows" => set.batch_rows = up_to(usual.batch_rows)?,
                "chunk_bytes" => set.chunk_bytes = up_to(usual.chunk_bytes)?,
                "index_rows" => set.index_rows = up_to(usual.index_rows)?,
                "file_rows" => set.file_rows = up_to(usual.file_rows)?,
                "vector_rows" => set.vector_rows = up_to(usual.vector_rows)?,
                "fingerprint_rows" => set.fingerprint_rows = up_to(usual.fingerprint_rows)?,
                "worker_bytes" => set.worker_bytes = up_to(usual.worker_bytes)?,
                "memory_bytes" => set.memory_bytes = Some(up_to(usize::MAX)?),
                _ => {
                    let help = "set some of cores, parallel_rows, batch_rows, chunk_bytes, index_rows, file_rows, \
                        vector_rows, fingerprint_rows, worker_bytes and memory_bytes, or unset it";
                    return Err(Error::config(format!("{VARIABLE} names `{name}`, which is not known")).with_help(help));
                }
            }
        }
        Ok(set)
    }
}
