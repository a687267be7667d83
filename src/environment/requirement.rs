//! One line that asks for a Python package, and how Python's names and versions are compared.

use std::path::PathBuf;

const ARCHIVE_ENDINGS: [&str; 6] = [".whl", ".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2"];

pub struct Requirement<'a> {
    /// The line without its hashes.
    pub text: &'a str,
    /// Normalised. It is empty where the line has only a path or an address.
    pub name: String,
    pub origin: Origin<'a>,
    /// The platforms and Pythons that it is for.
    pub marker: Option<&'a str>,
    /// Its `--hash` options.
    pub hashes: &'a str,
}

#[derive(PartialEq)]
pub enum Origin<'a> {
    /// With the versions that will do, as `>=1,<2`.
    Index(&'a str),
    Address(&'a str),
    Disk(PathBuf),
}

impl<'a> Requirement<'a> {
    pub fn parse(line: &'a str) -> Self {
        let (text, hashes) = line.split_at(line.find(" --hash").unwrap_or(line.len()));
        let editable = option_value(text, &["--editable", "-e"]);
        let wanted = editable.unwrap_or(text);
        // An address may hold a `;`, so a marker after one needs a space before or after its own.
        let marker_at = wanted.match_indices(';').map(|(at, _)| at).find(|&at| {
            !wanted[..at].contains("://")
                || wanted[..at].ends_with(' ')
                || wanted[at..].starts_with("; ")
        });
        let marker = marker_at.map(|at| wanted[at + 1..].trim());
        let wanted = wanted[..marker_at.unwrap_or(wanted.len())].trim();

        let is_in_name = |letter: char| letter.is_alphanumeric() || "-_.".contains(letter);
        let rest = wanted.trim_start_matches(is_in_name);
        let name = normal_name(&wanted[..wanted.len() - rest.len()]);
        let rest = rest.trim_start();
        let after_extras = rest.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        let rest = after_extras.map_or(rest, |(_, rest)| rest.trim_start());
        let is_place = wanted.starts_with('.') || wanted.contains(['/', ':']) || is_archive(wanted);
        let (name, origin) = match rest.strip_prefix('@') {
            Some(place) => (name, Origin::at(place.trim())),
            None if is_place || editable.is_some() => (String::new(), Origin::at(wanted)),
            None => (name, Origin::Index(rest)),
        };
        Self {
            text,
            name,
            origin,
            marker,
            hashes,
        }
    }

    pub fn is_for_same_package(&self, other: &Self) -> bool {
        match self.name.is_empty() || other.name.is_empty() {
            true => self.origin == other.origin,
            false => self.name == other.name,
        }
    }
}

impl<'a> Origin<'a> {
    /// `place` is a path or an address.
    pub fn at(place: &'a str) -> Self {
        if place.contains("://") && !place.starts_with("file:") {
            return Self::Address(place);
        }
        let place = place.split(['[', '#']).next().unwrap_or(place);
        let address = url::Url::parse(place).ok();
        let address = address.filter(|_| place.starts_with("file:///") && !place.contains('$'));
        let path = address.and_then(|address| address.to_file_path().ok());
        Self::Disk(path.unwrap_or_else(|| {
            let path = place.trim_start_matches("file://");
            let path = path.trim_start_matches("file:");
            let path = path.replace("/${PROJECT_ROOT}", ".");
            path.replace("${PROJECT_ROOT}", ".").into()
        }))
    }
}

/// What follows one of `flags` on a line of a requirements file.
pub fn option_value<'a>(line: &'a str, flags: &[&str]) -> Option<&'a str> {
    let value = flags.iter().find_map(|flag| line.strip_prefix(flag))?;
    Some(value.trim_start_matches([' ', '=']))
}

pub fn is_archive(path: &str) -> bool {
    ARCHIVE_ENDINGS.iter().any(|ending| path.ends_with(ending))
}

/// As PEP 503 has it: `Data_Science` is `data-science`.
pub fn normal_name(name: &str) -> String {
    let parts = name.split(['-', '_', '.']).filter(|part| !part.is_empty());
    Vec::from_iter(parts).join("-").to_lowercase()
}

/// The same for all spellings of a version, such as `2020.06.0-beta1` and `2020.6b1`.
pub fn normal_version(version: &str) -> String {
    let version = version.to_lowercase();
    let version = version.trim_start_matches(|letter: char| !letter.is_ascii_digit());
    let kind = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_alphabetic());
    let mut parts = Vec::new();
    let drop_zeros = |parts: &mut Vec<String>| while parts.pop_if(|last| last == "0").is_some() {};
    for run in version.as_bytes().chunk_by(|a, b| kind(a) == kind(b)) {
        if let Ok(number) = String::from_utf8_lossy(run).parse::<u128>() {
            parts.push(number.to_string());
        } else if run[0].is_ascii_alphabetic() {
            drop_zeros(&mut parts);
            parts.push(char::from(run[0]).to_string());
        }
    }
    drop_zeros(&mut parts);
    parts.join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_read_as_pip_reads_them() {
        let disk = |path: &str| Origin::Disk(path.into());
        for (line, name, origin, marker) in [
            (
                "A_b[c] >=1 --hash=sha256:0",
                "a-b",
                Origin::Index(">=1"),
                None,
            ),
            (
                "a==1;os_name=='nt'",
                "a",
                Origin::Index("==1"),
                Some("os_name=='nt'"),
            ),
            (
                "a@https://h/a;1.zip ; x",
                "a",
                Origin::Address("https://h/a;1.zip"),
                Some("x"),
            ),
            (
                "git+https://t@h/a@v1",
                "",
                Origin::Address("git+https://t@h/a@v1"),
                None,
            ),
            ("-e lib", "", disk("lib"), None),
            (".[dev]", "", disk("."), None),
            ("a-1.tar.gz", "", disk("a-1.tar.gz"), None),
            ("a @ file:///my%20lib", "a", disk("/my lib"), None),
            ("a @ file://${PROJECT_ROOT}/a", "a", disk("./a"), None),
        ] {
            let read = Requirement::parse(line);
            assert!(
                read.name == name && read.origin == origin && read.marker == marker,
                "{line}"
            );
        }
    }

    #[test]
    fn only_spellings_of_one_version_are_equal() {
        assert_eq!(
            normal_version("2020.06.0-beta1"),
            normal_version("2020.6b1")
        );
        for other in ["1.10", "1.0.1", "1.1b1", "1.1+cpu"] {
            assert_ne!(normal_version("1.1"), normal_version(other));
        }
    }
}
