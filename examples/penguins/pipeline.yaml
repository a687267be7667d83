# Two studies of one real table: a penguin's mass from three lengths, and its species from its bill.

stages:
  file: {uses: read, with: {file: penguins.csv}}
  # Two of the birds were not measured.
  birds: {uses: table, inputs: {table: file}, with: {where: {body_mass_g: {above: 0}}}}

  masses:
    uses: dataset
    inputs: {table: birds}
    with:
      x: [bill_length_mm, bill_depth_mm, flipper_length_mm]
      y: body_mass_g
      holdout: 0.25
      standardize: true
  regression:
    uses: train
    inputs: {data: masses}
    with:
      model: deep
      width: 64
      inner_scale: fan-in
      activation: gelu
      optimizer: adam
      lr: 0.003
      weight_decay: 0.001
      batch_size: 32
      stop: {max_steps: 2000}
  mass-scores: {uses: errors, inputs: {data: masses, network: regression}}
  mass-figure:
    uses: figure
    inputs: {table: {from: regression, output: points}}
    with:
      plot: scatter
      x: target
      series: role
      x_label: measured mass, in standard deviations
      y_label: predicted mass
    publish: reports/mass

  species:
    uses: dataset
    inputs: {table: birds}
    with: {x: [bill_length_mm, bill_depth_mm], y: species, classes: true, holdout: 0.25}
  classifier:
    uses: train
    inputs: {data: species}
    with:
      model: deep
      layers: 1
      width: 32
      outer_init: pytorch
      loss: cross-entropy
      optimizer: adam
      lr: 0.01
      stop: {max_steps: 500}
  species-scores: {uses: errors, inputs: {data: species, network: classifier}}
  species-figure:
    uses: figure
    inputs: {table: {from: classifier, output: points}}
    with:
      plot: scatter
      x: x1
      y: x2
      series: class
      panels: target_class
      share_x: true
      share_y: true
      title: The predicted species, in a panel for each true one
      x_label: bill length, scaled
      y_label: bill depth, scaled
    publish: reports/species
