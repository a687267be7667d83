//! `uses: download`, against servers on loopback.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use crate::project::{Printed, Project, finish, signal, wait_until};
use crate::web_server::{Reply, Request, serve};

const DATA: &str = "x,y\n1,2\n3,4\n";
/// From `sha256sum`.
const SHA256: &str = "2a2b86e74ffd5e6a9b75e52a105cf9d02920837179f8e8961aa15411d380f7a3";
const OF_NOTHING: &str = "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855";

/// A request's target, first byte and `Authorization`.
type Seen = (String, Option<usize>, Option<String>);

struct Site {
    files: Project,
    url: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Site {
    /// It has [`DATA`] as `data.csv`.
    fn new(choose: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let files = Project::empty();
        files.write("data.csv", DATA);
        let seen = Arc::<Mutex<Vec<Seen>>>::default();
        let log = seen.clone();
        let url = serve(files.path(""), move |it| {
            let entry = (it.target.clone(), it.start, it.authorization.clone());
            log.lock().unwrap().push(entry);
            choose(it)
        });
        Self { files, url, seen }
    }

    fn port(&self) -> u16 {
        self.url.rsplit(':').next().unwrap().parse().unwrap()
    }

    fn seen(&self) -> Vec<Seen> {
        self.seen.lock().unwrap().clone()
    }

    fn starts(&self) -> Vec<Option<usize>> {
        Vec::from_iter(self.seen().iter().map(|seen| seen.1))
    }

    fn project(&self) -> Project {
        downloading(&format!("url: '{}/data.csv', sha256: {SHA256}", self.url))
    }
}

fn downloading(with: &str) -> Project {
    Project::new(&format!(
        "stages:\n  data: {{uses: download, with: {{{with}}}, publish: out}}\n"
    ))
}

fn impatient_run(project: &Project, code: i32) -> Printed {
    let printed = project.with_variable("RESPLINE_PATIENCE", "1", "run");
    printed.expecting(code, "run")
}

#[test]
fn a_file_is_fetched_once_whatever_the_mirror_or_the_hashes_spelling() {
    let site = Site::new(|_| Reply::Whole);
    let project = site.project();
    project.edit(
        "out}\n",
        "out}\n  rows: {uses: table, inputs: {table: data}}",
    );
    assert_eq!(project.ran(""), "data:1 rows:1");
    assert_eq!(project.read("out/data.csv"), DATA);
    assert_eq!(project.cells("rows", &["x", "y"]), "1/2 3/4");
    project.ok("log data").prints(&site.url);

    let mirror = Site::new(|_| Reply::Whole);
    project.edit(&site.url, &mirror.url);
    project.edit(SHA256, &format!("'SHA256:{}'", SHA256.to_uppercase()));
    assert_eq!(project.ran(""), "");
    assert_eq!((site.seen().len(), mirror.seen().len()), (1, 0));
    project.ok("verify --rerun");
    assert_eq!(mirror.seen().len(), 1);
}

/// If this fails, an upgrade would fetch every user's files again.
#[test]
fn its_key_is_of_the_name_and_the_hash_alone() {
    let site = Site::new(|_| Reply::Whole);
    let project = site.project();
    project.ok("run");
    let sha256 = format!("\"{SHA256}\"");
    let pieces = [
        ["kind", "download"],
        ["code", "none"],
        ["with.name", "\"data.csv\""],
        ["with.sha256", &sha256],
    ];
    let mut key = blake3::Hasher::new();
    for piece in pieces.as_flattened() {
        key.update(&(piece.len() as u64).to_le_bytes());
        key.update(piece.as_bytes());
    }
    project.ok(&format!("log {}", key.finalize()));
}

#[test]
fn without_the_right_hash_it_stops_and_prints_the_one_that_it_got() {
    let site = Site::new(|_| Reply::Whole);
    let project = downloading(&format!("url: '{}/data.csv'", site.url));
    let advice = format!("add `sha256: {SHA256}`");
    project.exits(1, "run").says(&advice);
    project.edit(".csv'", &format!(".csv', sha256: {OF_NOTHING}"));
    let complaint = format!("gave 12 bytes with the hash {SHA256}, and not {OF_NOTHING}");
    project.exits(1, "run").says(&complaint);
    assert!(project.files("out").is_empty());

    project.edit(OF_NOTHING, SHA256);
    project.ok("run");
    assert_eq!(project.read("out/data.csv"), DATA);
    assert_eq!(site.seen().len(), 2);

    // What was published outlasts a download that fails.
    project.edit(SHA256, OF_NOTHING);
    project.exits(1, "run");
    assert_eq!(project.read("out/data.csv"), DATA);
    site.files.write("data.csv", "");
    project.ok("run");
    assert_eq!(project.read("out/data.csv"), "");
}

#[test]
fn it_goes_on_where_it_was_cut_off() {
    let site = Site::new(|_| Reply::Cut(5));
    let project = site.project();
    project.ok("run");
    assert_eq!(site.starts(), [None, Some(5), Some(10)]);
    assert_eq!(project.read("out/data.csv"), DATA);

    let without_parts = Site::new(|it| Reply::CutFromStart(it.start.unwrap_or(0) + 5));
    let project = without_parts.project();
    project.ok("run");
    assert_eq!(project.read("out/data.csv"), DATA);
}

#[test]
fn the_next_run_goes_on_unless_the_file_has_changed() {
    for first in [DATA, "wrong start, and longer"] {
        let is_up = Arc::new(AtomicBool::new(false));
        let state = is_up.clone();
        let site = Site::new(move |it| match it.start {
            _ if state.load(Relaxed) => Reply::Whole,
            None => Reply::Cut(5),
            Some(_) => Reply::Cut(0),
        });
        site.files.write("data.csv", first);
        let project = site.project();
        impatient_run(&project, 1).says("a download was cut off; gave up after 1 s");
        assert!(project.files("out").is_empty());

        site.files.write("data.csv", DATA);
        site.seen.lock().unwrap().clear();
        is_up.store(true, Relaxed);
        project.ok("run");
        assert_eq!(project.read("out/data.csv"), DATA);
        let expected = if first == DATA { 1 } else { 2 };
        assert_eq!(site.starts(), [Some(5), None][..expected]);
    }
}

#[test]
fn an_interrupt_keeps_what_has_arrived() {
    let site = Site::new(|it| it.start.map_or(Reply::Silent(Some(5)), |_| Reply::Whole));
    let project = site.project();
    let run = project.start("run");
    wait_until(|| project.files("").values().any(|it| it == b"x,y\n1"));
    signal(&run, "INT");
    finish(run, 130);
    project.ok("run");
    assert_eq!(site.starts(), [None, Some(5)]);
}

#[test]
fn secrets_reach_their_own_server_and_nothing_else() {
    let storage = Site::new(|_| Reply::Whole);
    let port = storage.port();
    let site = Site::new(move |it| match it.authorization {
        Some(_) if it.target.starts_with("/data") => Reply::Moved(port),
        _ => Reply::Status("401 Unauthorized"),
    });
    let login = site.url.replace("://", "://me:${TOKEN}@");
    let url = format!("{login}/other.csv?key=${{TOKEN}}&sig=signed%2F#top");
    let project = downloading(&format!("url: '{url}', sha256: {SHA256}"));
    project
        .exits(1, "run")
        .says("the variable `TOKEN` is not set");
    let run = |code| {
        let printed = project.with_variable("TOKEN", "hunter2", "run");
        printed.expecting(code, "run")
    };
    let refused = run(1);
    refused.says("/other.csv: the server answers 401 Unauthorized");
    project.edit("other.csv", "data.csv");
    project.edit(
        "out}\n",
        "out}\n  report: {uses: report, audit: true, inputs: {data: data}, publish: site}",
    );
    let calls = [refused, run(0), project.ok("lineage data")];
    project.ok("lock");

    let target = "/data.csv?key=hunter2&sig=signed%2F".to_owned();
    let basic = "Basic bWU6aHVudGVyMg==".to_owned();
    assert_eq!(site.seen()[1], (target, None, Some(basic)));
    assert_eq!(storage.seen(), [("/data.csv".to_owned(), None, None)]);
    let mut written = project.files("");
    written.remove("pipeline.yaml");
    written.extend(calls.map(|it| (it.stderr.clone(), (it.stdout + &it.stderr).into())));
    for (name, bytes) in written {
        let text = String::from_utf8_lossy(&bytes);
        assert!(
            !text.contains("hunter2") && !text.contains("sig="),
            "{name}"
        );
    }

    project.edit("me:${TOKEN}", "me:hunter2");
    let refusal = project.exits(2, "run");
    refusal.says("this URL holds a password");
    assert!(!refusal.stderr.contains("hunter2"));
}

#[test]
fn a_proxy_is_used() {
    let (proxy, site) = (Site::new(|_| Reply::Whole), Site::new(|_| Reply::Whole));
    let project = site.project();
    let mut run = project.command("run");
    Printed::of(run.env_clear().env("http_proxy", &proxy.url)).expecting(0, "run");
    assert_eq!(proxy.seen()[0].0, format!("{}/data.csv", site.url));
    assert_eq!(site.seen(), []);
}

#[test]
fn a_name_is_decoded_and_stays_in_its_folder() {
    let site = Site::new(|_| Reply::NoLength);
    let with = |rest: &str| downloading(&format!("sha256: {SHA256}, url: {}{rest}", site.url));
    site.files.write("größe $(1).csv", DATA);
    for (rest, name) in [
        ("/gr%C3%B6ße%20$(1).csv?raw=1", "größe $(1).csv"),
        ("/data.csv, name: 2024", "2024"),
    ] {
        let project = with(rest);
        project.ok("run");
        assert_eq!(project.read(&format!("out/{name}")), DATA);
    }
    for rest in ["", "/get/?id=1", "/..%2Fx", "/a%0Ab", "/a, name: ../x"] {
        with(rest).exits(2, "run").says("as in `name: data.csv`");
    }
    with("/absent.csv").exits(1, "run").says("404 Not Found");
    downloading("url: data.csv")
        .exits(2, "run")
        .says("starts with `https://`");
    downloading(&format!("url: {}/data.csv, sha256: 9f2c", site.url))
        .exits(2, "run")
        .says("64 hexadecimal digits");
}

#[test]
fn a_commit_names_its_download() {
    let site = Site::new(|_| Reply::Whole);
    let project = site.project();
    project.ok("lock --run");
    project.commit();
    assert_eq!(project.cells("data --at @HEAD", &["x"]), "1 3");
}
