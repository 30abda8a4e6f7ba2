package endpoints

import (
	"cmp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/calico-gitops/calico-gitops/internal/lib/diag"
	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

// The kinds that say what runs.
var (
	accountKind     = schema.GroupKind{Kind: "ServiceAccount"}
	podKind         = schema.GroupKind{Kind: "Pod"}
	controllerKind  = schema.GroupKind{Kind: "ReplicationController"}
	serviceKind     = schema.GroupKind{Kind: "Service"}
	nodeKind        = schema.GroupKind{Kind: "Node"}
	statefulSetKind = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	replicaSetKind  = schema.GroupKind{Group: "apps", Kind: "ReplicaSet"}
	jobKind         = schema.GroupKind{Group: "batch", Kind: "Job"}
	cronJobKind     = schema.GroupKind{Group: "batch", Kind: "CronJob"}
	sliceKind       = schema.GroupKind{Group: "discovery.k8s.io", Kind: "EndpointSlice"}
)

// newObject returns the struct that holds what matters of a kind, or nil if nothing does.
func newObject(kind schema.GroupKind) any {
	switch kind {
	case manifest.Namespace, accountKind:
		return &labelledObject{}
	case podKind:
		return &podObject{}
	case manifest.Deployment, manifest.DaemonSet, statefulSetKind, replicaSetKind, controllerKind, jobKind, cronJobKind:
		return &ownerObject{}
	case serviceKind:
		return &serviceObject{}
	case sliceKind:
		return &sliceObject{}
	case nodeKind:
		return &nodeObject{}
	}
	return nil
}

// Kinds lists what Read has a use for.
func Kinds() []schema.GroupKind {
	return []schema.GroupKind{
		manifest.Namespace, accountKind, podKind, manifest.Deployment, manifest.DaemonSet, statefulSetKind, replicaSetKind,
		controllerKind, jobKind, cronJobKind, serviceKind, sliceKind, nodeKind,
	}
}

// Reads reports whether a kind is one of Kinds.
func Reads(kind schema.GroupKind) bool { return newObject(kind) != nil }

// Check says, as a diag.Problem without a position, why Read would learn nothing from an object of one of Kinds.
func Check(o manifest.Object) error {
	into, err := decode(o)
	if owner, ok := into.(*ownerObject); ok && owner.template() == nil {
		field := "spec.template"
		if o.ID.Is(cronJobKind) {
			field = "spec.jobTemplate." + field
		}
		return diag.Problem{Field: field, Message: "is missing", Fix: "add the pods' template; a patch needs its kustomization"}
	}
	return err
}

func decode(o manifest.Object) (any, error) {
	into := newObject(o.ID.GroupKind())
	if into == nil {
		return nil, nil
	}
	if err := kjson.Unmarshal(o.JSON, into); err != nil {
		field, need, isTypeError := strings.Cut(manifest.TypeError(err).Error(), " needs ")
		if !isTypeError {
			return nil, diag.Problem{Message: field, Fix: "write it as kubectl would apply it"}
		}
		need, found, _ := strings.Cut(need, ", not this ")
		if strings.HasSuffix(strings.ToLower(field), "port") {
			need = "a port from 1 to 65535"
		}
		return nil, diag.Problem{Field: field, Message: "has a wrong value (" + found + ")", Fix: "write " + need}
	}
	return into, nil
}

type metadata struct {
	// Namespace is here so that one that is not text is an error.
	Namespace string                  `json:"namespace"`
	Labels    map[string]string       `json:"labels"`
	Owners    []metav1.OwnerReference `json:"ownerReferences"`
}

type labelledObject struct {
	Metadata metadata `json:"metadata"`
}

type podTemplate struct {
	Metadata metadata `json:"metadata"`
	Spec     podSpec  `json:"spec"`
}

type podSpec struct {
	Account           string      `json:"serviceAccountName"`
	DeprecatedAccount string      `json:"serviceAccount"`
	HostNetwork       bool        `json:"hostNetwork"`
	Node              string      `json:"nodeName"`
	Containers        []container `json:"containers"`
}

type container struct {
	Ports []struct {
		Name     string `json:"name"`
		Protocol string `json:"protocol"`
		Port     uint16 `json:"containerPort"`
	} `json:"ports"`
}

type podObject struct {
	Metadata metadata `json:"metadata"`
	Spec     podSpec  `json:"spec"`
	Status   struct {
		Phase string `json:"phase"`
		IP    string `json:"podIP"`
		IPs   []struct {
			IP string `json:"ip"`
		} `json:"podIPs"`
	} `json:"status"`
}

// ownerObject is any kind that makes pods from a template.
type ownerObject struct {
	Metadata metadata `json:"metadata"`
	Spec     struct {
		Replicas *int32 `json:"replicas"`
		Ordinals struct {
			Start int32 `json:"start"`
		} `json:"ordinals"`
		Template    *podTemplate `json:"template"`
		JobTemplate struct {
			Spec struct {
				Template *podTemplate `json:"template"`
			} `json:"spec"`
		} `json:"jobTemplate"`
	} `json:"spec"`
	Status struct {
		Conditions []struct {
			Type   string `json:"type"`
			Status string `json:"status"`
		} `json:"conditions"`
	} `json:"status"`
}

func (o *ownerObject) template() *podTemplate {
	return cmp.Or(o.Spec.Template, o.Spec.JobTemplate.Spec.Template)
}

type serviceObject struct {
	Spec struct {
		Type         string            `json:"type"`
		Selector     map[string]string `json:"selector"`
		FamilyPolicy string            `json:"ipFamilyPolicy"`
		Families     []string          `json:"ipFamilies"`
		ClusterIPs   []string          `json:"clusterIPs"`
		Ports        []struct {
			Protocol string             `json:"protocol"`
			Port     uint16             `json:"port"`
			Target   intstr.IntOrString `json:"targetPort"`
		} `json:"ports"`
	} `json:"spec"`
}

type sliceObject struct {
	Metadata  metadata `json:"metadata"`
	Endpoints []struct {
		Addresses []string `json:"addresses"`
	} `json:"endpoints"`
	Ports []struct {
		Protocol string `json:"protocol"`
		Port     uint16 `json:"port"`
	} `json:"ports"`
}

type nodeObject struct {
	Metadata metadata `json:"metadata"`
	Status   struct {
		Addresses []struct {
			Address string `json:"address"`
		} `json:"addresses"`
	} `json:"status"`
}
