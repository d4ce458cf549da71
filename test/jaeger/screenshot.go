package jaeger

import (
	"context"
	"fmt"
	"os"
	"os/exec"
)

// Screenshot saves a page as a PNG file, as the chromium on PATH shows it.
func Screenshot(ctx context.Context, url, path string) error {
	profile, err := os.MkdirTemp("", "remora-chromium-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(profile) }()
	args := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--user-data-dir=" + profile,
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
		"--window-size=1300,540", "--force-device-scale-factor=1.5", "--virtual-time-budget=20000", "--screenshot=" + path,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox")
	}
	if out, err := exec.CommandContext(ctx, "chromium", append(args, url)...).CombinedOutput(); err != nil {
		return fmt.Errorf("chromium: %w\n%s", err, out)
	}
	return nil
}
