//! The work on a Parquet extract, in chores that can be done side by side: decoding a row group, or hashing some bytes.

use std::collections::BTreeMap;
use std::io::Read;
use std::ops::Range;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::{OpenFile, guarded, open, read_group};
use crate::Result;
use crate::source::Reader;
use crate::source::find::cursor::Cursor;
use crate::source::find::file::{Readable, replaced};
use crate::source::intake::typed::Intake;
use crate::source::pieces::block_bytes;
use crate::source::pieces::tree_hash::{self, PartHash};

/// One chore hashes as many bytes as this many chunks of CSV have.
const HASHED_CHUNKS: usize = 8;

/// The hash of each part, by its file and its place there.
pub type Hashes = BTreeMap<(usize, u64), PartHash>;

/// What a file was when its footer was first read.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Footer {
    pub version: (u64, String),
    pub schema: SchemaRef,
    groups: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Chore {
    pub file: usize,
    bytes: Range<u64>,
    /// The row group that is in those bytes. Without one they are hashed.
    group: Option<usize>,
}

impl Chore {
    pub fn decoded_bytes(&self) -> u64 {
        if self.group.is_some() { self.bytes.end - self.bytes.start } else { 0 }
    }
}

impl OpenFile<'_> {
    pub fn footer(&self) -> Footer {
        let footer = &self.columns.footer;
        Footer {
            version: self.cursor.version(),
            schema: footer.schema().clone(),
            groups: footer.metadata().num_row_groups(),
        }
    }

    /// Its chores, in the order of their bytes. `file` is its number.
    pub fn chores(&self, file: usize) -> Vec<Chore> {
        let size = self.cursor.size();
        let part = block_bytes(HASHED_CHUNKS * crate::model::thresholds().chunk_bytes);
        let mut chores = Vec::new();
        for start in (0..size).step_by(part as usize) {
            chores.push(Chore { file, bytes: start..size.min(start + part), group: None });
        }
        let mut start = 0;
        for (number, group) in self.columns.footer.metadata().row_groups().iter().enumerate() {
            let length =
                group.columns().iter().map(|column| column.compressed_size().unsigned_abs().min(size)).sum::<u64>();
            chores.push(Chore { file, bytes: start..start + length, group: Some(number) });
            start += length;
        }
        chores.sort_by_key(|chore| chore.bytes.start);
        chores
    }
}

pub struct Chores<'a> {
    reader: &'a Reader,
    intake: &'a Intake,
    files: &'a [Readable],
    footers: &'a BTreeMap<usize, Footer>,
    cursor_of: fn(&Readable) -> Result<Cursor>,
}

/// A file is open from its first chore to its last.
#[derive(Default)]
struct InUse<'a> {
    open: Option<Arc<OpenFile<'a>>>,
    chores_left: usize,
}

impl<'a> Chores<'a> {
    pub fn new(
        reader: &'a Reader,
        intake: &'a Intake,
        files: &'a [Readable],
        footers: &'a BTreeMap<usize, Footer>,
        cursor_of: fn(&Readable) -> Result<Cursor>,
    ) -> Self {
        Self { reader, intake, files, footers, cursor_of }
    }

    pub fn run(&self, chores: &[Chore]) -> Result<Hashes> {
        let mut in_use = BTreeMap::<usize, Mutex<InUse<'a>>>::new();
        for chore in chores {
            in_use.entry(chore.file).or_default().get_mut().chores_left += 1;
        }
        let hashes = Mutex::new(Hashes::new());
        let is_large = chores.iter().map(Chore::decoded_bytes).sum::<u64>() > 1 << 20;
        self.reader.each_side_by_side(chores.len(), if is_large { usize::MAX } else { 1 }, |at| {
            let chore = &chores[at];
            let open = self.take(chore.file, &mut in_use[&chore.file].lock())?;
            let done = match chore.group {
                Some(group) => guarded(open.file, || read_group(self.reader, self.intake, chore.file, &open, group)),
                None => hash(&open, &chore.bytes)
                    .map(|hash| _ = hashes.lock().insert((chore.file, chore.bytes.start), hash)),
            };
            (self.reader.progress)(chore.decoded_bytes());
            // A file that is being written looks damaged.
            open.cursor.check_unchanged(&open.file.shown).and(done)
        })?;
        Ok(hashes.into_inner())
    }

    /// The open file for one of its chores.
    fn take(&self, number: usize, in_use: &mut InUse<'a>) -> Result<Arc<OpenFile<'a>>> {
        let file = &self.files[number];
        let open = match in_use.open.take() {
            Some(open) => open,
            None => Arc::new(open(self.reader, file, (self.cursor_of)(file)?)?),
        };
        if open.footer() != self.footers[&number] {
            return Err(replaced(&file.shown));
        }
        in_use.chores_left -= 1;
        in_use.open = (in_use.chores_left > 0).then(|| open.clone());
        Ok(open)
    }
}

fn hash(open: &OpenFile<'_>, bytes: &Range<u64>) -> Result<PartHash> {
    let mut hasher = tree_hash::hasher_at(bytes.start);
    let part = open.cursor.at(bytes.start).take(bytes.end - bytes.start);
    hasher.update_reader(part).map_err(|cause| open.file.unreadable(&cause))?;
    if hasher.count() < bytes.end - bytes.start {
        return Err(replaced(&open.file.shown));
    }
    Ok(tree_hash::finish(&hasher, open.cursor.size()))
}
