# What we expect beyond the thesis, as conditions on our tables. The ranges follow the conventions of findings.yaml, and
# "levels off" is a slope of −0.1 or more.
stages:
  relu-distance:
    uses: table
    inputs: {table: {from: closed-form/long-errors, where: {activation: relu, steps: 1e11}}}
    gather: all
    with: {aggregate: {of_relu: {mean: variational_error}}, columns: of_relu}
  smooth-distances:
    uses: table
    inputs: {table: {from: closed-form/long-errors, where: {activation: [elu, gelu, tanh, sigmoid], steps: 1e11}}, join: relu-distance}
    gather: all
  smooth-ratios: {uses: table, inputs: {table: smooth-distances}, with: {derive: {ratio: {ratio: [variational_error, of_relu]}}}}
  step-ratios:
    uses: table
    inputs: {table: dynamics/runs}
    with:
      derive: {to_all: {ratio: [steps, all_steps]}, to_slowest: {ratio: [steps, slowest_steps]}}
      best: {max: width}
      per: seed

  beyond-claims:
    title: Our own expectations, with computed verdicts
    uses: claims
    inputs:
      inits: any-init/slopes
      late: any-init/late-slopes
      shallow: any-init/shallow-slopes
      designed: any-init/designed-slopes
      limits: closed-form/slopes
      smooth: smooth-ratios
      steps: step-ratios
      runs: dynamics/runs
      gaps: far-apart/slopes
      deep: depth-or-scale/errors
      plane: plane/slopes
    gather: all
    with:
      claims:
        - id: any-init
          section: Any initialisation
          statement: A network's distance to its own variational solution falls at least as fast as 1/√n.
          input: inits
          where: {curve: variational solution}
          each: [function, start]
          <<: &falls {value: slope, interval: [ci_low, ci_high], inside: {max: -0.4}}

        - id: wrong-spline
          section: Any initialisation
          statement: Its distance to the natural spline levels off.
          input: late
          where: {curve: natural spline}
          each: [function, start]
          <<: &levels {value: slope, interval: [ci_low, ci_high], inside: {min: -0.1}}
          measure: slope over the widest networks

        - id: without-asi
          section: Any initialisation
          statement: Without ASI the distance falls as fast, once the starting function is counted.
          input: shallow
          where: {solution: with its starting function}
          <<: *falls

        - id: designed
          section: Designing the bias
          statement: It falls as fast toward the solution for a ζ of our choosing.
          input: designed
          each: design
          <<: *falls

        - id: closed-form
          section: Infinite width
          statement: With any activation, the distance to the closed form after as many steps falls as fast.
          input: limits
          each: activation
          <<: *falls

        - id: smooth-limit
          section: Infinite width
          statement: After 10¹¹ steps on the square dataset, a smooth activation is further from the spline than ReLU.
          input: smooth
          each: activation
          value: ratio
          measure: ratio of distances
          exact: true
          inside: {min: 1}

        - id: steps-spectrum
          section: Dynamics
          statement: The kernel's eigenvalues predict the steps that the widest networks need.
          input: steps
          each: function
          value: to_all
          <<: &predicted {measure: steps over the prediction, log: true, inside: {min: 0.9, max: 1.1}}

        - id: steps-smallest
          section: Dynamics
          statement: The smallest eigenvalue alone predicts them.
          input: steps
          each: function
          value: to_slowest
          <<: *predicted

        - id: wide-slower
          section: Dynamics
          statement: At a rate of 1/n, width 10,000 needs more steps than width 1,000.
          input: runs
          where: {width: 10000}
          versus: {width: 1000}
          each: function
          value: steps
          measure: ratio of steps
          inside: {min: 1}

        - id: gaps-spline
          section: Wide gaps
          statement: However far apart a few points are, the distance to the natural spline falls as 1/√n or faster.
          input: gaps
          where: {curve: natural spline}
          each: [sample, span]
          <<: *falls

        - id: gaps-variational
          section: Wide gaps
          statement: The distance to the variational solution does.
          input: gaps
          where: {curve: variational solution}
          each: [sample, span]
          <<: *falls

        - id: scale-roughens
          section: Depth or scale
          statement: Unscaled inner weights give rougher fits than scaled ones.
          input: deep
          where: {inner_scale: unscaled}
          versus: {inner_scale: fan-in}
          each: layers
          <<: &rougher {value: roughness, measure: ratio of roughness, inside: {min: 1}}

        - id: depth-roughens
          section: Depth or scale
          statement: Three hidden layers give rougher fits than two.
          input: deep
          where: {layers: 3}
          versus: {layers: 2}
          each: inner_scale
          <<: *rougher

        - id: plane
          section: Two dimensions
          statement: The distance to the polyharmonic spline falls at least as fast as 1/√n.
          input: plane
          <<: *falls
