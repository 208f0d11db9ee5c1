//! Tries again after a fault that may pass.

use std::time::Duration;

use crate::{Error, ErrorKind, Result};

const IO_ATTEMPTS: u32 = 3;
/// Each lost race is another run's success, so it is worth going on for longer.
const RACE_ATTEMPTS: u32 = 20;

#[derive(Debug, Default)]
pub struct Retry {
    io_faults: u32,
    lost_races: u32,
}

impl Retry {
    /// The attempts so far, the one under way included.
    pub fn attempts(&self) -> u32 {
        1 + self.io_faults + self.lost_races
    }

    /// Waits for the next attempt, or gives the error back if there is to be none.
    pub async fn after(&mut self, error: Error) -> Result<()> {
        let (count, limit) = match error.kind() {
            kind if !kind.is_passing() => return Err(error),
            ErrorKind::Conflict => (&mut self.lost_races, RACE_ATTEMPTS),
            _ => (&mut self.io_faults, IO_ATTEMPTS),
        };
        if *count + 1 >= limit {
            return Err(error);
        }
        *count += 1;
        // The random half keeps racing runs from meeting again.
        let unit = if error.is_outage() { 2000 } else { 50 };
        let pause = Duration::from_millis(unit << (*count).min(5));
        tokio::time::sleep(pause.mul_f64(0.5 + f64::from(uuid::Uuid::new_v4().as_bytes()[0]) / 512.0)).await;
        Ok(())
    }

    pub async fn run<T, F: Future<Output = Result<T>>>(mut attempt: impl FnMut() -> F) -> Result<T> {
        let mut retry = Self::default();
        loop {
            match attempt().await {
                Ok(done) => return Ok(done),
                Err(error) => retry.after(error).await?,
            }
        }
    }
}
