# Minimum-norm least squares on Gaussian inputs (Hastie et al. 2019).
params:
  draws: 100..140

profiles:
  quick: {draws: 100..103}

stages:
  runs:
    uses: linear-model
    matrix: {seed: $draws}
    with: &model {samples: 50, d: [5, 10, 18, 25, 33, 40, 46, 50, 54, 62, 75, 100, 150, 250, 500], signal: 1, noise: 0.25}
  first: {uses: linear-model, with: *model}
  theory:
    uses: table
    inputs: {table: {from: first, output: theory}}
    with: {stack: {columns: {exact mean: exact, limit: limit}, as: curve, into: risk}}
  curves: {uses: table, inputs: {table: theory}, matrix: {curve: [exact mean, limit]}, with: {where: {curve: $curve}}}

  linear-model:
    title: Double descent in linear regression
    uses: figure
    inputs: {table: runs, reference: curves}
    gather: all
    with: {<<: &plot {plot: scaling, x: ratio, x_label: "parameters per sample, d/n", guide: null}, y: risk, y_range: [0.01, 30]}
    publish: reports/figures/linear-model

  causes:
    uses: table
    inputs: {table: runs}
    with:
      stack: {columns: {condition number of X: condition, length of the estimate: norm}, as: measure, into: value}
      columns: [measure, ratio, value]
  linear-model-cause:
    title: The condition number and the length of the estimate, in linear regression
    uses: figure
    inputs: {table: causes}
    gather: all
    with: {<<: *plot, y: value, panels: measure}
    publish: reports/figures/linear-model-cause
