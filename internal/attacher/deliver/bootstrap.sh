# Receives the helper on stdin, unless it is already here, and becomes it.
# Arguments: a token that is unique to this run, then the directories to try.
# Each line that starts with "remora" is for shell.go, which answers on stdin.
token=$1
shift
umask 077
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

for tool in head chmod mv; do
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
			read -r answer && [ "$answer" = "$token" ] && mv -f "$part" "$dir/$name" || exit
			echo "remora ready"
			exec "$dir/$name" session
		fi
		rm -f "$part"
	fi
done
echo "remora nowhere"
