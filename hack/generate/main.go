// Command generate derives files from the CRDs that controller-gen wrote, and from the declared reasons.
// It runs at the top of the checkout.
package main

import (
	"errors"
	"fmt"
	"os"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

type schema = apiextensionsv1.JSONSchemaProps

// kinds says, for each CRD, where its chart values are and which chart takes them.
var kinds = []struct {
	plural string
	values []string
	chart  string
}{
	{"javaagents", []string{"spec", "carrier"}, ""},
	{"agentcarriers", []string{"spec"}, "agent-carrier"},
	{"jvmreports", nil, ""},
	{"tracinginstances", []string{"spec"}, "tracing-instance"},
}

func main() {
	err := errors.New("usage: generate schemas|docs")
	switch os.Args[len(os.Args)-1] {
	case "schemas":
		err = writeSchemas()
	case "docs":
		err = errors.Join(writeAPIReference(), writeReasons())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func crdPath(plural string) string { return "config/crd/remora.dev_" + plural + ".yaml" }

func readYAML(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return yaml.Unmarshal(text, into)
}

func readCRD(plural string) (*apiextensionsv1.CustomResourceDefinition, error) {
	var crd apiextensionsv1.CustomResourceDefinition
	return &crd, readYAML(crdPath(plural), &crd)
}
