//! A small web server on loopback, which fails as a test tells it to.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Request {
    pub method: String,
    pub target: String,
    /// The first byte of its `Range`.
    pub start: Option<usize>,
    /// Whether it asks that no file be replaced.
    pub is_conditional: bool,
    pub authorization: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Reply {
    Whole,
    /// For a missing file it has this status, in place of 404.
    Lacking(&'static str),
    Status(&'static str),
    /// It ends the connection after this many bytes of the body.
    Cut(usize),
    /// The same, and it sends no parts.
    CutFromStart(usize),
    /// It says no more after this many bytes of the body, or with `None` nothing at all.
    Silent(Option<usize>),
    Hangup,
    /// It sends the client to the same path on this port.
    Moved(u16),
    NoLength,
}

/// Serves `root` as `choose` says. Returns its URL.
pub fn serve(root: PathBuf, choose: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let shared = Arc::new((root, choose));
    std::thread::spawn(move || {
        for stream in listener.incoming() {
            let shared = shared.clone();
            std::thread::spawn(move || answer(&stream?, &shared.0, &shared.1));
        }
    });
    url
}

fn answer(
    mut stream: &TcpStream,
    root: &Path,
    choose: &dyn Fn(&Request) -> Reply,
) -> std::io::Result<()> {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
    let header = |start: &str| head.iter().find_map(|line| line.strip_prefix(start));
    let Some((method, rest)) = head.first().and_then(|line| line.split_once(' ')) else {
        return Ok(());
    };
    let request = Request {
        method: method.to_owned(),
        target: rest.split(' ').next().unwrap().to_owned(),
        start: header("range: bytes=").map(|range| range.trim_end_matches('-').parse().unwrap()),
        is_conditional: header("if-none-match: ").is_some(),
        authorization: header("authorization: ").map(str::to_owned),
    };
    let mut sent = vec![0; header("content-length: ").map_or(0, |it| it.parse().unwrap())];
    reader.read_exact(&mut sent)?;
    // A proxy is asked for a whole URL.
    let url = url::Url::parse("http://127.0.0.1").unwrap();
    let url = url.join(&request.target).unwrap();
    let name = percent_encoding::percent_decode_str(&url.path()[1..]);
    let path = root.join(&*name.decode_utf8_lossy());
    let reply = choose(&request);
    // Like a bucket, it takes `a//b` for another name than `a/b`.
    let found = fs::read(&path)
        .ok()
        .filter(|_| !request.target.trim_start_matches("http://").contains("//"));
    let mut headers = String::new();
    let (status, body) = match (reply, found) {
        (Reply::Hangup, _) => return Ok(()),
        (Reply::Silent(None), _) => return reader.read(&mut [0]).map(drop),
        (Reply::Moved(port), _) => {
            headers = format!("Location: http://127.0.0.1:{port}{}\r\n", url.path());
            ("302 Found", Vec::new())
        }
        (Reply::Status(status), _) => (status, Vec::new()),
        (_, Some(_)) if request.is_conditional => ("412 Precondition Failed", Vec::new()),
        _ if method == "PUT" => {
            fs::create_dir_all(path.parent().unwrap())?;
            fs::write(&path, sent)?;
            ("200 OK", Vec::new())
        }
        (Reply::Lacking(status), None) => (status, Vec::new()),
        (_, None) => ("404 Not Found", Vec::new()),
        (Reply::CutFromStart(_), Some(file)) => ("200 OK", file),
        (_, Some(file)) => match request.start {
            Some(start) if start >= file.len() => ("416 Range Not Satisfiable", Vec::new()),
            Some(start) => {
                let size = file.len();
                headers = format!("Content-Range: bytes {start}-{}/{size}\r\n", size - 1);
                ("206 Partial Content", file[start..].to_vec())
            }
            None => ("200 OK", file),
        },
    };
    let length = match reply {
        Reply::NoLength => String::new(),
        _ => format!("Content-Length: {}\r\n", body.len()),
    };
    let head =
        format!("HTTP/1.1 {status}\r\n{length}{headers}ETag: \"1\"\r\nConnection: close\r\n\r\n");
    stream.write_all(head.as_bytes())?;
    let count = match reply {
        _ if method != "GET" => 0,
        Reply::Cut(count) | Reply::CutFromStart(count) | Reply::Silent(Some(count)) => count,
        _ => usize::MAX,
    };
    stream.write_all(&body[..count.min(body.len())])?;
    if matches!(reply, Reply::Silent(_)) {
        reader.read_exact(&mut [0])?;
    }
    Ok(())
}
