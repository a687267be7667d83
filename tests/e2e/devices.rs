use crate::project::{Project, seal};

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
