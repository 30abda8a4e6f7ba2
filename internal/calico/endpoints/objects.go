package endpoints

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	kjson "k8s.io/apimachinery/pkg/util/json"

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

// Reads reports whether Read has a use for objects of a kind.
func Reads(kind schema.GroupKind) bool { return newObject(kind) != nil }

// Check says why Read would leave out an object of a kind that it reads.
func Check(o manifest.Object) error {
	_, err := decode(o)
	return err
}

func decode(o manifest.Object) (any, error) {
	into := newObject(o.ID.GroupKind())
	if into == nil {
		return nil, nil
	}
	if err := kjson.Unmarshal(o.JSON, into); err != nil {
		return nil, manifest.TypeError(err)
	}
	return into, nil
}

type metadata struct {
	Labels map[string]string       `json:"labels"`
	Owners []metav1.OwnerReference `json:"ownerReferences"`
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

type serviceObject struct {
	Spec struct {
		Type     string            `json:"type"`
		Selector map[string]string `json:"selector"`
		Ports    []struct {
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
