#!/usr/bin/env bash
# Builds the test cluster's node into the directory given: a Debian disk with runc, a
# kernel, an initramfs, and a static busybox for images. It needs root; hack/tool.sh runs it once.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

out=$1
root=$(mktemp -d /var/tmp/remora-guest.XXXXXX)
trap 'rm -rf --one-file-system "$root" "$root.initramfs"' EXIT
mkdir -p "$out"
chmod 755 "$root"

if ! debootstrap --variant=minbase \
  --include=runc,containernetworking-plugins,iptables,nftables,iproute2,kmod,conntrack,busybox-static \
  bookworm "$root" "${DEBIAN_MIRROR:-http://deb.debian.org/debian}" >"$out/log" 2>&1; then
  tail -n 20 "$out/log"
  exit 1
fi

# Unpacking the kernel, without installing it, spares udev and a slow initramfs.
chroot "$root" sh -ec '
  cd /tmp
  apt-get update -qq
  apt-get download -qq $(apt-cache depends linux-image-cloud-amd64 | sed -n "s/.*Depends: //p" | head -n 1)
  dpkg-deb --fsys-tarfile linux-image-*.deb | tar -x --keep-directory-symlink -C /
  depmod $(ls /lib/modules)
  rm -rf /tmp/*.deb /var/cache/apt/archives/*.deb /var/lib/apt/lists/*
'
kernel=$(ls "$root/lib/modules")
mv "$root/boot/vmlinuz-$kernel" "$out/kernel"
cp "$root/bin/busybox" "$out/busybox"
mkdir "$root/node"

# The initramfs mounts this disk and the disk of the run, which holds the real init.
ram=$root.initramfs
mkdir -p "$ram"/{dev,root}
cp "$out/busybox" "$ram"
{
  echo '#!/busybox sh'
  for module in $(chroot "$root" modprobe -S "$kernel" -a --show-depends virtio_pci virtio_blk ext4 |
    awk '$1 == "insmod" && !seen[$2]++ {print $2}'); do
    cp "$root$module" "$ram"
    echo "/busybox insmod /${module##*/}"
  done
  echo '/busybox mount -t devtmpfs dev /dev'
  echo '/busybox mount -t ext4 -o noatime,nobarrier,noinit_itable /dev/vda /root'
  echo '/busybox mount -t ext4 -o ro /dev/vdb /root/node'
  echo '/busybox mount --move /dev /root/dev'
  echo 'exec /busybox switch_root /root /bin/sh /node/init.sh'
} >"$ram/init"
chmod +x "$ram/init"
(cd "$ram" && find . | "$out/busybox" cpio -o -H newc) >"$out/initramfs"

mke2fs -q -t ext4 -O ^has_journal,^metadata_csum,uninit_bg -d "$root" "$out/disk" 24G
chown -R "${SUDO_UID:-0}:${SUDO_GID:-0}" "$out"
