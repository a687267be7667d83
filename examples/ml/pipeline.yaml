# Fits a small network to each file of measurements, and writes up the result.
# It needs uv and pdflatex. docs/ml-project.md builds it step by step.

params:
  rates: [0.001, 0.01, 0.1]
  seeds: 0..3
  sweep_steps: 1000
  final_steps: 10000

stages:
  sweep:
    matrix: {data: {glob: "data/*.csv"}, lr: $rates, seed: $seeds}
    with: {steps: $sweep_steps}
    environment: uv.lock
    files: [src, $data]
    cmd: python -m tinynet "$data" --lr "$lr" --seed "$seed" --steps "$steps" --out "$out"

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
    with: {lr: $best.lr, steps: $final_steps}
    environment: uv.lock
    files: [src, $data]
    cmd: python -m tinynet "$data" --lr "$lr" --steps "$steps" --out "$out" --checkpoint "$checkpoint"
    resources: {grace: 30s}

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

  text:
    uses: report
    inputs: {final: final}
    gather: all
    with: {pages: {paper.tex: paper.tex}}

  pdf:
    inputs: {text: text, figure: figure}
    versions: [pdflatex --version]
    # With a fixed date, the same text gives the same bytes.
    with: {SOURCE_DATE_EPOCH: 0}
    cmd: |
      cd "$TMPDIR"
      cp "$text"/*.tex "$figure/figure.pdf" .
      pdflatex -halt-on-error paper.tex
      cp paper.pdf "$out"
    publish: reports
