# Beyond the thesis: where the spline law ends, over the width n, the targets' size and the output weights' scale A.
#
# Training the hidden weights adds a second kernel, whose interpolant is the linear one. Its weight beside the first is
# the output weights' mean square, ρ = (A²/3 + norm_sq/n)/n, if the kinks stay near where they start.
params:
  widths: [30, 100, 300, 1000, 3000, 10000, 30000]
  sizes: [0.1, 0.3, 1, 3, 10, 30]
  weights: [1e-4, 1e-3, 1e-2, 1e-1]
  multiples: [0.0625, 0.25, 1, 4]
  onset_sizes: [1, 5]

profiles:
  quick: {widths: [300, 3000], sizes: [0.1, 3, 30], weights: [1e-2, 1e-1], multiples: [0.25, 1, 4]}

stages:
  raw: {uses: dataset, matrix: {scale: $sizes}, with: {function: sine, grid: 91}}
  data: {uses: adjust, inputs: {data: raw}, with: {method: kernel}}
  theory: {uses: fluctuation, inputs: {data: data}}
  cubic-spline: {uses: spline, inputs: {data: data}}
  linear-spline: {uses: spline, inputs: {data: data}, with: {degree: 1}}
  network:
    uses: train
    inputs: {data: data}
    matrix: {A: [0, 3, 10], width: $widths, seed: $few_seeds}
    with:
      <<: &converged {on_divergence: halve, stop: $converged_stop, backend: leap, tolerance: 1e-5, weights: false}
      init: {a: {uniform: $A}}
  errors:
    uses: errors
    inputs: {data: data, network: network, reference: {union: {cubic: cubic-spline, linear: linear-spline}, as: interpolant}}
  gap-sizes:
    uses: table
    inputs: {table: errors}
    gather: all
    with: {derive: {distance: variational_rms / scale}, sort: interpolant}
  phases:
    title: Distance to the cubic and to the linear interpolant
    uses: figure
    inputs: {table: gap-sizes}
    with: {plot: heatmap, x: width, y: scale, y_label: size of the targets, value: distance, value_label: RMS gap over the size,
           log_value: true, value_range: [0.001, 0.1], panels: [interpolant, A], digits: 8}
    publish: reports/figures/phases

  # Four ways to the same ρ: by large targets, or by large output weights. The width solves ρn² − nA²/3 − norm_sq = 0.
  way-widths:
    uses: table
    inputs: {table: {from: theory, where: {scale: [0.1, 3, 30]}}}
    matrix: {A: [0, 10, 30], rho: $weights}
    exclude: [{A: 0, scale: 0.1}, {A: [10, 30], scale: [3, 30]}]
    with:
      derive:
        bound: $A
        weight: $rho
        width: round((bound^2 / 3 + sqrt(bound^4 / 9 + 4 * weight * norm_sq)) / (2 * weight))
  way-network:
    uses: train
    inputs: {data: data, chosen: way-widths}
    matrix: {seed: $seeds}
    with: {<<: *converged, width: $chosen.width, init: {a: {uniform: $A}}}
  way-errors:
    uses: errors
    inputs: {data: data, network: way-network, reference: {union: {cubic: cubic-spline, linear: linear-spline}, as: interpolant}}
  way-pairs:
    uses: table
    inputs: {table: way-errors}
    gather: all
    with: {pivot: {rows: [scale, A, rho, seed], columns: interpolant, values: variational_rms}}
  positions:
    uses: table
    inputs: {table: way-pairs}
    with:
      derive: $position
      rows:
        - {scale: 3, A: 0, way: size 3}
        - {scale: 30, A: 0, way: size 30}
        - {scale: 0.1, A: 10, way: A = 10}
        - {scale: 0.1, A: 30, way: A = 30}
  collapse:
    title: From the cubic interpolant to the linear one, against ρ
    uses: figure
    inputs: {table: positions}
    with: {plot: band, x: rho, x_label: ρ, log_x: true, y: position, y_label: "position: 0 cubic, 1 linear", series: way}
    publish: reports/figures/collapse

  # The second kernel's bias falls as norm_sq/n² and the fluctuation as 1/√n, so they meet at a width in proportion to
  # norm_sq^(2/3). We read the factor, n* = 20·norm_sq^(2/3), off trial runs on the first three datasets. The next two
  # test it, and needed four times as much. The last two test that.
  onset-raw:
    uses: dataset
    matrix:
      dataset:
        sine: {function: sine}
        parabola: {function: parabola}
        square: {function: square}
        runge: $runge
        damped: $damped
        ramp: {formula: tanh(5 * x), range: [-1, 1], points: 12}
        chirp: {formula: sin(x^2), at: [0, 0.6, 1.1, 1.5, 2, 2.3, 2.6, 2.8, 3]}
      scale: $onset_sizes
    exclude: [{dataset: square, scale: {after: 1}}]
    with: {grid: 181}
  onset-data: {uses: adjust, inputs: {data: onset-raw}, with: {method: kernel}}
  onset-theory: {uses: fluctuation, inputs: {data: onset-data}}
  onset-spline: {uses: spline, inputs: {data: onset-data}}
  onset-widths:
    uses: table
    inputs: {table: onset-theory}
    matrix: {multiple: $multiples}
    with: {derive: {times: $multiple, width: round(times * 20 * norm_sq^(2 / 3))}}
  onset-network:
    uses: train
    inputs: {data: onset-data, chosen: onset-widths}
    matrix: {seed: $many_seeds}
    # The verdicts rest on the last four datasets, and the closest of them on the widest networks.
    exclude: [{dataset: [sine, parabola, square], seed: {after: 10}}, {multiple: {first: 2}, seed: {after: 20}},
              {dataset: [ramp, chirp], multiple: {first: 3}, seed: {after: 10}}]
    with: {<<: *converged, width: $chosen.width}
  onset-errors: {uses: errors, inputs: {data: onset-data, network: onset-network, reference: onset-spline}}
  onset-runs: {uses: table, inputs: {table: onset-errors, join: onset-widths}, gather: [seed]}
  excess:
    uses: table
    inputs: {table: onset-runs}
    gather: all
    with: {derive: {excess: variational_error * sqrt(width) / max_constant}}
  law-onset:
    title: The error over C/√n, against the width in units of n*
    uses: figure
    inputs: {table: excess}
    with: {plot: scaling, x: multiple, x_label: n / n*, y: excess, y_label: error over C/√n, panels: dataset, series: scale, labels: {scale: size}, guide: null,
           share_y: true, digits: 8}
    publish: reports/figures/law-onset
