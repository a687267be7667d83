# The pictures of figures.md. The numbers are made up, by formulas with a sine for noise.

params:
  optimizers: [SGD, momentum, Adam]

stages:
  grid:
    cmd: |
      exec > "$out/grid.csv"
      echo optimizer,speed,width,seed,step
      for optimizer in SGD,1 momentum,2 Adam,3; do
        for width in 10 100 1000; do for seed in 0 1 2 3 4 5 6 7; do
          for step in $(seq 0 5 100); do echo "$optimizer,$width,$seed,$step"; done
        done; done
      done
  traces:
    uses: table
    inputs: {table: grid}
    with:
      derive:
        luck: sin(17.3 * seed^2 + 4.1 * speed + 1.7 * log(width))
        jitter: sin(91.7 * step^2 + 13.1 * seed^2 + 7.7 * speed + width)
        loss: (exp(-0.03 * speed * step) + 1 / sqrt(width * speed)) * exp(0.3 * luck + 0.1 * jitter)
        accuracy: 96 - 60 * loss + 1.5 * jitter
        gain: (speed - 1.6) * log10(width) * step / 100 + 0.2 * luck
  finals: {uses: table, inputs: {table: traces}, with: {where: {step: 100}}}
  wide: {uses: table, inputs: {table: traces}, with: {where: {width: 1000}}}
  few: {uses: table, inputs: {table: wide}, with: {where: {seed: [0, 1]}}}
  late: {uses: table, inputs: {table: traces}, with: {where: {step: {min: 60}, width: 100}}}
  narrow: {uses: table, inputs: {table: traces}, with: {where: {width: 100, optimizer: SGD}}}
  gains: {uses: table, inputs: {table: traces}, with: {where: {width: 1000, step: [20, 40, 60, 80, 100]}}}
  published:
    cmd: printf 'optimizer,width,accuracy\nSGD,100,86\nAdam,100,93.5\nSGD,1000,92\nAdam,1000,94\n' > "$out/t.csv"
  slopes: {uses: slope, inputs: {table: finals}, with: {x: width, y: loss, by: optimizer}}
  data: {uses: dataset, with: {function: sine, grid: 201}}
  spline: {uses: spline, inputs: {data: data}}
  network: {uses: train, inputs: {data: data}, with: {width: 100, optimizer: adam, stop: {max_steps: 3000}}}

  bar:
    uses: figure
    inputs: {table: finals, overlay: published}
    with:
      plot: bar
      x: width
      y: accuracy
      series: optimizer
      colours: $optimizers
      y_label: accuracy (%)
      size: 3.25in
      font_size: 8
    publish: bar

  box:
    uses: figure
    inputs: {table: finals}
    with:
      plot: box
      x: width
      y: loss
      series: optimizer
      colours: $optimizers
      log_y: true
      legend: bottom-left
      size: 3.25in
      font_size: 8
    publish: box

  histogram:
    uses: figure
    inputs: {table: late}
    with:
      plot: histogram
      x: accuracy
      series: optimizer
      colours: $optimizers
      bins: 24
      legend: top-left
      size: [8cm, 5.5cm]
      font_size: 8
    publish: histogram

  scatter:
    uses: figure
    inputs: {table: narrow}
    with:
      plot: scatter
      x: loss
      y: jitter
      value: step
      log_x: true
      x_label: $\ell_2$ loss
      y_label: noise $\xi_t$
      size: 3.25in
      font_size: 8
    publish: scatter

  band:
    uses: figure
    inputs: {table: traces}
    with:
      plot: band
      x: step
      y: loss
      series: optimizer
      panels: width
      colours: $optimizers
      labels: {momentum: '$\beta = 0.9$', width: $n$}
      log_y: true
      share_y: true
      legend: right
      size: [6.75in, 2.1in]
      font_size: 8
    publish: band

  curves:
    uses: figure
    inputs: {table: few}
    with:
      plot: curves
      x: step
      y: loss
      series: optimizer
      colours: $optimizers
      log_y: true
      y_label: $\|f_\theta - y\|^2$
      legend: bottom
      size: 3.25in
      font_size: 8
    publish: curves

  fits:
    uses: figure
    inputs:
      table: {from: network, output: grid}
      points: data
      reference: spline
      runs: network
    with: {plot: fits, reference_label: spline, counts: false, size: 3.25in, font_size: 8}
    publish: fits

  scaling:
    uses: figure
    inputs: {table: finals, fit: slopes}
    with:
      plot: scaling
      x: width
      y: loss
      series: optimizer
      colours: $optimizers
      size: 3.25in
      font_size: 8
    publish: scaling

  heatmap:
    uses: figure
    inputs: {table: gains}
    with:
      plot: heatmap
      x: step
      y: optimizer
      value: gain
      scale: diverging
      value_label: $\Delta$ accuracy
      size: [3.25in, 1.7in]
      font_size: 8
    publish: heatmap
