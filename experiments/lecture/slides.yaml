# The statements of Mei's slides, as conditions on our tables. The ranges follow the conventions of findings.yaml,
# and "tends to zero" is a slope below 0.
params:
  digit_sizes:
    - {model: random features, features: 1300, place: smaller}
    - {model: random features, features: 4000, place: threshold}
    - {model: random features, features: 8000, place: larger}
    - {model: trained network, width: 4, place: smaller}
    - {model: trained network, width: 13, place: threshold}
    - {model: trained network, width: 48, place: larger}
    - {model: network on 7×7, width: 10, place: smaller}
    - {model: network on 7×7, width: 40, place: threshold}
    - {model: network on 7×7, width: 300, place: larger}

profiles:
  quick:
    digit_sizes:
      - {model: trained network, width: 1, place: smaller}
      - {model: trained network, width: 3, place: threshold}
      - {model: network on 7×7, width: 10, place: smaller}
      - {model: network on 7×7, width: 40, place: threshold}

stages:
  shapes:
    uses: table
    inputs: {table: random-features/finite}
    with: {aggregate: {least: {min: test_error}}}
  widest:
    uses: table
    inputs: {table: random-features/theory, join: shapes}
    with: {best: {max: ratio}}
  against-infinity:
    title: Random features at infinite width, beside the best finite width
    uses: table
    inputs: {table: widest}
    with: {derive: {excess: test_error / least, critical_snr: zeta^2}}
  beyond:
    uses: table
    inputs: {table: {from: random-features/theory, where: {ridge: ridgeless}}}
    with: {where: {ratio: {above: 1}}, aggregate: &rise {rise: {rise: test_error}}}
  tuned: {uses: table, inputs: {table: random-features/best}, with: {aggregate: *rise}}
  tuned-wide: {uses: table, inputs: {table: random-features/best}, with: {best: {max: ratio}}}
  agreement:
    uses: table
    inputs: {table: {from: random-features/formula-shares, where: {d: 100}}}
  highest: {uses: table, inputs: {table: random-features/runs}, with: {where: {lambda: 1e-3}, best: {max: test_error}}}

  linear-beyond:
    uses: table
    inputs: {table: {from: least-squares/first, output: theory}}
    with: {where: {ratio: {above: 1}}, aggregate: {rise: {rise: limit}}}

  steps:
    uses: table
    inputs: {table: approximation/on-plateaus}
    with: &share {derive: {share: error / plateau}}
  far-steps: {uses: table, inputs: {table: {from: approximation/far, where: {d: 1e6}}}, with: *share}
  largest:
    title: The largest error of sixteen aligned neurons
    uses: table
    inputs: {table: approximation/aligned}
    gather: all
    with: {best: {max: error}, per: target}

  digit-peaks:
    uses: table
    inputs: {table: digits/errors}
    # The largest of a noisy curve is biased upward. So these are three sizes that are fixed beforehand: at the threshold
    # of interpolation, about a third of it, and twice it or more.
    with: {rows: $digit_sizes}
  digit-least:
    uses: table
    inputs: {table: digits/errors}
    with: {where: {ratio: {below: 1}}, group: [model, labelling, seed], aggregate: {least: {min: test_error}}}
  digit-widest:
    uses: table
    inputs: {table: digits/errors, join: digit-least}
    with: {best: {max: ratio}, per: [model, labelling, seed]}
  digit-gains: {uses: table, inputs: {table: digit-widest}, with: {derive: {gain: test_error / least}}}

  slide-claims:
    title: The slides' statements, with computed verdicts
    uses: claims
    inputs:
      gaps: limits/gap-slopes
      long: limits/long
      steps: steps
      far-steps: far-steps
      needed: approximation/needed-slopes
      aligned: largest
      digit-peaks: digit-peaks
      digit-gains: digit-gains
      linear: least-squares/runs
      linear-beyond: linear-beyond
      agreement: agreement
      highest: highest
      beyond: beyond
      infinity: against-infinity
      tuned: tuned
      tuned-wide: tuned-wide
      field: limits/distance-slopes
      trained: trained-gap/errors
      ordinary: ordinary-field/slopes
      nonlinear: nonlinear-target/shares
      ridges: nonlinear-target/ridges
    gather: all
    with:
      claims:
        - id: linearisation
          section: Neural tangent
          statement: As the width grows, a network's outputs tend to those of its linearisation.
          protocol: simulation
          evidence: tangent-gap
          input: gaps
          where: {measure: gap to the linearisation}
          each: activation
          <<: &slope {value: slope, interval: [ci_low, ci_high]}
          outside: {min: 0}

        - id: global-minimum
          section: Optimisation
          statement: Gradient descent takes an overparameterised network's training loss to its minimum, zero.
          protocol: simulation
          evidence: tangent-loss
          input: long
          value: network_train
          measure: final training loss
          log: true
          inside: {max: 1e-6}

        - id: rf-staircase
          section: Staircase
          statement: With between dˡ and dˡ⁺¹ neurons, random features fit the target's degrees up to l and no more.
          protocol: exact, for random weights
          evidence: staircase
          published: 1 as d grows
          input: steps
          where: {model: rf, neurons: [10, 1000]}
          each: [d, neurons]
          <<: &plateau {value: share, measure: error over the plateau, inside: {min: 0.9, max: 1.1}}

        - id: rf-staircase-far
          section: Staircase
          statement: In a million dimensions too, random features fit one degree at a time, by the prediction that matches the smaller cases.
          protocol: closed form
          evidence: staircase-limit
          published: "1"
          input: far-steps
          where: {neurons: [1e3, 1e9, 1e15]}
          each: neurons
          exact: true
          <<: *plateau

        - id: nt-staircase
          section: Staircase
          statement: The neural tangent model fits one degree more than as many random features.
          protocol: exact, for random weights
          evidence: staircase
          published: 1 as d grows
          input: steps
          where: {model: nt, neurons: 10}
          each: [d, neurons]
          <<: *plateau

        - id: gap-quadratic
          section: Approximation gap
          statement: For a target of degree 2, the tangent model needs neurons in proportion to d.
          protocol: exact, for random weights
          evidence: approximation-gap
          published: "1"
          input: needed
          where: {target: degree 2}
          <<: *slope
          inside: {min: 0.9, max: 1.1}

        - id: gap-cubic
          section: Approximation gap
          statement: For a target of degree 3, the tangent model needs neurons in proportion to d².
          protocol: exact, for random weights
          evidence: approximation-gap
          published: "2"
          input: needed
          where: {target: degree 3}
          <<: *slope
          inside: {min: 1.8, max: 2.2}

        - id: gap-network
          section: Approximation gap
          statement: A network fits such targets with a number of neurons that does not grow with d.
          protocol: closed form
          evidence: approximation-sixteen
          input: aligned
          each: target
          value: error
          measure: largest error of 16 neurons
          exact: true
          inside: {max: 0.5}

        - id: gap-trained
          section: The approximation gap
          statement: A trained network does better than its tangent model can, with as many neurons.
          protocol: simulation
          evidence: trained-gap
          input: trained
          where: {model: trained network}
          versus: {model: neural tangent}
          paired: true
          each: [degree, d]
          value: error
          measure: ratio of errors
          inside: {max: 1}

        - id: digits-peak
          section: Double descent
          statement: On MNIST, the test error at the threshold of interpolation is above that of smaller and of larger models.
          protocol: a sample of MNIST
          evidence: mnist
          input: digit-peaks
          where: {place: {any: [smaller, larger]}}
          versus: {place: threshold}
          paired: true
          each: [model, labelling, place]
          value: test_error
          measure: error over that at the threshold
          inside: {max: 0.95}
          reason:
            "trained network, clean labels, smaller": &digits-peak-1 >-
              With 784 inputs the threshold is at 13 units. A smaller network has fewer units than the ten outputs, and
              fails for that reason, which hides any peak. The network on 7×7 has its threshold at 34 units, and does have
              one.
            "trained network, noisy labels, smaller": *digits-peak-1
            "network on 7×7, clean labels, smaller": >-
              With clean labels the peak is low, and its height lies at the edge of the range.

        - id: digits-loss-peak
          section: Double descent
          statement: On MNIST, the squared test loss at the threshold of interpolation is above that of smaller and of larger models.
          protocol: a sample of MNIST
          evidence: mnist-loss
          input: digit-peaks
          where: {place: {any: [smaller, larger]}}
          versus: {place: threshold}
          paired: true
          each: [model, labelling, place]
          value: test_loss
          measure: loss over that at the threshold
          inside: {max: 0.95}
          reason:
            "trained network, clean labels, smaller": >-
              With clean labels the loss is nearly flat up to the threshold, and falls after it.
            "network on 7×7, clean labels, smaller": >-
              The loss peaks where this network first fits its data, which is near the smaller size, and it varies much
              with the seed there.
            "network on 7×7, noisy labels, smaller": >-
              At the smaller size the loss varies tenfold with the seed, so the interval is wide.

        - id: norm-curve
          section: Double descent
          statement: Against the norm of the weights, the test error is U-shaped.
          protocol: simulation
          evidence: error-and-norm
          input: ridges
          where: {features: 375, lambda: [1e-4, 100]}
          versus: {lambda: 0.1}
          paired: true
          each: [target, lambda]
          value: test_error
          measure: error at either end of the ridges over that at λ = 0.1
          inside: {min: 1.05}

        - id: digits-widest
          section: Double descent
          statement: On MNIST, the largest model is better than any that is too small to interpolate.
          protocol: a sample of MNIST
          evidence: mnist
          input: digit-gains
          each: [model, labelling]
          value: gain
          measure: ratio of test errors
          log: true
          inside: {max: 1}
          reason: >-
            A model that interpolates also fits the wrong labels. The error is still falling at eight times the threshold,
            our largest size, so a far larger model may yet win.

        - id: linear-condition
          section: Linear model
          statement: X is worse conditioned at d = n than at d = 2n.
          protocol: simulation
          evidence: linear-model-cause
          input: linear
          <<: &square {where: {d: 50}, versus: {d: 100}, inside: {min: 1}}
          value: condition
          measure: ratio of condition numbers

        - id: linear-norm
          section: Linear model
          statement: At d = n the estimate grows, in order to fit the noise.
          protocol: simulation
          evidence: linear-model-cause
          input: linear
          <<: *square
          value: norm
          measure: ratio of lengths

        - id: linear-rises
          section: Linear model
          statement: Unlike a network's, the linear model's risk need not keep falling beyond the peak.
          protocol: closed form
          evidence: linear-model
          input: linear-beyond
          <<: &rise-of {value: rise, measure: largest rise, exact: true}
          outside: {max: 1}

        - id: rf-formula
          section: Precise asymptotics
          statement: The formula gives the test error of random features.
          protocol: simulation
          evidence: rf-formula
          published: 1 as d grows
          input: agreement
          each: [snr, lambda, ratio]
          value: share
          measure: simulation over formula, at d = 100
          inside: {min: 0.9, max: 1.1}
          reason: >-
            The formula is a limit in d. Here it is about a tenth too low, which is the edge of the range, and at d = 50
            it is lower still.

        - id: rf-nonlinear
          section: Precise asymptotics
          statement: The formula holds for a target with a nonlinear part, which acts as noise.
          protocol: simulation
          evidence: nonlinear-target
          published: 1 as d grows
          input: nonlinear
          where: {target: quadratic part, ratio: [0.1, 0.5, 2, 10]}
          each: ratio
          value: share
          measure: simulation over formula, at d = 100
          inside: {min: 0.9, max: 1.1}

        - id: rf-peak
          section: Random features
          statement: With little ridge, the test error peaks where the features are as many as the samples.
          protocol: simulation
          evidence: rf-simulation
          published: "1"
          input: highest
          each: snr
          value: ratio
          measure: N/n at the peak
          inside: {min: 0.9, max: 1.1}
          reason: >-
            At this signal the peak is low and broad, so noise moves the highest point of a run. In one run that is the
            smallest size.

        - id: rf-falls
          section: Random features
          statement: Without ridge, the test error falls all the way beyond the peak.
          protocol: closed form
          evidence: rf-envelope
          input: beyond
          each: snr
          <<: *rise-of
          inside: {max: 1}

        - id: rf-infinity
          section: Random features
          statement: For every λ, infinite width is best.
          protocol: closed form
          evidence: rf-envelope
          input: infinity
          each: [snr, ridge]
          value: excess
          measure: error at infinity over the least from N = n/100 on
          exact: true
          inside: {max: 1}
          reason: >-
            With a weak signal and little ridge, a wide model fits the noise, and does worse than one with very few
            features.

        - id: rf-tuned
          section: Random features
          statement: At the best λ, the test error falls with the width.
          protocol: closed form
          evidence: rf-envelope
          input: tuned
          each: snr
          <<: *rise-of
          inside: {max: 1}

        - id: rf-high-snr
          section: Random features
          statement: At high signal-to-noise, no ridge is best.
          protocol: closed form
          evidence: rf-snr
          published: "0"
          input: tuned-wide
          where: {snr: SNR 5}
          <<: &best-ridge {value: lambda, measure: best λ at infinite width, exact: true}
          inside: {max: 0}

        - id: rf-low-snr
          section: Random features
          statement: At low signal-to-noise, some ridge is best.
          protocol: closed form
          evidence: rf-snr
          input: tuned-wide
          where: {snr: SNR 0.2}
          <<: *best-ridge
          outside: {max: 0}

        - id: mean-field
          section: Mean field
          statement: As the width grows and the step shrinks, the neurons' distribution tends to the solution of the PDE.
          protocol: simulation
          evidence: mean-field
          input: field
          each: measure
          <<: *slope
          outside: {min: 0}

        - id: mean-field-tanh
          section: Mean field
          statement: For tanh neurons too, the distribution tends to the solution of the PDE.
          protocol: simulation
          evidence: ordinary-field
          input: ordinary
          <<: *slope
          outside: {min: 0}
