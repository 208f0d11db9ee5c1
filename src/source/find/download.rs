//! One version of an object in a bucket, as bytes to read. The next pieces arrive while the last one is parsed.

use std::collections::VecDeque;
use std::io::{self, Read};

use bytes::{Buf, Bytes};
use datafusion::common::runtime::SpawnedTask;
use futures::TryStreamExt;
use object_store::{GetOptions, ObjectMeta};
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::file::{discreet, replaced};
use crate::store::Location;
use crate::{Error, Result};

/// Enough to find a file's header, which is all that some readers want.
const FIRST_PIECE: u64 = 1 << 20;
/// Pieces end at multiples of this, as the parts of an upload usually do. A store may read whole each part that is touched.
const PIECE: u64 = 8 << 20;
const PIECES_AT_ONCE: usize = 4;

#[derive(Debug, Clone)]
pub struct Object {
    pub location: Location,
    pub meta: ObjectMeta,
    pub shown: String,
    pub is_secret: bool,
    pub runtime: Handle,
    pub stop: CancellationToken,
}

/// What a listing has said of an object, as serde writes it.
pub mod sent_meta {
    use object_store::ObjectMeta;
    use object_store::path::Path;
    use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

    pub fn serialize<S: Serializer>(meta: &ObjectMeta, serializer: S) -> Result<S::Ok, S::Error> {
        (meta.location.as_ref(), meta.last_modified, meta.size, &meta.e_tag, &meta.version).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Box<ObjectMeta>, D::Error> {
        let (path, last_modified, size, e_tag, version): (String, _, _, _, _) = Deserialize::deserialize(deserializer)?;
        let location = Path::parse(path).map_err(de::Error::custom)?;
        Ok(Box::new(ObjectMeta { location, last_modified, size, e_tag, version }))
    }
}

impl Object {
    /// Every piece must be of the version that was listed.
    async fn piece(self, range: std::ops::Range<u64>) -> Result<VecDeque<Bytes>> {
        let length = range.end - range.start;
        let options =
            GetOptions { if_match: self.meta.e_tag.clone(), range: Some(range.into()), ..GetOptions::default() };
        let get = async {
            self.location.store().get_opts(&self.meta.location, options).await?.into_stream().try_collect().await
        };
        let parts: VecDeque<Bytes> = get.await.map_err(|error| match error {
            object_store::Error::Precondition { .. } | object_store::Error::NotFound { .. } => replaced(&self.shown),
            other => discreet(other.into(), self.is_secret).at(&self.shown),
        })?;
        let is_whole = parts.iter().map(|part| part.len() as u64).sum::<u64>() == length;
        if is_whole { Ok(parts) } else { Err(replaced(&self.shown)) }
    }
}

/// It blocks, so it is for threads outside the runtime. Its errors hold an [`Error`].
pub struct Download {
    object: Object,
    /// The bytes that have not been asked for yet.
    wanted: std::ops::Range<u64>,
    coming: VecDeque<SpawnedTask<Result<VecDeque<Bytes>>>>,
    arrived: VecDeque<Bytes>,
    /// A reader that tries again after an error must not get the piece after the lost one.
    failure: Option<Error>,
}

impl Download {
    pub fn new(object: Object) -> Self {
        let all = 0..object.meta.size;
        Self::of_range(object, all)
    }

    pub fn of_range(object: Object, wanted: std::ops::Range<u64>) -> Self {
        Self { object, wanted, coming: VecDeque::new(), arrived: VecDeque::new(), failure: None }
    }

    /// Waits for the next piece, and tells whether there was one.
    fn advance(&mut self) -> Result<bool> {
        let (at_once, piece) = if self.wanted.start == 0 { (1, FIRST_PIECE) } else { (PIECES_AT_ONCE, PIECE) };
        while self.coming.len() < at_once && !self.wanted.is_empty() {
            let range = self.wanted.start..self.wanted.end.min((self.wanted.start + 1).next_multiple_of(piece));
            self.wanted.start = range.end;
            let _inside = self.object.runtime.enter();
            self.coming.push_back(SpawnedTask::spawn(self.object.clone().piece(range)));
        }
        let Some(next) = self.coming.pop_front() else { return Ok(false) };
        let arrived = self.object.runtime.block_on(self.object.stop.run_until_cancelled(next.join_unwind()));
        self.arrived = arrived.ok_or_else(Error::interrupted)???;
        Ok(true)
    }
}

impl Read for Download {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(error) = &self.failure {
                return Err(io::Error::other(error.clone()));
            }
            match self.arrived.front_mut() {
                Some(part) if part.is_empty() => _ = self.arrived.pop_front(),
                Some(part) => return part.reader().read(buffer),
                None => match self.advance() {
                    Ok(true) => {}
                    Ok(false) => return Ok(0),
                    Err(error) => self.failure = Some(error),
                },
            }
        }
    }
}
