//! Hands a state from one thread to the next, in the order of their work.

use parking_lot::{Condvar, Mutex};

/// Does work that no other thread can do at the same time.
///
/// The benchmark `serial` looks for this function in a profile's stacks, so it must have a frame of its own.
#[inline(never)]
pub fn exclusively<T>(work: impl FnOnce() -> T) -> T {
    std::hint::black_box(work())
}

pub struct Relay<T> {
    /// The number of the turn that is next, and the state.
    state: Mutex<(usize, T)>,
    has_moved: Condvar,
}

/// A turn that is not taken is passed on when it is dropped, so that nobody waits for ever.
pub struct Turn<'a, T> {
    relay: &'a Relay<T>,
    number: usize,
}

impl<T> Relay<T> {
    pub fn new(state: T) -> Self {
        Self { state: Mutex::new((0, state)), has_moved: Condvar::new() }
    }

    /// Each number from 0 on must be asked for once.
    pub fn turn(&self, number: usize) -> Turn<'_, T> {
        Turn { relay: self, number }
    }

    /// The state after the turns that have been taken.
    pub fn look<R>(&self, look: impl FnOnce(&T) -> R) -> R {
        look(&self.state.lock().1)
    }
}

impl<T> Turn<'_, T> {
    /// Waits for the turns before it.
    pub fn take<R>(self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut state = self.relay.state.lock();
        self.relay.has_moved.wait_while(&mut state, |(next, _)| *next != self.number);
        exclusively(|| work(&mut state.1))
    }
}

impl<T> Drop for Turn<'_, T> {
    fn drop(&mut self) {
        let mut state = self.relay.state.lock();
        self.relay.has_moved.wait_while(&mut state, |(next, _)| *next != self.number);
        state.0 += 1;
        self.relay.has_moved.notify_all();
    }
}
