# Section 5.2: the validation error of 100 units over millions of steps.
params:
  long_steps: 3e6

profiles:
  quick: {long_steps: 3e4}

stages:
  network:
    uses: train
    inputs: {data: {from: datasets/adjusted, where: {function: $curved}}}
    matrix:
      model: {asi: {}, shallow: {}, deep: {lr: 1e-3}}
      seed: $seeds
    exclude: [{model: [shallow, deep], function: [sine, parabola, piecewise, square]}]
    with: {width: 100, on_divergence: halve, stop: {max_steps: $long_steps}, trace: {every: 5000}}
  errors: {uses: errors, inputs: {data: datasets/adjusted, network: network, reference: datasets/spline}}

  # The untrained network would dwarf all that follows.
  curves:
    uses: table
    inputs: {table: {from: errors, output: trace}}
    gather: [seed]
    with: {where: {step: {above: 0}}}
  peaks:
    uses: table
    inputs: {table: curves}
    with: {group: seed, aggregate: {peak: {peak: validation_error}}}

  fig-5.8:
    title: Validation error during training, with ASI, on the Chebyshev dataset
    uses: figure
    inputs:
      table: {from: curves, where: &asi {function: chebyshev, model: asi}}
      runs: {from: network, where: *asi}
    gather: all
    with: &curves {plot: curves, x: step, y: validation_error, series: seed, log_x: true}
    publish: reports/figures/fig-5.8

  fig-a.4:
    title: The same without ASI, and with two hidden layers
    uses: figure
    inputs:
      table: {from: curves, where: &others {model: [shallow, deep]}}
      runs: {from: network, where: *others}
    gather: all
    with: {<<: *curves, panels: model}
    publish: reports/figures/fig-a.4
