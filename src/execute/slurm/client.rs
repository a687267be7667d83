//! Slurm's commands, and what their answers mean. `sacct` is not used, as many clusters lack it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::flags::VARIABLES;

/// The states from which a job never runs again. Any other, known or not, counts as under way.
const ENDED: [&str; 9] = [
    "COMPLETED",
    "CANCELLED",
    "FAILED",
    "TIMEOUT",
    "OUT_OF_MEMORY",
    "NODE_FAIL",
    "PREEMPTED",
    "BOOT_FAIL",
    "DEADLINE",
];

/// The name of one of several clusters. `None` is the one that we are on.
pub type Cluster<'a> = Option<&'a str>;

/// One job of an array, as `squeue` shows it.
#[derive(Debug, PartialEq)]
pub struct Listed {
    pub id: String,
    pub state: String,
    /// Those that it may run in, with commas between.
    partitions: String,
    time_limit: String,
    reason: String,
}

/// By the array's name and the job's index in it.
pub type Queue = HashMap<(String, usize), Listed>;

/// Why a job has not started.
#[derive(Debug, PartialEq)]
pub enum Obstacle<'a> {
    /// It will start when its turn comes.
    Turn(&'a str),
    /// It will start when somebody releases it.
    Hold(&'a str),
    /// It asks for what this cluster never gives.
    Limit(&'a str),
    /// It asks for what one of its partitions never gives. Slurm keeps showing that reason while
    /// the job waits for another.
    LimitOfOne(&'a str),
}

impl Listed {
    pub fn has_ended(&self) -> bool {
        ENDED.contains(&self.state.as_str())
    }

    pub fn is_complete(&self) -> bool {
        self.state == "COMPLETED"
    }

    pub fn ran_out_of_memory(&self) -> bool {
        self.state == "OUT_OF_MEMORY"
    }

    /// `PartitionNodeLimit` and `ReqNodeNotAvail` are no limits, since nodes that are down cause
    /// them too.
    pub fn obstacle(&self) -> Option<Obstacle<'_>> {
        const LIMITS_OF_ALL: [&str; 2] = ["InvalidAccount", "DependencyNeverSatisfied"];
        const LIMITS: [&str; 8] = [
            "PartitionTimeLimit",
            "PartitionConfig",
            "BadConstraints",
            "Invalid",
            "PerJob",
            "NotAllowed",
            "MaxMemPerLimit",
            "QOSMin",
        ];
        let reason = self.reason.as_str();
        if self.state != "PENDING" || ["", "None"].contains(&reason) {
            None
        } else if reason.to_lowercase().contains("held") {
            Some(Obstacle::Hold(reason))
        } else if LIMITS_OF_ALL.contains(&reason) {
            Some(Obstacle::Limit(reason))
        } else if !LIMITS.iter().any(|limit| reason.contains(limit)) {
            Some(Obstacle::Turn(reason))
        } else if self.partitions.contains(',') {
            Some(Obstacle::LimitOfOne(reason))
        } else {
            Some(Obstacle::Limit(reason))
        }
    }

    /// Whether each of its partitions is known to allow less time than it asks for.
    pub fn is_too_long_for_all(&self, limits: &TimeLimits) -> bool {
        let is_too_long = |partition: &str| {
            let times = seconds(&self.time_limit).zip(limits.get(partition));
            times.is_some_and(|(asked, &allowed)| asked > allowed)
        };
        self.partitions.split(',').all(is_too_long)
    }
}

/// The seconds that a job may ask for, in each partition that has a limit.
pub type TimeLimits = HashMap<String, u64>;

pub fn time_limits(cluster: Cluster) -> Result<TimeLimits> {
    let printed = call(
        "scontrol",
        cluster,
        ["--all", "--oneliner", "show", "partition"],
    )?;
    let limit = |line: &str| {
        let field = |name| line.split(' ').find_map(|word| word.strip_prefix(name));
        Some((
            field("PartitionName=")?.to_owned(),
            seconds(field("MaxTime=")?)?,
        ))
    };
    Ok(printed.lines().filter_map(limit).collect())
}

/// From `[days-][hours:]minutes:seconds`. `None` for a word such as `UNLIMITED`.
fn seconds(time: &str) -> Option<u64> {
    let parts = time.rsplit(['-', ':']).zip([1, 60, 3600, 86_400]);
    parts
        .map(|(part, unit)| Some(u64::from(part.parse::<u32>().ok()?) * unit))
        .sum()
}

/// Why `sbatch` failed.
#[derive(Debug, PartialEq)]
pub enum Refusal {
    /// There are too many jobs just now.
    Full,
    /// The controller did not answer, and may or may not have taken the job.
    Unanswered,
    /// Asking again would not help.
    Final,
}

impl Refusal {
    pub fn of(error: &anyhow::Error) -> Self {
        const FULL: [&str; 3] = ["maxsubmit", "submitjobs", "temporarily"];
        const UNANSWERED: [&str; 6] = [
            "timed out",
            "unable to contact",
            "zero bytes",
            "connection re",
            "standby mode",
            "unexpected message",
        ];
        let message = error.to_string().to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| message.contains(phrase));
        if says(&FULL) {
            Self::Full
        } else if says(&UNANSWERED) {
            Self::Unanswered
        } else {
            Self::Final
        }
    }
}

/// The most jobs in one array.
pub fn array_limit(cluster: Cluster) -> Result<usize> {
    // `scontrol` takes only one cluster.
    let first = cluster.and_then(|list| list.split(',').next());
    let config = call("scontrol", first, ["show", "config"])?;
    let setting = |name: &str| {
        let rest = config.split_once(name)?.1.trim_start_matches([' ', '=']);
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse::<usize>().ok()
    };
    // The second is among `SchedulerParameters`.
    let limits = ["MaxArraySize", "max_array_tasks"].map(setting);
    let limit = limits.into_iter().flatten().min().unwrap_or(1001);
    ensure!(limit > 0, "this Slurm has job arrays turned off");
    Ok(limit)
}

/// Returns the job's id, and its cluster if Slurm names one.
pub fn submit(arguments: Vec<OsString>) -> Result<(String, Option<String>)> {
    let arguments = ["--parsable".into()].into_iter().chain(arguments);
    let printed = call("sbatch", None, arguments)?;
    // A site's wrapper may print a notice first.
    let answer = printed.trim().lines().last().unwrap_or_default();
    Ok(match answer.split_once(';') {
        Some((id, cluster)) => (id.to_owned(), Some(cluster.to_owned())),
        None => (answer.to_owned(), None),
    })
}

/// Slurm forgets a job some minutes after it ends. Asking for its name then gives nothing, where
/// asking for its id would be an error.
pub fn list(cluster: Cluster, names: &[&str]) -> Result<Queue> {
    // With one user, the controller sends only that user's jobs. `--me` needs Slurm 20.02.
    let user = format!("--user={}", rustix::process::getuid().as_raw());
    let names = format!("--name={}", names.join(","));
    let format = "--format=%j|%K|%i|%T|%r|%P|%l";
    let flags = [
        "--noheader",
        "--all",
        "--array",
        "--states=all",
        format,
        &user,
        &names,
    ];
    Ok(parse_queue(&call("squeue", cluster, flags)?))
}

fn parse_queue(printed: &str) -> Queue {
    let parse = |line: &str| {
        let mut fields = line.trim().split('|').map(str::to_owned);
        let place = (fields.next()?, fields.next()?.parse().ok()?);
        let job = Listed {
            id: fields.next()?,
            state: fields.next()?,
            reason: fields.next()?,
            partitions: fields.next().unwrap_or_default(),
            time_limit: fields.next().unwrap_or_default(),
        };
        Some((place, job))
    };
    printed.lines().filter_map(parse).collect()
}

pub fn cancel(cluster: Cluster, name: &str) -> Result<()> {
    call("scancel", cluster, ["--quiet", &format!("--name={name}")]).map(drop)
}

pub fn cancel_pending(cluster: Cluster, name: &str) -> Result<()> {
    let flags = ["--quiet", &format!("--name={name}"), "--state=PENDING"];
    call("scancel", cluster, flags).map(drop)
}

fn call(
    program: &str,
    cluster: Cluster,
    arguments: impl IntoIterator<Item = impl Into<OsString>>,
) -> Result<String> {
    let mut command = Command::new(program);
    command.args(cluster.map(|name| format!("--clusters={name}")));
    command.args(arguments.into_iter().map(Into::into));
    // In a group of its own, Ctrl-C cannot end it between submitting a job and saying so.
    command.stdin(Stdio::null()).process_group(0);
    // Such defaults could hide our jobs, or stop to ask a question.
    for (name, _) in std::env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("SQUEUE_") || text.starts_with("SCANCEL_") {
            command.env_remove(&name);
        }
    }
    for (name, _) in VARIABLES {
        command.env_remove(name);
    }
    let output = command.output();
    let output = output.with_context(|| format!("cannot start Slurm's `{program}`"))?;
    let [stdout, stderr] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    let complaint = if stderr.is_empty() { &stdout } else { &stderr };
    ensure!(
        output.status.success(),
        "`{program}` failed: {}",
        complaint.trim().replace('\n', "; ")
    );
    Ok(stdout.into_owned())
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    #[test]
    fn a_queue_gives_each_jobs_obstacle() {
        let queue = parse_queue(
            "CLUSTER: x\n\
             a|0|17_0|RUNNING|None\n\
             a|1|17_1|PENDING|Priority\n\
             a|2|17_2|PENDING|launch failed requeued held\n\
             a|3|17_3|PENDING|QOSMaxWallDurationPerJobLimit\n\
             a|4|17_4|PENDING|QOSMaxJobsPerUserLimit\n\
             a|5|17_5|CANCELLED|PartitionTimeLimit\n",
        );
        let obstacles = Vec::from_iter((0..6).map(|index| queue[&("a".into(), index)].obstacle()));
        let expected = [
            None,
            Some(Obstacle::Turn("Priority")),
            Some(Obstacle::Hold("launch failed requeued held")),
            Some(Obstacle::Limit("QOSMaxWallDurationPerJobLimit")),
            Some(Obstacle::Turn("QOSMaxJobsPerUserLimit")),
            None,
        ];
        assert_eq!(obstacles, expected);
    }

    #[test]
    fn a_job_is_too_long_only_if_it_is_so_for_every_partition() {
        let limits = TimeLimits::from([("a".into(), 300), ("b".into(), 86_400)]);
        for (job, expected) in [
            ("a,b|30:00", false),
            ("a,b|1-00:00:00", false),
            ("a,b|1-00:01:00", true),
            ("a,unlimited|9-00:00:00", false),
            ("a,b|NOT_SET", false),
        ] {
            let queue = parse_queue(&format!("x|0|1_0|PENDING|PartitionTimeLimit|{job}"));
            let listed = &queue[&("x".into(), 0)];
            assert_eq!(listed.is_too_long_for_all(&limits), expected, "{job}");
        }
    }

    #[test]
    fn only_passing_refusals_are_waited_out() {
        let policy = "Job violates accounting/QOS policy (job submit limit, user's size and/or \
                      time limits)";
        let of = |cause: &str| Refusal::of(&anyhow!("{cause}; {policy}"));
        assert_eq!(of("QOSMaxSubmitJobPerUserLimit"), Refusal::Full);
        assert_eq!(of("AssocGrpSubmitJobsLimit"), Refusal::Full);
        assert_eq!(
            of("Socket timed out on send/recv operation"),
            Refusal::Unanswered
        );
        assert_eq!(of("QOSMaxWallDurationPerJobLimit"), Refusal::Final);
    }
}
