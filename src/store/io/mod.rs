//! Where bytes are kept: a local disk, S3, Azure, or an overlay of one. Each is an `ObjectStore`.

pub mod azure;
pub mod bucket;
pub mod durable;
pub mod location;
pub mod overlay;
pub mod s3;
mod sent;
