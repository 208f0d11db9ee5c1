//! The real store, with chosen writes made to fail.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use async_trait::async_trait;
use futures::stream::BoxStream;
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore,
    PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};
use pipetree::Pipeline;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    /// This write fails and leaves nothing.
    Once,
    /// This write and all after it fail, as on a full disk.
    FromThenOn,
    /// This write lands, and then reports an error.
    AfterLanding,
    /// This write lands, and then reports that the file exists, as a client's own retry does.
    AsLostRace,
}

/// On S3 a command begins by writing this file, to see that the store refuses to overwrite it.
const PROBE: &str = "_meta/conditional-write-check";

type Hook = Box<dyn Fn(&str) + Send + Sync>;

struct Faulty {
    inner: Arc<dyn ObjectStore>,
    /// The number of the write that fails, from 0, and how.
    fault: Option<(usize, Fault)>,
    writes: Arc<AtomicUsize>,
    /// Is called with each path before it is written.
    before_write: Option<Hook>,
    before_read: Option<Hook>,
    /// The writes that it sees are those of the probe alone, or else all others.
    is_at_probe: bool,
}

impl std::fmt::Debug for Faulty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}", self.fault)
    }
}

impl std::fmt::Display for Faulty {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "faulty {}", self.inner)
    }
}

impl Faulty {
    fn sound(inner: Arc<dyn ObjectStore>) -> Self {
        Self { inner, fault: None, writes: Arc::default(), before_write: None, before_read: None, is_at_probe: false }
    }

    async fn write<T>(&self, location: &Path, write: impl Future<Output = Result<T>>) -> Result<T> {
        if location.as_ref().ends_with(PROBE) != self.is_at_probe {
            return write.await;
        }
        self.before_write.iter().for_each(|hook| hook(location.as_ref()));
        let number = self.writes.fetch_add(1, SeqCst);
        let failure =
            |kind: std::io::ErrorKind| Error::Generic { store: "disk", source: Box::new(std::io::Error::from(kind)) };
        match self.fault {
            Some((at, Fault::Once)) if number == at => Err(failure(std::io::ErrorKind::TimedOut)),
            Some((at, Fault::FromThenOn)) if number >= at => Err(failure(std::io::ErrorKind::StorageFull)),
            Some((at, Fault::AfterLanding)) if number == at => {
                write.await.and(Err(failure(std::io::ErrorKind::TimedOut)))
            }
            Some((at, Fault::AsLostRace)) if number == at => {
                write.await.and(Err(Error::AlreadyExists { path: location.to_string(), source: "retried".into() }))
            }
            _ => write.await,
        }
    }
}

#[async_trait]
impl ObjectStore for Faulty {
    async fn put_opts(&self, location: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        self.write(location, self.inner.put_opts(location, payload, options)).await
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.inner.put_multipart_opts(location, options).await
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        self.before_read.iter().for_each(|hook| hook(location.as_ref()));
        self.inner.get_opts(location, options).await
    }

    fn delete_stream(&self, locations: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        self.inner.delete_stream(locations)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.inner.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.inner.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.write(to, self.inner.copy_opts(from, to, options)).await
    }
}

fn with_fault(pipeline: Pipeline, at: usize, fault: Fault, is_at_probe: bool) -> (Pipeline, Arc<AtomicUsize>) {
    let writes = Arc::new(AtomicUsize::new(0));
    let pipeline = pipeline.with_store(|inner| {
        Arc::new(Faulty { fault: Some((at, fault)), writes: writes.clone(), is_at_probe, ..Faulty::sound(inner) })
    });
    (pipeline, writes)
}

/// The pipeline with a fault at one write, and the count of its writes. The probe is left out, so that a write has the same
/// number on every store.
pub fn failing(pipeline: Pipeline, at: usize, fault: Fault) -> (Pipeline, Arc<AtomicUsize>) {
    with_fault(pipeline, at, fault, false)
}

/// The same for the writes of the probe.
pub fn failing_at_probe(pipeline: Pipeline, at: usize, fault: Fault) -> (Pipeline, Arc<AtomicUsize>) {
    with_fault(pipeline, at, fault, true)
}

/// The pipeline, with `hook` called before each write but the probe.
pub fn watched(pipeline: Pipeline, hook: impl Fn(&str) + Send + Sync + 'static) -> Pipeline {
    pipeline.with_store(|inner| Arc::new(Faulty { before_write: Some(Box::new(hook)), ..Faulty::sound(inner) }))
}

/// The same before each read.
pub fn watched_reading(pipeline: Pipeline, hook: impl Fn(&str) + Send + Sync + 'static) -> Pipeline {
    pipeline.with_store(|inner| Arc::new(Faulty { before_read: Some(Box::new(hook)), ..Faulty::sound(inner) }))
}
