version: "2"

run:
  build-tags: [e2e, bench]
  # Each checkout has its own cache, so a run elsewhere on the machine is no reason to fail.
  allow-parallel-runners: true

linters:
  default: none
  enable: [errcheck, errorlint, govet, misspell, revive, staticcheck, unused]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
