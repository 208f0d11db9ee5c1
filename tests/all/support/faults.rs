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

type Hook = Box<dyn Fn(&str) + Send + Sync>;

pub struct Faulty {
    pub inner: Arc<dyn ObjectStore>,
    /// The number of the write that fails, from 0, and how.
    pub fault: Option<(usize, Fault)>,
    pub writes: Arc<AtomicUsize>,
    /// Is called with each path before it is written.
    pub before_write: Option<Hook>,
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

#[async_trait]
impl ObjectStore for Faulty {
    async fn put_opts(&self, location: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        self.before_write.iter().for_each(|hook| hook(location.as_ref()));
        let number = self.writes.fetch_add(1, SeqCst);
        let failure =
            |kind: std::io::ErrorKind| Error::Generic { store: "disk", source: Box::new(std::io::Error::from(kind)) };
        match self.fault {
            Some((at, Fault::Once)) if number == at => Err(failure(std::io::ErrorKind::TimedOut)),
            Some((at, Fault::FromThenOn)) if number >= at => Err(failure(std::io::ErrorKind::StorageFull)),
            Some((at, Fault::AfterLanding)) if number == at => {
                self.inner.put_opts(location, payload, options).await.and(Err(failure(std::io::ErrorKind::TimedOut)))
            }
            Some((at, Fault::AsLostRace)) if number == at => self
                .inner
                .put_opts(location, payload, options)
                .await
                .and(Err(Error::AlreadyExists { path: location.to_string(), source: "retried".into() })),
            _ => self.inner.put_opts(location, payload, options).await,
        }
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.inner.put_multipart_opts(location, options).await
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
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
        self.inner.copy_opts(from, to, options).await
    }
}

/// The pipeline, with `hook` called before each write.
pub fn watched(pipeline: pipetree::Pipeline, hook: impl Fn(&str) + Send + Sync + 'static) -> pipetree::Pipeline {
    pipeline.with_store(|inner| {
        Arc::new(Faulty { inner, fault: None, writes: Arc::default(), before_write: Some(Box::new(hook)) })
    })
}
