package rig

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ownLabel marks the namespaces that tests may delete.
const ownLabel = "test.remora.dev/owned"

// Namespace creates a namespace for the test and returns its name. It replaces one that an
// earlier test left, and refuses any other. If the test fails, the namespace's state is logged.
func (r *Rig) Namespace(name string) string {
	r.t.Helper()
	r.Eventually("a new namespace "+name, func() error {
		ns := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{ownLabel: "true"}}}
		err := r.Client.Create(r.ctx(), ns)
		if !apierrors.IsAlreadyExists(err) {
			r.must(err)
			return nil
		}
		var old corev1.Namespace
		if err := r.Client.Get(r.ctx(), client.ObjectKey{Name: name}, &old); err != nil {
			return err
		}
		if old.Labels[ownLabel] == "" {
			r.t.Fatalf("the namespace %s exists, and no test made it", name)
		}
		r.deleteNamespace(name)
		return fmt.Errorf("the last one is still %s", old.Status.Phase)
	})
	r.t.Cleanup(func() {
		if r.t.Failed() {
			r.Dump(name)
		}
		r.deleteNamespace(name)
	})
	r.waitForPodPrerequisites(name)
	return name
}

// waitForPodPrerequisites waits for the two objects that Kubernetes gives each namespace. Its controllers do not try again
// if they take a new namespace for the terminating one of the same name, until the namespace changes.
func (r *Rig) waitForPodPrerequisites(namespace string) {
	r.t.Helper()
	r.Eventually("the default ServiceAccount and the cluster's CA", func() error {
		err := errors.Join(
			r.Client.Get(r.ctx(), client.ObjectKey{Namespace: namespace, Name: "default"}, &corev1.ServiceAccount{}),
			r.Client.Get(r.ctx(), client.ObjectKey{Namespace: namespace, Name: "kube-root-ca.crt"}, &corev1.ConfigMap{}))
		if err != nil {
			change := fmt.Appendf(nil, `{"metadata":{"annotations":{"test-waiting":"%d"}}}`, time.Now().UnixNano())
			r.must(r.Client.Patch(r.ctx(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}, client.RawPatch(types.MergePatchType, change)))
		}
		return err
	})
}

func (r *Rig) deleteNamespace(name string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	if err := r.Client.Delete(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}); err != nil &&
		!apierrors.IsNotFound(err) && !apierrors.IsConflict(err) {
		r.t.Logf("Could not delete the namespace %s: %v", name, err)
	}
}

// Create creates objects, and deletes them when the test ends.
func (r *Rig) Create(objects ...client.Object) {
	r.t.Helper()
	for _, obj := range objects {
		r.must(r.Client.Create(r.ctx(), obj))
		r.t.Cleanup(func() {
			// Within the test's own namespaces, objects stay for Dump and go with the namespace.
			var ns corev1.Namespace
			if r.Client.Get(r.ctx(), client.ObjectKey{Name: obj.GetNamespace()}, &ns) == nil && ns.Labels[ownLabel] != "" {
				return
			}
			if err := r.Client.Delete(r.ctx(), obj); client.IgnoreNotFound(err) != nil {
				r.t.Logf("Could not delete %s: %v", obj.GetName(), err)
			}
		})
	}
}

// Dump logs a namespace's pods, Remora resources, Events and container logs. After so many lines, it repeats the wait that failed.
func (r *Rig) Dump(namespace string) {
	r.t.Helper()
	show := func(args ...string) {
		out, err := r.TryKubectl(append(args, "--namespace", namespace, "--request-timeout=30s")...)
		if err != nil {
			out = err.Error()
		}
		if out != "" {
			r.t.Logf("--- %s: %v\n%s", namespace, args[:2], out)
		}
	}
	show("get", "pods", "--output=wide")
	show("get", "pods", `--output=jsonpath={range .items[*]}{.metadata.name} {.metadata.annotations}{"\n"}{end}`)
	show("get", "javaagents,agentcarriers,jvmreports,tracinginstances", `--output=jsonpath={range .items[*]}{.kind}/{.metadata.name} {.status}{"\n"}{end}`)
	show("get", "events", "--sort-by=.metadata.creationTimestamp",
		"--field-selector=reason!=Scheduled,reason!=Pulling,reason!=Pulled,reason!=Created,reason!=Started")
	var pods corev1.PodList
	_ = r.Client.List(r.ctx(), &pods, client.InNamespace(namespace))
	for _, pod := range pods.Items {
		show("logs", pod.Name, "--all-containers", "--prefix", "--ignore-errors", "--tail=40")
	}
	if r.overdue != "" {
		r.t.Logf("--- The test %s", r.overdue)
	}
}
