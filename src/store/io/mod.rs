//! Where bytes are kept: a local disk, S3, or an overlay of either. Each is an `ObjectStore`.

pub mod durable;
pub mod location;
pub mod overlay;
pub mod s3;
