package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

const (
	argoNamespace     = "argocd"
	argoAccount       = "argocd"
	refreshAnnotation = "argocd.argoproj.io/refresh"
)

var argoFiles = []string{"argocd", "git-verify-wrapper.sh", "application-crd.yaml", "appproject-crd.yaml"}

// argoSettings keeps Argo CD from seeing a difference in a field that the API server drops.
const argoSettings = `apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
data:
  resource.customizations.ignoreDifferences.apiextensions.k8s.io_CustomResourceDefinition: "jsonPointers: [/spec/preserveUnknownFields]"
---
apiVersion: v1
kind: Secret
metadata: {name: argocd-secret, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
stringData: {server.secretkey: unused}
---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec:
  sourceRepos: ["*"]
  destinations: [{server: "*", namespace: "*"}]
  clusterResourceWhitelist: [{group: "*", kind: "*"}]
`

// argoCD is the application controller, the repo server and Redis. Its repository holds our render as plain YAML.
type argoCD struct{ *rig }

func (argoCD) String() string       { return "Argo CD" }
func (argoCD) user() string         { return "system:serviceaccount:" + argoNamespace + ":" + argoAccount }
func (argoCD) watchesObjects() bool { return true }

func (a argoCD) programs(ctx context.Context, dir string) ([]program, error) {
	settings := filepath.Join(dir, "settings.yaml")
	kubeconfig, installErr := a.installPeer(ctx, a.argoDir, argoNamespace, argoAccount)
	redisAddress, redisErr := freeAddress()
	repoAddress, repoErr := freeAddress()
	if err := errors.Join(installErr, redisErr, repoErr, os.WriteFile(settings, []byte(argoSettings), 0o600)); err != nil {
		return nil, err
	}
	_, err := a.cluster.Kubectl(ctx, "create", "--filename", settings)
	host, redisPort, _ := net.SplitHostPort(redisAddress)
	_, repoPort, _ := net.SplitHostPort(repoAddress)
	argo := func(name, ready string, args ...string) program {
		cmd := exec.Command(filepath.Join(a.argoDir, "argocd"), append(args, "--redis="+redisAddress, "--metrics-port=0")...)
		cmd.Env = []string{
			"ARGOCD_BINARY_NAME=" + name, "KUBECONFIG=" + kubeconfig, "ARGOCD_FAKE_IN_CLUSTER=true", "PATH=" + a.argoDir + ":" + os.Getenv("PATH"),
			"ARGOCD_GPG_ENABLED=false", "ARGOCD_SYNC_WAVE_DELAY=0", "ARGOCD_ASK_PASS_SOCK=" + filepath.Join(dir, "ask-pass.sock"),
			"ARGOCD_PLUGINSOCKFILEPATH=" + dir,
		}
		return program{name, cmd, ready}
	}
	return []program{
		{"redis-server", exec.Command("redis-server", "--bind", host, "--port", redisPort, "--save", ""), "Ready to accept connections"},
		argo("argocd-repo-server", "is listening on", "--address="+host, "--port="+repoPort, "--metrics-address="+host, "--disable-tls", "--client-ca-path="),
		argo("argocd-application-controller", "Configmap/secret informer synced", "--namespace="+argoNamespace,
			"--repo-server="+repoAddress, "--repo-server-plaintext", "--self-heal-backoff-timeout-seconds=0", "--app-resync=3600"),
	}, err
}

func (a argoCD) files(dir string, s settings) (files, error) {
	objects, err := a.render(dir, s)
	return files{dir + "/crds.yaml": string(objects.Filter(isCRD).YAML()), dir + "/calico.yaml": string(objects.Filter(isNotCRD).YAML())}, err
}

func (argoCD) resources(url string) []*unstructured.Unstructured {
	return []*unstructured.Unstructured{resource("argoproj.io/v1alpha1", "Application", argoNamespace, map[string]any{
		"project":     "default",
		"source":      map[string]any{"repoURL": url, "targetRevision": "main", "path": ownDir},
		"destination": map[string]any{"server": "https://kubernetes.default.svc"},
		"syncPolicy": map[string]any{
			"automated": map[string]any{"prune": true, "selfHeal": true}, "syncOptions": []any{"ServerSideApply=true", "ApplyOutOfSyncOnly=true"},
		},
	})}
}

// pollEvery changes nothing: the interval is a flag of the controller.
func (argoCD) pollEvery(time.Duration) string { return "{}" }

func (argoCD) hasApplied(hash string) condition {
	return func(u *unstructured.Unstructured) bool {
		isSynced := lookup(u, "/status/sync/status") == "Synced" && lookup(u, "/status/operationState/phase") == "Succeeded"
		return isSynced && lookup(u, "/status/sync/revision") == hash
	}
}

// request sets an annotation, which Argo CD removes once it has compared.
func (argoCD) request(token string) (string, condition) {
	const marker = "bench-request"
	patch := fmt.Sprintf(`{"metadata":{"annotations":{%q:"normal",%q:%q}}}`, refreshAnnotation, marker, token)
	return patch, func(u *unstructured.Unstructured) bool {
		return u.GetAnnotations()[marker] == token && u.GetAnnotations()[refreshAnnotation] == ""
	}
}
