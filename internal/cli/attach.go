package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/resource"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/agent/preset"
	"remora.dev/remora/internal/attacher/deliver"
	"remora.dev/remora/internal/incontainer/helper"
	"remora.dev/remora/internal/protocol/agentjar"
	"remora.dev/remora/internal/protocol/settings"
	"remora.dev/remora/internal/protocol/wire"
)

func init() { register(newAttachCommand) }

type attachOptions struct {
	jvmFlags

	jar, dir, args, memory, heap string
	properties, files            []string
	timeout                      time.Duration
	inContainer, dryRun, again   bool
}

func newAttachCommand() *cobra.Command {
	var o attachOptions
	command := &cobra.Command{
		Use:   "attach TARGET --jar FILE [--dir DIR] [--file LOCAL[:PATH]]...",
		Short: "Load an agent into running JVMs, with no operator",
		Long: `Load an agent into running JVMs, with no operator.

TARGET is pod/NAME, a workload such as deployment/NAME, or pid/N for a JVM on this machine.
In a workload one pod goes first, and the others follow only if its JVM survives.
Without --again, no JVM gets the same JAR twice. The exit code is 0 only if every JVM has the agent,
with these settings.

The JAR travels with what its manifest names, or with all of --dir. In --args and --property,
${agent.dir} is that directory in the container, and ${work.dir} is one that the agent may write to.
A preset's agent is known by its manifest, and has to pass that preset's check.`,
		Example: `  remora attach deployment/shop --jar byteman.jar --args listener:true
  remora attach pod/shop-0 --jar jmx_exporter.jar --file rules.yaml --args '9404:${agent.dir}/rules.yaml'
  remora attach pod/shop-0 -c app --jar /opt/agents/profiler.jar --in-container
  remora attach pid/4711 --jar byteman.jar --dry-run`,
		Args: oneTarget,
		RunE: func(command *cobra.Command, args []string) error { return o.run(command, args[0]) },
	}
	flags := command.Flags()
	flags.StringVar(&o.jar, "jar", "", "the agent's JAR")
	flags.StringVar(&o.dir, "dir", "", "a directory with the JAR in it, all of which travels")
	flags.StringArrayVar(&o.files, "file", nil, "a file to lay over the agent's directory, as LOCAL[:PATH] (repeats)")
	flags.BoolVar(&o.inContainer, "in-container", false, "take --jar as a path in the JVM's container, and copy nothing")
	flags.StringVar(&o.args, "args", "", "the agent's option string")
	flags.StringArrayVar(&o.properties, "property", nil, "a system property to set first, as KEY=VALUE (repeats)")
	flags.BoolVar(&o.again, "again", false, "call the agent even if the JVM has had it, as to give a profiler its stop")
	flags.StringVar(&o.memory, "memory", "", "the memory that the agent needs outside the heap (default: its preset's)")
	flags.StringVar(&o.heap, "heap", "", "the memory that the agent needs in the heap (default: its preset's, or for any other agent as much as --memory)")
	flags.DurationVar(&o.timeout, "timeout", settings.DefaultTimeoutSeconds*time.Second, "how long the agent's start may take")
	flags.BoolVar(&o.dryRun, "dry-run", false, "say whether the attach would work, and leave the JVM alone")
	o.addTo(command)
	cobra.CheckErr(command.MarkFlagFilename("jar", "jar"))
	return command
}

func (o *attachOptions) run(command *cobra.Command, name string) error {
	target, err := o.parse(name)
	if err != nil {
		return err
	}
	request, err := o.request()
	if err != nil {
		return err
	}
	var jar io.ReaderAt
	if !o.inContainer {
		if err := o.scan(&request); err != nil {
			return err
		}
		jar = agentjar.Stream(request.JAR.Tree)
	}
	if target.pid != 0 {
		return o.attachLocal(command.Context(), command.OutOrStdout(), target.pid, request, jar)
	}
	return o.attachPods(command, target, request, jar)
}

// request leaves the agent unnamed, so that it is known by its digest even if the operator loaded it.
func (o *attachOptions) request() (wire.Request, error) {
	request := wire.Request{Mode: wire.Attach, DryRun: o.dryRun, Again: o.again}
	switch {
	case o.jar == "":
		return request, errors.New("--jar is required: name the agent's JAR")
	case o.inContainer && !path.IsAbs(o.jar):
		return request, fmt.Errorf("with --in-container, --jar must be an absolute path, not %q", o.jar)
	case o.inContainer && (o.dir != "" || len(o.files) > 0):
		return request, errors.New("--in-container copies nothing, so it takes no --dir or --file")
	case o.timeout < time.Second:
		return request, fmt.Errorf("--timeout %s is less than a second", o.timeout)
	}
	request.Agent = settings.Agent{
		Args: o.args, MainClass: o.mainClass, Properties: map[string]string{},
		TimeoutSeconds: int(o.timeout.Seconds()),
	}
	memory, memoryErr := parseMemory("memory", o.memory)
	heap, heapErr := parseMemory("heap", o.heap)
	if err := cmp.Or(memoryErr, heapErr); err != nil {
		return request, err
	}
	request.Known = preset.Known(v1alpha1.Agent{Memory: memory, Heap: heap})
	for i, property := range o.properties {
		key, value, ok := strings.Cut(property, "=")
		if !ok || key == "" {
			return request, fmt.Errorf("--property number %d is not KEY=VALUE", i+1)
		}
		request.Agent.Properties[key] = value
	}
	if o.inContainer {
		request.JAR.Path = o.jar
	}
	return request, nil
}

// scan lists the files that travel.
func (o *attachOptions) scan(request *wire.Request) error {
	jar := jarIn(o.dir, o.jar)
	tree, info := agentjar.Scan(jar, o.dir)
	problem := agentjar.LiveProblem(info, jar)
	for _, file := range o.files {
		local, name := file, filepath.Base(file)
		// An earlier colon is a drive's.
		if i := strings.LastIndex(file, ":"); i > 1 {
			local, name = file[:i], file[i+1:]
		}
		if problem == nil {
			tree, problem = agentjar.With(tree, name, local)
		}
	}
	if problem != nil {
		return problem
	}
	request.Agent.SHA256, request.JAR.Size, request.JAR.Tree = info.SHA256, tree.Size(), tree
	request.Recognize(info)
	return nil
}

// jarIn takes a relative path as one in dir, if that has such a file.
func jarIn(dir, jar string) string {
	if _, err := os.Stat(filepath.Join(dir, jar)); dir != "" && err == nil && !filepath.IsAbs(jar) {
		return filepath.Join(dir, jar)
	}
	return jar
}

func (o *attachOptions) attachLocal(ctx context.Context, out io.Writer, pid int, request wire.Request, jar io.ReaderAt) error {
	request.PID = pid
	var caller wire.Caller
	if jar != nil {
		request.JAR.Path, caller.JAR = request.JAR.Tree[0].Source, io.NewSectionReader(jar, 0, request.JAR.Size)
	}
	text, err := describeAttach(deliver.Result{Result: helper.Run(ctx, request, caller)}, nil, "")
	if err != nil {
		return fmt.Errorf("pid/%d: %w", pid, err)
	}
	_, err = fmt.Fprintf(out, "pid/%d: %s\n", pid, text)
	return err
}

// parseMemory reads the value of a flag, and returns nil if it has none.
func parseMemory(flag, value string) (*resource.Quantity, error) {
	if value == "" {
		return nil, nil
	}
	amount, err := resource.ParseQuantity(value)
	if err != nil || amount.Sign() < 0 {
		return nil, fmt.Errorf("--%s %q is not an amount of memory, such as 64Mi", flag, value)
	}
	return &amount, nil
}
