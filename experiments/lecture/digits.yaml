# Double descent on MNIST (Belkin et al. 2019) at full resolution, on the 5,000 digits that respline carries.
# `idx` may name MNIST's four files, in place of those.
params:
  idx: {}
  # These are among the costliest runs, so they have ten seeds.
  draws: 100..110
  feature_images: 4000
  features: [100, 300, 700, 1300, 2000, 3000, 3600, 4000, 5000, 8000]
  most_features: 32000
  network_images: 1000
  units: [4, 8, 13, 24, 48]
  adam_steps: 1000
  pooled_units: [3, 6, 10, 20, 30, 40, 60, 300]
  pooled_steps: 4000
  labels: {clean labels: {}, noisy labels: {label_noise: 0.2}}

profiles:
  quick:
    draws: 100..102
    feature_images: 300
    features: [100, 300, 600]
    most_features: 1200
    network_images: 200
    units: [1, 3, 13]
    adam_steps: 30
    pooled_units: [10, 40, 300]
    pooled_steps: 30

stages:
  images:
    uses: mnist
    matrix: &cases {source: {digits: $idx}, labelling: $labels, seed: $draws}
    with: {samples: $feature_images, normalize: true}
  features: {uses: random-features, inputs: {data: images}, with: {features: $features, seed: $seed}}
  # The sweep ends at twice the threshold, where noisy labels still do harm. A run of this size takes a minute.
  widest-features:
    uses: random-features
    inputs: {data: images}
    exclude: [{labelling: {first: 1}}]
    with: {features: $most_features, seed: $seed}
  all-features: {uses: table, inputs: {table: {union: {sweep: features, widest: widest-features}, as: part}}, gather: [part]}

  few-images: {uses: mnist, matrix: *cases, with: {samples: $network_images, normalize: true}}
  network:
    uses: train
    inputs: {data: few-images}
    matrix: {width: $units}
    with:
      <<: &adam {model: shallow, bias: false, init: {w: {normal: 1}, a: {normal: 1}}, inner_scale: fan-in, outer_scale: width,
                 seed: $seed, optimizer: adam, lr: 0.01, schedule: linear, weights: false}
      stop: {max_steps: $adam_steps}
  network-scores: {uses: errors, inputs: {data: few-images, network: network}}
  networks:
    uses: table
    inputs: {table: network-scores}
    with:
      derive:
        ratio: $width * (784 + 10) / (10 * $network_images)
        # As for random features, a loss is a sum over the ten outputs.
        <<: &scores {test_error: 1 - accuracy, train_error: 1 - train_accuracy, test_loss: 10 * validation_error^2,
                     train_loss: 10 * train_loss}

  # At full resolution the threshold is at 13 units, hardly more than the ten outputs. With 7×7 pixels it is at 34.
  pooled-images: {uses: mnist, matrix: *cases, with: {samples: 200, pool: 4, normalize: true}}
  pooled-network:
    uses: train
    inputs: {data: pooled-images}
    matrix: {width: $pooled_units}
    with: {<<: *adam, stop: {max_steps: $pooled_steps}}
  pooled-scores: {uses: errors, inputs: {data: pooled-images, network: pooled-network}}
  pooled: {uses: table, inputs: {table: pooled-scores}, with: {derive: {ratio: $width * (49 + 10) / (10 * 200), <<: *scores}}}

  errors:
    uses: table
    inputs: {table: {union: {random features: all-features, trained network: networks, network on 7×7: pooled}, as: model}}
    gather: all
  scores:
    uses: table
    inputs: {table: errors}
    with:
      stack: {columns: {test: test_error, training: train_error}, as: set, into: error}
      sort: labelling
      columns: [model, labelling, set, seed, ratio, error]
  mnist:
    title: Double descent on handwritten digits
    uses: figure
    inputs: {table: scores}
    with: {plot: scaling, x: ratio, y: error, x_label: parameters per number to fit, y_label: share misclassified,
           log_y: false, panels: [labelling, model], series: set, share_y: true, digits: 8}
    publish: reports/figures/mnist

  digit-losses:
    uses: table
    inputs: {table: errors}
    with:
      stack: {columns: {test: test_loss, training: train_loss}, as: set, into: loss}
      sort: labelling
      columns: [model, labelling, set, seed, ratio, loss]
  mnist-loss:
    title: The squared loss on handwritten digits
    uses: figure
    inputs: {table: digit-losses}
    with: {plot: scaling, x: ratio, y: loss, x_label: parameters per number to fit, y_label: mean squared loss, guide: null,
           y_range: [0.001, 1000], panels: [labelling, model], series: set, digits: 8}
    publish: reports/figures/mnist-loss
