package v1alpha1

const (
	// GardenerCalicoResource is the ManagedResource with which Gardener's own extension installs Calico.
	GardenerCalicoResource = "extension-networking-calico-config"
	// ReleasedByGardenerAnnotation, on a NetworkSync, lets the objects of that ManagedResource be adopted although they still bear its mark.
	ReleasedByGardenerAnnotation = "calico-gitops.io/released-by-gardener"
)
