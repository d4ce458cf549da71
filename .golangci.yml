version: "2"

run:
  build-tags: [e2e, bench]
  # Each checkout has its own cache, so a run elsewhere on the machine is no reason to fail.
  allow-parallel-runners: true

linters:
  default: none
  enable: [depguard, errcheck, errorlint, govet, misspell, revive, staticcheck, unused]
  settings:
    # The import direction of docs/architecture.md. A lax rule allows what it does not deny, and the longer prefix wins.
    depguard:
      rules:
        operator:
          files: ["**/internal/operator/*.go", "**/internal/operator/**/*.go", "!$test"]
          list-mode: lax
          allow:
            - remora.dev/remora/internal/operator
            - remora.dev/remora/internal/agent
            - remora.dev/remora/internal/protocol
            - remora.dev/remora/internal/telemetry
            - remora.dev/remora/internal/clock
            - remora.dev/remora/internal/reason
            - remora.dev/remora/internal/names
            - remora.dev/remora/internal/version
          deny:
            - {pkg: remora.dev/remora/internal, desc: imports point down the map in docs/architecture.md}
        attacher:
          files: ["**/internal/attacher/*.go", "**/internal/attacher/**/*.go", "**/cmd/remora-attacher/*.go", "**/cmd/remora-attacher/**/*.go", "!$test"]
          list-mode: lax
          allow:
            - remora.dev/remora/internal/attacher
            - remora.dev/remora/internal/agent
            - remora.dev/remora/internal/protocol
            - remora.dev/remora/internal/telemetry
            - remora.dev/remora/internal/clock
            - remora.dev/remora/internal/reason
            - remora.dev/remora/internal/names
            - remora.dev/remora/internal/version
          deny:
            - {pkg: remora.dev/remora/internal, desc: imports point down the map in docs/architecture.md}
            - {pkg: helm.sh, desc: the attacher reads what tenants send and so links little}
            - {pkg: sigs.k8s.io/controller-runtime, desc: the attacher reads what tenants send and so links little}
        agent:
          files: ["**/internal/agent/*.go", "**/internal/agent/**/*.go", "!$test"]
          list-mode: lax
          allow:
            - remora.dev/remora/internal/agent
            - remora.dev/remora/internal/protocol
            - remora.dev/remora/internal/reason
            - remora.dev/remora/internal/names
            - remora.dev/remora/internal/version
          deny:
            - {pkg: remora.dev/remora/internal, desc: imports point down the map in docs/architecture.md}
            - {pkg: helm.sh, desc: decisions do no I/O}
            - {pkg: k8s.io/client-go, desc: decisions do no I/O}
            - {pkg: sigs.k8s.io/controller-runtime, desc: decisions do no I/O}
        telemetry:
          files: ["**/internal/telemetry/*.go", "**/internal/telemetry/**/*.go", "!$test"]
          list-mode: lax
          allow:
            - remora.dev/remora/internal/telemetry
            - remora.dev/remora/internal/reason
            - remora.dev/remora/internal/names
            - remora.dev/remora/internal/version
          deny:
            - {pkg: remora.dev/remora/internal, desc: imports point down the map in docs/architecture.md}
        api:
          files: ["**/api/*.go", "**/api/**/*.go", "!$test"]
          list-mode: lax
          allow:
            - remora.dev/remora/internal/reason
          deny:
            - {pkg: remora.dev/remora/internal, desc: imports point down the map in docs/architecture.md}
        incontainer:
          files: ["**/internal/incontainer/*.go", "**/internal/incontainer/**/*.go", "**/cmd/remora-helper/*.go", "**/cmd/remora-helper/**/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - golang.org/x/sys
            - remora.dev/remora/internal/incontainer
            - remora.dev/remora/internal/protocol
            - remora.dev/remora/internal/reason
        protocol:
          files: ["**/internal/protocol/*.go", "**/internal/protocol/**/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
            - github.com/klauspost/compress/s2
            - github.com/minio/sio
            - remora.dev/remora/internal/protocol
            - remora.dev/remora/internal/reason
        leaves:
          files: ["**/internal/reason/*.go", "**/internal/reason/**/*.go", "**/internal/names/*.go", "**/internal/names/**/*.go", "**/internal/version/*.go", "**/internal/version/**/*.go", "!$test"]
          list-mode: strict
          allow:
            - $gostd
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
