//! Remotes behind a small server of our own, on loopback. tests/servers has real ones.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};

use zip::write::SimpleFileOptions;

use crate::project::{Printed, Project};

const PIPELINE: &str = "stages: {a: {cmd: 'seq 1000 > $out/f', publish: out}}";

/// Serves `root`, and answers with the status `missing` for what it lacks. Returns its URL.
fn serve(root: PathBuf, missing: &'static str) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            answer(&stream.unwrap(), &root, missing);
        }
    });
    url
}

fn answer(mut stream: &TcpStream, root: &Path, missing: &str) {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map(Result::unwrap);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let [method, target, _] = Vec::from_iter(head[0].split(' '))[..] else {
        panic!("{head:?}")
    };
    let path = root.join(&target[1..]);
    if method == "PUT" {
        let length = head
            .iter()
            .find_map(|line| line.strip_prefix("content-length: "));
        let mut body = vec![0; length.unwrap().parse().unwrap()];
        reader.read_exact(&mut body).unwrap();
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, body).unwrap();
    }
    // Like a bucket, it takes `a//b` for another name than `a/b`.
    let found = fs::read(&path).ok().filter(|_| !target.contains("//"));
    let status = if found.is_some() { "200 OK" } else { missing };
    let body = found.filter(|_| method != "PUT").unwrap_or_default();
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nETag: \"1\"\r\n\
         Last-Modified: Thu, 01 Jan 2026 00:00:00 GMT\r\nConnection: close\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).unwrap();
    if method == "GET" {
        stream.write_all(&body).unwrap();
    }
}

/// An author who has pushed to `shared` and written `fig.zip`, and the URL that serves both.
fn published() -> (Project, String) {
    let author = Project::new(PIPELINE);
    author.ok("run");
    author.ok("push --remote shared");
    author.ok("export a fig.zip --archive");
    let url = serve(author.path(""), "404 Not Found");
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
    let endpoint = serve(author.path("served"), "403 Forbidden");
    let with_bucket = |project: &Project, verb: &str| {
        let mut command = project.command(&format!("{verb} --remote s3://bucket/cache"));
        command.env_clear().env("AWS_ENDPOINT", &endpoint);
        command
            .env("AWS_ACCESS_KEY_ID", "id")
            .env("AWS_SECRET_ACCESS_KEY", "secret");
        Printed::of(&mut command).expecting(0, verb)
    };
    with_bucket(&author, "push").says("pushed 1 records and 1 blobs");
    with_bucket(&Project::new(PIPELINE), "run").says("0 ran, 1 cached");
}
