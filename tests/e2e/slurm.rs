//! The Slurm driver, against the scripts in slurm_stubs/. tests/servers has a real Slurm.

use std::fs;
use std::process::{Child, Command, Stdio};

use crate::project::{Printed, Project, finish, repository, signal, wait_until};

/// Its stages ask for different things, so they go in two arrays. Each task counts its runs.
const TWO_ARRAYS: &str = "stages:
  a: {env: [STUB], matrix: {i: 0..2}, cmd: 'sleep 0.3; echo a$i >> $STUB/tally'}
  b: {env: [STUB], matrix: {i: 0..2}, cmd: 'echo b$i >> $STUB/tally', resources: {threads: 2}}";
const ONE_TASK: &str = "stages: {a: {cmd: 'echo done > $out/f', publish: out}}";

struct Cluster(Project);

impl Cluster {
    /// `hooks` are files for the stubs, with their contents.
    fn new(pipeline: &str, hooks: &[(&str, &str)]) -> Self {
        let project = Project::new(pipeline);
        project.write("stub/calls", "");
        for (name, text) in hooks {
            project.write(&format!("stub/{name}"), text);
        }
        Self(project)
    }

    fn start_program(&self, mut command: Command, flags: &str) -> Child {
        let stubs = repository("tests/e2e/slurm_stubs");
        let path = format!("{}:{}", stubs.display(), std::env::var("PATH").unwrap());
        command
            .args(["run", "--executor", "slurm"])
            .args(flags.split_whitespace());
        command
            .current_dir(self.0.path(""))
            .env("PATH", path)
            .env("STUB", self.0.path("stub"));
        command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    }

    fn start(&self, flags: &str) -> Child {
        self.start_program(self.0.command(""), flags)
    }

    #[track_caller]
    fn run(&self, code: i32, flags: &str) -> Printed {
        finish(self.start(flags), code)
    }

    fn calls(&self, program: &str) -> Vec<String> {
        let calls = self.0.read("stub/calls");
        let own = calls.lines().filter(|line| line.starts_with(program));
        own.map(str::to_owned).collect()
    }

    fn let_jobs_start(&self) {
        fs::remove_file(self.0.path("stub/pending")).unwrap();
    }

    #[track_caller]
    fn assert_ran_once_each(&self, expected: &[&str]) {
        let tally = self.0.read("stub/tally");
        let mut lines = Vec::from_iter(tally.lines());
        lines.sort();
        assert_eq!(lines, expected);
        assert_eq!(self.calls("scancel"), [""; 0]);
    }
}

fn refusal(message: &str) -> String {
    format!("echo 'sbatch: error: {message}' >&2; exit 1")
}

#[test]
fn a_full_queue_is_waited_out_with_smaller_arrays() {
    let full = refusal("QOSMaxSubmitJobPerUserLimit");
    let cluster = Cluster::new(TWO_ARRAYS, &[("before.2", &full)]);
    cluster.run(0, "").says("waiting to submit again");
    cluster.assert_ran_once_each(&["a0", "a1", "b0", "b1"]);
    assert!(cluster.calls("sbatch")[2].contains("--array=0-0"));
    assert!(cluster.0.files("cache/slurm").is_empty());
}

#[test]
fn an_unanswered_submission_is_repeated_only_if_it_was_not_taken() {
    let timeout = refusal("Socket timed out on send/recv operation");
    for (hook, submissions) in [("before.2", 3), ("after.2", 2)] {
        let cluster = Cluster::new(TWO_ARRAYS, &[(hook, &timeout), ("pending", "Priority")]);
        let child = cluster.start("");
        wait_until(|| !cluster.calls("squeue").is_empty());
        cluster.let_jobs_start();
        finish(child, 0);
        cluster.assert_ran_once_each(&["a0", "a1", "b0", "b1"]);
        assert_eq!(cluster.calls("sbatch").len(), submissions);
    }
}

#[test]
fn a_final_refusal_fails_its_own_tasks_only() {
    let cluster = Cluster::new(TWO_ARRAYS, &[("before.2", &refusal("Invalid account"))]);
    cluster
        .run(1, "--keep-going")
        .says("b (i=0) failed")
        .says("Invalid account");
    cluster.assert_ran_once_each(&["a0", "a1"]);
}

#[test]
fn the_cluster_that_sbatch_names_goes_to_squeue_and_scancel() {
    let cluster = Cluster::new(ONE_TASK, &[("cluster", "x"), ("pending", "Priority")]);
    let child = cluster.start("--sbatch=--clusters=x,y");
    wait_until(|| cluster.calls("squeue").len() == 2);
    signal(&child, "TERM");
    finish(child, 130).says("Slurm job 1_0 is waiting: Priority");
    assert_eq!(cluster.calls("sbatch").len(), 1);
    assert!(cluster.calls("scancel")[0].contains("--clusters=x "));
    let user = format!("--user={} ", rustix::process::getuid().as_raw());
    assert!(
        cluster
            .calls("squeue")
            .iter()
            .all(|call| call.contains(&user))
    );
}

#[test]
fn a_job_that_can_never_start_fails_with_its_reason() {
    let cluster = Cluster::new(ONE_TASK, &[("pending", "PartitionTimeLimit")]);
    cluster
        .run(1, "")
        .says("can never start (PartitionTimeLimit)");
    assert_eq!(
        (
            cluster.calls("sbatch").len(),
            cluster.calls("scancel").len()
        ),
        (1, 1)
    );
}

#[test]
fn a_held_job_is_reported_and_runs_after_respline_was_reinstalled() {
    let cluster = Cluster::new(ONE_TASK, &[("pending", "JobHeldUser")]);
    let installed = cluster.0.path("respline");
    // Copied by another process, so that no thread of ours holds it open for writing.
    let mut copy = Command::new("cp");
    assert!(
        copy.arg(env!("CARGO_BIN_EXE_respline"))
            .arg(&installed)
            .status()
            .unwrap()
            .success()
    );
    let child = cluster.start_program(Command::new(&installed), "");
    wait_until(|| cluster.calls("squeue").len() == 2);
    fs::remove_file(&installed).unwrap();
    cluster.0.write("respline", "another version");
    cluster.let_jobs_start();
    finish(child, 0).says("is held (JobHeldUser)");
    assert_eq!(cluster.0.read("out/f"), "done\n");
}

#[test]
fn a_job_out_of_memory_gets_more_or_says_what_to_set() {
    // The command is killed until its job has been submitted for the second time.
    let pipeline = "stages:
  a:
    env: [STUB]
    cmd: test $(grep -c ^sbatch $STUB/calls) = 2 || kill -9 $$
    resources: {memory: 1G}";
    let hooks = [("ending", "[ $id = 2 ] || state=OUT_OF_MEMORY")];
    let cluster = Cluster::new(pipeline, &hooks);
    cluster
        .run(0, "--sbatch=--mem-per-cpu=100M")
        .says("with twice the memory");
    let calls = cluster.calls("sbatch");
    assert!(calls[0].contains("--mem-per-cpu=1024M") && calls[1].contains("--mem-per-cpu=2048M"));
    assert!(!calls[0].contains("--mem="));

    // A program whose child was killed ends with a code of its own.
    let undeclared = pipeline
        .replace("memory: 1G", "")
        .replace("kill -9 $$", "exit 1");
    let cluster = Cluster::new(&undeclared, &hooks);
    cluster
        .run(1, "")
        .says("OUT_OF_MEMORY")
        .says("resources: {memory:");
    let cluster = Cluster::new(pipeline, &[]);
    cluster.run(1, "").says("signal: 9");
    assert_eq!(cluster.calls("sbatch").len(), 1);
}

#[test]
fn a_cluster_gives_the_same_files_as_this_machine() {
    let pipeline = "stages:
  big: {files: [f], matrix: {i: 0..3}, cmd: 'yes $(cat f)$i | head -c 2000000 > $out/f'}
  sums: {inputs: {a: big}, gather: all, cmd: 'cat $a/*/f | cksum > $out/sum', publish: out}";
    let cluster = Cluster::new(pipeline, &[]);
    let here = Project::new(pipeline);
    for project in [&cluster.0, &here] {
        project.write("f", "x");
    }
    cluster.run(0, "");
    here.ok("run");
    assert_eq!(cluster.0.files("out"), here.files("out"));
    assert_eq!(cluster.0.ran(""), "");
}

#[test]
fn a_task_goes_on_from_its_checkpoint_for_as_long_as_it_gets_further() {
    // It needs four jobs. Each ends at the task's time limit, or as Slurm ends one that is out of time.
    for ending in ["sleep 60", "kill -TERM $PPID; sleep 60"] {
        let pipeline = format!(
            "stages:
  a:
    cmd: echo x >> $checkpoint/n; [ $(wc -l < $checkpoint/n) = 4 ] || {{ {ending}; }}; cp $checkpoint/n $out
    resources: {{time: 500ms, grace: 2s}}
    publish: out"
        );
        let cluster = Cluster::new(&pipeline, &[]);
        cluster
            .run(0, "--retries 0")
            .says("goes on from its checkpoint");
        assert_eq!(cluster.0.read("out/n"), "x\nx\nx\nx\n");
        assert!(cluster.calls("sbatch")[3].contains("--signal=B:TERM@2 "));

        let stuck = pipeline.replace(
            "echo x >> $checkpoint/n",
            "test -e $checkpoint/n || echo x > $checkpoint/n",
        );
        let cluster = Cluster::new(&stuck, &[]);
        cluster.run(1, "--retries 0");
        assert_eq!(cluster.calls("sbatch").len(), 2);
    }
}

#[test]
fn a_command_that_is_signalled_before_its_worker_and_exits_with_0_has_no_result() {
    let pipeline = "stages:
  a:
    cmd: |
      if [ -e $checkpoint/half ]; then echo whole > $out/f; exit; fi
      sleep 0.5; touch $checkpoint/half; echo half > $out/f
      setsid sh -c \"sleep 0.05; kill -TERM $PPID\" > /dev/null 2>&1 &
      sleep 0.02
    publish: out";
    let cluster = Cluster::new(pipeline, &[]);
    cluster.run(0, "");
    assert_eq!(cluster.0.read("out/f"), "whole\n");
}

#[test]
fn a_job_has_its_own_gpus_and_passed_variables_and_streams_its_output() {
    let pipeline = "stages:
  a:
    env: [CUDA_VISIBLE_DEVICES]
    pass_env: [STUB]
    resources: {gpu: 1}
    cmd: echo on $CUDA_VISIBLE_DEVICES; test -d $STUB; ! grep -F $STUB $STUB/../cache/slurm/*/*.json";
    let cluster = Cluster::new(pipeline, &[("before.1", "export CUDA_VISIBLE_DEVICES=3")]);
    cluster.run(0, "--stream").says("[a] on 3\n");
}

#[test]
fn a_list_decides_the_tasks_of_later_jobs() {
    let cluster = Cluster::new(crate::fan_out::BY_ROW, &[]);
    cluster.0.write("subjects.csv", crate::fan_out::SUBJECTS);
    cluster.run(0, "");
    assert_eq!(cluster.0.cells("all", &["score"]), "30.5 40.5");
}

#[test]
fn an_optional_stage_whose_tool_a_node_lacks_is_skipped() {
    let pipeline = "stages:
  a: {optional: true, cmd: no-such-tool}
  b: {cmd: 'echo done > $out/f', publish: out}";
    let cluster = Cluster::new(pipeline, &[]);
    cluster
        .run(0, "")
        .says("`a`, and all after it: it needs `no-such-tool`");
    assert_eq!(cluster.0.read("out/f"), "done\n");
    cluster.0.edit("optional: true, ", "");
    cluster.run(1, "").says("no-such-tool: command not found");
}

#[test]
fn a_failed_command_is_retried_in_another_job() {
    let pipeline = "stages:
  a:
    env: [STUB]
    cmd: 'echo >> $STUB/tally; n=$(wc -l < $STUB/tally); echo try$n; [ $n = 3 ]'
    resources: {retries: 2}";
    for flags in ["", "--keep-going"] {
        let cluster = Cluster::new(pipeline, &[]);
        cluster.run(0, flags).says("a: try 2 of 3 failed");
        assert_eq!(cluster.calls("sbatch").len(), 3);
        let stub = cluster.0.path("stub");
        let log = cluster
            .0
            .with_variable("STUB", stub.to_str().unwrap(), "log a");
        log.prints("try1").prints("try2").prints("try3");
    }
}
