//! Connects to S3. A wrong setting fails within seconds, and a busy or slow store gets time to recover.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey, S3ConditionalPut};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::{BackoffConfig, ClientConfigKey, ListResult, RetryConfig};
use parking_lot::Mutex;

use crate::config::{S3Settings, is_endpoint};
use crate::{Error, ErrorKind, Result};

const CONNECT_TIMEOUT: &str = "3s";
const REQUEST_TIMEOUT: &str = "120s";

/// The most keys that S3 gives in one page of a listing.
const PAGE_KEYS: usize = 1000;

#[derive(Debug)]
pub struct Bucket {
    pub client: Arc<AmazonS3>,
    /// Gives up within two seconds. It makes the first request, which shows whether the settings are right.
    pub impatient_client: AmazonS3,
}

/// Hundreds of tables share their bucket's connections.
static BUCKETS: LazyLock<Mutex<HashMap<BucketKey, Arc<Bucket>>>> = LazyLock::new(Mutex::default);

/// A bucket's name, and where it is.
type BucketKey = (String, S3Settings);

pub fn connect(name: &str, settings: &S3Settings) -> Result<Arc<Bucket>> {
    let key = (name.to_owned(), settings.clone());
    if let Some(bucket) = BUCKETS.lock().get(&key) {
        return Ok(bucket.clone());
    }
    let builder = builder(name, settings)?;
    let timeout = builder.get_config_value(&AmazonS3ConfigKey::Client(ClientConfigKey::Timeout));
    let timeout = timeout.and_then(|text| humantime::parse_duration(&text).ok()).unwrap_or_default();
    // Each pause is drawn between the first and three times the last, so ten of them take about half a minute.
    let patient = RetryConfig {
        backoff: BackoffConfig {
            init_backoff: Duration::from_millis(500),
            max_backoff: Duration::from_secs(10),
            base: 3.0,
        },
        max_retries: 10,
        // A request that has timed out is tried again only if this is longer.
        retry_timeout: timeout.saturating_add(Duration::from_secs(120)),
    };
    let impatient = RetryConfig {
        backoff: BackoffConfig {
            init_backoff: Duration::from_millis(100),
            max_backoff: Duration::from_millis(500),
            base: 2.0,
        },
        max_retries: 4,
        retry_timeout: Duration::from_secs(15),
    };
    let build = |retry| {
        builder.clone().with_retry(retry).build().map_err(|error| {
            let help = "check the AWS_* environment variables; a timeout needs its unit, as in AWS_TIMEOUT=30s";
            Error::from(error).with_kind(ErrorKind::Config).with_help(help)
        })
    };
    let bucket = Arc::new(Bucket { client: Arc::new(build(patient)?), impatient_client: build(impatient)? });
    BUCKETS.lock().insert(key, bucket.clone());
    Ok(bucket)
}

/// The settings in the `AWS_*` variables. One that is empty counts as not set, as it does for Amazon's own tools.
fn environment() -> Result<Vec<(AmazonS3ConfigKey, String)>> {
    use AmazonS3ConfigKey::{AccessKeyId, DefaultRegion, Endpoint, Region, S3Endpoint, StsEndpoint, Token};
    let mut settings = Vec::new();
    for (name, value) in std::env::vars_os().filter(|(_, value)| !value.is_empty()) {
        let Some(name) = name.to_str().filter(|name| name.starts_with("AWS_")) else { continue };
        let Ok(key) = name.to_ascii_lowercase().parse() else { continue };
        let wrong = |fault: &str, help: &str| Error::config(format!("{name} {fault}")).with_help(help);
        let value = value.into_string().map_err(|_| wrong("is not UTF-8", "set it again, or unset it"))?;
        // The client panics on an endpoint or a key that cannot go into a request.
        if matches!(key, Endpoint | S3Endpoint | StsEndpoint) && !is_endpoint(&value) {
            return Err(wrong("is not a plain http:// or https:// URL", "write it like https://s3.example.com:9000"));
        }
        if matches!(key, AccessKeyId | Token | Region | DefaultRegion)
            && !value.bytes().all(|byte| byte.is_ascii_graphic())
        {
            return Err(wrong("holds a space or a line break", "set it without them"));
        }
        settings.push((key, value));
    }
    Ok(settings)
}

fn builder(bucket: &str, own: &S3Settings) -> Result<AmazonS3Builder> {
    let mut builder = AmazonS3Builder::new()
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::ConnectTimeout), CONNECT_TIMEOUT)
        .with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), REQUEST_TIMEOUT);
    let mut settings = environment()?;
    settings.extend(own.region.clone().map(|region| (AmazonS3ConfigKey::Region, region)));
    // This key wins over the general one.
    settings.extend(own.endpoint.clone().map(|endpoint| (AmazonS3ConfigKey::S3Endpoint, endpoint)));
    let mut is_plain_http = false;
    for (key, value) in settings {
        is_plain_http |=
            matches!(key, AmazonS3ConfigKey::Endpoint | AmazonS3ConfigKey::S3Endpoint) && value.starts_with("http:");
        builder = builder.with_config(key, value);
    }
    if is_plain_http {
        builder = builder.with_allow_http(true);
    }
    Ok(builder.with_bucket_name(bucket).with_conditional_put(S3ConditionalPut::ETagMatch))
}

/// How far down a listing goes.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// Keys with a further slash are given as their folder only.
    OneLevel,
    All,
}

/// What a listing has found.
#[derive(Debug, Default)]
pub struct ListedKeys {
    pub objects: Vec<object_store::ObjectMeta>,
    pub folders: Vec<String>,
    /// Keys that S3 allows and the client cannot ask for: those with `//`, `/./`, `/../` or a control character.
    pub odd: Vec<String>,
}

impl Bucket {
    /// The keys that start with this text.
    ///
    /// The client fails a whole page for one odd key. So such a page is asked for in halves, until the key stands alone
    /// and the listing can go on after it.
    pub async fn list(&self, prefix: &str, depth: Depth) -> Result<ListedKeys> {
        let mut keys = ListedKeys::default();
        let mut page_token = None;
        let mut offset = None;
        let mut page_keys = PAGE_KEYS;
        loop {
            let options = PaginatedListOptions {
                delimiter: (depth == Depth::OneLevel).then(|| "/".into()),
                max_keys: Some(page_keys),
                page_token: page_token.clone(),
                offset: offset.clone(),
                ..PaginatedListOptions::default()
            };
            match self.client.list_paginated(Some(prefix), options).await {
                Ok(page) => {
                    let ListResult { objects, common_prefixes } = page.result;
                    keys.objects.extend(objects);
                    keys.folders.extend(common_prefixes.iter().map(ToString::to_string));
                    if page.page_token.is_none() {
                        return Ok(keys);
                    }
                    page_token = page.page_token;
                    offset = None;
                    page_keys = PAGE_KEYS.min(2 * page_keys);
                }
                Err(error) => {
                    // A store that ignores the offset would give the same key for ever.
                    let odd = odd_key(&error).filter(|key| keys.odd.last() != Some(key)).ok_or(error)?;
                    if page_keys > 1 {
                        page_keys /= 2;
                        continue;
                    }
                    let is_folder = depth == Depth::OneLevel && odd.ends_with('/');
                    page_token = None;
                    offset = Some(if is_folder { format!("{odd}{}", char::MAX) } else { odd.clone() });
                    keys.odd.push(odd);
                }
            }
        }
    }
}

fn odd_key(error: &object_store::Error) -> Option<String> {
    use object_store::path::Error::{BadSegment, EmptySegment};
    match error {
        object_store::Error::InvalidPath { source: EmptySegment { path } | BadSegment { path, .. } } => {
            Some(path.clone())
        }
        _ => None,
    }
}
