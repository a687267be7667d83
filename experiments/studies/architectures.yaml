# The thesis's first open question: do other deep architectures end near the cubic spline, or near the linear one?
params:
  # Every hidden layer has 128 units.
  depths: {2: {width: 256}, 4: {width: 512}, 8: {width: 1024}}
  budget: 1e4

profiles:
  quick: {depths: {2: {width: 32}, 4: {width: 64}}, budget: 100}

stages:
  data: {uses: adjust, inputs: {data: minibatches/six}}
  cubic-spline: {uses: spline, inputs: {data: data}}
  linear-spline: {uses: spline, inputs: {data: data}, with: {degree: 1}}
  network:
    uses: train
    inputs: {data: data}
    matrix:
      architecture:
        # He's variance keeps the signal's size through plain layers. The others start about as PyTorch's do.
        plain: {init: {w: {normal: 1.414}, b: {uniform: 0.1}}}
        residual: {residual: true}
        layer norm: {norm: layer}
      layers: $depths
      seed: $seeds
    with:
      model: deep
      init: {w: {uniform: 1}, b: {uniform: 0.1}}
      inner_scale: fan-in
      outer_init: pytorch
      optimizer: momentum
      lr: 0.5/n
      on_divergence: halve
      stop: {loss: 1e-5, max_steps: $budget}
      weights: false
  errors:
    uses: errors
    inputs: {data: data, network: network, reference: {union: {cubic: cubic-spline, linear: linear-spline}, as: interpolant}}
  pairs:
    uses: table
    inputs: {table: errors}
    gather: all
    with: {pivot: {rows: [architecture, layers, seed, status], columns: interpolant, values: variational_rms}}
  positions: {uses: table, inputs: {table: pairs}, with: {derive: $position}}

  architectures:
    title: Deep networks of three architectures, beside both interpolants
    uses: figure
    inputs:
      table: {from: network, where: &few {seed: {first: 3}}, output: grid}
      runs: {from: network, where: *few}
      points: data
      reference: {union: {cubic spline: cubic-spline, linear spline: linear-spline}, as: curve}
    gather: all
    with: {plot: fits, panels: [architecture, layers], y_label: adjusted y, share_y: true, digits: 8}
    publish: reports/figures/architectures
  architecture-gaps:
    title: The distance from deep networks to each interpolant
    uses: figure
    inputs: {table: errors, runs: network}
    gather: all
    with: {plot: bar, x: layers, y: variational_rms, y_label: RMS gap, panels: architecture, series: interpolant,
           share_y: true}
    publish: reports/figures/architecture-gaps
