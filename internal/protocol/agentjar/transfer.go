package agentjar

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"remora.dev/remora/internal/protocol/settings"
)

// maxListBytes has room for settings.MaxTreeFiles entries with the longest paths.
const maxListBytes = 4 << 20

// Send writes a scanned tree for Receive: one line of JSON that lists its files, and then their bytes.
func Send(to io.Writer, tree settings.Tree) error {
	if err := json.NewEncoder(to).Encode(tree); err != nil {
		return err
	}
	_, err := io.CopyBuffer(struct{ io.Writer }{to}, io.NewSectionReader(Stream(tree), 0, tree.Size()), make([]byte, 256<<10))
	return err
}

// Receive stores what Send wrote in new files of dir, whose names it chooses itself. Each file of the result has the digest that
// it claims, and together they have at most maxBytes. The caller compares the digests with the ones that it expects.
func Receive(from io.Reader, dir string, maxBytes int64) (settings.Tree, error) {
	stream := bufio.NewReader(io.LimitReader(from, maxListBytes+maxBytes))
	list := json.NewDecoder(io.LimitReader(stream, maxListBytes))
	var tree settings.Tree
	if err := list.Decode(&tree); err != nil {
		return nil, fmt.Errorf("read the list of files: %w", err)
	}
	if len(tree) == 0 || len(tree) > settings.MaxTreeFiles {
		return nil, fmt.Errorf("the list has %d files", len(tree))
	}
	content := io.MultiReader(list.Buffered(), stream)
	if _, err := io.CopyN(io.Discard, content, int64(len("\n"))); err != nil {
		return nil, err
	}
	for i := range tree {
		file := &tree[i]
		if file.Size < 0 || file.Size > maxBytes {
			return nil, errors.New("the files are larger than the image check found")
		}
		if !settings.IsTreePath(file.Path) {
			return nil, fmt.Errorf("%.80q is no path inside an agent's directory", file.Path)
		}
		maxBytes -= file.Size
		if err := receiveFile(content, dir, file); err != nil {
			return nil, fmt.Errorf("receive %s: %w", file.Path, err)
		}
	}
	return tree, nil
}

func receiveFile(from io.Reader, dir string, file *settings.TreeFile) error {
	stored, err := os.CreateTemp(dir, "")
	if err != nil {
		return err
	}
	file.Source = stored.Name()
	hash := sha256.New()
	_, err = io.CopyN(io.MultiWriter(stored, hash), from, file.Size)
	if err := errors.Join(err, stored.Close()); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != file.SHA256 {
		return errors.New("it does not have its digest")
	}
	return nil
}
