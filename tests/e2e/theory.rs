//! The stages for linearised networks, as users meet them. Their numbers are tested in their crate.

use crate::project::Project;
use crate::science::assert_close;

#[test]
fn every_kind_gives_the_same_bytes_at_any_number_of_jobs() {
    let pipeline = "stages:
  theory: {uses: rf-theory, with: {psi1: [2, inf], psi2: 2, lambda: [0, optimal], noise: 1}, publish: out/a}
  runs: {uses: rf-simulation, matrix: {seed: [0, 1]}, with: {d: 30, samples: 200, features: [100, 400]}, publish: out/b}
  linear: {uses: linear-model, with: {samples: 150, d: {from: 50, to: 300, count: 4}}, publish: out/c}
  stairs: {uses: approximation, matrix: {model: [rf, nt]}, with: {d: 12, degrees: [1, 2], neurons: 60}, publish: out/d}
  sphere: {uses: dataset, with: {sphere: {d: 10}, degrees: 2, points: 20, grid: 50}}
  trained: {uses: train, inputs: {data: sphere}, with: {width: 500, lr: 0.1/n, stop: {max_steps: 20}, trace: {log: 5}, keep_start: true}}
  tangent: {uses: tangent, inputs: {data: sphere, network: trained}, publish: out/e}
  field: {uses: mean-field, with: {width: 300}, publish: out/f}
  images: {uses: mnist, with: {samples: 500, pool: 4, normalize: true}}
  features: {uses: random-features, inputs: {data: images}, with: {features: [100, 700]}, publish: out/g}
  network: {uses: train, inputs: {data: images}, with: {width: 300, bias: false, optimizer: adam, stop: {max_steps: 20}}, publish: out/h}
  data: {uses: dataset, with: {function: sine}}
  wide: {uses: train, inputs: {data: data}, with: {width: 4000, activation: tanh, stop: {max_steps: 300}}, publish: out/i}";
    let [one, many] = ["1", "5"].map(|jobs| {
        let project = Project::new(pipeline);
        project.ok(&format!("run -j {jobs}"));
        assert!(
            project
                .ok("show theory --csv")
                .stdout
                .lines()
                .nth(1)
                .unwrap()
                .contains(",inf,inf,inf,")
        );
        project.files("out")
    });
    assert!(one == many);
}

#[test]
fn sizes_that_cannot_fit_and_wrong_sweeps_are_refused_before_anything_runs() {
    for (stage, cause) in [
        (
            "rf-simulation, with: {d: 100, samples: 10, features: 1e6}",
            "of memory",
        ),
        (
            "approximation, with: {model: nt, d: 1e6, degrees: 2, neurons: 1e6}",
            "of memory",
        ),
        ("linear-model, with: {samples: 1e6, d: 1e6}", "of memory"),
        (
            "approximation, with: {model: aligned, d: 9, degrees: 2, neurons: 3}",
            "`aligned` takes `scales`",
        ),
        ("rf-theory, with: {psi1: 0, psi2: 1}", "or `infinite`"),
        (
            "rf-theory, with: {psi1: 1, psi2: 1, lambda: -1}",
            "or `optimal`",
        ),
        ("rf-theory, with: {psi1: [], psi2: 1}", "at least one value"),
        (
            "rf-theory, with: {psi1: {from: 5, to: 1, count: 3}, psi2: 1}",
            "the smaller first",
        ),
        (
            "approximation, with: {d: 4, degrees: 2, neurons: 3}",
            "at least 5",
        ),
        ("mean-field, with: {width: 1e6, time: 1e6}", "at most 1e10"),
    ] {
        let project = Project::new(&format!("stages: {{one: {{uses: {stage}}}}}"));
        project.exits(2, "run").says(cause);
        assert!(!project.path("cache").exists());
    }
}

#[test]
fn rf_theory_takes_every_activation_of_train() {
    let project = Project::new(
        "stages: {one: {uses: train, inputs: {data: data}, with: {width: 1, activation: 0}}, data: {uses: dataset, with: {function: sine}}}",
    );
    let names = ["relu", "leaky-relu", "elu", "gelu", "sigmoid", "tanh"];
    let listed = project.exits(2, "run").stderr;
    assert!(
        listed.contains(&names.map(|name| format!("`{name}`")).join(", ")),
        "{listed}"
    );
    let stage = format!(
        "{{uses: rf-theory, matrix: {{activation: {names:?}}}, with: {{psi1: 1, psi2: 2}}}}"
    );
    project.write("pipeline.yaml", format!("stages: {{one: {stage}}}"));
    assert_eq!(project.ran(""), "one:6");
}

#[test]
fn idx_files_replace_the_built_in_digits() {
    let project = Project::new(
        "stages:
  images: {uses: mnist, with: {images: a, labels: b, test_images: c, test_labels: d, samples: 30, normalize: true}}
  fit: {uses: random-features, inputs: {data: images}, with: {features: 100}}",
    );
    // Each digit is one bright row.
    let write = |names: [&str; 2], count: u32, shift: u32| {
        let header = |numbers: &[u32]| {
            numbers
                .iter()
                .flat_map(|number| number.to_be_bytes())
                .collect::<Vec<_>>()
        };
        let pixels = (0..count * 784).map(|i| if i % 784 / 28 == i / 784 % 10 { 255 } else { 0 });
        project.write(
            names[0],
            [header(&[0x803, count, 28, 28]), pixels.collect()].concat(),
        );
        project.write(
            names[1],
            [
                header(&[0x801, count]),
                (0..count).map(|i| ((i + shift) % 10) as u8).collect(),
            ]
            .concat(),
        );
    };
    write(["a", "b"], 30, 0);
    for (shift, error) in [(0, "0.0"), (1, "1.0")] {
        write(["c", "d"], 20, shift);
        project.ok("run");
        assert_eq!(project.cells("fit", &["test_error"]), error);
    }
    write(["c", "spare"], 21, 0);
    project
        .exits(1, "run")
        .says("`test_images` has 21 items but `test_labels` 20");
    project.write("a", &std::fs::read(project.path("a")).unwrap()[..5000]);
    project
        .exits(1, "run")
        .says("cannot read `images`: it is cut short");
}

#[test]
fn a_kind_that_is_gone_says_what_to_write() {
    for (kind, advice) in [
        ("dataset-2d", "rescale: false"),
        ("adjust-2d", "method: kernel"),
        ("Train-2D", "write `train` with `init: {w: {sphere: 1}}`"),
        ("spline-2d", "write `spline`"),
        ("errors-2d", "write `errors`"),
        ("mnist-network", "samples: 200, pool: 4"),
        ("mnist-network", "max_steps: 4000"),
        ("mnist-features", "write `random-features`"),
        ("mnist-features", "rename an axis `labels`"),
        ("mnist-network", "rename an axis `labels`"),
        ("trained-network", "grid: 20000"),
        ("trained-network", "max_steps: 500"),
        ("linearization", "points: 20, grid: 50"),
        ("linearization", "activation: tanh"),
        ("linearization", "max_steps: 200"),
        ("aligned-network", "model: aligned"),
        ("approximation-theory", "model: rf-predicted"),
    ] {
        let project = Project::new(&format!("stages: {{one: {{uses: {kind}}}}}"));
        project.exits(2, "run").says("is gone").says(advice);
    }
}

#[test]
fn approximation_refuses_data_that_is_not_its_target_or_not_the_networks() {
    let pipeline = "stages:
  data: {uses: dataset, with: {sphere: {d: 6}, degrees: [1, 2], noise: 0.1}}
  other: {uses: dataset, with: {sphere: {d: 6}, degrees: [1, 2], seed: 1}}
  network:
    uses: train
    inputs: {data: data}
    with: {width: 4, bias: false, init: {w: {sphere: 1}}, stop: {max_steps: 1}, keep_start: true}
  best: {uses: approximation, inputs: {data: data, network: network}, with: {d: 6, degrees: [2, 1], neurons: 4}}";
    Project::new(pipeline).ok("run");
    for (from, to, cause) in [
        ("{d: 6}", "{d: 6, radius: 1}", "leave out its `radius`"),
        ("[2, 1]", "3", "the same `degrees`"),
        ("noise: 0.1", "scale: 10", "leave out its `scale`"),
        ("{data: data}", "{data: other}", "fitted to other data"),
    ] {
        Project::new(&pipeline.replace(from, to))
            .exits(1, "run")
            .says(cause);
    }
}

#[test]
fn models_are_tested_on_the_grids_truth_or_else_at_the_held_out_points() {
    let own =
        "rows: [[0, 0, 1], [1, 0, 2], [0, 1, 0], [1, 1, 3], [2, 1, 1], [1, 2, 2]], holdout: 0.3";
    for data in [
        own,
        &format!("{own}, lattice: 3"),
        "function: sine, holdout: 0.3",
    ] {
        let project = Project::new(&format!(
            "stages:
  data: {{uses: dataset, with: {{{data}}}}}
  network:
    uses: train
    inputs: {{data: data}}
    with: {{width: 5000, activation: tanh, lr: 0.2/n, stop: {{max_steps: 30}}, trace: {{log: 4}}, keep_start: true}}
  errors: {{uses: errors, inputs: &both {{data: data, network: network}}}}
  tangent: {{uses: tangent, inputs: *both}}"
        ));
        project.ok("run");
        let error = project.rows("errors")[0]["validation_error"]
            .as_f64()
            .unwrap();
        let last = &project.rows("tangent")[0];
        assert_close(&last["network_test"], error * error, 1e-10);
        assert_close(&last["linear_test"], error * error, 1e-2);
    }

    // One feature does as badly on fresh points as on its own, and many fit a linear target.
    let project = Project::new(
        "stages:
  data: {uses: dataset, with: {sphere: {d: 5}, degrees: [1], points: 500, grid: 2000}}
  fit: {uses: random-features, inputs: {data: data}, with: {features: [1, 100]}}",
    );
    project.ok("run");
    let rows = project.rows("fit");
    assert_close(
        &rows[0]["test_loss"],
        rows[0]["train_loss"].as_f64().unwrap(),
        0.15,
    );
    assert_close(&rows[1]["test_loss"], 0.0, 0.01);
}

#[test]
fn a_network_without_biases_has_no_known_limit() {
    let pipeline = "stages:
  sine: {uses: dataset, with: {function: sine}}
  data: {uses: adjust, inputs: {data: sine}, with: {method: kernel}}
  network: {uses: train, inputs: {data: data}, with: {width: 4, bias: false, stop: {max_steps: 1}}}
  limit: {uses: variational, inputs: {data: data, network: network}}";
    for method in ["kernel", "none"] {
        let project = Project::new(&pipeline.replace("kernel", method));
        project.exits(1, "run").says("known only with biases");
    }
    let project = Project::new(&pipeline.replace("width: 4", "width: 4, init: {b: {normal: 1}}"));
    project.exits(2, "run").says("`b` has no effect");
}
