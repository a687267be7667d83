//! Remotes behind a small server of our own, on loopback. tests/servers has real ones.

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use zip::write::SimpleFileOptions;

use crate::project::{Printed, Project, finish, signal, wait_until};
use crate::web_server::{Reply, Request, serve};

const PIPELINE: &str = "stages: {a: {cmd: 'seq 1000 > $out/f', publish: out}}";

/// `line` with a bucket at `endpoint` as its remote.
fn with_bucket(project: &Project, line: &str, endpoint: &str) -> Command {
    let mut command = project.command(&format!("{line} --remote s3://bucket/cache"));
    command.env_clear().env("AWS_ENDPOINT", endpoint);
    command.env("PATH", "/usr/bin:/bin");
    command.env("AWS_ACCESS_KEY_ID", "id");
    command.env("AWS_SECRET_ACCESS_KEY", "secret");
    command
}

/// An author who has pushed to `shared` and written `fig.zip`, and the URL that serves both.
fn published() -> (Project, String) {
    let author = Project::new(PIPELINE);
    author.ok("run");
    author.ok("push --remote shared");
    author.ok("export a fig.zip --archive");
    let url = serve(author.path(""), |_| Reply::Whole);
    (author, url)
}

#[test]
fn a_remote_works_however_it_is_written_or_packed() {
    let (author, url) = published();
    let mut zip = zip::ZipWriter::new(fs::File::create(author.path("again.zip")).unwrap());
    let deflate = SimpleFileOptions::DEFAULT.compression_method(zip::CompressionMethod::Deflated);
    for (name, bytes) in author.files("shared") {
        zip.start_file(format!("fig/{name}"), deflate).unwrap();
        zip.write_all(&bytes).unwrap();
    }
    zip.finish().unwrap();
    author.ok("push --remote folder.zip");
    let again = author.path("again.zip").display().to_string();
    let served = ["shared", "shared/", "fig.zip", "again.zip", "folder.zip"];
    for remote in served
        .map(|path| format!("{url}/{path}"))
        .into_iter()
        .chain([again])
    {
        let reader = Project::new(PIPELINE);
        assert_eq!(reader.ran(&format!("--remote {remote}")), "", "{remote}");
        assert_eq!(reader.files("out"), author.files("out"));
    }
}

#[test]
fn a_mistyped_remote_is_an_error_and_nothing_runs() {
    let (author, url) = published();
    let folder = author.path("out").display().to_string();
    for remote in [format!("{url}/shard"), format!("{url}/fog.zip"), folder] {
        let reader = Project::new(PIPELINE);
        reader
            .exits(1, &format!("run --remote {remote}"))
            .says("it holds no cache");
        assert!(!reader.path("out").exists());
    }
}

#[test]
fn a_push_does_not_overwrite_a_strangers_file_called_format() {
    let (author, _) = published();
    author.write("notes/format", "A4, two columns");
    author
        .exits(1, "push --remote notes")
        .says("is not respline's");
    assert_eq!(author.read("notes/format"), "A4, two columns");
}

#[test]
fn a_first_push_needs_no_right_to_list_the_bucket() {
    let author = Project::new(PIPELINE);
    author.ok("run");
    let endpoint = serve(author.path("served"), |_| Reply::Lacking("403 Forbidden"));
    let call = |project: &Project, verb| {
        Printed::of(&mut with_bucket(project, verb, &endpoint)).expecting(0, verb)
    };
    let pushed = call(&author, "push");
    assert!(
        !pushed
            .says("pushed 1 records and 1 blobs")
            .stderr
            .contains("denied")
    );
    call(&Project::new(PIPELINE), "run").says("0 ran, 1 cached");
    call(&Project::new(&PIPELINE.replace("1000", "5")), "run")
        .says("the remote has denied access to a result")
        .says("1 ran");
}

/// The folder of a web server, the same as a bucket, and an archive on that server.
const REMOTES: [Option<&str>; 3] = [Some("bucket/cache"), None, Some("bucket/fig.zip")];

/// Runs a new reader of `remote` with this patience, against a server that acts as `choose` says.
fn read_from(
    remote: Option<&str>,
    patience: &str,
    choose: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Printed {
    let (author, reader) = (Project::new(PIPELINE), Project::new(PIPELINE));
    author.ok("run");
    author.ok("push --remote bucket/cache");
    author.ok("export a bucket/fig.zip --archive");
    let url = serve(author.path(""), choose);
    let mut command = match remote {
        Some(path) => reader.command(&format!("run --remote {url}/{path}")),
        None => with_bucket(&reader, "run", &url),
    };
    let printed = Printed::of(command.env("RESPLINE_PATIENCE", patience));
    if printed.code == 0 {
        printed.says("0 ran, 1 cached");
        assert_eq!(reader.files("out"), author.files("out"));
    }
    printed
}

/// It gives `replies` in turn to the requests for large files, and is well after that.
fn at_first(replies: Vec<Reply>) -> impl Fn(&Request) -> Reply + Send + Sync {
    let count = AtomicUsize::new(0);
    move |request| match is_large(request) {
        true => *replies
            .get(count.fetch_add(1, Relaxed))
            .unwrap_or(&Reply::Whole),
        false => Reply::Whole,
    }
}

fn is_large(request: &Request) -> bool {
    request.target.contains("/blobs/") || request.target.ends_with(".zip")
}

#[test]
fn six_seconds_of_errors_are_outlasted_by_default() {
    let (author, _) = published();
    let start = Mutex::new(None);
    let url = serve(author.path(""), move |_| {
        let start = *start.lock().unwrap().get_or_insert_with(Instant::now);
        match start.elapsed() < Duration::from_secs(6) {
            true => Reply::Status("503 Service Unavailable"),
            false => Reply::Whole,
        }
    });
    Project::new(PIPELINE)
        .ok(&format!("run --remote {url}/shared"))
        .says("waiting for the server: the server answers 503")
        .says("0 ran, 1 cached");
}

#[test]
fn passing_faults_of_every_kind_are_outlasted() {
    let faults = vec![
        Reply::Status("429 Too Many Requests"),
        Reply::Status("502 Bad Gateway"),
        Reply::Hangup,
        Reply::Silent(None),
        Reply::Silent(Some(100)),
        Reply::Silent(Some(100)),
        Reply::Cut(0),
        Reply::CutFromStart(50),
        Reply::CutFromStart(500),
    ];
    for remote in REMOTES {
        read_from(remote, "2", at_first(faults.clone())).expecting(0, "run");
    }
}

#[test]
fn a_download_goes_on_from_where_it_was_cut_for_as_long_as_it_gets_further() {
    for remote in REMOTES {
        let starts = Arc::new(Mutex::new(Vec::new()));
        let seen = starts.clone();
        let choose = move |request: &Request| {
            if !is_large(request) {
                return Reply::Whole;
            }
            seen.lock().unwrap().extend(request.start);
            // All the pieces together take longer than the patience.
            std::thread::sleep(Duration::from_millis(60));
            Reply::Cut(100)
        };
        read_from(remote, "2", choose).expecting(0, "run");
        assert_eq!(starts.lock().unwrap()[..3], [100, 200, 300]);
    }
}

#[test]
fn a_server_that_sends_no_parts_is_resumed_too() {
    let replies = [700, 0, 2000, 0, usize::MAX, usize::MAX].map(Reply::CutFromStart);
    for remote in REMOTES {
        read_from(remote, "20", at_first(replies.to_vec())).expecting(0, "run");
    }
}

#[test]
fn a_fault_that_lasts_is_an_error_that_names_it() {
    for (reply, fault) in [
        (Reply::Status("500 Oops"), "the server answers 500"),
        (Reply::Silent(None), "the server has gone silent"),
        (Reply::Silent(Some(0)), "the server has gone silent"),
        (Reply::CutFromStart(100), "a download was cut off"),
    ] {
        let choose = move |request: &Request| match is_large(request) {
            true => reply,
            false => Reply::Whole,
        };
        read_from(REMOTES[0], "0.8", choose)
            .expecting(1, fault)
            .says(fault)
            .says("gave up after 0.8 s, which `RESPLINE_PATIENCE` sets");
    }
    for patience in ["soon", "0", "-1", "nan", "1e300"] {
        read_from(REMOTES[0], patience, |_| Reply::Whole)
            .expecting(2, patience)
            .says("a number of seconds");
    }
}

#[test]
fn an_interrupt_ends_the_wait() {
    let asked = Arc::new(AtomicUsize::new(0));
    let count = asked.clone();
    let url = serve(PathBuf::new(), move |_| {
        count.fetch_add(1, Relaxed);
        Reply::Silent(None)
    });
    let reader = Project::new(PIPELINE);
    let mut command = reader.command(&format!("pull --remote {url}"));
    let pull = command.stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| asked.load(Relaxed) > 0);
    signal(&pull, "INT");
    finish(pull, 130);
    assert_eq!(asked.load(Relaxed), 1);
}

#[test]
fn a_push_outlasts_faults_too() {
    let author = Project::new(PIPELINE);
    author.ok("run");
    let count = AtomicUsize::new(0);
    let endpoint = serve(author.path(""), move |request| {
        match count.fetch_add(1, Relaxed) % 3 {
            _ if request.is_conditional => Reply::Status("501 Not Implemented"),
            0 => Reply::Status("503 Slow Down"),
            1 => Reply::Hangup,
            _ => Reply::Whole,
        }
    });
    Printed::of(&mut with_bucket(&author, "push", &endpoint)).expecting(0, "push");
    assert_eq!(author.ran("--cache new --remote bucket/cache"), "");
}

#[test]
fn of_two_pushes_at_once_the_first_stays() {
    let pipeline = "stages: {a: {cmd: 'echo $out > $out/f', publish: out}}";
    let (first, second) = (Project::new(pipeline), Project::new(pipeline));
    first.ok("run");
    second.ok("run");
    first.ok("push --remote bucket/cache");
    // The second looks for the record just before the first has written it.
    let looks = AtomicUsize::new(0);
    let endpoint = serve(first.path(""), move |request| {
        match request.target.contains("/records/") && looks.fetch_add(1, Relaxed) == 0 {
            true => Reply::Status("404 Not Found"),
            false => Reply::Whole,
        }
    });
    let records = first.files("bucket/cache/v1/records");
    Printed::of(&mut with_bucket(&second, "push", &endpoint))
        .expecting(1, "push")
        .says("the remote keeps the other results");
    assert_eq!(first.files("bucket/cache/v1/records"), records);
}

#[test]
fn a_refusal_is_said_and_nothing_is_computed_in_its_place() {
    for (remote, refused) in [
        (REMOTES[0], "/records/"),
        (REMOTES[0], "/blobs/"),
        (REMOTES[0], "/format"),
        (REMOTES[1], "/records/"),
        (REMOTES[2], ".zip"),
    ] {
        let choose = move |request: &Request| match request.target.contains(refused) {
            true => Reply::Status("403 Forbidden"),
            false => Reply::Whole,
        };
        let printed = read_from(remote, "20", choose).expecting(1, refused);
        assert!(!printed.says("access was denied").stderr.contains("1 ran"));
    }
}

#[test]
fn a_web_server_needs_neither_head_nor_lengths() {
    for remote in [REMOTES[0], REMOTES[2]] {
        for refusal in ["403 Forbidden", "405 Method Not Allowed"] {
            let choose = move |request: &Request| match request.method.as_str() {
                "HEAD" => Reply::Status(refusal),
                _ => Reply::Whole,
            };
            read_from(remote, "20", choose).expecting(0, refusal);
        }
        read_from(remote, "20", |_| Reply::NoLength).expecting(0, "no length");
    }
}

#[test]
fn without_lengths_one_lost_blob_does_not_discredit_the_others() {
    let pipeline = "stages: {a: {matrix: {i: [1, 2]}, cmd: 'echo $i > $out/f', publish: out}}";
    let author = Project::new(pipeline);
    author.ok("run");
    author.ok("push --remote shared");
    let lost = blake3::hash(b"1\n").to_string();
    fs::remove_file(author.path(&format!("shared/v1/blobs/{lost:.2}/{lost}"))).unwrap();
    let url = serve(author.path("shared"), |_| Reply::NoLength);
    assert_eq!(
        Project::new(pipeline).ran(&format!("--remote {url}")),
        "a:1"
    );
}
