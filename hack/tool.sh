#!/usr/bin/env bash
# Prints the path of a pinned tool, after installing it into the cache if it is not there.
#
#   tool.sh helm | kubectl | golangci-lint | kind | busybox | coredns | etcd | kubelet | kube-*
#   tool.sh prometheus | promtool
#   tool.sh envtest                  a directory for KUBEBUILDER_ASSETS
#   tool.sh jdk MAJOR                a JAVA_HOME
#   tool.sh byteman                  the agent's JAR
#   tool.sh opentelemetry | jolokia | jmx-exporter | datadog | elastic | pyroscope | newrelic | async-profiler
#                                    those agents' JARs, from Maven Central
#   tool.sh arthas | wildfly         their unpacked releases, from there too
#   tool.sh spring-shop              the JAR of the Spring Boot app in test/presets/shop
#   tool.sh guest                    the test cluster's kernel and disk, with QEMU to run them
#   tool.sh NAME                     the Go program that hack/tools/NAME defines
#   tool.sh conda PACKAGE VERSION    the prefix of any conda-forge package
#   tool.sh debian PACKAGE...        installs Debian packages; prints nothing
set -euo pipefail
source "$(dirname "${BASH_SOURCE[0]}")/lib.sh"

KUBERNETES=1.34.3
ETCD=3.4.16
COREDNS=1.8.4
HELM=3.19.0
GOLANGCI_LINT=2.12.2
KIND=v0.30.0
SETUP_ENVTEST=release-0.22
OPENTELEMETRY=io.opentelemetry.javaagent:opentelemetry-javaagent:2.34.0
JOLOKIA=org.jolokia:jolokia-agent-jvm:2.6.0:jar:javaagent
JMX_EXPORTER=io.prometheus.jmx:jmx_prometheus_javaagent:1.0.1
DATADOG=com.datadoghq:dd-java-agent:1.68.1
ELASTIC=co.elastic.apm:elastic-apm-agent:1.55.1
PYROSCOPE=io.pyroscope:agent:2.9.2
NEWRELIC=com.newrelic.agent.java:newrelic-agent:8.19.0
ARTHAS=com.taobao.arthas:arthas-packaging:4.0.5:zip:bin
ASYNC_PROFILER=tools.profiler:async-profiler:4.6
WILDFLY=org.wildfly.core:wildfly-core-dist:18.1.1.Final:zip

# conda_program PACKAGE VERSION PROGRAM
conda_program() {
  local prefix
  prefix=$(conda_package "$1" "$2") || exit
  echo "$prefix/bin/$3"
}

link_envtest() {
  local dir=$1 name path setup assets
  mkdir -p "$dir"
  if have_conda; then
    for name in etcd kube-apiserver; do
      path=$(tool $name) && ln -s "$path" "$dir/" || return
    done
    path=$(conda_program kubernetes-client $KUBERNETES kubectl) && ln -s "$path" "$dir/"
  else
    setup=$(go_release setup-envtest sigs.k8s.io/controller-runtime/tools/setup-envtest $SETUP_ENVTEST) &&
      assets=$("$setup" use "${KUBERNETES%.*}.x" --bin-dir "$CACHE/setup-envtest" -p path) &&
      ln -s "$assets"/* "$dir/"
  fi
}

# system_jdk MAJOR prints the home of an installed JDK of that version.
system_jdk() {
  local home
  for home in "${JAVA_HOME:-}" /usr/lib/jvm/* /Library/Java/JavaVirtualMachines/*/Contents/Home \
    "$HOME"/.sdkman/candidates/java/*; do
    if [ -x "$home/bin/javac" ] && grep -qsE "^JAVA_VERSION=\"(1\.)?$1[.\"]" "$home/release"; then
      echo "$home"
      return
    fi
  done
  return 1
}

jdk() {
  local version prefix
  case $1 in
  8) version=8.0.472 ;;
  11) version=11.0.30 ;;
  17) version=17.0.18 ;;
  21) version=21.0.10 ;;
  25) version=25.0.2 ;;
  *) die "no JDK $1 is pinned: choose 8, 11, 17, 21 or 25" ;;
  esac
  if ! have_conda; then
    system_jdk "$1" && return
    if have apt-cache && apt-cache show "openjdk-$1-jdk-headless" &>/dev/null; then
      debian_packages "openjdk-$1-jdk-headless" && system_jdk "$1" && return
    fi
    need_conda "JDK $1 is not in JAVA_HOME or /usr/lib/jvm. Otherwise it"
  fi
  prefix=$(conda_package openjdk "$version") || exit
  if [ -d "$prefix/lib/jvm/bin" ]; then echo "$prefix/lib/jvm"; else echo "$prefix"; fi
}

byteman() {
  if [ -n "${BYTEMAN_HOME:-}" ]; then
    echo "$BYTEMAN_HOME/lib/byteman.jar"
    return
  fi
  have apt-get || die "Byteman comes from Debian: elsewhere, unpack a release and set BYTEMAN_HOME"
  debian_packages libbyteman-java
  readlink -f /usr/share/java/byteman.jar
}

maven_copy() (
  have mvn || debian_packages maven || exit
  lock maven
  mkdir -p "$2" && cd "$2" && mvn --quiet --batch-mode dependency:copy "-Dartifact=$1" -DoutputDirectory=.
)

# maven_jar COORDINATES prints the path of an artifact's JAR.
maven_jar() {
  local dir
  dir=$(once "${1//:/_}" maven_copy "$1") && echo "$dir"/*.jar
}

maven_unpack() (
  have unzip || debian_packages unzip || exit
  maven_copy "$1" "$2" && cd "$2" && unzip -q ./*.zip && rm ./*.zip
)

build_shop() (
  have mvn || debian_packages maven || exit
  home=$(jdk 17) || exit
  lock maven
  cp -R "$ROOT/test/presets/shop" "$1" && cd "$1" &&
    mvn --quiet --batch-mode -Dmaven.test.skip -Dmaven.compiler.fork "-Dmaven.compiler.executable=$home/bin/javac" package
)

build_guest() {
  debian_packages debootstrap debian-archive-keyring e2fsprogs &&
    as_root env "DEBIAN_MIRROR=${DEBIAN_MIRROR:-}" "$ROOT/hack/guest.sh" "$1"
}

guest() {
  have qemu-system-x86_64 || debian_packages qemu-system-x86
  have ip || debian_packages iproute2
  have mke2fs || debian_packages e2fsprogs
  once "guest-$(digest <"$ROOT/hack/guest.sh")" build_guest
}

# unpack_debian PACKAGE DIR unpacks a package without installing it. It downloads into the current directory.
unpack_debian() {
  apt-get download -qq "$1" || { as_root apt-get update -qq; apt-get download -qq "$1"; } || return
  dpkg-deb -x ./"$1"_*.deb "$2"
}

# Unpacked, not installed: the package would replace the system's busybox.
unpack_busybox() (
  mkdir -p "$1" && cd "$1" || exit
  have apt-get || die "the test images need a static busybox: install one on PATH"
  unpack_debian busybox-static root && find root -type f -path '*bin/busybox' -exec mv {} . \;
)

# Unpacked, not installed: the package would start a server. conda-forge's has no promtool.
unpack_prometheus() (
  mkdir -p "$1" && cd "$1" || exit
  have apt-get || die "Prometheus and promtool come from Debian's packages"
  unpack_debian prometheus . || exit
  [ -e usr/bin/promtool ] || unpack_debian promtool .
)

static_busybox() {
  local dir
  if have busybox && ! ldd "$(command -v busybox)" &>/dev/null; then
    command -v busybox
  else
    dir=$(once busybox unpack_busybox) && echo "$dir/busybox"
  fi
}

tool() {
  local dir
  case $1 in
  envtest) once "envtest-$KUBERNETES-$ETCD" link_envtest ;;
  kubectl) dir=$(tool envtest) && echo "$dir/kubectl" ;;
  etcd) conda_program etcd $ETCD etcd ;;
  coredns) conda_program coredns $COREDNS coredns ;;
  kube-apiserver | kube-controller-manager | kube-scheduler) conda_program kubernetes-server $KUBERNETES "$1" ;;
  kubelet | kube-proxy) conda_program kubernetes-node $KUBERNETES "$1" ;;
  prometheus | promtool) dir=$(once prometheus unpack_prometheus) && echo "$dir/usr/bin/$1" ;;
  kind) go_release kind sigs.k8s.io/kind $KIND ;;
  helm)
    if have_conda; then
      conda_program kubernetes-helm $HELM helm
    else
      go_release helm helm.sh/helm/v3/cmd/helm v$HELM
    fi
    ;;
  golangci-lint)
    if have_conda; then
      conda_program golangci-lint $GOLANGCI_LINT golangci-lint
    else
      go_release golangci-lint github.com/golangci/golangci-lint/v2/cmd/golangci-lint v$GOLANGCI_LINT
    fi
    ;;
  byteman) byteman ;;
  opentelemetry) maven_jar $OPENTELEMETRY ;;
  jolokia) maven_jar $JOLOKIA ;;
  jmx-exporter) maven_jar $JMX_EXPORTER ;;
  datadog) maven_jar $DATADOG ;;
  elastic) maven_jar $ELASTIC ;;
  pyroscope) maven_jar $PYROSCOPE ;;
  newrelic) maven_jar $NEWRELIC ;;
  async-profiler) maven_jar $ASYNC_PROFILER ;;
  arthas) once "${ARTHAS//:/_}" maven_unpack $ARTHAS ;;
  wildfly) dir=$(once "${WILDFLY//:/_}" maven_unpack $WILDFLY) && echo "$dir"/wildfly-* ;;
  spring-shop) dir=$(once "spring-shop-$(cat "$ROOT"/test/presets/shop/{pom.xml,src/*/*} | digest)" build_shop) && echo "$dir/target/shop.jar" ;;
  containerd-shim-runc-v2) dir=$(go_tool containerd) && echo "$dir-shim-runc-v2" ;;
  guest) guest ;;
  busybox) static_busybox ;;
  jdk) jdk "${2:?give a major version}" ;;
  conda) conda_package "${2:?give a package}" "${3:?give a version}" ;;
  debian) debian_packages "${@:2}" ;;
  *)
    [ -e "$ROOT/hack/tools/$1/go.mod" ] || die "unknown tool '$1': hack/tool.sh lists the known ones"
    go_tool "$1"
    ;;
  esac
}

tool "${1:?usage: tool.sh NAME}" "${@:2}"
