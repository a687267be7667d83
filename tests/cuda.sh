#!/usr/bin/env bash
# Checks the CUDA build on a machine with no driver, and with a mock of one, so no kernel runs. It replaces
# target/release/respline, unless $RESPLINE names such a build.
# Usage: .ci/cuda tests/cuda.sh
set -euo pipefail
cd "$(dirname "$0")/.."
tests=$PWD/tests
if [ -z "${RESPLINE-}" ]; then
  # No result is looked at, so the crates that the feature changes need no optimising.
  unoptimised=()
  for crate in candle-core cudarc respline-train respline; do
    unoptimised+=(--config "profile.release.package.$crate.opt-level=0")
  done
  cargo build --release --locked --features cuda "${unoptimised[@]}"
  RESPLINE=$PWD/target/release/respline
fi

project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT
cd "$project"
cat >pipeline.yaml <<'END'
stages:
  data: {uses: dataset, with: {function: sine}}
  network: {uses: train, inputs: {data: data}, with: {width: 10, backend: candle, stop: {max_steps: 5}}}
END

# The command that follows must end with this code, and say this.
expect() {
  local code=$1 words=$2 status=0
  shift 2
  "$@" 2>said || status=$?
  cat said
  [ "$status" = "$code" ] && grep -qF "$words" said || { echo "expected $code and: $words" >&2; exit 1; }
}

needed=$(readelf --dynamic "$RESPLINE")
[[ $needed = *libcublas.so* && $needed != *libcuda.so* ]]

cc -shared -fPIC -Wl,-soname,libcuda.so.1 -o libcuda.so.1 "$tests/old_driver.c"
expect 2 'cannot run the kernels of this build' env LD_PRELOAD="$project/libcuda.so.1" "$RESPLINE" run --device cuda
grep -q CUDA_ERROR_UNSUPPORTED_PTX_VERSION said
[ ! -e cache ]

expect 0 '2 ran' "$RESPLINE" run
if ! nvidia-smi >/dev/null 2>&1; then
  expect 2 'is not installed here' "$RESPLINE" run --device cuda
  # A login node submits the job. The stubs run it here, where it finds no GPU.
  expect 1 'no usable GPU' env STUB="$project" PATH="$tests/e2e/slurm_stubs:$PATH" "$RESPLINE" run --device cuda --executor slurm
  grep -q '^sbatch .* --gpus=1 ' calls
fi
