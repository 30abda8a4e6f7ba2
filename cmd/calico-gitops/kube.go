package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
)

// kubeFlags picks a cluster, as kubectl does.
type kubeFlags struct {
	kubeconfig string
	context    string
}

func (f *kubeFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.kubeconfig, "kubeconfig", "",
		"kubeconfig file (default: $KUBECONFIG, ~/.kube/config, or the pod's own account)")
	cmd.Flags().StringVar(&f.context, "context", "", "kubeconfig context (default: the current one)")
}

// refuseUnlessLive is for the commands that ask a cluster only with --live.
func (f *kubeFlags) refuseUnlessLive(live bool) error {
	if namesCluster := f.kubeconfig != "" || f.context != ""; namesCluster && !live {
		return errors.New("--kubeconfig and --context have no effect without --live; add it, or leave them out")
	}
	return nil
}

func (f *kubeFlags) loader() clientcmd.ClientConfig {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = f.kubeconfig
	return clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, &clientcmd.ConfigOverrides{CurrentContext: f.context})
}

func (f *kubeFlags) config() (*rest.Config, error) {
	loader := f.loader()
	config, err := loader.ClientConfig()
	if err != nil {
		return nil, f.explainKubeconfigError(loader, err)
	}
	// The API server's own fairness is the limit; the default is 5 requests a second.
	config.QPS = -1
	return config, nil
}

// explainKubeconfigError replaces client-go's errors, which name no file and advise a variable that nothing reads.
func (f *kubeFlags) explainKubeconfigError(loader clientcmd.ClientConfig, err error) error {
	const choose = "pass --kubeconfig FILE, or set KUBECONFIG"
	files := strings.Join(loader.ConfigAccess().GetLoadingPrecedence(), " or ")
	raw, unread := loader.RawConfig()
	name, names := cmp.Or(f.context, raw.CurrentContext), diag.Enumerate(slices.Sorted(maps.Keys(raw.Contexts)), 10)
	switch {
	case errors.Is(unread, fs.ErrNotExist):
		return fmt.Errorf("--kubeconfig: %s does not exist; correct the path", files)
	case unread != nil:
		return fmt.Errorf("%w; fix it, or %s", unread, choose)
	case len(raw.Contexts) == 0:
		return fmt.Errorf("this command needs a cluster, and found none in %s; %s", files, choose)
	case name == "":
		return fmt.Errorf("%s: has no current context; pass --context with one of %s", files, names)
	case raw.Contexts[name] == nil:
		return fmt.Errorf("%s: has no context %s; pass --context with one of %s", files, diag.Quote(name), names)
	case clientcmd.IsEmptyConfig(err):
		return fmt.Errorf("%s: the context %s names no cluster with a server; fix it, or pass another --context", files, diag.Quote(name))
	}
	return fmt.Errorf("%s: the context %s: %w; fix it, or pass another --context", files, diag.Quote(name), err)
}

// withClusterAdvice suggests a fix when a command could not reach its cluster, or was not let in.
func withClusterAdvice(cmd *cobra.Command, err error) error {
	if err == nil || cmd.Flags().Lookup("kubeconfig") == nil || errors.Is(err, context.Canceled) {
		return err
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		if address, bad := url.Parse(failed.URL); bad == nil {
			return fmt.Errorf("cannot reach the cluster at %s: %w; if it runs, check --kubeconfig and --context", address.Host, failed.Err)
		}
	}
	if apierrors.IsUnauthorized(err) {
		return errors.New("the cluster does not accept the credentials; renew them, or check --kubeconfig and --context")
	}
	return err
}
