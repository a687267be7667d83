# The findings of chapter 5 of the thesis, as conditions on our tables.
#
# The ranges come from its words, by these conventions, and not from our results:
#   "falls as 1/√n"        a slope of −0.5 ± 0.1, which is the spread that section 5.1 accepts
#   "slower", "fails"      a slope of −0.4 or more
#   a quoted number        within 10%
#   "larger", "smaller"    a ratio on that side of 1
#   "a peak"               5% above both an earlier and a later value
params:
  root_n: {min: -0.6, max: -0.4}
  slower: {min: -0.4}
  good: [sine, parabola, piecewise]
  bad: [chebyshev, square]

stages:
  outcomes:
    uses: table
    inputs: {table: convergence/errors}
    gather: all
    with: {group: [function, width]}
  mixed-outcomes:
    uses: table
    inputs: {table: outcomes}
    with:
      derive: {converged: {difference: [runs, unconverged]}}
      where: {converged: {above: 0}, unconverged: {above: 0}}
      aggregate: {settings: {count: runs}}

  thesis-claims:
    title: The thesis's findings, with computed verdicts
    uses: claims
    inputs:
      converged: convergence/slopes
      baseline: baseline/slopes
      starts: baseline/network
      runs: {union: {adjusted: baseline/errors, unadjusted: baseline/unadjusted-errors}, as: data}
      unadjusted: baseline/unadjusted-slopes
      splines: datasets/spline-errors
      halved: learning-rate/halved
      mixed: mixed-outcomes
      best: learning-rate/best
      best-slopes: learning-rate/best-slopes
      fixed-budget: table-a1/errors
      depth: depth/errors
      narrow-depth: depth/narrow-slopes
      optimizers: ablations/optimizer-slopes
      equal-budget: {union: {adam: {from: ablations/optimizer-errors, where: {optimizer: adam}}, gd: {from: activations/errors, where: {activation: relu}}}, as: method}
      activations: activations/slopes
      inits: ablations/init-slopes
      fifty: ablations/fifty-slopes
      losses: ablations/loss-slopes
      peaks: double-descent/peaks
      splits: splits/slopes
    gather: all
    with:
      claims:
        - id: theorem
          section: Theorem 1
          statement: Trained to zero loss, a network's distance to the natural spline falls at least as fast as 1/√n.
          published: −0.5 or steeper
          input: converged
          each: function
          value: converged_slope
          measure: slope over converged runs
          interval: [converged_ci_low, converged_ci_high]
          inside: {max: -0.4}

        - id: rate
          section: 5.1
          statement: The error falls as 1/√n on three datasets.
          published: −0.5 ± 0.1
          <<: &slope {value: slope, interval: [ci_low, ci_high]}
          input: baseline
          where: {model: asi, function: $good}
          each: function
          inside: $root_n
        - id: slow
          section: 5.1
          statement: It falls more slowly on two others.
          published: above −0.5
          <<: *slope
          input: baseline
          where: {model: asi, function: $bad}
          each: function
          inside: $slower
        - id: unfinished
          section: 5.1
          statement: On those two, even the widest networks do not reach zero loss.
          published: above 0
          input: runs
          where: {data: adjusted, model: asi, function: $bad, width: $widest}
          each: function
          value: train_loss
          log: true
          inside: {min: 1e-12}
        - id: lines slow
          section: 5.1
          statement: On unadjusted straight lines it falls more slowly too.
          published: above −0.5
          <<: *slope
          input: unadjusted
          where: {model: asi, function: [linear, constant]}
          each: function
          inside: $slower
        - id: constant easy
          section: 5.1
          statement: Ten units are far nearer the spline on the constant than on the sine.
          published: 0.004 against 0.4
          input: runs
          where: {data: unadjusted, model: asi, function: constant, width: 10}
          versus: {data: adjusted, function: sine}
          value: variational_error
          measure: ratio of errors
          inside: {max: 0.1}
        - id: lines trivial
          section: 5.1
          statement: Adjusted straight lines need no training with ASI.
          published: 0
          input: starts
          where: {model: asi, function: [linear, constant], width: 10}
          each: function
          value: start_loss
          inside: {max: 1e-24}
        - id: square spline
          section: 5.1
          statement: The spline itself misses the square wave between its points.
          published: no match
          input: splines
          where: {function: square}
          value: validation_error
          exact: true
          inside: {min: 0.1}

        - id: halving
          section: 5.2, rate
          statement: The first halved rate that lowers the loss leaves it on a plateau.
          published: no convergence
          input: halved
          where: {choice: first rate to lower the loss, width: [10, 100, $widest]}
          each: width
          value: train_loss
          log: true
          inside: {min: 1e-8}
        - id: luck
          section: 5.2, rate
          statement: Of networks that differ only in their seed, some converge and some do not.
          published: observed
          input: mixed
          value: settings
          measure: settings with both outcomes
          exact: true
          inside: {min: 1}
        - id: best slope
          section: 5.2, rate
          statement: The best rate is proportional to 1/n.
          published: −1
          <<: *slope
          input: best-slopes
          where: {model: asi}
          each: function
          inside: {min: -1.1, max: -0.9}
        - id: best wide
          section: 5.2, rate
          statement: For a wide network it is about 1/n, to within the search's factor of two.
          published: 1
          input: best
          where: {model: asi, function: sine, width: $widest}
          value: lr_times_width
          measure: best rate × n
          log: true
          inside: {min: 0.5, max: 2}
        - id: best narrow
          section: 5.2, rate
          statement: For a narrow network it is below 1/n.
          published: 0.5
          input: best
          where: {model: asi, function: sine, width: 10}
          value: lr_times_width
          measure: best rate × n
          log: true
          inside: {max: 1}
        - id: best by data
          section: 5.2, rate
          statement: The best rate depends on the dataset.
          published: it differs
          input: best
          where: {model: asi, function: parabola, width: [100, $widest]}
          versus: {function: sine}
          each: width
          value: lr
          measure: parabola over sine
          outside: {min: 0.9, max: 1.1}
        - id: best by model
          section: 5.2, rate
          statement: The best rate depends on the architecture.
          published: it differs
          input: best
          where: {model: shallow, function: sine, width: [100, $widest]}
          versus: {model: asi}
          each: width
          value: lr
          measure: shallow over ASI
          outside: {min: 0.9, max: 1.1}

        - id: wide slow
          section: 5.2, size
          statement: After 100,000 steps, both ten units and a million have a higher loss than 160.
          published: 18,000 and 4,000
          input: fixed-budget
          where: {width: [10, 1e6]}
          versus: {width: 160}
          each: width
          value: train_loss
          measure: ratio of losses
          inside: {min: 1}
        - id: million loss
          section: 5.2, size
          statement: The loss of a million units after 100,000 steps.
          published: 0.00947
          <<: &million {input: fixed-budget, where: {width: 1e6}}
          value: train_loss
          inside: {min: 0.00852, max: 0.01042}
        - id: million variational
          section: 5.2, size
          statement: Their distance to the spline.
          published: 0.09
          <<: *million
          value: variational_rms
          inside: {min: 0.081, max: 0.099}
        - id: million validation
          section: 5.2, size
          statement: Their validation error.
          published: 0.25
          <<: *million
          value: validation_error
          inside: {min: 0.225, max: 0.275}

        - id: deep narrow
          section: 5.2, depth
          statement: With two hidden layers the error falls as 1/√n up to 150 units.
          published: −0.5
          <<: *slope
          input: narrow-depth
          where: {function: $curved}
          each: function
          inside: $root_n
        - id: deep rough
          section: 5.2, depth
          statement: At 500 units it is larger than at 150.
          published: above 1
          input: depth
          where: {model: deep, function: $curved, width: 500}
          versus: {width: 150}
          each: function
          value: variational_error
          measure: ratio of errors
          inside: {min: 1}
        - id: deep loss
          section: 5.2, depth
          statement: At 500 units, two layers reach a lower loss than one.
          published: below 1
          input: depth
          where: {model: deep, function: $curved, width: 500}
          versus: {model: asi}
          each: function
          value: train_loss
          measure: ratio of losses
          inside: {max: 1}
        - id: deep wide
          section: 5.2, depth
          statement: With two layers, 500 units reach a lower loss than ten.
          published: below 1
          input: depth
          where: {model: deep, function: square, width: 500}
          versus: {width: 10}
          each: function
          value: train_loss
          measure: ratio of losses
          inside: {max: 1}

        - id: optimizer
          section: 5.2, optimiser
          statement: The rate holds with other optimisers.
          published: −0.5
          <<: *slope
          input: optimizers
          where: {optimizer: [adam, momentum]}
          each: optimizer
          inside: $root_n
        - id: adam faster
          section: 5.2, optimiser
          statement: On the same budget, Adam takes the widest networks to a lower loss than gradient descent.
          published: below 1
          input: equal-budget
          where: {method: adam, width: $widest}
          versus: {method: gd}
          value: train_loss
          measure: ratio of losses
          inside: {max: 1}
        - id: activation
          section: 5.2, activation
          statement: The rate holds with every activation.
          published: −0.5
          <<: *slope
          input: activations
          where: {activation: {not: relu}}
          each: activation
          inside: $root_n
        - id: normal init
          section: 5.2, initialisation
          statement: The rate holds with unit normal weights and biases.
          published: −0.5
          <<: *slope
          input: inits
          where: {start: "W, B ~ N(0, 1)"}
          inside: $root_n
        - id: wide init
          section: 5.2, initialisation
          statement: It is slower with wide weights and narrow biases.
          published: above −0.5
          <<: *slope
          input: inits
          where: {start: "W ~ U(−2, 2), B ~ U(−1, 1)"}
          inside: $slower
        - id: unadjusted
          section: 5.2, data
          statement: Without adjustment the rate holds on the same three datasets.
          published: −0.5
          <<: *slope
          input: unadjusted
          where: {function: $good}
          each: function
          inside: $root_n
        - id: unadjusted slow
          section: 5.2, data
          statement: It fails on the same two.
          published: above −0.5
          <<: *slope
          input: unadjusted
          where: {function: $bad}
          each: function
          inside: $slower
        - id: lines fit
          section: 5.2, data
          statement: Without ASI, wide networks fit adjusted straight lines to a loss of the order of 10⁻¹³.
          published: 1e-13
          input: runs
          where: {data: adjusted, model: shallow, function: linear, width: $widest}
          value: train_loss
          log: true
          inside: {max: 1e-12}
        - id: fifty
          section: 5.2, data
          statement: With 50 points the error falls faster than 1/√n.
          published: below −0.5
          <<: *slope
          input: fifty
          inside: {max: -0.5}
        - id: huber
          section: 5.2, loss
          statement: The rate holds with Huber's loss at δ = 1.
          published: −0.5
          <<: *slope
          input: losses
          where: {objective: "huber, δ = 1"}
          inside: $root_n
        - id: mae
          section: 5.2, loss
          statement: It fails with the mean absolute error.
          published: no decline
          <<: *slope
          input: losses
          where: {objective: mae}
          inside: $slower

        - id: double descent
          section: 5.2, double descent
          statement: On the Chebyshev dataset, the validation error of 100 units rises and falls again.
          published: two peaks
          <<: &peak {input: peaks, value: peak, measure: highest peak as a factor, log: true}
          where: {function: chebyshev, model: [asi, shallow]}
          each: model
          inside: {min: 1.05}
        - id: no deep descent
          section: 5.2, double descent
          statement: It does not with two hidden layers.
          published: no peak
          <<: *peak
          where: {model: deep}
          outside: {min: 1.05}
        - id: no other descent
          section: 5.2, double descent
          statement: It does not on other datasets.
          published: no peak
          <<: *peak
          where: {function: {not: chebyshev}}
          each: function
          outside: {min: 1.05}

        - id: interpolation
          section: 5.3
          statement: With the middle points held out, the error still falls with width.
          published: below 0
          <<: *slope
          input: splits
          where: {split: interpolation, model: asi}
          each: function
          inside: {max: 0}
        - id: extrapolation
          section: 5.3
          statement: With the last points held out, the rate fails.
          published: no decline
          <<: *slope
          input: splits
          where: {split: extrapolation, model: asi}
          each: function
          inside: $slower
