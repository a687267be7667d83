# Fits a small network to each file of measurements, and writes up the result.
# It needs uv and pdflatex. docs/tutorials/ml-project.md builds it step by step.

params:
  rates: [0.001, 0.01, 0.1]
  seeds: 0..3

stages:
  sweep:
    matrix: {data: {glob: "data/*.csv"}, lr: $rates, seed: $seeds}
    environment: uv.lock
    files:
      - src
      - $data
      - {path: config.toml, keys: [model], set: {train.lr: $lr, train.seed: $seed, train.steps: 1000}}
    cmd: python -m tinynet "$data"
    outputs: [results]

  best:
    uses: table
    inputs: {table: sweep}
    gather: [lr, seed]
    with:
      group: lr
      aggregate: {mean_loss: {mean: validation_loss}}
      best: {min: mean_loss}

  final:
    inputs: {best: best}
    environment: uv.lock
    files: [src, $data, {path: config.toml, keys: [model, train], set: {train.lr: $best.lr}}]
    cmd: python -m tinynet "$data" --checkpoint "$checkpoint"
    outputs: [results]
    resources: {grace: 30s}

  curve:
    inputs: {final: {from: final, at: .}}
    environment: uv.lock
    files: [src, {path: config.toml, keys: [predict]}]
    cmd: python -m tinynet.curve
    outputs: [results/curve.csv]

  figure:
    uses: figure
    inputs: {table: sweep}
    gather: all
    with:
      plot: band
      x: lr
      y: validation_loss
      series: data
      interval: range
      log_x: true
      log_y: true
      x_label: learning rate
      y_label: validation loss
      size: [4in, 2.8in]

  curves:
    uses: figure
    inputs: {table: curve}
    gather: all
    with: {plot: curves, x: x, y: y, series: data, size: [4in, 2.4in]}

  text:
    uses: report
    inputs: {final: final}
    gather: all
    with: {pages: {paper.tex: paper.tex}}

  pdf:
    inputs:
      text: {from: text, at: .}
      rates: {from: figure, output: figure.pdf, at: rates.pdf}
      curves: {from: curves, output: figure.pdf, at: curves.pdf}
    cmd: pdflatex -halt-on-error paper.tex
    outputs: [paper.pdf]
    publish: reports
