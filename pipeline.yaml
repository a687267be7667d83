# The paper. `respline run` regenerates all of it, and `respline list` shows its parts.
version: 1

include:
  - experiments/convergence.yaml
  - experiments/table-a1.yaml
