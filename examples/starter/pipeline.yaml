# A first study: how near to the cubic spline do trained networks end?
# Try `respline run`, then add a seed and try `respline status`.

params:
  widths: [1000, 10000, 100000]
  seeds: 0..3

profiles:
  quick: {seeds: 0..2, widths: [1000, 10000]}

stages:
  # For your own points, write `with: {file: points.csv}`.
  data: {uses: dataset, with: {function: sine}}
  adjusted: {uses: adjust, inputs: {data: data}, with: {method: kernel}}
  spline: {uses: spline, inputs: {data: adjusted}}

  network:
    uses: train
    inputs: {data: adjusted}
    matrix: {width: $widths, seed: $seeds}
    with: {on_divergence: halve, stop: {loss: 1e-9, max_steps: 2e6}}

  errors: {uses: errors, inputs: {data: adjusted, network: network, reference: spline}}
  slope: {uses: slope, inputs: {table: errors}, gather: all, with: {x: width, y: variational_error}}

  figure:
    title: Distance to the natural cubic spline against width
    uses: figure
    inputs: {table: errors, fit: slope}
    gather: all
    with: {plot: scaling, x: width, y: variational_error}
    publish: reports/figures/convergence
