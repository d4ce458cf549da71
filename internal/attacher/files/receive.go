package files

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/plan"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
)

// Container is the one in which a files pod runs the helper. The agent-carrier chart lays the files out as receive expects them.
const Container = "files"

// Pod runs the helper in a files pod, with these arguments, and hands its output to read. Nothing that it sends is trusted.
type Pod func(ctx context.Context, args []string, read func(io.Reader) error) error

// sizeOf is the most disk that a revision's files take. Each file may need a block beyond its size.
func sizeOf(checked *v1alpha1.CheckedCarrier) int64 {
	const block = 4 << 10
	size := max(checked.TreeSize, 0) + plan.MaxTextBytes + settings.MaxTreeFiles*block
	for _, file := range checked.Files {
		size += max(file.Size, 0)
	}
	return size
}

// receive stores a revision's files in dir, and makes sure that they have the digests that the image check found.
func receive(ctx context.Context, from Pod, dir string, source *v1alpha1.AgentCarrier, checked *v1alpha1.CheckedCarrier) (*Files, error) {
	const overhead, bytesPerSecond = time.Minute, 1 << 20
	ctx, cancel := context.WithTimeout(ctx, overhead+time.Duration(sizeOf(checked)/bytesPerSecond)*time.Second)
	defer cancel()
	get := func(maxBytes int64, args ...string) (tree settings.Tree, err error) {
		err = from(ctx, append([]string{"send"}, args...), func(output io.Reader) error {
			tree, err = agentjar.Receive(output, dir, maxBytes)
			return err
		})
		return tree, err
	}
	getFile := func(maxBytes int64, name string) (settings.TreeFile, error) {
		tree, err := get(maxBytes, "--file", name)
		if err == nil && len(tree) != 1 {
			err = fmt.Errorf("%d files came for %s", len(tree), name)
		}
		if err != nil {
			return settings.TreeFile{}, err
		}
		return tree[0], nil
	}

	content := plan.Content(checked)
	base, wholeDir := path.Join(settings.Dir, content), ""
	if checked.Dir != "" || checked.Root == agentjar.BuiltDir {
		wholeDir = path.Join(base, "files")
	}
	tree, err := get(checked.TreeSize, "--dir="+wholeDir, path.Join(base, "agent.jar"))
	if err != nil {
		return nil, err
	}
	if tree.Digest() != checked.Tree {
		return nil, errors.New("they are not the files that the image check found")
	}

	for _, added := range checked.Files {
		file, err := getFile(added.Size, path.Join(base+"-added", "files", added.Path))
		if err != nil {
			return nil, err
		}
		if file.SHA256 != added.SHA256 {
			return nil, fmt.Errorf("%s is not the file that the image check found", added.Path)
		}
		file.Path = added.Path
		tree = slices.DeleteFunc(tree, func(other settings.TreeFile) bool { return other.Path == file.Path })
		tree = append(tree, file)
	}

	files, text, left := &Files{Tree: tree, text: map[string]string{}}, plan.Text{}, int64(plan.MaxTextBytes)
	for _, wanted := range source.Offering(checked).Offered().Agent.Files {
		if wanted.ConfigMapRef == nil {
			continue
		}
		name := plan.TextKey(wanted)
		file, err := getFile(left, path.Join(settings.Dir+"-text", content, name))
		if err != nil {
			return nil, err
		}
		stored, err := os.ReadFile(file.Source)
		if err != nil {
			return nil, err
		}
		left -= file.Size
		text[name] = string(stored)
		files.text[name] = file.Source
	}
	if text.Digest(types.UID(source.Labels[v1alpha1.LabelAgentUID])) != checked.Revision.Text {
		return nil, errors.New("the text of its ConfigMaps is not that of the revision")
	}
	return files, nil
}
