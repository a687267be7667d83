use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::project::{Printed, Project, STUDY, noise, wait_until};

/// Commands that take their time over writing, and many published files.
const COMMANDS: &str = "  lines:
    matrix: {i: 0..12}
    cmd: for j in 1 2 3; do echo $i $j >> $out/lines.txt; sleep 0.002; done
    publish: reports/lines
  joined: {inputs: {parts: lines}, gather: all, cmd: 'cat $parts/*/lines.txt > $out/all.txt', publish: reports/joined}
";

/// A large source, a large output that is published, and commands to which it is lent.
const LARGE: &str =
    "  large: {files: [input], cmd: 'cat input input > $out/f', publish: reports/large}
  sums: {inputs: {a: large}, matrix: {i: 0..2}, cmd: 'cksum < $a/f > $out/f', publish: reports/sums}
";
/// A second project, which shares the cache, a task and a published folder with the first.
const NEIGHBOUR: &str = "stages:
  large: {files: [input], cmd: 'cat input input > $out/f'}
  own: {inputs: {a: large}, cmd: 'cp $a/f $out/copy; seq 9 > $out/g', publish: reports/large}
";

/// Two projects, with their user's files in the folders that they publish to.
fn neighbours() -> Project {
    let project = Project::new(&format!("{STUDY}{COMMANDS}{LARGE}"));
    project.write("neighbour.yaml", NEIGHBOUR);
    project.write("input", noise(0, 3 << 20));
    for path in USERS_FILES {
        project.write(&format!("reports/{path}"), path);
    }
    project
}

/// The first is in nobody's way. The others are where a result belongs.
const USERS_FILES: [&str; 3] = ["large/notes.txt", "large/f", "lines/i=3/lines.txt"];
const BOTH: [&str; 2] = ["run", "run -f neighbour.yaml"];

/// `RESPLINE_KILLS` sets the number of kills.
#[test]
fn runs_killed_at_any_moment_lose_nothing_and_resume_to_the_same_bytes() {
    let kills = std::env::var("RESPLINE_KILLS").map_or(20, |count| count.parse().unwrap());
    let finish = |project: &Project| {
        for child in BOTH.map(|line| project.start(line)) {
            Printed::from(child.wait_with_output().unwrap()).expecting(0, "run");
        }
        (project.files("reports"), project.files("cache/v1/blobs"))
    };
    let undisturbed = neighbours();
    let clock = Instant::now();
    let expected = finish(&undisturbed);
    let mut span = clock.elapsed();
    let mut random = fastrand::Rng::with_seed(0);
    let mut killed = 0;
    while killed < kills {
        let project = neighbours();
        let scratch = tempfile::tempdir().unwrap();
        let scratch = scratch.path().display();
        let children = BOTH.map(|line| project.start(&format!("{line} --scratch {scratch}")));
        std::thread::sleep(span.mul_f64(random.f64()));
        let was_running = children.map(|mut child| {
            child.kill().unwrap();
            child.wait().unwrap().signal().is_some()
        });
        if !was_running.contains(&true) {
            // They had finished, so the machine is less busy than it was.
            span = span.mul_f64(0.95);
            continue;
        }
        killed += 1;
        let mut left = project.files("reports");
        left.retain(|name, _| !name.ends_with(".respline-partial"));
        for (name, bytes) in &left {
            let is_users = bytes == name.as_bytes();
            assert!(
                is_users || *bytes == expected.0[name],
                "{name} was published half written"
            );
        }
        for path in USERS_FILES {
            assert!(
                left.values().any(|bytes| bytes == path.as_bytes()),
                "{path} is lost"
            );
        }
        assert!(finish(&project) == expected);
        project.has_intact_cache();
    }
}

#[test]
fn a_task_killed_while_writing_publishes_nothing() {
    let project =
        Project::new("stages: {a: {cmd: 'echo half > $out/f; kill -9 $$', publish: out}}");
    project.exits(1, "run").says("signal: 9");
    assert!(!project.path("out").exists() && project.files("cache/v1/records").is_empty());
}

#[test]
fn two_runs_share_a_cache_and_each_task_runs_once() {
    let project = Project::new("");
    let tally = project.path("tally").display().to_string();
    project.write("pipeline.yaml", format!("stages: {{a: {{matrix: {{i: 0..30}}, cmd: 'echo $i >> {tally}; sleep 0.02; echo $i > $out/f', publish: out}}}}"));
    let start = || {
        project
            .command("run")
            .stderr(Stdio::null())
            .spawn()
            .unwrap()
    };
    let first = start();
    wait_until(|| project.path("tally").exists());
    for mut child in [first, start(), start()] {
        assert!(child.wait().unwrap().success());
    }
    assert_eq!(
        (
            project.read("tally").lines().count(),
            project.files("out").len()
        ),
        (30, 30)
    );
    project.ok("verify");
}

#[test]
fn writes_that_fail_lose_nothing() {
    let project = Project::new(STUDY);
    project.ok("run");
    let reports = project.files("reports");
    project.edit("steps: 200", "steps: 300");
    // A cap on the size of files fails a write part of the way through, as a full disk does.
    let printed = project
        .under("trap '' XFSZ; ulimit -f 8", "run")
        .expecting(1, "run");
    printed.says("cannot write to the cache: File too large");
    assert!(project.files("reports") == reports && project.files("cache/tmp").is_empty());
    project.has_intact_cache();
    assert_eq!(project.ran(""), "network:8 errors:8 slopes:2 figure:1");
}

#[test]
fn a_read_only_cache_serves_what_it_has_and_says_what_it_cannot_do() {
    let project = Project::new(STUDY);
    project.ok("run");
    std::fs::remove_dir_all(project.path("reports")).unwrap();
    std::fs::copy(env!("CARGO_BIN_EXE_respline"), project.path("respline")).unwrap();
    let chmod = |mode: &str, path: &str| {
        assert!(
            Command::new("chmod")
                .args(["-R", mode])
                .arg(project.path(path))
                .status()
                .unwrap()
                .success()
        )
    };
    chmod("a+rwX", "");
    chmod("a-w", "cache");
    let run = |line: &str| {
        let mut command = Command::new("sh");
        // Permissions do not bind root.
        if rustix::process::geteuid().is_root() {
            command.uid(65534).gid(65534);
        }
        let output = command
            .args(["-c", &format!("./respline {line}")])
            .current_dir(project.path(""))
            .output()
            .unwrap();
        (
            output.status.code(),
            String::from_utf8(output.stderr).unwrap(),
        )
    };
    let (served, refused) = (run("run"), run("run --set steps=1"));
    chmod("u+w", "cache");
    assert!(
        served.0 == Some(0) && project.path("reports/figures/study/figure.svg").exists(),
        "{served:?}"
    );
    assert!(
        refused.0 == Some(1)
            && refused.1.contains("as the cache")
            && refused.1.contains("Permission denied"),
        "{refused:?}"
    );
}

#[test]
fn limits_refuse_under_a_cap_on_memory_and_time() {
    let caps = "ulimit -v 2000000; ulimit -t 20";
    let aliases: String = (1..40)
        .map(|i| format!("  p{i}: &p{i} [*p{0}, *p{0}, *p{0}]\n", i - 1))
        .collect();
    for (pipeline, part) in [
        (
            STUDY.replace("[40, 160]", "[1e7]"),
            "of memory, and this run has",
        ),
        (
            STUDY.replace("[40, 160]", "1..900000"),
            "more tasks than the limit",
        ),
        (format!("params:\n  p0: &p0 1\n{aliases}"), "pipeline.yaml:"),
        (
            format!("params: {{a: {}}}", "{a: ".repeat(100_000)),
            "pipeline.yaml:",
        ),
        (
            "stages: {a: {uses: dataset, with: {file: huge}}}".to_owned(),
            "larger than the limit",
        ),
        (
            "stages: {a: {uses: dataset, with: {file: /dev/zero}}}".to_owned(),
            "not an ordinary file",
        ),
        ("include: /dev/zero".to_owned(), "larger than the limit"),
    ] {
        let project = Project::new(&pipeline);
        std::fs::File::create(project.path("huge"))
            .unwrap()
            .set_len(50 << 30)
            .unwrap();
        project.under(caps, "run").expecting(2, "run").says(part);
    }
    let many = Project::new("stages: {a: {matrix: {i: 0..100000}, cmd: 'true'}}");
    many.under(caps, "run --dry-run")
        .says("up to 100000 to run");
}
