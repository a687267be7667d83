//! From what follows `--remote` to a transport, with credentials from the environment.

use std::fs::File;
use std::path::Path;

use anyhow::{Context, Result};
use object_store::ClientOptions;
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::http::HttpBuilder;
use object_store::prefix::PrefixStore;
use url::Url;

use super::archive::Archive;
use super::folder::Folder;
use super::objects::{Objects, Server};
use super::patience::Patience;
use super::{Forbidden, Transport};
use crate::monitor::{Monitor, Unit};
use crate::problem::Problem;

#[derive(Clone, Copy)]
pub struct Access {
    /// Whether to create a folder that is missing.
    pub to_write: bool,
    /// Whether S3's client may ask a cloud machine's metadata service.
    pub instance_credentials: bool,
}

/// `landmark` is a file at the root, by which that is found inside an archive.
pub fn open(
    address: &str,
    access: Access,
    landmark: &str,
    monitor: &Monitor,
) -> Result<Box<dyn Transport>> {
    if !address.contains("://") {
        return on_disk(Path::new(address), access, landmark);
    }
    let url = parse(address)?;
    if url.scheme() == "file" {
        let path = url.to_file_path();
        let path = path.map_err(|()| Problem::new("a file URL starts with `file:///`"))?;
        return on_disk(&path, access, landmark);
    }
    let patience = Patience::from_environment(monitor)?;
    let folder = on_server(&url, access, &patience)?;
    let archive = match download_archive(&url, access, &patience) {
        Ok(None) => return Ok(Box::new(folder)),
        Ok(Some(file)) => Archive::open(file, landmark).with_context(|| no_archive(address)),
        Err(error) if error.is::<Forbidden>() => Err(error),
        Err(error) => return Err(error.context(format!("cannot use the remote `{address}`"))),
    };
    match archive {
        Ok(archive) => Ok(Box::new(archive)),
        // A folder may be called `x.zip` too, and its server list its files, or refuse to.
        Err(_) if matches!(folder.size(landmark), Ok(Some(_))) => Ok(Box::new(folder)),
        Err(error) => Err(error),
    }
}

/// Its messages do not repeat the URL, which may hold a secret.
fn parse(address: &str) -> Result<Url, Problem> {
    let mut url = Url::parse(address)
        .map_err(|error| Problem::new(format!("`--remote` is no valid URL: {error}")))?;
    let extras = [url.password(), url.query(), url.fragment()];
    if !url.username().is_empty() || extras.iter().any(Option::is_some) {
        let message = "`--remote` may not hold a user, a password, a query or a fragment";
        return Err(Problem::new(message).hint("credentials come from the environment"));
    }
    let (scheme, known) = (url.scheme(), ["file", "s3", "http", "https"]);
    if !known.contains(&scheme) {
        return Err(Problem::unknown(None, "kind of remote", scheme, &known));
    }
    let path = url.path().trim_end_matches('/').to_owned();
    url.set_path(&path);
    Ok(url)
}

fn on_disk(path: &Path, access: Access, landmark: &str) -> Result<Box<dyn Transport>> {
    let name = path.to_string_lossy();
    if path.is_file() {
        let archive = Archive::open(fs_err::File::open(path)?.into_file(), landmark);
        return Ok(Box::new(archive.with_context(|| no_archive(&name))?));
    }
    if access.to_write {
        fs_err::create_dir_all(path)?;
    }
    if !path.is_dir() {
        let message = format!("there is no remote folder or archive `{name}`");
        return Err(Problem::new(message).into());
    }
    Ok(Box::new(Folder(path.to_owned())))
}

fn no_archive(address: &str) -> String {
    format!("`{address}` is no archive, or is cut short")
}

/// The zip file at `url`, if there is one, as a temporary file. Many servers cannot send parts.
fn download_archive(url: &Url, access: Access, patience: &Patience) -> Result<Option<File>> {
    let path = object_store::path::Path::from_url_path(url.path())?;
    let is_zip = |name: &&str| name.to_lowercase().ends_with(".zip");
    let Some(name) = path.filename().filter(is_zip) else {
        return Ok(None);
    };
    let server = on_server(&parse(url.join(".")?.as_str())?, access, patience)?;
    let Some(size) = server.stated_size(name)? else {
        return Ok(None);
    };
    let mut file = tempfile::tempfile()?;
    let work = format!("downloading `{name}`");
    let meter = patience.monitor.meter(work, Unit::Bytes, size);
    let found = server.get(name, &mut meter.wrap(&mut file))?;
    Ok(found.then_some(file))
}

fn on_server(url: &Url, access: Access, patience: &Patience) -> Result<Objects> {
    if url.scheme() == "s3" {
        return bucket(url, access, patience);
    }
    let server = HttpBuilder::new()
        .with_url(url.as_str())
        .with_client_options(ClientOptions::new().with_allow_http(true))
        .with_http_connector(patience.clone())
        .build()?;
    Objects::new(server, Server::Web, patience)
}

fn bucket(url: &Url, access: Access, patience: &Patience) -> Result<Objects> {
    let name = url.host_str();
    let name = name.ok_or_else(|| Problem::new("an S3 URL is `s3://bucket/folder`"))?;
    let builder = AmazonS3Builder::from_env();
    // With no credentials, object_store would ask the metadata service of whatever cloud it is in.
    if !access.instance_credentials && !has_credentials(&builder) {
        let hint = "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true \
                    for a public bucket; `--instance-credentials` asks a cloud machine's \
                    metadata service";
        return Err(Problem::new("no credentials for S3 are set")
            .hint(hint)
            .into());
    }
    let endpoint = setting(&builder, Key::S3Endpoint).or_else(|| setting(&builder, Key::Endpoint));
    let bucket = builder
        .with_bucket_name(name)
        .with_allow_http(endpoint.is_some_and(|url| url.starts_with("http://")))
        .with_http_connector(patience.clone())
        .build()?;
    let folder = object_store::path::Path::from_url_path(url.path())?;
    Objects::new(PrefixStore::new(bucket, folder), Server::Bucket, patience)
}

/// Whether the environment gives credentials, or says that none are needed.
fn has_credentials(builder: &AmazonS3Builder) -> bool {
    let ways: [&[Key]; 4] = [
        &[Key::AccessKeyId, Key::SecretAccessKey],
        &[Key::WebIdentityTokenFile, Key::RoleArn],
        &[Key::ContainerCredentialsRelativeUri],
        &[
            Key::ContainerCredentialsFullUri,
            Key::ContainerAuthorizationTokenFile,
        ],
    ];
    let is_set = |key: &Key| setting(builder, *key).is_some();
    let unsigned = setting(builder, Key::SkipSignature).unwrap_or_default();
    let is_public = ["true", "1"].contains(&unsigned.to_lowercase().as_str());
    is_public || ways.iter().any(|keys| keys.iter().all(is_set))
}

fn setting(builder: &AmazonS3Builder, key: Key) -> Option<String> {
    let value = builder.get_config_value(&key);
    value.filter(|value| !value.is_empty())
}
