#!/usr/bin/env bash
# Links the CUDA build, and checks that it finds the toolkit's libraries and reaches the driver. The
# toolkit's stub stands in for the driver, so no kernel runs. It replaces target/release/respline.
# Usage: .ci/cuda tests/cuda.sh
set -euo pipefail
cd "$(dirname "$0")/.."
# No result is looked at, so the crates that the feature changes need no optimising.
unoptimised=()
for crate in candle-core cudarc respline-train respline-linearized respline; do
  unoptimised+=(--config "profile.release.package.$crate.opt-level=0")
done
cargo build --release --locked --features cuda "${unoptimised[@]}"
respline=$PWD/target/release/respline

project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
cd "$project"
ln -s "$CUDA_HOME/lib/stubs/libcuda.so" libcuda.so.1
export LD_LIBRARY_PATH=$project
cat >pipeline.yaml <<'END'
stages:
  data: {uses: dataset, with: {function: sine}}
  network: {uses: train, inputs: {data: data}, with: {width: 10, backend: candle, stop: {max_steps: 5}}}
END

"$respline" run
if "$respline" run --device cuda 2>refusal; then
  echo "a run on the driver's stub must fail" >&2
  exit 1
fi
cat refusal
grep -q 'no usable GPU' refusal
