//! Configuration files of which a command gets some `keys`, with some values `set`.

use crate::project::Project;

const YAML: &str = "\u{feff}# Readers disagree on several of these.\r
base: &base {depth: 2, rate: 1e-3}\r
train:\r
  <<: *base\r
  rate: 0.5\r
  flags: [no, '010', 010, ~, !!python/tuple [1, 2], {}]\r
  note: |\r
    two \"é\"\r
    lines\r
  a.b: 1\r
plot: {width: 4, colour: red}\r
";

fn copy(name: &str, content: &str, options: &str) -> Project {
    let project = Project::new(&format!(
        "stages:
  a:
    files: [., {{path: {name}, {options}}}, '!pipeline.yaml']
    cmd: cp {name} \"$out/copy\"
    publish: r"
    ));
    project.write(name, content);
    project
}

#[test]
fn a_copy_keeps_each_values_spelling() {
    for (name, content, options, expected) in [
        (
            "c.yaml",
            YAML,
            "keys: [plot.width, train], set: {train: {depth: 1e-7, a.b: '2'}, train.flags.0: [x, 1.0]}",
            r#"train:
  depth: 1.0e-7
  rate: 0.5
  flags:
    -
      - "x"
      - 1.0
    - "010"
    - 010
    - ~
    - !!python/tuple
      - 1
      - 2
    - {}
  note: "two \"é\"\nlines\n"
  a.b: "2"
plot:
  width: 4
"#,
        ),
        (
            "c.YML",
            YAML,
            "keys: base",
            "base:\n  depth: 2\n  rate: 1e-3\n",
        ),
        (
            "c.json",
            "{\n\t\"z\": {\"n\": 123456789012345678901234, \"x\": NaN},\n\t\"a\": \"\\ud83d\\ude00\", \"b\": 1}",
            "keys: [a, z], set: {b: true}",
            "{\"z\": {\"n\": 123456789012345678901234, \"x\": NaN}, \"a\": \"😀\", \"b\": true}\n",
        ),
        (
            "c.toml",
            "day = 2024-01-02\nother = 1\n[train]\nrate = 1.0\n'a b' = 0x10\n[[train.layers]]\nn = 1\n",
            "keys: [day, train], set: {train.rate: 1e-3, train.layers.0.n: wide}",
            "day = 2024-01-02\ntrain = {rate = 1e-3, 'a b' = 0x10, layers = [{n = \"wide\"}]}\n",
        ),
    ] {
        let project = copy(name, content, options);
        project.ok("run");
        assert_eq!(project.read("r/copy"), expected);
        assert_eq!(project.read(name), content);
    }
}

#[test]
fn set_does_what_an_edit_of_the_file_would() {
    let project = Project::new(
        "stages:
  a:
    matrix: {lr: [0.10], python: [3.10]}
    files: [{path: c.yaml, set: {own.lr: 9, base.lr: $lr, python: $python, list: [$lr, '0.10']}}]
    cmd: cp c.yaml \"$out\"
    publish: r
  b: {inputs: {a: {from: a, at: .}}, files: [{path: c.yaml, keys: base}], cmd: 'true'}",
    );
    project.write(
        "c.yaml",
        "base: &b {lr: &lr 1}\ntrain: {<<: *b}\nown: *b\nrate: *lr\npython: '3.9'\nlist: []",
    );
    project.ok("run a");
    let copy = project.files("r").into_values().next().unwrap();
    assert_eq!(
        String::from_utf8(copy).unwrap(),
        "base:\n  lr: 0.10\ntrain:\n  lr: 0.10\nown:\n  lr: 9\nrate: 0.10\npython: \"3.10\"\nlist:\n  - 0.10\n  - \"0.10\"\n"
    );
    project
        .exits(1, "run")
        .says("would take the place of the copy");
}

#[test]
fn only_the_copy_is_in_the_key() {
    let project = Project::new(
        r#"params: {depth: 3, file: c.yaml}
stages:
  sweep:
    matrix: {rate: [0.1, 0.2]}
    files: [{path: $file, keys: [train], set: {train.rate: $rate, train.depth: $depth}}]
    cmd: echo "{\"got\":$(sed -n 's/  rate://p' c.yaml)}" > "$out/m.json"
  best: {uses: table, inputs: {table: sweep}, gather: all, with: {best: {max: got}}}
  final:
    inputs: {best: best}
    files: [{path: c.yaml, keys: train.depth, set: {train.rate: $best.got}}]
    cmd: cp c.yaml "$out"
    publish: r
  plot: {files: [{path: c.yaml, keys: plot}], cmd: 'cp c.yaml "$out"'}"#,
    );
    project.write("c.yaml", YAML);
    project.ok("lock --run");
    assert_eq!(project.cells("sweep", &["rate", "got"]), "0.1/0.1 0.2/0.2");
    assert_eq!(
        project.read("r/c.yaml"),
        "train:\n  depth: 2\n  rate: 0.2\n"
    );
    project.commit();
    project.ok("export final --archive a.zip --at @HEAD");
    project.ok("export final --archive b.zip");
    for archive in ["a.zip", "b.zip"] {
        project.tool(&format!("python3 -m zipfile -e {archive} unpacked"));
        assert_eq!(project.read("unpacked/project/c.yaml"), YAML);
    }

    project.edit_file("c.yaml", "width: 4", "width: 5");
    project.edit_file("c.yaml", "rate: 0.5", "rate: 0.6 # It is set anyway.");
    assert_eq!(project.ran(""), "plot:1");
    project.edit_file("c.yaml", "a.b: 1", "a.b: 2");
    project.ok("why").prints("train.\"a.b\" in c.yaml: 1 -> 2");
    assert_eq!(project.ran(""), "sweep:2");
    assert_eq!(project.ran("--set depth=4"), "sweep:2");
}

#[test]
fn mistakes_are_named() {
    let bomb = String::from_iter(
        (1..9).map(|n| format!("k{n}: &k{n} [{}]\n", format!("*k{},", n - 1).repeat(9))),
    );
    for (name, content, options, message) in [
        (
            "c.yaml",
            YAML,
            "keys: [trian]",
            "`c.yaml` has no key `trian`",
        ),
        (
            "c.yaml",
            YAML,
            "set: {train.rat: 1}",
            "did you mean `train.rate`",
        ),
        (
            "c.yaml",
            YAML,
            "set: {plot.width.x: 1}",
            "has no key `plot.width.x`",
        ),
        (
            "c.yaml",
            YAML,
            "set: {plot: 1, plot.width: 2}",
            "is set twice",
        ),
        ("c.yaml", YAML, "set: {plot: $nothing}", "unknown param"),
        ("c.yaml", YAML, "key: [plot]", "did you mean `keys`"),
        (
            "c.json",
            "{\"a\": 1, // a note\n\"b\": 2}",
            "keys: a",
            "line 1 column 10",
        ),
        ("c.yaml", "a: [1", "keys: a", "cannot read `c.yaml`"),
        ("c.yaml", "a: 1\n---\na: 2", "keys: a", "it has 2 documents"),
        (
            "c.yaml",
            &format!("k0: &k0 1\n{bomb}"),
            "keys: k0",
            "this is more",
        ),
        (
            "c.toml",
            "a = 1",
            "set: {a: null}",
            "TOML has no such value",
        ),
        (
            "c.ini",
            "a = 1",
            "keys: a",
            "ends in .yaml, .yml, .json or .toml",
        ),
    ] {
        copy(name, content, options).exits(2, "run").says(message);
    }
}
