//! The library's own threads.
//!
//! Planning recurses into expressions, which for 2,000 columns takes more stack than a thread usually has. Parsing,
//! spilling and building an index keep a thread busy for seconds. So every call does its work here, and the caller's
//! runtime only waits. A panic here ends the call with an internal error.

use std::sync::LazyLock;

use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use crate::model::thresholds;
use crate::{Error, Result};

/// Only what a thread touches of it takes memory.
const STACK_BYTES: usize = 64 << 20;

static RUNTIME: LazyLock<Result<Runtime>> = LazyLock::new(|| {
    let mut builder = Builder::new_multi_thread();
    builder.enable_all().worker_threads(thresholds().cores).thread_name("pipetree").thread_stack_size(STACK_BYTES);
    builder.build().map_err(|cause| Error::io("start threads", &cause))
});

pub(super) fn handle() -> Result<&'static Handle> {
    RUNTIME.as_ref().map(Runtime::handle).map_err(Error::clone)
}

/// Runs the future that `work` makes. Dropping the future of this call stops it.
pub async fn run<T, F>(work: impl FnOnce() -> F + Send + 'static) -> Result<T>
where
    T: Send + 'static,
    F: Future<Output = Result<T>>,
{
    let runtime = handle()?;
    let abandoned = CancellationToken::new();
    let span = tracing::Span::current();
    let _on_drop = abandoned.clone().drop_guard();
    let task = runtime.spawn_blocking(move || runtime.block_on(abandoned.run_until_cancelled(work().instrument(span))));
    task.await?.unwrap_or_else(|| Err(Error::interrupted()))
}

/// The same for work that does not wait, and for a caller that is not in a runtime.
pub fn run_blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    let (sender, receiver) = std::sync::mpsc::channel();
    let runtime = handle()?;
    let task = runtime.spawn_blocking(work);
    runtime.spawn(async move { sender.send(task.await).ok() });
    receiver.recv().map_err(|_| Error::interrupted())??
}

#[cfg(test)]
mod tests {
    use crate::ErrorKind;

    #[tokio::test]
    async fn a_panic_is_an_internal_error() {
        let error = super::run::<(), _>(|| async { panic!("out of bounds") }).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Internal);
        assert_eq!(error.message(), "pipetree stopped unexpectedly: out of bounds");
    }
}
