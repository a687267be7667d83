# Section 5.2: one change at a time, as published. A seed has the same starting weights under every change but `init`.
stages:
  # The sine dataset on a fine grid, for activations.yaml.
  sine: {uses: dataset, with: {function: sine}}
  data: {uses: adjust, inputs: {data: sine}}
  spline: {uses: spline, inputs: {data: data}, with: {boundary: not-a-knot}}

  optimizers:
    <<: &ablation {uses: train, exclude: $costly, with: $published}
    # Adam's errors have rare outliers, as have those of the absolute error. Ten seeds would not cover their means.
    exclude: [{optimizer: {not: adam}, width: [5000, 10000], seed: {after: 10}}]
    inputs: &on-sine {data: &sine {from: datasets/adjusted, where: {function: sine}}, rate: ablation-rate}
    matrix:
      optimizer:
        # Under Adam, tied twins are not the same as one layer.
        adam: {optimizer: adam, model: asi, tied: true, init: {}}
        momentum: {optimizer: momentum}
        gd: {optimizer: gd}
      seed: $seeds
  optimizer-errors: {uses: errors, inputs: {data: *sine, network: optimizers, reference: datasets/spline}}
  optimizer-slopes:
    <<: &slope {uses: slope, gather: [width, seed], with: $rate_in_width}
    inputs: {table: {from: optimizer-errors, where: &fitted {width: $fitted_widths}}}

  fig-5.4:
    title: Distance to the spline against width, by optimiser
    uses: figure
    inputs:
      table: optimizer-errors
      fit: optimizer-slopes
      overlay:
        union: {adam: {from: logged, where: {setting: adam}}, momentum: {from: logged, where: {setting: momentum}}}
        as: optimizer
    gather: all
    with: {<<: &scaling {plot: scaling, x: width, y: variational_error, share_y: true, overlay: $logged}, panels: optimizer,
           digits: 8}
    publish: reports/figures/fig-5.4

  # The author's stop rule takes its first look after 1,000 steps, and ours at the start. That matters only where the loss
  # first rises, as with wide biases and with the absolute error. So those ablations take their first 1,000 steps apart.
  inits-begun:
    <<: *ablation
    inputs: *on-sine
    matrix:
      start:
        W ~ U(−2, 2), B ~ U(−1, 1):
          <<: &begun {stop: {max_steps: 1000, divergence: 1e300}, weights: true}
          init: {w: {uniform: 2}, b: {uniform: 1}, a: {uniform: 0}}
        W, B ~ N(0, 1): {<<: *begun, init: {w: {normal: 1}, b: {normal: 1}, a: {uniform: 0}}}
        # The logs have this one, and the thesis does not report it.
        W ~ U(−1, 1), B ~ U(−5, 5): {<<: *begun, init: {b: {uniform: 5}, a: {uniform: 0}}}
      seed: $seeds
  inits: {<<: *ablation, inputs: {<<: *on-sine, start: inits-begun}}
  init-errors: {uses: errors, inputs: {data: *sine, network: inits, reference: datasets/spline}}
  init-slopes: {<<: *slope, inputs: {table: {from: init-errors, where: *fitted}}}

  fig-5.5:
    title: Distance to the spline against width, for other initialisations
    uses: figure
    inputs:
      table: init-errors
      fit: init-slopes
      overlay:
        union:
          W ~ U(−2, 2), B ~ U(−1, 1): {from: logged, where: {setting: wide weights}}
          W ~ U(−1, 1), B ~ U(−5, 5): {from: logged, where: {setting: wide biases}}
        as: start
    gather: all
    with: {<<: *scaling, panels: start, digits: 8}
    publish: reports/figures/fig-5.5

  fifty: {uses: dataset, matrix: {function: [sine]}, with: {points: 50, grid: 100}}
  fifty-adjusted: {uses: adjust, inputs: {data: fifty}}
  fifty-spline: {uses: spline, inputs: {data: fifty-adjusted}, with: {boundary: not-a-knot}}
  fifty-network:
    <<: *ablation
    inputs: {data: fifty-adjusted, rate: ablation-rate}
    matrix: {seed: $seeds}
  fifty-errors: {uses: errors, inputs: {data: fifty-adjusted, network: fifty-network, reference: fifty-spline}}
  fifty-slopes: {<<: *slope, inputs: {table: {from: fifty-errors, where: *fitted}}}

  # The scripts for fifty points name the sine dataset, in a folder called `square`. The logged errors are a hundred times
  # the sine's, and are those of the square under `plateau`. We inferred that dataset and schedule from the logs.
  dense-square:
    uses: dataset
    matrix: {function: [square]}
    with:
      grid: 100
      # The author's points: the usual ten, and forty even ones that are rounded to f16.
      at: [0, 0.22498, 0.44995, 0.6748, 0.8999, 1, 1.125, 1.3496, 1.5752, 1.7998, 2, 2.0254, 2.25,
           2.4746, 2.6992, 2.9258, 3, 3.1504, 3.375, 3.5996, 3.8242, 4, 4.0508, 4.2734, 4.5, 4.7266,
           4.9492, 5, 5.1758, 5.3984, 5.625, 5.8516, 6, 6.0742, 6.3008, 6.5234, 6.75, 6.9766, 7,
           7.1992, 7.4258, 7.6484, 7.875, 8, 8.1016, 8.3281, 8.5469, 8.7734, 9]
  dense-adjusted: {uses: adjust, inputs: {data: dense-square}}
  dense-spline: {uses: spline, inputs: {data: dense-adjusted}, with: {boundary: not-a-knot}}
  dense-network:
    uses: train
    inputs: {data: dense-adjusted, rate: ablation-rate}
    matrix: {schedule: {plateau: {schedule: plateau}}, seed: $seeds}
    exclude: [{width: {not: [10, 100]}, seed: {after: 10}}]
    with: $published
  dense-errors: {uses: errors, inputs: {data: dense-adjusted, network: dense-network, reference: dense-spline}}

  raw-network:
    uses: train
    inputs: {data: &raw {from: datasets/raw, where: {function: $curved}}, rate: {from: ablation-rate, where: *fitted}}
    matrix: {seed: $seeds}
    exclude: $costly
    with: $published
  raw-errors: {uses: errors, inputs: {data: *raw, network: raw-network, reference: datasets/raw-spline}}
  raw-slopes: {<<: *slope, inputs: {table: raw-errors}}

  logged-dense:
    uses: table
    inputs: {table: {from: logged, where: {setting: fifty points}}}
    with: {columns: [width, variational_error]}
  fig-5.6:
    title: Distance to the spline against width, with more data and with unadjusted data
    uses: figure
    inputs:
      table: {union: {fifty points: fifty-errors, the author's 49 points: dense-errors, no adjustment: raw-errors}, as: change}
      fit: {union: {fifty points: fifty-slopes, no adjustment: raw-slopes}, as: change}
      overlay: {union: {the author's 49 points: logged-dense}, as: change}
    gather: all
    with: {<<: *scaling, panels: [change, function], columns: 3, digits: 8}
    publish: reports/figures/fig-5.6

  # The script of Fig. 5.7 names the sine dataset, but its logged errors are those of the square.
  losses:
    <<: *ablation
    inputs: &on-square {data: &square {from: datasets/adjusted, where: {function: square}}, rate: ablation-rate}
    matrix:
      objective:
        mse: {}
        huber, δ = 1: {loss: huber}
        mae, at the rate 0.03/n: {loss: mae, lr: 0.03/n}
      seed: $seeds
  mae-begun:
    uses: train
    inputs: *on-square
    matrix: {objective: {mae: {<<: *begun, loss: mae}}, seed: $seeds}
    with: $published
  mae:
    uses: train
    inputs: {<<: *on-square, start: mae-begun}
    with: {model: shallow, width: $width, lr: $rate.lr, loss: mae, precision: f32, stop: $published_stop, weights: false}
  loss-errors:
    uses: errors
    inputs: {data: *square, network: {union: {at once: losses, in two parts: mae}, as: trained}, reference: datasets/spline}
  loss-slopes: {<<: *slope, inputs: {table: {from: loss-errors, where: *fitted}}}

  fig-5.7:
    title: Distance to the spline against width, by loss, on the square dataset
    uses: figure
    inputs:
      table: loss-errors
      fit: loss-slopes
      overlay:
        union: {"huber, δ = 1": {from: logged, where: {setting: huber}}, mae: {from: logged, where: {setting: mae}}}
        as: objective
    gather: all
    with: {<<: *scaling, panels: objective, columns: 2}
    publish: reports/figures/fig-5.7

  # Each changed run over the unchanged one from the same starting weights.
  unchanged:
    uses: table
    inputs:
      table:
        union: {sine: {from: optimizer-errors, where: {optimizer: gd}}, square: {from: loss-errors, where: {objective: mse}}}
        as: part
    gather: all
    with: {derive: {unchanged: variational_error}, columns: [function, width, seed, unchanged]}
  changed:
    uses: table
    inputs:
      table:
        union:
          adam: {from: optimizer-errors, where: {optimizer: adam}}
          momentum: {from: optimizer-errors, where: {optimizer: momentum}}
          no adjustment: {from: raw-errors, where: {function: sine}}
          fifty points: {from: fifty-errors, where: {function: sine}}
          huber: {from: loss-errors, where: {objective: "huber, δ = 1"}}
          mae: {from: loss-errors, where: {objective: mae}}
        as: change
      join: unchanged
    gather: all
  pairs:
    uses: table
    inputs: {table: changed}
    with: {derive: {ratio: variational_error / unchanged}, columns: [change, width, seed, ratio, status, dead]}

  ablation-pairs:
    title: What each change does to the error of a network with the same starting weights
    uses: figure
    inputs: {table: pairs}
    with: {plot: scaling, x: width, y: ratio, y_label: error with the change over without, panels: change, guide: null, share_y: true,
           missing: skip, digits: 8}
    publish: reports/figures/ablation-pairs
