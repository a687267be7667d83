# A Python script between built-in stages: it smooths noisy points, and a network is trained on each result.

stages:
  noisy: {uses: dataset, with: {function: sine, points: 40, noise: 0.2}}
  # `table` writes CSV, so the script needs no library to read it.
  points: {uses: table, inputs: {table: noisy}, with: {columns: [x, y]}}

  smoothed:
    inputs: {points: points}
    matrix: {window: [1, 7]}
    files: [smooth.py]
    versions: [python3 -V]
    cmd: python3 smooth.py "$points/table.csv" "$window" > "$out/smoothed.csv"

  data: {uses: dataset, inputs: {table: smoothed}}
  network: {uses: train, inputs: {data: data}, with: {width: 200, optimizer: adam, stop: {max_steps: 20000}}}

  figure:
    uses: figure
    inputs: {table: {from: network, output: grid}, points: data, runs: network, truth: {from: noisy, output: grid}}
    gather: all
    with: {plot: fits, panels: window, share_y: true}
    publish: reports/fits
