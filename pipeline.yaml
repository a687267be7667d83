# The paper. `respline run` regenerates all of it, and `respline list` shows its parts.
version: 2

include:
  - experiments/convergence.yaml
  - experiments/table-a1.yaml
  - experiments/datasets.yaml
  - experiments/baseline.yaml
  - experiments/causes.yaml
  - experiments/learning-rate.yaml
  - experiments/depth.yaml
  - experiments/ablations.yaml
  - experiments/activations.yaml
  - experiments/double-descent.yaml
  - experiments/splits.yaml
  - experiments/findings.yaml
  - experiments/random-features.yaml
  - experiments/least-squares.yaml
  - experiments/approximation.yaml
  - experiments/limits.yaml
  - experiments/digits.yaml
  - experiments/slides.yaml
  - experiments/any-init.yaml
  - experiments/closed-form.yaml
  - experiments/dynamics.yaml
  - experiments/far-apart.yaml
  - experiments/depth-or-scale.yaml
  - experiments/plane.yaml
  - experiments/beyond.yaml
  - experiments/paper.yaml

params:
  curved: [sine, parabola, piecewise, chebyshev, square]
  widths: [10, 100, 500, 1000, 5000, 10000]
  widest: 10000
  seeds: 0..3
  # The thesis's rates for its deep networks.
  deep_widths: {10: {lr: 5e-3}, 100: {lr: 1e-3}, 150: {lr: 5e-4}, 500: {lr: 1e-4}}

  # The thesis stops when the loss no longer falls. Runs that the grouped backend cannot take keep its budget too.
  steps: 1e7
  dense_steps: 1e5
  published_stop: {min_delta: 1e-8, every: 1000, patience: 3, max_steps: $steps}
  dense_stop: {min_delta: 1e-8, every: 1000, patience: 3, max_steps: $dense_steps}

  rate_in_width: {x: width, y: variational_error}

profiles:
  quick: {widths: [10, 100, 1000], widest: 1000, seeds: 0..2, steps: 2e4, dense_steps: 1000}
