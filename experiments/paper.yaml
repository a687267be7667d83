# The report. Its text is in paper.html.
params:
  profile: ""

profiles:
  quick: {profile: quick}

stages:
  report:
    title: The report, with its numbers as LaTeX macros
    uses: report
    inputs:
      claims: findings/claims
      table-a1: baseline/table-a.1
      converged: convergence/slopes
      settled: settled-slopes
      published: baseline/slopes
      causes: cause-sizes
      activations: activation-errors
      figures:
        <<: &about {output: none, lineage: true}
        as: figure
        union:
          convergence: convergence/convergence
          fig-4.1: fig-4.1
          fig-4.2: fig-4.2
          fig-5.1: fig-5.1
          fig-5.1-causes: fig-5.1-causes
          fig-5.2: fig-5.2
          lr-halving: lr-halving
          lr-grid: lr-grid
          lr-schedules: lr-schedules
          lr-width: lr-width
          fig-5.3: fig-5.3
          fig-5.3-errors: fig-5.3-errors
          fig-5.4: fig-5.4
          fig-5.5: fig-5.5
          fig-5.6: fig-5.6
          fig-5.7: fig-5.7
          fig-5.8: fig-5.8
          fig-5.9: fig-5.9
          fig-a.1: fig-a.1
          fig-a.2: fig-a.2
          fig-a.3: fig-a.3
          fig-a.4: fig-a.4
          fig-a.5: fig-a.5
          fig-a.6: fig-a.6
          fig-a.7: fig-a.7
          fig-a.8: fig-a.8
      tables: {<<: *about, as: table, union: {claims: findings/claims, table-a.1: baseline/table-a.1}}
    gather: all
    with:
      template: paper.html
      pages: {lineage.html: lineage.html}
      variables: {profile: $profile, steps: $steps, dense_steps: $dense_steps}
    publish: reports

  settled-slopes:
    uses: slope
    inputs: {table: settled}
    with: {x: width, y: variational_error, by: function}
  settled:
    uses: table
    inputs: {table: convergence/errors}
    gather: all
    with: {where: {width: {min: 100}}}

  cause-means:
    uses: table
    inputs: {table: causes/by-cause}
    with: {group: [function, cause, width], aggregate: {error: {mean: variational_error}}}
  cause-sizes:
    uses: table
    inputs: {table: cause-means}
    with: {best: {max: width}, per: [function, cause]}

  activation-errors:
    uses: table
    inputs: {table: {from: activations/errors, where: {width: $widest}}}
    gather: all
    with: {group: activation, aggregate: {error: {mean: variational_error}}}
