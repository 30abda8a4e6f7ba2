package render_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/calico-gitops/calico-gitops/internal/calico"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest/manifesttest"
	"github.com/calico-gitops/calico-gitops/test/testbed"
)

// oracle is calicoctl, with an API server of its own that has Calico's CRDs.
type oracle struct {
	*testbed.Cluster
	program, version string
}

func startOracle(ctx context.Context, version string) oracle {
	o := oracle{program: filepath.Join(os.Getenv("CALICO_BIN_DIR"), version, "calicoctl"), version: version}
	if _, err := os.Stat(o.program); err != nil {
		Skip("CALICO_BIN_DIR does not hold " + version + "/calicoctl")
	}
	crds := manifesttest.Parse(manifesttest.UpstreamFile(Skip, version, "crds.yaml"))
	var err error
	o.Cluster, err = testbed.Start(context.WithoutCancel(ctx), testbed.Options{Dir: GinkgoT().TempDir(), Progress: GinkgoWriter})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(o.Stop)
	for _, crd := range crds {
		Expect(o.Client.Create(ctx, crd.Unstructured())).To(Succeed())
	}
	tier := v3Object("Tier", "guard", "{order: 100}")
	Eventually(o.run).WithArguments("apply", tier).WithTimeout(time.Minute).Should(ContainSubstring("Successfully"))
	return o
}

func v3Object(kind, name, spec string) manifest.Object {
	return manifesttest.Parse(fmt.Appendf(nil, "{apiVersion: projectcalico.org/v3, kind: %s, metadata: {name: %s}, spec: %s}", kind, name, spec))[0]
}

// run returns what calicoctl prints, which says whether it failed.
func (o oracle) run(verb string, objects ...manifest.Object) string {
	return o.runOn(verb, manifest.Set(objects).YAML())
}

func (o oracle) runOn(verb string, input []byte) string {
	cmd := exec.Command(o.program, verb, "--allow-version-mismatch", "-f", "-")
	cmd.Env = []string{"DATASTORE_TYPE=kubernetes", "KUBECONFIG=" + o.Kubeconfig, "K8S_CLIENT_QPS=1000", "K8S_CLIENT_BURST=1000"}
	cmd.Stdin = bytes.NewReader(input)
	output, _ := cmd.CombinedOutput()
	return string(output)
}

// apply applies all that calicoctl takes. It goes on after an invalid object, but not after one that it cannot parse.
func (o oracle) apply(objects []manifest.Object) {
	output := strings.ToLower(o.run("apply", objects...))
	isAborted := strings.Contains(output, "failed to execute command") || strings.Contains(output, "panic:")
	if isAborted && len(objects) > 1 {
		o.apply(objects[:len(objects)/2])
		o.apply(objects[len(objects)/2:])
	}
}

// live returns what calicoctl stored for the object, under whatever name, or nil.
func (o oracle) live(ctx context.Context, written, ours manifest.Object) *unstructured.Unstructured {
	for _, name := range []string{written.ID.Name, "default." + written.ID.Name} {
		u := &unstructured.Unstructured{}
		u.SetGroupVersionKind(ours.GVK())
		err := o.Client.Get(ctx, client.ObjectKey{Namespace: ours.ID.Namespace, Name: name}, u)
		Expect(client.IgnoreNotFound(err)).To(Succeed())
		if err == nil {
			return u
		}
	}
	return nil
}

// specOnServer returns an object's spec with the defaults of its CRD.
func (o oracle) specOnServer(ctx context.Context, object manifest.Object) string {
	u := object.Unstructured()
	u.SetName("dry-run")
	if err := o.Client.Create(ctx, u, client.DryRunAll, client.FieldValidation("Strict")); err != nil {
		return err.Error()
	}
	return specOf(u)
}

// specOf leaves out the zero values of some kinds, which one side declares and the other omits.
func specOf(u *unstructured.Unstructured) string {
	spec, _ := u.Object["spec"].(map[string]any)
	if u.GetKind() == "IPPool" || u.GetKind() == "BGPPeer" {
		maps.DeleteFunc(spec, func(_ string, value any) bool { return value == false || value == "" || value == int64(0) })
	}
	if u.GetKind() == "FelixConfiguration" && spec["bpfLogLevel"] == "" {
		delete(spec, "bpfLogLevel")
	}
	data, err := json.Marshal(spec)
	Expect(err).NotTo(HaveOccurred())
	return string(data)
}

// labelsOf returns the labels that Calico reads.
func labelsOf(u *unstructured.Unstructured) map[string]string {
	kept := metav1.ObjectMeta{Labels: u.GetLabels()}
	Expect(json.Unmarshal([]byte(cmp.Or(u.GetAnnotations()[policy.MetadataAnnotation], "{}")), &kept)).To(Succeed())
	return kept.Labels
}

// difference compares our reading of an object that has been applied with what came of it. It returns "" if they agree.
func (o oracle) difference(ctx context.Context, written manifest.Object) string {
	reading := policy.Read(written, o.version)
	ours, live := reading.Stored, o.live(ctx, written, reading.Stored)
	switch isRefused := len(reading.Defects) > 0; {
	case isRefused && live == nil:
		return ""
	case isRefused && written.ID.Kind == "StagedKubernetesNetworkPolicy":
		// We hold it to Kubernetes' rules too, as it will be when it is enforced.
		return ""
	case isRefused:
		return fmt.Sprint("only we refuse it: ", reading.Defects)
	case live == nil && example{text: string(written.JSON)}.render(o.version) != nil:
		// The renderer checks what every kind has, such as the name.
		return ""
	case live == nil:
		return "only calicoctl refuses it: " + o.run("apply", written)
	case live.GetName() != ours.ID.Name || !maps.Equal(labelsOf(live), ours.Unstructured().GetLabels()):
		return fmt.Sprintf("calicoctl stores it as %s with %v, and we as %s", live.GetName(), labelsOf(live), ours.JSON)
	case specOf(live) != o.specOnServer(ctx, ours):
		return fmt.Sprintf("calicoctl stores %s, and we %s", specOf(live), o.specOnServer(ctx, ours))
	case len(policy.Read(ours, o.version).Defects) > 0:
		return fmt.Sprint("we refuse its stored form: ", policy.Read(ours, o.version).Defects)
	}
	stored, err := manifest.FromUnstructured(live)
	Expect(err).NotTo(HaveOccurred())
	imported, err := policy.ToV3(stored, o.version)
	Expect(err).NotTo(HaveOccurred())
	if again := policy.Read(imported, o.version).Stored; again.ID != ours.ID || meaningOf(again) != meaningOf(stored) {
		return fmt.Sprintf("it is imported as %s", imported.JSON)
	}
	return ""
}

// meaningOf leaves out the tier that is assumed anyway.
func meaningOf(object manifest.Object) string {
	u := object.Unstructured()
	if tier, _, _ := unstructured.NestedString(u.Object, "spec", "tier"); tier == policy.DefaultTier {
		unstructured.RemoveNestedField(u.Object, "spec", "tier")
	}
	return specOf(u)
}

// singletons are the objects that cannot be varied under names of their own.
func singletons() []manifest.Object {
	return []manifest.Object{
		v3Object("IPPool", "v4", "{cidr: 10.1.0.0/16, natOutgoing: true}"),
		v3Object("IPPool", "v6", `{cidr: "FD00:0::/48", vxlanMode: Always}`),
		v3Object("FelixConfiguration", "node.a", "{logSeverityScreen: Debug}"),
		v3Object("FelixConfiguration", "node.b", "{bpfConnectTimeLoadBalancingEnabled: true}"),
		v3Object("BGPConfiguration", "default", `{asNumber: "1.10", nodeMeshMaxRestartTime: 120s, serviceClusterIPs: [{cidr: 10.96.0.0/12}]}`),
		v3Object("KubeControllersConfiguration", "default", "{controllers: {node: {reconcilerPeriod: 5m}, loadBalancer: {}}}"),
		v3Object("KubeControllersConfiguration", "other", "{controllers: {}}"),
	}
}

var _ = Describe("calicoctl", func() {
	for _, version := range calico.Versions() {
		It(version+" refuses the objects that we refuse, and stores the others as we do", func(ctx context.Context) {
			o := startOracle(ctx, version)
			count, err := strconv.Atoi(cmp.Or(os.Getenv("CALICOCTL_OBJECTS"), "300"))
			Expect(err).NotTo(HaveOccurred())
			objects, rng := singletons(), rand.New(rand.NewPCG(11, uint64(count)))
			for i := range count {
				objects = append(objects, randomObject(rng, i))
			}
			var accepted, refused []manifest.Object
			for _, object := range objects {
				if len(policy.Read(object, version).Defects) == 0 {
					accepted = append(accepted, object)
				} else {
					refused = append(refused, object)
				}
			}
			o.apply(accepted)
			for batch := range slices.Chunk(refused, 4) {
				o.apply(batch)
			}
			var differences []string
			for _, object := range objects {
				if difference := o.difference(ctx, object); difference != "" {
					differences = append(differences, fmt.Sprintf("%s\n    %s", difference, object.JSON))
				}
			}
			AddReportEntry("objects", fmt.Sprintf("%d accepted, %d refused, %d different", len(accepted), len(refused), len(differences)))
			GinkgoWriter.Println(strings.Join(differences, "\n"))
			Expect(differences).To(BeEmpty())
			Expect(min(len(accepted), len(refused))).To(BeNumerically(">", count/5))
		})
	}
})
