//! Remotes that need no server: folders and archives. tests/servers has the others.

use std::io::ErrorKind;
use std::net::TcpListener;

use crate::project::{Printed, Project, STUDY};

/// An author who has pushed, and the flag that names the remote.
fn pushed() -> (Project, String) {
    let author = Project::new(STUDY);
    author.ok("run");
    author.ok("push --remote shared");
    let flag = format!("--remote {}", author.path("shared").display());
    (author, flag)
}

/// The remote's path of a task's record, and of its first output.
fn stored(author: &Project, task: &str) -> [String; 2] {
    let lineage = author.json(&format!("lineage {task}"));
    let task = lineage["tasks"].as_array().unwrap().last().unwrap();
    [
        ("records", &task["key"]),
        ("blobs", &task["outputs"][0]["hash"]),
    ]
    .map(|(shelf, hash)| {
        let hash = hash.as_str().unwrap();
        format!("shared/v1/{shelf}/{}/{hash}", &hash[..2])
    })
}

const NETWORK: &str = "network --where function=sine --where width=40 --where seed=0";

#[test]
fn a_reader_downloads_only_what_one_figure_or_one_audit_needs() {
    let ((author, remote), reader) = (pushed(), Project::new(STUDY));
    assert_eq!(reader.ran(&format!("figure {remote}")), "");
    let figure = author.files("reports");
    assert!(reader.files("reports") == figure);
    assert_eq!(reader.files("cache/v1/blobs").len(), figure.len());
    assert_eq!(reader.ran("figure"), "");
    assert_eq!(reader.json("lineage figure"), author.json("lineage figure"));
    reader
        .exits(1, &format!("show {NETWORK}"))
        .says("`--remote` may fetch it");
    assert_eq!(
        reader.rows(&format!("{NETWORK} {remote}")),
        author.rows(NETWORK)
    );
    assert_eq!(reader.files("cache/v1/blobs").len(), figure.len() + 1);
    reader.ok("gc --keep-runs 0");
    reader.ok("verify");

    reader.edit("panels: function", "series: function");
    assert_eq!(reader.ran(&format!("figure {remote}")), "figure:1");
    // Without the remote, what was never fetched is computed.
    reader.ok("run").says("never fetched");
    assert_eq!(reader.rows("network"), author.rows("network"));
}

#[test]
fn pull_fills_the_cache_and_says_what_is_missing() {
    let ((author, remote), reader) = (pushed(), Project::new(STUDY));
    reader.ok(&format!("pull slopes --lineage {remote}"));
    assert_eq!(reader.ran(""), "figure:1");
    reader
        .exits(1, &format!("pull network --set seeds=[5] {remote}"))
        .says("the remote lacks results");
    reader.exits(2, "pull").says("`--remote` is needed");
    reader
        .exits(2, "pull --remote nowhere")
        .says("no remote folder");
    author.write("shared/format", "2\n");
    reader.exits(1, &format!("push {remote}")).says("newer");
    assert_eq!(author.read("shared/format"), "2\n");
}

#[test]
fn a_missing_or_damaged_download_is_computed_again() {
    let (author, remote) = pushed();
    let ([_, blob], [record, _], [_, figure]) = (
        stored(&author, NETWORK),
        stored(&author, "slopes --where function=sine"),
        stored(&author, "figure"),
    );
    let mut bytes = std::fs::read(author.path(&blob)).unwrap();
    bytes[20] ^= 1;
    author.write(&blob, bytes);
    author.write(
        &record,
        author.read(&record).replace("slope.csv", "other.csv"),
    );
    std::fs::remove_file(author.path(&figure)).unwrap();
    let reader = Project::new(STUDY);
    let printed = reader.ok(&format!("run {remote} --json"));
    printed
        .says("fails its hash")
        .says("is missing")
        .says("is damaged");
    assert_eq!(printed.json()["ran"], 3);
    assert!(
        reader.files("reports") == author.files("reports")
            && reader.rows("network") == author.rows("network")
    );
    author.ok("push --remote shared --force");
    assert_eq!(Project::new(STUDY).ran(&remote), "");
}

#[test]
fn a_remote_record_cannot_name_a_path_outside_or_answer_for_another_task() {
    let (author, remote) = pushed();
    let [record, _] = stored(&author, "figure");
    let original = author.read(&record);
    for (from, to) in [
        ("figure.svg", "../../escaped"),
        ("figure.svg", "/tmp/escaped"),
        ("scaling", "curves"),
    ] {
        let body = original.split_once('\n').unwrap().1.replace(from, to);
        author.write(
            &record,
            format!(
                "{{\"format\":1,\"checksum\":\"{}\"}}\n{body}",
                blake3::hash(body.as_bytes())
            ),
        );
        let reader = Project::new(STUDY);
        assert_eq!(reader.ran(&remote), "figure:1");
        assert!(reader.files("reports") == author.files("reports"));
    }
}

#[test]
fn an_archive_holds_a_target_with_its_lineage() {
    let ((author, _), reader) = (pushed(), Project::new(STUDY));
    author.ok("export slopes --where function=sine --archive sine.zip");
    author
        .exits(1, "export figure --archive sine.zip")
        .says("exists");
    let archive = std::fs::read(author.path("sine.zip")).unwrap();
    reader.write("sine.zip", &archive);
    reader.ok("pull --remote sine.zip");
    assert_eq!(reader.ran("slopes --where function=sine"), "");
    assert_eq!(reader.rows(NETWORK), author.rows(NETWORK));
    assert!(reader.ran("").contains("network:4"));
    reader.write("cut.zip", &archive[..archive.len() / 2]);
    reader.exits(1, "pull --remote cut.zip").says("cut short");
}

#[test]
fn without_credentials_no_metadata_service_is_asked() {
    let (project, listener) = (
        Project::new(STUDY),
        TcpListener::bind("127.0.0.1:0").unwrap(),
    );
    let address = format!("http://{}", listener.local_addr().unwrap());
    let mut command = project.command("run --remote s3://bucket/folder");
    command
        .env_clear()
        .env("AWS_ENDPOINT_URL", &address)
        .env("AWS_METADATA_ENDPOINT", &address);
    Printed::of(&mut command)
        .expecting(2, "run")
        .says("no credentials");
    let with_password = address.replace("//", "//me:hunter2@");
    assert!(
        !project
            .exits(2, &format!("pull --remote {with_password}"))
            .stderr
            .contains("hunter2")
    );
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_missing_slurm_or_a_wrong_site_file_is_named() {
    let project = Project::new("stages: {one: {cmd: 'true'}}");
    let mut command = project.command("run --executor slurm");
    Printed::of(command.env("PATH", ""))
        .expecting(1, "run")
        .says("cannot start Slurm's `scontrol`");
    project
        .exits(2, "run --partition main")
        .says("need `--executor slurm`");
    project.write("slurm.yaml", "partiton: main");
    project
        .exits(2, "run --executor slurm")
        .says("slurm.yaml:1")
        .says("`partition`");
}

#[test]
fn the_first_of_two_results_under_one_key_stays_and_the_second_is_told() {
    let pipeline = "stages:
  noisy: {cmd: 'echo $out > $out/f', publish: out}
  steady: {cmd: 'echo 1 > $out/f'}";
    let (first, second) = (Project::new(pipeline), Project::new(pipeline));
    first.ok("run");
    second.ok("run");
    first.ok("push --remote shared");
    let remote = format!("--remote {}", first.path("shared").display());
    let read = || {
        let reader = Project::new(pipeline);
        assert_eq!(reader.ran(&remote), "");
        reader.read("out/f")
    };
    let records = first.files("shared/v1/records");
    for flags in ["--json", "--json --force"] {
        let printed = second.exits(1, &format!("push {remote} {flags}"));
        printed.says("`--replace`").says("\n  noisy, made on ");
        assert_eq!(printed.json()["clashes"], 1);
    }
    assert!(first.files("shared/v1/records") == records);
    assert_eq!(read(), first.read("out/f"));

    second.ok(&format!("push {remote} --replace"));
    assert_eq!(read(), second.read("out/f"));
    let [_, blob] = stored(&second, "noisy");
    std::fs::remove_file(first.path(&blob)).unwrap();
    first.ok("push --remote shared");
    assert_eq!(read(), first.read("out/f"));
}
