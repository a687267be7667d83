# Minimum-norm least squares on Gaussian inputs (Hastie et al. 2019).
params:
  draws: 0..40

profiles:
  quick: {draws: 0..3}

stages:
  runs:
    uses: linear-model
    matrix: {seed: $draws}
    with: &model {samples: 50, d: [5, 10, 18, 25, 33, 40, 46, 50, 54, 62, 75, 100, 150, 250, 500], signal: 1, noise: 0.25}
  first: {uses: linear-model, with: *model}
  exact:
    uses: table
    inputs: &theory {table: {from: first, output: theory}}
    with: {stack: {columns: {risk: exact}, as: measure, into: value}}
  limit: {uses: table, inputs: *theory, with: {stack: {columns: {risk: limit}, as: measure, into: value}}}

  measures:
    uses: table
    inputs: {table: runs}
    with:
      stack: {columns: {risk: risk, condition number of X: condition, length of the estimate: norm}, as: measure, into: value}
      columns: [measure, ratio, value]
  linear-model:
    title: Double descent in linear regression, and its cause
    uses: figure
    inputs: {table: measures, reference: {union: {exact mean: exact, limit: limit}, as: theory}}
    gather: all
    with: {plot: scaling, x: ratio, y: value, x_label: "parameters per sample, d/n", panels: measure, guide: null}
    publish: reports/figures/linear-model
