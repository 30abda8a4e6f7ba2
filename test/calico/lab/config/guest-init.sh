#!/busybox sh
# shellcheck shell=sh
# Process 1 of the guest. It lays memory over the machine's files, and runs /command there. If it fails, the guest stops.
set -e
/busybox mkdir -p /bin /sbin /proc /machine /memory /new /results
/busybox mount -t proc proc /proc
/busybox --install -s /bin
export PATH=/bin:/usr/bin

# Some are listed twice.
for module in /modules/*; do insmod "$module" 2>/dev/null || true; done
# The kernel calls this for the other modules, and /lib leads to them.
ln -s /busybox /sbin/modprobe

mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 machine /machine
mount -t 9p -o trans=virtio,msize=512000 results /results
mount -t tmpfs tmpfs /memory
mkdir /memory/upper /memory/work
mount -t overlay -o lowerdir=/machine,upperdir=/memory/upper,workdir=/memory/work overlay /new
mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t devtmpfs devtmpfs /new/dev
mkdir /new/dev/shm /new/dev/pts
mount -t devpts devpts /new/dev/pts
mount -t tmpfs tmpfs /new/mnt
# A kubelet looks for these.
mount -t tmpfs tmpfs /new/sys/fs/cgroup
for controller in cpu cpuacct cpuset memory devices freezer blkio pids; do
	mkdir "/new/sys/fs/cgroup/$controller"
	mount -t cgroup -o "$controller" cgroup "/new/sys/fs/cgroup/$controller"
done

# Containers need a real root, which chroot alone does not give.
code=0
# shellcheck disable=SC2016
unshare -m sh -ec 'cd /new; mount --move . /; exec chroot . /bin/sh -c "$0"' "$(cat /command)" || code=$?
echo "$code" >/results/exit-code
cp -r /new/mnt/calico-logs-* /results 2>/dev/null || true
umount /results
reboot -f
