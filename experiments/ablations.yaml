# Section 5.2: one change at a time to the baseline on the sine dataset.
params:
  many_points_steps: 1e6

profiles:
  quick: {many_points_steps: 5000}

stages:
  sine: {uses: dataset, with: {function: sine}}
  data: {uses: adjust, inputs: {data: sine}}
  spline: {uses: spline, inputs: {data: data}, with: {boundary: not-a-knot}}

  optimizers:
    uses: train
    inputs: {data: data}
    matrix:
      optimizer: {adam: {stop: $dense_stop}, momentum: {}, gd: {}}
      <<: &sweep {width: $widths, seed: $seeds}
    with: &published {on_divergence: halve, stop: $published_stop}
  optimizer-errors: {uses: errors, inputs: {data: data, network: optimizers, reference: spline}}
  optimizer-slopes: {uses: slope, inputs: {table: optimizer-errors}, gather: [width, seed], with: $rate_in_width}

  fig-5.4:
    title: Optimisers
    uses: figure
    inputs: {table: optimizer-errors, fit: optimizer-slopes}
    gather: all
    with: {plot: scaling, x: width, y: variational_error, panels: optimizer, share_y: true}
    publish: reports/figures/fig-5.4

  inits:
    uses: train
    inputs: {data: data}
    matrix:
      start:
        W ~ U(−2, 2), B ~ U(−1, 1): {init: {w: {uniform: 2}, b: {uniform: 1}}}
        W, B ~ N(0, 1): {init: {w: {normal: 1}, b: {normal: 1}}}
      <<: *sweep
    with: *published
  init-errors: {uses: errors, inputs: {data: data, network: inits, reference: spline}}
  init-slopes: {uses: slope, inputs: {table: init-errors}, gather: [width, seed], with: $rate_in_width}

  fig-5.5:
    title: Initialisations whose curvature penalty is not constant
    uses: figure
    inputs: {table: init-errors, fit: init-slopes}
    gather: all
    with: {plot: scaling, x: width, y: variational_error, panels: start, share_y: true}
    publish: reports/figures/fig-5.5

  fifty: {uses: dataset, with: {function: sine, points: 50}}
  fifty-adjusted: {uses: adjust, inputs: {data: fifty}}
  fifty-spline: {uses: spline, inputs: {data: fifty-adjusted}, with: {boundary: not-a-knot}}
  fifty-network:
    uses: train
    inputs: {data: fifty-adjusted}
    matrix: *sweep
    # Fifty points are too ill-conditioned to converge.
    with: {on_divergence: halve, stop: {min_delta: 1e-8, max_steps: $many_points_steps}}
  fifty-errors: {uses: errors, inputs: {data: fifty-adjusted, network: fifty-network, reference: fifty-spline}}
  fifty-slopes: {uses: slope, inputs: {table: fifty-errors}, gather: all, with: $rate_in_width}

  fig-5.6:
    title: More data, and unadjusted data
    uses: figure
    inputs:
      table:
        union: {fifty points: fifty-errors, no adjustment: {from: baseline/unadjusted-errors, where: {function: sine}}}
        as: change
      fit:
        union: {fifty points: fifty-slopes, no adjustment: {from: baseline/unadjusted-slopes, where: {function: sine}}}
        as: change
    gather: all
    with: {plot: scaling, x: width, y: variational_error, panels: change, share_y: true}
    publish: reports/figures/fig-5.6

  losses:
    uses: train
    inputs: {data: data}
    matrix:
      objective:
        mse: {}
        mae: {loss: mae}
        huber, δ = 1: {loss: huber}
        huber, δ = 0.01: {loss: huber, delta: 0.01}
      <<: *sweep
    with: *published
  loss-errors: {uses: errors, inputs: {data: data, network: losses, reference: spline}}
  loss-slopes: {uses: slope, inputs: {table: loss-errors}, gather: [width, seed], with: $rate_in_width}

  fig-5.7:
    title: Losses
    uses: figure
    inputs: {table: loss-errors, fit: loss-slopes}
    gather: all
    with: {plot: scaling, x: width, y: variational_error, panels: objective, share_y: true}
    publish: reports/figures/fig-5.7
