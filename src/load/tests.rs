use std::time::Duration;

use super::*;
use crate::disk::write_whole;
use crate::hash::Hash;

/// Loads the first of `files`, which are given with their names.
fn load(files: &[(&str, &str)], overrides: &Overrides) -> Result<Pipeline, Problem> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        write_whole(&folder.path().join(name), text.as_bytes()).unwrap();
    }
    Pipeline::load(&folder.path().join(files[0].0), overrides)
}

fn load_one(text: &str) -> Result<Pipeline, Problem> {
    load(&[("pipeline.yaml", text)], &Overrides::default())
}

#[test]
fn set_overrides_a_profile_which_overrides_the_params() {
    let text =
        "params: {p: own}\nprofiles: {quick: {p: profile}}\nstages: {a: {cmd: x, title: $p}}";
    let title = |profile: Option<&str>, set: Option<&str>| {
        let overrides = Overrides {
            profile: profile.map(str::to_owned),
            set: Vec::from_iter(set.map(str::to_owned)),
        };
        load(&[("pipeline.yaml", text)], &overrides).unwrap().stages["a"]
            .title
            .clone()
            .unwrap()
    };
    assert_eq!(title(None, None), "own");
    assert_eq!(title(Some("quick"), None), "profile");
    assert_eq!(title(Some("quick"), Some("p=set")), "set");
}

#[test]
fn a_mistake_is_shown_at_the_text_that_makes_it() {
    for (stage, message, place) in [
        ("{uses: trian}", "unknown kind", "trian"),
        ("{cmd: x, files: [a/../b]}", "must be relative", "a/../b"),
        ("{cmd: x, publish: ../up}", "inside the project", "../up"),
        ("{cmd: x, resources: {memory: 12}}", "expected a size", "12"),
        ("{cmd: x, title: $nothing}", "unknown param", "$nothing"),
        (
            "{cmd: x, inputs: {out: a}}",
            "set both by respline and by an input",
            "x",
        ),
    ] {
        let problem = load_one(&format!("stages: {{a: {stage}}}")).err().unwrap();
        assert!(problem.message.contains(message), "{}", problem.message);
        assert_eq!(problem.span.unwrap().text(), place);
    }
}

#[test]
fn sizes_and_times_are_read_as_people_write_them() {
    for text in ["1.5G", "1.5 GB", "1.5gib", "1536M"] {
        assert_eq!(parse_size(text), Ok(3 << 29));
    }
    for text in ["90", "90s", "1.5 min", "1.5M", "1m 30s", "90 seconds"] {
        let pipeline = load_one(&format!(
            "stages: {{a: {{cmd: x, resources: {{time: {text}}}}}}}"
        ));
        assert_eq!(
            pipeline.unwrap().stages["a"].resources.time,
            Some(Duration::from_secs(90))
        );
    }
}

#[test]
fn a_commands_parameters_become_variables() {
    let pipeline = load_one("stages: {a: {cmd: x, with: {my-rate: 0.5, sizes: {b: 1, a: [2]}}}}");
    let spec = &pipeline.unwrap().stages["a"];
    let Ok(super::Job::Command { variables, .. }) = spec.configure(&spec.with) else {
        panic!("it is a command");
    };
    let variables = Vec::from_iter(
        variables
            .iter()
            .map(|(name, text)| format!("{name}={text}")),
    );
    assert_eq!(variables, ["my_rate=0.5", r#"sizes={"a":[2],"b":1}"#]);
}

#[test]
fn a_template_gives_its_files_and_takes_their_hashes() {
    let paths = [r#"a "b"\c.csv"#, "ü,1"].map(PathBuf::from);
    let parameters = |[first, second]: [String; 2]| {
        serde_json::json!({"file": first, "title": "file-0:1", "more": [second]}).to_string()
    };
    let template = Template::new(parameters(
        paths.clone().map(|path| Template::placeholder(&path)),
    ));
    assert_eq!(template.files(), paths);
    let hashes = [b"1", b"2"].map(|content| Hash::of(content));
    assert_eq!(
        template.fill(hashes.into_iter()),
        parameters(hashes.map(|hash| hash.to_string()))
    );
}
