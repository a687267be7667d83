# Appendix A.2.1: six activations on the sine dataset, all with the same budget.
stages:
  network:
    uses: train
    inputs: {data: ablations/data}
    matrix:
      activation: [relu, leaky-relu, elu, gelu, tanh, sigmoid]
      width: $widths
      seed: $seeds
    with: {on_divergence: halve, stop: $dense_stop}
  errors: {uses: errors, inputs: {data: ablations/data, network: network, reference: ablations/spline}}
  slopes: {uses: slope, inputs: {table: errors}, gather: [width, seed], with: $rate_in_width}

  fig-a.1:
    title: Fits of the widest networks, by activation
    uses: figure
    inputs:
      table: {from: network, where: &widest {width: $widest, seed: 0}, output: grid}
      runs: {from: network, where: *widest}
      points: ablations/data
      reference: ablations/spline
    gather: all
    with: {plot: fits, panels: activation, reference_label: not-a-knot spline, y_label: adjusted y, share_y: true}
    publish: reports/figures/fig-a.1

  fig-a.2:
    title: Distance to the spline against width, by activation
    uses: figure
    inputs: {table: errors, fit: slopes}
    gather: all
    with: {plot: scaling, x: width, y: variational_error, panels: activation, share_y: true}
    publish: reports/figures/fig-a.2

  fig-a.3:
    title: ReLU fits, by width
    uses: figure
    inputs:
      table: {from: baseline/network, where: &relu {function: sine, model: asi, seed: 0}, output: grid}
      runs: {from: baseline/network, where: *relu}
      points: ablations/data
      reference: ablations/spline
    gather: all
    with: {plot: fits, panels: width, reference_label: not-a-knot spline, y_label: adjusted y, share_y: true}
    publish: reports/figures/fig-a.3
