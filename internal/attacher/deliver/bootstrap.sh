# Receives the helper on stdin, unless it is already here, and becomes it.
# Arguments: a token that is unique to this run, flags, then the directories to try.
# The flag j spares a container with no JVM the copy, and t leaves no copy behind.
# Each line that starts with "remora" is for shell.go, which answers on stdin.
token=$1 flags=$2
shift 2
umask 077

# Any user may read a thread's name. The threads of an old JDK 8 have their program's, and so its libraries must tell.
has_jvm() {
	for file in /proc/[0-9]*/task/*/comm; do
		read -r thread <"$file" && case $thread in java | "VM Thread" | "Attach API"*) return ;; esac
	done
	grep -q libjvm.so /proc/[0-9]*/maps
} 2>/dev/null
case $flags in *j*) has_jvm || { echo "remora nojvm" && exit; } ;; esac
{ read -r arch </proc/sys/kernel/arch || arch=$(uname -m); } 2>/dev/null
while read -r key _ id _; do
	case $key in Uid:) uid=$id ;; Gid:) gid=$id && break ;; esac
done </proc/self/status
tmp=readonly
[ -d /tmp ] && [ -w /tmp ] && tmp=writable
echo "remora hello ${arch:-unknown} ${uid:-unknown} ${gid:-unknown} $tmp"
read -r digest size || exit
name=.remora-helper-$digest-$uid

# In a shared directory, only our own file is to be trusted.
for dir; do
	if [ -f "$dir/$name" ] && [ ! -L "$dir/$name" ] && [ -O "$dir/$name" ]; then
		echo "remora ready"
		exec "$dir/$name" session
	fi
done

for tool in head chmod mv rm; do
	command -v $tool >/dev/null || { echo "remora lacks $tool" && exit; }
done
for dir; do
	part=$dir/$name.$token
	# Running a trivial file finds a noexec mount before the copy.
	if [ -w "$dir" ] && (set -C && echo : >"$part") 2>/dev/null; then
		trap 'rm -f "$part"' EXIT
		trap exit HUP PIPE TERM
		if chmod 700 "$part" && "$part" 2>/dev/null; then
			echo "remora send $dir"
			head -c "$size" >"$part" || { echo "remora full $dir" && exit; }
			# head also succeeds on a stream that broke off. Only a sender that sent all confirms.
			echo "remora confirm"
			read -r answer && [ "$answer" = "$token" ] || exit
			case $flags in *t*) exec 3<"$part" && rm "$part" && echo "remora ready" && exec /proc/self/fd/3 session ;; esac
			mv -f "$part" "$dir/$name" || exit
			echo "remora ready"
			exec "$dir/$name" session
		fi
		rm -f "$part"
	fi
done
echo "remora nowhere"
