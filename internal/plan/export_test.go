package plan

import "github.com/calico-gitops/calico-gitops/internal/lib/manifest"

// ObserveAfresh is Observe without its memory.
func ObserveAfresh(set manifest.Set) Network { return observe(set).Network }
