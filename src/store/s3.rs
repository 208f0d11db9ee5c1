//! Connects to S3, with retries and timeouts that make a wrong setting fail within seconds.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey, S3ConditionalPut};
use object_store::{BackoffConfig, ClientConfigKey, ObjectStore, RetryConfig};
use parking_lot::Mutex;
use url::Url;

use crate::{Error, Result};

/// One client per bucket, so that hundreds of tables share their connections.
static CLIENTS: LazyLock<Mutex<HashMap<String, Arc<dyn ObjectStore>>>> = LazyLock::new(Mutex::default);

pub fn connect(bucket: &str) -> Result<Arc<dyn ObjectStore>> {
    if let Some(client) = CLIENTS.lock().get(bucket) {
        return Ok(client.clone());
    }
    let client: Arc<dyn ObjectStore> = Arc::new(builder(bucket)?.build().map_err(|error| {
        Error::from(error)
            .with_kind(crate::ErrorKind::Config)
            .with_help("check the AWS_* environment variables; a timeout needs its unit, as in AWS_TIMEOUT=30s")
    })?);
    CLIENTS.lock().insert(bucket.to_owned(), client.clone());
    Ok(client)
}

fn builder(bucket: &str) -> Result<AmazonS3Builder> {
    let backoff =
        BackoffConfig { init_backoff: Duration::from_millis(100), max_backoff: Duration::from_secs(1), base: 2.0 };
    let mut builder = AmazonS3Builder::from_env()
        .with_bucket_name(bucket)
        .with_conditional_put(S3ConditionalPut::ETagMatch)
        .with_retry(RetryConfig { backoff, max_retries: 4, retry_timeout: Duration::from_secs(15) });
    for (variable, key, default) in [
        ("AWS_CONNECT_TIMEOUT", ClientConfigKey::ConnectTimeout, "3s"),
        ("AWS_TIMEOUT", ClientConfigKey::Timeout, "120s"),
    ] {
        if std::env::var_os(variable).is_none() {
            builder = builder.with_config(AmazonS3ConfigKey::Client(key), default);
        }
    }
    // The client panics on an endpoint or a key that cannot go into a request.
    for (_, endpoint) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_ENDPOINT")) {
        let url =
            Url::parse(&endpoint).ok().filter(|url| url.scheme().starts_with("http") && !endpoint.contains(['@', ' ']));
        let url = url.ok_or_else(|| {
            Error::config("AWS_ENDPOINT_URL is not a plain http:// or https:// URL")
                .with_help("write it like https://s3.example.com:9000")
        })?;
        if url.scheme() == "http" {
            builder = builder.with_allow_http(true);
        }
    }
    for key in [
        AmazonS3ConfigKey::AccessKeyId,
        AmazonS3ConfigKey::Token,
        AmazonS3ConfigKey::Region,
        AmazonS3ConfigKey::DefaultRegion,
    ] {
        if builder.get_config_value(&key).is_some_and(|value| !value.bytes().all(|byte| byte.is_ascii_graphic())) {
            let name = key.as_ref().to_uppercase();
            return Err(Error::config(format!("{name} holds a space or a line break")).with_help("set it without them"));
        }
    }
    Ok(builder)
}
