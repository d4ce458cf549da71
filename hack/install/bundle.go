package main

import (
	"errors"
	"os"
	"regexp"
)

const csv = "bundle/manifests/remora.clusterserviceversion.yaml"

var createdAt = regexp.MustCompile(`(?m)^    createdAt: .*$`)

func writeBundle(version string) error {
	input, err := run("", nil, "kubectl", "kustomize", "config/manifests")
	if err != nil {
		return err
	}
	// A tool that cannot be had must not cost the user the committed bundle.
	if _, err := run("", nil, "operator-sdk", "version"); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll("bundle"), os.Mkdir("bundle", 0o755)); err != nil {
		return err
	}
	_, err = run("bundle", input, "operator-sdk", "generate", "bundle", "--quiet", "--output-dir=.", "--package=remora",
		"--version="+version, "--channels=candidate", "--default-channel=candidate")
	if err != nil {
		return err
	}
	// operator-sdk needs this Service to find the webhooks' port, but OLM makes its own.
	if err := os.Remove("bundle/manifests/remora-webhook_v1_service.yaml"); err != nil {
		return err
	}
	return restoreCreatedAt()
}

// restoreCreatedAt undoes operator-sdk's timestamp, which would change the bundle on every run.
func restoreCreatedAt() error {
	base, err := os.ReadFile("config/manifests/bases/remora.clusterserviceversion.yaml")
	if err != nil {
		return err
	}
	generated, err := os.ReadFile(csv)
	if err != nil {
		return err
	}
	return os.WriteFile(csv, createdAt.ReplaceAllLiteral(generated, createdAt.Find(base)), 0o644)
}
