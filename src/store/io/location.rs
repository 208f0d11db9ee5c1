//! A folder on the local disk, on S3 or on Azure.

use std::fs::File;
use std::path::{Component, Path as DiskPath, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::Bytes;
use deltalake_core::logstore::{LogStore, StorageConfig, default_logstore};
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use object_store::local::LocalFileSystem;
use object_store::memory::InMemory;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutMode};
use regex::Regex;
use serde::{Deserialize, Serialize};
use url::Url;

use super::bucket::{Bucket, Depth, ListedKeys};
use super::durable::Durable;
use super::overlay::Overlay;
use super::sent::SentLocation;
use super::{azure, bucket, durable, s3};
use crate::config::{BucketSettings, TableName};
use crate::error::is_busy;
use crate::text::shell_word;
use crate::{Error, ErrorKind, Result};

/// How long a store may take to answer its first request.
const FIRST_CONTACT: Duration = Duration::from_secs(8);

#[derive(derive_more::Debug, Clone, derive_more::Display, Serialize, Deserialize)]
#[display("{shown}")]
#[serde(into = "SentLocation", try_from = "SentLocation")]
pub struct Location {
    pub(super) store: Arc<dyn ObjectStore>,
    /// `file:///`, or the URL of a bucket or a container.
    pub(super) root: Url,
    pub(super) path: Path,
    pub(super) shown: String,
    pub(super) is_overlay: bool,
    pub(super) bucket: Option<Arc<Bucket>>,
    #[debug(skip)]
    pub(super) settings: BucketSettings,
    /// For a table of a pipeline, the warehouse and the table's name there.
    pub(super) in_warehouse: Option<Arc<(Self, TableName)>>,
}

/// The absolute path, with links and `..` resolved as far as the path exists.
fn resolve(path: &DiskPath) -> std::io::Result<PathBuf> {
    let mut resolved = PathBuf::new();
    for part in std::path::absolute(if path.as_os_str().is_empty() { DiskPath::new(".") } else { path })?.components() {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
        resolved = resolved.canonicalize().unwrap_or(resolved);
    }
    Ok(resolved)
}

/// A variable as a shell, Windows or a template spells it.
static VARIABLE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{[^}]*\}?|\$\([^)]*\)|(?:^|\B)\$[A-Za-z_]\w*|^%[A-Za-z_]\w+%|\{\{[^}]*\}\}")
        .expect("the pattern is valid")
});

/// `~` is the user's home folder, as it is in a shell. Any other path starts at `home`.
fn local_folder(text: &str, home: &DiskPath) -> Result<PathBuf> {
    let Ok(rest) = DiskPath::new(text).strip_prefix("~") else { return Ok(home.join(text)) };
    let literal = home.join(text);
    if literal.exists() {
        let fault = format!("`~` is the home folder, and there is also the folder {}", literal.display());
        return Err(Error::config(fault).with_help("move that one to the home folder, or name it with ./ before the ~"));
    }
    let own = std::env::home_dir();
    own.map(|own| own.join(rest))
        .ok_or_else(|| Error::config("`~` is not known").with_help("set HOME, or write the folder itself"))
}

impl Location {
    /// A folder relative to `home`, or a URL: `file://`, `s3://`, `az://` or `abfss://`.
    pub fn parse(text: &str, home: &DiskPath) -> Result<Self> {
        // Such a folder could be made, and the history would then be in a place where nobody looks for it.
        if let Some(variable) = VARIABLE.find(text) {
            return Err(Error::config(format!("the location has {}, which nothing has expanded", variable.as_str()))
                .with_help("write the folder or the URL itself; in the config, a variable is written ${NAME}"));
        }
        Self::parse_with(text, home, &BucketSettings::default())
    }

    /// The same, for a bucket that may have its own region and endpoint.
    pub fn parse_with(text: &str, home: &DiskPath, settings: &BucketSettings) -> Result<Self> {
        let wrong = |why: &str| {
            Error::config(format!("the location {why}")).with_help("give a folder, or a URL like s3://bucket/folder, az://container/folder or abfss://container@account.dfs.core.windows.net/folder")
        };
        let folder = match text.split_once("://") {
            None => local_folder(text, home)?,
            Some(("file", _)) => Url::parse(text)
                .ok()
                .and_then(|url| url.to_file_path().ok())
                .ok_or_else(|| wrong("is not a valid file URL"))?,
            Some((scheme @ ("s3" | "s3a" | "az" | "abfs" | "abfss"), rest)) => {
                let (name, folder) = rest.split_once('/').unwrap_or((rest, ""));
                if folder.contains("sig=") && folder.contains('?') {
                    return Err(wrong("has a signature, which belongs in AZURE_STORAGE_SAS_TOKEN"));
                }
                let path = Path::parse(folder).map_err(|_| wrong("has an empty part, `..` or a control character"))?;
                let is_s3 = scheme.starts_with("s3");
                let root = format!("{}://{name}/", if is_s3 { "s3" } else { "az" });
                let connect = if is_s3 { s3::connect } else { azure::connect };
                let bucket = bucket::shared(&root, settings, || connect(name, settings))?;
                return Ok(Self {
                    store: bucket.client.clone(),
                    root: Url::parse(&root).map_err(|_| wrong("has no valid bucket name"))?,
                    path,
                    shown: text.trim_end_matches('/').to_owned(),
                    is_overlay: false,
                    bucket: Some(bucket),
                    settings: settings.clone(),
                    in_warehouse: None,
                });
            }
            Some((scheme, _)) => return Err(wrong(&format!("is on {scheme}://, which is not supported"))),
        };
        let absolute = resolve(&folder).map_err(|cause| Error::io(format!("find {}", folder.display()), &cause))?;
        let path = Path::from_absolute_path(&absolute).map_err(|_| wrong("is not UTF-8 or has a control character"))?;
        let root = Url::parse("file:///").map_err(|_| wrong("is not a path"))?;
        Ok(Self {
            store: Arc::new(Durable::default()),
            root,
            path,
            shown: folder.display().to_string(),
            is_overlay: false,
            bucket: None,
            settings: BucketSettings::default(),
            in_warehouse: None,
        })
    }

    /// The same folder through another store.
    pub fn wrapped(self, wrap: impl FnOnce(Arc<dyn ObjectStore>) -> Arc<dyn ObjectStore>) -> Self {
        Self { store: wrap(self.store), ..self }
    }

    /// The same folder, with every write going to `scratch` instead.
    pub fn overlaid(&self, scratch: &DiskPath) -> Result<Self> {
        let scratch = Arc::new(LocalFileSystem::new_with_prefix(scratch)?);
        Ok(Self { is_overlay: true, ..self.clone().wrapped(|real| Arc::new(Overlay { real, scratch })) })
    }

    /// The same folder, in which nothing can be changed.
    pub fn read_only(self) -> Self {
        Self { is_overlay: true, ..self.wrapped(|real| Arc::new(Overlay { real, scratch: Arc::new(InMemory::new()) })) }
    }

    /// The name of the table here, if it is in a warehouse.
    pub fn name(&self) -> Option<&TableName> {
        self.in_warehouse.as_deref().map(|(_, name)| name)
    }

    pub fn warehouse(&self) -> Option<&Self> {
        self.in_warehouse.as_deref().map(|(warehouse, _)| warehouse)
    }

    /// A folder inside this one. `name` is one of our own or a checked one.
    pub fn child(&self, name: &str) -> Self {
        let shown = format!("{}/{name}", self.shown.trim_end_matches('/'));
        Self { path: self.path_of(name), shown, in_warehouse: None, ..self.clone() }
    }

    pub fn table(&self, name: &TableName) -> Self {
        Self {
            in_warehouse: Some(Arc::new((self.clone(), name.clone()))),
            ..self.child(&name.schema).child(&name.table)
        }
    }

    /// The folder and the name of the head of the table here. Without a warehouse it has to be in the table's folder.
    pub(in crate::store) fn head_file(&self) -> (Self, String) {
        self.meta_file("heads").unwrap_or_else(|| (self.child("_meta"), "head.json".to_owned()))
    }

    /// The folder and the name of the table's file in one of the warehouse's own folders. `None` without a warehouse.
    pub(in crate::store) fn meta_file(&self, folder: &str) -> Option<(Self, String)> {
        let (warehouse, name) = self.in_warehouse.as_deref()?;
        Some((warehouse.child("_meta").child(folder), format!("{name}.json")))
    }

    /// The table's own folder in one of the warehouse's. `None` without a warehouse.
    pub(in crate::store) fn meta_folder(&self, folder: &str) -> Option<Self> {
        let (warehouse, name) = self.in_warehouse.as_deref()?;
        Some(warehouse.child("_meta").child(folder).child(&name.to_string()))
    }

    /// The command that mends the log of the table here.
    pub(in crate::store) fn recover_command(&self) -> String {
        match self.in_warehouse.as_deref() {
            Some((_, name)) => format!("pipetree recover {}", shell_word(&name.to_string())),
            None => format!("pipetree timeline recover {}", shell_word(&self.shown)),
        }
    }

    /// The command that puts the table here back as it was after a run. `None` outside a pipeline.
    pub(in crate::store) fn restore_command(&self, run: i64) -> Option<String> {
        let (_, name) = self.in_warehouse.as_deref()?;
        Some(format!("pipetree restore --select {} --to-run {run}", shell_word(&name.to_string())))
    }

    /// What can be done about a lost data file of the table here, without a backup.
    pub(in crate::store) fn way_past_lost_file(&self) -> &'static str {
        match self.in_warehouse.as_deref() {
            Some((_, name)) if *name == TableName::run_log() => {
                "move the run log's folder away: it starts anew, and `pipetree log` still shows the runs that committed"
            }
            Some((_, name)) if *name == TableName::quarantine() => {
                "move the quarantine's folder away: it starts anew, and the tables stay as they are"
            }
            Some(_) => {
                "go back to a run from before it was written with `pipetree restore`, or load the table anew with --init"
            }
            None => "build the timeline anew with `pipetree timeline create --replace`",
        }
    }

    /// The store's path of a file in this folder.
    pub fn path_of(&self, name: &str) -> Path {
        let joined = format!("{}/{name}", self.path);
        Path::parse(&joined).unwrap_or_else(|_| Path::from(joined))
    }

    pub fn store(&self) -> &Arc<dyn ObjectStore> {
        &self.store
    }

    pub fn url(&self) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut segments) = url.path_segments_mut() {
            segments.pop_if_empty().extend(self.path.parts()).push("");
        }
        url
    }

    /// How another program names it: an absolute path, or a URL. One on Azure has its account, which Hadoop's clients need.
    pub fn address(&self) -> String {
        match (self.on_disk(), &self.bucket) {
            (Some(folder), _) => folder.display().to_string().trim_end_matches('/').to_owned(),
            (None, Some(bucket)) => format!("{}/{}", bucket.address, self.path),
            (None, None) => self.shown.clone(),
        }
    }

    /// Whether what is written here never reaches the real folder.
    pub fn is_overlay(&self) -> bool {
        self.is_overlay
    }

    /// The folder, if it is on the local disk.
    pub fn on_disk(&self) -> Option<PathBuf> {
        (self.root.scheme() == "file").then(|| self.url().to_file_path().ok())?
    }

    /// The Delta table here, as delta-rs reads it.
    pub fn log_store(&self) -> Arc<dyn LogStore> {
        let inside = Arc::new(PrefixStore::new(self.store.clone(), self.path.clone()));
        // The Delta kernel decodes a percent sign in a table's path twice, so it gets such a table as a store's root.
        // It expects that store's listings in order, which an overlay sees to.
        if let Some(root) = Url::parse("memory:///").ok()
            && self.path.as_ref().contains('%')
        {
            let table = Arc::new(Overlay { real: inside, scratch: Arc::new(InMemory::new()) });
            return default_logstore(table.clone(), table, &root, &StorageConfig::default());
        }
        default_logstore(inside, self.store.clone(), &self.url(), &StorageConfig::default())
    }

    pub async fn read(&self, name: &str) -> Result<Option<Bytes>> {
        let Some(found) = self.open(name).await? else { return Ok(None) };
        Ok(Some(found.bytes().await?))
    }

    /// The same file before its bytes are read.
    pub(in crate::store) async fn open(&self, name: &str) -> Result<Option<object_store::GetResult>> {
        match self.store.get(&self.path_of(name)).await {
            Ok(found) => Ok(Some(found)),
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn exists(&self, name: &str) -> Result<bool> {
        match self.store.head(&self.path_of(name)).await {
            Ok(_) => Ok(true),
            Err(object_store::Error::NotFound { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub async fn write(&self, name: &str, bytes: object_store::PutPayload) -> Result<()> {
        Ok(self.store.put(&self.path_of(name), bytes).await.map(drop)?)
    }

    /// Writes the file unless it exists, and tells whether it did.
    pub async fn create(&self, name: &str, bytes: Bytes) -> Result<bool> {
        match self.store.put_opts(&self.path_of(name), bytes.into(), PutMode::Create.into()).await {
            Ok(_) => Ok(true),
            Err(object_store::Error::AlreadyExists { .. } | object_store::Error::Precondition { .. }) => Ok(false),
            Err(error) => Err(error.into()),
        }
    }

    pub(in crate::store) async fn rename(&self, from: &str, to: &str) -> Result<()> {
        Ok(self.store.rename(&self.path_of(from), &self.path_of(to)).await?)
    }

    /// Copies a file to another folder of the same store.
    pub(in crate::store) async fn copy(&self, name: &str, folder: &Self, new_name: &str) -> Result<()> {
        Ok(self.store.copy(&self.path_of(name), &folder.path_of(new_name)).await?)
    }

    /// On a disk, the folders stay when their files are removed. One that still has a file stays here too.
    pub(in crate::store) fn remove_empty_folders(&self) {
        fn remove(folder: &DiskPath) {
            folder.read_dir().into_iter().flatten().flatten().for_each(|inner| remove(&inner.path()));
            std::fs::remove_dir(folder).ok();
        }
        self.on_disk().iter().for_each(|folder| remove(folder));
    }

    /// Removes files. One that is already gone is no error.
    pub async fn remove(&self, names: &[String]) -> Result<()> {
        let paths: Vec<_> = names.iter().map(|name| Ok(self.path_of(name))).collect();
        let mut outcomes = self.store.delete_stream(futures::stream::iter(paths).boxed());
        while let Some(outcome) = outcomes.next().await {
            match outcome {
                Ok(_) | Err(object_store::Error::NotFound { .. }) => {}
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }

    /// Removes this folder, which must be one that pipetree made for a single run.
    pub async fn remove_all(&self) -> Result<()> {
        match self.on_disk() {
            Some(folder) => {
                std::fs::remove_dir_all(folder).map_err(|cause| Error::io(format!("remove {self}"), &cause))
            }
            None => self.remove(&self.names().await?).await,
        }
    }

    /// Every file under this folder, each with its name relative to the folder.
    pub fn list(&self) -> BoxStream<'static, Result<(String, ObjectMeta)>> {
        self.named(self.store.list(Some(&self.path)))
    }

    /// As [`Location::list`], but only the files whose names sort after this one.
    pub(in crate::store) fn list_after(&self, name: &str) -> BoxStream<'static, Result<(String, ObjectMeta)>> {
        self.named(self.store.list_with_offset(Some(&self.path), &self.path_of(name)))
    }

    /// The names of the folders directly in this one.
    pub async fn folders(&self) -> Result<Vec<String>> {
        let listed = self.store.list_with_delimiter(Some(&self.path)).await?;
        Ok(listed.common_prefixes.iter().filter_map(|folder| folder.filename().map(str::to_owned)).collect())
    }

    /// Whether it is on this machine's disks, where reading a file twice costs little.
    pub fn is_local(&self) -> bool {
        self.root.scheme() == "file"
    }

    /// The name of every file under this folder.
    pub async fn names(&self) -> Result<Vec<String>> {
        self.list().map_ok(|(name, _)| name).try_collect().await
    }

    fn named(
        &self,
        files: BoxStream<'static, object_store::Result<ObjectMeta>>,
    ) -> BoxStream<'static, Result<(String, ObjectMeta)>> {
        let start = self.path.as_ref().len();
        let named = move |meta: ObjectMeta| (meta.location.as_ref()[start..].trim_start_matches('/').to_owned(), meta);
        files.map_ok(named).map_err(Error::from).boxed()
    }

    /// The keys below this folder of a bucket whose names start with this text.
    pub async fn keys(&self, start: &str, depth: Depth) -> Result<ListedKeys> {
        let Some(bucket) = &self.bucket else { return Ok(ListedKeys::default()) };
        let folder = if self.path.as_ref().is_empty() { String::new() } else { format!("{}/", self.path) };
        bucket.list(&format!("{folder}{start}"), depth).await
    }

    /// The name, relative to this folder, of one of its [`keys`](Self::keys).
    pub fn name_of<'a>(&self, key: &'a str) -> &'a str {
        let below = key.strip_prefix(self.path.as_ref()).unwrap_or(key);
        below.strip_prefix('/').unwrap_or(below)
    }

    /// Fails within seconds if the endpoint, the bucket or the credentials are wrong. Trying again would not help.
    pub async fn check_reachable(&self) -> Result<()> {
        if let Some(folder) = self.on_disk() {
            return match folder.ancestors().find(|path| path.exists()) {
                Some(file) if !file.is_dir() => {
                    Err(Error::table(format!("{} is a file, not a folder", file.display()))
                        .with_help("choose another location"))
                }
                _ => Ok(()),
            };
        }
        let Some(bucket) = &self.bucket else { return Ok(()) };
        let variable = if self.root.scheme() == "s3" { "AWS_ENDPOINT_URL" } else { "AZURE_STORAGE_ENDPOINT" };
        let mut listing = bucket.impatient_client.list(Some(&self.path_of("_meta/reachable")));
        let error = match tokio::time::timeout(FIRST_CONTACT, listing.try_next()).await {
            Ok(Ok(_)) => return Ok(()),
            // A busy store has answered, and the requests that follow wait for it.
            Ok(Err(error)) if is_busy(&error) => return Ok(()),
            Ok(Err(error)) => Error::from(error).with_kind(ErrorKind::Table),
            Err(_) => Error::table("the store does not answer")
                .with_help(format!("check {variable} or the system's `endpoint`, the credentials and the network")),
        };
        Err(error.at(self))
    }

    /// Refuses a store on which two racing commits could both succeed.
    pub async fn check_writable(&self) -> Result<()> {
        self.check_reachable().await?;
        const PROBE: &str = "_meta/conditional-write-check";
        let text = Bytes::from_static(b"pipetree checks with this file that the store refuses to overwrite it\n");
        // The client does not repeat a conditional write that has timed out. For this file that is harmless.
        let probe = || async {
            match self.create(PROBE, text.clone()).await {
                Err(error) if error.kind().is_passing() => self.create(PROBE, text.clone()).await,
                outcome => outcome,
            }
        };
        let is_remote = self.on_disk().is_none() && !self.is_overlay;
        if is_remote && probe().await.map_err(|error| error.at(self))? && probe().await? {
            return Err(Error::table(format!(
                "{self}: the store ignores conditional writes, so racing runs could lose each other's commits"
            ))
            .with_help("use a store that honours If-None-Match, such as Amazon S3 or a current MinIO or SeaweedFS"));
        }
        Ok(())
    }

    /// Tells `vacuum` on this machine that a run is writing here, until the handle is dropped or the process dies.
    pub fn mark_in_use(&self) -> Option<File> {
        let folder = if self.is_overlay { return None } else { self.on_disk()? };
        durable::create_folder(&folder).ok()?;
        File::open(folder).ok().filter(|folder| folder.lock_shared().is_ok())
    }

    /// A handle that keeps runs from writing here until it is dropped. `None` unless it is certain that none is.
    pub(in crate::store) fn hold_if_idle(&self) -> Option<File> {
        File::open(self.on_disk()?).ok().filter(|folder| folder.try_lock().is_ok())
    }
}
