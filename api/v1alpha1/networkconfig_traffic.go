package v1alpha1

// Traffic says what runs in the cluster, and what its policies must let through. It changes no object.
type Traffic struct {
	// Files and directories with Namespaces, workloads and Services, which plans
	// and expectations then name. They are read, and never applied.
	Workloads []string `json:"workloads,omitempty" format:"path"`
	// Which cuts of traffic need approval: Shared (default), those that reach
	// beyond the namespace of the changed object, or All.
	HoldCuts HoldCuts `json:"holdCuts,omitempty" enum:"Shared,All" default:"Shared"`
	// Connections that must stay allowed or denied, merged by name. A commit that breaks one is invalid.
	Expect []Expectation `json:"expect,omitempty"`
}

// HoldsAllCuts reports whether a cut within one namespace needs approval too. t may be nil.
func (t *Traffic) HoldsAllCuts() bool { return t != nil && t.HoldCuts == HoldCutsAll }

// WorkloadPaths returns Workloads. t may be nil.
func (t *Traffic) WorkloadPaths() []string {
	if t == nil {
		return nil
	}
	return t.Workloads
}

// Expectations returns Expect. t may be nil.
func (t *Traffic) Expectations() []Expectation {
	if t == nil {
		return nil
	}
	return t.Expect
}

// HoldCuts says which cuts of traffic need approval.
type HoldCuts string

// The choices of HoldCuts.
const (
	HoldCutsShared HoldCuts = "Shared"
	HoldCutsAll    HoldCuts = "All"
)

// Expectation is the verdict that some connections must get.
type Expectation struct {
	// What messages call it. Required.
	Name string `json:"name" required:"true"`
	// The source: an address, a range, or NAMESPACE/LABELS such as shop/app=web,
	// where either part may be `*`. Required.
	From string `json:"from,omitempty" format:"endpoint" required:"true"`
	// The destination, written as from is. Required.
	To string `json:"to,omitempty" format:"endpoint" required:"true"`
	// Such as 5432/TCP, 8000-8080/UDP or ICMP. A bare number is TCP. Default: every port of every protocol.
	Port string `json:"port,omitempty" format:"ports"`
	// Allow if all these connections must get through, Deny if none may. Required.
	Verdict Verdict `json:"verdict,omitempty" enum:"Allow,Deny" required:"true"`
}

// Verdict is what an Expectation asks for.
type Verdict string

// The verdicts.
const (
	VerdictAllow Verdict = "Allow"
	VerdictDeny  Verdict = "Deny"
)
