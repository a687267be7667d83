use std::process::{Child, Command, Stdio};

use crate::project::{Printed, Project, finish, link_quick_papers_cache, signal, wait_until};

const RUN: &str = "run --executor slurm --json";

/// Each task notes its job in `starts`, and then waits for the file `go`.
fn gated(tasks: usize) -> Project {
    let project = Project::new("");
    project.write("starts", "");
    let (starts, go) = (project.path("starts"), project.path("go"));
    let pipeline = format!(
        r#"stages:
  work:
    cmd: |
      echo "$i $(tr '\0' '\n' < /proc/$PPID/environ | sed -n 's/^SLURM_JOB_ID=//p')" >> {starts:?}
      until [ -e {go:?} ]; do sleep 0.05; done
      echo $((i * i)) > "$out/square"
    matrix: {{i: 0..{tasks}}}
    watch: false
  all: {{cmd: 'cat "$work"/*/square > "$out/all"', inputs: {{work: work}}, gather: all, publish: out}}"#
    );
    project.write("pipeline.yaml", pipeline);
    project
}

fn start(project: &Project, flags: &str) -> Child {
    project
        .command(&format!("{RUN} {flags}"))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

/// Waits for this many starts, and gives their jobs.
fn jobs(project: &Project, count: usize) -> Vec<String> {
    wait_until(|| project.read("starts").lines().count() >= count);
    project
        .read("starts")
        .lines()
        .map(|line| line.split_once(' ').unwrap().1.to_owned())
        .collect()
}

fn slurm(line: &str) -> String {
    let words: Vec<_> = line.split(' ').collect();
    Printed::of(Command::new(words[0]).args(&words[1..]))
        .expecting(0, line)
        .stdout
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn the_quick_paper_has_the_bytes_of_a_local_run() {
    let [local, cluster] = [(); 2].map(|()| Project::initialised("--paper"));
    link_quick_papers_cache(&local);
    local.ok("run --profile quick");
    let printed = cluster.ok(&format!("{RUN} --profile quick"));
    assert!(
        printed.stderr.contains("submitted")
            && !Command::new("sacct").output().unwrap().status.success()
    );
    let [mut local, mut cluster] =
        [local, cluster].map(|project| project.files("reports/variants/quick"));
    for files in [&mut local, &mut cluster] {
        files.retain(|name, _| name.starts_with("figures/") || name.starts_with("tables/claims"));
    }
    assert!(local.len() > 200 && local == cluster);
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn ten_thousand_tasks_take_a_few_calls() {
    let project = Project::new("stages: {many: {cmd: 'echo $i > $out/i', matrix: {i: 0..10000}}}");
    let printed = project.ok(RUN);
    assert_eq!(printed.json()["ran"], 10_000);
    // The 64 jobs do not fit into one array of 40.
    assert!(
        (2..=6).contains(&printed.stderr.matches("submitted").count()),
        "{}",
        printed.stderr
    );
    assert!(project.files("cache/slurm").is_empty());
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn a_cancelled_job_is_tried_again() {
    let project = gated(2);
    let driver = start(&project, "--max-jobs 1");
    slurm(&format!("scancel {}", jobs(&project, 1)[0]));
    jobs(&project, 2);
    project.write("go", "");
    finish(driver, 0).says("ended as CANCELLED");
    assert_eq!(project.read("out/all"), "0\n1\n");
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn a_job_that_keeps_being_killed_is_reported_with_its_log() {
    let project = Project::new(
        "stages: {fatal: {cmd: 'kill -9 $PPID', matrix: {i: [7]}}, fine: {cmd: 'true'}, wrong: {cmd: 'echo no >&2; exit 3'}}",
    );
    let printed = project.exits(1, &format!("{RUN} --retries 1 --max-jobs 1 --keep-going"));
    printed
        .says("ended as FAILED, on try 2; its log ends:")
        .says("running fatal (i=7)")
        .says("exit status: 3");
    assert_eq!(
        (&printed.json()["ran"], &printed.json()["failed"]),
        (&1.into(), &2.into())
    );
    assert!(
        project.ok("log fatal").stdout.contains("ended as FAILED")
            && project.ok("log wrong").stdout.contains("no\n")
    );
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn a_killed_drivers_jobs_are_adopted_and_nothing_runs_twice() {
    let project = gated(4);
    let mut driver = start(&project, "--max-jobs 2");
    jobs(&project, 2);
    driver.kill().unwrap();
    driver.wait().unwrap();
    let mut driver = project.command(RUN);
    let driver = driver
        .stdout(Stdio::piped())
        .stderr(std::fs::File::create(project.path("said")).unwrap())
        .spawn()
        .unwrap();
    wait_until(|| project.read("said").contains("from an earlier run"));
    project.write("go", "");
    finish(driver, 0);
    assert_eq!(
        (project.read("out/all").as_str(), jobs(&project, 4).len()),
        ("0\n1\n4\n9\n", 4)
    );
    assert_eq!(
        project.read("said").matches("submitted").count(),
        1,
        "only the gather is new"
    );
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn a_job_is_watched_as_a_local_task_is() {
    let project = Project::knowing_its_path(
        "stages: {a: {files: [src], cmd: 'cat src/read HERE/undeclared > $out/x', publish: out}}",
    );
    for name in ["src/read", "src/unread", "undeclared"] {
        project.write(name, "1");
    }
    let ran = || project.ok(RUN).json()["ran"].clone();
    assert_eq!(ran(), 1);
    project.write("src/unread", "2");
    assert_eq!(ran(), 0);
    project.write("undeclared", "2");
    assert_eq!(ran(), 1);
    assert_eq!(project.read("out/x"), "12");
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn ctrl_c_cancels_the_jobs() {
    let project = gated(2);
    let driver = start(&project, "");
    let jobs = jobs(&project, 2).join(",");
    signal(&driver, "INT");
    finish(driver, 130);
    wait_until(|| slurm(&format!("squeue -h -t all -o %T -j {jobs}")) == "CANCELLED\nCANCELLED\n");
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn resources_and_the_site_reach_slurm_and_no_key() {
    let project = gated(1);
    project.edit(
        "    matrix:",
        "    resources: {threads: 2, memory: 300M, time: 10m}\n    matrix:",
    );
    project.write(
        "slurm.yaml",
        "partition: other\naccount: physics\nflags: --comment=a b; c",
    );
    let driver = start(&project, "--account maths");
    let shown = slurm(&format!("scontrol show job {}", jobs(&project, 1)[0]));
    project.write("go", "");
    finish(driver, 0);
    for part in [
        "Partition=other",
        "Account=maths",
        "CPUs/Task=2",
        "MinMemoryNode=300M",
        "TimeLimit=00:11:00",
        "Comment=a b; c",
    ] {
        assert!(shown.contains(part), "{part} is not in {shown}");
    }
    assert_eq!(project.ran(""), "");
    project
        .exits(1, &format!("{RUN} --force --partition none"))
        .says("invalid partition");
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn workers_see_the_project_as_it_was_and_refuse_other_code() {
    let project = Project::new(
        "stages: {copy: {cmd: 'cat data > $out/data; echo $WORD >> $out/data', files: data, env: WORD, publish: out}}",
    );
    project.write("data", "before\n");
    // The cache's path holds what Slurm and shells treat specially.
    let cache = "it's-$(id)-%j";
    let held = |change: &dyn Fn(&str)| {
        let mut driver = project.command(&format!(
            "{RUN} --sbatch --hold --retries 0 --force --cache {cache}"
        ));
        let driver = driver
            .env("WORD", "a-secret")
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let name = || {
            project
                .path(cache)
                .join("slurm")
                .read_dir()
                .ok()?
                .next()?
                .ok()?
                .file_name()
                .into_string()
                .ok()
        };
        wait_until(|| {
            name().is_some_and(|name| !slurm(&format!("squeue -h -n {name}")).is_empty())
        });
        let name = name().unwrap();
        assert!(
            project
                .files(&format!("{cache}/slurm"))
                .values()
                .all(|bytes| !String::from_utf8_lossy(bytes).contains("a-secret"))
        );
        change(&format!("{cache}/slurm/{name}/manifest.json"));
        slurm(&format!(
            "scontrol release {}",
            slurm(&format!("squeue -h -o %A -n {name}")).trim()
        ));
        driver
    };
    finish(held(&|_| project.write("data", "after\n")), 0);
    assert_eq!(project.read("out/data"), "before\na-secret\n");
    let rebuilt = |manifest: &str| {
        project.write(
            manifest,
            project
                .read(manifest)
                .replace("respline_train\",\"", "respline_train\",\"0"),
        )
    };
    finish(held(&rebuilt), 1).says("other code fingerprints");
    project
        .exits(1, &format!(r"{RUN} --cache back\slash"))
        .says("has no backslash");
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn a_job_that_runs_out_of_time_goes_on_from_its_checkpoint_in_the_next() {
    let project = Project::new(
        "stages: {long: {files: [work.sh], cmd: 'sh work.sh; true', resources: {grace: 10s}, publish: out}}",
    );
    project.write(
        "work.sh",
        "if [ -e $checkpoint/state ]; then cp $checkpoint/state $out; exit; fi
         trap 'sleep 2; echo saved > $checkpoint/state; exit 0' TERM
         while :; do sleep 0.1; done",
    );
    project
        .ok(&format!("{RUN} --sbatch=--time=1 --retries 0"))
        .says("goes on from its checkpoint");
    assert_eq!(project.read("out/state"), "saved\n");
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn a_cancelled_job_has_its_grace_too() {
    let project = Project::knowing_its_path(
        "stages: {long: {files: [work.sh], pass_env: [SLURM_JOB_ID], cmd: 'sh work.sh HERE; true', resources: {grace: 10s}, publish: out}}",
    );
    project.write("starts", "");
    project.write(
        "work.sh",
        "if [ -e $checkpoint/state ]; then cp $checkpoint/state $out; exit; fi
         trap 'trap \"\" TERM; sleep 1; echo saved > $checkpoint/state; exit 0' TERM
         echo 0 $SLURM_JOB_ID >> $1/starts
         while :; do sleep 0.1; done",
    );
    let driver = start(&project, "--retries 0");
    slurm(&format!("scancel {}", jobs(&project, 1)[0]));
    finish(driver, 0);
    assert_eq!(project.read("out/state"), "saved\n");
}

#[test]
#[ignore = "needs Slurm, uv, PyPI and pdflatex; see tests/servers.sh"]
fn the_ml_example_installs_its_environment_once_for_all_its_jobs() {
    let project = Project::initialised("--example ml");
    let printed = project.ok(RUN);
    assert_eq!(printed.stderr.matches("installing `uv.lock`").count(), 1);
    assert!(
        project
            .tool("pdftotext reports/paper.pdf -")
            .contains("data/valve.csv")
    );
    project.ok("verify --rerun");
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn a_job_that_is_too_long_for_one_partition_waits_for_the_other() {
    let project = Project::new("stages: {a: {cmd: 'echo 1 > $out/f', resources: {time: 30m}}}");
    project
        .exits(1, &format!("{RUN} --partition short,brief"))
        .says("can never start (Partition");

    project.write("busy.sh", "#!/bin/sh\nsleep 600\n");
    let script = project.path("busy.sh");
    let flags = "--parsable --exclusive --output=/dev/null";
    let busy = slurm(&format!("sbatch {flags} {}", script.display()));
    wait_until(|| slurm(&format!("squeue -h -o %T -j {}", busy.trim())).trim() == "RUNNING");
    let said = std::fs::File::create(project.path("said")).unwrap();
    let mut command = project.command(&format!("{RUN} --partition brief,main"));
    let driver = command.stdout(Stdio::piped()).stderr(said).spawn().unwrap();
    wait_until(|| project.read("said").contains("(Partition"));
    slurm(&format!("scancel {}", busy.trim()));
    assert_eq!(finish(driver, 0).json()["ran"], 1);
    assert!(project.read("said").contains("and waits for another"));
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn a_sites_type_of_gpu_goes_to_gpu_jobs_only() {
    // The node's A100s have the numbers 2 and 3.
    let pipeline = r#"stages:
  a:
    cmd: &look |
      tr '\0' '\n' < /proc/$PPID/environ | sed -n 's/^SLURM_JOB_GPUS=//p' > $out/job
      echo $CUDA_VISIBLE_DEVICES $threads > $out/task
    resources: {gpu: 2}
    publish: gpu
  b: {cmd: *look, with: {other: 1}, resources: {threads: 2, memory: 10M}, publish: cpu}"#;
    for (variable, flags) in [
        ("", "--sbatch=--gres=gpu:a100:1"),
        ("", "--sbatch=--gpus=a100:1 --sbatch=--mem-per-gpu=10M"),
        (
            "",
            "--sbatch=--gpus-per-node --sbatch=a100:1 --sbatch=--cpus-per-gpu=2",
        ),
        ("gpu:a100:1", ""),
    ] {
        let project = Project::new(pipeline);
        let line = format!("{RUN} {flags}");
        project
            .with_variable("SBATCH_GRES", variable, &line)
            .expecting(0, &line);
        let seen = ["gpu/job", "gpu/task", "cpu/job", "cpu/task"].map(|name| project.read(name));
        assert_eq!(seen, ["2,3\n", "2,3 1\n", "", "2\n"], "{line}");
    }
    Project::new(pipeline)
        .exits(2, &format!("{RUN} --sbatch=--gres=gpu:a100:1,gpu:t4:1"))
        .says("both `a100` and `t4`");
}

#[test]
#[ignore = "needs Slurm; see tests/servers.sh"]
fn a_job_uses_the_cores_that_come_with_its_gpus() {
    let project = Project::knowing_its_path(
        "stages: {a: {cmd: 'cat HERE/cache/slurm/*/0.log > $out/log', resources: {gpu: 2}, publish: out}}",
    );
    project.ok(&format!("{RUN} --sbatch=--cpus-per-gpu=3"));
    assert!(
        project
            .read("out/log")
            .starts_with("this job has 6 cores\n")
    );
}
