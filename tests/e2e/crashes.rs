use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, Stdio};
use std::time::Instant;

use crate::project::{Project, STUDY, wait_until};

/// Commands that take their time over writing, and many published files.
const COMMANDS: &str = "  lines:
    matrix: {i: 0..12}
    cmd: for j in 1 2 3; do echo $i $j >> $out/lines.txt; sleep 0.002; done
    publish: reports/lines
  joined: {inputs: {parts: lines}, gather: all, cmd: 'cat $parts/*/lines.txt > $out/all.txt', publish: reports/joined}
";

/// `RESPLINE_KILLS` sets the number of kills.
#[test]
fn a_run_killed_at_any_moment_resumes_to_the_same_bytes() {
    let kills = std::env::var("RESPLINE_KILLS").map_or(20, |count| count.parse().unwrap());
    let pipeline = format!("{STUDY}{COMMANDS}");
    let undisturbed = Project::new(&pipeline);
    let clock = Instant::now();
    undisturbed.ok("run");
    let (mut span, expected) = (
        clock.elapsed(),
        (
            undisturbed.files("reports"),
            undisturbed.files("cache/v1/blobs"),
        ),
    );
    let (mut random, mut killed) = (fastrand::Rng::with_seed(0), 0);
    while killed < kills {
        let (project, scratch) = (Project::new(&pipeline), tempfile::tempdir().unwrap());
        let mut child = project
            .command("run")
            .env("TMPDIR", scratch.path())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        std::thread::sleep(span.mul_f64(random.f64()));
        child.kill().unwrap();
        if child.wait().unwrap().signal().is_none() {
            // It had finished, so the machine is less busy than it was.
            span = span.mul_f64(0.95);
            continue;
        }
        killed += 1;
        for (name, bytes) in project
            .files("reports")
            .iter()
            .filter(|(name, _)| !name.ends_with(".respline-partial"))
        {
            assert!(
                *bytes == expected.0[name],
                "{name} was published half written"
            );
        }
        project.ok("run");
        assert!((project.files("reports"), project.files("cache/v1/blobs")) == expected);
        project.ok("verify");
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

/// Runs respline under `sh`, after `limits`.
fn limited(project: &Project, limits: &str, line: &str) -> (Option<i32>, String) {
    let script = format!("{limits}; exec \"$0\" {line}");
    let output = Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_respline")])
        .current_dir(project.path(""))
        .output()
        .unwrap();
    (
        output.status.code(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

#[test]
fn writes_that_fail_lose_nothing() {
    let project = Project::new(STUDY);
    project.ok("run");
    let reports = project.files("reports");
    project.edit("steps: 200", "steps: 300");
    // A cap on the size of files fails a write part of the way through, as a full disk does.
    let (code, stderr) = limited(&project, "trap '' XFSZ; ulimit -f 8", "run");
    assert!(
        code == Some(1) && stderr.contains("cannot write to the cache: File too large"),
        "{stderr}"
    );
    assert!(project.files("reports") == reports && project.files("cache/tmp").is_empty());
    project.ok("verify");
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
        let (code, stderr) = limited(&project, caps, "run");
        assert!(
            code == Some(2) && stderr.contains(part),
            "{code:?} {stderr}"
        );
    }
    let many = Project::new("stages: {a: {matrix: {i: 0..100000}, cmd: 'true'}}");
    assert!(
        limited(&many, caps, "run --dry-run")
            .1
            .contains("up to 100000 to run")
    );
}
