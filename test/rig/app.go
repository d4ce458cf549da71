package rig

import (
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	corev1 "k8s.io/api/core/v1"
)

const (
	// AppPort is where the app listens, unless its first argument names another port.
	AppPort = 8080
	// AppUser is the user and group of the test images.
	AppUser = "1000:1000"
)

//go:embed app/Shop.java
var appSource string

// AppCommand starts the app, whose main class is Shop. It answers GET /, /args, /property/NAME
// and /env/NAME.
func AppCommand(jvmOptions ...string) []string {
	return slices.Concat([]string{Java}, QuickStart, jvmOptions, []string{"-cp", "/app", "Shop"})
}

// AppLayer holds the app's classes in /app.
func (r *Rig) AppLayer() v1.Layer {
	r.t.Helper()
	javac := filepath.Join(r.Tool("jdk", "17"), "bin", "javac")
	dir := r.cached("shop-"+hash(appSource), func(dir string) {
		source := filepath.Join(dir, "Shop.java")
		r.must(os.WriteFile(source, []byte(appSource), 0o644))
		r.Run(javac, "--release", "8", source)
	})
	return r.Layer(r.Tree(dir, "/app")...)
}

// JavaImage builds an image of JRELayer and more layers, which runs command as AppUser.
func (r *Rig) JavaImage(repository string, command []string, layers ...v1.Layer) string {
	r.t.Helper()
	return r.Image(repository, javaConfig(command), append([]v1.Layer{r.JRELayer()}, layers...)...)
}

func javaConfig(command []string) v1.Config {
	return v1.Config{User: AppUser, Env: []string{"PATH=/opt/java/bin:/bin"}, Cmd: command}
}

// RealJavaImage is JavaImage with the modules that real agents need.
func (r *Rig) RealJavaImage(repository string, command []string, layers ...v1.Layer) string {
	r.t.Helper()
	return r.Image(repository, javaConfig(command), append([]v1.Layer{r.RealJRELayer()}, layers...)...)
}

// RealAppImage runs the app on a runtime with the modules that real agents need.
func (r *Rig) RealAppImage(shell bool) string {
	r.t.Helper()
	return r.once(fmt.Sprint("shop-real-", shell), func() string {
		layers := []v1.Layer{r.AppLayer()}
		if shell {
			layers = append(layers, r.ShellLayer())
		}
		return r.RealJavaImage("shop-real", AppCommand("-Xmx256m"), layers...)
	})
}

// AppImage runs the app, and has a shell.
func (r *Rig) AppImage() string {
	r.t.Helper()
	return r.once("shop", func() string { return r.JavaImage("shop", AppCommand(), r.AppLayer(), r.ShellLayer()) })
}

// DistrolessAppImage runs the app, and has no shell.
func (r *Rig) DistrolessAppImage() string {
	r.t.Helper()
	return r.once("shop-distroless", func() string { return r.JavaImage("shop-distroless", AppCommand(), r.AppLayer()) })
}

// Get returns the trimmed body of a successful GET to a pod or Service.
func (r *Rig) Get(url string) (string, error) {
	req, err := http.NewRequestWithContext(r.ctx(), http.MethodGet, url, nil)
	if err != nil {
		return "", err
	}
	resp, err := r.HTTP.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("GET %s: %s: %s", url, resp.Status, body)
	}
	return strings.TrimSpace(string(body)), err
}

// Ask returns the app's answer to a path such as "/property/java.version".
func (r *Rig) Ask(pod corev1.Pod, path string) (answer string) {
	r.t.Helper()
	r.Eventually("the app in "+pod.Name, func() (err error) {
		answer, err = r.Get(fmt.Sprintf("http://%s:%d%s", pod.Status.PodIP, AppPort, path))
		return err
	})
	return answer
}
