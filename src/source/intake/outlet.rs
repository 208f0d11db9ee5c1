//! Hands the rows of an extract on while it is being read, a data file's worth at a time.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use futures::Stream;
use tokio::sync::mpsc;

use crate::source::Extract;
use crate::{Error, Result};

/// The stream of slices ends when the last copy of this is gone.
#[derive(Clone)]
pub struct Outlet {
    slices: mpsc::Sender<Extract>,
    has_sent: Arc<AtomicBool>,
}

impl Outlet {
    pub fn new() -> (Self, impl Stream<Item = Extract>) {
        let (slices, mut receiver) = mpsc::channel(1);
        (
            Self { slices, has_sent: Arc::default() },
            futures::stream::poll_fn(move |context| receiver.poll_recv(context)),
        )
    }

    /// Whether a read has sent any. Another read of the same extract then has to keep all its rows.
    pub(super) fn has_sent(&self) -> bool {
        self.has_sent.load(Relaxed)
    }

    /// It blocks its thread until there is room.
    pub(super) fn send(&self, slice: Extract) -> Result<()> {
        self.has_sent.store(true, Relaxed);
        self.slices.blocking_send(slice).map_err(|_| Error::internal("nobody takes the slices of an extract"))
    }
}
