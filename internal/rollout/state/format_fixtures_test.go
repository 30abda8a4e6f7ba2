package state

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var then = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func object(apiVersion, kind, name, content string) manifest.Object {
	o, err := manifest.FromJSON(fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"name":%q},"spec":{"content":%q}}`, apiVersion, kind, name, content))
	if err != nil {
		panic(err)
	}
	return o
}

func crd(schema string) manifest.Object {
	return object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "things", schema)
}

func node(image string) manifest.Object { return object("apps/v1", "DaemonSet", "node", image) }

func scaledTypha() manifest.Object {
	o := object("apps/v1", "Deployment", "typha", "1")
	o.Yields = []manifest.Yield{{Field: "replicas"}, {Container: "typha", Field: "cpu"}}
	return o
}

func ownConfig() manifest.Object {
	o := object("v1", "ConfigMap", "config", "a < b && é")
	o.Own = true
	return o
}

func itemOf(o manifest.Object, writeState WriteState) Item {
	return Item{ID: o.ID, Version: o.Version, State: writeState}
}

// settled returns s after a rollout of objects has finished.
func settled(s State, objects manifest.Set) State {
	render := Render{Revision: objects.Digest(), Objects: objects}
	next := State{Phase: Steady, Target: render, Healthy: render, History: withHistory(s.History, render)}
	for _, o := range objects {
		next.Inventory = append(next.Inventory, itemOf(o, Written))
	}
	return next
}

// shelf stands for the Secrets. It holds one head and the parts that it needs.
type shelf struct {
	head   map[string][]byte
	parts  map[Part][]byte
	index  Index
	serial int64
}

// save returns the parts that had to be written.
func (sh *shelf) save(s State) map[Part][]byte {
	GinkgoHelper()
	sh.serial++
	encoded, err := Encode(s, Stamp{Serial: sh.serial, UID: "uid"}, sh.index)
	Expect(err).NotTo(HaveOccurred())
	parts := maps.Clone(encoded.NewParts)
	for _, part := range encoded.Parts {
		if parts[part] == nil {
			parts[part] = sh.parts[part]
		}
		Expect(len(parts[part])).To(And(BeNumerically(">", 0), BeNumerically("<", 1<<20)))
	}
	Expect(parts).To(HaveLen(len(encoded.Parts)))
	Expect(len(encoded.Head[stateKey])).To(BeNumerically("<", 1<<20))
	sh.head, sh.parts, sh.index = encoded.Head, parts, encoded.Index
	return encoded.NewParts
}

// open reads the state as after a restart.
func (sh *shelf) open() (s State, err error) {
	head, err := OpenHead(sh.head)
	if err == nil {
		s, sh.index, err = head.Decode(sh.parts)
	}
	return s, err
}

// expectHolds compares without Equal, whose message would print megabytes.
func (sh *shelf) expectHolds(want State) {
	GinkgoHelper()
	got, err := sh.open()
	Expect(err).NotTo(HaveOccurred())
	Expect(reflect.DeepEqual(got, want)).To(BeTrue(), "the state that was read differs from the one saved")
}

// sampleShelf reads a directory of testdata. Each file is a key of the head, or a part.
func sampleShelf(dir string) *shelf {
	GinkgoHelper()
	files, err := filepath.Glob(filepath.Join("testdata", dir, "*"))
	Expect(err).NotTo(HaveOccurred())
	sh := &shelf{head: map[string][]byte{}, parts: map[Part][]byte{}}
	for _, file := range files {
		data, err := os.ReadFile(file)
		Expect(err).NotTo(HaveOccurred())
		if name := filepath.Base(file); Part(name).Serial() > 0 {
			sh.parts[Part(name)] = data
		} else {
			sh.head[name] = data
		}
	}
	return sh
}

func format1Shelf(document string) *shelf {
	return &shelf{head: map[string][]byte{formatKey: []byte("1"), stateKey: compress([]byte(document)), format1CRDsKey: compress([]byte("[]"))}}
}

func format2Shelf(head string) *shelf {
	return &shelf{head: map[string][]byte{formatKey: []byte("2"), stateKey: compress([]byte(head))}}
}
