package rig

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"remora.dev/remora/api/v1alpha1"
	"remora.dev/remora/internal/names"
	"remora.dev/remora/test/tools"
)

const (
	// OperatorNamespace holds the default install: the Helm release and Deployment "remora".
	OperatorNamespace = "default"
	// OperatorPods selects the operator's pods.
	OperatorPods = v1alpha1.LabelComponent + "=operator"
	// AttacherPods selects the attacher's.
	AttacherPods = v1alpha1.LabelComponent + "=attacher"
	// Chart is the operator's chart, from the top of the checkout.
	Chart = "helm-charts/remora"
)

// Values returns the Helm flags of the install that most tests share. It leaves the node room for their JVMs, and lists
// the namespaces from which they offer an agent to others.
func (r *Rig) Values() []string {
	r.t.Helper()
	return []string{
		"--set=images.remora=" + r.RemoraImage(), "--set=replicas=1", "--set=tracing.enabled=false",
		"--set=publisherNamespaces={example-agents,tls-reload,tls-once,fleet-tls,real-jmx,real-jolokia}",
	}
}

// Install installs or upgrades the release with Values and these further Helm flags, and waits
// until the operator serves. It is for an Exclusive or Bare Rig.
func (r *Rig) Install(flags ...string) {
	r.t.Helper()
	r.install(append(r.Values(), flags...))
}

// InstallDefaults is Install with the chart's own values, but for where the images are. Jaeger's pod runs once
// JaegerImage has been called.
func (r *Rig) InstallDefaults() {
	r.t.Helper()
	r.install([]string{"--set=images.remora=" + r.RemoraImage(), "--set=images.jaeger=" + r.JaegerImageName()})
}

func (r *Rig) install(flags []string) {
	r.t.Helper()
	r.t.Logf("Installing Remora into %s", OperatorNamespace)
	// An interrupted run leaves the release pending, and Helm would refuse to go on.
	r.Kubectl("delete", "secrets", "--namespace", OperatorNamespace,
		"--selector=owner=helm,name=remora,status in (pending-install,pending-upgrade,uninstalling)")
	r.Helm(slices.Concat([]string{
		"upgrade", "remora", Chart, "--install", "--reset-values", "--take-ownership", "--history-max=3", "--namespace", OperatorNamespace,
	}, flags)...)
	r.WaitOperator(OperatorNamespace)
	r.WaitAttacher()
}

// Uninstall removes the release and its TracingInstance, if they exist. The CRDs stay.
func (r *Rig) Uninstall() {
	r.t.Helper()
	r.Helm("uninstall", "remora", "--ignore-not-found", "--namespace", OperatorNamespace)
	r.waitGone(OperatorPods)
	r.waitGone(AttacherPods)
	// Both lost their rights before they could give their Leases up, and the next install would wait for those to expire.
	r.Kubectl("delete", "lease/remora", "lease/remora-attacher", "--ignore-not-found", "--namespace", OperatorNamespace)
	err := r.Client.DeleteAllOf(r.ctx(), &v1alpha1.TracingInstance{}, client.InNamespace(OperatorNamespace))
	if !meta.IsNoMatchError(err) {
		r.must(client.IgnoreNotFound(err))
	}
}

// StopOperator scales the operator to zero and waits until its pods are gone. It is for an
// Exclusive Rig.
func (r *Rig) StopOperator() {
	r.t.Helper()
	r.Kubectl("scale", "deployment/remora", "--replicas=0", "--namespace", OperatorNamespace)
	r.waitGone(OperatorPods)
}

// StartOperator undoes StopOperator.
func (r *Rig) StartOperator() {
	r.t.Helper()
	r.Kubectl("scale", "deployment/remora", "--replicas=1", "--namespace", OperatorNamespace)
	r.WaitOperator(OperatorNamespace)
}

// WaitOperator waits until the Deployment "remora" has rolled out, and the API server reaches its webhooks.
func (r *Rig) WaitOperator(namespace string) {
	r.t.Helper()
	r.Eventually("the operator to roll out", func() error {
		var d appsv1.Deployment
		if err := r.Client.Get(r.ctx(), client.ObjectKey{Namespace: namespace, Name: "remora"}, &d); err != nil {
			return err
		}
		if s, want := d.Status, *d.Spec.Replicas; s.ObservedGeneration != d.Generation ||
			s.Replicas != want || s.UpdatedReplicas != want || s.ReadyReplicas != want {
			return fmt.Errorf("it has %d pods, %d up to date and %d ready", s.Replicas, s.UpdatedReplicas, s.ReadyReplicas)
		}
		return nil
	})
	r.Eventually("the operator's webhook", func() error {
		probe := &v1alpha1.JavaAgent{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "probe-"}}
		probe.Spec.Agent.Image = "registry.test/probe"
		return r.Client.Create(r.ctx(), probe, client.DryRunAll)
	})
}

// WaitAttacher waits until the attacher has one pod, which holds its Lease, and returns that pod.
func (r *Rig) WaitAttacher() (pod corev1.Pod) {
	r.t.Helper()
	r.Eventually("the attacher to lead", func() error {
		var lease coordinationv1.Lease
		if err := r.Client.Get(r.ctx(), client.ObjectKey{Namespace: OperatorNamespace, Name: names.AttacherLease}, &lease); err != nil {
			return err
		}
		pods, holder := r.Pods(OperatorNamespace, AttacherPods), ptr.Deref(lease.Spec.HolderIdentity, "")
		if len(pods) != 1 || !strings.HasPrefix(holder, pods[0].Name) {
			return fmt.Errorf("it has %d pods, and %q holds its Lease", len(pods), holder)
		}
		pod = pods[0]
		return nil
	})
	return pod
}

func (r *Rig) waitGone(selector string) {
	r.t.Helper()
	r.Eventually("the pods with "+selector+" to go", func() error {
		pods, err := r.Clientset.CoreV1().Pods(OperatorNamespace).List(r.ctx(), metav1.ListOptions{LabelSelector: selector})
		if err == nil && len(pods.Items) > 0 {
			return errors.New(pods.Items[0].Name + " is still there")
		}
		return err
	})
}

// installRecord exists while the default install is whole, and says what it was made from.
func installRecord() *corev1.ConfigMap {
	return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: OperatorNamespace, Name: "remora-test-install"}}
}

func (r *Rig) forgetInstall() {
	r.t.Helper()
	r.must(client.IgnoreNotFound(r.Client.Delete(r.ctx(), installRecord())))
}

// ensureInstalled installs the working tree unless that is what runs. Checkouts that share a
// cluster do not take turns undoing each other: a process upgrades once.
func (r *Rig) ensureInstalled() {
	r.t.Helper()
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.Dump(OperatorNamespace)
		}
	})
	want := r.once("install", func() string { return hash(append(r.Values(), r.chartFiles()...)...) })
	defer r.lock(r.lockName("install"), syscall.LOCK_EX)()
	record := installRecord()
	err := r.Client.Get(r.ctx(), client.ObjectKeyFromObject(record), record)
	if !apierrors.IsNotFound(err) {
		r.must(err)
	}
	if err != nil || !r.installed.Load() && record.Data["hash"] != want {
		r.forgetInstall()
		r.Install()
		record = installRecord()
		record.Data = map[string]string{"hash": want}
		r.must(r.Client.Create(r.ctx(), record))
	}
	r.installed.Store(true)
}

func (r *Rig) chartFiles() (contents []string) {
	r.t.Helper()
	for _, f := range r.Tree(filepath.Join(tools.Root(), Chart), "/") {
		data, err := os.ReadFile(f.Source)
		r.must(err)
		contents = append(contents, f.Path, string(data))
	}
	return contents
}
