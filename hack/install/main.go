// Command install derives every other way of installing the operator from its Helm chart, so
// that all give the same operator. Run it at the top of the checkout.
//
//	install -image IMAGE manifests              config/, install.yaml and the table in docs/security.md
//	install -version VERSION bundle             bundle/, from config/manifests
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"

	"remora.dev/remora/test/tools"
)

const chart = "helm-charts/remora"

func main() {
	log.SetFlags(0)
	image := flag.String("image", "", "the operator's image")
	version := flag.String("version", "", "the bundle's version")
	flag.Parse()

	var err error
	switch {
	case flag.Arg(0) == "manifests" && *image != "":
		err = writeManifests(*image)
	case flag.Arg(0) == "bundle" && *version != "":
		err = writeBundle(*version)
	default:
		err = errors.New("usage: install -image IMAGE manifests | install -version VERSION bundle")
	}
	if err != nil {
		log.Fatal("error: ", err)
	}
}

// run runs a tool of hack/tool.sh in dir, and returns its stdout.
func run(dir string, stdin []byte, tool string, args ...string) ([]byte, error) {
	path, err := tools.Find(tool)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w\n%s", tool, args[0], err, &stderr)
	}
	return out, nil
}

func writeGenerated(path string, content []byte) error {
	const header = "# Generated from " + chart + " by \"make generate\". DO NOT EDIT.\n"
	return os.WriteFile(path, append([]byte(header), content...), 0o644)
}
