#!/bin/sh
# The first process of the node's own mount, PID and cgroup namespaces. It starts in the folder with
# its settings. $1 is the archive of images, and $2 the node's address.
set -eu
mount -t tmpfs node /var/lib
mount -t tmpfs node /var/log

# Containers get one folder of the cgroup tree, and a killed run's empty groups are swept from it.
mount -t cgroup2 node /sys/fs/cgroup
mkdir -p /sys/fs/cgroup/tflatch-lab
find /sys/fs/cgroup/tflatch-lab -mindepth 1 -depth -type d -mmin +10 -delete 2>/dev/null || true
mount --bind /sys/fs/cgroup/tflatch-lab /sys/fs/cgroup

# The kubelet would set these for the whole machine, so it sees copies that have its values already.
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  copy=$(mktemp)
  echo "${setting#*=}" >"$copy"
  mount --bind "$copy" "/proc/sys/${setting%=*}"
done
mount --make-rshared /

containerd --config containerd.toml &
# Its socket exists a moment before it listens, and ctr does not try again.
until ctr version >/dev/null 2>&1; do
  kill -0 $!
  sleep 0.1
done
ctr --namespace k8s.io images import "$1"
kubelet --config kubelet.json --kubeconfig kubeconfig --hostname-override node --node-ip "$2" &
wait $!
