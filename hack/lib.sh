# Shared by the scripts that install tools. Progress goes to stderr: stdout is for the path.

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
CACHE=${REMORA_CACHE:-$HOME/.cache/remora}
mkdir -p "$CACHE/locks"
CACHE=$(cd "$CACHE" && pwd)
PATH=$PATH:/usr/sbin:/sbin

die() {
  echo "error: $*" >&2
  exit 1
}

have() { command -v "$1" >/dev/null; }

# digest prints a short hash of its input.
digest() { cksum | cut -d' ' -f1; }

# lock NAME holds a lock until the calling shell or subshell ends.
lock() {
  exec 9>"$CACHE/locks/$1"
  if have flock; then flock 9; else perl -e 'open(F, ">&=9") and flock(F, 2) or die $!'; fi
}

# once NAME COMMAND... runs "COMMAND... DIR" unless it has succeeded before, and prints DIR.
# An interrupted run leaves no mark, so the next one starts afresh.
once() (
  dir=$CACHE/$1
  if [ ! -e "$dir/.installed" ]; then
    lock "$1"
    if [ ! -e "$dir/.installed" ]; then
      echo "Installing $1 into $CACHE" >&2
      rm -rf "$dir"
      "${@:2}" "$dir" >&2 || die "could not install $1"
      touch "$dir/.installed"
    fi
  fi
  echo "$dir"
)

# as_root COMMAND... runs a command as root, through sudo if need be.
as_root() {
  if [ "$(id -u)" = 0 ]; then
    "$@"
  elif have sudo; then
    sudo "$@"
  else
    die "'$*' needs root, and sudo is not installed: run it as root, then try again"
  fi
}

conda_client() { command -v micromamba || command -v mamba || command -v conda; }

have_conda() { conda_client >/dev/null; }

# need_conda WHAT explains how to go on when WHAT has no other source.
need_conda() {
  have_conda || die "$1 comes from conda-forge, and none of micromamba, mamba and conda is on PATH.
Install one, then try again. micromamba is a single file and needs no root:
https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html"
}

conda_create() (
  need_conda "$1"
  lock conda
  "$(conda_client)" create --yes --quiet --override-channels --channel conda-forge --prefix "$2" "$1"
)

# conda_package NAME VERSION prints the prefix that holds a conda-forge package.
conda_package() { once "$1-$2" conda_create "$1=$2"; }

go_install() { GOOS='' GOARCH='' CGO_ENABLED=0 GOBIN=$2 go install "$1"; }

# go_release NAME PACKAGE VERSION prints the path of a program built from a published module.
go_release() {
  local dir
  dir=$(once "$1-go-$3" go_install "$2@$3") || exit
  echo "$dir/$1"
}

go_build_tool() (
  cd "$ROOT/hack/tools/$1" || exit
  export GOOS='' GOARCH='' CGO_ENABLED=0 GOWORK=off
  output=$2/$1 package=.
  [ -e main.go ] || output=$2/ package=tool
  go build -buildvcs=false -ldflags '-s -w' -tags "$(cat tags 2>/dev/null)" -o "$output" "$package"
)

# go_tool NAME prints the path of the program that hack/tools/NAME defines: its main.go if it
# has one, else the tool of that name in its go.mod, with any others beside it. A file named tags holds build tags.
go_tool() {
  local dir sum
  sum=$(find "$ROOT/hack/tools/$1" -type f | LC_ALL=C sort | while read -r f; do cat "$f"; done | digest)
  dir=$(once "$1-$sum" go_build_tool "$1") || exit
  echo "$dir/$1"
}

# debian_packages NAME... installs those that are missing.
debian_packages() (
  have apt-get || die "this is not Debian or Ubuntu: install your system's equivalent of: $*"
  missing=()
  for p in "$@"; do
    [ "$(dpkg-query -W -f '${db:Status-Status}' "$p" 2>/dev/null)" = installed ] || missing+=("$p")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  lock apt
  echo "Installing Debian packages: ${missing[*]}" >&2
  # One unreachable third-party source must not stop the install.
  as_root apt-get update -qq >&2 || true
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
    -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2 || die "could not install ${missing[*]}"
)
