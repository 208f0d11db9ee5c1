//! Deletion vectors: which rows of a data file have left the table, while the file itself stays.
//!
//! The Delta kernel encodes and decodes them. All vectors of one commit share a file, in a folder that is named for the
//! version as a data file is. A vector holds all marks of its data file, so a later one takes the place of an earlier.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use arrow::array::BooleanBufferBuilder;
use arrow::buffer::BooleanBuffer;
use buoyant_kernel::actions::deletion_vector::DeletionVectorDescriptor as KernelDescriptor;
use buoyant_kernel::actions::deletion_vector_writer::{KernelDeletionVector, StreamingDeletionVectorWriter};
use bytes::Bytes;
use deltalake_core::kernel::{DeletionVectorDescriptor, StorageType};
use futures::{StreamExt, TryStreamExt};
use object_store::ObjectStoreExt;
use object_store::memory::InMemory;
use serde::{Deserialize, Serialize};

use crate::store::log::segment::{READS_AT_ONCE, log_store_over};
use crate::store::repair::damage::{HASH_DIFFERS, in_data_file, missing_file};
use crate::store::{DataFile, Location, NewFiles};
use crate::{Error, Result};

/// The log names a vector's file by its folder and a UUID, which takes this many characters in Z85.
const ENCODED_UUID: usize = 20;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Vector {
    /// The file that holds it, relative to the table's folder.
    pub path: String,
    pub descriptor: DeletionVectorDescriptor,
    /// The hash of that whole file.
    pub blake3: Option<String>,
}

impl Vector {
    /// `None` unless it is in a file of the table's folder.
    pub fn of(descriptor: DeletionVectorDescriptor, blake3: Option<String>) -> Option<Self> {
        Some(Self { path: path_of(&descriptor)?, descriptor, blake3 })
    }

    pub fn marked_rows(&self) -> usize {
        usize::try_from(self.descriptor.cardinality).unwrap_or(0)
    }
}

pub fn path_of(descriptor: &DeletionVectorDescriptor) -> Option<String> {
    if descriptor.storage_type != StorageType::UuidRelativePath {
        return None;
    }
    let encoded = &descriptor.path_or_inline_dv;
    let (folder, uuid) = encoded.split_at_checked(encoded.len().checked_sub(ENCODED_UUID)?)?;
    let uuid = uuid::Uuid::from_slice(&z85::decode(uuid).ok()?).ok()?;
    Some(path_in(folder, uuid))
}

fn path_in(folder: &str, uuid: uuid::Uuid) -> String {
    format!("{folder}/deletion_vector_{uuid}.bin").trim_start_matches('/').to_owned()
}

/// Fetches the files that hold the vectors of some data files, and checks their hashes.
async fn fetch(table: &Location, version: u64, files: &[DataFile]) -> Result<Arc<InMemory>> {
    let mut hashes = HashMap::new();
    for vector in files.iter().filter_map(|file| file.vector.as_ref()) {
        hashes.insert(vector.path.clone(), vector.blake3.clone());
    }
    let copies = Arc::new(InMemory::new());
    let copy = |(path, hash): (String, Option<String>)| {
        let copies = copies.clone();
        async move {
            let Some(bytes) = table.read(&path).await? else { return Err(missing_file(table, version, &path).await) };
            if hash.is_some_and(|hash| blake3::hash(&bytes).to_hex().as_str() != hash) {
                return Err(in_data_file(table, &path, HASH_DIFFERS));
            }
            copies.put(&path.into(), bytes.into()).await?;
            Ok(())
        }
    };
    futures::stream::iter(hashes).map(copy).buffer_unordered(READS_AT_ONCE).try_collect::<()>().await?;
    Ok(copies)
}

/// For each of these files, a bit for each row that tells whether it is in the table. `None` if all are.
///
/// `version` is the one that the files were found in.
pub async fn live_rows_of(table: &Location, version: u64, files: Vec<DataFile>) -> Result<Vec<Option<BooleanBuffer>>> {
    if files.iter().all(|file| file.vector.is_none()) {
        return Ok(vec![None; files.len()]);
    }
    let copies = log_store_over(fetch(table, version, &files).await?)?;
    let storage = copies.engine(None).storage_handler();
    let root = copies.config().location().clone();
    let table = table.clone();
    let decode = move |file: &DataFile| {
        let Some(vector) = &file.vector else { return Ok(None) };
        let damaged = |fault: String| in_data_file(&table, &vector.path, &format!("cannot be decoded: {fault}"));
        let descriptor =
            KernelDescriptor::try_from(vector.descriptor.clone()).map_err(|cause| damaged(cause.to_string()))?;
        let marked = descriptor.row_indexes(storage.clone(), &root).map_err(|cause| damaged(cause.to_string()))?;
        if marked.len() != vector.marked_rows() || marked.last().is_some_and(|&last| last >= file.rows as u64) {
            return Err(damaged(format!("its marks do not fit {}", file.path)));
        }
        let mut live = BooleanBufferBuilder::new(file.rows);
        live.append_n(file.rows, true);
        for row in marked {
            live.set_bit(row as usize, false);
        }
        Ok(Some(live.finish()))
    };
    tokio::task::spawn_blocking(move || files.iter().map(decode).collect()).await?
}

impl NewFiles {
    /// Marks more rows of stored files, and puts those files among the finished ones with their new vectors.
    ///
    /// `leaving` has a bit for each row of a file, by the file's place in `stored`. Those are the files of `version`.
    pub async fn mark(
        &self,
        version: u64,
        stored: &[DataFile],
        leaving: &BTreeMap<usize, BooleanBuffer>,
    ) -> Result<()> {
        let failed = |cause| Error::internal(format!("a deletion vector cannot be encoded: {cause}"));
        let mut files: Vec<_> = leaving.keys().map(|&number| stored[number].clone()).collect();
        let live_before = live_rows_of(&self.location, version, files.clone()).await?;

        let folder = self.next_vector_folder();
        let uuid = uuid::Uuid::new_v4();
        let mut bytes = Vec::new();
        let mut descriptors = Vec::new();
        let mut writer = StreamingDeletionVectorWriter::new(&mut bytes);
        for (leaving, live) in leaving.values().zip(live_before) {
            let marked = live.map_or_else(|| leaving.clone(), |live| leaving | &!&live);
            let mut vector = KernelDeletionVector::new();
            vector.add_deleted_row_indexes(marked.set_indices().map(|row| row as u64));
            let written = writer.write_deletion_vector(vector).map_err(failed)?;
            descriptors.push(DeletionVectorDescriptor {
                storage_type: StorageType::UuidRelativePath,
                path_or_inline_dv: format!("{folder}{}", z85::encode(uuid.as_bytes())),
                offset: Some(written.offset),
                size_in_bytes: written.size_in_bytes,
                cardinality: written.cardinality,
            });
        }
        writer.finalize().map_err(failed)?;

        let path = path_in(&folder, uuid);
        let hash = blake3::hash(&bytes).to_string();
        self.location.write(&path, Bytes::from(bytes).into()).await?;
        for (file, descriptor) in files.iter_mut().zip(descriptors) {
            file.vector = Some(Vector { path: path.clone(), descriptor, blake3: Some(hash.clone()) });
        }
        self.finished.lock().append(&mut files);
        Ok(())
    }
}
