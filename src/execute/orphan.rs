//! Stops a command that has outlived its respline. It would go on writing to the checkpoint that
//! the next try is about to use.

use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

use crate::monitor::Monitor;
use crate::store::{HOST, Runner};

/// The system rounds a process's start, and the time of its own.
const SLACK_SECONDS: u64 = 2;

pub fn stop(runner: &Runner, grace: Duration, monitor: &Monitor) {
    let Some(id) = runner.group.filter(|&id| is_alive(runner, id)) else {
        return;
    };
    let Some(group) = Pid::from_raw(id as i32) else {
        return;
    };
    monitor.note(&format!(
        "stopping process {id}, which a killed run has left at work on the same task"
    ));
    kill_process_group(group, Signal::TERM).ok();
    let start = Instant::now();
    while start.elapsed() < grace {
        if test_kill_process_group(group).is_err() {
            return;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    kill_process_group(group, Signal::KILL).ok();
}

/// An id may have gone to another process since, which then has another start.
fn is_alive(runner: &Runner, id: u32) -> bool {
    let id = sysinfo::Pid::from_u32(id);
    let mut system = System::new();
    let only_it = ProcessesToUpdate::Some(&[id]);
    system.refresh_processes_specifics(only_it, false, ProcessRefreshKind::nothing());
    let start = system.process(id).map(sysinfo::Process::start_time);
    runner.host == *HOST && start.is_some_and(|at| at.abs_diff(runner.started) <= SLACK_SECONDS)
}
