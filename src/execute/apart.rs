//! Runs a built-in stage on another thread. Library code cannot be made to stop, so a stage that
//! ignores its context is left behind there, to end with the process.

use std::cell::Cell;
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use respline_stage::{Context, Outputs, Stopped};

use super::CRASHED;

/// The time between two looks at whether a stage should stop.
const PATIENCE: Duration = Duration::from_millis(100);

type Work = Box<dyn FnOnce() + Send>;

thread_local! {
    /// The thread that ran this one's last stage, if that has ended. A new thread starts with an
    /// empty heap, which takes longer to fill than many a stage takes.
    static IDLE: Cell<Option<Sender<Work>>> = const { Cell::new(None) };
}

/// Waits for `run`, but only for `grace` once its `context` has told it to stop.
pub fn run_until_stopped(
    run: impl FnOnce() -> Result<Outputs> + Send + 'static,
    context: &Context,
    grace: Duration,
) -> Result<Outputs> {
    let thread = IDLE.take().map_or_else(new_thread, Ok)?;
    let (sender, ending) = channel();
    let work = Box::new(move || drop(sender.send(run())));
    thread.send(work).map_err(|_| anyhow!(CRASHED))?;
    let outputs = loop {
        let verdict = context.proceed();
        match ending.recv_timeout(if verdict.is_ok() { PATIENCE } else { grace }) {
            Ok(outputs) => break outputs,
            Err(RecvTimeoutError::Disconnected) => bail!(CRASHED),
            Err(RecvTimeoutError::Timeout) => verdict?,
        }
    };
    IDLE.set(Some(thread));
    match (outputs, context.proceed()) {
        (Ok(_), Err(late @ Stopped::OutOfTime)) => Err(late.into()),
        (outputs, _) => outputs,
    }
}

/// It ends when the sender is dropped.
fn new_thread() -> Result<Sender<Work>> {
    let (sender, receiver) = channel::<Work>();
    std::thread::Builder::new().spawn(move || receiver.iter().for_each(|work| work()))?;
    Ok(sender)
}
