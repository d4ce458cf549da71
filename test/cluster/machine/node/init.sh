# The node's first process. What it and its children print ends up in QEMU's log.
set -e
export PATH=/node:/usr/sbin:/usr/bin

mount -t proc proc /proc
mount -t sysfs sys /sys
mount -t cgroup2 cgroup /sys/fs/cgroup
mount -t tmpfs run /run
mkdir -p /dev/pts /dev/shm
mount -t devpts devpts /dev/pts
mount -t tmpfs shm /dev/shm
ln -s /proc/self/fd /dev/fd
mount --make-rshared /
modprobe -a virtio_net overlay veth nf_conntrack nf_tables nft_chain_nat
modprobe virtio_rng || true

hostname node
echo '127.0.0.1 localhost' >/etc/hosts
echo 'nameserver 10.250.0.1' >/etc/resolv.conf
tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id
echo 1 >/proc/sys/net/ipv4/ip_forward
echo 1024 >/proc/sys/fs/inotify/max_user_instances
ulimit -n 1048576
ip link set lo up
ip addr add 10.250.0.2/24 dev eth0
ip link set eth0 up
ip route add default via 10.250.0.1
mkdir -p /etc/cni/net.d
cp /node/pods.conflist /etc/cni/net.d/

# Two savings for an emulated CPU. Code at a fixed address is translated once, not for each
# process. And Go's runtime naps for microseconds, each nap costing far more than it lasts.
echo 0 >/proc/sys/kernel/randomize_va_space
echo 4000000 >/proc/1/timerslack_ns

# keep restarts a daemon, as systemd would.
keep() {
  while :; do
    "$@" || echo "$1 ended with status $?"
    sleep 1
  done
}

# Memory is plentiful here and CPU is not.
export GOGC=400
keep /node/machine clock &
keep containerd --config /node/containerd.toml &
keep /node/kube-proxy --config /node/kube-proxy.yaml &
until [ -S /run/containerd/containerd.sock ]; do sleep 0.2; done
keep /node/kubelet --config /node/kubelet.yaml --kubeconfig /node/node.conf --node-ip 10.250.0.2 \
  --housekeeping-interval 5m --feature-gates "EnvFiles=$ENV_FILES" &
wait
