//! Waiting for a server from code that blocks, and taking up a download where it broke off.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use futures_util::{Stream, StreamExt};
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use super::patience::{Outage, Patience};

/// The time between two looks at whether the user has asked to stop.
const GLANCE: Duration = Duration::from_millis(100);

pub struct Session {
    patience: Patience,
    pub runtime: Runtime,
}

/// A file as it arrives.
pub struct Body<S> {
    /// The byte of the file at which the pieces start.
    pub start: u64,
    pub pieces: S,
}

impl Session {
    pub fn new(patience: &Patience) -> Result<Self> {
        Ok(Self {
            patience: patience.clone(),
            runtime: Builder::new_multi_thread()
                .worker_threads(2)
                .enable_all()
                .build()?,
        })
    }

    /// Fails only if the user asks to stop.
    pub fn finish<T>(&self, work: impl Future<Output = T>) -> Result<T> {
        self.runtime.block_on(async {
            let mut work = pin!(work);
            loop {
                self.patience.monitor.proceed()?;
                if let Ok(outcome) = timeout(GLANCE, &mut work).await {
                    return Ok(outcome);
                }
            }
        })
    }

    /// Hands `write` all of a file beyond the bytes already `received`. Returns whether it exists.
    ///
    /// `request` asks for the file from a given byte, and may get it from an earlier one.
    pub fn receive<S, B, E>(
        &self,
        mut received: u64,
        mut request: impl FnMut(u64) -> Result<Option<Body<S>>>,
        mut write: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<bool>
    where
        S: Stream<Item = Result<B, E>> + Unpin,
        B: AsRef<[u8]>,
    {
        let mut outage = Outage::default();
        while let Some(Body { start, mut pieces }) = request(received)? {
            let mut repeated = received.saturating_sub(start);
            let fault = loop {
                let piece = match self.finish(self.patience.listen(0, pieces.next()))? {
                    Ok(Some(Ok(piece))) => piece,
                    Ok(None) => return Ok(true),
                    Ok(Some(Err(_))) => break "a download was cut off".to_owned(),
                    Err(silence) => break silence.to_string(),
                };
                let known = repeated.min(piece.as_ref().len() as u64);
                repeated -= known;
                let fresh = &piece.as_ref()[known as usize..];
                if !fresh.is_empty() {
                    write(fresh)?;
                    received += fresh.len() as u64;
                    outage = Outage::default();
                }
            };
            self.finish(self.patience.bear(&mut outage, &fault))??;
        }
        Ok(false)
    }
}
