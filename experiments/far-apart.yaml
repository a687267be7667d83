# Beyond the thesis: three or four training points, ever further apart. ζ is constant only for |x| ≤ 2.
params:
  widths: [100, 1000, 10000, 100000]
  widest: 100000
  seeds: 0..5
  max_steps: 2e7

profiles:
  quick: {widths: [100, 1000], widest: 1000, seeds: 0..2, max_steps: 1e4}

stages:
  raw:
    uses: dataset
    matrix:
      sample: {three points: {at: [0, 2, 6]}, four points: {at: [0, 1.5, 4.5, 6]}}
      span: [1, 2, 4, 16]
    with: {function: sine, grid: 201}
  data: {uses: adjust, inputs: {data: raw}, with: {method: kernel}}
  network:
    uses: train
    inputs: {data: data}
    matrix: {width: $widths, seed: $seeds}
    with: {on_divergence: halve, stop: {loss: 1e-12, max_steps: $max_steps}, weights: false}
  natural: {uses: spline, inputs: {data: data}}
  solution: {uses: variational, inputs: {data: data}}
  errors:
    uses: errors
    inputs:
      data: data
      network: network
      reference: &curves {union: {variational solution: solution, natural spline: natural}, as: curve}
  slopes: {uses: slope, inputs: {table: errors}, gather: [width, seed], with: $rate_in_width}

  gaps:
    title: Fits to a few points, as they move apart
    uses: figure
    inputs:
      table: {from: network, where: &widest {width: $widest, seed: 0}, output: grid}
      runs: {from: network, where: *widest}
      points: data
      reference: *curves
    gather: all
    with: {plot: fits, panels: [sample, span], y_label: adjusted y}
    publish: reports/figures/gaps

  gaps-errors:
    title: Distance to the natural spline and to the variational solution, as the points move apart
    uses: figure
    inputs: {table: errors, fit: slopes, runs: network}
    gather: all
    with: {plot: scaling, x: width, y: variational_error, panels: [sample, span], series: curve, share_y: true}
    publish: reports/figures/gaps-errors
