# The thesis's second open question. Each value of either input occurs in training, but never two positive ones together.
params:
  units: 1000
  budget: 1e6

profiles:
  quick: {units: 100, budget: 2000}

stages:
  raw:
    uses: dataset
    matrix:
      target: {additive: {formula: sin(2 * x1) + sin(2 * x2)}, multiplicative: {formula: 2 * sin(2 * x1) * sin(2 * x2)}}
      quadrant: {held out: {avoid: x1 > 0 && x2 > 0, points: 15}, seen: {points: 20}}
      seed: $seeds
    with: {x: [x1, x2], range: [-1, 1], apart: true, rescale: false, lattice: 21}
  data: {uses: adjust, inputs: {data: raw}, with: {method: kernel, init: &circle {w: {sphere: 1}}}}
  network:
    uses: train
    inputs: {data: data}
    with: {width: $units, seed: $seed, init: *circle, stop: {loss: 1e-6, max_steps: $budget}, weights: false}
  spline: {uses: spline, inputs: {data: data}}

  truth: {uses: table, inputs: {table: {from: data, output: grid}}, with: {derive: {truth: y}, columns: [x1, x2, truth]}}
  beside-truth:
    uses: table
    inputs: {table: {union: {network: network, polyharmonic spline: spline}, as: model, output: grid}, join: truth}
  misses: {uses: table, inputs: {table: beside-truth}, gather: all, with: {derive: {miss: y - truth, square: miss^2}}}
  squares:
    uses: table
    inputs: {table: misses}
    with: {where: {x1: {above: 0}, x2: {above: 0}}, group: [target, quadrant, model, seed], aggregate: {square: {mean: square}}}
  errors: {uses: table, inputs: {table: squares}, with: {derive: {error: sqrt(square)}}}

  shown: {uses: table, inputs: {table: misses}, with: {where: {quadrant: held out}, best: {min: seed}, per: [target, model, x1, x2]}}
  quadrants:
    title: The fit less the true function, with the upper right quadrant held out
    uses: figure
    inputs: {table: shown, points: {from: data, where: {quadrant: held out, seed: {first: 1}}}}
    gather: all
    with: {plot: heatmap, x: x1, y: x2, value: miss, value_label: difference, scale: diverging, panels: [target, model], digits: 8}
    publish: reports/figures/quadrants
  quadrant-errors:
    title: The error in the upper right quadrant
    uses: figure
    inputs: {table: errors, runs: network}
    gather: all
    with: {plot: bar, x: quadrant, y: error, y_label: RMS error, panels: target, series: model, share_y: true}
    publish: reports/figures/quadrant-errors
