# Section 5.3: three points held out, in the middle or at the end, as published.
stages:
  raw:
    uses: dataset
    matrix: {split: [interpolation, extrapolation], function: $curved}
    with: {grid: 100}
  data: {uses: adjust, inputs: {data: raw}}
  splines: {uses: spline, inputs: {data: data}, matrix: {spline: {not-a-knot spline: {boundary: not-a-knot}, natural spline: {}}}}

  # Here the square has the schedule too.
  split-rate:
    uses: table
    inputs: {table: {from: author-rate, where: {function: $curved, width: $fitted_widths}}}
    with: {group: lr, rows: [{schedule: plateau}]}
  asi:
    uses: train
    inputs: {data: data, rate: split-rate}
    matrix: {seed: $seeds}
    with: $published
  deep:
    uses: train
    inputs: {data: data}
    matrix: {width: $deep_widths, seed: $few_seeds}
    with: $published_deep
  errors:
    uses: errors
    inputs: {data: data, network: {union: {asi: asi, deep: deep}, as: model}, reference: splines}
  slopes: {uses: slope, inputs: {table: errors}, gather: [width, seed], with: $rate_in_width}
  # Three seeds give no interval worth the name, so these are fitted to the means alone.
  deep-means:
    uses: table
    inputs: {table: {from: errors, where: {model: deep}}}
    gather: [width, seed]
    with: {group: width, aggregate: {variational_error: {mean: variational_error}}}
  deep-slopes: {uses: slope, inputs: {table: deep-means}, with: $rate_in_width}

  fig-5.9:
    title: Fits to the sine dataset with three points held out
    uses: figure
    inputs:
      table:
        <<: &widest
          union: {asi: {from: asi, where: {width: $widest}}, deep: {from: deep, where: {width: 500}}}
          as: model
          where: {function: sine, seed: {first: 1}}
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
      with: {digits: 8, plot: scaling, x: width, y: variational_error, panels: function, series: spline}
    inputs:
      table: {from: errors, where: &a5 {split: interpolation, model: asi}}
      fit: {from: slopes, where: *a5}
      runs: {from: asi, where: {split: interpolation}}
    publish: reports/figures/fig-a.5

  fig-a.6:
    title: Interpolation with three hidden layers
    <<: *scaling
    inputs:
      table: {from: errors, where: &a6 {split: interpolation, model: deep}}
      fit: {from: deep-slopes, where: *a6}
      runs: {from: deep, where: {split: interpolation}}
    publish: reports/figures/fig-a.6

  fig-a.7:
    title: Extrapolation with one hidden layer
    <<: *scaling
    inputs:
      table: {from: errors, where: &a7 {split: extrapolation, model: asi}}
      fit: {from: slopes, where: *a7}
      runs: {from: asi, where: {split: extrapolation}}
    publish: reports/figures/fig-a.7

  fig-a.8:
    title: Extrapolation with three hidden layers
    <<: *scaling
    inputs:
      table: {from: errors, where: &a8 {split: extrapolation, model: deep}}
      fit: {from: deep-slopes, where: *a8}
      runs: {from: deep, where: {split: extrapolation}}
    publish: reports/figures/fig-a.8
