# The thesis's seven datasets, and the spline that it measures against.
stages:
  raw:
    uses: dataset
    matrix:
      function: [sine, parabola, piecewise, chebyshev, linear, constant, square]
    with: {grid: 100}
  adjusted: {uses: adjust, inputs: {data: raw}}
  raw-spline: {uses: spline, inputs: {data: raw}, with: {boundary: not-a-knot}}
  spline: {uses: spline, inputs: {data: adjusted}, with: {boundary: not-a-knot}}
  spline-errors: {uses: errors, inputs: {data: adjusted, network: spline, reference: spline}}

  fig-4.1:
    title: The seven functions and their ten training points
    uses: figure
    inputs: {table: {from: raw, output: grid}, points: raw}
    gather: all
    with: {plot: curves, x: raw_x, y: raw_y, x_label: x, y_label: h(x), panels: function, digits: 8}
    publish: reports/figures/fig-4.1

  gap: {uses: dataset, with: {function: sine, split: interpolation}}

  fig-4.2:
    title: The interpolation split of the sine dataset
    uses: figure
    inputs: {table: {from: gap, output: grid}, points: gap}
    with: {plot: curves, x: raw_x, y: raw_y, x_label: x, y_label: sin x}
    publish: reports/figures/fig-4.2
