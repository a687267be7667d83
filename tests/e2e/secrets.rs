//! No secret that a command was given is stored or shared.

use crate::project::{Printed, Project};

const SECRETS: [(&str, &str, &str); 4] = [
    ("HF_TOKEN", "hf_abcdefgh12", "hf_abcdefgh12"),
    ("ODD", "n0t-a-usual-name", "n0t-a-usual-name"),
    ("https_proxy", "http://me:hunter2@proxy:3128", "hunter2"),
    ("DB_PASSWORD", "s3same", "s3same"),
];

fn running(script: &str) -> Project {
    Project::new(&format!(
        "stages:
  a:
    pass_env: [HF_TOKEN, ODD, https_proxy, HOME]
    env: [DB_PASSWORD]
    versions: ['echo tool $HF_TOKEN']
    cmd: {script:?}
    publish: r"
    ))
}

fn call(project: &Project, line: &str, code: i32) -> Printed {
    let mut command = project.command(line);
    command.envs(SECRETS.map(|(name, value, _)| (name, value)));
    Printed::of(command.env("HOME", project.path(""))).expecting(code, line)
}

#[test]
fn a_log_has_stars_in_their_place() {
    let project = running(
        "set -x; : $HF_TOKEN $ODD $DB_PASSWORD ${https_proxy%@*} $HOME; set +x
        printf %s ${HF_TOKEN:0:5}; sleep 0.1; echo ${HF_TOKEN:5}
        for i in $(seq 9000); do echo $ODD; done; printf hf_ab; echo ${#HF_TOKEN} > $out/f",
    );
    let mut everything = String::new();
    for line in [
        "run --stream",
        "lock",
        "push --remote remote",
        "export a --archive a.zip",
        "lineage a --json",
    ] {
        let printed = call(&project, line, 0);
        everything += &(printed.stdout + &printed.stderr);
    }
    assert_eq!(project.read("r/f"), "13\n");
    let log = call(&project, "log a --json", 0).json();
    let stdout = log[0]["stdout"].as_str().unwrap();
    assert!(stdout.starts_with("*************\n") && stdout.ends_with("*\nhf_ab"));
    let home = project.path("").display().to_string();
    assert!(log[0]["stderr"].as_str().unwrap().contains(&home));

    for bytes in project.files("").values() {
        everything += &String::from_utf8_lossy(bytes);
    }
    for (name, _, secret) in SECRETS {
        assert!(!everything.contains(secret), "{name}");
    }
}

#[test]
fn a_failures_message_and_record_have_none() {
    let project = running("echo bad token $HF_TOKEN >&2; exit 1");
    call(&project, "run", 1).says("bad token *************\n");
    for (name, bytes) in project.files("") {
        assert!(
            !String::from_utf8_lossy(&bytes).contains("hf_abc"),
            "{name}"
        );
    }
}

#[test]
fn a_credential_is_known_in_pieces_and_in_names() {
    for (script, code) in [
        ("set -x; : \"$GITHUB_PAT\"; echo $GITHUB_PAT", 0),
        ("touch $out/f \"$GITHUB_PAT\"", 0),
        ("touch \"$out/$GITHUB_PAT\"", 1),
        ("echo $GITHUB_PAT > $out/f", 1),
    ] {
        let project = Project::new(&format!(
            "stages: {{a: {{pass_env: [GITHUB_PAT], cmd: {script:?}}}}}"
        ));
        let printed = project.with_variable("GITHUB_PAT", "abcdefgh'ijklmnop\nqrstuvwx", "run");
        let mut stored = printed.expecting(code, script).stderr;
        for shelf in ["records", "failures"] {
            let records = project.files(&format!("cache/v1/{shelf}")).into_values();
            stored.extend(records.map(|bytes| String::from_utf8(bytes).unwrap()));
        }
        assert!(
            !["abcdefgh", "ijklmnop", "qrstuvwx"]
                .iter()
                .any(|it| stored.contains(it)),
            "{stored}"
        );
    }
}

#[test]
fn an_output_that_holds_a_credential_is_no_result() {
    // The second puts the token across the end of the first megabyte.
    for script in [
        "env > $out/f",
        "{ head -c 1048570 /dev/zero; echo $HF_TOKEN; } > $out/f",
    ] {
        let project = running(script);
        call(&project, "run", 1).says("its output `f` holds the value of `HF_TOKEN`");
        assert!(project.files("cache/v1/blobs").is_empty() && project.files("r").is_empty());
    }
}
