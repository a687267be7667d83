# Beyond the thesis: are the rough fits of its Fig. 5.3 due to depth, or to inner weights that are not scaled by fan-in?
# Unscaled networks take the thesis's rate, and scaled ones a hundred times that. A run that diverges halves its rate.
params:
  units: 500

profiles:
  quick: {units: 60}

stages:
  raw: {uses: dataset, with: {function: square, grid: 451}}
  data: {uses: adjust, inputs: {data: raw}}
  natural: {uses: spline, inputs: {data: data}}
  network:
    uses: train
    inputs: {data: data}
    matrix: {layers: [2, 3], inner_scale: {unscaled: {lr: 1e-4}, fan-in: {lr: 1e-2}}, seed: $seeds}
    # These are among the costliest runs, so they have ten seeds.
    exclude: [{seed: {after: 10}}]
    with: {model: deep, width: $units, on_divergence: halve, stop: {loss: 1e-8, max_steps: $dense_steps}, precision: f32, weights: false}
  errors: {uses: errors, inputs: {data: data, network: network, reference: natural}}
  means:
    title: Roughness by depth and scaling
    uses: table
    inputs: {table: errors}
    gather: all
    with:
      group: [layers, inner_scale]
      aggregate: {roughness: {mean: roughness}, error: {mean: variational_error}, train_loss: {max: train_loss}}

  scale:
    title: Deep networks with and without scaled inner weights
    uses: figure
    inputs: {table: {from: network, where: &few {seed: {first: 3}}, output: grid}, runs: {from: network, where: *few}, points: data, reference: natural}
    gather: all
    with: {plot: fits, panels: [layers, inner_scale], reference_label: natural spline, y_label: adjusted y, digits: 8}
    publish: reports/figures/scale
