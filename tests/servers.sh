#!/usr/bin/env bash
# Runs a command beside a throwaway one-node Slurm and an S3 and an HTTP server, all on loopback, and then stops them.
# Usage, as root on Debian: tests/servers.sh cargo test --release --locked --test servers -- --ignored
# It installs Slurm, munge and FUSE from Debian, and rclone with micromamba from conda-forge, if they are missing.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)

if ! command -v slurmctld >/dev/null || ! command -v munged >/dev/null || ! command -v fusermount3 >/dev/null; then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends slurm-wlm munge fuse3 >/dev/null
fi
rclone=$root/target/rclone/bin/rclone
[ -x "$rclone" ] || micromamba create -y -q -p "$root/target/rclone" -c conda-forge rclone

work=$(mktemp -d)
started=()
stop() {
  scancel --user="$(id -un)" 2>/dev/null || true
  for ((i = ${#started[@]} - 1; i >= 0; i--)); do
    kill "${started[i]}" 2>/dev/null || true
    wait "${started[i]}" 2>/dev/null || true
  done
  rm -rf "$work"
}
export SLURM_CONF=$work/slurm.conf
trap stop EXIT
start() {
  "$@" >>"$work/log" 2>&1 &
  started+=($!)
}
await() {
  for _ in $(seq 300); do
    "$@" >/dev/null 2>&1 && return
    sleep 0.1
  done
  cat "$work/log" >&2
  echo "gave up waiting for: $*" >&2
  exit 1
}
read -r control node s3 http < <(python3 -c '
import socket
print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(4)]))')

chmod 755 "$work"
mkdir -p "$work"/{state,spool,served/bucket}
host=$(hostname -s)
# There is no slurmdbd, and so no sacct. The small MaxArraySize makes the tests split their arrays.
cat >"$SLURM_CONF" <<CONF
ClusterName=test
SlurmctldHost=$host(127.0.0.1)
SlurmctldPort=$control
SlurmdPort=$node
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket=$work/munge.sock
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MailProg=/bin/true
ReturnToService=2
MaxArraySize=40
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=16 RealMemory=4000 Gres=gpu:t4:2,gpu:a100:2
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=other Nodes=ALL State=UP
PartitionName=short Nodes=ALL State=UP MaxTime=5 PriorityTier=2
PartitionName=brief Nodes=ALL State=UP MaxTime=10 PriorityTier=0
CONF
# Slurm counts a GPU only if it has a device file, which nothing here opens.
for number in 0 1 2 3; do mknod "$work/gpu$number" c 1 3; done
cat >"$work/gres.conf" <<CONF
Name=gpu Type=t4 File=$work/gpu[0-1]
Name=gpu Type=a100 File=$work/gpu[2-3]
CONF
mungekey -c -k "$work/munge.key"
start munged -F --key-file="$work/munge.key" --socket="$work/munge.sock" --pid-file="$work/munged.pid" \
  --seed-file="$work/munged.seed"
await test -S "$work/munge.sock"
start slurmctld -D
start slurmd -D

export RESPLINE_TEST_RCLONE=$rclone
export RESPLINE_TEST_SERVED=$work/served RESPLINE_TEST_S3=http://127.0.0.1:$s3 RESPLINE_TEST_HTTP=http://127.0.0.1:$http
start "$rclone" serve s3 "$work/served" --addr "127.0.0.1:$s3" --auth-key test-key-id,test-secret --config /dev/null
# It must see at once what was written through the other.
start "$rclone" serve http "$work/served" --addr "127.0.0.1:$http" --config /dev/null --dir-cache-time 0
for port in "$s3" "$http"; do await bash -c ": </dev/tcp/127.0.0.1/$port"; done
await bash -c 'sinfo -h -o %t | grep -q idle'

"$@"
