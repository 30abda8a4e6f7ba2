package plan_test

import (
	"fmt"
	"slices"

	. "github.com/onsi/ginkgo/v2"

	"github.com/calico-gitops/calico-gitops/internal/lib/manifest"
)

var _ = Describe("the user's own", func() {
	service := func(spec string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: kube-system}, spec: {" + spec + "}}"
	}
	type app struct{ spec, labels, pod, container string }
	deployment := func(a app) string {
		return fmt.Sprintf("{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: kube-system}, spec: {template: "+
			"{metadata: {labels: {%s}}, spec: {containers: [{name: main, %s}], %s}}, %s}}", a.labels, a.container, a.pod, a.spec)
	}
	policy := func(selector string) string {
		return fmt.Sprintf("{apiVersion: %s, kind: NetworkPolicy, metadata: {name: default.p, namespace: shop, labels: {version: a}}, spec: {%s}}", calicoV1, selector)
	}
	set := func(documents ...string) manifest.Set {
		return withOwn("", slices.DeleteFunc(documents, func(document string) bool { return document == "" })...)
	}
	const (
		port, recreates = "ports: [{containerPort: 80}]", "strategy: {type: Recreate}"
		hostVolume      = "volumes: [{name: v, hostPath: {path: /etc/cni}}]"
	)
	web, idle, server := service("selector: {app: web}, ports: [{port: 80}]"), deployment(app{}), deployment(app{container: port})

	DescribeTable("Service is held if it",
		func(before, after string, isHeld bool) {
			expectHeld(set(before), set(after), map[bool]string{true: "Service/kube-system/web"}[isHeld])
		},
		Entry("goes", web, "", true),
		Entry("selects other pods", web, service("selector: {app: other}, ports: [{port: 80}]"), true),
		Entry("has another target port", web, service("selector: {app: web}, ports: [{port: 80, targetPort: 81}]"), true),
		Entry("not if it gains a port", web, service("selector: {app: web}, ports: [{port: 80}, {port: 81}]"), false),
		Entry("nor if it is new", "", web, false),
	)

	DescribeTable("Deployment is held if it",
		func(beside, before, after string, isHeld bool) {
			expectHeld(set(beside, before), set(beside, after), map[bool]string{true: "Deployment/kube-system/web"}[isHeld])
		},
		Entry("is on the nodes' network", "", "", deployment(app{pod: "hostNetwork: true"}), true),
		Entry("leaves it", "", deployment(app{pod: "hostNetwork: true"}), "", true),
		Entry("takes a host port", "", idle, deployment(app{container: "ports: [{containerPort: 80, hostPort: 4789}]"}), true),
		Entry("is privileged", "", "", deployment(app{container: "securityContext: {privileged: true}"}), true),
		Entry("writes to its node", "", "", deployment(app{pod: hostVolume, container: "volumeMounts: [{name: v, mountPath: /v}]"}), true),
		Entry("not if it only reads there", "", "", deployment(app{pod: hostVolume, container: "volumeMounts: [{name: v, mountPath: /v, readOnly: true}]"}), false),

		Entry("has a port, and goes", "", server, "", true),
		Entry("is behind a Service, and is scaled to nothing", web, deployment(app{labels: "app: web"}), deployment(app{labels: "app: web", spec: "replicas: 0"}), true),
		Entry("moves its port", "", server, deployment(app{container: "ports: [{containerPort: 81}]"}), true),
		Entry("stops all its pods to restart", "", server, deployment(app{container: port + ", image: b", spec: recreates}), true),
		Entry("not if it rolls", "", server, deployment(app{container: port + ", image: b"}), false),
		Entry("nor if it serves nothing, and goes", "", idle, "", false),

		Entry("joins a Service", web, "", deployment(app{labels: "app: web"}), true),
		Entry("joins cluster DNS", "", idle, deployment(app{labels: "k8s-app: kube-dns"}), true),
		Entry("joins typha", "", "", deployment(app{labels: "k8s-app: calico-typha"}), true),
		Entry("leaves a Service", web, deployment(app{labels: "app: web"}), idle, true),
		Entry("gets a label that a policy reads", policy("selector: has(team)"), idle, deployment(app{labels: "team: a"}), true),
		Entry("not one that none does", policy("selector: has(team)"), idle, deployment(app{labels: "version: b"}), false),
		Entry("gets another account, where policies read those", policy("serviceAccountSelector: has(a)"), idle, deployment(app{pod: "serviceAccountName: b"}), true),
	)

	It("Deployment needs no approval if it comes with its Service", func() {
		expectHeld(set(), set(web, deployment(app{labels: "app: web", container: port})), "")
	})
})
