//! The other ways in which the same tests can run. `PIPETREE_TEST_ON` lists them, with commas between.

use super::cloud::Cloud;

/// So low that a story's few rows come in several chunks and batches, go to many partitions, and fill several files.
const MANY_CORES: &str =
    "cores=32,parallel_rows=1,batch_rows=2,chunk_bytes=16,index_rows=2,file_rows=3,fingerprint_rows=1";

/// No row fits in memory, and a join or a grouping of more than a few rows is cut into buckets.
const NO_MEMORY: &str = "cores=3,parallel_rows=4,batch_rows=2,memory_bytes=1,worker_bytes=400";

/// A few rows are shuffled into several buckets, and each step is several tasks.
pub const MANY_TASKS: &str = "parallel_rows=1,chunk_bytes=1024";

/// Each size is a hundredth of the usual one, so that 500 rows take the ways that 50,000 take without it.
pub const HUNDREDTH: &str = "cores=4,parallel_rows=500,batch_rows=82,chunk_bytes=10486,index_rows=270,file_rows=2500,fingerprint_rows=100,worker_bytes=41943";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Ways {
    /// Tables have deletion vectors.
    pub vectors: bool,
    /// The command takes the machine for one with 32 cores, and any table for a large one.
    pub cores: bool,
    /// The command spills all that it can.
    pub spill: bool,
    /// An extract of any size leaves fingerprints.
    pub fingerprints: bool,
    /// The warehouse is in the test bucket there.
    pub cloud: Option<Cloud>,
    /// `apply` runs on the test cluster.
    pub cluster: bool,
    /// Every second `apply` runs in its own process and not on the cluster, so each meets the files of the other.
    pub turns: bool,
}

impl Ways {
    /// Those that `PIPETREE_TEST_ON` asks for.
    pub fn asked() -> Self {
        Self::default().and(&std::env::var("PIPETREE_TEST_ON").unwrap_or_default())
    }

    /// These ways and those of the list.
    pub fn and(mut self, list: &str) -> Self {
        for way in list.split_terminator(',') {
            match way {
                "vectors" => self.vectors = true,
                "cores" => self.cores = true,
                "spill" => self.spill = true,
                "fingerprints" => self.fingerprints = true,
                "s3" => self.cloud = Some(Cloud::S3),
                "azure" => self.cloud = Some(Cloud::Azure),
                "cluster" => self.cluster = true,
                "turns" => self.turns = true,
                _ => panic!(
                    "there is no way `{way}`; there are vectors, cores, spill, fingerprints, s3, azure, cluster and turns"
                ),
            }
        }
        self
    }

    /// The value of `PIPETREE_THRESHOLDS`, in which the later of two numbers counts.
    pub fn thresholds(self) -> String {
        let mut settings = Vec::new();
        if self.cluster {
            settings.push(MANY_TASKS);
        }
        if self.spill {
            settings.push(NO_MEMORY);
        }
        if self.cores {
            settings.push(MANY_CORES);
        }
        if self.fingerprints {
            settings.push("fingerprint_rows=1");
        }
        settings.join(",")
    }
}

/// A variable by which `.ci/services` names one of its servers.
pub fn service(variable: &str) -> String {
    std::env::var(variable).unwrap_or_else(|_| panic!("{variable} is not set; run this test through .ci/services"))
}

/// Whether a run that changes some rows of a file leaves a deletion vector.
pub fn marks_rows() -> bool {
    Ways::asked().vectors
}

/// A config whose defaults turn deletion vectors on. Its lines keep their numbers.
pub fn with_vectors(config: &str) -> String {
    if config.contains("deletion_vectors") {
        config.to_owned()
    } else if config.contains("defaults: {") {
        config.replace("defaults: {", "defaults: { deletion_vectors: true,")
    } else {
        format!("{config}\ndefaults: {{ deletion_vectors: true }}\n")
    }
}
