# The thesis's third open question: two classes on a line, under cross-entropy and under the squared error.
params:
  widths: [30, 300, 10000]
  last: 1e6
  # One at each power of ten.
  moments: 7

profiles:
  quick: {last: 1e4, moments: 5}

stages:
  # The middle class ends at −0.2, and the next point is at 0.6. The boundary that we follow lies in that gap.
  data:
    uses: dataset
    with: {formula: x < -0.5 || x > 0, at: [-1, -0.8, -0.6, -0.4, -0.3, -0.2, 0.6, 0.8, 1], classes: true, grid: 401}
  network:
    uses: train
    inputs: {data: data}
    matrix: {loss: {cross-entropy: {lr: 4/n}, mse: {lr: 1/n}}, width: $widths, seed: $seeds}
    with: {on_divergence: halve, stop: {max_steps: $last}, trace: {log: $moments}, weights: false}

  boundaries:
    uses: table
    inputs: {table: {from: network, output: snapshots}}
    gather: all
    with:
      derive: {size: abs(y)}
      where: {x: {min: -0.2, max: 0.6}, step: {min: 1000}}
      best: {min: size}
      per: [loss, width, seed, step]
  margins:
    uses: table
    inputs: {table: {from: network, output: snapshots}}
    gather: all
    with:
      derive: {place: round(100 * x), off: abs(100 * x - place), margin: "if(x < -0.5 || x > 0, y, -y)"}
      where: {place: [-100, -80, -60, -40, -30, -20, 60, 80, 100], off: {below: 0.01}, step: {min: 1}}
      best: {min: margin}
      per: [loss, width, seed, step]
  margin-table:
    uses: table
    inputs: {table: margins}
    with: {derive: {before: $last / 10, age: round(log10(before / step))}, pivot: {rows: [loss, width, seed], columns: age, values: margin}}
  # In the last factor of ten in steps.
  gains: {uses: table, inputs: {table: margin-table}, with: {derive: {gain: '"-1" - "0"'}}}
  last-boundaries: {uses: table, inputs: {table: boundaries}, with: {best: {max: step}, per: [loss, width, seed]}}

  shown:
    uses: table
    inputs: {table: {from: network, where: {seed: {first: 1}}, output: snapshots}}
    with: {derive: {skipped: round(200 * x) % 4}, where: {step: [1e3, 1e4, 1e6], skipped: 0}}
  logits:
    title: The output under each loss, as width and steps grow
    uses: figure
    inputs: {table: shown, points: data}
    gather: all
    with: {plot: fits, panels: [loss, width], series: step, y_label: output, digits: 8}
    publish: reports/figures/logits
  boundary:
    title: The decision boundary in the gap from −0.2 to 0.6
    uses: figure
    inputs: {table: boundaries}
    with: {plot: band, x: step, log_x: true, y: x, y_label: boundary, panels: loss, series: width, share_y: true}
    publish: reports/figures/boundary
  margin:
    title: The margin, which is the least output in favour of a training point's own class
    uses: figure
    inputs: {table: margins}
    with: {plot: band, x: step, log_x: true, y: margin, y_label: margin, panels: loss, series: width, share_y: true}
    publish: reports/figures/margin
