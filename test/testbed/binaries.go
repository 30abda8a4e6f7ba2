package testbed

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
)

const condaKubernetes = "1.34.3"

// oldestEtcd is the first release of 3.5 that tells the API server how far a watch has come. Streaming lists need that.
var oldestEtcd = semver.MustParse("3.5.13")

// ErrNoKubelet means that real nodes cannot run. The module in hack/kubernetes builds only a control plane.
var ErrNoKubelet = errors.New("no source of Kubernetes has a kubelet")

// programs are the paths of the control plane's binaries.
type programs struct {
	etcd, apiServer, controllerManager, scheduler, kubectl string
}

// Prepare fetches or builds the control plane, so that Start needs no network afterwards.
func Prepare(ctx context.Context, progress io.Writer) error {
	_, err := findPrograms(ctx, Options{Workloads: true, Progress: progress})
	return err
}

// PrepareRealNodes does the same for Options.RealNodes, and returns the directory that holds kubelet and kube-proxy.
func PrepareRealNodes(ctx context.Context, progress io.Writer) (string, error) {
	found, err := findPrograms(ctx, Options{RealNodes: true, Progress: progress})
	return filepath.Dir(found.apiServer), err
}

func findPrograms(ctx context.Context, options Options) (programs, error) {
	names, progress := []string{"kube-apiserver", "kubectl"}, options.Progress
	if options.Workloads {
		names = append(names, "kube-controller-manager")
	}
	if options.RealNodes {
		names = append(names, "kube-controller-manager", "kube-scheduler", "kubelet", "kube-proxy")
	}
	dir, err := findKubernetes(ctx, names, progress)
	if err != nil {
		return programs{}, err
	}
	etcd, err := findEtcd(ctx, progress)
	return programs{
		etcd:              etcd,
		apiServer:         filepath.Join(dir, "kube-apiserver"),
		controllerManager: filepath.Join(dir, "kube-controller-manager"),
		scheduler:         filepath.Join(dir, "kube-scheduler"),
		kubectl:           filepath.Join(dir, "kubectl"),
	}, err
}

// findKubernetes returns one directory that holds all the named programs, so that their versions agree.
func findKubernetes(ctx context.Context, names []string, progress io.Writer) (string, error) {
	for _, dir := range installedDirs() {
		if missing := missingFrom(dir, names); len(missing) == 0 {
			return dir, nil
		} else if missing[0] != names[0] {
			fmt.Fprintf(progress, "Not using the %s in %s: there is no %s beside it.\n", names[0], dir, strings.Join(missing, " or "))
		}
	}
	for _, fetch := range []func(context.Context, io.Writer) (string, error){fromConda, fromEnvtest} {
		dir, err := fetch(ctx, progress)
		if err == nil && len(missingFrom(dir, names)) == 0 {
			return dir, nil
		}
		if err != nil && !errors.Is(err, exec.ErrNotFound) {
			fmt.Fprintf(progress, "%v\nTrying the next source.\n", err)
		}
	}
	if slices.Contains(names, "kubelet") {
		return "", fmt.Errorf("%w: put %s in one directory on PATH, or install micromamba", ErrNoKubelet, strings.Join(names, ", "))
	}
	return buildKubernetes(ctx, progress)
}

func installedDirs() []string {
	dirs := filepath.SplitList(os.Getenv("PATH"))
	if assets := os.Getenv("KUBEBUILDER_ASSETS"); assets != "" {
		return append([]string{assets}, dirs...)
	}
	return dirs
}

func missingFrom(dir string, names []string) (missing []string) {
	for _, name := range names {
		if _, err := exec.LookPath(dir + string(filepath.Separator) + name); err != nil {
			missing = append(missing, name)
		}
	}
	return missing
}

func fromConda(ctx context.Context, progress io.Writer) (string, error) {
	dir, err := cached("kubernetes-"+condaKubernetes, progress, func(dir string) error {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return err
		}
		fmt.Fprintf(progress, "Fetching Kubernetes %s from conda-forge into %s\n", condaKubernetes, dir)
		_, err := output(exec.CommandContext(ctx, "micromamba", "create", "--yes", "--quiet", "--prefix", dir, "--channel", "conda-forge",
			"kubernetes-server="+condaKubernetes, "kubernetes-client="+condaKubernetes))
		return err
	})
	return filepath.Join(dir, "bin"), err
}

// fromEnvtest serves only a cluster without workloads: its bundles have no controller manager.
func fromEnvtest(ctx context.Context, progress io.Writer) (string, error) {
	if _, err := exec.LookPath("setup-envtest"); err != nil {
		return "", err
	}
	fmt.Fprintln(progress, "Asking setup-envtest for Kubernetes")
	return output(exec.CommandContext(ctx, "setup-envtest", "use", "--print", "path"))
}

func buildKubernetes(ctx context.Context, progress io.Writer) (string, error) {
	return built("kubernetes", progress, func(module, dir string) error {
		version, err := output(goCommand(ctx, module, "list", "-m", "-f", "{{.Version}}", "k8s.io/kubernetes"))
		if err != nil {
			return err
		}
		parsed, err := semver.NewVersion(version)
		if err != nil {
			return err
		}
		// Without these the programs call themselves v0.0.0.
		stamp := fmt.Sprintf("-X %[1]s.gitVersion=%s -X %[1]s.gitMajor=%[3]d -X %[1]s.gitMinor=%[4]d",
			"k8s.io/component-base/version", version, parsed.Major(), parsed.Minor())
		fmt.Fprintf(progress, "Building Kubernetes %s from Go modules into %s. This takes several minutes, once.\n", version, dir)
		for _, name := range []string{"kube-apiserver", "kube-controller-manager", "kubectl"} {
			fmt.Fprintln(progress, "Building", name)
			if _, err := output(goCommand(ctx, module, "build", "-ldflags", "-s -w "+stamp, "-o", filepath.Join(dir, name), "k8s.io/kubernetes/cmd/"+name)); err != nil {
				return err
			}
		}
		return nil
	})
}

func findEtcd(ctx context.Context, progress io.Writer) (string, error) {
	for _, dir := range installedDirs() {
		if len(missingFrom(dir, []string{"etcd"})) > 0 {
			continue
		}
		path := filepath.Join(dir, "etcd")
		if etcdIsRecent(ctx, path) {
			return path, nil
		}
		fmt.Fprintf(progress, "Not using %s: the API server needs etcd %s or later.\n", path, oldestEtcd)
	}
	dir, err := built("etcd", progress, func(module, dir string) error {
		fmt.Fprintf(progress, "Building etcd from Go modules into %s. This takes about a minute, once.\n", dir)
		_, err := output(goCommand(ctx, module, "build", "-o", filepath.Join(dir, "etcd"), "go.etcd.io/etcd/server/v3"))
		return err
	})
	return filepath.Join(dir, "etcd"), err
}

func etcdIsRecent(ctx context.Context, path string) bool {
	out, err := output(exec.CommandContext(ctx, path, "--version"))
	if err != nil {
		return false
	}
	version, err := semver.NewVersion(regexp.MustCompile(`\d+\.\d+\.\d+`).FindString(out))
	return err == nil && !version.LessThan(oldestEtcd)
}

// built caches what build makes from the module in hack/kubernetes, for as long as that module's versions stay the same.
func built(name string, progress io.Writer, build func(module, dir string) error) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	module := filepath.Join(root, "hack", "kubernetes")
	versions, err := os.ReadFile(filepath.Join(module, "go.mod"))
	if err != nil {
		return "", err
	}
	return cached(name+"-"+digest(versions), progress, func(dir string) error { return build(module, dir) })
}

func digest(data []byte) string {
	return fmt.Sprintf("%.6x", sha256.Sum256(data))
}

func goCommand(ctx context.Context, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	return cmd
}
