# Ridge regression on random ReLU features (Mei and Montanari 2019): the limit, and simulations at d = 100.
params:
  draws: 100..120
  checked: 100..140
  features: [{from: 30, to: 3000, count: 13}, 150, 240, 270, 330, 375, 600]
  # N/d from a hundredth of n/d to a thousand times it, and closely around the peak.
  sizes: [{from: 0.02, to: 2000, count: 101}, {from: 1, to: 4, count: 41}]
  ridges: {ridgeless: {lambda: 0}, λ = 0.001: {lambda: 1e-3}, λ = 0.01: {lambda: 0.01}, λ = 0.1: {lambda: 0.1}, λ = 1: {lambda: 1}}
  signals: {SNR 5: {noise: 0.2}, SNR 0.2: {noise: 5}}

profiles:
  quick: {draws: 100..103, checked: 100..103, features: [30, 150, 300, 600]}

stages:
  theory:
    uses: rf-theory
    matrix: {snr: $signals, ridge: $ridges}
    with: &sizes {psi1: [$sizes, infinite], psi2: 2}
  best:
    uses: rf-theory
    matrix: {snr: $signals}
    with: {<<: *sizes, lambda: optimal}

  finite: {uses: table, inputs: {table: theory}, with: &finite {where: {ratio: {max: 1000}}}}
  best-finite: {uses: table, inputs: {table: best}, with: *finite}

  parts:
    uses: table
    inputs: {table: {from: finite, where: {snr: SNR 5}}}
    with: {stack: {columns: {bias: bias, variance: variance}, as: part, into: value}}
  rf-asymptotics:
    title: Bias and variance of random features in the limit
    uses: figure
    inputs: {table: parts}
    gather: all
    with: {plot: curves, x: ratio, y: value, x_label: &ratio "features per sample, N/n", log_x: true, log_y: true,
           y_range: [0.01, 100], panels: part, series: ridge, digits: 8}
    publish: reports/figures/rf-asymptotics

  rf-envelope:
    title: Test error for several ridges, and at the best one
    uses: figure
    inputs: {table: finite, reference: best-finite}
    gather: all
    with: {plot: curves, x: ratio, y: test_error, x_label: *ratio, log_x: true, log_y: true, y_range: [0.1, 20],
           panels: snr, series: ridge, reference_label: best λ, digits: 8}
    publish: reports/figures/rf-envelope

  by-ridge:
    uses: rf-theory
    matrix: {snr: $signals, size: {N = n/2: {psi1: 1}, N = 2n: {psi1: 4}, N = 10n: {psi1: 20}, N = ∞: {psi1: infinite}}}
    with: {psi2: 2, lambda: {from: 1e-4, to: 100, count: 61}}
  rf-snr:
    title: Test error against the ridge, at high and low signal-to-noise
    uses: figure
    inputs: {table: by-ridge}
    gather: all
    with: {plot: curves, x: lambda, y: test_error, x_label: λ, log_x: true, log_y: true, panels: snr, series: size}
    publish: reports/figures/rf-snr

  runs:
    uses: rf-simulation
    matrix: {snr: $signals, seed: $draws}
    with: {d: 100, samples: 300, features: $features, lambda: &simulated [1e-3, 0.1]}
  # The formula holds as d grows. These runs test it at a few sizes, with more draws and at two dimensions.
  checks:
    uses: rf-simulation
    matrix:
      snr: $signals
      d: {50: {samples: 150, features: [15, 75, 300, 1500]}, 100: {samples: 300, features: [30, 150, 600, 3000]}}
      seed: $checked
    with: {lambda: *simulated}
  limit:
    uses: rf-theory
    matrix: {snr: $signals}
    with: {psi1: {from: 0.3, to: 30, count: 121}, psi2: 3, lambda: *simulated}
  run-errors:
    uses: table
    inputs: {table: runs}
    with: &both
      stack: {columns: {test: test_error, training: train_error}, as: set, into: error}
      columns: [set, lambda, ratio, error]
  limit-errors: {uses: table, inputs: {table: limit}, with: *both}
  rf-simulation:
    title: Simulated test and training error, over the limit
    uses: figure
    inputs: {table: run-errors, reference: limit-errors}
    gather: all
    with: {plot: scaling, x: ratio, y: error, x_label: *ratio, y_label: mean squared error, panels: [set, snr],
           series: lambda, guide: null, reference_label: limit, digits: 8}
    publish: reports/figures/rf-simulation

  formula-shares: {uses: table, inputs: {table: checks}, with: {derive: {share: test_error / test_theory}}}
  rf-formula:
    title: The simulated test error over the formula's
    uses: figure
    inputs: {table: formula-shares}
    gather: all
    with: {plot: band, x: ratio, y: share, x_label: *ratio, y_label: simulation over formula, log_x: true, panels: [snr, lambda],
           series: d, share_y: true}
    publish: reports/figures/rf-formula
