//! All that a command sees, and its key. If a change fails these, docs/guides/contributing.md says whether
//! to raise the contract's number.

use std::os::unix::fs::PermissionsExt;

use crate::project::{Printed, Project};

const PIPELINE: &str = r#"stages:
  one: {cmd: 'cd "$out"; mkdir d; echo 1 > d/a; echo 2 > run; chmod +x run; head -c 1048576 /dev/zero > large'}
  many: {matrix: {n: [1e3, 0.5], who: ["a, \"b\"/é"]}, cmd: 'echo $n > "$out/n"'}
  look:
    inputs: {one: one, part: {from: one, output: d}, all-of: {from: many, gather: all}}
    matrix: {axis: [3.10]}
    with: {my-text: "a b", json: {b: [1.0, true, null], a: x}}
    files: [look.sh, data, ../beside]
    env: [KEYED, ABSENT]
    pass_env: [PASSED]
    versions: [echo 1.0]
    resources: {threads: 2}
    cmd: . ./look.sh > "$out/seen"
    publish: r"#;

const LOOK: &str = r#"echo "$0 $# $SHELLOPTS"; shopt -p inherit_errexit nullglob extglob globstar || :; cat; umask
root=${HOME%/*}
env | grep -v '^\(_\|SHLVL\)=' | sort | sed "s|$out|OUT|; s|$checkpoint|CHECKPOINT|; s|$root|ROOT|"
cd "$root"; find "$checkpoint" home tmp in work -mindepth 1 ! -type d -printf '%p %m %s\n' | sort
cat "$all_of/index.csv"
"#;

const SEEN: &str = r#"cmd 0 braceexpand:errexit:hashall:interactive-comments:nounset:pipefail
shopt -s inherit_errexit
shopt -u nullglob
shopt -u extglob
shopt -u globstar
0022
BLIS_NUM_THREADS=2
CUDA_VISIBLE_DEVICES=
HOME=ROOT/home
JULIA_NUM_THREADS=2
KEYED=k
LC_ALL=C.UTF-8
MKL_NUM_THREADS=2
NPROC=2
NUMBA_NUM_THREADS=2
NUMEXPR_NUM_THREADS=2
OMP_NUM_THREADS=2
OPENBLAS_NUM_THREADS=2
PASSED=p
PATH=/usr/bin:/bin
POLARS_MAX_THREADS=2
PWD=ROOT/work/work
PYTHONUNBUFFERED=1
RAYON_NUM_THREADS=2
SOURCE_DATE_EPOCH=315532800
TMPDIR=ROOT/tmp
TZ=UTC
VECLIB_MAXIMUM_THREADS=2
all_of=ROOT/in/all-of
axis=3.10
checkpoint=CHECKPOINT
json={"a":"x","b":[1.0,true,null]}
my_text=a b
one=ROOT/in/one
out=OUT
part=ROOT/in/part
threads=2
in/all-of/index.csv 644 115
in/all-of/n=0.5,who=a%2C%20%22b%22%2Fé/n 644 4
in/all-of/n=1000,who=a%2C%20%22b%22%2Fé/n 644 5
in/one/d/a 644 2
in/one/large 444 1048576
in/one/run 755 2
in/part/d/a 644 2
work/beside 644 1
work/work/data/.y 755 1
work/work/data/x 644 1
work/work/look.sh 644 331
n,who,folder
1000,"a, ""b""/é","n=1000,who=a%2C%20%22b%22%2Fé"
0.5,"a, ""b""/é","n=0.5,who=a%2C%20%22b%22%2Fé"
"#;

fn looking() -> Project {
    let project = Project::new("");
    project.write("in/pipeline.yaml", PIPELINE);
    project.write("in/look.sh", LOOK);
    for (name, mode) in [
        ("in/data/x", 0o600),
        ("in/data/.y", 0o700),
        ("beside", 0o444),
    ] {
        project.write(name, "1");
        std::fs::set_permissions(project.path(name), PermissionsExt::from_mode(mode)).unwrap();
    }
    project
}

fn call(project: &Project, line: &str) -> Printed {
    let setting = "umask 022; export PATH=/usr/bin:/bin KEYED=k PASSED=p OTHER=o BASH_ENV=/no";
    project
        .under(setting, &format!("-f in/pipeline.yaml {line}"))
        .expecting(0, line)
}

#[test]
fn a_command_sees_what_the_contract_says() {
    let project = looking();
    call(&project, "run");
    let seen = project.read("in/r/axis=3.10/seen");
    assert!(seen == SEEN, "{seen}");
}

#[test]
fn its_key_depends_on_no_code_but_the_contracts_number() {
    let project = looking();
    call(&project, "run");
    let lineage = call(&project, "lineage look --json").json();
    let task = lineage["tasks"].as_array().unwrap().last().unwrap();
    assert_eq!(
        [&task["code"], &task["key"]],
        [
            "contract 1",
            "9352f082dbb1eb00acbcaa18b5c89febe4ea57310a9871ae45989f0f38a2452d"
        ]
    );
}
