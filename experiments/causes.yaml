# The two protocols differ in three ways. Start from the converged one, and put each of the thesis's choices back alone.
params:
  widths: [1000, 10000, 100000, 1000000]
  seeds: 0..5
  converged_steps: 2e7

profiles:
  quick: {widths: [1000, 10000], seeds: 0..2, converged_steps: 2e4}

stages:
  adjusted:
    uses: adjust
    inputs: {data: {from: datasets/raw, where: {function: $curved}}}
    matrix: {method: [kernel, least-squares]}
  spline:
    uses: spline
    inputs: {data: adjusted}
    matrix: {boundary: [natural, not-a-knot]}
  network:
    uses: train
    inputs: {data: adjusted}
    matrix:
      training:
        finished: {stop: {loss: 1e-12, max_steps: $converged_steps}}
        unfinished: {stop: $published_stop}
      width: $widths
      seed: $seeds
    with: {on_divergence: halve}
  errors: {uses: errors, inputs: {data: adjusted, network: network, reference: spline}}

  by-cause:
    uses: table
    inputs:
      table:
        union:
          converged protocol: {from: errors, where: {boundary: natural, training: finished, method: kernel}}
          not-a-knot boundary: {from: errors, where: {boundary: not-a-knot, training: finished, method: kernel}}
          unfinished training: {from: errors, where: {boundary: natural, training: unfinished, method: kernel}}
          least-squares adjustment: {from: errors, where: {boundary: natural, training: finished, method: least-squares}}
          all three: {from: errors, where: {boundary: not-a-knot, training: unfinished, method: least-squares}}
        as: cause
    gather: [function, cause, width, seed, boundary, training, method]

  fig-5.1-causes:
    title: The converged protocol with each of the thesis's three choices put back
    uses: figure
    inputs: {table: by-cause}
    with: {plot: scaling, x: width, y: variational_error, panels: function, series: cause}
    publish: reports/figures/fig-5.1-causes
