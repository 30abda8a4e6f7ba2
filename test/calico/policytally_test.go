//go:build linux

package calico_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/calico/policy"
	"github.com/calico-gitops/calico-gitops/internal/calico/policy/policytest"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
	"github.com/calico-gitops/calico-gitops/internal/plan/traffic"
)

// tally counts the verdicts on which Felix and the analyser agree, and describes the others.
type tally struct {
	allowed, denied int
	// features counts verdicts by their packet, and by what the deciding policies and rules use.
	features    map[string]int
	differences []string
}

// judge sends the probes, and compares what arrives with what the analyser predicts. It returns how many differ.
func (t *tally) judge(round string, cluster traffic.Cluster, probes []probe) (different int) {
	GinkgoHelper()
	analyser := traffic.New(cluster)
	for i, arrived := range deliver(probes) {
		answer, err := analyser.Reach(probes[i].question())
		if err != nil || answer.Verdict != verdictOf(arrived) {
			different++
			t.differences = append(t.differences,
				fmt.Sprintf("%s: %s was %s, but the analyser says %s", round, probes[i], verdictOf(arrived), describe(answer, err)))
			continue
		}
		if arrived {
			t.allowed++
		} else {
			t.denied++
		}
		for _, feature := range featuresOf(probes[i], answer, cluster.Objects) {
			t.features[feature]++
		}
	}
	return different
}

func verdictOf(arrived bool) traffic.Verdict {
	if arrived {
		return traffic.Allowed
	}
	return traffic.Denied
}

func describe(answer traffic.Answer, err error) string {
	if err != nil {
		return err.Error()
	}
	text := string(answer.Verdict)
	for _, path := range answer.Paths {
		text += fmt.Sprint(" ", path.Rules)
	}
	return text
}

func (t *tally) String() string {
	var counts []string
	for _, feature := range slices.Sorted(maps.Keys(t.features)) {
		counts = append(counts, fmt.Sprint(feature, ": ", t.features[feature]))
	}
	return fmt.Sprintf("%d allowed, %d denied, %d different; %s", t.allowed, t.denied, len(t.differences), strings.Join(counts, ", "))
}

// expectAgreement also fails if the verdicts are lopsided, or if one of the features decided none.
func (t *tally) expectAgreement(features ...string) {
	GinkgoHelper()
	AddReportEntry("verdicts", t.String())
	for _, difference := range t.differences {
		GinkgoWriter.Println(difference)
	}
	Expect(t.differences[:min(10, len(t.differences))]).To(BeEmpty())
	Expect(min(t.allowed, t.denied)).To(BeNumerically(">", (t.allowed+t.denied)/5))
	for _, feature := range features {
		Expect(t.features).To(HaveKey(feature))
	}
}

func featuresOf(p probe, answer traffic.Answer, cluster manifest.Set) []string {
	features := []string{"sent " + p.protocol.String(), fmt.Sprint("IPv", p.question().IPVersion), p.from.kind() + " to " + p.to.kind()}
	if p.from.Node == p.to.Node {
		features = append(features, "same node")
	}
	for _, path := range answer.Paths {
		for _, rule := range path.Rules {
			features = append(features, "by "+string(rule.Reason))
			if object, found := cluster.Get(rule.Policy); found {
				features = append(features, policyFeatures(object, rule)...)
			}
		}
	}
	slices.Sort(features)
	return slices.Compact(features)
}

func (p peer) kind() string {
	switch {
	case p.isPod():
		return "pod"
	case p.isNode():
		return "node"
	}
	return "outside"
}

func policyFeatures(object manifest.Object, decider traffic.Rule) (features []string) {
	GinkgoHelper()
	if object.ID.Group != manifest.CalicoGroup {
		return []string{"Kubernetes " + object.ID.Kind}
	}
	var stored struct {
		Spec policy.Spec `json:"spec"`
	}
	Expect(object.Decode(&stored)).To(Succeed())
	spec := stored.Spec
	for feature, has := range map[string]bool{
		object.ID.Kind: true, "no types": len(spec.Types) == 0, "no order": spec.Order == nil,
		"own tier": decider.Tier != policy.DefaultTier, "missing tier": decider.Tier == policytest.MissingTier,
		"applyOnForward": spec.ApplyOnForward, "preDNAT": spec.PreDNAT, "doNotTrack": spec.DoNotTrack,
		"policy's namespaceSelector": spec.NamespaceSelector != "", "serviceAccountSelector": spec.ServiceAccountSelector != "",
	} {
		if has {
			features = append(features, feature)
		}
	}
	if decider.Index == nil {
		return features
	}
	rules := spec.Ingress
	if decider.Direction == policy.Egress {
		rules = spec.Egress
	}
	return append(features, ruleFeatures(rules[*decider.Index])...)
}

// What ruleFeatures looks for in a rule's JSON.
var (
	ruleFields = []string{
		"selector", "notSelector", "namespaceSelector", "serviceAccounts", "services", "nets", "notNets", "ports", "notPorts",
		"protocol", "notProtocol", "icmp", "notICMP", "ipVersion",
	}
	operators = []string{"all()", "global()", "has(", "==", "!=", " in ", "not in", "contains", "starts with", "ends with", "||"}
)

func ruleFeatures(rule policy.Rule) (features []string) {
	GinkgoHelper()
	data, err := json.Marshal(rule)
	Expect(err).NotTo(HaveOccurred())
	for _, field := range ruleFields {
		if strings.Contains(string(data), `"`+field+`":`) {
			features = append(features, field)
		}
	}
	for _, operator := range operators {
		if strings.Contains(string(data), operator) {
			features = append(features, operator)
		}
	}
	if len(rule.Source.Ports)+len(rule.Source.NotPorts) > 0 {
		features = append(features, "source ports")
	}
	for _, value := range slices.Concat(rule.Destination.Ports, rule.Destination.NotPorts) {
		if port, _ := policy.ParsePort(value); port.Name != "" {
			features = append(features, "named ports")
		}
	}
	return features
}
