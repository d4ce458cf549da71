package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/cli-runtime/pkg/printers"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/look"
	"remora.dev/remora/internal/agent/patch"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

func init() { register(newCrashesCommand) }

type crashesOptions struct {
	jvmFlags

	dir    string
	delete bool
}

func newCrashesCommand() *cobra.Command {
	var o crashesOptions
	command := &cobra.Command{
		Use:   "crashes TARGET",
		Short: "List or fetch the crash logs and heap dumps that earlier runs left",
		Long: `List or fetch the crash logs and heap dumps that earlier runs left in pods with the annotation ` + v1alpha1.AnnotationCrashFiles + `.

TARGET is pod/NAME, or a workload such as deployment/NAME for all of its pods.
A pod keeps a container's first heap dump, and writes no other until that has been deleted.`,
		Example: "  remora crashes deployment/shop\n  remora crashes pod/shop-0 -o crashes --delete",
		Args:    oneTarget,
		RunE:    func(command *cobra.Command, args []string) error { return o.run(command, args[0]) },
	}
	command.Flags().StringVarP(&o.dir, "output", "o", "", "fetch the files, into a directory for each pod below this one")
	command.Flags().BoolVar(&o.delete, "delete", false, "delete each file from its pod once it has been fetched")
	o.addContainerTo(command)
	command.ValidArgsFunction = completeTarget(o.kube)
	return command
}

func (o *crashesOptions) run(command *cobra.Command, name string) error {
	target, err := o.parse(name)
	switch {
	case err != nil:
		return err
	case target.pid != 0:
		return errors.New("only pods have crash files; name one, or a workload")
	case o.delete && o.dir == "":
		return errors.New("--delete needs -o, so that nothing is lost")
	}
	s := o.newStream(command)
	defer s.progress.end()
	sources, err := s.sources(target)
	if err != nil {
		return err
	}
	sources = slices.DeleteFunc(sources, func(from source) bool { return crashContainer(from.pod) == "" })
	if len(sources) == 0 {
		return fmt.Errorf("no pod of %s has a volume for crash files. New pods get one from the annotation %s; remora explain %s -n %s says why they would not",
			target, v1alpha1.AnnotationCrashFiles, target, s.cluster.namespace)
	}

	found := make([][]wire.File, len(sources))
	failure := s.each(sources, commandsAtOnce, func(i int, from source) (err error) {
		from.crashFiles = true
		found[i], err = o.collect(s, from)
		return err
	})
	if len(slices.Concat(found...)) == 0 {
		if failure == nil {
			s.say("%s has no crash files.", target)
		}
		return failure
	}
	table := printers.GetNewTabWriter(s.stdout())
	_, _ = fmt.Fprintln(table, "POD\tFILE\tSIZE\tWRITTEN")
	for i, from := range sources {
		for _, file := range found[i] {
			_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", from.pod.Name, printers.EscapeTerminal(file.Name), settings.Size(file.Size), file.Modified.UTC().Format(time.RFC3339))
		}
	}
	return errors.Join(failure, table.Flush())
}

// crashContainer names the first container that has the volume.
func crashContainer(pod *corev1.Pod) string {
	for i := range pod.Spec.Containers {
		if patch.HasCrashFiles(&pod.Spec.Containers[i]) {
			return pod.Spec.Containers[i].Name
		}
	}
	return ""
}

// collect lists a pod's files, and fetches them if there is a directory for that.
func (o *crashesOptions) collect(s *stream, from source) ([]wire.File, error) {
	listed, err := s.run(from, wire.Request{Mode: wire.List, File: settings.CrashDir}, io.Discard)
	if err != nil || o.dir == "" {
		return listed.Files, err
	}
	deletes := o.delete
	if deletes && mayBeWriting(from.pod, listed.Files) {
		deletes = false
		s.say("Warning: the JVM in %s may still be writing, so its files may be incomplete, and are not deleted. Try again in a minute.", from)
	}
	for _, file := range listed.Files {
		err = errors.Join(err, o.fetch(s, from, file, deletes))
	}
	return listed.Files, err
}

// mayBeWriting reports whether a container that still runs has just written to one of the files.
func mayBeWriting(pod *corev1.Pod, files []wire.File) bool {
	for _, status := range pod.Status.ContainerStatuses {
		running := status.State.Running
		if running == nil || !patch.HasCrashFiles(look.Container(pod, status.Name)) {
			continue
		}
		for _, file := range files {
			// The start is known only to the second.
			sinceStart := file.Modified.Sub(running.StartedAt.Time) > time.Second
			if sinceStart && strings.HasPrefix(file.Name, status.Name+".") && time.Since(file.Modified) < time.Minute {
				return true
			}
		}
	}
	return false
}

// fetch puts the time at which a file was written in front of its name, so that a later crash does not replace an earlier one's files.
func (o *crashesOptions) fetch(s *stream, from source, file wire.File, deletes bool) error {
	if !filepath.IsLocal(file.Name) {
		return fmt.Errorf("%s: %q is not a file's name", from, file.Name)
	}
	dir, name := filepath.Split(filepath.Join(o.dir, from.pod.Name, file.Name))
	if err := os.MkdirAll(dir, privateDir); err != nil {
		return err
	}
	local := filepath.Join(dir, file.Modified.UTC().Format("20060102-150405-")+name)
	remote := path.Join(settings.CrashDir, file.Name)
	err := writeFile(local, func(out io.Writer) error {
		_, err := s.run(from, wire.Request{Mode: wire.Copy, File: remote}, out)
		return err
	})
	if err != nil {
		return err
	}
	s.say("Wrote %s", local)
	if deletes {
		_, err = s.run(from, wire.Request{Mode: wire.Delete, File: remote, Listed: file}, io.Discard)
	}
	return err
}
