version: "2"

run:
  build-tags: [e2e, bench]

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
