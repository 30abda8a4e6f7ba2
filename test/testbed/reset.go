package testbed

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

// The API server keeps these up to date by itself.
var selfManaged = []string{
	"/registry/leases/kube-system/apiserver-",
	"/registry/configmaps/kube-system/extension-apiserver-authentication",
	"/registry/configmaps/kube-system/kube-apiserver-",
	"/registry/flowschemas/",
	"/registry/prioritylevelconfigurations/",
	"/registry/ranges/",
	"/registry/servicecidrs/",
}

// Reset takes the cluster back to how Start left it: no nodes, CRDs, pod behaviour or recorded requests.
// Stop whatever writes to the cluster first.
//
// It works in etcd, because through the API finalizers, namespaces and CRDs take many seconds to go.
// The API server and its clients see ordinary deletions.
func (c *Cluster) Reset(ctx context.Context) error {
	c.SetPodBehaviour(nil)
	c.nodeCount.Store(0)
	// A controller may answer one deletion by creating something, before it hears of the next.
	const quiet = 200 * time.Millisecond
	lastChange := time.Now()
	err := poll(ctx, func() error {
		changed, err := c.restoreBaseline(ctx)
		if err != nil || changed > 0 {
			lastChange = time.Now()
			return errors.Join(err, fmt.Errorf("%d objects came back; stop what writes to the cluster", changed))
		}
		if !c.simulator.empty() {
			return errors.New("the simulated nodes have not seen everything go")
		}
		if time.Since(lastChange) < quiet {
			return errors.New("the cluster has not settled")
		}
		return nil
	})
	if err != nil {
		return fmt.Errorf("reset the cluster: %w", err)
	}
	return errors.Join(c.forgetRequests(), os.RemoveAll(c.path(kubectlCache)))
}

func (c *Cluster) recordBaseline(ctx context.Context) (err error) {
	c.baseline, err = c.stored(ctx, false)
	return err
}

// restoreBaseline returns how many objects it had to delete or put back.
func (c *Cluster) restoreBaseline(ctx context.Context) (int, error) {
	current, err := c.stored(ctx, true)
	if err != nil {
		return 0, err
	}
	// Each change is a call of its own: watchers lose events that share a revision.
	var restored []string
	deleted := 0
	for _, key := range slices.SortedFunc(maps.Keys(current), ownersFirst) {
		if _, keep := c.baseline[key]; !keep {
			if _, err := c.callEtcd(ctx, "deleterange", keyValue{Key: []byte(key)}); err != nil {
				return 0, err
			}
			deleted++
		}
	}
	for key, original := range c.baseline {
		if current[key].ModRevision != original.ModRevision {
			if _, err := c.callEtcd(ctx, "put", keyValue{Key: original.Key, Value: original.Value}); err != nil {
				return 0, err
			}
			restored = append(restored, key)
		}
	}
	if len(restored) > 0 {
		if current, err = c.stored(ctx, false); err != nil {
			return 0, err
		}
		for _, key := range restored {
			c.baseline[key] = current[key]
		}
	}
	return deleted + len(restored), nil
}

// ownersFirst spares controllers the work of replacing what is deleted, and leaves CRDs until their objects are gone.
func ownersFirst(a, b string) int {
	rank := func(key string) int {
		resource := strings.Split(key, "/")[2]
		if resource == "apiextensions.k8s.io" {
			return -2
		}
		return slices.Index([]string{"replicasets", "deployments", "daemonsets", "namespaces"}, resource)
	}
	return rank(b) - rank(a)
}

// keyValue is a message of etcd's JSON gateway.
type keyValue struct {
	Key         []byte `json:"key"`
	Value       []byte `json:"value,omitempty"`
	ModRevision string `json:"mod_revision,omitempty"`
}

func (c *Cluster) stored(ctx context.Context, keysOnly bool) (map[string]keyValue, error) {
	answer, err := c.callEtcd(ctx, "range", struct {
		Key      []byte `json:"key"`
		End      []byte `json:"range_end"`
		KeysOnly bool   `json:"keys_only"`
	}{[]byte("/registry/"), []byte("/registry0"), keysOnly})
	if err != nil {
		return nil, err
	}
	var found struct{ KVs []keyValue }
	if err := json.Unmarshal(answer, &found); err != nil {
		return nil, err
	}
	objects := make(map[string]keyValue, len(found.KVs))
	for _, kv := range found.KVs {
		key := string(kv.Key)
		if !slices.ContainsFunc(selfManaged, func(prefix string) bool { return strings.HasPrefix(key, prefix) }) {
			objects[key] = kv
		}
	}
	return objects, nil
}

func (c *Cluster) callEtcd(ctx context.Context, method string, request any) ([]byte, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	return send(ctx, http.DefaultClient, http.MethodPost, c.EtcdURL+"/v3/kv/"+method, bytes.NewReader(body))
}
