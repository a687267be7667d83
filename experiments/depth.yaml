# Section 5.2: two hidden layers against one, at equal numbers of units and equal budgets.
stages:
  deep:
    uses: train
    inputs: {data: datasets/adjusted}
    matrix: {width: $deep_widths, seed: $seeds}
    with: {model: deep, on_divergence: halve, stop: $dense_stop}
  asi:
    uses: train
    inputs: {data: {from: datasets/adjusted, where: {function: $curved}}}
    matrix: {width: [10, 100, 150, 500], seed: $seeds}
    with: {on_divergence: halve, stop: $dense_stop}

  errors:
    uses: errors
    inputs:
      data: datasets/adjusted
      network: {union: {deep: deep, asi: asi}, as: model}
      reference: datasets/spline
  slopes: {uses: slope, inputs: {table: errors}, gather: [width, seed], with: $rate_in_width}
  narrow-slopes:
    uses: slope
    inputs: {table: {from: errors, where: {model: deep, width: [10, 100, 150]}}}
    gather: [width, seed]
    with: $rate_in_width

  fig-5.3:
    title: Fits to the square dataset with two hidden layers and with one
    uses: figure
    inputs:
      table: {union: {deep: deep, asi: asi}, as: model, where: &square {function: square}, output: grid}
      runs: {union: {deep: deep, asi: asi}, as: model, where: *square}
      points: {from: datasets/adjusted, where: *square}
      reference: {from: datasets/spline, where: *square}
    gather: [function, width, model, seed]
    with: {plot: fits, panels: [width, model], reference_label: not-a-knot spline, y_label: adjusted y}
    publish: reports/figures/fig-5.3

  fig-5.3-errors:
    title: Distance to the spline with two hidden layers and with one
    uses: figure
    inputs: {table: errors, fit: slopes}
    gather: [function, model, width, seed]
    with: {plot: scaling, x: width, y: variational_error, panels: function, series: model}
    publish: reports/figures/fig-5.3-errors
