# Jin and Montúfar's remark that training passes through smoothing splines. For M points, t steps at the rate c/n should
# act roughly as the penalty λ = 8M/(ct).
params:
  moments: [1e3, 1e4, 1e5, 1e6]
  factors: [0.125, 0.25, 0.35, 0.5, 0.71, 1, 2]

profiles:
  quick: {factors: [0.5, 1]}

stages:
  raw:
    uses: dataset
    matrix: {noise: [0, 0.3], seed: $seeds}
    with: &sine {function: sine, points: 40, grid: 101}
  data: {uses: adjust, inputs: {data: raw}}
  network:
    uses: train
    inputs: {data: data}
    matrix: {t: $moments}
    with: {width: 1e5, seed: $seed, stop: {max_steps: $t}, backend: leap, tolerance: 1e-5, weights: false}
  interpolant: {uses: spline, inputs: {data: data}}

  sample: {uses: dataset, with: *sine}
  count: {uses: table, inputs: {table: sample}, with: {aggregate: {M: {count: x}}}}
  penalty:
    uses: table
    inputs: {table: count}
    matrix: {t: $moments, factor: $factors}
    with: {derive: {per_step: $factor / $t, lambda: 8 * M * per_step}}
  smooth: {uses: spline, inputs: {data: data, penalty: penalty}, with: {smoothing: $penalty.lambda}}

  errors: {uses: errors, inputs: {data: data, network: network, reference: smooth}}
  best-factors:
    uses: table
    inputs: {table: errors}
    gather: all
    with: {best: {min: variational_rms}, per: [noise, t, seed]}
  smooth-scores: {uses: errors, inputs: {data: data, network: {from: smooth, where: {factor: 1}}}}
  exact-scores: {uses: errors, inputs: {data: data, network: interpolant, reference: network}}
  model-scores:
    uses: table
    inputs:
      table: {union: {network: {from: errors, where: {factor: 1}}, smoothing spline: smooth-scores, interpolant: exact-scores}, as: model}
    gather: all

  early-stopping:
    title: Networks stopped early, and the smoothing spline with λ = 8M/(ct)
    uses: figure
    inputs:
      table: {from: network, where: &shown {seed: {first: 1}, t: {not: 1e5}}, output: grid}
      reference: {from: smooth, where: {<<: *shown, factor: 1}}
      points: {from: data, where: {seed: {first: 1}}}
    gather: all
    with: {plot: fits, panels: [noise, t], labels: {t: steps}, reference_label: smoothing spline, y_label: adjusted y, share_y: true}
    publish: reports/figures/early-stopping
  early-penalty:
    title: The gap between a stopped network and smoothing splines of several penalties
    uses: figure
    inputs: {table: errors}
    gather: all
    with: {plot: scaling, x: factor, x_label: λ over 8M/(ct), y: variational_rms, y_label: RMS gap, panels: noise, series: t, labels: {t: steps}, guide: null,
           counts: false, digits: 8}
    publish: reports/figures/early-penalty
