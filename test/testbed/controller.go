package testbed

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/api/v1alpha1"
)

const (
	// ControllerNamespace is the namespace of config/default, and the name of its ServiceAccount.
	ControllerNamespace = "calico-gitops"
	// ControllerUser is the controller's name in Requests.
	ControllerUser = "system:serviceaccount:" + ControllerNamespace + ":" + ControllerNamespace
)

// Binary returns the path of calico-gitops: $CALICO_GITOPS_BIN, or a build of this checkout.
func Binary() (string, error) {
	if path := os.Getenv("CALICO_GITOPS_BIN"); path != "" {
		return filepath.Abs(path)
	}
	return buildBinary()
}

// buildBinary keeps one binary for each checkout, which Go links again only if the sources have changed.
var buildBinary = sync.OnceValues(func() (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir, err := locked("checkout-"+digest([]byte(root)), io.Discard, func(dir string) error {
		_, err := output(goCommand(context.Background(), root, "build", "-o", filepath.Join(dir, "calico-gitops"), "./cmd/calico-gitops"))
		return err
	})
	return filepath.Join(dir, "calico-gitops"), err
})

// InstallController applies config/default and returns a kubeconfig for its ServiceAccount.
// The Deployment's pod is only simulated: StartController runs the program.
func (c *Cluster) InstallController(ctx context.Context) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	// Client-side validation would only make the API server build its whole OpenAPI document.
	if _, err := c.Kubectl(ctx, "apply", "--server-side", "--validate=false", "-k", filepath.Join(root, "config", "default")); err != nil {
		return "", err
	}
	err = poll(ctx, func() error {
		var crd apiextensionsv1.CustomResourceDefinition
		if err := c.Client.Get(ctx, client.ObjectKey{Name: "networksyncs." + v1alpha1.GroupVersion.Group}, &crd); err != nil {
			return err
		}
		if !apihelpers.IsCRDConditionTrue(&crd, apiextensionsv1.Established) {
			return fmt.Errorf("%s is not established", crd.Name)
		}
		return c.Client.List(ctx, &v1alpha1.NetworkSyncList{})
	})
	if err != nil {
		return "", err
	}
	return c.ServiceAccountKubeconfig(ctx, ControllerNamespace, ControllerNamespace)
}

// StartController runs `calico-gitops controller`, with metrics and probes off unless args turn them on.
func StartController(kubeconfig string, log io.Writer, args ...string) (*Process, error) {
	binary, err := Binary()
	if err != nil {
		return nil, err
	}
	defaults := []string{"controller", "--kubeconfig=" + kubeconfig, "--metrics-bind-address=0", "--health-probe-bind-address=0"}
	cmd := exec.Command(binary, append(defaults, args...)...)
	cmd.Stdout, cmd.Stderr = log, log
	return StartProcess(cmd)
}
