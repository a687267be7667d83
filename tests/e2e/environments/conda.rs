//! What micromamba and pixi install is what the key names, and it is activated as they would.

use super::packages::{CondaPackage, write_channel};
use super::{SIX, one_task, pins, using};
use crate::project::Project;

/// A package with a build for any machine, and a preferred one for a GPU.
const BUILDS: [CondaPackage; 2] = [
    CondaPackage {
        build: "cpu",
        needs: &[],
        files: &[("build", "cpu")],
    },
    CondaPackage {
        build: "gpu",
        needs: &["__cuda"],
        files: &[("build", "gpu")],
    },
];
const PRINT_BUILD: &str = "cat $CONDA_PREFIX/build";
const SELF_ACTIVATING: CondaPackage = CondaPackage {
    build: "0",
    needs: &[],
    files: &[
        ("etc/conda/env_vars.d/lib.json", r#"{"LISTED": "listed"}"#),
        (
            "etc/conda/activate.d/lib.sh",
            "export PATH=$CONDA_PREFIX/opt:$PATH",
        ),
        ("opt/extra", "#!/bin/sh\necho extra"),
    ],
};

fn write_manifest(project: &Project, rest: &str) {
    let channel = project.path("channel");
    let workspace = format!(
        "channels = ['{}']\nplatforms = ['linux-64']",
        channel.display()
    );
    project.write(
        "pixi.toml",
        format!("[workspace]\n{workspace}\n[dependencies]\nlib = '*'\n{rest}"),
    );
}

#[test]
#[ignore = "needs micromamba and conda-forge"]
fn micromamba_builds_an_environment_yml() {
    let project = using("environment.yml", SIX);
    let wishes = "name: x\nchannels: [conda-forge]\ndependencies:\n  - python=3.11\n  - pip\n  - pip:\n    - six==1.16.0\n";
    project.write("environment.yml", wishes);
    // pip would take the user's own copy for installed.
    let metadata = "Metadata-Version: 2.1\nName: six\nVersion: 1.16.0\n";
    project.write(
        "user/lib/python3.11/site-packages/six-1.16.0.dist-info/METADATA",
        metadata,
    );
    let user = project.path("user");
    project
        .with_variable("PYTHONUSERBASE", user.to_str().unwrap(), "run")
        .expecting(0, "run")
        .says("wrote `environment.lock.yml`");
    assert_eq!(project.read("r/i=0/f"), "1.16.0\n");
    assert!(
        pins(&project)["packages.python"]
            .as_str()
            .unwrap()
            .starts_with("3.11.")
    );
    project.write("environment.yml", wishes.replace("name: x", "# Ours"));
    assert_eq!(project.ran(""), "");
    project.write("environment.yml", wishes.replace("six==1.16.0", "-e ."));
    project.exits(1, "run").says("not `-e .`");
}

#[test]
#[ignore = "needs pixi and conda-forge"]
fn pixi_builds_its_lock() {
    let project = using(
        "pixi.lock",
        r#"echo $(jq --version) $(basename $CONDA_PREFIX)"#,
    );
    project.tool("pixi init --channel conda-forge");
    project.tool("pixi add --no-install jq");
    project.ok("run");
    let pin = pins(&project)["packages.jq"].clone();
    let (version, _build) = pin.as_str().unwrap().split_once('=').unwrap();
    assert_eq!(project.read("r/i=0/f"), format!("jq-{version} default\n"));
    assert!(!project.path(".pixi/envs").exists());
}

#[test]
#[ignore = "needs micromamba"]
fn a_package_comes_from_its_own_channel_and_is_activated() {
    let project = one_task("environment.yml", "echo $LISTED $(extra) $OWN");
    write_channel(&project, "channel", &[SELF_ACTIVATING]);
    write_channel(&project, "other", &[]);
    let (channel, other) = (project.path("channel"), project.path("other"));
    let lists = format!(
        "channels: ['{}']\ndependencies: ['file://{}::lib']",
        other.display(),
        channel.display()
    );
    for value in ["old", "new"] {
        project.write(
            "environment.yml",
            format!("{lists}\nvariables: {{OWN: {value}}}"),
        );
        project.ok("run");
        assert_eq!(project.read("r/f"), format!("listed extra {value}\n"));
    }
    project.edit_file("environment.yml", "::lib", "::lib=404");
    project
        .exits(1, "run")
        .says("lib =404")
        .says("does not exist");
}

#[test]
#[ignore = "needs micromamba"]
fn a_stage_with_a_gpu_gets_builds_for_one_on_a_machine_without() {
    let project = one_task("environment.yml", PRINT_BUILD);
    write_channel(&project, "channel", &BUILDS);
    project.write(
        "environment.yml",
        "channels: [./channel]\ndependencies: [lib]",
    );
    project
        .with_variable("CONDA_OVERRIDE_CUDA", "", "run")
        .expecting(0, "run");
    assert_eq!(project.read("r/f"), "cpu");
    project.edit("publish:", "resources: {gpu: 1}\n    publish:");
    project.ok("run");
    assert_eq!(project.read("r/f"), "gpu");
    project.edit("{gpu: 1}", "{gpu: 0}");
    assert_eq!(project.ran(""), "");
}

#[test]
#[ignore = "needs micromamba"]
fn a_package_that_is_rebuilt_in_a_channel_on_disk_reruns() {
    let project = one_task("environment.yml", PRINT_BUILD);
    project.write(
        "environment.yml",
        "channels: [./channel]\ndependencies: [lib]",
    );
    for files in [&[("build", "old")], &[("build", "new")]] {
        write_channel(
            &project,
            "channel",
            &[CondaPackage {
                build: "0",
                needs: &[],
                files,
            }],
        );
        project.ok("run");
        assert_eq!(project.read("r/f"), files[0].1);
    }
}

#[test]
#[ignore = "needs pixi"]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn pixis_activation_is_applied_and_is_in_the_key() {
    let project = one_task(
        "pixi.lock",
        "echo $LISTED $(extra) $OWN; cat $DATA; test $DATA = $PWD/data",
    );
    project.edit("publish:", "files: [data]\n    publish:");
    project.write("data", "data");
    write_channel(&project, "channel", &[SELF_ACTIVATING]);
    write_manifest(
        &project,
        "[activation]\nscripts = ['own.sh']\nenv = {DATA = '$PIXI_PROJECT_ROOT/data'}",
    );
    project.tool("pixi lock");
    for value in ["old", "new"] {
        project.write("own.sh", format!("export OWN={value}"));
        project.ok("run");
        assert_eq!(project.read("r/f"), format!("listed extra {value}\ndata"));
    }
    project.write("own.sh", "source data\nexport OWN=1");
    project.exits(1, "run").says("its activation failed");
    project.edit_file("pixi.toml", "lib = '*'", "lib = '*'\nmore = '*'");
    project.exits(1, "run").says("it lacks `more`");
}

/// The lock is in the form that pixi writes from 0.71 on. A key needs no pixi.
#[test]
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
fn pixis_platforms_are_known_by_their_subdir_and_chosen_by_the_stage() {
    let lock = "
platforms:
- {name: p1, subdir: win-64}
- {name: p2, subdir: linux-64, virtual-packages: [__cuda=12, __glibc=2.28]}
- {name: p3, subdir: linux-64, virtual-packages: [__glibc=2.34]}
environments:
  default:
    packages:
      p1: [conda: channel/win-64/lib-1-windows.conda]
      p2: [conda: channel/linux-64/lib-1-gpu.conda]
      p3: [conda: channel/linux-64/lib-1-cpu.conda]";
    // It installs the build that pixi would choose for the driver that it is told of.
    let stub = r#"#!/bin/sh
prefix=$PWD/.pixi/envs/default
[ -n "$CONDA_OVERRIDE_CUDA" ] && build=gpu || build=cpu
mkdir -p $prefix/conda-meta
touch $prefix/conda-meta/lib-1-${BUILD:-$build}.json
echo "export PATH=$prefix/bin:\$PATH""#;
    let project = one_task("pixi.lock", "true");
    project.write("pixi.lock", lock);
    project.write("pixi.toml", "");
    project.write("bin/pixi", stub);
    project.tool("chmod +x bin/pixi");
    let run =
        |variables: &str| project.under(&format!("export PATH=$PWD/bin:$PATH {variables}"), "run");
    run("BUILD=other")
        .expecting(1, "run")
        .says("`lib` 1=other is installed, but not pinned");
    run("CONDA_OVERRIDE_CUDA=13").expecting(0, "run");
    assert_eq!(pins(&project)["packages.lib"], "1=cpu");
    project.edit("publish:", "resources: {gpu: 1}\n    publish:");
    run("").expecting(0, "run");
    assert_eq!(pins(&project)["packages.lib"], "1=gpu");
}
