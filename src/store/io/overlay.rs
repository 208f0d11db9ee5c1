//! A store that reads the real one and writes elsewhere.
//!
//! A dry run is an ordinary run on this store. So its counts are the real ones, also for tables that depend on what it
//! would have written, and it has no way to change the warehouse.

use std::collections::BTreeMap;
use std::sync::Arc;

use async_trait::async_trait;
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::{
    CopyOptions, Error, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStore, ObjectStoreExt,
    PutMode, PutMultipartOptions, PutOptions, PutPayload, PutResult, Result,
};

#[derive(Debug, derive_more::Display)]
#[display("dry run over {real}")]
pub struct Overlay {
    pub real: Arc<dyn ObjectStore>,
    pub scratch: Arc<dyn ObjectStore>,
}

fn in_order(objects: impl IntoIterator<Item = ObjectMeta>) -> Vec<ObjectMeta> {
    objects.into_iter().map(|meta| (meta.location.clone(), meta)).collect::<BTreeMap<_, _>>().into_values().collect()
}

#[async_trait]
impl ObjectStore for Overlay {
    async fn put_opts(&self, location: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        if options.mode == PutMode::Create && self.real.head(location).await.is_ok() {
            return Err(Error::AlreadyExists { path: location.to_string(), source: "it is in the real store".into() });
        }
        self.scratch.put_opts(location, payload, options).await
    }

    async fn put_multipart_opts(
        &self,
        location: &Path,
        options: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        self.scratch.put_multipart_opts(location, options).await
    }

    async fn get_opts(&self, location: &Path, options: GetOptions) -> Result<GetResult> {
        match self.scratch.get_opts(location, options.clone()).await {
            Err(Error::NotFound { .. }) => self.real.get_opts(location, options).await,
            found => found,
        }
    }

    fn delete_stream(&self, locations: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        self.scratch.delete_stream(locations)
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let both = self.real.list(prefix).chain(self.scratch.list(prefix)).try_collect::<Vec<_>>();
        stream::once(both).map_ok(|objects| stream::iter(in_order(objects)).map(Ok)).try_flatten().boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let real = self.real.list_with_delimiter(prefix).await?;
        let scratch = self.scratch.list_with_delimiter(prefix).await?;
        let mut common_prefixes = [real.common_prefixes, scratch.common_prefixes].concat();
        common_prefixes.sort();
        common_prefixes.dedup();
        Ok(ListResult { common_prefixes, objects: in_order([real.objects, scratch.objects].concat()) })
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.scratch.copy_opts(from, to, options).await
    }
}
