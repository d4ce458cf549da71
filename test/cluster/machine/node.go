//go:build linux

package main

import (
	"embed"
	"os"
	"regexp"
	"runtime"
	"strconv"
)

const qemu = "qemu-system-x86_64"

//go:embed all:node
var nodeFiles embed.FS

func (m *machine) startNode() error {
	if err := writeNodeDisk(); err != nil {
		return err
	}
	return m.start(qemu, append(accelerator(),
		"-nodefaults", "-no-reboot", "-display", "none", "-serial", "stdio",
		"-m", "8G", "-smp", strconv.Itoa(min(runtime.NumCPU(), 4)),
		"-kernel", "guest/kernel", "-initrd", "guest/initramfs",
		"-append", "console=ttyS0 quiet panic=-1 mitigations=off tsc=reliable no_timer_check nowatchdog"+
			" init_on_alloc=0 audit=0 lsm=capability psi=0 cryptomgr.notests net.ifnames=0 rcupdate.rcu_cpu_stall_suppress=1"+
			" ENV_FILES="+strconv.FormatBool(*kubeletEnvFiles),
		"-drive", "file=guest/disk,format=raw,if=virtio,snapshot=on,cache=unsafe",
		"-drive", "file=node.disk,format=raw,if=virtio,readonly=on",
		"-netdev", "tap,id=net,ifname=tap0,script=no,downscript=no", "-device", "virtio-net-pci,netdev=net,romfile=",
		"-device", "virtio-rng-pci",
	)...)
}

// writeNodeDisk packs what the node mounts at /node: all that may differ from run to run.
func writeNodeDisk() error {
	if err := os.CopyFS(".", nodeFiles); err != nil {
		return err
	}
	err := command("cp", "--dereference", "kubelet", "kube-proxy", "containerd", "containerd-shim-runc-v2", "machine",
		"ca.crt", "server.crt", "server.key", "admin.conf", "node.conf", "node/")
	if err != nil {
		return err
	}
	if err := command("mke2fs", "-q", "-t", "ext4", "-O", "^has_journal", "-d", "node", "node.disk", "512M"); err != nil {
		return err
	}
	return os.RemoveAll("node")
}

func accelerator() []string {
	if kvmWorks() {
		return []string{"-accel", "kvm", "-cpu", "host"}
	}
	// An old CPU model keeps software off AVX and fast string copies, which emulate slowly.
	return []string{"-accel", "tcg,thread=multi,tb-size=1024", "-cpu", "Nehalem"}
}

// kvmWorks also looks at the CPU: a virtual machine may have /dev/kvm and nothing behind it.
func kvmWorks() bool {
	cpu, err := os.ReadFile("/proc/cpuinfo")
	if err != nil || !regexp.MustCompile(`\b(vmx|svm)\b`).Match(cpu) {
		return false
	}
	kvm, err := os.OpenFile("/dev/kvm", os.O_RDWR, 0)
	return err == nil && kvm.Close() == nil
}
