//! Says what an object store's error means, without giving away credentials.

use crate::{Error, ErrorKind};

const SECRET_VARIABLES: [&str; 4] = ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_TOKEN"];

pub fn explain(error: &object_store::Error) -> Error {
    let causes = || std::iter::successors(Some(error as &(dyn std::error::Error + 'static)), |cause| cause.source());
    if let Some(own) = causes().find_map(|cause| cause.downcast_ref::<Error>()) {
        return own.clone();
    }
    let whole = error.to_string();
    // A server's reply may quote the access key. Its code says enough.
    let code = whole.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>")).map(|(code, _)| code);
    let refused =
        matches!(error, object_store::Error::PermissionDenied { .. } | object_store::Error::Unauthenticated { .. })
            || ["403 Forbidden", "401 Unauthorized"].iter().any(|status| whole.contains(status));
    if code == Some("NoSuchBucket") {
        return Error::table("the bucket does not exist")
            .with_help("create it, or correct the s3:// URL and AWS_ENDPOINT_URL");
    }
    if refused {
        return Error::table(format!("the store refuses access ({})", code.unwrap_or("forbidden"))).with_help(
            "check the credentials in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and their rights on the bucket",
        );
    }
    let mut text = whole.split('<').next().unwrap_or_default().trim().to_owned();
    if let Some(root) = causes().last().map(ToString::to_string).filter(|root| !whole.contains(root)) {
        text = format!("{text}: {root}");
    }
    let remote = whole.contains("S3");
    for secret in
        SECRET_VARIABLES.iter().filter_map(|name| std::env::var(name).ok()).filter(|s| remote && !s.is_empty())
    {
        text = text.replace(&secret, "***");
    }
    let help = if remote {
        "check AWS_ENDPOINT_URL, AWS_REGION and the network"
    } else {
        "check the disk's free space and the folder's permissions"
    };
    Error::new(ErrorKind::Io, text).with_help(help)
}
