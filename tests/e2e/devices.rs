use std::process::Command;

use crate::project::{Printed, Project, repository, seal};

const PIPELINE: &str = "stages:
  data: {uses: dataset, with: {function: sine}}
  network:
    uses: train
    inputs: {data: data}
    matrix:
      case: {grouped: {}, smooth: {activation: tanh}, dense: {activation: tanh, backend: dense}, candle: {backend: candle}}
    with: {width: 100, stop: {max_steps: 5}}";

#[test]
fn the_device_class_is_in_the_keys_that_it_affects_and_no_other() {
    let project = Project::new(PIPELINE);
    project.ok("run");
    for device in ["cuda", "CUDA:1"] {
        let stale = project.json(&format!("why --device {device}"));
        let task =
            |task: &serde_json::Value| format!("{} {}", task["axes"]["case"], task["changes"]);
        let change = r#"[{"field":"device","old":null,"new":"cuda"}]"#;
        let stale: Vec<_> = stale["tasks"]
            .as_array()
            .unwrap()
            .iter()
            .map(task)
            .collect();
        assert_eq!(
            stale,
            [
                format!("\"smooth\" {change}"),
                format!("\"candle\" {change}")
            ]
        );
    }
}

#[test]
fn a_missing_feature_or_gpu_is_named_and_nothing_falls_back() {
    let project = Project::new(PIPELINE);
    let missing = if cfg!(feature = "cuda") {
        "no usable GPU"
    } else {
        "built without CUDA"
    };
    project.exits(2, "run --device cuda:999").says(missing);
    if !cfg!(feature = "cuda") {
        project
            .exits(2, "run --device cuda --executor slurm")
            .says(missing);
    }
    project.exits(2, "run --device tpu").says("`cuda:N`");
    assert!(!project.path("cache").exists());
}

#[test]
fn tasks_that_ask_for_a_gpu_take_turns() {
    let project = Project::new("");
    let held = project.path("held");
    let stage = format!(
        "{{cmd: 'mkdir {held:?}; sleep 0.05; rmdir {held:?}', matrix: {{i: 0..6}}, resources: {{gpu: 1}}}}"
    );
    project.write("pipeline.yaml", format!("stages: {{work: {stage}}}"));
    assert_eq!(project.ran("-j 4"), "work:6");
    project.exits(1, "run -j 4 --gpu-slots 4 --force");
}

#[test]
fn gc_keeps_the_results_of_both_devices() {
    let project = Project::new(PIPELINE);
    project.ok("run");
    // With no GPU at hand, the CPU's records are filed under the keys that a GPU's would have.
    for (_, sealed) in project.files("cache/v1/records") {
        let (_, body) = str::from_utf8(&sealed).unwrap().split_once('\n').unwrap();
        let mut record: serde_json::Value = serde_json::from_str(body).unwrap();
        let ingredients = record["ingredients"].as_object_mut().unwrap();
        ingredients.shift_insert(2, "device".into(), "cuda".into());
        let mut hasher = blake3::Hasher::new();
        for (name, value) in ingredients {
            for piece in [name.as_str(), value.as_str().unwrap()] {
                hasher
                    .update(&(piece.len() as u64).to_le_bytes())
                    .update(piece.as_bytes());
            }
        }
        let key = hasher.finalize().to_string();
        record["key"] = key.as_str().into();
        project.write(
            &format!("cache/v1/records/{}/{key}", &key[..2]),
            seal(&record),
        );
    }
    assert_eq!(project.json("status --device cuda")["to_run"], 0);
    project.ok("gc --keep-runs 0");
    for device in ["cpu", "cuda"] {
        assert_eq!(
            project.json(&format!("status --device {device}"))["to_run"],
            0
        );
    }
}

/// Writes a shell script as `bin/NAME`, and returns a `PATH` that finds it.
fn stub(project: &Project, name: &str, script: &str) -> String {
    project.write(&format!("bin/{name}"), format!("#!/bin/sh\n{script}\n"));
    project.tool(&format!("chmod +x bin/{name}"));
    format!("{}:/usr/bin:/bin", project.path("bin").display())
}

#[test]
fn each_mig_instance_is_a_slot() {
    // No task ends until all three have begun.
    let project = Project::knowing_its_path(
        "stages:
  a:
    matrix: {i: 0..3}
    cmd: echo $CUDA_VISIBLE_DEVICES >> HERE/seen; until [ $(wc -l < HERE/seen) = 3 ]; do sleep 0.01; done
    resources: {gpu: 1, time: 50s}",
    );
    let listing = "echo 'GPU 0: NVIDIA A100 (UUID: GPU-split)
  MIG 3g.40gb     Device  0: (UUID: MIG-a)
  MIG 3g.40gb     Device  1: (UUID: MIG-b)
GPU 1: NVIDIA A100 (UUID: GPU-whole)'";
    let path = stub(&project, "nvidia-smi", listing);
    let mut run = project.command("run -j 3");
    Printed::of(run.env_clear().env("PATH", path)).expecting(0, "run");
    let seen = project.read("seen");
    let mut seen = Vec::from_iter(seen.lines());
    seen.sort();
    assert_eq!(seen, ["GPU-whole", "MIG-a", "MIG-b"]);
}

#[test]
fn a_command_with_a_gpu_numbers_the_cards_as_respline_was_told_to() {
    let project = Project::new(
        "stages:
  a: {cmd: &look 'echo ${CUDA_DEVICE_ORDER-} $CUDA_VISIBLE_DEVICES | tee $out/f', resources: {gpu: 1}, publish: gpu}
  b: {cmd: *look, with: {other: 1}, publish: cpu}",
    );
    let variables = "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=1";
    project.under(variables, "run").expecting(0, "run");
    assert_eq!(
        [project.read("gpu/f"), project.read("cpu/f")],
        ["PCI_BUS_ID 1\n", "\n"]
    );
    assert_eq!(project.ran(""), "");
}

#[test]
fn the_toolkit_suits_the_card_and_the_driver_unless_it_is_chosen() {
    for (card, driver, chosen, expected) in [
        ("8.0", "13.2", "", Ok("13.0")),
        ("7.0", "13.0", "", Ok("12.9")),
        ("8.6", "12.4", "", Ok("12.4")),
        ("9.0", "12.7", "", Ok("12.6")),
        ("8.0", "13.0", "12.2", Ok("12.2")),
        ("7.0", "13.0", "13.0", Err("cannot build for capability 70")),
        ("8.0", "11.4", "", Err("has only CUDA 11.4")),
        ("8.0", "13.0", "latest", Err("must be a version")),
    ] {
        let project = Project::new("");
        let smi =
            format!("if [ $# = 0 ]; then echo '| CUDA Version: {driver} |'; else echo {card}; fi");
        stub(&project, "nvidia-smi", &smi);
        // It installs an nvcc that states the version that was asked for.
        let install = r#"mkdir -p "$5/bin"; printf '#!/bin/sh\necho release %s,\n' "${8#*=}" > "$5/bin/nvcc"; chmod +x "$5/bin/nvcc""#;
        let path = stub(&project, "micromamba", install);
        let mut command = Command::new(repository(".ci/cuda"));
        command.arg("nvcc").env_clear().env("PATH", path);
        command
            .env("CUDA_TOOLKIT", chosen)
            .env("CUDA_PREFIX", project.path("toolkit"));
        let printed = Printed::of(&mut command).expecting(expected.map_or(2, |_| 0), driver);
        match expected {
            Ok(version) => printed.prints(&format!("release {version},")),
            Err(refusal) => printed.says(refusal),
        };
    }
}
