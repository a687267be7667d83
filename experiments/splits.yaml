# Section 5.3: three points held out, in the middle or at the end.
stages:
  raw:
    uses: dataset
    matrix: {split: [interpolation, extrapolation], function: $curved}
  data: {uses: adjust, inputs: {data: raw}}
  splines: {uses: spline, inputs: {data: data}, matrix: {spline: {not-a-knot spline: {boundary: not-a-knot}, natural spline: {}}}}
  reference: {uses: spline, inputs: {data: data}, with: {boundary: not-a-knot}}

  asi:
    uses: train
    inputs: {data: data}
    matrix: {width: $widths, seed: $seeds}
    with: {on_divergence: halve, stop: $published_stop}
  deep:
    uses: train
    inputs: {data: data}
    matrix: {width: $deep_widths, seed: $seeds}
    with: {model: deep, on_divergence: halve, stop: $dense_stop}
  errors:
    uses: errors
    inputs: {data: data, network: {union: {asi: asi, deep: deep}, as: model}, reference: reference}
  slopes: {uses: slope, inputs: {table: errors}, gather: [width, seed], with: $rate_in_width}

  fig-5.9:
    title: Fits to the sine dataset with three points held out
    uses: figure
    inputs:
      table:
        <<: &widest
          union: {asi: {from: asi, where: {width: $widest}}, deep: {from: deep, where: {width: 500}}}
          as: model
          where: {function: sine, seed: 0}
        output: grid
      runs: *widest
      points: {from: data, where: &sine {function: sine}}
      truth: {from: data, where: *sine, output: grid}
      reference: {from: splines, where: *sine}
    gather: all
    with: {plot: fits, panels: [model, split], y_label: adjusted y}
    publish: reports/figures/fig-5.9

  fig-a.5:
    title: Interpolation with one hidden layer
    <<: &scaling
      uses: figure
      gather: all
      with: {plot: scaling, x: width, y: variational_error, panels: function}
    inputs:
      table: {from: errors, where: &a5 {split: interpolation, model: asi}}
      fit: {from: slopes, where: *a5}
    publish: reports/figures/fig-a.5

  fig-a.6:
    title: Interpolation with two hidden layers
    <<: *scaling
    inputs:
      table: {from: errors, where: &a6 {split: interpolation, model: deep}}
      fit: {from: slopes, where: *a6}
    publish: reports/figures/fig-a.6

  fig-a.7:
    title: Extrapolation with one hidden layer
    <<: *scaling
    inputs:
      table: {from: errors, where: &a7 {split: extrapolation, model: asi}}
      fit: {from: slopes, where: *a7}
    publish: reports/figures/fig-a.7

  fig-a.8:
    title: Extrapolation with two hidden layers
    <<: *scaling
    inputs:
      table: {from: errors, where: &a8 {split: extrapolation, model: deep}}
      fit: {from: slopes, where: *a8}
    publish: reports/figures/fig-a.8
