//! Tiny packages named `lib`, so that most tests need no public index.

use std::io::{Cursor, Write};

use serde_json::{Map, json};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::project::Project;

pub const PRINT_V: &str = r#"python -c "import lib; print(lib.V)""#;

/// Its module has `value` as `V`.
pub fn write_wheel(project: &Project, folder: &str, version: &str, value: &str) {
    let info = format!("lib-{version}.dist-info");
    let metadata = format!("Metadata-Version: 2.1\nName: lib\nVersion: {version}\n");
    let mut wheel = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in [
        ("lib.py".to_owned(), format!("V = '{value}'\n").as_str()),
        (format!("{info}/METADATA"), &metadata),
        (
            format!("{info}/WHEEL"),
            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n",
        ),
        (
            format!("{info}/RECORD"),
            &format!("lib.py,,\n{info}/RECORD,,\n"),
        ),
    ] {
        wheel
            .start_file(name, SimpleFileOptions::default())
            .unwrap();
        wheel.write_all(text.as_bytes()).unwrap();
    }
    let name = format!("{folder}/lib-{version}-py3-none-any.whl");
    project.write(&name, wheel.finish().unwrap().into_inner());
}

pub struct CondaPackage {
    pub build: &'static str,
    pub needs: &'static [&'static str],
    /// Each is executable.
    pub files: &'static [(&'static str, &'static str)],
}

/// A solver prefers the later of the `builds`.
pub fn write_channel(project: &Project, folder: &str, builds: &[CondaPackage]) {
    let mut listing = Map::new();
    project.write(&format!("{folder}/noarch/repodata.json"), "");
    for (number, package) in builds.iter().enumerate() {
        let mut record = json!({
            "name": "lib", "version": "1", "build": package.build, "build_number": number,
            "depends": package.needs, "subdir": "noarch", "noarch": "generic",
        });
        let source = Project::new("");
        source.write("lib/info/index.json", record.to_string());
        let names = package.files.iter().map(|(name, _)| format!("{name}\n"));
        let names = String::from_iter(names);
        source.write("lib/info/files", &names);
        for (name, text) in package.files {
            source.write(&format!("lib/{name}"), text);
        }
        let name = format!("lib-1-{}.tar.bz2", package.build);
        let archive = project.path(&format!("{folder}/noarch/{name}"));
        let archive = archive.display();
        source.tool(&format!("tar cjf {archive} --mode +x -C lib info {names}"));
        // The tools' caches know a package by this, or else by its name alone.
        record["sha256"] = source.tool(&format!("sha256sum {archive}"))[..64].into();
        listing.insert(name, record);
    }
    let listing = json!({"packages": listing}).to_string();
    project.write(&format!("{folder}/noarch/repodata.json"), listing);
}
