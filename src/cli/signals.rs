//! Turning signals into a request to stop.

use anyhow::Result;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::flag;

use super::INTERRUPTED;
use crate::monitor::Monitor;

/// From now on, a first signal asks the work to stop, and a second ends the process at once.
pub fn catch(monitor: &Monitor) -> Result<()> {
    // `nohup` starts us with SIGHUP ignored, and means it.
    let optional = [SIGHUP, SIGQUIT]
        .into_iter()
        .filter(|&signal| !is_ignored(signal));
    for signal in [SIGINT, SIGTERM].into_iter().chain(optional) {
        // A closing terminal sends SIGHUP twice, which is no sign of impatience.
        if signal != SIGHUP {
            let interrupt = monitor.interrupt.clone();
            flag::register_conditional_shutdown(signal, INTERRUPTED.into(), interrupt)?;
        }
        flag::register(signal, monitor.interrupt.clone())?;
    }
    Ok(())
}

#[allow(unsafe_code)]
fn is_ignored(signal: libc::c_int) -> bool {
    // SAFETY: all zeros are a valid `sigaction`, and with no new action the call only reads.
    unsafe {
        let mut current: libc::sigaction = std::mem::zeroed();
        libc::sigaction(signal, std::ptr::null(), &mut current) == 0
            && current.sa_sigaction == libc::SIG_IGN
    }
}
