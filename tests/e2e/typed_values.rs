//! Values reach a command as they were typed.

use crate::project::Project;

#[test]
fn a_parameter_keeps_its_spelling_alone_and_inside_json() {
    for (typed, alone, in_json) in [
        ("1.0", "1.0", "1.0"),
        ("3.10", "3.10", "3.10"),
        ("1e-3", "1e-3", "1e-3"),
        ("-0.0", "-0.0", "-0.0"),
        ("1e3", "1000", "1000"),
        ("2.5E+3", "2500", "2500"),
        ("1e30", "1e30", "1e30"),
        (
            "12345678901234567890123",
            "12345678901234567890123",
            "12345678901234567890123",
        ),
        ("007", "007", "\"007\""),
        ("0x1E", "0x1E", "\"0x1E\""),
        (".5", ".5", "0.5"),
        ("1_000", "1_000", "1000"),
        ("True", "True", "true"),
        ("'1.0'", "1.0", "\"1.0\""),
        ("!!float 1.0", "1.0", "1.0"),
    ] {
        let project = Project::new(&format!(
            "params: {{p: &anchor {typed}}}
stages: {{a: {{with: {{v: $p, j: {{k: [*anchor]}}}}, cmd: 'echo \"$v\" \"$j\" > $out/f', publish: r}}}}"
        ));
        project.ok("run");
        assert_eq!(
            project.read("r/f"),
            format!("{alone} {{\"k\":[{in_json}]}}\n")
        );
    }
}

#[test]
fn another_spelling_reruns_the_command() {
    let project =
        Project::new("stages: {a: {with: {v: 1.0}, cmd: 'echo $v > $out/f', publish: r}}");
    project.ok("run");
    project.edit("1.0", "1");
    assert_eq!(project.ran(""), "a:1");
    assert_eq!(project.read("r/f"), "1\n");
    project.ok("run --set a:v=2.50");
    assert_eq!(
        Vec::from_iter(project.files("reports").into_values()),
        [b"2.50\n"]
    );
}

#[test]
fn an_axis_keeps_its_spelling_downstream_and_in_conditions() {
    let project = Project::new(
        r#"stages:
  a: {matrix: {v: [3.1, 3.10, 007, 1, 1.0, 1e-3]}, cmd: 'printf %s $v > $out/f', publish: r}
  b: {inputs: {a: {from: a, where: {v: [3.10, 1.0, 0.001]}}}, cmd: 'test $v = $(cat $a/f); cp $a/f $out', publish: b}
  all:
    inputs: {a: a}
    gather: all
    cmd: tail -n +2 $a/index.csv | while IFS=, read v folder; do echo $v $(cat $a/$folder/f); done > $out/f
    publish: all
  data: {uses: dataset, with: {function: sine}}
  network: {uses: train, inputs: {data: data, a: {from: rates, output: t}}, with: {width: $a.w, lr: $lr, stop: {max_steps: 1}}}
  rates: {matrix: {lr: [0.010]}, cmd: 'printf "w\n5\n" > $out/t.csv'}"#,
    );
    project.ok("run");
    let contents = |folder| Vec::from_iter(project.files(folder).into_keys()).join(" ");
    assert_eq!(
        contents("r"),
        "v=0.001/f v=007/f v=1.0/f v=1/f v=3.1/f v=3.10/f"
    );
    assert_eq!(contents("b"), "v=0.001/f v=1.0/f v=3.10/f");
    assert_eq!(
        project.read("all/f"),
        "3.1 3.1\n3.10 3.10\n007 007\n1 1\n1.0 1.0\n1e-3 1e-3\n"
    );
    assert_eq!(project.ran("a --force --where v=3.10,7"), "a:2");
}

#[test]
fn an_index_has_whole_numbers_as_they_are_beside_fractions() {
    let project = Project::new(
        "stages:
  a: {matrix: {v: [1, 0.5]}, cmd: 'true'}
  all: {inputs: {a: a}, gather: all, cmd: 'cp $a/index.csv $out', publish: r}",
    );
    project.ok("run");
    assert_eq!(project.read("r/index.csv"), "v,folder\n1,v=1\n0.5,v=0.5\n");
}

#[test]
fn a_cell_keeps_its_spelling_unless_that_is_a_spreadsheets() {
    for (table, expected) in [
        ("id,python,rate\na,3.10,1.0\nb,3.9,0.5\n", "3.10 [1.0]\n"),
        ("id;python;rate\na;3;0,5\nb;4;1,5\n", "3 [0.5]\n"),
    ] {
        let project = Project::new(
            "stages:
  list: {files: [t.csv], cmd: 'cp t.csv $out'}
  one: {files: [t.csv], cmd: 'head -2 t.csv > $out/t.csv'}
  each: {inputs: {list: list}, matrix: {id: $list.id}, with: {p: $list.python, r: [$list.rate]}, cmd: 'echo $p \"$r\" > $out/f', publish: each}
  only: {inputs: {list: one}, with: {p: $list.python, r: [$list.rate]}, cmd: 'echo $p \"$r\" > $out/f', publish: only}",
        );
        project.write("t.csv", table);
        project.ok("run");
        assert_eq!(
            [project.read("each/id=a/f"), project.read("only/f")],
            [expected; 2]
        );
    }
}

#[test]
fn text_with_two_dots_is_one_value() {
    let project = Project::new("stages: {a: {matrix: {dir: ../data}, cmd: 'echo $dir'}}");
    for value in ["../data", "main..HEAD"] {
        project.edit("../data", value);
        project.ok("run");
        assert_eq!(project.json("log a")[0]["stdout"], format!("{value}\n"));
    }
    project.edit("main..HEAD", "0..1.5");
    project.exits(2, "run").says("a range of whole numbers");
}
