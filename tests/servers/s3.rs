use std::io::Read;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::project::{Printed, Project, STUDY, files, peak_memory, wait_until};

fn setting(name: &str) -> String {
    std::env::var(format!("RESPLINE_TEST_{name}")).expect("run this under tests/servers.sh")
}

/// Where the servers keep `s3://bucket/<folder>`.
fn served(folder: &str) -> PathBuf {
    PathBuf::from(setting("SERVED")).join("bucket").join(folder)
}

fn signed(project: &Project, line: &str) -> Command {
    let mut command = project.command(line);
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("AWS_ENDPOINT_URL", setting("S3"));
    command
        .env("AWS_ACCESS_KEY_ID", "test-key-id")
        .env("AWS_SECRET_ACCESS_KEY", "test-secret");
    command
}

#[track_caller]
fn ok(project: &Project, line: &str) -> Printed {
    Printed::of(&mut signed(project, line)).expecting(0, line)
}

#[test]
#[ignore = "needs an S3 and an HTTP server; see tests/servers.sh"]
fn a_reader_trains_nothing_from_a_bucket_or_over_http() {
    let author = Project::new(STUDY);
    author.ok("run");
    assert!(
        ok(&author, "push --remote s3://bucket/study --json").json()["blobs"].as_u64() > Some(20)
    );
    assert_eq!(
        ok(&author, "push --remote s3://bucket/study --json").json()["blobs"],
        0
    );
    let http = format!("{}/bucket/study", setting("HTTP"));
    for remote in ["s3://bucket/study", &http] {
        let reader = Project::new(STUDY);
        assert_eq!(
            ok(&reader, &format!("run figure --remote {remote} --json")).json()["ran"],
            0
        );
        assert!(reader.files("reports") == author.files("reports"));
        assert_eq!(
            reader.files("cache/v1/blobs").len(),
            author.files("reports").len()
        );
        assert_eq!(
            ok(&reader, &format!("run --remote {remote} --json")).json()["ran"],
            0
        );
        reader.ok("verify");
    }
    author
        .exits(1, &format!("push --remote {http}"))
        .says("is read-only");
    assert!(
        files(&served("study"))
            .values()
            .all(|bytes| !String::from_utf8_lossy(bytes).contains("test-secret"))
    );
}

#[test]
#[ignore = "needs an S3 server; see tests/servers.sh"]
fn a_push_that_is_cut_off_leaves_a_usable_remote() {
    let pipeline = "stages: {many: {cmd: 'seq $i 20000 > $out/a; echo $i > $out/b', matrix: {i: 0..400}, publish: out}}";
    let (author, reader) = (Project::new(pipeline), Project::new(pipeline));
    author.ok("run");
    let mut push = signed(&author, "push --remote s3://bucket/cut")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| {
        served("cut/v1/records")
            .read_dir()
            .is_ok_and(|folders| folders.count() >= 10)
    });
    push.kill().unwrap();
    push.wait().unwrap();
    let printed = ok(&reader, "run --remote s3://bucket/cut --json");
    assert!(
        printed.json()["cached"].as_u64() >= Some(1) && printed.json()["ran"].as_u64() >= Some(1),
        "{}",
        printed.stdout
    );
    assert!(
        !printed.stderr.contains("blob ") && reader.files("out") == author.files("out"),
        "{}",
        printed.stderr
    );
    ok(&author, "push --remote s3://bucket/cut");
    assert_eq!(
        ok(
            &Project::new(pipeline),
            "run --remote s3://bucket/cut --json"
        )
        .json()["ran"],
        0
    );
}

#[test]
#[ignore = "needs an S3 server; see tests/servers.sh"]
fn wrong_credentials_are_an_error_that_does_not_show_them() {
    let project = Project::new(STUDY);
    let mut command = signed(&project, "run --remote s3://bucket/study");
    let printed = Printed::of(
        command
            .env("AWS_ACCESS_KEY_ID", "other-id")
            .env("AWS_SECRET_ACCESS_KEY", "other-secret"),
    );
    let printed = printed.expecting(1, "run");
    assert!(
        !printed
            .says("cannot use the remote")
            .stderr
            .contains("other-")
            && !project.path("reports").exists()
    );
}

#[test]
#[ignore = "needs an S3 and an HTTP server; see tests/servers.sh"]
fn a_large_blob_goes_up_in_parts_and_comes_back_in_little_memory() {
    let pipeline = "stages: {a: {cmd: 'seq 30000000 > $out/f'}}";
    let author = Project::new(pipeline);
    author.ok("run");
    let size = author.json("lineage a")["tasks"][0]["outputs"][0]["size"].clone();
    assert!(size.as_u64() > Some(250_000_000));
    let peak = peak_memory(&mut signed(&author, "push --remote s3://bucket/large"));
    assert!(peak < 100 << 20, "the push took {peak} bytes");
    for remote in [
        "s3://bucket/large".to_owned(),
        format!("{}/bucket/large/", setting("HTTP")),
    ] {
        let reader = Project::new(pipeline);
        let peak = peak_memory(&mut signed(&reader, &format!("pull a --remote {remote}")));
        assert!(peak < 100 << 20, "the pull took {peak} bytes");
        assert_eq!(reader.json("verify")["store"]["blobs"], 1);
    }
}

#[test]
#[ignore = "needs an S3 server; see tests/servers.sh"]
fn the_first_result_under_a_key_stays_in_a_bucket() {
    let pipeline = "stages: {a: {cmd: 'echo $out > $out/f', publish: out}}";
    let [first, second, reader] = [pipeline; 3].map(Project::new);
    first.ok("run");
    second.ok("run");
    ok(&first, "push --remote s3://bucket/clash");
    Printed::of(&mut signed(&second, "push --remote s3://bucket/clash"))
        .expecting(1, "push")
        .says("the remote keeps the other results");
    ok(&reader, "run --remote s3://bucket/clash");
    assert_eq!(reader.read("out/f"), first.read("out/f"));
}

/// Relays to the server at `url`, and ends each connection after `bytes` of its answers. Returns
/// its own URL.
fn through_a_bad_line(url: &str, bytes: u64) -> String {
    let server = url.trim_start_matches("http://").to_owned();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for client in listener.incoming() {
            let (client, server) = (client.unwrap(), TcpStream::connect(&server).unwrap());
            let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
            std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            std::thread::spawn(move || {
                std::io::copy(&mut server.take(bytes), &mut &client).ok();
                client.shutdown(Shutdown::Both)
            });
        }
    });
    url
}

#[test]
#[ignore = "needs an S3 and an HTTP server; see tests/servers.sh"]
fn a_download_over_a_line_that_keeps_breaking_is_resumed() {
    let pipeline = "stages: {a: {cmd: 'seq 1000000 > $out/f', publish: out}}";
    let author = Project::new(pipeline);
    author.ok("run");
    ok(&author, "push --remote s3://bucket/resumed");
    let [s3, http] = ["S3", "HTTP"].map(|name| through_a_bad_line(&setting(name), 1 << 20));
    for remote in ["s3://bucket/resumed", &format!("{http}/bucket/resumed")] {
        let reader = Project::new(pipeline);
        let mut run = signed(&reader, &format!("run --remote {remote}"));
        run.env("RESPLINE_PATIENCE", "20");
        Printed::of(run.env("AWS_ENDPOINT_URL", &s3))
            .expecting(0, remote)
            .says("a download was cut off")
            .says("0 ran, 1 cached");
        assert!(reader.files("out") == author.files("out"));
    }
}
