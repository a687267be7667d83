//! How much memory a run may use, and how much a task is expected to need.

use std::path::{Path, PathBuf};

use indicatif::HumanBytes;
use rustix::process::{Resource, getrlimit};

use crate::execute::memory_to_decode;
use crate::plan::TaskId;
use crate::results::Results;

/// Nine tenths of what this process could get.
pub fn default_budget() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    let limit = cgroup_limit(&groups, Path::new("/sys/fs/cgroup"));
    // `ulimit -v` caps address space, of which the program and its threads' reserves take a share.
    let address_space = getrlimit(Resource::As).current.map(|cap| cap / 2);
    let caps = limit.into_iter().chain(address_space);
    caps.fold(system.available_memory(), u64::min) / 10 * 9
}

/// The tightest limit on the process's own control groups and those around them, as `salloc` and
/// login nodes set. `groups` is the text of /proc/self/cgroup.
fn cgroup_limit(groups: &str, mount: &Path) -> Option<u64> {
    let mut files = Vec::<PathBuf>::new();
    for line in groups.lines() {
        let (root, names, group) = match Vec::from_iter(line.splitn(3, ':'))[..] {
            [_, "", group] => (mount.to_owned(), &["memory.max", "memory.high"][..], group),
            [_, controllers, group] if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), &["memory.limit_in_bytes"][..], group)
            }
            _ => continue,
        };
        for folder in Path::new(group.trim_start_matches('/')).ancestors() {
            files.extend(names.iter().map(|name| root.join(folder).join(name)));
        }
    }
    // A group without a limit says `max`.
    let read = |file: &PathBuf| std::fs::read_to_string(file).ok()?.trim().parse().ok();
    files.iter().filter_map(read).min()
}

/// What a task declares, or else what its stage and its files need before it has seen the inputs.
pub fn expected(results: &Results, task: TaskId) -> u64 {
    let spec = results.plan.spec_of(task);
    if let Some(declared) = spec.resources.memory {
        return declared;
    }
    let own = results.plan.tasks[task].parameters.cost().bytes;
    if spec.kind.is_command() {
        return own;
    }
    // A file that cannot be found fails its task, where that is reported.
    let sources = results.planned_sources(task).unwrap_or_default();
    let for_files = sources.files.iter().map(memory_to_decode);
    for_files.fold(own, u64::saturating_add)
}

pub const REMEDY: &str =
    "`--memory` sets what a run may use, and `resources.memory` overrides the estimate";

pub fn shortage(needed: u64, budget: u64) -> String {
    let [needed, budget] = [needed, budget].map(HumanBytes);
    format!("needs about {needed} of memory, and this run has {budget}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::disk::write_whole;

    #[test]
    fn the_tightest_group_around_the_process_sets_the_limit() {
        let mount = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("slurm/memory.max", "9000\n"),
            ("slurm/job_1/memory.max", "2000\n"),
            ("slurm/job_1/step_0/memory.max", "max\n"),
            ("slurm/job_2/memory.max", "5\n"),
            ("memory/user/memory.limit_in_bytes", "700\n"),
        ] {
            write_whole(&mount.path().join(file), text.as_bytes()).unwrap();
        }
        let limit = |groups| cgroup_limit(groups, mount.path());
        assert_eq!(limit("0::/slurm/job_1/step_0/task_0\n"), Some(2000));
        assert_eq!(limit("5:cpu:/other\n4:memory:/user/me\n"), Some(700));
        assert_eq!(limit("0::/\n"), None);
    }
}
